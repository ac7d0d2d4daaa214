"""Checks for rules whose removal would change no verdict.

Both rest on one fact: a rule that matches a pattern's widest shape matches every path that
the pattern does. Such a rule *covers* the pattern. A rule is *dead* if stronger rules cover
it. It is *redundant* if a weaker rule of the same verdict covers it, and no opposite rule
could step in between. A rule that several agents obey must be so for each of them.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator

from ..._analysis import globs_of, widest
from ..._matching import AgentGroups, allows, line_of
from ..._model import Rule
from .._check import NOTE, REMOVE, WARNING, Hit, check
from .._file import LintedFile

_Covers = Iterator[tuple[int, str, int]]
"""A rule's strength, one of its globs, and the strength of its cover. Its own means no cover."""


@check("RR208", NOTE, "Remove the rule, or make it longer than the one that beats it.", fixes=True)
def dead_rule(file: LintedFile) -> Iterator[Hit]:
    """The fix removes only an exact repeat of an earlier rule of the same group.

    Any other dead rule may still decide for some crawlers: those that take the first match,
    know no wildcards, read one group only, or do not take "%5B" for "[".
    """
    dead = _idle_rules(file, _stronger_covers)
    for group in file.rules.groups:
        first_lines: dict[str, int] = {}
        for rule in group.rules:
            is_repeat = first_lines.setdefault(str(rule), rule.line) != rule.line
            cover = dead.get(rule.line)
            if cover is None:
                continue
            message = f"this decides nothing: line {cover.line} ({cover})"
            if cover.allow != rule.allow:
                # The two rules contradict each other, and only the owner knows which is right.
                message += " always overrules it"
                yield Hit(rule.line, message, at=rule.pattern, severity=WARNING)
                continue
            # A comment would go with the line, and a space may part two paths.
            is_plain = "#" not in file.lines[rule.line] and len(rule.pattern.split()) == 1
            can_go = is_repeat and is_plain and group.line not in file.doubtful_groups
            fix = REMOVE if can_go else None
            yield Hit(rule.line, f"{message} covers it", at=rule.pattern, fix=fix)


@check("RR210", NOTE, "Remove the rule, unless the wider one is a mistake or is temporary.")
def redundant_rule(file: LintedFile) -> Iterator[Hit]:
    """This has no fix: one rule that is too wide by mistake would wipe out all the others."""
    redundant = _idle_rules(file, _weaker_covers)
    for rule in file.all_rules:
        wider = redundant.get(rule.line)
        if wider and _are_spelt_alike(rule, wider):
            message = f"line {wider.line} ({wider}) gives the same verdicts without this"
            yield Hit(rule.line, message, at=rule.pattern)


def _are_spelt_alike(rule: Rule, cover: Rule) -> bool:
    """Tell whether the cover holds without escapes: some crawlers do not take "%5B" for "["."""
    both = rule.pattern + cover.pattern
    has_escapes = "%" in both or not both.isascii()
    return not has_escapes or rule.pattern.startswith(cover.pattern.rstrip("*"))


def _idle_rules(
    file: LintedFile, covers_in: Callable[[LintedFile, AgentGroups], _Covers]
) -> dict[int, Rule]:
    """Map the line of each rule that has a cover for all its agents to one such cover."""
    needed = set()
    covers: dict[int, Rule] = {}
    for name in file.distinct_names:
        groups = AgentGroups(file.table, name)
        for strength, _, cover in covers_in(file, groups):
            if cover == strength:
                needed.add(line_of(strength))
            elif line_of(strength) not in covers or allows(cover) != allows(strength):
                covers[line_of(strength)] = groups.rule_of(cover)
    return {line: cover for line, cover in covers.items() if line not in needed}


def _stronger_covers(file: LintedFile, groups: AgentGroups) -> _Covers:
    """Give each glob its strongest cover."""
    index = groups.rule_index()
    for strength, pattern in groups.weighed_patterns():
        file.prover.check_time()
        for glob in globs_of(pattern):
            yield strength, glob, index.strongest(widest(glob))


def _weaker_covers(file: LintedFile, groups: AgentGroups) -> _Covers:
    """Give each glob of the rules that are not dead a weaker one that would do in its place."""
    globs = list(_stronger_covers(file, groups))
    alive = {own for own, _, cover in globs if cover == own}
    heads = {s: text.partition("*")[0] for s, text in groups.weighed_patterns() if s in alive}
    rivals_of = {allow: sorted(s for s in heads if allows(s) != allow) for allow in (True, False)}
    index = groups.rule_index()
    for own, glob, _ in [each for each in globs if each[0] in heads]:
        file.prover.check_time()
        cover = next((s for s in index.matching(widest(glob)) if s < own and s in heads), own)
        # An opposite rule between the two strengths might match a path of the glob.
        rivals = rivals_of[allows(own)]
        between = (heads[s] for s in rivals[bisect_left(rivals, cover) : bisect_left(rivals, own)])
        head = glob.partition("*")[0]
        is_needed = any(head.startswith(other) or other.startswith(head) for other in between)
        yield own, glob, own if is_needed else cover
