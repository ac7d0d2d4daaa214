"""The client for threads."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from threading import Lock
from typing import Self
from weakref import WeakValueDictionary

from .._analysis import origin_of
from .._answers import Known, Outcome, is_current
from .._io import OnError, SitemapEntry
from .._matching import ROBOTS_TXT
from .._model import Decision
from .._pace import Queues, finish
from ._sitemaps import SitemapSteps
from ._steps import ClientResponse, Route


@dataclass
class _SharedFetch:
    """The fetch that threads share. It lives for as long as any of them wants the origin."""

    lock: Lock = field(default_factory=Lock)
    known: Known | None = None
    """The last fetch's result, which a full cache may have dropped already."""


class Robots(SitemapSteps):
    """Tells a crawler what it may fetch, and when. It fetches and caches each robots.txt.

    Each method takes an absolute http or https URL, and raises `ValueError` for any other.
    A fault on your side, such as a bad proxy setting, raises `OSError` and is not remembered.
    Threads may share one instance.
    """

    _is_async = False

    def can_fetch(self, url: str) -> bool:
        """Tell whether the agent may fetch `url`."""
        # For speed, a cached origin skips the coroutine `_known`.
        known = self._memory.fresh(url) or finish(self._known(url))
        return known.bot.can_fetch(url)

    def decide(self, url: str) -> Decision:
        """Give the verdict of `can_fetch` for `url`, with the rule or the response behind it."""
        return self.outcome(url).decide(self._agent, url)

    def crawl_delay(self, url: str) -> float | None:
        """Return the Crawl-delay that the origin of `url` gives the agent: seconds, or None."""
        return finish(self._known(url)).bot.crawl_delay

    def sitemaps(self, url: str) -> tuple[str, ...]:
        """Return the sitemaps that the origin of `url` names."""
        return self.outcome(url).rules.sitemaps

    def sitemap_urls(self, url: str, *, on_error: OnError | None = None) -> Iterator[SitemapEntry]:
        """Yield the pages that the agent may fetch, from the sitemaps of the origin of `url`.

        If its robots.txt names no sitemap, /sitemap.xml is tried.
        A sitemap is fetched when its pages are wanted, in its turn, if its own origin allows it.
        One that is barred or cannot be read is passed over. Its error goes to `on_error`, or else
        to the log. If the robots.txt of `url` cannot be fetched, `Unreachable` is raised.
        """
        entries = self._sitemap_urls(url, on_error)
        while entry := finish(anext(entries, None)):
            yield entry

    def outcome(self, url: str) -> Outcome:
        """Return the rules of the origin of `url`, and how their fetch went."""
        return finish(self._known(url)).outcome

    def wait(self, url: str) -> None:
        """Sleep until it is the turn of a request to `url`. Raise `Blocked` if `url` is barred."""
        finish(self._wait(url))

    def reserve(self, url: str) -> float:
        """Book a turn for `url` without sleeping, and return the seconds until it comes."""
        return finish(self._reserve(url))

    def pause(self, url: str, seconds: float) -> None:
        """Give the origin of `url` no turn for `seconds`. A pause that ends later stands."""
        finish(self._pause(url, seconds))

    def observe(self, response: ClientResponse) -> None:
        """Count the gap from `response`, and back off if it is a 429 or a 503.

        It takes each response of httpx, requests or aiohttp that was fetched without a guard.
        """
        finish(self._observe(response))

    def forget(self, url: str) -> None:
        """Drop the robots.txt that covers `url`, from the store too. Booked turns are kept."""
        origin = origin_of(url)
        fetch = self._shared_fetch(origin)
        with fetch.lock:
            fetch.known = None
            self._memory.forget(origin)

    def read(self, url: str) -> Outcome:
        """Fetch `url` itself as a robots.txt, such as a draft that is not at the site's root.

        Neither the cache nor the store is read or changed.
        """
        return finish(self._read(url))

    def close(self) -> None:
        """Empty the memory and close a store given by name. The caller's client stays open."""
        self._memory.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _reset(self) -> None:
        super()._reset()
        self._fetches: WeakValueDictionary[str, _SharedFetch] = WeakValueDictionary()
        self._lock = Lock()
        self._thread_queues = Queues(self._turns, self._max_wait, self._sleep)

    def _queues(self) -> Queues:
        return self._thread_queues

    def _shared_fetch(self, origin: str) -> _SharedFetch:
        with self._lock:
            return self._fetches.setdefault(origin, _SharedFetch())

    async def _refresh(self, origin: str, route: Route) -> Known:
        # If the thread that fetches is interrupted, the next in the queue fetches instead.
        fetch = self._shared_fetch(origin)
        with fetch.lock:
            if fetch.known and is_current(fetch.known.record, self._clock()):
                return fetch.known
            found = self._memory.fresh(origin) or self._recall(origin)
            if not isinstance(found, Known):
                response = await self._fetch(origin + ROBOTS_TXT, found, route)
                found = self._memory.learn(origin, found, response)
            fetch.known = found
            return found
