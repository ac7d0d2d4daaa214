"""The response headers that say when to ask again, and whether a body is whole (RFC 9110, 9111)."""

import re
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from typing import Final

from .response import Response

DAY: Final = 86_400

_KEPT: Final = frozenset(
    {"age", "cache-control", "date", "etag", "expires", "last-modified", "location", "retry-after"}
)
_MIN_LIFETIME: Final = 60  # so that no-cache does not cost a fetch per URL
_MIN_RETRY_AFTER: Final = 1
_MOST_SECONDS: Final = 2**31  # RFC 9111, 1.2.2

_find_no_cache: Final = re.compile(r"(?i)(?:^|,)\s*+no-(?:cache|store)\s*+(?:,|$)").search
_find_max_age: Final = re.compile(r'(?i)(?:^|,)\s*+max-age="?([0-9]+)').search
_is_decimal: Final = re.compile(r"[0-9]+(?:\.[0-9]*)?|\.[0-9]+").fullmatch
# The comma after a date's weekday separates nothing. It is dropped with the weekday.
_split_values: Final = re.compile(
    r"(?i)(?:^|,)\s*+(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*+,)?"
).split


def kept_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """Return the headers that the policy reads, with their names in lower case."""
    return {name.lower(): value.strip() for name, value in headers.items() if name.lower() in _KEPT}


def lifetime(headers: Mapping[str, str], now: float) -> float:
    """Return the seconds for which an answer is fresh: from a minute to a day."""
    control = headers.get("cache-control", "")
    if _find_no_cache(control):
        return _MIN_LIFETIME
    max_age = _find_max_age(control)
    if max_age:
        stated = _seconds(max_age[1]) or 0
    elif "expires" in headers:
        # A date that cannot be read, such as "0", is in the past (RFC 9111, 5.3).
        sent = _date(headers.get("date", "")) or now
        stated = (_date(headers["expires"]) or sent) - sent
    else:
        return DAY
    age = _seconds(headers.get("age", "")) or 0
    return min(max(stated - age, _MIN_LIFETIME), DAY)


def retry_after(headers: Mapping[str, str], now: float) -> float | None:
    """Return the pause before robots.txt is asked for again: from a second to a day."""
    pause = asked_pause(headers.get("retry-after", ""), headers.get("date", ""), now)
    if pause is None:
        return None
    return min(max(pause, _MIN_RETRY_AFTER), DAY)


def asked_pause(header: str, date: str, now: float) -> float | None:
    """Return the seconds that a Retry-After header asks for (RFC 9110, 10.2.3), or None.

    Of several values the longest counts. A date is measured against the response's own `date`,
    so that a wrong clock on either side does no harm.
    """
    sent = _date(date) or now
    pauses = []
    for value in map(str.strip, _split_values(header)):
        if _is_decimal(value):
            pauses.append(min(float(value), _MOST_SECONDS))
        elif (moment := _date(value)) and moment > sent:
            pauses.append(min(moment - sent, _MOST_SECONDS))
    return max(pauses, default=None)


def first_byte_of_part(response: Response) -> int | None:
    """Return where a 206 starts in the file (-1 if unknown), or None if it is the whole file."""
    if response.status != 206:
        return None
    headers = {name.lower(): value.strip().lower() for name, value in response.headers.items()}
    if headers.get("content-type", "").startswith("multipart/byteranges"):
        return -1
    if "content-range" not in headers:
        return None
    number = "([0-9]{1,18})"
    stated = re.fullmatch(rf"bytes[ =]{number}-{number}/(?:{number}|\*)", headers["content-range"])
    if stated is None:
        return -1
    first, last, length = map(int, stated.groups("-1"))
    # The range counts encoded bytes, and a compressed body shows by itself whether it is whole.
    has_all = "content-encoding" in headers or len(response.body) >= length
    if first == 0 and last + 1 == length and has_all:
        return None
    return first


def _seconds(value: str) -> float | None:
    if value.isascii() and value.isdigit():
        return min(float(value), _MOST_SECONDS)
    return None


def _date(value: str) -> float | None:
    try:
        parts = parsedate_tz(value)
        return parts and float(mktime_tz(parts))
    except (ValueError, OverflowError, IndexError):
        return None
