"""What the checks find, and what they leave in peace."""

import gzip
import pickle
import re

import manual
import pytest
import strategies
from corpus import read_files
from hypothesis import given
from hypothesis import strategies as st

from robotrules import parse
from robotrules.diff import diff
from robotrules.lint import fix, lint
from robotrules.lint._checks import ALL_CHECKS as CHECKS

PAGE = (manual.ROOT / "docs/lint.md").read_text("utf-8")
_HEADINGS = re.findall(r"(?m)^### (\S+) (\S+) \((\w+)\)", PAGE)
_FILES = manual.blocks("docs/lint.md", "robots")  # a bad one and a good one for each heading
ENTRIES = [(*h, *files) for h, *files in zip(_HEADINGS, _FILES[::2], _FILES[1::2], strict=True)]
STAR = "User-agent: *\n"
CART = STAR + "Disallow: /cart/\n"
ACCOUNT = STAR + "Disallow: /account/\n"
LICENSE = "License: https://example.com/terms.xml\n"
NO_TRAINING = "Content-Signal: ai-train=no\n"


def example(text, lines=30_000):
    text = re.sub(
        r".*{n}.*\n", lambda line: "".join(line[0].format(n=n) for n in range(lines)), text
    )
    return text.encode().replace(rb"\xe9", b"\xe9")


def test_every_check_has_its_entry():
    assert [entry[:3] for entry in ENTRIES] == [(c.code, n, c.severity) for n, c in CHECKS.items()]
    assert len({check.code for check in CHECKS.values()}) == len(CHECKS)


def test_the_page_names_the_checks_that_fix():
    section = PAGE.partition("## Fix what is safe")[2].partition("```")[0]
    assert re.findall(r"RR\d+", section) == [c.code for c in CHECKS.values() if c.fixes]


@pytest.mark.parametrize(("name", "bad", "good"), [(e[1], *e[3:]) for e in ENTRIES], ids=CHECKS)
def test_the_documented_examples(name, bad, good, request):
    assert lint(example(good)) == []
    if name == "incomplete":
        request.getfixturevalue("slow_machine")
        bad = example(bad, lines=1000).decode()  # that is enough on such a machine
    select = ["dead-rule" if name == "incomplete" else name]
    assert [finding.name for finding in lint(example(bad), select=select)] == [name]
    if name == "dead-rule":
        bad = CART + "Disallow: /cart/\n"  # the entry shows the kind that is left to the owner
    if CHECKS[name].fixes:
        assert fix(example(bad)) == example(good)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ((STAR + "Disallow: /").encode("utf-16"), [("not-utf8", "error", 1)]),
        (gzip.compress(CART.encode(), mtime=0), [("not-utf8", "error", 1)]),
        ("<html>\n<p>a b c\nwidth: 1px", [("html-page", "error", 1)]),
        ("# no <html> here\n" + STAR + "Disallow:", []),
        (STAR + "Disallow: a\nDisallow: b\nDisallow: c", [("never-matches", "warning", 2)]),
        ("User-agent: * Disallow: /", [("space-in-pattern", "warning", 1)]),
        ("User-agent: Googlebot\nDisallow: /", [("site-blocked", "error", 2)]),
        ("User-agent: GPTBot\nDisallow: /", []),
        (STAR + "Allow: /$\nAllow: /*.js\nDisallow: /", []),
        (STAR + "Disallow: /*.css$", [("assets-blocked", "warning", 2)]),
        (STAR + "Disallow: /js/", [("assets-blocked", "warning", 2)]),
        (STAR + "Disallow: /*.json$\nDisallow: /admin/js/\nDisallow: /.*", []),
        (STAR + "Disallow: /*v%3Asources=", []),
        (STAR + "Content-Type: text/plain", [("unknown-key", "note", 2)]),
        (NO_TRAINING + CART, []),
        (
            CART + "\ufeffUser-agent: a\nDisallow: /",
            [("misspelt-key", "warning", 3)],
        ),
        (CART + "\ufeff# pasted\n", []),
        (STAR + "Disallow: /profiles/\nDisallow: /scripts/", []),
        (STAR + "Disallow: /profiles\nDisallow: /scripts", []),
        (STAR + "Disallow: /assets/js/", [("assets-blocked", "warning", 2)]),
        (STAR + "Allow: /assets/*.js\nDisallow: /assets/", [("assets-blocked", "warning", 3)]),
        (STAR + "Disallow: /*<script>", []),
        ('User-agent: "Googlebot"\nDisallow: /', [("nameless-agent", "warning", 1)]),
        (STAR + "Content-Signal: ai_train=no", [("usage-spelling", "warning", 2)]),
        (
            "User-agent: a\nAllow: /\nUser-agent: a\nCrawl-delay: 1\nUser-agent: b\nDisallow: /",
            [("merged-groups", "warning", 3)],
        ),
        (STAR + "Crawl-delay: 5", []),
        (
            "---\nlayout: null\n---\n" + CART,
            [("skipped-line", "warning", 1), ("unknown-key", "note", 2)],
        ),
        (
            "User-agent: OpenAI\nUser-agent: ChatGPT-User\nDisallow: /",
            [("not-a-token", "warning", 1)],
        ),
        (CART + "User-agent: a\nDisallow: /\nCrawl-delay: 9000", []),
        (STAR + "Disallow: /*&amp;a=\nDisallow: /*&amp;amp;", []),
        (STAR + "Disallow: /a/\n\nDisallow: /a/b", [("redundant-rule", "note", 4)]),
        (
            STAR + "Allow: /a/\nDisallow: /b/\n\n\nDisallow: /c/",
            [("blank-line-in-group", "note", 4)],
        ),
        ("User-agent: a\n\nUser-agent: b\nDisallow: /", [("blank-line-in-group", "note", 2)]),
        (
            "User-agent: a\nCrawl-delay: 1\nUser-agent: b\nDisallow: /",
            [("merged-groups", "error", 1)],
        ),
        (STAR + "Crawl-delay: 1\n" + STAR + "Disallow: /a/", []),
        (STAR + "Disallow: /a/\nDisallow: /a/", [("dead-rule", "note", 3)]),
        (STAR + "Disallop: /a/", [("misspelt-key", "warning", 2)]),
        ("Sitemap: https://example.com/*.xml", [("invalid-sitemap", "warning", 1)]),
        (STAR + "Content-Signal: train-ai=no", [("usage-spelling", "warning", 2)]),
        (STAR + "Content-Signal: ai-train=n, use=full", [("usage-spelling", "warning", 2)]),
        ("User-agent: __usage_ai_training\nDisallow: /", [("usage-spelling", "warning", 1)]),
    ],
)
def test_findings(body, expected):
    assert [(finding.name, finding.severity, finding.line) for finding in lint(body)] == expected


def severities(body, name):
    return [(finding.severity, finding.line) for finding in lint(body, select=name)]


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("Disallow: /wp-includes/", [("warning", 2)]),
        ("Disallow: /wp-content/themes/", [("warning", 2)]),
        ("Disallow: /wp-", [("warning", 2)]),
        ("Disallow: /wp-includes/\nAllow: /wp-includes/*.js\nAllow: /wp-includes/*.css", []),
        ("Disallow: /wp-admin/\nDisallow: /wp-content/uploads/", []),
        ("Disallow: /cdn/wpm/*.js", []),
        ("Disallow: /sub/paywall/js/", [("note", 2)]),
        ("Disallow: /static/*.js$", [("warning", 2)]),
        ("Allow: /$\nAllow: /about\nDisallow: /", [("warning", 4)]),
        ("Allow: /$\nAllow: /_next/\nDisallow: /", []),
        ("Allow: /ads.txt\nDisallow: /", []),
        ("Disallow: /", []),
        ("Allow: /_next/static/\nDisallow: /_next/", []),
        ("Disallow: /_next/image\nDisallow: /_next/data/", []),
        ("Allow: /_next/image\nDisallow: /_next/", [("warning", 3)]),
        ("Disallow: /_nuxt/*", [("warning", 2)]),
        ("Allow: /assets/js/\nAllow: /assets/css/\nDisallow: /assets/", []),
        ("Allow: /assets/v2/\nDisallow: /assets/", []),
        ("Allow: /assets/images/\nDisallow: /assets/", [("warning", 3)]),
        ("Allow: /*.js\nAllow: /*.css\nDisallow: /assets/", [("warning", 4)]),
        ("Allow: /js/site.js\nDisallow: /js/", []),
        ("Allow: /css/*.css\nDisallow: /css/", []),
        ("Allow: /wp-content/themes/mine/\nDisallow: /wp-content/themes/", []),
        ("Allow: /wp-admin/admin-ajax.php\nDisallow: /*.js$", [("warning", 3)]),
        ("Disallow: /*/css/", [("note", 2)]),
    ],
)
def test_blocked_assets(rules, expected):
    assert severities(STAR + rules, "assets-blocked") == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (CART + "User-agent: GPTBot\nAllow: /", [("note", 3)]),
        (CART + "User-agent: ExampleBot\nAllow: /", [("note", 3)]),
        (CART + "User-agent: Googlebot\nAllow: /", [("note", 3)]),
        (CART + "User-agent: Googlebot\nDisallow:", [("note", 3)]),
        (STAR + "Disallow: /private/\nUser-agent: bingbot\nAllow: /", [("note", 3)]),
        (STAR + "Disallow: /accounting/\nUser-agent: a\nAllow: /", [("note", 3)]),
        (CART + "User-agent: bingbot\nCrawl-delay: 5\nDisallow:", [("warning", 3)]),
        (CART + "User-agent: SlowBot\nCrawl-delay: 5", [("note", 3)]),
        (STAR + "Disallow: /\nUser-agent: bingbot\nCrawl-delay: 5", []),
        (CART + "User-agent: msnbot\nCrawl-delay: 5", [("warning", 3)]),
        (CART + "User-agent: Yandex\nCrawl-delay: 5", [("warning", 3)]),
        ("User-agent: bingbot\n" + CART + "User-agent: msnbot\nCrawl-delay: 5", [("note", 4)]),
        (ACCOUNT + "User-agent: ExampleBot\nAllow: /", [("warning", 3)]),
        (ACCOUNT + "User-agent: OAI-SearchBot\nAllow: /", [("note", 3)]),
        (ACCOUNT + "User-agent: Googlebot\nDisallow:", [("note", 3)]),
        (ACCOUNT + "User-agent: a\nAllow: /\nAllow: /account/", []),
        (ACCOUNT + "User-agent: Pinterest\nCrawl-delay: 1", [("note", 3)]),
        (CART + "User-agent: Googlebot\nAllow: /*.css", [("warning", 3)]),
        (CART + "User-agent: Twitterbot\nAllow: /", [("note", 3)]),
        (CART + "User-agent: AdsBot-Google\nAllow: /", []),
        (CART + "User-agent: Google-Extended\nAllow: /", []),
        (CART + "User-agent: __usage_ai-training\nAllow: /", []),
        (CART + "User-agent: a\nDisallow:", [("note", 3)]),
        (CART + "User-agent: a\nAllow: /cart/", []),
        (CART + "User-agent: a\nAllow: /\nUser-agent: a\nDisallow: /cart/", []),
        (STAR + "Disallow: /\nUser-agent: a\nAllow: /", []),
        (STAR + "Disallow: /\nUser-agent: a\nAllow: /public/", [("warning", 3)]),
        (STAR + "Disallow:\nUser-agent: a\nAllow: /", []),
    ],
)
def test_a_group_that_bars_nothing(body, expected):
    assert severities(body, "allow-only-group") == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (CART + NO_TRAINING + "User-agent: GPTBot\nDisallow: /cart/", [("warning", 4)]),
        (CART + "Content-Usage: train-ai=n\nUser-agent: a\nAllow: /", [("warning", 4)]),
        (CART + "Content-Signal: search=yes\nUser-agent: a\nAllow: /", [("note", 4)]),
        (CART + NO_TRAINING + "User-agent: GPTBot\nDisallow: /", []),
        (CART + NO_TRAINING + "User-agent: a\nContent-Signal: ai-train=yes\nAllow: /", []),
        (NO_TRAINING + CART + NO_TRAINING + "User-agent: a\nAllow: /", []),
        ("User-agent: a\n" + CART + NO_TRAINING, []),
        ("User-agent: a\nDisallow: /cart/\n" + CART + LICENSE, [("warning", 1)]),
        ("User-agent: a\nDisallow: /\n" + CART + LICENSE, []),
        (LICENSE + "User-agent: a\nDisallow: /cart/\n" + CART + LICENSE, []),
    ],
)
def test_a_named_group_without_the_signal(body, expected):
    assert severities(body, "loses-star-signal") == expected


@pytest.mark.parametrize(
    ("last_group", "expected"),
    [
        ("User-agent: a\nDisallow: /a\n\n" + NO_TRAINING, [("warning", 6)]),
        ("User-agent: a\nDisallow: /a\nSitemap: https://a.b/c\n" + NO_TRAINING, [("warning", 6)]),
        ("User-agent: a\nDisallow: /\n" + NO_TRAINING, [("warning", 5)]),
        ("User-agent: a\nDisallow: /a\n" + NO_TRAINING, [("note", 5)]),
        ("User-agent: a\n" + NO_TRAINING + "Disallow: /a\n", []),
        ("User-agent: a\n" + NO_TRAINING, []),
        ("User-agent: a\nCrawl-delay: 1\n\n" + NO_TRAINING, [("warning", 6)]),
        ("\n" + NO_TRAINING, []),
    ],
)
@pytest.mark.parametrize("line", [NO_TRAINING, LICENSE])
def test_a_signal_or_a_licence_at_the_end(last_group, line, expected):
    body = CART + last_group.replace(NO_TRAINING, line)
    assert severities(body, "stranded-signal") == expected


@pytest.mark.parametrize(
    ("body", "severity", "lost"),
    [
        (STAR + "Disallow: /\nAllow: /ads.txt", "error", "every page"),
        (STAR + "Disallow: /*\nAllow: /sitemap\nAllow: /.well-known/", "error", "every page"),
        (STAR + "Disallow: /\nAllow: /*.js$\nAllow: /favicon.ico", "error", "every page"),
        (STAR + "Disallow: /*\nAllow: /", "error", "every page"),
        (STAR + "Disallow: /\nAllow: /a.txt\nSitemap: https://a.b/s.xml", "error", "every page"),
        ("User-agent: msnbot\nDisallow: /\nAllow: /app-ads.txt", "error", "every page"),
        ("User-agent: YandexBot\nDisallow: /\nAllow: /ads.txt", "note", "every page"),
        (STAR + "Disallow: /\nAllow: /robots.txt", "error", "every page"),
        (STAR + "Disallow: /\nAllow: /static/\nAllow: /images/", "error", "every page"),
        (STAR + "Disallow: /\nAllow: /apple-app-site-association", "error", "every page"),
        (STAR + "Disallow: /\nAllow: /blog/vue.js/", "warning", "the home page"),
        (STAR + "Disallow: /$", "warning", "the home page"),
        (STAR + "Disallow: /\nAllow: /blog/", "warning", "the home page"),
        (STAR + "Disallow: /\nAllow: /*.jsp", "warning", "the home page"),
        ("User-agent: Googlebot\nDisallow: */$", "warning", "the home page"),
        (
            STAR + "Disallow: /\nUser-agent: Googlebot\nUser-agent: bingbot\nAllow: /",
            "warning",
            "every page",
        ),
    ],
)
def test_a_site_that_is_shut_in_practice(body, severity, lost):
    (finding,) = [finding for finding in lint(body) if finding.name != "order-dependent"]
    assert (finding.name, finding.severity, finding.line) == ("site-blocked", severity, 2)
    assert f"is barred from {lost}" in finding.message


@pytest.mark.parametrize(
    ("body", "name"),
    [
        ("User-agent: Mozilla/4.0 (compatible; BullsEye)\nDisallow: /", "nameless-agent"),
        ('User-agent: "GPTBot"\nUser-agent: GPTBot\nDisallow: /', "nameless-agent"),
        ("User-agent: bingbot\nUser-agent: YandexBot\nCrawl-delay: 5", "crawl-delay-ignored"),
        (STAR + "Disallow: /my\nDisallow: /my files/", "space-in-pattern"),
        ("User-agent: a\nCrawl-delay: 1\nUser-agent: b\n" + CART, "merged-groups"),
    ],
)
def test_a_mistake_that_does_no_harm_is_a_note(body, name):
    assert [severity for severity, _ in severities(body, name)] == ["note"]


@pytest.mark.parametrize(
    ("body", "lines"),
    [
        (STAR + "Disallow: /api/\n\nSitemap: https://example.com/api/sitemap.xml", [4]),
        ("User-agent: bingbot\nDisallow: /*.xml$\nSitemap: https://example.com/s.xml", [3]),
        (CART + "Sitemap: https://example.com/s.xml\nSitemap: https://cdn.example/cart/s.xml", []),
        (STAR + "Disallow: /\nSitemap: https://example.com/s.xml", []),
        ("User-agent: GPTBot\nDisallow: /\nSitemap: https://example.com/s.xml", []),
        (CART + "Sitemap: see /cart/", []),
        pytest.param(CART + "Sitemap: https://example.com/cart/" + "é" * 9000, [3], id="long"),
    ],
)
def test_a_barred_sitemap(body, lines):
    assert severities(body, "sitemap-blocked") == [("warning", line) for line in lines]


@pytest.mark.parametrize(
    ("host", "is_local"),
    [
        *[(host, True) for host in ("LOCALHOST:3000", "127.0.0.1", "[::1]", "0.0.0.0:80")],
        *[(host, True) for host in ("192.168.1.4", "shop.localhost", "shop.local")],
        *[(host, False) for host in ("localhost.example.com", "local.ch", "8.8.8.8", "bücher.de")],
    ],
)
def test_a_local_sitemap(host, is_local):
    assert bool(lint(f"Sitemap: http://{host}/sitemap.xml", select="local-sitemap")) == is_local


def test_hosts_outside_ascii_are_judged_without_punycode(monkeypatch):
    monkeypatch.setattr("robotrules._analysis.origins._ascii_label", None)  # it is slow
    hosts = ["bücher.de", "b%C3%BCcher.de", "\u4e00" * 900]
    body = "".join(f"Sitemap: https://{host}/s.xml\n" for host in hosts)
    assert [(finding.name, finding.line) for finding in lint(body)] == [("invalid-sitemap", 3)]


@pytest.mark.parametrize(("delay", "is_long"), [("3599.9", False), ("3600", True), ("1h", False)])
def test_a_long_delay(delay, is_long):
    assert bool(lint(f"{STAR}Crawl-delay: {delay}", select="long-delay")) == is_long


@pytest.mark.parametrize(
    "agents",
    [
        *("GPTBot/1.1", "SemrushBot-SA", "RoverBot", "SnapBot", "Alexabot", "iCCrawler", "CRCbot"),
        *("Googlebot-Mobile", "Pinterest", "GTPBot\nUser-agent: GPTBot"),
    ],
)
def test_real_crawlers_are_no_near_misses(agents):
    assert lint(f"User-agent: {agents}\nDisallow: /a", select="misspelt-agent") == []


@pytest.mark.parametrize(
    ("rules", "lines"),
    [
        ("Disallow: /a/\nDisallow: /a/b\nAllow: /c/", [3]),
        ("Disallow: /*?\nDisallow: /search?q=", [3]),
        ("Disallow: /a/\nAllow: /a/b/\nDisallow: /a/b/c", []),
        ("Disallow: /a/\nAllow: /*.css\nDisallow: /a/private/", []),
        ("Disallow: /a/b\nUser-agent: x\nUser-agent: *\nDisallow: /a/", [2]),
        ("User-agent: x\nDisallow: /a/b\nUser-agent: *\nDisallow: /a/", []),
        ("Disallow: /a[\nDisallow: /a%5Bb", []),
    ],
)
def test_redundant_rules(rules, lines):
    assert severities(STAR + rules, "redundant-rule") == [("note", line) for line in lines]


def test_an_entity_is_fine_beside_the_plain_rule():
    assert lint(STAR + "Disallow: /*&amp;a=\nDisallow: /*&a=") == []


def test_a_typographic_hyphen_is_obeyed_and_reported():
    body = "User-agent: Example\u2011User\nDisallow: /\n"
    assert not parse(body).can_fetch("Example-User", "/a")
    (finding,) = lint(body)
    assert (finding.name, finding.severity, finding.column) == ("typographic-hyphen", "warning", 20)


@pytest.mark.parametrize(
    ("line", "suggestion"),
    [
        ("Disallow: https://example.com/a?b # why", ["Disallow: /a?b # why"]),
        ("Disallow: https://other.example/", []),
        ("Disallow: cdn.example.com/a", ["Disallow: /a"]),
        ("Disallow: .pdf$", ["Disallow: /*.pdf$"]),
        ("Disallow: Disallow", ["Disallow: /Disallow"]),
        ("Disallow: /a/, /b/", ["Disallow: /a/", "Disallow: /b/"]),
        ("Disallow: / *reviews", []),
        ("Disallow: /a b", ["Disallow: /a%20b"]),
        ("Allow: /a/ Disallow: /b/", ["Allow: /a/", "Disallow: /b/"]),
        ("Disallow: /*?a&amp;b", ["Disallow: /*?a&b"]),
        ("Disallow\uff1a/a/", ["Disallow: /a/"]),
        ("Disallop: /a/", ["Disallow: /a/"]),
        ("DisallowAITraining: /a/", ["Disallow: /a/"]),
        ("User-agent: a Disallow: /", ["User-agent: a", "Disallow: /"]),
        ("User-agent: GTPBot", ["User-agent: GPTBot"]),
        ("User-agent: Goglebot", ["User-agent: Googlebot"]),
        ("User-agent: Claude Bot", ["User-agent: ClaudeBot"]),
        ("User-agent: PerplexetyBot", ["User-agent: PerplexityBot"]),
        ("User-agent: Google_Extended", ["User-agent: Google-Extended"]),
        ("User-agent: Mozilla/5.0 (compatible; GPTBot/1.1)", ["User-agent: GPTBot"]),
        ("User-agent: Web\\ Sucker", ["User-agent: Web Sucker"]),
    ],
)
def test_what_changes_verdicts_is_only_suggested(line, suggestion):
    start = STAR + "Disallow:\n"
    body = start + line
    (finding,) = lint(body)
    assert (finding.fixable, list(finding.suggestion)) == (False, suggestion)
    assert fix(body) == body
    assert lint(start + "\n".join(suggestion)) == []


@pytest.mark.parametrize(
    ("comment", "names"),
    [
        ("# robotrules: ignore", []),
        ("#Robotrules:ignore [rr201, space-in-pattern] on purpose", []),
        ("# old # robotrules: ignore[RR201]", ["space-in-pattern"]),
        ("# robotrules: ignore[RR2010,RR202]", ["unknown-suppression", "never-matches"]),
        ("# robotrules: ignore RR201", ["space-in-pattern"]),
        ("# robotrules: ignored", ["never-matches", "space-in-pattern"]),
    ],
)
def test_a_comment_suppresses_checks_on_its_line(comment, names):
    assert [finding.name for finding in lint(f"{STAR}Disallow: a b {comment}")] == names


def test_a_comment_leaves_the_other_lines_of_a_finding():
    (finding,) = lint(STAR + "Disallow: a # robotrules: ignore\nDisallow: b\nDisallow: c")
    assert (finding.line, finding.other_lines) == (3, (4,))


def test_findings_can_be_pickled():
    findings = lint(STAR + "Disalow: a")
    assert pickle.loads(pickle.dumps(findings)) == findings


@given(strategies.messy_files | st.binary())
def test_any_file_gives_printable_findings_on_its_lines(body):
    for finding in lint(body):
        assert "".join([finding.message, finding.excerpt, *finding.suggestion]).isprintable()
        assert 1 <= finding.line <= len(body.splitlines())


@given(strategies.rules, st.lists(strategies.paths, min_size=5, max_size=9))
def test_a_dead_rule_decides_nothing(rules, urls):
    body = strategies.star_group(rules)
    dead = {n for f in lint(body, select=["dead-rule"]) for n in (f.line, *f.other_lines)}
    urls += [
        "http://h/" + pattern.replace("*", "z").removeprefix("/").rstrip("$")
        for _, pattern in rules
    ]
    decisions = [parse(body).decide("a", url) for url in urls]
    assert not dead & {decision.rule.line for decision in decisions if decision.rule}


@given(strategies.rule_lists("ab/", max_size=8))
def test_all_redundant_and_dead_rules_can_go_together(rules):
    body = strategies.star_group(rules)
    findings = lint(body, select=["dead-rule", "redundant-rule"])
    idle = {line for finding in findings for line in (finding.line, *finding.other_lines)}
    kept = [rule for line, rule in enumerate(rules, 2) if line not in idle]
    result = diff(parse(body), parse(strategies.star_group(kept)))
    assert (result.changes, result.complete) == ((), True)


def test_real_files_get_few_findings(real_files):
    findings = [finding.name for body in real_files.values() for finding in lint(body)]
    assert len(findings) <= 2 * len(real_files)
    assert "incomplete" not in findings


def test_at_most_a_fifth_of_recent_files_fail(data):
    bodies = read_files(data / "recent-files.zip").values()
    failing = [body for body in bodies if any(f.severity != "note" for f in lint(body))]
    assert 0 < len(failing) <= len(bodies) / 5
