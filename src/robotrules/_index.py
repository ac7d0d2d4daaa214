"""Find the strongest pattern that matches a path, without trying them all.

A pattern's *head* is what stands before its first `*`. The heads are sorted, and each
is linked to the longest other head that it starts with. Every head that a path starts
with then lies on the chain from the path's place in the sort order. Each head knows the
strongest plain pattern on its chain, and the wildcard patterns that remain to be tried.

Precedence is a number, the *strength*: the greater wins, and an odd one allows.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Final

from ._path import normalise_patterns

NO_RULE: Final = -3
"""The strength of no match at all: it allows, and every rule beats it."""

Compiled = tuple[Sequence[int], list[str], list[int]]
"""Rules made ready to index, in columns: position among the rules, normal pattern, strength."""

# A text that every match contains, the strength, and the pattern after its first star.
_Wildcard = tuple[str, int, str]
# A character that every match contains (or ""), the head, and the patterns, strongest first.
_Bucket = tuple[str, str, tuple[_Wildcard, ...]]


class Index:
    """Immutable. Every `path` here ends with `_path.END`."""

    __slots__ = ("_buckets", "_heads", "_parents", "_strengths")

    def __init__(self, patterns: Sequence[str], strengths: Sequence[int]) -> None:
        plain = {"": NO_RULE}
        wild: dict[str, list[tuple[int, str]]] = {}
        for pattern, strength in zip(patterns, strengths, strict=True):
            if "*" in pattern:
                pattern, _, tail = pattern.rstrip("*").partition("*")
                if tail:
                    wild.setdefault(pattern, []).append((strength, tail))
                    strength = NO_RULE
            if pattern not in plain or strength > plain[pattern]:
                plain[pattern] = strength

        heads = sorted(plain)
        parents, best = [0], [plain[""]]
        buckets = [_bucket("", wild[""]) if "" in wild else ()]
        for parent, head in enumerate(heads[1:]):
            while not head.startswith(heads[parent]):
                parent = parents[parent]
            parents.append(parent)
            strength = plain[head]
            best.append(strength if strength > best[parent] else best[parent])
            inherited = buckets[parent]
            buckets.append(_bucket(head, wild[head]) + inherited if head in wild else inherited)
        self._heads, self._parents = tuple(heads), tuple(parents)
        self._strengths, self._buckets = tuple(best), tuple(buckets)

    def strongest(self, path: str) -> int:
        """Return the greatest strength among the patterns that match."""
        heads = self._heads
        at = bisect_right(heads, path) - 1
        while at and not path.startswith(heads[at]):
            at = self._parents[at]
        best = self._strengths[at]
        for gate, head, wildcards in self._buckets[at]:
            if gate in path:
                for needle, strength, tail in wildcards:
                    if needle in path and strength > best and _follows(tail, path, len(head)):
                        best = strength
                        break
        return best

    def matching(self, path: str) -> Iterator[str]:
        """Yield the patterns that match, less their closing stars, and the heads that do."""
        at = bisect_right(self._heads, path) - 1
        while not path.startswith(self._heads[at]):
            at = self._parents[at]
        for _, head, wildcards in self._buckets[at]:
            for needle, _, tail in wildcards:
                if needle in path and _follows(tail, path, len(head)):
                    yield f"{head}*{tail}"
        while at:
            yield self._heads[at]
            at = self._parents[at]
        yield ""


def by_length(allows: list[bool], patterns: list[str]) -> Compiled:
    """The longest pattern is the strongest, and Allow wins a tie (RFC 9309, 2.2.2)."""
    patterns = normalise_patterns(patterns)
    strengths = [2 * len(pattern) + allow for allow, pattern in zip(allows, patterns, strict=True)]
    return range(len(patterns)), patterns, strengths


def by_position(allows: list[bool], patterns: list[str]) -> Compiled:
    """The earliest rule is the strongest."""
    strengths = [2 * (len(allows) - position) + allow for position, allow in enumerate(allows)]
    return range(len(patterns)), normalise_patterns(patterns), strengths


def _bucket(head: str, tails: list[tuple[int, str]]) -> tuple[_Bucket, ...]:
    # Most wildcard rules are about queries or file types, and most paths have neither.
    gated: dict[str, list[_Wildcard]] = {}
    for strength, tail in sorted(tails, reverse=True):
        gate = "?" if "?" in tail else "=" if "=" in tail else "." if "." in tail else ""
        needle = max(tail.split("*"), key=len) if "*" in tail else tail
        gated.setdefault(gate, []).append((needle, strength, tail))
    return tuple([(gate, head, tuple(wildcards)) for gate, wildcards in gated.items()])


def _follows(tail: str, path: str, start: int) -> bool:
    # The leftmost place for each piece leaves the most room, so nothing is tried twice.
    for piece in tail.split("*"):
        start = path.find(piece, start)
        if start < 0:
            return False
        start += len(piece)
    return True
