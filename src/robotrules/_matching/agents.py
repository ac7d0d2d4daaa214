"""Agent names: whom a User-agent line names, and which names a crawler obeys.

A *name* is in lower case, without a version or a comment (RFC 9309, 2.2.1).
"""

import re
from typing import Final, TypeAlias

from .._util import excerpt

Agent: TypeAlias = str | tuple[str, ...]
"""A token or a User-Agent header, or tokens to match exactly, in order of preference."""

ANY: Final = "*"

_LONGEST_PREFIX: Final = 256
_TYPOGRAPHIC_HYPHENS: Final = dict.fromkeys([*range(0x2010, 0x2016), 0x2212], "-")

# One name, and perhaps a version, as nearly all lines have.
_match_plain: Final = re.compile(r"([\w.-]+(?: [A-Za-z]+)*)(?:/[\w.]*)?", re.ASCII).fullmatch
_comments: Final = re.compile(r"\([^)]*+\)?|\[[^\]]*+\]?")
# U+DCA0 is the no-break space of a file that was saved as Latin-1.
_match_any: Final = re.compile(r"\*(?![^\s\udca0])").match
_end_of_name: Final = re.compile(r"[/(\[;]|\sv?[0-9]++\.[0-9]")
# In a caller's agent, a contact address may follow the name with no bracket around it.
_start_of_address: Final = re.compile(r",|[^\w.]https?:")
_end_of_word: Final = re.compile(r"[^\w.]")

# The places in which a browser-like header names its crawler.
_compatible: Final = re.compile(r"compatible;\s*+(?!msie\b|\+?https?:)([^;),]++)")
# A dotted name with no version number is the address of the crawler's home page.
_products: Final = re.compile(r"(?<![^\s(;,)])([\w-]++(?=/\w)|[\w.-]++(?=/v?[0-9]))")
_bare_words: Final = re.compile(r"(?<!\S)[^\W\d][\w.-]*+(?![^\s;,])")
_match_browser_word: Final = re.compile(
    "mozilla|applewebkit|webkit|khtml|like|gecko|(?:headless)?chrome|chromium|crios|safari"
    "|firefox|fxios|version|mobile|edg(?:e|a|ios)?|trident|build|opr|opera|presto"
    "|samsungbrowser|yabrowser|ucbrowser|vivaldi|brave|electron|ubuntu|iemobile|silk|seamonkey"
).fullmatch
# HTTP libraries and frameworks, whose default header a crawler may add its own name to.
_match_library: Final = re.compile(
    r"(python(?:-\w+)?|cpython|aiohttp|httpx|urllib3?|scrapy|twisted|pycurl|(?:lib)?curl|wget"
    r"|okhttp|go-http-client|java|apache-httpclient|axios|node-fetch|guzzlehttp)(?:/\S*+|(?!\S))"
).match


def names_on_line(value: str) -> list[str]:
    """Return the names that the value of a User-agent line gives its group."""
    if value == ANY or (value.isascii() and value.replace("-", "").isalnum()):
        return [value.lower()]
    plain = _match_plain(value)
    if plain:
        return [plain[1].lower()]
    names = []
    # A comma in a bracketed comment does not separate two names.
    for item in _comments.sub("(", _fold(value)).split(","):
        item = item.strip()
        # A browser-like header names nobody: one crawler's header may mention another.
        if item.startswith("mozilla/") and "(" in item:
            continue
        name = _bare_name(item)
        if name and name.isprintable():
            names.append(name)
    return names


def names_obeyed_by(agent: Agent) -> list[str]:
    """Return the group names that a crawler obeys, best first, without the fallback."""
    if isinstance(agent, tuple):
        return [_bare_name(_fold(token)) for token in agent]
    name = _fold(agent)
    if name.isalnum():
        return [name]
    if name.startswith("mozilla/"):
        return _name_and_prefixes(_crawler_in_header(name))
    names = _name_and_prefixes(name)
    library = _match_library(name)
    if library:
        # "Java Spider" starts like a library's header, but may be one name.
        whole = [each for each in names if " " in each]
        added = _crawler_after_library(name[library.end() :])
        return list(dict.fromkeys(whole + added + names))
    return names


def require_agent(agent: object) -> None:
    if isinstance(agent, str):
        return
    if isinstance(agent, tuple) and all(isinstance(token, str) for token in agent):
        return
    fix = '"MyBot" or ("MyBot", "OtherBot")'
    if isinstance(agent, bytes):
        fix = "agent.decode()"
    raise TypeError(
        f"agent must be a str or a tuple of str, not {excerpt(repr(agent), 40)}; pass {fix}"
    )


def _fold(text: str) -> str:
    if not text.isascii():
        text = text.translate(_TYPOGRAPHIC_HYPHENS)
    return text.strip().casefold()


def _bare_name(text: str) -> str:
    if _match_any(text):
        return ANY
    name = _end_of_name.split(text, maxsplit=1)[0]
    return " ".join(name.split()).rstrip("*+ ")


def _name_and_prefixes(text: str) -> list[str]:
    """Return a name and its shorter forms: Googlebot-Image falls back on Googlebot.

    Any mark but a dot or an underscore ends a word, as a hyphen or a space does.
    """
    name = _bare_name(_start_of_address.split(text, maxsplit=1)[0])
    cuts = [found.start() for found in _end_of_word.finditer(name, 1, _LONGEST_PREFIX)]
    return [name, *[name[:cut] for cut in reversed(cuts)]]


def _crawler_after_library(rest: str) -> list[str]:
    """Return the names of the product that follows a library in a header, if one does."""
    item = _compatible.search(rest)
    if item:
        return _name_and_prefixes(item[1])
    found = [*_products.finditer(rest), *_bare_words.finditer(_comments.sub(_blank, rest))]
    words = [each[0] for each in sorted(found, key=re.Match.start)]
    # aiohttp's own header has two libraries, and a crawler's name comes after both.
    libraries = [word for word in words if _match_library(word)]
    others = [word for word in words if not (_match_library(word) or _match_browser_word(word))]
    return [name for word in others[:1] + libraries[:1] for name in _name_and_prefixes(word)]


def _blank(found: re.Match[str]) -> str:
    return " " * len(found[0])


def _crawler_in_header(header: str) -> str:
    item = _compatible.search(header)
    if item:
        return item[1]
    candidates: list[str] = _products.findall(header)
    _, bracket, rest = header.rpartition(")")
    if bracket:
        candidates += _bare_words.findall(rest)
    for name in candidates:
        if not _match_browser_word(name):
            return name
    return "mozilla"
