"""A file's groups by the names on their User-agent lines (RFC 9309, 2.2.1).

Indexes are built on first use. Threads need no lock for that: each would build an equal
index, and stores it in one assignment.
"""

from bisect import bisect_right
from collections.abc import Container, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Final, NamedTuple

from .._model import Dialect, Record, Rule
from .._parsing import Kind, PackedGroup, PackedRules, Token
from .agents import ANY, Agent
from .dialects import MATCHING
from .haystack import LONG_PATH
from .index import Index, IndexPair
from .precedence import line_of

_first_line: Final = attrgetter("line")
_SPARE_BYTES: Final = 100_000  # bytes
# An index costs about as much as this many scans, and many files are asked only once.
_SCANS: Final = 2


class GroupTable:
    """Chooses an agent's groups, and indexes their rules once the file is asked often."""

    __slots__ = (
        "_bytes",
        "_indexes",
        "_max_bytes",
        "_scans_left",
        "dialect",
        "groups",
        "lines_by_name",
        "matching",
    )

    def __init__(self, groups: Sequence[PackedGroup], dialect: Dialect) -> None:
        self.groups = groups
        self.dialect = dialect
        self.matching = MATCHING[dialect]
        self.lines_by_name: dict[str, list[int]] = {}
        """The User-agent lines that give each name, in file order."""
        for group in groups:
            for line, value in group.agents:
                for name in self.matching.names_on_line(value):
                    if name in self.lines_by_name:
                        self.lines_by_name[name].append(line)
                    else:
                        self.lines_by_name[name] = [line]
        self._indexes: dict[tuple[PackedGroup, ...], Index] = {}
        self._scans_left = _SCANS
        self._bytes = 0
        self._max_bytes: int | None = None

    def choose(self, agent: Agent, fallback: bool) -> str | None:
        """Return the name whose groups an agent obeys, or None if there is none."""
        for name in self.matching.names_obeyed_by(agent):
            if name in self.lines_by_name:
                return name
        if fallback and ANY in self.lines_by_name:
            return ANY
        return None

    def groups_of(self, name: str | None) -> dict[PackedGroup, int]:
        """Return a name's groups in file order, each with the first line that gives the name."""
        groups: dict[PackedGroup, int] = {}
        if name is not None:
            for line in self.lines_by_name[name]:
                groups.setdefault(self.group_at(line), line)
        return groups

    def group_lines(self, name: str) -> tuple[int, ...]:
        """Return the first line of each group that has a name."""
        return tuple([group.line for group in self.groups_of(name)])

    def records_below(self, name: str | None) -> Iterator[Token]:
        """Yield the records that apply to a name: those that stand below it in its groups."""
        for group, name_line in self.groups_of(name).items():
            for token in group.records:
                if token[0] > name_line:
                    yield token

    def group_at(self, line: int) -> PackedGroup:
        """Return the group in which a line stands."""
        return self.groups[bisect_right(self.groups, line, key=_first_line) - 1]

    def should_scan(self, path: str) -> bool:
        """Count a question, and tell whether a scan is cheaper for it than a new index.

        The scans are counted for the whole file, so that many agents cannot multiply their
        cost. A long path is never scanned, since each wildcard would read all of it.
        """
        self._scans_left -= 1
        return self._scans_left >= 0 and len(path) <= LONG_PATH

    def weigh(self, groups: Iterable[PackedGroup]) -> tuple[list[str], list[int]]:
        """Return the patterns of some groups as they are compared, and their strengths."""
        patterns: list[str] = []
        strengths: list[int] = []
        for group in groups:
            spelt, allows, lines = self.matching.spell(group.rules)
            patterns += spelt
            strengths += self.matching.weigh(spelt, allows, lines)
        return patterns, strengths

    def index(self, groups: Iterable[PackedGroup]) -> Index | IndexPair:
        """Return the index of some groups' rules."""
        # The groups that name several agents are indexed apart, so that those agents share
        # one copy of a large group even if each has a small group of its own.
        shared = []
        own = []
        for group in groups:
            _, first_value = group.agents[0]
            if len(group.agents) > 1 or "," in first_value:
                shared.append(group)
            else:
                own.append(group)
        if shared and own:
            return IndexPair(self._merged_index(tuple(shared)), self._merged_index(tuple(own)))
        return self._merged_index(tuple(shared or own))

    def trim(self) -> bool:
        """Drop the indexes if they hold many copies of the rules. Return whether it did."""
        if len(self._indexes) < 2:
            return False
        if self._max_bytes is None:
            self._max_bytes = 2 * _size(self.groups) + _SPARE_BYTES
        if self._bytes <= self._max_bytes:
            return False
        self._indexes = {}
        self._bytes = 0
        return True

    def _merged_index(self, groups: tuple[PackedGroup, ...]) -> Index:
        index = self._indexes.get(groups)
        if index is None:
            index = self._indexes[groups] = Index(*self.weigh(groups))
            self._bytes += _size(groups)
        return index


class AgentGroups(NamedTuple):
    """The groups that one agent obeys: those of `name`, or none if that is None."""

    table: GroupTable
    name: str | None

    @property
    def groups(self) -> tuple[PackedGroup, ...]:
        """The groups in file order. Agents that obey the same groups have equal tuples."""
        return tuple(self.table.groups_of(self.name))

    def records(self, kinds: Container[str]) -> list[tuple[Kind, Record]]:
        """Return the records of some kinds that apply to the agent, each with its kind.

        A licence covers its whole group, and any other record only the agents named above it.
        """
        return [
            (kind, Record(key, value, line))
            for group, name_line in self.table.groups_of(self.name).items()
            for line, kind, key, value in group.records
            if kind in kinds and (line > name_line or kind is Kind.LICENSE)
        ]

    def weighed_patterns(self) -> list[tuple[int, str]]:
        """Return the strength of each rule, and its pattern as it is compared."""
        patterns, strengths = self.table.weigh(self.groups)
        return list(zip(strengths, patterns, strict=True))

    def patterns_of(self, rule: Rule) -> list[str]:
        """Return the forms in which the pattern of one rule is compared."""
        alone = PackedRules(rule.pattern + "\n", bytes([rule.allow]), [rule.line])
        return self.table.matching.spell(alone)[0]

    def rule_index(self) -> Index | IndexPair:
        """Return the index of the rules."""
        return self.table.index(self.groups)

    def rule_of(self, strength: int) -> Rule:
        """Return the rule that has a strength."""
        line = line_of(strength)
        return self.table.group_at(line).rules.on_line(line)


def _size(groups: Sequence[PackedGroup]) -> int:
    """Return about the number of bytes that an index of some groups takes."""
    size = 0
    for group in groups:
        size += 300 + 100 * len(group.rules.lines) + len(group.rules.patterns)
    return size
