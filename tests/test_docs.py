"""The examples in the README and in docs/ are run as they stand."""

import asyncio
import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from servers import moved, reply

from robotrules.bulk import filter_urls

ROOT = Path(__file__).parent.parent
PAGES = ["README.md", *(f"docs/{page.name}" for page in sorted(ROOT.glob("docs/*.md")))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"))


def defined(page, marker):
    (code,) = [block for block in blocks(page, "python") if marker in block]
    exec(code, names := {"__name__": "recipe"})
    return names


@pytest.fixture
def shell(tmp_path, monkeypatch):
    if not shutil.which("bash"):
        pytest.skip("needs bash")
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    monkeypatch.chdir(tmp_path)
    start = f'robotrules() {{ "{sys.executable}" -m robotrules "$@"; }}; exec 2>&1; '
    return lambda line: subprocess.run(["bash", "-c", start + line], capture_output=True, text=True)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "pycon")])
def test_python_sessions(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    test = doctest.DocTestParser().get_doctest("\n".join(blocks(page, "pycon")), {}, page, page, 0)
    assert doctest.DocTestRunner().run(test).failed == 0


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "console")])
def test_shell_sessions(page, shell):
    for step in re.split(r"(?m)^\$ ", "".join(blocks(page, "console")))[1:]:
        command, _, expected = step.partition("\n")
        assert shell(command).stdout == expected


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", (ROOT / page).read_text("utf-8"))
    assert [link for link in links if not ((ROOT / page).parent / link).exists()] == []


def test_the_ci_recipe_passes_a_sound_file_and_stops_a_staging_one(shell):
    steps = re.findall(r"run: (robotrules .*)", blocks("docs/site-owners.md", "yaml")[0])
    os.mkdir("public")
    for name in ("public/robots.txt", "robots.approved.txt"):
        shutil.copy("docs/robots.txt", name)
    assert [shell(step).returncode for step in steps] == [0, 0, 0]
    Path("public/robots.txt").write_text("User-agent: *\nDisallow: /")
    assert [shell(step).returncode for step in steps] == [1, 1, 1]


@pytest.fixture
def site(serve):
    robots = b"User-agent: MyBot\nDisallow: /private\nCrawl-delay: 0.01"
    home = b'<a href="/a"><a href="/private"><a href="/old">'
    pages = {"/": home, "/a": b'<a href="/">', "/old": moved("/private/new")}
    return serve({"/robots.txt": moved("/r"), "/r": robots, **pages})


def test_the_polite_crawler(site):
    pytest.importorskip("httpx")
    assert blocks("docs/crawlers.md", "python")[0].count("\n") <= 20
    defined("docs/crawlers.md", "def crawl")["crawl"](site.url + "/")
    assert site.paths == ["/robots.txt", "/r", "/", "/a", "/old"]
    explain = defined("docs/crawlers.md", "def explain")["explain"]
    assert "blocked by line 2" in asyncio.run(explain(site.url + "/private"))


def test_the_requests_recipe(site, serve):
    pytest.importorskip("requests")
    can_fetch = defined("docs/crawlers.md", "import requests")["can_fetch"]
    assert [can_fetch("MyBot", site.url + path) for path in ("/a", "/private")] == [True, False]
    assert site.paths == ["/robots.txt", "/r"]
    for route in (reply(503), reply(200, b"# cut", Content_Length=99)):
        assert not can_fetch("MyBot", serve({"/robots.txt": route}).url)


def test_the_scrapy_settings_name_real_classes():
    load_object = pytest.importorskip("scrapy.utils.misc").load_object
    parser = defined("docs/moving.md", "ROBOTSTXT_PARSER")["ROBOTSTXT_PARSER"]
    middlewares = defined("docs/moving.md", "DOWNLOADER_MIDDLEWARES")["DOWNLOADER_MIDDLEWARES"]
    assert all(hasattr(load_object(name), "from_crawler") for name in (parser, *middlewares))


def test_the_dask_recipe_gives_what_filter_gives():
    distributed = pytest.importorskip("distributed")
    import dask.dataframe as dd
    import pandas as pd

    files = {f"h{n}.example": b"# \xe9\nUser-agent: *\nDisallow: /%d" % (n % 3) for n in range(20)}
    files["h1.example_8080"] = b""
    origins = [f"https://H{n}.example" for n in range(22)] + ["http://h1.example:8080", "junk"]
    urls = [f"{origin}/{page}" for page in (0, 1, 2, 2) for origin in origins]
    options = {"n_workers": 2, "processes": True, "host": "127.0.0.1", "dashboard_address": None}
    with (
        pytest.importorskip("dask").config.set({"dataframe.convert-string": False}),
        distributed.LocalCluster(**options) as cluster,
        distributed.Client(cluster),
    ):
        robots = pd.DataFrame({"name": list(files), "body": list(files.values())})
        tables = dd.from_pandas(pd.DataFrame({"url": urls}), 5), dd.from_pandas(robots, 3)
        kept = defined("docs/datasets.md", "import dask")["allowed"](*tables, "MyBot", 4).compute()
    assert sorted(kept["url"]) == sorted(filter_urls(urls, "MyBot", files))
    assert 0 < len(kept) < len(urls)
