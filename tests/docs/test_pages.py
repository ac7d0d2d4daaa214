"""The examples in the README and in docs/ are run as they stand."""

import doctest
import re
import tomllib
from collections import Counter
from pathlib import Path

import pytest
from manual import PAGES, ROOT, blocks

from robotrules.lint._checks import ALL_CHECKS


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "pycon")])
def test_python_sessions(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    test = doctest.DocTestParser().get_doctest("\n".join(blocks(page, "pycon")), {}, page, page, 0)
    assert doctest.DocTestRunner().run(test).failed == 0


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "console")])
def test_shell_sessions(page, shell):
    """A command must exit with 0, unless the next is `echo $?` and shows its status."""
    steps = re.split(r"(?m)^\$ ", "".join(blocks(page, "console")))[1:]
    for step, following in zip(steps, [*steps[1:], ""], strict=True):
        command, _, expected = step.partition("\n")
        if command != "echo $?":
            status = (
                int(following.removeprefix("echo $?")) if following.startswith("echo $?") else 0
            )
            done = shell(command)
            assert (done.stdout, done.returncode) == (expected, status), command


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    broken = []
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?(.*?)\)", prose_of(ROOT / page)):
        target = (ROOT / page).parent / (name or Path(page).name)
        if not target.exists() or (anchor and anchor not in anchors_in(target)):
            broken.append((name, anchor))
    assert broken == []


def prose_of(file):
    return re.sub(r"(?ms)^```.*?^```", "", file.read_text("utf-8"))


def anchors_in(file):
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(file))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


# The blocks that this file does not run. After adding one, write its test and count it here.
OTHER_BLOCKS = {
    "README.md": {"python": 1, "sh": 3},  # test_readme, .ci/run
    "docs/archives.md": {"python": 1, "sh": 4},  # test_archives
    "docs/contributing.md": {"text": 1},  # .ci/run
    "docs/crawlers.md": {"python": 7},  # test_crawlers
    "docs/datasets.md": {"python": 6, "sh": 2},  # test_datasets
    "docs/layers.md": {"text": 1},  # a diagram
    "docs/lint.md": {"robots": 2 * len(ALL_CHECKS), "yaml": 1},  # tests/lint
    "docs/pages.md": {"python": 1},  # test_page_directives
    "docs/performance.md": {"text": 1},  # test_benchmarks
    "docs/reports.md": {"text": 1},  # test_reports
    "docs/scrapy.md": {"python": 6},  # test_scrapy
    "docs/security.md": {"python": 2},  # test_security
    "docs/site-owners.md": {"expectations": 1, "sh": 2, "yaml": 1},  # test_site_owners
    "docs/stores.md": {"python": 2},  # test_stores
}


@pytest.mark.parametrize("page", PAGES)
def test_no_block_is_without_a_test(page):
    fences = re.findall(r"(?m)^ *```(.*)", (ROOT / page).read_text("utf-8"))
    languages = [language for language in fences[::2] if language not in ("pycon", "console")]
    assert Counter(languages) == OTHER_BLOCKS.get(page, {})


def test_the_extras_that_the_manual_installs_exist():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    text = "".join((ROOT / page).read_text("utf-8") for page in PAGES)
    extras = ",".join(re.findall(r'"(?:\.|robotrules)\[(.*?)\]', text)).split(",")
    assert set(extras) <= project["optional-dependencies"].keys()


def test_ci_runs_the_contributors_commands():
    (block,) = blocks("docs/contributing.md", "text")
    in_ci = (ROOT / ".ci/run").read_text("utf-8") + "".join(blocks("README.md", "sh"))
    for command in re.split(r" && |\n", block.strip()):
        assert command.replace("install -e", "install -q") in in_ci
