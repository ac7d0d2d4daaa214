"""The values of Crawl-delay, Request-rate and Visit-time. A bad value reads as None."""

import math
import re
from collections.abc import Callable, Iterable
from datetime import time
from typing import Final, NamedTuple

from .._model import RequestRate, VisitTime
from .tokenizer import Kind, Token

_CLOCK: Final = r"([01]?[0-9]|2[0-3]|24(?=:?00)):?([0-5][0-9])"
_WINDOW: Final = rf"{_CLOCK}(?:[ \t]*+-[ \t]*+|[ \t]++){_CLOCK}(?:[ \t]*+(?i:UTC|GMT))?"
_RATE: Final = r"([0-9]{1,12})[ \t]*+/[ \t]*+([0-9]{1,12})(?:[ \t]*+([smhdSMHD]))?(?:[ \t]++(.+))?"
_SECONDS: Final = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}
_match_decimal: Final = re.compile(r"[0-9]++\.?[0-9]*+|\.[0-9]++").fullmatch


def read_delay(value: str) -> float | None:
    # float() alone would take "nan", "1e9", "1_0" and digits of other scripts.
    if _match_decimal(value) and math.isfinite(float(value)):
        return float(value)
    return None


def read_window(value: str) -> VisitTime | None:
    found = re.fullmatch(_WINDOW, value)
    if not found:
        return None
    hour, minute, end_hour, end_minute = map(int, found.groups())
    return VisitTime(time(hour % 24, minute), time(end_hour % 24, end_minute))


def read_rate(value: str) -> RequestRate | None:
    found = re.fullmatch(_RATE, value)
    if not found:
        return None
    requests, period, unit, hours = found.groups("")
    seconds = int(period) * _SECONDS[unit.lower()]
    window = read_window(hours)
    if int(requests) == 0 or seconds == 0 or (hours and window is None):
        return None
    return RequestRate(int(requests), seconds, window)


READERS: Final[dict[str, Callable[[str], object]]] = {
    "crawl-delay": read_delay,
    "request-rate": read_rate,
    "visit-time": read_window,
}


class PaceRecords(NamedTuple):
    """An agent's first valid Crawl-delay, its valid Request-rates and its first Visit-time."""

    delay: float | None
    rates: tuple[RequestRate, ...]
    window: VisitTime | None


def read_pace(records: Iterable[Token]) -> PaceRecords:
    delay = None
    rates = []
    window = None
    for _, kind, _, value in records:
        if kind is Kind.CRAWL_DELAY and delay is None:
            delay = read_delay(value)
        elif kind is Kind.REQUEST_RATE:
            rates.append(read_rate(value))
        elif kind is Kind.VISIT_TIME and window is None:
            window = read_window(value)
    return PaceRecords(delay, tuple(filter(None, rates)), window)
