"""The worked examples of RFC 9309 and of Google's documentation."""

import pytest
from strategies import star_group

from robotrules import Dialect, parse

BOTH = pytest.mark.parametrize("dialect", [Dialect.STANDARD, Dialect.GOOGLE])


def blocks(pattern, path, dialect=Dialect.STANDARD):
    rules = parse(star_group([(False, pattern)]), dialect=dialect)
    return not rules.can_fetch("AnyBot", "https://www.example.com" + path)


@pytest.mark.parametrize(
    ("path", "compared"),
    [
        ("/foo/bar?baz=quz", "/foo/bar?baz=quz"),
        ("/foo/bar/ツ", "/foo/bar/%E3%83%84"),
        ("/foo/bar/%E3%83%84", "/foo/bar/%E3%83%84"),
        ("/foo/bar/%62%61%7A", "/foo/bar/baz"),
    ],
)
def test_rfc_figure_4(path, compared):
    assert parse("").decide("AnyBot", path).path == compared
    assert blocks(path, compared)
    assert blocks(compared, path)


def test_reserved_characters_differ_from_their_escapes_unlike_rfc_figure_4():
    assert not blocks("/foo/bar?baz=https%3A%2F%2Ffoo.bar", "/foo/bar?baz=https://foo.bar")


def test_rfc_figure_6():
    assert blocks("/path/file-with-a-%2A.html", "/path/file-with-a-*.html")
    assert not blocks("/path/file-with-a-%2A.html", "/path/file-with-a-b.html")
    assert blocks("/path/foo-%24", "/path/foo-$")


@BOTH
@pytest.mark.parametrize(
    ("first", "second", "baz"), [("ExampleBot",) * 2 + (False,), ("*", "BazBot", True)]
)
def test_rfc_figures_2_and_3(first, second, baz, dialect):
    body = f"user-agent: {first}\ndisallow: /foo\ndisallow: /bar\n\n"
    rules = parse(f"{body}user-agent: {second}\ndisallow: /baz", dialect=dialect)
    verdicts = [rules.can_fetch("ExampleBot", path) for path in ("/foo", "/bar", "/baz")]
    assert verdicts == [False, False, baz]


SECTION_5_1 = """\
User-Agent: *
Disallow: *.gif$
Disallow: /example/
Allow: /publications/

User-Agent: foobot
Disallow:/
Allow:/example/page.html
Allow:/example/allowed.gif

User-Agent: barbot
User-Agent: bazbot
Disallow: /example/page.html

User-Agent: quxbot
"""


@BOTH
@pytest.mark.parametrize(
    ("path", "verdicts"),
    [
        ("/", "YNYYY"),
        ("/example/page.html", "NYNNY"),
        ("/example/allowed.gif", "NYYYY"),
        ("/example/other", "NNYYY"),
        ("/publications/a.html", "YNYYY"),
        ("/a/b.gif", "NNYYY"),
        ("/publications/a.gif", "YNYYY"),
    ],
)
def test_rfc_section_5_1(path, verdicts, dialect):
    rules = parse(SECTION_5_1, dialect=dialect)
    agents = ["other", "foobot", "barbot", "bazbot", "quxbot"]
    assert "".join("NY"[rules.can_fetch(agent, path)] for agent in agents) == verdicts


@BOTH
def test_rfc_section_5_2(dialect):
    body = "User-Agent: foobot\nAllow: /example/page/\nDisallow: /example/page/disallowed.gif"
    assert not parse(body, dialect=dialect).can_fetch("foobot", "/example/page/disallowed.gif")
    assert parse(body, dialect=dialect).can_fetch("foobot", "/example/page/disallow.gif")


FISH = (
    "/fish /fish.html /fish/salmon.html /fishheads /fishheads/yummy.html /fish.php?id=anything",
    "/Fish.asp /catfish /?id=fish /desert/fish",
)


@BOTH
@pytest.mark.parametrize(
    ("pattern", "matched", "missed"),
    [
        ("/", "/ /a /a/b?c", ""),
        ("/*", "/ /a /a/b?c", ""),
        ("/$", "/", "/a /?"),
        ("/fish", *FISH),
        ("/fish*", *FISH),
        (
            "/fish/",
            "/fish/ /fish/?id=anything /fish/salmon.htm",
            "/fish /fish.html /animals/fish/ /Fish/Salmon.asp",
        ),
        (
            "/*.php",
            "/index.php /filename.php /folder/filename.php /folder/filename.php?parameters"
            " /folder/any.php.file.html /filename.php/",
            "/ /windows.PHP",
        ),
        (
            "/*.php$",
            "/filename.php /folder/filename.php",
            "/filename.php?parameters /filename.php/ /filename.php5 /windows.PHP",
        ),
        ("/fish*.php", "/fish.php /fishheads/catfish.php?parameters", "/Fish.PHP"),
        ("/private", "/private/ /private/notes /private-archive", "/Private"),
        ("/blog/", "/blog/a", "/blog /blogger"),
        ("/page$", "/page", "/page2 /page/"),
        ("/*.pdf$", "/a/b.pdf", "/a/b.pdf?x=1"),
        ("", "", "/ /a"),
        ("fish", "", "/fish"),
        ("https://www.example.com/a", "", "/a"),
        ("$", "", "/"),
        ("/a*a$", "/aa /aba", "/a"),
    ],
)
def test_patterns(pattern, matched, missed, dialect):
    paths = f"{matched} {missed}".split()
    assert [path for path in paths if blocks(pattern, path, dialect)] == matched.split()


@BOTH
@pytest.mark.parametrize(
    ("path", "allow", "disallow", "allowed"),
    [
        ("/page", "/p", "/", True),
        ("/folder/page", "/folder", "/folder", True),
        ("/page.htm", "/page", "/*.htm", False),
        ("/page.php5", "/page", "/*.ph", True),
        ("/", "/$", "/", True),
        ("/page.htm", "/$", "/", False),
        ("/shop/cart", "/shop/sale/", "/shop/", False),
        ("/shop/sale/boots", "/shop/sale/", "/shop/", True),
        ("/ab", "/ab", "/a**", False),
    ],
)
def test_precedence(path, allow, disallow, allowed, dialect):
    rules = parse(star_group([(False, disallow), (True, allow)]), dialect=dialect)
    assert rules.can_fetch("AnyBot", path) is allowed


@BOTH
def test_a_sitemap_and_a_blank_line_end_no_group(dialect):
    body = "user-agent: a\nsitemap: https://example.com/s.xml\n\nuser-agent: b\ndisallow: /"
    assert [parse(body, dialect=dialect).can_fetch(a, "/") for a in "abc"] == [False, False, True]


@BOTH
@pytest.mark.parametrize("value", ["googlebot/1.2", "googlebot*"])
def test_versions_and_stars_are_no_part_of_a_name(value, dialect):
    assert not parse(f"user-agent: {value}\ndisallow: /", dialect=dialect).can_fetch(
        "Googlebot", "/"
    )


@pytest.mark.parametrize(("ending", "allowed"), [(".pdf", False), (".fdp", True), (".txt", True)])
def test_wildcards_on_a_long_path(ending, allowed):
    rules, path = parse(star_group([(False, "/*a.pdf$")])), "/" + "a" * 2000 + ending
    assert (rules.can_fetch("AnyBot", path), rules.decide("AnyBot", path).allowed) == (allowed,) * 2
