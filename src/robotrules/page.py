"""A page's own directives: the X-Robots-Tag header, the robots meta tag and the AI-use headers.

robots.txt says what may be fetched. These say what may be done with a page once it is fetched.
All that are for everyone or for the agent apply, and the stricter wins.
"""

import re
import sys
import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any, Final

from ._analysis import Statement, answer_of, group_names, markup, read_statements
from ._matching import ANY, Agent, names_on_line
from ._model import Record
from ._parsing import read_bytes
from ._util import decode, encode, read_date

__all__ = ["MAX_HTML", "Directives", "directives"]

MAX_HTML: Final = 4 * 1024 * 1024
"""The number of bytes of HTML that are parsed. All of a longer page is still searched."""

# What each flag says about each use.
_FLAGS: Final[dict[str, dict[str | None, bool | None]]] = {
    "all": {"index": True, "follow": True},
    "none": {"index": False, "follow": False},
    "index": {"index": True},
    "noindex": {"index": False},
    "follow": {"follow": True},
    "nofollow": {"follow": False},
    "noai": {"train": False},
    "noimageai": {"train": False},
}
# These change no answer, but they show where a prefix or a value ends.
_OTHER_DIRECTIVES: Final = (
    "noarchive|nocache|nosnippet|notranslate|noimageindex|indexifembedded|noodp|noydir|"
    "max[-_](?:snippet|image[-_]preview|video[-_]preview)"
)
_TDM_NAMES: Final = ("tdm-reservation", "tdm-policy")

_WORD: Final = r"[^\s,;:]++"
_KNOWN: Final = rf"(?:{'|'.join(_FLAGS)}|unavailable_after|{_OTHER_DIRECTIVES})(?!{_WORD})"
# A value lasts until a comma or the next known directive, but it may itself be "none".
_DIRECTIVE: Final = re.compile(
    rf"({_WORD})(?:\s*+:\s*+(none\b|.*?(?=[,;]|\Z|(?<![^\s:]){_KNOWN})))?", re.I | re.S
)
# A date's weekday is dropped, since its comma separates nothing.
_WEEKDAY: Final = re.compile(
    r"(unavailable_after\s*+:)\s*+(?:mon|tue|wed|thu|fri|sat|sun)\w*+,", re.I
)

_MetaTag = tuple[int, str, str]  # its line, name and content
_Directive = tuple[str, str, str | None]  # its label, its value and the agent of its prefix


@dataclass(frozen=True, slots=True)
class Directives:
    """What a page tells one crawler.

    Attributes:
        index: Whether the page may be shown in search results.
        follow: Whether its links may be followed.
        train: Whether it may be used to train AI models; None if that is not stated.
        statements: Each directive that applies, unknown ones too, those in headers first. The
            ones that decided have the `use` and the `allowed` of the answer.
        truncated: Whether a robots tag may stand past the first `MAX_HTML` bytes. All three
            answers are then false, by statements with the label "truncated".
    """

    index: bool
    follow: bool
    train: bool | None
    statements: tuple[Statement, ...]
    truncated: bool = False

    def __bool__(self) -> bool:
        raise TypeError("Directives are three answers; ask .index, .follow or .train")


def directives(
    agent: Agent,
    *,
    headers: object = None,
    html: bytes | str | None = None,
    now: float | None = None,
) -> Directives:
    """Read what a fetched page tells a crawler. No content makes this raise.

    Args:
        agent: A token, a User-Agent header or a tuple of tokens, as for a group of robots.txt.
        headers: The response's headers: a mapping, pairs, or those of httpx, aiohttp, Scrapy
            or warcio. With requests, pass `response.raw.headers`, which keeps lines apart.
        html: The response's whole body.
        now: The time for `unavailable_after`, in seconds since the epoch; by default, today's.
    """
    if now is None:
        now = time.time()
    data = markup.without_nulls(read_bytes(b"" if html is None else html, sys.maxsize))
    names = set(group_names(agent)) - {ANY, ""}
    tags, truncated = _meta_tags(data, {"robots", *_TDM_NAMES, *names})

    in_headers = list(_read_headers(headers, names, now))
    in_tags = list(_read_tags(tags, names, now))
    if truncated:
        for use in ("index", "follow", "train"):
            in_tags.append(Statement("meta", "truncated", "", 0, use, False))
    if any(map(_is_reservation, in_tags)):  # TDMRep alone lets the tag override the header
        in_headers = [each for each in in_headers if not _is_reservation(each)]

    found = (*in_headers, *in_tags)
    return Directives(
        index=answer_of(found, "index") is not False,
        follow=answer_of(found, "follow") is not False,
        train=answer_of(found, "train"),
        statements=found,
        truncated=truncated,
    )


def _read_headers(headers: Any, names: set[str], now: float) -> Iterator[Statement]:
    # requests joins repeated headers with commas, so any comma may be the end of a line.
    is_joined = hasattr(headers, "lower_items")
    for name, text in _header_lines(headers):
        if name == "x-robots-tag":
            for label, value, agent in _split(text, names, comma_ends_prefix=is_joined):
                for use, allowed in _meaning(label, value, now).items():
                    yield Statement("header", label, value, 0, use, allowed, agent)
        elif name in ("content-usage", "content-signal"):
            path, statements = read_statements(name, Record("", text.strip(), 0))
            if not path:  # a header is about its own URL, so one that names a path is invalid
                yield from (replace(each, source="header") for each in statements or ())
        elif name in _TDM_NAMES:
            yield from _read_tdm("header", name, text, 0)


def _read_tags(tags: list[_MetaTag], names: set[str], now: float) -> Iterator[Statement]:
    for line, name, text in tags:
        if name in _TDM_NAMES:
            yield from _read_tdm("meta", name, text, line)
            continue
        # A tag has no prefixes, so what looks like one must not hide the rest of its list.
        for label, value, prefix in _split(text, names, comma_ends_prefix=True):
            agent = prefix if name == "robots" else name
            for use, allowed in _meaning(label, value, now).items():
                yield Statement("meta", label, value, line, use, allowed, agent)


def _split(text: str, names: set[str], *, comma_ends_prefix: bool) -> list[_Directive]:
    """Return the directives of a list that are for everyone or for one of `names`.

    In "noai, otherbot: none, max-snippet: 20", the word before a colon is a prefix if it is
    no directive and a known directive follows it. One of `names` always is a prefix.
    """
    ours = [rf"{re.escape(name)}(?:[/ ][0-9.]++)?" for name in sorted(names)]
    prefixes = "|".join([*ours, rf"(?!{_KNOWN}){_WORD}(?=\s*+:\s*+{_KNOWN})"])
    parts = re.split(rf"(?i)(?<![^\s,;:])({prefixes})\s*+:", _WEEKDAY.sub(r"\1", text))
    found = []
    for prefix, part in zip([ANY, *parts[1::2]], parts[::2], strict=True):
        named = names_on_line(prefix)
        agent = next((name for name in named if name in names), None)
        if not (agent or ANY in named or "robots" in named):
            part = part.partition(",")[2] if comma_ends_prefix else ""
        for label, value in _DIRECTIVE.findall(part):
            found.append((label.lower(), value.strip(), agent))
    return list(dict.fromkeys(found))


def _meaning(label: str, value: str, now: float) -> dict[str | None, bool | None]:
    """Return what a directive says about each use."""
    if label == "unavailable_after":
        end = read_date(value)
        return {"index": False if end and end.timestamp() <= now else None}
    return _FLAGS.get(label, {None: None})


def _read_tdm(source: str, name: str, text: str, line: int) -> Iterator[Statement]:
    if name == "tdm-policy":
        yield Statement(source, name, text.strip(), line, None, None)
        return
    for value in dict.fromkeys(map(str.strip, text.split(","))):  # a repeated header, joined
        yield Statement(source, name, value, line, "train", {"1": False, "0": True}.get(value))


def _is_reservation(statement: Statement) -> bool:
    return statement.label == "tdm-reservation" and statement.allowed is not None


def _header_lines(headers: Any) -> Iterator[tuple[str, str]]:
    """Yield the name, in lower case, and the value of each header line."""
    pairs = headers
    if hasattr(headers, "multi_items"):  # httpx, whose `items` joins repeated lines
        pairs = headers.multi_items()
    elif hasattr(headers, "items"):
        pairs = headers.items()
    elif hasattr(headers, "get_header"):  # warcio
        pairs = headers.headers
    elif headers is None:
        return
    if isinstance(pairs, str | bytes) or not isinstance(pairs, Collection | Iterator):
        kind = type(headers).__name__
        raise TypeError(f"headers must be a mapping or pairs, not {kind}; pass response.headers")
    for pair in pairs:
        if isinstance(pair, str | bytes) or len(pair) != 2:
            raise TypeError("each header must be a pair of a name and a value")
        name, values = pair
        if not isinstance(values, list | tuple):  # Scrapy has a list for each name
            values = [values]
        for value in values:
            if value is not None:  # as text, it would read as the directive "none"
                yield _as_text(name).strip().lower(), _as_text(value)


def _as_text(value: object) -> str:
    return decode(value) if isinstance(value, bytes) else str(value)


def _meta_tags(html: bytes, names: set[str]) -> tuple[list[_MetaTag], bool]:
    """Return each meta tag with one of `names`, and `truncated`.

    Parsing costs far more than a search, so it stops at the last place where one of the names
    may stand, perhaps spelt with a character reference.
    """
    spellings = "|".join(map(re.escape, sorted(names)))
    attribute = rf"""name(?<=[\s"'/]name)\s*+=[=\s"']*+(?:{spellings}|[\w-]*+&)"""
    last = max((found.end() for found in re.finditer(encode(attribute), html.lower())), default=0)
    if not last:
        return [], False
    tags = []
    line, counted = 1, 0
    for tag in markup.start_tags(html[:MAX_HTML]):
        values = tag.attributes() if tag.name == b"meta" else {}
        name = values.get("name", "").lower()
        if name in names:
            line += html.count(b"\n", counted, tag.start)
            counted = tag.start
            tags.append((line, name, values.get("content", "")))
        if tag.end >= last:
            return tags, False
    return tags, len(html) > MAX_HTML
