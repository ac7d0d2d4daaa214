"""Which sites' requests stay in the scheduler for now.

A request that waits in the downloader counts towards CONCURRENT_REQUESTS, and a closing spider
waits for it. One in the scheduler does neither. The pace is kept with or without this.

A site is an origin without its scheme: that is how Scrapy's queue sorts most requests. Turns
hold a site. An outage holds only its origin, as a site may well answer on https alone.
"""

import time
from typing import Final
from weakref import WeakSet

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.pqueues import DownloaderAwarePriorityQueue
from scrapy.utils.asyncio import call_later
from scrapy.utils.httpobj import urlparse_cached
from scrapy.utils.misc import load_object

from ..._analysis import origin_of
from ..._answers import MAX_ORIGINS
from ..._util import BoundedCache
from ._engine import is_downloading, wake

_SHORT_WAIT: Final = 0.05  # seconds; not worth the way back through the scheduler
_FILTER_AGAIN: Final = "robotrules_filter_again"


class Postponed(Exception):
    """The request goes back to the scheduler."""


class Holds:
    """Lets out one request at a time for a site that is paced, or whose pace is not yet known."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._from_queue: WeakSet[Request] = WeakSet()
        self._admitted: dict[str, Request] = {}
        self._resting_until: dict[str, float] = {}
        self._unpaced: BoundedCache[bool] = BoundedCache(MAX_ORIGINS, max_bytes=0)
        # A middleware is made after the settings are frozen, but before the scheduler reads them.
        queue = crawler.settings.attributes["SCHEDULER_PRIORITY_QUEUE"]
        if load_object(queue.value) is DownloaderAwarePriorityQueue:
            queue.set(f"{__package__}._queue.PacedQueue", queue.priority)

    def held(self) -> set[str]:
        """Return the sites and origins for which a further request could only wait."""
        self._admitted = {
            site: request
            for site, request in self._admitted.items()
            if is_downloading(self._crawler, request)
        }
        return self._admitted.keys() | self._resting_until.keys()

    def admit(self, request: Request) -> None:
        """Note that `request` is leaving the scheduler."""
        self._from_queue.add(request)
        if request.meta.pop(_FILTER_AGAIN, False):
            request.dont_filter = False  # its redirects inherit this
        origin = web_origin(request)
        if origin and not self._unpaced.get(origin):
            self._admitted[site_of(request)] = request

    def note_interval(self, request: Request, origin: str, interval: float) -> None:
        """Note the seconds that a request's origin asks for."""
        if interval:
            self._unpaced.discard(origin)
            return
        self._unpaced.put(origin, True, size=0)
        if self._admitted.get(site_of(request)) is request:
            del self._admitted[site_of(request)]
            wake(self._crawler)

    def rest(self, name: str, seconds: float) -> None:
        """Hold the requests for a site or an origin for at least `seconds`."""
        until = time.monotonic() + seconds
        if seconds > 0 and until > self._resting_until.get(name, 0):
            self._resting_until[name] = until
            call_later(seconds, self._release, name, until)

    def can_postpone(self, request: Request) -> bool:
        return request in self._from_queue

    def postpone(self, request: Request, name: str, seconds: float) -> None:
        """Raise `Postponed`, and rest `name`, if `request` can spend a wait in the scheduler."""
        if self.can_postpone(request) and seconds > _SHORT_WAIT:
            self.rest(name, seconds)
            self._crawler.stats.inc_value("robotstxt/postponed")
            raise Postponed

    def process_exception(self, request: Request, exception: Exception) -> Request | None:
        """Reschedule a postponed request, before any middleware can take it for a failure."""
        if not isinstance(exception, Postponed):
            return None
        again = request.replace(dont_filter=True)  # it is no duplicate of itself
        if not request.dont_filter:
            again.meta[_FILTER_AGAIN] = True
        return again

    def _release(self, name: str, until: float) -> None:
        if self._resting_until.get(name) == until:
            del self._resting_until[name]
            wake(self._crawler)


def is_web(request: Request) -> bool:
    """Tell whether a request is for http or https, by the reading that picks its handler."""
    return urlparse_cached(request).scheme in ("http", "https")


def web_origin(request: Request) -> str:
    """Return the origin of an http or https request, or else nothing."""
    try:
        return origin_of(request.url) if is_web(request) else ""
    except ValueError:
        return ""


def site_of(request: Request) -> str:
    """Return "host" or "host:port", or nothing."""
    return web_origin(request).partition("://")[2]
