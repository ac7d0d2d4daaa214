"""When the next request may go to an origin. Nothing here sleeps.

A turn is the moment at which a request may set out. The interval is the time that the site
must see between two requests. A request passes through up to three steps:

    take    before it has a connection: book a turn, and ask again on waking
    send    once it has a connection: a full pool or a slow connect may have bunched requests
    sent    once it is written: the next interval counts from here

`Pace` holds the rules, and is given the time. `Turns` applies each as one atomic step,
in memory or in a store that workers share. A step holds no lock afterwards, so a worker that
dies costs the others at most the one turn that it had booked.

Stored format 1 is the JSON object of a `Pace`'s fields and "format": 1. Its key is the origin,
and its times are on the store's clock.
"""

import json
import logging
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from threading import Lock
from typing import Final, NamedTuple

from .._answers import DAY, retry_after
from .._matching import Matcher
from .._model import VisitTime
from .._store import SharedStore, transact

MAX_DELAY: Final = 300.0
BUSY_STATUSES: Final = (429, 503)

_FORMAT: Final = 1
_FIRST_BACK_OFF: Final = 2.0
_BACK_OFF_MEMORY: Final = 600.0  # seconds after a pause in which a further 429 doubles it
_LONGEST_KEPT: Final = 365 * DAY
_NEVER: Final = -1e15
_FIRST_SWEEP: Final = 1024

logger = logging.getLogger("robotrules")


class Turn(NamedTuple):
    """A step's answer: go now if `wait` is 0, else ask again with this after `wait` seconds."""

    wait: float
    due: float
    """When the wait ends, on the clock of the `Pace`."""
    is_backing_off: bool = False
    """If not, a good answer to this request changes nothing, and need not be observed."""


@dataclass
class Pace:
    """One origin's past and booked requests. Each step may change it, and returns its answer."""

    written: float
    """When this last changed. A clock that reads less has been set back."""
    expires: float = _NEVER
    """When none of this can delay a request any more."""
    booked: float = _NEVER
    """The last turn that was booked."""
    set_out: float = _NEVER
    """When a request last used its turn, or was written."""
    sent: float = _NEVER
    """When a request was last written."""
    paused: float = _NEVER
    """When the last pause ends."""
    back_off: float = 0.0
    """The pause that the last 429 earned, or 0 if the site has answered well since."""

    def follow_clock(self, now: float) -> None:
        """Follow a clock that was set back, or began anew, as if no time had passed."""
        if now < self.written:
            step = self.written - now
            for name in ("expires", "booked", "set_out", "sent", "paused"):
                setattr(self, name, getattr(self, name) - step)

    def take(self, now: float, interval: float, booked: Turn | None, limit: float) -> Turn:
        if not interval:
            return self.send(now, interval, booked)
        free = max(self.paused, self.set_out + interval)
        if booked and _has_come(free, now, booked):
            self.set_out = now
            self._keep_until(now + interval)
            return Turn(0.0, max(now, booked.due))
        # The request before was a little late. After a longer delay the turn is lost.
        if booked and free - now <= interval / 2:
            return Turn(free - now, free)
        due = max(now, free, self.booked + interval)
        if due - now <= limit:
            self.booked = due
            self._keep_until(due + interval)
            if due == now:
                self.set_out = now
        return Turn(due - now, due)

    def give_back(self, now: float, interval: float, turn: Turn) -> Turn:
        if turn.due == self.booked:  # else a later turn counts from this one
            self.booked -= interval
        return Turn(0.0, now)

    def send(self, now: float, interval: float, last: Turn | None) -> Turn:
        free = self.paused
        if interval:
            free = max(free, self.sent + interval)
        if not _has_come(free, now, last):
            return Turn(free - now, free)
        return self.note_sent(now, interval)

    def note_sent(self, now: float, interval: float) -> Turn:
        if interval:
            self.set_out = self.sent = now
            self._keep_until(now + interval)
        return Turn(0.0, now)

    def pause(self, now: float, seconds: float) -> Turn:
        if now + seconds > max(now, self.paused):
            self.paused = now + seconds
            self._keep_until(self.paused + _BACK_OFF_MEMORY)
        return Turn(max(0.0, self.paused - now), max(now, self.paused))

    def answered(
        self, now: float, status: int, asked: float | None, age: float, longest: float
    ) -> Turn:
        if asked is not None:
            return self.pause(now, min(asked, longest))
        # A request that left before the last pause was over tells nothing new.
        if now - age < self.paused or status == 503:
            return self.pause(now, 0.0)
        if status == 429:
            self.back_off = min(max(_FIRST_BACK_OFF, 2 * self.back_off), longest)
        else:
            self.back_off = 0.0
        return self.pause(now, self.back_off)

    def _keep_until(self, moment: float) -> None:
        self.expires = max(self.expires, moment)


def _has_come(moment: float, now: float, slept: Turn | None) -> bool:
    """Tell whether `moment` has come. A sleep counts in full even if the clock stood still."""
    if slept and now >= slept.due - slept.wait:
        return moment <= max(now, slept.due)
    return moment <= now


_Step = Callable[[Pace, float], Turn]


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
        self._max_delay = max_delay
        self._wall_clock = clock
        self.clock = time.monotonic if clock is time.time else clock
        """Measures spans of time in this process."""
        self._paces: dict[str, Pace] = {}
        self._sweep_at = _FIRST_SWEEP
        self._lock = Lock()

    def interval(self, bot: Matcher, later: float = 0.0) -> float:
        """Return the seconds to keep between requests, now or `later` seconds from now."""
        asked = asked_interval(bot, self._wall_clock() + min(later, _LONGEST_KEPT))
        return max(self._min_delay, min(asked, self._max_delay))

    def peek(self, origin: str, interval: float) -> float:
        """Return the seconds until the next free turn, and book nothing."""
        return self._apply(origin, lambda pace, now: pace.take(now, interval, None, -1)).wait

    def take(
        self, origin: str, interval: float, booked: Turn | None = None, limit: float = math.inf
    ) -> Turn:
        """Use the turn that was `booked`, or book the next unless it is over `limit` s away."""
        return self._apply(origin, lambda pace, now: pace.take(now, interval, booked, limit))

    def give_back(self, origin: str, interval: float, turn: Turn) -> None:
        """Free a booked turn that will not be used."""
        self._apply(origin, lambda pace, now: pace.give_back(now, interval, turn))

    def send(self, origin: str, interval: float, last: Turn | None = None) -> Turn:
        """Ask to write a request now. `last` is the answer that the caller last slept for."""
        return self._apply(origin, lambda pace, now: pace.send(now, interval, last))

    def sent(self, origin: str, interval: float) -> None:
        """Count the next interval from now."""
        self._apply(origin, lambda pace, now: pace.note_sent(now, interval))

    def pause(self, origin: str, seconds: float) -> None:
        """Let no request go for `seconds`. A pause that ends later stands."""
        self._apply(origin, lambda pace, now: pace.pause(now, seconds))

    def observe(
        self, origin: str, status: int, retry_after_header: str | None, age: float = 0.0
    ) -> float:
        """Take in the answer to a page sent `age` seconds ago. Return the seconds of pause left."""
        asked = None
        if status in BUSY_STATUSES and retry_after_header:
            asked = retry_after({"retry-after": retry_after_header.strip()}, self._wall_clock())
        most = self._max_delay
        turn = self._apply(origin, lambda pace, now: pace.answered(now, status, asked, age, most))
        if turn.wait and status in BUSY_STATUSES:
            logger.info("%s answered %d, and is paused for %.0f s", origin, status, turn.wait)
        return turn.wait

    def after_fork(self) -> None:
        self._lock = Lock()

    def _apply(self, origin: str, step: _Step) -> Turn:
        if self._store is not None:
            return transact(self._store, origin, lambda value, now: _step_stored(value, now, step))
        with self._lock:
            now = self.clock()
            changed, turn = _step(self._paces.get(origin), now, step)
            if changed:
                self._paces[origin] = changed
                if len(self._paces) >= self._sweep_at:
                    self._sweep(now)
            return turn

    def _sweep(self, now: float) -> None:
        self._paces = {origin: pace for origin, pace in self._paces.items() if now < pace.expires}
        self._sweep_at = max(_FIRST_SWEEP, 2 * len(self._paces))


def _step(pace: Pace | None, now: float, step: _Step) -> tuple[Pace | None, Turn]:
    """Return the pace to keep, or None if `step` has changed nothing, and the step's answer."""
    if pace is None or now >= pace.expires:
        pace = Pace(now)
    before = vars(pace).copy()
    pace.follow_clock(now)
    turn = step(pace, now)
    if pace.back_off:
        turn = turn._replace(is_backing_off=True)
    if vars(pace) == before:
        return None, turn
    pace.written = now
    return pace, turn


def _step_stored(value: bytes | None, now: float, step: _Step) -> tuple[bytes | None, float, Turn]:
    changed, turn = _step(_decode(value), now, step)
    if changed is None:
        return None, 0.0, turn
    content = json.dumps({"format": _FORMAT, **vars(changed)}, separators=(",", ":"))
    return content.encode(), min(max(changed.expires - now, 1.0), _LONGEST_KEPT), turn


def _decode(value: bytes | None) -> Pace | None:
    """Read a stored pace. Going on without one that cannot be read would rush the site."""
    if value is None:
        return None
    try:
        stored = json.loads(value)
        if stored["format"] == _FORMAT:
            return Pace(*(float(stored[field.name]) for field in fields(Pace)))
    except (ValueError, TypeError, KeyError):
        pass
    raise ValueError(
        "the store holds turns that are damaged or from a later release; upgrade robotrules, "
        "or pass share_pace=False"
    )


def asked_interval(bot: Matcher, moment: float) -> float:
    """Return the seconds between requests that Crawl-delay and Request-rate ask for."""
    rates = [rate for rate in bot.request_rates if not rate.window or _holds(rate.window, moment)]
    return max([bot.crawl_delay or 0, *(rate.seconds / rate.requests for rate in rates)])


def _holds(window: VisitTime, moment: float) -> bool:
    clock = datetime.fromtimestamp(moment, UTC).time()
    if window.start < window.end:
        return window.start <= clock < window.end
    return clock >= window.start or clock < window.end
