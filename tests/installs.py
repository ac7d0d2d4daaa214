"""Install from a wheel and from a git URL, with no extras, and use it: python tests/installs.py

This needs git and a package index, so `.ci/run` calls it and pytest does not.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from servers import Site

ROOT = Path(__file__).parent.parent
SERVER = Site({"/robots.txt": (ROOT / "docs/robots.txt").read_bytes()})
SITE = SERVER.url
HOST = SITE.removeprefix("http://")
SERVER.routes["/sitemap.txt"] = f"{SITE}/a".encode()

MAIN_JOB = """
import importlib.resources, pathlib, sys, robotrules
rules = robotrules.parse(pathlib.Path("robots.txt").read_bytes())
assert not rules.can_fetch("MyBot", "/shop/cart")
assert rules.decide("MyBot", "/shop/sale/boots").rule.line == 3
assert "site-packages" in robotrules.__file__
assert importlib.resources.files("robotrules").joinpath("py.typed").is_file()
from robotrules.fetch import Robots
assert [Robots("MyBot").can_fetch(sys.argv[1] + p) for p in ("/a", "/shop/")] == [True, False]
"""
NEED_NOTHING = [
    "check robots.txt MyBot /shop/sale/boots",
    "lint robots.txt",
    "diff robots.txt robots.txt",
    "edit robots.txt --block ai-training",
    "verify robots.txt expected.txt",
    "generate --disallow /a",
    "audit robots.txt",
    "filter MyBot --robots sites --input urls.csv --output kept.csv",
    f"check MyBot {SITE}/a",
    f"check robots.txt MyBot --urls {SITE}/sitemap.txt",
    f"lint {SITE}/robots.txt",
    f"diff robots.txt {SITE}/robots.txt",
    f"edit {SITE}/robots.txt --block CCBot",
    f"verify {SITE}/robots.txt expected.txt",
    f"audit {SITE}/robots.txt",
    "collect robots.db --urls urls.csv --agent MyBot --allow-private",
]
NEED_AN_EXTRA = {
    "collect robots.db --warc crawl.warc": "warc",
    "filter MyBot --robots sites --input urls.parquet --output kept.parquet": "parquet",
}


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    environment["no_proxy"] = ",".join(["127.0.0.1", environment.get("no_proxy", "")])
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)


def require(done, status=0, says=""):
    if done.returncode != status or says not in done.stderr:
        sys.exit(f"{done.args} gave status {done.returncode}:\n{done.stdout}{done.stderr}")


def make_repository(folder):
    shutil.copytree(ROOT / "src", folder / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com"]
    for step in (["init"], ["add", "."], ["commit", "-m", "Add"]):
        require(run(*git, *step, cwd=folder))


def try_out(requirement, folder):
    venv.create(folder / "venv", with_pip=True)
    python, command = folder / "venv/bin/python", folder / "venv/bin/robotrules"
    require(run(python, "-m", "pip", "install", requirement, cwd=folder))
    installed = run(python, "-m", "pip", "freeze", cwd=folder).stdout.splitlines()
    assert len(installed) == 1, installed

    (folder / "sites").mkdir()
    shutil.copy(ROOT / "docs/robots.txt", folder)
    shutil.copy(ROOT / "docs/robots.txt", folder / "sites" / HOST)
    (folder / "expected.txt").write_text("blocked GPTBot /*\n")
    (folder / "urls.csv").write_text(f"url\n{SITE}/a\n")
    (folder / "urls.parquet").write_bytes(b"PAR1")
    (folder / "crawl.warc").write_bytes(b"WARC/1.0\r\n")

    require(run(python, "-c", MAIN_JOB, SITE, cwd=folder))
    for line in NEED_NOTHING:
        require(run(command, *line.split(), cwd=folder))
    for line, extra in NEED_AN_EXTRA.items():
        require(run(command, *line.split(), cwd=folder), status=2, says=f".[{extra}]")
    for extra in ("requests", "aiohttp", "scrapy"):
        done = run(python, "-c", f"import robotrules.compat.{extra}", cwd=folder)
        require(done, status=1, says=f".[{extra}]")


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        make_repository(folder / "repository")
        require(run(sys.executable, "-m", "pip", "wheel", "./repository", cwd=folder))
        (wheel,) = folder.glob("*.whl")
        try_out(wheel, folder / "from-wheel")
        try_out(f"git+{(folder / 'repository').as_uri()}", folder / "from-git")
    print("Both installs work.")


if __name__ == "__main__":
    main()
