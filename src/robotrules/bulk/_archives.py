"""Add the captures of web archives, or of other stores, to a store.

An import only joins sets of captures, so its order does not matter and it can be repeated.
What they mean for an origin is worked out when the store is read, in `_answers/history.py`.
"""

import math
import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time
from itertools import groupby
from operator import itemgetter
from sqlite3 import Connection
from typing import Final

from .._answers import (
    BODY_PREFIX,
    OUR_PREFIXES,
    OriginRecord,
    entries_in,
    entries_of,
    is_unresolved,
    merge_captures,
    origin_in,
    read_record,
    read_value,
    time_in,
)
from .._io import DamageError
from .._store import (
    RedisStore,
    StoreLike,
    StoreSource,
    opened,
    put_many,
    scratch_database,
    store_name,
)
from .._util import excerpt
from ._collect import POLICY, count_origin, field_for
from ._results import Collected

Pairs = Iterable[tuple[str, bytes]]

_BATCH: Final = 1000  # values in one write
_BATCH_BYTES: Final = 16 * 1024 * 1024


def import_warc(
    store: StoreSource,
    archives: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *,
    until: date | str | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Collected:
    """Add the responses in WARC files, gzipped or not, to a store.

    An origin's answer comes from its newest capture or, if that is no clear answer, from its last
    good copy. Neither the order of the archives nor how they are split over calls changes it.
    A damaged archive is named in the result, and what precedes the damage is kept.

    Args:
        store: As for `collect`, but not Redis, whose keys expire.
        archives: The path of one file, or several. Reading them needs the warc extra.
        until: Leave out what was captured after this day (in UTC) or this `datetime`. Text is
            read as ISO 8601. `store` must hold nothing later.
        progress: Called with the bytes of the archives read so far, and the bytes in all.
    """
    from ._warc import captures_in  # needs the extra

    if isinstance(archives, str | os.PathLike):
        archives = [archives]
    paths = list(archives)
    sizes = list(map(os.path.getsize, paths))  # a mistyped name stops us before any work
    total = sum(sizes)
    until = _read_date(until)
    last = _last_moment(until)
    counts = Collected()

    def entries() -> Pairs:
        done = 0
        for path, size in zip(paths, sizes, strict=True):
            with open(path, "rb") as file:
                try:
                    for url, capture, names in captures_in(file):
                        yield from entries_of(url, capture, names, last)
                        if progress and size:
                            progress(done + file.tell(), total)
                except DamageError as error:
                    counts.damaged.append(
                        f"{os.fspath(path)} is damaged: {error}; what came before is kept"
                    )
            done += size

    _import(store, entries(), until, counts)
    return counts


def import_stores(
    store: StoreSource,
    sources: StoreSource | Iterable[StoreSource],
    *,
    until: date | str | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Collected:
    """Add what other stores hold to a store, as if their archives had been imported into it.

    The result of a live fetch counts as a capture at its date.
    A damaged value is named in the result and left out.

    Args:
        store: As for `import_warc`.
        sources: One store or several: paths, Redis URLs or mappings. They are only read.
        until: As for `import_warc`, but only a whole day.
        progress: Called with the number of stores read so far, and the number in all.
    """
    day = _read_date(until)
    if isinstance(day, datetime):
        raise ValueError("a store tells how things stood at the end of a day; give no time of day")
    if isinstance(sources, str | os.PathLike) or hasattr(sources, "get"):
        sources = [sources]  # type: ignore[list-item]
    others = [source for source in sources if source is not store]
    for source in others:
        with opened(source, readonly=True, check=False):
            pass  # a mistyped name stops us before any work
    last = _last_moment(day)
    counts = Collected()

    def entries() -> Pairs:
        for done, source in enumerate(others, 1):
            with opened(source, readonly=True) as other:
                for key, value in _values_in(other):
                    try:
                        yield from entries_in(key, value, last)
                    except ValueError as error:
                        name = store_name(source)
                        counts.damaged.append(f"{excerpt(key)} in {name} is left out: {error}")
            if progress:
                progress(done, len(others))

    _import(store, entries(), day, counts)
    return counts


def _values_in(store: StoreLike) -> Pairs:
    """Yield our keys and their values. A store may hold other things too."""
    if not isinstance(store, Iterable):
        raise TypeError(f"the sites in {store_name(store)} cannot be listed")
    for key in store:
        if isinstance(key, str) and key.startswith(OUR_PREFIXES):
            value = read_value(store, key)
            if value is not None:  # else it was removed just now
                yield key, value


def _read_date(until: date | str | None) -> date | None:
    if until is None or isinstance(until, date):
        return until
    try:
        if len(until) <= len("2025-06-30"):
            return date.fromisoformat(until)
        return datetime.fromisoformat(until)
    except ValueError:
        raise ValueError(f"expected a date such as 2025-06-30, not '{excerpt(until)}'") from None


def _last_moment(until: date | None) -> float:
    if until is None:
        return math.inf
    if not isinstance(until, datetime):
        until = datetime.combine(until, time.max)
    return until.replace(tzinfo=until.tzinfo or UTC).timestamp()


def _import(target: StoreSource, entries: Pairs, until: date | None, counts: Collected) -> None:
    """Write the entries, and count each origin of which there is a capture among them.

    Bodies go to the store as they come. Captures wait on disk, so no answer changes until all
    the input has been read, and no capture is stored ahead of its body.
    """
    with opened(target, check=True) as store, scratch_database() as scratch:
        if isinstance(store, RedisStore):
            raise ValueError(
                f"cannot import into {store.name}, since what Redis holds expires; "
                "import into an SQLite file"
            )
        last = _last_moment(until)
        if until and any(time_in(*pair) > last for pair in _values_in(store)):
            raise ValueError(
                f"{store_name(target)} holds answers from after {until}, which would stay in "
                "force; import into a new store"
            )
        scratch.execute("CREATE TABLE waiting (key, value, origin)")
        for batch in _batches(_set_captures_aside(entries, scratch)):
            put_many(store, sorted(batch))

        query = "SELECT DISTINCT origin FROM waiting WHERE origin NOT NULL ORDER BY origin"
        scratch.execute("CREATE TABLE earlier (origin, fingerprint)")
        for (origin,) in scratch.execute(query):
            record = None
            with suppress(ValueError):  # it is damaged, and this import may mend it
                record = read_record(store, origin)
            fingerprint = _fingerprint(record) if record else ""
            scratch.execute("INSERT INTO earlier VALUES (?, ?)", [origin, fingerprint])
        try:
            for batch in _batches(scratch.execute("SELECT key, value FROM waiting ORDER BY key")):
                put_many(store, _joined(batch), merge_captures)
        except ValueError as error:
            raise ValueError(
                f"cannot add to the store, since {error}; copy what is sound into a new store "
                "with collect --from"
            ) from None
        for origin, fingerprint in scratch.execute("SELECT * FROM earlier"):
            try:
                count_origin(counts, _field(read_record(store, origin), fingerprint))
            except ValueError as error:
                counts.damaged.append(str(error))


def _set_captures_aside(entries: Pairs, scratch: Connection) -> Pairs:
    """Yield the bodies, and put the other entries into the table `waiting`."""
    for key, value in entries:
        if key.startswith(BODY_PREFIX):
            yield key, value
        else:
            scratch.execute("INSERT INTO waiting VALUES (?, ?, ?)", [key, value, origin_in(key)])


def _batches(pairs: Pairs) -> Iterator[Pairs]:
    batch, size = [], 0
    for key, value in pairs:
        batch.append((key, value))
        size += len(value)
        if len(batch) == _BATCH or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    yield batch


def _joined(pairs: Pairs) -> Pairs:
    """Merge the values of each key at once, which is quicker than one by one."""
    for key, group in groupby(pairs, itemgetter(0)):
        first, *others = {value for _, value in group}
        yield key, merge_captures(first, *others) if others else first


def _field(record: OriginRecord | None, earlier: str) -> str:
    """Return the field of `Collected` in which an origin counts, given its earlier fingerprint."""
    if record is None or is_unresolved(record, POLICY):
        return "unresolved"
    field = field_for(record)
    return "up_to_date" if field != "unreachable" and earlier == _fingerprint(record) else field


def _fingerprint(record: OriginRecord) -> str:
    """Return a text that changes if an origin's answer or its date does."""
    copy = record.copy and (record.copy.fetched, zlib.crc32(record.copy.body))
    return repr((record.latest.fetched, record.latest.status, copy))
