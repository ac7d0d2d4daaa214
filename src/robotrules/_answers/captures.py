"""What a store keeps of web archives: for each URL, the set of its captures.

Sets are joined by `merge_captures`, which is commutative, associative and idempotent. So a store
holds the same bytes after any order and any grouping of imports. Nothing here decides what a
capture means: `history.py` does that when the store is read.

Archive format 1 has three kinds of keys. Each value is sealed as a record is.

    robotrules-archive:url:URL      one line of JSON for each capture, newest first
    robotrules-archive:body:DIGEST  a body, which any number of captures share
    robotrules-archive:name:DIGEST  the captures that a revisit record means by that name
"""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Final

from .._analysis import after_origin, origin_of
from .._matching import ROBOTS_TXT
from .._store import ARCHIVE_PREFIX
from .._util import excerpt
from .headers import DAY
from .record import (
    KEY_PREFIX,
    RESPONSE_TYPES,
    OriginRecord,
    checked,
    decode_record,
    fields_of,
    seal,
    unseal,
)
from .response import Response, is_failure, is_good_copy

URL_PREFIX: Final = ARCHIVE_PREFIX + "url:"
BODY_PREFIX: Final = ARCHIVE_PREFIX + "body:"
NAME_PREFIX: Final = ARCHIVE_PREFIX + "name:"
OUR_PREFIXES: Final = (KEY_PREFIX, ARCHIVE_PREFIX)

_MOST_IN_A_DAY: Final = 32
_TYPES: Final = RESPONSE_TYPES | {
    "digest": (str,),
    "target": (str,),
    "sets_cookie": (bool,),
    "refers_to": (list,),
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Capture(Response):
    """What one URL answered at one time. Only one from a live fetch has `url` and `redirects`."""

    digest: str = ""
    """The key of its body, which is stored apart, unless that is empty."""
    target: str = ""
    """Where a redirect leads."""
    sets_cookie: bool = False
    refers_to: tuple[str, ...] = ()
    """The keys by which a revisit record finds its original, the most exact first."""


_BLANK: Final = Capture(fetched=0)


def capture_of(response: Response) -> Capture:
    """Return the capture of a trimmed response."""
    digest = digest_of(response.body) if response.body else ""
    fields = fields_of(response)
    fields["fetched"] = float(response.fetched)  # so that equal captures have equal bytes
    return Capture(**fields, body=response.body, digest=digest)


def captures_in(record: OriginRecord) -> list[Capture]:
    """Return the responses in the record of a live fetch as captures, newest first."""
    responses = filter(None, [record.latest, record.fallback])
    return sorted(map(capture_of, responses), key=precedence, reverse=True)


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def origin_in(key: str) -> str | None:
    """Return the origin whose robots.txt a key is about, or None if it is about something else."""
    if key.startswith(KEY_PREFIX):
        return key.removeprefix(KEY_PREFIX)
    url = key.removeprefix(URL_PREFIX)
    if url != key and after_origin(url) == ROBOTS_TXT:
        return url.removesuffix(ROBOTS_TXT)
    return None


def entries_of(
    url: str, capture: Capture, names: tuple[str, ...], until: float
) -> Iterator[tuple[str, bytes]]:
    """Yield the keys and the values that store a capture.

    `names` are those by which a revisit record may mean it. That record may be the earlier of
    the two, so the names and the body are kept even of a capture from after `until`.
    """
    if capture.body:
        yield BODY_PREFIX + capture.digest, seal(capture.body)
    if capture.fetched <= until:
        yield URL_PREFIX + url, _encode([capture])
    if names:
        original = _encode([replace(capture, fetched=0.0, headers={})])
        yield from ((NAME_PREFIX + name, original) for name in names)


def entries_in(key: str, value: bytes, until: float) -> Iterator[tuple[str, bytes]]:
    """Yield what to add to another store for a stored value. Raise `ValueError` at damage."""
    if key.startswith(KEY_PREFIX):
        origin = require_origin(key.removeprefix(KEY_PREFIX))
        for capture in captures_in(decode_record(value, origin)):
            yield from entries_of(origin + ROBOTS_TXT, capture, (), until)
    elif key.startswith(BODY_PREFIX):
        yield BODY_PREFIX + digest_of(unseal(value)), value
    else:
        captures = list(decode_captures(value))
        if key.startswith(URL_PREFIX):
            captures = [capture for capture in captures if capture.fetched <= until]
        if captures:
            yield key, _encode(captures)


def time_in(key: str, value: bytes) -> float:
    """Return when the newest capture in a stored value was made, or 0 if it has none."""
    with suppress(ValueError):  # damage is reported when the value is used
        if key.startswith(KEY_PREFIX):
            return decode_record(value, key.removeprefix(KEY_PREFIX)).latest.fetched
        if key.startswith(URL_PREFIX):
            return next(decode_captures(value)).fetched
    return 0


def require_origin(name: str) -> str:
    """Return a name from a key, or raise `ValueError` if no lookup would ever find it."""
    with suppress(ValueError):
        if origin_of(name) == name:
            return name
    raise ValueError(f"the key is damaged: '{excerpt(name)}' is no origin")


def precedence(capture: Capture) -> tuple[object, ...]:
    """Order captures by time. At equal times, a file beats a redirect, and any answer a failure."""
    return (
        capture.fetched,
        is_good_copy(capture) or bool(capture.refers_to),
        bool(capture.target),
        not is_failure(capture),
        capture.digest,
        _line_of(capture),
    )


def merge_captures(*values: bytes) -> bytes:
    """Join sets of captures. Of a day's captures that answered alike, the last one is kept.

    That bounds the set of a URL to which a million sites redirect, and still tells how things
    stood at the end of each day.
    """
    captures = [capture for value in values for capture in decode_captures(value)]
    kept: dict[object, Capture] = {}
    in_day: Counter[float] = Counter()
    for capture in sorted(captures, key=precedence, reverse=True):
        day = capture.fetched // DAY
        is_good = is_good_copy(capture)  # a challenge page has the status of a file
        answer = (day, capture.status, is_good, capture.url, capture.target, capture.refers_to)
        if answer not in kept and in_day[day] < _MOST_IN_A_DAY:
            kept[answer] = capture
            in_day[day] += 1
    return _encode(kept.values())


def _encode(captures: Iterable[Capture]) -> bytes:
    return seal("\n".join(map(_line_of, captures)).encode())


def _line_of(capture: Capture) -> str:
    """Return the JSON of the stored fields, without those that have their default."""
    fields = {"fetched": capture.fetched}
    for name in _TYPES:
        if getattr(capture, name) != getattr(_BLANK, name):
            fields[name] = getattr(capture, name)
    return _to_json(fields)


def decode_captures(value: bytes) -> Iterator[Capture]:
    """Yield the captures newest first, without their bodies. Raise `ValueError` at damage."""
    for line in unseal(value).split(b"\n"):
        try:
            capture = Capture(**checked(json.loads(line.decode()), _TYPES))
        except (AttributeError, KeyError, TypeError, ValueError, RecursionError) as error:
            raise ValueError("the record is damaged") from error
        yield capture


_to_json: Final = json.JSONEncoder(separators=(",", ":"), sort_keys=True).encode
