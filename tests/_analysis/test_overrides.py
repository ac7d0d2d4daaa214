import re
from itertools import product, takewhile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import rule_lists, star_group

from robotrules import Dialect, parse
from robotrules._analysis.overrides import overridden_by
from robotrules._analysis.proof import Prover

ALL = r"(\**/|\*)(\*+\$?)?|\*\$"
URLS = ["http://h/" + "".join(word) for n in range(5) for word in product("ab?z", repeat=n)]


def overrides(old, new):
    prover = Prover(60)
    return [(rule, lost) for rule in new.rules for lost in overridden_by(prover, old, new, rule)]


def overridden_on(url, old, new):
    """Return pairs of the winner and a pattern that it overrides, from the matchers alone."""
    before, after = old.decide(url), new.decide(url)
    if before.allowed == after.allowed or not before.rule:
        return set()
    held = takewhile(lambda rule: rule.allow == before.allowed, [before.rule, *before.overruled])
    losing = {rule.pattern for rule in after.overruled if rule.allow == before.allowed}
    if before.allowed:  # "Allow: /" means the same as no rule
        losing = {pattern for pattern in losing if not re.fullmatch(ALL, pattern)}
    return {(after.rule, rule.pattern) for rule in held if rule.pattern in losing}


@pytest.mark.parametrize(
    ("old", "added", "expected"),
    [
        ("Disallow: /shop/; Disallow: /*?", "Allow: /shop/", ["/shop/", "/*?"]),
        ("Disallow: /*?", "Allow: /shop/", ["/*?"]),
        ("Disallow: /*?sort=", "Allow: /shop/", []),
        ("Allow: /; Allow: /a", "Disallow: /a/b", ["/a"]),
        ("Disallow: /cart/", "Allow: /shop/", []),
        ("Disallow: /*?; Allow: /shop", "Allow: /shop/", []),
        ("Disallow: /; Allow: /a/; Allow: /*.css", "Disallow: /a/drafts/", ["/a/", "/*.css"]),
    ],
)
def test_the_rules_that_an_added_one_overrides(old, added, expected):
    body = "User-agent: *\n" + old.replace("; ", "\n")
    found = overrides(parse(body).for_agent("a"), parse(f"{body}\n{added}").for_agent("a"))
    assert [override.rule.pattern for _, override in found] == expected


@given(rule_lists("ab?", max_size=5), rule_lists("ab?", max_size=2), st.sampled_from(Dialect))
def test_overrides_agree_with_brute_force(kept, added, dialect):
    bodies = star_group(kept), star_group(added + kept)
    old, new = (parse(body, dialect=dialect).for_agent("a") for body in bodies)
    found = overrides(old, new)
    for winner, override in found:
        url = "http://h" + override.path
        assert (winner, override.rule.pattern) in overridden_on(url, old, new)
    expected = set().union(*(overridden_on(url, old, new) for url in URLS))
    assert expected <= {(winner, override.rule.pattern) for winner, override in found}
