"""One mistake gets one finding, equal meanings get equal findings, and suggestions work."""

import pytest
import strategies
from corpus import read_files
from hypothesis import given
from hypothesis import strategies as st

from robotrules import parse
from robotrules.diff import diff
from robotrules.lint import lint

STAR = "User-agent: *\n"
CART = STAR + "Disallow: /cart/\n"
DELAYED = "User-agent: bingbot\nCrawl-delay: 5\n\nUser-agent: BadBot\nDisallow: /\n"


def failing(body, **options):
    return [finding for finding in lint(body, **options) if finding.severity != "note"]


@pytest.mark.parametrize(
    ("body", "name", "effect"),
    [
        (DELAYED, "merged-groups", "site-blocked"),
        (CART + "\nUser-agnet: BadBot\nDisallow: /", "misspelt-key", "site-blocked"),
        (CART + "\nUser=agent: BadBot\nDisallow: /", "skipped-line", "site-blocked"),
        (STAR + "Disallow: /#top", "hash-in-pattern", "site-blocked"),
        ("User-agent\uff1a*\nDisallow: /a/", "full-width-colon", "rule-before-agent"),
        (STAR + "Disallow: ^/a/", "regex-syntax", "never-matches"),
        (STAR + "Disallow: {{ path }}", "template-syntax", "never-matches"),
        ("User-agent: a, Googlebot\nDisallow: /a/", "joined-values", "googlebot-differs"),
        (
            CART + "User-agent: Google-Extended\nDisallow: /\n\nCrawl-delay: 2",
            "stranded-signal",
            "crawl-delay-ignored",
        ),
        (STAR + "Allow: /\nDisallow: /*", "site-blocked", "dead-rule"),
        (STAR + "Allow: /blog/\nDisallow: /", "site-blocked", "assets-blocked"),
    ],
)
def test_an_effect_is_reported_only_if_its_cause_is_not(body, name, effect):
    (finding,) = failing(body)
    assert finding.name == name
    assert effect in [other.name for other in failing(body, ignore=[name])]
    if effect == "site-blocked":
        assert (finding.severity, "is barred from every page" in finding.message) == ("error", True)


def test_a_silenced_cause_does_not_hide_its_effect():
    body = DELAYED.replace("bingbot", "bingbot # robotrules: ignore[merged-groups]")
    assert [finding.name for finding in failing(body)] == ["site-blocked"]


@pytest.mark.parametrize(
    ("body", "names"),
    [
        (STAR + "Disalow: /", ["misspelt-key", "site-blocked"]),
        (STAR + "Disallow: /a,/b\nDisallow: /js/", ["joined-values", "assets-blocked"]),
        (STAR + "Disallow: /\n" + DELAYED, ["site-blocked", "merged-groups"]),
    ],
)
def test_two_mistakes_get_two_findings(body, names):
    assert [finding.name for finding in failing(body)] == names


# Equal meanings. Each list holds the ways to write one thing.

OPEN = ["Allow: /", "Allow: /*", "Allow: *", "Disallow:", "Allow:", "Allow: /\nDisallow:"]
SHUT = ["Disallow: /", "Disallow: /*", "Disallow: *", "Disallow: /**", "Disallow: /*$"]
RULES = [
    OPEN,
    SHUT,
    [f"{shut}\nAllow: /ads.txt" for shut in SHUT] + ["Allow: /ads.txt*\nDisallow: /"],
    [f"Allow: /blog/\n{shut}" for shut in SHUT],
    ["Disallow: /$"],
    *[
        [
            f"Disallow: {path}",
            f"Disallow: {path}*",
            f"Allow: /\nDisallow: {path}",
            f"DISALLOW:{path}",
        ]
        for path in ("/cart/", "/account/", "/js/", "/assets/", "/_next/", "/wp-includes/")
    ],
    ["Disallow: /*.css$", "Disallow: *.css$", "Disallow: /**.css$"],
]
AGENTS = ["*", "*", "Googlebot", "msnbot", "bingbot", "GPTBot", "Twitterbot", "ExampleBot"]
# These checks are about the spelling itself, or about other parsers.
OF_SPELLING = ["dead-rule", "redundant-rule", "order-dependent", "repeated-line"]


@st.composite
def two_spellings(draw):
    agents = draw(st.lists(st.sampled_from(AGENTS), min_size=1, max_size=4, unique=True))
    groups = [(agent, draw(st.booleans()), draw(st.sampled_from(RULES))) for agent in agents]

    def spell():
        return "\n".join(
            f"User-agent: {draw(st.sampled_from([agent, agent.upper()]))}\n"
            + "Crawl-delay: 5\n" * has_delay
            + f"{draw(st.sampled_from(spellings))}\n"
            for agent, has_delay, spellings in groups
        )

    return spell(), spell()


@given(two_spellings())
def test_equal_meanings_get_equal_findings(bodies):
    changes = diff(*map(parse, bodies))
    assert not (changes.changes or changes.record_changes)
    one, two = (
        sorted((finding.name, finding.severity) for finding in lint(body, ignore=OF_SPELLING))
        for body in bodies
    )
    assert one == two


@pytest.mark.parametrize("agent", ["Googlebot", "msnbot", "GPTBot", "ExampleBot"])
def test_a_last_group_without_rules_is_judged_as_an_open_one(agent):
    bodies = [f"{CART}\nUser-agent: {agent}\n{rules}" for rules in ["", *OPEN]]
    assert len({tuple(lint(body)) for body in bodies}) == 1
    assert [finding.name for finding in lint(bodies[0])] == ["allow-only-group"]


# Suggestions

# These follow from what a line says, however well it is written.
OF_MEANING = [
    *("site-blocked", "assets-blocked", "sitemap-blocked", "dead-rule", "googlebot-differs"),
    *("merged-groups", "allow-only-group", "loses-star-signal", "stranded-signal"),
    *("rule-before-agent", "crawl-delay-ignored", "long-delay", "noindex"),
]


def count_working_suggestions(body):
    """Put in each suggestion. Its finding must go, and its lines must have no mistake."""
    findings = [finding for finding in lint(body) if finding.suggestion]
    for finding in findings:
        lines = body.splitlines()
        lines[finding.line - 1 : finding.line] = [text.encode() for text in finding.suggestion]
        new_lines = set(range(finding.line, finding.line + len(finding.suggestion)))
        for other in lint(b"\n".join(lines), ignore=set(OF_MEANING) - {finding.name}):
            if other.name == finding.name or other.severity != "note":
                assert new_lines.isdisjoint([other.line, *other.other_lines]), (finding, other)
        assert not parse("\n".join([STAR, *finding.suggestion])).skipped
    return len(findings)


_bad_lines = st.tuples(
    st.sampled_from(["Disallow: ", "Allow:\t", "Disalow ", "Disallop: ", "Disallow\uff1a"])
    | st.sampled_from(["User-agent: ", "Sitemap: ", "Content-Signal: ", "Crawl-delay: ", ""]),
    strategies.joined(
        [
            *("/a", "/a", "b/", "/:id", "/[id]", ".*", "^", "(c|d)", "&amp;", "/blog", "$", "*"),
            *(",", ", ", " ", "|", '"', "\\", "\\n", " // ", " # ", "\u200b", " Disallow: "),
            *("https://", "https://example.com/s.xml", "GPTBot", "GTPBot", "OpenAI", "search=no"),
        ],
        4,
    ),
).map("".join)


@given(st.lists(_bad_lines, min_size=1, max_size=3), strategies.messy_files)
def test_every_suggestion_works(lines, rest):
    count_working_suggestions("\n".join([STAR, *lines, ""]).encode() + rest)


@pytest.mark.parametrize(
    "body",
    [
        DELAYED,
        CART + DELAYED,
        "User-agent: __usage_ai_training\nDisallow: /",
        STAR + "Disallow:\tprivate files/",
    ],
)
def test_a_suggestion_leaves_a_clean_file(body):
    finding = next(finding for finding in lint(body) if finding.suggestion)
    lines = body.split("\n")
    lines[finding.line - 1 : finding.line] = finding.suggestion
    assert failing("\n".join(lines)) == []


def test_a_line_that_cannot_be_copied_from_the_screen_is_not_suggested():
    findings = lint(STAR.encode() + b"Disallow: caf\xe9/", select="never-matches")
    assert [finding.suggestion for finding in findings] == [()]


@pytest.mark.parametrize("archive", ["real-files.zip", "recent-files.zip"])
def test_every_suggestion_for_the_real_files_works(data, archive):
    assert sum(map(count_working_suggestions, read_files(data / archive).values())) > 40
