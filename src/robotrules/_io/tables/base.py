"""What each format provides: a reader and a writer of batches of rows.

A writer copies the rows of its own format as they are. Rows of another format reach it as
records: dicts from column name to value.
"""

import base64
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date, time
from itertools import compress
from operator import itemgetter
from typing import Any, Final, NamedTuple

from ..._util import excerpt
from ..files import Input

BATCH_ROWS: Final = 65_536
BATCH_BYTES: Final = 16 * 1024 * 1024
SAMPLE_ROWS: Final = 100  # a table's header and its column of URLs are looked for in these
URL_HEADINGS: Final = ("url", "urls", "address", "loc")

Record = dict[str, Any]
Row = Sequence[object]
Columns = Mapping[str, type]
"""The name of each column, and its type: `str`, `int`, `float` or `bool`."""

starts_as_url: Final = re.compile(r"\s*(?:https?://|/)", re.IGNORECASE).match


class Batch(NamedTuple):
    urls: list[Any]
    """The cells of the URL column: text, or None where there is no text."""
    rows: Any = ()
    """The same rows in the reader's own form."""

    def select(self, kept: list[bool]) -> "Batch":
        """Return the rows that are kept."""
        return Batch(list(compress(self.urls, kept)), list(compress(self.rows, kept)))


Write = Callable[[Batch, Sequence[Row]], object]
"""Writes a batch, given for each row the values of the columns that are added, if any are."""


class Reader(ABC):
    """Reads a table once. `header` has its columns, or for JSONL those of its first rows."""

    format: str
    """As `format_of` names it."""
    is_sitemap = False
    missing_column: ValueError | None = None
    """If `column` was found by its content, the error for a caller that needs it named."""

    def __init__(self, file: Input, column: str | None) -> None:
        self.file = file
        self.name = file.name
        self.column = column or "url"
        self.header = [self.column]

    def rows(self) -> Iterator[tuple[str | None, str]]:
        """Yield the URL and the text of each row. Only the text formats have this."""
        raise NotImplementedError

    def batches(self) -> Iterator[Batch]:
        """Yield all the rows, in order."""
        batch = Batch([], [])
        size = 0
        for url, text in self.rows():
            batch.urls.append(url)
            batch.rows.append(text)
            size += len(text)
            if size >= BATCH_BYTES or len(batch.urls) == BATCH_ROWS:
                yield batch
                batch = Batch([], [])
                size = 0
        if batch.urls:
            yield batch

    def urls(self) -> Iterator[str | None]:
        """Yield the cells of the URL column as they come, for a caller that needs no rows."""
        return map(itemgetter(0), self.rows())

    @abstractmethod
    def records(self, batch: Batch) -> list[Record]:
        """Return a batch's rows for a writer of another format."""

    def survey(self) -> Iterator[list[Record]]:
        """Yield records that show every column and type. Call this before `batches`."""
        yield [dict.fromkeys(self.header, "")]

    def rows_expected(self, done: int) -> int | None:
        """Estimate the number of all rows from those done so far. A pipe gives None."""
        share = self.file.share_read()
        return round(done / share) if share else None

    def _choose_column(
        self, names: Sequence[str], wanted: str | None, sample: Iterable[Record]
    ) -> None:
        """Set `column`: by its name, else to the only one with URLs in `sample`."""
        chosen = column_by_name(names, wanted)
        if chosen is None:
            likely = _columns_with_urls(sample)
            hint = f"; perhaps '{excerpt(likely[0])}'" if likely else ""
            self.missing_column = ValueError(
                f"{self.name} has no column '{excerpt(wanted or 'url')}'; name the one with the "
                f"URLs (--column), out of: {excerpt(', '.join(names), 200)}{hint}"
            )
            if wanted is not None or len(likely) != 1:
                raise self.missing_column
            chosen = likely[0]
        if names.count(chosen) > 1:
            raise ValueError(f"{self.name} has two columns '{excerpt(chosen)}'")
        self.column = chosen

    def _require_distinct_columns(self) -> None:
        if len(set(self.header)) < len(self.header):
            raise ValueError(f"{self.name} has two columns of one name; keep its format")


def column_by_name(names: Sequence[str], wanted: str | None) -> str | None:
    """Return the wanted column, or one with a usual heading. Case and padding may differ."""
    for heading in URL_HEADINGS if wanted is None else [wanted]:
        if heading in names:
            return heading
        for name in names:
            if name.strip().lower() == heading.strip().lower():
                return name
    return None


def _columns_with_urls(records: Iterable[Record]) -> list[str]:
    """Return the columns that hold URLs. Those with a name such as "page_url" come first."""
    texts = [item for row in records for item in row.items() if isinstance(item[1], str)]
    names = dict.fromkeys(name for name, text in texts if starts_as_url(text))
    return sorted(names, key=lambda name: not re.search("(?i)url|uri|link", name))


def as_text(value: object) -> str:
    """Spell a value for which JSON and CSV have no type."""
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, date | time):
        return value.isoformat()
    return str(value)


as_json: Final = json.JSONEncoder(default=as_text).encode
