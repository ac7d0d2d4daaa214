import gzip
import time
from collections import Counter
from threading import Barrier, Lock

import pytest
from hypothesis import given
from hypothesis import strategies as st
from servers import drip, moved, reply
from strategies import messy_files

from robotrules import Dialect, Reason, Rule, parse
from robotrules.audit import CRAWLERS, Access, audit
from robotrules.check import BlockedLink, Tally, check, check_pages, summarize
from robotrules.diff import diff_urls
from robotrules.fetch import Policy, SitemapEntry
from robotrules.page import MAX_HTML
from robotrules.usage import preferences

BODY = """\
User-agent: *
Disallow: /private
Content-Signal: ai-train=yes

User-agent: CCBot
User-agent: msnbot
User-agent: Applebot
Disallow: /
Content-Signal: ai-train=no
"""


def test_a_purpose_stands_for_its_crawlers():
    verdicts = check(parse("User-agent: GPTBot\nDisallow: /"), "ai-training", ["/"])
    allowed = {verdict.agent: bool(verdict) for verdict in verdicts}
    assert (allowed["GPTBot"], allowed["ClaudeBot"]) == (False, True)


def test_signals_come_from_the_group_that_decides():
    verdicts = check(parse(BODY), ["bingbot", "Applebot-Extended"], ["/a"])
    assert [verdict.usage.train for verdict in verdicts] == [False, True]


def test_a_crawler_that_ignores_the_star_group_takes_no_signal_from_it():
    (verdict,) = check(parse(BODY), "AdsBot-Google", ["/a"])
    assert verdict.usage.train is None


@pytest.mark.parametrize(
    "lines",
    [
        "Content-Signal: ai-train=no\nLicense: https://a.test/terms",
        "Content-Signal: /a ai-train=no",
        "Content-Usage: train-ai=n\nDisallow: /a",
        "Disallow:\nUser-agent: __usage_ai-training\nDisallow: /a",
    ],
)
def test_each_url_gets_its_own_signals(lines):
    rules, urls = parse(f"User-agent: *\n{lines}"), ["/", "/a"]
    found = [verdict.usage for verdict in check(rules, "MyBot", urls)]
    assert found == [preferences(rules, "MyBot", url) for url in urls]


def test_check_never_contradicts_audit_on_real_files(data):
    from corpus import read_files

    tokens = [c.token for c in CRAWLERS if c.fallback or c.ignores_star or "-Ext" in c.token]
    for body in read_files(data / "recent-files.zip").values():
        rules = parse(body)
        found = {row.crawler.token: row.access for row in audit(rules, tokens)}
        for verdict in check(rules, tokens, ["/"]):
            assert found[verdict.agent] != (Access.BLOCKED if verdict else Access.OPEN)


def test_a_malformed_url_is_never_allowed():
    (verdict,) = check(parse(""), "a", ["example.com/a"])
    assert (bool(verdict), verdict.decision, "example.com/a" in verdict.error) == (
        False,
        None,
        True,
    )


def test_no_urls_are_an_error():
    with pytest.raises(ValueError, match="no URLs"):
        list(check(parse(""), "a", []))


@pytest.mark.parametrize(
    "text",
    ["/a /private", "/a\n/private", "https://e.test/a https://e.test/private", "/a.pdf # terms"],
)
def test_urls_that_were_run_together_get_no_verdict(text):
    (verdict,) = check(parse(BODY), "MyBot", [text])
    assert verdict.decision is None and "expected one URL" in verdict.error
    with pytest.raises(ValueError, match="expected one URL"):
        diff_urls(parse(""), parse(BODY), [text])


@pytest.mark.parametrize("url", ["/my file.pdf", "/?q=a / b", "/?to=https://e.test/", "/a#b"])
def test_one_url_may_have_a_space_or_hold_another(url):
    assert all(check(parse(BODY), "MyBot", [url]))


def test_a_verdict_carries_the_response_behind_it():
    down = Policy().evaluate(503, {}, b"", now=0)
    sources = {"http://down.test/": down, "http://up.test/": parse(BODY)}
    verdicts = list(check(sources.get, "MyBot", [*sources, *sources]))
    assert [(bool(v), v.response) for v in verdicts] == [(False, down), (True, None)] * 2


# summarize

TWO_RULES = parse("User-agent: *\nDisallow: /a\nDisallow: /b\nUser-agent: c\nDisallow: /")


def test_urls_are_counted_by_deciding_rule_and_crawlers_that_agree_share_a_tally():
    urls = ["/", "/a1", "/b1", "/b2", "/b3", "nonsense"]
    both = ("a", "b")
    assert summarize(check(TWO_RULES, ["a", "b", "c"], urls)) == [
        Tally(False, Reason.RULE, Rule(False, "/", 5), None, None, (), ("c",), 5, tuple(urls[:3])),
        Tally(False, Reason.RULE, Rule(False, "/b", 3), None, None, (), both, 3, tuple(urls[2:5])),
        Tally(False, Reason.RULE, Rule(False, "/a", 2), None, None, (), both, 1, ("/a1",)),
        Tally(None, None, None, None, None, (), ("a", "b", "c"), 1, ("nonsense",)),
        Tally(True, Reason.NO_MATCH, None, None, None, (), both, 1, ("/",)),
    ]


def test_equal_lines_of_two_sites_are_two_rules():
    def outcome(url):
        return Policy().evaluate(200, {}, b"User-agent: *\nDisallow: /", 0, url=url + "robots.txt")

    tallies = summarize(check(outcome, "a", ["http://a.test/", "http://b.test/", "http://b.test/"]))
    assert [(tally.file, tally.count) for tally in tallies] == [
        ("http://b.test/robots.txt", 2),
        ("http://a.test/robots.txt", 1),
    ]


@given(messy_files, st.lists(st.sampled_from(["/", "/a", "/b", "/ab"]), min_size=1))
def test_every_verdict_is_counted_once(body, urls):
    verdicts = list(check(parse(body), ["a", "a-b", "b", "z"], urls))
    counted = Counter()
    for tally in summarize(verdicts):
        for agent in tally.agents:
            counted[agent, tally.allowed, tally.rule] += tally.count
    assert counted == Counter((v.agent, bool(v), v.decision.rule) for v in verdicts)


# check_pages, judged by what loopback servers saw

BARRED = parse("User-agent: *\nDisallow: /barred\nUser-agent: free\nDisallow:")
NOINDEX = b'<meta name="robots" content="noindex">'
HIDDEN, LISTED = "hidden-noindex", "noindex-in-sitemap"


def pages(site, *urls, agents="MyBot", rules=BARRED):
    return [each.page for each in check_pages(rules, agents, urls, origin=site.url)]


def test_a_barred_page_is_fetched_once_in_our_own_name_and_read_for_each_agent(serve):
    site = serve({"/barred": reply(200, NOINDEX, X_Robots_Tag="free: noai")})
    ours, free = pages(site, "/barred", agents=["Googlebot", "free"])
    assert (ours.state, ours.problems, ours.directives.train) == ("noindex", (HIDDEN,), None)
    assert (free.state, free.problems, free.directives.train) == ("noindex", (), False)
    assert [(path, sent["User-Agent"]) for path, sent in site.requests] == [
        ("/barred", "robotrules")
    ]


def test_only_a_noindex_is_a_problem_when_barred_or_in_a_sitemap(serve):
    site = serve({"/a": NOINDEX, "/b": b"", "/barred": NOINDEX, "/barred/b": b""})
    listed = [SitemapEntry(site.url + path) for path in site.routes]
    assert [page.problems for page in pages(site, *listed)] == [(LISTED,), (), (HIDDEN, LISTED), ()]
    assert [page.problems for page in pages(site, *site.routes)] == [(), (), (HIDDEN,), ()]


def test_a_rule_on_any_step_of_a_redirect_hides_the_noindex(serve):
    site = serve({"/a": moved("/barred"), "/barred": moved("/b"), "/b": NOINDEX, "/c": moved("/b")})
    through, past = pages(site, "/a", "/c")
    assert (through.problems, past.problems) == ((HIDDEN,), ())
    assert through.redirects == (site.url + "/barred", site.url + "/b")


def test_a_redirect_to_a_barred_url_is_reported_for_the_crawlers_that_it_bars(serve):
    site = serve({"/a": moved("/barred/a"), "/barred/a": b"", "/b": moved("/barred/gone")})
    ours, free, gone, _ = pages(site, "/a", "/b", agents=["MyBot", "free"])
    rule = Rule(False, "/barred", 2)
    assert ours.blocked_links == (BlockedLink("redirect", site.url + "/barred/a", rule),)
    assert (free.blocked_links, gone.state, len(gone.blocked_links)) == ((), "not found", 1)


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ('<script src="/barred/a.js"></script>' * 2, ["script /barred/a.js"]),
        ("<LINK REL='alternate StyleSheet' HREF=../barred.css>", ["stylesheet /barred.css"]),
        ('<link rel="canonical" href=" {}/barred#top ">', ["canonical /barred"]),
        (
            '<meta property="og:image" content="/barred?a&amp;b&copy=1">',
            ["image /barred?a&b&copy=1"],
        ),
        ('<base href="/barred/"><base href="/"><script src="a.js">', ["script /barred/a.js"]),
        ('<base href="http://["><script src="/barred">', ["script /barred"]),
        ('<base href="/barred/"><script>1</script><script src="">', []),
        ('<base href="//cdn.test/"><script src="/barred">', []),
        ('<script src="barred.js">', []),
        ('<script src="//cdn.test/barred"></script><script src="http://[">', []),
        ('<link rel="stylesheet" href="data:text/css,/barred">', []),
        ('<a href="/barred"><img src="/barred"><link rel="next" href="/barred">', []),
        ('<!-- <script src="/barred"></script> -->', []),
    ],
)
def test_the_resources_of_a_page_are_judged_and_not_fetched(serve, html, expected):
    site = serve({"/": moved("/folder/page")})
    site.routes["/folder/page"] = html.format(site.url).encode()
    (page,) = pages(site, "/")
    links = [f"{link.kind} {link.url.removeprefix(site.url)}" for link in page.blocked_links]
    assert (links, site.paths) == (expected, ["/", "/folder/page"])


def test_the_resources_of_a_barred_page_are_no_further_problem(serve):
    (page,) = pages(serve({"/barred": b'<script src="/barred.js">'}), "/barred")
    assert page.blocked_links == ()


def test_a_summary_counts_pages_by_the_rule_that_bars_their_links(serve):
    scripts = b"<script src=/a/1.js></script><script src=/a/2.js></script>"
    site = serve({"/1": scripts, "/2": scripts + b"<script src=/b.js>", "/3": b""})
    tallies = summarize(check_pages(TWO_RULES, "MyBot", site.routes, origin=site.url))
    assert [(t.allowed, t.link, t.rule and t.rule.line, t.examples) for t in tallies] == [
        (False, "script", 2, ("/1", "/2")),
        (False, "script", 3, ("/2",)),
        (True, None, None, ("/1", "/2", "/3")),
    ]


def test_an_outage_of_robots_txt_is_no_hidden_noindex(serve):
    (page,) = pages(serve({"/": NOINDEX}), "/", rules=Policy().evaluate(503, {}, b"", 0))
    assert (page.state, page.problems) == ("noindex", ())


def test_a_prefix_ends_with_its_header_line(serve):
    def two_lines(handler):
        handler.wfile.write(
            b"HTTP/1.0 200 OK\r\nX-Robots-Tag: other: nofollow\r\nX-Robots-Tag: noindex\r\n\r\n"
        )

    (page,) = pages(serve({"/": two_lines}), "/")
    assert (page.directives.index, page.directives.follow) == (False, True)


@pytest.mark.parametrize(
    ("route", "state"),
    [
        (reply(200, NOINDEX, Content_Type="Text/HTML; charset=utf-8"), "noindex"),
        (reply(200, gzip.compress(NOINDEX), Content_Encoding="gzip"), "noindex"),
        (reply(200, NOINDEX, Content_Type="text/plain"), "index"),
        (reply(200, b"%PDF", Content_Type="application/pdf", X_Robots_Tag="none"), "noindex"),
        (reply(200, b" " * (MAX_HTML + 1)), "not read"),
        (reply(200, b" " * (MAX_HTML + 1), Content_Type="application/pdf"), "index"),
        (reply(200, NOINDEX.rjust(MAX_HTML)), "noindex"),
        (reply(404), "not found"),
        (reply(410), "not found"),
        (reply(403), "not read"),
        (reply(503), "not read"),
        (reply(202), "not read"),
        (reply(200, b"<html>", Content_Length=99), "not read"),
        (moved("/"), "not read"),
        (lambda handler: None, "not read"),
    ],
)
def test_what_a_response_says_of_indexing(serve, route, state):
    (page,) = pages(serve({"/": route}), "/")
    assert (page.state, bool(page.error)) == (state, state in ("not found", "not read"))


@pytest.mark.parametrize("dialect", [Dialect.STANDARD, Dialect.GOOGLE])
def test_a_url_of_another_origin_is_not_fetched(serve, dialect):
    other, site = serve({"/": b""}), serve({})
    host = other.url.removeprefix("http://")
    urls = [other.url, f"//{host}/", f"@{host}/", f"{site.url}@{host}/"]
    found = pages(site, *urls, rules=parse("", dialect=dialect))
    assert other.requests == []
    assert [page for page in found if page and not page.error] == []
    assert site.url in found[0].error


@pytest.mark.parametrize(
    ("robots", "links"),
    [
        (b"User-agent: *\nDisallow: /", 1),
        (b"User-agent: robotrules\nDisallow: /", 0),
        (b"<html><title>Just a moment</title>", 0),
        (reply(403), 0),
        (reply(503), 0),
    ],
    ids=range(5),
)
def test_a_redirect_to_another_origin_needs_its_clear_permission(serve, robots, links):
    other = serve({"/robots.txt": robots, "/": b""})
    site = serve({"/away": moved(other.url + "/"), "/hop": moved("/away")})
    for page in pages(site, "/away", "/hop"):
        assert (page.state, len(page.blocked_links)) == ("not read", links)
        assert other.url in page.error
    assert other.paths == ["/robots.txt"]


def test_a_page_on_another_origin_is_judged_by_that_origins_file(serve):
    page = NOINDEX + b"<script src=/barred.js></script><script src=/a.js></script>"
    robots = b"User-agent: *\nDisallow: /a.js\nUser-agent: free\nDisallow: /barred"
    other = serve({"/robots.txt": robots, "/barred": page})
    site = serve({"/": moved(other.url + "/barred")})
    ours, free = pages(site, "/", agents=["MyBot", "free"])
    link = BlockedLink(
        "script", other.url + "/a.js", Rule(False, "/a.js", 2), f"{other.url}/robots.txt"
    )
    assert (ours.state, ours.problems, ours.blocked_links) == ("noindex", (), (link,))
    assert (free.problems, free.blocked_links[0].kind) == ((HIDDEN,), "redirect")


@pytest.mark.parametrize("start", ["public", "private"])
def test_a_public_page_leads_to_a_private_address_only_if_allowed(serve, public_site, start):
    inner = serve({"/": b""})
    site = public_site({"/": moved(inner.url)})
    if start == "private":
        site = serve({"/": moved(site.url)})
    (page,) = pages(site, "/")
    assert ("allow_private" in page.error, inner.paths) == (True, [])
    (verdict,) = check_pages(BARRED, "MyBot", [site.url], allow_private=True)
    assert (verdict.page.state, inner.paths) == ("index", ["/robots.txt", "/"])


def test_the_first_absolute_url_gives_the_origin(serve):
    site, other = serve({"/b": b"", "/c": b""}), serve({})
    urls = ["/a", site.url + "/b#top", other.url, "/c", "nonsense"]
    found = [verdict.page for verdict in check_pages(BARRED, "MyBot", urls)]
    assert [page and page.state for page in found] == ["not read", "index"] * 2 + [None]
    assert (sorted(site.paths), other.paths) == (["/b", "/c"], [])


def test_four_pages_are_fetched_at_a_time_and_come_in_order(serve):
    together, lock, open_now = Barrier(4, timeout=20), Lock(), [0]

    def page(handler):
        with lock:
            open_now.append(open_now[-1] + 1)
        together.wait()
        time.sleep(0.05)  # a fifth request would arrive now
        with lock:
            open_now.append(open_now[-1] - 1)
        reply()(handler)

    site = serve({f"/{number}": page for number in range(12)})
    verdicts = list(check_pages(BARRED, "MyBot", site.routes, origin=site.url))
    assert [(v.url, v.page.state) for v in verdicts] == [(path, "index") for path in site.routes]
    assert max(open_now) == 4


def test_an_endless_page_is_read_up_to_the_limit(serve):
    site = serve({"/": drip(b"HTTP/1.0 200 OK\r\n\r\n" + NOINDEX, b"x" * MAX_HTML, 0)})
    (page,) = pages(site, "/")
    assert (page.state, page.error) == ("not read", "its HTML is over 4 MiB")
    assert site.hung_up.wait(20)


def test_a_slow_page_is_given_up(serve, monkeypatch):
    monkeypatch.setattr("robotrules.check._TIMEOUT", 0.3)
    site = serve({"/": drip(b"HTTP/1.0 200 OK\r\n\r\n", b"x", 0.02)})
    (page,) = pages(site, "/")
    assert (page.state, "0.3 s" in page.error) == ("not read", True)


def test_a_summary_keeps_pages_with_a_problem_apart(serve):
    site = serve({"/barred/1": NOINDEX, "/barred/2": NOINDEX, "/barred/3": b""})
    tallies = summarize(check_pages(BARRED, "MyBot", [*site.routes, "/barred/4"], origin=site.url))
    assert [(tally.page, tally.problems, tally.count) for tally in tallies] == [
        ("noindex", (HIDDEN,), 2),
        ("index", (), 1),
        ("not found", (), 1),
    ]


def test_a_summary_puts_a_problem_before_many_pages_that_have_none(serve):
    site = serve({"/a": b"", "/b": b"", "/c": NOINDEX})
    listed = [SitemapEntry(site.url + path) for path in [*site.routes, "/d"]]
    tallies = summarize(check_pages(BARRED, "MyBot", listed))
    assert [tally.page for tally in tallies] == ["noindex", "not found", "index"]
