"""What SQLite and Redis both promise, with real processes and a real server."""

# ruff: noqa: F401 (the fixture is imported)

import pickle
import subprocess
import sys
import time

import pytest
from clients import redis_socket

from robotrules._store import put_many, transact
from robotrules.store import open_store

KEY = "robotrules:https://example.com"


@pytest.fixture(params=["sqlite", "redis"])
def source(request, tmp_path):
    if request.param == "sqlite":
        return str(tmp_path / "robots.db")
    address = request.getfixturevalue("redis_socket")
    pytest.importorskip("redis").Redis(unix_socket_path=address).flushall()
    return f"unix://{address}"


@pytest.fixture
def store(source):
    with open_store(source) as store:
        yield store


def read(old, now):
    return None, 0, old


def worker(source, code):
    start = "import sys; from robotrules.store import open_store; store = open_store(sys.argv[1])\n"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    return subprocess.Popen([sys.executable, "-c", start + code, source], **pipes)


def test_a_store_is_a_mapping(store):
    put_many(store, [(KEY + "/b", b""), (KEY, b"1")])
    with pickle.loads(pickle.dumps(store)) as copy:
        assert (list(copy.items()), len(copy)) == ([(KEY, b"1"), (KEY + "/b", b"")], 2)
    del store[KEY]
    assert (store.get(KEY), store.get(KEY, 0), KEY in store) == (None, 0, False)
    with pytest.raises(KeyError):
        del store[KEY]
    with pytest.raises(TypeError, match="str to bytes"):
        store[KEY] = "text"


def test_a_reader_cannot_write(store, source):
    with open_store(source, readonly=True) as reader:
        with pytest.raises(OSError, match="readonly"):
            reader[KEY] = b""
        with pytest.raises(ValueError, match="read-only"):
            open_store(reader)
    assert len(store) == 0


def test_a_short_lived_value_is_no_key_and_expires(store):
    assert transact(store, KEY, lambda old, now: (b"turn", 600, old)) is None
    assert (transact(store, KEY, read), store.get(KEY), list(store)) == (b"turn", None, [])
    transact(store, KEY, lambda old, now: (b"turn", 0.01, old))
    time.sleep(0.03)
    assert transact(store, KEY, read) is None


COUNT = f"""
print(flush=True); input()
from robotrules._store import put_many, transact
for _ in range(100):
    transact(store, "n", lambda old, now: (b"%d" % (int(old or 0) + 1), 600, None))
    if "unix:" not in sys.argv[1]:  # archives are merged only into a file
        put_many(store, [({KEY!r}, b"x")] * 2, bytes.__add__)
"""


def test_four_processes_lose_no_change(store, source):
    workers = [worker(source, COUNT) for _ in range(4)]
    for each in workers:
        each.stdout.readline()
    for each in workers:
        each.stdin.write(b"\n")
        each.stdin.flush()
    for each in workers:
        each.communicate()
    assert transact(store, "n", read) == b"400"
    assert "unix:" in source or store[KEY] == b"x" * 800


STUCK = """
calls = []
def step(old, now):
    calls.append(now)
    if len(calls) == 2 or "unix:" in sys.argv[1]:  # SQLite has taken its lock by then
        print(flush=True); input()
    return b"theirs", 600, None
from robotrules._store import transact
transact(store, "n", step)
"""


def test_a_worker_killed_in_its_step_holds_nobody_up(store, source):
    with worker(source, STUCK) as stuck:
        assert stuck.stdout.readline()
        stuck.kill()
    assert transact(store, "n", lambda old, now: (b"ours", 600, old)) is None
    assert transact(store, "n", read) == b"ours"


@pytest.mark.parametrize("source", ["sqlite"], indirect=True)
def test_a_merge_that_fails_writes_nothing(store):
    def refuse(stored, new):
        raise ValueError("no")

    store[KEY] = b"old"
    with pytest.raises(ValueError, match="no"):
        put_many(store, [(KEY + "/new", b""), (KEY, b"new")], refuse)
    put_many(store, [], refuse)
    assert dict(store) == {KEY: b"old"}
