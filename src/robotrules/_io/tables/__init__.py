"""The one reader and the one writer of URLs and rows, for every command.

The content of an input tells its format, with the name's help only where CSV and a list look
alike. The name of an output tells its format, and a name with no ending keeps the input's.
"""

import csv
import io
import os
import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Final, TextIO

from ..._util import printable
from ..escapes import cell
from ..files import BOM, COMPRESSIONS, Input, name_of, writing
from .base import SAMPLE_ROWS, Columns, Reader, Row, Write, as_json, starts_as_url
from .delimited import DELIMITER_OF, CsvReader, cell_text, csv_writer, is_table
from .jsonl import JsonlReader, jsonl_writer
from .lists import ListReader, list_items, list_writer

_FORMATS: Final = {
    ".txt": "list",
    ".list": "list",
    ".csv": "csv",
    ".tsv": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".xml": "sitemap",
}


def format_of(path: str | os.PathLike[str]) -> str | None:
    """Return "list", "csv", "tsv", "jsonl", "parquet" or "sitemap", as a file's name ends."""
    return _FORMATS.get(_ending_of(path))


def _ending_of(path: str | os.PathLike[str]) -> str:
    name = Path(Path(path).name.lower())
    if name.suffix in COMPRESSIONS:
        name = Path(name.stem)
    return name.suffix


def open_reader(
    file: Input, column: str | None, pages: Callable[[], Iterator[str]], stack: ExitStack
) -> Reader:
    """Return the reader for a file.

    `pages` gives its URLs if it is a sitemap, which may take fetching. `stack` closes what the
    reader opens.
    """
    named = format_of(file.name)
    start = file.stream.peek()
    if start.startswith(b"PAR1") or named == "parquet":
        from .parquet import ParquetReader  # needs the extra

        return ParquetReader(file, column, stack)
    if named in ("csv", "tsv"):
        return CsvReader(file, column, file.lines())
    start = start.removeprefix(BOM_UTF8).lstrip()
    if start.startswith(b"<"):
        reader = ListReader(file, column, pages())
        reader.is_sitemap = True
        return reader
    if named == "jsonl" or re.match(rb'\{|\[\s*["{]', start):  # JsonlReader refuses an array
        return JsonlReader(file, column, stack)
    return _list_or_csv(file, column)


def _list_or_csv(file: Input, column: str | None) -> Reader:
    """Read only down to the first URL of a list, since the rest may come slowly down a pipe."""
    lines = file.lines()
    sample = []
    for line in islice(lines, SAMPLE_ROWS):
        sample.append(line)
        if starts_as_url(line.removeprefix(BOM)):
            break
    if is_table(sample, column):
        return CsvReader(file, column, chain(sample, lines))
    return ListReader(file, column, list_items(chain(sample, lines)))


@contextmanager
def open_writer(target: str | os.PathLike[str], source: Reader, added: Columns) -> Iterator[Write]:
    """Yield a writer of `source`'s rows. `target` is replaced only when it is complete."""
    form = format_of(target) if _ending_of(target) else source.format
    if form in (None, "sitemap"):
        raise ValueError(
            f"cannot tell the format of {name_of(target)}: end its name in .parquet, "
            "or in .csv, .tsv, .jsonl or .txt with or without .gz or .zst"
        )
    with writing(target) as stream:
        if form == "parquet":
            from .parquet import parquet_writer

            with parquet_writer(stream, source, added) as write:
                yield write
        elif form in DELIMITER_OF:
            yield csv_writer(stream, source, added, form)
        else:
            yield (jsonl_writer if form == "jsonl" else list_writer)(stream, source, added)


@contextmanager
def open_rows(
    target: str | os.PathLike[str] | TextIO, columns: Columns, default: str = "csv"
) -> Iterator[Callable[[Row], object]]:
    """Yield a function that writes one row of a report, as CSV, TSV, JSONL or Parquet.

    A text stream gets the `default` format, and so does a path whose name tells none of these.
    A report may be shown in a terminal or a log, so its control characters are spelt out.
    """
    if not isinstance(target, str | os.PathLike):
        yield _text_rows(target, columns, default)
        return
    form = format_of(target)
    if form not in ("csv", "tsv", "jsonl", "parquet"):
        form = default
    with writing(target) as stream:
        if form == "parquet":
            from .parquet import row_writer

            with row_writer(stream, columns) as write:
                yield lambda row: write(dict(zip(columns, map(_as_utf8, row), strict=True)))
        else:
            with io.TextIOWrapper(stream, encoding="utf-8", newline="") as text:
                yield _text_rows(text, columns, form)


def _text_rows(text: TextIO, columns: Columns, form: str) -> Callable[[Row], object]:
    def write_json(row: Row) -> None:
        line = as_json(dict(zip(columns, row, strict=True)))
        text.write(line.replace("##", "#\\u0023") + "\n")  # see `printable`

    if form == "jsonl":
        return write_json
    table = csv.writer(text, delimiter=DELIMITER_OF[form], lineterminator="\n")
    table.writerow(columns)
    # In a long report the same few values fill most cells.
    spell = lru_cache(1024, typed=True)(lambda value: cell(cell_text(value)))
    return lambda row: table.writerow(map(spell, row))


def _as_utf8(value: object) -> object:
    """Spell out the stray bytes and lone surrogates, which Parquet cannot hold."""
    if isinstance(value, str) and re.search("[\ud800-\udfff]", value):
        return printable(value)
    return value
