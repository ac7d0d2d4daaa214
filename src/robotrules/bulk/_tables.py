"""Filter a table by its column of URLs, a batch of rows at a time, and record what was dropped."""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import combinations, islice, repeat
from pathlib import Path
from typing import Any, Final, Literal, TextIO

from .._io import (
    Batch,
    Reader,
    Source,
    Write,
    files_in,
    format_of,
    is_same_file,
    open_rows,
    open_writer,
    url_lines,
    writing,
)
from .._store import is_server, scratch_database, store_name
from .._url_files import open_table
from .._util import printable, shorten
from ._batches import FilePath, Options, Summary, Totals, judge
from ._filter import Filter, logger, parts_of
from ._origins import Origins
from ._report import ReportCounts
from ._results import Counts, FilterVerdict

OnProgress = Callable[[int, int | None], object]

_ANNOTATIONS: Final = {
    "robots_allowed": bool,
    "robots_reason": str,
    "robots_line": int,
    "robots_text": str,
}
_REJECTED_COLUMNS: Final = {"url": str, "reason": str, "line": int, "text": str}
_ROW_FORMATS: Final = {"text": "csv", "json": "jsonl"}
_LONGEST_TEXT: Final = 500  # characters of a deciding line that go into a table's cell
_PRINTED_ROWS: Final = 65_536  # in one batch
_PIPED_ROWS: Final = 256


def filter_table(
    keep: Filter,
    source: Source,
    target: FilePath | TextIO,
    *,
    column: str | None = None,
    annotate: bool = False,
    rejected: FilePath | None = None,
    report: FilePath | None = None,
    format: Literal["text", "json"] = "text",
    allow_private: bool = False,
    progress: OnProgress | None = None,
) -> Counts:
    """Copy the rows whose URL `keep` keeps, in order, and return the counts of this table.

    They are added to `keep.counts` too. The table's warnings go to the "robotrules" logger.
    Each file is replaced only when it is complete. If there are rows and none can be judged,
    that is a `ValueError`, and no file is replaced.

    keep: the `Filter` to apply.
    source: a path or a binary stream, in any format that `read_urls` reads.
    target: a path that ends in .parquet, or in .csv, .tsv, .jsonl or .txt (a list) with or
        without .gz or .zst. With no ending, it gets the format of `source`. A text stream
        gets the URLs alone, one a line.
    column: the column of URLs, unless it has a usual name such as "url"; "a.b" is a nested one.
    annotate: whether to keep every row, and add robots_allowed, robots_reason, robots_line
        and robots_text.
    rejected: a table to write the dropped URLs to, with their reasons and deciding lines.
    report: a JSON file to write the settings, the counts and the dates of the captures to.
    format: "json" gives JSON lines to a stream, and to a `rejected` whose name tells no format.
    allow_private: whether a public sitemap may lead to a private address.
    progress: called now and then with the rows done and the rows expected, or None.
    """
    origins, _ = parts_of(keep)
    options = Options(column, annotate, rejected, report, format, allow_private)
    check_outputs([target, *options.side_files], source, origins.path)
    totals = Totals()
    with recording(keep, options, totals) as record, ExitStack() as stack:
        table = open_by_name(source, options, stack)
        for summary in copy_rows(origins, table, target, options, stack):
            record(summary)
            if progress:
                progress(totals.counts.total, table.rows_expected(totals.counts.total))
        totals.require_judged()
    return totals.counts


def open_by_name(source: Source, options: Options, stack: ExitStack) -> Reader:
    """Open a table whose column of URLs is named. A guess could take a column of licences."""
    opened = open_table(source, options.column, allow_private=options.allow_private)
    table = stack.enter_context(opened)
    if table.missing_column:
        raise table.missing_column
    return table


def copy_rows(
    origins: Origins, table: Reader, target: FilePath | TextIO, options: Options, stack: ExitStack
) -> Iterator[Summary]:
    """Write a table's rows, and yield each batch's summary. A file appears as `stack` closes."""
    added = _ANNOTATIONS if options.annotate else {}
    if not isinstance(target, str | os.PathLike):
        batches, write = _url_batches(table, target), _url_printer(target, options, stack)
    elif set(table.header) & set(added):
        raise ValueError(f"{table.name} is annotated already; drop its robots_ columns first")
    else:
        batches, write = table.batches(), stack.enter_context(open_writer(target, table, added))
    for batch in batches:
        try:
            kept, verdicts, summary = judge(origins, batch.urls, options)
        except ValueError as error:
            raise ValueError(f"{table.name}: {error}") from None
        if table.format != "list":
            summary.totals.columns.append(table.column)
        write(batch if added else batch.select(kept), list(map(_annotation, verdicts)))
        yield summary


def _url_batches(table: Reader, stream: TextIO) -> Iterator[Batch]:
    """Yield the URLs alone, for printing to `stream`."""
    size = _PRINTED_ROWS
    if table.is_sitemap or not table.file.can_rewind:  # these may be slow, or fail part-way
        size = 1 if table.is_sitemap or stream.isatty() else _PIPED_ROWS
    cells = table.urls()
    while urls := list(islice(cells, size)):
        yield Batch(urls)
    stream.flush()


def _url_printer(stream: TextIO, options: Options, stack: ExitStack) -> Write:
    if options.format == "text" and not options.annotate:
        return lambda batch, _: stream.write(url_lines(batch.urls))
    columns = {"url": str} | (_ANNOTATIONS if options.annotate else {})
    write_row = stack.enter_context(open_rows(stream, columns, _ROW_FORMATS[options.format]))

    def write(batch: Batch, annotations: Sequence[Sequence[object]]) -> None:
        for url, annotation in zip(batch.urls, annotations or repeat(()), strict=False):
            write_row((url, *annotation))

    return write


def _annotation(verdict: FilterVerdict) -> tuple[object, ...]:
    kept, reason, line, text, _ = verdict
    return kept, reason, line, text and printable(shorten(text, _LONGEST_TEXT))


@contextmanager
def recording(
    keep: Filter, options: Options, totals: Totals
) -> Iterator[Callable[[Summary], None]]:
    """Yield a function that takes the summaries of a run in order, and adds them to `totals`.

    The rejected URLs and the report appear when the block ends without an error.
    """
    origins, filters_totals = parts_of(keep)
    with ExitStack() as stack:
        if options.report:
            file = stack.enter_context(writing(options.report))
            counts = ReportCounts(origins.settings, stack.enter_context(scratch_database()))
        if options.rejected:
            reject = _rejected_writer(options.rejected, _ROW_FORMATS[options.format], stack)

        def record(summary: Summary) -> None:
            totals.add(summary.totals)
            filters_totals.add(summary.totals)
            for row in summary.rejected_rows:
                reject(row)
            if options.report:
                counts.add(summary.report_rows)

        yield record
        if options.report:
            # A report gets published, so it names no folder and no server.
            robots = "Redis" if is_server(origins.robots) else Path(store_name(origins.robots)).name
            column = ", ".join(totals.columns) or options.column
            more = {"robots": robots, "column": column, "annotate": options.annotate}
            report = counts.report(more, totals.warnings())
            file.write(json.dumps(report, indent=2).encode() + b"\n")
    for warning in totals.warnings():
        logger.warning("%s", warning)


def _rejected_writer(path: FilePath, default: str, stack: ExitStack) -> Callable[[Any], object]:
    """JSONL and Parquet get the agent too. CSV gets only the start of a long deciding line."""
    named = format_of(path)
    if named in ("jsonl", "parquet") or (default == "jsonl" and named not in ("csv", "tsv")):
        return stack.enter_context(open_rows(path, _REJECTED_COLUMNS | {"agent": str}, default))
    write = stack.enter_context(open_rows(path, _REJECTED_COLUMNS))
    return lambda row: write((*row[:3], shorten(row[3] or "", _LONGEST_TEXT)))


def check_outputs(outputs: Sequence[FilePath | TextIO], source: Source, robots: str | None) -> None:
    """Raise `ValueError` if an output is no file, or is the input, a stored file or another one."""
    paths = [os.fspath(each) for each in outputs if isinstance(each, str | os.PathLike)]
    streams: list[Any] = [each for each in outputs if not isinstance(each, str | os.PathLike)]
    for path in paths:
        if os.path.isdir(path or ".") or path.endswith(("/", os.sep)):
            raise ValueError(f"cannot write '{path}': that is a folder, and a file is needed")
        if is_same_file(path, source):
            raise ValueError(f"writing {path} would overwrite the input")
        if any(is_same_file(path, stream) for stream in streams):
            raise ValueError(f"writing {path} would overwrite the output")
        if robots and os.path.isfile(path) and _is_stored_file(path, robots):
            raise ValueError(
                f"writing {path} would overwrite stored robots.txt files; "
                f"choose a place outside {robots}"
            )
    for one, other in combinations(paths, 2):
        if os.path.realpath(one) == os.path.realpath(other):
            raise ValueError(f"two outputs name the same file, {one}")


def _is_stored_file(path: str, robots: str) -> bool:
    stored: list[FilePath] = [robots, f"{robots}-wal", f"{robots}-shm"]
    if os.path.isdir(robots):
        stored += [Path(robots, name) for name in files_in(Path(robots))]
    return any(is_same_file(path, file) for file in stored)
