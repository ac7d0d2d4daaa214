"""The records in a store, and fetching with each kind of store."""

# ruff: noqa: F401, F811 (the fixtures are imported)

import asyncio
import json
import math
import shutil
import socket
import subprocess
import sys
import threading
import zlib

import pytest
from clients import own_crawler, redis_socket
from hypothesis import given
from hypothesis import strategies as st
from manual import ROOT
from servers import Site, moved, reply, revalidating

from robotrules import Reason
from robotrules._answers import Response, load_record, outcome_of, updated_record
from robotrules._answers.record import decode_record, encode_record, key_of
from robotrules.fetch import AsyncRobots, Policy, Robots
from robotrules.store import Store

RULES = b"User-agent: *\nDisallow: /private\n"
DAY = 86_400


def decoded(value):
    return decode_record(value, "https://a.example")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a store?#%41 é.db"


def test_the_sample_of_format_1(tmp_path):
    path = shutil.copy(ROOT / "tests/samples/store-1.db", tmp_path)
    with Store(path, readonly=True) as store:
        good, down, none = (
            outcome_of(Policy(), load_record(store, f"https://{host}", Policy()))
            for host in ("example.com", "down.example", "none.example")
        )
        assert load_record(store, "https://down.example", Policy()).copy.headers == {"etag": '"1"'}
    assert (good.can_fetch("a", "/private"), good.expires) == (False, 1000 + DAY)
    assert good.rules.sitemaps == ("https://www.example.com/map.xml",)
    assert (down.rules, down.fetched, down.failures, down.status) == (good.rules, 1000, 1, None)
    assert (none.reason, none.status) == (Reason.NO_FILE, 404)


responses = st.builds(
    Response,
    status=st.sampled_from([None, 200, 202, 301, 304, 403, 404, 503]),
    fetched=st.floats(0, 4e9),
    headers=st.dictionaries(st.sampled_from(["ETag", "Age", "Expires", "X"]), st.text()),
    body=st.binary() | st.just(b"<h1>"),
    error=st.none() | st.text(),
)


@given(st.lists(responses, min_size=1, max_size=3), st.integers(0), st.integers(1, 255))
def test_a_record_comes_back_as_it_was_or_not_at_all(history, position, flip):
    record = None
    for response in history:
        record = updated_record(Policy(max_bytes=5), record, response)
    value = bytearray(encode_record(record))
    assert decoded(bytes(value)) == record
    position %= len(value)
    value[position] ^= flip
    for damaged in (value, encode_record(record)[:position]):
        with pytest.raises(ValueError, match=r"damaged|upgrade"):
            decoded(bytes(damaged))


def failing_record(changes):
    """A record of a copy and a failure, with fields changed and a checksum that fits."""
    good = updated_record(Policy(), None, Response(status=200, fetched=0, body=RULES))
    value = encode_record(updated_record(Policy(), good, Response(status=503, fetched=DAY)))
    fields = json.loads(value.split(b"\n")[1])
    for name, new in changes.items():
        part, _, key = name.rpartition(".")
        fields.get(part, fields)[key] = new
    return checksummed(json.dumps(fields).encode() + b"\n" + RULES)


def checksummed(content):
    return b"robotrules 2 %08x\n%b" % (zlib.crc32(content), content)


ANSWERED = {"latest.status": 404, "fallback": None, "failures": 0, "failing_since": None}


@pytest.mark.parametrize(
    "changes",
    [
        *({"failures": value} for value in (math.inf, 0, -1, True, 2**63)),
        *({"failing_since": value} for value in ({}, None, 10**400)),
        *({"expires": value} for value in (10**400, math.nan, -math.inf, "1")),
        *({"fallback": value} for value in ([], False)),
        {"fallback.status": 404},
        {"fallback.fetched": 10**400},
        {"fallback.url": []},
        {"fallback.headers": {"etag": 1}},
        {"fallback.headers": ""},
        {"fallback.cut": []},
        {"latest.status": "503"},
        {"latest.redirects": "ab"},
        {"latest.redirects": [1]},
        {"latest.error": 1},
        {**ANSWERED, "latest.status": 503},  # a failure that would read as "no file"
        {**ANSWERED, "failures": 1},
        {**ANSWERED, "latest.status": 403},  # an unclear answer with no start of its run
        {**ANSWERED, "fallback": {}},
    ],
    ids=lambda changes: str(changes)[:40],
)
def test_a_record_that_makes_no_sense_is_damaged_whatever_its_checksum(changes):
    assert decoded(failing_record({})).copy.body == RULES
    assert decoded(failing_record(ANSWERED)).copy is None
    with pytest.raises(ValueError, match="damaged"):
        decoded(failing_record(changes))


@pytest.mark.parametrize("line", [b"[" * 100_000, b"[]", b"{}", b"\xff"], ids=lambda b: b[:2].hex())
def test_a_record_that_is_not_our_json_is_damaged(line):
    with pytest.raises(ValueError, match="damaged"):
        decoded(checksummed(line))


def test_a_stored_error_is_safe_to_print():
    record = decoded(failing_record({"fallback": None, "latest.error": "\x1b[0m\n\ud800"}))
    assert str(outcome_of(Policy(), record).decide("MyBot", "/")).endswith(r"(\x1b[0m\n\ud800)")


@pytest.fixture(params=["sqlite", "diskcache", "redis", "redis url"])
def store_code(request, tmp_path):
    """An expression that opens the same store in any process."""
    if request.param == "sqlite":
        return repr(str(tmp_path / "robots.db"))
    if request.param == "diskcache":
        pytest.importorskip("diskcache")
        return f"__import__('diskcache').Cache({str(tmp_path)!r})"
    address = request.getfixturevalue("redis_socket")
    pytest.importorskip("redis").Redis(unix_socket_path=address).flushall()
    if request.param == "redis url":
        return repr(f"unix://{address}")
    return f"__import__('redis').Redis(unix_socket_path={address!r})"


def test_later_processes_use_revalidate_and_fall_back_on_the_stored_copy(store_code):
    def verdicts_of_a_new_process(now):
        code = f"""
from robotrules.fetch import Robots
robots = Robots("MyBot", store={store_code}, clock=lambda: {now})
print(robots.can_fetch("{site.url}/a"), robots.can_fetch("{site.url}/private"))
"""
        return subprocess.check_output([sys.executable, "-c", code], text=True).split()

    with Site({"/robots.txt": revalidating(RULES, ETag='"1"')}) as site:
        for now, conditions in (0, [None]), (1, [None]), (DAY, [None, '"1"']):
            assert verdicts_of_a_new_process(now) == ["True", "False"]
            assert [headers["If-None-Match"] for _, headers in site.requests] == conditions
        site.stopped.set()
        site.shutdown()
        site.socket.shutdown(socket.SHUT_RDWR)  # refuses connections, and keeps the port
        assert verdicts_of_a_new_process(9 * DAY) == ["True", "False"]


def test_forget_drops_the_stored_copy(own_crawler, serve, store_code):
    site, bot = serve({"/robots.txt": RULES}), own_crawler(store=eval(store_code))
    bot.forget(site.url)
    assert bot.verdicts(site) == (True, False)
    site.routes["/robots.txt"] = b""
    bot.forget(site.url.upper() + "/any/page")
    assert own_crawler(store=eval(store_code)).verdicts(site) == (True, True)
    assert (bot.verdicts(site), len(site.requests)) == ((True, True), 2)


def test_the_back_off_survives_a_restart(own_crawler, serve, path):
    site = serve({"/robots.txt": reply(503)})
    for now, failures in (0, 1), (59, 1), (60, 2), (179, 2), (180, 3):
        bot = own_crawler(store=path)
        bot.now = now
        assert bot.outcome(site.url).failures == len(site.requests) == failures


@pytest.mark.parametrize(
    "damage",
    [lambda value: value[:-9], lambda value: b"", lambda value: value.replace(b" 2 ", b" 3 ", 1)],
)
def test_a_damaged_record_is_logged_and_fetched_again(own_crawler, serve, caplog, damage):
    site, store = serve({"/robots.txt": RULES}), {}
    own_crawler(store=store).outcome(site.url)
    whole = store[key_of(site.url)]
    store[key_of(site.url)] = damage(whole)
    assert own_crawler(store=store).verdicts(site) == (True, False)
    assert (len(site.requests), len(store[key_of(site.url)])) == (2, len(whole))
    assert f"ignoring what is stored for {site.url}" in caplog.text


def test_a_record_from_a_clock_far_ahead_is_stale(own_crawler, serve):
    site, store = serve({}), {}
    ahead = own_crawler(store=store)
    ahead.now = 365 * DAY
    ahead.outcome(site.url)
    assert own_crawler(store=store).outcome(site.url).expires == DAY


@pytest.mark.parametrize("policy", [Policy(max_bytes=9), Policy(cross_host_redirects=False)])
def test_what_a_narrower_policy_stored_opens_no_site(own_crawler, serve, policy):
    site, store = serve({"/r": revalidating(RULES, ETag='"1"')}), {}
    site.routes["/robots.txt"] = moved(f"http://localhost:{site.server_port}/r")
    assert own_crawler(store=store, policy=policy).verdicts(site) == (True, True)
    assert own_crawler(store=store).verdicts(site) == (True, False)


def test_a_failure_does_not_wipe_out_another_workers_copy(own_crawler, serve):
    def fail_slowly(handler):
        site.routes["/robots.txt"] = RULES
        Robots("MyBot", store=store, clock=lambda: 0).outcome(site.url)
        reply(503)(handler)

    site, store = serve({"/robots.txt": fail_slowly}), {}
    assert own_crawler(store=store).verdicts(site) == (True, False)


def test_a_store_that_fails_is_raised(own_crawler, serve):
    class FullDisk(dict):
        def __setitem__(self, key, value):
            raise OSError("no space left")

    site, bot = serve({}), own_crawler(store=FullDisk())
    for _ in range(2):
        with pytest.raises(OSError, match="no space left"):
            bot.can_fetch(site.url)


@pytest.mark.parametrize("store", [True, [], b"robots.db", dict])
def test_what_is_no_store_is_refused_at_once(own_crawler, store):
    with pytest.raises(TypeError, match="store must be"):
        own_crawler(store=store)


def test_the_event_loop_never_touches_the_store(serve):
    threads = []

    class Watched(dict):
        def get(self, key):
            threads.append(threading.current_thread())

        __delitem__ = get

        def __setitem__(self, key, value):
            self.get(key)

    async def crawl(url):
        async with AsyncRobots("MyBot", store=Watched()) as robots:
            await robots.wait(url)
            await robots.forget(url)

    asyncio.run(crawl(serve({}).url))
    assert len(threads) >= 3  # a read, a write and a removal
    assert threading.current_thread() not in threads
