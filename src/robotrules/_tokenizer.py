"""The grammar of a line (RFC 9309, 2.2), as regular expressions over bytes.

`prepare` puts a LF before every line, and every expression starts with that LF. A search
therefore hops from line to line, and finds one kind of line without Python looking at
the others. No repeat gives back what it took, so the time is linear in the file.
Each expression for a directive captures (key, value), both still to be trimmed.
"""

import re
from collections.abc import Iterator
from typing import Final

from ._text import decode

Token = tuple[int, str, str]
"""Line number, key and value."""

ASCII_SPACES: Final = " \t\v\f"
SPACES: Final = ASCII_SPACES + "".join(
    map(chr, [0x85, 0xA0, 0x1680, *range(0x2000, 0x200B), 0x2028, 0x2029, 0x202F, 0x205F, 0x3000])
)

# A key counts if it starts with one of these, as in Google's parser.
_AGENT_KEYS: Final = rb"user(?:-?agent| agent(?=[^:#\n]*+:))"
_RULE_KEYS: Final = rb"disallow|allow|dissallow|dissalow|disalow|diasllow|disallaw"
_RECORD_KEYS: Final = {
    "sitemap": "site-?map",
    "crawl-delay": "crawl?[-_ ]?del[ae]y",
    "request-rate": "request[-_ ]?rate",
    "visit-time": "visit[-_ ]?time",
    "host": r"host\b(?!-)",
    "clean-param": "clean-param",
    "noindex": "no-?index",
    "content-usage": r"content-usage\b(?!-)",
    "content-signal": r"content-signal\b(?!-)",
    "license": r"license\b(?!-)",
}
_match_record_key: Final = re.compile(
    "|".join(f"({key})" for key in _RECORD_KEYS.values()), re.IGNORECASE | re.ASCII
).match
_KINDS: Final = tuple(_RECORD_KEYS)


class Grammar:
    """The kinds of line. A `forgiving` grammar takes more than Google's parser does."""

    def __init__(self, *, forgiving: bool) -> None:
        pad = rb"[ \t\v\f]*+"
        gap = rb"[^ \t:#\n]*+(?=[ \t]++%b)"
        word = rb"[^ \t:#\n]++"
        agent_keys = _AGENT_KEYS
        self.spaces = ASCII_SPACES
        if forgiving:
            self.spaces = SPACES
            wide = b"|".join(space.encode() for space in self.spaces if not space.isascii())
            pad += rb"(?:(?=[\xc2-\xe3])(?:(?:%b)%b)++|)" % (wide, pad)
            gap = rb"(?:[^ \t:#\n\xc2]|\xc2(?!\xa0))*+(?=(?:[ \t]|\xc2\xa0)++%b)"
            # In "Sitemap https://..." the colon belongs to the value.
            word = rb"(?:(?:[/*]|https?://)[^ \t#\n]*+|%b)" % word
            agent_keys += b"|user_agent"
        pad = rb"(?>%b)" % pad
        end = pad + rb"(?![^#\n])"
        # A key runs up to the colon. A line of exactly two words needs none.
        rest = rb"(?:(?=:)|%b|[^:#\n]*+(?=:))" % (gap % (rb"(?!%b)%b%b" % (end, word, end)))
        agent = rb"(?:%b)%b" % (agent_keys, rest)
        rule = rb"(?:%b)%b" % (_RULE_KEYS, rest)
        known = rb"(?:%b)%b" % ("|".join(_RECORD_KEYS.values()).encode(), rest)
        record = rb"(?!%b|%b)(?:%b|[a-z_][\w. -]*+%b(?=:(?!//)))" % (agent, rule, known, pad)

        def line(key: bytes) -> re.Pattern[bytes]:
            return re.compile(rb"\n%b(%b):?[ \t]*+([^#\n]*+)" % (pad, key), re.IGNORECASE)

        self.agent = line(agent)
        self.rule = line(rule)
        self.record = line(record)
        self.unreadable = line(rb"(?!%b|%b|%b|%b)" % (end, agent, rule, record))
        self.blank = re.compile(rb"\n%b(?=\n)" % pad)

    def scan(
        self, kind: re.Pattern[bytes], data: bytes, start: int, end: int, line: int
    ) -> Iterator[Token]:
        """Yield the lines of one kind in data[start:end], whose first line is `line`."""
        for found in kind.finditer(data, start, end):
            line += data.count(b"\n", start, found.start())
            start = found.start()
            yield line, decode(found[1]).strip(self.spaces), decode(found[2]).strip(self.spaces)


def prepare(data: bytes) -> bytes:
    """Start every line with a LF, whichever of CR, LF and CRLF ended the one before."""
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return b"\n" + data


def kind_of(key: str) -> str | None:
    """Return the proper lower-case spelling of a record's key, if it is a known one."""
    found = _match_record_key(key)
    return _KINDS[found.lastindex - 1] if found and found.lastindex else None
