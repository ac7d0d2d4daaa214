"""The parts of a parsed file, and the `Decision`: frozen values that are equal by value."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from datetime import time
from enum import Enum
from typing import TYPE_CHECKING

from ._util import excerpt, shorten


class Dialect(Enum):
    """Whose reading of the file to follow.

    Attributes:
        STANDARD: RFC 9309, plus the forgiveness that real files need.
        GOOGLE: The verdict and the line of Google's open-source parser.
        PARAGRAPH: As STANDARD, but a blank line ends a group.
        FIRST_MATCH: As STANDARD, but the first matching rule in the file wins.
    """

    STANDARD = "standard"
    GOOGLE = "google"
    PARAGRAPH = "paragraph"
    FIRST_MATCH = "first-match"


@dataclass(frozen=True, slots=True)
class Rule:
    """An Allow or Disallow line.

    Attributes:
        allow: True for Allow, False for Disallow.
        pattern: The pattern as written.
        line: The number of the line, from 1.
    """

    allow: bool
    pattern: str
    line: int

    def __repr__(self) -> str:
        return f"Rule(allow={self.allow}, pattern={shorten(self.pattern)!r}, line={self.line})"

    def __str__(self) -> str:
        if not self.pattern:
            return "an empty rule"
        if self.allow:
            return f"Allow: {excerpt(self.pattern)}"
        return f"Disallow: {excerpt(self.pattern)}"


@dataclass(frozen=True, slots=True)
class Record:
    """A `key: value` line other than an agent or a rule, such as Sitemap or Crawl-delay.

    Attributes:
        key: The key as written.
        value: The value as written, less any comment.
        line: The number of the line, from 1.
    """

    key: str
    value: str
    line: int


@dataclass(frozen=True, slots=True)
class SkippedLine:
    """A line that could not be used.

    Attributes:
        text: The whole line.
        reason: Why it was skipped, in words.
        line: The number of the line, from 1.
    """

    text: str
    reason: str
    line: int


@dataclass(frozen=True, slots=True)
class VisitTime:
    """A daily window in UTC, from `start` to `end`. It crosses midnight if `end` is earlier."""

    start: time
    end: time


@dataclass(frozen=True, slots=True)
class RequestRate:
    """At most `requests` in `seconds`, during `window` or, without one, all day."""

    requests: int
    seconds: int
    window: VisitTime | None = None


class _LazyRules:
    """Lets a `Group` make its `rules` when they are first read.

    Every `Decision` shows a group, and few callers look at its rules. To make them at once
    would cost more time and memory than the agent's whole index.
    """

    __slots__ = ("_make_rules",)

    if not TYPE_CHECKING:  # or a type checker would accept any attribute

        def __getattr__(self, name: str) -> tuple[Rule, ...]:
            if name != "rules":
                raise AttributeError(f"'Group' object has no attribute {name!r}")
            rules = self._make_rules()
            object.__setattr__(self, "rules", rules)
            return rules


@dataclass(frozen=True, slots=True)
class Group(_LazyRules):
    """A run of User-agent lines, and what stands below them.

    Attributes:
        agents: The values of the User-agent lines, as written.
        rules: The Allow and Disallow lines, in file order.
        records: The group's other lines, such as Crawl-delay.
        line: The number of the first User-agent line, from 1.
    """

    agents: tuple[str, ...]
    rules: tuple[Rule, ...]
    records: tuple[Record, ...]
    line: int

    def __repr__(self) -> str:
        agents = excerpt(", ".join(self.agents[:30]), 60)
        return f"<Group for {agents}: line {self.line}, {len(self.rules)} rules>"


def group_with_lazy_rules(
    agents: tuple[str, ...],
    make_rules: Callable[[], tuple[Rule, ...]],
    records: tuple[Record, ...],
    line: int,
) -> Group:
    group = object.__new__(Group)
    object.__setattr__(group, "agents", agents)
    object.__setattr__(group, "_make_rules", make_rules)
    object.__setattr__(group, "records", records)
    object.__setattr__(group, "line", line)
    return group


class Reason(Enum):
    """Why a decision went as it did. `explanation` says each in words."""

    RULE = "rule"
    NO_MATCH = "no-match"
    NO_GROUP = "no-group"
    ROBOTS_TXT = "robots-txt"
    # These come from the fetch, not from a file.
    NO_FILE = "no-file"
    FORBIDDEN = "forbidden"
    UNREACHABLE = "unreachable"

    @property
    def explanation(self) -> str:
        """The reason in words."""
        return _BECAUSE[self]


_BECAUSE = {
    Reason.RULE: "a rule matches",
    Reason.NO_MATCH: "no rule matches",
    Reason.NO_GROUP: "no group applies to this agent",
    Reason.ROBOTS_TXT: "robots.txt itself may always be fetched",
    Reason.NO_FILE: "the site served no robots.txt",
    Reason.FORBIDDEN: "the site answered 401 or 403 for robots.txt",
    Reason.UNREACHABLE: "robots.txt is unreachable and there is no earlier copy",
}


@dataclass(frozen=True, slots=True)
class Decision:
    """A verdict and what led to it. It is true if the URL may be fetched.

    Attributes:
        allowed: The verdict.
        reason: What kind of cause it has.
        path: What the rules were compared with: the URL's path and query, normalised.
        rule: The rule that decided, if one did.
        group: The group that holds that rule, else the agent's first group.
        agent: The group name that was chosen, in lower case, or "*".
        overruled: The other rules that matched, strongest first.
    """

    allowed: bool
    reason: Reason
    path: str
    rule: Rule | None = None
    group: Group | None = None
    agent: str | None = None
    overruled: tuple[Rule, ...] = ()

    def __bool__(self) -> bool:
        return self.allowed

    def __repr__(self) -> str:
        return f"<Decision: {shorten(str(self), 160)}>"

    def __str__(self) -> str:
        verdict = f"{excerpt(self.path)} is blocked"
        if self.allowed:
            verdict = f"{excerpt(self.path)} is allowed"
        group = ""
        if self.agent is not None:
            group = f" in the group for {excerpt(self.agent)}"
        if self.rule is not None:
            return f"{verdict} by line {self.rule.line} ({self.rule}){group}"
        if self.reason is Reason.NO_MATCH:
            return f"{verdict}: {self.reason.explanation}{group}"
        return f"{verdict}: {self.reason.explanation}"


_set_allowed, _set_reason, _set_path, _set_rule, _set_group, _set_agent, _set_overruled = [
    vars(Decision)[field.name].__set__ for field in fields(Decision)
]


def new_decision(
    allowed: bool,
    reason: Reason,
    path: str,
    rule: Rule | None,
    group: Group | None,
    agent: str | None,
    overruled: tuple[Rule, ...],
) -> Decision:
    """Fill a `Decision` through its slots, which is faster than a frozen class's `__init__`."""
    decision = object.__new__(Decision)
    _set_allowed(decision, allowed)
    _set_reason(decision, reason)
    _set_path(decision, path)
    _set_rule(decision, rule)
    _set_group(decision, group)
    _set_agent(decision, agent)
    _set_overruled(decision, overruled)
    return decision
