"""The pace over TLS and HTTP/2, and against a rate limit, judged by the log of a real nginx."""

# ruff: noqa: F401, F811 (the fixtures are imported)

import ssl
import time

import pytest
from clients import GIVEN, certificate, make_guarded
from nginx import HAS_NGINX, nginx
from retrying import retrying_transport
from servers import Held, until

pytestmark = pytest.mark.skipif(not HAS_NGINX, reason="needs nginx")

DELAY = 0.04
LEAST_GAP = 0.95 * DELAY
PACED = b"User-agent: *\nCrawl-delay: %g" % DELAY
ROUTES = """
    location = /moved { return 302 /page; }
    location = /broken { return 500; }
"""
HTTP_1 = [(kind, "HTTP/1.1") for kind in GIVEN]
HTTP_2 = [(kind, "HTTP/2.0") for kind in GIVEN if kind.startswith("httpx")]


@pytest.fixture
def connect(make_guarded, certificate, kind, protocol):
    """Make a guarded client that trusts the certificate, and a function that starts a request."""
    if protocol == "HTTP/2.0":
        pytest.importorskip("h2")
    trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    trust.load_verify_locations(certificate[0])

    def connect(pool=100, retries=False):
        bot = make_guarded(kind, pool=pool)
        if kind == "aiohttp async":
            return bot, lambda url: bot.get(url, ssl=trust)
        if kind == "requests":
            retry = bot.library.adapters.Retry(2, status_forcelist=[500], raise_on_status=False)
            adapter = bot.library.adapters.HTTPAdapter(1, pool, retry if retries else 0, True)
            bot.client.mount("https://", adapter)
            return bot, lambda url: bot.get(url, verify=certificate[0])
        options = {"verify": trust, "http2": protocol == "HTTP/2.0"}
        if retries:
            options = {"transport": retrying_transport(bot, **options)}
        bot = make_guarded(kind, pool=pool, session=options)
        return bot, bot.get

    return connect


@pytest.mark.parametrize(("kind", "protocol"), HTTP_1 + HTTP_2)
def test_redirects_keep_the_gap_after_a_full_pool(connect, certificate, serve, protocol):
    other, (_, get) = serve({"/": (held := Held(b""))}), connect(pool=1)
    with nginx(PACED, ROUTES, certificate[0]) as site:
        assert get(site.url).result(30) == 200
        get(other.url)  # requests has a pool for each host, which this does not fill
        assert held.asked.wait(30)
        requests = [get(site.url + "/moved") for _ in range(2)]
        time.sleep(3 * DELAY)
        held.release.set()
        assert [request.result(30) for request in requests] == [200] * 2
        assert [page.protocol for page in site.pages(5)] == [protocol] * 5
        assert min(site.gaps(5)) >= LEAST_GAP


@pytest.mark.parametrize(("kind", "protocol"), HTTP_1[:-1] + HTTP_2)
def test_retries_keep_the_gap(connect, certificate, protocol):
    _, get = connect(retries=True)
    with nginx(PACED, ROUTES, certificate[0]) as site:
        requests = [get(site.url + "/broken") for _ in range(2)]
        assert [request.result(30) for request in requests] == [500] * 2
        assert [page.protocol for page in site.pages(6)] == [protocol] * 6
        assert min(site.gaps(6)) >= LEAST_GAP


@pytest.mark.parametrize(("kind", "protocol"), [each for each in HTTP_2 if "async" in each[0]])
def test_the_retries_of_a_refused_burst_share_a_connection(connect, certificate, monkeypatch):
    monkeypatch.setattr("robotrules._pace.rules._FIRST_BACK_OFF", 5 * DELAY)
    _, get = connect(retries=True)
    with nginx(b"", "limit_req zone=site;", certificate[0], rate=10) as site:
        requests = [get(site.url) for _ in range(4)]
        assert [request.exception(30) or request.result() for request in requests] == [200] * 4


@pytest.mark.parametrize("status", [429, 503])
def test_eight_tasks_find_the_rate_of_limit_req(make_guarded, monkeypatch, status):
    """This is the case of benchmarks.limits at ten times the speed, and half as long."""
    monkeypatch.setattr("robotrules._pace.rules._FIRST_BACK_OFF", 0.1)
    bot, paths = make_guarded("httpx async"), iter(range(30))

    async def crawl():
        for path in paths:
            await bot.client.get(f"{site.url}/{path}")

    with nginx(b"", f"limit_req zone=site; limit_req_status {status};", rate=20) as site:
        for task in [bot.start(crawl) for _ in range(8)]:
            task.result(30)
        statuses, gaps = [page.status for page in site.pages(30)], site.gaps(30)
    assert set(statuses) == {200, status} and statuses.count(status) <= 11
    assert min(gaps[10:]) < 2 / 20  # it comes back to over half of the rate
