import gzip
import json
import subprocess
import sys
import time
from pathlib import Path

import pytest
from servers import drip, moved, reply

pytest.importorskip("scrapy")

from robotrules.compat.scrapy import RobotParser

RULES = b"User-agent: *\nDisallow: /\nUser-agent: MyBot\nDisallow: /shop/\nAllow: /shop/sale\n"
LINKS = ["/about", "/shop/cart", "/shop/sale", "/shop/forced"]
ALLOWED = ["/", "/about", "/shop/forced", "/shop/sale"]
PARSER = {"ROBOTSTXT_PARSER": "robotrules.compat.scrapy.RobotParser"}


def middleware(path="robotrules.compat.scrapy.RobotsMiddleware"):
    theirs = "scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware"
    return {"DOWNLOADER_MIDDLEWARES": {theirs: None, path: 100}}


@pytest.fixture
def crawl(serve):
    def crawl(robots, settings):
        times = []

        def page(handler):
            times.append(time.monotonic())
            reply(
                200,
                "".join(f'<a href="{link}">' for link in LINKS).encode(),
                Content_Type="text/html",
            )(handler)

        site = serve({"/robots.txt": robots, **dict.fromkeys(["/", *LINKS], page)})
        script = Path(__file__).with_name("scrapy_crawl.py")
        command = [sys.executable, script, site.url, json.dumps(settings)]
        result = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120)
        site.stats, site.log, site.times = json.loads(result.stdout), result.stderr, times
        site.pages = sorted(path for path in site.paths if path != "/robots.txt")
        return site

    return crawl


@pytest.mark.parametrize(
    "settings",
    [
        PARSER,
        middleware(),
        middleware() | {"TWISTED_REACTOR": "twisted.internet.selectreactor.SelectReactor"},
    ],
    ids=["parser", "middleware", "middleware without asyncio"],
)
def test_a_crawl_fetches_exactly_the_allowed_pages(crawl, settings):
    site = crawl(reply(200, gzip.compress(RULES), Content_Encoding="gzip"), settings)
    assert site.pages == ALLOWED
    assert {key: value for key, value in site.stats.items() if key.startswith("robotstxt/")} == {
        "robotstxt/request_count": 1,
        "robotstxt/response_count": 1,
        "robotstxt/response_status_count/200": 1,
        "robotstxt/forbidden": 1,
    }
    assert ("blocked by line 4 (Disallow: /shop/)" in site.log) is (settings is not PARSER)


@pytest.mark.parametrize(
    "robots",
    [
        reply(503, b"<html>down</html>"),
        reply(200, RULES, Content_Length=999),
        reply(200, gzip.compress(RULES)[:20], Content_Encoding="gzip"),
    ],
)
def test_nothing_is_fetched_while_robots_txt_is_unreachable(crawl, robots):
    site = crawl(robots, middleware())
    assert site.pages == []
    assert "robots.txt is unreachable" in site.log


def test_redirects_carry_no_credentials_and_an_endless_body_is_cut(crawl, serve):
    other = serve({"/r": drip(b"HTTP/1.1 200 OK\r\n\r\n" + RULES, b"#" * 2**16, 0)})
    site = crawl(
        moved(other.url + "/r"), middleware() | {"DEFAULT_REQUEST_HEADERS": {"Authorization": "x"}}
    )
    assert site.pages == ALLOWED
    assert (site.requests[0][1]["Authorization"], other.requests[0][1]["Authorization"]) == (
        "x",
        None,
    )


def test_the_delay_is_kept(crawl):
    site = crawl(RULES + b"Crawl-delay: 1", middleware())
    assert site.pages == ALLOWED
    assert site.times[-1] - site.times[0] > 1  # three turns; a busy machine only adds to it


def test_an_expired_copy_is_fetched_again(crawl):
    site = crawl(RULES, middleware("scrapy_crawl.HurriedMiddleware"))
    assert (site.pages, site.paths.count("/robots.txt")) == (ALLOWED, 4)


def test_the_parser_takes_bytes_and_whole_headers():
    parser = RobotParser.from_crawler(None, RULES + b"Crawl-delay: 2")
    header = b"Mozilla/5.0 (compatible; MyBot/1.0)"
    assert [parser.allowed(url, header) for url in (b"http://a/\xe9", b"shop/a")] == [True, False]
    assert parser.crawl_delay(header) == 2
