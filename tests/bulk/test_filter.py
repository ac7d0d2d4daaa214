"""`Filter`. tests/cli has what only the command does."""

import json
import os
import pickle
import shutil
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import pytest
from clients import redis_socket  # noqa: F401
from hypothesis import given
from hypothesis import strategies as st
from manual import ROOT

from robotrules import Dialect, parse
from robotrules._answers import Response, key_of, save_record, updated_record
from robotrules.bulk import Counts, Filter, FilterVerdict, Rejection, _origins, filter_urls
from robotrules.fetch import Policy, Robots
from robotrules.store import Store, open_store
from robotrules.usage import preferences

SHOP = b"User-agent: *\nDisallow: /shop/\nAllow: /shop/sale/\n"
NO_AI = b"User-agent: GPTBot\nDisallow: /\n\nUser-agent: Googlebot\nDisallow: /g\n\n" + SHOP
A = "https://a.example"


class Watched(dict):
    """Files that remember which of them were read."""

    reads = ()

    def __getitem__(self, name):
        self.reads = [*self.reads, name]
        return super().__getitem__(name)


def fill(store, **answers):
    for host, (status, body) in answers.items():
        record = updated_record(Policy(), None, Response(status=status, fetched=0, body=body))
        save_record(store, f"https://{host}.example", record)
    return store


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "robots.db") as opened:
        fill(opened, a=(200, NO_AI), none=(404, b""), down=(503, b""))
    return tmp_path / "robots.db"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "robots").mkdir()
    (tmp_path / "robots/a.example").write_bytes(NO_AI)
    return tmp_path / "robots"


@pytest.mark.parametrize("form", [Path, str, Store, lambda path: dict(Store(path))])
def test_a_store_is_used_whatever_its_age(store, form):
    urls = [f"https://{host}.example/shop/" for host in ("a", "none", "down", "other")]
    with Filter("MyBot", form(store)) as keep:
        assert list(filter(keep, urls)) == [urls[1]]
    assert keep.counts == Counts(allowed=1, blocked=1, missing=1, unreachable=1)
    assert list(filter_urls(urls, "MyBot", form(store), missing="keep")) == urls[1:]
    with pytest.raises(ValueError, match="unreachable"):
        list(filter_urls(urls, "MyBot", form(store), missing="error"))


@pytest.mark.parametrize("days", [(0, 40), range(20_000, 20_040)])
def test_a_site_that_failed_for_a_month_is_still_unreachable(days):
    record = None
    for day in days:
        record = updated_record(Policy(), record, Response(status=503, fetched=day * 86_400))
    save_record(store := {}, A, record)
    assert Filter("MyBot", store).verdict(A)[:2] == (False, "unreachable")


def test_a_damaged_record_is_named_and_not_taken_for_a_missing_one(run, store):
    with Store(store) as opened:
        opened[key_of(A)] = opened[key_of(A)][:-1]
    argv = ["filter", "MyBot", "--robots", store, "--missing", "keep"]
    status, out, err = run(*argv, stdin=A.encode())
    assert (status, out, f"stored for {A}: the record is damaged" in err) == (2, "", True)


def test_a_filter_explains_without_counting(store):
    keep = Filter("MyBot", store)
    assert [keep(A + "/"), keep(A + "/shop/"), keep(None), keep(float("nan"))] == [1, 0, 0, 0]
    assert keep.explain(A + "/") is None
    assert keep.explain(A + "/shop/") == Rejection(A + "/shop/", "blocked", 8, "Disallow: /shop/")
    assert keep.verdict(A + "/shop/sale/") == FilterVerdict(
        True, "allowed", 9, "Allow: /shop/sale/", None
    )
    assert keep.counts == Counts(allowed=1, blocked=1, malformed=2)


def test_a_verdict_is_false_and_a_rejection_true_when_a_url_is_dropped(store):
    keep = Filter("MyBot", store, missing="keep")
    urls = [A, "https://new.example", A + "/shop/", "junk"]
    assert [bool(keep.verdict(url)) for url in urls] == [True, True, False, False]
    assert [bool(keep.explain(url)) for url in urls] == [False, False, True, True]


@pytest.mark.parametrize("status", [401, 403])
def test_the_policy_says_what_a_refusal_means(status):
    store = fill({}, a=(status, b""), none=(404, b""))
    assert Filter("MyBot", store)(A)
    policy = Policy(forbidden_blocks=True)
    keep = Filter("MyBot", store, policy=policy, missing="keep", also="AdsBot-Google")
    assert (
        keep.explain(A) == pickle.loads(pickle.dumps(keep)).explain(A) == Rejection(A, "forbidden")
    )
    assert keep.mask([A, "https://none.example"]) == [False, True]
    assert keep.counts == Counts(allowed=1, forbidden=1)
    assert not list(filter_urls([A], "AdsBot-Google", store, policy=policy))


def test_the_policy_says_how_much_of_a_file_to_read():
    files = {"a.example": b"#\n" * 300_000 + SHOP}
    assert Filter("MyBot", files, dialect=Dialect.GOOGLE)(A + "/shop/")
    keep = Filter("MyBot", files, policy=Policy(dialect=Dialect.GOOGLE, max_bytes=10**6))
    assert keep.verdict(A + "/shop/")[:4] == (False, "blocked", 300_002, "Disallow: /shop/")


def test_a_dialect_that_the_policy_would_overrule_is_refused():
    with pytest.raises(ValueError, match="differs"):
        Filter("MyBot", {}, policy=Policy(), dialect=Dialect.GOOGLE)
    with pytest.raises(TypeError, match="must be a Policy"):
        Filter("MyBot", {}, policy=Dialect.GOOGLE)


def test_the_other_scheme_stands_in_only_for_what_is_missing():
    store = fill({}, a=(200, SHOP), b=(200, SHOP), c=(200, SHOP), down=(503, b""))
    for origin, status in [("b.example", 404), ("c.example", 503), ("d.example", 200)]:
        record = updated_record(Policy(), None, Response(status=status, fetched=0, body=SHOP))
        save_record(store, f"http://{origin}", record)
    reasons = {
        "http://a.example": "blocked",
        "HTTP://A.example:80": "blocked",
        "https://d.example": "blocked",
        "http://b.example": "allowed",
        "http://c.example": "unreachable",
        "http://down.example": "unreachable",
        "http://a.example:8080": "missing",
        "http://a.example:443": "missing",
        "ftp://a.example": "missing",
        "http://www.a.example": "missing",
    }
    keep = Filter("MyBot", store, other_scheme=True)
    assert {origin: keep.verdict(origin + "/shop/").reason for origin in reasons} == reasons
    assert Filter("MyBot", store).verdict("http://a.example/").reason == "missing"


def test_a_refusal_to_another_crawler_counts_for_training():
    files = {"a.example": "User-agent: GPTBot\nContent-Signal: ai-train=no\nAllow: /"}
    keep = Filter("MyBot", files, trainable=True, also="ai-training")
    line = "Content-Signal: ai-train=no"
    assert keep.explain(A) == Rejection(A, "untrainable", 2, line, "GPTBot")
    assert Filter("MyBot", files, also="ai-training")(A)


def test_trainable_asks_the_training_crawlers_unless_also_names_others():
    files = {"a.example": NO_AI}
    barred = Rejection(A, "blocked_also", 2, "Disallow: /", "GPTBot")
    assert Filter("MyBot", files, trainable=True).explain(A) == barred
    assert Filter("MyBot", files, trainable=True, also=[]).explain(A) == barred
    assert Filter("MyBot", files, trainable=True, also="CCBot")(A)
    assert Filter("MyBot", files, trainable=True, also="MyBot")(A)


_LINES = [f"User-agent: {name}" for name in ("*", "MyBot", "GPTBot", "CCBot")] * 2 + [
    "Disallow: /a",
    "Allow: /",
    "Content-Signal: ai-train=no",
    "Content-Signal: ai-train=yes",
    "Content-Usage: /b train-ai=n",
]


@given(st.lists(st.sampled_from(_LINES), max_size=9), st.sampled_from(["keep", "drop"]))
def test_a_url_is_kept_if_every_crawler_may_fetch_it_and_none_is_refused_training(lines, unstated):
    body, also = "\n".join(lines), ["GPTBot", "CCBot", "ClaudeBot"]
    keep = Filter("MyBot", {"a.example": body}, also=also, trainable=True, unstated=unstated)
    rules = parse(body)
    for url in (A + "/a", A + "/b", A + "/c"):
        answers = [preferences(rules, agent, url).train for agent in ("MyBot", *also)]
        may_train = False not in answers and (unstated == "keep" or answers[0] is True)
        may_fetch = all(rules.can_fetch(agent, url) for agent in ("MyBot", *also))
        assert keep(url) is (may_fetch and may_train)


def test_warnings_outlive_the_open_files_and_follow_a_verdict():
    with Filter("MyBot", {"a.example": "<html>", "b.example": b"\0\1"}) as keep:
        assert keep.verdict(A) and keep.verdict("https://b.example") and not keep("junk")
    assert keep.faulty_files == {"a.example": "html", "b.example": "binary"}
    assert [warning[-11:] for warning in keep.warnings()] == ["(b.example)", "(a.example)"]


def test_a_filter_does_not_speak_for_its_copies(folder):
    (folder / "b.example").write_text("<html>")
    keep = Filter("MyBot", folder)
    first, second, third = (pickle.loads(pickle.dumps(keep)) for _ in range(3))
    assert first("https://b.example") and second("https://b.example") and third(A)
    assert [len(each.warnings()) for each in (keep, first, second, third)] == [0, 1, 1, 0]


def test_a_host_with_one_row_is_cached_when_it_comes_again():
    files = Watched(a=SHOP, b=SHOP)
    keep = Filter("MyBot", files)
    for _ in range(3):
        assert keep.mask(["https://a/", "https://b/", "https://b/shop/"]) == [True, True, False]
    assert files.reads == ["a", "b", "a"]


@pytest.mark.parametrize("row", [{"url": A}, [A], A.encode()])
def test_a_row_is_not_taken_for_a_malformed_url(store, row):
    with pytest.raises(TypeError, match="a Filter takes"):
        Filter("MyBot", store, malformed="keep")(row)


@pytest.mark.parametrize("urls", [A, {"url": [A]}, [{"url": A}], [A.encode()]])
def test_a_mask_takes_nothing_but_a_column(store, urls):
    with pytest.raises(TypeError):
        Filter("MyBot", store, malformed="keep").mask(urls)


_URLS = st.tuples(
    st.sampled_from(["https://", "https://", "http://", "HTTP://", "  https://", "ftp://", ""]),
    st.sampled_from(
        ["a.example", "a.exampl", "a.examplf", "a", "b", "b.example", "b.example@a", ""]
    ),
    st.sampled_from(["", "/", "/shop/", "/g", "?/shop/", "#/", " /", "/\x1b", "/" + "é" * 20_000]),
).map("".join)
_OPTIONS = [{}, {"missing": "keep"}, {"also": "GPTBot"}, {"trainable": True, "unstated": "drop"}]


@given(st.lists(_URLS | st.none(), max_size=40), st.sampled_from(_OPTIONS))
def test_a_mask_is_the_same_as_a_call_for_each_url(urls, options):
    files = {"a.example": NO_AI, "a.exampl": "User-agent: *\nDisallow: /", "a": SHOP, "b": ""}
    one, many = (Filter("a", files, **options) for _ in range(2))
    assert many.mask(iter(urls)) == list(map(one, urls))
    assert (many.counts, many.warnings()) == (one.counts, one.warnings())


def test_a_mask_takes_an_arrow_column():
    pa = pytest.importorskip("pyarrow")
    keep, urls = Filter("MyBot", {"a.example": SHOP}), [A, A + "/shop/", None]
    plain = pa.array(urls)
    for column in (plain, plain.dictionary_encode(), pa.chunked_array([urls[:1], urls[1:]])):
        assert keep.mask(column) == [True, False, False]
    for other in (pa.table({"url": urls}), pa.array([{"url": A}]), pa.array([A.encode()])):
        with pytest.raises(TypeError):
            keep.mask(other)


def test_a_mask_reads_each_file_once_however_small_the_cache(monkeypatch):
    monkeypatch.setattr("robotrules.bulk._origins.MAX_ORIGINS", 1)
    files = Watched(a=SHOP, b=b"")
    urls = [f"https://{host}/shop/" for host in "abab"]
    assert (Filter("MyBot", files).mask(urls), files.reads) == ([False, True] * 2, ["a", "b"])


def test_the_pickle_changes_only_with_the_settings_or_the_files(store):
    keep = Filter("MyBot", store, also="ai-training")
    before = pickle.dumps(keep)
    keep(A)
    assert pickle.dumps(keep) == before
    assert len(before) < 2000
    code = "import pickle, sys; from robotrules.bulk import Filter\n"
    code += (
        "sys.stdout.buffer.write(pickle.dumps(Filter('MyBot', sys.argv[1], also='ai-training')))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, store]) == before
    assert pickle.dumps(Filter("MyBot", store)) != before
    with Store(store) as opened:
        fill(opened, a=(404, b""))
        assert pickle.dumps(Filter("MyBot", store, also="ai-training")) != before


def test_the_pickle_changes_with_a_folder(folder):
    before = pickle.dumps(Filter("MyBot", folder))
    assert not pickle.loads(before)(A + "/shop/")
    (folder / "a.example").write_bytes(b"#")
    assert pickle.loads(pickle.dumps(Filter("MyBot", folder)))(A + "/shop/")


def test_copies_open_the_store_once_and_only_when_used(store, monkeypatch):
    pickled = pickle.dumps(Filter("MyBot", store))
    opened = []
    real = Store.__init__
    monkeypatch.setattr(Store, "__init__", lambda *a, **k: opened.append(real(*a, **k)))
    copies = [pickle.loads(pickled) for _ in range(3)]
    assert not opened
    assert [keep(A + "/shop/") for keep in copies] == [False] * 3
    assert len(opened) == 1


def _kept_by_inherited_filter(urls):
    return list(map(_kept_by_inherited_filter.keep, urls))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forked_processes_and_threads_share_a_zip(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for n in range(400):
            archive.writestr(f"h{n}.example", f"#{'x' * 9000}\nUser-agent: *\nDisallow: /{n % 2}")
    urls = [f"https://h{n}.example/1" for n in range(400)]
    _kept_by_inherited_filter.keep = Filter("MyBot", tmp_path / "a.zip")
    with get_context("fork").Pool(3) as processes, ThreadPoolExecutor(3) as threads:
        for pool in (processes, threads):
            assert list(pool.map(_kept_by_inherited_filter, [urls] * 3)) == [[1, 0] * 200] * 3


def test_a_filter_of_format_1_loads():
    keep = pickle.loads((ROOT / "tests/samples/filter-1.pickle").read_bytes())
    assert [keep(A + "/"), keep(A + "/g"), keep("https://b.example/")] == [True, False, True]


def test_a_filter_of_format_2_loads_and_a_later_one_says_so():
    keep = pickle.loads((ROOT / "tests/samples/filter-2.pickle").read_bytes())
    urls = [A, "http://a.example/g", "https://b.example/", "https://c.example/"]
    reasons = ["allowed", "blocked_also", "forbidden", "missing"]
    assert [keep.verdict(url).reason for url in urls] == reasons
    assert keep.mask(urls) == [True, False, False, True]
    with pytest.raises(ValueError, match="format 3; upgrade"):
        keep.__setstate__(keep.__getstate__() | {"format": 3})


def test_a_filter_with_a_callback_loads_with_its_settings_and_says_what_it_lost(caplog):
    keep = pickle.loads((ROOT / "tests/samples/filter-2-on-reject.pickle").read_bytes())
    assert keep.mask([A, A + "/shop/"]) == [True, False]
    assert "on_reject of a pickled Filter is not called" in caplog.text


@pytest.mark.parametrize("release", ["0.2.0", "0.3.0"])
def test_a_filter_that_holds_a_store_loads(release, tmp_path, monkeypatch):
    """Each was made as `Filter("MyBot", ChainMap({}, store))`, with the path robots.db."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "tests/samples/store-1.db", "robots.db")
    keep = pickle.loads((ROOT / f"tests/samples/filter-store-{release}.pickle").read_bytes())
    assert keep.mask(["https://example.com/a", "https://example.com/private"]) == [True, False]


def test_a_filter_that_holds_a_redis_store_loads(redis_socket):  # noqa: F811
    sample = (ROOT / "tests/samples/filter-redis-0.3.0.pickle").read_bytes()  # protocol 0 is text
    with open_store(f"unix://{redis_socket}") as store:
        fill(store, a=(200, SHOP))
    keep = pickle.loads(sample.replace(b"/run/redis.sock", redis_socket.encode()))
    assert keep.mask([A, A + "/shop/"]) == [True, False]


def test_a_copy_checks_a_store_for_damage_only_if_it_has_changed(store, monkeypatch):
    def open_sites(source, check):
        checks.append(check)
        return real(source, check=check)

    checks, real = [], _origins.open_sites
    monkeypatch.setattr(_origins, "open_sites", open_sites)
    first, second = (pickle.dumps(Filter(agent, store)) for agent in ("One", "Two"))
    assert (pickle.loads(first)(A), checks) == (True, [True, True, False])
    os.utime(store, (0, 0))
    assert (pickle.loads(second)(A), checks[3:]) == (True, [False, True])


@pytest.mark.parametrize("also", ["GPTBot", "ai-training", ["CCBot", "gptbot"], "CCBot,GPTBot"])
def test_also_requires_the_permission_of_others(store, also):
    keep = Filter("MyBot", store, also=also)
    assert keep.explain(A + "/") == Rejection(A + "/", "blocked_also", 2, "Disallow: /", "GPTBot")
    assert keep.explain(A + "/shop/").reason == "blocked"
    assert keep("https://none.example/")


def test_a_user_agent_header_in_also_is_not_split_at_its_comma():
    header = "Mozilla/5.0 (KHTML, like Gecko) GPTBot/1.2"
    files = {
        "a.example": "User-agent: *\nDisallow: /\nUser-agent: MyBot\nUser-agent: GPTBot\nAllow: /"
    }
    assert Filter("MyBot", files, also=header)(A)
    assert Filter("MyBot", files, also=f"{header}, CCBot").explain(A).agent == "CCBot"


def test_an_empty_path_is_not_the_current_folder():
    with pytest.raises(ValueError, match="is empty"):
        Filter("MyBot", "", missing="keep")


def test_a_misspelt_purpose_is_refused(store):
    with pytest.raises(ValueError, match="no purpose"):
        Filter("MyBot", store, also="ai-trainig")


@pytest.mark.parametrize("name", ["GTPBot", "ChatGPT"])
def test_a_near_miss_of_a_crawler_does_not_keep_all(run, store, name):
    for who in ([name], ["MyBot", "--also", name]):
        status, out, err = run("filter", *who, "--robots", store, stdin=A.encode())
        assert (status, out, "GPTBot" in err) == (2, "", True)
    assert Filter("FooBot", store, also=f"{name}/1.0")(A)


@pytest.mark.parametrize("dialect", Dialect)
@pytest.mark.parametrize("agent", ["MyBot/1.0", "MyBot+https://example.com/bot"])
def test_an_agent_with_a_version_or_an_address_finds_its_group(agent, dialect):
    files = {"a.example": "User-agent: MyBot\nDisallow: /a"}
    assert Filter(agent, files, dialect=dialect).mask([A + "/a", A + "/b"]) == [False, True]


def test_a_tuple_is_matched_exactly(store):
    assert Filter(("Applebot",), store)(A + "/g")


@pytest.mark.parametrize("robots", ["store", "folder"])
def test_the_dialect_decides(run, request, robots):
    robots = request.getfixturevalue(robots)
    url = A + "/shop/sale/"
    assert Filter("MyBot", robots)(url)
    assert not list(filter_urls([url], "MyBot", robots, dialect=Dialect.FIRST_MATCH))
    assert not pickle.loads(pickle.dumps(Filter("a", robots, dialect=Dialect.FIRST_MATCH)))(url)
    argv = ["filter", "MyBot", "--robots", robots]
    assert run(*argv, stdin=url.encode())[1] == url + "\n"
    assert run(*argv, "--dialect", "first-match", stdin=url.encode())[1] == ""


def test_large_files_are_forgotten_once_they_fill_the_cache():
    """70 files of 2 MB are over 128 MiB by their bodies alone."""
    hosts = [f"h{n}.example" for n in range(70)]
    files = Watched.fromkeys(hosts, b"#" * 2_000_000)
    keep = Filter("MyBot", files)
    assert all(keep(f"https://{host}/") for host in [*hosts, hosts[-5], hosts[0]])
    assert files.reads == [*hosts, hosts[0]]


def test_a_fetcher_forgets_large_files_too():
    reads = []
    value = fill({}, a=(200, b"#" * 2_000_000))[key_of(A)]

    class Records(dict):
        def get(self, key):
            if not key.startswith("robotrules:"):
                return None
            reads.append(key)
            return value  # fresh, so nothing is fetched

    origins = [f"http://127.0.0.1:{port}" for port in range(1, 71)]
    with Robots("MyBot", store=Records(), clock=lambda: 1.0) as robots:
        assert all(map(robots.can_fetch, [*origins, origins[-2], origins[0]]))
    assert reads == [key_of(origin) for origin in [*origins, origins[0]]]


def test_files_that_silently_allow_too_much_are_counted_and_named(run, folder, caplog):
    (folder / "b.example").write_bytes(SHOP.decode().encode("utf-16"))
    (folder / "c.example").write_bytes(b"<!DOCTYPE html>\n<p>Not found")
    (folder / "d.example").write_bytes(b"#" * 2**21 + b"\n" + SHOP)
    (folder / "e.example").write_bytes(b"<html>")
    urls = [f"{scheme}://{host}.example/" for host in "abcde" for scheme in ("http", "https")]
    stdin = "\n".join(urls).encode()
    lines = run("filter", "MyBot", "--robots", folder, stdin=stdin)[2].splitlines()
    assert [line.rpartition(": ")[2] for line in lines[:3]] == [
        "1 (b.example)",
        "2 (c.example, e.example)",
        "1 (d.example)",
    ]
    report = json.loads(run("filter", "a", "--robots", folder, "--format", "json", stdin=stdin)[2])
    assert list(report["faulty_files"].values()) == ["utf-16", "html", "truncated", "html"]
    list(filter_urls(urls, "MyBot", folder))
    assert "2 (c.example, e.example)" in caplog.text


@pytest.mark.parametrize("agent", ["GPTBot,CCBot", "MyBot;GPTBot", "ai-training", "AI train"])
def test_several_crawlers_are_not_taken_for_one_unknown_name(agent):
    with pytest.raises(ValueError, match=r"not one crawler.*--also"):
        Filter(agent, {"a.example": "User-agent: GPTBot\nDisallow: /"})


@pytest.mark.parametrize("agent", ["AI-Bot", "AI-SearchBot", "other", "MyBot/1.0, call us"])
def test_any_other_name_is_a_crawler(agent):
    assert not Filter(agent, {"a.example": "User-agent: *\nDisallow: /"})(A + "/")
