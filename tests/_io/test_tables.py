"""CSV, JSONL and Parquet, read and written through `filter_table`."""

import csv
import gzip
import io
import json
import os
import random
import sys
from datetime import UTC, date, datetime, time
from decimal import Decimal
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from robotrules._io.tables import open_rows
from robotrules.bulk import Filter, filter_table, url_column

FILES = {"a.example": "User-agent: *\nDisallow: /no # =1\nAllow: /no/yes"}
YES, NO = "https://a.example/yes", "https://a.example/no"
ROWS = [
    {"id": "1", "url": NO + "/yes", "text": 'a "b",\r\nc'},
    {"id": "2", "url": NO, "text": "x"},
    {"id": "3", "url": "https://b.example/", "text": "y"},
    {"id": "4", "url": YES, "text": "日本"},
]
ENDINGS = ["csv", "csv.gz", "jsonl", "jsonl.gz", "parquet"]


@pytest.fixture(autouse=True)
def _in_small_batches(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("robotrules._io.tables.base.BATCH_BYTES", 60)


def copy(source, target, **options):
    return filter_table(Filter("MyBot", FILES), source, target, **options)


def open_text(name, mode):
    opener = gzip.open if name.endswith(".gz") else open
    return opener(name, mode, encoding="utf-8", newline="")


def write(name, rows):
    if "parquet" in name:
        pq = pytest.importorskip("pyarrow.parquet")
        return pq.write_table(sys.modules["pyarrow"].Table.from_pylist(rows), name)
    with open_text(name, "wt") as file:
        if "csv" in name:
            return csv.writer(file).writerows([list(rows[0]), *(row.values() for row in rows)])
        return file.writelines(json.dumps(row) + "\n" for row in rows)


def read(name):
    if "parquet" in name:
        return pytest.importorskip("pyarrow.parquet").read_table(name).to_pylist()
    with open_text(name, "rt") as file:
        return list(csv.DictReader(file) if "csv" in name else map(json.loads, file))


@pytest.mark.parametrize(("source", "target"), list(product(ENDINGS, ENDINGS)))
def test_every_format_goes_to_every_format(source, target):
    if "parquet" in target:
        pytest.importorskip("pyarrow")
    write(f"in.{source}", ROWS)
    assert copy(f"in.{source}", f"out.{target}").total == 4
    assert read(f"out.{target}") == [ROWS[0], ROWS[3]]

    copy(f"in.{source}", f"out.{target}", annotate=True)
    notes = [
        (True, "allowed", 3, "Allow: /no/yes"),
        (False, "blocked", 2, "Disallow: /no # =1"),
        (False, "missing", None, None),
        (True, "allowed", None, None),
    ]
    if "csv" in target:
        notes = [(str(a).lower(), b, str(c or ""), d or "") for a, b, c, d in notes]
    names = ["robots_allowed", "robots_reason", "robots_line", "robots_text"]
    assert read(f"out.{target}") == [
        row | dict(zip(names, note, strict=True)) for row, note in zip(ROWS, notes, strict=True)
    ]
    with pytest.raises(ValueError, match="annotated already"):
        copy(f"out.{target}", f"again.{target}", annotate=True)


def test_parquet_keeps_types_metadata_and_compression(monkeypatch):
    pa = pytest.importorskip("pyarrow")
    pq = pytest.importorskip("pyarrow.parquet")
    monkeypatch.setattr("robotrules._io.tables.parquet.BATCH_ROWS", 2)
    monkeypatch.setattr("robotrules._io.tables.parquet.BATCH_BYTES", 10**6)
    columns = {
        "small": pa.array([1, 2, None, 4, 5], pa.int8()),
        "URL": pa.array([NO, None, YES, NO, YES]).dictionary_encode(),
        "when": pa.array([datetime(2025, 1, 1, tzinfo=UTC)] * 5, pa.timestamp("ms", "Asia/Tokyo")),
        "price": pa.array([Decimal("1.10")] * 5),
        "image": pa.array([{"bytes": b"\xff", "tags": ["a"]}] * 5),
    }
    if int(pa.__version__.split(".")[0]) >= 21:
        columns["view"] = pa.array(list("abcde"), pa.string_view())
    pq.write_table(pa.table(columns, metadata={"a": "b"}), "in.parquet", compression="zstd")
    seen = []
    copy("in.parquet", "out.parquet", progress=lambda *numbers: seen.append(numbers))
    before, after = pq.read_table("in.parquet"), pq.read_table("out.parquet")
    assert after.schema.equals(before.schema, check_metadata=True)
    assert after.to_pylist() == before.to_pylist()[2::2]
    assert pq.read_metadata("out.parquet").row_group(0).column(0).compression == "ZSTD"
    assert seen == [(2, 5), (4, 5), (5, 5)]
    copy("in.parquet", "out.jsonl")
    assert read("out.jsonl")[0]["image"] == {"bytes": "/w==", "tags": ["a"]}


@pytest.mark.parametrize("codec", ["none", "snappy", "gzip", "brotli", "lz4"])
def test_parquet_keeps_each_compression(codec):
    pq = pytest.importorskip("pyarrow.parquet")
    pq.write_table(sys.modules["pyarrow"].table({"url": [YES]}), "in.parquet", compression=codec)
    copy("in.parquet", "out.parquet")
    before, after = (pq.read_metadata(f"{n}.parquet").row_group(0).column(0) for n in ("in", "out"))
    assert after.compression == before.compression


def test_a_table_with_no_row_left_keeps_its_columns():
    write("in.parquet", ROWS[1:2])
    copy("in.parquet", "out.parquet")
    copy("out.parquet", "out.csv")
    assert Path("out.csv").read_bytes() == b"id,url,text\r\n"


@pytest.mark.parametrize("ending", ["csv", "jsonl", "txt"])
def test_an_empty_shard_gives_an_empty_one(ending):
    Path(f"in.{ending}").touch()
    assert copy(f"in.{ending}", f"out.{ending}").total == 0
    assert Path(f"out.{ending}").read_bytes() == b""


def test_columns_and_types_that_appear_late_in_jsonl_are_kept():
    write("in.jsonl", [{"url": YES, "n": 1, "a": None}] * 200 + [{"url": YES, "n": 0.5, "b": [1]}])
    copy("in.jsonl", "out.csv")
    assert read("out.csv")[-1] == {"url": YES, "n": "0.5", "a": "", "b": "[1]"}
    pytest.importorskip("pyarrow")
    copy("in.jsonl", "out.parquet")
    assert read("out.parquet")[-1] == {"url": YES, "n": 0.5, "a": None, "b": [1]}


def test_jsonl_rows_are_copied_as_written():
    kept = f'{{"n":1.10, "big": 1e999,"url":"{YES}"}}\r\n'.encode()
    Path("in.jsonl").write_bytes(b"\xef\xbb\xbf" + kept + b'\n{"url": 5}\n{ }')
    assert copy("in.jsonl", "out.jsonl").malformed == 2
    assert Path("out.jsonl").read_bytes() == kept
    copy("in.jsonl", "out.jsonl", annotate=True)
    assert Path("out.jsonl").read_bytes().startswith(kept[:-3])
    assert [row["robots_allowed"] for row in read("out.jsonl")] == [True, False, False]


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_spreadsheet_export_is_copied_as_written(delimiter, end):
    lines = ['\ufeff"a,b"~ URL~c', f'"007"~{YES}~caf\udce9', f"2~{NO}~", "~~", "", f"-3~ {YES} ~=1"]
    lines = [
        (line.replace("~", delimiter) + end).encode(errors="surrogateescape") for line in lines
    ]
    Path("in.csv").write_bytes(b"".join(lines))
    target = "out.tsv" if delimiter == "\t" else "out.csv"
    assert copy("in.csv", target).total == 3
    assert Path(target).read_bytes() == lines[0] + lines[1] + lines[5]


def test_the_ending_decides_between_tabs_and_commas():
    Path("in.csv").write_text(f'url,text\n{YES},"a,b"\n')
    copy("in.csv", "out.tsv")
    assert Path("out.tsv").read_text() == f"url\ttext\n{YES}\ta,b\n"
    copy("out.tsv", "out.csv")
    assert Path("out.csv").read_text() == Path("in.csv").read_text()


@pytest.mark.parametrize("ending", ENDINGS)
def test_the_url_column_alone_with_an_estimate_of_its_length(ending):
    rows = [{"n": random.Random(n).random(), "url": f"{YES}/{n:05}"} for n in range(17_000)]
    write(f"in.{ending}", rows)
    seen = []
    urls = url_column(f"in.{ending}", progress=lambda *numbers: seen.append(numbers))
    assert list(urls) == [row["url"] for row in rows]
    assert seen[-1] == (16_384, pytest.approx(17_000, rel=0.25))


def test_a_list_is_not_read_far_ahead():
    stream = io.BytesIO(f"{YES}\n".encode() * 10_000)
    urls = url_column(stream)
    assert (next(urls), stream.tell() < 20_000) == (YES, True)


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet"])
def test_filter_takes_a_column_by_its_name_only(ending):
    write(f"in.{ending}", [{"id": "a.example/no", "license": YES}])
    with pytest.raises(ValueError, match=r"\(--column\), out of: id, license; perhaps 'license'"):
        copy(f"in.{ending}", "out.csv")
    assert not Path("out.csv").exists()

    write(f"in.{ending}", [{"license": YES, "page_url": NO}])
    for column in (None, "pageurl"):
        with pytest.raises(ValueError, match="perhaps 'page_url'"):
            copy(f"in.{ending}", "out.csv", column=column)
    assert copy(f"in.{ending}", "out.csv", column="PAGE_URL", report="r.json").blocked == 1
    assert json.loads(Path("r.json").read_text())["settings"]["column"] == "page_url"


def test_a_csv_of_bare_urls_needs_no_name():
    Path("in.csv").write_text(f"{YES}\n{NO}\n")
    copy("in.csv", "out.csv")
    assert Path("out.csv").read_text() == f"{YES}\n"


@pytest.mark.parametrize("ending", [*ENDINGS, "tsv", "txt"])
def test_an_output_with_no_ending_keeps_the_format_of_the_input(ending):
    plain = ending.removesuffix(".gz")
    write("rows.jsonl", ROWS)
    if ending == "parquet":
        pytest.importorskip("pyarrow")
    copy("rows.jsonl", f"in.{ending}")
    for name in ("kept", "kept.gz", f"kept.{plain}"):
        copy(f"in.{ending}", name)
    assert Path("kept").read_bytes() == Path(f"kept.{plain}").read_bytes()
    assert Path("kept").read_bytes() == gzip.decompress(Path("kept.gz").read_bytes())


def test_no_column_is_looked_for_in_an_object_with_a_long_name():
    """The name of each of its columns would repeat it: 25 GB for this line of 1 MB."""
    write("in.jsonl", [{"a" * 500_000: dict.fromkeys(range(50_000), 0), "url": YES}])
    assert copy("in.jsonl", "out.jsonl").allowed == 1


def test_a_folder_of_tables_is_refused():
    Path("in.parquet").mkdir()
    with pytest.raises(ValueError, match="is a folder; give its files one at a time"):
        copy("in.parquet", "out.csv")


def test_short_rows_and_long_cells_under_the_usual_limit_of_csv():
    limit = csv.field_size_limit()
    text = f"url,text\n{YES}\n{YES},{'a' * (limit + 1)}"
    Path("in.csv").write_text(text)
    copy("in.csv", "out.csv")
    assert Path("out.csv").read_text() == text
    copy("in.csv", "out.csv", annotate=True)
    assert Path("out.csv").read_text().splitlines()[1:] == [
        f"{YES},,true,allowed,,",
        f"{YES},{'a' * (limit + 1)},true,allowed,,",
    ]
    assert csv.field_size_limit() == limit == 131_072


@pytest.mark.parametrize(
    "above", ["sep=;\r\n", "\ufeffPages of May;\n;\n", "# from https://a.example/\n\n"]
)
def test_what_stands_above_the_header_is_kept(above):
    Path("in.csv").write_bytes(f"{above}n;url\n1,5;{YES}\n2;{NO}\n".encode())
    assert copy("in.csv", "out.csv").total == 2
    assert Path("out.csv").read_bytes() == f"{above}n;url\n1,5;{YES}\n".encode()
    copy("in.csv", "out.jsonl")
    assert read("out.jsonl") == [{"n": "1,5", "url": YES}]


@pytest.mark.parametrize(
    ("text", "row"),
    [
        (f"1,{YES}\n", {"column_1": "1", "column_2": YES}),
        (f"Pages\n1,{YES}\n", {"column_1": "1", "column_2": YES}),
        (f"Link\n{YES};a\n", {"Link": f"{YES};a"}),
        (f"url\n{YES},a\n", {"url": f"{YES},a"}),
        (f"url,n\n{YES},1,,\n", {"url": YES, "n": "1"}),
    ],
)
def test_rows_without_a_header_or_wider_than_it_can_be_annotated(text, row):
    Path("in.csv").write_text(text)
    (column,) = [name for name, value in row.items() if value.startswith(YES)]
    copy("in.csv", "out.csv", column=column)
    assert Path("out.csv").read_text() == text
    copy("in.csv", "out.csv", column=column, annotate=True)
    (found,) = csv.DictReader(Path("out.csv").read_text().removeprefix("Pages\n").splitlines())
    assert list(found.items())[:-3] == [*row.items(), ("robots_allowed", "true")]


@pytest.mark.parametrize("ending", ["jsonl", "parquet"])
@pytest.mark.parametrize("column", ["meta.page.url", "META.page.URL"])
def test_a_nested_column(ending, column):
    metas = [{"page": {"url": YES}}, {"page": {"url": NO}}, {"page": None}, None]
    rows = [{"text": "a", "meta": meta} for meta in metas]
    write(f"in.{ending}", rows)
    assert list(url_column(f"in.{ending}", column)) == [YES, NO, None, None]
    assert list(url_column(f"in.{ending}")) == [YES, NO, None, None]
    assert copy(f"in.{ending}", f"out.{ending}", column=column).malformed == 2
    assert read(f"out.{ending}") == rows[:1]
    with pytest.raises(ValueError, match=r"no column 'meta.url'.* text, meta.*page\.url"):
        copy(f"in.{ending}", "out.csv", column="meta.url")


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet"])
def test_a_name_with_a_dot_and_a_choice_that_is_not_guessed(ending):
    write(f"in.{ending}", [{"page.link": YES, "image": NO}])
    assert list(url_column(f"in.{ending}", "page.link")) == [YES]
    with pytest.raises(ValueError, match=r"out of: page\.link, image"):
        list(url_column(f"in.{ending}"))


@pytest.mark.parametrize("ending", ["jsonl.gz", "parquet"])
def test_what_is_read_twice_or_from_its_end_may_come_down_a_pipe(ending):
    write(f"in.{ending}", ROWS)
    out, into = os.pipe()
    os.write(into, Path(f"in.{ending}").read_bytes())
    os.close(into)
    with open(out, "rb") as pipe:
        copy(pipe, "out.csv")
    assert read("out.csv") == [ROWS[0], ROWS[3]]


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        *(
            (text, text)
            for text in ["https://h/a;-b", "a;=b", "-5", "+1.5e-3", "-", "a\u200c", '"=']
        ),
        *((text, "'" + text) for text in ["=1", " =1", "@a", "-1+1", "+a", "-e5"]),
    ],
)
def test_a_value_reaches_a_csv_unchanged_unless_it_starts_a_formula(value, cell):
    write("in.jsonl", [{"url": YES, "a": value}])
    copy("in.jsonl", "out.csv")
    with open_rows("report.csv", {"a": str}) as write_row:
        write_row([value])
    assert read("out.csv")[0]["a"] == read("report.csv")[0]["a"] == cell


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_report_takes_the_format_of_its_name(ending):
    if ending == "parquet":
        pytest.importorskip("pyarrow")
    with open_rows(f"r.{ending}", {"url": str, "line": int}) as write_row:
        write_row([YES, 2])
        write_row([NO, None])
    lines = ["2", ""] if "csv" in ending else [2, None]
    assert read(f"r.{ending}") == [{"url": YES, "line": lines[0]}, {"url": NO, "line": lines[1]}]


def write_int96(**columns):
    pa = pytest.importorskip("pyarrow")
    pq = pytest.importorskip("pyarrow.parquet")
    table = pa.table({"url": [YES], **columns})
    pq.write_table(table, "in.parquet", use_deprecated_int96_timestamps=True)


@pytest.mark.parametrize("when", [datetime(9999, 1, 1), datetime(1, 1, 1, 0, 0, 0, 7), None])
def test_int96_timestamps_keep_their_year(when):
    near = datetime(2026, 1, 1)
    write_int96(a=[when], b=[{"c": [near, when]}])
    copy("in.parquet", "out.parquet")
    assert read("out.parquet") == [{"url": YES, "a": when, "b": {"c": [near, when]}}]
    copy("in.parquet", "out.jsonl")
    assert read("out.jsonl")[0]["a"] == (when and when.isoformat())


@pytest.mark.parametrize("count", [1001, -1001])
def test_int96_timestamps_keep_their_nanoseconds_or_are_refused(count):
    pa = pytest.importorskip("pyarrow")
    exact = pa.array([[count + 10**18]], pa.list_(pa.timestamp("ns")))
    write_int96(a=exact)
    copy("in.parquet", "out.parquet")
    written = sys.modules["pyarrow.parquet"].read_table("out.parquet")["a"].chunk(0)
    assert written.values.equals(exact.values)
    write_int96(a=exact, b=[datetime(9999, 1, 1)])
    with pytest.raises(ValueError, match="nanoseconds and years outside"):
        copy("in.parquet", "out.parquet")


def test_parquet_values_reach_json_whole():
    pa = pytest.importorskip("pyarrow")
    pq = pytest.importorskip("pyarrow.parquet")
    columns = {
        "url": ([YES], YES),
        "id": (pa.array([2**64 - 1], pa.uint64()), 2**64 - 1),
        "price": ([Decimal("12345678901234567890.10")], "12345678901234567890.10"),
        "day": ([date(9999, 12, 31)], "9999-12-31"),
        "time": ([time(1, 2, 3, 4)], "01:02:03.000004"),
        "exact": (pa.array([1001], pa.time64("ns")), "00:00:00.000001001"),
    }
    pq.write_table(pa.table({name: both[0] for name, both in columns.items()}), "in.parquet")
    copy("in.parquet", "out.jsonl")
    assert read("out.jsonl") == [{name: both[1] for name, both in columns.items()}]


@pytest.mark.parametrize(
    "values",
    [(0.5, True), ([0.5], [True]), ({"b": 0.5}, {"b": False}), (0.5, 2**60 + 1), (1, 2**70)],
)
@pytest.mark.parametrize("batch_bytes", [1, 1000])
def test_json_values_that_parquet_would_change_are_refused(values, batch_bytes, monkeypatch):
    pytest.importorskip("pyarrow")
    monkeypatch.setattr("robotrules._io.tables.base.BATCH_BYTES", batch_bytes)
    write("in.jsonl", [{"url": YES, "a": value} for value in values])
    with pytest.raises(ValueError, match=r"cannot write in\.jsonl as Parquet"):
        copy("in.jsonl", "out.parquet")


def test_text_of_another_format_does_not_become_a_formula():
    write("in.jsonl", [{"url": YES, "=a": "=1+1", "n": -1}])
    copy("in.jsonl", "out.csv")
    assert read("out.csv") == [{"url": YES, "'=a": "'=1+1", "n": "-1"}]


def test_any_csv_keeps_its_cells():
    cells = st.text(st.sampled_from('a,;"\r\n é'), max_size=5)

    @given(st.lists(st.tuples(cells, st.sampled_from([YES, NO]), cells), min_size=1))
    def check(rows):
        rows = [dict(zip(["a", "url", "b"], row, strict=True)) for row in rows]
        write("in.csv", rows)
        copy("in.csv", "out.csv")
        assert read("out.csv") == [row for row in rows if row["url"] == YES]
        copy("in.csv", "out.csv", annotate=True)
        assert [dict(list(row.items())[:3]) for row in read("out.csv")] == rows

    check()


def test_lists_and_tables_mix(run):
    write("in.csv", ROWS)
    Path("robots").mkdir()
    Path("robots/a.example").write_text(FILES["a.example"])
    assert list(url_column("in.csv", "id")) == ["1", "2", "3", "4"]
    argv = ["filter", "MyBot", "--robots", "robots"]
    assert run(*argv, "--input", "in.csv")[1] == f"{NO}/yes\n{YES}\n"
    run(*argv, "--input", "in.csv", "--output", "out.txt")
    assert Path("out.txt").read_text() == f"{NO}/yes\n{YES}\n"
    run(*argv, "--output", "out.jsonl", "--column", "link", stdin=f"{NO}\n{YES}".encode())
    assert read("out.jsonl") == [{"link": YES}]
    stream = io.BytesIO(YES.encode())
    assert (list(url_column(stream)), stream.closed) == ([YES], False)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"id,link\n1,x", "name the one with the URLs (--column), out of: id, link"),
        ("a.csv", b"url,url\n1,x", "two columns 'url'"),
        ("a.csv", b"\n" * 100 + b"url\nx", "no header in its first 100 lines"),
        ("a.csv", "url\nx".encode("utf-16"), "a.csv is UTF-16"),
        ("a.csv", b"url,n\nx,1\nhttp://a.example/a,b,2", "line 3: there are more cells"),
        ("a.csv", b'url\n"x\ny\n', "line 2: unexpected end of data"),
        (
            "a.csv",
            b"url\nhttp://a.example/caf\xe9",
            "line 2: 'http://a.example/caf\\xe9' is not UTF-8",
        ),
        ("a.csv.gz", gzip.compress(b"url\nx", mtime=0)[:-9], "cannot read a.csv.gz"),
        ("a.jsonl", b'{"url": "x"}\n[1]', "line 2: expected one JSON object"),
        ("a.jsonl", b"[" * 9999, "line 1: expected one JSON object"),
        ("a.jsonl", b'{"link": "x"}', "out of: link"),
        ("a.parquet", b"url\nx", "cannot read a.parquet"),
        ("a.xlsx", b"PK\x03\x04", "is a workbook"),
    ],
    ids=range(13),
)
def test_bad_tables_give_one_line_and_no_output(run, name, content, message):
    if "parquet" in name:
        pytest.importorskip("pyarrow")
    Path("robots").mkdir()
    Path(name).write_bytes(content)
    status, _, err = run("filter", "a", "--robots", "robots", "--input", name, "--output", "o.csv")
    assert (status, err.count("\n"), message in err) == (2, 1, True)
    assert sorted(path.name for path in Path().iterdir()) == [name, "robots"]


def test_values_that_parquet_cannot_hold_are_an_error():
    write("in.parquet", [{"url": b"x"}])
    with pytest.raises(ValueError, match="holds binary, not text"):
        copy("in.parquet", "out.parquet")
    write("in.jsonl", [{"url": YES, "a": 1}, {"url": YES, "a": "b"}])
    with pytest.raises(ValueError, match=r"cannot write in\.jsonl as Parquet"):
        copy("in.jsonl", "out.parquet")


@pytest.mark.parametrize(
    ("head", "barred", "kept"),
    [
        ("link,kind\n", f"{NO},x\n,address\n", f"{YES},y\n"),
        ("link,text\n", f'{NO},"Write to us\n\nName, address, phone\nor call"\n', f"{YES},y\n"),
        ("text;link\n", f'"One; two; three\nURL\nfour";{NO}\n', f"y;{YES}\n"),
        ("link,text\n", "a.example/no,words\n,5\n", f"{YES},y\n"),
        ("link,kind\n", f"{NO},x\n\n{NO},x\n\n,address\n", f"{YES},y\n"),
        ("", f"#1,{NO}\n#2,{NO}\n", f"#3,{YES}\n"),
        ("#,link\n", f"1,{NO}\n", f"2,{YES}\n"),
    ],
)
def test_no_row_is_taken_for_a_title_and_copied_unjudged(head, barred, kept):
    Path("in.csv").write_text(head + barred + kept)
    copy("in.csv", "out.csv", column="link" if head else "column_2")
    assert Path("out.csv").read_text() == head + kept


@pytest.mark.parametrize("above", [f"{NO}\n", f"Site,{NO}\n\n"])
def test_a_url_above_the_header_is_an_error(above):
    Path("in.csv").write_text(f"{above}n,url,text\n1,{YES},x\n")
    with pytest.raises(ValueError, match="a URL in line 1, above the header"):
        copy("in.csv", "out.csv")


@pytest.mark.parametrize(
    "text", ["Pages,,\n,,\nPage,Title,n\n{},a,1", ",Sales,\nPage,a,b\n{},1,2", "May\n\nLink\n{}"]
)
def test_a_header_with_no_usual_name_is_found_below_a_title(text):
    Path("in.csv").write_text(text.format(YES))
    assert list(url_column("in.csv")) == [YES]
