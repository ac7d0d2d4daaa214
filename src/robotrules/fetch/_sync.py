"""The client for threads."""

import inspect
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from threading import Lock
from typing import Final, Self
from weakref import WeakValueDictionary

from .._analysis import origin_of
from .._answers import Known, Outcome, Response, is_current
from .._clients import blocking_hop, download, own_hop
from .._clients.httpx import Watch, refuse_async_caller
from .._http import PageRequest, Reply, Request, Transfer, page_of
from .._io import OnError, SitemapEntry
from .._matching import ROBOTS_TXT
from .._model import Decision
from .._pace import Pacing, finish
from ._steps import Steps, log_passed_over

_NO_ASYNC_HOOK: Final = "Robots takes no async hook; use AsyncRobots"


@dataclass
class _Flight:
    """The fetch that threads share. It lives for as long as any of them wants the origin."""

    lock: Lock = field(default_factory=Lock)
    known: Known | None = None
    """The last fetch's result, which a full cache may have dropped already."""


class Robots(Steps):
    """Tells a crawler what it may fetch, and when. It fetches and caches each robots.txt.

    Each method takes an absolute http or https URL, and raises `ValueError` for any other.
    A fault on your side, such as a bad proxy setting, raises `OSError` and is not remembered.
    Threads may share one instance.
    """

    def can_fetch(self, url: str) -> bool:
        """Tell whether the agent may fetch `url`."""
        # The cached path: it goes round `_known`, as each call here shows in the benchmark.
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

        A sitemap is fetched when its pages are wanted, in its turn, if its own origin allows it.
        One that is barred or cannot be read is passed over. Its error goes to `on_error`, or else
        to the log. If the robots.txt of `url` cannot be fetched, `Unreachable` is raised.
        """
        walk = finish(self._walk(url, on_error or log_passed_over))
        for sitemap in walk:
            for entry in finish(self._read_sitemap(walk, sitemap, url)):
                if finish(self._allows_entry(entry.url, url)):
                    yield entry

    def outcome(self, url: str) -> Outcome:
        """Return the rules of the origin of `url`, and how their fetch went."""
        return finish(self._known(url)).outcome

    def wait(self, url: str) -> None:
        """Sleep until the site's delay, `min_delay` and any pause permit a request to `url`."""
        finish(self._wait(url))

    def reserve(self, url: str) -> float:
        """Book a turn for `url` without sleeping, and return the seconds until it comes."""
        return finish(self._reserve(url))

    def pause(self, url: str, seconds: float) -> None:
        """Give the origin of `url` no turn for `seconds`. A pause that ends later stands."""
        finish(self._pause(url, seconds))

    def guard(self, request: Request) -> None:
        """Raise `Blocked` if `request` is barred, else wait for its turn.

        This is a request hook: `httpx.Client(event_hooks={"request": [robots.guard]})`.
        Use `hooks` to back off as well.
        """
        refuse_async_caller()
        finish(self._guard_request(request, page_of(request), Watch))

    def observe(self, response: Reply) -> None:
        """Pause the origin of `response` if that is a 429, or a 503 with Retry-After.

        It takes a response of httpx, requests or aiohttp. Pass the good ones too: they end the
        doubling of the pause.
        """
        refuse_async_caller()
        finish(self._observe(response))

    def forget(self, url: str) -> None:
        """Drop the robots.txt that covers `url`, from the store too. Booked turns are kept."""
        origin = origin_of(url)
        flight = self._flight(origin)
        with flight.lock:
            flight.known = None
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

    def _set_up(self) -> None:
        if any(map(inspect.iscoroutinefunction, [self._allow_redirect, self._sleep])):
            raise TypeError(_NO_ASYNC_HOOK)
        self._hop = own_hop() if self._client is None else blocking_hop(self._client)

    def _reset(self) -> None:
        super()._reset()
        self._flights: WeakValueDictionary[str, _Flight] = WeakValueDictionary()
        self._lock = Lock()
        self._queues = Pacing(self._turns, self._max_wait, self._sleep or time.sleep)

    def _pacing(self) -> Pacing:
        return self._queues

    def _flight(self, origin: str) -> _Flight:
        with self._lock:
            return self._flights.setdefault(origin, _Flight())

    async def _known(self, url: str, page: PageRequest | None = None) -> Known:
        known = self._memory.fresh(url)
        if known:
            return known
        origin = origin_of(url)
        # If the thread that fetches is interrupted, the next in the queue fetches instead.
        flight = self._flight(origin)
        with flight.lock:
            if flight.known and is_current(flight.known.record, self._clock()):
                return flight.known
            found = self._memory.fresh(origin) or self._recall(origin)
            if not isinstance(found, Known):
                response = await self._fetch(origin + ROBOTS_TXT, found, page)
                found = self._memory.learn(origin, found, response)
            flight.known = found
            return found

    async def _download(self, transfer: Transfer, client: object, *, follow: bool) -> Response:
        hop = self._hop if client is self._client else blocking_hop(client)
        return download(transfer, hop, lambda url: follow and self._may_follow(url), self._clock)

    def _may_follow(self, target: str) -> bool:
        if self._allow_redirect is None:
            return True
        answer = self._allow_redirect(target)
        if inspect.isawaitable(answer):  # it would count as true
            raise TypeError(_NO_ASYNC_HOOK)
        return answer
