"""How threads and tasks wait for a turn.

The requests for an origin stand in a queue, without a connection. Only the first asks for the
turn, so they go in order, and a store gets few questions. If the site has a gap, the first also
waits for our own request under way, which may stay in a full pool until after its lease lapses.

The steps are written once, as coroutines. With `AsyncQueues` they are awaited. With `Queues` they
block where they would wait, so a thread runs them to their end with `finish`.
"""

import asyncio
import math
import threading
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Final, TypeVar

from .._analysis import origin_of
from .rules import BUSY_STATUSES
from .turns import Turns, Wait

_Result = TypeVar("_Result")

# A request that is queued in a client's pool cannot be stopped when a pause begins. So even a site
# with no gap gets no more at a time than the default pool of httpx and of aiohttp can send.
_MOST_UNDER_WAY: Final = 100
_SHORTEST_SLEEP: Final = 0.005
_STORE_THREADS: Final = 4


class TooSoon(Exception):
    """A request's turn is further away than `max_delay` or `max_wait`. Nothing was sent.

    Attributes:
        url: The URL to ask for again. After a redirect, it is the redirect's target.
        seconds: How long it is until the site's next free turn.
    """

    def __init__(self, url: str, seconds: float, limit: str = "max_wait") -> None:
        """`limit` names the option that the wait is past."""
        super().__init__(url, seconds, limit)
        self.url = url
        self.seconds = seconds

    def __str__(self) -> str:
        # The origin is rebuilt to leave out a password.
        wait = f"the next turn is in {self.seconds:.1f} s"
        return f"{origin_of(self.url)}: {wait}, past {self.args[2]}"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"


def finish(steps: Awaitable[_Result]) -> _Result:
    """Run a coroutine that blocks and never suspends. It needs no event loop."""
    try:
        next(steps.__await__())
    except StopIteration as end:
        result: _Result = end.value
        return result
    raise TypeError("Robots is for blocking code; with asyncio use AsyncRobots")


class _Queue:
    def __init__(self) -> None:
        self.waiting: OrderedDict[Turn, Any] = OrderedDict()
        """Each waiting request, with the event that wakes it, or None."""
        self.under_way: set[Turn] = set()


class Queues:
    """The queues of one `Robots`, and how threads wait. `sleep` stands in for `time.sleep`."""

    _new_event: Any = threading.Event

    def __init__(self, turns: Turns, max_wait: float, sleep: Callable[[float], Any] | None) -> None:
        self.turns = turns
        self._max_wait = max_wait
        self._stand_in = sleep
        self._queues: dict[str, _Queue] = {}
        self._lock = threading.RLock()

    async def wait(self, url: str, delay: float, *, lease: bool = True) -> "Turn":
        """Sleep until a turn for `url`, or raise `TooSoon`. The caller must `end` the result."""
        turn = Turn(self, url, delay)
        latest = self.turns.clock() + self._max_wait
        try:
            ahead, event = self._join(turn)
            if ahead and self._max_wait < math.inf:
                wait = await self.step(self.turns.peek, turn.origin, delay)
                self._require(url, wait, self._max_wait, ahead)
            if event:  # those ahead have the same `max_wait`, so they leave in time
                await self._await_event(event, math.inf)
            await self._await_room(turn, latest)
            while seconds := await self._take(turn, latest, lease):
                await self._sleep_on_clock(seconds)
                await self._await_room(turn, latest)
        except BaseException:
            self.leave(turn)
            await turn.report()  # a lease may have come just as the caller gave up
            raise
        self.leave(turn, is_sent=True)
        return turn

    async def wait_again(self, turn: "Turn") -> None:
        """Sleep until another turn for a request under way, ahead of the queue."""
        latest = self.turns.clock() + self._max_wait
        while seconds := await self._take(turn, latest, lease=True):
            await self._sleep_on_clock(seconds)

    async def book(self, turn: "Turn", *, lease: bool) -> float:
        """Book the next turn, ahead of the queue, and return the seconds until it comes."""
        wait = await self.step(turn.take, lease, self._max_wait)
        self._require(turn.url, wait, self._max_wait)
        return wait.seconds

    async def step(self, work: Callable[..., _Result], *arguments: object) -> _Result:
        """Call something that uses `turns`, which can block only if they are shared."""
        if self.turns.is_shared:
            return await self.run(work, *arguments)
        return work(*arguments)

    async def run(self, work: Callable[..., _Result], *arguments: object) -> _Result:
        """Call something that may block on the store, or parse a large file."""
        return work(*arguments)

    def leave(self, turn: "Turn", *, is_sent: bool = False) -> None:
        """Take a request out of its queue, and wake the next. One that `is_sent` is under way."""
        with self._lock:
            queue = self._queues.get(turn.origin)
            if queue is None:
                return
            queue.waiting.pop(turn, None)
            if is_sent:
                queue.under_way.add(turn)
            else:
                queue.under_way.discard(turn)
            if not queue.waiting:
                if not queue.under_way:
                    del self._queues[turn.origin]
            elif event := next(iter(queue.waiting.values())):
                event.set()

    def _join(self, turn: "Turn") -> tuple[int, Any]:
        """Return how many requests are ahead, and the event to wait for if there are any."""
        with self._lock:
            queue = self._queues.get(turn.origin)
            if queue is None:
                queue = self._queues[turn.origin] = _Queue()
            ahead = len(queue.waiting)
            event = queue.waiting[turn] = self._new_event() if ahead else None
            return ahead, event

    async def _await_room(self, turn: "Turn", latest: float) -> None:
        """Keep the first of a queue waiting until the requests under way allow one more."""
        while True:
            with self._lock:
                queue = self._queues[turn.origin]
                gaps = [other.gap for other in queue.under_way]
                if len(gaps) < _MOST_UNDER_WAY and not any(gaps):
                    return
                event = queue.waiting[turn] = self._new_event()
            gap, patience = max(gaps), latest - self.turns.clock()
            if gap and not 0 < self.turns.known_wait(turn.origin) <= patience:
                wait = await self.step(self.turns.peek, turn.origin, turn.delay)
                self._require(turn.url, wait, patience)
            await self._await_event(event, patience - gap)
            if not event.is_set():
                raise TooSoon(turn.url, gap)

    async def _take(self, turn: "Turn", latest: float, lease: bool) -> float:
        """Take the turn and return 0, or return the seconds after which to try again."""
        seconds = self.turns.known_wait(turn.origin)
        if not seconds or self.turns.clock() + seconds > latest:
            wait = await self.step(turn.take, lease)
            if seconds := wait.seconds:
                self._require(turn.url, wait, latest - self.turns.clock())
        return seconds

    def _require(self, url: str, wait: Wait, patience: float, ahead: int = 0) -> None:
        if wait.is_past_max_delay:
            raise TooSoon(url, wait.seconds, "max_delay")
        if ahead and wait.gap:  # of those ahead, the ones that are past it too are leaving
            ahead = min(ahead, max(0, math.floor((patience - wait.seconds) / wait.gap) + 1))
        seconds = wait.seconds + ahead * wait.gap
        if seconds > round(patience, 3):
            raise TooSoon(url, seconds)

    async def _sleep_on_clock(self, seconds: float) -> None:
        """Sleep, and see that the clock moves on even if a stand-in returns at once."""
        due = self.turns.clock() + seconds
        await self._sleep(max(seconds, _SHORTEST_SLEEP))
        if self._stand_in:
            self.turns.skip_to(due)

    async def _sleep(self, seconds: float) -> None:
        (self._stand_in or time.sleep)(seconds)

    async def _await_event(self, event: Any, seconds: float) -> None:
        event.wait(seconds if seconds < threading.TIMEOUT_MAX else None)


class AsyncQueues(Queues):
    """The same for the tasks of one event loop."""

    _new_event = asyncio.Event

    def __init__(self, turns: Turns, max_wait: float, sleep: Callable[[float], Any] | None) -> None:
        super().__init__(turns, max_wait, sleep)
        self.loop = asyncio.get_running_loop()
        # Not the loop's own threads, which name lookups can fill.
        self.threads = ThreadPoolExecutor(_STORE_THREADS, "robotrules store")

    async def run(self, work: Callable[..., _Result], *arguments: object) -> _Result:
        """A task that is cancelled lets the work end first, so that no lease is left behind."""
        future = self.loop.run_in_executor(self.threads, work, *arguments)
        try:
            return await asyncio.shield(future)
        except asyncio.CancelledError:
            while not future.done():
                with suppress(asyncio.CancelledError):  # anyio cancels again at each `await`
                    await asyncio.wait([future])
            raise

    async def _sleep(self, seconds: float) -> None:
        await (self._stand_in or asyncio.sleep)(seconds)

    async def _await_event(self, event: Any, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds if seconds < math.inf else None):
                await event.wait()


class Turn:
    """One request's turn. Send it inside `with` or `async with`, and call `answered` there."""

    def __init__(self, queues: Queues, url: str, delay: float) -> None:
        self.url = url
        self.origin = origin_of(url)
        self.delay = delay
        self.gap = 0.0
        """The site's gap, as this request last saw it."""
        self._lease: float | None = None
        self._queues = queues
        self._status: int | None = None
        self._headers: Mapping[str, str] = {}

    def answered(self, status: int, headers: Mapping[str, str]) -> None:
        """Note the head of the answer. Without this, the request counts as failed."""
        self._status, self._headers = status, headers

    def take(self, lease: bool, within: float = 0.0) -> Wait:
        """This keeps the lease itself, as a task that is cancelled gets no result."""
        wait = self._queues.turns.take(self.origin, self.delay, lease=lease, within=within)
        self._lease, self.gap = wait.lease, wait.gap
        return wait

    async def report(self) -> None:
        """Give up the lease, and start the gap or the back-off."""
        lease, status, self._lease, self._status = self._lease, self._status, None, None
        if lease is not None or status in BUSY_STATUSES:
            end = self._queues.turns.end
            step = self._queues.step(end, self.origin, self.delay, lease, status, self._headers)
            self.gap = (await step).gap

    async def renew(self) -> None:
        """Wait for the next turn, for a retry. It has a connection, so it joins no queue."""
        await self.report()
        await self._queues.wait_again(self)

    async def end(self) -> None:
        try:
            await self.report()
        finally:
            self._queues.leave(self)

    def __enter__(self) -> "Turn":
        return self

    def __exit__(self, *_: object) -> None:
        finish(self.end())

    async def __aenter__(self) -> "Turn":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.end()
