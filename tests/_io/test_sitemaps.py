import gzip
from datetime import UTC, datetime

import pytest

from robotrules._io.sitemaps import MAX_DEPTH, SitemapEntry, Walk

SITE = "https://a.test"
A, B = f"{SITE}/a?x=1&y=2", f"{SITE}/b"
XML_A = A.replace("&", "&amp;")
WHEN = datetime(2026, 3, 31, 8, 30, tzinfo=UTC)
ISO = "2026-03-31T10:30:00+02:00"
MAP = "http://www.sitemaps.org/schemas/sitemap/0.9"
ATOM = "http://www.w3.org/2005/Atom"

FORMATS = {
    "urlset": f"""<urlset xmlns="{MAP}"><url><lastmod>{ISO}</lastmod><loc>{XML_A}</loc></url>
        <url><loc>{B}</loc></url></urlset>""",
    "two prefixes for one namespace": f"""<s:urlset xmlns:s="{MAP}" xmlns="{MAP}">
        <url><s:loc>{XML_A}</s:loc><lastmod>{ISO}</lastmod></url>
        <t:url xmlns:t="{MAP}"><loc>{B}</loc></t:url></s:urlset>""",
    "one prefix for two namespaces": f"""<urlset xmlns="{MAP}">
        <url><loc xmlns="urn:image">/i.png</loc><loc>{XML_A}</loc><lastmod>{ISO}</lastmod></url>
        <url xmlns="urn:other"><loc>/no</loc></url>
        <url><undeclared:loc>/i.png</undeclared:loc><loc>{B}</loc></url></urlset>""",
    "a namespace on the root alone": f"""<urlset xmlns="{MAP}">
        <url xmlns=""><loc>{XML_A}</loc><lastmod>{ISO}</lastmod></url>
        <url><loc xmlns="">{B}</loc></url></urlset>""",
    "RSS 2.0": f"""<rss version="2.0" xmlns:atom="{ATOM}"><channel><link>{SITE}</link>
        <item><atom:link href="/no"/><link>{XML_A}</link><title>Caf\udce9</title>
        <pubDate>Tue, 31 Mar 2026 08:30:00 GMT</pubDate></item>
        <item><title>No link</title></item><item><link>{B}</link></item></channel></rss>""",
    "Atom 1.0": f"""<feed xmlns="{ATOM}"><link href="{SITE}"/><updated>2000-01-01</updated>
        <entry><link rel="edit" href="/no"/><link href="{XML_A}"/><updated>{ISO}</updated></entry>
        <entry xml:base="/"><source><link href="/no"/></source><link href="b"/></entry></feed>""",
    "Atom 0.3": f"""<feed version="0.3" xmlns="http://purl.org/atom/ns#">
        <entry><link rel="alternate" href="{XML_A}"/><modified>{ISO}</modified></entry>
        <entry><link rel="alternate" href="{B}"/></entry></feed>""",
}


def walk(bodies, on_error=None):
    """Walk from the first of these paths. Return the pages, and the paths that were asked for."""
    going = Walk([SITE + next(iter(bodies))], on_error)
    pages, asked = [], []
    for url in going:
        asked.append(url.removeprefix(SITE))
        body = bodies[asked[-1]]
        if isinstance(body, str):
            body = body.encode(errors="surrogateescape")
        pages += going.read(body)
    return pages, asked


def index(*paths):
    entries = "".join(f"<sitemap><loc>{SITE}{path}</loc></sitemap>" for path in paths)
    return f"<sitemapindex>{entries}</sitemapindex>"


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_gives_urls_and_dates(name):
    assert walk({"/maps/1": FORMATS[name]})[0] == [SitemapEntry(A, WHEN), SitemapEntry(B, None)]


def test_a_text_sitemap():
    body = gzip.compress(f"\ufeff{A}\r\n\r\n{B}".encode())
    assert walk({"/": body})[0] == [SitemapEntry(A), SitemapEntry(B)]


@pytest.mark.parametrize(
    ("text", "date"),
    [
        ("2026", datetime(2026, 1, 1, tzinfo=UTC)),
        ("2026-03", datetime(2026, 3, 1, tzinfo=UTC)),
        (" 2026-03-31\n", datetime(2026, 3, 31, tzinfo=UTC)),
        ("2026-03-31T08:30Z", WHEN),
        ("2026-03-31T09:30:00.000+01:00", WHEN),
        ("31/03/2026", None),
        ("0000-00-00", None),
    ],
)
def test_dates(text, date):
    body = f"<urlset><url><loc>{B}</loc><lastmod>{text}</lastmod></url></urlset>"
    assert walk({"/": body})[0] == [SitemapEntry(B, date)]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("Not found", "neither XML nor a list"),
        ("", "neither XML nor a list"),
        (f"{SITE}/caf\udce9", "is not UTF-8"),
        (FORMATS["urlset"].encode("utf-16"), "UTF-16"),
        (index("/" + "a" * 2048), "at most 2,048 characters"),
        (gzip.compress(gzip.compress(gzip.compress(B.encode()))), "packed more than twice"),
        (gzip.compress(B.encode())[:-1], "cannot read"),
    ],
    ids=range(7),
)
def test_a_bad_child_is_named_and_the_rest_is_read(body, cause):
    bodies = {"/": index("/bad", "/good"), "/bad": body, "/good": B}
    errors = []
    assert walk(bodies, errors.append)[0] == [SitemapEntry(B)]
    assert [(cause in str(error), f"{SITE}/bad" in str(error)) for error in errors] == [
        (True, True)
    ]
    with pytest.raises(ValueError, match=cause):
        walk(bodies)


def urlset(*urls):
    return "<urlset>" + "".join(f"<url><loc>{url}</loc></url>" for url in urls) + "</urlset>"


@pytest.mark.parametrize(
    ("body", "good", "cause"),
    [
        (urlset(*[B] * 4999, "/b?x=1&y=2"), 4999, "written as &amp;"),
        (urlset(B, B, "/b&nbsp;", B), 2, "undefined entity"),
        (urlset(B, B, B)[:-20], 2, "not well-formed"),
        (urlset(B) + "<b>Warning</b>", 1, "junk after"),
        (urlset(B, "/caf\udce9", B), 1, "not UTF-8"),
        (f"{B}\n{SITE}/caf\udce9", 1, "not UTF-8"),
        (f"{B}\n" * 50_001, 50_000, "50,000 entries"),
    ],
    ids=range(7),
)
def test_the_entries_before_a_fault_come_first_and_then_the_error(body, good, cause):
    events = []
    going = Walk([SITE + "/map"], events.append)
    for _ in going:
        events += going.read(body.encode(errors="surrogateescape"))
    *entries, error = events
    assert entries == [SitemapEntry(B)] * good
    assert f"{SITE}/map after entry {good:,}: " in str(error) and cause in str(error)


def test_the_sitemaps_before_a_fault_in_an_index_are_read():
    errors = []
    bodies = {"/": index("/a", "/b?x=1&y=2", "/c"), "/a": B}
    assert walk(bodies, errors.append) == ([SitemapEntry(B)], ["/", "/a"])
    assert len(errors) == 1


def test_a_walk_tells_which_index_lists_a_sitemap():
    going = Walk([SITE + "/"])
    bodies = {"/": index("/a", "/b"), "/a": index("/c"), "/b": B, "/c": B}
    indexes = []
    for url in going:
        indexes.append(going.index)
        going.read(bodies[url.removeprefix(SITE)].encode())
    assert indexes == [None, SITE + "/", SITE + "/", SITE + "/a"]


@pytest.mark.parametrize(
    "filler",
    ["<!--" + "é" * 999_000 + "-->", f"<a b='{'c' * 999_000}'/>", f"<![CDATA[{'c' * 3_000_000}]]>"],
    ids=["comment", "tag", "text"],
)
def test_long_markup_within_the_limit_is_read(filler):
    body = urlset(B).replace("<url>", filler * 2 + "<url>")
    assert walk({"/": body})[0] == [SitemapEntry(B)]


def test_indexes_that_loop_are_read_once():
    bodies = {"/": index("/a", "/b", "/a"), "/a": index("/", "/b"), "/b": B}
    assert walk(bodies) == ([SitemapEntry(B)], ["/", "/a", "/b"])


def test_the_limit_on_depth():
    bodies = {f"/{depth}": index(f"/{depth + 1}") for depth in range(MAX_DEPTH)}
    assert walk(bodies | {f"/{MAX_DEPTH}": B})[0] == [SitemapEntry(B)]
    with pytest.raises(ValueError, match="too deep"):
        walk(bodies | {f"/{MAX_DEPTH}": index("/never")})


def test_the_limit_on_number(monkeypatch):
    monkeypatch.setattr("robotrules._io.sitemaps.MAX_SITEMAPS", 2)
    errors = []
    bodies = {"/": index("/a", "/b", "/c"), "/a": A, "/b": B}
    assert walk(bodies, errors.append)[1] == ["/", "/a", "/b"]
    assert ["over 2 sitemaps" in str(error) for error in errors] == [True]
