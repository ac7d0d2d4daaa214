import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from robotrules._answers import Response, save_record, updated_record
from robotrules.fetch import Policy
from robotrules.store import Store

SHOP = "User-agent: *\n  disallow: /shop/ # tills\nAllow: /shop/sale/\n"
NO_AI = "User-agent: GPTBot\nDisallow: /\n\nUser-agent: Googlebot\nDisallow: /g\n\n" + SHOP
A = "https://a.example"


def write_store(path, **answers):
    with Store(path) as store:
        for host, (status, body) in answers.items():
            response = Response(status=status, fetched=0, body=body.encode())
            save_record(store, f"https://{host}.example", updated_record(Policy(), None, response))
    return path


@pytest.fixture
def store(tmp_path):
    return write_store(tmp_path / "robots.db", a=(200, NO_AI), down=(503, ""))


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "robots").mkdir()
    (tmp_path / "robots/a.example").write_text(NO_AI)
    return tmp_path / "robots"


def test_filter(run):
    Path("robots").mkdir()
    Path("robots/a.example").write_text(SHOP)
    stdin = b"http://a.example/\xe2\x80\x8c\r\nhttp://a.example/shop/\n=1+1\nhttp://b.example/\n"
    stdin += (
        b"http://a.example/" + b"a" * 99_000 + b"\nhttp://a.example/##[x]\nhttp://a.example/\xe9"
    )
    assert run(
        "filter",
        "a",
        "--robots",
        "robots",
        "--rejected",
        "no.csv",
        "--missing",
        "keep",
        stdin=stdin,
    ) == (
        0,
        "http://a.example/\u200c\nhttp://b.example/\nhttp://a.example/#%23[x]\n",
        "robotrules: warning: some URLs are not UTF-8 and count as malformed; "
        "save the input as UTF-8\n"
        "7 URLs: 2 allowed, 1 blocked, 1 with no stored robots.txt (kept), 3 malformed (dropped)\n",
    )
    assert Path("no.csv").read_text().splitlines()[:3] == [
        "url,reason,line,text",
        "http://a.example/shop/,blocked,2,disallow: /shop/ # tills",
        "'=1+1,malformed,,",
    ]


def test_filter_does_not_overwrite_its_input(tmp_path):
    (urls := tmp_path / "urls").write_text("http://a.example/")
    argv = ["filter", "a", "--robots", tmp_path, "--rejected", urls]
    with urls.open() as stdin:
        result = subprocess.run([sys.executable, "-m", "robotrules", *argv], stdin=stdin)
    assert (result.returncode, urls.read_text()) == (2, "http://a.example/")


@pytest.fixture
def filter_(run):
    """Run the command on a store of two sites, in a folder that has two shards."""
    write_store("robots.db", a=(200, SHOP), b=(403, SHOP))
    Path("in").mkdir()
    Path("in/1.txt").write_text("https://a.example/\nhttps://a.example/shop/\n")
    Path("in/2.txt").write_text("http://a.example/\nhttps://b.example/\n")
    return lambda line: run("filter", "MyBot", "--robots", "robots.db", *line.split())


def test_the_flags_for_a_refusal_and_for_the_other_scheme(filter_):
    assert filter_("--input in/2.txt")[1] == "https://b.example/\n"
    assert filter_("--input in/2.txt --forbidden-blocks --other-scheme") == (
        0,
        "http://a.example/\n",
        "2 URLs: 1 allowed, 0 blocked, 1 of sites that answered 401 or 403, "
        "0 with no stored robots.txt (dropped), 0 malformed (dropped)\n",
    )


def test_a_folder_in_json(filter_):
    for skipped in (0, 2):
        status, out, err = filter_("--input in --output out --format json --report r.json")
        summary = {key: value for key, value in json.loads(err).items() if value}
        assert summary.pop("skipped", 0) == skipped
        assert (status, out, summary) == (
            0,
            "",
            {"allowed": 2, "blocked": 1, "missing": 1, "shards": 2},
        )
        assert json.loads(Path("r.json").read_text())["settings"]["robots"] == "robots.db"


def test_jobs_says_that_it_does_nothing_for_one_table(filter_):
    status, out, err = filter_("--input in/1.txt --jobs 2")
    assert (status, out, "one table takes one process" in err) == (0, "https://a.example/\n", True)


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("--robots other.db", "only once"),
        ("--input in/1.txt --input in/2.txt", "only once"),
        ("--input in", "--output must name one too"),
        ("--input in/1.txt --output in", "is a folder"),
        ("--input in/1.txt --output new/", "is a folder"),
        ("--input in/1.txt --report -", "the name of a file"),
        ("--input in/1.txt --report=", "the name of a file"),
        ("--input in/1.txt --rejected -", "the name of a file"),
        ("--input in/1.txt --output=", "the name of a file"),
        ("--input in/1.txt --rejected in", "is a folder"),
        ("--input in/1.txt --also=", "not nothing"),
        ("--input in --output out --jobs 0", "1 or more"),
        ("--input in/1.txt --jobs -1", "1 or more"),
        ("--input in --output out --report robots.db", "would overwrite stored"),
        ("--input in/1.txt --report robots.db", "would overwrite stored"),
        ("--input in/1.txt --report in/1.txt", "would overwrite the input"),
    ],
)
def test_a_mistake_gets_one_line(filter_, line, error):
    status, out, err = filter_(line)
    assert (status, out, err.count("\n"), error in err) == (2, "", 1, True)


@pytest.mark.parametrize("who", [["Applebot"], ["MyBot", "--also", "Applebot"]])
def test_a_known_crawler_obeys_its_fallback_and_the_command_says_so(run, store, who):
    status, out, err = run("filter", *who, "--robots", store, stdin=f"{A}/g\n{A}/h".encode())
    assert (status, out) == (0, f"{A}/h\n")
    assert "on some sites, Applebot has no group, so it obeys its documented fallback" in err


@pytest.mark.parametrize("also", [[], ["--also", "ai-training"]])
def test_trainable_drops_a_site_that_bars_training_crawlers(run, store, also):
    argv = ["filter", "MyBot", "--robots", store, "--trainable", *also]
    assert run(*argv, stdin=f"{A}\nhttps://down.example".encode()) == (
        0,
        "",
        "2 URLs: 0 allowed, 0 blocked, 1 blocked for ai-training, 0 not for training, "
        "0 with no stored robots.txt (dropped), 1 of unreachable sites (dropped), "
        "0 malformed (dropped)\n",
    )


@pytest.mark.parametrize(
    ("stdin", "cause"),
    [
        (b"id,url\n1,a.example", "--column names their column"),
        (b"a.example/page", "must start with http"),
        (b"junk\nhttp://www.a.example/\nhttp://b.example", "stored for http://www.a.example;"),
        (b"https://down.example/", "the sites were unreachable"),
    ],
)
@pytest.mark.parametrize("flags", ["", "--missing keep --malformed keep", "--annotate"])
def test_a_run_that_judged_nothing_fails_and_names_the_cause(run, store, stdin, cause, flags):
    outputs = {"--output": "kept.csv", "--rejected": "no.csv", "--report": "report.json"}
    for name in outputs.values():
        Path(name).write_text("old")
    argv = ["filter", "MyBot", "--robots", store, *flags.split()]
    status, _, err = run(*argv, *map("=".join, outputs.items()), stdin=stdin)
    assert (status, err.count("\n"), "no URL was judged" in err, cause in err) == (2, 1, True, True)
    assert [Path(name).read_text() for name in outputs.values()] == ["old"] * 3
    assert run(*argv, stdin=stdin)[0] == 2


def test_an_input_without_rows_gets_a_warning(run, store):
    status, out, err = run("filter", "MyBot", "--robots", store, stdin=b"")
    assert (status, out, "the input holds none" in err) == (0, "", True)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_a_list_in_utf_16_is_named(run, store, encoding):
    status, _, err = run("filter", "a", "--robots", store, stdin=f"{A}/\r\n".encode(encoding))
    assert (status, "is UTF-16" in err) == (2, True)


def test_an_over_long_line_is_kept_whole(run, store):
    line = A + "/" + "".join(map(str, range(70_000)))
    stdin = f"{line}\n{A}/a\n"
    argv = ["filter", "MyBot", "--robots", store, "--malformed", "keep"]
    assert run(*argv, stdin=stdin.encode())[1] == stdin


def test_a_line_past_the_limit_is_an_error(run, store, monkeypatch):
    monkeypatch.setattr("robotrules._io.files.Input.lines.__defaults__", (1000,))
    status, out, err = run("filter", "MyBot", "--robots", store, stdin=A.encode() + b"/" * 1000)
    assert (status, out, "a line of 1,000 characters" in err) == (2, "", True)


@pytest.mark.parametrize("flag", ["--rejected", "--output"])
@pytest.mark.parametrize("kind", ["store", "zip", "file", "link", "input"])
def test_no_input_is_overwritten(run, store, folder, flag, kind):
    Path("urls.txt").write_text(A)
    with zipfile.ZipFile("zip", "w") as archive:
        archive.writestr("a.example", SHOP)
    Path("link").symlink_to(folder / "a.example")
    robots, target = {
        "store": (store, store),
        "zip": ("zip", "./zip"),
        "file": (folder, folder / "a.example"),
        "link": (folder, "link"),
        "input": (folder, "urls.txt"),
    }[kind]
    before = Path(target).read_bytes()
    status, _, err = run("filter", "a", "--robots", robots, "--input", "urls.txt", flag, target)
    assert (status, "would overwrite" in err, Path(target).read_bytes()) == (2, True, before)


def test_a_failed_run_leaves_its_outputs_as_they_were(run, store):
    Path("out").mkdir()
    for name in ("kept.csv", "no.csv"):
        Path("out", name).write_text("old")
    argv = ["--output", "out/kept.csv", "--rejected", "out/no.csv", "--malformed", "error"]
    assert run("filter", "a", "--robots", store, *argv, stdin=f"{A}\njunk".encode())[0] == 2
    assert [path.read_text() for path in Path("out").iterdir()] == ["old", "old"]
    assert "same file" in run("filter", "a", "--robots", store, *argv[:2], "--rejected", argv[1])[2]


def test_annotations_go_to_standard_output_without_a_table(run, store):
    stdin = f"{A}/shop/\n=1".encode()
    assert run("filter", "MyBot", "--robots", store, "--annotate", stdin=stdin)[1].splitlines() == [
        "url,robots_allowed,robots_reason,robots_line,robots_text",
        f"{A}/shop/,false,blocked,8,disallow: /shop/ # tills",
        "'=1,false,malformed,,",
    ]


@pytest.mark.parametrize(
    ("ending", "status", "shown"),
    [
        (">&-", 2, "robotrules: error: standard output is closed\n"),
        ("2>&-", 0, f"{A}\n"),
        (">&- 2>&-", 2, ""),
        ("--output kept.txt >&- 2>&-", 0, ""),
        ("<&-", 2, "robotrules: error: standard input is closed\n"),
        (">/dev/full", 2, "robotrules: error: [Errno 28] No space left on device\n"),
        ("2>/dev/full", 2, f"{A}\n"),
    ],
)
def test_closed_streams_give_no_traceback(shell, store, ending, status, shown):
    if "/dev/full" in ending and not os.path.exists("/dev/full"):
        pytest.skip("needs /dev/full")
    result = shell(f"echo {A} | robotrules filter a --robots robots.db {ending}")
    assert (result.returncode, result.stdout) == (status, shown)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_a_url_in_another_encoding_does_not_slip_past_its_rule(run, encoding):
    Path("robots").mkdir()
    Path("robots/a.example").write_text("User-agent: *\nDisallow: /café", "utf-8")
    _, out, err = run("filter", "a", "--robots", "robots", stdin=f"{A}\n{A}/café".encode(encoding))
    assert (out, "are not UTF-8" in err) == (f"{A}\n", encoding == "cp1252")


def test_the_flag_that_a_refused_sitemap_names_lets_it_through(run, serve, public_site):
    page = "https://a.example/"
    inside = serve({"/map": f"<urlset><url><loc>{page}</loc></url></urlset>".encode()})
    listed = f"<sitemapindex><sitemap><loc>{inside.url}/map</loc></sitemap></sitemapindex>"
    Path("sites").mkdir()
    Path("sites/a.example").write_bytes(b"")
    index = public_site({"/index": listed.encode()}).url + "/index"
    argv = ["filter", "MyBot", "--robots", "sites", "--input", index]
    status, _, err = run(*argv)
    assert (status, "--allow-private" in err, inside.paths) == (2, True, [])
    assert run(*argv, "--allow-private")[:2] == (0, page + "\n")


@pytest.mark.parametrize("flag", ["--output", "--rejected", "--report"])
def test_an_empty_name_is_not_taken_for_no_file(run, flag):
    status, _, err = run("filter", "MyBot", "--robots", ".", flag, "")
    assert (status, "the name of a file" in err) == (2, True)
