"""The `Matcher`: one agent's verdicts, their reasons, and its Crawl-delay and like records.

A verdict takes three steps. The URL becomes a normal path. The rules that match it are found,
by a scan for a file's first questions and by an index later. The strongest of those decides
(RFC 9309, 2.2.2).
"""

from collections.abc import Iterable, Iterator
from typing import Any

from .._model import (
    Decision,
    Group,
    Reason,
    RequestRate,
    Rule,
    VisitTime,
    new_decision,
)
from .._parsing import PaceRecords, PackedGroup, pickles, read_pace
from .._util import excerpt
from .groups import AgentGroups, GroupTable
from .index import Index, IndexPair
from .paths import END, RAW_TO_LETTERS, SURELY_SHORT, refuse_one_url, root_of
from .precedence import allows, line_of
from .scan import scan

_RULE, _NO_MATCH = Reason.RULE, Reason.NO_MATCH  # Python 3.11 is slow to look these up


class Matcher:
    """The rules that apply to one agent. `RuleSet.for_agent` makes one."""

    __slots__ = ("_first", "_index", "_name", "_pace", "_root", "_shown", "_table")

    def __init__(self, table: GroupTable, name: str | None) -> None:
        self._table = table
        self._name = name
        self._index: Index | IndexPair | None = None
        self._root = ""
        self._first: Group | None = None
        self._shown: dict[int, tuple[Rule, Group]] = {}
        self._pace: PaceRecords | None = None

    def can_fetch(self, url: str) -> bool:
        """Tell whether the agent may fetch `url`, an absolute URL or a path that starts with `/`.

        Raises `ValueError` for any other text, and for a URL over 32 KiB.
        """
        path = self._path_of(url)
        index = self._index
        if index is None:
            strengths = self._match_without_index(path)
            if not strengths or allows(strengths[0]):
                return True
        elif index.allows_all or allows(index.strongest(path + END)):
            return True
        return path == self._table.matching.exempt_path

    def filter(self, urls: Iterable[str]) -> Iterator[str]:
        """Yield those of `urls` that the agent may fetch, in order."""
        refuse_one_url(urls)
        return filter(self.can_fetch, urls)

    def decide(self, url: str) -> Decision:
        """Give the verdict of `can_fetch` for `url`, together with what led to it."""
        path = self._path_of(url)
        if self._index is None:
            strengths = self._match_without_index(path)
        else:
            strengths = self._index.matching(path + END)
        if path == self._table.matching.exempt_path:
            return self._without_rule(Reason.ROBOTS_TXT, path, self._rules_of(strengths))
        if not strengths:
            if self._name is None:
                return self._without_rule(Reason.NO_GROUP, path, ())
            return self._without_rule(_NO_MATCH, path, ())
        rule, group = self._rule_and_group(strengths[0])
        overruled: tuple[Rule, ...] = ()
        if len(strengths) > 1:
            overruled = self._rules_of(strengths)[1:]
        return new_decision(rule.allow, _RULE, path, rule, group, self._name, overruled)

    @property
    def rules(self) -> tuple[Rule, ...]:
        """The rules of all the agent's groups, in file order."""
        return tuple([rule for group in self._groups for rule in group.unpack().rules])

    @property
    def crawl_delay(self) -> float | None:
        """Seconds between requests: the agent's first valid Crawl-delay."""
        return self._read_pace().delay

    @property
    def request_rates(self) -> tuple[RequestRate, ...]:
        """The agent's valid Request-rate lines, in file order."""
        return self._read_pace().rates

    @property
    def visit_time(self) -> VisitTime | None:
        """The agent's first valid Visit-time."""
        return self._read_pace().window

    def __repr__(self) -> str:
        if self._name is None:
            return "<Matcher for no group>"
        return f"<Matcher for {excerpt(self._name, 60)}>"

    def __reduce__(self) -> tuple[object, ...]:
        return _restore, pickles.store_matcher(self._groups, self._table.dialect, self._name)

    def _match_without_index(self, path: str) -> list[int]:
        if self._table.should_scan(path):
            return scan(self._groups, self._table.matching, path + END)
        self._index = self._table.index(self._groups)
        return self._index.matching(path + END)

    def _path_of(self, url: str) -> str:
        # A short cut: a file serves one site, so most URLs consist of that site's root and
        # of characters that no dialect changes. Those need no parsing.
        if self._root and isinstance(url, str) and url.isascii() and len(url) <= SURELY_SHORT:
            rest = url.removeprefix(self._root)
            if rest != url and rest.encode().translate(RAW_TO_LETTERS).isalpha():
                path = "/" + rest
                if "/." not in path:
                    return path
        path = self._table.matching.path_of(url)
        if self._index and not self._root:  # a file that is asked only once needs no root
            self._root = root_of(url)
        return path

    @property
    def _groups(self) -> dict[PackedGroup, int]:
        return self._table.groups_of(self._name)

    def _without_rule(self, reason: Reason, path: str, overruled: tuple[Rule, ...]) -> Decision:
        if self._first is None and self._name is not None:
            self._first = next(iter(self._groups)).unpack()
        return new_decision(True, reason, path, None, self._first, self._name, overruled)

    def _rule_and_group(self, strength: int) -> tuple[Rule, Group]:
        found = self._shown.get(strength)
        if found is None:
            line = line_of(strength)
            group = self._table.group_at(line)
            found = self._shown[strength] = group.rules.on_line(line), group.unpack()
        return found

    def _rules_of(self, strengths: list[int]) -> tuple[Rule, ...]:
        # GOOGLE indexes some rules in two forms, so one line may match twice.
        by_line = {}
        for strength in strengths:
            rule, _ = self._rule_and_group(strength)
            by_line[rule.line] = rule
        return tuple(by_line.values())

    def _read_pace(self) -> PaceRecords:
        if self._pace is None:
            self._pace = read_pace(self._table.records_below(self._name))
        return self._pace


def groups_of(bot: Matcher) -> AgentGroups:
    """Return the groups behind a `Matcher`, for the tools that reason about rules."""
    return AgentGroups(bot._table, bot._name)


def _restore(*stored: Any) -> Matcher:
    """Stored pickles name this function, so it keeps its name and its module."""
    groups, dialect, name = pickles.restore_matcher(*stored)
    return Matcher(GroupTable(groups, dialect), name)
