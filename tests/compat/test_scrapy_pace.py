"""Crawl-delay and back-off in real Scrapy crawls, judged by the server's log.

A busy machine only widens a gap. Where nothing may wait, the wait would outlast the test.
"""

import time
from itertools import count
from threading import Barrier, Event

import pytest
from clients import certificate, redis_socket  # noqa: F401
from nginx import HAS_NGINX, nginx
from servers import in_order, moved, reply

pytest.importorskip("scrapy")

from scrapy_crawl import (
    ADDON,
    BY_HAND,
    NO_ASYNCIO,
    OTHER_QUEUE,
    crawl,
    page,
    pages,
    start_crawl,
    status_of,
    using,
)

from robotrules.fetch import Robots, TooSoon

DELAY = 0.1
MANY = [f"/{number}" for number in range(40)]
FEW = MANY[:4]
ONE_BY_ONE = {"CONCURRENT_REQUESTS_PER_DOMAIN": 1, "DOWNLOAD_DELAY": 0.02}  # as in a new project


def rules(delay):
    return f"User-agent: *\nCrawl-delay: {delay}\nDisallow: /private\n".encode()


@pytest.fixture
def paced(serve):
    def paced(links, delay=DELAY):
        routes = {"/robots.txt": rules(delay), "/": page(*links)}
        return serve(routes | dict.fromkeys(links, page()))

    return paced


@pytest.fixture
def chain(serve):
    """A site with no delay, whose pages lead one to the next, and at last to /stop."""
    paths = ["/", *MANY, "/stop"]
    return serve({path: page(*paths[at + 1 : at + 2]) for at, path in enumerate(paths)})


def test_one_setting_makes_a_crawl_polite(paced):
    site = paced([*FEW, "/private/a", "/away"])
    site.routes["/away"] = moved("/private/b")
    crawl(site.url)
    assert sorted(site.paths) == ["/", *FEW, "/away", "/robots.txt"]
    assert min(site.gaps) >= DELAY


@pytest.mark.parametrize(
    "settings",
    [
        NO_ASYNCIO,
        OTHER_QUEUE,
        {"DOWNLOAD_DELAY": DELAY},  # Scrapy varies this by half
        {"AUTOTHROTTLE_ENABLED": True, "AUTOTHROTTLE_START_DELAY": 0} | OTHER_QUEUE,
        {"DOWNLOAD_SLOTS": {"127.0.0.1": {"concurrency": 8, "delay": 0}}} | OTHER_QUEUE,
    ],
    ids=["without asyncio", "other queue", "jitter", "AutoThrottle", "named slot"],
)
def test_no_setting_shortens_the_delay(paced, settings):
    site = paced(FEW)
    crawl([site.url + path for path in FEW], ADDON | settings)
    assert pages(site) == FEW
    assert min(site.gaps) >= DELAY


def test_a_longer_delay_of_the_project_is_kept(paced):
    site = paced(FEW[:2], delay=0.01)
    crawl(site.url, DOWNLOAD_DELAY=4 * DELAY)
    assert min(site.gaps) >= DELAY


@pytest.mark.parametrize("queue", [{}, OTHER_QUEUE], ids=["default queue", "other queue"])
def test_no_burst_follows_a_slow_answer(paced, queue):
    def slow(handler):
        site.routes.update(dict.fromkeys(FEW, page()))
        time.sleep(4 * DELAY)
        page()(handler)

    site = paced(FEW)
    site.routes.update(dict.fromkeys(FEW, slow))
    crawl(site.url, ADDON | queue, CONCURRENT_REQUESTS_PER_DOMAIN=1)
    assert pages(site) == ["/", *FEW]
    assert min(site.gaps) >= DELAY


def test_redirects_from_several_sites_keep_the_pace_of_their_target(paced, serve):
    site = paced(FEW)
    sources = [serve({"/robots.txt": rules(0.01), "/": moved(site.url + path)}) for path in FEW]
    crawl([source.url for source in sources])
    assert pages(site) == FEW
    assert min(site.gaps) >= DELAY


@pytest.mark.parametrize("settings", [ADDON, BY_HAND], ids=["add-on", "middleware"])
def test_a_paced_site_does_not_starve_another(paced, chain, settings):
    slow = paced(MANY, delay=2)
    crawl([*(slow.url + path for path in MANY), chain.url], settings)
    assert chain.paths[-1] == "/stop"
    assert len(pages(slow)) < 10


def test_a_closing_spider_does_not_wait_for_further_turns(paced, chain):
    def after_the_others(handler):
        while not all(map(pages, slow)) and not chain.stopped.wait(0.05):
            pass
        page("/stop")(handler)

    slow = [paced(FEW, delay=5) for _ in range(3)]
    chain.routes["/"] = after_the_others
    crawl([chain.url, *(site.url for site in slow)])
    assert chain.paths[-1] == "/stop"
    assert [pages(site) for site in slow] == [["/"]] * 3


@pytest.mark.parametrize("queue", [{}, OTHER_QUEUE], ids=["default queue", "other queue"])
def test_a_closing_spider_keeps_the_pace(paced, queue):
    site = paced(MANY)
    result = crawl(site.url, ADDON | queue, CLOSESPIDER_PAGECOUNT=4, CONCURRENT_REQUESTS=6)
    assert result.stats["finish_reason"] == "closespider_pagecount"
    assert min(site.gaps) >= DELAY


def test_a_paused_job_resumes_with_the_requests_that_waited(paced, tmp_path):
    site = paced(FEW)
    crawl(site.url, JOBDIR=str(tmp_path), CLOSESPIDER_PAGECOUNT=3)
    assert len(pages(site)) < 5
    crawl(site.url, JOBDIR=str(tmp_path))
    assert pages(site) == ["/", *FEW]


def test_cache_hits_take_no_turn(paced, tmp_path):
    site = paced(MANY, delay=0)
    cache = ADDON | {"HTTPCACHE_ENABLED": True, "HTTPCACHE_DIR": str(tmp_path)}
    crawl(site.url, cache)
    site.routes["/robots.txt"] = rules(200)
    site.requests.clear()
    result = crawl(site.url, cache)
    assert (site.paths, result.stats["httpcache/hit"]) == (["/robots.txt"], 41)


def connect_slowly(site):
    """Have every other connection take longer than the delay before its request arrives."""

    class Slow(site.RequestHandlerClass):
        def setup(self):
            time.sleep(next(connections) % 2 * 1.2 * DELAY)
            super().setup()

    connections = count()
    site.RequestHandlerClass = Slow
    site.has_stamps = False  # the kernel's would not show the wait


@pytest.mark.parametrize("queue", [{}, OTHER_QUEUE], ids=["default queue", "other queue"])
def test_slow_connects_redirects_retries_and_forced_pages_keep_the_pace(paced, queue):
    site = paced(["/away", "/flaky", "/cut", "/private/forced"])
    site.routes["/away"] = moved("/there")
    site.routes["/flaky"] = in_order(reply(500), page())
    site.routes["/cut"] = in_order(lambda handler: None, page())
    connect_slowly(site)
    crawl(site.url, ADDON | queue)
    assert len(pages(site)) == 8
    assert min(site.gaps) >= DELAY


def test_a_pool_that_slow_pages_fill_causes_no_burst(paced, serve):
    def slow(handler):
        time.sleep(3 * DELAY)
        page()(handler)

    site, busy = paced(FEW), serve(dict.fromkeys(FEW, slow))
    urls = [each.url + path for path in FEW for each in (busy, site)]
    crawl(urls, ADDON | OTHER_QUEUE, CONCURRENT_REQUESTS_PER_DOMAIN=2)  # they share a slot
    assert pages(site) == FEW
    assert min(site.gaps) >= DELAY


@pytest.mark.parametrize(
    ("answer", "seconds", "settings"),
    [
        (reply(503), 1, ADDON),
        (reply(503, Retry_After=1), 1, ADDON | OTHER_QUEUE),
        (reply(429, Retry_After=1), 1, using("DropsFailures", 990) | NO_ASYNCIO),
    ],
    ids=["a bare 503", "503 and another queue", "a middleware that drops failures"],
)
def test_a_pause_also_stops_the_requests_in_the_downloader(serve, answer, seconds, settings):
    site = serve({"/": page(*FEW[:2])} | dict.fromkeys(FEW, in_order(answer, page())))
    result = crawl(site.url, settings | ONE_BY_ONE)
    _, refused, following, *_ = site.arrivals
    assert following - refused >= seconds
    assert (len(pages(site)), result.stats["test/pages"]) == (4, 3)


def test_a_turn_past_max_delay_drops_requests_at_once_with_one_warning_a_site(paced, serve):
    slow = paced(MANY, delay=3600)
    paused = serve({"/": page(*MANY)} | dict.fromkeys(MANY, reply(429, Retry_After=3600)))
    result = crawl([slow.url, paused.url], ADDON | ONE_BY_ONE, LOG_LEVEL="WARNING")
    assert (pages(slow), len(pages(paused))) == (["/"], 2)
    assert result.robots["too_soon"] == 80  # the retry of the 429 is one of them
    assert result.log.count("past ROBOTRULES_MAX_DELAY: it is in 3") == 2


def test_dropped_requests_do_not_sit_out_the_download_delay(paced):
    site = paced(MANY, delay=200)
    settings = {"ROBOTRULES_MAX_DELAY": 100, "DOWNLOAD_DELAY": 0.7, "CLOSESPIDER_TIMEOUT": 20}
    result = crawl(site.url, ADDON | settings, LOG_LEVEL="ERROR")
    assert (pages(site), result.robots["too_soon"]) == (["/"], 40)


@pytest.mark.skipif(not HAS_NGINX, reason="needs nginx")
@pytest.mark.parametrize(("protocol", "queue"), [("HTTP/1.1", OTHER_QUEUE), ("HTTP/2.0", {})])
def test_tls_redirects_and_retries_keep_the_gap_in_a_full_downloader(
    certificate,  # noqa: F811
    protocol,
    queue,
):
    settings = ADDON | queue | {"CONCURRENT_REQUESTS": 2}
    if protocol == "HTTP/2.0":
        pytest.importorskip("h2")
        handler = "scrapy.core.downloader.handlers.http2.H2DownloadHandler"
        settings["DOWNLOAD_HANDLERS"] = {"https": handler}
    routes = "location = /moved { return 302 /there; } location = /broken { return 500; }"
    with nginx(rules(DELAY), routes + "default_type text/html;", certificate[0]) as site:
        crawl([site.url + path for path in ["/moved", "/broken", *FEW[:2]]], settings)
        assert [page.protocol for page in site.pages(7)] == [protocol] * 7
        assert min(site.gaps(7)) >= 0.95 * DELAY


def test_a_paused_site_does_not_starve_another(serve, chain):
    def after_the_refusal(handler):
        while len(pages(paused)) < 2 and not chain.stopped.wait(0.05):
            pass
        page("/0")(handler)

    paused = serve({"/": page(*MANY)} | dict.fromkeys(MANY, reply(429, Retry_After=200)))
    chain.routes["/"] = after_the_refusal
    crawl([paused.url, chain.url], CONCURRENT_REQUESTS=4)
    assert chain.paths[-1] == "/stop"
    assert len(pages(paused)) <= 5


def test_a_postponed_request_still_has_its_redirects_filtered(serve):
    answers = in_order(reply(429, Retry_After=1), moved("/"))
    site = serve({"/": page(*FEW[:2])} | dict.fromkeys(FEW, answers))
    result = crawl(site.url + "/", ADDON | ONE_BY_ONE, RETRY_ENABLED=False)
    assert pages(site) == ["/", *FEW[:2]]
    assert result.robots["postponed"] >= 1


@pytest.fixture(params=["sqlite", "redis"])
def store(request, tmp_path):
    if request.param == "sqlite":
        return str(tmp_path / "robots.db")
    address = request.getfixturevalue("redis_socket")
    pytest.importorskip("redis").Redis(unix_socket_path=address).flushall()
    return f"unix://{address}"


def test_four_workers_keep_one_pace_also_when_one_is_killed(paced, store, tmp_path):
    def together(handler):
        everyone.wait(100)
        reply(200, rules(DELAY))(handler)

    def fatal(handler):
        workers[0].kill()
        killed.set()

    everyone, killed = Barrier(4), Event()
    site = paced(MANY)
    site.routes |= {"/robots.txt": together, "/fatal": fatal}
    connect_slowly(site)
    shares = [["/fatal"], MANY[:3], MANY[3:6], MANY[6:9]]
    settings = using("ShortLease") | {"ROBOTRULES_STORE": store, "LOG_LEVEL": "ERROR"}
    workers = [
        start_crawl([site.url + path for path in share], settings, tmp_path) for share in shares
    ]
    assert [status_of(worker) == 0 for worker in workers] == [False, True, True, True]
    assert (pages(site), killed.is_set()) == ([*MANY[:9], "/fatal"], True)
    assert min(site.gaps) >= 0.95 * DELAY


def test_scrapy_and_other_clients_share_their_pauses(serve, store):
    site = serve({"/": reply(429, Retry_After=200)})
    with Robots("MyBot", store=store, max_wait=0) as robots:
        assert robots.can_fetch(site.url)
        start = time.time()
        robots.pause(site.url, 1.2)
        crawl(site.url, ROBOTRULES_STORE=store, RETRY_ENABLED=False)
        assert site.arrivals[0] - start >= 1.2
        with pytest.raises(TooSoon):
            robots.wait(site.url)
    crawl(site.url, ROBOTRULES_STORE=store, RETRY_ENABLED=False, ROBOTRULES_SHARE_PACE=False)
    assert pages(site) == ["/", "/"]
