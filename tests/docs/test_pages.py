"""The examples in the README and in docs/ are run as they stand."""

import doctest
import re
import shutil
import tomllib
from importlib.util import find_spec
from pathlib import Path

import pytest
from manual import PAGES, ROOT, TAKEN, blocks, fenced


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


@pytest.mark.last
def test_no_block_is_without_a_test(request):
    config = request.config
    if config.option.file_or_dir or config.option.keyword or hasattr(config, "workerinput"):
        pytest.skip("needs the whole suite in one process: pytest -n 0")
    if not (find_spec("datatrove") and shutil.which("redis-server")):
        pytest.skip("needs the peers, without which some recipes are skipped")
    untested = [
        (page, text)
        for page in PAGES
        for language, text in fenced(page)
        if (page, text) not in TAKEN and language != "diagram"
    ]
    assert untested == []


def test_the_extras_that_the_manual_installs_exist():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    text = "".join((ROOT / page).read_text("utf-8") for page in PAGES)
    extras = ",".join(re.findall(r'"(?:\.|robotrules)\[(.*?)\]', text)).split(",")
    assert set(extras) <= project["optional-dependencies"].keys()


def test_ci_runs_the_contributors_commands():
    (block,) = blocks("docs/contributing.md", "text")
    in_ci = (ROOT / ".ci/run").read_text("utf-8") + "".join(blocks("README.md", "sh", "venv"))
    for command in re.split(r" && |\n", block.strip()):
        assert command.replace("install -e", "install -q") in in_ci
