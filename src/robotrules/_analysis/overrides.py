"""Which rules stay in an edited file, but stop applying where another rule now wins?

A rule *holds* on a path if it matches and no stronger rule says the opposite. It need not be
the one that decides: `Disallow: /*?` holds on /shop/?a although `Disallow: /shop/` is longer.
So a comparison of the deciding rules does not show that `Allow: /shop/` overrides it.
"""

from collections.abc import Container, Iterable
from dataclasses import dataclass
from itertools import islice, takewhile

from .._matching import END, Matcher, groups_of
from .._model import Decision, Rule
from .proof import Prover, Ranking, as_url, globs_of


@dataclass(frozen=True, slots=True)
class Override:
    """A rule that is in both files, and stops applying to some paths.

    Attributes:
        rule: The rule, with its line in the new file.
        path: A path that got the rule's verdict before, and now gets the opposite.
    """

    rule: Rule
    path: str


def overridden(before: Decision, after: Decision) -> list[Override]:
    """Return the rules that held on one path and now lose there.

    `Allow: /` is left out, since it means the same as no rule.
    """
    if before.rule is None or before.allowed == after.allowed:
        return []
    held = takewhile(lambda rule: rule.allow == before.allowed, [before.rule, *before.overruled])
    patterns = {rule.pattern for rule in held if not _allows_all(rule)}
    losers = [rule for rule in after.overruled if rule.allow == before.allowed]
    return [Override(rule, after.path) for rule in losers if rule.pattern in patterns]


def _allows_all(rule: Rule) -> bool:
    return rule.allow and "/" in globs_of(rule.pattern.replace("$", END))


def overridden_by(
    prover: Prover, old: Matcher, new: Matcher, winner: Rule, known: Container[str] = ()
) -> list[Override]:
    """Return the rules that held on a path where `winner`, a rule of the new file, now decides.

    Those whose patterns are `known` to the caller are passed over.
    """
    before, after = prover.ranking(old), prover.ranking(new)
    paths: list[str] = []
    for pattern in groups_of(new).patterns_of(winner):
        for glob in globs_of(pattern):
            for loser in before.compatible(glob, not winner.allow):
                stays = loser in after.strengths
                if stays and loser not in known and (winner.allow or loser != "/"):
                    paths += _example(prover, before, after, loser, glob)
    found: dict[str, Override] = {}
    for path in sorted(paths, key=len):
        prover.check_time()
        decision = new.decide(as_url(path))
        if decision.rule == winner:  # two dialects may read one path in two ways
            for override in overridden(old.decide(as_url(path)), decision):
                found.setdefault(override.rule.pattern, override)
    overrides = [found[pattern] for pattern in found if pattern not in known]
    return sorted(overrides, key=lambda override: override.rule.line)


def _example(prover: Prover, before: Ranking, after: Ranking, loser: str, winner: str) -> list[str]:
    """Return one path, or none, on which one glob held and the other decides now."""
    prover.check_time()
    if after.strengths[loser] > after.strengths[winner]:
        return []
    held = before.allows(loser)
    narrower = max(loser, winner, key=lambda glob: len(glob.partition("*")[0]))
    obstacles = _stronger(before, loser, before.compatible(narrower, not held))
    for allow in (False, True):
        obstacles += _stronger(after, winner, after.compatible(narrower, allow))
    if loser in obstacles or winner in obstacles:
        return []
    # These rules give the new verdict just where the winner matches and no obstacle does.
    rules = [(held, "/"), (not held, winner), *[(held, glob) for glob in obstacles]]
    wanted = Ranking(*rules, raw=before.raw and after.raw)
    return list(islice(prover.examples(wanted, loser, allowed=not held), 1))


def _stronger(ranking: Ranking, glob: str, others: Iterable[str]) -> list[str]:
    return [other for other in others if ranking.strengths[other] > ranking.strengths[glob]]
