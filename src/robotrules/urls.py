"""URLs from a list, a CSV export, JSON Lines, Parquet or a sitemap."""

import os
from collections.abc import Iterator
from typing import BinaryIO

from ._io import OnError
from ._url_files import open_table, urls_of

__all__ = ["read_urls"]


def read_urls(
    source: str | os.PathLike[str] | BinaryIO,
    *,
    column: str | None = None,
    on_error: OnError | None = None,
    user_agent: str = "robotrules",
    allow_private: bool = False,
) -> Iterator[str]:
    """Yield the URLs in a list, a table, a sitemap, a feed or an index, compressed or not.

    The URLs come as written and in order. They are not validated. Empty cells are left out.

    Args:
        source: A path, an http or https URL, or a binary file.
        column: The name of a table's URL column, or "a.b" for a nested field. By default it is
            found by its name or content.
        on_error: Called with the error for each sitemap that is read only in part, or that an
            index lists and is not read. Without it, the error is raised after the last URL.
        user_agent: The User-Agent header to send, if anything is fetched.
        allow_private: Whether a public site may lead to a private address.

    Raises:
        ValueError: The input holds no URL, cannot be read as any of these, or is a sitemap
            past a limit, such as the protocol's 50,000 entries and 50 MB.
        OSError: A file cannot be opened, or a sitemap cannot be fetched.
    """
    with open_table(source, column, on_error, user_agent, allow_private) as table:
        yield from urls_of(table)
