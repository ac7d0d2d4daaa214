"""From tokens to groups (RFC 9309, 2.1 and 2.2.1).

A run of User-agent lines starts a group, and only a rule ends that run (2.2.4). Nothing
is lost: a line that is neither an agent nor a rule becomes a record, a skipped line, or both.
"""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from math import inf
from typing import Final, NamedTuple

from .._model import Record
from .pace import READERS
from .packed import AgentLine, PackedGroup, PackedRules, PackedSkipped, pack_skipped
from .syntax import Syntax
from .tokenizer import Kind, Token

UNREADABLE: Final = "not a 'key: value' line"
BEFORE_ANY_AGENT: Final = "before the first User-agent line"
AFTER_BLANK_LINE: Final = "a blank line ended its group"

# Python 3.11 is slow to look up a member of an enum.
_USER_AGENT, _ALLOW, _DISALLOW = Kind.USER_AGENT, Kind.ALLOW, Kind.DISALLOW
_BLANK, _NO_DIRECTIVE = Kind.BLANK, Kind.UNREADABLE

# These belong to the whole file, wherever they stand.
_FILE_WIDE: Final = frozenset({Kind.SITEMAP, Kind.HOST, Kind.CLEAN_PARAM})
# These mean nothing outside a group.
_NEED_A_GROUP: Final = frozenset({Kind.ALLOW, Kind.DISALLOW, *READERS})


class Contents(NamedTuple):
    """All that a file says, in file order."""

    groups: tuple[PackedGroup, ...]
    records: tuple[Token, ...]
    skipped: PackedSkipped

    def ungrouped(self) -> list[tuple[Kind, Record]]:
        """Return the records that belong to no group, each with its kind."""
        grouped = {line for group in self.groups for line, *_ in group.records}
        return _with_kinds(token for token in self.records if token[0] not in grouped)

    def records_above_groups(self) -> list[tuple[Kind, Record]]:
        """Return those that stand before the first User-agent line."""
        end = self.groups[0].line if self.groups else inf
        return _with_kinds(takewhile(lambda token: token[0] < end, self.records))


def _with_kinds(tokens: Iterable[Token]) -> list[tuple[Kind, Record]]:
    return [(kind, Record(key, value, line)) for line, kind, key, value in tokens]


class _OpenGroup:
    """A group that is still being read."""

    __slots__ = ("agents", "allows", "has_rule_line", "lines", "patterns", "records")

    def __init__(self) -> None:
        self.agents: list[AgentLine] = []
        self.records: list[Token] = []
        self.has_rule_line = False
        # The rules, in columns.
        self.patterns: list[str] = []
        self.allows: list[bool] = []
        self.lines: list[int] = []

    def pack(self) -> PackedGroup:
        self.patterns.append("")
        rules = PackedRules("\n".join(self.patterns), bytes(self.allows), self.lines)
        return PackedGroup(tuple(self.agents), rules, tuple(self.records))


def build(tokens: Iterable[Token], lines: Sequence[str], syntax: Syntax) -> Contents:
    """Sort the tokens into groups. `lines` gives the text of those that are skipped."""
    groups: list[_OpenGroup] = []
    records: list[Token] = []
    skipped: dict[int, str] = {}  # the reason, by line

    group: _OpenGroup | None = None

    for token in tokens:
        number, kind, _, value = token
        if group and (kind is _DISALLOW or kind is _ALLOW):
            group.has_rule_line = True
            if value or syntax.keeps_empty_rules:
                group.patterns.append(value)
                group.allows.append(kind is _ALLOW)
                group.lines.append(number)
        elif kind is _USER_AGENT:
            if group is None or group.has_rule_line:
                group = _OpenGroup()
                groups.append(group)
            group.agents.append((number, value))
        elif kind is _BLANK:
            if syntax.blank_ends_group:
                group = None
        elif kind is _NO_DIRECTIVE:
            skipped[number] = UNREADABLE
        else:
            if kind in _NEED_A_GROUP:
                reason = _why_skipped(kind, value, group is not None, bool(groups))
                if reason:
                    skipped[number] = reason
            if kind is not _ALLOW and kind is not _DISALLOW:
                records.append(token)
                if group and kind not in _FILE_WIDE:
                    group.records.append(token)

    packed = tuple([group.pack() for group in groups])
    return Contents(packed, tuple(records), pack_skipped(skipped, lines))


def _why_skipped(kind: Kind, value: str, in_group: bool, after_group: bool) -> str | None:
    if kind in READERS and READERS[kind](value) is None:
        return f"not a valid {kind} value"
    if in_group:
        return None
    if after_group:
        return AFTER_BLANK_LINE
    return BEFORE_ANY_AGENT
