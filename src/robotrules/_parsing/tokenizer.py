"""From lines to tokens (RFC 9309, 2.2).

Each line is read once. Every line but a comment gives one token, even if it is blank or
makes no sense. A token says what kind of line it is; the builder decides what that means.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from string import digits, punctuation
from typing import Final

from .._model import Dialect
from .syntax import SYNTAX, Syntax


class Kind(StrEnum):
    """What a line is. A directive's value is its proper key, in lower case."""

    USER_AGENT = "user-agent"
    ALLOW = "allow"
    DISALLOW = "disallow"
    SITEMAP = "sitemap"
    CRAWL_DELAY = "crawl-delay"
    REQUEST_RATE = "request-rate"
    VISIT_TIME = "visit-time"
    HOST = "host"
    CLEAN_PARAM = "clean-param"
    NOINDEX = "noindex"
    CONTENT_USAGE = "content-usage"
    CONTENT_SIGNAL = "content-signal"
    LICENSE = "license"

    UNKNOWN_KEY = "(unknown key)"
    UNREADABLE = "(unreadable)"
    BLANK = "(blank)"


# Python 3.11 is slow to look up a member of an enum.
_BLANK, _UNKNOWN_KEY, _UNREADABLE = Kind.BLANK, Kind.UNKNOWN_KEY, Kind.UNREADABLE

Token = tuple[int, Kind, str, str]
"""Line number, kind, key and value. It is a plain tuple because a named one is slow to make."""

# Every spelling of every key, in lower case. To add a directive, add its kind and a row.
_SPELLINGS: Final = {
    Kind.USER_AGENT: ("user-agent", "useragent", "user agent", "user_agent"),
    Kind.ALLOW: ("allow",),
    Kind.DISALLOW: ("disallow", "dissallow", "dissalow", "disalow", "diasllow", "disallaw"),
    Kind.SITEMAP: ("sitemap", "site-map"),
    Kind.CRAWL_DELAY: tuple(
        crawl + gap + delay
        for crawl in ("crawl", "craw")
        for gap in ("-", "_", " ", "")
        for delay in ("delay", "deley")
    ),
    Kind.REQUEST_RATE: ("request-rate", "request_rate", "request rate", "requestrate"),
    Kind.VISIT_TIME: ("visit-time", "visit_time", "visit time", "visittime"),
    Kind.HOST: ("host",),
    Kind.CLEAN_PARAM: ("clean-param",),
    Kind.NOINDEX: ("noindex", "no-index"),
    Kind.CONTENT_USAGE: ("content-usage",),
    Kind.CONTENT_SIGNAL: ("content-signal", "content-signals"),
    Kind.LICENSE: ("license",),
}
_KINDS: Final = {key: kind for kind, keys in _SPELLINGS.items() for key in keys}

# These keys count if they only start with a spelling, as they do in Google's parser.
_BY_PREFIX: Final = (Kind.USER_AGENT, Kind.ALLOW, Kind.DISALLOW)
_BY_PREFIX_FOR_GOOGLE: Final = (*_BY_PREFIX, Kind.SITEMAP)

# The keys as nearly all files spell them, which need no trimming and no folding.
_USUAL_KEYS: Final = {
    key: kind for kind in _SPELLINGS for key in (kind.lower(), kind.capitalize(), kind.title())
}

# Byte-order marks and zero-width characters, which are left where files were pasted together.
_INVISIBLE: Final = "\ufeff\u200b\u200c\u200d\u200e\u200f\u2060"
_match_padding: Final = re.compile(rf"[\s{_INVISIBLE}]*+").match
_split_words: Final = re.compile("[ \t\xa0]+").split
_split_words_as_google: Final = re.compile("[ \t]+").split
_match_possible_key: Final = re.compile(r"[A-Za-z_][A-Za-z0-9_. -]*+").fullmatch
_STARTS_OF_URLS: Final = ("/", "*", "http://", "https://")
# Many sites answer with a page of HTML. These two sets keep its lines off the slow path.
_NEVER_STARTS_A_KEY: Final = frozenset(punctuation + digits) - {"_"}
_STARTS_OF_KEYS: Final = frozenset(key[:4] for key in _KINDS)


def tokenize(lines: Iterable[str], syntax: Syntax) -> Iterator[Token]:
    """Yield a token for each line that is not a comment."""
    spaces = syntax.spaces
    for number, line in enumerate(lines, 1):
        key, colon, value = line.partition(":")
        if colon and key in _USUAL_KEYS:
            if "#" in value:
                value = value.partition("#")[0]
            yield number, _USUAL_KEYS[key], key, value.strip(spaces)
            continue

        text = line.lstrip(spaces)
        if syntax.forgiving and not text.isascii():
            text = _skip_padding(text)
        if not text:
            yield number, _BLANK, "", ""
        elif text[0] == "#":
            continue
        elif text[0] in _NEVER_STARTS_A_KEY:
            yield number, _UNREADABLE, "", ""
        else:
            yield _read_unusual_line(number, text, syntax)


def tokens_of(lines: Sequence[str], dialect: Dialect) -> list[Token]:
    """Return the tokens in the result of `source_lines`."""
    return list(tokenize(lines[1:], SYNTAX[dialect]))


def kind_of(key: str) -> Kind | None:
    """Return the kind of a key that is whole and known, in any case."""
    return _KINDS.get(key.lower())


def _read_unusual_line(number: int, line: str, syntax: Syntax) -> Token:
    text = line.partition("#")[0].rstrip(syntax.spaces)
    may_be_known = text[:4].lower() in _STARTS_OF_KEYS
    if may_be_known:
        token = _read_without_colon(number, text, syntax)
        if token:
            return token

    key, colon, value = text.partition(":")
    if not colon:
        return number, _UNREADABLE, "", ""
    key = key.rstrip(syntax.spaces)
    if syntax.forgiving and not key.isascii():
        key = _skip_padding(key[::-1])[::-1]
    if may_be_known:
        kind = _recognise(key, syntax)
        if kind:
            return number, kind, key, value.strip(syntax.spaces)
    # A bare URL is unreadable, and not a line with the key "https".
    if _match_possible_key(key) and value[:2] != "//":
        return number, _UNKNOWN_KEY, key, value.strip(syntax.spaces)
    return number, _UNREADABLE, "", ""


def _read_without_colon(number: int, text: str, syntax: Syntax) -> Token | None:
    """Read a known key and a one-word value that have only white space between them."""
    if syntax.forgiving:
        *words, value = _split_words(text, 3)
    else:
        *words, value = _split_words_as_google(text, 3)
    key = " ".join(words)
    if not key or ":" in key:
        return None
    # In "Sitemap https://example.com/a" the colon belongs to the value.
    if ":" in value and not (syntax.forgiving and value.lower().startswith(_STARTS_OF_URLS)):
        return None
    if len(words) == 1:
        kind = _recognise(key, syntax)
    elif kind_of(key) is Kind.USER_AGENT:
        kind = None  # "User agent x" has three words, so Google's parser skips it
    else:
        kind = kind_of(key)
    if kind is None:
        return None
    return number, kind, key, value.strip(syntax.spaces)


def _recognise(key: str, syntax: Syntax) -> Kind | None:
    key = key.lower()
    by_prefix: tuple[Kind, ...] = _BY_PREFIX
    if not syntax.forgiving:
        if key.startswith("user_"):
            return None
        by_prefix = _BY_PREFIX_FOR_GOOGLE
    for kind in by_prefix:
        if key.startswith(_SPELLINGS[kind]):
            return kind
    return _KINDS.get(key)


def _skip_padding(text: str) -> str:
    padding = _match_padding(text)
    assert padding  # the expression also matches an empty text
    return text[padding.end() :]
