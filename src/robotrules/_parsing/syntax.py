"""How each dialect turns a body into lines. `_matching.dialects` has how it matches."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Final

from .._model import Dialect
from .._util import decode, encode

MAX_BYTES: Final = 2 * 1024 * 1024
GOOGLE_MAX_LINE: Final = 16_663

_lone_returns: Final = re.compile(rb"\r(?!\n)")
_match_start_of_bom: Final = re.compile(rb"(?:\xef(?:\xbb\xbf?)?)?").match


@dataclass(frozen=True, slots=True)
class Syntax:
    """The choices that a dialect makes for the tokenizer and the builder."""

    max_bytes: int
    split_lines: Callable[[bytes], list[str]]
    spaces: str | None
    """What is trimmed from keys and values. None is all of Unicode's white space."""
    forgiving: bool
    """Whether to read what real files need and Google's parser does not read."""
    keeps_empty_rules: bool
    blank_ends_group: bool = False


def _split_lines(data: bytes) -> list[str]:
    # Only CR, LF and CRLF end a line (RFC 9309, 2.2); str.splitlines knows more line ends.
    if b"\r" in data:
        data = _lone_returns.sub(b"\n", data).replace(b"\r", b"")
    return decode(data.removeprefix(BOM_UTF8)).split("\n")


def _split_lines_as_google(data: bytes) -> list[str]:
    """Skip any start of a byte-order mark, and cut each line at a NUL and at a fixed length."""
    bom = _match_start_of_bom(data)
    assert bom  # the expression also matches an empty text
    lines = re.split(rb"\r\n?|\n", data[bom.end() :])
    return [decode(line[:GOOGLE_MAX_LINE].partition(b"\0")[0]) for line in lines]


_STANDARD: Final = Syntax(
    MAX_BYTES, _split_lines, spaces=None, forgiving=True, keeps_empty_rules=False
)
_GOOGLE: Final = Syntax(
    500 * 1024, _split_lines_as_google, spaces=" \t\v\f", forgiving=False, keeps_empty_rules=True
)

SYNTAX: Final = {
    Dialect.STANDARD: _STANDARD,
    Dialect.GOOGLE: _GOOGLE,
    Dialect.PARAGRAPH: replace(_STANDARD, blank_ends_group=True),
    Dialect.FIRST_MATCH: _STANDARD,
}


def size_limit(dialect: Dialect) -> int:
    """Return the number of bytes that a dialect reads by default."""
    return SYNTAX[dialect].max_bytes


def source_lines(body: bytes | str, dialect: Dialect, max_bytes: int | None = None) -> list[str]:
    """Return the lines of a body as `parse` reads them, line 1 at index 1."""
    data, _ = read_body(body, size_limit(dialect) if max_bytes is None else max_bytes)
    return ["", *SYNTAX[dialect].split_lines(data)]


def read_body(body: bytes | str, max_bytes: int) -> tuple[bytes, bool]:
    """Return the whole lines within a body's first `max_bytes`, and whether there was more."""
    data = read_bytes(body, max_bytes + 1)  # one byte more shows whether anything is cut
    if len(data) > max_bytes:
        # The line that is cut is dropped: half a pattern would match more than the whole.
        return data[: max(data.rfind(b"\n"), data.rfind(b"\r"), 0)], True
    return data, False


def read_bytes(body: bytes | str, size: int) -> bytes:
    """Return at most the first `size` bytes of a body."""
    if isinstance(body, (bytes, bytearray, memoryview)):
        return bytes(body[:size])
    if isinstance(body, str):
        return encode(body[:size])[:size]
    raise TypeError(
        f"body must be bytes or str, not {type(body).__name__}; pass the file's content, "
        "such as path.read_bytes() or response.content"
    )
