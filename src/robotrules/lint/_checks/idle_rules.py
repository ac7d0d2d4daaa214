"""Checks for rules whose removal would change no verdict.

Both rest on one fact: a rule that matches a pattern's widest shape matches every path that
the pattern does. Such a rule *covers* the pattern. A rule is *dead* if stronger rules cover
it. It is *redundant* if a weaker rule of the same verdict covers it, and no opposite rule
could step in between. A rule that several agents obey must be so for each of them.
"""

from bisect import bisect_left
from collections.abc import Iterator

from ..._analysis import globs_of, widest
from ..._matching import Index, allows, groups_of, line_of
from ..._model import Rule
from .._check import NOTE, REMOVE, WARNING, Hit, check
from .._file import LintedFile


@check("RR208", NOTE, "Remove the rule, or make it longer than the one that beats it.", fixes=True)
def dead_rule(file: LintedFile) -> Iterator[Hit]:
    """The fix removes only an exact repeat of an earlier rule of the same group.

    Any other dead rule may still decide for some crawlers: those that take the first match,
    know no wildcards, read one group only, or do not take "%5B" for "[".
    """
    dead = _dead_rules(file)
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


def _with_covers(file: LintedFile, name: str) -> list[tuple[int, str, list[int]]]:
    """Return each rule's strength and pattern, and the strongest cover of each of its globs."""
    if name not in file.covers:
        groups = groups_of(file.site((name,)).matcher)
        index, rules = groups.rule_index(), []
        for strength, pattern in groups.weighed_patterns():
            file.prover.check_time()
            covers = [index.strongest(widest(glob)) for glob in globs_of(pattern)]
            rules.append((strength, pattern, covers))
        file.covers[name] = rules
    return file.covers[name]


def _dead_rules(file: LintedFile) -> dict[int, Rule]:
    """Map the line of each rule that is dead for all its agents to a rule that covers it."""
    alive = set()
    covers: dict[int, Rule] = {}
    for name in file.distinct_names:
        groups = groups_of(file.site((name,)).matcher)
        for strength, _, winners in _with_covers(file, name):
            line = line_of(strength)
            for winner in winners:
                if winner == strength:
                    alive.add(line)
                elif line not in covers or allows(winner) != allows(strength):
                    covers[line] = groups.rule_of(winner)
    return {line: cover for line, cover in covers.items() if line not in alive}


def _are_spelt_alike(rule: Rule, cover: Rule) -> bool:
    """Tell whether the cover holds without escapes: some crawlers do not take "%5B" for "["."""
    both = rule.pattern + cover.pattern
    return rule.pattern.startswith(cover.pattern.rstrip("*")) or (
        both.isascii() and "%" not in both
    )


@check("RR210", NOTE, "Remove the rule, unless the wider one is a mistake or is temporary.")
def redundant_rule(file: LintedFile) -> Iterator[Hit]:
    """This has no fix: one rule that is too wide by mistake would wipe out all the others."""
    needed = set()
    covers: dict[int, Rule] = {}
    for name in file.distinct_names:
        for strength, cover in _stand_ins(file, name):
            if cover is None:
                needed.add(line_of(strength))
            elif line_of(strength) not in covers:
                covers[line_of(strength)] = groups_of(file.site((name,)).matcher).rule_of(cover)
    for rule in file.all_rules:
        wider = covers.get(rule.line)
        if wider and rule.line not in needed and _are_spelt_alike(rule, wider):
            message = f"line {wider.line} ({wider}) gives the same verdicts without this"
            yield Hit(rule.line, message, at=rule.pattern)


def _stand_ins(file: LintedFile, name: str) -> Iterator[tuple[int, int | None]]:
    """Yield each rule of an agent that is not dead, and a weaker one that would do in its place."""
    patterns = {s: pattern for s, pattern, covers in _with_covers(file, name) if s in covers}
    index = Index(list(patterns.values()), list(patterns))
    rivals_of = {
        allow: sorted(s for s in patterns if allows(s) != allow) for allow in (True, False)
    }

    def stand_in(strength: int, glob: str) -> int | None:
        file.prover.check_time()
        cover = next((other for other in index.matching(widest(glob)) if other < strength), None)
        if cover is None or allows(cover) != allows(strength):
            return None
        # An opposite rule between the two strengths might match a path of the glob.
        rivals = rivals_of[allows(strength)]
        head = glob.partition("*")[0]
        for position in range(bisect_left(rivals, cover), bisect_left(rivals, strength)):
            rival_head = patterns[rivals[position]].partition("*")[0]
            if head.startswith(rival_head) or rival_head.startswith(head):
                return None
        return cover

    for strength, pattern in patterns.items():
        for glob in globs_of(pattern):
            yield strength, stand_in(strength, glob)
