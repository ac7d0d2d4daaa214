"""The stored robots.txt files of many sites, behind one interface: a folder, a zip or a store.

Nothing here fetches or writes, and a stored copy is used whatever its age.
"""

import bz2
import copy
import hashlib
import math
import os
import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Final, cast
from zipfile import ZIP_BZIP2, ZIP_STORED, BadZipFile, ZipFile, ZipInfo, is_zipfile

from ._analysis import DEFAULT_PORTS, ascii_host, split_origin
from ._answers import (
    OUR_PREFIXES,
    Outcome,
    Policy,
    is_unresolved,
    origins_in,
    outcome_of,
    read_record,
    require_origin,
)
from ._io import files_in
from ._parsing import read_bytes
from ._ruleset import parse
from ._store import SharedStore, Store, StoreSource, is_server, is_store, open_store, store_name
from ._util import excerpt

StoredFiles = StoreSource | Mapping[str, bytes | str]

# `zipfile` expands all the LZMA data that one call asks for, so each call asks for little.
_ZIP_PIECE: Final = 4096


class Sites(AbstractContextManager["Sites"]):
    """An open collection of sites. `open_sites` makes one, and threads may share it."""

    @abstractmethod
    def names(self) -> Iterator[str]:
        """Yield the name of each site. Hidden files are left out."""

    @abstractmethod
    def outcome(self, name: str, policy: Policy) -> Outcome:
        """Return what to obey at the site of that name. Raise `ValueError` if it is damaged.

        A plain file has the status 200, and no `url` and no date in `fetched`.
        """

    @abstractmethod
    def lookup(self, origin: str, policy: Policy) -> tuple[str, Outcome] | None:
        """Return the name and the outcome of the site that covers an origin, or None.

        `origin` is a result of `origin_of`. A damaged site raises `ValueError`.
        """

    def count(self) -> int:
        """Return the number of sites."""
        return sum(1 for _ in self.names())

    @abstractmethod
    def stamp(self) -> str:
        """Return a text that changes when what `lookup` finds does, or "" if we cannot tell.

        Raise `ValueError` if `lookup` would have two files to choose from.
        """

    def close(self) -> None:
        """Let go of the files that were opened."""

    def __exit__(self, *_: object) -> None:
        self.close()


def holds_sites(path: str | os.PathLike[str]) -> bool:
    """Tell whether a path is a folder, a zip or a store, and so not a single robots.txt."""
    if is_server(path):  # even a mistyped URL, as only a store's errors hide passwords
        return not os.fspath(path).lower().startswith(("http:", "https:"))
    if os.path.isdir(path):
        return True
    if not os.path.isfile(path):
        return False  # looking into a pipe would use up its content
    return os.fspath(path).endswith(".zip") or is_store(path) or is_zipfile(path)


def open_sites(source: StoredFiles, *, check: bool = True) -> Sites:
    """Open a path, a mapping from file name to body, or whatever `Robots` took as `store=`.

    `check` has a store's file searched for damage first, which reads all of it.
    """
    if isinstance(source, Store):
        source = source.path
    if isinstance(source, str | os.PathLike):
        if not is_server(source) and os.path.isdir(source):
            return _Folder(Path(source))
        if not is_server(source) and not is_store(source):
            return _Zip(Path(source))
    elif not hasattr(source, "get"):
        kind = type(source).__name__
        raise TypeError(f"robots must be a path, a store or a mapping of files, not {kind}")
    elif _holds_files(source):
        return _Bodies(cast(Mapping[str, bytes | str], source))
    return _StoredRecords(cast(StoreSource, source), check)


def _holds_files(source: object) -> bool:
    """Tell a mapping from file name to body from one that has served as a store."""
    if isinstance(source, SharedStore) or not isinstance(source, Mapping):
        return False
    return not any(name.startswith(OUR_PREFIXES) for name in source)


def file_outcome(body: bytes, policy: Policy) -> Outcome:
    """Return the outcome for a plain file, which has no date and never expires."""
    rules = parse(body, dialect=policy.dialect, max_bytes=policy.max_bytes)
    return Outcome(rules, math.inf, 200, body=body)


def _host_and_port(name: str) -> tuple[str, int | None]:
    """Return the host in a file's name, and its port or None."""
    path = PurePosixPath(name)
    stem = path.parent.name if _is_in_mirror(path) else path.name
    # wget writes host:port, and host+port on Windows.
    with_port = re.fullmatch("(.+)[_:+]([0-9]{1,5})", stem)
    if with_port:
        return ascii_host(with_port[1]) or with_port[1], int(with_port[2])
    return ascii_host(stem) or stem, None


class _Files(Sites):
    """Files named `host`, `host_port`, `host/robots.txt` or `host:port/robots.txt`."""

    @abstractmethod
    def _body(self, name: str, limit: int) -> bytes: ...

    def outcome(self, name: str, policy: Policy) -> Outcome:
        return file_outcome(self._body(name, policy.read_limit), policy)

    def lookup(self, origin: str, policy: Policy) -> tuple[str, Outcome] | None:
        scheme, host, port = split_origin(origin)
        name = self._index.get((host, port))
        if name is None and port == DEFAULT_PORTS[scheme] and scheme != "ftp":
            name = self._index.get((host, None))
        return None if name is None else (name, self.outcome(name, policy))

    @cached_property
    def _index(self) -> dict[tuple[str, int | None], str]:
        index: dict[tuple[str, int | None], str] = {}
        for name in self.names():
            other = index.setdefault(_host_and_port(name), name)
            if other != name:
                raise ValueError(f"{excerpt(other)} and {excerpt(name)} are for the same host")
        return index


class _Folder(_Files):
    def __init__(self, path: Path) -> None:
        self._path = path.absolute()

    def names(self) -> Iterator[str]:
        names = files_in(self._path)
        return _robots_files([name for name in names if (self._path / name).is_file()])

    def stamp(self) -> str:
        return _digest((name, _changed(self._path / name)) for name in self._index.values())

    def _body(self, name: str, limit: int) -> bytes:
        try:
            with (self._path / name).open("rb") as file:
                return file.read(limit)
        except OSError as error:
            raise ValueError(f"cannot read {name} in {self._path}: {error.strerror}") from None


class _Zip(_Files):
    """Its members are read in bounded memory, by any thread or forked process."""

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self._open()
        self._members: dict[str, ZipInfo] = {}
        for member in self._zip.infolist():
            name = member.filename.replace("\\", "/")  # as some Windows tools write it
            first = self._members.setdefault(name, member)
            if (first.CRC, first.file_size) != (member.CRC, member.file_size):
                self.close()
                raise ValueError(f"{path} holds two different files named {excerpt(name)}")

    def names(self) -> Iterator[str]:
        return _robots_files([name for name in self._members if name and not name.endswith("/")])

    def stamp(self) -> str:
        return _digest((name, self._members[name].CRC) for name in self._index.values())

    def close(self) -> None:
        self._zip.close()

    def _open(self) -> None:
        try:
            self._zip = ZipFile(self._path)
        except BadZipFile:
            raise ValueError(f"{self._path} is neither a folder nor a zip nor a store") from None
        except (NotImplementedError, UnicodeError) as error:
            raise ValueError(f"cannot read the zip {self._path}: {error}") from None
        self._process = os.getpid()

    def _body(self, name: str, limit: int) -> bytes:
        if self._process != os.getpid():
            self._open()  # a forked process would share its parent's place in the file
        member = self._members[name]
        try:
            if member.compress_type == ZIP_BZIP2:
                return self._read_bzip2(member, limit)
            body = bytearray()
            with self._zip.open(member) as file:
                while len(body) < limit and (piece := file.read(_ZIP_PIECE)):
                    body += piece
            return bytes(body[:limit])
        except Exception as error:  # each compression method has its own kind
            raise ValueError(f"cannot read {name} in {self._path}: {error}") from None

    def _read_bzip2(self, member: ZipInfo, limit: int) -> bytes:
        """Expand the member ourselves: `zipfile` would turn a few bytes into gigabytes at once."""
        raw = copy.copy(member)
        raw.compress_type = ZIP_STORED
        raw.file_size = member.compress_size
        del raw.CRC  # it is that of the expanded data; bzip2 has a checksum of its own
        with self._zip.open(raw) as packed, bz2.open(packed) as file:
            return file.read(limit)


class _Bodies(_Files):
    def __init__(self, bodies: Mapping[str, bytes | str]) -> None:
        self._bodies = bodies

    def names(self) -> Iterator[str]:
        return iter(self._bodies)

    def stamp(self) -> str:
        _ = self._index  # refuses two files for one host
        return ""

    def _body(self, name: str, limit: int) -> bytes:
        return read_bytes(self._bodies[name], limit)


class _StoredRecords(Sites):
    """What `Robots` and `collect` keep in a store. A site's name is its origin."""

    def __init__(self, source: StoreSource, check: bool) -> None:
        self._store = open_store(source, readonly=True, check=check)
        self._is_ours = self._store is not source

    def names(self) -> Iterator[str]:
        if not isinstance(self._store, Mapping):
            raise TypeError(f"the sites in {store_name(self._store)} cannot be listed")
        return origins_in(self._store)

    def outcome(self, name: str, policy: Policy) -> Outcome:
        record = read_record(self._store, require_origin(name))
        if record is None:
            raise ValueError(f"nothing is stored for {name}")
        return outcome_of(policy, record)

    def lookup(self, origin: str, policy: Policy) -> tuple[str, Outcome] | None:
        record = read_record(self._store, origin)
        if record is None or is_unresolved(record, policy):
            return None
        return origin, outcome_of(policy, record)

    def stamp(self) -> str:
        if not isinstance(self._store, Store):
            return ""
        path = self._store.path.resolve()
        return _digest([_changed(path), _changed(Path(f"{path}-wal"))])

    def close(self) -> None:
        if self._is_ours and isinstance(self._store, SharedStore):
            self._store.close()


def _robots_files(names: list[str]) -> Iterator[str]:
    """Leave out hidden files, and the pages that wget saved beside a site's robots.txt."""
    mirrors = {path.parent for path in map(PurePosixPath, names) if _is_in_mirror(path)}
    for name in names:
        path = PurePosixPath(name)
        if any(part.startswith(".") for part in path.parts):
            continue
        is_page = not mirrors.isdisjoint(path.parents)
        if not is_page or (_is_in_mirror(path) and mirrors.isdisjoint(path.parent.parents)):
            yield name


def _is_in_mirror(path: PurePosixPath) -> bool:
    """Tell whether a path is `host/robots.txt`. A folder called "sites" names no host."""
    return path.name == "robots.txt" and bool(re.search("[.:]|^localhost", path.parent.name))


def _changed(path: Path) -> tuple[int, int] | None:
    """Return a file's size and time, or None if it is missing or, like a reader's -wal, empty."""
    try:
        facts = path.stat()
    except FileNotFoundError:
        return None
    return (facts.st_size, facts.st_mtime_ns) if facts.st_size else None


def _digest(facts: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for fact in facts:
        digest.update(ascii(fact).encode())
    return digest.hexdigest()[:32]
