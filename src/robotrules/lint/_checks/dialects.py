"""Checks for files that other parsers read in another way. Each shows a path that proves it."""

import re
from collections.abc import Iterator
from typing import Final

from ..._analysis import Site
from ..._model import Decision, Dialect
from ..._parsing import MAX_BYTES, Kind
from ..._ruleset import parse
from .._check import NOTE, REMOVE, WARNING, Hit, check, quote
from .._file import LintedFile

# Google's parser compares these as they are sent. An example path has them in our normal
# spelling, so it would show a difference that a real URL need not have.
_search_respelt: Final = re.compile(
    r"""(?i)[\s"<>\\^{|}`] | \$. | %(?:2[14789AC]|3A|40|5[BD])""", re.VERBOSE
).search


def _conflicts(
    file: LintedFile, dialect: Dialect, names: list[str]
) -> Iterator[tuple[str, Decision, Decision]]:
    """Yield each name for which a dialect decides some path otherwise, with both decisions."""
    if not names:
        return
    rules = parse(file.body, dialect=dialect, max_bytes=MAX_BYTES)  # no other limit
    for name in names:
        sites = file.site(name), Site(rules, name)
        one, two = [file.prover.ranking(site.matcher, exempt=True) for site in sites]
        for path in file.prover.disagreements(one, two):
            ours, theirs = [file.decide(site, path) for site in sites]
            if dialect is not Dialect.GOOGLE or not _differ_by_spelling(ours, theirs):
                yield name, ours, theirs
                break


def _differ_by_spelling(ours: Decision, theirs: Decision) -> bool:
    patterns = [rule.pattern for rule in (ours.rule, theirs.rule) if rule]
    return ours.path != theirs.path or any(map(_search_respelt, patterns))


def _contrast(name: str, ours: Decision) -> str:
    if ours.allowed:
        return f"block {quote(ours.path)} for {quote(name)}; RFC 9309 allows it"
    return f"allow {quote(ours.path)} for {quote(name)}; RFC 9309 blocks it"


@check("RR503", NOTE, "Remove the blank line, or start it with #.", fixes=True)
def blank_line_in_group(file: LintedFile) -> Iterator[Hit]:
    blanks: dict[int, list[int]] = {}  # those with a rule of their group below them, by group
    for token in file.tokens_of(Kind.BLANK):
        group = file.group_at(token.line)
        if group and group.rules and token.line < group.rules[-1].line:
            blanks.setdefault(group.line, []).append(token.line)
    agents = file.table.lines_by_name
    names = [name for name in agents if blanks.keys() & file.table.group_lines(name)]
    last_agents = {group.line: group.agents[-1][0] for group in file.table.groups}
    for name, ours, _ in _conflicts(file, Dialect.PARAGRAPH, names):
        message = f"crawlers that end a group at a blank line {_contrast(name, ours)}"
        for start in file.table.group_lines(name):
            for line in blanks.pop(start, ()):
                # A blank line above a User-agent line stays: it shows that two groups were meant.
                can_go = line > last_agents[start] and start not in file.doubtful_groups
                yield Hit(line, message, fix=REMOVE if can_go else None)


@check("RR504", NOTE, "Put longer patterns first, and Allow before an equal Disallow.")
def order_dependent(file: LintedFile) -> Iterator[Hit]:
    names = file.distinct_names if any(rule.allow for rule in file.all_rules) else []
    for name, ours, theirs in _conflicts(file, Dialect.FIRST_MATCH, names):
        if ours.rule and theirs.rule:
            message = f"first-match crawlers stop at line {theirs.rule.line}"
            yield Hit(ours.rule.line, f"{message} and {_contrast(name, ours)}", ours.rule.pattern)


@check("RR505", WARNING, "Write the rule or the agent so that both readings agree.")
def googlebot_differs(file: LintedFile) -> Iterator[Hit]:
    for _, ours, theirs in _conflicts(file, Dialect.GOOGLE, ["googlebot"]):
        # Point at the rule that only one of the two parsers has matched.
        rule = theirs.rule if theirs.rule not in (None, *ours.overruled) else ours.rule
        assert rule  # where no rule matches, both allow
        message = f"crawlers with Google's parser {_contrast('Googlebot', ours)}"
        yield Hit(rule.line, message, at=rule.pattern)
