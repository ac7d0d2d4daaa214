"""URLs and patterns in the one spelling in which they are compared (RFC 9309, 2.2.2).

A normal path holds no raw `*`, `$` or `#`. That frees `*` to be the wildcard, and `#`
to mark the end of a path, so that an anchor is matched like any other character.
"""

import re
from typing import Final

from ._text import encode, excerpt

END: Final = "#"
MAX_URL: Final = 32 * 1024
ROBOTS_TXT: Final = "/robots.txt"

_RAW: Final = r"A-Za-z0-9\-._~!&'()+,/:;=?@\[\]"
# Upper-case escapes of every octet but the unreserved ones.
_NORMAL_ESCAPE: Final = r"[0189A-F][0-9A-F]|2[0-9A-CF]|3[A-F]|[46]0|5[B-E]|7[B-DF]"

# Most URLs are normal as they come. Group 1 is the path, unless it has dot segments.
match_plain_url: Final = re.compile(rf"https?://[^/?#]*+(/[{_RAW}]*+)").fullmatch

_match_url: Final = re.compile(r"(?:[A-Za-z][A-Za-z0-9+.-]*+://[^/?#]*+|(?=/(?!/))|\Z)").match
_odd_escapes: Final = re.compile(rf"%(?!{_NORMAL_ESCAPE})[0-9A-Fa-f]{{2}}")
_unsafe_in_url: Final = re.compile(rf"[^{_RAW}%][^{_RAW}%]*")
_unsafe_in_patterns: Final = re.compile(rf"[^{_RAW}%*$\n][^{_RAW}%*$\n]*")


def path_of(url: str) -> str:
    """Return the normal path and query of an absolute URL or a request path."""
    require_text(url)
    if len(url) > MAX_URL or (not url.isascii() and len(encode(url)) > MAX_URL):
        raise ValueError(f"the URL is over the limit of 32 KiB; skip it: {excerpt(url, 60)}")
    url = url.strip()
    if not (origin := _match_url(url)):
        raise ValueError(
            "expected an absolute URL (https://example.com/a) or a path that starts with one "
            f"slash (/a), not '{excerpt(url)}'; the agent comes first, then the URL"
        )
    path = url[origin.end() :].partition("#")[0]
    if "%" in path:
        path = _odd_escapes.sub(_respell, path)
    path = _unsafe_in_url.sub(escape, path)
    if path[:1] != "/":
        return "/" + path
    return _remove_dot_segments(path) if "/." in path else path


def normalise_patterns(patterns: list[str]) -> list[str]:
    """Spell patterns as paths are spelt, with END for a closing `$`."""
    # One pass over all of them costs a fraction of a pass over each.
    text = "\n".join([*patterns, ""])
    text = _unsafe_in_patterns.sub(escape, _odd_escapes.sub(_respell, text))
    return text.replace("$\n", END + "\n").replace("$", "%24").splitlines()


def require_text(url: object) -> None:
    if not isinstance(url, str):
        fix = "url.decode()" if isinstance(url, bytes) else "str(url)"
        raise TypeError(f"url must be a str, not {type(url).__name__}; pass {fix}")


def escape(found: re.Match[str]) -> str:
    """Percent-encode what a regular expression found."""
    return "%" + encode(found[0]).hex("%").upper()


def _respell(found: re.Match[str]) -> str:
    char = chr(int(found[0][1:], 16))
    return char if char.isascii() and (char.isalnum() or char in "-._~") else found[0].upper()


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
