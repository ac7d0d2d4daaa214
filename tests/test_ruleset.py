import gc
import pickle
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlparse

import pytest

from robotrules import Dialect, Reason, Rule, parse

SHOP = """\
User-agent: MyBot
Disallow: /shop/
Allow: /shop/sale/

User-agent: Other
Disallow: /

User-agent: mybot
Disallow: /shop/
Disallow: /*boots
"""


def test_a_decision_names_rule_group_and_what_was_overruled():
    rules = parse(SHOP)
    decision = rules.decide("MyBot", "https://example.com/shop/sale/boots")
    assert decision
    assert (decision.rule, decision.reason) == (Rule(True, "/shop/sale/", 3), Reason.RULE)
    assert (decision.group, decision.agent) == (rules.groups[0], "mybot")
    assert [rule.line for rule in decision.overruled] == [10, 2, 9]
    assert str(decision) == (
        "/shop/sale/boots is allowed by line 3 (Allow: /shop/sale/) in the group for mybot"
    )
    assert rules.decide("MyBot", "/boots").group is rules.groups[2]
    assert [rule.line for rule in rules.for_agent("MyBot").rules] == [2, 3, 9, 10]


@pytest.mark.parametrize(
    ("agent", "path", "reason", "line"),
    [
        ("MyBot", "/", Reason.NO_MATCH, 1),
        ("Nobody", "/", Reason.NO_GROUP, None),
        ("Other", "/robots.txt", Reason.ROBOTS_TXT, 5),
    ],
)
def test_decisions_without_a_rule(agent, path, reason, line):
    decision = parse(SHOP).decide(agent, path)
    assert (decision.allowed, decision.rule, decision.reason) == (True, None, reason)
    assert (decision.group and decision.group.line) == line


def test_only_robots_txt_itself_is_exempt():
    urls = ["/robots.txt", "https://a/robots.txt", "/robots.txt2", "/a/robots.txt", "/robots.txt?"]
    assert list(parse(SHOP).for_agent("Other").filter(urls)) == urls[:2]


def test_paragraph_ends_a_group_at_a_blank_line_but_not_at_a_comment():
    body = "User-agent: a\n\nUser-agent: b\n# note\nDisallow: /1\n \t\nDisallow: /2\n"
    rules = parse(body, dialect=Dialect.PARAGRAPH)
    assert [(g.agents, len(g.rules)) for g in rules.groups] == [(("a",), 0), (("b",), 1)]
    assert [(s.line, s.reason) for s in rules.skipped] == [(7, "a blank line ended its group")]
    assert rules.can_fetch("b", "/2")
    assert not parse(body).can_fetch("a", "/2")


def test_sitemaps_keep_their_order_without_repeats():
    body = "Sitemap: /b\nUser-agent: *\nsite-map: https://x.example/a\n"
    body += "Sitemap: /b\nSitemap:\nSitemap: //["
    assert parse(body).sitemaps == ("/b", "https://x.example/a", "//[")
    resolved = parse(body, url="https://example.com/robots.txt").sitemaps
    assert resolved == ("https://example.com/b", "https://x.example/a", "//[")


def test_a_wrong_type_is_refused_in_every_dialect():
    for dialect in Dialect:
        for agent, url in [(["a"], "/"), (None, "/"), ("a", None)]:
            with pytest.raises(TypeError, match="must be a str"):
                parse("", dialect=dialect).can_fetch(agent, url)


def test_values_are_immutable_and_brief():
    rules = parse(
        f"User-agent: {'a' * 999}\n" * 99 + f"User-agent: *\nDisallow: /{'b' * 999}\n" * 99
    )
    decision = rules.decide("z", "/" + "b" * 999)
    fields = {rules: "groups", decision: "allowed", decision.group: "line", decision.rule: "allow"}
    for value, field in fields.items():
        assert len(repr(value)) < 200
        assert not isinstance(value, tuple)
        with pytest.raises(AttributeError):
            setattr(value, field, None)


def test_equality_is_by_value_and_caches_are_no_part_of_it():
    used = parse(SHOP)
    used.decide("MyBot", "/shop/")
    assert used == parse(SHOP + "# the end")
    assert pickle.dumps(used) == pickle.dumps(parse(SHOP))
    assert used != parse(SHOP + "Allow: /a")
    assert used != parse(SHOP, dialect=Dialect.FIRST_MATCH)
    assert used != parse(SHOP + "# the end", max_bytes=len(SHOP) + 2)
    assert used != parse(SHOP + "Host: a")
    assert used != parse(SHOP + "what is this")
    assert parse("Sitemap: /a") != parse("Sitemap: /a", url="https://example.com/robots.txt")
    assert used != SHOP
    assert hash(used) == hash(parse(SHOP)) != hash(parse(""))


def test_format_1_pickles_open():
    rules, decision = pickle.loads((Path(__file__).parent / "samples/format-1.pickle").read_bytes())
    assert (rules.dialect, rules.truncated) == (Dialect.FIRST_MATCH, True)
    assert rules.sitemaps == ("https://example.com/map.xml",)
    assert rules.crawl_delay("MyBot") == 2.5
    assert [line.text for line in rules.skipped] == ["what is this"]
    assert decision == rules.decide("MyBot", "/caf%E9/menu")
    assert (decision.rule.pattern, decision.overruled[0].line) == ("/caf\udce9/", 4)


@pytest.mark.parametrize(("count", "padding"), [(20_000, 0), (30, 100_000)])
def test_agent_strings_do_not_pile_up(count, padding):
    rules = parse(SHOP)
    tracemalloc.start()
    for number in range(count):
        assert not rules.can_fetch(f"MyBot-{number}{'x' * padding}", "/shop/")
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 100_000


def test_threads_share_a_fresh_rule_set():
    body = "".join(f"User-agent: bot{n}\n" + f"Disallow: /{n}/*x\n" * 50 for n in range(8))
    barrier = threading.Barrier(8)

    def ask(rules, n):
        barrier.wait()
        blocked = [m for m in range(8) if not rules.can_fetch(f"bot{n}", f"/{m}/x")]
        return blocked, rules.decide(f"bot{n}", f"/{n}/x").rule.line

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            for _ in range(30):
                answers = list(pool.map(ask, [parse(body)] * 8, range(8)))
                assert answers == [([n], 51 * n + 2) for n in range(8)]
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.parametrize("sitemap", ["HTTP://a/b/../c", "HTTPS://a/b/../c", "http://a/b/../c"])
def test_an_absolute_sitemap_stays_as_written(sitemap):
    for base in ("http://example.com/", "https://example.com/"):
        assert parse(f"Sitemap: {sitemap}", url=base).sitemaps == (sitemap,)


def test_what_the_scheme_of_a_sitemap_is():
    assert parse("Sitemap: \x01https://a/b\nSitemap: ftp://a:21/b").sitemaps == (
        "\x01https://a/b",
        "ftp://a:21/b",
    )


@pytest.mark.parametrize(("shared", "own"), [("Allow", "Disallow"), ("Disallow", "Allow")])
def test_a_shared_group_and_an_own_one_are_merged(shared, own):
    rules = parse(f"User-agent: a, b\n{shared}: /x\nUser-agent: a\n{own}: /x/y")
    assert rules.can_fetch("a", "/x") is (shared == "Allow")
    assert rules.can_fetch("a", "/x/y") is (own == "Allow")
    assert [rule.line for rule in rules.decide("a", "/x/y").overruled] == [2]


def test_a_matcher_is_made_once_for_each_of_32_agents():
    rules = parse(SHOP)
    agents = ["MyBot", "Other", *map(str, range(29)), "a" * 1024]
    matchers = [rules.for_agent(agent) for agent in agents]
    assert [rules.for_agent(agent) for agent in agents] == matchers
    assert rules.for_agent("a" * 1025) is not rules.for_agent("a" * 1025)
    assert rules.for_agent("MyBot") is not matchers[0]


def test_agents_may_take_turns():
    rules = parse(SHOP)
    for agent in ["MyBot", "MyBot", "Other", "Other", "MyBot", "Other"]:
        assert rules.for_agent("Nobody", fallback=False).can_fetch("/")
        assert rules.can_fetch(agent, "/") is (agent == "MyBot")
        assert rules.decide(agent, "/").agent == agent.lower()


@pytest.mark.parametrize(
    "body",
    [
        "https://example.com/robots.txt",
        "http://example.com",
        "robots.txt",
        r"C:\my site\robots.txt",
    ],
)
def test_an_address_in_the_place_of_the_content_is_warned_of(body, caplog):
    parse(body)
    assert "parse takes the file's content" in caplog.text


@pytest.mark.parametrize(
    "body", ["", "# robots.txt", "Sitemap: https://example.com/urls.txt", "Disallow: /a.txt"]
)
def test_a_file_without_groups_is_not_taken_for_an_address(body, caplog):
    parse(body)
    assert caplog.text == ""


def test_a_parsed_url_is_refused_with_the_fix():
    with pytest.raises(TypeError, match=r"pass url\.geturl\(\)"):
        parse("").can_fetch("a", urlparse("https://example.com/"))
