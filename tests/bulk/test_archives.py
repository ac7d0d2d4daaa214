"""The answers of a store depend on its captures, and not on how they came."""

import json
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from datetime import UTC, date, datetime
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

import pytest
from clients import redis_socket  # noqa: F401
from hypothesis import given, settings
from hypothesis import strategies as st
from manual import ROOT
from servers import reply
from warcs import OPEN, SHOP, A, B, C, capture, imported, reason, redirect, revisit

from robotrules import Reason
from robotrules._answers import Response, outcome_of, read_record, save_record, updated_record
from robotrules._sites import open_sites
from robotrules.bulk import Collected, collect, import_stores
from robotrules.fetch import Policy, Robots
from robotrules.store import Store

pytest.importorskip("warcio")

HTTP = "http://a.example"
HALF_AS_MANY = settings(max_examples=settings().max_examples // 2)  # each makes many imports


def seconds(month, day=1):
    return datetime(2025, month, day, tzinfo=UTC).timestamp()


def fetched(store, origin, status, month, body=SHOP, via=None):
    """Store the result of a live fetch, as `Robots` does."""
    url = (via or origin) + "/robots.txt"
    redirects = (url,) if via else ()
    response = Response(
        status=status, fetched=seconds(month), body=body, url=url, redirects=redirects
    )
    previous = read_record(store, origin)
    save_record(store, origin, updated_record(Policy(), previous, response))
    return store


def answers(store):
    """Return, for each origin that can be judged, its file or the reason why there is none."""
    with open_sites(store) as sites:
        found = filter(None, (sites.lookup(name, Policy()) for name in sites.names()))
        return {name: outcome.reason or outcome.body for name, outcome in found}


# A model of the manual's rules, which sees all the captures at once and stores nothing.

ORIGINS = [A, HTTP, B]
URLS = [origin + "/robots.txt" for origin in ORIGINS] + [A + "/moved"]
BODIES = [SHOP, OPEN, b""]


class Seen(NamedTuple):
    url: str
    month: int
    kind: str
    value: object
    second: int

    @property
    def time(self):
        return self.month, self.second

    def record(self):
        when = f"2025-{self.month:02}-01T00:00:{self.second:02}Z"
        if self.kind == "file":
            return capture(self.url, body=self.value, date=when)
        if self.kind == "part":
            return capture(self.url, body=self.value, date=when, warc="WARC-Segment-Number: 1\r\n")
        if self.kind == "status":
            return capture(self.url, self.value, b"", date=when)
        return {"redirect": redirect, "revisit": revisit}[self.kind](
            self.url, self.value, date=when
        )


def modelled(crawls, until):
    payloads = {seen.value for seen in crawls if seen.kind == "file"}

    def history(url):
        own = [seen for seen in crawls if seen.url == url and seen.month <= until]
        return sorted(own, key=lambda seen: seen.time, reverse=True)

    def meaning(seen, way):
        """Return how a capture ends, and the last clear answer that it leads to.

        An end is a body, a reason, or None if it is not known. A clear answer is its time, its
        body or None, and whether it is the end itself.
        """
        if seen.kind == "file" or (seen.kind == "revisit" and seen.value in payloads):
            return seen.value, (seen.time, seen.value, True)
        if seen.kind == "status" and seen.value in (403, 404):
            return Reason.NO_FILE, (seen.time, None, True) if seen.value == 404 else None
        if seen.kind != "redirect":
            return Reason.UNREACHABLE, None
        way = [*way, seen]
        visited = [hop.url for hop in way]
        if seen.value not in visited:
            return answer(seen.value, way)
        loop = way[visited.index(seen.value) :]
        if all(hop.month == seen.month and hop == history(hop.url)[0] for hop in loop):
            return Reason.NO_FILE, None
        return None, None

    def answer(url, way):
        found = [(seen, *meaning(seen, way)) for seen in history(url)]
        candidates = []
        for number, (seen, _, clear) in enumerate(found):
            if any(time > seen.time for time, *_ in candidates):
                break
            if clear and (clear[2] or clear[0] >= seen.time):
                return found[0][1], (*clear[:2], clear[2] and number == 0)
            if clear and clear[1] is not None:  # what a target had before the redirect
                candidates.append((*clear[:2], False))
        return found[0][1] if found else None, max(candidates, default=None)

    def applying(end, clear):
        return clear[1] if clear and clear[1] is not None else end

    found = {origin: applying(*answer(origin + "/robots.txt", [])) for origin in ORIGINS}
    return {origin: value for origin, value in found.items() if value is not None}


def seen_as(kind, values):
    fields = st.sampled_from(URLS), st.integers(1, 3), st.just(kind), st.sampled_from(values)
    return st.builds(Seen, *fields, st.just(0))


def there_and_back(urls, months):
    """Two URLs that redirect to each other, which chance alone would seldom give."""
    first, second = urls[:2]
    return [
        Seen(first, months[0], "redirect", second, 0),
        Seen(second, months[1], "redirect", first, 0),
    ]


SWAPS = st.builds(there_and_back, st.permutations(URLS), st.sampled_from([(2, 3), (3, 3), (1, 2)]))
OTHERS = st.lists(
    st.one_of(
        seen_as("redirect", URLS),
        seen_as("file", BODIES),
        seen_as("redirect", [*URLS, C + "/robots.txt"]),
        seen_as("status", [403, 404, 429, 503]),
        seen_as("revisit", BODIES),
        seen_as("part", [OPEN]),
    ),
    min_size=2,
    max_size=10,
)
CRAWLS = st.builds(list.__add__, OTHERS, SWAPS | st.just([]))


def collected_somehow(draw, records, until=None):
    """Import in any order and in any groups, some twice, into stores that are then merged."""
    repeats = draw(st.lists(st.sampled_from(records), max_size=2))
    left = draw(st.permutations(records + repeats))
    stores = [{}, {}, {}]
    early = draw(st.sampled_from([until, None]))  # else only the last merge applies it
    while left:
        size = draw(st.integers(1, len(left)))
        imported(*left[:size], store=draw(st.sampled_from(stores)), until=early)
        left = left[size:]
        if draw(st.booleans()):
            first, second, _ = draw(st.permutations(stores))
            import_stores(first, second)
    stores = draw(st.permutations(stores))
    target = stores[0] if early == until else {}
    import_stores(target, stores, until=until)
    return target


@HALF_AS_MANY
@given(CRAWLS, st.sampled_from([None, 1, 2]), st.data())
def test_any_order_and_grouping_gives_the_answers_of_the_model(crawls, month, data):
    crawls = [seen._replace(second=number) for number, seen in enumerate(crawls)]
    until = month and date(2025, month, 1)
    store = collected_somehow(data.draw, [seen.record() for seen in crawls], until)
    assert answers(store) == modelled(crawls, month or 12)


@HALF_AS_MANY
@given(CRAWLS, st.data())
def test_any_order_and_grouping_gives_the_same_bytes_even_within_one_second(crawls, data):
    records = [seen.record() for seen in crawls]
    assert collected_somehow(data.draw, records) == imported(*records)[0]


FETCHES = st.tuples(
    st.sampled_from(ORIGINS),
    st.sampled_from([200, 200, 404, 503]),
    st.integers(1, 4),
    st.sampled_from(BODIES),
    st.sampled_from([None, A]),
)


@HALF_AS_MANY
@given(st.lists(FETCHES, max_size=4), st.lists(FETCHES, max_size=4), CRAWLS)
def test_live_fetches_merge_alike_in_either_direction(ours, theirs, crawls):
    first, second = {}, {}
    for store, fetches in [(first, ours), (second, theirs)]:
        for fetch in sorted(fetches, key=lambda fetch: fetch[2]):
            fetched(store, *fetch)
    imported(*(seen.record() for seen in crawls), store=second)
    merged = [dict(first), dict(second), {}]
    for target, sources in zip(merged, [second, first, [first, second]], strict=True):
        import_stores(target, sources)
    assert answers(merged[0]) == answers(merged[1]) == answers(merged[2])


def chain(length, month=lambda hop: 1):
    urls = [A + "/robots.txt", *(f"{A}/{hop}" for hop in range(length))]
    hops = [redirect(urls[hop], urls[hop + 1], month=month(hop)) for hop in range(length)]
    return [b"".join(hops), capture(urls[-1])]


STORIES = {
    "redirects of two crawls": (
        [redirect(A, B), capture(B), redirect(B, A, month=6)],
        {A: SHOP, B: SHOP},
    ),
    "a loop in one crawl": (
        [redirect(A, B, month=6), redirect(B, A, month=6), redirect(C, A, month=2)],
        dict.fromkeys([A, B, C], Reason.NO_FILE),
    ),
    "a loop after a file": ([capture(A), redirect(A, A, month=6)], {A: SHOP}),
    "a challenge page on the day of a file": (
        [capture(A), capture(A, body=b"<html>", date="2025-01-01T12:00Z")],
        {A: SHOP},
    ),
    "a target that fails, and whose file is older than the site's own": (
        [
            capture(B, body=OPEN),
            capture(A, month=2),
            redirect(A, B, month=6) + capture(B, 403, month=6),
        ],
        {A: SHOP, B: OPEN},
    ),
    "a loop that a later crawl has left": (
        [capture(A), redirect(A, B, month=2), redirect(B, A, month=2), redirect(B, C, month=6)],
        {A: SHOP, B: SHOP},
    ),
    "a target that fails": (
        [redirect(HTTP, A), capture(A), capture(A, 503, month=6)],
        {HTTP: SHOP, A: SHOP},
    ),
    "a newer target": (
        [redirect(HTTP, A), capture(A, body=OPEN), capture(A, month=6)],
        {HTTP: SHOP, A: SHOP},
    ),
    "a failure after a redirect": (
        [redirect(HTTP, A), capture(A), capture(HTTP, 503, month=6)],
        {HTTP: SHOP, A: SHOP},
    ),
    "an unknown target": ([capture(A, 404), redirect(A, B, month=6)], {}),
    "an unknown target after a file": ([capture(A), redirect(A, B, month=6)], {A: SHOP}),
    "a revisit of a superseded file": (
        [capture(A), capture(A, body=OPEN, month=2), revisit(A, SHOP, month=3)],
        {A: SHOP},
    ),
    "a file that was removed": (
        [capture(A, body=OPEN), capture(A, 404, month=2), capture(A, 503, month=3)],
        {A: Reason.UNREACHABLE},
    ),
    "failures months apart": (
        [capture(A, 503), capture(A, 503, month=6)],
        {A: Reason.UNREACHABLE},
    ),
    "a cookie and then the file": (
        [redirect(A, A, "Set-Cookie: a=b\r\n"), capture(A), capture(A, 404)],
        {A: SHOP},
    ),
    "five redirects": (chain(5), {A: SHOP}),
    "six redirects": (chain(6), {A: Reason.NO_FILE}),
    "six redirects of several crawls": (chain(6, lambda hop: hop + 1), {}),
}


@pytest.mark.parametrize(("records", "expected"), STORIES.values(), ids=STORIES)
def test_a_story_ends_the_same_in_any_order(records, expected):
    assert answers(imported(*records)[0]) == expected
    for order in permutations(records):
        store = {}
        for one in order:
            imported(one, store=store)
        assert answers(store) == expected


def test_a_copy_keeps_its_date_and_a_304_renews_it():
    store, _ = imported(redirect(HTTP, A), capture(A, month=2), capture(A, 503, month=3))
    outcome = outcome_of(Policy(), read_record(store, HTTP))
    assert (outcome.fetched, outcome.status, outcome.url) == (seconds(2), 503, A + "/robots.txt")
    assert outcome.redirects == (A + "/robots.txt",)
    assert imported(capture(A, 304, b"", month=4), store=store)[1] == Collected(files=1)
    assert read_record(store, HTTP).copy.fetched == seconds(4)


def test_each_origin_counts_once_and_an_unchanged_one_is_up_to_date():
    records = [capture(A), capture(A, month=2), redirect(HTTP, A), capture(B, 503)]
    records += [capture(C), capture(C, 503, month=2), redirect("http://d.example", "/x")]
    store, counts = imported(*records)
    assert counts == Collected(files=2, unreachable=1, old_copy=1, unresolved=1)
    again = imported(*records, capture(C, 404, month=3), store=store)[1]
    assert again == Collected(up_to_date=2, no_file=1, unreachable=1, unresolved=1)


def test_sites_that_had_a_file_and_now_refuse_keep_it(run):
    january = capture(A) + redirect(HTTP, A) + capture(B, 404) + capture(C, 403)
    june = b"".join(capture(origin, 403, month=6) for origin in [A, HTTP, B]) + capture(C, month=6)
    status, out, err = run("collect", "1.db", "--warc", "a.txt", "b.txt", a=january, b=june)
    told = "4 origins: 1 with a robots.txt, 1 with none, 0 unreachable, 2 with only an earlier copy"
    assert (status, out, err) == (0, told + "\n", "")
    report = json.loads(run("collect", "2.db", "--from", "1.db", "--format", "json")[1])
    assert (report["origins"], report["old_copy"]) == (4, 2)


@pytest.mark.parametrize(
    ("until", "expected"),
    [
        ("2025-02-28", OPEN),
        ("2025-03-01", SHOP),
        (date(2025, 3, 1), SHOP),
        ("2025-03-01T11:59:59Z", OPEN),
        (datetime(2025, 3, 1, 12), SHOP),
        ("2025-03-01T12:30+01:00", OPEN),
    ],
)
def test_until_takes_in_its_whole_day_or_ends_at_its_time(until, expected):
    records = capture(A, body=OPEN), capture(A, date="2025-03-01T12:00Z"), capture(B, month=4)
    assert answers(imported(*records, until=until)[0]) == {A: expected}


def test_until_refuses_a_store_that_would_answer_for_a_later_day():
    for store in [imported(redirect(B, A, month=6))[0], fetched({}, B, 200, 6)]:
        before = dict(store)
        with pytest.raises(ValueError, match=r"from after 2025-03-01.*a new store"):
            imported(capture(A), store=store, until="2025-03-01")
        assert store == before


def test_a_url_to_which_many_sites_redirect_keeps_few_captures():
    times = [f"2025-01-01T00:{n // 60:02}:{n % 60:02}Z" for n in range(1200)]
    files = [capture(A, body=SHOP + when.encode(), date=when) for when in times]
    logins = [redirect(B, f"/login?at={when}", date=when) for when in times]
    store, _ = imported(*files, *logins, capture(B, date="2024"))
    lines = [store[f"robotrules-archive:url:{o}/robots.txt"].count(b"\n") for o in (A, B)]
    assert lines == [1, 33]
    assert answers(store) == {A: SHOP + times[-1].encode(), B: SHOP}


def test_a_maze_of_redirects_is_given_up():
    urls = [A + "/robots.txt", *(f"{A}/{n}" for n in range(25))]
    maze = [
        redirect(url, to, date=f"{2030 + row}-01-{1 + n:02}")
        for row, url in enumerate(urls)
        for n, to in enumerate(urls)
        if to != url
    ]

    class Counting(dict):
        reads = 0

        def get(self, key):
            self.reads += 1
            return super().get(key)

    store = Counting(imported(*maze, capture(A, date="2024"))[0])
    assert read_record(store, A).copy.body == SHOP
    assert store.reads < 500


def test_a_live_fetch_and_a_capture_compete_by_date():
    store = fetched({}, A, 200, 3)
    assert imported(capture(A, body=OPEN), store=store)[1] == Collected(up_to_date=1)
    imported(redirect(HTTP, A), store=store)
    assert answers(store) == {A: SHOP, HTTP: SHOP}
    imported(capture(A, body=OPEN, month=6), store=store)
    assert answers(store) == {A: OPEN, HTTP: OPEN}


@pytest.mark.parametrize(("month", "expected"), [(1, SHOP), (3, OPEN), (6, OPEN)])
def test_only_a_newer_capture_of_its_target_reaches_a_live_fetch(month, expected):
    store = fetched(fetched({}, HTTP, 200, 2, via=A), HTTP, 503, 4, via=A)
    imported(capture(A, body=OPEN, month=month), store=store)
    assert answers(store)[HTTP] == expected


def test_a_crawler_falls_back_on_an_archived_copy_and_keeps_its_back_off(serve):
    site = serve({"/robots.txt": reply(503)})
    store, _ = imported(redirect(site.url, A), capture(A))
    assert collect(store, [site.url], "MyBot", allow_private=True) == Collected(old_copy=1)
    with Robots("MyBot", store=store, clock=lambda: time.time() + 100) as robots:
        outcome = robots.outcome(site.url)
    assert (outcome.body, outcome.failures, len(site.requests)) == (SHOP, 2, 2)


@pytest.mark.parametrize(("month", "requests"), [(6, 0), (1, 1)])
def test_a_crawler_takes_an_archived_answer_while_all_of_it_is_fresh(serve, month, requests):
    site = serve({"/robots.txt": SHOP})
    store, _ = imported(redirect(site.url, A, month=month), capture(A, month=6))
    with Robots("MyBot", store=store, clock=lambda: seconds(6) + 60) as robots:
        assert not robots.can_fetch(site.url + "/shop/")
    assert len(site.requests) == requests


def test_an_archived_failure_of_long_ago_opens_no_site_to_a_crawler(serve):
    site = serve({"/robots.txt": reply(503)})
    store, _ = imported(capture(site.url, 503))
    with Robots("MyBot", store=store, clock=lambda: seconds(6)) as robots:
        assert robots.outcome(site.url).reason is Reason.UNREACHABLE


def test_forget_drops_the_captures_too():
    store, _ = imported(capture(A), capture(B))
    with Robots("MyBot", store=fetched(store, A, 200, 2)) as robots:
        robots.forget(A + "/page")
    assert answers(store) == {B: SHOP}


def test_only_a_store_with_captures_has_a_format_that_older_releases_refuse(tmp_path):
    def format_of(store):
        with closing(sqlite3.connect(store.path)) as database:
            return database.execute("PRAGMA user_version").fetchone()[0]

    with Store(tmp_path / "a.db") as store, Store(tmp_path / "copy.db") as copy:
        assert format_of(fetched(store, A, 200, 1)) == 1
        imported(capture(B), store=store)
        copy.update(store)
        assert (format_of(store), format_of(copy)) == (2, 2)


def test_damage_to_any_value_that_an_answer_needs_is_an_error_and_is_named_in_a_merge():
    whole, _ = imported(redirect(HTTP, A), revisit(A, SHOP, month=2), capture(B))
    fetched(whole, A, 404, 1)
    refused = set()
    for key, value in whole.items():
        store = whole | {key: value[:-2] + b"??"}
        message = import_stores({}, store).damaged[0]
        assert message.endswith("in a dict is left out: the record is damaged")
        try:
            assert reason(store, HTTP) == "blocked"
        except ValueError as error:
            assert str(error) == f"cannot read what is stored for {HTTP}: the record is damaged"
            refused.add(key.split(":")[1])
    assert refused == {"https", "url", "name", "body"}
    with pytest.raises(ValueError, match="the body of its file is missing"):
        reason({key: value for key, value in whole.items() if ":body:" not in key})


def test_an_import_mends_a_damaged_body_and_refuses_damaged_captures():
    whole, _ = imported(capture(A))
    (body,) = [key for key in whole if ":body:" in key]
    assert imported(capture(A), store=whole | {body: b"junk"})[0] == whole
    with pytest.raises(ValueError, match="the record is damaged; copy what is sound"):
        imported(capture(A), store=dict.fromkeys(whole, b"junk"))


def test_imports_that_run_at_once_lose_nothing(tmp_path):
    origins = [f"https://{n}.example" for n in range(300)]
    paths = [tmp_path / f"{month}.warc" for month in (1, 2, 3)]
    for month, path in enumerate(paths, 1):
        path.write_bytes(b"".join(capture(origin, month=month) for origin in origins))
    command = [sys.executable, "-m", "robotrules", "collect", tmp_path / "a.db", "--warc"]
    running = [subprocess.Popen([*command, path], stdout=subprocess.DEVNULL) for path in paths]
    assert [process.wait() for process in running] == [0, 0, 0]
    with Store(tmp_path / "a.db") as store:
        assert dict(store) == imported(*map(Path.read_bytes, paths))[0]


# The same captures, stored by release 0.2.0 and in archive format 1.
SAMPLE = [
    redirect(HTTP, A),
    capture(A),
    capture(B, body=OPEN),
    capture(B, 503, month=2),
    capture(C, 404),
    capture("https://d.example", 503),
]
SAMPLE_ANSWERS = {
    HTTP: SHOP,
    A: SHOP,
    B: OPEN,
    C: Reason.NO_FILE,
    "https://d.example": Reason.UNREACHABLE,
}


@pytest.mark.parametrize("name", ["imported-0.2.0.db", "archive-1.db"])
def test_a_stored_sample_opens_whole_and_takes_newer_captures(name, tmp_path):
    old = shutil.copy(ROOT / "tests/samples" / name, tmp_path)
    import_stores(new := tmp_path / "new.db", old)
    for store in [old, new]:
        assert answers(store) == SAMPLE_ANSWERS
        assert imported(*SAMPLE, store=store)[1] == Collected(up_to_date=4, unreachable=1)
        imported(capture(A, body=b"# new", month=6), store=store)
        assert answers(store) == SAMPLE_ANSWERS | {HTTP: b"# new", A: b"# new"}


def test_redis_is_a_source_and_a_collection_of_sites_but_no_target(run, redis_socket):  # noqa: F811
    url = f"unix://{redis_socket}"
    imported(*SAMPLE, store="a.db")
    with pytest.importorskip("redis").Redis(unix_socket_path=redis_socket) as server:
        server.flushall()
        for argv in ["--warc", "a.txt"], ["--from", "a.db"]:
            status, _, err = run("collect", url, *argv, a=b"".join(SAMPLE))
            assert (status, "what Redis holds expires" in err, server.keys()) == (2, True, [])
        server.mset(imported(*SAMPLE)[0])  # as release 0.3.0 stored them
    assert run("collect", "robots.db", "--from", url)[0] == 0
    assert answers(url) == answers("robots.db") == SAMPLE_ANSWERS


def test_a_revisit_finds_its_payload_in_the_stored_sample(tmp_path):
    store = shutil.copy(ROOT / "tests/samples/archive-1.db", tmp_path)
    imported(revisit(C, SHOP, month=6), store=store)
    assert reason(store, C) == "blocked"
