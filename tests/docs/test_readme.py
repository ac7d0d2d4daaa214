"""The README's recipes. `test_pages` runs its sessions, and `.ci/run` its two commands."""

import pytest
from manual import blocks, defined
from servers import reply

from robotrules.fetch import Blocked

SHOP = b"User-agent: MyBot\nDisallow: /shop/"


def test_the_polite_client(serve, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    site = serve({"/robots.txt": SHOP, "/a": b"", "/busy": reply(429, Retry_After=1)})
    for last in ("/busy", "/a"):
        with defined("README.md", ".guard(")["client"] as client:
            assert client.get(site.url + "/a").status_code == 200
            with pytest.raises(Blocked):
                client.get(site.url + "/shop/a")
            client.get(site.url + last)
    assert site.paths == ["/robots.txt", "/a", "/busy", "/a", "/a"]
    assert site.times[3] - site.times[2] >= 0.95  # the pause outlives the first client


def test_the_filtered_table(serve, shell):
    pa = pytest.importorskip("pyarrow")
    pq = pytest.importorskip("pyarrow.parquet")
    site = serve({"/robots.txt": SHOP + b"\nUser-agent: GPTBot\nDisallow: /b"})
    urls = [site.url + path for path in ("/a", "/b", "/shop/a")]
    pq.write_table(pa.table({"url": urls}), "pages.parquet")
    (commands,) = blocks("README.md", "sh", "collect")
    commands = commands.replace("--agent MyBot", "--agent MyBot --allow-private")  # on loopback
    assert [shell(command).returncode for command in commands.splitlines()] == [0, 0]
    assert pq.read_table("kept.parquet").to_pylist() == [{"url": site.url + "/a"}]
