"""The prover finds what brute force finds, on the characters that dialects spell differently."""

from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import rule_lists, star_group

from robotrules import Dialect, parse
from robotrules._analysis.proof import as_url
from robotrules.audit import access
from robotrules.diff import diff
from robotrules.verify import verify

ALPHABETS = [
    ["a", "$", "%24"],
    ["|", "%7C", "{"],
    ["~", "%7e", "%7E"],
    ["/", ".", "\x7f"],
    ["[", "%5B", "%2A"],
]
PATHS = [
    ["/" + "".join(word) for n in range(4) for word in product([*alphabet, "z", "*"], repeat=n)]
    for alphabet in ALPHABETS
]


@st.composite
def cases(draw):
    number = draw(st.integers(0, len(ALPHABETS) - 1))
    dialect = draw(st.sampled_from([Dialect.GOOGLE, *Dialect]))
    lists = rule_lists(ALPHABETS[number], length=3, max_size=3)
    shared = draw(lists)
    old, new = (parse(star_group(shared + draw(lists)[:1]), dialect=dialect) for _ in range(2))
    return (
        old,
        new,
        [as_url(path) for path in PATHS[number]],
        draw(st.sampled_from(ALPHABETS[number])),
    )


def google(rules):
    return parse("User-agent: *\n" + rules, dialect=Dialect.GOOGLE)


@given(cases())
def test_diff_misses_no_change(case):
    old, new, urls, _ = case
    result = diff(old, new)
    assert result.complete
    for change in result.changes:
        assert old.can_fetch("a", as_url(change.path)) != new.can_fetch("a", as_url(change.path))
    seen = {new.can_fetch("a", u) for u in urls if old.can_fetch("a", u) != new.can_fetch("a", u)}
    assert seen <= {change.after.allowed for change in result.changes}


@given(cases())
def test_access_misses_no_verdict(case):
    rules, _, urls, _ = case
    seen = {rules.can_fetch("a", url) for url in urls}
    assert (
        seen <= {"open": {True}, "blocked": {False}, "partial": {True, False}}[access(rules, "a")]
    )


@given(cases(), st.booleans())
def test_no_url_of_a_shape_is_missed(case, allowed):
    rules, _, urls, piece = case
    bot = rules.for_agent("a")
    piece = piece.replace("\x7f", "%7F")  # an expectation holds no control character
    (result,) = verify(rules, f"{'blocked' if allowed else 'allowed'} a /{piece}*").results
    if result.failures:
        assert bot.can_fetch(as_url(result.failures[0].decision.path)) == allowed
    elif piece != ".":  # /./x is not of the shape /.* once it is normalised
        within = [url for url in urls if url.startswith(as_url(f"/{piece}")) and "/." not in url]
        assert allowed not in map(bot.can_fetch, within)


@pytest.mark.parametrize("path", ["/a$b", "/a|b", "/{a}", "/%7Ea", "/a b", "/a/../b", "/a\x7fb"])
def test_google_compares_a_path_as_it_is_written(path):
    assert [c.path for c in diff(google(""), google(f"Disallow: {path}")).changes] == [path]
    assert [c.path for c in diff(parse(""), google(f"Disallow: {path}")).changes] == [path]
    assert access(google(f"Disallow: /\nAllow: {path}"), "a") == "partial"


def test_a_google_rule_that_is_longer_than_other_dialects_take_is_not_passed_over():
    assert not diff(google(""), google("Disallow: /" + "é" * 8000)).complete


def test_a_star_fills_a_gap_where_every_other_character_is_barred():
    barred = "".join(
        f"Disallow: /a{chr(code)}\n" for code in range(33, 127) if chr(code) not in "#*"
    )
    rules = google(f"Disallow: /\nAllow: /a\n{barred}")
    assert rules.can_fetch("a", "/a*")
    assert access(rules, "a") == "partial"
