"""A client's own retries take turns, judged by the server's log."""

# ruff: noqa: F401, F811 (the fixtures are imported)

import io
import time

import pytest
from clients import guarded_httpx, make_guarded
from retrying import retrying_transport
from servers import Held, in_order, kept_alive, reply, until

from robotrules.fetch import TooSoon

DELAY = 0.04
LEAST_GAP = 0.95 * DELAY
PACED = b"User-agent: *\nCrawl-delay: %g" % DELAY


def cut(handler):
    handler.close_connection = True


@pytest.fixture(autouse=True)
def short_back_off(monkeypatch):
    monkeypatch.setattr("robotrules._pace.rules._FIRST_BACK_OFF", DELAY)
    monkeypatch.setattr("robotrules._pace.rules._LONGEST_BACK_OFF", DELAY)


@pytest.fixture
def retrying_httpx(guarded_httpx):
    def make(pool=100, between=None, **options):
        bot = guarded_httpx()
        limits = bot.library.Limits(max_connections=pool)
        transport = retrying_transport(bot, between, verify=False, limits=limits)
        return guarded_httpx(session={"transport": transport}, **options)

    return make


@pytest.mark.parametrize("pool", [1, 100])
def test_the_retries_of_an_httpx_transport_take_turns(retrying_httpx, serve, pool):
    site = serve({"/robots.txt": PACED, "/a": kept_alive(reply(500))})
    assert retrying_httpx(pool).get_all([site.url + "/a"] * 2) == [500] * 2
    assert len(site.arrivals) == 6 and min(site.gaps) >= LEAST_GAP


def test_the_retries_of_a_refused_burst_go_one_by_one_after_the_last_pause(retrying_httpx, serve):
    def refuse(lag, pause):
        def send(handler):
            until(lambda: len(site.arrivals) >= 3)
            time.sleep(lag)
            pauses.append(time.time() + pause)
            reply(429, Retry_After=pause)(handler)

        return send

    def slow(handler):
        time.sleep(DELAY)
        reply()(handler)

    pauses = []
    answers = refuse(0, 6 * DELAY), refuse(0, 6 * DELAY), refuse(DELAY, 8 * DELAY), slow
    site = serve({"/a": in_order(*answers)})
    assert retrying_httpx().get_all([site.url + "/a"] * 3) == [200] * 3
    assert site.arrivals[3] >= max(pauses) and min(site.gaps[3:]) >= DELAY + 0.8 * LEAST_GAP


def test_a_refusal_counts_while_the_transport_sleeps_before_its_retry(retrying_httpx, serve):
    def sleep():
        held.asked.set()
        held.release.wait(30)

    site, held = serve({"/a": reply(429, Retry_After=3600)}), Held(b"")
    bot = retrying_httpx(between=sleep)
    first = bot.get(site.url + "/a")
    assert held.asked.wait(30)
    second = bot.get(site.url + "/b").exception(20)
    held.release.set()
    assert (type(first.exception(30)), type(second), len(site.arrivals)) == (TooSoon, TooSoon, 1)


def test_the_retries_for_a_sitemap_take_turns(retrying_httpx, serve):
    sitemap = in_order(reply(500), reply(500), reply(200, b"<urlset></urlset>"))
    site, bot = serve({"/robots.txt": PACED, "/sitemap.xml": sitemap}), retrying_httpx()
    assert list(bot.call(bot.robots.sitemap_urls, site.url)) == []
    assert len(site.arrivals) == 3 and min(site.gaps) >= LEAST_GAP


@pytest.mark.parametrize("failure", [reply(500), reply(503), cut], ids=["500", "503", "cut"])
def test_urllib3_retries_in_turn_with_a_pool_of_one_and_sends_the_file_again(
    make_guarded, serve, failure
):
    def take_body(handler):
        bodies.append(handler.rfile.read(int(handler.headers["Content-Length"])))
        (failure if len(bodies) <= 3 else kept_alive(reply()))(handler)

    bodies, bot = [], make_guarded("requests")
    retries = pytest.importorskip("urllib3").Retry(3, status_forcelist=[500, 503])
    adapter = bot.library.adapters.HTTPAdapter(pool_maxsize=1, pool_block=True, max_retries=retries)
    bot.client.mount("http://", adapter)
    site = serve({"/robots.txt": PACED, "/a": take_body})
    requests = [bot.get(site.url + "/a", data=io.BytesIO(b"a file"), timeout=9) for _ in range(2)]
    assert [request.result(20) for request in requests] == [200] * 2
    assert bodies == [b"a file"] * 5 and min(site.gaps) >= LEAST_GAP


def test_urllib3_does_not_sit_out_a_pause_past_max_delay(make_guarded, serve):
    site, bot = serve({"/a": reply(429, Retry_After=3600)}), make_guarded("requests")
    bot.client.mount("http://", bot.library.adapters.HTTPAdapter(max_retries=3))
    error = bot.get(site.url + "/a").exception(20)
    assert type(error) is TooSoon and error.seconds > 3500 and len(site.arrivals) == 1


async def retry(request, send):
    """A middleware for aiohttp."""
    while (response := await send(request)).status == 500:
        response.release()
    return response


def test_aiohttp_retries_a_sitemap_in_turn(make_guarded, serve):
    sitemap = in_order(kept_alive(reply(500)), cut, reply(200, b"<urlset></urlset>"))
    site = serve({"/robots.txt": PACED, "/sitemap.xml": sitemap})
    bot = make_guarded("aiohttp async", session={"middlewares": [retry]})
    assert bot.call(bot.robots.sitemap_urls, site.url) == []
    assert len(site.arrivals) == 3 and min(site.gaps) >= LEAST_GAP


def test_aiohttp_and_a_middleware_retry_in_turn_with_a_pool_of_one(make_guarded, serve):
    # aiohttp itself retries when a connection that it has kept is cut.
    answers = in_order(kept_alive(reply(500)), cut, kept_alive(reply(500)), reply())
    site = serve({"/robots.txt": PACED, "/a": answers})
    bot = make_guarded("aiohttp async", pool=1, session={"middlewares": [retry]})
    assert bot.get_all([site.url + "/a"] * 2) == [200] * 2
    assert len(site.arrivals) == 5 and min(site.gaps) >= LEAST_GAP
