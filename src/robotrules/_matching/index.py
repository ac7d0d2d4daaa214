"""Find the patterns that match a path, without trying them all.

A pattern's *head* is what stands before its first `*`, and its *tail* what stands after.
The heads are sorted, and each is linked to its *parent*, the longest other head that it
starts with. Every head that a path starts with then lies on the chain of parents from the
path's place in the sort order. Only the tails of those heads have to be searched for.

Patterns and paths are in the spelling of `paths`: every path here ends with `END`.
"""

from array import array
from bisect import bisect_right
from collections.abc import Sequence

from .haystack import MANY_WILDCARDS, Haystack, prepare
from .precedence import NO_RULE, allows
from .scan import follows

# These tuples are plain because a named one is slow to unpack.
_Tail = tuple[str, str, int]
"""A text that every match contains, the tail, and the strength."""
_Bucket = tuple[str, str, list[_Tail]]
"""A head, a *marker* (see `_marker_of`), and the tails that have both."""


class Index:
    """Patterns, each with a number: its strength. Immutable."""

    __slots__ = (
        "_best",
        "_buckets",
        "_heads",
        "_many_wildcards",
        "_parents",
        "_weaker",
        "allows_all",
    )

    def __init__(self, patterns: Sequence[str], strengths: Sequence[int]) -> None:
        self.allows_all = all(map(allows, strengths))
        self._weaker: dict[str, list[int]] = {}
        """For each head, the strengths of its patterns without a tail that always lose."""

        strength_of = {"": NO_RULE}
        tails_of: dict[str, dict[str, list[_Tail]]] = {}
        wildcards = 0
        for head, strength in zip(patterns, strengths, strict=True):
            if "*" in head or not head:
                head, _, tail = head.rstrip("*").partition("*")
                if tail or not head:
                    entry = tail.rpartition("*")[2], tail, strength
                    tails_of.setdefault(head, {}).setdefault(_marker_of(tail), []).append(entry)
                    wildcards += 1
                    continue
            if head in strength_of:
                self._weaker.setdefault(head, []).append(min(strength, strength_of[head]))
                strength = max(strength, strength_of[head])
            strength_of[head] = strength

        self._many_wildcards = wildcards > MANY_WILDCARDS
        self._link(strength_of, tails_of)

    def strongest(self, path: str) -> int:
        """Return the greatest strength among the patterns that match, or NO_RULE."""
        at = self._longest_head(path)
        best = self._best[at]
        if not self._buckets[at]:
            return best
        haystack: str | Haystack = path
        if self._many_wildcards:
            haystack = prepare(path)
        for head, marker, tails in self._buckets[at]:
            if marker in path:
                for needle, tail, strength in tails:
                    if needle in haystack and strength > best and follows(head, tail, haystack):
                        best = strength
        return best

    def matching(self, path: str) -> list[int]:
        """Return the strengths of all the patterns that match, the greatest first."""
        at = self._longest_head(path)
        found = []
        haystack: str | Haystack = path
        if self._many_wildcards:
            haystack = prepare(path)
        for head, marker, tails in self._buckets[at]:
            if marker in path:
                for needle, tail, strength in tails:
                    if needle in haystack and follows(head, tail, haystack):
                        found.append(strength)
        while at:
            parent = self._parents[at]
            if self._best[at] > self._best[parent]:
                found.append(self._best[at])
            if self._weaker:
                found += self._weaker.get(self._heads[at], ())
            at = parent
        found.sort(reverse=True)
        return found

    def _longest_head(self, path: str) -> int:
        """Return the position of the longest head that a path starts with."""
        at = bisect_right(self._heads, path) - 1
        # This is `not path.startswith(...)`, which is slower on Python 3.11.
        while at and path.removeprefix(self._heads[at]) == path:
            at = self._parents[at]
        return at

    def _link(
        self, strength_of: dict[str, int], tails_of: dict[str, dict[str, list[_Tail]]]
    ) -> None:
        """Give each head its parent, and the best strength and the tails of its whole chain."""
        for head in tails_of:
            strength_of.setdefault(head, NO_RULE)
        heads = sorted(strength_of)
        parents = [0] * len(heads)  # the first head is empty, and its own parent
        best = [NO_RULE] * len(heads)
        buckets: list[tuple[_Bucket, ...]] = [()] * len(heads)
        parent = 0
        for at, head in enumerate(heads):
            while parent and head.removeprefix(heads[parent]) == head:
                parent = parents[parent]
            parents[at] = parent

            strength = strength_of[head]
            if strength < best[parent]:
                if strength != NO_RULE:
                    self._weaker.setdefault(head, []).append(strength)
                strength = best[parent]
            best[at] = strength

            buckets[at] = buckets[parent]
            if head in tails_of:
                for marker, tails in tails_of[head].items():
                    buckets[at] += ((head, marker, tails),)
            parent = at
        self._heads = heads
        self._parents = parents
        self._best = array("q", best)
        self._buckets = buckets


class IndexPair:
    """Two indexes that answer as one."""

    __slots__ = ("_first", "_second", "allows_all")

    def __init__(self, first: Index, second: Index) -> None:
        self._first = first
        self._second = second
        self.allows_all = first.allows_all and second.allows_all

    def strongest(self, path: str) -> int:
        return max(self._first.strongest(path), self._second.strongest(path))

    def matching(self, path: str) -> list[int]:
        return sorted(self._first.matching(path) + self._second.matching(path), reverse=True)


def _marker_of(tail: str) -> str:
    """Return a character that is in the tail and that most paths lack, or an empty text.

    Most wildcards are about queries or file types, so one search rules out many of them.
    """
    for marker in "?=.":
        if marker in tail:
            return marker
    return ""
