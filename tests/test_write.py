import pytest
import strategies
from hypothesis import given
from hypothesis import strategies as st
from worst_files import fill

from robotrules import Dialect, parse
from robotrules.audit import CRAWLERS
from robotrules.diff import Diff, diff
from robotrules.write import Section, dumps, generate

SAME = Diff((), (), complete=True)


@given(strategies.messy_files, st.sampled_from(Dialect))
def test_writing_and_parsing_again_changes_nothing(body, dialect):
    rules = parse(body, dialect=dialect)
    text = dumps(rules)
    assert diff(rules, parse(text.encode(), dialect=dialect)) == SAME
    assert text.splitlines() == text.split("\n")[:-1]


def test_real_files_survive_writing(real_files):
    for name, body in real_files.items():
        assert diff(parse(body), parse(dumps(parse(body)).encode())) == SAME, name


def test_what_dumps_writes():
    body = b"sitemap: /s\nuseragent: a\ncrawl delay: 1\nuser-agent: b\n"
    body += b"disalow /\x1b\xe9 # x\nuser-agent: c"
    assert dumps(parse(body)) == (
        "User-agent: a\nCrawl-delay: 1\nUser-agent: b\nDisallow: /%1B%E9\n\n"
        "User-agent: c\nDisallow:\n\nSitemap: /s\n"
    )


sections = st.builds(
    Section,
    st.lists(st.sampled_from(["*", "a", "A", "a-b", "b"]), min_size=1, max_size=2),
    strategies.rule_lists([*"ab/# é", "%61"]).map(
        lambda rules: [("allow" if allow else "disallow", pattern) for allow, pattern in rules]
    ),
    st.sampled_from([None, 0, 1e-7, 2.5, 1e22]),
)


@given(st.lists(sections, max_size=3))
def test_portable_output_means_the_same_to_first_match_crawlers(sections):
    text = generate(*sections, portable=True)
    assert diff(parse(text), parse(text, dialect=Dialect.FIRST_MATCH)) == SAME
    assert diff(parse(text), parse(generate(*sections))) == SAME
    assert parse(text).skipped == ()


@given(st.text(st.characters(), max_size=8), st.sampled_from(range(3)))
def test_no_value_becomes_another_directive(text, place):
    values = ["a", "/a", "https://example.com/a"]
    values[place] += text + "Allow: /"[: 8 * (place > 0)]
    try:
        written = generate(Section(values[0], [("disallow", values[1])]), sitemaps=[values[2]])
    except ValueError:
        return
    keys = [line.partition(":")[0] for line in written.splitlines()]
    assert keys == ["User-agent", "Disallow", "", "Sitemap"]
    assert "#" not in written
    assert "\x1b" not in written


@pytest.mark.parametrize(
    ("section", "message"),
    [
        (Section("a\nAllow: /"), "line break"),
        (Section("a, b"), "one name"),
        (Section("curl/8.5 MyBot"), "one name"),
        (Section("ai-trainig"), "no purpose"),
        (Section(["GPTBot", "training"]), "no purpose"),
        (Section([]), "needs an agent"),
        (Section("*", [("disallow", "/a\u2028b")]), "line break"),
        (Section("*", [("disallow", "admin")]), "match nothing"),
        (Section("*", [("noindex", "/a")]), "'allow' or 'disallow'"),
        (Section("*", crawl_delay=float("nan")), "seconds"),
    ],
)
def test_what_cannot_be_written_is_refused(section, message):
    with pytest.raises(ValueError, match=message):
        generate(section)


@pytest.mark.parametrize("portable", [False, True])
@pytest.mark.parametrize("purpose", ["ai-training", "AI training"])
def test_a_purpose_is_written_as_its_crawlers(purpose, portable):
    text = generate(Section([purpose, "GPTBot", "mybot"], [("disallow", "/")]), portable=portable)
    trainers = [crawler.token for crawler in CRAWLERS if "AI training" in crawler.purposes]
    assert parse(text).groups[0].agents == (*trainers, "mybot")
    assert not parse(text).can_fetch("ClaudeBot", "/") and parse(text).can_fetch("Googlebot", "/")


def test_a_sitemap_with_two_schemes_is_refused():
    with pytest.raises(ValueError, match="one absolute URL"):
        generate(sitemaps=["https://https://example.com/sitemap.xml"])


@pytest.mark.parametrize("dialect", Dialect)
def test_a_file_just_under_the_limit_stays_under_it(dialect):
    limit = 512_000 if dialect is Dialect.GOOGLE else 2**21
    body = fill(limit, lambda n: b"Disallow: /%b%d\n" % (b"a" * 200, n), b"User-agent: *\n")
    rules = parse(body, dialect=dialect)
    again = parse(dumps(rules), dialect=dialect)
    assert not again.truncated
    assert again.groups == rules.groups


def test_a_file_that_cannot_be_written_within_the_limit_is_refused():
    body = fill(200_000, lambda n: b"Disallow:/%b%d\n" % (b"\xe9" * 200, n))
    with pytest.raises(ValueError, match="would not read all of it"):
        dumps(parse(body, dialect=Dialect.GOOGLE))
    with pytest.raises(ValueError, match="would not read all of it"):
        generate(Section("*", [("disallow", "/" + "a" * 2**21)]))
