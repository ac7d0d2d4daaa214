"""The pace that each guarded client keeps, judged by the server's log."""

# ruff: noqa: F401, F811 (the fixtures are imported)

import asyncio
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle

import pytest
from clients import guarded, guarded_httpx, make_guarded, own_crawler
from servers import Held, in_order, kept_alive, moved, reply, until

from robotrules.fetch import AsyncRobots, Robots, TooSoon

httpx = pytest.importorskip("httpx")

DELAY = 0.04
LEAST_GAP = 0.8 * DELAY
RULES = b"User-agent: *\nDisallow: /private\n"
PACED = RULES + b"Crawl-delay: %g" % DELAY
ALL_POOLED = ["httpx", "httpx async", "httpx2", "httpx2 async", "aiohttp async"]


def fill_pool(bot, busy, size):
    """Keep all connections of a pool in use, and return what frees them."""
    held = busy.routes["/slow"] = Held(b"")
    for _ in range(size):
        bot.get(busy.url + "/slow")
    until(lambda: busy.paths.count("/slow") == size)
    return held.release.set


def test_each_redirect_takes_a_turn(guarded, serve):
    site = serve({"/robots.txt": PACED, "/a": kept_alive(moved("/b")), "/b": moved("/c")})
    assert guarded(guard_only=True).get_all([site.url + "/a"] * 2) == [404] * 2
    assert len(site.gaps) == 5 and min(site.gaps) >= LEAST_GAP


def test_the_pace_holds_after_a_full_pool(guarded, serve):
    site, bot = serve({"/robots.txt": PACED}), guarded(pool=3, guard_only=True)
    # requests has a pool for each host.
    free = fill_pool(bot, site if bot.kind == "requests" else serve({}), 3)
    requests = [bot.get(site.url + "/a") for _ in range(4)]
    time.sleep(4 * DELAY)
    assert "/a" not in site.paths
    free()
    assert [request.result(30) for request in requests] == [404] * 4
    assert min(site.gaps) >= LEAST_GAP


def test_the_pace_holds_when_the_wait_for_the_request_before_runs_out(guarded, serve, monkeypatch):
    monkeypatch.setattr("robotrules._pace.visits._LONGEST_TRANSIT", 0)
    test_the_pace_holds_after_a_full_pool(guarded, serve)


@pytest.mark.parametrize("longest_transit", [5, 0])
def test_the_pace_holds_with_slow_connects(guarded, serve, monkeypatch, longest_transit):
    lags = cycle([1.9 * DELAY, DELAY, 0, 0])
    connect, sock_connect = socket.socket.connect, asyncio.SelectorEventLoop.sock_connect

    def slow_connect(connection, address):
        if connection.gettimeout() != 0:
            time.sleep(next(lags))
        return connect(connection, address)

    async def slow_sock_connect(*call):
        await asyncio.sleep(next(lags))
        return await sock_connect(*call)

    site, bot = serve({"/robots.txt": PACED}), guarded(guard_only=True)
    assert bot.call(bot.robots.can_fetch, site.url)
    monkeypatch.setattr("robotrules._pace.visits._LONGEST_TRANSIT", longest_transit)
    monkeypatch.setattr(socket.socket, "connect", slow_connect)
    monkeypatch.setattr(asyncio.SelectorEventLoop, "sock_connect", slow_sock_connect)
    assert bot.get_all([site.url + "/a"] * 4) == [404] * 4
    assert min(site.gaps) >= LEAST_GAP


@pytest.mark.parametrize("asks_by", ["Crawl-delay", "429"])
def test_the_retries_of_an_httpx_transport_take_turns(guarded_httpx, serve, asks_by):
    library = guarded_httpx().library

    class Retrying(library.HTTPTransport):
        def handle_request(self, request):
            for _ in range(2):
                super().handle_request(request).close()
            return super().handle_request(request)

    class AsyncRetrying(library.AsyncHTTPTransport):
        async def handle_async_request(self, request):
            for _ in range(2):
                await (await super().handle_async_request(request)).aclose()
            return await super().handle_async_request(request)

    transport = (AsyncRetrying if guarded_httpx().is_async else Retrying)(verify=False)
    if asks_by == "429":
        site = serve({"/a": in_order(reply(429, Retry_After=9), reply(429), reply(404))})
        bot, count = guarded_httpx(max_delay=DELAY, session={"transport": transport}), 1
    else:
        site = serve({"/robots.txt": PACED})
        bot, count = guarded_httpx(guard_only=True, session={"transport": transport}), 2
    assert bot.get_all([site.url + "/a"] * count) == [404] * count
    assert len(site.arrivals) == 3 * count and min(site.gaps) >= LEAST_GAP


@pytest.mark.parametrize("guard_only", [False, True])
def test_hooks_back_off_even_if_an_earlier_hook_raises(make_guarded, serve, guard_only):
    site = serve({"/": reply(429, Retry_After=9)})
    bot = make_guarded("httpx", guard_only=guard_only, clock=lambda: 0)
    bot.client.event_hooks["response"].insert(0, httpx.Response.raise_for_status)
    assert type(bot.get(site.url).exception()) is httpx.HTTPStatusError
    assert bot.robots.reserve(site.url) == (0 if guard_only else 9)


def test_a_request_cancelled_in_a_full_pool_holds_up_no_other(make_guarded, serve, monkeypatch):
    monkeypatch.setattr("robotrules._pace.visits._LONGEST_TRANSIT", 600)
    site, bot = serve({"/robots.txt": PACED}), make_guarded("httpx async", pool=1)
    bot.call(bot.robots.can_fetch, site.url)
    free = fill_pool(bot, serve({}), 1)
    first, second = bot.get(site.url + "/a"), bot.get(site.url + "/b")
    time.sleep(DELAY)
    first.cancel()
    free()
    assert second.result(30) == 404


@pytest.mark.parametrize("kind", ALL_POOLED)
def test_a_paced_site_holds_no_connection_that_another_needs(make_guarded, serve, kind):
    def sleep(seconds):
        time.sleep(seconds)
        until(lambda: not is_asleep)

    is_asleep = False
    paced, other = serve({"/robots.txt": PACED}), serve({})
    stand_in = partial(asyncio.to_thread, sleep) if kind.endswith("async") else sleep
    bot = make_guarded(kind, pool=2, guard_only=True, sleep=stand_in)
    for site in (paced, other):
        bot.call(bot.robots.can_fetch, site.url)
    free = fill_pool(bot, serve({}), 2)
    requests = [bot.get(paced.url + "/a") for _ in range(5)]
    time.sleep(5 * DELAY)  # each has had time for a turn
    is_asleep = True
    free()
    assert bot.get(other.url + "/a").result(20) == 404  # while no further turn comes
    assert len(paced.arrivals) <= 1
    is_asleep = False
    assert [request.result(30) for request in requests] == [404] * 5


@pytest.mark.parametrize("kind", ["httpx async", "aiohttp async"])
def test_a_site_that_pauses_a_burst_leaves_connections_for_others(make_guarded, serve, kind):
    def busy(handler):
        held.release.wait(30)
        reply(429, Retry_After=200)(handler)

    held, bot = Held(b""), make_guarded(kind, pool=15)
    site = serve({"/": busy})
    requests = [bot.get(site.url) for _ in range(60)]
    until(lambda: site.paths.count("/") == 15)
    held.release.set()
    until(lambda: sum(request.done() for request in requests) == 15)
    assert bot.get(serve({}).url).result(20) == 404
    assert sum(request.cancel() for request in requests) == 45 and len(site.arrivals) == 15


def test_a_request_that_fails_holds_up_no_other(guarded, serve, monkeypatch):
    monkeypatch.setattr("robotrules._pace.visits._LONGEST_TRANSIT", 600)
    site, bot = serve({"/robots.txt": PACED}), guarded(guard_only=True)
    assert bot.call(bot.robots.can_fetch, site.url)
    site.__exit__()
    assert all(isinstance(error, Exception) for error in bot.get_all([site.url + "/a"] * 3))


def test_a_transport_that_reports_nothing_is_not_waited_for(guarded_httpx, serve, monkeypatch):
    monkeypatch.setattr("robotrules._pace.visits._LONGEST_TRANSIT", 600)
    library = guarded_httpx().library
    transport = library.MockTransport(lambda request: library.Response(200, content=PACED))
    bot = guarded_httpx(shared=True, guard_only=True, session={"transport": transport})
    assert bot.get_all(["http://site.invalid/a"] * 3) == [200] * 3


def test_a_429_pauses_its_origin_and_the_caller_still_gets_it(guarded, serve):
    site, other = serve({"/a": in_order(reply(429), reply())}), serve({})
    bot = guarded(max_delay=2 * DELAY)
    assert [bot.get(url + "/a").result() for url in (site.url, site.url)] == [429, 200]
    assert site.gaps[0] >= 2 * LEAST_GAP
    bot = guarded(max_wait=0)
    site.routes["/a"] = reply(503, Retry_After=100)
    assert bot.get_all([site.url + "/a"]) == [503]
    error, status = bot.get_all([site.url + "/b", other.url])
    assert (type(error), error.url, status) == (TooSoon, site.url + "/b", 404)
    assert 50 < error.seconds <= 100 and "/b" not in site.paths


def test_a_pause_stops_the_requests_that_await_a_connection(guarded, serve):
    site, bot = serve({}), guarded(pool=1)
    free = fill_pool(bot, site, 1)
    requests = [bot.get(site.url + "/a") for _ in range(2)]
    time.sleep(DELAY)
    paused = time.time()
    bot.call(bot.robots.pause, site.url, 2 * DELAY)
    free()
    assert [request.result(30) for request in requests] == [404] * 2
    assert site.arrivals[1] - paused >= 2 * LEAST_GAP


def test_late_429s_to_requests_already_sent_count_once(guarded, serve):
    def late(handler):
        held.release.wait(30)
        reply(429)(handler)

    now, held = [0], Held(b"")
    site, bot = serve({"/late": late, "/a": reply(429)}), guarded(clock=lambda: now[0])
    request = bot.get(site.url + "/late")
    until(lambda: "/late" in site.paths)
    bot.get(site.url + "/a").result()
    now[0] = 2  # the pause is over
    held.release.set()
    assert (request.result(30), bot.call(bot.robots.reserve, site.url)) == (429, 0)
    bot.get(site.url + "/a").result()
    assert bot.call(bot.robots.reserve, site.url) == 4
    now[0] += 4
    assert [bot.get(site.url + path).result() for path in ("/good", "/a")] == [404, 429]
    assert bot.call(bot.robots.reserve, site.url) == 2


def test_a_429_for_robots_txt_pauses_no_page(guarded, serve):
    site, bot = serve({"/robots.txt": reply(429)}), guarded(shared=True)
    assert bot.call(bot.robots.reserve, site.url) == 0


def test_observe_takes_the_response_of_an_unguarded_client(own_crawler, serve):
    site, bot = serve({"/a": moved("/b"), "/b": reply(429, Retry_After=7)}), own_crawler()
    bot.observe(httpx.get(site.url + "/a", follow_redirects=True, verify=False))
    bot.wait(site.url)
    assert bot.slept == [7]


@pytest.mark.parametrize("store", [None, "turns.db"])
def test_a_queue_longer_than_max_wait_is_refused_at_once(guarded, serve, store, tmp_path):
    site = serve({"/robots.txt": RULES + b"Crawl-delay: 100"})
    bot = guarded(max_wait=250, store=store and tmp_path / store, sleep=(sleep := Sleep()))
    sleep.is_async = bot.is_async
    assert bot.get(site.url).result() == 404
    requests = [bot.get(site.url) for _ in range(5)]
    until(lambda: sum(request.done() for request in requests) == 3)
    errors = [request.exception() for request in requests if request.done()]
    assert all(type(error) is TooSoon and 250 < error.seconds <= 300 for error in errors)
    sleep.is_interrupted = True
    until(lambda: all(request.done() for request in requests))
    assert len(site.arrivals) == 1
    assert bot.call(bot.robots.reserve, site.url) <= 100  # nothing stays booked


class Sleep:
    """Lasts until it is interrupted."""

    is_async = is_interrupted = False

    def __call__(self, seconds):
        return asyncio.to_thread(self.wait) if self.is_async else self.wait()

    def wait(self):
        until(lambda: self.is_interrupted)
        raise InterruptedError


def test_too_soon_books_nothing(own_crawler, serve):
    site, bot = serve({}), own_crawler(min_delay=10, max_wait=10)
    assert [bot.reserve(site.url), bot.reserve(site.url)] == [0, 10]
    for ask in (bot.reserve, bot.wait, bot.reserve):
        with pytest.raises(TooSoon, match=r"next turn is in 20\.0 s"):
            ask(site.url)
    bot.now = 10
    assert (bot.slept, bot.reserve(site.url)) == ([], 10)


def test_a_pause_that_begins_during_a_wait_is_kept(serve):
    def sleep(seconds):
        now.append(now[-1] + seconds)
        if len(now) == 2:
            robots.pause(site.url, 60)

    site, now = serve({}), [0]
    robots = Robots("MyBot", min_delay=5, clock=lambda: now[-1], sleep=sleep)
    for _ in range(3):
        robots.wait(site.url)
    assert now == [0, 5, 65, 70]


@pytest.mark.parametrize("seconds", [-1, float("nan"), float("inf")])
def test_a_pause_must_be_a_finite_time(own_crawler, seconds):
    with pytest.raises(ValueError, match="a pause must be"):
        own_crawler().pause("http://127.0.0.1/", seconds)


def test_a_rate_is_that_of_the_booked_time_of_day(own_crawler, serve):
    site = serve({"/robots.txt": RULES + b"Crawl-delay: 40\nRequest-rate: 1/100 0001-0100"})
    bot = own_crawler()
    assert [bot.reserve(site.url) for _ in range(4)] == [0, 40, 80, 180]


@pytest.mark.parametrize(
    ("lines", "options", "gap"),
    [
        (b"", {}, 0),
        (b"", {"min_delay": 2}, 2),
        (b"Crawl-delay: 5", {"min_delay": 2}, 5),
        (b"Crawl-delay: 5", {"min_delay": 4, "max_delay": 3}, 4),
    ],
)
def test_reserve_books_turns_without_sleeping(own_crawler, serve, lines, options, gap):
    site, bot = serve({"/robots.txt": RULES + lines}), own_crawler(**options)
    assert [bot.reserve(site.url) for _ in range(3)] == [0, gap, 2 * gap]
    assert bot.slept == []
    bot.wait(site.url)
    assert sum(bot.slept) == 3 * gap


def test_the_pace_outlives_the_cached_rules(own_crawler, serve):
    site, bot = serve({"/robots.txt": RULES + b"Crawl-delay: 5"}), own_crawler(max_origins=1)
    bot.wait(site.url)
    bot.wait(serve({}).url)
    assert bot.reserve(site.url) == 5
    bot.forget(site.url)
    assert (bot.reserve(site.url), len(site.requests)) == (10, 3)


def test_a_late_sleeper_pushes_the_next_turn_back(own_crawler, serve):
    def oversleep(seconds):
        bot.now += seconds + 3
        return bot.sleep(seconds)

    site, bot = serve({}), own_crawler(min_delay=5, sleep=oversleep)
    for _ in range(3):
        bot.wait(site.url)
    assert bot.slept == [5, 5]


def test_cancelled_waits_give_their_turns_back(serve):
    site = serve({})

    async def crawl():
        async with AsyncRobots("MyBot", min_delay=100, clock=lambda: 0) as robots:
            await robots.wait(site.url)
            waiters = [asyncio.create_task(robots.wait(site.url)) for _ in range(5)]
            for waiter in waiters:
                await asyncio.sleep(0.01)
                waiter.cancel()
            await asyncio.wait(waiters)
            return await robots.reserve(site.url)

    assert asyncio.run(crawl()) == 100


def test_an_interrupted_wait_gives_its_turn_back(serve):
    def interrupt(seconds):
        raise KeyboardInterrupt

    site, robots = serve({}), Robots("MyBot", min_delay=100, clock=lambda: 0, sleep=interrupt)
    robots.wait(site.url)
    with pytest.raises(KeyboardInterrupt):
        robots.wait(site.url)
    assert robots.reserve(site.url) == 100
