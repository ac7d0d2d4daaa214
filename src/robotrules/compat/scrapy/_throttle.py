"""Keeps the requests for a site in the scheduler until its turn is near.

A request that waits in the downloader counts towards CONCURRENT_REQUESTS, and a closing spider
waits for it. One in the scheduler does neither. `Pacer` keeps the pace with or without this.

A site here is "host" or "host:port", which is how Scrapy's queue sorts most requests. An outage
of robots.txt pauses only its origin, as a site may well answer on https alone.
"""

import time
from typing import Any, Final
from weakref import WeakSet

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.pqueues import DownloaderAwarePriorityQueue
from scrapy.utils.asyncio import call_later
from scrapy.utils.misc import load_object

from ..._analysis import origin_of
from ..._answers import MAX_ORIGINS
from ..._util import BoundedCache
from ._engine import require_names, wake

_SHORT_WAIT: Final = 0.05  # seconds; not worth the way back through the scheduler
_FILTER_AGAIN: Final = "robotrules_filter_again"
_THROTTLE: Final = "robotrules_throttle"  # the crawler's attribute by which the queue finds it


class Postponed(Exception):
    """The request goes back to the scheduler."""


class Throttle:
    """Lets out one request at a time for a site that has a gap, or whose gap is not yet known."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._from_queue: WeakSet[Request] = WeakSet()
        self._under_way: dict[str, Request] = {}
        self._paused_until: dict[str, float] = {}
        self.gaps: BoundedCache[float] = BoundedCache(MAX_ORIGINS, max_bytes=0)
        # A middleware is made after the settings are frozen, but before the scheduler reads them.
        queue = crawler.settings.attributes["SCHEDULER_PRIORITY_QUEUE"]
        if load_object(queue.value) is DownloaderAwarePriorityQueue:
            queue.set(f"{__name__}.ThrottledQueue", queue.priority)
            setattr(crawler, _THROTTLE, self)

    def busy(self) -> set[str]:
        """Return the sites and origins for which a further request could only wait."""
        active = self._crawler.engine.downloader.active
        self._under_way = {site: sent for site, sent in self._under_way.items() if sent in active}
        return self._under_way.keys() | self._paused_until.keys()

    def note_dequeued(self, request: Request) -> None:
        self._from_queue.add(request)
        if request.meta.pop(_FILTER_AGAIN, False):
            request.dont_filter = False  # its redirects inherit this
        origin = web_origin(request.url)
        if origin and self.gaps.get(origin) != 0:
            self._under_way[site_of(origin)] = request

    def note_gap(self, origin: str, gap: float) -> None:
        self.gaps.put(origin, gap, size=0)
        if not gap and self._under_way.pop(site_of(origin), None) is not None:
            wake(self._crawler)

    def pause(self, name: str, seconds: float) -> None:
        """Leave the requests for a site or an origin in the scheduler for `seconds`."""
        until = time.monotonic() + seconds
        if seconds > 0 and until > self._paused_until.get(name, 0):
            self._paused_until[name] = until
            call_later(seconds, self._resume, name, until)

    def can_postpone(self, request: Request) -> bool:
        return request in self._from_queue

    def postpone(self, request: Request, name: str, seconds: float) -> None:
        """Pause `name` and raise `Postponed`, if `request` can spend a wait in the scheduler."""
        if self.can_postpone(request) and seconds > _SHORT_WAIT:
            self.pause(name, seconds)
            self._crawler.stats.inc_value("robotstxt/postponed")
            raise Postponed

    def _resume(self, name: str, until: float) -> None:
        if self._paused_until.get(name) == until:
            del self._paused_until[name]
            wake(self._crawler)


class ThrottledQueue(DownloaderAwarePriorityQueue):
    """Scrapy's default priority queue, but it passes over the sites that are busy."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        require_names(self, "crawler", "pqfactory", "pqueues")

    def pop(self) -> Request | None:
        throttle: Throttle = getattr(self.crawler, _THROTTLE)
        busy = throttle.busy()
        # Scrapy keeps a queue for each download slot, whose key is most often the site.
        hidden = {name: self.pqueues.pop(name) for name in busy if name in self.pqueues}
        try:
            while (request := super().pop()) is not None:
                origin = web_origin(request.url)
                names = busy & {origin, site_of(origin)}
                if not names:
                    throttle.note_dequeued(request)
                    break
                name = min(names, key=len)  # move it to a queue that can be hidden
                if name not in hidden:
                    hidden[name] = self.pqfactory(name)
                hidden[name].push(request)
            return request
        finally:
            self.pqueues.update(hidden)


def rescheduled(request: Request) -> Request:
    """Return the copy of a postponed request that goes back to the scheduler."""
    again = request.replace(dont_filter=True)  # it is no duplicate of itself
    if not request.dont_filter:
        again.meta[_FILTER_AGAIN] = True
    return again


def web_origin(url: str) -> str:
    """Return the origin of an http or https URL, or else ""."""
    try:
        origin = origin_of(url)
    except ValueError:
        return ""
    return origin if origin.startswith("http") else ""


def site_of(origin: str) -> str:
    return origin.partition("://")[2]
