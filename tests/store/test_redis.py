"""What is particular to Redis: expiry, its clock, a caller's client, and passwords."""

# ruff: noqa: F401, F811 (the fixture is imported)

import socket
import struct
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from clients import redis_socket

from robotrules._store import put_many, store_name, transact
from robotrules.store import open_store

KEY = "robotrules:https://example.com"
DAY = 86_400
SECRET = "hunter2"


@pytest.fixture
def server(redis_socket):
    with pytest.importorskip("redis").Redis(unix_socket_path=redis_socket) as client:
        client.flushall()
        yield client


def told(source):
    """Return all that a log would show of the failure to open `source`."""
    with pytest.raises((OSError, ValueError)) as caught:
        open_store(source)
    return "".join(traceback.format_exception(caught.value))


def test_all_that_is_written_through_a_callers_client_expires(server):
    store = open_store(server)
    store[KEY] = b""
    put_many(store, [(KEY + ":1", b"")], max)
    transact(store, "a", lambda old, now: (b"turn", 600, None))
    turn, *records = sorted(map(server.ttl, server.keys()))
    assert (0 < turn <= 600, [round(ttl / DAY) for ttl in records]) == (True, [90, 90])


@pytest.mark.parametrize("is_url", [True, False])
def test_more_threads_than_the_pool_has_connections_all_get_their_answer(
    server, redis_socket, is_url
):
    own = type(server)(unix_socket_path=redis_socket, max_connections=2)
    server.set(KEY, b"1")
    with open_store(f"unix://{redis_socket}" if is_url else own) as store, own:
        server.client_pause(300)  # so that all the threads ask at once
        with ThreadPoolExecutor(150) as threads:
            assert set(threads.map(store.get, [KEY] * 150)) == {b"1"}


def test_a_redis_py_that_checks_no_host_name_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(pytest.importorskip("redis"), "VERSION", (5, 2, 1))
    with pytest.raises(ImportError, match="redis-py 6"):
        open_store(f"unix://{tmp_path}/socket")


def test_other_keys_on_the_server_are_not_listed(server):
    server.lpush(b"queue\xff", "job")
    server.set(KEY, b"as 0.2.0 wrote it")
    assert dict(open_store(server, readonly=True)) == {KEY: b"as 0.2.0 wrote it"}


def test_a_step_that_writes_nothing_changes_nothing(server):
    changes = server.info("persistence")["rdb_changes_since_last_save"]
    transact(open_store(server), "a", lambda old, now: (None, 0, None))
    assert server.info("persistence")["rdb_changes_since_last_save"] == changes


def test_time_goes_on_when_the_servers_clock_is_set_back(server):
    written = server.time()[0] + 3600
    server.set("robotrules-turns-1:a", struct.pack("!ddd", written, 600, 0) + b"format 1")
    store = open_store(server)
    seen = [transact(store, "a", lambda old, now: (None, 0, (old, now))) for _ in range(2)]
    assert seen[0] == (b"format 1", pytest.approx(written, abs=1e-3, rel=0))
    assert seen[0][1] < seen[1][1] < written + 60


def test_a_password_is_used_and_never_shown(server, redis_socket):
    server.acl_setuser("bot", True, passwords=[f"+{SECRET}/"], keys="*", commands=["+@all"])
    with open_store(f"unix://bot:{SECRET}%2F@{redis_socket}") as store:
        store[KEY] = b"1"
        assert repr(store) == f"<store at unix://{redis_socket}>"
    refusal = told(f"unix://bot:{SECRET}@{redis_socket}")
    assert f"cannot use the store unix://{redis_socket}" in refusal
    assert SECRET not in refusal


@pytest.mark.parametrize(
    "form",
    [
        "redis://:{secret}@{address}/0",
        "redis://{address}?password={secret}",
        "redis://{address}?pasword={secret}",
        "redis://{address}?db={secret}",
        "redis://{address}?password=a@{secret}",
        *(f"redis://me:{{secret}}{mark}x@{{address}}" for mark in "/?#@["),
        "redis://:{secret}@{address}x",
        "REDIS://:{secret}@{address}",
        ' "redis://:{secret}@{address}"',
        "redis:/:{secret}@{address}",
        "redis//:{secret}@{address}",
        "redis:{secret}@{address}",
        "postgres://me:{secret}@{address}",
    ],
)
def test_a_url_that_fails_does_not_show_its_password(form, tmp_path, monkeypatch):
    pytest.importorskip("redis")
    monkeypatch.chdir(tmp_path)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = form.format(secret=SECRET, address=f"127.0.0.1:{unused.getsockname()[1]}")
        assert SECRET not in told(url) + told(Path(url)) + store_name(url) + store_name(Path(url))
    assert list(tmp_path.iterdir()) == []


def test_a_name_keeps_the_address():
    urls = ["redis://me:pw@cache:1/2?password=pw", "unix:///run/redis", "a@b?.db"]
    assert list(map(store_name, urls)) == ["redis://cache:1/2", *urls[1:]]


def test_a_client_that_gives_text_or_coroutines_is_refused(redis_socket):
    import redis.asyncio

    with pytest.raises(TypeError, match="decode_responses"):
        open_store(redis.Redis(unix_socket_path=redis_socket, decode_responses=True))
    with pytest.raises(TypeError, match="blocking"):
        open_store(redis.asyncio.Redis(unix_socket_path=redis_socket))


def test_a_url_without_the_extra_names_it(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "redis", None)
    with pytest.raises(ImportError, match=r"\[redis\]"):
        open_store(f"unix://{tmp_path}/socket")
