"""JSON Lines: one object a line."""

import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, islice
from typing import IO, Any, Final

from ..._util import encode
from ..files import BOM, Input
from .base import SAMPLE_ROWS, Batch, Columns, Reader, Record, Row, Write, as_json

FieldPath = tuple[str, ...]
"""The keys that lead to a value in nested objects."""

_LONGEST_NAME: Final = 200  # of an object in which columns are looked for; each column repeats it


class JsonlReader(Reader):
    """Its rows are the lines as written. `stack` closes the copy that a pipe may need."""

    format = "jsonl"

    def __init__(self, file: Input, column: str | None, stack: ExitStack) -> None:
        super().__init__(file, column)
        self._stack = stack
        rows = self._read_rows()
        sample = []
        for record, line in islice(rows, SAMPLE_ROWS):
            sample.append((record, line))
            if self.column in record:  # do not wait for more rows of a slow pipe
                break
        self._rows: Iterator[tuple[Record, str]] = chain(sample, rows)
        self._path: FieldPath = (self.column,)
        if sample:
            self._choose_field([record for record, _ in sample], column)

    def rows(self) -> Iterator[tuple[str | None, str]]:
        for record, line in self._rows:
            url: Any = record
            for key in self._path:
                url = url.get(key) if isinstance(url, dict) else None
            yield url if isinstance(url, str) else None, line

    def records(self, batch: Batch) -> list[Record]:
        return [json.loads(line) for line in batch.rows]

    def survey(self) -> Iterator[list[Record]]:
        """Read the whole file, since any row may have a new column, and then rewind it."""
        if not self.file.can_rewind:
            copy = self._stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            copy.writelines(encode(line) for _, line in self._rows)
            copy.seek(0)
            self.file = Input(copy, self.name)
            self._rows = self._read_rows()
        yield from map(self.records, self.batches())
        self.file.rewind()
        self._rows = self._read_rows()

    def _choose_field(self, records: list[Record], wanted: str | None) -> None:
        self.header = list(dict.fromkeys(chain.from_iterable(records)))
        rows = [dict(_fields_of(record)) for record in records]
        paths = {".".join(path): path for row in rows for path in row}
        named = [{".".join(path): value for path, value in row.items()} for row in rows]
        self._choose_column(list(paths), wanted, named)
        self._path = paths[self.column]

    def _read_rows(self) -> Iterator[tuple[Record, str]]:
        for number, line in enumerate(self.file.lines(), 1):
            line = line.removeprefix(BOM)
            if not line or line.isspace():
                continue
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                raise ValueError(f"{self.name}, line {number}: expected one JSON object a line")
            yield record, line


def jsonl_writer(stream: IO[bytes], source: Reader, added: Columns) -> Write:
    def with_members(line: str, values: Row) -> str:
        """Add members to an object's text, so that its numbers keep their spelling."""
        start = line.rstrip().removesuffix("}").rstrip()
        members = as_json(dict(zip(added, values, strict=True)))
        if start.strip() == "{":
            return members + "\n"
        return f"{start}, {members.removeprefix('{')}\n"

    def write(batch: Batch, values: Sequence[Row]) -> None:
        lines = batch.rows
        if source.format != "jsonl":
            lines = [as_json(record) + "\n" for record in source.records(batch)]
        if added:
            lines = map(with_members, lines, values)
        stream.write(encode("".join(lines)))

    return write


def _fields_of(record: Record) -> Iterator[tuple[FieldPath, object]]:
    """Yield each value that is no object, nested or not, with the keys that lead to it."""
    objects: list[tuple[FieldPath, Record]] = [((), record)]
    for path, members in objects:  # the list grows as objects are found
        for key, value in members.items():
            if not isinstance(value, dict):
                yield (*path, key), value
            elif len(".".join((*path, key))) <= _LONGEST_NAME:
                objects.append(((*path, key), value))
