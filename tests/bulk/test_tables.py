"""What `filter_table` counts and records. tests/_io has the formats."""

import gzip
import io
import json
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from warcs import SHOP, A, B, C

from robotrules import __version__
from robotrules._answers import Response, save_record, updated_record
from robotrules.bulk import Counts, Filter, filter_table, host_of
from robotrules.fetch import Policy

JANUARY, JUNE = 1_735_689_600, 1_748_779_200
NO_AI = b"User-agent: GPTBot\nDisallow: /g\nUser-agent: CCBot\nContent-Signal: /c ai-train=no\n"
STORE = {}
for origin, status, body, fetched in [
    (A, 200, SHOP + NO_AI, JUNE),
    (B, 404, b"", JANUARY),
    (C, 403, b"", JANUARY + 1),
    ("https://down.example", 503, b"", 0),
    ("https://unused.example", 200, b"", 0),
]:
    response = Response(status=status, fetched=fetched, body=body)
    save_record(STORE, origin, updated_record(Policy(), None, response))
URLS = [A, "http://a.example/", f"{A}/shop/", f"{A}/g", f"{A}/c", B, B, C, "https://down.example"]
URLS += ["https://new.example", "junk"]


def lines(urls):
    return io.BytesIO("\n".join(urls).encode(errors="surrogateescape"))


def report_of(folder, urls=URLS, **settings):
    keep = Filter("MyBot", STORE, **settings)
    filter_table(keep, lines(urls), io.StringIO(), report=folder / "report.json")
    return json.loads((folder / "report.json").read_text())


def test_each_table_has_its_own_counts_and_warnings(tmp_path, caplog):
    keep = Filter("MyBot", STORE)
    first = filter_table(keep, lines([A, f"{A}/shop/"]), tmp_path / "1.txt")
    assert not caplog.text
    second = filter_table(keep, lines([A, f"{A}/caf\udce9"]), tmp_path / "2.txt")
    assert (first, second) == (Counts(allowed=1, blocked=1), Counts(allowed=1, malformed=1))
    assert keep.counts == Counts(allowed=2, blocked=1, malformed=1)
    assert "are not UTF-8" in caplog.text
    with pytest.raises(ValueError, match="no URL was judged: 'junk'"):
        filter_table(keep, lines(["junk"]), tmp_path / "3.txt")


def test_the_report(tmp_path):
    settings = {"also": "Bytespider,GPTBot,CCBot", "trainable": True, "other_scheme": True}
    report = report_of(tmp_path, missing="keep", **settings)
    sample = json.loads((Path(__file__).parents[1] / "samples/filter-report-1.json").read_text())
    assert report == sample | {"robotrules": __version__}
    assert report["reasons"] == {
        "allowed_by_file": 2,
        "no_robots_txt": 2,
        "robots_txt_withheld": 1,
        "blocked": 1,
        "blocked_also": 1,
        "untrainable": 1,
        "missing": 1,
        "unreachable": 1,
        "malformed": 1,
        "forbidden": 0,
    }
    assert (report["rows"], report["kept"], report["dropped"], report["hosts"]) == (11, 7, 4, 5)
    assert [tuple(crawler.values()) for crawler in report["crawlers"]] == [
        ("MyBot", 1, 0, 0),
        ("GPTBot", 0, 1, 0),
        ("CCBot", 0, 0, 1),
    ]
    assert report["captures"] == {
        "earliest": "2025-01-01T00:00:00Z",
        "latest": "2025-06-01T12:00:00Z",
        "rows_by_month": {"2025-01": 3, "2025-06": 5},
        "rows_by_other_scheme": 1,
    }


def test_the_report_follows_the_policy(tmp_path):
    report = report_of(tmp_path, [C], policy=Policy(forbidden_blocks=True))
    assert +Counter(report["reasons"]) == {"forbidden": 1}
    assert (report["dropped"], report["settings"]["forbidden_blocks"]) == (1, True)


def test_the_report_of_plain_files_has_no_dates_and_no_path(tmp_path):
    (tmp_path / "robots").mkdir()
    (tmp_path / "robots/a.example").write_bytes(SHOP)
    keep = Filter("MyBot", tmp_path / "robots")
    filter_table(keep, lines([A]), io.StringIO(), report=tmp_path / "r.json.gz")
    text = gzip.decompress((tmp_path / "r.json.gz").read_bytes()).decode()
    assert (json.loads(text)["captures"]["latest"], str(tmp_path) in text) == (None, False)


@given(st.lists(st.sampled_from(URLS), max_size=30).map(lambda urls: [*urls, A]), st.integers(1, 5))
def test_the_top_hosts_are_exact_however_the_rows_are_batched(tmp_path_factory, urls, size):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("robotrules.bulk._tables._PRINTED_ROWS", size)
        patch.setattr("robotrules.bulk._report._TOP_HOSTS", 2)
        top = report_of(tmp_path_factory.getbasetemp(), urls)["top_hosts"]
    keep = Filter("MyBot", STORE)
    for measure, counted in [("rows", urls), ("dropped", [url for url in urls if not keep(url)])]:
        hosts = Counter(filter(None, map(host_of, counted)))
        expected = sorted(hosts.items(), key=lambda item: (-item[1], item[0]))[:2]
        assert [(host["host"], host[measure]) for host in top[f"by_{measure}"]] == expected


CSV = f"url,reason,line,text\n{A}/g,blocked_also,4,Disallow: /g\n'=1,malformed,,\n"
ROWS = [
    {
        "url": f"{A}/g",
        "reason": "blocked_also",
        "line": 4,
        "text": "Disallow: /g",
        "agent": "GPTBot",
    },
    {"url": "=1", "reason": "malformed", "line": None, "text": None, "agent": None},
]
JSONL = "".join(json.dumps(row) + "\n" for row in ROWS)


@pytest.mark.parametrize(
    ("name", "form", "expected"),
    [
        ("r.csv.gz", "text", CSV),
        ("r.csv", "json", CSV),
        ("r.txt", "text", CSV),
        ("r.jsonl.gz", "text", JSONL),
        ("r.txt", "json", JSONL),
        ("r.parquet", "json", ROWS),
    ],
)
def test_the_name_gives_the_format_of_the_rejected_urls(tmp_path, name, form, expected):
    path = tmp_path / name
    if path.suffix == ".parquet":
        parquet = pytest.importorskip("pyarrow.parquet")
    keep = Filter("MyBot", STORE, also="GPTBot")
    source = lines([A, f"{A}/g", "=1"])
    filter_table(keep, source, io.StringIO(), rejected=path, format=form)
    if path.suffix == ".parquet":
        assert parquet.read_table(path).to_pylist() == expected
    elif path.suffix == ".gz":
        assert gzip.decompress(path.read_bytes()).decode() == expected
    else:
        assert path.read_text() == expected


def test_a_terminal_sees_each_url_of_a_pipe_before_the_next_is_read():
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    class Pipe:
        def read(self, size):
            seen.append(terminal.getvalue().count("\n"))
            return next(arriving, b"")

    terminal, seen, arriving = Terminal(), [], iter([f"{A}/\n".encode()] * 3)
    filter_table(Filter("MyBot", STORE), Pipe(), terminal)
    assert seen[:4] == [0, 1, 2, 3]


def test_the_urls_of_a_sitemap_are_printed_up_to_its_fault():
    body = f"<urlset><url><loc>{A}/</loc></url><url><loc>{A}/?a&b</loc></url></urlset>"
    with pytest.raises(ValueError, match="well-formed"):
        filter_table(Filter("MyBot", STORE), io.BytesIO(body.encode()), printed := io.StringIO())
    assert printed.getvalue() == f"{A}/\n"
