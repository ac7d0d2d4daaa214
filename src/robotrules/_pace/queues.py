"""How threads and tasks wait for a turn.

The requests for an origin stand in a queue, without a connection. Only the first asks for the
turn, so they go in order, and a store gets few questions.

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
        """Each waiting request, with the event that wakes it when it is the first."""
        self.under_way = 0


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
                await self._await_event(event)
            await self._take(turn, latest, lease)
        except BaseException:
            self.leave(turn)
            await turn.report()  # a lease may have come just as the caller gave up
            raise
        self.leave(turn, change=1)
        return turn

    async def book(self, turn: "Turn", *, lease: bool) -> float:
        """Book the next turn, ahead of the queue, and return the seconds until it comes."""
        wait = await self.step(turn.take, lease, self._max_wait)
        self._require(turn.url, wait, self._max_wait)
        return wait.seconds

    async def sleep(self, seconds: float) -> None:
        due = self.turns.clock() + seconds
        await self._sleep(max(seconds, _SHORTEST_SLEEP))
        if self._stand_in:
            self.turns.skip_to(due)

    async def step(self, work: Callable[..., _Result], *arguments: object) -> _Result:
        """Call something that uses `turns`, which can block only if they are shared."""
        if self.turns.is_shared:
            return await self.run(work, *arguments)
        return work(*arguments)

    async def run(self, work: Callable[..., _Result], *arguments: object) -> _Result:
        """Call something that may block on the store, or parse a large file."""
        return work(*arguments)

    def leave(self, turn: "Turn", change: int = 0) -> None:
        """Take a request out of its queue, `change` the number under way, and wake the next."""
        with self._lock:
            queue = self._queues.get(turn.origin)
            if queue is None:
                return
            queue.waiting.pop(turn, None)
            queue.under_way += change
            if not queue.waiting:
                if not queue.under_way:
                    del self._queues[turn.origin]
            elif queue.under_way < _MOST_UNDER_WAY and (
                event := next(iter(queue.waiting.values()))
            ):
                event.set()

    def _join(self, turn: "Turn") -> tuple[int, Any]:
        """Return how many requests are ahead, and the event to wait for, if any."""
        with self._lock:
            queue = self._queues.get(turn.origin)
            if queue is None:
                queue = self._queues[turn.origin] = _Queue()
            ahead, event = len(queue.waiting), None
            if ahead or queue.under_way >= _MOST_UNDER_WAY:
                event = self._new_event()
            queue.waiting[turn] = event
            return ahead, event

    async def _take(self, turn: "Turn", latest: float, lease: bool) -> None:
        turns = self.turns
        while True:
            seconds = turns.known_wait(turn.origin)
            if not seconds or turns.clock() + seconds > latest:
                wait = await self.step(turn.take, lease)
                if not wait.seconds:
                    return
                self._require(turn.url, wait, latest - turns.clock())
                seconds = wait.seconds
            await self.sleep(seconds)

    def _require(self, url: str, wait: Wait, patience: float, ahead: int = 0) -> None:
        if wait.is_past_max_delay:
            raise TooSoon(url, wait.seconds, "max_delay")
        seconds = wait.seconds + ahead * wait.gap
        if seconds > round(patience, 3):
            raise TooSoon(url, seconds)

    async def _sleep(self, seconds: float) -> None:
        (self._stand_in or time.sleep)(seconds)

    async def _await_event(self, event: Any) -> None:
        event.wait()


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
            await asyncio.wait([future])
            raise

    async def _sleep(self, seconds: float) -> None:
        await (self._stand_in or asyncio.sleep)(seconds)

    async def _await_event(self, event: Any) -> None:
        await event.wait()


class Turn:
    """One request's turn. Send it inside `with` or `async with`, and call `answered` there."""

    def __init__(self, queues: Queues, url: str, delay: float) -> None:
        self.url = url
        self.origin = origin_of(url)
        self.delay = delay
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
        self._lease = wait.lease
        return wait

    async def report(self) -> None:
        """Give up the lease, and start the gap or the back-off."""
        lease, status, self._lease, self._status = self._lease, self._status, None, None
        if lease is not None or status in BUSY_STATUSES:
            end = self._queues.turns.end
            await self._queues.step(end, self.origin, self.delay, lease, status, self._headers)

    async def renew(self) -> None:
        """Wait for the next turn, for a retry. It has a connection, so it joins no queue."""
        await self.report()
        if seconds := await self._queues.book(self, lease=True):
            await self._queues.sleep(seconds)

    async def end(self) -> None:
        try:
            await self.report()
        finally:
            self._queues.leave(self, change=-1)

    def __enter__(self) -> "Turn":
        return self

    def __exit__(self, *_: object) -> None:
        finish(self.end())

    async def __aenter__(self) -> "Turn":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.end()
