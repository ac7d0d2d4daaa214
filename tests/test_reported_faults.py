"""Inputs on which users have reported other parsers to fail."""

import json

import pytest
from servers import drip, moved, reply

from robotrules import parse
from robotrules.fetch import Robots
from robotrules.lint import lint
from robotrules.usage import preferences

STAR = "User-agent: *\n"
CASES = {
    "byte-order mark": ("\ufeff" + STAR + "Disallow: /", "/a", False),
    "query-only rule": (STAR + "Disallow: /?", "/about", True),
    "any query": (STAR + "Disallow: /*?", "/shop?sort=up", False),
    "no query": (STAR + "Disallow: /*?", "/shop", True),
    "doubled slash": (STAR + "Disallow: /closed/", "//closed/a", True),
    "inner dollar": (STAR + "Disallow: /*$edit", "/wiki/page$edit", False),
    "escaped star": (STAR + "Disallow: /note-%2A.html", "/note-*.html", False),
    "raw letters": (STAR + "Disallow: /café/", "/caf%C3%A9/menu", False),
    "escaped letters": (STAR + "Disallow: /%61%62c", "/abc", False),
    "leading star": (STAR + "Disallow: */draft", "/draft", False),
    "early allow": (STAR + "Allow: /\nDisallow: /staff/", "/staff/a", False),
    "blank line": ("User-agent: ExampleBot\nUser-agent: B\n\nDisallow: /", "/a", False),
    "two groups": (f"{STAR}Disallow: /a\n\n{STAR}Disallow: /b", "/b", False),
    "delay only": (
        "User-agent: ExampleBot\nCrawl-delay: 5\n\nUser-agent: B\nDisallow: /",
        "/a",
        False,
    ),
    "name's end": ("User-agent: bot\nDisallow: /", "/a", True),
    "name's start": ("User-agent: Example\nDisallow: /", "/a", True),
    "many stars": (f"{STAR}Disallow: /{'*' * 25}.js$", f"/{'a' * 90}/x.html", True),
    "HTML": ("<!DOCTYPE html>\n<p>Nothing here: sorry</p>", "/a", True),
    "pasted together": (f"User-agent: B\nDisallow: /b\n\ufeff{STAR}Disallow: /a", "/a", False),
    "encoded brackets": (STAR + "Disallow: /*?filter[", "/a?filter%5Bx%5D=1", False),
    "Latin-1": (b"# caf\xe9\nUser-agent: *\nDisallow: /private", "/private", False),
}


@pytest.mark.parametrize(("body", "path", "allowed"), CASES.values(), ids=CASES)
def test_verdict(body, path, allowed):
    assert parse(body).can_fetch("ExampleBot", "https://example.com" + path) is allowed


@pytest.fixture(scope="module")
def reports(data):
    files = sorted(data.glob("reported-faults*.jsonl"))
    lines = [line for file in files for line in file.read_text("utf-8").splitlines()]
    return {report["id"]: report for report in map(json.loads, lines)}


def test_each_report_with_a_verdict_about_a_file(reports):
    cases = [r for r in reports.values() if isinstance(r["expect"], bool) and "http" not in r]
    assert len(cases) == 21
    for case in cases:
        for body in (case["robots"], case["robots"].encode()):
            assert parse(body).can_fetch(case["agent"], case["url"]) is case["expect"], case["id"]


# These reports say in words what they expect.
DESCRIBED = {
    "float-delay": lambda rules, agent, url: rules.crawl_delay(agent) == 0.5,
    "relative-sitemap": lambda rules, *_: rules.sitemaps == ("https://example.com/map.xml",),
    "content-signals-plural": lambda *question: preferences(*question).train is False,
    # It accepts any bool. The host plays no part, so the path is /, which this file bars.
    "malformed-url": lambda rules, agent, url: rules.can_fetch(agent, url) is False,
}


@pytest.mark.parametrize("name", DESCRIBED)
def test_each_report_with_a_description(reports, name):
    case = reports[name]
    assert DESCRIBED[name](parse(case["robots"], url=case["url"]), case["agent"], case["url"])


def depending_on(header, word, present, absent):
    return lambda handler: (present if word in handler.headers.get(header, "") else absent)(handler)


# For each report that is about fetching: how the server answers, given the file.
SERVED = {
    "latin1-byte": lambda body: reply(200, body),
    "challenge-202": lambda body: reply(202, body),
    "status-403": lambda body: reply(403, body),
    "status-503": lambda body: reply(503, body),
    "redirect": lambda _: moved("/moved.txt"),
    "stalled-server": lambda _: drip(b"", b"", 20),
    "default-ua-403": lambda body: depending_on(
        "User-Agent", "urllib", reply(403), reply(200, body)
    ),
    "cookie-self-redirect": lambda body: depending_on(
        "Cookie", "a=b", reply(200, body), moved("/robots.txt", Set_Cookie="a=b")
    ),
}


@pytest.mark.parametrize("name", SERVED)
def test_each_report_about_fetching(reports, serve, name):
    case = reports[name]
    body = bytes.fromhex(case["robots_hex"]) if "robots_hex" in case else case["robots"].encode()
    site = serve({"/robots.txt": SERVED[name](body), "/moved.txt": body})
    url = case["url"].replace("https://example.com", site.url)
    with Robots(case["agent"], timeout=0.1 if name == "stalled-server" else 30) as robots:
        assert robots.can_fetch(url) is case["expect"]
    assert {headers["User-Agent"] for _, headers in site.requests} <= {case["agent"]}


# For each report that is about lint: the check, the line, and the suggestion.
FINDINGS = {
    "allow-only-group": ("allow-only-group", 4, []),
    "signal-lost-by-named-group": (
        "loses-star-signal",
        5,
        ["User-agent: GPTBot", "Content-Signal: ai-train=no"],
    ),
    "sitemap-blocked": ("sitemap-blocked", 4, []),
    "allowlist-blocks-assets": ("assets-blocked", 4, []),
    "comma-joined-paths": ("joined-values", 2, ["Disallow: /cart", "Disallow: /account"]),
    "route-placeholder-colon": ("template-syntax", 2, ["Disallow: /orders/*"]),
    "route-placeholder-brackets": ("template-syntax", 2, ["Disallow: /users/*/edit"]),
    "sitemap-double-scheme": ("invalid-sitemap", 4, ["Sitemap: https://example.com/sitemap.xml"]),
    "vendor-as-token": (
        "not-a-token",
        1,
        ["User-agent: GPTBot", "User-agent: OAI-SearchBot", "User-agent: ChatGPT-User"],
    ),
}


@pytest.mark.parametrize("name", FINDINGS)
def test_each_report_about_lint_gets_one_warning(reports, name):
    (finding,) = lint(reports[name]["robots"])
    assert (finding.name, finding.line, list(finding.suggestion)) == FINDINGS[name]
    assert finding.severity == "warning"


def test_no_report_is_left_out(reports):
    others = {n for n, r in reports.items() if not isinstance(r["expect"], bool) or "http" in r}
    assert others == {*DESCRIBED, *SERVED, *FINDINGS}
