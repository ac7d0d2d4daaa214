"""One request's way to its site: the sleeping that `_turns` leaves to its caller.

The requests for a paced origin stand in a queue, without a connection. Only the first books a
turn, so a worker never holds more than one. It does so once the request before it is written:
otherwise they would pile up in a full pool, and then sit on its connections. httpx cannot give a
connection back when a pause begins, so with `hooks` an origin with no delay has a queue too,
from which a few requests go on at a time.

The steps are written once, as coroutines. With `AsyncPacing` they are awaited. With `Pacing`
they block where they would wait, so a thread runs them to their end with `finish`.
"""

import asyncio
import math
import threading
from collections import OrderedDict
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, Final, NamedTuple, TypeVar
from weakref import WeakValueDictionary

from .._analysis import origin_of
from .._matching import Matcher
from .turns import BUSY_STATUSES, Turn, Turns

_Result = TypeVar("_Result")

# httpx does not tell a hook of a request that ends before it has a connection, so the next
# waits for it no longer than this. It is httpx's default for how long a request awaits one.
_LONGEST_TRANSIT: Final = 5.0
_FIRST_REPORT: Final = 0.05  # seconds for a client to show that it reports at all
_UNPACED_TRANSITS: Final = 10
_STORE_THREADS: Final = 4


class TooSoon(Exception):
    """A request's turn is more than `max_wait` away. Nothing was booked or sent.

    Attributes:
        url: The URL that was not requested.
        seconds: How long it is until the site's next free turn.
    """

    def __init__(self, url: str, seconds: float) -> None:
        super().__init__(url, seconds)
        self.url = url
        self.seconds = seconds

    def __str__(self) -> str:
        return f"{origin_of(self.url)}: the next turn is in {self.seconds:.1f} s, past max_wait"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"


def finish(steps: Coroutine[Any, Any, _Result]) -> _Result:
    """Run a coroutine that blocks and never suspends. It needs no event loop."""
    try:
        steps.send(None)
    except StopIteration as end:
        result: _Result = end.value
        return result
    raise TypeError("Robots is for blocking code; with asyncio use AsyncRobots")


class _Transit(NamedTuple):
    """A request that has had its turn."""

    since: float
    sender: Any
    """Its thread or task."""
    is_over: Any
    """An event, set when the request is written or has failed."""


@dataclass
class _Queue:
    """The requests for one origin. It lives for as long as any of them does."""

    places: OrderedDict[Any, None] = field(default_factory=OrderedDict)
    """An event for each request, set when that request is the first."""
    last_due: float = -math.inf
    """When the last in the queue expects its turn."""
    transits: list[_Transit] = field(default_factory=list)


class Pacing:
    """What the visits of one `Robots` have in common, and how threads wait."""

    new_event: Any = threading.Event
    sender: Any = staticmethod(threading.current_thread)

    def __init__(self, turns: Turns, max_wait: float, sleep: Callable[[float], Any]) -> None:
        self.turns = turns
        self.max_wait = max_wait
        self.has_reports = False
        """Whether the client is known to report on its requests. A mock transport does not."""
        self.queues: WeakValueDictionary[str, _Queue] = WeakValueDictionary()
        self.lock = threading.RLock()
        self._sleep = sleep

    async def step(self, work: Callable[..., _Result], *arguments: object) -> _Result:
        """Call something that uses `turns`, which can block only if they are shared."""
        if self.turns.is_shared:
            return await self.run(work, *arguments)
        return work(*arguments)

    async def run(self, work: Callable[..., _Result], *arguments: object) -> _Result:
        """Call something that may block on the store, or parse a large file."""
        return work(*arguments)

    async def sleep(self, seconds: float) -> None:
        self._sleep(seconds)

    async def wait_for(self, event: Any) -> None:
        event.wait()

    async def wait_out(self, transit: _Transit, seconds: float) -> None:
        transit.is_over.wait(seconds)


class AsyncPacing(Pacing):
    """The same for the tasks of one event loop."""

    new_event = asyncio.Event
    sender = staticmethod(asyncio.current_task)

    def __init__(self, turns: Turns, max_wait: float, sleep: Callable[[float], Any]) -> None:
        super().__init__(turns, max_wait, sleep)
        self.loop = asyncio.get_running_loop()
        # Not the loop's own threads, which name lookups can fill.
        self.threads = ThreadPoolExecutor(_STORE_THREADS, "robotrules store")

    async def run(self, work: Callable[..., _Result], *arguments: object) -> _Result:
        return await self.loop.run_in_executor(self.threads, work, *arguments)

    async def sleep(self, seconds: float) -> None:
        await self._sleep(seconds)

    async def wait_for(self, event: Any) -> None:
        await event.wait()

    async def wait_out(self, transit: _Transit, seconds: float) -> None:
        """A request is also over when its task is, as after a cancellation."""

        def end(*_: object) -> None:
            transit.is_over.set()

        timer = self.loop.call_later(seconds, end)
        transit.sender.add_done_callback(end)
        try:
            await transit.is_over.wait()
        finally:
            timer.cancel()
            transit.sender.remove_done_callback(end)


class Visit:
    """Every request calls `wait`. A client that can tell when it writes adds `send` and `sent`."""

    def __init__(self, pacing: Pacing, url: str, bot: Matcher) -> None:
        self.pacing = pacing
        self.interval = pacing.turns.interval(bot)
        self.is_sent = False
        self.is_answered = False
        self._url = url
        self._origin = origin_of(url)
        self._turns = pacing.turns
        self._slept: Turn | None = None
        self._is_backing_off = False
        self._transit: _Transit | None = None
        self._began = self._left = self._turns.clock()

    async def wait(self, *, reports: bool = True, always_queue: bool = False) -> None:
        """Sleep until the request's turn. With `reports`, `sent` or `end` is to follow."""
        self.end()
        self._began = self._turns.clock()
        self.is_sent = self.is_answered = False
        if not (self.interval or always_queue):
            await self._await_turn()
            return
        pacing, place = self.pacing, self.pacing.new_event()
        queue = self._queue = await self._join(place)
        try:
            await pacing.wait_for(place)
            await self._await_transits(queue)
            await self._await_turn()
            if reports:
                self._transit = _Transit(self._left, pacing.sender(), pacing.new_event())
                queue.transits.append(self._transit)
        except BaseException:
            queue.last_due -= self.interval
            raise
        finally:
            with pacing.lock:
                del queue.places[place]
                if queue.places:
                    next(iter(queue.places)).set()

    async def send(self, longest: float = math.inf) -> bool:
        """Call this with a connection in hand. It returns true when the request may be written.

        It returns false rather than sleep for over `longest` seconds.
        """
        turn = self._slept
        while True:
            turn = await self.pacing.step(self._turns.send, self._origin, self.interval, turn)
            self._accept(turn, self.pacing.max_wait)
            if not 0 < turn.wait <= longest:
                return not turn.wait
            await self.pacing.sleep(turn.wait)

    async def sent(self) -> None:
        self.is_sent = True
        if self.interval:
            await self.pacing.step(self._turns.sent, self._origin, self.interval)
        self.end()

    async def answered(self, status: int, retry_after: str | None) -> None:
        self.is_answered = True
        try:
            if self._is_backing_off or status in BUSY_STATUSES:
                age = max(0.0, self._turns.clock() - self._left)
                await self.pacing.step(self._turns.observe, self._origin, status, retry_after, age)
        finally:
            self.end()

    def end(self) -> None:
        """Let the next request go on. This one is written, or never will be."""
        if self._transit:
            self._transit.is_over.set()

    async def _join(self, place: Any) -> _Queue:
        """Enter the origin's queue, or raise `TooSoon` if the wait in it would be too long."""
        pacing, wait = self.pacing, 0.0
        if pacing.max_wait < math.inf:
            wait = await pacing.step(self._turns.peek, self._origin, self.interval)
        with pacing.lock:
            queue = pacing.queues.get(self._origin)
            if queue is None:
                queue = pacing.queues[self._origin] = _Queue()
            for transit in queue.transits:
                if transit.sender is pacing.sender():  # which has gone on to this request
                    transit.is_over.set()
            now = self._turns.clock()
            if queue.places:
                wait = max(wait, queue.last_due + self.interval - now)
            else:
                place.set()
            if wait > pacing.max_wait:
                raise TooSoon(self._url, wait)
            queue.last_due = now + wait
            queue.places[place] = None
        return queue

    async def _await_transits(self, queue: _Queue) -> None:
        """Wait, if too many of the requests before this one are not yet written."""
        queue.transits = [transit for transit in queue.transits if not transit.is_over.is_set()]
        if len(queue.transits) < (1 if self.interval else _UNPACED_TRANSITS):
            return
        longest = _LONGEST_TRANSIT if self.pacing.has_reports else _FIRST_REPORT
        left = longest - max(0.0, self._turns.clock() - queue.transits[0].since)
        await self.pacing.wait_out(queue.transits[0], min(left, self._patience()))
        queue.transits = queue.transits[1:]

    async def _await_turn(self) -> None:
        step, origin, interval = self.pacing.step, self._origin, self.interval
        self._slept = None
        while True:
            limit = self._patience()
            turn = await step(self._turns.take, origin, interval, self._slept, limit)
            self._accept(turn, limit)
            if not turn.wait:
                return
            try:
                await self.pacing.sleep(turn.wait)
            except (Exception, asyncio.CancelledError, KeyboardInterrupt):
                if interval:
                    await step(self._turns.give_back, origin, interval, turn)
                raise
            self._slept = turn

    def _patience(self) -> float:
        """Return the seconds that are left of `max_wait`."""
        return max(0.0, self.pacing.max_wait - max(0.0, self._turns.clock() - self._began))

    def _accept(self, turn: Turn, limit: float) -> None:
        if turn.wait > limit:
            raise TooSoon(self._url, turn.wait)
        self._left, self._is_backing_off = self._turns.clock(), turn.is_backing_off
