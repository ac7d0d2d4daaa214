"""The index and the haystack find what a plain search finds."""

import random
import re
from itertools import product

import pytest

from robotrules._matching import haystack, index, precedence
from robotrules._matching.haystack import Haystack, prepare
from robotrules._matching.index import Index
from robotrules._matching.scan import matches


def texts(letters, longest):
    return ["".join(text) for n in range(longest + 1) for text in product(letters, repeat=n)]


@pytest.fixture
def small_window(monkeypatch):
    monkeypatch.setattr(haystack, "_WINDOW", 2)


def test_a_scan_matches_as_a_regular_expression_does():
    for pattern, path in product(texts("ab*#", 4), texts("ab", 4)):
        expected = re.match(re.escape(pattern).replace(r"\*", ".*"), path + "#")
        assert matches(pattern, path + "#") == bool(expected)


@pytest.mark.parametrize("through_a_haystack", [False, True])
def test_the_index_equals_a_scan(through_a_haystack, small_window, monkeypatch):
    if through_a_haystack:
        monkeypatch.setattr(index, "MANY_WILDCARDS", 0)
        monkeypatch.setattr(haystack, "LONG_PATH", 0)
    rng = random.Random(0)
    for _ in range(25):
        patterns = ["".join(rng.choices("aaa?**", k=rng.randint(0, 4))) for _ in range(10)]
        strengths = rng.sample(range(10), 10)
        found = Index(patterns, strengths)
        for path in texts("a?", 4):
            expected = [
                strength
                for pattern, strength in zip(patterns, strengths, strict=True)
                if matches(pattern, path + "#")
            ]
            assert found.matching(path + "#") == sorted(expected, reverse=True)
            assert found.strongest(path + "#") == max(expected, default=precedence.NO_RULE)


def test_a_haystack_finds_what_str_finds(small_window):
    for text in texts("ab", 4):
        path = text + "#"
        prepared = Haystack(path)
        for piece in [*texts("ab", 3), "#", "a#", "ab#"]:
            assert (piece in prepared) is (piece[:2] in path)
            for start in range(len(path) + 1):
                assert prepared.find(piece, start) == path.find(piece, start)


@pytest.mark.parametrize(
    ("length", "sorts"), [(1000, False), (1001, True), (1500, True), (1501, False)]
)
def test_only_a_long_path_is_sorted_and_only_if_it_fits(length, sorts, monkeypatch):
    monkeypatch.setattr(haystack, "_LONGEST_PATH", 1500)
    assert isinstance(prepare("a" * length), Haystack) is sorts


@pytest.mark.parametrize(("wildcards", "times"), [(200, 0), (201, 2)])
def test_only_many_wildcards_are_worth_a_haystack(wildcards, times, monkeypatch):
    prepared = []
    monkeypatch.setattr(index, "prepare", lambda path: prepared.append(path) or path)
    found = Index([f"/*{n}x" for n in range(wildcards)], range(wildcards))
    assert (found.strongest("/7x#"), found.matching("/7x#")) == (7, [7])
    assert prepared == ["/7x#"] * times


def test_a_strength_orders_its_rule_and_tells_verdict_and_line():
    last = 2**31 - 1
    weakest_first = [(0, 0, last), (0, 0, 1), (0, 1, last), (0, 1, 2), (0, 1, 1), (1, 0, last)]
    lengths, allows, lines = zip(*weakest_first, strict=True)
    by_length = precedence.by_length(lengths, allows, lines)
    assert [precedence.NO_RULE, *by_length] == sorted({precedence.NO_RULE, *by_length})
    for strengths in (by_length, precedence.by_position((), allows, lines)):
        assert tuple(map(precedence.allows, strengths)) == allows
        assert tuple(map(precedence.line_of, strengths)) == lines
    by_rank = list(map(precedence.by_rank, range(5), [True, False, False, True, True]))
    assert by_rank == sorted(set(by_rank))
    assert list(map(precedence.allows, by_rank)) == [True, False, False, True, True]
