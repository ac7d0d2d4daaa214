"""Agent names: whom a User-agent line names, and which names a crawler answers to."""

import re
from collections.abc import Iterator
from typing import Final

from ._text import excerpt

Agent = str | tuple[str, ...]

ANY: Final = "*"
_MAX_PREFIX: Final = 256

_match_bare: Final = re.compile(r"[A-Za-z0-9_.-]+|\*").fullmatch
_comments: Final = re.compile(r"\([^)]*+\)?|\[[^\]]*+\]?")
# U+DCA0 is the no-break space of a file that was saved as Latin-1.
_match_any: Final = re.compile(r"\*(?![^\s\udca0])").match
_name_end: Final = re.compile(r"[/(\[;]|\sv?[0-9]++\.[0-9]")
_compatible: Final = re.compile(r"compatible;\s*+(?!msie\b|\+?https?:)([^;),]++)")
# A dotted name with no version number is the address of the crawler's home page.
_products: Final = re.compile(r"(?<![^\s(;,)])([\w-]++(?=/\w)|[\w.-]++(?=/v?[0-9]))")
_BROWSER_PRODUCTS: Final = re.compile(
    "mozilla|applewebkit|webkit|khtml|gecko|(?:headless)?chrome|chromium|crios|safari|firefox"
    "|fxios|version|mobile|edg(?:e|a|ios)?|trident|build|opr|opera|presto|samsungbrowser"
    "|yabrowser|ucbrowser|vivaldi|brave|electron|ubuntu|iemobile|silk|seamonkey"
)


def names_in(value: str) -> list[str]:
    """Return the names that the value of a User-agent line gives its group."""
    if _match_bare(value):
        return [value.lower()]
    # Commas in a comment separate nothing.
    items = [item.strip().casefold() for item in _comments.sub("(", value).split(",")]
    # A browser's header may mention a crawler without being that crawler's.
    names = [_name(item) for item in items if not (item.startswith("mozilla/") and "(" in item)]
    return [name for name in names if name]


def names_for(agent: Agent) -> Iterator[str]:
    """Yield the group names that a crawler obeys, best first, without the fallback."""
    if isinstance(agent, tuple):
        yield from (_name(token.strip().casefold()) for token in agent)
        return
    name = agent.strip().casefold()
    if not _match_bare(name):
        name = _name(_crawler_in(name) if name.startswith("mozilla/") else name)
    yield name
    for cut in range(min(len(name), _MAX_PREFIX) - 1, 0, -1) if "-" in name or " " in name else ():
        if name[cut] in "- ":
            yield name[:cut]


def require_agent(agent: object) -> None:
    if not isinstance(agent, str) and not (
        isinstance(agent, tuple) and all(isinstance(token, str) for token in agent)
    ):
        fix = "agent.decode()" if isinstance(agent, bytes) else '"MyBot" or ("MyBot", "OtherBot")'
        raise TypeError(
            f"agent must be a str or a tuple of str, not {excerpt(repr(agent), 40)}; pass {fix}"
        )


def _name(text: str) -> str:
    if _match_any(text):
        return ANY
    return " ".join(_name_end.split(text, maxsplit=1)[0].split()).rstrip("*+ ")


def _crawler_in(header: str) -> str:
    if item := _compatible.search(header):
        return item[1]
    products = _products.findall(header)
    return next((name for name in products if not _BROWSER_PRODUCTS.fullmatch(name)), "mozilla")
