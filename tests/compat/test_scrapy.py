"""The Scrapy middleware in real crawls: verdicts, the fetch, the HTTP cache and the store."""

import gzip
import socket
import sys
import time
from itertools import pairwise
from pathlib import Path

import pytest
from servers import drip, in_order, moved, reply, revalidating

scrapy = pytest.importorskip("scrapy")

from scrapy_crawl import (  # noqa: E402
    ADDON,
    BY_HAND,
    NO_ASYNCIO,
    NO_WAIT,
    OTHER_QUEUE,
    crawl,
    page,
    pages,
    using,
)

from robotrules.compat.scrapy import RobotParser  # noqa: E402
from robotrules.fetch import Robots  # noqa: E402
from robotrules.store import Store  # noqa: E402

RULES = b"User-agent: *\nDisallow: /\nUser-agent: MyBot\nDisallow: /shop/\nAllow: /shop/sale\n"
LINKS = ["/about", "/shop/cart", "/shop/sale", "/shop/forced"]
ALLOWED = ["/", "/about", "/shop/forced", "/shop/sale"]
EVERYTHING = sorted(["/", *LINKS])
PARSER = {"ROBOTSTXT_OBEY": True, "ROBOTSTXT_PARSER": "robotrules.compat.scrapy.RobotParser"}
RFC_2616 = "scrapy.extensions.httpcache.RFC2616Policy"
DUMMY = "scrapy.extensions.httpcache.DummyPolicy"


def hang_up(handler):
    pass


@pytest.fixture
def shop(serve):
    def shop(robots):
        return serve({"/robots.txt": robots, "/": page(*LINKS), **dict.fromkeys(LINKS, page())})

    return shop


@pytest.fixture
def cache(tmp_path):
    return ADDON | NO_WAIT | {"HTTPCACHE_ENABLED": True, "HTTPCACHE_DIR": str(tmp_path / "cache")}


@pytest.fixture
def store(tmp_path):
    return str(tmp_path / "robots.db")


@pytest.fixture
def dead_url():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unused.getsockname()[1]}"


def records_in(store):
    with Store(store) as opened:
        return len(opened)


@pytest.mark.parametrize(
    "settings",
    [PARSER, ADDON, ADDON | BY_HAND, BY_HAND | NO_ASYNCIO],
    ids=["parser", "add-on", "both", "without asyncio"],
)
def test_a_crawl_fetches_exactly_the_allowed_pages(shop, settings):
    site = shop(reply(200, gzip.compress(RULES), Content_Encoding="gzip"))
    result = crawl(site.url + "/", settings)
    assert pages(site) == ALLOWED
    assert site.requests[0][1]["User-Agent"] == "MyBot/1.0"
    assert result.robots == {
        "request_count": 1,
        "response_count": 1,
        "response_status_count/200": 1,
        "forbidden": 1,
    }
    assert ("blocked by line 4 (Disallow: /shop/)" in result.log) is (settings is not PARSER)
    assert "Traceback" not in result.log
    if scrapy.version_info >= (2, 18):
        assert result.stats["test/parsed"] == [[site.url + "/", False]]


def test_the_project_can_turn_obeying_off(shop):
    site = shop(RULES)
    crawl(site.url, ROBOTSTXT_OBEY=False)
    assert sorted(site.paths) == EVERYTHING


def test_robotstxt_user_agent_chooses_the_group(shop):
    site = shop(RULES)
    crawl(site.url, USER_AGENT="Mozilla/5.0 (X11; Linux)", ROBOTSTXT_USER_AGENT="MyBot")
    assert pages(site) == ALLOWED


def test_a_whole_header_finds_its_group_and_its_delay_in_the_google_dialect(shop):
    site = shop(RULES + b"Crawl-delay: 0.1")
    crawl(site.url, using("AsGoogle"), USER_AGENT="Mozilla/5.0 (compatible; MyBot/1.0)")
    assert pages(site) == ALLOWED
    assert min(site.gaps) >= 0.1


def test_only_a_clear_answer_replaces_a_copy(shop, store):
    challenge = b"<!DOCTYPE html><html><body>Just a moment</body></html>"
    unclear = [reply(403), reply(200, challenge), moved("/robots.txt")]
    failures = [reply(429), moved("ftp://127.0.0.1/")]
    sites = [shop(in_order(reply(200, RULES), each)) for each in [*unclear, *failures, reply(404)]]
    with Robots("MyBot", store=store, clock=lambda: time.time() - 2 * 86_400) as robots:
        assert not any(robots.can_fetch(site.url + "/shop/cart") for site in sites)
    crawl([site.url for site in sites], ROBOTRULES_STORE=store)
    assert [site.paths.count("/robots.txt") for site in sites] == [2] * 6
    assert [pages(site) for site in sites] == [ALLOWED] * 5 + [EVERYTHING]


@pytest.mark.parametrize(
    ("header", "settings"),
    [
        ("Authorization", ADDON | {"FIRST": {"headers": {"Authorization": "stale"}}}),
        ("Cookie", ADDON | {"FIRST": {"cookies": {"id": "stale"}}}),
        ("X-Key", using("AddsAKey", 900)),
    ],
    ids=["header", "cookie", "middleware"],
)
def test_a_refusal_of_credentials_is_asked_again_without_them(shop, header, settings):
    site = shop(lambda handler: reply(401 if handler.headers[header] else 200, RULES)(handler))
    crawl(site.url, settings)
    assert (pages(site), site.paths.count("/robots.txt")) == (ALLOWED, 2)


def test_each_status_has_its_meaning_and_an_outage_is_no_ban(shop, dead_url):
    no_file = [shop(reply(status, RULES)) for status in (403, 404)]
    no_rules = [shop(b""), shop(b"GIF89a\xd3\x00\xfe")]
    answers = [reply(status, b"<p>wait") for status in (202, 304, 408, 429, 503)]
    answers.append(reply(200, RULES, Content_Length=999))
    answers.append(reply(200, gzip.compress(RULES)[:20], Content_Encoding="gzip"))
    down = [shop(answer) for answer in [*answers, hang_up]]
    result = crawl([dead_url, *(site.url for site in no_file + no_rules + down)], **NO_WAIT)
    assert [pages(site) for site in no_file + no_rules] == [EVERYTHING] * 4
    assert [site.paths.count("/robots.txt") for site in no_file] == [1, 1]
    assert [pages(site) for site in down] == [[]] * 8
    assert (result.robots["unreachable"], result.robots.get("forbidden")) == (9, None)
    assert result.log.count("), so everything is blocked") == 9
    assert "Forbidden" not in result.log


@pytest.mark.parametrize(
    "settings", [{}, NO_ASYNCIO, OTHER_QUEUE], ids=["default", "without asyncio", "other queue"]
)
def test_a_passing_outage_delays_the_site_for_as_long_as_it_asks(shop, settings):
    site = shop(in_order(reply(503, Retry_After=1), reply(200, RULES)))
    result = crawl([site.url + "/", site.url + "/about"], ADDON | settings)
    assert (pages(site), result.robots.get("unreachable")) == (ALLOWED, None)
    tries = [when for when, path in site.log if path == "/robots.txt"]
    assert [later - earlier > 0.9 for earlier, later in pairwise(tries)] == [True]
    assert result.log.count("(ROBOTRULES_OUTAGE_WAIT)") == 1


@pytest.mark.parametrize("failure", [hang_up, reply(202)], ids=["network error", "challenge"])
def test_any_passing_failure_delays_the_site(shop, failure):
    site = shop(in_order(failure, failure, reply(200, RULES)))
    result = crawl(site.url + "/", using("Hasty"), RETRY_ENABLED=False)
    assert (pages(site), result.robots["request_count"]) == (ALLOWED, 3)


def test_a_dead_host_takes_no_place_in_the_downloader(dead_url):
    result = crawl(dead_url, using("Hasty") | OTHER_QUEUE)
    assert (result.robots["request_count"], result.robots["unreachable"]) == (1, 1)


def test_an_outage_of_one_scheme_does_not_delay_the_other(serve):
    site = serve({"/a": page("/b"), "/b": page("/stop"), "/stop": page()})
    without_tls = site.url.replace("http", "https")
    site.routes["/"] = page(without_tls, "/a")
    result = crawl(site.url, RETRY_ENABLED=False, DOWNLOAD_TIMEOUT=3, CLOSESPIDER_TIMEOUT=20)
    assert f"the requests for {without_tls} wait" in result.log
    assert result.stats["finish_reason"] == "stop"


def test_a_scheme_in_capitals_is_checked_too(shop):
    site = shop(RULES)
    urls = [site.url.upper() + path for path in ("/shop/cart", "/about")]
    crawl(urls, META={"verbatim_url": True})
    assert pages(site) == ["/about"]


def test_an_outage_is_waited_out_for_a_bounded_time(shop):
    down, gone = shop(reply(503, Retry_After=1)), shop(reply(429, Retry_After=3600))
    result = crawl([down.url, gone.url], ROBOTRULES_OUTAGE_WAIT=2.5)
    assert (set(down.paths), gone.paths) == ({"/robots.txt"}, ["/robots.txt"])
    assert (2 <= len(down.paths) <= 3, result.robots["unreachable"]) == (True, 2)


def test_sites_that_wait_stop_no_other_and_stay_in_a_paused_job(shop, serve, tmp_path):
    def after_the_others(handler):
        asked = all(site.paths for site in down)
        page("/stop" if asked else f"/?{len(up.paths)}")(handler)

    down = [shop(in_order(reply(503, Retry_After=200), reply(200, RULES))) for _ in range(3)]
    up = serve({"/stop": page()} | {f"/?{n}": after_the_others for n in range(999)})
    job = {"JOBDIR": str(tmp_path), "CONCURRENT_REQUESTS": 2}
    result = crawl([*(site.url + "/" for site in down), up.url + "/?0"], **job)
    assert result.stats["finish_reason"] == "stop"
    crawl([], **job)
    assert [pages(site) for site in down] == [ALLOWED] * 3


def test_a_scrapy_that_lacks_a_name_we_use_sends_nothing(shop):
    site = shop(RULES)
    result = crawl(site.url, using("LacksAName"))
    assert "robotrules cannot keep the pace in Scrapy" in result.log
    assert (site.paths, result.stats.get("downloader/request_count")) == ([], None)


def test_a_subclass_sets_the_policy_and_the_longest_delay(shop):
    closed, slow = shop(reply(403)), shop(RULES + b"Crawl-delay: 20")
    result = crawl([closed.url, slow.url], using("Strict"))
    assert (pages(closed), pages(slow), result.robots["too_soon"]) == ([], ["/"], 3)
    assert "the site answered 403 for robots.txt" in result.log


def test_redirects_carry_no_credentials_and_an_endless_body_is_cut(shop, serve):
    def busy_once(handler):
        other.routes["/r"] = drip(b"HTTP/1.1 200 OK\r\n\r\n" + RULES, b"#" * 2**16, 0)
        reply(503)(handler)

    other = serve({"/r": busy_once})
    site = shop(moved(other.url + "/r"))
    secrets = {"Authorization": "a", "X-Key": "b"}
    crawl(site.url, DEFAULT_REQUEST_HEADERS=secrets)
    assert pages(site) == ALLOWED
    assert {name: site.requests[0][1][name] for name in secrets} == secrets
    assert [headers[name] for _, headers in other.requests for name in secrets] == [None] * 4


def test_a_middleware_that_downloads_by_itself_gets_no_key_for_another_origin(shop, dead_url):
    site = shop(moved(dead_url + "/r"))
    crawl(site.url, using("AnswersItself", 950), DEFAULT_REQUEST_HEADERS={"X-Key": "a"})
    assert pages(site) == ["/", "/about", "/shop/forced"]


@pytest.mark.parametrize("reactor", [{}, NO_ASYNCIO], ids=["asyncio", "without asyncio"])
def test_robots_txt_cannot_redirect_to_a_private_address(public_site, serve, reactor):
    inside = serve({"/r": RULES})
    site = public_site({"/robots.txt": moved(inside.url + "/r"), "/": page()})
    result = crawl(site.url, using("SeesPublicSites") | NO_WAIT | reactor)
    assert (site.paths, inside.paths) == (["/robots.txt"], [])
    assert "has a private address; to fetch from it all the same, set ROBOTRULES_A" in result.log


def sitemap(kind, *urls):
    tag = {"urlset": "url", "sitemapindex": "sitemap"}[kind]
    entries = "".join(f"<{tag}><loc>{url}</loc></{tag}>" for url in urls)
    return reply(200, f"<{kind}>{entries}</{kind}>".encode(), Content_Type="application/xml")


@pytest.fixture
def misleading(public_site, serve):
    """A public site whose sitemaps lead to a private one in every way, and that one."""
    inside, site = serve({}), public_site({})
    site.routes |= {
        "/robots.txt": f"Sitemap: {inside.url}/named\nSitemap: {site.url}/index".encode(),
        "/index": sitemap("sitemapindex", inside.url + "/listed", site.url + "/map"),
        "/map": sitemap("urlset", inside.url + "/page", site.url + "/away", site.url + "/"),
        "/away": moved(inside.url + "/target"),
        "/start": moved(inside.url + "/start"),
        "/": page(),
    }
    return [site.url + "/robots.txt", site.url + "/start"], site, inside


@pytest.mark.parametrize("install", [ADDON, BY_HAND], ids=["add-on", "middleware"])
def test_a_sitemap_spider_is_led_to_no_private_address(misleading, install):
    start, site, inside = misleading
    extension = {"EXTENSIONS": {"scrapy_crawl.SeesPublicSites": 0}}
    result = crawl(start, install | extension, SITEMAPS=True, LOG_LEVEL="WARNING")
    assert (inside.paths, "/" in site.paths, result.robots["private_address"]) == ([], True, 5)
    assert result.log.count("set ROBOTRULES_ALLOW_PRIVATE") == 1


def test_a_sitemap_spider_is_led_to_no_local_file(public_site, tmp_path):
    file, site = tmp_path / "local.html", public_site({})
    file.write_text("<p>secret")
    site.routes["/map"] = sitemap("urlset", file.as_uri())
    result = crawl(site.url + "/map", using("SeesPublicSites"), SITEMAPS=True)
    assert result.robots["private_address"] == 1
    assert f"(200) <GET {file.as_uri()}" not in result.log


def test_a_setting_allows_private_addresses(misleading):
    start, site, inside = misleading
    inside.routes["/r"] = site.routes["/robots.txt"]
    site.routes["/robots.txt"] = in_order(moved(inside.url + "/r"), reply(200, inside.routes["/r"]))
    crawl(start, using("SeesPublicSites"), SITEMAPS=True, ROBOTRULES_ALLOW_PRIVATE=True)
    assert pages(inside) == ["/listed", "/named", "/page", "/r", "/start", "/target"]


def test_a_redirect_to_the_same_url_with_a_cookie_is_followed(shop):
    def wants_cookie(handler):
        if handler.headers["Cookie"] == "seen=1":
            reply(200, RULES)(handler)
        else:
            moved("/robots.txt", Set_Cookie="seen=1")(handler)

    site = shop(wants_cookie)
    crawl(site.url)
    assert pages(site) == ALLOWED


def test_an_expired_copy_is_fetched_again(shop):
    site = shop(RULES)
    crawl(site.url, using("Hurried"))
    assert (pages(site), site.paths.count("/robots.txt")) == (ALLOWED, 4)


def test_a_dropped_request_for_robots_txt_opens_nothing_and_is_not_stored(shop, store):
    site = shop(RULES)
    result = crawl(site.url, using("DropsRobotsTxt", 200) | NO_WAIT, ROBOTRULES_STORE=store)
    assert (site.paths, result.robots["unreachable"]) == ([], 1)
    assert "WARNING: " + site.url + "/robots.txt: another middleware dropped" in result.log
    assert records_in(store) == 0


def test_a_dropped_request_for_robots_txt_leaves_an_old_copy_in_force(shop, store):
    site = shop(RULES)
    with Robots("MyBot", store=store, clock=lambda: 0) as robots:
        robots.outcome(site.url)
    crawl(site.url, using("DropsRobotsTxt", 200), ROBOTRULES_STORE=store)
    assert pages(site) == ALLOWED


@pytest.mark.parametrize(
    ("middleware", "answer"),
    [("DropsErrorPages", reply(503)), ("DropsFailures", hang_up), ("AnswersFailures", hang_up)],
)
def test_a_middleware_that_hides_an_outage_does_not_open_the_site(shop, middleware, answer):
    down, without_file = shop(answer), shop(reply(404))
    result = crawl([down.url, without_file.url], using(middleware, 200) | NO_WAIT)
    assert (pages(down), pages(without_file)) == ([], EVERYTHING)
    assert result.robots["unreachable"] == 1


def test_robots_txt_goes_through_the_proxy_of_the_page(serve):
    first, second = serve({}), serve({})
    proxy = serve(
        {
            first.url + "/": moved(second.url + "/shop/cart"),
            second.url + "/robots.txt": RULES,
        }
    )
    result = crawl(first.url + "/", META={"proxy": proxy.url.replace("//", "//me:pw@")})
    assert proxy.paths == [first.url + "/robots.txt", first.url + "/", second.url + "/robots.txt"]
    assert {headers["Proxy-Authorization"] for _, headers in proxy.requests} == {"Basic bWU6cHc="}
    assert (first.paths, second.paths, result.robots["forbidden"]) == ([], [], 1)


def test_robots_txt_is_asked_for_as_the_page_is_and_no_secret_travels_on(shop, serve, store):
    other = serve({"/r": RULES})
    site = shop(moved(other.url + "/r"))
    headers = {"User-Agent": "MyBot/2", "X-Key": "secret1", "Authorization": "secret2"}
    first = {"headers": headers | {"Accept": "image/png"}, "cookies": {"id": "secret3"}}
    result = crawl(site.url, FIRST=first, META={"cookiejar": 7}, ROBOTRULES_STORE=store)
    (_, asked), (_, onward) = site.requests[0], other.requests[0]
    assert {name: asked[name] for name in headers} == headers
    assert (asked["Cookie"], "image/png" in asked["Accept"]) == ("id=secret3", False)
    assert (pages(site), onward["User-Agent"]) == (ALLOWED, "MyBot/2")
    assert "secret" not in str(onward) + result.log + Path(store).read_text("latin-1")


@pytest.mark.skipif(sys.platform != "linux", reason="needs all of 127.0.0.0/8")
def test_robots_txt_comes_from_the_address_of_the_page(shop):
    def only_from_there(handler):
        reply(200 if handler.client_address[0] == "127.0.0.2" else 403, RULES)(handler)

    site = shop(only_from_there)
    crawl(site.url, using("Binds", 50))
    assert pages(site) == ALLOWED


def test_a_dead_proxy_is_not_blamed_on_the_site(shop, dead_url, store):
    site = shop(RULES)
    result = crawl(site.url, META={"proxy": dead_url}, ROBOTRULES_STORE=store)
    assert "because of this machine, the HTTP client or its proxy" in result.log
    assert (site.paths, records_in(store)) == ([], 0)


@pytest.mark.skipif(sys.platform == "win32", reason="needs resource limits")
def test_a_lack_of_file_descriptors_is_not_blamed_on_the_site(shop):
    site = shop(RULES)
    urls = [site.url + "/about", site.url + "/shop/sale"]
    result = crawl(urls, using("HasNoFilesLeft", 950), RETRY_ENABLED=False)
    assert "because of this machine" in result.log
    assert (len(pages(site)), result.robots.get("unreachable")) == (1, None)


def test_a_304_does_not_open_the_site_with_the_rfc_2616_cache(shop, cache):
    site = shop(revalidating(RULES, ETag='"1"'))
    # The cache starts with what Scrapy's own middleware has put there.
    for settings in (cache | PARSER | {"ADDONS": {}}, cache, cache):
        site.requests.clear()
        result = crawl(site.url, settings, HTTPCACHE_POLICY=RFC_2616)
        assert (pages(site), result.robots["forbidden"]) == (ALLOWED, 1)


@pytest.mark.parametrize("policy", [DUMMY, RFC_2616])
def test_the_http_cache_keeps_no_outage(shop, cache, policy):
    site = shop(reply(503, Cache_Control="max-age=9999"))
    crawl(site.url, cache, HTTPCACHE_POLICY=policy)
    assert pages(site) == []
    site.routes["/robots.txt"] = RULES
    crawl(site.url, cache, HTTPCACHE_POLICY=policy)
    assert pages(site) == ALLOWED


def test_a_replay_needs_no_network_but_what_skips_the_cache_is_checked(shop, cache):
    site = shop(RULES)
    crawl(site.url, cache)
    site.requests.clear()
    result = crawl(site.url, cache, HTTPCACHE_IGNORE_MISSING=True)
    assert (site.paths, result.stats["test/pages"]) == ([], 4)
    crawl(site.url, cache, HTTPCACHE_IGNORE_MISSING=True, META={"dont_cache": True})
    assert pages(site) == ALLOWED


@pytest.mark.parametrize("reactor", [{}, NO_ASYNCIO], ids=["asyncio", "without asyncio"])
def test_the_store_outlives_the_process(shop, store, reactor):
    site = shop(revalidating(RULES, ETag='"1"'))

    def conditions_sent(settings):
        site.requests.clear()
        crawl(site.url, settings | reactor, ROBOTRULES_STORE=store, RETRY_ENABLED=False)
        assert pages(site) == ALLOWED
        return [sent["If-None-Match"] for path, sent in site.requests if path == "/robots.txt"]

    assert conditions_sent(ADDON) == [None]
    assert conditions_sent(ADDON) == []
    assert conditions_sent(using("Later")) == ['"1"']
    site.routes["/robots.txt"] = hang_up
    # By this clock the record comes from the future, so it is stale.
    assert conditions_sent(ADDON) == ['"1"']


def test_the_back_off_of_another_client_is_kept_and_told(shop, store):
    site = shop(reply(503, Retry_After=3600))
    with Robots("MyBot", store=store) as robots:
        robots.outcome(site.url)
    result = crawl(site.url, ROBOTRULES_STORE=store, LOG_LEVEL="WARNING")
    assert site.paths == ["/robots.txt"]
    assert "robots.txt is unreachable: / is blocked" in result.log


def test_a_file_that_is_no_store_stops_the_crawl_and_is_left_alone(shop, tmp_path):
    site, notes = shop(RULES), tmp_path / "notes.txt"
    notes.write_text("my notes")
    result = crawl(site.url, ROBOTRULES_STORE=str(notes), LOG_LEVEL="ERROR")
    assert "notes.txt" in result.log
    assert (site.paths, notes.read_text()) == ([], "my notes")


def test_the_parser_takes_bytes_and_whole_headers():
    parser = RobotParser.from_crawler(None, RULES + b"Crawl-delay: 2")
    header = b"Mozilla/5.0 (compatible; MyBot/1.0)"
    assert [parser.allowed(url, header) for url in (b"http://a/\xe9", b"shop/a")] == [True, False]
    assert parser.crawl_delay(header) == 2
