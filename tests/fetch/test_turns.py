"""The rules of turns and pauses, by a clock that the tests move."""

import json
import time
from email.utils import formatdate
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from robotrules._pace.turns import Turns
from robotrules.store import Store

SITE = "http://site.example"
SAMPLE = Path(__file__).parent.parent / "samples/turns-1.json"
HOUR = 3600


class Clock:
    now = 0.0

    def __call__(self):
        return self.now


class Values(Store):
    """A shared store whose values and clock a test can reach."""

    def __init__(self, clock):
        self.clock, self.content, self.writes = clock, {}, 0

    def _transact(self, key, step):
        value, seconds, result = step(self.content.get(key), self.clock())
        if value is not None:
            assert 0 < seconds < float("inf")
            self.content[key], self.writes = value, self.writes + 1
        return result


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture(params=["in memory", "shared"])
def turns(request, clock):
    return Turns(Values(clock) if request.param == "shared" else None, clock=clock)


def test_429s_double_the_pause_until_an_answer_is_good(turns, clock):
    pauses = []
    for status in [429] * 10 + [200, 429, 503, 429, 404, 429]:
        pauses.append(turns.observe(SITE, status, None))
        assert turns.peek(SITE, 0) == pauses[-1]
        clock.now += pauses[-1]
    assert pauses == [2, 4, 8, 16, 32, 64, 128, 256, 300, 300, 0, 2, 0, 4, 0, 2]


def test_answers_to_requests_already_sent_count_once(turns, clock):
    assert [turns.observe(SITE, status, None) for status in (429, 429, 200, 429)] == [2] * 4
    clock.now = 3
    assert [turns.observe(SITE, status, None, age=3) for status in (429, 200)] == [0, 0]
    assert turns.observe(SITE, 429, None, age=1) == 4


def test_a_429_long_after_the_last_starts_anew(turns, clock):
    turns.observe(SITE, 429, None)
    clock.now = HOUR
    assert turns.observe(SITE, 429, None) == 2


@pytest.mark.parametrize(
    ("status", "header", "pause"),
    [
        (429, "7", 7),
        (503, " 7 ", 7),
        (429, formatdate(90, usegmt=True), 90),
        (429, "86400", 300),
        (429, "9" * 400, 300),
        (429, "soon", 2),
        (429, "-5", 2),
        (503, "soon", 0),
        (503, None, 0),
        (301, "7", 0),
        (200, "7", 0),
    ],
)
def test_retry_after(turns, status, header, pause):
    assert turns.observe(SITE, status, header) == pause
    assert (turns.peek(SITE, 0), turns.peek("https://site.example", 0)) == (pause, 0)


def test_the_longer_pause_stands_and_the_callers_is_not_cut(turns):
    turns.pause(SITE, HOUR)
    turns.pause(SITE, 1)
    assert turns.observe(SITE, 429, "5") == HOUR


def test_turns_that_a_pause_has_overtaken_are_spread_out_after_it(turns, clock):
    booked = [turns.take(SITE, 10) for _ in range(3)]
    turns.pause(SITE, 100)
    ends = []
    for turn in booked[1:]:
        clock.now = turn.due
        ends.append(clock.now + turns.take(SITE, 10, turn).wait)
    assert ends == [100, 110]


@pytest.mark.parametrize("interval", [0, 10])
def test_a_clock_set_back_neither_stalls_nor_rushes(turns, clock, interval):
    turns.pause(SITE, 5)
    turn = turns.take(SITE, interval)
    clock.now -= HOUR
    turn = turns.take(SITE, interval, turn)
    assert 5 <= turn.wait <= 5 + interval
    clock.now += turn.wait
    assert turns.take(SITE, interval, turn).wait == 0
    assert turns.peek(SITE, interval) == interval


@pytest.mark.parametrize("step", [-HOUR, HOUR])
@pytest.mark.parametrize("is_shared", [False, True])
def test_the_real_wall_clock_plays_no_part(monkeypatch, tmp_path, step, is_shared):
    error = 0
    monkeypatch.setattr("time.time", lambda real=time.time: real() + error)
    with Store(tmp_path / "turns.db") as store:
        turns = Turns(store if is_shared else None, clock=time.time)
        turns.take(SITE, 100)
        error = step
        assert 50 < turns.take(SITE, 100).wait <= 100


def test_a_site_with_no_delay_causes_no_write(clock):
    store = Values(clock)
    turns = Turns(store)
    assert turns.take(SITE, 0).wait == turns.send(SITE, 0).wait == 0
    turns.sent(SITE, 0)
    turns.observe(SITE, 200, None)
    assert store.writes == 0


def test_memory_keeps_only_the_origins_that_can_delay_a_request(clock):
    turns = Turns(clock=clock)
    turns.take(SITE, HOUR * 2)
    for clock.now in range(5000):
        turns.take(f"http://{clock.now}.example", 1)
    assert turns.peek(SITE, HOUR * 2) == HOUR * 2 - clock.now
    assert len(vars(turns)["_paces"]) <= 1024


def test_the_stored_format(clock):
    clock.now = 1000.0
    store = Values(clock)
    turns = Turns(store)
    turns.send(SITE, 10)
    turns.observe(SITE, 429, None)
    turns.take(SITE, 10)
    assert json.loads(store.content[SITE]) == json.loads(SAMPLE.read_bytes())
    store.content[SITE] = SAMPLE.read_bytes()
    assert (turns.peek(SITE, 0), turns.peek(SITE, 10), turns.send(SITE, 10).wait) == (2, 20, 10)
    clock.now += 2
    assert turns.observe(SITE, 429, None) == 4


@pytest.mark.parametrize("value", [b"", b"\xff", b"[]", b'{"format":1}', b'{"format":2}'])
def test_turns_that_cannot_be_read_let_nothing_go(clock, value):
    store = Values(clock)
    store.content[SITE] = value
    with pytest.raises(ValueError, match="upgrade robotrules"):
        Turns(store).take(SITE, 1)


@given(
    st.lists(st.tuples(st.integers(0, 30), st.integers(0, 40)), min_size=2, max_size=12),
    st.integers(0, 60),
)
def test_however_late_each_worker_connects_the_site_sees_the_interval(requests, paused_at):
    """Each request begins at some time, and takes some time to connect."""
    clock, writes = Clock(), []
    turns = Turns(Values(clock))

    def request(start, connecting):
        yield start
        turn = turns.take(SITE, 10)
        while turn.wait:
            yield turn.wait
            turn = turns.take(SITE, 10, turn)
        yield connecting
        while wait := turns.send(SITE, 10).wait:
            yield wait
        writes.append(clock.now)

    def pause():
        yield paused_at + 0.5
        turns.pause(SITE, 25)

    wakes = dict.fromkeys([pause(), *(request(*times) for times in requests)], 0)
    while wakes:
        worker = min(wakes, key=wakes.get)
        clock.now = wakes.pop(worker)
        if (wait := next(worker, None)) is not None:
            wakes[worker] = clock.now + wait
    assert len(writes) == len(requests)
    assert min(later - earlier for earlier, later in pairwise(writes)) >= 10
    assert not [moment for moment in writes if paused_at + 0.5 < moment < paused_at + 25.5]
    assert writes[-1] <= 30 + 40 + 25 + 20 * len(requests)
