"""Both clients, against real servers."""

import asyncio
import gzip
import inspect
import json
import threading
import tracemalloc
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from servers import drip, moved, reply

from robotrules import Reason
from robotrules.fetch import AsyncRobots, Policy, Robots

httpx = pytest.importorskip("httpx")

RULES = b"User-agent: *\nDisallow: /private\n"
HEAD = b"HTTP/1.1 200 OK\r\n"
DAY = 86_400


class Crawler:
    """Either client behind one blocking interface, with a clock that tests move."""

    def __init__(self, kind, stack, client=None, **options):
        self.now, self.slept = 0.0, []
        self.loop = stack.enter_context(asyncio.Runner())

        def sleep(seconds):
            self.slept.append(seconds)
            return asyncio.sleep(0) if kind is AsyncRobots else None

        if client is not None:
            client = (httpx.Client if kind is Robots else httpx.AsyncClient)(**client)
            stack.callback(
                lambda: self.finish(client.close() if kind is Robots else client.aclose())
            )
        self.robots = kind(
            "MyBot/1.0", clock=lambda: self.now, sleep=sleep, client=client, **options
        )
        stack.callback(self.close if kind is Robots else self.aclose)

    def finish(self, result):
        return self.loop.run(result) if inspect.iscoroutine(result) else result

    def __getattr__(self, name):
        return lambda *args: self.finish(getattr(self.robots, name)(*args))

    def verdicts(self, site):
        return self.can_fetch(site.url + "/a"), self.can_fetch(site.url + "/private")


@pytest.fixture(params=[Robots, AsyncRobots])
def crawler(request):
    with ExitStack() as stack:
        yield lambda **options: Crawler(request.param, stack, **options)


FILE, NO_FILE = ((True, False), Reason.RULE), ((True, True), Reason.NO_FILE)
UNREACHABLE = ((False, False), Reason.UNREACHABLE)
RESPONSES = {
    "200": (reply(200, RULES), FILE),
    "203": (reply(203, RULES), FILE),
    "gzip": (reply(200, gzip.compress(RULES), Content_Encoding="gzip"), FILE),
    "gzip in two": (
        reply(200, gzip.compress(RULES[:9]) + gzip.compress(RULES[9:]), Content_Encoding="gzip"),
        FILE,
    ),
    "deflate": (reply(200, zlib.compress(RULES), Content_Encoding="deflate"), FILE),
    "not UTF-8": (reply(200, b"# caf\xe9\n" + RULES), FILE),
    **{str(status): (reply(status, RULES), NO_FILE) for status in (301, 400, 401, 403, 404, 410)},
    **{str(status): (reply(status, RULES), UNREACHABLE) for status in (429, 500, 503, 999)},
    "loop": (moved("/robots.txt"), NO_FILE),
    "to a file": (moved("file:///etc/hostname"), NO_FILE),
    "to mail": (moved("mailto:a@b"), NO_FILE),
    "to a bad port": (moved("http://127.0.0.1:x/"), NO_FILE),
    "to ftp": (moved("ftp://127.0.0.1/robots.txt"), NO_FILE),
    "cut body": (reply(200, RULES, Content_Length=999), UNREACHABLE),
    "cut gzip": (reply(200, gzip.compress(RULES)[:-9], Content_Encoding="gzip"), UNREACHABLE),
    "bad gzip": (reply(200, RULES, Content_Encoding="gzip"), UNREACHABLE),
    "unasked coding": (reply(200, RULES, Content_Encoding="br"), UNREACHABLE),
    "no answer": (lambda handler: None, UNREACHABLE),
}


@pytest.mark.parametrize(("response", "expected"), RESPONSES.values(), ids=RESPONSES)
def test_what_each_response_means(crawler, serve, response, expected):
    site, bot = serve({"/robots.txt": response}), crawler()
    assert (bot.verdicts(site), bot.decide(site.url + "/private").reason) == expected
    assert bot.can_fetch(site.url + "/robots.txt")
    assert [(path, headers["User-Agent"]) for path, headers in site.requests] == [
        ("/robots.txt", "MyBot/1.0")
    ]


@pytest.mark.parametrize(
    ("status", "reason"), [(401, "forbidden"), (403, "forbidden"), (404, "no-file")]
)
def test_401_and_403_can_bar_the_site(crawler, serve, status, reason):
    site = serve({"/robots.txt": reply(status)})
    decision = crawler(policy=Policy(forbidden_blocks=True)).decide(site.url)
    assert (decision.allowed, decision.reason.value, decision.rule) == (status == 404, reason, None)


@pytest.mark.parametrize(("hops", "verdicts"), [(5, (True, False)), (6, (True, True))])
def test_five_redirects_are_followed_across_origins(crawler, serve, hops, verdicts):
    other = serve(
        {"/1": RULES + b"Sitemap: /map", **{f"/{n}": moved(f"/{n - 1}") for n in range(2, 7)}}
    )
    site, bot = serve({"/robots.txt": moved(f"{other.url}/{hops}")}), crawler()
    assert bot.verdicts(site) == verdicts
    assert bot.sitemaps(site.url) == (other.url + "/map",) * (hops == 5)
    assert len(other.requests) == 5
    assert bot.verdicts(other) == (True, True)


@pytest.mark.parametrize(
    "options",
    [
        {"policy": Policy(cross_host_redirects=False)},
        {"allow_redirect": lambda url: "localhost" not in url},
    ],
)
def test_a_redirect_can_be_refused(crawler, serve, options):
    other = serve({"/r": RULES})
    site = serve(
        {"/robots.txt": moved("/b"), "/b": moved(f"http://localhost:{other.server_port}/r")}
    )
    outcome = crawler(**options).outcome(site.url)
    assert (outcome.reason, outcome.redirects, other.requests) == (
        Reason.NO_FILE,
        (site.url + "/b",),
        [],
    )
    assert "not followed" in outcome.error


def test_no_credentials_or_cookies_go_to_another_origin(crawler, serve):
    other = serve({"/r": RULES})
    target = other.url.replace("//", "//user:pass@") + "/r"
    site = serve({"/robots.txt": moved(target, Set_Cookie="session=1")})
    client = {
        "auth": ("a", "b"),
        "cookies": {"c": "d"},
        "headers": {"X-Key": "k"},
        "follow_redirects": True,
    }
    assert crawler(client=client).verdicts(site) == (True, False)
    secrets = {"Authorization", "Cookie", "X-Key"}
    assert secrets <= set(site.requests[0][1])
    assert not secrets & set(other.requests[0][1])


def test_the_callers_transport_is_used(crawler):
    transport = httpx.MockTransport(lambda request: httpx.Response(200, content=RULES))
    assert not crawler(client={"transport": transport}).can_fetch("https://example.invalid/private")


@pytest.mark.parametrize(
    "start", [HEAD + b"X-Slow: ", HEAD + b"\r\n" + RULES], ids=["head", "body"]
)
def test_a_dripping_server_meets_the_deadline_and_is_hung_up_on(crawler, serve, start):
    site = serve({"/robots.txt": drip(start, b"a", 0.02)})
    outcome = crawler(timeout=0.3).outcome(site.url)
    assert (outcome.reason, outcome.error) == (Reason.UNREACHABLE, "no whole answer within 0.3 s")
    assert site.hung_up.wait(30)


@pytest.mark.parametrize("kind", ["endless", "inflating"])
def test_a_body_is_read_only_up_to_the_limit(crawler, serve, kind):
    start, piece = HEAD + b"\r\n" + RULES, b"#" * 2**16
    if kind == "inflating":
        packer = zlib.compressobj(wbits=31)
        start, piece = (
            packer.compress(b) + packer.flush(zlib.Z_FULL_FLUSH) for b in (RULES, piece * 16)
        )
        start, piece = HEAD + b"Content-Encoding: gzip\r\n\r\n" + start, piece * 1024  # 1 GiB
    site, bot = serve({"/robots.txt": drip(start, piece, 0)}), crawler()
    tracemalloc.start()
    verdicts = bot.verdicts(site)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (verdicts, bot.outcome(site.url).rules.truncated) == ((True, False), True)
    assert peak < 30_000_000


def test_a_copy_expires_and_outlives_an_outage(crawler, serve):
    site, bot = serve({"/robots.txt": RULES}), crawler()
    for bot.now, route, verdicts, requests in [
        (0, RULES, (True, False), 1),
        (DAY - 1, b"", (True, False), 1),
        (DAY, reply(503), (True, False), 2),
        (90 * DAY, reply(503), (True, False), 3),
        (91 * DAY, reply(200, b"", Cache_Control="max-age=100"), (True, True), 4),
        (91 * DAY + 99, RULES, (True, True), 4),
        (91 * DAY + 100, RULES, (True, False), 5),
    ]:
        site.routes["/robots.txt"] = route
        assert (bot.verdicts(site), len(site.requests)) == (verdicts, requests)


def test_retries_back_off_and_after_30_days_there_is_no_file(crawler, serve):
    site, bot = serve({"/robots.txt": reply(503)}), crawler()
    for requests, pause in enumerate([60, 120, 240, 480, 960, 1920, 3600, 3600], 1):
        bot.outcome(site.url)
        bot.now += pause - 1
        assert (bot.verdicts(site), len(site.requests)) == ((False, False), requests)
        bot.now += 1
    site.routes["/robots.txt"] = reply(429, Retry_After=5000)
    assert bot.outcome(site.url).expires == bot.now + 5000
    for bot.now, allowed in (30 * DAY - 1, False), (30 * DAY, True), (31 * DAY, True):
        assert bot.can_fetch(site.url) is allowed


def test_the_least_recently_used_origin_is_dropped(crawler, serve):
    a, b, c = sites = [serve({}) for _ in range(3)]
    bot = crawler(max_origins=2)
    for site in (a, b, a, c, a, b):
        bot.can_fetch(site.url)
    assert [len(site.requests) for site in sites] == [1, 2, 1]


@pytest.mark.parametrize(
    ("lines", "slept"),
    [
        (b"", []),
        (b"Crawl-delay: 2.5", [2.5, 5]),
        (b"Crawl-delay: 86400", [300, 600]),
        (b"Crawl-delay: 1\nRequest-rate: 6/1m", [10, 20]),
        (b"Request-rate: 1/9 0600-0900\nRequest-rate: 1/4 2300-0100", [4, 8]),
    ],
)
def test_wait_keeps_the_pace(crawler, serve, lines, slept):
    site, bot = serve({"/robots.txt": RULES + lines}), crawler()
    for _ in range(3):
        bot.wait(site.url)
    bot.now += 1000
    bot.wait(site.url)
    assert bot.slept == slept


def test_the_served_reports(crawler, serve, data):
    cases = map(json.loads, (data / "reported-faults.jsonl").read_text("utf-8").splitlines())
    cases = [case for case in cases if "http" in case]
    assert len(cases) == 6
    for case in cases:
        body = case["robots"].encode() if "robots" in case else bytes.fromhex(case["robots_hex"])
        route = {
            "403 to Python-urllib, else 200": lambda h, body=body: reply(
                403 if "python" in h.headers["User-Agent"].lower() else 200, body
            )(h),
            "301 to /moved.txt": moved("/moved.txt"),
            "no response for 20 s": lambda h: h.server.stopped.wait(20),
        }.get(case["http"]) or reply(int(case["http"]), body)
        site = serve({"/robots.txt": route, "/moved.txt": body})
        url = case["url"].replace("https://example.com", site.url)
        assert crawler(timeout=1).can_fetch(url) is case["expect"], case["id"]


@pytest.fixture
def slow_site(serve):
    asked, release = threading.Event(), threading.Event()

    def answer(handler):
        asked.set()
        release.wait(30)
        reply(200, RULES)(handler)

    site = serve({"/robots.txt": answer})
    site.asked, site.release = asked, release
    return site


def test_threads_share_one_request_and_a_slow_origin_blocks_no_other(serve, slow_site):
    with Robots("MyBot") as robots, ThreadPoolExecutor(16) as pool:
        waiters = [pool.submit(robots.can_fetch, slow_site.url + "/private") for _ in range(16)]
        assert slow_site.asked.wait(30)
        assert robots.can_fetch(serve({}).url)
        assert not any(waiter.done() for waiter in waiters)
        slow_site.release.set()
        assert [waiter.result() for waiter in waiters] == [False] * 16
    assert len(slow_site.requests) == 1


def test_tasks_share_one_request_that_outlives_the_task_that_began_it(serve, slow_site):
    async def crawl():
        async with AsyncRobots("MyBot") as robots:
            first, *others = [
                asyncio.create_task(robots.can_fetch(slow_site.url)) for _ in range(50)
            ]
            assert await asyncio.to_thread(slow_site.asked.wait, 30)
            first.cancel()
            assert await robots.can_fetch(serve({}).url)
            slow_site.release.set()
            return await asyncio.gather(*others)

    assert asyncio.run(crawl()) == [True] * 49
    assert len(slow_site.requests) == 1


def test_an_async_hook_is_awaited_or_refused(serve):
    async def veto(url):
        return False

    async def ask():
        async with AsyncRobots("MyBot", allow_redirect=veto) as robots:
            return await robots.can_fetch(
                serve({"/robots.txt": moved("/r"), "/r": RULES}).url + "/private"
            )

    assert asyncio.run(ask())
    with pytest.raises(TypeError, match="AsyncRobots"):
        Robots("MyBot", allow_redirect=veto)


def test_a_failing_hook_is_raised_and_not_cached(crawler, serve):
    site, bot = serve({"/robots.txt": moved("/r")}), crawler(allow_redirect=lambda url: 1 / 0)
    for _ in range(2):
        with pytest.raises(ZeroDivisionError):
            bot.can_fetch(site.url)
    assert site.paths == ["/robots.txt"] * 2


def test_an_agent_cannot_add_a_header():
    with pytest.raises(ValueError, match="one line"):
        Robots("MyBot\r\nX-Evil: 1")


def test_a_burst_of_origins_does_not_start_all_at_once():
    under_way, most = set(), 0

    async def answer(request):
        nonlocal most
        under_way.add(request.url.host)
        most = max(most, len(under_way))
        await asyncio.sleep(0)
        under_way.remove(request.url.host)
        return httpx.Response(404)

    async def crawl():
        async with httpx.AsyncClient(transport=httpx.MockTransport(answer)) as client:
            robots = AsyncRobots("MyBot", client=client)
            return await asyncio.gather(
                *(robots.can_fetch(f"http://{n}.invalid") for n in range(200))
            )

    assert all(asyncio.run(crawl()))
    assert most < 10
