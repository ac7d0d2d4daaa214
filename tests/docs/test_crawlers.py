"""The recipes in docs/crawlers.md."""

import asyncio
import re
import time
from datetime import UTC, datetime

import pytest
from manual import defined
from servers import moved, reply

httpx = pytest.importorskip("httpx")


def recipe(name):
    return defined("docs/crawlers.md", f"def {name}")[name]


@pytest.fixture
def site(serve, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    robots = b"User-agent: MyBot\nDisallow: /private\nCrawl-delay: 0.01"
    return serve({"/robots.txt": robots, "/a": b"", "/old": moved("/private/new")})


@pytest.mark.parametrize("library", ["httpx", "requests", "aiohttp"])
def test_the_guarded_clients(site, library, capsys):
    pytest.importorskip(library)
    result = recipe(f"crawl_with_{library}")([site.url + "/a", site.url + "/old"])
    if library == "aiohttp":
        asyncio.run(result)
    assert capsys.readouterr().out.startswith("200\n/private/new is blocked by line 2")
    assert site.paths == ["/robots.txt", "/a", "/old"]
    assert {headers["User-Agent"] for _, headers in site.requests} == {"MyBot/1.0"}


def test_scheduling(site):
    urls = [site.url + path for path in ("/a", "/private", "/b")]
    first, second = recipe("schedule")(urls)
    assert (first, second[0]) == ((urls[0], 0), urls[2])
    assert second[1] <= 1


def test_the_tool_that_must_answer_now(site, serve):
    site.routes["/a"] = reply(429, b"busy", Retry_After=100)
    read_page = recipe("read_page")
    assert read_page(site.url + "/private") == "The site does not allow this."
    assert read_page(site.url + "/a") == "busy"
    for later in (site, serve({"/robots.txt": reply(503, Retry_After=100)})):
        assert re.fullmatch(r"Ask again in (100|\d\d) s\.", read_page(later.url))


def test_the_tool_reaches_a_page_behind_a_redirect_on_a_paced_site(site, monkeypatch):
    site.routes |= {"/robots.txt": b"User-agent: *\nCrawl-delay: 5", "/a": moved("/b"), "/b": b"hi"}
    ahead = 0
    monkeypatch.setattr("time.monotonic", lambda real=time.monotonic: real() + ahead)
    read_page = recipe("read_page")
    assert re.fullmatch(r"Ask again in [3-5] s\.", read_page(site.url + "/a"))
    ahead = 5
    assert (read_page(site.url + "/a"), site.paths) == ("hi", ["/robots.txt", "/a", "/b"])


def test_the_other_client(site):
    site.routes |= {"/robots.txt": moved("/r"), "/r": site.routes["/robots.txt"]}
    outcome = recipe("rules_for")(site.url + "/a", httpx.get)
    assert [outcome.can_fetch("MyBot", path) for path in ("/a", "/private")] == [True, False]
    site.routes["/r"] = moved("/robots.txt")
    assert not recipe("rules_for")(site.url, httpx.get).can_fetch("MyBot", "/a")


def test_the_changed_pages(site):
    dates = {"/old": "2020-01-01", "/new": "2026-01-01", "/undated": "", "/private": ""}
    entries = [
        f"<url><loc>{site.url}{p}</loc><lastmod>{d}</lastmod></url>" for p, d in dates.items()
    ]
    site.routes["/robots.txt"] += b"\nSitemap: /map"
    site.routes["/map"] = f"<urlset>{''.join(entries)}</urlset>".encode()
    pages = recipe("changed_pages")(site.url, datetime(2025, 1, 1, tzinfo=UTC))
    assert list(pages) == [site.url + "/new", site.url + "/undated"]
