"""The pace that each guarded client keeps, judged by the server's log."""

# ruff: noqa: F401, F811 (the fixtures are imported)

import asyncio
import socket
import time
from functools import partial
from itertools import cycle

import pytest
from clients import guarded, guarded_httpx, make_guarded, own_crawler
from servers import Held, in_order, kept_alive, moved, reply, until

from robotrules.fetch import AsyncRobots, Robots, TooSoon
from robotrules.store import Store

httpx = pytest.importorskip("httpx")

DELAY = 0.04
LEAST_GAP = 0.95 * DELAY
RULES = b"User-agent: *\nDisallow: /private\n"
PACED = RULES + b"Crawl-delay: %g" % DELAY
ALL_POOLED = ["httpx", "httpx async", "httpx2", "httpx2 async", "aiohttp async"]


def fill_pool(bot, busy, size, is_answered=False):
    """Keep all connections of a pool in use, and return what frees them."""

    def slow_body(handler):
        reply(200, Content_Length=1)(handler)
        held.release.wait(30)
        handler.wfile.write(b".")

    held = Held(b"")
    busy.routes["/slow"] = slow_body if is_answered else held
    for _ in range(size):
        bot.get(busy.url + "/slow")
    until(lambda: busy.paths.count("/slow") == size)
    return held.release.set


def test_each_redirect_takes_a_turn(guarded, serve):
    site = serve({"/robots.txt": PACED, "/a": kept_alive(moved("/b")), "/b": moved("/c")})
    assert guarded().get_all([site.url + "/a"] * 2) == [404] * 2
    assert len(site.gaps) == 5 and min(site.gaps) >= LEAST_GAP


def test_the_pace_holds_after_a_full_pool(guarded, serve):
    site, bot = serve({"/robots.txt": PACED}), guarded(pool=3)
    assert bot.call(bot.robots.can_fetch, site.url)  # else only robots.txt waits in the pool
    # requests has a pool for each host.
    free = fill_pool(bot, site if bot.kind == "requests" else serve({}), 3, is_answered=True)
    requests = [bot.get(site.url + "/a") for _ in range(4)]
    time.sleep(4 * DELAY)
    assert "/a" not in site.paths
    free()
    assert [request.result(30) for request in requests] == [404] * 4
    assert min(site.gaps) >= LEAST_GAP


def test_the_pace_holds_if_a_request_stays_in_the_pool_past_its_lease(guarded, serve, monkeypatch):
    monkeypatch.setattr("robotrules._pace.rules._LEASE_SECONDS", DELAY / 4)
    test_the_pace_holds_after_a_full_pool(guarded, serve)


def test_the_gap_counts_from_the_head_of_the_answer(guarded, serve):
    def slow_head(handler):
        time.sleep(DELAY)
        reply(200, Content_Length=1)(handler)
        until(lambda: len(site.arrivals) == 2)  # no body ends before the next request has come
        handler.wfile.write(b".")

    site = serve({"/robots.txt": PACED, "/a": slow_head})
    assert guarded().get_all([site.url + "/a"] * 2) == [200] * 2
    assert site.gaps[0] >= DELAY + LEAST_GAP


def test_the_pace_holds_with_slow_connects(guarded, serve, monkeypatch):
    lags = cycle([1.9 * DELAY, DELAY, 0, 0])
    connect, sock_connect = socket.socket.connect, asyncio.SelectorEventLoop.sock_connect

    def slow_connect(connection, address):
        if connection.gettimeout() != 0:
            time.sleep(next(lags))
        return connect(connection, address)

    async def slow_sock_connect(*call):
        await asyncio.sleep(next(lags))
        return await sock_connect(*call)

    site, bot = serve({"/robots.txt": PACED}), guarded()
    assert bot.call(bot.robots.can_fetch, site.url)
    monkeypatch.setattr(socket.socket, "connect", slow_connect)
    monkeypatch.setattr(asyncio.SelectorEventLoop, "sock_connect", slow_sock_connect)
    assert bot.get_all([site.url + "/a"] * 4) == [404] * 4
    assert min(site.gaps) >= LEAST_GAP


def test_a_429_counts_even_if_a_hook_raises_for_it(make_guarded, serve):
    site = serve({"/": reply(429, Retry_After=9)})
    bot = make_guarded("httpx", clock=lambda: 0)
    bot.client.event_hooks["response"].insert(0, httpx.Response.raise_for_status)
    assert type(bot.get(site.url).exception()) is httpx.HTTPStatusError
    assert bot.robots.reserve(site.url) == 9


def test_a_request_cancelled_in_a_full_pool_holds_up_no_other(make_guarded, serve):
    site, bot = serve({"/robots.txt": PACED}), make_guarded("httpx async", pool=1)
    bot.call(bot.robots.can_fetch, site.url)
    free = fill_pool(bot, serve({}), 1)
    first, second = bot.get(site.url + "/a"), bot.get(site.url + "/b")
    time.sleep(DELAY)
    first.cancel()
    free()
    assert second.result(20) == 404


@pytest.mark.parametrize("kind", ALL_POOLED)
def test_a_paced_site_holds_no_connection_that_another_needs(make_guarded, serve, kind):
    def sleep(seconds):
        time.sleep(seconds)
        until(lambda: not is_asleep)

    is_asleep = False
    paced, other = serve({"/robots.txt": PACED}), serve({})
    stand_in = partial(asyncio.to_thread, sleep) if kind.endswith("async") else sleep
    bot = make_guarded(kind, pool=2, sleep=stand_in)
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
def test_a_pause_stops_all_but_the_100_requests_that_the_client_has(make_guarded, serve, kind):
    def busy(handler):
        held.release.wait(30)
        reply(429, Retry_After=200)(handler)

    held, bot = Held(b""), make_guarded(kind, pool=15)
    site = serve({"/": busy})
    requests = [bot.get(site.url) for _ in range(120)]
    until(lambda: site.paths.count("/") == 15)
    held.release.set()
    until(lambda: sum(request.done() for request in requests) >= len(site.arrivals) >= 100)
    assert bot.get(serve({}).url).result(20) == 404  # the others hold no connection
    assert sum(request.cancel() for request in requests) == 20 and len(site.arrivals) == 100


def test_max_wait_bounds_the_wait_for_requests_under_way(guarded, serve, monkeypatch):
    monkeypatch.setattr("robotrules._pace.queues._MOST_UNDER_WAY", 2)
    bot = guarded(max_wait=2 * DELAY)
    for rules, size, seconds in (RULES, 2, 0), (PACED, 1, DELAY):
        site = serve({"/robots.txt": rules})
        free = fill_pool(bot, site, size)
        errors = bot.get_all([site.url + "/a"] * 2)
        free()
        assert [type(error) for error in errors] == [TooSoon] * 2 and "/a" not in site.paths
        assert min(error.seconds for error in errors) == pytest.approx(seconds)


def test_a_request_that_fails_holds_up_no_other(guarded, serve):
    site, bot = serve({"/robots.txt": PACED}), guarded(max_wait=20)
    assert bot.call(bot.robots.can_fetch, site.url)
    site.__exit__()
    errors = bot.get_all([site.url + "/a"] * 3)
    assert all("Connect" in type(error).__name__ for error in errors)


def test_a_transport_that_reports_nothing_is_not_waited_for(guarded_httpx):
    library = guarded_httpx().library
    transport = library.MockTransport(lambda request: library.Response(200, content=PACED))
    bot = guarded_httpx(max_wait=20, session={"transport": transport})
    assert bot.get_all(["http://site.invalid/a"] * 3) == [200] * 3


@pytest.mark.parametrize("status", [429, 503])
def test_a_refusal_slows_its_site_and_the_caller_still_gets_it(guarded, serve, monkeypatch, status):
    monkeypatch.setattr("robotrules._pace.rules._FIRST_BACK_OFF", DELAY)
    site, bot = serve({"/a": reply(status)}), guarded()
    assert bot.get(site.url + "/a").result(30) == status
    assert bot.get_all([site.url + "/b"] * 2) == [404] * 2
    assert site.gaps[0] >= LEAST_GAP and site.gaps[1] >= 0.9 * LEAST_GAP


@pytest.mark.parametrize(
    ("rules", "answer", "options", "seconds", "limit"),
    [
        (b"Crawl-delay: 3600", reply(), {}, 3600, "max_delay"),
        (b"", reply(429, Retry_After=3600), {}, 3600, "max_delay"),
        (b"", reply(503, Retry_After=120.5), {"max_wait": 120}, 120.5, "max_wait"),
        (b"", reply(429, Retry_After=5, retry_after=3600), {}, 3600, "max_delay"),
    ],
    ids=["Crawl-delay", "Retry-After", "a fraction", "two headers"],
)
def test_a_long_wait_is_refused_and_not_cut(guarded, serve, rules, answer, options, seconds, limit):
    def no_sleep(seconds):
        raise InterruptedError(seconds)

    site, other = serve({"/robots.txt": RULES + rules, "/a": answer}), serve({})
    bot = guarded(clock=lambda: 0, sleep=no_sleep, **options)
    bot.get(site.url + "/a").result(30)
    error, status = bot.get_all([site.url + "/b", other.url])
    assert (type(error), status) == (TooSoon, 404) and "/b" not in site.paths
    assert (error.url, error.seconds) == (site.url + "/b", seconds) and limit in str(error)


def test_late_429s_to_requests_already_sent_count_once(guarded, serve):
    def late(handler):
        held.release.wait(30)
        reply(429)(handler)

    now, held = [0], Held(b"")
    site, bot = serve({"/late": late, "/a": reply(429)}), guarded(clock=lambda: now[0], max_wait=0)
    request = bot.get(site.url + "/late")
    until(lambda: "/late" in site.paths)
    bot.get(site.url + "/a").result(30)
    held.release.set()
    assert request.result(30) == 429
    for path, gap in ("/a", 1), ("/good", 2), ("/a", 1.8), ("/a", 3.6):
        assert bot.get(site.url + path).exception(30).seconds == gap
        now[0] += gap
        bot.get(site.url + path).result(30)


class CountingStore(Store):
    steps = 0

    def _transact(self, key, step):
        self.steps += 1
        return super()._transact(key, step)


@pytest.mark.parametrize(("rules", "steps"), [(PACED, 2), (RULES, 1)], ids=["a gap", "no gap"])
def test_the_steps_that_a_request_takes_in_a_store(guarded, serve, tmp_path, rules, steps):
    site = serve({"/robots.txt": rules})
    with CountingStore(tmp_path / "turns.db") as store:
        bot = guarded(store=store)
        assert [bot.get(site.url).result(30) for _ in range(3)] == [404] * 3
        assert store.steps == 3 * steps


def test_the_requests_in_a_queue_ask_the_store_nothing(make_guarded, serve, tmp_path):
    site = serve({"/robots.txt": RULES + b"Crawl-delay: 100"})
    with CountingStore(tmp_path / "turns.db") as store:
        bot = make_guarded("httpx async", store=store)
        requests = [bot.get(site.url) for _ in range(5)]
        until(lambda: any(request.done() for request in requests))
        time.sleep(DELAY)
        assert (sum(request.cancel() for request in requests), store.steps) == (4, 2)


@pytest.mark.parametrize("store", [None, "turns.db"])
def test_a_delay_past_max_delay_is_refused_while_the_first_is_under_way(
    guarded, serve, store, tmp_path
):
    site = serve({"/robots.txt": RULES + b"Crawl-delay: 3600"})
    bot = guarded(store=store and tmp_path / store)
    free = fill_pool(bot, site, 1)
    error = bot.get(site.url).exception(20)
    free()
    assert "in 3600.0 s, past max_delay" in str(error)


def test_a_task_that_is_cancelled_again_and_again_leaves_no_lease(make_guarded, serve, tmp_path):
    """anyio cancels like that, and so do the servers that are built on it."""

    class SlowStore(Store):
        def _transact(self, key, step):
            held.asked.set()
            held.release.wait(30)
            return super()._transact(key, step)

    async def give_up():
        task = asyncio.create_task(bot.client.get(site.url))
        await asyncio.to_thread(held.asked.wait, 30)
        for _ in range(5):
            task.cancel()
            await asyncio.sleep(0)
        held.release.set()
        await asyncio.wait([task])
        await asyncio.sleep(DELAY)

    site, held = serve({"/robots.txt": PACED}), Held(b"")
    with SlowStore(tmp_path / "turns.db") as store:
        bot = make_guarded("httpx async", store=store, max_wait=5)
        bot.call(give_up)
        assert bot.get(site.url).result(30) == 404 and len(site.arrivals) == 1


def test_a_429_for_robots_txt_pauses_no_page(guarded, serve):
    site, bot = serve({"/robots.txt": reply(429)}), guarded()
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
        (b"Crawl-delay: 3.5", {"min_delay": 4, "max_delay": 3}, 4),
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
