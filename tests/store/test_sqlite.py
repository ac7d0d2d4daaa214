"""The SQLite store: as a mapping, shared, killed, damaged, and read without write access."""

import multiprocessing
import os
import pickle
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from manual import ROOT

from robotrules._store import is_store, put_many, transact
from robotrules.store import Store

RULES = b"User-agent: *\nDisallow: /private\n"
SITES = {f"robotrules:https://site{n:02}.example": b"%02d" % n for n in range(40)}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a store?#%41 é.db"


@pytest.fixture
def filled(path):
    with Store(path) as store:
        put_many(store, SITES.items())
    return path


def test_a_store_is_a_mapping_that_lasts(path):
    items = {f"{n:04}": b"%d" % n for n in range(2001)}
    with Store(path) as store:
        put_many(store, items.items())
        store["a"] = b"1"
        del store["a"]
        with pytest.raises(KeyError):
            del store["a"]
        with pytest.raises(TypeError, match="str to bytes"):
            put_many(store, [("b", b""), ("c", "text")])
    with pickle.loads(pickle.dumps(store)) as store:
        assert (list(store.items()), len(store), store.get("a")) == ([*items.items()], 2001, None)
    assert os.listdir(path.parent) == [path.name]


def test_reading_creates_and_changes_nothing(path):
    with pytest.raises(FileNotFoundError):
        Store(path, readonly=True)
    assert (is_store(path), is_store(path.parent), os.listdir(path.parent)) == (False, False, [])
    with Store(path) as store:
        store["a"] = b"1"
    before = path.read_bytes()
    with Store(path, readonly=True) as store:
        assert store["a"] == b"1"
        with pytest.raises(OSError, match="readonly"):
            store["b"] = b""
    assert (path.read_bytes(), os.listdir(path.parent)) == (before, [path.name])


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


@pytest.mark.parametrize("readonly", [False, True])
@pytest.mark.parametrize("kind", ["text", "one byte", "database", "later"])
def test_another_file_is_refused_by_name_and_left_untouched(tmp_path, kind, readonly):
    path, message = tmp_path / "mine.db", r"mine\.db is not a robotrules store"
    if kind == "later":
        Store(path).close()
        run_sql(path, "PRAGMA user_version = 3")
        message = r"mine\.db is a store of format 3.*upgrade"
    elif kind == "database":
        run_sql(path, "PRAGMA journal_mode = WAL; CREATE TABLE records (key, value)")
    else:
        path.write_bytes(RULES * 99 if kind == "text" else b"\n")
    before = path.read_bytes()
    with pytest.raises(ValueError, match=message):
        Store(path, readonly=readonly)
    assert (path.read_bytes(), os.listdir(tmp_path)) == (before, ["mine.db"])


def test_a_path_that_cannot_be_a_store_is_named(tmp_path):
    with pytest.raises(OSError, match="missing"):
        Store(tmp_path / "missing" / "db")
    with pytest.raises(ValueError, match="not a robotrules store"):
        Store(tmp_path)


WRITER = """
import itertools, sys
from robotrules.store import Store
store = Store(sys.argv[1])
for n in itertools.count():
    store[f"{sys.argv[2]} {n}"] = b"%9d" % n * 1000
    print(n, flush=True)
    if n < 20:
        input()
"""


def test_processes_share_a_new_store_and_a_kill_loses_nothing(path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, path, w], **pipes) for w in "abcd"]
    try:
        for writer in writers:
            assert writer.stdout.readline().strip() == b"0"
        for writer in writers:
            writer.stdin.write(b"\n" * 20)
            writer.stdin.flush()
        for writer in writers:
            assert [int(writer.stdout.readline()) for _ in range(100)] == list(range(1, 101))
    finally:
        for writer in writers:
            writer.kill()
            writer.communicate()
    with Store(path, readonly=True) as store:
        assert {f"{w} {n}" for w in "abcd" for n in range(101)} <= set(store)
        assert all(value == b"%9d" % int(key[2:]) * 1000 for key, value in store.items())


def change(path, old, new, *, in_index):
    """Change one of the two copies of a key. The table's page comes before the index's."""
    data = path.read_bytes()
    at = data.rindex(old) if in_index else data.index(old)
    path.write_bytes(data[:at] + new + data[at + len(new) :])


def test_no_changed_byte_makes_a_store_read_as_a_smaller_one(filled):
    whole = filled.read_bytes()
    page = len(whole) // 3
    heads = [at for start in (0, page, 2 * page) for at in range(start, start + 120)]
    refused = 0
    for at in [*heads, *range(0, len(whole), 41)]:
        filled.write_bytes(whole[:at] + bytes([whole[at] ^ 0x29]) + whole[at + 1 :])
        try:
            with Store(filled, readonly=True) as store:
                found = dict(store)
        except (OSError, ValueError) as error:
            refused += 1
            assert str(error).isprintable()
        else:
            assert list(found) == list(SITES), at  # a record has a checksum of its own
    assert refused > 200


def test_a_cut_store_is_damaged(filled):
    os.truncate(filled, filled.stat().st_size - 4096)
    with pytest.raises(OSError, match="is damaged"):
        Store(filled, readonly=True)


@pytest.mark.parametrize("row", ["x'41', x''", "NULL, x''", "'a', 'text'", "'a', NULL"])
def test_a_key_or_a_value_of_the_wrong_type_is_damage(filled, row):
    run_sql(filled, f"INSERT INTO records VALUES ({row})")
    with pytest.raises(OSError, match=r"is damaged .*wrong type"):
        Store(filled, readonly=True)


def test_a_writer_opens_unchecked_but_lists_no_damaged_store(filled):
    change(filled, b"site39", b"site99", in_index=True)
    with Store(filled) as store:
        assert store["robotrules:https://site01.example"] == b"01"
        for use in len, list, lambda store: store["robotrules:https://site99.example"]:
            with pytest.raises(OSError, match="is damaged"):
                use(store)
    with pytest.raises(OSError, match="is damaged"):
        Store(filled, check=True)


def test_a_copy_for_another_process_does_not_search_again(filled):
    with Store(filled, readonly=True) as store:
        pickled = pickle.dumps(store)
    change(filled, b"site39", b"site99", in_index=False)
    for unchecked in pickle.loads(pickled), Store(filled, readonly=True, check=False):
        with unchecked:
            assert len(unchecked) == 40
    with pytest.raises(OSError, match="is damaged"):
        Store(filled, readonly=True)


READER = """
import os, sys
import urllib.request  # pathlib imports it late, when this user may be unable to read it
from robotrules.store import Store
if os.getuid() == 0:
    os.setuid(65534)
else:
    os.access = lambda *_: False
store = Store(sys.argv[1], readonly=True)
for line in sys.stdin:
    if line == "anew\\n":
        store.close()
    print(sum(store.get(key) is not None for key in store), flush=True)
"""


@pytest.fixture
def public():
    """A store that others may read but not write, and a link to it from another folder."""
    if sys.platform == "win32":
        pytest.skip("needs user ids")
    with TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        path, link = Path(folder, "robots.db"), Path(folder, "links", "link.db")
        Store(path).close()
        path.chmod(0o644)
        link.parent.mkdir()
        link.symlink_to(path)
        yield path, link


def reader(path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    return subprocess.Popen([sys.executable, "-c", READER, path], **pipes)


def count(reader, how=""):
    print(how, file=reader.stdin)
    return int(reader.stdout.readline())


@pytest.mark.parametrize("by_link", [False, True])
def test_a_reader_without_write_access_sees_what_a_writer_adds(public, by_link):
    path, link = public
    with reader(link if by_link else path) as other:
        assert count(other) == 0
        with Store(path) as store:
            put_many(store, SITES.items())
        assert count(other) == 40
        with Store(path) as store:
            store["only in the -wal file"] = b""
            assert (count(other), count(other, "anew")) == (41, 41)


def test_a_reader_without_write_access_loses_no_key_while_writers_come_and_go(public):
    path, _ = public
    with reader(path) as other:
        assert count(other) == 0
        for round in range(30):
            print("anew", file=other.stdin)
            for part in range(5):
                with Store(path) as store:
                    put_many(store, ((f"{n} {round} {part}", b"x" * 500) for n in range(10)))
            assert 50 * round <= int(other.stdout.readline()) <= 50 * (round + 1)


def test_a_wal_file_that_cannot_be_read_is_an_error_and_no_empty_store(public, tmp_path):
    path, _ = public
    with Store(tmp_path / "live.db") as store:
        store["a"] = b""
        for suffix in "", "-wal":
            shutil.copy(f"{store.path}{suffix}", f"{path}{suffix}")
    path.parent.chmod(0o555)
    done = subprocess.run([sys.executable, "-c", READER, path], input=b"\n", capture_output=True)
    assert (done.stdout, b"copy the two files" in done.stderr) == (b"", True)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # other tests' threads may be alive
def test_a_child_process_goes_on_with_its_parents_store(filled):
    with Store(filled) as store:
        child = multiprocessing.get_context("fork").Process(target=store.pop, args=[min(SITES)])
        child.start()
        child.join()
        assert (child.exitcode, len(store)) == (0, 39)


def keep_for(seconds):
    return lambda old, now: (b"%f" % now, seconds, None)


def since_written(old, now):
    return None, 0, old and round(now - float(old))


@pytest.fixture
def clock(monkeypatch):
    """The machine's clock, as a list of one reading."""
    reading = [5000.0]
    monkeypatch.setattr(time, "monotonic", lambda: reading[0])
    return reading


def test_a_step_of_the_wall_clock_is_not_felt(path, monkeypatch):
    with Store(path) as store:
        transact(store, "a", keep_for(600))
        monkeypatch.setattr(time, "time", lambda: 0.0)
        assert 0 <= transact(store, "a", since_written) < 60


def test_a_reboot_neither_ends_a_wait_nor_prolongs_it(path, clock):
    with Store(path) as store:
        transact(store, "long", keep_for(300))
        transact(store, "short", keep_for(10))
    clock[0] = 20
    with Store(path) as store:
        assert [transact(store, key, since_written) for key in ("long", "short")] == [0, None]
        clock[0] = 120
        assert transact(store, "long", since_written) == 100


def test_short_lived_values_do_not_pile_up(path, clock):
    with Store(path) as store:
        for second in range(1000):
            clock[0] += 1
            transact(store, str(second), keep_for(5))
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("SELECT count(*) FROM turns_1").fetchone()[0] < 70


def test_a_step_that_writes_nothing_waits_for_no_writer_and_changes_nothing(filled):
    before = filled.read_bytes()
    with Store(filled) as store, closing(sqlite3.connect(filled)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        assert transact(store, "a", since_written) is None
    assert filled.read_bytes() == before


def test_the_sample_with_short_lived_values(tmp_path, clock):
    with Store(shutil.copy(ROOT / "tests/samples/store-1-turns.db", tmp_path)) as store:
        clock[0] = 1007
        assert (dict(store), transact(store, "a", since_written)) == ({"key": b"value"}, 7)
