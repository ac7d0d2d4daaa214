"""Exact answers about all paths at once.

Two lists of rules disagree only where a rule of one and an opposite rule of the other
both decide. Take a path on which they do, and put a GAP, which no pattern spells out,
wherever both rules leave the text to a star. The result still matches both rules and
no rule that the path did not match, so the same two decide it. It is therefore enough
to try each way of interleaving each such pair, and then to fill the gaps.

"All paths" are all that a dialect can compare with its rules. GOOGLE compares any path as it
is written. The other dialects normalise, so for them the paths in normal form stand for all.

Between GOOGLE and another dialect, every rule differs on some other spelling of its path, such
as /%61 for /a. Such a pair is therefore compared on the paths in normal form, and on each
GOOGLE rule's own spelling.
"""

import re
import string
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, groupby
from time import thread_time
from typing import Final

from .._matching import END, MAX_URL, ROBOTS_TXT, Index, Matcher, groups_of, path_of, precedence
from .._model import Decision, Dialect

GAP: Final = "\0"
BUDGET: Final = 4.0
"""Seconds of processor time, which does not depend on how busy the machine is."""

_LONGEST_PAIR: Final = 8000  # characters; interleaving takes memory as the square of this
_LONGEST_EXAMPLE: Final = MAX_URL - 100
_MAX_SEEN: Final = 4000

# Letters that cannot complete an escape, and marks that mean nothing in a path.
_FILLERS: Final = "xyzwvutsrqponmlkjihg" + string.ascii_uppercase[6:] + "_-~!'(),;:@+=&[]"
_ALPHABET: Final = _FILLERS + string.hexdigits + "./?%"


class TooComplexError(ValueError):
    """The work budget ran out before the answer was proved."""


class Ranking:
    """One agent's rules as *globs*: patterns that start with a slash and have no needless star.

    Each rule is a verdict and a pattern as it is compared, and beats those before it. `raw` tells
    whether their dialect compares paths as written; it is None for rules of no dialect, which
    follow the ranking that they are compared with.
    """

    def __init__(self, *weakest_first: tuple[bool, str], raw: bool | None = None) -> None:
        self.raw = raw
        self.strengths: dict[str, int] = {}
        """The strength of each glob. It depends on the order of the rules alone."""
        for rank, (allow, pattern) in enumerate([(True, "/"), *weakest_first]):
            for glob in globs_of(pattern, any_length=bool(raw)):
                self.strengths[glob] = precedence.by_rank(rank, allow)

    @cached_property
    def index(self) -> Index:
        return Index(list(self.strengths), list(self.strengths.values()))

    def allows(self, glob: str) -> bool:
        return precedence.allows(self.strengths[glob])

    def compatible(self, glob: str, allow: bool) -> Iterator[str]:
        """Yield the globs of one verdict whose start does not contradict that of `glob`."""
        globs, heads, index = self._by_head[allow]
        head = glob.partition("*")[0]
        for shorter in index.matching(head[:-1]):
            yield from globs[heads[shorter]]
        for longer in range(bisect_left(heads, head), bisect_left(heads, head + "\x80")):
            yield from globs[heads[longer]]

    def layers(self, globs: set[str]) -> list[set[str]]:
        """Return some globs, weakest first, in sets within which their order changes nothing."""
        ordered = sorted(globs, key=self.strengths.__getitem__)
        return [set(layer) for _, layer in groupby(ordered, key=self.allows)]

    @cached_property
    def _by_head(self) -> dict[bool, tuple[dict[str, list[str]], list[str], Index]]:
        """For each verdict: the globs by head, the sorted heads, and an index of their positions.

        A glob's *head* is what stands before its first star.
        """
        by_verdict = {}
        for allow in (False, True):
            globs: dict[str, list[str]] = {}
            for glob in self.strengths:
                if self.allows(glob) == allow:
                    globs.setdefault(glob.partition("*")[0], []).append(glob)
            heads = sorted(globs)
            by_verdict[allow] = globs, heads, Index(heads, range(len(heads)))
        return by_verdict


_Goal = list[tuple[Ranking, int]]
"""For each ranking, the strength that must decide."""


class Prover:
    """Answers questions within one budget, and raises `TooComplexError` past it."""

    def __init__(self, budget: float = BUDGET) -> None:
        if not budget >= 0:
            raise ValueError(f"budget is a number of seconds, not {budget}")
        self._deadline = thread_time() + budget
        self._rankings: dict[object, Ranking] = {}
        self._examples: dict[object, str | None] = {}
        self._disagreeing: dict[object, list[str]] = {}

    def check_time(self) -> None:
        if thread_time() >= self._deadline:
            raise TooComplexError("the rules are too many or too tangled for the work budget")

    def ranking(self, bot: Matcher, *, exempt: bool | None = None) -> Ranking:
        """Return an agent's rules. Agents with the same groups get the same object.

        `exempt` says whether /robots.txt is always allowed; None leaves that to the dialect.
        """
        self.check_time()
        obeyed = groups_of(bot)
        if exempt is None:
            exempt = obeyed.table.matching.exempt_path is not None
        raw = obeyed.table.dialect is Dialect.GOOGLE
        key = obeyed.groups, exempt, raw
        if key not in self._rankings:
            rules = [(precedence.allows(s), text) for s, text in sorted(obeyed.weighed_patterns())]
            if exempt:
                rules.append((True, ROBOTS_TXT + END))
            self._rankings[key] = Ranking(*rules, raw=raw)
        return self._rankings[key]

    def strongest(self, ranking: Ranking, shape: str) -> int:
        self.check_time()
        return ranking.index.strongest(shape)

    def decisions(self, bot: Matcher, pattern: str = "/", *, allowed: bool) -> Iterator[Decision]:
        """Yield an agent's decision on each of the `examples` for its rules."""
        for path in self.examples(self.ranking(bot), pattern, allowed=allowed):
            yield bot.decide(as_url(path))

    def example(self, ranking: Ranking, pattern: str = "/", *, allowed: bool) -> str | None:
        """Return the first of the `examples`, if there is one. Agents that ask alike share it."""
        key = ranking, pattern, allowed
        if key not in self._examples:
            self._examples[key] = next(self.examples(ranking, pattern, allowed=allowed), None)
        return self._examples[key]

    def examples(self, ranking: Ranking, pattern: str = "/", *, allowed: bool) -> Iterator[str]:
        """Yield paths other than /robots.txt that get the verdict and match a normal pattern.

        There is one for each glob of the ranking that decides such a path.
        """
        opposite = Ranking((not allowed, pattern), (allowed, ROBOTS_TXT + END))
        for glob in globs_of(pattern):
            if glob != ROBOTS_TXT + END:
                yield from self._against(opposite, glob, ranking, None)

    def disagreements(self, old: Ranking, new: Ranking) -> Iterator[str]:
        """Yield a path for each pair of globs that decide it in opposite ways.

        Agents that obey the same groups share one proof.
        """
        paths = []
        for path in self._disagreeing.get((old, new), self._compare(old, new)):
            paths.append(path)
            yield path
        self._disagreeing[old, new] = paths

    def _compare(self, old: Ranking, new: Ranking) -> Iterator[str]:
        if {old.raw, new.raw} == {True, False}:
            yield from self._in_raw_spelling(*sorted((old, new), key=lambda each: bool(each.raw)))
        if old.strengths == new.strengths:
            return
        # Two globs that kept their verdicts and their order cannot have changed places.
        common = old.strengths.keys() & new.strengths.keys()
        kept = {glob for glob in common if old.allows(glob) == new.allows(glob)}
        if old.layers(kept) != new.layers(kept):
            kept = set()
        for glob in old.strengths:
            if glob not in kept:
                yield from self._against(old, glob, new, None)
        if kept:
            for glob in new.strengths:
                if glob not in kept:
                    yield from self._against(new, glob, old, kept)

    def _in_raw_spelling(self, normal: Ranking, raw: Ranking) -> Iterator[str]:
        """Yield the globs of `raw` that are not in normal form, as paths, where the two differ."""
        for glob in raw.strengths:
            self.check_time()
            path = glob.removesuffix(END).replace("*", _FILLERS[0])
            if len(path) > _LONGEST_EXAMPLE:
                raise TooComplexError("an example would be too long for a URL")
            respelt = path_of(as_url(path))
            strengths = self.strongest(normal, respelt + END), self.strongest(raw, path + END)
            if respelt != path and len(set(map(precedence.allows, strengths))) == 2:
                yield path

    def _against(
        self, ranking: Ranking, glob: str, other: Ranking, only: set[str] | None
    ) -> Iterator[str]:
        """Yield a path for each opposite glob of `other` that decides where `glob` does."""
        strength = ranking.strengths[glob]
        shape = widest(glob)
        # What matches a glob's widest shape matches every path that the glob does.
        if self.strongest(ranking, shape) != strength:
            return
        floor = self.strongest(other, shape)
        for rival in other.compatible(glob, not ranking.allows(glob)):
            if other.strengths[rival] < floor or (only is not None and rival not in only):
                continue
            goal = [(ranking, strength), (other, other.strengths[rival])]
            candidates: Iterable[str] = [shape]
            if other.strengths[rival] > floor:
                candidates = self._interleave(glob, rival, goal)
            for candidate in candidates:
                path = self._fill(candidate, goal)
                if path:
                    yield path
                    break

    def _interleave(self, one: str, two: str, goal: _Goal) -> Iterator[str]:
        """Yield the shapes that match both globs."""
        if self._is_beaten(widest(two), goal):
            return
        one, two = _anchored(one), _anchored(two)
        short, long = sorted((one.rpartition("*")[2], two.rpartition("*")[2]), key=len)
        if not long.endswith(short):
            return
        if len(one) + len(two) > _LONGEST_PAIR:
            raise TooComplexError("two patterns are too long to compare")
        # A state is a place in each glob, and the text that has led there.
        stack = [(0, 0, "")]
        seen: set[tuple[int, int, str]] = set()
        while stack:
            if len(seen) > _MAX_SEEN:  # it is only a cache, so it may be emptied
                seen.clear()
                self.check_time()
            state = stack.pop()
            if state in seen:
                continue
            seen.add(state)
            i, j, text = state
            a, b = one[i], two[j]
            if a == b == END:
                yield text + END
            elif a == b == "*":
                # A stronger rule that matches already would match whatever came next.
                if not self._is_beaten(text, goal):
                    stack.append((i, j + 1, text + GAP))
                    stack.append((i + 1, j, text + GAP))
            elif a == b:
                stack.append((i + 1, j + 1, text + a))
            elif a == "*":
                if one[i + 1] == b:
                    stack.append((i + 1, j, text))
                if b != END:
                    stack.append((i, j + 1, text + b))
            elif b == "*":
                if two[j + 1] == a:
                    stack.append((i, j + 1, text))
                if a != END:
                    stack.append((i + 1, j, text + a))

    def _fill(self, first: str, goal: _Goal) -> str | None:
        """Return a path of this shape on which the goal's rules decide."""
        raw = {ranking.raw for ranking, _ in goal} - {None} == {True}
        queue: list[Iterable[str]] = [[first]]
        for shape in chain.from_iterable(queue):
            if not self._reaches(shape, goal):
                continue
            body = shape.removesuffix(END)
            if len(body) > _LONGEST_EXAMPLE:
                raise TooComplexError("an example would be too long for a URL")
            if not raw and not self._is_normal(body):
                # Dot segments survive only in the query, so try starting that in each gap.
                queue.append(filter(self._is_normal, _with_query(shape)))
                continue
            # A filler that no pattern uses is as good as a gap, and one nearly always exists.
            # A star always is one, but only a raw path can hold it.
            for filler in chain(_FILLERS, ["", "*"]):
                for path in (body.rstrip(GAP).replace(GAP, filler), body.replace(GAP, filler)):
                    if self._reaches(path + END, goal) and (raw or self._is_normal(path)):
                        return path
            queue.append(_narrowed(shape))
        return None

    def _reaches(self, shape: str, goal: _Goal) -> bool:
        return all(self.strongest(ranking, shape) == strength for ranking, strength in goal)

    def _is_beaten(self, shape: str, goal: _Goal) -> bool:
        return any(self.strongest(ranking, shape) > strength for ranking, strength in goal)

    def _is_normal(self, shape: str) -> bool:
        self.check_time()
        path = shape.removesuffix(END).replace(GAP, "x")
        try:
            return path_of(as_url(path)) == path
        except ValueError:
            return False


def _anchored(glob: str) -> str:
    if glob.endswith(END):
        return glob
    return f"{glob}*{END}"


def _with_query(shape: str) -> Iterator[str]:
    for gap in re.finditer(GAP, shape.partition("?")[0]):
        yield f"{shape[: gap.end()]}?{GAP}{shape[gap.end() :]}"


def _narrowed(shape: str) -> Iterator[str]:
    """Split a shape into cases: its first gap is empty, or starts with some character."""
    before, _, after = shape.partition(GAP)
    yield before + after
    yield from (before + char + GAP + after for char in _ALPHABET)


def globs_of(pattern: str, *, any_length: bool = False) -> list[str]:
    """Restate a pattern as those that start with a slash and have no needless star.

    A pattern that only a URL over the size limit could match gives none, unless `any_length`.
    """
    if "*" in pattern:
        pattern = re.sub(r"\*+", "*", pattern)
    if len(pattern) - pattern.count("*") > MAX_URL + len(END) and not any_length:
        return []
    globs = [pattern]
    if pattern.startswith("*"):
        globs = ["/" + pattern, pattern[1:]]
    return [glob.removesuffix("*" + END).rstrip("*") for glob in globs if glob.startswith("/")]


def widest(glob: str) -> str:
    """Return the shape that matches the pattern, and as little else as can be."""
    return _anchored(glob).replace("*", GAP)


def as_url(path: str) -> str:
    """Put a path into a URL, since `can_fetch` refuses a bare path that starts with //."""
    return "http://h" + path
