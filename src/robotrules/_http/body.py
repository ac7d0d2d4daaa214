"""A response body, collected and decoded only up to a limit.

This is not left to the HTTP libraries. httpx inflates each chunk whole, a thousandfold for
each layer of gzip, and a stream that is cut short would pass for a whole file.
"""

import io
import re
import zlib
from typing import Final

from .._io import zstd
from .._util import needs_extra

_INFLATABLE: Final = ("gzip", "x-gzip", "deflate")
_CODINGS: Final = (*_INFLATABLE, "br", "zstd", "compress", "x-compress", "dcb", "dcz")
_MAX_LAYERS: Final = 3
_GZIP_MAGIC: Final = b"\x1f\x8b"
_STEP: Final = 4096  # zlib copies the input that is left at the end of each gzip member


class Body:
    """Collects up to `limit` decoded bytes. Raises `zlib.error` for what cannot be decoded.

    `data` is ready once `feed` has returned false, or `finish` has been called. Our own requests
    ask for gzip alone. Another crawler's may have asked for Brotli or zstd: `archived` admits
    those, and a missing library then raises `ImportError`.
    """

    def __init__(self, limit: int, content_encoding: str, *, archived: bool = False) -> None:
        self.data = b""
        self._limit = limit
        self._raw = bytearray()
        self._layers = codings_in(content_encoding)
        admitted = set(_INFLATABLE)
        if archived:
            admitted |= {"br", "zstd"}
        if len(self._layers) > _MAX_LAYERS or not admitted.issuperset(self._layers):
            raise zlib.error(f"the body is encoded as {content_encoding}, which was not asked for")
        self._raw_limit = limit
        if self._layers:
            self._raw_limit = 2 * limit + 2**16  # compression can make data a little longer

    def feed(self, chunk: bytes) -> bool:
        """Add raw bytes, and tell whether more are wanted."""
        self._raw += chunk[: self._raw_limit - len(self._raw)]
        if len(self._raw) < self._raw_limit:
            return True
        self.finish()
        return False

    def finish(self) -> None:
        """Decode what was fed. Call this if the bytes ran out while more were wanted."""
        data = bytes(self._raw)
        for coding in reversed(self._layers[1:]):
            data = _undo(coding, data, self._raw_limit)
        if self._layers:
            data = _undo(self._layers[0], data, self._limit)
        self.data = data


def codings_in(content_encoding: str) -> list[str]:
    """Return the compressions that a header names, in the order in which they were applied."""
    # Other words are ignored: servers send "identity", "none" and even "utf-8".
    return [word for word in re.split(r"[\s,;]+", content_encoding.lower()) if word in _CODINGS]


def _undo(coding: str, data: bytes, limit: int) -> bytes:
    if coding == "br":
        return _undo_brotli(data, limit)
    if coding == "zstd":
        return _undo_zstd(data, limit)
    return _inflate(data, limit)


def _undo_brotli(data: bytes, limit: int) -> bytes:
    try:
        import brotli

        _ = brotli.Decompressor.can_accept_more_data  # before 1.2, its output has no bound
    except (ImportError, AttributeError):
        raise ImportError(needs_extra("a body in Brotli", "warc")) from None
    decoder = brotli.Decompressor()
    try:
        result: bytes = decoder.process(data, output_buffer_limit=limit)
    except brotli.error:
        raise zlib.error("the body is no valid Brotli") from None
    if len(result) < limit and not decoder.is_finished():
        raise zlib.error("the compressed body is cut short")
    return result[:limit]


def _undo_zstd(data: bytes, limit: int) -> bytes:
    library = zstd()
    try:
        with library.open(io.BytesIO(data)) as file:
            return bytes(file.read(limit))
    except (library.ZstdError, EOFError):
        raise zlib.error("the body is cut short, or no valid zstd") from None


def _inflate(data: bytes, limit: int) -> bytes:
    """Undo one layer of gzip, zlib or raw deflate, stopping at `limit` bytes."""
    result = bytearray()
    position = 0
    while position < len(data):
        inflater = zlib.decompressobj(_window_bits(data[position : position + 2]))
        while not inflater.eof:
            piece = data[position : position + _STEP]
            if not piece:
                raise zlib.error("the compressed body is cut short")
            result += inflater.decompress(piece, limit - len(result))
            if len(result) == limit:
                return bytes(result)
            position += len(piece) - len(inflater.unused_data)
        if not data.startswith(_GZIP_MAGIC[:1], position):
            break  # what follows is padding, not another gzip member
    return bytes(result)


def _window_bits(start: bytes) -> int:
    """Name the format to zlib. Some servers send "deflate" bare (RFC 9110, 8.4.1.2)."""
    if start == _GZIP_MAGIC:
        return 16 + zlib.MAX_WBITS
    has_zlib_header = start[0] & 0x0F == zlib.DEFLATED and int.from_bytes(start) % 31 == 0
    if has_zlib_header:  # RFC 1950, 2.2
        return zlib.MAX_WBITS
    return -zlib.MAX_WBITS
