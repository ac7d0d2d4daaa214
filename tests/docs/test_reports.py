"""docs/reports.md agrees with the crawler table, and `help()` describes the reports' names."""

import dataclasses
import inspect
import re
import shutil
from importlib import import_module
from pathlib import Path

import pytest
from manual import ROOT, blocks
from servers import moved

from robotrules._analysis.crawlers import CRAWLERS, PURPOSES, select

PAGE = (ROOT / "docs/reports.md").read_text("utf-8")


def test_the_page_gives_the_size_of_the_table():
    assert f"holds {len(CRAWLERS)} crawlers" in PAGE


@pytest.mark.parametrize("purpose", PURPOSES)
def test_each_purpose_is_listed_with_crawlers_that_have_it(purpose):
    examples = re.search(rf"(?m)^\| `{purpose}` \|.*\| (.*) \|$", PAGE)[1].split(", ")
    assert set(examples) <= {crawler.token for crawler in select(purpose)}


def test_the_walk_through_a_move(run, serve):
    page = b'<link rel="stylesheet" href="shop.css"><a href="/shop/cart">'
    site = serve({"/boots": moved("/shop/boots"), "/shop/boots": page})
    shutil.copytree(ROOT / "docs", "docs")
    walk = "".join(blocks("docs/reports.md", "text")).replace("https://example.com", site.url)
    steps = re.findall(r"\$ robotrules (.*?)(?: > (.*))?\n([^$]*)(?:\$ echo \$\?\n(\d))?", walk)
    assert len(steps) == 3
    for command, file, expected, status in steps:
        result = run(*command.split())
        if file:
            Path(file).write_text(result[1])
        assert (result[0], "" if file else result[1]) == (int(status or 0), expected)
    assert run("edit", "draft.txt", "--allow", "/shop/shop.css", "--write")[0] == 0
    assert run(*command.split())[0] == 0
    assert site.paths == ["/boots", "/shop/boots"] * 3


@pytest.mark.parametrize("name", ["audit", "check", "diff", "survey", "urls"])
def test_every_argument_and_field_is_described(name):
    module = import_module(f"robotrules.{name}")
    things = [getattr(module, public) for public in module.__all__]
    for kind in list(filter(inspect.isclass, things)):
        things += [value for key, value in vars(kind).items() if not key.startswith("_")]
    for thing in things:
        if inspect.isfunction(thing) or dataclasses.is_dataclass(thing):
            words = set(re.findall(r"(\w+): ", thing.__doc__))
            assert set(inspect.signature(thing).parameters) - {"self"} <= words, thing
