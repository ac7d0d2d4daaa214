"""Opening users' files: unpacked on the way in, and packed and replaced whole on the way out."""

import io
import os
import secrets
import shutil
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import IO, Any, Final

from .._util import excerpt, is_utf16, needs_extra

Source = str | os.PathLike[str] | IO[bytes]

DRAFTS: Final = ".robotrules-*.tmp"  # what `replacing` leaves behind if it is killed
BOM: Final = "\ufeff"
LONGEST_LINE: Final = 64 * 1024 * 1024  # characters; a line of JSON may hold a whole book

# The ending of each compression, and the bytes that such a file can start with.
COMPRESSIONS: Final = {
    ".gz": (b"\x1f\x8b",),
    ".zst": (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"),  # pzstd starts with a skippable frame
    ".bz2": tuple(b"BZh%d" % level for level in range(1, 10)),
    ".xz": (b"\xfd7zXZ\0",),
}
COMPRESSIONS[".zstd"] = COMPRESSIONS[".zst"]
_WORKBOOK_STARTS: Final = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_BUFFER: Final = 8192


class DamageError(Exception):
    """A file cannot be read any further. The message says why, and does not name the file."""


class Input:
    """An open file or pipe. `stream` gives its bytes, unpacked if they are compressed.

    The first bytes tell the compression, so a pipe or a misnamed file is unpacked too.
    """

    def __init__(self, file: IO[bytes], name: str) -> None:
        self.name = name
        self._file = file
        self._start: int | None = None
        with suppress(OSError, AttributeError):  # a pipe has no position
            if file.seekable():
                self._start = file.tell()
        self._unpack()

    def _unpack(self) -> None:
        self.stream = io.BufferedReader(_Borrowed(self._file, self.name), _BUFFER)
        self._ending = compression_of(self.stream.peek())
        if self._ending:
            padding = b"\0" if self._ending in (".gz", ".xz") else b""
            unpacked = Unpacked(self.stream, self._ending, padding)
            self.stream = io.BufferedReader(_Borrowed(unpacked, self.name), _BUFFER)

    @property
    def can_rewind(self) -> bool:
        return self._start is not None

    def rewind(self) -> None:
        """Start `stream` again. Call this only if `can_rewind`."""
        self._file.seek(self._start or 0)
        self._unpack()

    def plain_file(self) -> IO[bytes] | None:
        """Return the file itself, if its content can be read in any order."""
        if self._start == 0 and not self._ending:
            return self._file
        return None

    def share_read(self) -> float | None:
        """Return how much of the file has been read, from 0 to 1. A pipe has no size."""
        with suppress(OSError, AttributeError, ZeroDivisionError):
            return self._file.tell() / os.fstat(self._file.fileno()).st_size
        return None

    def lines(self, limit: int = LONGEST_LINE) -> Iterator[str]:
        """Yield each line of UTF-8 as it is written. One of `limit` characters is an error."""
        start = self.stream.peek()
        if is_utf16(start):
            raise ValueError(f"{self.name} is UTF-16; save it as UTF-8")
        if start.startswith(_WORKBOOK_STARTS):
            raise ValueError(f"{self.name} is a workbook or a zip; save it as CSV, or unpack it")
        text = io.TextIOWrapper(self.stream, "utf-8", "surrogateescape", newline="")
        while line := text.readline(limit):
            if len(line) == limit:
                raise ValueError(f"{self.name} has a line of {limit:,} characters or more")
            yield line


class _Borrowed(io.RawIOBase):
    """Reads a stream without ever closing it. Damage is a `ValueError` with the file's name."""

    def __init__(self, stream: Any, name: str) -> None:
        # `read1` gives what has arrived, so that a slow pipe is not waited for.
        self._read = getattr(stream, "read1", stream.read)
        self._name = name

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._read(len(buffer))
        except DamageError as error:
            raise ValueError(f"cannot read {self._name}: {error}") from None
        buffer[: len(data)] = data
        return len(data)


class Unpacked:
    """The content of a compressed file, which may have several parts with `padding` between them.

    `bz2.open`, `lzma.open` and warcio would take a damaged later part for the end of the file.
    """

    def __init__(self, file: io.BufferedIOBase, ending: str, padding: bytes = b"") -> None:
        self.part = 0
        """The number of the part that is being read."""
        self.garbled_part: int | None = None
        self._file = file
        self._padding = padding
        self._new, self._error = _decompressor_for(ending)
        self._decompressor = self._new()

    def read(self, size: int) -> bytes:
        """Return up to `size` bytes, all of one part, or raise `DamageError`."""
        data = getattr(self._decompressor, "unconsumed_tail", b"")  # only zlib hands input back
        while True:
            if self._decompressor.eof:
                data = self._decompressor.unused_data
                while not (data := data.lstrip(self._padding)):
                    if not (data := self._file.read1()):
                        return b""
                self.part += 1
                self._decompressor = self._new()
            try:
                if unpacked := self._decompressor.decompress(data, size):
                    return bytes(unpacked)
            except self._error:
                self.garbled_part = self.part
                raise DamageError("its compressed data is garbled") from None
            if not self._decompressor.eof and not (data := self._file.read1()):
                raise DamageError("it is cut short")


@contextmanager
def reading(source: Source) -> Iterator[Input]:
    """Open a path or a binary stream. A stream stays open afterwards."""
    if isinstance(source, bytes | io.TextIOBase):
        raise TypeError('expected a path or a binary file, such as open(path, "rb")')
    if not isinstance(source, str | os.PathLike):
        yield Input(source, name_of(source))
        return
    if os.path.isdir(source):
        raise ValueError(f"{name_of(source)} is a folder; give its files one at a time")
    with open(source, "rb") as file:
        yield Input(file, name_of(source))


@contextmanager
def writing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """As `replacing`, and compress as the name ends. The same content gives the same bytes."""
    ending = Path(path).suffix.lower()
    with ExitStack() as stack:
        file = stack.enter_context(replacing(path))
        if ending in COMPRESSIONS:
            file = stack.enter_context(_packer(ending, file))
            file.write(b"")  # else an empty .zst would have no frame, and be no valid file
        yield file


def name_of(source: object) -> str:
    """Return what a message calls a path or a stream."""
    if not isinstance(source, str | os.PathLike):
        source = getattr(source, "name", None)
    if isinstance(source, str | os.PathLike):
        return excerpt(str(os.fspath(source)), 300)
    return "the input"


def compression_of(start: bytes) -> str | None:
    """Return the ending of the compression that a file's first bytes show."""
    for ending, starts in COMPRESSIONS.items():
        if start.startswith(starts):
            return ending
    return None


def zstd() -> Any:
    """Return the Zstandard module: the standard library's, or before Python 3.14 its backport."""
    try:
        if sys.version_info >= (3, 14):
            return import_module("compression.zstd")
        return import_module("backports.zstd")
    except ImportError:
        raise ImportError(needs_extra("Zstandard (.zst)", "zstd")) from None


def _decompressor_for(ending: str) -> tuple[Callable[[], Any], type[Exception]]:
    """Return what makes the decompressor for one part, and the error that garbled data raises."""
    if ending == ".gz":
        return partial(zlib.decompressobj, 16 + zlib.MAX_WBITS), zlib.error
    if ending == ".bz2":
        return import_module("bz2").BZ2Decompressor, OSError
    if ending == ".xz":
        return import_module("lzma").LZMADecompressor, import_module("lzma").LZMAError
    # Large datasets are packed with --long=31, which the library refuses by default.
    window = zstd().DecompressionParameter.window_log_max
    return partial(zstd().ZstdDecompressor, options={window: window.bounds()[1]}), zstd().ZstdError


def _packer(ending: str, file: IO[bytes]) -> Any:
    if ending == ".gz":
        # With no name and no time in the header, the output depends on the content alone.
        return import_module("gzip").GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0)
    if ending in (".bz2", ".xz"):
        return import_module({".bz2": "bz2", ".xz": "lzma"}[ending]).open(file, "wb")
    # The zstd program adds a checksum by default, but the library does not.
    return zstd().open(file, "wb", options={zstd().CompressionParameter.checksum_flag: 1})


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Open a new file, which takes the place of `path` if the block ends without an error."""
    is_special = os.path.exists(path) and not os.path.isfile(path)
    if is_special or os.fspath(path).startswith(("/dev/std", "/dev/fd/")):
        with open(path, "wb") as device:  # a pipe or /dev/stderr cannot be replaced
            yield device
        return
    target = Path(os.path.realpath(path))
    draft = target.with_name(DRAFTS.replace("*", secrets.token_hex(6)))
    try:
        file = draft.open("xb")
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    try:
        with file:
            if target.exists():
                _copy_owner_and_mode(target, draft)
            yield file
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _copy_owner_and_mode(old: Path, new: Path) -> None:
    """Keep the owner and the mode, so that a web server, say, can still read the file."""
    if hasattr(os, "chown"):
        status = old.stat()
        # Only root may give a file away, but others may still set its group.
        with suppress(OSError):
            os.chown(new, -1, status.st_gid)
            os.chown(new, status.st_uid, -1)
    shutil.copymode(old, new)


def is_same_file(path: str | os.PathLike[str], other: Source) -> bool:
    """Tell whether a path names the same regular file as another path or an open stream."""
    try:
        facts = os.stat(other if isinstance(other, str | os.PathLike) else other.fileno())
        return os.path.isfile(path) and os.path.samestat(os.stat(path), facts)
    except OSError:
        return False


def files_in(folder: Path, above: tuple[Path, ...] = ()) -> list[str]:
    """Return the sorted relative names of all files but the hidden ones. Links are followed."""
    if folder.resolve() in above:
        raise ValueError(f"{name_of(folder)} is a link to a folder that holds it")
    names = []
    for path in folder.iterdir():
        if path.name.startswith("."):
            continue
        if path.is_dir():
            names += [f"{path.name}/{name}" for name in files_in(path, (*above, folder.resolve()))]
        else:
            names.append(path.name)
    return sorted(names)
