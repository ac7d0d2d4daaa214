import pytest
from strategies import star_group

from robotrules import parse
from robotrules.audit import CRAWLERS, Access, TooComplexError, access, audit


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("", "open"),
        ("Disallow: *", "blocked"),
        ("Disallow: /; Allow: /", "open"),
        ("Disallow: /; Allow: /robots.txt$", "blocked"),
        ("Disallow: /; Allow: /robots.txt", "partial"),
        ("Disallow: /robots.txt$", "open"),
        ("Disallow: /robots.txt", "partial"),
        ("Disallow: /; Allow: /$", "partial"),
        ("Disallow: /; Allow: /a; Disallow: /a*", "blocked"),
        ("Disallow: admin", "open"),
    ],
)
def test_access(rules, expected):
    assert access(parse("User-agent: *\n" + rules.replace("; ", "\n")), "MyBot") is Access(expected)


def test_crawlers_are_matched_by_exact_token_and_documented_fallback():
    rows = audit(
        parse("User-agent: *\nDisallow: /a\nUser-agent: Applebot\nUser-agent: msnbot\nDisallow: /")
    )
    found = {row.crawler.token: (row.access, row.group) for row in rows}
    assert found["Applebot"] == ("blocked", "applebot")
    assert found["Applebot-Extended"] == ("partial", "*")
    assert found["bingbot"] == ("blocked", "msnbot")
    assert found["AdsBot-Google"] == ("open", None)


def test_what_cannot_be_proved_is_not_guessed(slow_machine):
    rules = parse(star_group([(allow, f"/{n}") for n in range(999) for allow in (True, False)]))
    with pytest.raises(TooComplexError):
        access(rules, "MyBot")


def test_the_table_agrees_with_its_source(data):
    rows = [line.split("\t") for line in (data / "crawlers.tsv").read_text().splitlines()[1:]]
    expected = {(row[0], row[2], row[5].replace("unknown", "") or None) for row in rows}
    assert {(crawler.token, crawler.purpose, crawler.fallback) for crawler in CRAWLERS} == expected
