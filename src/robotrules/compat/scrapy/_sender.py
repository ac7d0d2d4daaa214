"""Takes each page's turn from `Turns` just before Scrapy sends it, and observes the answer.

This is after the HTTP cache, so a hit takes no turn, and after the download slot's queue, so
nothing but the connection lies ahead. Scrapy does not tell when it has connected and written a
request. A paced origin is therefore kept until the download ends, and its interval counts from
there.
"""

import time
from contextlib import suppress
from threading import Event, Thread
from typing import Final
from weakref import WeakKeyDictionary

from scrapy import Request
from scrapy.http import Response

from ..._answers import MAX_ORIGINS
from ..._pace import Turn
from ..._util import BoundedCache
from ._engine import Download, sleep
from ._holds import Holds, Postponed, site_of
from ._parser import as_text
from ._robots import ScrapyRobots

_SHORTEST_BEAT: Final = 0.02


class Sender:
    def __init__(self, robots: ScrapyRobots, holds: Holds) -> None:
        self._robots = robots
        self._turns = robots.turns
        self._holds = holds
        self._expected: WeakKeyDictionary[Request, tuple[str, float]] = WeakKeyDictionary()
        self._kept: set[str] = set()
        # The turns of postponed requests, and when each is due. The next request takes it over.
        self._left: BoundedCache[tuple[Turn | None, float]] = BoundedCache(MAX_ORIGINS, 0)

    def expect(self, request: Request, origin: str, interval: float) -> None:
        """Have `request` take a turn if it comes to be sent."""
        self._expected[request] = origin, interval
        self._holds.note_interval(request, origin, interval)

    async def send(self, download: Download, request: Request) -> Response:
        if request not in self._expected:
            return await download(request)
        origin, interval = self._expected.pop(request)
        await self._take_turn(request, origin, interval)
        start = time.monotonic()
        if interval:
            response = await self._keeping(origin, interval, download, request)
        else:
            response = await download(request)
        asked = as_text(response.headers.get("Retry-After") or "")
        age = time.monotonic() - start
        pause = await self._robots.step(self._turns.observe, origin, response.status, asked, age)
        self._holds.rest(site_of(request), pause)
        return response

    async def _take_turn(self, request: Request, origin: str, interval: float) -> None:
        turn, due = self._left.get(origin) or (None, 0.0)
        self._left.discard(origin)
        while True:
            wait = due - time.monotonic()
            try:
                self._holds.postpone(request, site_of(request), wait)
            except Postponed:
                self._left.put(origin, (turn, due), size=0)
                raise
            if wait > 0:
                await sleep(wait)
            if origin in self._kept:
                due = time.monotonic() + interval + _SHORTEST_BEAT
                continue
            turn = await self._robots.step(self._take, origin, interval, turn)
            if not turn.wait:
                return
            due = time.monotonic() + turn.wait

    def _take(self, origin: str, interval: float, booked: Turn | None) -> Turn:
        turn = self._turns.take(origin, interval, booked)
        if interval and not turn.wait:
            return self._turns.send(origin, interval)
        return turn

    async def _keeping(
        self, origin: str, interval: float, download: Download, request: Request
    ) -> Response:
        """Download a page while no other request may go to its origin."""
        done = Event()
        if self._turns.is_shared:
            # In a thread, as a busy reactor is one of the things that hold a request up.
            Thread(target=self._beat, args=(origin, interval, done), daemon=True).start()
        self._kept.add(origin)
        try:
            return await download(request)
        finally:
            done.set()
            try:
                await self._robots.step(self._turns.sent, origin, interval)
            finally:
                self._kept.discard(origin)
            self._holds.rest(site_of(request), interval)

    def _beat(self, origin: str, interval: float, done: Event) -> None:
        """Keep other workers' turns an interval away. If we are killed, that simply ends."""
        with suppress(OSError, ValueError):  # the step after the download raises it again
            while not done.wait(max(interval / 8, _SHORTEST_BEAT)):
                self._turns.sent(origin, interval)
