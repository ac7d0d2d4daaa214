import re
from pathlib import Path

import pytest
import strategies
from hypothesis import given
from hypothesis import strategies as st

from robotrules import parse
from robotrules.lint import lint
from robotrules.lint._finding import CHECKS

PAGE = (Path(__file__).parent.parent / "docs/lint.md").read_text("utf-8")
ENTRIES = re.findall(
    r"(?s)## (\S+) (\S+) \((\w+)\).*?```robots\n(.*?)```.*?```robots\n(.*?)```", PAGE
)
STAR = "User-agent: *\n"


def example(text):
    text = re.sub(
        r".*{n}.*\n", lambda line: "".join(line[0].format(n=n) for n in range(30_000)), text
    )
    return text.encode().replace(rb"\xe9", b"\xe9")


def test_every_check_has_its_entry():
    assert [entry[:3] for entry in ENTRIES] == [(c.code, n, c.severity) for n, c in CHECKS.items()]


@pytest.mark.parametrize(("name", "bad", "good"), [(e[1], *e[3:]) for e in ENTRIES], ids=CHECKS)
def test_the_documented_examples(name, bad, good, request):
    assert lint(example(good)) == []
    if name == "incomplete":
        request.getfixturevalue("slow_machine")
    select = ["dead-rule" if name == "incomplete" else name]
    assert [finding.name for finding in lint(example(bad), select=select)] == [name]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ((STAR + "Disallow: /").encode("utf-16"), [("not-utf8", "error", 1)]),
        ("<html>\n<p>a b c\nwidth: 1px", [("html-page", "error", 1)]),
        ("# no <html> here\n" + STAR + "Disallow:", []),
        (STAR + "Disallow: a\nDisallow: b\nDisallow: c", [("never-matches", "warning", 2)]),
        ("User-agent: * Disallow: /", [("space-in-pattern", "warning", 1)]),
        ("User-agent: Googlebot\nDisallow: /", [("site-blocked", "error", 2)]),
        ("User-agent: GPTBot\nDisallow: /", []),
        (STAR + "Allow: /$\nDisallow: /", []),
        (STAR + "Disallow: /*.css$", [("assets-blocked", "warning", 2)]),
        (STAR + "Disallow: /js/", [("assets-blocked", "warning", 2)]),
        (STAR + "Disallow: /*.json$\nDisallow: /admin/js/\nDisallow: /.*", []),
        (STAR + "Disallow: /profiles/\nDisallow: /scripts/", []),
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
        (STAR + "Disallow: /a/\n\nDisallow: /a/b", []),
        (
            STAR + "Allow: /a/\nDisallow: /b/\n\n\nDisallow: /c/",
            [("blank-line-in-group", "warning", 4)],
        ),
        ("User-agent: a\n\nUser-agent: b\nDisallow: /", [("blank-line-in-group", "warning", 2)]),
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


@given(strategies.messy_files | st.binary())
def test_any_file_gives_printable_findings_on_its_lines(body):
    for finding in lint(body):
        assert (finding.message + finding.excerpt).isprintable()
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


def test_real_files_get_few_findings(real_files):
    findings = [finding.name for body in real_files.values() for finding in lint(body)]
    assert len(findings) <= 2 * len(real_files)
    assert "incomplete" not in findings
