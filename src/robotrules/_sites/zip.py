"""A zip file whose members are read in bounded memory, by any thread or forked process."""

import bz2
import copy
import os
from pathlib import Path
from typing import IO, Final
from zipfile import ZIP_BZIP2, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from .._util import excerpt

# `zipfile` expands all the LZMA data that one call asks for, so each call asks for little.
_PIECE: Final = 4096


class Zip:
    """`members` has each file once, by its name with forward slashes."""

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self._name = str(path)
        self._open()
        self.members: dict[str, ZipInfo] = {}
        for member in self._zip.infolist():
            name = member.filename.replace("\\", "/")  # as some Windows tools write it
            if not name or name.endswith("/"):
                continue
            first = self.members.setdefault(name, member)
            if (first.CRC, first.file_size) != (member.CRC, member.file_size):
                self.close()
                raise ValueError(f"{self._name} holds two different files named {excerpt(name)}")

    def read(self, name: str, limit: int) -> bytes:
        """Return the first `limit` bytes of a member."""
        if self._process != os.getpid():
            self._open()  # a forked process would share its parent's place in the file
        member = self.members[name]
        try:
            if member.compress_type == ZIP_BZIP2:
                return self._read_bzip2(member, limit)
            with self._zip.open(member) as file:
                return _read_in_pieces(file, limit)
        except Exception as error:  # each compression method has its own kind
            raise ValueError(f"cannot read {name} in {self._name}: {error}") from None

    def close(self) -> None:
        self._zip.close()

    def _open(self) -> None:
        try:
            self._zip = ZipFile(self._path)
        except BadZipFile:
            raise ValueError(f"{self._name} is neither a folder nor a zip nor a store") from None
        except (NotImplementedError, UnicodeError) as error:
            raise ValueError(f"cannot read the zip {self._name}: {error}") from None
        self._process = os.getpid()

    def _read_bzip2(self, member: ZipInfo, limit: int) -> bytes:
        """Expand the member ourselves: `zipfile` would turn a few bytes into gigabytes at once."""
        raw = copy.copy(member)
        raw.compress_type = ZIP_STORED
        raw.file_size = member.compress_size
        del raw.CRC  # it is that of the expanded data; bzip2 has a checksum of its own
        with self._zip.open(raw) as packed, bz2.open(packed) as file:
            return file.read(limit)


def _read_in_pieces(file: IO[bytes], limit: int) -> bytes:
    body = bytearray()
    while len(body) < limit:
        piece = file.read(_PIECE)
        if not piece:
            break
        body += piece
    return bytes(body[:limit])
