"""The guards, in real crawls: what they stop, and how they ask for robots.txt."""

# ruff: noqa: F401, F811 (the fixtures are imported)

import asyncio
import inspect
import logging
import pickle
import ssl
import time
from base64 import b64encode
from urllib.parse import urlparse

import pytest
from clients import certificate, guarded, guarded_httpx, make_guarded, own_crawler
from servers import Held, Site, moved, raw, reply, until

from robotrules import Reason
from robotrules.fetch import AsyncRobots, Blocked, Robots, Unreachable

httpx = pytest.importorskip("httpx")

RULES = b"User-agent: *\nDisallow: /private\n"
PATHS = ["/a", "/private", "/to-private", "/to-b", "/c"]


def only_with(name, value):
    """A robots.txt that a request gets only with this header. Any other finds no file."""
    return lambda handler: reply(200 if value in handler.headers.get(name, "") else 401, RULES)(
        handler
    )


def trusting(file):
    return ssl.create_default_context(cafile=file)


def test_a_guarded_crawl_requests_nothing_barred(guarded, serve):
    site = serve(
        {
            "/robots.txt": moved("/private/rules"),
            "/private/rules": RULES,
            "/to-private": moved("/private/new"),
            "/to-b": moved("/b"),
        }
    )
    results = guarded().get_all([site.url + path for path in PATHS])
    barred = [result == 404 or result.url.removeprefix(site.url) for result in results]
    assert barred == [True, "/private", "/private/new", True, True]
    assert (type(results[2]), results[2].decision.rule.line) == (Blocked, 2)
    assert site.paths[:2] == ["/robots.txt", "/private/rules"]
    assert sorted(site.paths[2:]) == ["/a", "/b", "/c", "/to-b", "/to-private"]


def test_a_site_that_is_down_says_when_to_ask_again(guarded, serve):
    other = serve({"/robots.txt": reply(503, Retry_After=120)})
    site = serve({"/": moved(other.url + "/a")})
    (error,) = guarded(clock=lambda: 0).get_all([site.url + "/"])
    error = pickle.loads(pickle.dumps(error))
    assert (type(error), error.seconds, error.url) == (Unreachable, 120, other.url + "/a")
    assert isinstance(error, Blocked) and str(error).endswith("ask again in 120 s")
    assert (error.decision.reason, other.paths) == (Reason.UNREACHABLE, ["/robots.txt"])


@pytest.mark.parametrize("name", ["Authorization", "Cookie", "X-Key", "Host", "User-Agent"])
def test_robots_txt_gets_the_headers_of_the_request(guarded, serve, name):
    site = serve({"/robots.txt": only_with(name, "a=b")})
    headers = {name: "a=b", "Range": "bytes=0-1", "Accept": "image/png"}
    error = guarded().get(site.url + "/private", headers=headers).exception()
    ((_, sent),) = site.requests
    assert (type(error), sent["Range"], sent["Accept"]) == (Blocked, None, "*/*")


def test_robots_txt_gets_the_password_in_the_url(guarded, serve):
    site = serve({"/robots.txt": only_with("Authorization", b64encode(b"a:secret").decode())})
    (error,) = guarded().get_all([site.url.replace("//", "//a:secret@") + "/private"])
    assert type(error) is Blocked
    assert "secret" not in f"{error} {error!r}"


def test_a_librarys_user_agent_gives_way_to_ours_and_the_callers_does_not(guarded, serve):
    first, second, third = sites = [serve({}) for _ in range(3)]
    guarded().get(first.url).result()
    guarded(user_agent="Given").get(second.url, headers={"User-Agent": "Page"}).result()
    guarded(session={"headers": {"User-Agent": "Own"}}).get(third.url).result()
    names = [[headers["User-Agent"] for _, headers in site.requests] for site in sites]
    assert names == [["MyBot", "MyBot"], ["Given", "Page"], ["Own", "Own"]]


@pytest.mark.parametrize("status", [400, 401, 403, 431])
@pytest.mark.parametrize("name", ["Authorization", "Cookie", "X-Key"])
def test_one_requests_stale_password_opens_the_site_for_nobody(guarded, serve, name, status):
    site = serve({"/robots.txt": lambda h: reply(status if h.headers[name] else 200, RULES)(h)})
    bot = guarded(store=(store := {}))
    assert type(bot.get(site.url + "/private", headers={name: "a=b"}).exception()) is Blocked
    assert not Robots("MyBot", store=store).can_fetch(site.url + "/private")
    assert [headers[name] for _, headers in site.requests] == ["a=b", None]


def test_a_stale_password_in_the_url_opens_nothing(guarded, serve):
    site = serve({})
    site.routes["/robots.txt"] = lambda h: reply(401 if h.headers["Authorization"] else 200, RULES)(
        h
    )
    (error,) = guarded().get_all([site.url.replace("//", "//a:stale@") + "/private"])
    assert type(error) is Blocked


def test_a_refusal_without_credentials_is_not_asked_for_again(guarded, serve):
    site = serve({"/robots.txt": reply(403)})
    assert (guarded().get_all([site.url + "/a"]), site.paths) == ([404], ["/robots.txt", "/a"])


def test_no_secret_reaches_another_origin_the_store_or_the_log(guarded, serve, caplog):
    caplog.set_level(logging.DEBUG, "robotrules")
    other, store = serve({"/r": RULES}), {}
    site = serve({"/robots.txt": moved(other.url + "/r")})
    headers = {"Authorization": "Bearer secret", "Cookie": "a=secret", "X-Key": "secret"}
    request = guarded(store=store).get(site.url + "/private", headers=headers)
    assert type(request.exception()) is Blocked
    assert str(site.requests[0][1]).count("secret") == 3
    assert "secret" not in f"{other.requests[0][1]} {store} {caplog.text}"


def test_the_origin_that_a_page_redirects_to_gets_no_credentials(guarded, serve):
    other = serve({})
    site = serve({"/": moved(other.url + "/a")})
    bot = guarded()
    bot.client.headers["Authorization"] = "Bearer secret"
    if bot.kind != "aiohttp async":
        bot.client.params = {"key": "secret"}
        site.routes["/?key=secret"] = site.routes["/"]
    assert bot.get(site.url + "/").result() == 404
    assert [headers["Authorization"] for _, headers in site.requests] == ["Bearer secret"] * 2
    assert other.paths == ["/robots.txt", "/a"]
    assert "secret" not in "".join(str(headers) for _, headers in other.requests)


def test_a_clients_host_header_is_not_for_another_origin(guarded, serve):
    other = serve({})
    site, bot = serve({"/robots.txt": moved(other.url)}), guarded()
    bot.client.headers["Host"] = "site.test"
    bot.get(site.url).result()
    assert other.requests[0][1]["Host"] == other.url.removeprefix("http://")


def test_httpx_is_judged_by_the_target_that_it_sends(guarded_httpx, serve):
    site = serve({"/robots.txt": RULES})
    request = guarded_httpx().get(site.url + "/a", extensions={"target": b"/private"})
    assert (type(request.exception()), site.paths) == (Blocked, ["/robots.txt"])


def test_observe_takes_the_longest_of_two_retry_after_headers(guarded, serve):
    head = b"HTTP/1.1 429 Busy\r\nRetry-After: 1\r\nRetry-After: 50\r\nContent-Length: 0\r\n\r\n"
    site, bot = serve({"/": raw(head)}), guarded()
    robots = Robots("MyBot", clock=lambda: 0)
    robots.observe(bot.call(bot.client.get, site.url))
    assert robots.reserve(site.url) == 50


def test_httpx_answers_a_digest_challenge_for_robots_txt(guarded_httpx, serve):
    def robots_txt(handler):
        if 'uri="/robots.txt"' in handler.headers.get("Authorization", ""):
            reply(200, RULES)(handler)
        else:
            reply(401, WWW_Authenticate='Digest realm="a", nonce="b"')(handler)

    site, bot = serve({"/robots.txt": robots_txt}), guarded_httpx()
    bot.client.auth = bot.library.DigestAuth("a", "b")
    assert type(bot.get(site.url + "/private").exception()) is Blocked


@pytest.mark.parametrize("kind", ["requests", "aiohttp async"])
def test_robots_txt_goes_through_the_proxy_of_the_request(make_guarded, serve, kind):
    site, other = serve({}), serve({})
    proxy = serve({site.url + "/robots.txt": moved(other.url + "/r"), other.url + "/r": RULES})
    bot = make_guarded(kind, client=make_guarded(kind).client)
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
        bot = make_guarded(kind, session={"verify": trusting(file)})
        options = {"extensions": {"sni_hostname": "site.test"}}
    with Site({"/robots.txt": RULES}, tls) as site:
        assert type(bot.get(site.url + "/private", **options).exception()) is Blocked
    assert names == ["site.test"]


def test_all_goes_through_the_proxy_of_the_guarded_client(guarded, serve):
    """That holds for `can_fetch` and the sitemaps too, for as long as the client is open."""
    site, other, proxy = serve({}), serve({}), serve({})
    proxy.routes[site.url + "/robots.txt"] = RULES + b"Sitemap: /map"
    proxy.routes[site.url + "/map"] = f"{other.url}/a".encode()
    is_requests = guarded().kind == "requests"
    bot = guarded(session={"proxies": {"http": proxy.url}} if is_requests else {"proxy": proxy.url})
    assert type(bot.get(site.url + "/private").exception()) is Blocked
    assert [page.url for page in bot.call(bot.robots.sitemap_urls, site.url)] == [other.url + "/a"]
    assert (len(proxy.requests), site.requests, other.requests) == (3, [], [])
    bot.call(getattr(bot.client, "aclose", None) or bot.client.close)
    assert bot.call(bot.robots.can_fetch, serve({}).url)


def test_each_mount_of_httpx_is_guarded_and_carries_robots_txt(guarded_httpx):
    def answer(request):
        seen.append(str(request.url))
        return library.Response(200, content=RULES)

    library, seen = guarded_httpx().library, []
    mock = library.MockTransport(answer)
    bot = guarded_httpx(session={"mounts": {"all://a.invalid": mock, "other://": mock}})
    urls = ["https://a.invalid/private", "https://a.invalid/a", "other://a/private"]
    assert list(map(type, bot.get_all(urls))) == [Blocked, int, int]
    assert sorted(seen) == sorted(["https://a.invalid/robots.txt", *urls[1:]])


def test_a_guard_stays_on_during_another_fetch_of_robots_txt(serve):
    def ask_the_list(url):
        with pytest.raises(Blocked):
            client.get(listed.url + "/private")
        return True

    listed, site = serve({"/robots.txt": RULES}), serve({"/robots.txt": moved("/r")})
    with Robots("MyBot").guard(httpx.Client()) as client:
        assert Robots("MyBot", allow_redirect=ask_the_list).can_fetch(site.url)
    assert (listed.paths, site.paths) == (["/robots.txt"], ["/robots.txt", "/r"])


def test_a_second_guard_replaces_the_first(guarded, serve):
    site = serve({"/robots.txt": b"User-agent: MyBot\nDisallow: /a\nUser-agent: B\nDisallow: /b"})
    bot = guarded()
    type(bot.robots)("B").guard(bot.client)
    assert list(map(type, bot.get_all([site.url + "/a", site.url + "/b"]))) == [int, Blocked]
    assert [headers["User-Agent"] for _, headers in site.requests] == ["B", "B"]


def test_robots_txt_awaits_a_full_pool_as_its_page_would(guarded, serve):
    if guarded().kind == "requests":
        pytest.skip("each site has a pool of its own")
    held = Held(b"")
    busy, site, bot = serve({"/slow": held}), serve({}), guarded(pool=1, timeout=0.5)
    while not held.asked.is_set():  # a busy machine may miss the first deadline
        bot.call(bot.robots.forget, busy.url)
        slow = bot.get(busy.url + "/slow")
        until(lambda slow=slow: slow.done() or held.asked.is_set())
    request = bot.get(site.url + "/a")
    time.sleep(0.7)
    held.release.set()
    assert request.result(30) == 404


def test_a_client_without_the_private_name_that_we_use_is_refused(monkeypatch):
    monkeypatch.delattr(httpx.Client, "_transport_for_url")
    with pytest.raises(RuntimeError, match="upgrade robotrules"):
        Robots("MyBot").guard(httpx.Client())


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
        Robots("MyBot").wait(site.url.replace("//", "//a:b@") + "/private")
    error = pickle.loads(pickle.dumps(caught.value))
    assert str(error).startswith(f"{site.url}: /private is blocked by line 2")


def test_a_client_of_the_other_class_is_refused(guarded):
    bot = guarded()
    with pytest.raises(TypeError, match=f"use {type(bot.robots).__name__}"):
        (Robots if bot.is_async else AsyncRobots)("MyBot").guard(bot.client)


def test_the_adapters_refuse_the_other_class():
    with pytest.raises(TypeError, match="takes a Robots"):
        pytest.importorskip("requests")
        from robotrules.compat.requests import RobotsAdapter

        RobotsAdapter(AsyncRobots("MyBot"))
    with pytest.raises(TypeError, match="takes an AsyncRobots"):
        pytest.importorskip("aiohttp")
        from robotrules.compat.aiohttp import middleware

        middleware(Robots("MyBot"))


def test_a_blocking_client_may_be_used_inside_a_coroutine(serve):
    async def crawl():
        with Robots("MyBot").guard(httpx.Client()) as client:
            return client.get(serve({}).url).status_code

    assert asyncio.run(crawl()) == 404


@pytest.mark.parametrize("url", ["http://127.0.0.1/", httpx.URL("http://127.0.0.1/")])
def test_a_url_in_place_of_a_request_or_a_response_names_the_fix(own_crawler, url):
    with pytest.raises(TypeError, match="takes an httpx"):
        own_crawler().guard(url)
    with pytest.raises(TypeError, match=r"call pause\(url, seconds\)"):
        own_crawler().observe(url)


@pytest.mark.parametrize("method", ["can_fetch", "decide", "wait", "reserve", "forget", "read"])
def test_a_urlparse_result_names_the_fix(own_crawler, method):
    with pytest.raises(TypeError, match=r"\.geturl\(\)"):
        getattr(own_crawler(), method)(urlparse("http://127.0.0.1/"))


def test_both_classes_take_the_same_settings():
    assert inspect.signature(Robots) == inspect.signature(AsyncRobots)
