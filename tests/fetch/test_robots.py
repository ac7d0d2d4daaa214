"""Fetching with every client, against real servers."""

# ruff: noqa: F401, F811 (the fixtures are imported)

import asyncio
import gzip
import json
import logging
import tracemalloc
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from clients import crawler, given_crawler, own_crawler
from servers import Held, drip, moved, raw, reply, revalidating

from robotrules import Dialect, Reason
from robotrules._answers.response import ENDLESS_REDIRECTS
from robotrules.fetch import AsyncRobots, Blocked, Policy, Robots, TooSoon

httpx = pytest.importorskip("httpx")

RULES = b"User-agent: *\nDisallow: /private\n"
HEAD = b"HTTP/1.1 200 OK\r\n"
DAY = 86_400


FILE, NO_FILE = ((True, False), Reason.RULE), ((True, True), Reason.NO_FILE)
EMPTY = ((True, True), Reason.NO_GROUP)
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
    "raw deflate": (reply(200, zlib.compress(RULES, wbits=-15), Content_Encoding="deflate"), FILE),
    "gzip, identity": (reply(200, gzip.compress(RULES), Content_Encoding="gzip, identity"), FILE),
    "gzip twice": (
        reply(200, gzip.compress(gzip.compress(RULES)), Content_Encoding="gzip, GZIP"),
        FILE,
    ),
    "padded gzip": (reply(200, gzip.compress(RULES) + b"\0\n", Content_Encoding="gzip"), FILE),
    "no real coding": (reply(200, RULES, Content_Encoding="utf-8"), FILE),
    "not UTF-8": (reply(200, b"# caf\xe9\n" + RULES), FILE),
    **{str(status): (reply(status, RULES), NO_FILE) for status in (400, 401, 403, 404, 410)},
    **{
        str(status): (reply(status, RULES), UNREACHABLE)
        for status in (202, 301, 407, 408, 425, 429, 500, 503, 999)
    },
    "304 without a copy": (reply(304), UNREACHABLE),
    "loop": (moved("/robots.txt"), NO_FILE),
    "to a file": (moved("file:///no/such/robots.txt"), UNREACHABLE),
    "to mail": (moved("mailto:a@b"), UNREACHABLE),
    "to a bad port": (moved("http://127.0.0.1:x/"), UNREACHABLE),
    "to ftp": (moved("ftp://127.0.0.1/robots.txt"), UNREACHABLE),
    "cut body": (reply(200, RULES, Content_Length=999), UNREACHABLE),
    "cut gzip": (reply(200, gzip.compress(RULES)[:-9], Content_Encoding="gzip"), UNREACHABLE),
    "bad gzip": (reply(200, RULES, Content_Encoding="gzip"), UNREACHABLE),
    "unasked coding": (reply(200, RULES, Content_Encoding="br"), UNREACHABLE),
    "no length": (raw(HEAD + b"\r\n" + RULES), FILE),
    "empty": (reply(200), EMPTY),
    "empty in chunks": (raw(HEAD + b"Transfer-Encoding: Chunked\r\n\r\n0\r\n\r\n"), EMPTY),
    "early hints": (raw(b"HTTP/1.1 103 Early Hints\r\n\r\n" + HEAD + b"\r\n" + RULES), FILE),
    "204": (reply(204, Content_Length=None), EMPTY),
    "cut head": (raw(HEAD + b"Server: a"), UNREACHABLE),
    "cut chunks": (raw(HEAD + b"Transfer-Encoding: chunked\r\n\r\n5\r\nUser-\r\n"), UNREACHABLE),
    "broken header": (
        raw(HEAD + b"junk\r\nContent-Encoding: gzip\r\n\r\n" + gzip.compress(RULES)),
        UNREACHABLE,
    ),
    "unasked transfer coding": (
        raw(HEAD + b"Transfer-Encoding: gzip\r\n\r\n" + gzip.compress(RULES)),
        UNREACHABLE,
    ),
    "no answer": (lambda handler: None, UNREACHABLE),
}


@pytest.mark.parametrize(("response", "expected"), RESPONSES.values(), ids=RESPONSES)
def test_what_each_response_means(crawler, serve, response, expected):
    site, bot = serve({"/robots.txt": response}), crawler()
    if bot.kind == "requests" and response is RESPONSES["early hints"][0]:
        expected = UNREACHABLE  # it takes the 103 for the answer
    assert (bot.verdicts(site), bot.decide(site.url + "/private").reason) == expected
    assert bot.can_fetch(site.url + "/robots.txt")
    # aiohttp by itself sends a request again if the server hangs up without a word.
    is_silent = response in (RESPONSES["no answer"][0], RESPONSES["cut head"][0])
    count = 2 if bot.kind == "aiohttp async" and is_silent else 1
    assert site.paths == ["/robots.txt"] * count
    assert site.requests[0][1]["User-Agent"] == "MyBot/1.0"


@pytest.mark.parametrize(
    ("status", "reason"), [(401, "forbidden"), (403, "forbidden"), (404, "no-file")]
)
def test_401_and_403_can_bar_the_site(own_crawler, serve, status, reason):
    site = serve({"/robots.txt": reply(status)})
    decision = own_crawler(policy=Policy(forbidden_blocks=True)).decide(site.url)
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
    ("options", "reason"),
    [
        ({"policy": Policy(cross_host_redirects=False)}, Reason.NO_FILE),
        ({"allow_redirect": lambda url: "localhost" not in url}, Reason.UNREACHABLE),
    ],
)
def test_a_redirect_can_be_refused(crawler, serve, options, reason):
    other = serve({"/r": RULES})
    site = serve(
        {"/robots.txt": moved("/b"), "/b": moved(f"http://localhost:{other.server_port}/r")}
    )
    outcome = crawler(**options).outcome(site.url)
    assert (outcome.reason, outcome.redirects, other.requests) == (
        reason,
        (site.url + "/b",),
        [],
    )
    assert "not followed" in outcome.error


def test_no_credentials_or_cookies_go_to_another_origin(given_crawler, serve):
    other = serve({"/r": RULES})
    target = other.url.replace("//", "//user:pass@") + "/r"
    site = serve({"/robots.txt": moved(target, Set_Cookie="session=1")})
    secrets = {"Authorization": "Bearer a", "Cookie": "c=d", "X-Key": "k"}
    assert given_crawler(headers=secrets).verdicts(site) == (True, False)
    assert set(secrets) <= set(site.requests[0][1])
    assert not set(secrets) & set(other.requests[0][1])


def test_httpx_auth_stays_with_the_origin(serve):
    other = serve({"/r": RULES})
    site = serve({"/robots.txt": moved(other.url + "/r")})
    with httpx.Client(auth=("a", "b"), follow_redirects=True) as client:
        assert not Robots("MyBot", client=client).can_fetch(site.url + "/private")
    assert ["Authorization" in s.requests[0][1] for s in (site, other)] == [True, False]


def test_the_callers_transport_is_used():
    transport = httpx.MockTransport(lambda request: httpx.Response(200, content=RULES))
    robots = Robots("MyBot", client=httpx.Client(transport=transport))
    assert robots.decide("https://example.invalid/private").reason is Reason.RULE


@pytest.mark.parametrize("gate", ["/robots.txt", "/gate"])
def test_a_redirect_back_with_a_new_cookie_is_no_loop(crawler, serve, gate):
    def robots_txt(handler):
        if "seen=1" in handler.headers.get("Cookie", ""):
            reply(200, RULES)(handler)
        else:
            reply(302, Location=gate, Set_Cookie="seen=1; Path=/")(handler)

    site = serve({"/gate": moved("/robots.txt"), "/robots.txt": robots_txt})
    assert crawler().verdicts(site) == (True, False)
    assert site.requests[-1][1]["Cookie"] == "seen=1"


def test_a_loop_that_sets_cookies_ends(crawler, serve):
    site = serve({"/robots.txt": moved("/robots.txt", Set_Cookie="seen=1")})
    assert "not followed" in str(crawler().decide(site.url))
    assert len(site.requests) == 6


def test_a_location_outside_ascii_is_requested_byte_for_byte(crawler, serve):
    location = "/é r".encode().decode("latin-1")
    site = serve({"/robots.txt": moved(location), "/%C3%A9%20r": RULES})
    assert crawler().verdicts(site) == (True, False)


def test_the_body_of_a_redirect_is_not_read(crawler, serve):
    head = b"HTTP/1.1 301 Moved\r\nLocation: /r\r\n\r\n"
    site = serve({"/robots.txt": drip(head, b"a", 0.02), "/r": RULES})
    assert crawler().verdicts(site) == (True, False)


@pytest.mark.parametrize(
    "validator", [{"ETag": 'W/"1"'}, {"Last_Modified": "Thu, 01 Jan 1970 00:00:00 GMT"}]
)
def test_a_stale_copy_is_revalidated(crawler, serve, validator):
    site = serve({"/robots.txt": moved("/r"), "/r": revalidating(RULES, **validator)})
    bot = crawler()
    bot.outcome(site.url)
    site.routes["/r"] = revalidating(b"only a 304 keeps the rules", **validator)
    bot.now = DAY
    outcome = bot.outcome(site.url)
    assert (outcome.body, outcome.url, outcome.status) == (RULES, site.url + "/r", 200)
    assert (outcome.fetched, outcome.expires, outcome.failures) == (DAY, 2 * DAY, 0)
    assert not [name for name in site.requests[2][1] if name.startswith("If-")]


@pytest.mark.parametrize("etag", ['"caf\xe9"', "a" * 5000])
def test_a_validator_that_cannot_be_sent_is_left_out(crawler, serve, etag):
    site, bot = serve({"/robots.txt": reply(200, RULES, ETag=etag)}), crawler()
    for bot.now in (0, DAY):
        assert bot.outcome(site.url).fetched == bot.now
    assert "If-None-Match" not in site.requests[1][1]


def test_read_fetches_any_url_and_keeps_nothing(own_crawler, serve):
    store = {}
    site, bot = serve({"/draft.txt?v=2": RULES}), own_crawler(store=store)
    assert (bot.read(site.url + "/draft.txt?v=2#top").body, store) == (RULES, {})
    assert bot.verdicts(site) == (True, True)


def test_each_fetch_and_each_fall_back_is_logged(own_crawler, serve, caplog):
    site, bot = serve({}), own_crawler()
    caplog.set_level(logging.INFO, "robotrules")
    for day, route in enumerate([reply(503), RULES, reply(500), moved("/robots.txt")]):
        site.routes["/robots.txt"], bot.now = route, day * DAY
        bot.verdicts(site)
    records = [record for record in caplog.records if record.name == "robotrules"]
    refused = "the redirect to /robots.txt was not followed"
    assert [f"{r.levelname} {r.message}".replace(site.url, "") for r in records] == [
        "INFO fetched /robots.txt: status 503",
        "WARNING /robots.txt is unreachable (status 503), so everything is blocked",
        "INFO fetched /robots.txt: status 200",
        "INFO fetched /robots.txt: status 500",
        "WARNING /robots.txt is unreachable (status 500), so the last good copy applies",
        f"INFO fetched /robots.txt: status 301, {refused}",
        f"WARNING /robots.txt: {ENDLESS_REDIRECTS}, so the last good copy applies",
    ]


@pytest.mark.parametrize(
    "start", [HEAD + b"X-Slow: ", HEAD + b"\r\n" + RULES], ids=["head", "body"]
)
def test_a_dripping_server_meets_the_deadline_and_is_hung_up_on(crawler, serve, start):
    for timeout in (0.15, 1, 10):  # a busy machine may need longer to send the request at all
        site, bot = serve({"/robots.txt": drip(start, b"a", 0.02)}), crawler(timeout=timeout)
        outcome = bot.outcome(site.url)
        assert outcome.reason is Reason.UNREACHABLE
        assert outcome.error == f"no whole answer within {timeout} s"
        if site.requests:
            break
    if bot.kind != "requests" or start.endswith(RULES):  # it shows no socket before the body
        assert bot.finish(asyncio.to_thread(site.hung_up.wait, 30))


@pytest.mark.parametrize("kind", ["endless", "inflating", "nested"])
def test_a_body_is_read_only_up_to_the_limit(crawler, serve, kind):
    start, piece = HEAD + b"\r\n" + RULES, b"#" * 2**16
    if kind == "inflating":
        packer = zlib.compressobj(wbits=31)
        start, piece = (
            packer.compress(b) + packer.flush(zlib.Z_FULL_FLUSH) for b in (RULES, piece * 16)
        )
        start, piece = HEAD + b"Content-Encoding: gzip\r\n\r\n" + start, piece * 1024  # 1 GiB
    route = drip(start, piece, 0)
    if kind == "nested":
        body = gzip.compress(gzip.compress(RULES) + gzip.compress(piece * 16) * 1024)  # 1 GiB
        route = reply(200, body, Content_Encoding="gzip, gzip")
    site, bot = serve({"/robots.txt": route}), crawler()
    tracemalloc.start()
    verdicts = bot.verdicts(site)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (verdicts, bot.outcome(site.url).rules.truncated) == ((True, False), True)
    assert peak < 30_000_000


def test_a_copy_expires_and_outlives_an_outage(own_crawler, serve):
    site, bot = serve({"/robots.txt": RULES}), own_crawler()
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


def test_retries_back_off_and_no_outage_opens_a_site(own_crawler, serve):
    site, bot = serve({"/robots.txt": reply(503)}), own_crawler()
    for requests, pause in enumerate([60, 120, 240, 480, 960, 1920, 3600, 3600], 1):
        bot.outcome(site.url)
        bot.now += pause - 1
        assert (bot.verdicts(site), len(site.requests)) == ((False, False), requests)
        bot.now += 1
    site.routes["/robots.txt"] = reply(429, Retry_After=5000)
    assert bot.outcome(site.url).expires == bot.now + 5000
    for bot.now in (30 * DAY, 31 * DAY, 900 * DAY):
        assert not bot.can_fetch(site.url)


@pytest.mark.parametrize("store", [None, dict])
def test_a_clock_set_back_does_not_prolong_an_outage(own_crawler, serve, store):
    site, bot = serve({"/robots.txt": reply(503)}), own_crawler(store=store and store())
    bot.outcome(site.url)
    bot.now -= 3600
    assert [bot.outcome(site.url).expires - bot.now for _ in range(2)] == [120, 120]
    site.routes["/robots.txt"] = RULES
    bot.now += 120
    assert (bot.verdicts(site), len(site.requests)) == ((True, False), 3)


def test_the_least_recently_used_origin_is_dropped(own_crawler, serve):
    a, b, c = sites = [serve({}) for _ in range(3)]
    bot = own_crawler(max_origins=2)
    for site in (a, b, a, c, a, b):
        bot.can_fetch(site.url)
    assert [len(site.requests) for site in sites] == [1, 2, 1]


@pytest.mark.parametrize(
    ("lines", "slept"),
    [
        (b"", []),
        (b"Crawl-delay: 2.5", [2.5, 2.5]),
        (b"Crawl-delay: 300", [300, 300]),
        (b"Crawl-delay: 1\nRequest-rate: 6/1m", [10, 10]),
        (b"Request-rate: 1/9 0600-0900\nRequest-rate: 1/4 2300-0100", [4, 4]),
    ],
)
def test_wait_keeps_the_pace(own_crawler, serve, lines, slept):
    site, bot = serve({"/robots.txt": RULES + lines}), own_crawler()
    for _ in range(3):
        bot.wait(site.url)
    bot.now += 1000
    bot.wait(site.url)
    assert bot.slept == slept


def test_wait_refuses_a_barred_url_and_a_turn_past_max_delay(own_crawler, serve):
    site, bot = serve({"/robots.txt": RULES + b"Crawl-delay: 3600"}), own_crawler()
    with pytest.raises(Blocked):
        bot.wait(site.url + "/private")
    bot.wait(site.url)
    for ask in bot.wait, bot.reserve:
        with pytest.raises(TooSoon, match=r"in 3600\.0 s, past max_delay"):
            ask(site.url)
    bot.now += 3400
    bot.wait(site.url)
    assert bot.slept == [200]


@pytest.mark.parametrize("agent", ["MyBot/1.0", "Mozilla/5.0 (compatible; MyBot/1.0)"])
def test_an_agent_finds_its_group_in_the_google_dialect(serve, agent):
    site = serve({"/robots.txt": b"User-agent: MyBot\nDisallow: /"})
    robots = Robots(agent, policy=Policy(dialect=Dialect.GOOGLE))
    assert not robots.can_fetch(site.url) and robots.decide(site.url).rule.line == 2


def test_large_files_are_dropped_by_what_they_hold_once_compiled(own_crawler, serve):
    body = b"User-agent: *\n" + b"".join(b"Disallow: /*%d*a\n" % n for n in range(5000))
    a, b = sites = [serve({"/robots.txt": body}) for _ in range(2)]
    bot = own_crawler(max_memory=5 * len(body))
    for site in (a, b, b, a):
        bot.can_fetch(site.url)
    assert [len(site.requests) for site in sites] == [2, 1]


def test_the_default_bound_on_memory_drops_large_files(own_crawler, serve):
    sites = [serve({"/robots.txt": b"#" * 2_000_000}) for _ in range(7)]
    bot = own_crawler()
    for site in [*sites, sites[-1], sites[0]]:
        bot.can_fetch(site.url)
    assert [len(site.requests) for site in sites] == [2, 1, 1, 1, 1, 1, 1]


def test_the_served_reports(own_crawler, serve, data):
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
        assert own_crawler(timeout=1).can_fetch(url) is case["expect"], case["id"]


@pytest.fixture
def slow_site(serve):
    held = Held(RULES)
    site = serve({"/robots.txt": held})
    site.asked, site.release = held.asked, held.release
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
                serve({"/robots.txt": moved("/r"), "/r": RULES}).url + "/a"
            )

    assert not asyncio.run(ask())
    with pytest.raises(TypeError, match="AsyncRobots"):
        Robots("MyBot", allow_redirect=veto)
    with pytest.raises(TypeError, match="AsyncRobots"):
        Robots("MyBot", sleep=asyncio.sleep)  # it would not wait at all


def test_an_async_hook_in_disguise_lets_no_redirect_through(serve):
    site, veto = serve({"/robots.txt": moved("/r")}), asyncio.sleep(0, False)
    with closing(veto), pytest.raises(TypeError, match="AsyncRobots"):
        Robots("MyBot", allow_redirect=lambda url: veto).can_fetch(site.url)
    assert site.paths == ["/robots.txt"]


@pytest.mark.parametrize("error", [ZeroDivisionError, PermissionError])
def test_a_failing_hook_is_raised_and_not_cached(own_crawler, serve, error):
    def fail(url):
        raise error

    site, bot = serve({"/robots.txt": moved("/r")}), own_crawler(allow_redirect=fail)
    for _ in range(2):
        with pytest.raises(error):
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
