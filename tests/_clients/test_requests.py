"""`RobotsAdapter`: what it keeps of a session, and that nothing mounted gets past it."""

import copy
import io
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from servers import in_order, kept_alive, moved, reply

from robotrules.fetch import Blocked, Robots, TooSoon, Unreachable

requests = pytest.importorskip("requests")

from requests.adapters import BaseAdapter, HTTPAdapter  # noqa: E402
from urllib3 import Retry  # noqa: E402
from urllib3.exceptions import MaxRetryError  # noqa: E402

from robotrules.compat.requests import RobotsAdapter  # noqa: E402

DELAY = 0.08
RULES = b"User-agent: *\nDisallow: /private\n"
PACED = RULES + b"Crawl-delay: %g" % DELAY
RETRY = Retry(2, status_forcelist=[429, 500], respect_retry_after_header=False)


class Marking(HTTPAdapter):
    def add_headers(self, request, **_):
        request.headers["X-Mark"] = "1"


@pytest.fixture
def session():
    with requests.Session() as session:
        yield session


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("prefix", ["http://", "http://127.0.0.1", "HTTP://127.0.0.1:"])
def test_an_adapter_of_the_callers_is_guarded_and_still_sends(session, serve, when, prefix):
    site = serve({"/robots.txt": RULES})
    if when == "before":
        session.mount(prefix, Marking())
    RobotsAdapter(Robots("MyBot")).mount_on(session)
    if when == "after":
        session.mount(prefix, Marking())
    with pytest.raises(Blocked):
        session.get(site.url + "/private")
    session.get(site.url + "/a")
    marks = [(path, headers["X-Mark"]) for path, headers in site.requests]
    assert marks == [("/robots.txt", "1"), ("/a", "1")]


@pytest.mark.parametrize(
    ("old", "options"),
    [
        (lambda: HTTPAdapter(max_retries=RETRY), {}),
        (lambda: HTTPAdapter(max_retries=RETRY), {"pool_maxsize": 50}),
        (lambda: HTTPAdapter(max_retries=RETRY, pool_maxsize=50), {}),
        (lambda: Marking(max_retries=RETRY), {}),
        (lambda: HTTPAdapter(max_retries=9), {"max_retries": RETRY}),
        (lambda: Marking(max_retries=9), {"max_retries": RETRY}),
        (lambda: RobotsAdapter(Robots("OldBot"), max_retries=RETRY), {}),
    ],
)
def test_retries_are_kept_and_take_turns(session, serve, old, options):
    hang_up = lambda handler: None  # noqa: E731
    site = serve({"/robots.txt": PACED, "/a": in_order(hang_up, kept_alive(reply(500)), reply())})
    session.mount("http://", old())
    session.get(site.url + "/robots.txt")  # the adapter has a pool from before the guard
    RobotsAdapter(Robots("MyBot"), **options).mount_on(session)
    assert session.get(site.url + "/a").status_code == 200
    assert len(site.gaps) == 2 and min(site.gaps) >= 0.95 * DELAY
    assert session.get_adapter(site.url).max_retries.total == 2


def test_retries_set_on_a_mounted_adapter_take_effect(session, serve):
    site = serve({"/": in_order(reply(500), reply())})
    RobotsAdapter(Robots("MyBot")).mount_on(session)
    session.mount("http://", Marking())
    session.get_adapter(site.url).max_retries = RETRY
    assert session.get(site.url).status_code == 200


def test_a_mounted_adapters_attributes_stay_in_reach(session):
    adapter = session.get_adapter("https://a")
    Robots("MyBot").guard(session)
    assert session.get_adapter("https://a").poolmanager is adapter.poolmanager


def test_retries_end_in_an_adapter_that_counts_them_itself(session, serve):
    """The library `responses` does so."""

    class Counting(HTTPAdapter):
        def send(self, request, **options):
            retry = self.max_retries
            for _ in range(10):
                response = HTTPAdapter().send(request, **options)
                retry = retry.increment("GET", request.url, response=response.raw)

    site = serve({"/a": reply(500)})
    session.mount(site.url + "/a", Counting(max_retries=RETRY))
    with pytest.raises(MaxRetryError):
        Robots("MyBot").guard(session).get(site.url + "/a")
    assert site.paths.count("/a") == 3


def test_a_key_that_auth_puts_in_the_query_reaches_no_other_origin(session, serve):
    def add_key(request):
        request.prepare_url(request.url, {"key": "secret"})
        return request

    other = serve({})
    site = serve({"/?key=secret": moved(other.url + "/a")})
    session.auth = add_key
    Robots("MyBot").guard(session).get(site.url)
    assert (site.paths[0], other.paths) == ("/robots.txt?key=secret", ["/robots.txt", "/a"])


def test_an_adapter_without_urllib3_supplies_robots_txt(session):
    class InMemory(HTTPAdapter):
        def send(self, request, **_):
            response = requests.Response()
            response.status_code, response.raw = 200, io.BytesIO(RULES)
            return response

    session.mount("http://", InMemory())
    with pytest.raises(Blocked, match="line 2"):
        Robots("MyBot").guard(session).get("http://a.invalid/private")


def test_retries_through_a_proxy_take_turns(session, serve):
    site = serve({})
    proxy = serve({site.url + "/robots.txt": PACED, site.url + "/": in_order(reply(500), reply())})
    RobotsAdapter(Robots("MyBot"), max_retries=RETRY).mount_on(session)
    assert session.get(site.url, proxies={"http": proxy.url}).status_code == 200
    assert proxy.gaps[0] >= 0.95 * DELAY and site.requests == []


def test_a_429_that_only_the_retries_see_pauses_the_site(session, serve):
    site = serve({"/a": reply(429, Retry_After=100)})
    RobotsAdapter(Robots("MyBot", max_wait=1), max_retries=RETRY).mount_on(session)
    with pytest.raises(TooSoon):
        session.get(site.url + "/a")
    assert site.paths == ["/robots.txt", "/a"]


def test_robots_txt_is_not_retried_by_the_adapter(session, serve):
    site = serve({"/robots.txt": reply(503, Retry_After=120)})
    RobotsAdapter(Robots("MyBot", clock=lambda: 0), max_retries=3).mount_on(session)
    with pytest.raises(Unreachable, match="ask again in 120 s"):
        session.get(site.url)
    assert site.paths == ["/robots.txt"]


def test_a_digest_challenge_is_answered_for_robots_txt_and_in_turn_for_a_page(session, serve):
    def protected(handler):
        if f'uri="{handler.path}"' in handler.headers.get("Authorization", ""):
            reply(200, PACED)(handler)
        else:
            reply(401, WWW_Authenticate='Digest realm="a", nonce="b"')(handler)

    site = serve({"/robots.txt": protected, "/a": protected})
    session.mount("http://", Marking())
    RobotsAdapter(Robots("MyBot")).mount_on(session)
    with pytest.raises(Blocked):
        session.get(site.url + "/private", auth=requests.auth.HTTPDigestAuth("a", "b"))
    assert session.get(site.url + "/a", auth=requests.auth.HTTPDigestAuth("a", "b")).ok
    assert site.gaps[0] >= 0.95 * DELAY


def test_the_adapters_can_be_saved_and_put_back(session, serve):
    RobotsAdapter(Robots("MyBot")).mount_on(session)
    session.adapters = session.adapters.copy()
    session.mount("http://", Marking())
    with pytest.raises(Blocked):
        session.get(serve({"/robots.txt": RULES}).url + "/private")


def test_an_adapter_without_urllib3_is_observed_and_other_schemes_pass(session, serve):
    class Busy(BaseAdapter):
        def send(self, request, **_):
            response = requests.Response()
            response.status_code, response.url, response.raw = 429, request.url, io.BytesIO()
            return response

        def close(self):
            closed.append(self)

    site, robots, closed = serve({}), Robots("MyBot", clock=lambda: 0), []
    RobotsAdapter(robots).mount_on(session)
    session.mount(site.url + "/a", Busy())
    session.mount("other://", Busy())
    assert [session.get(url).status_code for url in ("other://a", site.url + "/a")] == [429] * 2
    session.close()
    assert (robots.reserve(site.url), len(closed)) == (1, 2)


@pytest.mark.parametrize("shared", [False, True], ids=["no client given", "the guarded client"])
@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda session: pickle.loads(pickle.dumps(session))]
)
def test_a_copied_or_pickled_session_is_guarded(session, serve, tmp_path, duplicate, shared):
    site = serve({"/robots.txt": PACED})
    robots = Robots("MyBot", client=session if shared else None, store=tmp_path / "robots.db")
    session.mount(site.url + "/a", Marking())
    RobotsAdapter(robots).mount_on(session)
    twin = duplicate(session)
    twin.mount(site.url + "/private/later", HTTPAdapter())
    for path in ("/private", "/private/later"):
        with pytest.raises(Blocked):
            twin.get(site.url + path)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda each: each.get(site.url + "/a"), [session, twin]))
    assert site.gaps[0] >= 0.95 * DELAY
    assert [headers["X-Mark"] for _, headers in site.requests] == [None, "1", "1"]


def test_a_deep_copy_shares_the_pace_without_a_store(session):
    robots = Robots("MyBot")
    RobotsAdapter(robots).mount_on(session)
    assert copy.deepcopy(session).get_adapter("http://a").robots is robots


def test_one_adapter_keeps_two_sessions_apart(session, serve):
    site, adapter = serve({}), RobotsAdapter(Robots("MyBot"))
    with requests.Session() as other:
        other.headers["X-Key"] = "secret"
        adapter.mount_on(session)
        adapter.mount_on(other)
        session.get(site.url)
    assert [headers["X-Key"] for _, headers in site.requests] == [None, None]


def test_an_adapter_mounted_by_hand_guards_its_prefix(session, serve):
    site = serve({})
    proxy = serve({site.url + "/robots.txt": RULES})
    session.mount("http://", RobotsAdapter(Robots("MyBot")))
    with pytest.raises(Blocked):
        session.get(site.url + "/private", proxies={"http": proxy.url})
    assert site.requests == []
