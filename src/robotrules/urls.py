"""URLs from a list, a CSV export, JSON Lines, Parquet or a sitemap."""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO, Final
from urllib.parse import unquote, urlsplit

from ._io import (
    MAX_BYTES,
    Input,
    OnError,
    Reader,
    Source,
    Walk,
    is_http,
    name_of,
    open_reader,
    reading,
    unpacked,
)

__all__ = ["read_urls"]

_OWN_NAME: Final = "robotrules"
_TIMEOUT: Final = 60.0  # seconds for one download


def read_urls(
    source: str | os.PathLike[str] | BinaryIO,
    *,
    column: str | None = None,
    on_error: OnError | None = None,
    user_agent: str = _OWN_NAME,
) -> Iterator[str]:
    """Yield the URLs in a list, a table, a sitemap, a feed or an index, compressed or not.

    The URLs come as written and in order. They are not validated. Empty cells are left out.

    Args:
        source: A path, an http or https URL (with the `http` extra), or a binary file.
        column: The name of a table's URL column, or "a.b" for a nested field. By default it is
            found by its name or content.
        on_error: Called with the error for each sitemap of an index that cannot be fetched or
            read. Without it, the error is raised once the other sitemaps have been read.
        user_agent: The User-Agent header to send, if anything is fetched.

    Raises:
        ValueError: The input holds no URL, cannot be read as any of these, or is a sitemap
            past the protocol's limits of 50,000 entries and 50 MB.
        OSError: A file cannot be opened, or a sitemap cannot be fetched.
    """
    with open_table(source, column, on_error, user_agent) as table:
        yield from urls_of(table)


def urls_of(table: Reader) -> Iterator[str]:
    """Yield a table's URLs as `read_urls` does, without the cells that are empty or a comment."""
    found_any = False
    for value in table.urls():
        url = (value or "").strip()
        if url and not url.startswith("#"):
            found_any = True
            yield url
    if not found_any:
        raise ValueError(f"there are no URLs in {table.name}")


@contextmanager
def open_table(
    source: Source,
    column: str | None = None,
    on_error: OnError | None = None,
    user_agent: str = _OWN_NAME,
) -> Iterator[Reader]:
    """Yield the reader of whatever a command was given. The arguments are those of `read_urls`."""
    downloader = None

    def download(url: str) -> bytes:
        from ._clients import Downloader, body_of

        nonlocal downloader
        downloader = downloader or Downloader(user_agent, _TIMEOUT)
        return body_of(url, downloader.get(url, MAX_BYTES + 1).response)

    with ExitStack() as stack:
        if isinstance(source, str) and is_http(source):
            name = name_of(source)
            file = Input(io.BytesIO(unpacked(download(source), name)), name)
        else:
            file = stack.enter_context(reading(source))
        yield open_reader(file, column, lambda: _pages(file, source, on_error, download), stack)


def _pages(
    sitemap: Input, source: Source, on_error: OnError | None, download: Callable[[str], bytes]
) -> Iterator[str]:
    """Yield the pages of a sitemap or, if it is an index, of all that it leads to."""
    walk = Walk([sitemap.name], on_error)
    for url in walk:
        if url == sitemap.name:
            entries = walk.read_or_raise(sitemap.stream.read(MAX_BYTES + 1))
        else:
            try:
                body = _read_beside(source, url) or download(url)
            except OSError as error:
                walk.fail(error)
                continue
            except ValueError as error:
                walk.fail(ValueError(f"cannot fetch {name_of(url)}: {error}"))
                continue
            entries = walk.read(body)
        yield from (entry.url for entry in entries)
    walk.finish()


def _read_beside(index: Source, url: str) -> bytes | None:
    """Read a listed sitemap from disk, taking the folder of a local index for the site's root."""
    if not isinstance(index, str | os.PathLike) or is_http(str(index)):
        return None
    root = Path(index).resolve().parent
    copy = Path(os.path.normpath(root / unquote(urlsplit(url).path).lstrip("/")))
    # A query makes another sitemap of the same path, as in /sitemap.xml?page=2.
    if "?" in url or not copy.is_relative_to(root) or not os.path.isfile(copy):
        return None
    with copy.open("rb") as file:
        return file.read(MAX_BYTES + 1)
