"""The guards, in real crawls: what they stop, and how they ask for robots.txt."""

# ruff: noqa: F401, F811 (the fixtures are imported)

import asyncio
import inspect
import logging
import pickle
import ssl
from base64 import b64encode
from urllib.parse import urlparse

import pytest
from clients import certificate, guarded, guarded_httpx, make_guarded, own_crawler
from servers import Site, moved, reply

from robotrules import Reason
from robotrules._clients.httpx import _warn_once_of_proxy
from robotrules.fetch import AsyncRobots, Blocked, Robots, Unreachable

httpx = pytest.importorskip("httpx")

RULES = b"User-agent: *\nDisallow: /private\n"
PATHS = ["/a", "/private", "/to-private", "/to-b", "/c"]
either_client = pytest.mark.parametrize(
    "shared", [False, True], ids=["no client given", "the guarded client"]
)


def only_with(name, value):
    """A robots.txt that a request gets only with this header. Any other finds no file."""
    return lambda handler: reply(200 if value in handler.headers.get(name, "") else 401, RULES)(
        handler
    )


def trusting(file):
    return ssl.create_default_context(cafile=file)


@either_client
def test_a_guarded_crawl_requests_nothing_barred(guarded, serve, shared):
    site = serve(
        {
            "/robots.txt": moved("/private/rules"),
            "/private/rules": RULES,
            "/to-private": moved("/private/new"),
            "/to-b": moved("/b"),
        }
    )
    results = guarded(shared=shared).get_all([site.url + path for path in PATHS])
    barred = [result == 404 or result.url.removeprefix(site.url) for result in results]
    assert barred == [True, "/private", "/private/new", True, True]
    assert (type(results[2]), results[2].decision.rule.line) == (Blocked, 2)
    assert site.paths[:2] == ["/robots.txt", "/private/rules"]
    assert sorted(site.paths[2:]) == ["/a", "/b", "/c", "/to-b", "/to-private"]


def test_a_guard_that_the_caller_extends_is_called(guarded, serve):
    def guard(request):
        if str(request.url).endswith("/listed"):
            raise LookupError
        return type(bot.robots).guard(bot.robots, request)

    site, bot = serve({"/robots.txt": RULES}), guarded()
    bot.robots.guard = guard
    if bot.kind.startswith("httpx"):
        bot.client.event_hooks = bot.robots.hooks
    results = bot.get_all([site.url + path for path in ("/a", "/listed", "/private")])
    assert list(map(type, results)) == [int, LookupError, Blocked]


def test_a_site_that_is_down_says_when_to_ask_again(guarded, serve):
    other = serve({"/robots.txt": reply(503, Retry_After=120)})
    site = serve({"/": moved(other.url + "/a")})
    (error,) = guarded(clock=lambda: 0).get_all([site.url + "/"])
    error = pickle.loads(pickle.dumps(error))
    assert (type(error), error.seconds, error.url) == (Unreachable, 120, other.url + "/a")
    assert isinstance(error, Blocked) and str(error).endswith("ask again in 120 s")
    assert (error.decision.reason, other.paths) == (Reason.UNREACHABLE, ["/robots.txt"])


@either_client
@pytest.mark.parametrize("name", ["Authorization", "Cookie", "X-Key", "Host", "User-Agent"])
def test_robots_txt_gets_the_headers_of_the_request(guarded, serve, shared, name):
    site = serve({"/robots.txt": only_with(name, "a=b")})
    headers = {name: "a=b", "Range": "bytes=0-1", "Accept": "image/png"}
    error = guarded(shared=shared).get(site.url + "/private", headers=headers).exception()
    ((_, sent),) = site.requests
    assert (type(error), sent["Range"], sent["Accept"]) == (Blocked, None, "*/*")


def test_robots_txt_gets_the_password_in_the_url(guarded, serve):
    site = serve({"/robots.txt": only_with("Authorization", b64encode(b"a:secret").decode())})
    (error,) = guarded().get_all([site.url.replace("//", "//a:secret@") + "/private"])
    assert type(error) is Blocked
    assert "secret" not in f"{error} {error!r}"


def test_a_given_user_agent_wins_and_a_librarys_default_does_not(guarded, serve):
    first, second = serve({}), serve({})
    guarded().get(first.url).result()
    guarded(user_agent="Given").get(second.url, headers={"User-Agent": "Page"}).result()
    assert [site.requests[0][1]["User-Agent"] for site in (first, second)] == ["MyBot", "Given"]


@either_client
def test_no_secret_reaches_another_origin_the_store_or_the_log(guarded, serve, shared, caplog):
    caplog.set_level(logging.DEBUG, "robotrules")
    other, store = serve({"/r": RULES}), {}
    site = serve({"/robots.txt": moved(other.url + "/r")})
    headers = {"Authorization": "Bearer secret", "Cookie": "a=secret", "X-Key": "secret"}
    request = guarded(shared=shared, store=store).get(site.url + "/private", headers=headers)
    assert type(request.exception()) is Blocked
    assert str(site.requests[0][1]).count("secret") == 3
    assert "secret" not in f"{other.requests[0][1]} {store} {caplog.text}"


def test_the_origin_that_a_page_redirects_to_gets_no_credentials(guarded, serve):
    other = serve({})
    site = serve({"/": moved(other.url + "/a")})
    bot = guarded(shared=True)
    bot.client.headers["Authorization"] = "Bearer secret"
    if bot.kind != "aiohttp async":
        bot.client.params = {"key": "secret"}
        site.routes["/?key=secret"] = site.routes["/"]
    assert bot.get(site.url + "/").result() == 404
    assert [headers["Authorization"] for _, headers in site.requests] == ["Bearer secret"] * 2
    assert other.paths == ["/robots.txt", "/a"]
    assert "secret" not in "".join(str(headers) for _, headers in other.requests)


def test_httpx_answers_a_digest_challenge_for_robots_txt(guarded_httpx, serve):
    def robots_txt(handler):
        if 'uri="/robots.txt"' in handler.headers.get("Authorization", ""):
            reply(200, RULES)(handler)
        else:
            reply(401, WWW_Authenticate='Digest realm="a", nonce="b"')(handler)

    site, bot = serve({"/robots.txt": robots_txt}), guarded_httpx(shared=True)
    bot.client.auth = bot.library.DigestAuth("a", "b")
    assert type(bot.get(site.url + "/private").exception()) is Blocked


@pytest.mark.parametrize("given", ["none", "the same", "another"])
@pytest.mark.parametrize("kind", ["requests", "aiohttp async"])
def test_robots_txt_goes_through_the_proxy_of_the_request(make_guarded, serve, kind, given):
    site, other = serve({}), serve({})
    proxy = serve({site.url + "/robots.txt": moved(other.url + "/r"), other.url + "/r": RULES})
    bot = make_guarded(kind, shared=given == "the same")
    if given == "another":
        bot.robots.__setstate__({**bot.robots.__getstate__(), "client": make_guarded(kind).client})
    address = proxy.url.replace("//", "//a:b@")
    options = {"proxies": {"http": address}} if kind == "requests" else {"proxy": address}
    assert type(bot.get(site.url + "/private", **options).exception()) is Blocked
    assert site.requests == other.requests == []
    assert [headers["Proxy-Authorization"] for _, headers in proxy.requests] == ["Basic YTpi"] * 2


@pytest.mark.parametrize("kind", ["requests", "aiohttp async"])
def test_a_proxy_that_refuses_gives_away_no_password(make_guarded, serve, kind, caplog):
    site, proxy, store = serve({}), serve({}), {}  # it knows no CONNECT
    address = proxy.url.replace("//", "//a:secret@")
    options = {"proxies": {"https": address}} if kind == "requests" else {"proxy": address}
    bot = make_guarded(kind, store=store)
    if kind == "requests":
        bot.client.params = {"key": "secret"}
    error = bot.get(site.url.replace("http", "https"), **options).exception()
    assert (type(error), len(store)) == (Unreachable, 1)
    assert "secret" not in f"{error.decision.cause} {store} {caplog.text}"


@pytest.mark.parametrize("kind", ["requests", "aiohttp async"])
def test_robots_txt_trusts_what_the_request_trusts(make_guarded, certificate, kind):
    file, tls = certificate
    options = {"verify": file} if kind == "requests" else {"ssl": trusting(file)}
    with Site({"/robots.txt": RULES}, tls) as site:
        assert type(make_guarded(kind).get(site.url + "/private", **options).exception()) is Blocked
        assert type(make_guarded(kind).get(site.url + "/private").exception()) is Unreachable


@pytest.mark.parametrize("kind", ["httpx", "httpx async", "aiohttp async"])
def test_robots_txt_asks_for_the_server_name_of_the_request(make_guarded, certificate, kind):
    file, tls = certificate
    names = []
    tls.sni_callback = lambda _, name, __: names.append(name)
    if kind == "aiohttp async":
        bot, options = make_guarded(kind), {"ssl": trusting(file), "server_hostname": "site.test"}
    else:
        bot = make_guarded(kind, shared=True, session={"verify": trusting(file)})
        options = {"extensions": {"sni_hostname": "site.test"}}
    with Site({"/robots.txt": RULES}, tls) as site:
        assert type(bot.get(site.url + "/private", **options).exception()) is Blocked
    assert names == ["site.test"]


@either_client
def test_an_httpx_proxy_that_robots_txt_goes_past_is_named(
    guarded_httpx, serve, shared, caplog, monkeypatch
):
    monkeypatch.setattr("robotrules._clients.httpx.getproxies", dict)
    _warn_once_of_proxy.cache_clear()
    site, proxy = serve({}), serve({})
    bot = guarded_httpx(shared=shared, session={"proxy": proxy.url})
    assert bot.get_all([site.url + "/a"]) + bot.get_all([site.url + "/b"]) == [404] * 2
    assert caplog.text.count("as client=") == len(site.requests) == (not shared)


def test_the_callers_trace_sees_each_hop_once(guarded_httpx, serve):
    async def async_trace(event, _):
        events.append(event)

    site, bot, events = serve({"/a": moved("/b")}), guarded_httpx(), []
    trace = async_trace if bot.is_async else lambda event, _: events.append(event)
    assert bot.get(site.url + "/a", extensions={"trace": trace}).result() == 404
    assert events.count("http11.send_request_headers.started") == 2


def test_blocked_can_be_pickled_and_shows_no_password(serve):
    site = serve({"/robots.txt": RULES})
    with pytest.raises(Blocked) as caught:
        Robots("MyBot").guard(httpx.Request("GET", site.url.replace("//", "//a:b@") + "/private"))
    error = pickle.loads(pickle.dumps(caught.value))
    assert str(error).startswith(f"{site.url}: /private is blocked by line 2")


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
def test_an_async_guard_on_a_blocking_client_lets_nothing_through(serve):
    site = serve({})
    client = httpx.Client(event_hooks={"request": [AsyncRobots("MyBot").guard]})
    with client, pytest.raises(RuntimeError, match="async request with a sync Client"):
        client.get(site.url)
    assert site.requests == []


def test_the_adapters_refuse_the_other_class():
    with pytest.raises(TypeError, match="takes a Robots"):
        pytest.importorskip("requests")
        from robotrules.compat.requests import RobotsAdapter

        RobotsAdapter(AsyncRobots("MyBot"))
    with pytest.raises(TypeError, match="takes an AsyncRobots"):
        pytest.importorskip("aiohttp")
        from robotrules.compat.aiohttp import middleware

        middleware(Robots("MyBot"))


@pytest.mark.parametrize("hook", ["guard", "observe", "guard in a thread"])
def test_a_blocking_hook_on_an_async_client_names_the_fix(serve, hook):
    site, robots = serve({}), Robots("MyBot")
    hooks = {
        "guard": {"request": [robots.guard]},
        "observe": {"response": [robots.observe]},
        "guard in a thread": {
            "request": [lambda request: asyncio.to_thread(robots.guard, request)]
        },
    }

    async def crawl():
        async with httpx.AsyncClient(event_hooks=hooks[hook]) as client:
            await client.get(site.url + "/a")

    with pytest.raises(TypeError, match="use AsyncRobots"):
        asyncio.run(crawl())
    assert ("/a" in site.paths) == (hook == "observe")


def test_a_blocking_client_may_be_used_inside_a_coroutine(serve):
    async def crawl():
        with httpx.Client(event_hooks=Robots("MyBot").hooks) as client:
            return client.get(serve({}).url).status_code

    assert asyncio.run(crawl()) == 404


@pytest.mark.parametrize("url", ["http://127.0.0.1/", httpx.URL("http://127.0.0.1/")])
def test_a_url_in_place_of_a_request_or_a_response_names_the_fix(own_crawler, url):
    with pytest.raises(TypeError, match=r"call can_fetch\(url\) and then wait"):
        own_crawler().guard(url)
    with pytest.raises(TypeError, match=r"call pause\(url, seconds\)"):
        own_crawler().observe(url)


@pytest.mark.parametrize("method", ["can_fetch", "decide", "wait", "reserve", "forget", "read"])
def test_a_urlparse_result_names_the_fix(own_crawler, method):
    with pytest.raises(TypeError, match=r"\.geturl\(\)"):
        getattr(own_crawler(), method)(urlparse("http://127.0.0.1/"))


def test_both_classes_take_the_same_settings():
    assert inspect.signature(Robots) == inspect.signature(AsyncRobots)


def test_a_guard_leaves_the_pace_to_a_subclass_that_overrides_wait(serve):
    site, waited = serve({"/robots.txt": b"User-agent: *\nDisallow: /no", "/a": b""}), []

    class Own(Robots):
        def wait(self, url):
            waited.append(url)
            super().wait(url)

    class AsyncOwn(AsyncRobots):
        async def wait(self, url):
            await super().wait(url)
            waited.append(url)

    async def get():
        async with AsyncOwn("MyBot") as bot, httpx.AsyncClient(event_hooks=bot.hooks) as client:
            await client.get(site.url + "/a")

    with Own("MyBot") as bot, httpx.Client(event_hooks=bot.hooks) as client:
        client.get(site.url + "/a")
        with pytest.raises(Blocked):
            client.get(site.url + "/no")
    asyncio.run(get())
    assert waited == [site.url + "/a"] * 2
    assert site.paths == ["/robots.txt", "/a"] * 2
