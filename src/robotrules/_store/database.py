"""The connection to a store's SQLite file, for threads, forks and readers without write access.

The file is in write-ahead mode, and marked as ours by its application id.
"""

import errno
import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Lock
from typing import Any, Final
from weakref import WeakSet

from .._util import excerpt, printable

_APPLICATION_ID: Final = int.from_bytes(b"RbRl")
_FORMATS: Final = (1, 2)
_LOCK_TIMEOUT: Final = 60.0  # seconds to wait for another process's write
_READ_TRIES: Final = 200
_FILE_TIME_STEP: Final = 0.02  # two writes within so many seconds may leave one file time
# UnicodeDecodeError comes from SQLite's message about a damaged schema, which quotes its bytes.
_ERRORS: Final = (sqlite3.Error, UnicodeDecodeError)


class Database:
    """Connects when it is used, and turns each of SQLite's errors into an `OSError`."""

    def __init__(self, path: str | os.PathLike[str], readonly: bool) -> None:
        self._file = Path(os.path.realpath(path))  # SQLite's own files lie beside a link's target
        self._readonly = readonly
        self._name = printable(os.fspath(path))
        self._connection: sqlite3.Connection | None = None
        self._frozen_at: object = None  # the file's state, while it is read without locks
        self._lock = Lock()
        with _registry_lock:
            _databases.add(self)

    def rows(self, query: str, values: Sequence[object] = ()) -> list[Any]:
        """Run a query that only reads. Run it again if a writer may have spoilt the answer."""
        with self._lock:
            for _ in range(_READ_TRIES):
                try:
                    rows = self._connected().execute(query, values).fetchall()
                    if not self._was_disturbed():
                        return rows
                except _ERRORS as error:
                    if self._readonly and _lacks_own_files(error):
                        time.sleep(0.01)  # a writer may be making or removing them
                    elif not self._was_disturbed():
                        raise self._failure(error) from error
                self._disconnect()
        raise OSError(
            f"cannot read the store {self._name} without write access: it keeps changing, or its "
            "-wal file has no -shm file beside it; copy the two files to a folder of your own"
        )

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """Make the block one transaction, which no other writer can interrupt."""
        with self._lock:
            try:
                with self._connected() as database:
                    database.execute("BEGIN IMMEDIATE")
                    yield database
            except _ERRORS as error:
                raise self._failure(error) from error

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def damaged(self, finding: str) -> OSError:
        return OSError(
            f"the store {self._name} is damaged ({excerpt(finding)}); "
            "restore a copy of it, or fill a new one"
        )

    def _failure(self, error: Exception) -> OSError:
        if type(error) in (sqlite3.DatabaseError, UnicodeDecodeError):
            return self.damaged(str(error))
        return OSError(f"cannot use the store {self._name}: {printable(str(error))}")

    def _was_disturbed(self) -> bool:
        return self._frozen_at is not None and self._frozen_at != _state_at_rest(self._file)

    def _connected(self) -> sqlite3.Connection:
        if self._connection is None:
            self._connection = self._open()
        return self._connection

    def _open(self) -> sqlite3.Connection:
        if self._readonly and not self._file.exists():
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), self._name)
        is_new = not self._file.exists() or (self._file.is_file() and not self._file.stat().st_size)
        if (self._readonly or not is_new) and not is_store(self._file):
            raise ValueError(f"{self._name} is not a robotrules store")
        if self._readonly:
            database = self._connect_to_read()
        else:
            database = _connect(self._file, "mode=rwc")
        try:
            if self._readonly:
                database.execute("PRAGMA query_only = ON")
            elif not _pragma(database, "application_id"):
                _create(database)
            version = _pragma(database, "user_version")
            if version not in _FORMATS:
                raise ValueError(f"{self._name} is a store of format {version}; upgrade robotrules")
            if not self._readonly:
                _write_ahead(database)
        except BaseException:
            database.close()
            raise
        return database

    def _connect_to_read(self) -> sqlite3.Connection:
        self._frozen_at = None
        # SQLite keeps two files beside a database in use. Only "rw" removes them afterwards.
        if os.access(self._file, os.W_OK) and os.access(self._file.parent, os.W_OK):
            return _connect(self._file, "mode=rw")
        # "ro" needs the two that a writer made. "immutable" does without them, but takes no
        # lock, so `rows` watches for a writer.
        state = _state_at_rest(self._file)
        if state is None:
            return _connect(self._file, "mode=ro")
        time.sleep(_FILE_TIME_STEP)
        self._frozen_at = state
        return _connect(self._file, "mode=ro&immutable=1")

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close()
        self._connection = None

    @staticmethod
    def _before_fork() -> None:
        """Close every connection: SQLite forbids carrying one into a child process."""
        _registry_lock.acquire()
        for database in list(_databases):
            database._lock.acquire()
            _held_for_fork.append(database)
            database._disconnect()

    @staticmethod
    def _after_fork() -> None:
        while _held_for_fork:
            _held_for_fork.pop()._lock.release()
        _registry_lock.release()

    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
        )


_databases: Final[WeakSet[Database]] = WeakSet()
_held_for_fork: Final[list[Database]] = []
_registry_lock: Final = Lock()


def is_store(path: str | os.PathLike[str]) -> bool:
    """Tell whether `path` is a store, of any format version. This changes and creates nothing."""
    file = Path(path).absolute()
    if not file.is_file():
        return False
    # SQLite reads the header for us: closing a file of our own would drop the locks that
    # this process holds on the database.
    try:
        with closing(_connect(file, "mode=ro&immutable=1")) as database:
            database.execute("PRAGMA writable_schema = ON")  # tolerates a write under way
            return _pragma(database, "application_id") == _APPLICATION_ID
    except sqlite3.OperationalError as error:
        raise OSError(f"cannot read {printable(os.fspath(path))}: {error}") from error
    except sqlite3.DatabaseError:
        return False


@contextmanager
def scratch_database() -> Iterator[sqlite3.Connection]:
    """Open a database for what need not fit in memory. Its file goes away with the process."""
    try:
        with closing(sqlite3.connect("")) as database:
            yield database
    except sqlite3.OperationalError as error:
        raise OSError(
            f"cannot use a temporary file; set TMPDIR to a larger disk: {error}"
        ) from None


def _lacks_own_files(error: Exception) -> bool:
    """Tell whether a reader failed because it may not make SQLite's -wal and -shm files."""
    name = getattr(error, "sqlite_errorname", "")
    return name.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY"))


def _state_at_rest(file: Path) -> tuple[int, int, int] | None:
    """Return what changes when a database is written, or None if a writer has it open."""
    if os.path.exists(f"{file}-wal"):
        return None
    facts = file.stat()
    return facts.st_ino, facts.st_size, facts.st_mtime_ns


def _connect(path: Path, options: str) -> sqlite3.Connection:
    return sqlite3.connect(
        f"{path.as_uri()}?{options}",
        uri=True,
        timeout=_LOCK_TIMEOUT,
        isolation_level=None,
        check_same_thread=False,
    )


def _pragma(database: sqlite3.Connection, name: str) -> int:
    return int(database.execute(f"PRAGMA {name}").fetchall()[0][0])


def _create(database: sqlite3.Connection) -> None:
    """Lay out an empty file. Another process may be doing the same."""
    with database:
        database.execute("BEGIN IMMEDIATE")
        database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        database.execute("PRAGMA user_version = 1")
        database.execute("CREATE TABLE IF NOT EXISTS records (key TEXT PRIMARY KEY, value BLOB)")


def _write_ahead(database: sqlite3.Connection) -> None:
    """Let readers work beside a writer, and a write return before the disk has it."""
    deadline = time.monotonic() + _LOCK_TIMEOUT
    while True:
        try:
            database.execute("PRAGMA journal_mode = WAL")
            database.execute("PRAGMA synchronous = NORMAL")
            return
        except sqlite3.OperationalError as error:
            # SQLite does not wait for this lock by itself.
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
