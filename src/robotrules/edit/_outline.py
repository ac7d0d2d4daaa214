"""The outline of a file: its groups, with the line of each name, rule and record.

A `RuleSet` is not enough for editing: it drops empty rules, and how each name was spelt.
"""

import re
from bisect import bisect_left
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Final, NamedTuple

from .._analysis import LABELS, TERM_KINDS, format_line, globs_of
from .._matching import names_on_line, normalise_patterns
from .._model import Dialect, Rule
from .._parsing import READERS, Kind, source_lines, tokens_of
from .._ruleset import parse

_FOR_AGENTS: Final = {Kind.ALLOW, Kind.DISALLOW, *READERS, *TERM_KINDS}

# The items of a User-agent line. A comma in brackets separates nothing.
_items: Final = re.compile(r"(?:\([^)]*+\)?|\[[^\]]*+\]?|[^,(\[])++")


class GroupEntry(NamedTuple):
    """A line that applies to a group's agents: a rule, a delay, a signal or a licence."""

    kind: Kind
    value: str
    line: int = 0
    """0 if the file does not have it yet."""

    @classmethod
    def of(cls, rule: Rule) -> "GroupEntry":
        return cls(Kind.ALLOW if rule.allow else Kind.DISALLOW, rule.pattern)

    def __str__(self) -> str:
        return format_line(self.kind, self.value)

    def copy(self) -> "GroupEntry":
        """Return the entry without its line number, so that it counts as new."""
        return GroupEntry(self.kind, self.value)

    @property
    def is_rule(self) -> bool:
        return self.kind in (Kind.ALLOW, Kind.DISALLOW)

    @property
    def is_general_signal(self) -> bool:
        """Whether this is a Content-Signal without a path."""
        return self.kind is Kind.CONTENT_SIGNAL and not self.value.startswith("/")

    @property
    def pattern(self) -> str:
        return normalise_patterns(self.value + "\n")[0]

    @property
    def globs(self) -> list[str]:
        """The pattern in a form that is equal for /a and /a*, which match the same URLs."""
        return globs_of(self.pattern)

    def has_path_of(self, other: "GroupEntry") -> bool:
        """Tell whether this is a rule with the pattern of `other`, in any spelling."""
        return self.is_rule and path_key(self.value) == path_key(other.value)

    def is_exception_to(self, rule: "GroupEntry") -> bool:
        """Tell whether this is a longer Disallow that may match some URL of an Allow `rule`."""
        if (self.kind, rule.kind) != (Kind.DISALLOW, Kind.ALLOW):
            return False
        ours, theirs = self.pattern, rule.pattern
        short, long = sorted([ours.partition("*")[0], theirs.partition("*")[0]], key=len)
        return len(ours) > len(theirs) and long.startswith(short)

    @property
    def blocks_all(self) -> bool:
        is_short = not self.value.strip("/*$")
        return self.kind is Kind.DISALLOW and is_short and "/" in self.globs


@lru_cache(maxsize=64)  # the pattern that was asked for is compared with every rule
def path_key(value: str) -> object:
    """Return a key that is equal for all spellings of a pattern."""
    return tuple(GroupEntry(Kind.DISALLOW, value).globs) or value


BLOCK_ALL: Final = GroupEntry(Kind.DISALLOW, "/")
NO_RULES: Final = GroupEntry(Kind.DISALLOW, "")


class Mention(NamedTuple):
    """One item on a User-agent line."""

    name: str
    """Empty if the item names nobody, as a browser's header does."""
    text: str
    line: int


@dataclass(eq=False, slots=True)
class GroupLines:
    """The lines of one group. It is compared by identity, so that it can be a key."""

    last_line: int = 0
    """The last line with a name or an entry."""
    mentions: list[Mention] = field(default_factory=list)
    entries: list[GroupEntry] = field(default_factory=list)


class Outline:
    """A body, read in the default dialect."""

    def __init__(self, body: bytes) -> None:
        self.rules = parse(body)
        self.groups: list[GroupLines] = []
        self.top: list[GroupEntry] = []
        """The signals above the first group."""
        self.sitemaps: list[GroupEntry] = []
        self.agents: dict[int, str] = {}
        """The value of each User-agent line."""
        self.groups_of: dict[str, dict[GroupLines, int]] = {}
        """For each name, its groups and the first line in each that gives the name."""

        starts = {group.line for group in self.rules.groups}
        lines = source_lines(body, Dialect.STANDARD)
        for line, kind, _, value in tokens_of(lines, Dialect.STANDARD):
            if line in starts:
                self.groups.append(GroupLines())
            if kind is Kind.SITEMAP:
                self.sitemaps.append(GroupEntry(kind, value, line))
            elif kind is Kind.USER_AGENT:
                self.agents[line] = value
                self._add_mentions(value, line)
            elif self.groups and kind in _FOR_AGENTS:
                self.groups[-1].entries.append(GroupEntry(kind, value, line))
                self.groups[-1].last_line = line
            elif kind in LABELS:
                self.top.append(GroupEntry(kind, value, line))

    def entries_of(self, name: str | None) -> list[GroupEntry]:
        """Return the entries below a name in all its groups, and those groups' licences."""
        return [
            entry
            for group, line in self.groups_of.get(name or "", {}).items()
            for entry in group.entries
            if entry.line > line or entry.kind is Kind.LICENSE
        ]

    def entries_key(self, name: str | None) -> object:
        """Return a key that is equal for names that `entries_of` gives the same entries."""
        return tuple(
            (group, bisect_left(group.entries, line, key=lambda entry: entry.line))
            for group, line in self.groups_of.get(name or "", {}).items()
        )

    def _add_mentions(self, value: str, line: int) -> None:
        group = self.groups[-1]
        group.last_line = line
        items = [item.strip() for item in _items.findall(value) if item.strip()]
        for item in items or [value]:
            name = "".join(names_on_line(item))
            group.mentions.append(Mention(name, item, line))
            if name:
                self.groups_of.setdefault(name, {}).setdefault(group, line)
