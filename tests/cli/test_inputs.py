"""Every command that takes URLs reads every format, from a file and from standard input."""

import gzip
import io
import json
import subprocess
import sys
from pathlib import Path

import pytest

from robotrules._io.files import zstd

BODY = "User-agent: *\nDisallow: /no"
MAP = "<urlset><url><loc>{0}</loc></url><url><loc>{1}</loc></url></urlset>"
TEXTS = {
    "list.txt": "# mine\n{0}\n\n{1}\n",
    "plain.csv": "id,url\n1,{0}\n2,{1}\n",
    "excel.csv": "\ufeffsep=;\r\nSeite;Klicks\r\n{0};1,5\r\n{1};2\r\n",
    "titled.csv": "Pages of May,\n,\nAddress,Status\n{0},200\n{1},200\n",
    "bare.tsv": "{0}\t1\n{1}\t2\n",
    "flat.jsonl": '{{"url": "{0}"}}\n{{"url": "{1}"}}\n',
    "nested.jsonl": '{{"metadata": {{"url": "{0}"}}}}\n{{"metadata": {{"url": "{1}"}}}}\n',
    "map.xml": MAP,
    "index.xml": "<sitemapindex><sitemap><loc>{2}</loc></sitemap></sitemapindex>",
    "rss.xml": "<rss><channel><item><link>{0}</link></item><item><link>{1}</link></item>"
    "</channel></rss>",
    "atom.xml": '<feed><entry><link href="{0}"/></entry><entry><link href="{1}"/></entry></feed>',
}
NAMES = [*TEXTS, "pages.parquet", "plain.csv.gz", "map.xml.gz", "nested.jsonl.zst"]
# `filter` takes a column by its name only.
COLUMNS = {"excel": "Seite", "bare": "column_1", "nested": "metadata.url"}


def content(name, urls):
    if name.endswith(".gz"):
        return gzip.compress(content(name.removesuffix(".gz"), urls))
    if name.endswith(".zst"):
        try:
            return zstd().compress(content(name.removesuffix(".zst"), urls))
        except ImportError:
            pytest.skip("needs the zstd extra")
    if name.endswith(".parquet"):
        table = pytest.importorskip("pyarrow").table({"id": [1, 2], "URL": urls[:2]})
        pytest.importorskip("pyarrow.parquet").write_table(table, file := io.BytesIO())
        return file.getvalue()
    return TEXTS[name].format(*urls).encode()


@pytest.mark.parametrize("name", NAMES)
def test_every_command_reads_every_format(run, serve, name):
    site = serve({"/robots.txt": BODY.encode()})
    yes, no = site.url + "/yes", site.url + "/no"
    site.routes["/child"] = MAP.format(yes, no).encode()
    data = content(name, [yes, no, site.url + "/child"])
    Path(name).write_bytes(data)

    for source, store in ((name, "file.db"), ("-", "piped.db")):

        def output(*argv, expected):
            status, out, err = run(*argv, stdin=data, r=BODY, empty="User-agent: *")
            assert status == expected, err
            return out

        checked = output("check", "r.txt", "MyBot", "--urls", source, expected=1).splitlines()
        assert [line.split() for line in checked if line[:1].isalpha()] == [
            ["allowed", yes],
            ["blocked", no],
        ]
        argv = ["diff", "empty.txt", "r.txt", "--urls", source, "--format", "json"]
        changes = json.loads(output(*argv, expected=1))
        assert (changes["urls"], [each["url"] for each in changes["url_changes"]]) == (2, [no])
        output(
            "collect", store, "--urls", source, "--agent", "MyBot", "--allow-private", expected=0
        )
        argv = ["filter", "MyBot", "--robots", store, "--input", source, "--rejected", "r.csv.gz"]
        if column := COLUMNS.get(name.partition(".")[0]):
            argv += ["--column", column]
        assert output(*argv, expected=0) == f"{yes}\n"
        assert gzip.decompress(Path("r.csv.gz").read_bytes()).decode().splitlines()[1:] == [
            f"{no},blocked,2,Disallow: /no"
        ]


def test_every_command_names_a_bad_child_of_an_index_and_fails(run, serve):
    site = serve({"/robots.txt": BODY.encode()})
    yes, no = site.url + "/yes", site.url + "/no"
    site.routes["/child"] = MAP.format(yes, no).encode()
    children = "".join(f"<sitemap><loc>{site.url}/{n}</loc></sitemap>" for n in ("gone", "child"))
    files = {"r": BODY, "empty": "User-agent: *", "i": f"<sitemapindex>{children}</sitemapindex>"}
    for words, shown in [
        ("check r.txt MyBot --urls i.txt", no),
        ("diff empty.txt r.txt --urls i.txt", no),
        ("collect robots.db --agent MyBot --allow-private --urls i.txt", ""),
        ("filter MyBot --robots robots.db --input i.txt --output kept.txt", ""),
    ]:
        status, out, err = run(*words.split(), **files)
        assert (status, shown in out, "/gone: status 404" in err) == (2, True, True), words
    assert not Path("kept.txt").exists()


def test_every_command_takes_the_entries_before_a_fault_and_fails(run, serve):
    site = serve({"/robots.txt": BODY.encode()})
    page = site.url + "/no"
    files = {"r": BODY, "empty": "User-agent: *", "s": MAP.format(page, "/b?x=1&y=2")}
    for words, shown in [
        ("check r.txt MyBot --urls s.txt", page),
        ("diff empty.txt r.txt --urls s.txt", page),
        ("collect robots.db --agent MyBot --allow-private --urls s.txt", ""),
        ("filter MyBot --robots robots.db --input s.txt --output kept.txt", ""),
    ]:
        status, out, err = run(*words.split(), **files)
        assert (status, shown in out, "s.txt after entry 1: " in err) == (2, True, True), words
    assert (site.paths, Path("kept.txt").exists()) == (["/robots.txt"], False)


def test_a_public_index_leads_no_command_to_a_private_address(run, serve, public_site):
    inside = serve({"/map": MAP.format("/a", "/b").encode()})
    listed = TEXTS["index.xml"].format("", "", inside.url + "/map")
    index = public_site({"/index": listed.encode()}).url + "/index"
    for words in [
        "check r.txt MyBot --urls",
        "diff r.txt r.txt --urls",
        "collect robots.db --agent MyBot --urls",
        "filter MyBot --robots . --input",
    ]:
        status, _, err = run(*words.split(), index, r=BODY)
        assert (status, "has a private address" in err, inside.paths) == (2, True, []), words
    for words in ["check r.txt MyBot", "diff r.txt r.txt", "collect robots.db --agent MyBot"]:
        run(*words.split(), "--urls", index, "--allow-private")
    assert inside.paths == ["/map"] * 3


def feed(base):
    return b'<feed xml:base="%b/">%b</feed>' % (base, b'<entry><link href="a"/></entry>' * 5000)


def numbered(pattern, times):
    """Repeat a pattern 1,000 * `times` times, with another number in place of "@#" each time."""
    block = b"".join(pattern.replace(b"#", b"%03d" % number) for number in range(1000))
    return b"".join(block.replace(b"@", b"%d" % number) for number in range(times))


CHECK, AUDIT = "check r.txt MyBot --urls", "audit r.txt --log"
HOSTILE = {
    "a base of 1 MB": (CHECK, lambda: gzip.compress(feed(b"b" * 999_000)), "a base of over 1,000"),
    "attributes": (
        CHECK,
        lambda: b"<urlset%b/>" % numbered(b' a@#=""', 2000),
        "a tag or comment of over 1,000,000 characters",
    ),
    "names": (
        CHECK,
        lambda: b"<urlset>%b</urlset>" % numbered(b'<a b@#=""/>', 2000),
        "over 10,000 names",
    ),
    "a log's line": (AUDIT, lambda: b"\\x41" * 15_000_000, "a line of 1,000,000 characters"),
    "a log's keys": (
        AUDIT,
        lambda: b'{"%b":{%b"":0}}' % (b"k" * 400_000, numbered(b'"@#":0,', 50)),
        "1 of 1 lines cannot be read",
    ),
}


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on the address space")
@pytest.mark.parametrize("name", HOSTILE)
def test_input_that_would_exhaust_memory_meets_a_limit_first(tmp_path, name):
    words, make, cause = HOSTILE[name]
    (tmp_path / "r.txt").write_text(BODY)
    (tmp_path / "input").write_bytes(make())
    capped = (
        "import resource, runpy; resource.setrlimit(resource.RLIMIT_AS, (250 * 2**20,) * 2); "
        "runpy.run_module('robotrules', run_name='__main__')"
    )
    argv = [sys.executable, "-c", capped, *words.split(), "input"]
    done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
