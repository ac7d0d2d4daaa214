import asyncio
import io
import pickle
from datetime import UTC, datetime

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from robotrules import parse
from robotrules.page import MAX_HTML, directives
from robotrules.usage import Statement, preferences

NOW = datetime(2026, 6, 1, tzinfo=UTC).timestamp()
SILENT = (True, True, None)
NOINDEX = (False, True, None)
NOFOLLOW = (True, False, None)
NONE = (False, False, None)
NOAI = (True, True, False)


def answers(found):
    return found.index, found.follow, found.train


def from_header(*lines, agent="MyBot"):
    return directives(agent, headers=[("X-Robots-Tag", line) for line in lines], now=NOW)


def meta(content, name="robots"):
    return f'<meta name="{name}" content="{content}">'


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", SILENT),
        ("all", SILENT),
        ("index, follow", SILENT),
        ("noindex", NOINDEX),
        ("nofollow", NOFOLLOW),
        ("none", NONE),
        ("NoIndex,NOFOLLOW", NONE),
        ("noindex nofollow", NONE),
        ("noindex; nofollow", NONE),
        ("all, noindex, index", NOINDEX),
        ("nosnippet, notranslate, noimageindex, indexifembedded", SILENT),
        ("noarchive, nocache", SILENT),
        ("noai", NOAI),
        ("noimageai", NOAI),
        ("noai, max-snippet: 20", NOAI),
        ("max-snippet: 20, noai", NOAI),
        ("max-snippet:-1, max-video-preview:0, nofollow", NOFOLLOW),
        ("max-image-preview: none", SILENT),
        ("max-image-preview: large, noindex", NOINDEX),
        ("max-image-preview:none nofollow", NOFOLLOW),
        ("nosnippet max-snippet: -1 noindex noai", (False, True, False)),
        ("max-snippet: lots, noindex", NOINDEX),
        ("max-future-thing: 3, noindex", NOINDEX),
        ("max_image_preview: large, noindex", NOINDEX),
        ("max_image_preview: none, noindex", NOINDEX),
        ("future-thing: large noindex", NOINDEX),
        ("max-snippet: noindex", NOINDEX),
        ("noindex: nofollow", NONE),
        ("unavailable_after: 2099-01-01 noindex", NOINDEX),
        ("unavailable_after: 2020-01-01 nofollow", NONE),
        ("unavailable_after: Fri, 25 Jun 2010 15:00:00 PST noai", (False, True, False)),
        ("unavailable_after: 2026-05-31", NOINDEX),
        ("unavailable_after: 2026-06-02", SILENT),
        ("unavailable_after: 2026-06-01T01:00:00+02:00, nofollow", NONE),
        ("unavailable_after: 2026-06-01t01:00:00z", SILENT),
        ("unavailable_after: Fri, 25 Jun 2010 15:00:00 PST, nofollow", NONE),
        ("unavailable_after: 25 Jun 2030 15:00:00 GMT, nofollow", NOFOLLOW),
        ("Unavailable_After: Friday, 25-Jun-10 15:00:00 GMT, noai", (False, True, False)),
        ("unavailable_after: soon, nofollow", NOFOLLOW),
    ],
)
def test_a_list_means_the_same_in_a_header_and_in_a_tag(text, expected):
    assert answers(from_header(text)) == expected
    assert answers(directives("MyBot", html=meta(text), now=NOW)) == expected


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["mybot: noindex"], NOINDEX),
        (["MYBOT/2.0 : noindex, nofollow"], NONE),
        (["otherbot: noindex, nofollow"], SILENT),
        (["otherbot: noindex", "nofollow"], NOFOLLOW),
        (["noai, otherbot: noindex, mybot: nofollow"], (True, False, False)),
        (["noai otherbot: noindex"], NOAI),
        (["mybot: nofollow, otherbot: noindex, noai"], NOFOLLOW),
        (["otherbot: max-snippet: 20, noindex"], SILENT),
        (["mybot: max-snippet: 20, noindex"], NOINDEX),
        (["mybot: unavailable_after: Fri, 25 Jun 2010 15:00:00 PST"], NOINDEX),
        (["mybot: index", "noindex"], NOINDEX),
        (["*: noindex"], NOINDEX),
        (["my: noindex"], SILENT),
        (["otherbot: nosnippet, noindex"], SILENT),
        (["otherbot: future-thing, noindex"], NOINDEX),
        (["otherbot: noindex, mybot: future-thing, nofollow"], NOFOLLOW),
        (["otherbot: noindex, max_image_preview: large, nofollow"], SILENT),
        (["unavailable_after: 2020-01-01 otherbot: nofollow"], NOINDEX),
        (["future-thing mybot: noindex"], NOINDEX),
    ],
)
def test_a_prefix_lasts_until_the_next_or_the_end_of_its_line(lines, expected):
    assert answers(from_header(*lines)) == expected


@pytest.mark.parametrize(
    ("agent", "name", "applies"),
    [
        ("Googlebot", "googlebot", True),
        ("Googlebot", "googlebot-news", False),
        ("Googlebot-News", "GOOGLEBOT-NEWS", True),
        ("Googlebot-News", "googlebot", True),
        ("bingbot", "robots", True),
        ("bingbot", "bingbot", True),
        ("bingbot", "msnbot", True),
        ("bingbot", "googlebot", False),
        ("AdsBot-Google", "robots", True),
        ("Mozilla/5.0 (compatible; MyBot-News/1.0)", "mybot", True),
        (("MyBot-News",), "mybot", False),
        ("Sogou web spider", "Sogou web spider", True),
    ],
)
def test_an_agent_is_named_as_for_groups(agent, name, applies):
    assert directives(agent, html=meta("noindex", name)).index is not applies
    assert from_header(f"{name}: noindex", agent=agent).index is not applies


def test_a_misspelt_directive_is_no_prefix_for_the_rest_of_a_tag():
    assert answers(directives("MyBot", html=meta("max-img-preview:large, noindex"))) == NOINDEX


def test_a_header_that_was_looked_up_in_vain_is_not_the_directive_none():
    assert directives("MyBot", headers={"X-Robots-Tag": None}).statements == ()


def test_the_statements_say_what_decided():
    found = directives(
        "MyBot",
        headers={"x-robots-tag": "noarchive, max-snippet: 20"},
        html=f"<head>\n{meta('none', 'MyBot')}",
    )
    assert found.statements == (
        Statement("header", "noarchive", "", 0, None, None),
        Statement("header", "max-snippet", "20", 0, None, None),
        Statement("meta", "none", "", 2, "index", False, "mybot"),
        Statement("meta", "none", "", 2, "follow", False, "mybot"),
    )
    assert pickle.loads(pickle.dumps(found)) == found


@pytest.mark.parametrize(
    ("headers", "html", "train"),
    [
        ([("Content-Usage", "train-ai=n")], "", False),
        ([("Content-Usage", "train-ai=y, search=n")], "", True),
        ([("Content-Usage", "train-ai=no")], "", None),
        ([("Content-Usage", "/a train-ai=y")], "", None),
        ([("Content-Usage", "train-ai=n"), ("Content-Usage", "train-ai=y")], "", False),
        ([("Content-Usage", "train-ai=y")], meta("noai"), False),
        ([("Content-Signal", "search=yes, ai-train=no")], "", False),
        ([("Content-Signal", "ai-train=yes")], "", True),
        ([("Content-Signal", "search=no")], "", None),
        ([("TDM-Reservation", "1")], "", False),
        ([("TDM-Reservation", "1, 1")], "", False),
        ([("TDM-Reservation", "0")], "", True),
        ([("TDM-Reservation", "yes")], "", None),
        ([("TDM-Policy", "https://example.com/policy.json")], "", None),
        ([], meta("1", "tdm-reservation"), False),
        ([("TDM-Reservation", "1")], meta("0", "tdm-reservation"), True),
        ([("TDM-Reservation", "0")], meta("1", "tdm-reservation"), False),
        ([("TDM-Reservation", "1")], meta("2", "tdm-reservation"), False),
        ([("TDM-Reservation", "1")], meta("https://example.com/p", "tdm-policy"), False),
        ([("X-Robots-Tag", "noai")], meta("0", "tdm-reservation"), False),
        ([("X-Robots-Tag", "noindex, noimageindex")], "", None),
    ],
)
def test_training(headers, html, train):
    assert directives("MyBot", headers=headers, html=html).train is train


TAG = meta("noindex")


@pytest.mark.parametrize(
    "html",
    [
        f"<html><head></head><body><p>{TAG}",
        "<META CONTENT=NOINDEX NAME=ROBOTS>",
        "<meta\nname = ' robots '\ncontent='noindex'/>",
        '<meta name="&#114;obots" content="no&#105;ndex">',
        f'<meta name="robots" title="{"a > b" * 5000}" content="noindex">',
        '<meta name="robots" content="noindex" content="index">',
        f"<!-- a --><script>1 < 2</script>{TAG}",
        f"<!--[if !IE]><!-->{TAG}<!--<![endif]-->",
        f"<!-->{TAG}",
        f"<script></script defer><title></title/>{TAG}",
        f"<!--->{TAG}",
        f"<!-- a --!>{TAG}",
        f"<script src='a.js'/>{TAG}",
        f"<p class=it's a<b>{TAG}",
        f'<meta name="robots" title="&#{"1" * 5000};" content="noindex">',
        '<meta name="robots" title="a > b <i>" content="noindex">',
        '<meta content="noindex"name="robots">',
        f"<![nonsense]>&#{'1' * 5000};{TAG}",
        f"{'é' * 9000}\n{'é' * 9000}{TAG}",
        TAG.encode("utf-16"),
        b"\xef\xbb\xbf<title>caf\xe9</title>" + TAG.encode(),
    ],
    ids=lambda html: repr(html[:30]),
)
def test_a_tag_counts_however_it_is_written(html):
    assert directives("MyBot", html=html).index is False


@pytest.mark.parametrize(
    "html",
    [
        f"<!-- {TAG} -->",
        f"<script>document.write('{TAG}')</script>",
        f"<textarea>{TAG}</textarea>",
        f"<a title='{TAG}'>",
        '&lt;meta name="robots" content="noindex"&gt;',
        '<input name="robots" content="noindex">',
        meta("noindex", "robots-extra"),
        '<meta name="robots">',
        f"<!-- {TAG}",
        f"<SCRIPT></scripts>{TAG}</script>",
        TAG[:-1],
    ],
)
def test_what_only_looks_like_a_tag_does_not_count(html):
    assert directives("MyBot", html=html).statements == ()


def test_a_tag_counts_up_to_the_limit():
    found = directives("MyBot", html=meta("noai").rjust(MAX_HTML) + "<p>")
    assert (answers(found), found.truncated) == (NOAI, False)


@pytest.mark.parametrize("excess", [1, 100])
def test_a_tag_that_may_stand_past_the_limit_refuses_everything(excess):
    found = directives("MyBot", html=meta("all").rjust(MAX_HTML + excess))
    assert (answers(found), found.truncated) == ((False, False, False), True)
    assert preferences(parse(""), "MyBot", "/", page=found).train is False


def test_a_long_page_without_a_tag_is_not_truncated():
    found = directives("MyBot", html=" " * MAX_HTML + meta("width=1", "viewport"))
    assert (answers(found), found.truncated) == (SILENT, False)


def test_each_tag_has_its_line():
    found = directives("MyBot", html=f"\n{TAG}<!--\n-->\n{meta('noai')}")
    assert [statement.line for statement in found.statements] == [2, 4]


RAW = (
    b"HTTP/1.1 200 OK\r\nX-Robots-Tag: otherbot: noindex\r\nx-robots-tag: noai, max-snippet: 20\r\n"
    b"X-Robots-Tag: mybot: nofollow\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
)


def with_httpx(url):
    return httpx.get(url).headers


def with_requests(url):
    return pytest.importorskip("requests").get(url).headers


def with_urllib3(url):
    return pytest.importorskip("requests").get(url).raw.headers


def with_aiohttp(url):
    async def get():
        async with pytest.importorskip("aiohttp").request("GET", url) as response:
            return response.headers

    return asyncio.run(get())


def with_scrapy(url):
    headers = pytest.importorskip("scrapy.http").Headers()
    for name, value in with_httpx(url).raw:
        headers.appendlist(name, value)
    return headers


def with_warcio(url):
    parser = pytest.importorskip("warcio.statusandheaders").StatusAndHeadersParser(["HTTP/1.1"])
    return parser.parse(io.BytesIO(RAW))


@pytest.mark.parametrize(
    "get", [with_httpx, with_requests, with_urllib3, with_aiohttp, with_scrapy, with_warcio]
)
def test_the_headers_of_each_client_are_taken_as_they_come(get, serve):
    site = serve({"/": lambda handler: handler.wfile.write(RAW)})
    assert answers(directives("MyBot", headers=get(site.url + "/"))) == (True, False, False)


@pytest.mark.parametrize(
    "arguments",
    [
        {"headers": "X-Robots-Tag: noindex"},
        {"headers": ["X-Robots-Tag: noindex"]},
        {"headers": 5},
        {"headers": httpx.Response(200)},
        {"html": httpx.Response(200)},
    ],
)
def test_a_wrong_argument_is_no_permission(arguments):
    with pytest.raises(TypeError, match="must be"):
        directives("MyBot", **arguments)


def test_an_empty_response_of_requests_is_not_taken_for_its_headers():
    response = pytest.importorskip("requests").Response()
    response.raw = io.BytesIO()
    with pytest.raises(TypeError, match=r"pass response\.headers"):
        directives("MyBot", headers=response)


def test_the_result_is_no_verdict():
    with pytest.raises(TypeError, match=r"ask \.index"):
        bool(from_header("noindex"))


def soup(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=3), max_size=20).map("".join)


WORDS = (
    *",;: \0\udce9\ud800",
    "noindex",
    "mybot",
    "unavailable_after:",
    "Fri",
    "25 Jun ",
    "9" * 30,
)
DATES = ("0001-01-01T00:00+23:59", "1 Jan 99999 0:0 +9999", "12:00", "-", "train-ai=", '%"')
MARKUP = (*"<>\"'=&/![]-?#\n", "<![", "<!--", "<script>", "</", "<meta name=robots content=", TAG)


@given(soup(*WORDS, *DATES), soup(*WORDS, *DATES, *MARKUP), st.binary(max_size=20))
def test_no_header_or_html_raises_or_lifts_a_restriction(value, html, junk):
    names = ("X-Robots-Tag", "Content-Usage", "Content-Signal", "TDM-Reservation", "TDM-Policy")
    headers = [(name, each) for name in names for each in (value, junk)]
    for body in (html + TAG, junk + TAG.encode()):
        found = directives("MyBot", headers=[*headers, ("X-Robots-Tag", "none, noai")], html=body)
        assert answers(found) == (False, False, False)


@pytest.mark.parametrize(
    ("line", "headers", "expected"),
    [
        ("Content-Signal: ai-train=yes", {"X-Robots-Tag": "noai"}, (False, None)),
        ("Content-Signal: ai-train=no", {"Content-Usage": "train-ai=y"}, (False, None)),
        ("Content-Signal: ai-train=yes", {"Content-Signal": "ai-train=no"}, (False, None)),
        ("", {"Content-Usage": "train-ai=y, search=n"}, (True, False)),
        ("Content-Signal: search=yes", {"X-Robots-Tag": "noindex"}, (None, True)),
    ],
)
def test_preferences_take_the_page_too(line, headers, expected):
    page = directives("MyBot", headers=headers)
    found = preferences(parse(f"User-agent: *\n{line}"), "MyBot", "/", page=page)
    assert (found.train, found.search) == expected
    assert found.statements[-1] == page.statements[-1]


def test_preferences_refuse_html_as_the_page():
    with pytest.raises(TypeError, match=r"page\.directives"):
        preferences(parse(""), "MyBot", "/", page=TAG)
