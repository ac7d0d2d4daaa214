"""The rules of one site's pace. They do no I/O, and are given the time.

A site with a gap gets one request at a time, and the gap counts from its answer. The request
under way holds a lease. A request that waits holds nothing, and asks again when it wakes.

Stored format 2 is the JSON object of a `Pace`'s fields and "format": 2. Its key is the origin,
and its times are on the store's clock.
"""

import json
from dataclasses import dataclass
from typing import Final

BUSY_STATUSES: Final = (429, 503)
_LEASE_SECONDS: Final = 30.0
_NEVER: Final = -1e15

_FORMAT: Final = 2
_NUMBERS: Final = ("last", "lease", "paused", "back_off", "expires")
_FIRST_BACK_OFF: Final = 1.0
_LONGEST_BACK_OFF: Final = 60.0  # beyond the delay
_SHORTEST_BACK_OFF: Final = 0.01  # below this it is gone
_RECOVERY: Final = 0.9  # what a good answer leaves of the back-off
_BACK_OFF_MEMORY: Final = 600.0  # seconds without a request, after which it is forgotten


@dataclass
class Pace:
    """`delay` is always the gap that the site's file and the caller's `min_delay` ask for."""

    last: float = _NEVER
    """When the gap began: at the last answer, or at a turn whose answer has not come."""
    lease: float = _NEVER
    """When the lease of the request under way lapses. That time also identifies it."""
    paused: float = _NEVER
    """When the last pause ends."""
    back_off: float = 0.0
    """The gap that the site's refusals have earned."""
    tried: bool = False
    """Whether a request has gone since the back-off changed. Earlier ones tell nothing new."""
    expires: float = _NEVER
    """When none of this can delay a request any more."""

    def gap(self, delay: float) -> float:
        return max(delay, self.back_off)

    def wait(self, now: float, delay: float) -> float:
        """Return the seconds until the next turn, if a request under way were answered now."""
        due = self.paused
        if gap := self.gap(delay):
            due = max(due, self.last + gap, min(now, self.lease) + gap)
        return max(0.0, round(due - now, 6))

    def start(self, now: float, delay: float, *, lease: bool) -> None:
        """Use the turn at `now`, which may be still to come. With a `lease`, `end` follows."""
        self.last, self.tried = now, True
        if lease:
            self.lease = now + _LEASE_SECONDS
        self._keep(delay)

    def end(self, now: float, delay: float, lease: float | None, status: int | None) -> None:
        """Take in the head of an answer or, with no `status`, a failure."""
        if lease == self.lease:  # else it has lapsed, and another request may hold the site
            self.lease = _NEVER
        if status in BUSY_STATUSES:
            if self.tried or not self.back_off:
                doubled = max(_FIRST_BACK_OFF, 2 * self.gap(delay))
                self.back_off, self.tried = min(doubled, delay + _LONGEST_BACK_OFF), False
        elif status is not None and status < 500 and self.tried:
            self.back_off, self.tried = _RECOVERY * self.back_off, False
            if self.back_off < _SHORTEST_BACK_OFF:
                self.back_off = 0.0
        if self.gap(delay):
            self.last = max(self.last, now)
            self._keep(delay)

    def pause(self, now: float, seconds: float) -> None:
        self.paused = max(self.paused, now + seconds)
        self._keep(0.0)

    def _keep(self, delay: float) -> None:
        due = max(self.paused, max(self.last, self.lease) + self.gap(delay))
        self.expires = max(self.expires, due + (_BACK_OFF_MEMORY if self.back_off else 0.0))


def encode_pace(pace: Pace) -> bytes:
    return json.dumps({"format": _FORMAT, **vars(pace)}, separators=(",", ":")).encode()


def decode_pace(value: bytes) -> Pace:
    """Read a stored pace. Going on without one that cannot be read would rush the site."""
    try:
        stored = json.loads(value)
        if stored["format"] == 1:  # it had no lease, and three times for the last request
            last = max(stored["booked"], stored["set_out"], stored["sent"])
            stored |= {"format": _FORMAT, "last": last, "lease": _NEVER, "tried": False}
        if stored["format"] == _FORMAT:
            numbers = {name: float(stored[name]) for name in _NUMBERS}
            return Pace(**numbers, tried=bool(stored["tried"]))
    except (ValueError, TypeError, KeyError):
        pass
    raise ValueError(
        "the store holds turns that are damaged or from a later release; upgrade robotrules, "
        "or pass share_pace=False"
    )
