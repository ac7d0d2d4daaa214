"""Only a clear answer opens a site: for a crawler, a store of its fetches, and an archive."""

import shutil
from datetime import UTC, datetime
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st
from manual import ROOT
from warcs import OPEN, SHOP, A, capture, imported, reason

from robotrules import Reason
from robotrules._answers import Memory, Response, is_current, usable_copy
from robotrules.bulk import import_stores
from robotrules.fetch import Policy
from robotrules.survey import survey

DAY = 86_400
START = A + "/robots.txt"
MOVED = A + "/moved"
PAGE = b"<!DOCTYPE html><title>Just a moment...</title>"

# Each answer is a status, a body and the headers.
BARS = [(200, SHOP, {}), (203, b"<html>Warning\n" + SHOP, {})]
OPENS = [(200, OPEN, {}), (200, b"", {}), (404, b"", {}), (410, PAGE, {})]
UNCLEAR = [
    *((status, PAGE, {}) for status in (200, 400, 401, 403, 451)),
    (200, SHOP.decode().encode("utf-16"), {}),
    (200, b"\x89PNG\0\0", {}),
    (302, b"", {"Location": START}),
]
FAILURES = [
    *((status, OPEN, {}) for status in (202, 300, 407, 408, 425, 429, 500, 503)),
    (206, OPEN, {"Content-Range": "bytes 0-22/99"}),
    (301, b"", {}),
    (301, b"", {"Location": "ftp://a.example/robots.txt"}),
]
NOT_MODIFIED = (304, b"", {})


def worker(store=None, now=0, **settings):
    return Memory("MyBot", Policy(**settings), lambda: now, store, 10, 10**6)


def fetch(memory, answer, day=0, is_moved=False):
    """Give a worker a response as a download does, and return its outcome."""
    status, body, headers = answer
    response = Response(
        status=status,
        body=body,
        headers=headers,
        fetched=day * DAY,
        url=MOVED if is_moved else START,
        redirects=(MOVED,) if is_moved else (),
        error="not followed" if "Location" in headers else None,
    )
    return memory.learn(A, memory.recall(A), response).outcome


def archived(answer, day, is_moved=False):
    """Return the WARC records of the same fetch."""
    status, body, headers = answer
    date = datetime.fromtimestamp(day * DAY, UTC).isoformat()
    http = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    if not is_moved:
        return capture(START, status, body, http=http, date=date)
    first = capture(START, 301, b"", http=f"Location: {MOVED}\r\n", date=date)
    return first + capture(MOVED, status, body, http=http, date=date)


def is_open(outcome):
    return outcome.can_fetch("MyBot", "/shop/")


@st.composite
def histories(draw, gaps):
    """Draw fetches in order of time: the answer, its day, and whether a redirect led to it."""
    kinds = [BARS, OPENS, UNCLEAR, UNCLEAR, FAILURES, [NOT_MODIFIED]]
    answers = st.sampled_from(kinds).flatmap(st.sampled_from)
    steps = draw(st.lists(st.tuples(answers, gaps, st.booleans()), min_size=1, max_size=7))
    answers, pauses, moves = zip(*steps, strict=True)
    return list(zip(answers, accumulate(pauses), moves, strict=True))


@given(histories(st.sampled_from([0.01, 1, 15, 29, 400])), st.booleans())
def test_a_bar_outlasts_any_failures_and_30_days_of_unclear_answers(history, restarts):
    store = {} if restarts else None
    memory, is_barred, first_unclear = worker(store), False, None
    for answer, day, is_moved in history:
        outcome = fetch(worker(store) if restarts else memory, answer, day, is_moved)
        if answer in BARS + OPENS:
            is_barred, first_unclear = answer in BARS, None
            assert is_open(outcome) is not is_barred
        elif answer in UNCLEAR:
            first_unclear = first_unclear or day
            if is_barred and day - first_unclear < 29.999:
                assert not is_open(outcome)
        elif is_barred:
            assert not is_open(outcome)
        if is_barred and restarts:
            assert reason(store) == "blocked"


@given(histories(st.sampled_from([1, 2, 40])))
def test_a_live_store_and_an_archive_of_the_same_fetches_agree_for_filter(history):
    """The fetches are on different days, as an archive keeps one like capture for each day."""
    pytest.importorskip("warcio")
    live, merged = {}, {}
    for step in history:
        fetch(worker(live), *step)
    archive, _ = imported(*(archived(*step) for step in history))
    import_stores(merged, live)
    assert reason(live) == reason(archive) == reason(merged)


@pytest.mark.parametrize("answer", UNCLEAR)
def test_an_unclear_answer_keeps_a_copy_30_days_for_a_crawler_and_for_ever_in_a_store(answer):
    memory = worker(store := {})
    assert fetch(memory, answer).reason is Reason.NO_FILE
    fetch(memory, BARS[0], 1)
    outcomes = [fetch(memory, answer, day) for day in (100, 129.99, 130)]
    assert [outcome.reason for outcome in outcomes] == [None, None, Reason.NO_FILE]
    assert [outcome.body for outcome in outcomes] == [SHOP, SHOP, b""]
    assert (reason(store), survey(store).problems) == ("blocked", {})


@pytest.mark.parametrize("answer", [*FAILURES, NOT_MODIFIED, (None, b"", {})])
def test_failures_open_no_site_however_long_they_last(answer):
    memory = worker(store := {})
    assert {fetch(memory, answer, day).reason for day in (0, 31, 999)} == {Reason.UNREACHABLE}
    assert reason(store) == "unreachable"


def test_a_failure_starts_the_30_days_anew():
    memory = worker()
    for day, status in enumerate([200, 403, 503]):
        fetch(memory, (status, SHOP, {}), day)
    assert [is_open(fetch(memory, (403, b"", {}), day)) for day in (40, 70)] == [False, True]


def test_a_page_in_place_of_the_file_is_named():
    outcome = Policy().evaluate(200, {}, PAGE, 0)
    assert (outcome.reason, outcome.body) == (Reason.NO_FILE, PAGE)
    assert "sent no robots.txt: the body is an HTML page" in str(outcome.decide("MyBot", "/"))


@pytest.mark.parametrize("location", [MOVED, START, "https://b.example/robots.txt"])
@pytest.mark.parametrize("url", [None, START])
def test_evaluate_takes_a_redirect_for_a_failure(location, url):
    outcome = Policy().evaluate(301, {"Location": location}, b"", 0, url=url)
    assert (outcome.reason, outcome.failures) == (Reason.UNREACHABLE, 1)


def test_evaluate_keeps_a_copy_through_unclear_answers():
    outcome, seen = Policy().evaluate(200, {}, SHOP, 0), []
    for day, status in [(1, 403), (30, 200), (31, 403), (32, 503)]:
        outcome = Policy().evaluate(status, {}, PAGE, day * DAY, previous=outcome)
        seen.append(is_open(outcome))
    assert seen == [False, False, True, False]


@pytest.mark.parametrize(("hops", "expected"), [(4, Reason.UNREACHABLE), (5, Reason.NO_FILE)])
def test_only_a_sixth_redirect_has_no_end(hops, expected):
    redirects = tuple(f"{A}/{hop}" for hop in range(hops))
    fields = {"url": redirects[-1], "redirects": redirects, "headers": {"location": "/next"}}
    response = Response(status=302, fetched=0, error="not followed", **fields)
    assert worker().learn(A, None, response).outcome.reason is expected


def test_forbidden_blocks_bars_a_site_that_has_a_copy_and_keeps_the_copy():
    memory = worker(forbidden_blocks=True)
    reasons = [fetch(memory, (status, SHOP, {})).reason for status in (200, 403, 400)]
    assert reasons == [None, Reason.FORBIDDEN, None]


OTHER_HOST = (301, b"", {"Location": "https://b.example/robots.txt"})
NARROW = [({"max_bytes": 9}, BARS[0]), ({"cross_host_redirects": False}, OTHER_HOST)]


@pytest.mark.parametrize(("settings", "answer"), NARROW)
def test_what_a_narrower_worker_stored_serves_only_its_like(settings, answer):
    store = {}
    assert is_open(fetch(worker(store, **settings), answer))
    assert is_current(worker(store, **settings).recall(A), 0)
    record = worker(store).recall(A)
    assert (is_current(record, 0), usable_copy(Policy(), record)) == (False, None)
    assert (reason(store), list(survey(store).problems)) == ("missing", ["unreachable"])


@pytest.mark.parametrize("status", [403, 503])
def test_a_copy_cut_at_a_lower_limit_is_nothing_to_fall_back_on(status):
    fetch(worker(store := {}, max_bytes=9), BARS[0])
    outcome = fetch(worker(store), (status, b"", {}), 1)
    assert (outcome.reason, reason(store)) == (Reason.UNREACHABLE, "missing")
    assert "cut at a lower size limit" in outcome.error


def test_a_worker_that_keeps_to_one_host_makes_the_copy_lapse_for_no_other():
    fetch(worker(store := {}), BARS[0])
    narrow = worker(store, cross_host_redirects=False)
    assert [is_open(fetch(narrow, OTHER_HOST, day)) for day in (1, 31)] == [False, True]
    assert not is_open(fetch(worker(store), (403, b"", {}), 32))


# Each site of the samples, its answers a month apart, and the reasons from record 1 and record 2.
SAMPLE = {
    "file": ("blocked", "blocked"),
    "forbidden": ("allowed", "blocked"),  # a file, then 403; record 1 has lost the file
    "challenge": ("allowed", "blocked"),  # a file, then an HTML page
    "challenge-down": ("unreachable", "unreachable"),  # an HTML page, then 503
    "busy": ("unreachable", "unreachable"),  # 429 twice
    "refused": ("unreachable", "unreachable"),  # a redirect that was not followed
    "loop": ("allowed", "allowed"),
    "other-host": ("missing", "missing"),  # with cross_host_redirects=False
    "cut": ("missing", "missing"),  # with max_bytes=9
}


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_sample_opens_whole_and_is_read_safely(version, tmp_path):
    path = shutil.copy(ROOT / f"tests/samples/record-{version}.db", tmp_path)
    merged = {}
    assert import_stores(merged, path).damaged == []
    for store in path, merged:
        found = {name: reason(store, f"https://{name}.example") for name in SAMPLE}
        assert found == {name: reasons[version - 1] for name, reasons in SAMPLE.items()}


@pytest.mark.parametrize("key", ["User-agent", "  useragent", "\u200bUSER AGENT", "User_agent"])
def test_rules_in_a_page_count_however_the_agents_line_is_spelt(key):
    body = f"<html><script>navigator.userAgent</script>\n{key}: *\nDisallow: /a".encode()
    outcome = Policy().evaluate(200, {}, body, 0)
    assert (outcome.reason, outcome.can_fetch("MyBot", "/a")) == (None, False)
