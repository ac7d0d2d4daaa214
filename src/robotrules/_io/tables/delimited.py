"""CSV as spreadsheets and other tools export it, with commas, semicolons, tabs or bars."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from importlib.util import find_spec, module_from_spec
from itertools import chain, islice, pairwise
from typing import IO, Any, Final

from ..._util import encode, excerpt, has_stray_bytes
from ..escapes import no_formula
from ..files import BOM, LONGEST_LINE, Input
from .base import (
    SAMPLE_ROWS,
    Batch,
    Columns,
    Reader,
    Record,
    Row,
    Write,
    as_json,
    as_text,
    column_by_name,
    starts_as_url,
)

DELIMITER_OF: Final = {"csv": ",", "tsv": "\t"}
_DELIMITERS: Final = "\t,;|"
_sep_line: Final = re.compile(r'(?i)"?sep=([\t,;|])"?[,;]*\s*').fullmatch  # Excel's
_is_comment: Final = re.compile(r"\s*#[#\s]").match  # but a first cell may be "#" or "#1"
_is_word: Final = re.compile(r"(?=.*[^\W\d])[^/]*").fullmatch  # no number, and no path


def _own_csv_module() -> Any:
    """Load a second instance of the module behind `csv`, with settings of its own (PEP 489).

    The usual limit on a cell is too low for a column of documents, and in `csv` itself that
    limit is the whole process's.
    """
    spec: Any = find_spec("_csv")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(LONGEST_LINE)
    return module


_csv: Final = _own_csv_module()


class CsvReader(Reader):
    """Its rows are their text as written, which may span lines. `head` is the text above them."""

    format = "csv"

    def __init__(self, file: Input, column: str | None, lines: Iterator[str]) -> None:
        super().__init__(file, column)
        sample = list(islice(lines, SAMPLE_ROWS))
        self.head = ""
        if sample and sample[0].startswith(BOM):
            self.head, sample[0] = BOM, sample[0].removeprefix(BOM)
        if not _rows_in(sample):
            if any(map(_has_content, lines)):
                raise ValueError(f"{self.name} has no header in its first {SAMPLE_ROWS} lines")
            # Spark writes such a file for an empty partition.
            self.delimiter, self.has_header, self._spaced = ",", False, False
            self._rows: Iterator[tuple[list[str], str]] = iter(())
            return
        self.delimiter, start, self.has_header = _find_start(self.name, sample, column)
        if self.delimiter == "\t":
            self.format = "tsv"
        self.head += "".join(sample[:start])
        self._line_number = start
        # If a space follows each delimiter in the header, it is not part of the cells below.
        marks = sample[start].count(self.delimiter)
        self._spaced = 0 < marks == sample[start].count(self.delimiter + " ")
        self._rows = self._read_rows(chain(sample[start:], lines))
        first, text = next(self._rows)
        if self.has_header:
            self.header = first
            self.head += text
        else:
            self.header = [f"column_{number}" for number, _ in enumerate(first, 1)]
            self._rows = chain([(first, text)], self._rows)
            if len(first) == 1:  # a list, whose one column needs no name
                column = column or "column_1"
        rows = self._split(sample[start + self.has_header :], strict=False)
        records = (dict(zip(self.header, cells, strict=False)) for cells in rows)
        self._choose_column(self.header, column, records)

    def rows(self) -> Iterator[tuple[str, str]]:
        position = self.header.index(self.column)
        width = len(self.header)
        for cells, text in self._rows:
            if not any(cells) or text.isspace():
                continue
            if len(cells) != width:
                cells = self._fitted(cells)
            url = cells[position]
            if has_stray_bytes(url):  # in another encoding it would miss the rules meant for it
                raise ValueError(
                    f"{self.name}, line {self._line_number}: '{excerpt(url)}' is not UTF-8; "
                    "save the table as CSV UTF-8"
                )
            yield url, text

    def records(self, batch: Batch) -> list[Record]:
        self._require_distinct_columns()
        return [
            dict(zip(self.header, self._fitted(cells), strict=True))
            for cells in self._split(batch.rows)
        ]

    def squared(self, text: str) -> str:
        """Return a row's text with one cell for each column, so that more can be put after it."""
        cells = next(self._split([text]))
        missing = len(self.header) - len(cells)
        if missing >= 0:
            return _extended(text, self.delimiter * missing)
        line_end = text[len(text.rstrip("\r\n")) :]
        return _line(self._fitted(cells), self.delimiter).removesuffix("\r\n") + line_end

    def _split(self, lines: Iterable[str], strict: bool = True) -> Iterator[list[str]]:
        rows: Iterator[list[str]] = _csv.reader(
            lines, delimiter=self.delimiter, skipinitialspace=self._spaced, strict=strict
        )
        return rows

    def _fitted(self, cells: list[str]) -> list[str]:
        """Return one cell for each column."""
        width = len(self.header)
        if width == 1:  # a list under a heading, whose commas belong to its URLs
            return [self.delimiter.join(cells).rstrip(self.delimiter)]
        if any(cells[width:]):
            raise ValueError(
                f"{self.name}, line {self._line_number}: there are more cells than columns; "
                f"put a cell that holds {self.delimiter!r} in double quotes"
            )
        return cells[:width] + [""] * (width - len(cells))

    def _read_rows(self, lines: Iterable[str]) -> Iterator[tuple[list[str], str]]:
        taken: list[str] = []

        def take() -> Iterator[str]:
            for line in lines:
                taken.append(line)
                yield line

        try:
            for cells in self._split(take()):
                self._line_number += len(taken)
                yield cells, "".join(taken)
                taken.clear()
        except _csv.Error as error:
            where = f"{self.name}, line {self._line_number + 1}"
            raise ValueError(f"{where}: {error}; check the double quotes in that row") from None


def csv_writer(stream: IO[bytes], source: Reader, added: Columns, form: str) -> Write:
    """Write "csv" or "tsv". Rows of that format are copied as written, with their delimiter."""
    copied = source if isinstance(source, CsvReader) and source.format == form else None
    delimiter = copied.delimiter if copied else DELIMITER_OF[form]
    columns = dict.fromkeys(source.header)

    def line_of(values: Iterable[object]) -> str:
        return _line(map(no_formula, map(cell_text, values)), delimiter)

    def with_cells(line: str, values: Iterable[object]) -> str:
        return _extended(line, delimiter + line_of(values).removesuffix("\r\n"))

    def write(batch: Batch, values: Sequence[Row]) -> None:
        if copied:
            lines = map(copied.squared, batch.rows) if added else batch.rows
        else:
            lines = [line_of(map(row.get, columns)) for row in source.records(batch)]
        stream.write(encode("".join(map(with_cells, lines, values) if added else lines)))

    if copied:
        head = copied.head + (line_of(columns) if added and not copied.has_header else "")
    else:
        for records in source.survey():
            columns.update(dict.fromkeys(chain.from_iterable(records)))
        head = line_of(columns)
    stream.write(encode(with_cells(head, added) if added else head))
    return write


def cell_text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool | list | dict):
        return as_json(value)
    return as_text(value)


def is_table(sample: list[str], column: str | None) -> bool:
    """Tell a table from a list, by the lines down to the first that starts as a URL."""
    lines = [line.removeprefix(BOM) for line in sample]
    if lines and _sep_line(lines[0]):
        return True
    above: list[str] = []
    for row in _rows_in([line for line in lines if not line.lstrip().startswith("#")]).values():
        if _holds_url(row, _DELIMITERS):
            shares_a_delimiter = any(mark in row and mark in "".join(above) for mark in _DELIMITERS)
            return shares_a_delimiter or not _is_one_url(row)
        if any(column_by_name(_cells(row, mark), column) for mark in _DELIMITERS):
            return True
        above.append(row)
    return len(above) > 1 and any(all(mark in row for row in above) for mark in _DELIMITERS)


def _is_one_url(line: str) -> bool:
    """Tell whether a line could be a URL and nothing else. A URL may hold commas and semicolons."""
    return bool(starts_as_url(line)) and "\t" not in line.strip()


def _find_start(table: str, sample: list[str], column: str | None) -> tuple[str, int, bool]:
    """Return the delimiter, the number of lines above the table, and whether it has a header.

    The header is the first line that names the column of URLs. Else it is the line with the most
    words above the URLs, unless it is a title, which fills only its first cell. What stands
    above the table is copied unjudged, so a URL there is an error.
    """
    declared = _sep_line(sample[0])
    delimiters = declared[1] if declared else _DELIMITERS
    rows = _rows_in(sample)
    data = {number: row for number, row in rows.items() if _holds_url(row, delimiters)}
    first = min(data, default=len(sample))
    for number, row in rows.items():
        for mark in _likeliest(delimiters, [row]):
            if number not in data and column_by_name(_cells(row, mark), column):
                if number > first:
                    raise ValueError(
                        f"{table} has a URL in line {first + 1}, above the header in line "
                        f"{number + 1}; delete one of the two, or name the column (--column)"
                    )
                return mark, number, True
    if not data:
        return _likeliest(delimiters, [rows[min(rows)]])[0], min(rows), True

    delimiter = _likeliest(delimiters, list(data.values()))[0]
    above = [number for number in reversed(rows) if number < first]
    if above:
        header = max(above, key=lambda n: len([*filter(_is_word, _cells(rows[n], delimiter))]))
        mark = _likeliest(delimiters, [rows[header]])[0]
        is_list = len(_cells(data[first], delimiter)) == 1 or _is_one_url(data[first])
        if is_list or any(_cells(rows[header], mark)[1:]):
            return mark, header, True
    return delimiter, first, False


def _rows_in(lines: list[str]) -> dict[int, str]:
    """Return each row that has content, by the number of its first line. A cell may span lines."""
    reader = _csv.reader((re.sub("[\t;|]", ",", line) for line in lines), skipinitialspace=True)
    try:
        ends = [reader.line_num for _ in reader]
    except _csv.Error as error:
        raise ValueError(f"{error}; check the double quotes in the table's first rows") from None
    rows = {
        start: " ".join(line.rstrip("\r\n") for line in lines[start:end])
        for start, end in pairwise([0, *ends])
    }
    return {start: row for start, row in rows.items() if _has_content(row)}


def _holds_url(line: str, delimiters: str) -> bool:
    return any(starts_as_url(cell) for mark in delimiters for cell in _cells(line, mark))


def _likeliest(delimiters: str, lines: list[str]) -> list[str]:
    """Sort the delimiters, first the one that gives most cells. If each gives one, the comma."""

    def rank(delimiter: str) -> tuple[int, bool]:
        width = min(len(_cells(line, delimiter)) for line in lines)
        return width, width == 1 and delimiter == ","

    return sorted(delimiters, key=rank, reverse=True)


def _has_content(line: str) -> bool:
    is_blank = not line.strip(_DELIMITERS + ' "\r\n')
    return not (is_blank or _is_comment(line) or _sep_line(line))


def _cells(line: str, delimiter: str) -> list[str]:
    cells: list[str] = next(_csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return cells


def _line(cells: Iterable[str], delimiter: str) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerow(cells)
    return text.getvalue()


def _extended(line: str, more: str) -> str:
    """Return a row's text with more before its line end."""
    content = line.rstrip("\r\n")
    return content + more + line[len(content) :]
