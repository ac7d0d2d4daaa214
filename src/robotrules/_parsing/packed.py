"""Groups and skipped lines in the compact form in which a `RuleSet` keeps them.

An object for each rule takes several times the memory of its text, and most rules are never
shown. So a group's rules are kept in columns, and a `Rule` is made only when it is asked for.
"""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import Final, NamedTuple

from .._model import Group, Record, Rule, SkippedLine, group_with_lazy_rules
from .._util import decode, encode
from .tokenizer import Token

AgentLine = tuple[int, str]
"""The number and the value of a User-agent line."""


class PackedGroup:
    """One group. It is immutable, and makes its public `Group` on first use."""

    __slots__ = ("_group", "agents", "line", "records", "rules")

    def __init__(
        self, agents: tuple[AgentLine, ...], rules: "PackedRules", records: tuple[Token, ...]
    ) -> None:
        self.agents = agents
        self.line = agents[0][0]
        self.rules = rules
        self.records = records
        self._group: Group | None = None

    def unpack(self) -> Group:
        """Return the public value."""
        if self._group is None:
            agents = tuple([value for _, value in self.agents])
            records = records_of(self.records)
            self._group = group_with_lazy_rules(agents, self.rules.unpack, records, self.line)
        return self._group


class PackedRules:
    """The rules of one group, in file order."""

    __slots__ = ("_ends", "allows", "lines", "patterns")

    def __init__(self, patterns: str, allows: bytes, lines: Iterable[int]) -> None:
        self.patterns = patterns
        """The patterns as written, each followed by a line feed."""
        self.allows = allows
        """1 for Allow, 0 for Disallow."""
        self.lines = array("i", lines)
        self._ends: Sequence[int] = ()

    def unpack(self) -> tuple[Rule, ...]:
        return tuple(map(_rule, self.allows, self.patterns.split("\n"), self.lines))

    def on_line(self, line: int) -> Rule:
        """Return the rule that stands on a line."""
        if not self._ends:
            self._ends = array("q", accumulate(map(len, self.patterns.split("\n")), initial=0))
        position = bisect_left(self.lines, line)
        # `_ends` leaves out the line feeds, of which one stands before each later pattern.
        pattern = self.patterns[
            self._ends[position] + position : self._ends[position + 1] + position
        ]
        return _rule(self.allows[position], pattern, line)


class PackedSkipped(NamedTuple):
    """The lines that could not be used. If a site answers with HTML, that is all of them."""

    texts: bytes
    """The lines, in UTF-8, with a line feed between them."""
    reasons: tuple[str, ...]
    lines: Sequence[int]

    def unpack(self) -> tuple[SkippedLine, ...]:
        return tuple(map(SkippedLine, decode(self.texts).split("\n"), self.reasons, self.lines))


_NONE_SKIPPED: Final = PackedSkipped(b"", (), ())


def pack_skipped(reasons: Mapping[int, str], lines: Sequence[str]) -> PackedSkipped:
    if not reasons:
        return _NONE_SKIPPED
    texts = "\n".join([lines[number - 1] for number in reasons])
    return PackedSkipped(encode(texts), tuple(reasons.values()), array("i", reasons))


def records_of(tokens: Iterable[Token]) -> tuple[Record, ...]:
    return tuple([Record(key, value, line) for line, _, key, value in tokens])


def _rule(allow: int, pattern: str, line: int) -> Rule:
    # An empty rule bars nothing, whatever its key.
    return Rule(bool(allow) or not pattern, pattern, line)
