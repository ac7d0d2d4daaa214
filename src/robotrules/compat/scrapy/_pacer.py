"""Takes each page's turn just before Scrapy sends it, and reports the answer.

This is after the HTTP cache, so a hit takes no turn. It is after the download slot's queue too,
so a pause also stops the requests that stand there. The gap counts from the end of a download.
"""

from collections.abc import Awaitable, Callable
from weakref import WeakKeyDictionary

from scrapy import Request
from scrapy.http import Response

from ..._answers import MAX_ORIGINS
from ..._http import joined_headers
from ..._pace import BUSY_STATUSES, TooSoon, Turns, Wait
from ..._util import BoundedCache
from ._download import header_lines
from ._engine import sleep
from ._throttle import Throttle, site_of


class Pacer:
    """`in_thread` calls a function off the reactor, for the steps that use a store."""

    def __init__(
        self, turns: Turns, throttle: Throttle, in_thread: Callable[..., Awaitable[Wait]]
    ) -> None:
        self._turns = turns
        self._throttle = throttle
        self._in_thread = in_thread
        self._expected: WeakKeyDictionary[Request, tuple[str, float]] = WeakKeyDictionary()
        self._was_past_max_delay: BoundedCache[bool] = BoundedCache(MAX_ORIGINS, max_bytes=0)

    def expect(self, request: Request, origin: str, delay: float) -> None:
        """Have `request` take a turn if it comes to be sent."""
        self._expected[request] = origin, delay
        if self._throttle.gaps.get(origin) is None:
            self._throttle.note_gap(origin, delay)

    async def process_request(self, request: Request) -> None:
        """Raise `TooSoon` early, as each request in a download slot uses up DOWNLOAD_DELAY."""
        origin, delay = self._expected.get(request, ("", 0.0))
        if self._was_past_max_delay.get(origin):
            wait = await self._step(self._turns.peek, origin, delay)
            if wait.is_past_max_delay:
                raise TooSoon(request.url, wait.seconds)

    async def send(
        self, download: Callable[[Request], Awaitable[Response]], request: Request
    ) -> Response:
        """Download a page in its turn, or raise `Postponed` or `TooSoon`."""
        if request not in self._expected:
            return await download(request)
        origin, delay = self._expected.pop(request)
        lease = await self._take_turn(request, origin, delay)
        status, headers = None, {}
        try:
            response = await download(request)
            status, headers = response.status, joined_headers(header_lines(response))
            return response
        finally:
            if lease is not None or status in BUSY_STATUSES:
                wait = await self._step(self._turns.end, origin, delay, lease, status, headers)
                if not wait.is_past_max_delay:
                    self._throttle.pause(site_of(origin), wait.seconds)

    async def _take_turn(self, request: Request, origin: str, delay: float) -> float | None:
        """Wait for a turn, and return its lease."""
        while True:
            wait = await self._step(self._turns.take, origin, delay)
            if wait.is_past_max_delay:
                raise TooSoon(request.url, wait.seconds)
            if not wait.seconds:
                return wait.lease
            self._throttle.postpone(request, site_of(origin), wait.seconds)
            await sleep(wait.seconds)

    async def _step(self, step: Callable[..., Wait], origin: str, *arguments: object) -> Wait:
        if self._turns.is_shared:
            wait = await self._in_thread(step, origin, *arguments)
        else:
            wait = step(origin, *arguments)
        self._throttle.note_gap(origin, wait.gap)
        self._was_past_max_delay.put(origin, wait.is_past_max_delay, size=0)
        return wait
