"""The recipes in docs/datasets.md, from a table of loopback sites to a filtered table."""

import gzip
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from manual import ROOT, blocks, defined
from servers import moved, reply
from warcs import A, B, capture

from robotrules import parse
from robotrules.bulk import Filter, collect, host_of, import_warc
from robotrules.fetch import Robots

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")

PAGE = "docs/datasets.md"
SHOP = b"# \xe9\nUser-agent: *\nDisallow: /shop/\nAllow: /shop/sale/\n"
PATHS = ["/", "/shop/a", "/shop/sale/a", "/a.pdf", "/caf%C3%A9/../shop/"]


@pytest.fixture
def sites(public_site):
    routes = [SHOP, b"User-agent: MyBot\nDisallow: /*.pdf$", moved("/a"), reply(404), reply(503)]
    return [public_site({"/robots.txt": route, "/a": SHOP}) for route in routes]


@pytest.fixture
def allowed(sites, tmp_path, monkeypatch):
    """Write pages.parquet, and return the rows that `can_fetch` allows."""
    monkeypatch.chdir(tmp_path)
    urls = [site.url + path for path in PATHS for site in sites]
    rows = [
        {"id": 2**60 + number if number else None, "url": url, "host": f"server {number}"}
        for number, url in enumerate([*urls, None, "junk"])
    ]
    pq.write_table(pa.Table.from_pylist(rows), "pages.parquet")
    with Robots("MyBot") as robots:
        kept = [row for row in rows[:-2] if robots.can_fetch(row["url"])]
    assert len(kept) == 15
    return kept


def commands(marker):
    (block,) = blocks(PAGE, "sh", marker)
    return [
        line for line in block.replace("\\\n", "").splitlines() if line.startswith("robotrules")
    ]


def test_two_commands_filter_a_table(allowed, shell):
    collecting, filtering = commands("--urls")
    assert [shell(line).returncode for line in (f"{collecting} --allow-private", filtering)] == [
        0,
        0,
    ]
    assert pq.read_table("kept.parquet").to_pylist() == allowed


def test_two_commands_do_the_same_from_an_archive(allowed, sites, shell):
    pytest.importorskip("warcio")
    if not shutil.which("wget"):
        pytest.skip("needs wget")
    wget = ["wget", "--no-config", "--no-proxy", "-q", "-O", "bodies", "--warc-file=crawl"]
    wget += ["--no-http-keep-alive"]  # else wget may reuse a connection that is closing
    subprocess.run(wget + [site.url + "/robots.txt" for site in sites], check=False)
    for site in sites:
        site.requests.clear()
    lines = ["robotrules collect robots.db --warc crawl.warc.gz", commands("--urls")[1]]
    assert [shell(command).returncode for command in lines] == [0, 0]
    assert pq.read_table("kept.parquet").to_pylist() == allowed
    assert not any(site.requests for site in sites)


def test_two_calls_do_the_same(allowed):
    assert defined(PAGE, "filter_table")["counts"].allowed == len(allowed)
    assert pq.read_table("kept.parquet").to_pylist() == allowed


@pytest.fixture
def documents(tmp_path, monkeypatch):
    """Write crawls/ and shards/, and return the lines of each shard that may be trained on."""
    pytest.importorskip("warcio")
    zstd = pytest.importorskip("zstandard")
    monkeypatch.chdir(tmp_path)
    no_ai = b"User-agent: GPTBot\nDisallow: /art/\nContent-Signal: /news/ ai-train=no\n"
    Path("crawls").mkdir()
    Path("crawls/1.warc.gz").write_bytes(gzip.compress(capture(A)))
    Path("crawls/2.warc.gz").write_bytes(gzip.compress(capture(B, body=no_ai)))
    urls = ["http://a.example/", f"{B}/", f"{A}/shop/", f"{B}/art/", f"{B}/news/", None]
    kept = {}
    for name in ("1.jsonl.zst", "more/2.jsonl.zst"):
        rows = [{"text": "a", "id": f"{name} {url}", "metadata": {"url": url}} for url in urls]
        lines = [json.dumps(row).encode() + b"\n" for row in rows]
        Path("shards", name).parent.mkdir(exist_ok=True)
        Path("shards", name).write_bytes(zstd.compress(b"".join(lines)))
        kept[name] = lines[:2]
    return kept


def test_two_commands_filter_a_folder_and_one_call_does_the_same(documents, shell):
    import zstandard

    assert [shell(command).returncode for command in commands("--warc")] == [0, 0]
    for name, lines in documents.items():
        with zstandard.open(f"kept/{name}") as file:
            assert file.read() == b"".join(lines)
    report = json.loads(Path("report.json").read_text())
    shutil.rmtree("kept")
    assert defined(PAGE, "filter_shards")["filter_release"]().allowed == report["kept"] == 4
    assert json.loads(Path("report.json").read_text()) == report

    table = Path(ROOT, PAGE).read_text("utf-8").partition("### The report")[2].partition("\n## ")[0]
    keys = [*report, *report["captures"], *report["top_hosts"]]
    assert [key for key in keys if f"`{key}`" not in table] == []


def test_datatrove(documents):
    pytest.importorskip("datatrove.pipeline.filters")
    import_warc("robots.db", list(Path("crawls").iterdir()))
    (recipe,) = blocks(PAGE, "python", "datatrove")
    main = "if __name__ == '__main__': filter_documents('shards', 'kept', 'robots.db', 'logs')"
    Path("recipe.py").write_text(recipe + main)
    subprocess.run([sys.executable, "recipe.py"], check=True, capture_output=True)

    written = b"".join(gzip.decompress(path.read_bytes()) for path in Path("kept").iterdir())
    expected = [line for lines in documents.values() for line in lines]
    ids = [
        sorted(json.loads(line)["id"] for line in got) for got in (written.splitlines(), expected)
    ]
    assert ids[0] == ids[1]
    stats = json.loads(Path("logs/stats.json").read_text())[1]["stats"]
    reasons = ["blocked", "blocked_also", "untrainable", "malformed"]
    assert [stats[f"dropped_{reason}"] for reason in reasons] == [2, 2, 2, 2]


def test_pandas(allowed, sites):
    pytest.importorskip("pandas")
    collect("robots.db", [site.url for site in sites], "MyBot")
    assert (
        pa.Table.from_pandas(defined(PAGE, "import pandas")["kept"])
        .select(["id", "url", "host"])
        .to_pylist()
        == allowed
    )


def test_duckdb(allowed, sites):
    pytest.importorskip("duckdb")
    collect("robots.db", [site.url for site in sites], "MyBot")
    defined(PAGE, "import duckdb")
    assert pq.read_table("kept.parquet").to_pylist() == allowed


def test_datasets_reuses_its_result_until_the_store_changes(allowed, sites, monkeypatch, tmp_path):
    config = pytest.importorskip("datasets.config")
    monkeypatch.setattr(config, "HF_DATASETS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    collect("robots.db", [site.url for site in sites], "MyBot")
    first, second = (defined(PAGE, "from datasets")["kept"] for _ in range(2))
    assert first.to_list() == allowed
    assert first._fingerprint == second._fingerprint

    keep = Filter("MyBot", "robots.db")
    pages = defined(PAGE, "from datasets")["pages"]
    batched = pages.filter(keep.mask, input_columns="url", batched=True, num_proc=2)
    assert batched.to_list() == allowed

    sites[-1].routes["/robots.txt"] = reply(404)
    collect("robots.db", [sites[-1].url], "MyBot")
    assert len(defined(PAGE, "from datasets")["kept"]) == len(allowed) + len(PATHS)


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "processes": True, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as workers, distributed.Client(workers):
        yield


def kept_by_dask(folder, robots):
    recipe = defined(PAGE, "import dask")["filter_pages"]
    recipe(str(folder / "pages.parquet"), str(folder / "kept"), robots, partitions=8)
    return sorted(pq.read_table(folder / "kept").to_pylist(), key=lambda row: row["id"] or 0)


def test_dask(cluster, allowed, sites, tmp_path):
    collect("robots.db", [site.url for site in sites], "MyBot")
    assert kept_by_dask(tmp_path, "robots.db") == allowed


def test_dask_takes_a_column_called_url_in_capitals_and_idn_hosts(cluster, tmp_path):
    for name in ("bücher.example", "2025/a.example", "b.example/robots.txt"):
        Path(tmp_path, "robots", name).parent.mkdir(parents=True, exist_ok=True)
        Path(tmp_path, "robots", name).write_bytes(SHOP)
    hosts = ["BÜCHER.example", "xn--bcher-kva.example", "a.example", "b.example"]
    urls = [f"https://{host}{path}" for host in hosts for path in PATHS]
    rows = [{"id": number, "URL": url} for number, url in enumerate(urls)]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "pages.parquet")
    expected = [row for row in rows if parse(SHOP).can_fetch("MyBot", row["URL"])]
    assert kept_by_dask(tmp_path, tmp_path / "robots") == expected
    parts = [pq.read_table(path)["URL"].to_pylist() for path in (tmp_path / "kept").iterdir()]
    assert sum(len(set(map(host_of, urls))) for urls in parts) == 3  # no host is in two parts
