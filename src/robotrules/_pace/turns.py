"""Applies the rules of the pace as atomic steps, in memory or in a store. Nothing here sleeps."""

import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from threading import Lock
from typing import Final, NamedTuple

from .._answers import DAY, MAX_ORIGINS, asked_pause
from .._matching import Matcher
from .._model import VisitTime
from .._store import SharedStore, transact
from .._util import BoundedCache
from .rules import BUSY_STATUSES, Pace, decode_pace, encode_pace

MAX_DELAY: Final = 300.0

_LONGEST_KEPT: Final = 365 * DAY
_FIRST_SWEEP: Final = 1024

logger = logging.getLogger("robotrules")


class Wait(NamedTuple):
    """What a step found."""

    seconds: float
    """Until the site's next turn. 0 from `take` means that the turn is the caller's."""
    gap: float
    is_past_max_delay: bool = False
    lease: float | None = None
    """The lease that `take` gave, for `end`. A site with no gap needs none."""


_GO: Final = Wait(0.0, 0.0)
_Step = Callable[[Pace, float], Wait]


class Turns:
    """The pace of every origin. Threads may share it. If `is_shared`, any step may block.

    `store` holds the pace if it is a `SharedStore`. `clock` stands in for `time.time`.
    """

    def __init__(
        self,
        store: object = None,
        *,
        min_delay: float = 0.0,
        max_delay: float = MAX_DELAY,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._store = store if isinstance(store, SharedStore) else None
        self.is_shared = self._store is not None
        self._min_delay = min_delay
        self._max_delay = max(min_delay, max_delay)
        self._wall_clock = clock
        self._clock = time.monotonic if clock is time.time else clock
        self._skipped = 0.0
        self._paces: dict[str, Pace] = {}
        self._sweep_at = _FIRST_SWEEP
        self._not_before: BoundedCache[float] = BoundedCache(MAX_ORIGINS, 0)
        self._lock = Lock()

    def clock(self) -> float:
        """Return a time by which to measure spans in this process."""
        return self._clock() + self._skipped

    def skip_to(self, moment: float) -> None:
        """Put the clock forward, after a test's stand-in for `sleep` has left it standing."""
        self._skipped += max(0.0, moment - self.clock())

    def delay(self, bot: Matcher, later: float = 0.0) -> float:
        """Return the gap that the file and `min_delay` ask for, now or `later` seconds from now."""
        moment = self._wall_clock() + min(later, _LONGEST_KEPT)
        return max(self._min_delay, asked_delay(bot, moment))

    def known_wait(self, origin: str) -> float:
        """Return a wait that our own last step has shown, which spares asking the store."""
        moment = self._not_before.get(origin) if self.is_shared else None
        if moment is None or moment - self.clock() > self._max_delay:
            return 0.0
        return max(0.0, moment - self.clock())

    def peek(self, origin: str, delay: float) -> Wait:
        """Return the wait for the next turn, and take nothing."""
        return self._apply(origin, lambda pace, now: self._wait(pace, now, delay))

    def take(self, origin: str, delay: float, *, lease: bool = True, within: float = 0.0) -> Wait:
        """Take the next turn if it has come, or book it if it comes `within` these seconds.

        Without a `lease`, the gap counts from the turn.
        """
        if not (delay or self.is_shared or origin in self._paces):
            return _GO

        def step(pace: Pace, now: float) -> Wait:
            wait = self._wait(pace, now, delay)
            if not wait.gap or wait.seconds > within or wait.is_past_max_delay:
                return wait
            pace.start(now + wait.seconds, delay, lease=lease)
            return wait._replace(lease=pace.lease if lease else None)

        wait = self._apply(origin, step)
        if wait.gap and not wait.seconds:
            self._note_wait(origin, wait.gap)
        return wait

    def end(
        self,
        origin: str,
        delay: float,
        lease: float | None,
        status: int | None,
        headers: Mapping[str, str],
    ) -> Wait:
        """Take in an answer's head or, with no `status`, a failure. Return the next wait.

        `headers` needs only "retry-after" and "date", with repeats joined by commas.
        """
        asked = None
        if status in BUSY_STATUSES:
            header, date = headers.get("retry-after", ""), headers.get("date", "")
            asked = asked_pause(header, date, self._wall_clock())

        def step(pace: Pace, now: float) -> Wait:
            pace.end(now, delay, lease, status)
            if asked:
                pace.pause(now, asked)
            return self._wait(pace, now, delay)

        wait = self._apply(origin, step)
        self._note_wait(origin, wait.seconds)
        if status in BUSY_STATUSES:
            logger.info("%s answered %d; its next turn is in %.1f s", origin, status, wait.seconds)
        return wait

    def pause(self, origin: str, seconds: float) -> None:
        """Let no request go for `seconds`. A pause that ends later stands."""

        def step(pace: Pace, now: float) -> Wait:
            pace.pause(now, seconds)
            return _GO

        self._apply(origin, step)

    def after_fork(self) -> None:
        self._lock = Lock()

    def _wait(self, pace: Pace, now: float, delay: float) -> Wait:
        seconds, gap = pace.wait(now, delay), pace.gap(delay)
        # Our own back-off and the caller's own bookings are not what the site has asked for.
        asked = max(delay, round(pace.paused - now, 6))
        return Wait(seconds, gap, min(seconds, asked) > self._max_delay)

    def _note_wait(self, origin: str, seconds: float) -> None:
        if self.is_shared:
            self._not_before.put(origin, self.clock() + seconds, 0)

    def _apply(self, origin: str, step: _Step) -> Wait:
        if self._store is not None:
            return transact(self._store, origin, lambda value, now: _run_stored(value, now, step))
        with self._lock:
            now = self.clock()
            changed, wait = _run(self._paces.get(origin), now, step)
            if changed:
                self._paces[origin] = changed
                if len(self._paces) >= self._sweep_at:
                    self._sweep(now)
            return wait

    def _sweep(self, now: float) -> None:
        self._paces = {origin: pace for origin, pace in self._paces.items() if now < pace.expires}
        self._sweep_at = max(_FIRST_SWEEP, 2 * len(self._paces))


def _run(pace: Pace | None, now: float, step: _Step) -> tuple[Pace | None, Wait]:
    """Return the pace to keep, or None if `step` has changed nothing, and the step's result."""
    if pace is None or now >= pace.expires:
        pace = Pace()
    changed = replace(pace)
    wait = step(changed, now)
    return None if changed == pace else changed, wait


def _run_stored(value: bytes | None, now: float, step: _Step) -> tuple[bytes | None, float, Wait]:
    changed, wait = _run(None if value is None else decode_pace(value), now, step)
    if changed is None:
        return None, 0.0, wait
    return encode_pace(changed), min(max(changed.expires - now, 1.0), _LONGEST_KEPT), wait


def asked_delay(bot: Matcher, moment: float) -> float:
    """Return the seconds between requests that Crawl-delay and Request-rate ask for."""
    delay = bot.crawl_delay or 0.0
    for rate in bot.request_rates:
        if not rate.window or _holds(rate.window, moment):
            delay = max(delay, rate.seconds / rate.requests)
    return delay


def _holds(window: VisitTime, moment: float) -> bool:
    clock = datetime.fromtimestamp(moment, UTC).time()
    if window.start < window.end:
        return window.start <= clock < window.end
    return clock >= window.start or clock < window.end
