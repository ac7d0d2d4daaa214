"""Which rules stay in an edited file, but stop applying where another rule now wins?

A rule *holds* on a path if it matches and no stronger rule says the opposite. It need not be
the one that decides: `Disallow: /*?` holds on /shop/?a although `Disallow: /shop/` is longer.
So a comparison of the deciding rules does not show that `Allow: /shop/` overrides it.
"""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, takewhile

from .._matching import END, Matcher, groups_of, line_of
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


class Overrides:
    """Finds the overridden rules between one agent's rules in two files."""

    def __init__(self, prover: Prover, old: Matcher, new: Matcher) -> None:
        self._prover = prover
        self._old, self._new = old, new
        self._before, self._after = prover.ranking(old), prover.ranking(new)
        self._patterns_on_line: dict[int, list[str]] = {}
        for strength, pattern in groups_of(new).weighed_patterns():
            self._patterns_on_line.setdefault(line_of(strength), []).append(pattern)

    def by(self, winner: Rule, *, known: Container[str] = ()) -> list[Override]:
        """Return the rules that held on a path where `winner`, a rule of the new file, now decides.

        Those whose patterns are `known` to the caller are passed over.
        """
        found: dict[str, Override] = {}
        for path in sorted(self._examples(winner, known), key=len):
            self._prover.check_time()
            after = self._new.decide(as_url(path))
            if after.rule == winner:  # two dialects may read one path in two ways
                for override in overridden(self._old.decide(as_url(path)), after):
                    found.setdefault(override.rule.pattern, override)
        overrides = [found[pattern] for pattern in found if pattern not in known]
        return sorted(overrides, key=lambda override: override.rule.line)

    def _examples(self, winner: Rule, known: Container[str]) -> Iterator[str]:
        """Yield a path for each glob that the winner overrides."""
        for pattern in self._patterns_on_line.get(winner.line, ()):
            self._prover.check_time()
            for glob in globs_of(pattern):
                for loser in self._before.compatible(glob, not winner.allow):
                    stays = loser in self._after.strengths
                    if stays and loser not in known and (winner.allow or loser != "/"):
                        yield from self._example(loser, glob)

    def _example(self, loser: str, winner: str) -> Iterator[str]:
        """Yield a path, if there is one, on which one glob held and the other decides now."""
        self._prover.check_time()
        before, after = self._before, self._after
        if after.strengths[loser] > after.strengths[winner]:
            return
        held = before.allows(loser)
        narrower = max(loser, winner, key=lambda glob: len(glob.partition("*")[0]))
        obstacles = _stronger(before, loser, before.compatible(narrower, not held))
        for allow in (False, True):
            obstacles += _stronger(after, winner, after.compatible(narrower, allow))
        if loser in obstacles or winner in obstacles:
            return
        # These rules give the new verdict just where the winner matches and no obstacle does.
        wanted = Ranking.of((held, "/"), (not held, winner), *[(held, glob) for glob in obstacles])
        wanted.raw = before.raw and after.raw
        yield from islice(self._prover.examples_within(wanted, loser, allowed=not held), 1)


def _stronger(ranking: Ranking, glob: str, others: Iterable[str]) -> list[str]:
    return [other for other in others if ranking.strengths[other] > ranking.strengths[glob]]
