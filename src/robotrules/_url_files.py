"""Opens any file of URLs, local or not, and fetches the sitemaps that an index lists."""

import io
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Final
from urllib.parse import unquote, urlsplit

from ._analysis import origin_of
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

_TIMEOUT: Final = 60.0  # seconds for one download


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
    user_agent: str = "robotrules",
    allow_private: bool = False,
) -> Iterator[Reader]:
    """Yield the reader of whatever a command was given. The arguments are those of `read_urls`."""
    senders: dict[str | None, str] = {}  # the origin that sent each download, after redirects

    def download(url: str, index: str | None = None) -> bytes:
        from ._clients import Downloader  # slow to import, and most inputs are local
        from ._http import body_of

        # A local index has no sender: it is the user's own word, and may name any address.
        downloader = Downloader(user_agent, _TIMEOUT, allow_private=allow_private)
        response = downloader.get(url, MAX_BYTES + 1, named_by=senders.get(index)).response
        body = body_of(url, response)
        senders[url] = origin_of([url, *response.redirects][-1])
        return body

    def pages() -> Iterator[str]:
        """Yield the pages of a sitemap or, if it is an index, of all that it leads to."""
        walk = Walk([start], on_error)
        for url in walk:
            if walk.index is None:
                entries = walk.read_or_raise(file.stream.read(MAX_BYTES + 1))
            else:
                try:
                    body = _read_beside(source, url) or download(url, walk.index)
                except OSError as error:
                    walk.fail(error)
                    continue
                except ValueError as error:
                    walk.fail(ValueError(f"cannot fetch {name_of(url)}: {error}"))
                    continue
                entries = walk.read(body)
            yield from (entry.url for entry in entries)

    with ExitStack() as stack:
        start = name_of(source)
        if isinstance(source, str) and is_http(source):
            file = Input(io.BytesIO(unpacked(download(source), start)), start)
            start = source  # whole, since it is the key in `senders`
        else:
            file = stack.enter_context(reading(source))
        yield open_reader(file, column, pages, stack)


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
