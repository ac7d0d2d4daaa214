"""An origin's record, from all that a store holds: its own fetches and archived captures.

An origin's answer comes from its newest capture or, if that is no clear answer, from its last
good copy. A redirect leads to its target's answer by the same rule. This is worked out at each
reading, so whatever is imported later reaches every origin that depends on it.
"""

import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from heapq import merge
from itertools import takewhile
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
from .headers import DAY
from .policy import Policy, stopped_early
from .record import OriginRecord, decode_record, key_of, next_record, read_value, unseal
from .response import (
    ENDLESS_REDIRECTS,
    MAX_REDIRECTS,
    body_error,
    is_clear,
    is_file,
    is_good_copy,
)

_ONE_FETCH: Final = 3600  # seconds; redirects further apart are from different crawls
_MOST_URLS: Final = 200  # that are looked up for one origin
_UNRESOLVED: Final = "the end of its redirect is in no archive"

logger = logging.getLogger("robotrules")


def read_record(store: StoreLike, origin: str) -> OriginRecord | None:
    """Return what the store says of an origin, whatever its age. Damage raises `ValueError`.

    Only the newest response and the last good copy count, so that copy never lapses.
    """
    try:
        return _Search(store, origin).record()
    except ValueError as error:
        raise ValueError(f"cannot read what is stored for {origin}: {error}") from None


def load_record(store: StoreLike, origin: str, policy: Policy) -> OriginRecord | None:
    """Return the record that a crawler goes on from. Damage is logged, and left for a fetch."""
    own = found = None
    try:
        own = _own_record(store, origin)
        if read_value(store, URL_PREFIX + origin + ROBOTS_TXT) is not None:
            found = _Search(store, origin).record()
    except ValueError as error:
        logger.warning("ignoring what is stored for %s: %s", origin, error)
    record = own
    if found and (own is None or own.latest.fetched < found.latest.fetched):
        record = found
    elif found and found.copy and own and not is_clear(own.latest):
        record = replace(own, fallback=found.copy)  # only our own record has the counts and dates
    if record and stopped_early(policy, record.latest):
        return replace(record, expires=0)
    return record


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


def is_unresolved(record: OriginRecord, policy: Policy) -> bool:
    """Tell whether the store has no answer yet for a reader with this policy.

    It has only a redirect whose end is not known, or less of the file than the reader would read.
    """
    source = record.copy or record.latest
    return source.error == _UNRESOLVED or stopped_early(policy, source)


def _own_record(store: StoreLike, origin: str) -> OriginRecord | None:
    value = read_value(store, key_of(origin))
    return None if value is None else decode_record(value, origin)


class _Link(NamedTuple):
    """One capture in a chain of redirects."""

    url: str
    capture: Capture
    is_newest: bool
    """Whether the URL has no later capture."""


class _Answer(NamedTuple):
    latest: Capture
    """How the newest capture ends, after its redirects."""
    clear: Capture | None = None
    """The last clear answer, which may be `latest` itself."""


class _Search:
    """Follows one origin's redirects and revisit records through the captures."""

    def __init__(self, store: StoreLike, origin: str) -> None:
        self._store = store
        self._origin = origin
        self._urls_left = _MOST_URLS
        self._newest = 0.0
        """When the origin's own robots.txt was last captured."""

    def record(self) -> OriginRecord | None:
        url = self._origin + ROBOTS_TXT
        own = _own_record(self._store, self._origin)
        archived = read_value(self._store, URL_PREFIX + url)
        if own and not own.latest.redirects and not archived:
            # A shortcut for a store of live fetches, which takes a third of the time.
            return own if own.unclear_since is None else replace(own, unclear_since=None)
        answer = self._answer(url, _newest_first(own, archived), ())
        if answer is None:
            return None
        record = next_record(None, answer.clear) if answer.clear else None
        if record is None or answer.latest is not answer.clear:
            record = next_record(record, answer.latest)
        if record.expires > self._newest + DAY:  # an old redirect to a fresh file is not fresh
            return replace(record, expires=self._newest + DAY)
        return record

    def _answer(
        self, url: str, captures: Iterable[Capture], chain: tuple[_Link, ...]
    ) -> _Answer | None:
        """Go back through a URL's captures to its last clear answer."""
        latest = None
        older = None  # a file that a redirect's target had before the redirect was made
        for capture in map(self._original_of, captures):
            if not chain:
                self._newest = max(self._newest, capture.fetched)
            if older and older.fetched > capture.fetched:
                break
            end, clear = self._follow((*chain, _Link(url, capture, is_newest=latest is None)))
            latest = latest or end
            if clear and (clear is end or clear.fetched >= capture.fetched):
                return _Answer(latest, clear)
            if clear and is_good_copy(clear) and not (older and older.fetched > clear.fetched):
                older = clear
        return _Answer(latest, older) if latest else None

    def _follow(self, chain: tuple[_Link, ...]) -> _Answer:
        """Return where the last capture in the chain leads."""
        urls = [link.url for link in chain]
        capture = chain[-1].capture
        if capture.redirects and capture.url and capture.url not in urls:
            # A live fetch saw the end of its redirects, which may have been captured since.
            since = takewhile(lambda c: c.fetched > capture.fetched, self._captures(capture.url))
            return self._answer(capture.url, [*since, capture], chain) or _Answer(capture)

        body = self._body_of(capture)
        end = replace(
            capture,
            url=urls[-1],
            redirects=tuple(urls[1:]) or capture.redirects,
            body=body,
            # A capture that release 0.3.0 stored does not say whether its body is a robots.txt.
            error=capture.error or body_error(body),
        )
        if not capture.target:
            return _Answer(end, end if is_clear(end) else None)
        if capture.target in urls or len(chain) > MAX_REDIRECTS:
            if capture.target in urls:
                chain = chain[urls.index(capture.target) :]
            if _is_one_fetch(chain):
                return _Answer(replace(end, error=ENDLESS_REDIRECTS))
        else:
            answer = self._answer(capture.target, self._captures(capture.target), chain)
            if answer:
                return answer
        return _Answer(replace(end, status=None, error=_UNRESOLVED))

    def _captures(self, url: str) -> Iterator[Capture]:
        self._urls_left -= 1
        if self._urls_left < 0:
            return iter(())
        origin = origin_in(URL_PREFIX + url)
        own = _own_record(self._store, origin) if origin else None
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
            # A revisit record with a status can only stand for a file; one without, for anything.
            if capture.status is None or is_file(original.status):
                return replace(original, fetched=capture.fetched, headers=capture.headers)
        error = "the payload of its revisit record is in no archive"
        return Capture(fetched=capture.fetched, error=error)

    def _body_of(self, capture: Capture) -> bytes:
        """Read a capture's body from the store. One from a live fetch has it already."""
        if capture.body or not capture.digest:
            return capture.body
        value = read_value(self._store, BODY_PREFIX + capture.digest)
        if value is None:
            raise ValueError("the body of its file is missing from the store")
        return unseal(value)


def _newest_first(own: OriginRecord | None, archived: bytes | None) -> Iterator[Capture]:
    captures = iter(()) if archived is None else decode_captures(archived)
    if own is None:
        return captures
    return merge(captures_in(own), captures, key=precedence, reverse=True)


def _is_one_fetch(chain: tuple[_Link, ...]) -> bool:
    """Tell whether a crawler met these redirects in a row, so that they have no end.

    If one set a cookie, a crawler would have asked again, and that answer is not known.
    """
    times = [link.capture.fetched for link in chain]
    return max(times) - min(times) <= _ONE_FETCH and all(
        link.is_newest and link.capture.target and not link.capture.sets_cookie for link in chain
    )
