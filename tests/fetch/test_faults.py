"""Faults of ours are raised and not blamed on the site, and callers do not harm each other."""

# ruff: noqa: F401, F811 (the fixtures are imported)

import asyncio
import os
import select
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from clients import certificate, crawler, given_crawler, make_client, own_crawler
from servers import Held, Site, drip, moved, raw, reply, tunnel

from robotrules import Reason
from robotrules._clients import Downloader
from robotrules.fetch import AsyncRobots, Robots

httpx = pytest.importorskip("httpx")

RULES = b"User-agent: *\nDisallow: /private\n"
posix = pytest.mark.skipif(os.name != "posix", reason="needs fork, signals or rlimits")


@pytest.fixture
def closed_port():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{bound.getsockname()[1]}"


def run_python(code, *arguments):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    return result.stdout.split()


@pytest.mark.parametrize("kind", [Robots, AsyncRobots])
@pytest.mark.parametrize("client", ["http://proxy", object(), {}, httpx, httpx.Client])
def test_a_client_of_the_wrong_type_is_refused_at_once(kind, client):
    with pytest.raises(TypeError, match="takes an httpx"):
        kind("MyBot", client=client)


def test_a_client_of_the_other_class_is_refused_at_once(given_crawler):
    bot = given_crawler()
    with pytest.raises(TypeError, match=f"use {type(bot.robots).__name__}"):
        (Robots if bot.is_async else AsyncRobots)("MyBot", client=bot.client)


@pytest.mark.parametrize("name", ["min_delay", "max_delay", "timeout"])
@pytest.mark.parametrize("value", [-1, float("nan")])
def test_a_bad_number_is_refused(name, value):
    with pytest.raises(ValueError, match=name):
        Robots("MyBot", **{name: value})


@pytest.mark.parametrize(
    "settings",
    [
        {"no_proxy": "", "http_proxy": f"{start}127.0.0.1:x"}
        for start in ("socks5://", "http://", "")
    ],
)
def test_a_bad_proxy_setting_is_raised(own_crawler, serve, monkeypatch, settings):
    store = {}
    site, bot = serve({"/robots.txt": RULES}), own_crawler(store=store)
    with monkeypatch.context() as patch:
        for name, value in settings.items():
            patch.setenv(name, value)
        with pytest.raises(OSError, match="proxy settings"):
            bot.can_fetch(site.url + "/private")
    assert store == {}
    assert bot.verdicts(site) == (True, False)


def test_our_own_client_uses_the_environments_proxy(own_crawler, serve, certificate, monkeypatch):
    file, tls = certificate
    with Site({"/robots.txt": RULES}, tls) as secure:
        site, address = serve({}), f"127.0.0.1:{secure.server_port}"
        proxy = serve(
            {site.url + "/robots.txt": moved(secure.url + "/robots.txt"), address: tunnel}
        )
        monkeypatch.setenv("SSL_CERT_FILE", file)
        monkeypatch.setenv("no_proxy", "[::1],a.invalid")
        monkeypatch.setenv("all_proxy", proxy.url.replace("//", "//a:%62@"))
        for name in ("http_proxy", "https_proxy"):
            monkeypatch.setenv(name, "")
        assert own_crawler().verdicts(site) == (True, False)
        assert [headers["Proxy-Authorization"] for _, headers in proxy.requests] == [
            "Basic YTpi"
        ] * 2
        assert (site.requests, secure.requests[0][1]["Proxy-Authorization"]) == ([], None)
        del proxy.routes[address]
        assert "proxy answered 404" in own_crawler().outcome(secure.url).error


def test_the_environments_proxy_being_down_is_our_fault(
    own_crawler, serve, closed_port, monkeypatch
):
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("http_proxy", closed_port)
    with pytest.raises(OSError, match="proxy settings"):
        own_crawler().can_fetch(serve({}).url)


def test_the_callers_proxy_is_used_for_every_hop(given_crawler, serve):
    site, other = serve({}), serve({})
    proxy = serve({site.url + "/robots.txt": moved(other.url + "/r"), other.url + "/r": RULES})
    assert given_crawler(proxy=proxy.url).verdicts(site) == (True, False)
    assert site.requests == other.requests == []


def test_a_proxy_that_is_down_is_our_fault(given_crawler, serve, closed_port):
    with pytest.raises(OSError, match="proxy settings"):
        given_crawler(proxy=closed_port).can_fetch(serve({}).url)


def test_a_site_that_is_down_is_unreachable(crawler, closed_port):
    assert crawler().decide(closed_port).reason is Reason.UNREACHABLE


@pytest.mark.parametrize("host", ["unknown.invalid", "999.1.1.1", "xn--a.invalid"])
def test_a_host_that_does_not_exist_is_unreachable(crawler, monkeypatch, host):
    def unknown(*_, **__):
        raise socket.gaierror(socket.EAI_NONAME, "no such name")

    monkeypatch.setattr("socket.getaddrinfo", unknown)
    assert crawler().decide(f"http://{host}/").reason is Reason.UNREACHABLE


def test_the_callers_certificates_are_used(given_crawler, certificate):
    file, tls = certificate
    with Site({"/robots.txt": RULES}, tls) as site:
        assert given_crawler(ca=file).verdicts(site) == (True, False)
        assert "certificate" in given_crawler().outcome(site.url).error.lower()


def test_our_own_client_trusts_what_the_environment_says_now(own_crawler, certificate, monkeypatch):
    file, tls = certificate
    with Site({"/robots.txt": RULES}, tls) as site:
        assert own_crawler().verdicts(site) == (False, False)
        monkeypatch.setenv("SSL_CERT_FILE", file)
        assert own_crawler().verdicts(site) == (True, False)


def test_a_missing_certificate_file_is_our_fault(own_crawler, closed_port, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    with pytest.raises(OSError, match="SSL_CERT_FILE"):
        own_crawler().can_fetch(closed_port.replace("http", "https"))


def test_a_cut_body_opens_nothing_however_its_length_is_stated(crawler, serve):
    site, bot = serve({}), crawler()
    for head in (
        b"Content-Length: 0\r\nContent-Length: 33",
        b"Content-Length: 33, 33",
        b"Content-Length: 33x",
        b"Content-Length: -1",
        b"Server: a\r\r\nContent-Length: 33",
        b"Transfer-Encoding: chunked ",
        b"Transfer-Encoding: identity, chunked",
    ):
        chunk_size = b"21\r\n" if b"chunked" in head else b""
        answer = b"HTTP/1.1 200 OK\r\n%s\r\n\r\n%s%s" % (head, chunk_size, RULES[:14])
        site.routes["/robots.txt"] = raw(answer)
        assert bot.read(site.url + "/robots.txt").reason is Reason.UNREACHABLE, head


@pytest.mark.parametrize(
    "rest",
    [
        b"Content-Length: 33\r\nContent-Length: 33\r\n\r\n" + RULES,
        b"Transfer-Encoding: chunked \r\n\r\n21\r\n" + RULES + b"\r\n0\r\n\r\n",
    ],
    ids=["a repeated length", "a space after chunked"],
)
def test_our_own_client_reads_an_untidy_head(own_crawler, serve, rest):
    site = serve({"/robots.txt": raw(b"HTTP/1.1 200 OK\r\n" + rest)})
    assert own_crawler().outcome(site.url).body == RULES


def test_no_proxy_takes_an_ipv6_address_without_brackets(closed_port, monkeypatch):
    def unknown(host, *_, **__):
        asked.append(host)
        raise socket.gaierror(socket.EAI_NONAME, "no such name")

    asked = []
    monkeypatch.setattr("socket.getaddrinfo", unknown)
    monkeypatch.setenv("no_proxy", "localhost,::1")
    monkeypatch.setenv("http_proxy", closed_port)
    assert (Robots("MyBot").can_fetch("http://[::1]/"), asked) == (False, ["::1"])


def test_a_mocked_timeout_is_the_sites_fault(monkeypatch):
    def time_out(*_):
        raise httpx.ReadTimeout("slow")

    monkeypatch.setattr(httpx.HTTPTransport, "handle_request", time_out)
    with httpx.Client() as client:
        decision = Robots("MyBot", client=client).decide("http://a.invalid/")
    assert decision.reason is Reason.UNREACHABLE


def test_tls_that_breaks_after_the_handshake_is_unreachable(given_crawler, certificate):
    def garble(handler):
        os.write(handler.connection.fileno(), b"\x17\x03\x03\x00\x20" + bytes(32))

    file, tls = certificate
    with Site({"/robots.txt": garble}, tls) as site:
        assert given_crawler(ca=file).decide(site.url).reason is Reason.UNREACHABLE
        assert site.requests


def test_a_silent_tls_server_is_hung_up_on(crawler):
    def reaches_end(connection):
        while connection.recv(4096):
            pass
        return True

    with socket.create_server(("127.0.0.1", 0)) as server:
        for timeout in (0.15, 1, 10):  # a busy machine may need longer to connect at all
            bot = crawler(timeout=timeout)
            outcome = bot.outcome(f"https://127.0.0.1:{server.getsockname()[1]}")
            assert outcome.error == f"no whole answer within {timeout} s"
            if select.select([server], [], [], 0)[0]:
                break
        with server.accept()[0] as connection:
            connection.settimeout(30)
            assert bot.finish(asyncio.to_thread(reaches_end, connection))


@pytest.mark.parametrize(
    ("route", "verdicts"),
    [(reply(404), (True, True)), (moved("/r"), (True, False)), (reply(503), (False, False))],
)
def test_a_client_that_raises_for_a_status_changes_nothing(given_crawler, serve, route, verdicts):
    site, bot = serve({"/robots.txt": route, "/r": RULES}), given_crawler(strict=True)
    assert (bot.verdicts(site), bot.outcome(site.url).error) == (verdicts, None)


def test_a_full_pool_is_our_fault(serve):
    busy, site = serve({"/": b"unread"}), serve({"/robots.txt": RULES})
    with httpx.Client(limits=httpx.Limits(max_connections=1)) as client:
        robots = Robots("MyBot", client=client, timeout=1.5)
        with client.stream("GET", busy.url), pytest.raises(OSError, match="PoolTimeout"):
            robots.can_fetch(site.url)
        assert robots.can_fetch(site.url)


def test_a_full_aiohttp_pool_is_our_fault(serve):
    aiohttp = pytest.importorskip("aiohttp")
    busy = serve({"/": drip(b"HTTP/1.1 200 OK\r\n\r\n", b"a", 0.1)})
    site = serve({"/robots.txt": RULES})

    async def crawl():
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=1)) as session:
            robots = AsyncRobots("MyBot", client=session, timeout=1.5)
            async with session.get(busy.url):
                with pytest.raises(OSError, match="pool of connections is full"):
                    await robots.can_fetch(site.url)
            assert await robots.can_fetch(site.url)

    asyncio.run(crawl())


@pytest.mark.parametrize("kind", ["httpx async", "httpx2 async", "aiohttp async"])
def test_closing_the_client_during_a_fetch_is_our_fault(serve, kind):
    held, store = Held(RULES), {}
    site = serve({"/robots.txt": held})

    async def crawl():
        async with await make_client(kind, None, None, None, False) as client:
            robots = AsyncRobots("MyBot", client=client, store=store)
            caller = asyncio.create_task(robots.can_fetch(site.url))
            assert await asyncio.to_thread(held.asked.wait, 30)
        with pytest.raises(OSError, match="the HTTP client"):
            await caller
        held.release.set()

    asyncio.run(crawl())
    assert store == {}


def test_a_pooled_connection_is_left_open_when_a_hook_raises(serve):
    def check(response):
        response.read()
        streams.append(response.extensions["network_stream"])
        response.raise_for_status()

    def keep_alive(handler):
        handler.protocol_version, handler.close_connection = "HTTP/1.1", False
        reply(404)(handler)

    site, streams = serve({"/robots.txt": keep_alive}), []
    with httpx.Client(event_hooks={"response": [check]}) as client:
        assert Robots("MyBot", client=client).can_fetch(site.url)
        assert not streams[0].get_extra_info("is_readable")  # as it is once it is shut down


@pytest.mark.parametrize("url", [b"http://127.0.0.1/", httpx.URL("http://127.0.0.1/"), None])
def test_a_url_of_the_wrong_type_names_the_fix(own_crawler, url):
    with pytest.raises(TypeError, match=r"url must be a str.*pass"):
        own_crawler().can_fetch(url)


@pytest.mark.parametrize("options", [{"user_agent": ""}, {"user_agent": "é"}, {"timeout": 0}])
def test_the_commands_downloader_refuses_bad_settings(options):
    with pytest.raises(ValueError, match=r"User-Agent is one line|timeout must be"):
        Downloader(**options)


def test_a_policy_of_the_wrong_type_is_refused_at_once():
    with pytest.raises(TypeError, match="must be a Policy, not dict"):
        Robots("MyBot", policy={})


@posix
def test_a_lack_of_file_descriptors_is_raised_and_not_remembered(crawler, serve):
    import resource

    site, bot = serve({"/robots.txt": RULES}), crawler()
    bot.can_fetch(serve({}).url)  # whatever is imported on first use
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
    try:
        bot.can_fetch(site.url)
    except OSError as error:
        message = str(error)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert "Too many open files" in message
    assert bot.verdicts(site) == (True, False)


def test_slow_names_hold_up_neither_a_healthy_origin_nor_the_store(serve, monkeypatch, tmp_path):
    site = serve({"/robots.txt": RULES})
    look_up, release, stuck = socket.getaddrinfo, threading.Event(), []

    def slow_look_up(host, *arguments, **options):
        if "slow" in str(host):
            stuck.append(host)
            release.wait(60)
            raise socket.gaierror(socket.EAI_AGAIN, "no answer")
        return look_up("127.0.0.1", *arguments, **options)

    async def crawl():
        async with AsyncRobots("MyBot", store=tmp_path / "db", timeout=30) as robots:
            slow = asyncio.gather(*(robots.can_fetch(f"http://slow{n}.invalid") for n in range(40)))
            try:
                async with asyncio.timeout(30):
                    while len(stuck) < 40:
                        await asyncio.sleep(0.01)
                assert await robots.can_fetch(f"http://healthy.invalid:{site.server_port}")
            finally:
                release.set()
            assert not any(await slow)

    monkeypatch.setattr("socket.getaddrinfo", slow_look_up)
    asyncio.run(crawl())


def test_closing_does_not_cancel_the_callers(serve):
    held = Held(RULES)
    site = serve({"/robots.txt": held})

    async def crawl():
        robots = AsyncRobots("MyBot")
        caller = asyncio.create_task(robots.can_fetch(site.url))
        assert await asyncio.to_thread(held.asked.wait, 30)
        await robots.aclose()
        with pytest.raises(RuntimeError, match="was closed"):
            await caller
        held.release.set()
        assert await robots.can_fetch(site.url)

    asyncio.run(crawl())


def test_one_async_instance_serves_one_loop_after_another(serve):
    async def ask(robots, sites):
        return await asyncio.gather(*(robots.can_fetch(site.url) for site in sites))

    robots = AsyncRobots("MyBot")
    for _ in range(2):
        assert asyncio.run(ask(robots, [serve({}) for _ in range(3)])) == [True] * 3


@posix
def test_ctrl_c_is_raised_in_one_thread_only(serve):
    held = Held(RULES)
    site, robots = serve({"/robots.txt": held}), Robots("MyBot")

    def join_then_interrupt():
        held.asked.wait(30)
        main = threading.main_thread().ident
        threading.Timer(0.2, signal.pthread_kill, [main, signal.SIGINT]).start()
        return robots.decide(site.url + "/private").reason

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(join_then_interrupt)
        with pytest.raises(KeyboardInterrupt):
            robots.can_fetch(site.url)
        signal.signal(signal.SIGINT, handler)
        held.release.set()
        assert other.result() is Reason.RULE


@posix
def test_a_child_forked_during_a_fetch_fetches_for_itself(tmp_path):
    code = f"""
import os, signal, sys, threading
sys.path.insert(0, {os.path.dirname(os.path.dirname(__file__))!r})
from servers import Held, Site
from robotrules.fetch import Robots
held = Held({RULES!r})
site, robots = Site({{"/robots.txt": held}}), Robots("MyBot", store=sys.argv[1])
thread = threading.Thread(target=robots.wait, args=[site.url])
thread.start()
held.asked.wait(30)
if os.fork() == 0:
    signal.alarm(30)
    print(robots.decide(site.url + "/private").reason.value, flush=True)
    robots.wait(site.url)
    robots.close()
    os._exit(0)
held.release.set()
thread.join()
print(os.wait()[1], robots.can_fetch(site.url))
"""
    assert run_python(code, tmp_path / "db") == ["rule", "0", "True"]
