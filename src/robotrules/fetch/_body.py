"""A response body, inflated and collected only up to a limit."""

import re
import zlib


class Body:
    """Raises `zlib.error` for what cannot be decoded.

    HTTP libraries inflate each chunk whole, a thousandfold or more, and let a cut stream pass.
    """

    def __init__(self, limit: int, content_encoding: str) -> None:
        self.data, self._limit = bytearray(), limit
        coding = content_encoding.lower()
        self._compressed = coding in ("gzip", "x-gzip", "deflate")
        if not self._compressed and re.search(r"gzip|deflate|\bbr\b|zstd|compress", coding):
            raise zlib.error(f"the body is encoded as {coding}, which was not asked for")
        self._inflater: zlib._Decompress | None = None

    def feed(self, chunk: bytes) -> bool:
        """Add raw bytes, and tell whether more are wanted."""
        while chunk and (room := self._limit - len(self.data)):
            if not self._compressed:
                self.data += chunk[:room]
                break
            if self._inflater and self._inflater.eof and not chunk.startswith(b"\x1f"):
                return False  # padding, not another gzip member
            if not self._inflater or self._inflater.eof:
                self._inflater = zlib.decompressobj(32 + zlib.MAX_WBITS)  # gzip or zlib header
            self.data += self._inflater.decompress(chunk, room)
            chunk = self._inflater.unused_data
        return len(self.data) < self._limit

    def finish(self) -> None:
        """Call this if the bytes ran out while more were wanted."""
        if self._inflater and not self._inflater.eof:
            raise zlib.error("the compressed body is cut short")
