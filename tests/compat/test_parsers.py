import gzip
import inspect
import urllib.robotparser
from urllib.error import URLError
from urllib.request import Request

import pytest
from hypothesis import given
from hypothesis import strategies as st
from servers import drip, moved, raw, reply

from robotrules.compat.protego import Protego
from robotrules.compat.urllib import RobotFileParser

BODY = """\
User-agent: *
Crawl-delay: 5
Request-rate: 3/20
Visit-time: 0600-0845
Disallow: /a

User-agent: bot
Disallow: /

Host: example.com
Sitemap: https://example.com/s.xml
"""
URLS = [
    "https://example.com/a",
    "/a",
    "/b",
    "a",
    "",
    "?a",
    "//example.com/a",
    "example.com/a",
    "x:/a",
]


def parameters(cls):
    return {
        name: [p.name for p in inspect.signature(member).parameters.values()]
        if callable(member)
        else None
        for name, member in inspect.getmembers(cls)
        if not name.startswith("_")
    }


def loaded(cls):
    parser = cls()
    parser.parse(BODY.splitlines(keepends=True))
    return parser


def test_urllib_answers_as_the_original():
    ours, theirs = loaded(RobotFileParser), loaded(urllib.robotparser.RobotFileParser)
    assert parameters(type(theirs)).items() <= parameters(type(ours)).items()
    for agent in ("a", "bot"):
        assert [ours.can_fetch(agent, u) for u in URLS] == [
            theirs.can_fetch(agent, u) for u in URLS
        ]
        for method in ("crawl_delay", "request_rate"):
            assert repr(getattr(ours, method)(agent)) == repr(getattr(theirs, method)(agent))
    assert ours.site_maps() == theirs.site_maps()
    assert ours.mtime() > 0
    assert "Disallow: /a" in str(ours)


def test_protego_answers_as_the_original():
    theirs = pytest.importorskip("protego").Protego.parse(BODY)
    ours = Protego.parse(BODY)
    assert parameters(type(theirs)) == parameters(type(ours))
    for agent in ("a", "bot"):
        assert [ours.can_fetch(u, agent) for u in URLS] == [
            theirs.can_fetch(u, agent) for u in URLS
        ]
        for method in ("crawl_delay", "request_rate", "visit_time"):
            assert repr(getattr(ours, method)(agent)) == repr(getattr(theirs, method)(agent))
    assert (next(ours.sitemaps), ours.preferred_host) == (
        next(theirs.sitemaps),
        theirs.preferred_host,
    )


@given(st.text(st.characters()) | st.text("/:[?#a \n"))
def test_no_url_raises(url):
    assert Protego.parse("").can_fetch(url, "a")
    assert "robots.txt" in url or not Protego.parse("User-agent: *\nDisallow: *").can_fetch(
        url, "a"
    )
    assert loaded(RobotFileParser).can_fetch("a", url) in (True, False)


@pytest.mark.parametrize("start", ["/b", "b", "https://example.com/b"])
def test_an_over_long_url_is_disallowed(start):
    assert not Protego.parse("").can_fetch(start + "b" * 40_000, "a")
    assert not loaded(RobotFileParser).can_fetch("a", start + "b" * 40_000)


@pytest.mark.parametrize(
    ("status", "verdicts"),
    [(200, "NY"), (401, "NN"), (403, "NN"), (404, "YY"), (429, "NN"), (503, "NN")],
)
def test_urllib_read(serve, status, verdicts):
    site = serve({"/robots.txt": reply(status, b"# \xe9\n" + BODY.encode())})
    parser = RobotFileParser(site.url + "/robots.txt", user_agent="MyBot")
    assert not parser.can_fetch("a", "/b")
    parser.read()
    assert "".join("NY"[parser.can_fetch("a", path)] for path in ("/a", "/b")) == verdicts
    assert site.requests[0][1]["User-Agent"] == "MyBot"


@pytest.mark.parametrize(
    ("route", "error"),
    [
        (reply(200, b"User-agent: *", Content_Length=99), "cut short"),
        (raw(b"HTTP/1.1 200 OK\r\nServer: a"), "cut short"),
        (drip(b"HTTP/1.1 200 OK\r\n\r\n", b"#", 0.02), "no whole answer"),
    ],
)
def test_urllib_read_takes_no_part_for_the_whole(serve, route, error):
    parser = RobotFileParser(serve({"/": route}).url, timeout=1)
    parser.parse(BODY)
    with pytest.raises(URLError, match=error):
        parser.read()
    assert [parser.can_fetch("a", path) for path in ("/a", "/b")] == [False, True]


def hang_up(handler):
    pass


def verdicts_after(serve, *answers):
    """Read once for each answer, and return the parser and its verdicts for /a and /b."""
    site = serve({})
    parser = RobotFileParser(site.url + "/robots.txt")
    for answer in answers:
        site.routes["/robots.txt"] = answer
        if answer is hang_up:
            with pytest.raises(OSError):
                parser.read()
        else:
            parser.read()
    return parser, [parser.can_fetch("a", path) for path in ("/a", "/b")]


@pytest.mark.parametrize(
    "outage",
    [*map(reply, (202, 407, 408, 425, 429, 500, 503)), moved("/robots.txt"), hang_up],
)
def test_urllib_keeps_a_good_copy_through_an_outage_but_no_404(serve, outage):
    good = BODY.encode()
    assert verdicts_after(serve, good, outage)[1] == [False, True]
    assert verdicts_after(serve, outage, good)[1] == [False, True]
    assert verdicts_after(serve, outage, reply(404))[1] == [True, True]
    parser, verdicts = verdicts_after(serve, good, reply(404), outage)
    assert verdicts == [False, False]
    parser.modified()
    assert not parser.can_fetch("a", "/b")
    parser.parse(BODY.splitlines())
    assert parser.can_fetch("a", "/b")


def test_urllib_takes_a_206_only_if_it_is_the_whole_file(serve):
    for length, allowed in (13, True), (99, False):
        route = reply(206, b"User-agent: *", Content_Range=f"bytes 0-12/{length}")
        parser = RobotFileParser(serve({"/robots.txt": route}).url + "/robots.txt")
        parser.read()
        assert parser.can_fetch("a", "/a") is allowed


def test_urllib_keeps_no_copy_of_another_url(serve):
    parser, _ = verdicts_after(serve, BODY.encode())
    parser.set_url(serve({"/robots.txt": reply(503)}).url + "/robots.txt")
    parser.read()
    assert (parser.can_fetch("a", "/b"), parser.disallow_all) == (False, True)


def test_urllib_lets_the_caller_allow_all_after_a_network_error(serve):
    parser, _ = verdicts_after(serve, hang_up)
    parser.allow_all = True
    assert parser.can_fetch("a", "/a")


def test_urllib_reads_a_compressed_file_and_takes_a_request(serve):
    site = serve({"/robots.txt": reply(200, gzip.compress(BODY.encode()), Content_Encoding="gzip")})
    parser = RobotFileParser(Request(site.url + "/robots.txt", headers={"From": "me"}))
    parser.read()
    assert [parser.can_fetch("a", path) for path in ("/a", "/b")] == [False, True]
    assert (site.requests[0][1]["From"], parser.path) == ("me", "/robots.txt")


def test_urllib_reads_a_file_url(tmp_path):
    (tmp_path / "robots.txt").write_bytes(BODY.encode("utf-8-sig"))
    parser = RobotFileParser((tmp_path / "robots.txt").as_uri())
    parser.read()
    assert [parser.can_fetch("a", path) for path in ("/a", "/b")] == [False, True]


@pytest.mark.parametrize("unclear", [reply(400), b"<html>Checking your browser</html>"])
def test_urllib_keeps_a_good_copy_through_an_unclear_answer(serve, unclear):
    assert verdicts_after(serve, BODY.encode(), unclear)[1] == [False, True]
    assert verdicts_after(serve, unclear)[1] == [True, True]
