"""How each dialect matches. `_parsing.syntax` has how it reads lines."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Final

from .._model import Dialect
from .._parsing import PackedRules
from . import agents, google, paths, precedence


@dataclass(frozen=True, slots=True)
class Matching:
    """The functions that a dialect chooses, so that no loop over rules asks for the dialect."""

    names_on_line: Callable[[str], list[str]]
    names_obeyed_by: Callable[[agents.Agent], list[str]]
    path_of: Callable[[str], str]
    spell: Callable[[PackedRules], tuple[list[str], Sequence[int], Sequence[int]]]
    """Returns three columns: the patterns as they are compared, their verdicts and their lines."""
    weigh: Callable[[Sequence[str], Sequence[int], Sequence[int]], list[int]]
    """Returns the strengths of the rules in such columns."""
    exempt_path: str | None
    """The path that is always allowed (RFC 9309, 2.2.2)."""


def _spell(rules: PackedRules) -> tuple[list[str], Sequence[int], Sequence[int]]:
    return paths.normalise_patterns(rules.patterns), rules.allows, rules.lines


def _by_length(patterns: Sequence[str], allows: Sequence[int], lines: Sequence[int]) -> list[int]:
    return precedence.by_length(map(len, patterns), allows, lines)


_STANDARD: Final = Matching(
    agents.names_on_line,
    agents.names_obeyed_by,
    paths.path_of,
    _spell,
    _by_length,
    paths.ROBOTS_TXT,
)
_GOOGLE: Final = Matching(
    google.names_on_line, google.names_obeyed_by, google.path_of, google.spell, google.weigh, None
)

MATCHING: Final = {
    Dialect.STANDARD: _STANDARD,
    Dialect.GOOGLE: _GOOGLE,
    Dialect.PARAGRAPH: _STANDARD,
    Dialect.FIRST_MATCH: replace(_STANDARD, weigh=precedence.by_position),
}


def agent_for(agent: agents.Agent, dialect: Dialect) -> agents.Agent:
    """Return what to pass to a `RuleSet` of a dialect, so that an agent finds its group.

    GOOGLE compares the caller's text whole, so it is given the bare token in it.
    """
    if dialect is Dialect.GOOGLE and isinstance(agent, str):
        return re.split(r"[^\w.-]", agents.names_obeyed_by(agent)[0])[0] or agent
    return agent
