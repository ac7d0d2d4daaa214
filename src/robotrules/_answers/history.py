"""An origin's record, from all that a store holds: its own fetches and archived captures.

An origin's answer comes from its newest capture or, if that failed or cannot be resolved, from
its last good copy. A redirect leads to its target's answer by the same rule. This is worked out
at each reading, so whatever is imported later reaches every origin that depends on it.
"""

import logging
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from heapq import merge
from itertools import chain, takewhile
from typing import Final, NamedTuple

from .._matching import ROBOTS_TXT
from .._store import StoreLike
from .captures import (
    BODY_PREFIX,
    NAME_PREFIX,
    URL_PREFIX,
    Capture,
    captures_in,
    decode_captures,
    origin_in,
    precedence,
)
from .policy import FORBIDDEN_STATUSES, MAX_REDIRECTS, next_record
from .record import (
    DAY,
    OriginRecord,
    Response,
    decode_record,
    fields_of,
    is_answer,
    is_file,
    key_of,
    read_value,
    unseal,
)

_ONE_FETCH: Final = 3600  # seconds; redirects further apart are from different crawls
_MOST_URLS: Final = 200  # that are looked up for one origin
_UNRESOLVED: Final = "the end of its redirect is in no archive"

logger = logging.getLogger("robotrules")


def read_record(store: StoreLike, origin: str) -> OriginRecord | None:
    """Return what the store says of an origin, whatever its age. Damage raises `ValueError`.

    Only the newest failure counts. A crawler takes 30 days of failures for "no file", so two
    crawls a month apart would otherwise open every site that refused both.
    """
    try:
        return _Search(store, origin).record()
    except ValueError as error:
        raise ValueError(f"cannot read what is stored for {origin}: {error}") from None


def load_record(store: StoreLike, origin: str) -> OriginRecord | None:
    """Return the record that a crawler goes on from. Damage is logged, and left for a fetch."""
    own = found = None
    try:
        own = _own_record(store, origin)
        if read_value(store, URL_PREFIX + origin + ROBOTS_TXT) is not None:
            found = _Search(store, origin).record()
    except ValueError as error:
        logger.warning("ignoring what is stored for %s: %s", origin, error)
    # An archived failure starts no outage: after 30 days, a crawler would allow everything.
    if found is None or (found.failures and not found.copy):
        return own
    if own is None or own.latest.fetched < found.latest.fetched:
        return found
    if own.failures:
        return replace(own, fallback=found.copy)  # its count of failures sets the back-off
    return own


def forget_record(store: StoreLike, origin: str) -> None:
    """Remove what the store says of an origin: its record, and the captures of its robots.txt."""
    for key in key_of(origin), URL_PREFIX + origin + ROBOTS_TXT:
        with suppress(KeyError):
            del store[key]


def origins_in(store: Mapping[str, object]) -> Iterator[str]:
    """Yield each origin of which a store has a record or a capture, once."""
    for key in store:
        origin = origin_in(key)
        if origin is not None and (key == key_of(origin) or key_of(origin) not in store):
            yield origin


def is_unresolved(record: OriginRecord) -> bool:
    """Tell whether all that is known is a redirect whose end has not been imported."""
    return record.latest.error == _UNRESOLVED and not record.copy


def had_file(store: StoreLike, origin: str) -> bool:
    """Tell whether an origin would have a copy, but for its answers of 401 and 403."""
    record = _Search(store, origin, ignored=FORBIDDEN_STATUSES).record()
    return bool(record and record.copy)


def _own_record(store: StoreLike, origin: str) -> OriginRecord | None:
    value = read_value(store, key_of(origin))
    if value is None:
        return None
    return decode_record(value)


class _Hop(NamedTuple):
    url: str
    capture: Capture
    is_newest: bool
    """Whether the URL has no later capture."""


class _Answer(NamedTuple):
    latest: Capture
    """How the newest capture ends, after its redirects."""
    copy: Capture | None = None
    """The file to obey: `latest` itself or, if that is a failure, the last good copy."""


class _Search:
    """One origin's way through the captures. Those with an `ignored` status are passed over."""

    def __init__(self, store: StoreLike, origin: str, ignored: tuple[int, ...] = ()) -> None:
        self._store = store
        self._origin = origin
        self._ignored = ignored
        self._urls_left = _MOST_URLS
        self._newest = 0.0
        """When the origin's own robots.txt was last captured."""

    def record(self) -> OriginRecord | None:
        url = self._origin + ROBOTS_TXT
        own = _own_record(self._store, self._origin)
        archived = read_value(self._store, URL_PREFIX + url)
        if own and not (own.failures or own.latest.redirects or self._ignored) and not archived:
            return own  # the usual case in a store of live fetches, in a third of the time
        answer = self._answer(url, _newest_first(own, archived), ())
        if answer is None:
            return None
        record = None
        if answer.copy:
            record = next_record(None, self._response(answer.copy))
        if record is None or answer.latest is not answer.copy:
            record = next_record(record, self._response(answer.latest))
        if record.expires > self._newest + DAY:  # an old redirect to a fresh file is not fresh
            return replace(record, expires=self._newest + DAY)
        return record

    def _answer(
        self, url: str, captures: Iterator[Capture], way: tuple[_Hop, ...]
    ) -> _Answer | None:
        """Go back through a URL's captures to the last one that settles what its file is."""
        latest = None
        for capture in map(self._original_of, captures):
            if not way:
                self._newest = max(self._newest, capture.fetched)
            if capture.status in self._ignored:
                continue
            end, copy = self._follow((*way, _Hop(url, capture, is_newest=latest is None)))
            latest = latest or end
            if copy or is_answer(end.status):
                return _Answer(latest, copy)
        if latest is None:
            return None
        return _Answer(latest)

    def _follow(self, way: tuple[_Hop, ...]) -> _Answer:
        """Return where the last capture on the way leads."""
        urls = [hop.url for hop in way]
        capture = way[-1].capture
        if capture.redirects and capture.url and capture.url not in urls:
            # A live fetch saw the end of its redirects, which may have been captured since.
            since = takewhile(lambda c: c.fetched > capture.fetched, self._captures(capture.url))
            return self._answer(capture.url, chain(since, [capture]), way) or _Answer(capture)

        end = capture._replace(url=urls[-1], redirects=tuple(urls[1:]) or capture.redirects)
        if is_file(capture.status):
            return _Answer(end, end)
        if not capture.target:
            return _Answer(end)
        if capture.target in urls or len(way) > MAX_REDIRECTS:
            if capture.target in urls:
                way = way[urls.index(capture.target) :]
            if _is_one_fetch(way):
                return _Answer(end._replace(error="a redirect was not followed"))
        else:
            answer = self._answer(capture.target, self._captures(capture.target), way)
            if answer:
                return answer
        return _Answer(end._replace(status=None, error=_UNRESOLVED))

    def _captures(self, url: str) -> Iterator[Capture]:
        self._urls_left -= 1
        if self._urls_left < 0:
            return iter(())
        own = None
        origin = origin_in(URL_PREFIX + url)
        if origin:
            own = _own_record(self._store, origin)
        return _newest_first(own, read_value(self._store, URL_PREFIX + url))

    def _original_of(self, capture: Capture) -> Capture:
        """Return the capture that a revisit record stands for, and any other as it is."""
        if not capture.refers_to:
            return capture
        for name in capture.refers_to:
            value = read_value(self._store, NAME_PREFIX + name)
            if value is None:
                continue
            original = next(decode_captures(value))
            # A revisit without a status repeats any response. One with a status names a file.
            if capture.status is None or is_file(original.status):
                return original._replace(fetched=capture.fetched, headers=capture.headers)
        error = "the payload of its revisit record is in no archive"
        return Capture(capture.fetched, error=error)

    def _response(self, capture: Capture) -> Response:
        """Return a capture with its body, which one from a live fetch has already."""
        body = capture.body
        if capture.digest and not body:
            value = read_value(self._store, BODY_PREFIX + capture.digest)
            if value is None:
                raise ValueError("the body of its file is missing from the store")
            body = unseal(value)
        return Response(**fields_of(capture), body=body)


def _newest_first(own: OriginRecord | None, archived: bytes | None) -> Iterator[Capture]:
    captures: Iterator[Capture] = iter(())
    if archived is not None:
        captures = decode_captures(archived)
    if own is None:
        return captures
    return merge(captures_in(own), captures, key=precedence, reverse=True)


def _is_one_fetch(way: tuple[_Hop, ...]) -> bool:
    """Tell whether a crawler met these redirects in a row, so that they mean "no file".

    With a cookie it would have gone round once more, and what it met then is not known.
    """
    times = [hop.capture.fetched for hop in way]
    return max(times) - min(times) <= _ONE_FETCH and all(
        hop.is_newest and hop.capture.target and not hop.capture.sets_cookie for hop in way
    )
