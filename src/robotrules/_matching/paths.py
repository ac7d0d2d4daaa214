"""URLs and patterns in the one spelling in which they are compared (RFC 9309, 2.2.2).

A normal path holds no raw `*`, `$` or `#`. That frees `*` to be the wildcard, and `#`
to mark the end of a path, so that an anchor is matched like any other character.
"""

import re
from typing import Final

from .._util import encode, excerpt, percent_encode

END: Final = "#"
MAX_URL: Final = 32 * 1024  # bytes
SURELY_SHORT: Final = MAX_URL // 4  # characters, of up to four bytes each
ROBOTS_TXT: Final = "/robots.txt"

_ALPHANUMERIC: Final = "".join(filter(str.isalnum, map(chr, range(128))))
# These equal their escapes: the unreserved characters (RFC 3986, 2.3), and those that
# clients encode as they please.
_DECODED: Final = _ALPHANUMERIC + "-._~" + "[]'!(),:@"
# These differ from their escapes, because a server tells them apart.
_DELIMITERS: Final = "/?&=+;"
_RAW: Final = re.escape(_DECODED + _DELIMITERS)
_CHARACTER_OF: Final = {f"%{ord(char):02X}": char for char in _DECODED}
# An escape that is normal as it stands: in upper case, and of none of _DECODED.
_NORMAL_ESCAPE: Final = r"[0189A-F][0-9A-F]|2[02-6ABF]|3[B-F]|5[CE]|60|7[B-DF]"

_match_origin: Final = re.compile(r"(?:[A-Za-z][A-Za-z0-9+.-]*+:)?(?://[^/?#]*+)?").match
_odd_escapes: Final = re.compile(rf"%(?!{_NORMAL_ESCAPE})[0-9A-Fa-f]{{2}}")
_unsafe_in_url: Final = re.compile(rf"[^{_RAW}%][^{_RAW}%]*")
_unsafe_in_patterns: Final = re.compile(rf"[^{_RAW}%*$\n][^{_RAW}%*$\n]*")
_RAW_IN_PATTERNS: Final = f"{_DECODED}{_DELIMITERS}%*$\n".encode()
# The short cut for most URLs, which have nothing to trim or to encode. Group 1 is the path.
_match_plain_url: Final = re.compile(rf"(?:https?://[!$-.0-;A-~]*+|(?!//))(/[{_RAW}%]*+)").fullmatch
_match_root: Final = re.compile(r"https?://[A-Za-z0-9.:_-]{1,260}/").match

RAW_TO_LETTERS: Final = bytes(
    ord("a") if chr(code) in _DECODED + _DELIMITERS else 0 for code in range(256)
)
"""Turns the characters that may stand raw into letters, so that `isalpha` finds any other."""


def path_of(url: str) -> str:
    """Return the normal path and query of an absolute URL or a request path."""
    plain = isinstance(url, str) and len(url) <= MAX_URL and _match_plain_url(url)
    if plain:
        path = plain[1]
    else:
        path = _unsafe_in_url.sub(escape, _path_as_written(url))
    if "%" in path:
        path = _odd_escapes.sub(_respell, path)
    if "/." in path:
        path = _remove_dot_segments(path)
    return path


def cut_origin(url: str) -> str:
    """Return a URL's text up to its path, as written: scheme and authority (RFC 3986, 3)."""
    found = _match_origin(url)
    assert found  # every part of the expression is optional
    return found[0]


def root_of(url: str) -> str:
    """Return a URL up to the slash after its host, or "" if dialects could differ on it."""
    found = _match_root(url)
    if found is None:
        return ""
    return found[0]


def normalise_patterns(lines: str) -> list[str]:
    """Spell patterns as paths are spelt, with END for a closing `$`.

    Each pattern in `lines` ends with a line feed: one pass over all of them costs a
    fraction of a pass over each.
    """
    if not lines.isascii() or lines.encode().translate(None, _RAW_IN_PATTERNS):
        lines = _unsafe_in_patterns.sub(escape, lines)
    if "%" in lines:
        lines = _odd_escapes.sub(_respell, lines)
    if "$" in lines:
        lines = lines.replace("$\n", END + "\n").replace("$", "%24")
    return lines.split("\n")[:-1]


def as_parsers_read(url: str) -> str:
    """Drop the white space around a URL and the tabs and line ends in it, as URL parsers do."""
    return url.strip().replace("\t", "").replace("\n", "").replace("\r", "")


def require_text(url: object) -> None:
    if isinstance(url, bytes):
        raise TypeError("url must be a str, not bytes; pass url.decode()")
    if hasattr(url, "geturl"):  # str() of a result of urlparse is no URL
        raise TypeError(f"url must be a str, not {type(url).__name__}; pass url.geturl()")
    if not isinstance(url, str):
        raise TypeError(f"url must be a str, not {type(url).__name__}; pass str(url)")


def refuse_one_url(urls: object) -> None:
    """Refuse a URL in the place of a list of URLs: it would be judged letter by letter."""
    if isinstance(urls, str | bytes):
        raise TypeError("urls must be an iterable of URLs, not one URL; pass [url]")


def escape(found: re.Match[str]) -> str:
    """Percent-encode what a regular expression found."""
    return percent_encode(found[0])


def _path_as_written(url: str) -> str:
    require_text(url)
    if len(url) > MAX_URL or (not url.isascii() and len(encode(url)) > MAX_URL):
        raise ValueError(f"the URL is over the limit of 32 KiB; skip it: {excerpt(url, 60)}")
    url = as_parsers_read(url)
    origin = cut_origin(url)
    is_request_path = not origin and url[:1] in ("", "/")
    if "://" not in origin and not is_request_path:
        raise ValueError(
            "expected an absolute URL (https://example.com/a) or a path that starts with one "
            f"slash (/a), not '{excerpt(url)}'; if that is the agent, it comes before the URL"
        )
    path = url[len(origin) :].partition("#")[0]
    return "/" + path.removeprefix("/")


def _respell(found: re.Match[str]) -> str:
    spelt = found[0].upper()
    return _CHARACTER_OF.get(spelt, spelt)


def _remove_dot_segments(target: str) -> str:
    """RFC 3986, 5.2.4. The query has no segments."""
    path, mark, query = target.partition("?")
    segments = path.split("/")[1:]
    kept: list[str] = []
    for segment in segments:
        if segment == "..":
            del kept[-1:]
        elif segment != ".":
            kept.append(segment)
    if segments[-1] in (".", ".."):
        kept.append("")
    return "/" + "/".join(kept) + mark + query
