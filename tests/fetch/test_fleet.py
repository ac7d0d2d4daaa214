"""Processes that share a store share a pace, judged by the server's log."""

# ruff: noqa: F401, F811 (a fixture is imported)

import time
from contextlib import closing

import pytest
from clients import redis_socket
from servers import Held, reply, until

from robotrules.fetch import Robots

httpx = pytest.importorskip("httpx")

from fleet import fleet  # noqa: E402

DELAY = 0.08
LEAST_GAP = 0.95 * DELAY
PACED = b"User-agent: *\nCrawl-delay: %g" % DELAY


@pytest.fixture(params=["SQLite", "Redis"])
def store(request, tmp_path):
    if request.param == "Redis":
        return f"unix://{request.getfixturevalue('redis_socket')}"
    return str(tmp_path / "robots.db")


@pytest.fixture(scope="module")
def workers():
    with fleet(["async", "blocking"] * 2) as workers:
        yield workers


def test_three_processes_keep_the_pace_when_a_fourth_dies_with_the_lease(workers, store, serve):
    lease, others = 0.4, workers[:3]
    site = serve({"/robots.txt": PACED, "/victim": (held := Held(b""))})
    with fleet(["async"], lease) as [victim]:
        started = time.time()
        victim.start(store, site.url + "/victim", 1)
        assert held.asked.wait(30)
        for worker in others:
            worker.start(store, site.url + "/a", 2)
        victim.kill()
    assert [worker.finish() for worker in others] == [0] * 3
    held.release.set()
    assert len(site.gaps) == 6 and min(site.gaps) >= LEAST_GAP
    assert started + lease <= site.arrivals[1] < started + 25


def test_processes_that_keep_giving_up_get_the_pages_that_fit(workers, store, serve):
    """A busy machine is slower at times, so this waits for a stretch at 0.8 of the full rate."""
    site = serve({"/robots.txt": PACED})
    for worker in workers:
        worker.start(store, site.url + "/a", 1000, timeout=2 * DELAY)
    try:
        until(lambda: len(site.gaps) >= 12 and sum(site.gaps[-5:]) <= 5 * DELAY / 0.8)
    finally:
        site.routes["/a"] = reply(410)
        given_up = [worker.finish() for worker in workers]
    assert sum(given_up) >= 4 and min(site.gaps) >= LEAST_GAP


def test_a_refusal_to_one_process_pauses_the_others(workers, store, serve):
    site = serve({"/a": reply(429, Retry_After=200)})
    workers[0].start(store, site.url + "/a", 1)
    workers[0].finish()
    with Robots("MyBot", store=store) as robots:
        assert 150 < robots.reserve(site.url) <= 200


def test_turns_and_pauses_outlast_a_restart(store, serve):
    paced, paused = serve({"/robots.txt": b"User-agent: *\nCrawl-delay: 100"}), serve({})
    with Robots("MyBot", store=store) as robots:
        robots.wait(paced.url)
        robots.pause(paused.url, 100)
    with Robots("MyBot", store=store) as robots:
        assert all(50 < robots.reserve(site.url) <= 100 for site in (paced, paused))
    with Robots("MyBot", store=store, share_pace=False) as robots:
        assert [robots.reserve(site.url) for site in (paced, paused)] == [0, 0]


def test_another_mapping_shares_files_but_no_pace(serve):
    site, store = serve({"/robots.txt": b"User-agent: *\nCrawl-delay: 100"}), {}
    assert [Robots("MyBot", store=store).reserve(site.url) for _ in range(2)] == [0, 0]
    assert (len(site.requests), len(store)) == (1, 1)


def test_redis_is_written_to_only_for_a_delay_and_all_of_it_expires(redis_socket, serve):
    import redis

    free, paced = serve({}), serve({"/robots.txt": PACED})
    robots = Robots("MyBot", store=f"unix://{redis_socket}")
    server = redis.Redis(unix_socket_path=redis_socket)
    with robots, closing(server), robots.guard(httpx.Client()) as client:
        robots.can_fetch(free.url)
        writes = server.info()["rdb_changes_since_last_save"]
        client.get(free.url)
        assert server.info()["rdb_changes_since_last_save"] == writes
        client.get(paced.url)
        robots.pause(free.url, 100)
        assert server.info()["rdb_changes_since_last_save"] > writes
        assert -1 not in [server.pttl(key) for key in server.scan_iter()]
