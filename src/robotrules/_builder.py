"""From lines to groups (RFC 9309, 2.1 and 2.2.1).

Parsing only finds where each group lies and whom it names. A group's rules are read
when an agent needs them, and `Group` and `Rule` objects are built when someone looks.
What is built late is the same whoever builds it, and is stored in one assignment, so
threads need no lock.
"""

from collections.abc import Iterator
from itertools import compress

from ._agents import ANY, Agent
from ._index import Compiled, Index
from ._model import Group, Record, Rule, SkippedLine
from ._pace import READERS
from ._reading import Reading
from ._text import decode
from ._tokenizer import kind_of

_FILE_WIDE = ("sitemap", "host", "clean-param")
_Sources = dict[str, list[tuple[int, int, tuple[Rule, Group]]]]


class Document:
    """The prepared bytes of a file and their outline. A group is known by its number."""

    __slots__ = ("_groups", "_indexes", "_sources", "bounds", "data", "names", "reading")

    def __init__(self, data: bytes, reading: Reading) -> None:
        self.data, self.reading = data, reading
        self._groups: tuple[Group, ...] | None = None
        self._indexes: dict[tuple[int, ...], Index] = {}
        self._sources: dict[tuple[int, ...], _Sources] | None = None
        grammar = reading.grammar
        names: dict[str, list[int]] = {}
        bounds: list[int] = []  # group n is data[bounds[2 * n] : bounds[2 * n + 1]]
        number = previous = -1
        for found in grammar.agent.finditer(data):
            start = found.start()
            if (
                previous < 0
                or grammar.rule.search(data, previous, start)
                or (reading.blank_ends_group and grammar.blank.search(data, previous, start + 1))
            ):
                number += 1
                bounds += start, start
            previous = found.end()
            for name in reading.names_in(decode(found[2]).strip(grammar.spaces)):
                if name not in names:
                    names[name] = [number]
                elif names[name][-1] != number:
                    names[name].append(number)
        bounds = [*bounds[1:], len(data)] if bounds else []
        if reading.blank_ends_group:
            for at in range(0, len(bounds), 2):
                if blank := grammar.blank.search(data, bounds[at], bounds[at + 1] + 1):
                    bounds[at + 1] = blank.start()
        self.names, self.bounds = names, bounds

    def choose(self, agent: Agent, fallback: bool) -> str | None:
        """Return the name whose groups the agent obeys."""
        for name in self.reading.names_for(agent):
            if name in self.names:
                return name
        return ANY if fallback and ANY in self.names else None

    def numbers(self, name: str | None) -> tuple[int, ...]:
        return () if name is None else tuple(self.names[name])

    def compile(self, numbers: tuple[int, ...]) -> Compiled:
        """Read the rules of some groups, in the order of their `Group.rules`."""
        grammar, bounds = self.reading.grammar, self.bounds
        allows, values = [], []
        for number in numbers:
            for key, value in grammar.rule.findall(
                self.data, bounds[2 * number], bounds[2 * number + 1]
            ):
                allows.append(key[0] in b"Aa")
                values.append(decode(value).strip(grammar.spaces))
        if "" in values and not self.reading.keeps_empty_rules:
            allows, values = list(compress(allows, values)), list(filter(None, values))
        return self.reading.compile_rules(allows, values)

    def index(self, numbers: tuple[int, ...]) -> Index:
        if numbers not in self._indexes:
            self._indexes[numbers] = Index(*self.compile(numbers)[1:])
        return self._indexes[numbers]

    def matches(self, numbers: tuple[int, ...], path: str) -> list[tuple[Rule, Group]]:
        """Return the rules that match, strongest first; among equals, the earliest."""
        if self._sources is None:
            self._sources = {}
        if (sources := self._sources.get(numbers)) is None:
            groups = [self.groups[number] for number in numbers]
            rules = [(rule, group) for group in groups for rule in group.rules]
            sources = {}
            for position, pattern, strength in zip(*self.compile(numbers), strict=True):
                source = (-strength, position, rules[position])
                sources.setdefault(pattern.rstrip("*"), []).append(source)
            self._sources[numbers] = sources
        patterns = set(self.index(numbers).matching(path))
        found = sorted([source for pattern in patterns for source in sources.get(pattern, ())])
        # One rule may be indexed in two forms.
        return list({position: match for _, position, match in found}.values())

    @property
    def groups(self) -> tuple[Group, ...]:
        if self._groups is None:
            self._groups = tuple(self._build_groups())
        return self._groups

    def _build_groups(self) -> Iterator[Group]:
        grammar, data, keep_empty = self.reading.grammar, self.data, self.reading.keeps_empty_rules
        for start, end, line in self.spans():
            agents = grammar.scan(grammar.agent, data, start, end, line)
            rules = grammar.scan(grammar.rule, data, start, end, line)
            records = grammar.scan(grammar.record, data, start, end, line)
            yield Group(
                tuple([value for _, _, value in agents]),
                # An empty rule bars nothing, whatever its key.
                tuple([Rule(k[0] in "Aa" or not v, v, n) for n, k, v in rules if v or keep_empty]),
                tuple([Record(k, v, n) for n, k, v in records if kind_of(k) not in _FILE_WIDE]),
                line,
            )

    def spans(self) -> Iterator[tuple[int, int, int]]:
        """Yield each group's start, end and first line."""
        line, previous = 1, 0
        for start, end in zip(self.bounds[::2], self.bounds[1::2], strict=True):
            line += self.data.count(b"\n", previous, start)
            previous = start
            yield start, end, line

    def records(self) -> tuple[Record, ...]:
        grammar = self.reading.grammar
        found = grammar.scan(grammar.record, self.data, 0, len(self.data), 1)
        return tuple([Record(key, value, line) for line, key, value in found])

    def skipped(self) -> tuple[SkippedLine, ...]:
        grammar, data = self.reading.grammar, self.data
        unreadable = grammar.scan(grammar.unreadable, data, 0, len(data), 1)
        reasons = {line: "not a 'key: value' line" for line, _, _ in unreadable}
        gaps = [0, *self.bounds, len(data)]
        line, previous = 1, 0
        for start, end in zip(gaps[::2], gaps[1::2], strict=True):
            line += data.count(b"\n", previous, start)
            previous = start
            why = "a blank line ended its group" if start else "before the first User-agent line"
            for number, _, _ in grammar.scan(grammar.rule, data, start, end, line):
                reasons[number] = why
            for number, key, _ in grammar.scan(grammar.record, data, start, end, line):
                if kind_of(key) in READERS:
                    reasons[number] = why
        for record in self.records():
            kind = kind_of(record.key)
            if kind in READERS and READERS[kind](record.value) is None:
                reasons[record.line] = f"not a valid {kind} value"
        lines = self.lines()
        return tuple([SkippedLine(lines[n], why, n) for n, why in sorted(reasons.items())])

    def lines(self) -> list[str]:
        """Return the lines as written; the first is at index 1."""
        return decode(self.data).split("\n")
