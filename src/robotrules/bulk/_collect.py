"""Fill a store with the live robots.txt of every origin among many URLs."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from functools import lru_cache, partial
from itertools import groupby, islice
from typing import Final, TypeVar

from .._analysis import origin_of
from .._answers import (
    OriginRecord,
    Policy,
    is_current,
    load_record,
    retry_after,
    save_record,
    usable_copy,
)
from .._clients import PublicOnly
from .._http import start_thread
from .._matching import Agent, cut_origin
from .._store import StoreLike, StoreSource, opened, scratch_database
from ..fetch import Robots
from ._results import Collected

POLICY: Final = Policy()
"""What fills a store has the default settings, so that every default reader trusts it."""
_RECENT_ORIGINS: Final = 100_000
_LONGEST_ORIGIN: Final = 1024  # characters as written

_T = TypeVar("_T")


def collect(
    store: StoreSource,
    urls: Iterable[str | None],
    agent: Agent,
    *,
    concurrency: int = 100,
    timeout: float = 10.0,
    client: object = None,
    allow_private: bool = False,
    progress: Callable[[int, int], object] | None = None,
) -> Collected:
    """Fetch the robots.txt of each origin of `urls` once, into `store`.

    Each answer is stored as it comes, so a second call goes on where the first one stopped.
    It skips what is fresh, and retries what was unreachable unless the site's Retry-After
    still runs. A fault on our side, such as a bad proxy setting, raises `OSError`.

    Args:
        store: The path of an SQLite file, which is created if it is missing, or any other store
            that `robotrules.fetch.Robots` takes.
        urls: Absolute URLs; `url_column` reads them from a file. Other values are counted.
        agent: The crawler's name or its whole User-Agent header, which is sent as it is.
        concurrency: The most fetches under way at once.
        timeout: Seconds for one origin, redirects and body included.
        client: An `httpx.Client` or a `requests.Session` to fetch with.
        allow_private: Whether to fetch from hosts with a private address. If not, they are
            unreachable, so that URLs from the web cannot lead into your own network.
        progress: Called with the origins done and the origins in all.
    """
    if isinstance(urls, str | bytes | os.PathLike):
        raise TypeError("urls must be an iterable of URLs; for a file, pass url_column(path)")
    if concurrency < 1:
        raise ValueError(f"concurrency must be at least 1, not {concurrency}")
    counts = Collected()
    with (
        opened(store) as records,
        Robots(
            agent,
            store=records,
            timeout=timeout,
            client=client if allow_private else PublicOnly(client),
            allow_private=allow_private,
            max_origins=1,
        ) as robots,
        scratch_database() as scratch,
    ):
        scratch.execute("CREATE TABLE origins (origin TEXT PRIMARY KEY) WITHOUT ROWID")
        origins = ([origin] for origin, _ in groupby(_origins_of(urls, counts)))
        total = scratch.executemany("INSERT OR IGNORE INTO origins VALUES (?)", origins).rowcount
        # In sorted order, the many names of one server would be asked at the same time.
        rows = scratch.execute("SELECT origin FROM origins ORDER BY random()")
        refresh = partial(_refresh, robots, records)
        for record in _concurrently(refresh, (origin for (origin,) in rows), concurrency):
            count_origin(counts, field_for(record) if record else "up_to_date")
            if record and "allow_private" in (record.latest.error or ""):
                counts.private += 1
            if progress:
                progress(counts.origins, total)
    return counts


def count_origin(counts: Collected, field: str) -> None:
    setattr(counts, field, getattr(counts, field) + 1)


def field_for(record: OriginRecord) -> str:
    """Return the field of `Collected` in which an origin with a new answer counts."""
    if usable_copy(POLICY, record):
        return "old_copy" if record.fallback else "files"
    return "unreachable" if record.failures or record.copy else "no_file"


def _origins_of(urls: Iterable[str | None], counts: Collected) -> Iterator[str]:
    """Yield each URL's origin, and count the malformed URLs."""
    normalise = lru_cache(_RECENT_ORIGINS)(http_origin)
    for url in urls:
        written = cut_origin(url.strip()) if isinstance(url, str) else ""
        if len(written) <= _LONGEST_ORIGIN and (origin := normalise(written)):
            yield origin
        else:
            counts.malformed += 1


def http_origin(written: str) -> str | None:
    """Return the origin that a URL starts with, or None unless it is a sound http or https one."""
    try:
        origin = origin_of(written + "/")  # the slash keeps a trailing space from being trimmed
    except ValueError:
        return None
    return None if origin.startswith("ftp:") else origin


def _refresh(robots: Robots, store: StoreLike, origin: str) -> OriginRecord | None:
    """Fetch an origin's file and return its record, or return None if its answer is fresh."""
    record = load_record(store, origin, POLICY)
    if record and is_current(record, time.time()):
        if not record.failures:
            return None
        if retry_after(record.latest.headers, record.latest.fetched) is None:
            save_record(store, origin, replace(record, expires=0))  # ends our own back-off
    return robots.outcome(origin).history


def _concurrently(work: Callable[[str], _T], items: Iterator[str], limit: int) -> Iterator[_T]:
    """Yield the results as they come. With a pool of threads, Ctrl-C would wait for its work."""
    results: list[_T] = []

    def start(item: str) -> Future[None]:
        return start_thread(lambda: results.append(work(item)))

    running = set(map(start, islice(items, limit)))
    while running:
        done, running = wait(running, return_when=FIRST_COMPLETED)
        for future in done:
            future.result()  # raises the error of its work
            yield results.pop()
        running.update(map(start, islice(items, len(done))))
