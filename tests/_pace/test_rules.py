"""The rules of turns and pauses, by a clock that the tests move."""

import json
import time
from email.utils import formatdate
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from robotrules._pace import Turns
from robotrules.store import Store

SITE = "http://site.example"
SAMPLES = Path(__file__).parent.parent / "samples"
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


def request(turns, clock, status, delay=0, **headers):
    """Wait for a turn, get `status` at once, and return the wait for the next."""
    clock.now += turns.peek(SITE, delay).seconds
    taken = turns.take(SITE, delay)
    assert taken.seconds == 0
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return turns.end(SITE, delay, taken.lease, status, headers).seconds


def test_the_gap_counts_from_the_answer_and_a_lease_keeps_others_out(turns, clock):
    lease = turns.take(SITE, 5).lease
    clock.now = 20
    assert turns.take(SITE, 5)[::3] == (5, None)
    turns.end(SITE, 5, lease, None, {})
    clock.now = 22
    assert turns.take(SITE, 5).seconds == 3


def test_a_lease_lapses_and_its_late_end_frees_no_other(turns, clock):
    lapsed = turns.take(SITE, 5).lease
    clock.now = 34
    assert turns.take(SITE, 5).seconds == 1
    clock.now = 35
    assert turns.take(SITE, 5).seconds == 0
    turns.end(SITE, 5, lapsed, 200, {})
    clock.now = 50
    assert turns.take(SITE, 5).seconds == 5


def test_refusals_double_the_gap_and_good_answers_take_a_tenth_off(turns, clock):
    statuses = [429, 503, 429, 200, 404, 500, None, *[429] * 6]
    gaps = [request(turns, clock, status) for status in statuses]
    assert gaps == [1, 2, 4, 3.6, 3.24, 3.24, 3.24, 6.48, 12.96, 25.92, 51.84, 60, 60]
    gaps = [request(turns, clock, 200) for _ in range(90)]
    assert gaps.index(0) == 82 and turns.take(SITE, 0).lease is None


def test_a_refusal_lengthens_the_gap_that_the_site_asks_for(turns, clock):
    assert [request(turns, clock, status, 5) for status in (200, 429, 200)] == [5, 10, 9]
    assert [request(turns, clock, 429, 100) for _ in range(2)] == [160, 160]


def test_answers_to_requests_already_sent_count_once(turns, clock):
    gaps = [turns.end(SITE, 0, None, status, {}).seconds for status in (429, 429, 200, 503)]
    assert (gaps, request(turns, clock, 429)) == ([1] * 4, 2)


def test_a_429_long_after_the_last_starts_anew(turns, clock):
    request(turns, clock, 429)
    clock.now = HOUR
    assert request(turns, clock, 429) == 1


def date(seconds):
    return formatdate(seconds, usegmt=True)


@pytest.mark.parametrize(
    ("status", "header", "wait"),
    [
        (429, "7", 7),
        (503, " 7 ", 7),
        (429, "120.5", 120.5),
        (429, "3600", 3600),
        (429, "5, 9,7", 9),
        (429, date(90), 90),
        (429, f"5, {date(90)}, {date(30)}", 90),
        (429, f"{date(90)}, 200", 200),
        (429, "Thursday, 01-Jan-70 00:01:30 GMT", 90),
        (429, "9" * 400, 2**31),
        *[(429, odd, 1) for odd in ("", "0", "soon", "-5", "nan", "1e9", "\u0667")],
        (301, "7", 0),
        (200, "7", 0),
    ],
)
def test_retry_after(turns, clock, status, header, wait):
    assert request(turns, clock, status, retry_after=header) == wait
    assert turns.peek(SITE, 0).is_past_max_delay == (wait > 300)
    assert turns.peek("https://site.example", 0).seconds == 0


def test_a_date_is_measured_against_the_sites_own_clock(turns, clock):
    clock.now = 100 * HOUR
    assert request(turns, clock, 429, retry_after=date(HOUR + 90), date=date(HOUR)) == 90


def test_the_longer_pause_stands(turns):
    turns.pause(SITE, HOUR)
    turns.pause(SITE, 1)
    assert turns.end(SITE, 0, None, 429, {"retry-after": "5"}).seconds == HOUR


def test_only_what_the_site_asks_for_can_be_past_max_delay(clock):
    turns = Turns(clock=clock, max_delay=0.5)
    request(turns, clock, 429)
    assert not turns.peek(SITE, 0).is_past_max_delay
    booked = [turns.take("http://a", 0.5, lease=False, within=HOUR) for _ in range(3)]
    assert [wait[::2] for wait in booked] == [(0, False), (0.5, False), (1, False)]
    turns = Turns(clock=clock, min_delay=HOUR)
    request(turns, clock, 200, HOUR)
    assert not turns.peek(SITE, HOUR).is_past_max_delay


@pytest.mark.parametrize("step", [-HOUR, HOUR])
@pytest.mark.parametrize("is_shared", [False, True])
def test_the_real_wall_clock_plays_no_part(monkeypatch, tmp_path, step, is_shared):
    error = 0
    monkeypatch.setattr("time.time", lambda real=time.time: real() + error)
    with Store(tmp_path / "turns.db") as store:
        turns = Turns(store if is_shared else None, clock=time.time)
        turns.take(SITE, 100)
        error = step
        assert 50 < turns.take(SITE, 100).seconds <= 100


def test_a_site_with_no_delay_causes_no_write(clock):
    store = Values(clock)
    turns = Turns(store)
    assert request(turns, clock, 200) == 0
    assert store.writes == 0


def test_memory_keeps_only_the_origins_that_can_delay_a_request(clock):
    turns = Turns(clock=clock)
    turns.take(SITE, HOUR * 2, lease=False)
    for clock.now in range(5000):
        turns.take(f"http://{clock.now}.example", 1)
    assert turns.peek(SITE, HOUR * 2).seconds == HOUR * 2 - clock.now
    assert len(vars(turns)["_paces"]) <= 1024


def test_the_stored_format(clock):
    clock.now = 1000.0
    store = Values(clock)
    turns = Turns(store)
    request(turns, clock, 429, retry_after="7")
    clock.now += 10
    turns.take(SITE, 10)
    turns.pause(SITE, 100)
    sample = (SAMPLES / "turns-2.json").read_bytes()
    assert json.loads(store.content[SITE]) == json.loads(sample)
    store.content[SITE] = sample
    assert turns.peek(SITE, 0)[:2] == (100, 1)


def test_a_pause_a_booking_and_a_back_off_of_format_1_still_hold(clock):
    clock.now = 1000.0
    store = Values(clock)
    stored = json.loads((SAMPLES / "turns-1.json").read_bytes())
    store.content[SITE] = json.dumps(stored | {"paused": 1200}).encode()
    assert Turns(store).peek(SITE, 0).seconds == 200
    store.content[SITE] = json.dumps(stored).encode()
    assert Turns(store).peek(SITE, 10).seconds == 20
    assert request(Turns(store), clock, 429) == 4


@pytest.mark.parametrize("value", [b"", b"\xff", b"[]", b'{"format":1}', b'{"format":3}'])
def test_turns_that_cannot_be_read_let_nothing_go(clock, value):
    store = Values(clock)
    store.content[SITE] = value
    with pytest.raises(ValueError, match="upgrade robotrules"):
        Turns(store).take(SITE, 1)


@given(
    st.lists(st.tuples(st.integers(0, 30), st.integers(0, 14), st.integers(0, 14)), min_size=2),
    st.integers(0, 60),
)
def test_however_slow_each_request_is_the_site_sees_the_gap(requests, paused_at):
    """Each request begins at some time, and takes some time to arrive and to be answered."""
    clock, turns_taken, arrivals = Clock(), [], []
    turns = Turns(Values(clock))

    def send(start, to_arrive, to_answer):
        yield start
        while (wait := turns.take(SITE, 10)).seconds:
            yield wait.seconds
        turns_taken.append(clock.now)
        yield to_arrive
        arrivals.append(clock.now)
        yield to_answer
        turns.end(SITE, 10, wait.lease, 200, {})

    def pause():
        yield paused_at + 0.5
        turns.pause(SITE, 25)

    wakes = dict.fromkeys([pause(), *(send(*times) for times in requests)], 0)
    while wakes:
        worker = min(wakes, key=wakes.get)
        clock.now = wakes.pop(worker)
        if (wait := next(worker, None)) is not None:
            wakes[worker] = clock.now + wait
    assert len(arrivals) == len(requests)
    assert min(later - earlier for earlier, later in pairwise(arrivals)) >= 10
    assert not [moment for moment in turns_taken if paused_at + 0.5 < moment < paused_at + 25.5]
    assert clock.now <= 61 + 25 + sum(10 + arrive + answer for _, arrive, answer in requests)
