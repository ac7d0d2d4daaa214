"""Sitemaps in each format of sitemaps.org/protocol.html, and the walk over their indexes.

Nothing here fetches, so blocking and async callers share it.
"""

import io
from codecs import BOM_UTF8
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from functools import lru_cache, reduce
from itertools import chain
from typing import Final, NamedTuple
from urllib.parse import urljoin
from xml.parsers import expat

from .._util import excerpt, is_utf16, read_date
from .files import Input, compression_of

MAX_ENTRIES: Final = 50_000  # in one sitemap, as the protocol says
MAX_BYTES: Final = 50 * 1024 * 1024  # of one sitemap, unpacked, as the protocol says
MAX_SITEMAPS: Final = 50_000  # in one walk
MAX_DEPTH: Final = 5  # indexes above a sitemap. The protocol has one, but sites nest them.

# A small compressed file could exhaust memory without these. Real sitemaps are far below them.
_MAX_NESTING: Final = 32  # of XML elements
_MAX_NAMES: Final = 10_000  # of elements and attributes; expat keeps each name that it has seen
_LONGEST_TAG: Final = 1_000_000  # characters; expat keeps a tag or a comment until it ends
_LONGEST_BASE: Final = 1000  # characters; each relative link of a feed repeats them
_LONGEST_URL: Final = 2048  # in an index, as the protocol says; a walk keeps them all

_date_of: Final = lru_cache(256)(read_date)  # many pages share a date

OnError = Callable[[OSError | ValueError], object]


class SitemapEntry(NamedTuple):
    """A page that a sitemap lists.

    Attributes:
        url: The page's URL, as the sitemap has it.
        lastmod: When the page last changed, or None if the sitemap gives no date that can be
            read. It is in UTC unless the sitemap names a zone.
    """

    url: str
    lastmod: datetime | None = None


class Walk:
    """Goes through sitemaps, and through those that they list, each once.

    Iterate over it for the next URL. Pass what you fetched there to `read`, or the error to
    `fail`.

    A sitemap that fails gives the entries before its fault, and then its error goes to
    `on_error`. With no `on_error`, the first error is raised after the last URL.

    Attributes:
        index: The URL of the index that lists the current sitemap, or None if no index does.
    """

    def __init__(self, urls: Iterable[str], on_error: OnError | None = None) -> None:
        self.index: str | None = None
        self._depths = dict.fromkeys(urls, 0)
        self._pending = deque[tuple[str, str | None]]((url, None) for url in self._depths)
        self._current = ""
        self._fault: ValueError | None = None  # it is reported after the entries before it
        self._on_error = on_error
        self._first_error: OSError | ValueError | None = None
        self._failures = 0

    def __iter__(self) -> Iterator[str]:
        while self._pending:
            self._current, self.index = self._pending.popleft()
            self._fault = None
            yield self._current
            if self._fault:
                self.fail(self._fault)
        error = self._first_error
        if self._failures > 1:
            kind = OSError if isinstance(error, OSError) else ValueError
            raise kind(f"{self._failures:,} sitemaps were passed over; the first: {error}")
        if error:
            raise error

    def read(self, body: bytes) -> list[SitemapEntry]:
        """Return the pages of the current sitemap. If it is an index, queue its sitemaps."""
        try:
            return self.read_or_raise(body)
        except ValueError as error:
            self.fail(error)
            return []

    def read_or_raise(self, body: bytes) -> list[SitemapEntry]:
        """As `read`, but raise `ValueError` if a fault comes before the first entry."""
        name = excerpt(self._current, 300)
        body = unpacked(body, name)
        sitemap = _SitemapParser(self._current)
        try:
            sitemap.parse(body)
        except ValueError as error:
            if not sitemap.entries:
                raise ValueError(f"cannot read {name}: {error}") from None
            last = len(sitemap.entries)
            self._fault = ValueError(f"cannot read {name} after entry {last:,}: {error}")
        if not sitemap.is_index:
            return sitemap.entries
        depth = self._depths[self._current] + 1
        if depth > MAX_DEPTH:
            raise ValueError(f"{name} is an index below {MAX_DEPTH} others, which is too deep")
        for url, _ in sitemap.entries:
            if not is_http(url) or len(url) > _LONGEST_URL:
                problem = f"no http(s) URL of at most {_LONGEST_URL:,} characters"
                self.fail(ValueError(f"{name} lists '{excerpt(url)}', which is {problem}"))
            elif url not in self._depths:
                if len(self._depths) > MAX_SITEMAPS:
                    raise ValueError(f"{name} leads to over {MAX_SITEMAPS:,} sitemaps")
                self._depths[url] = depth
                self._pending.append((url, self._current))
        return []

    def fail(self, error: OSError | ValueError) -> None:
        """Pass over a sitemap. The error should name it."""
        if self._on_error:
            self._on_error(error)
        else:
            self._first_error = self._first_error or error
            self._failures += 1


def is_http(text: str) -> bool:
    return text[:8].lower().startswith(("http://", "https://"))


def unpacked(body: bytes, name: str) -> bytes:
    """Undo a file's compression, within the limit on a sitemap's size."""
    for _ in range(2):  # a .gz file may have been packed again for the transfer
        if len(body) <= MAX_BYTES and compression_of(body):
            body = Input(io.BytesIO(body), name).stream.read(MAX_BYTES + 1)
    if len(body) > MAX_BYTES:
        raise ValueError(f"{name} takes over 50 MB unpacked, the limit for a sitemap or a download")
    if compression_of(body):
        raise ValueError(f"{name} is packed more than twice")
    return body


# For each root element: the path to an entry, and the elements with the entry's URL and its date.
_FORMATS: Final = {
    "urlset": (["urlset", "url"], "loc", ["lastmod"]),
    "sitemapindex": (["sitemapindex", "sitemap"], "loc", ["lastmod"]),
    "rss": (["rss", "channel", "item"], "link", ["pubDate"]),
    "feed": (["feed", "entry"], "link", ["updated", "modified"]),  # Atom 1.0 and 0.3
}


class _SitemapParser:
    """Collects one sitemap's entries. If `parse` raises, `entries` has those before the fault.

    An XML element counts if it is in the root's namespace, or in none. Namespaces are resolved
    here, because expat would refuse a whole file for one <image:loc> with an undeclared prefix.
    """

    def __init__(self, url: str) -> None:
        self.entries: list[SitemapEntry] = []
        self.is_index = False
        self._url = url
        self._path: list[str] = []  # the open elements; "" is one of another namespace
        self._attributes: list[dict[str, str]] = []  # of each open element
        # A cache of `_name_of`, for speed. Attributes clear it, since they may declare a prefix.
        self._names: dict[str, str] = {}
        self._seen: set[str] = set()  # the names of all elements and attributes so far
        self._text: list[str] = []
        self._fields: dict[str, str] = {}  # of the open entry

    def parse(self, body: bytes) -> None:
        if is_utf16(body):
            raise ValueError("it is UTF-16; save it as UTF-8")
        # Blank lines before the XML declaration are a common slip of site generators.
        body = body.removeprefix(BOM_UTF8).lstrip()
        # A stray byte does no harm in a feed's titles. `_add` refuses one in a URL.
        text = io.TextIOWrapper(io.BytesIO(body), "utf-8", "replace")
        if body.startswith(b"<"):
            self._parse_xml(text)
            return
        urls = (line for line in map(str.strip, text) if line and not line.startswith("#"))
        first = next(urls, "")
        if not is_http(first):  # such as "Not found" with status 200
            raise ValueError("it is neither XML nor a list of http(s) URLs")
        for url in chain([first], urls):
            self._add(url, "")

    def _parse_xml(self, text: io.TextIOWrapper) -> None:
        parser = expat.ParserCreate("utf-8")
        # Only a DOCTYPE can declare an entity, so refusing it rules out all expansion.
        parser.StartDoctypeDeclHandler = _refuse_doctype
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.CharacterDataHandler = self._text.append
        parser.buffer_text = True
        try:
            while piece := text.read(_LONGEST_TAG):
                position = max(parser.CurrentByteIndex, 0)
                parser.Parse(piece, False)
                if len(piece) == _LONGEST_TAG and parser.CurrentByteIndex <= position:
                    raise ValueError(f"it has a tag or comment of over {_LONGEST_TAG:,} characters")
            parser.Parse("", True)
        except expat.ExpatError as error:
            hint = "; is an & not written as &amp;?" if "invalid token" in str(error) else ""
            raise ValueError(f"it is not well-formed XML: {error}{hint}") from None

    def _add(self, url: str, date: str) -> None:
        if "\ufffd" in url:
            raise ValueError(f"'{excerpt(url)}' is not UTF-8")
        if len(self.entries) == MAX_ENTRIES:
            raise ValueError(f"a sitemap may have {MAX_ENTRIES:,} entries, and it has more")
        self.entries.append(SitemapEntry(url, _date_of(date[:100])))  # the cache keeps the text

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._attributes.append(attributes)
        if attributes:
            self._names.clear()
        if tag not in self._names:
            self._names[tag] = self._name_of(tag)
            self._seen.update([tag], attributes)
            if len(self._seen) > _MAX_NAMES:
                raise ValueError(f"its elements and attributes have over {_MAX_NAMES:,} names")
        self._path.append(self._names[tag])
        if len(self._path) > _MAX_NESTING:
            raise ValueError(f"its elements are nested over {_MAX_NESTING} deep")
        self._text.clear()

    def _end(self, tag: str) -> None:
        entry, url, dates = self._format
        fields = self._fields
        is_entry = self._path == entry
        name = self._path.pop()
        if is_entry:
            if fields.get(url):
                self._add(fields[url], fields.get("date", ""))
            fields.clear()
        elif self._path == entry:
            if name in dates:
                fields["date"] = "".join(self._text).strip()
            elif name == url and not fields.get(url):
                fields[url] = self._link()
        if self._attributes.pop():
            self._names.clear()

    def _name_of(self, tag: str) -> str:
        """Return an element's name without its prefix, or "" if it is of another namespace."""
        prefix, _, name = tag.rpartition(":")
        if not self._path:
            self._format = _format_of(name)
            self._namespace = self._namespace_of(prefix)
            self.is_index = name == "sitemapindex"
        return name if self._namespace_of(prefix) in (self._namespace, "") else ""

    def _link(self) -> str:
        """Return the page's URL. Atom has it in an attribute, maybe relative (RFC 4287, 4.2.7)."""
        if self._path[0] != "feed":
            return "".join(self._text).strip()
        link = self._attributes[-1]
        href = link.get("href", "").strip()
        if link.get("rel", "alternate") != "alternate" or not href:
            return ""
        if is_http(href):
            return href
        bases = [each["xml:base"] for each in self._attributes if "xml:base" in each]
        if is_http(self._url):
            bases.insert(0, self._url)
        if sum(map(len, bases)) > _LONGEST_BASE:
            raise ValueError(f"a relative link has a base of over {_LONGEST_BASE:,} characters")
        return reduce(urljoin, [*bases, href])

    def _namespace_of(self, prefix: str) -> str:
        """Return the namespace of a prefix. One that was never declared stands for itself."""
        declaration = f"xmlns:{prefix}".removesuffix(":")
        for attributes in reversed(self._attributes):
            if declaration in attributes:
                return attributes[declaration][:200]  # it is compared for each element
        return prefix


def _format_of(root: str) -> tuple[list[str], str, list[str]]:
    if root.lower() == "html":
        raise ValueError("it is an HTML page, not a sitemap")
    if root not in _FORMATS:
        raise ValueError(f"a sitemap's root is one of {', '.join(_FORMATS)}, not {excerpt(root)}")
    return _FORMATS[root]


def _refuse_doctype(root: str, *_: object) -> None:
    _format_of(root)  # a page of HTML gets the error that says so
    raise ValueError("it has a DOCTYPE, which no sitemap needs; entities are never expanded")
