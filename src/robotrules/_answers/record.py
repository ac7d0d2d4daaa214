"""What is known of one origin's robots.txt, and how a store holds it.

A record keeps responses, not rules, so that any dialect and any later release can read it.
`origin` is always the result of `origin_of`.

A stored record is three parts with a line feed between them: "robotrules FORMAT CRC", where CRC
is the CRC-32 in hex of all that follows that line; one line of JSON; and one body, which is that
of the last good copy if there is one. Format 2 is written. Format 1 has no `unclear_since`, keeps
a copy through failures only, and has responses that are not classified yet.
"""

import json
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from types import NoneType
from typing import Any, Final

from .._matching import ROBOTS_TXT
from .._store import StoreLike
from .headers import DAY, lifetime, retry_after
from .response import Response, classified, is_clear, is_failure, is_file, is_good_copy, is_unclear

KEY_PREFIX: Final = "robotrules:"

_FORMAT: Final = 2
_SEAL: Final = b"robotrules %d %08x"
_SKEW_OF_AN_ANSWER: Final = 3600  # seconds by which the clock that made a record may be ahead
_SKEW_OF_A_FAILURE: Final = 60
_LATEST_TIME: Final = 1e15
_FIRST_RETRY: Final = 60
_LONGEST_RETRY: Final = 3600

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
class OriginRecord:
    """An origin's latest response and its history. `next_record` makes these."""

    latest: Response
    expires: float
    """When to fetch again."""
    fallback: Response | None = None
    """The last good copy, while there is no clear answer."""
    failures: int = 0
    failing_since: float | None = None
    unclear_since: float | None = None
    """When the present run of unclear answers began. Any other answer ends it."""

    @property
    def copy(self) -> Response | None:
        """The last good copy, if there is one."""
        return self.latest if is_good_copy(self.latest) else self.fallback


def is_current(record: OriginRecord, now: float) -> bool:
    """Tell whether no fetch is due. One is due if the record comes from a clock ahead of ours."""
    if record.failures and now < record.latest.fetched - _SKEW_OF_A_FAILURE:
        return False
    return now < record.expires <= now + DAY + _SKEW_OF_AN_ANSWER


def next_record(previous: OriginRecord | None, response: Response) -> OriginRecord:
    """Add a classified response to an origin's record, at the response's own time."""
    copy = previous.copy if previous else None
    if response.status == 304 and copy and _confirms(response, copy):
        response = _confirmed(copy, response)
    now = since = response.fetched
    if is_failure(response):
        failures = 1
        if previous and previous.failing_since is not None:
            failures, since = previous.failures + 1, previous.failing_since
        back_off = min(_FIRST_RETRY * 2 ** min(failures - 1, 10), _LONGEST_RETRY)
        expires = now + (retry_after(response.headers, now) or back_off)
        return OriginRecord(
            latest=response, expires=expires, fallback=copy, failures=failures, failing_since=since
        )

    expires = now + lifetime(response.headers, now)
    if is_clear(response):
        return OriginRecord(latest=response, expires=expires)
    if previous and previous.unclear_since is not None:
        since = previous.unclear_since
    if copy:
        response = replace(response, body=b"", cut=False)
    return OriginRecord(latest=response, expires=expires, fallback=copy, unclear_since=since)


def _confirms(not_modified: Response, copy: Response) -> bool:
    """Tell whether a 304 is about the copy. It is not if it comes from another URL."""
    return None in (not_modified.url, copy.url) or not_modified.url == copy.url


def _confirmed(copy: Response, not_modified: Response) -> Response:
    """Return the copy with the time and the headers of a 304 (RFC 9111, 4.3.4)."""
    headers = {name: value for name, value in copy.headers.items() if name not in ("age", "date")}
    headers.update(not_modified.headers)
    return replace(
        copy, headers=headers, fetched=not_modified.fetched, redirects=not_modified.redirects
    )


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
        "unclear_since": record.unclear_since,
    }
    line = json.dumps(fields, separators=(",", ":")).encode()
    return seal(line + b"\n" + (record.fallback or record.latest).body, _FORMAT)


def decode_record(value: bytes, origin: str) -> OriginRecord:
    """Undo `encode_record`. Raise `ValueError` for a damaged record, or one of a later format."""
    is_format_1 = value.startswith(b"robotrules 1 ")
    line, _, body = unseal(value, 1 if is_format_1 else _FORMAT).partition(b"\n")
    try:
        fields = json.loads(line.decode())
        stored = fields["fallback"]
        fallback = None if stored is None else _decode_response(stored, body)
        latest = _decode_response(fields["latest"], b"" if fallback else body)
        if is_format_1:
            # It does not say why a redirect was refused. One to another host is fetched again.
            latest = classified(latest, origin + ROBOTS_TXT, same_host=True)
            if fallback and classified(fallback, None, same_host=True).error:
                fallback = None
            if fields["failures"] == 0 and not is_clear(latest):
                return next_record(None, latest)
        return _checked_record(fields, latest, fallback)
    except (KeyError, TypeError, ValueError, RecursionError) as error:
        raise ValueError("the record is damaged") from error


def seal(content: bytes, version: int = 1) -> bytes:
    """Put the line with the format's number and the checksum before a value's content."""
    return _SEAL % (version, zlib.crc32(content)) + b"\n" + content


def unseal(value: bytes, version: int = 1) -> bytes:
    """Undo `seal`. Raise `ValueError` for a damaged value, or one of a later format."""
    head, _, content = value.partition(b"\n")
    if head == _SEAL % (version, zlib.crc32(content)):
        return content
    found = re.match(rb"robotrules ([0-9]{1,9})(?: |$)", head)
    if found and int(found[1]) > version:
        raise ValueError(f"the record is of format {int(found[1])}; upgrade robotrules")
    raise ValueError("the record is damaged")


def fields_of(response: object) -> dict[str, Any]:
    """Return what is stored of a response, or of a capture of one, apart from its body."""
    return {name: getattr(response, name) for name in RESPONSE_TYPES}


def _decode_response(fields: dict[str, Any], body: bytes) -> Response:
    fields = checked({name: fields[name] for name in RESPONSE_TYPES}, RESPONSE_TYPES)
    return Response(**fields, body=body if is_file(fields["status"]) else b"")


def _checked_record(
    fields: dict[str, Any], latest: Response, fallback: Response | None
) -> OriginRecord:
    """Check that the fields agree. A checksum shows only that they are as they were written."""
    failures = fields["failures"]
    if type(failures) is not int or not 0 <= failures < 2**63:
        raise ValueError("failures are counted in whole numbers")
    if is_failure(latest) != bool(failures):
        raise ValueError("a failure is counted, and any other answer ends the count")
    if fallback and (is_clear(latest) or not is_good_copy(fallback)):
        raise ValueError("only a file is kept to fall back on, and only until a clear answer")
    return OriginRecord(
        latest=latest,
        expires=_time(fields["expires"]),
        fallback=fallback,
        failures=failures,
        failing_since=_time(fields["failing_since"]) if failures else None,
        unclear_since=_time(fields["unclear_since"]) if is_unclear(latest) else None,
    )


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
