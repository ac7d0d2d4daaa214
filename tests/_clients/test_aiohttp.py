"""What is particular to the aiohttp middleware."""

# ruff: noqa: F401, F811 (a fixture is imported)

import asyncio

import pytest
from clients import make_guarded
from servers import Held, in_order, reply

from robotrules.fetch import AsyncRobots, Blocked

aiohttp = pytest.importorskip("aiohttp")

from aiohttp import web  # noqa: E402
from aiohttp.test_utils import TestServer as Server  # noqa: E402

from robotrules.compat.aiohttp import middleware  # noqa: E402

DELAY = 0.08
RULES = b"User-agent: *\nDisallow: /private\n"
PACED = RULES + b"Crawl-delay: %g" % DELAY


async def thrice(request, send):
    for _ in range(2):
        (await send(request)).release()
    return await send(request)


def get(url, middlewares, /, **options):
    async def crawl():
        async with (
            aiohttp.ClientSession(middlewares=middlewares) as session,
            session.get(url, **options) as response,
        ):
            return response.status

    return asyncio.run(crawl())


def test_aiohttps_own_retry_takes_a_turn(serve):
    site = serve({"/robots.txt": PACED, "/a": in_order(lambda handler: None, reply())})
    assert get(site.url + "/a", [middleware(AsyncRobots("MyBot"))]) == 200
    assert site.gaps[0] >= 0.95 * DELAY


def test_the_retries_of_a_middleware_take_turns(make_guarded, serve):
    site = serve({"/robots.txt": PACED})
    bot = make_guarded("aiohttp async", session={"middlewares": [thrice]})
    assert bot.get(site.url + "/a").result(30) == 404
    assert len(site.gaps) == 2 and min(site.gaps) >= 0.95 * DELAY


def test_a_later_middleware_signs_robots_txt_too(serve):
    async def sign(request, send):
        request.headers["Authorization"] = "signed"
        return await send(request)

    site = serve({})
    get(site.url, [middleware(AsyncRobots("MyBot")), sign])
    assert [headers["Authorization"] for _, headers in site.requests] == ["signed"] * 2


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_robots_txt_gets_the_proxy_auth_of_the_request(serve):
    site = serve({})
    proxy, guard = serve({site.url + "/robots.txt": RULES}), middleware(AsyncRobots("MyBot"))
    with pytest.raises(Blocked):
        get(site.url + "/private", [guard], proxy=proxy.url, proxy_auth=aiohttp.BasicAuth("a", "b"))
    assert proxy.requests[0][1]["Proxy-Authorization"] == "Basic YTpi"


def test_a_request_with_middlewares_of_its_own_needs_the_guard_among_them(serve):
    site, guard = serve({"/robots.txt": RULES}), middleware(AsyncRobots("MyBot"))
    with pytest.raises(Blocked):
        get(site.url + "/private", [], middlewares=[guard])
    assert get(site.url + "/private", [guard], middlewares=[]) == 404  # as the manual warns


def test_a_websocket_is_judged_as_a_page_and_works():
    async def echo(request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_str(await socket.receive_str())
        return socket

    async def robots_txt(request):
        return web.Response(body=PACED)

    async def talk():
        app = web.Application()
        app.add_routes([web.get("/robots.txt", robots_txt), web.get("/{any}", echo)])
        async with Server(app) as site, AsyncRobots("a").guard(aiohttp.ClientSession()) as session:
            with pytest.raises(Blocked):
                await session.ws_connect(f"ws://127.0.0.1:{site.port}/private")
            async with session.ws_connect(f"ws://127.0.0.1:{site.port}/a") as socket:
                await socket.send_str("hello")
                return await socket.receive_str()

    assert asyncio.run(talk()) == "hello"


def test_a_task_that_closes_its_session_harms_no_other(serve):
    held = Held(RULES)
    site, guard = serve({"/robots.txt": held}), middleware(AsyncRobots("MyBot"))

    async def get_one():
        async with aiohttp.ClientSession(middlewares=[guard]) as session:
            return (await session.get(site.url)).status

    async def crawl():
        first, second = asyncio.create_task(get_one()), asyncio.create_task(get_one())
        assert await asyncio.to_thread(held.asked.wait, 30)
        first.cancel()
        await asyncio.wait([first])
        held.release.set()
        return await second

    assert asyncio.run(crawl()) == 404


def test_an_aiohttp_without_the_name_that_we_need_is_refused_at_the_start():
    async def start():
        async with aiohttp.ClientSession() as session:
            del session._middlewares
            AsyncRobots("MyBot").guard(session)

    with pytest.raises(RuntimeError, match="upgrade robotrules"):
        asyncio.run(start())
