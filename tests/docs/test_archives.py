"""The examples in docs/archives.md."""

import gzip
from pathlib import Path

import pytest
from manual import blocks, defined
from warcs import OPEN, SHOP, A, B, capture, reason, redirect

from robotrules.bulk import import_warc

PAGE = "docs/archives.md"


@pytest.fixture
def example(shell):
    def run(marker, more=""):
        (block,) = blocks(PAGE, "sh", marker)
        result = shell(block.rstrip() + more)
        assert result.returncode == 0, result.stdout

    return run


@pytest.fixture
def crawls(shell):
    """In January A allows everything. In June it redirects to B, which bars its shop."""
    pytest.importorskip("warcio")
    Path("crawls").mkdir()
    Path("crawls/january.warc.gz").write_bytes(gzip.compress(capture(A, body=OPEN) + capture(B)))
    Path("crawls/june.warc.gz").write_bytes(gzip.compress(redirect(A, B, month=6)))


def test_from_the_sites(example, serve):
    site = serve({"/robots.txt": SHOP})
    Path("urls.txt").write_text(f"{site.url}/a\n{site.url}/b\n")
    example("--urls", " --allow-private")  # the site is on loopback
    assert (reason("robots.db", site.url), site.paths) == ("blocked", ["/robots.txt"])


def test_from_archives_today_and_in_march(example, crawls):
    example("robots.db --warc")
    example("--until")
    assert (reason("robots.db"), reason("march.db")) == ("blocked", "allowed")


def test_a_merge(example, crawls):
    import_warc("first.db", "crawls/june.warc.gz")
    import_warc("second.db", "crawls/january.warc.gz")
    example("--from")
    assert [reason(f"{name}.db") for name in ("first", "second", "robots")] == [
        "missing",
        "allowed",
        "blocked",
    ]


def test_in_python(crawls, capsys):
    defined(PAGE, "import_stores")
    assert capsys.readouterr().out == "2 0 []\n"
    assert (reason("all.db"), reason("march.db")) == ("blocked", "allowed")
