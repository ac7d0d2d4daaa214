"""A store in an SQLite file.

Format 1 is the table `records`. Format 2 is the same with imported captures among its keys: a
release that would overlook those refuses the file.

The table `turns_1`, for short-lived values, is made when it is first needed.
"""

import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Final

from .database import Database
from .shared import Expiring, SharedStore, Step, StoreLike, T, is_server, require_pair, take_step

ARCHIVE_PREFIX: Final = "robotrules-archive:"  # of the keys of imported captures

Pairs = Iterable[tuple[str, bytes]]
Combine = Callable[[bytes, bytes], bytes]

_KEYS_PER_QUERY: Final = 1000
_SWEEP_SECONDS: Final = 60.0

# The key is compared once more in the table: a damaged index may lead to another key's row.
_GET: Final = """
    SELECT key = ? AND typeof(value) = 'blob', value FROM records NOT INDEXED
    WHERE rowid = (SELECT rowid FROM records WHERE key = ?)
"""
_WRONG_TYPES: Final = """
    SELECT 'a key or a value is of the wrong type' FROM records
    WHERE typeof(key) != 'text' OR typeof(value) != 'blob' LIMIT 1
"""
_CREATE_TURNS: Final = """
    CREATE TABLE IF NOT EXISTS turns_1
    (key TEXT PRIMARY KEY, written REAL, keep REAL, offset REAL, value BLOB) WITHOUT ROWID
"""


class Store(SharedStore):
    """A mapping from `str` to `bytes` in an SQLite file on a local disk.

    Threads and processes may share a store, also by `fork` or pickle. A write that has
    returned survives the death of the process. Keys come in sorted order.

    Args:
        path: The file. It is created if it is missing or empty.
        readonly: Whether only to read. The file must then be a store already.
        check: Whether to search the whole file for damage, which could hide keys. By default a
            reader does so now, and a writer when it first lists or counts the keys. A reader's
            pickled copy does not repeat the search.

    Raises:
        ValueError: The file is no store, or one of a later format. It is left as it is.
        OSError: The file is damaged, or cannot be read or written. Any method may raise this.
    """

    def __init__(
        self, path: str | os.PathLike[str], *, readonly: bool = False, check: bool | None = None
    ) -> None:
        if is_server(path):  # not repeated, as it may hold a password
            raise ValueError(
                "the store's name is neither a path nor a Redis URL, which is text that starts "
                "with redis://, rediss:// or unix://"
            )
        self.path = Path(path).absolute()
        self.readonly = readonly
        self._database = Database(path, readonly)
        self._needs_check = check is not False
        self._has_turns = False
        self._sweep_at = 0.0
        self._database.rows("SELECT 1")  # refuse a wrong file now, not at its first use
        if check or readonly:
            self._check()

    def __getitem__(self, key: str) -> bytes:
        if rows := self._database.rows(_GET, [key, key]):
            return self._sound_value(key, rows[0])
        raise KeyError(key)

    def __setitem__(self, key: str, value: bytes) -> None:
        self._put_many([(key, value)], None)

    def __delitem__(self, key: str) -> None:
        with self._database.writing() as database:
            if not database.execute("DELETE FROM records WHERE key = ?", [key]).rowcount:
                raise KeyError(key)

    def __iter__(self) -> Iterator[str]:
        self._check()
        # Keys are read in batches, so that the caller may use the store between two of them.
        query = "SELECT key FROM records WHERE key >= ? ORDER BY key LIMIT ?"
        start = ""
        while True:
            keys = [key for (key,) in self._database.rows(query, [start, _KEYS_PER_QUERY + 1])]
            yield from keys[:_KEYS_PER_QUERY]
            if len(keys) <= _KEYS_PER_QUERY:
                return
            start = keys[-1]

    def __len__(self) -> int:
        self._check()
        return int(self._database.rows("SELECT count(*) FROM records")[0][0])

    def _put_many(self, items: Pairs, combine: Combine | None) -> None:
        pairs = list(items)  # before the lock, as making them may read the store
        with self._database.writing() as database:
            if any(str(key).startswith(ARCHIVE_PREFIX) for key, _ in pairs):
                database.execute("PRAGMA user_version = 2")
            for key, value in pairs:
                require_pair(key, value)
                if combine and (rows := database.execute(_GET, [key, key]).fetchall()):
                    value = combine(self._sound_value(key, rows[0]), value)
                database.execute("INSERT OR REPLACE INTO records VALUES (?, ?)", [key, value])

    def _transact(self, key: str, step: Step[T]) -> T:
        # A step that writes nothing waits for no lock.
        new, result = take_step(step, *self._entry(self._database.rows, key))
        if new is None:
            return result
        with self._database.writing() as database:
            found = self._entry(lambda *query: database.execute(*query).fetchall(), key)
            new, result = take_step(step, *found)
            if new is not None:
                self._put_entry(database, key, new)
        return result

    def close(self) -> None:
        self._database.close()

    def __repr__(self) -> str:
        return f"Store({str(self.path)!r}, readonly={self.readonly})"

    def __getstate__(self) -> tuple[str, bool]:
        return str(self.path), self.readonly

    def __setstate__(self, state: tuple[str, bool]) -> None:
        path, readonly = state
        Store.__init__(self, path, readonly=readonly, check=False if readonly else None)

    def _entry(self, ask: Callable[..., list[Any]], key: str) -> tuple[Expiring | None, float]:
        """Return a key's short-lived value, and the time just after it was read."""
        if not self._has_turns:
            self._has_turns = bool(ask("SELECT 1 FROM sqlite_master WHERE name = 'turns_1'"))
        rows = []
        if self._has_turns:
            rows = ask("SELECT written, keep, offset, value FROM turns_1 WHERE key = ?", [key])
        clock = time.monotonic()
        if rows and not _has_expired(Expiring(*rows[0]), clock):
            return Expiring(*rows[0]), clock
        return None, clock

    def _put_entry(self, database: sqlite3.Connection, key: str, entry: Expiring) -> None:
        if not self._has_turns:
            database.execute(_CREATE_TURNS)
        if entry.written >= self._sweep_at:
            rows = database.execute("SELECT * FROM turns_1").fetchall()
            over = [row[:1] for row in rows if _has_expired(Expiring(*row[1:]), entry.written)]
            database.executemany("DELETE FROM turns_1 WHERE key = ?", over)
            self._sweep_at = entry.written + _SWEEP_SECONDS
        database.execute("INSERT OR REPLACE INTO turns_1 VALUES (?, ?, ?, ?, ?)", [key, *entry])

    def _check(self) -> None:
        """Search the file for damage, once. `quick_check` would miss a changed key."""
        if not self._needs_check:
            return
        for query in "PRAGMA integrity_check(1)", _WRONG_TYPES:
            for (finding,) in self._database.rows(query):
                if finding != "ok":
                    self.close()
                    raise self._database.damaged(finding.splitlines()[-1])
        self._needs_check = False

    def _sound_value(self, key: str, row: tuple[bool, bytes]) -> bytes:
        is_sound, value = row
        if not is_sound:
            raise self._database.damaged(f"at {key}")
        return value


def put_many(store: StoreLike, items: Pairs, combine: Combine | None = None) -> None:
    """Write pairs of key and value. Where a key has a value, write `combine(stored, new)`.

    An SQLite file takes all or none, and loses nothing that another worker writes meanwhile.
    """
    if isinstance(store, Store):
        store._put_many(items, combine)
        return
    for key, value in items:
        stored = store.get(key)
        store[key] = combine(stored, value) if combine and isinstance(stored, bytes) else value


def _has_expired(entry: Expiring, clock: float) -> bool:
    """`clock` is `time.monotonic`, which a machine's processes share and nobody can set."""
    if clock < entry.written:
        return clock > entry.keep  # the clock began anew at a reboot since then
    return clock > entry.written + entry.keep
