"""How Google's open-source parser differs from STANDARD in matching."""

import re
from collections.abc import Iterator, Sequence
from typing import Final

from .._parsing import PackedRules
from .agents import Agent
from .paths import END, escape, require_text
from .precedence import by_length

_match_name: Final = re.compile(r"\*(?![^ \t\v\f])|[A-Za-z_-]+").match
# Group 1 is the path. It starts at the first /, ? or ; after the host, if there is one.
_match_url: Final = re.compile(r"(?://)?(?:[^/?;#]*://)?[^/?;#]*+([^#\0]*+)").match
_escapes: Final = re.compile("%[0-9A-Fa-f]{2}")
_not_ascii: Final = re.compile(r"[^\0-\x7f]+")


def names_on_line(value: str) -> list[str]:
    """The value is cut at the first character that is no letter, hyphen or underscore."""
    name = _match_name(value)
    if name is None:
        return [""]
    return [name[0].lower()]


def names_obeyed_by(agent: Agent) -> list[str]:
    """The caller's token is left whole."""
    if isinstance(agent, str):
        agent = (agent,)
    return [token.lower() for token in agent if token.isascii()]


def path_of(url: str) -> str:
    """The URL is not normalised, and none is refused."""
    require_text(url)
    found = _match_url(url)
    assert found  # every part of the expression is optional
    return "/" + found[1].removeprefix("/")


def spell(rules: PackedRules) -> tuple[list[str], list[int], list[int]]:
    """Return the patterns as they are compared, their verdicts and their lines."""
    patterns = []
    allows = []
    lines = []
    written = rules.patterns.split("\n")[:-1]
    for pattern, allow, line in zip(written, rules.allows, rules.lines, strict=True):
        for form in _forms(pattern, allow):
            patterns.append(form)
            allows.append(allow)
            lines.append(line)
    return patterns, allows, lines


def weigh(patterns: Sequence[str], allows: Sequence[int], lines: Sequence[int]) -> list[int]:
    """An empty Disallow allows, and is weaker than an empty Allow."""
    lengths = list(map(len, patterns))
    verdicts = list(allows)
    for at, pattern in enumerate(patterns):
        if not pattern and not allows[at]:
            lengths[at] = -1
            verdicts[at] = True
    return by_length(lengths, verdicts, lines)


def _forms(pattern: str, allow: int) -> Iterator[str]:
    pattern = _escapes.sub(lambda found: found[0].upper(), pattern)
    pattern = _not_ascii.sub(escape, pattern)
    if pattern.endswith("$"):
        yield pattern.removesuffix("$") + END
    else:
        yield pattern
    # To allow a folder's index page is to allow the folder's own URL.
    folder, slash, page = pattern.rpartition("/")
    if allow and slash and page.startswith("index.htm"):
        yield f"{folder}/{END}"
