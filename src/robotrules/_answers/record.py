"""What is known of one origin's robots.txt, and how a store holds it.

A record keeps responses, not rules, so that any dialect and any later release can read it.

    previous = load_record(store, origin)            # in `_history`; None if there is none
    record = policy.update(previous, response)       # after a fetch
    save_record(store, origin, record)
    outcome = policy.outcome(record)                 # the rules to obey

`origin` is always the result of `origin_of`. Stored format 1 is three parts with a line feed
between them: "robotrules 1 CRC", where CRC is the CRC-32 in hex of all that follows that
line; one line of JSON; and the body of the last good copy.
"""

import json
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from types import NoneType
from typing import Any, Final

from .._store import StoreLike

DAY: Final = 86_400
KEY_PREFIX: Final = "robotrules:"

_SEAL: Final = b"robotrules 1 %08x"
_CLOCK_SKEW: Final = 3600
_LATEST_TIME: Final = 1e15

# These say nothing about the file: a challenge page, "not modified" without a copy, a proxy
# that wants a password, and three ways to say "try again".
_NO_ANSWER_STATUSES: Final = (202, 304, 407, 408, 425, 429)

# The stored fields of a response, and their types in JSON. Lists and dicts hold text.
RESPONSE_TYPES: Final[dict[str, tuple[type, ...]]] = {
    "status": (int, NoneType),
    "fetched": (int, float),
    "url": (str, NoneType),
    "headers": (dict,),
    "cut": (bool,),
    "redirects": (list,),
    "error": (str, NoneType),
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Response:
    """How one fetch ended, after its redirects."""

    status: int | None
    """None if no whole response came; `error` then says why."""
    fetched: float
    """Seconds since the epoch."""
    url: str | None = None
    """The last URL that was requested."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """In any case. `Policy.update` keeps those that matter, in lower case."""
    body: bytes = field(default=b"", repr=False)
    """With its Content-Encoding undone."""
    cut: bool = False
    """Whether the body may go on. `Policy.update` sets this for a body over its limit."""
    redirects: tuple[str, ...] = ()
    """The targets that were followed, in order."""
    error: str | None = None
    """Why no response came, or why a redirect was not followed."""


@dataclass(frozen=True, slots=True, kw_only=True)
class OriginRecord:
    """An origin's latest response and its history. `Policy.update` makes these."""

    latest: Response
    expires: float
    """When to fetch again."""
    fallback: Response | None = None
    """The last good copy, while fetches fail."""
    failures: int = 0
    failing_since: float | None = None

    @property
    def copy(self) -> Response | None:
        """The last good copy, if there is one."""
        if is_file(self.latest.status):
            return self.latest
        return self.fallback

    def is_fresh(self, now: float) -> bool:
        """Tell whether no fetch is due. A record from a clock far ahead of ours is stale."""
        return now < self.expires <= now + DAY + _CLOCK_SKEW


def is_file(status: int | None) -> bool:
    """Tell whether a status brings the site's file. 202 brings a bot shield's challenge page."""
    return status is not None and 200 <= status < 300 and status != 202


def is_answer(status: int | None) -> bool:
    """Tell whether a status settles what the file is, or that there is none."""
    return status is not None and 200 <= status < 500 and status not in _NO_ANSWER_STATUSES


def key_of(origin: str) -> str:
    """Return the key of an origin's record. The prefix lets a store hold other things too."""
    return KEY_PREFIX + origin


def read_value(store: StoreLike, key: str) -> bytes | None:
    value = store.get(key)
    if value is None or isinstance(value, bytes):
        return value
    raise TypeError(
        f"a store must give back bytes, not {type(value).__name__}; "
        "for Redis, use a blocking client without decode_responses"
    )


def save_record(store: StoreLike, origin: str, record: OriginRecord) -> None:
    store[key_of(origin)] = encode_record(record)


def encode_record(record: OriginRecord) -> bytes:
    fields = {
        "latest": fields_of(record.latest),
        "fallback": record.fallback and fields_of(record.fallback),
        "expires": record.expires,
        "failures": record.failures,
        "failing_since": record.failing_since,
    }
    content = json.dumps(fields, separators=(",", ":")).encode() + b"\n"
    if record.copy:
        content += record.copy.body
    return seal(content)


def decode_record(value: bytes) -> OriginRecord:
    """Undo `encode_record`. Raise `ValueError` for a damaged record, or one of a later format."""
    line, _, body = unseal(value).partition(b"\n")
    try:
        return _decode_fields(json.loads(line.decode()), body)
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise ValueError("the record is damaged") from error


def seal(content: bytes) -> bytes:
    """Put the line with the format's number and the checksum before a value's content."""
    return _SEAL % zlib.crc32(content) + b"\n" + content


def unseal(value: bytes) -> bytes:
    """Undo `seal`. Raise `ValueError` for a damaged value, or one of a later format."""
    head, _, content = value.partition(b"\n")
    if head == _SEAL % zlib.crc32(content):
        return content
    version = re.match(rb"robotrules ([0-9]{1,9})(?: |$)", head)
    if version and version[1] != b"1":
        raise ValueError(f"the record is of format {int(version[1])}; upgrade robotrules")
    raise ValueError("the record is damaged")


def fields_of(response: object) -> dict[str, Any]:
    """Return what is stored of a response, or of a capture of one, apart from its body."""
    return {name: getattr(response, name) for name in RESPONSE_TYPES}


def _decode_fields(fields: dict[str, Any], body: bytes) -> OriginRecord:
    """Check every field: a checksum shows only that the record is as its writer made it."""
    latest = _decode_response(fields["latest"], body)
    expires = _time(fields["expires"])
    failures = fields["failures"]
    if type(failures) is not int:
        raise TypeError("failures are counted in whole numbers")
    if is_answer(latest.status):
        if failures or fields["fallback"] is not None or fields["failing_since"] is not None:
            raise ValueError("an answer ends the failures")
        return OriginRecord(latest=latest, expires=expires)

    if not 0 < failures < 2**63:
        raise ValueError("a failure must be counted")
    fallback = None
    if fields["fallback"] is not None:
        fallback = _decode_response(fields["fallback"], body)
        if not is_file(fallback.status):
            raise ValueError("only a file is kept to fall back on")
    return OriginRecord(
        latest=latest,
        expires=expires,
        fallback=fallback,
        failures=failures,
        failing_since=_time(fields["failing_since"]),
    )


def _decode_response(fields: dict[str, Any], body: bytes) -> Response:
    fields = checked({name: fields[name] for name in RESPONSE_TYPES}, RESPONSE_TYPES)
    if not is_file(fields["status"]):
        body = b""
    return Response(**fields, body=body)


def checked(fields: dict[str, Any], types: Mapping[str, tuple[type, ...]]) -> dict[str, Any]:
    """Check the stored fields of a response against `types`, and turn its lists into tuples."""
    texts: list[object] = []
    for name, value in fields.items():
        if type(value) not in types[name]:
            raise TypeError(f"{name} is of the wrong type")
        if type(value) is dict:
            texts += value.values()
        elif type(value) is list:
            texts += value
            fields[name] = tuple(value)
    if set(map(type, texts)) - {str}:
        raise TypeError("expected text")
    fields["fetched"] = _time(fields["fetched"])
    return fields


def _time(seconds: Any) -> float:
    if type(seconds) not in (int, float) or not abs(seconds) < _LATEST_TIME:  # NaN fails too
        raise ValueError("not a time")
    return float(seconds)
