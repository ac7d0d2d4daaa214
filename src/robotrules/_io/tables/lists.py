"""Lists: one URL a line, and no other column. A sitemap's pages are read as one too."""

from collections.abc import Iterable, Iterator
from typing import IO

from ..escapes import url_lines
from ..files import BOM, Input
from .base import Batch, Columns, Reader, Record, Write


class ListReader(Reader):
    format = "list"

    def __init__(self, file: Input, column: str | None, urls: Iterator[str]) -> None:
        super().__init__(file, column)
        self._urls = urls

    def rows(self) -> Iterator[tuple[str, str]]:
        return ((url, url) for url in self._urls)

    def urls(self) -> Iterator[str]:
        return self._urls

    def records(self, batch: Batch) -> list[Record]:
        return [{self.column: url} for url in batch.urls]


def list_writer(stream: IO[bytes], source: Reader, added: Columns) -> Write:
    if added:
        raise ValueError(
            f"a list has no room for the annotations of {source.name}; write CSV, JSONL or Parquet"
        )
    return lambda batch, _: stream.write(url_lines(batch.urls).encode())


def list_items(lines: Iterable[str]) -> Iterator[str]:
    """Yield the lines, trimmed. Comments and a spreadsheet's empty rows are left out."""
    for line in lines:
        item = line.removeprefix(BOM).strip()  # joined files have a BOM at each start
        if item.strip(',;"') and item[0] != "#":
            yield item
