"""Markdown for a pull request. Whatever comes from a file or a user goes through `code`."""

import re
from collections.abc import Callable, Sequence
from typing import Final

from .._util import excerpt
from ._output import say

# GitHub refuses a comment of over 65,536 characters, and a report has up to three tables.
_LONGEST_TABLE: Final = 20_000
_MAX_NAMES: Final = 5


def code(text: str) -> str:
    """Return a code span, in which no markup, mention or link takes effect."""
    # Even in a code span a bar ends a table's cell, and renderers differ on how to escape it.
    text = excerpt(text, 200).replace("|", "\\x7c")
    if not text or "`" in text:
        text = f" {text} "
    fence = max(re.findall("`+", text), key=len, default="") + "`"
    return f"{fence}{text}{fence}"


def some_of(names: Sequence[str], quote: Callable[[str], str] = code) -> str:
    """List the first few names, and count the others."""
    shown = ", ".join(map(quote, names[:_MAX_NAMES]))
    if len(names) > _MAX_NAMES:
        return f"{shown} and {len(names) - _MAX_NAMES:,} more"
    return shown


def say_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Print a table, if it has rows. One that is too long for a comment is cut, and says so."""
    if not rows:
        return
    length = 0
    for number, cells in enumerate([header, ["---"] * len(header), *rows], -2):
        line = f"| {' | '.join(cells)} |"
        length += len(line)
        if length > _LONGEST_TABLE:
            say("", f"And {len(rows) - number:,} more; `--format json` lists them all.")
            break
        say(line)
    say()
