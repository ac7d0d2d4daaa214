"""`filter_shards`: a folder, several processes, and a run that goes on after a crash."""

import gzip
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from warcs import SHOP, A, B, C, capture, redirect

from robotrules import Dialect
from robotrules.bulk import Counts, Filter, Filtered, filter_shards, url_column
from robotrules.fetch import Policy

NAMES = ["2024/a.jsonl", "2024/deep/b.jsonl.gz", "c.jsonl"]
ALL = Counts(allowed=6, blocked=3, missing=3, malformed=3)
ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
needs_fifo = pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")


def rows_of(name):
    """The first and the third are kept. No JSON writer would spell them so."""
    urls = [f"{A}/{name}", f"{A}/shop/{name}", f"{B}/{name}", f"{C}/{name}", None]
    return [b'{"n":1.0e0,  "url":%b}\n' % json.dumps(url).encode() for url in urls]


def write(path, data):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)


def files_in(folder):
    paths = [path for path in Path(folder).rglob("*") if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


@pytest.fixture(autouse=True)
def shards(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("robots/a.example", SHOP)
    write("robots/b.example", b"<html>")
    for name in NAMES:
        write(f"in/{name}", b"".join(rows_of(name)))


def filtered(target="out", *, settings=None, **options):
    with Filter(**{"agent": "MyBot", "robots": "robots"} | (settings or {})) as keep:
        return filter_shards(keep, "in", target, **options)


def recorded(target, **options):
    return filtered(target, report=f"{target}/r.json", rejected=f"{target}.csv", **options)


@pytest.mark.parametrize("jobs", [1, 2, 9])
def test_shards_keep_their_names_and_their_rows_keep_their_bytes(jobs):
    shown, keep = [], Filter("MyBot", "robots")
    options = {"jobs": jobs, "rejected": "r.jsonl", "progress": lambda *at: shown.append(at)}
    done = filter_shards(keep, "in", "out", **options)
    rejected = list(url_column("r.jsonl"))
    assert (done, keep.counts) == (Filtered(ALL, shards=3, skipped=0), ALL)
    written = files_in("out")
    written[NAMES[1]] = gzip.decompress(written[NAMES[1]])
    assert written == {name: rows_of(name)[0] + rows_of(name)[2] for name in NAMES}
    assert rejected == [url for n in NAMES for url in (f"{A}/shop/{n}", f"{C}/{n}", None)]
    assert keep.faulty_files == {"b.example": "html"}
    assert [warning.endswith("1 (b.example)") for warning in keep.warnings()] == [True]
    assert ([rows for rows, _ in shown], shown[-1]) == ([5, 10, 15], (15, 15))


def test_workers_that_start_afresh_give_the_same():
    code = (
        "import multiprocessing; from robotrules.bulk import *\n"
        "multiprocessing.set_start_method('spawn')\n"
        "keep = Filter('MyBot', 'robots')\n"
        "filter_shards(keep, 'in', 'two', jobs=2, report='two/r.json', rejected='two.csv')"
    )
    write("robots/b.example", "#".encode("utf-16"))
    errors = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True).stderr
    assert errors.count(b"UTF-16") == 1  # the parent's summary, and nothing from a worker
    recorded("one")
    assert files_in("two") == files_in("one")
    assert Path("two.csv").read_text() == Path("one.csv").read_text()


def test_a_second_run_writes_no_shard_and_counts_them_all():
    recorded("out")
    before, inodes = files_in("out"), [os.stat(f"out/{name}").st_ino for name in NAMES]
    os.remove("out/r.json")
    assert recorded("out", jobs=2) == Filtered(ALL, shards=3, skipped=3)
    assert (files_in("out"), [os.stat(f"out/{name}").st_ino for name in NAMES]) == (before, inodes)


def change_input_and_keep_its_size_and_date():
    facts = os.stat("in/c.jsonl")
    while os.stat("in/c.jsonl").st_ctime_ns == facts.st_ctime_ns:  # the clock may be coarse
        write("in/c.jsonl", b"".join(rows_of("c.jsonl")).replace(b"/shop/", b"/ship/"))
        os.utime("in/c.jsonl", ns=(facts.st_atime_ns, facts.st_mtime_ns))


def damage(pattern):
    min(Path(".out.robotrules").glob(pattern)).write_bytes(b"x")


@pytest.mark.parametrize(
    ("change", "skipped"),
    [
        (lambda: write("in/d.jsonl", b"".join(rows_of("d"))), 3),
        (change_input_and_keep_its_size_and_date, 2),
        (lambda: os.remove("out/c.jsonl"), 2),
        (lambda: write("out/c.jsonl", b""), 2),
        (lambda: damage("*.done"), 2),
        (lambda: damage("*.log.gz"), 2),
        (lambda: write("robots/a.example", b"#"), 0),
        (lambda: write("robots/c.example", SHOP), 0),
    ],
)
def test_what_has_changed_is_filtered_again(change, skipped):
    recorded("out")
    change()
    assert recorded("out").skipped == skipped
    recorded("fresh")
    assert files_in("out") == files_in("fresh")
    assert Path("out.csv").read_text() == Path("fresh.csv").read_text()


@pytest.mark.parametrize(
    "other",
    [
        {"settings": {"agent": "OtherBot"}},
        {"settings": {"agent": ("MyBot",)}},
        {"settings": {"also": "GPTBot"}},
        {"settings": {"dialect": Dialect.GOOGLE}},
        {"settings": {"policy": Policy(forbidden_blocks=True)}},
        {"settings": {"missing": "keep"}},
        {"settings": {"malformed": "keep"}},
        {"settings": {"other_scheme": True}},
        {"settings": {"trainable": True}},
        {"column": "URL"},
        {"annotate": True},
        {"rejected": "r.csv"},
        {"report": "r.json"},
    ],
    ids=str,
)
def test_other_settings_skip_nothing(other):
    filtered()
    assert [filtered(**other).skipped for _ in range(2)] == [0, 3]


def test_a_filter_that_is_older_than_the_files_does_not_bring_back_their_rules():
    keep = Filter("MyBot", "robots")
    filter_shards(keep, "in", "out")
    write("robots/c.example", b"User-agent: *\nDisallow: /")
    assert filter_shards(keep, "in", "out") == Filtered(Counts(6, 6, malformed=3), 3, 0)


def test_files_that_change_during_a_run_are_named_and_trusted_no_more(caplog):
    filtered(progress=lambda rows, _: write("robots/a.example", b"#" * rows))
    assert "the stored files changed during the run" in caplog.text
    assert filtered().skipped == 0


def test_files_that_are_not_on_disk_cannot_be_known_to_be_the_same():
    files = {"a.example": SHOP, "b.example": b""}
    assert filtered(settings={"robots": files}, jobs=2).counts == ALL
    assert filtered(settings={"robots": files | {"a.example": b""}}).counts.blocked == 0


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize(
    ("rows", "error"),
    [(b"{\n", r"c\.jsonl, line 1"), (b'{"url": "junk"}', r"c\.jsonl: not a valid URL: junk")],
)
def test_a_bad_shard_is_named_and_leaves_no_part_of_a_file(jobs, rows, error):
    for name in NAMES:
        write(f"in/{name}", rows_of(name)[0])
    write("in/c.jsonl", rows)
    with pytest.raises(ValueError, match=error):
        recorded("out", jobs=jobs, settings={"malformed": "error"})
    assert set(files_in("out")) <= set(NAMES[:2])
    write("in/c.jsonl", b"")
    done = recorded("out", settings={"malformed": "error"})
    assert (done.counts, done.skipped == 2 or jobs > 1) == (Counts(allowed=2), True)


def test_what_is_no_shard_is_left_out_and_named(caplog):
    for name in ("README.md", "_SUCCESS", "_temporary/0.jsonl", ".git/a.txt", "._c.jsonl"):
        write(f"in/{name}", b"\0")
    assert recorded("out").shards == recorded("out").shards == 3
    assert json.loads(Path("out/r.json").read_text())["warnings"][:1] == [
        "files in the input that are no shards were left out: "
        "3 (README.md, _SUCCESS, _temporary/0.jsonl)",
    ]
    assert "README.md" in caplog.text


def test_the_output_holds_the_shards_and_the_report_and_nothing_else(tmp_path):
    write("out/.robotrules/1.log.gz", f"{A}/shop/".encode())  # as 0.3.0 left it
    recorded("out")
    written = files_in("out")
    assert sorted(written) == [*NAMES, "r.json"]
    for private in (b"/shop/", os.fsencode(tmp_path)):
        assert not any(private in content for content in written.values())
    assert json.loads(written["r.json"])["settings"]["column"] == "url"


@pytest.mark.parametrize("name", ["old.jsonl", "2023/a.jsonl.gz", "_old/c.jsonl", "rejected.csv"])
def test_a_table_in_the_output_that_comes_from_no_shard_is_refused(name):
    write("out/README.md", b"A data card")
    filtered(settings={"missing": "keep"})
    write(f"out/{name}", b"")
    before = files_in(".")
    with pytest.raises(ValueError, match=rf"no shard of the input: 1 \({name}\)"):
        filtered()
    assert files_in(".") == before


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("missing", ["drop", "keep"])
def test_a_run_that_can_judge_no_row_replaces_nothing(jobs, missing):
    recorded("out")
    before = files_in(".")
    with pytest.raises(ValueError, match="no URL was judged: nothing is stored for"):
        recorded("out", jobs=jobs, settings={"robots": {"z.example": ""}, "missing": missing})
    assert files_in(".") == before


def test_one_judged_row_in_the_last_shard_is_enough():
    write("in/z.txt", b"https://z.example/")
    assert filtered(settings={"robots": {"z.example": ""}}).counts.allowed == 1


def test_a_shard_may_end_in_zstd():
    zstd = pytest.importorskip(ZSTD)
    write("in/d.jsonl.zstd", zstd.compress(b"".join(rows_of("d")[:2])))
    assert filtered().shards == 4
    assert zstd.decompress(files_in("out")["d.jsonl.zstd"]) == rows_of("d")[0]


def test_a_shard_without_any_url_is_named_though_the_others_were_judged():
    write("in/README.txt", b"This is a dataset.\n")
    write("in/empty.jsonl", b"")
    for _ in range(2):  # the second run skips it
        with Filter("MyBot", "robots") as keep:
            filter_shards(keep, "in", "out")
        assert keep.warnings()[0] == "shards in which no row has a URL: 1 (README.txt)"


def test_links_are_followed_and_none_is_passed_over():
    write("more/d.txt", A.encode())
    Path("in/more").symlink_to("../more")
    assert (filtered().shards, files_in("out")["more/d.txt"]) == (4, f"{A}\n".encode())
    Path("in/gone.jsonl").symlink_to("nowhere")
    with pytest.raises(FileNotFoundError, match="gone"):
        filtered()
    Path("more/loop").symlink_to("../in")
    with pytest.raises(ValueError, match="a link to a folder that holds it"):
        filtered()


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"target": "in"}, "overlaps with the input"),
        ({"target": "in/kept"}, "overlaps with the input"),
        ({"target": "."}, "overlaps with the input"),
        ({"target": "robots/kept"}, "overlaps with the input .*robots"),
        ({"target": "kept.parquet"}, "the output must be one too"),
        ({"report": "in/report.json"}, "overlaps with the input"),
        ({"rejected": "robots/a.example"}, "would overwrite stored"),
        ({"rejected": "out/r.csv"}, "would be published"),
        ({"rejected": "r.json", "report": "r.json"}, "the same file"),
        ({"report": "typo/r.json"}, "in a folder that exists"),
        ({"report": "out"}, "must be a file"),
        ({"jobs": 0}, "1 or more"),
    ],
    ids=str,
)
def test_a_wrong_place_is_refused_before_anything_is_written(options, error):
    before = files_in(".")
    with pytest.raises(ValueError, match=error):
        filtered(**options)
    assert (files_in("."), sorted(os.listdir())) == (before, ["in", "robots"])


@pytest.mark.parametrize(
    ("link", "to", "options", "error"),
    [
        ("in/d.jsonl", "out/d.jsonl", {}, "overlaps with the input"),
        ("in/more", "out", {}, "overlaps with the input"),
        ("out/c.jsonl", "in/2024/a.jsonl", {}, "is a link"),
        ("out/c.jsonl", "robots/a.example", {}, "is a link"),
        ("out/2024", "more", {}, "in a linked folder"),
        ("r.json", "in/c.jsonl", {"report": "r.json"}, "overlaps with the input"),
        ("in/e.jsonl", "more/a.jsonl", {"report": "more/a.jsonl"}, "overlaps with the input"),
    ],
)
def test_no_link_leads_to_an_input_being_overwritten(link, to, options, error):
    write("out/d.jsonl", rows_of("d")[1])
    write("more/a.jsonl", rows_of("a")[1])
    Path(link).symlink_to(Path(to).absolute())
    before = files_in(".")
    with pytest.raises(ValueError, match=error):
        filtered(**options)
    assert files_in(".") == before


def test_the_report_does_not_take_the_place_of_a_shard():
    filtered()
    with pytest.raises(ValueError, match="the same file"):
        filtered(report="out/c.jsonl")


def test_a_folder_without_shards_is_an_error():
    with pytest.raises(ValueError, match="robots holds no shard"):
        filter_shards(Filter("MyBot", {}), "robots", "out")


def test_url_column_reads_a_folder():
    assert list(url_column("in")) == [json.loads(r)["url"] for n in NAMES for r in rows_of(n)]


def command(*arguments):
    return [sys.executable, "-m", "robotrules", *arguments]


def wait_for(has_happened, process):
    deadline = time.monotonic() + 120
    while not has_happened():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.02)


@needs_fifo
@pytest.mark.parametrize(("sign", "status"), [("SIGINT", 130), ("SIGTERM", -15)])
def test_workers_end_with_the_command(sign, status):
    os.mkfifo("in/0.jsonl")  # a shard that never ends
    process = subprocess.Popen(
        command("filter", "a", "--robots=robots", "--input=in", "--output=out", "--jobs=2"),
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # as on a terminal
    )
    wait_for(lambda: len(list(Path(".out.robotrules").glob("*.done"))) == 3, process)
    if sign == "SIGINT":
        os.killpg(process.pid, signal.SIGINT)  # Ctrl-C reaches all of them
    else:
        process.terminate()
    _, errors = process.communicate(timeout=60)  # the workers hold the pipe while they live
    assert (process.returncode, b"Traceback" in errors) == (status, False)


@needs_fifo
def test_a_worker_that_is_killed_gives_one_line():
    psutil = pytest.importorskip("psutil")
    os.mkfifo("in/0.jsonl")
    argv = command("filter", "a", "--robots=robots", "--input=in", "--output=out", "--jobs=2")
    process = subprocess.Popen(argv, stderr=subprocess.PIPE, text=True)
    wait_for(lambda: len(list(Path(".out.robotrules").glob("*.done"))) == 3, process)
    psutil.Process(process.pid).children(recursive=True)[-1].kill()
    _, errors = process.communicate(timeout=60)
    assert (process.returncode, errors.count("\n"), "ended abruptly" in errors) == (2, 1, True)


@needs_fifo
def test_from_archives_to_filtered_shards_in_two_commands_though_killed():
    pytest.importorskip("warcio")
    zstd = pytest.importorskip(ZSTD)
    no_ai = b"User-agent: GPTBot\nDisallow: /art/\nContent-Signal: /news/ ai-train=no\n"
    write("june.warc.gz", capture(A, month=6) + redirect("https://d.example", B, month=6))
    write("january.warc", capture(A, body=b"") + capture(B, body=no_ai) + capture(C, 404))
    fates = {
        f"{A}/": True,
        f"{A}/shop/": False,
        "http://a.example/": True,
        "http://a.example/shop/": False,
        f"{B}/art/": False,
        f"{B}/news/": False,
        f"{C}/shop/": True,
        "https://d.example/art/": False,
        "https://d.example/": True,
        "https://e.example/": False,
    }
    row = '{{"text": "é\\u00e9 {}", "id":{},"metadata": {{"url": "{}{}", "score": 1.10}}}}\r\n'
    expected = {}
    for number in range(6):
        name = f"CC-{number % 2}/{number}.jsonl.zst"
        rows = [
            (row.format(os.urandom(200).hex(), 2**64 + at, url, at).encode(), is_kept)
            for at in range(100)
            for url, is_kept in fates.items()
        ]
        write(f"shards/{name}", zstd.compress(b"".join(text for text, _ in rows)))
        expected[name] = b"".join(text for text, is_kept in rows if is_kept)

    def filter_to(folder):
        line = (
            "filter MyBot --robots robots.db --input shards --column metadata.url --jobs 2 "
            "--also ai-training --trainable --other-scheme "
            f"--output {folder} --report {folder}/report.json --rejected {folder}.csv.gz"
        )
        return command(*line.split())

    subprocess.run(
        command("collect", "robots.db", "--warc", "june.warc.gz", "january.warc"), check=True
    )
    subprocess.run(filter_to("whole"), check=True)
    whole = files_in("whole")
    assert {name: zstd.decompress(whole[name]) for name in expected} == expected
    report = json.loads(whole["report.json"])
    assert (report["rows"], report["kept"], report["reasons"]["no_robots_txt"]) == (6000, 2400, 600)
    assert report["captures"]["rows_by_other_scheme"] == 1200
    assert gzip.decompress(Path("whole.csv.gz").read_bytes()).count(b"\n") == 1 + 3600

    # One shard comes down a pipe and stops short, so the kill finds it half written.
    slow = Path("shards/CC-0/2.jsonl.zst")
    data = slow.read_bytes()
    slow.unlink()
    os.mkfifo(slow)
    process = subprocess.Popen(filter_to("killed"), stderr=subprocess.PIPE)
    with slow.open("wb", buffering=0) as pipe:
        pipe.write(data[: len(data) // 2])
        wait_for(lambda: len(list(Path(".killed.robotrules").glob("*.done"))) == 5, process)
        wait_for(lambda: any(Path("killed/CC-0").glob(".*.tmp")), process)
        process.kill()
        process.communicate(timeout=60)  # the workers hold the pipe while they live
    assert not {"CC-0/2.jsonl.zst", "report.json"} & set(files_in("killed"))

    slow.unlink()
    slow.write_bytes(data)
    again = subprocess.run(filter_to("killed"), check=True, capture_output=True, text=True)
    assert "skipped 5 of 6 shards" in again.stderr
    assert files_in("killed") == whole
    assert Path("killed.csv.gz").read_bytes() == Path("whole.csv.gz").read_bytes()
