"""Filter a table by its column of URLs, a batch of rows at a time, and record what was dropped."""

import json
import os
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import combinations, compress, islice, product
from pathlib import Path
from typing import Any, Final, NamedTuple, TextIO, cast

from .._io import Reader, Source, format_of, is_same_file, open_rows, open_writer, url_line, writing
from .._store import is_server, store_name
from .._util import printable, shorten
from ..urls import open_table
from ._accounts import Account, Judged, Totals, Wanted, judge
from ._filter import Filter, OnReject, logger, parts_of
from ._origins import Origins
from ._report import open_ledger
from ._results import Counts

FilePath = str | os.PathLike[str]
OnProgress = Callable[[int, int | None], object]
Accounts = Generator[Account, None, None]

_ANNOTATIONS: Final = {
    "robots_allowed": bool,
    "robots_reason": str,
    "robots_line": int,
    "robots_text": str,
}
_REJECTED_COLUMNS: Final = {"url": str, "reason": str, "line": int, "text": str}
_LONGEST_TEXT: Final = 500  # characters of a deciding line that go into a table's cell
_PRINTED_ROWS: Final = 65_536  # in one batch
_PIPED_ROWS: Final = 256


class Options(NamedTuple):
    """The arguments that `filter_table` and `filter_shards` share."""

    column: str | None
    annotate: bool
    rejected: FilePath | None
    report: FilePath | None
    json_lines: bool

    def wanted(self, on_reject: OnReject | None) -> Wanted:
        return Wanted(bool(self.rejected or on_reject), bool(self.report), self.annotate)

    @property
    def side_files(self) -> list[FilePath]:
        return [path for path in (self.rejected, self.report) if path]


def filter_table(
    keep: Filter,
    source: Source,
    target: FilePath | TextIO,
    *,
    column: str | None = None,
    annotate: bool = False,
    rejected: FilePath | None = None,
    report: FilePath | None = None,
    json_lines: bool = False,
    progress: OnProgress | None = None,
) -> Counts:
    """Copy the rows whose URL `keep` keeps, in order, and return the counts of this table.

    They are added to `keep.counts` too. The table's warnings go to the "robotrules" logger.
    Each file is replaced only when it is complete.

    keep: the `Filter` to apply.
    source: a path or a binary stream, in any format that `read_urls` reads.
    target: a path that ends in .parquet, or in .csv, .tsv, .jsonl or .txt (a list) with or
        without .gz or .zst. A text stream gets the URLs alone, one a line.
    column: the column that holds the URLs, if it cannot be found; "a.b" is a nested one.
    annotate: whether to keep every row, and add robots_allowed, robots_reason, robots_line
        and robots_text.
    rejected: a table to write the dropped URLs to, with their reasons and deciding lines.
    report: a JSON file to write the settings, the counts and the dates of the captures to.
    json_lines: whether a stream, and a `rejected` whose name tells no format, get JSON lines.
    progress: called now and then with the rows done and the rows expected, or None.
    """
    origins, _, on_reject = parts_of(keep)
    options = Options(column, annotate, rejected, report, json_lines)
    check_outputs([target, *options.side_files], source, keep.path)
    wanted = options.wanted(on_reject)
    totals = Totals()
    with recording(keep, options, totals) as record, open_table(source, column=column) as table:
        if isinstance(target, str | os.PathLike):
            accounts = copy_rows(origins, table, target, wanted)
        else:
            accounts = _print_urls(origins, table, target, wanted, json_lines)
        with closing(accounts):
            for account in accounts:
                record(account)
                if progress:
                    progress(totals.counts.total, table.rows_expected(totals.counts.total))
    return totals.counts


def copy_rows(origins: Origins, table: Reader, target: FilePath, wanted: Wanted) -> Accounts:
    """Write a table's rows, and yield the account of each batch. `target` appears at the end."""
    added = _ANNOTATIONS if wanted.annotations else {}
    if set(table.header) & set(added):
        raise ValueError(f"{table.name} is annotated already; drop its robots_ columns first")
    with open_writer(target, table, added) as writer:
        for batch in table.batches():
            try:
                judged = judge(origins, batch.urls, wanted)
            except ValueError as error:
                raise ValueError(f"{table.name}: {error}") from None
            if wanted.annotations:
                writer.write(batch, _annotations(judged))
            else:
                writer.write(table.select(batch, judged.kept))
            yield judged.account


def _print_urls(
    origins: Origins, table: Reader, stream: TextIO, wanted: Wanted, json_lines: bool
) -> Accounts:
    """As `copy_rows`, for the URLs alone."""
    size = _PRINTED_ROWS
    if not table.file.can_rewind:  # a pipe may be slow, and its reader must not wait for long
        size = 1 if stream.isatty() else _PIPED_ROWS
    with ExitStack() as stack:
        if wanted.annotations or json_lines:
            columns = {"url": str} | (_ANNOTATIONS if wanted.annotations else {})
            write = stack.enter_context(open_rows(stream, columns, _form(json_lines)))
        cells = table.urls()
        while urls := cast(list[str], list(islice(cells, size))):
            judged = judge(origins, urls, wanted)
            if wanted.annotations:
                for url, cells_added in zip(urls, _annotations(judged), strict=True):
                    write((url, *cells_added))
            elif json_lines:
                for url in compress(urls, judged.kept):
                    write((url,))
            else:
                kept = compress(urls, judged.kept)
                stream.write("".join([url_line((url or "").strip()) + "\n" for url in kept]))
            yield judged.account
    stream.flush()


def _annotations(judged: Judged) -> list[tuple[object, ...]]:
    rows: list[tuple[object, ...]] = []
    for position in range(len(judged.kept)):
        kept, reason, line, text, _ = judged.verdicts[position]
        rows.append((kept, reason, line, text and printable(shorten(text, _LONGEST_TEXT))))
    return rows


@contextmanager
def recording(
    keep: Filter, options: Options, totals: Totals
) -> Iterator[Callable[[Account], None]]:
    """Yield a function that takes the accounts of a run in order, and adds them to `totals`.

    The rejected URLs and the report appear when the block ends without an error.
    """
    origins, filters_totals, on_reject = parts_of(keep)
    with ExitStack() as stack:
        listeners = [on_reject] if on_reject else []
        if options.report:
            file = stack.enter_context(writing(options.report))
            ledger = stack.enter_context(open_ledger(origins.settings))
        if options.rejected:
            listeners.append(stack.enter_context(_rejections(options.rejected, options.json_lines)))

        def record(account: Account) -> None:
            totals.add(account.totals)
            filters_totals.add(account.totals)
            for listener, rejection in product(listeners, account.rejections):
                listener(rejection)
            if options.report:
                ledger.add(account.entries)

        yield record
        if options.report:
            # A report gets published, so it names no folder and no server.
            robots = "Redis" if is_server(origins.robots) else Path(store_name(origins.robots)).name
            more = {"robots": robots, "column": options.column, "annotate": options.annotate}
            report = ledger.report(more, totals.warnings())
            file.write(json.dumps(report, indent=2).encode() + b"\n")
    for warning in totals.warnings():
        logger.warning("%s", warning)


@contextmanager
def _rejections(path: FilePath, json_lines: bool) -> Iterator[OnReject]:
    form = format_of(path)
    if form not in ("csv", "tsv", "jsonl", "parquet"):
        form = _form(json_lines)
    if form in ("csv", "tsv"):
        with open_rows(path, _REJECTED_COLUMNS, form) as write:
            yield lambda r: write((r.url, r.reason, r.line, shorten(r.text or "", _LONGEST_TEXT)))
    else:
        with open_rows(path, _REJECTED_COLUMNS | {"agent": str}, form) as write:
            yield lambda r: write((r.url, r.reason, r.line, r.text, r.agent))


def _form(json_lines: bool) -> str:
    return "jsonl" if json_lines else "csv"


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
        stored += Path(robots).rglob("*")
    return any(is_same_file(path, file) for file in stored)
