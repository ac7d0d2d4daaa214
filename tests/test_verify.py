"""verify: its answers, checked against brute force too, and its file format."""

import re
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import joined, messy_files, rule_lists, star_group

from robotrules import Dialect, parse
from robotrules.edit import edit
from robotrules.verify import verify

SITE = """\
User-agent: *
Disallow: /admin/
Disallow: /*.pdf$

User-agent: Googlebot
Disallow: /admin/
Allow: /admin/*.css

User-agent: GPTBot
User-agent: Sogou web spider
Disallow: /

User-agent: __usage_ai-training
Allow: /
"""
RULES = parse(SITE)


@pytest.mark.parametrize(
    ("line", "failures"),
    [
        ("allowed Googlebot /", []),
        ("blocked Googlebot /admin/", []),
        ("blocked Googlebot /admin/*", [("Googlebot", "/admin/x.css", 7)]),
        ("blocked * /admin/*", [("googlebot", "/admin/x.css", 7)]),
        ("blocked * /admin/a", []),
        ("allowed * /", [("gptbot", "/", 11), ("sogou web spider", "/", 11)]),
        ("blocked * /a", [("*", "/a", None), ("googlebot", "/a", None)]),
        ("blocked bingbot /*.pdf", []),
        ("blocked bingbot *.pdf$", []),
        ("blocked bingbot /*.pdf*", [("bingbot", "/x.pdfx", None)]),
        ("blocked GPTBot /*", []),
        ("blocked GPTBot /robots.txt", [("GPTBot", "/robots.txt", None)]),
        ("allowed GPTBot /robots.tx*", [("GPTBot", "/robots.tx", 11)]),
        ("BLOCKED 'Sogou web spider' * # all of it", []),
        ('blocked\t"Mozilla/5.0 (compatible; GPTBot/1.1; +https://e.com/#a)"  /', []),
        ("blocked bingbot /a/../%61dmin/é", []),
        ("allowed bingbot //admin/", []),
        ("allowed Applebot /a.pdf", []),
        ("blocked AdsBot-Google /admin/", [("AdsBot-Google", "/admin/", None)]),
        ("blocked GPTBot,bingbot,Slurp /a", [("bingbot", "/a", None)]),
        ("allowed search /", [("Sogou web spider", "/", 11)]),
        ('allowed "search, !Sogou web spider" /', []),
        ("allowed ai-training,!GPTBot /", []),
        ("allowed !gptbot/1.1,ai-training /", []),
        ("allowed ai-training,!CCBot /", [("GPTBot", "/", 11)]),
        ("allowed *,!ai-training /", [("sogou web spider", "/", 11)]),
        ("allowed *,!ai-training,!search /", []),
        ("blocked *,!Googlebot /admin/*", [("Googlebot-Image", "/admin/x.css", 7)]),
        ("blocked *,ads /admin/a", [("AdsBot-Google", "/admin/a", None)]),
        ("blocked archive /*", [("CCBot", "/", None)]),
    ],
)
def test_answers(line, failures):
    report = verify(RULES, line)
    (result,) = report.results
    found = [
        (f.agents[0], f.decision.path, f.decision.rule and f.decision.rule.line)
        for f in result.failures
    ]
    assert found == failures
    assert bool(report) == bool(result) == (not failures)


def test_a_purpose_fails_for_each_crawler_that_breaks_it():
    (failure,) = verify(RULES, "blocked ai-training /*").results[0].failures
    assert "ClaudeBot" in failure.agents and "GPTBot" not in failure.agents


def test_an_exception_leaves_the_rest_of_its_purpose_under_test():
    rules = parse(edit("", block="ai-training", unblock=["GPTBot", "CCBot"]).body)
    assert verify(rules, "blocked ai-training,!GPTBot,!CCBot /*")
    (failure,) = verify(rules, "blocked ai-training,!GPTBot /*").results[0].failures
    assert failure.agents == ("CCBot",)


@pytest.mark.parametrize(
    ("rules", "line", "path"),
    [
        ("Disallow: /\nAllow: /api/$metadata", "blocked Googlebot /api/*", "/api/$metadata"),
        ("Disallow: /\nAllow: /a|b", "blocked Googlebot /a|*", "/a|b"),
        ("Disallow: /%7e", "allowed Googlebot /%7E*", "/%7E"),
        ("Disallow: /%7e", "allowed Googlebot /~*", None),
        ("Disallow: /é", "allowed Googlebot /é", "/%C3%A9"),
        ("Disallow: /é", "blocked Googlebot /é*", None),
    ],
)
def test_googles_dialect_takes_a_path_as_a_crawler_sends_it(rules, line, path):
    (result,) = verify(parse(f"User-agent: *\n{rules}", dialect=Dialect.GOOGLE), line).results
    assert [failure.decision.path for failure in result.failures] == ([path] if path else [])


@pytest.mark.parametrize("version", [1, 2])
def test_the_sample_of_each_format_keeps_its_meaning(version):
    sample = (Path(__file__).parent / f"samples/expectations-{version}.txt").read_bytes()
    lines = enumerate(sample.splitlines(), 1)
    marked = [(n, b"# holds" in line) for n, line in lines if re.search(b"# (holds|fails)", line)]
    assert [(result.line, bool(result)) for result in verify(RULES, sample).results] == marked


def test_notes():
    notes = verify(RULES, "allowed Applebot /\nblocked * /admin/a").notes
    assert len(notes) == 2
    assert "documented fallback, googlebot" in notes[0]
    assert "leaves out" in notes[1] and "AdsBot-Google" in notes[1]
    assert "AdsBot" not in verify(RULES, "blocked *,!ads /admin/a").notes[0]


def test_star_counts_a_crawler_that_ignores_it_once_the_file_names_it():
    rules = parse("User-agent: *\nDisallow: /\nUser-agent: AdsBot-Google\nDisallow: /a")
    (failure,) = verify(rules, "blocked * /*").results[0].failures
    assert failure.agents == ("adsbot-google",)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_line_ends_and_a_byte_order_mark(end):
    body = end.join(["\ufeffallowed b /", "", " # caf\udce9", "allowed\xa0b /admin/ "])
    assert [(r.line, bool(r)) for r in verify(RULES, body).results] == [(1, True), (4, False)]


@pytest.mark.parametrize(
    ("body", "why"),
    [
        ("", "no expectations"),
        ("# allowed b /\n\n", "no expectations"),
        ("allowed b /\nallow b /", "line 2 .* 'allowed' or 'blocked'"),
        ("allowed b", "three words"),
        ("allowed b # /", "three words"),
        ("allowed b /a /b", "three words"),
        ("allowed Sogou web spider /", "quote an agent"),
        ('allowed "b /', "three words"),
        ('allowed "" /', "one agent"),
        ("allowed “b” /", "one agent"),
        ("allowed , /", "one agent"),
        ("allowed search,! /", "one agent"),
        ("allowed search, !Yeti /", "quote an agent or a list"),
        ("allowed !GPTBot /", "is no exception"),
        ("allowed *,!* /", "is no exception"),
        ("blocked ai-training,!GTPBot /*", "the nearest is GPTBot"),
        ("blocked ai-training,!MyBot /*", "'!MyBot' is no exception"),
        ("allowed Goglebot /", "line 1 .* the nearest is Googlebot"),
        ("blocked GPTBot,!ai-training /*", "leave no crawler"),
        ("blocked search,ai-trainig /*", "no purpose"),
        ("allowed Google* /", "one agent"),
        ("allowed / b", "one agent"),
        ("blocked ai-trainig /*", "no purpose"),
        ("allowed b admin", "starts with /"),
        ("allowed b https://example.com/", "starts with /"),
        ("allowed b /#/admin", "fragment"),
        ("allowed b /a$", r"drop the \$"),
        ("allowed b /a/../*", "no URL has the shape"),
        ("allowed b /\x1b", "control character"),
        (b"allowed b /caf\xe9", "not UTF-8"),
        ("allowed b /".encode("utf-16"), "UTF-16"),
        pytest.param("allowed b /" + "é" * 20_000, "32 KiB", id="long URL"),
        pytest.param("allowed b /*" + "a" * 40_000, "32 KiB", id="long shape"),
        pytest.param("allowed b /\n" * 200_000, "2 MiB", id="long file"),
    ],
)
def test_bad_expectations(body, why):
    with pytest.raises(ValueError, match=why):
        verify(RULES, body)


def test_a_proof_that_runs_out_is_no_pass(slow_machine):
    with pytest.raises(ValueError, match=r"line \d+ of the expectations could not be proved"):
        verify(RULES, "blocked GPTBot /*\n" * 500)


def test_a_body_in_place_of_rules():
    with pytest.raises(TypeError, match="parse"):
        verify(SITE, "allowed b /")


ALPHABETS = [["a", "b", "/"], ["/", ".", "?"], ["%", "2", "F", "%2F"]]


def normal_paths(alphabet):
    paths = {"/" + "".join(word) for n in range(6) for word in product([*alphabet, "z"], repeat=n)}
    return [path for path in sorted(paths) if parse("").decide("a", "http://h" + path).path == path]


PATHS = [normal_paths(alphabet) for alphabet in ALPHABETS]


@given(st.data(), st.integers(0, 2), st.booleans(), st.sampled_from(Dialect))
def test_verify_agrees_with_brute_force(data, number, allowed, dialect):
    pieces = ALPHABETS[number]
    lists = rule_lists(pieces, length=3, max_size=4)
    body = star_group(data.draw(lists)) + star_group(data.draw(lists)).replace("*", "b", 1)
    rules = parse(body, dialect=dialect)
    who = data.draw(st.sampled_from(["*", "b", "c"]))
    start = data.draw(st.sampled_from(["", "/"]))
    shape = "*".join([start and start + data.draw(joined(pieces, 2)), data.draw(joined(pieces, 2))])
    shape += data.draw(st.sampled_from(["", "*", "*" + pieces[0]]))
    has_shape = re.compile(".*".join(map(re.escape, shape.split("*")))).fullmatch
    paths = list(filter(has_shape, PATHS[number]))
    try:
        report = verify(rules, f"{('blocked', 'allowed')[allowed]} {who} {shape}")
    except ValueError as error:
        assert "no URL has the shape" in str(error) and not paths
        return
    failures = {failure.agents[0]: failure.decision.path for failure in report.results[0].failures}
    for agent in ["*", "b"] if who == "*" else [who]:
        if agent in failures:
            assert has_shape(failures[agent])
            assert rules.can_fetch(agent, "http://h" + failures[agent]) != allowed
        else:
            assert all(rules.can_fetch(agent, "http://h" + path) == allowed for path in paths)


WORDS = [*"\"'#*/$%,( \t\n\r\0é\udcff\ufeff\u2028", "allowed ", "blocked ", "b ", "search ", ".."]
junk = st.tuples(st.sampled_from(["", "allowed ", "blocked b /"]), joined(WORDS, 8)).map("".join)


@given(messy_files, st.one_of(junk, st.binary(max_size=20)))
def test_any_expectations_give_a_report_or_one_plain_line(body, expectations):
    try:
        report = verify(parse(body), expectations)
    except ValueError as error:
        assert "expectations" in str(error) and str(error).isprintable()
        return
    assert report.results
    for result in report.results:
        for failure in result.failures:
            assert failure.decision.allowed == result.expectation.startswith("blocked")
