import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

SITE = "User-agent: *\nDisallow: /a\n"
BLOCKED = SITE + "\nUser-agent: GPTBot\nUser-agent: CCBot\nDisallow: /\n"


def test_the_command_prints_and_leaves_the_file(run):
    assert run("edit", "a.txt", "--block", "GPTBot,CCBot", a=SITE) == (0, BLOCKED, "")
    assert Path("a.txt").read_text() == SITE
    assert run("edit", "-", "--block=GPTBot", "--block=CCBot", stdin=SITE.encode())[1] == BLOCKED


def test_write_replaces_the_file_once(run):
    command = "edit", "a.txt", "--block", "GPTBot,CCBot", "--write"
    status, out, _ = run(*command, a=SITE)
    assert (status, Path("a.txt").read_text()) == (0, BLOCKED)
    assert out.splitlines() == [
        "added a group for GPTBot and CCBot, with 'Disallow: /'",
        "a.txt: 1 change written",
    ]
    inode = os.stat("a.txt").st_ino
    assert run(*command) == (0, "a.txt: nothing to change\n", "")
    assert (os.stat("a.txt").st_ino, os.listdir()) == (inode, ["a.txt"])


@pytest.mark.skipif(os.name != "posix", reason="needs modes and links")
def test_write_keeps_a_link_and_the_mode(run):
    Path("a.txt").write_text(SITE)
    os.chmod("a.txt", 0o640)
    os.symlink("a.txt", "link")
    run("edit", "link", "--block", "GPTBot,CCBot", "--write")
    assert os.path.islink("link") and Path("a.txt").read_text() == BLOCKED
    assert os.stat("a.txt").st_mode & 0o777 == 0o640


@pytest.mark.skipif(os.name != "posix" or os.getuid() != 0, reason="needs root")
def test_write_keeps_the_owner(run):
    Path("a.txt").write_text(SITE)
    os.chown("a.txt", 33, 34)
    run("edit", "a.txt", "--block", "GPTBot,CCBot", "--write")
    status = os.stat("a.txt")
    assert (status.st_uid, status.st_gid, Path("a.txt").read_text()) == (33, 34, BLOCKED)


def test_a_failed_write_leaves_the_old_file(run, monkeypatch):
    def fail(*_):
        raise OSError("disk full")

    monkeypatch.setattr(os, "replace", fail)
    status, _, errors = run("edit", "a.txt", "--block", "GPTBot", "--write", a=SITE)
    assert (status, errors) == (2, "robotrules: error: disk full\n")
    assert (Path("a.txt").read_text(), os.listdir()) == (SITE, ["a.txt"])


def test_json(run):
    flags = ["--agent", "b", "--signal", "search=YES, ai-train=no", "--format", "json", "--write"]
    status, out, errors = run("edit", "a.txt", *flags, a="User-agent: b\n")
    line = "Content-Signal: search=yes, ai-train=no"
    assert (status, errors) == (0, "")
    assert json.loads(out) == {
        "path": "a.txt",
        "text": f"User-agent: b\n{line}\nDisallow:\n",
        "changes": [f"line 2: added '{line}' and 'Disallow:' for b"],
        "notes": [],
        "written": True,
    }


@pytest.mark.parametrize(
    ("argv", "why"),
    [
        ("a.txt", "nothing to do"),
        ("a.txt --block= --disallow /b", "not nothing"),
        ("a.txt --signal ai-train", "NAME=yes or NAME=no"),
        ("a.txt --signal ai-train=maybe", "yes or no, not 'maybe'"),
        ("a.txt --sitemap https://https://example.com/s.xml", "one absolute URL"),
        ("a.txt --remove=", "one rule's path"),
        ("a.txt --block GTPBot", "the nearest is GPTBot"),
        ("a.txt --agent a --remove /a --agent b --remove /b", "one set of agents"),
        ("a.txt --signal search=yes --signal search=no", "both answers"),
        ("a.txt --agent a --allow /a --agent b --allow /b", "one set of agents"),
        ("a.txt --block b --budget 0", "a.txt was not edited: the edit could not be proved"),
        ("page.txt --block b", "page.txt was not edited: the file is an HTML page"),
        ("- --block b", "needs a file on disk"),
        ("missing.txt --block b", "No such file"),
    ],
)
def test_an_error_writes_nothing(run, argv, why):
    status, out, errors = run("edit", *argv.split(), "--write", a=SITE, page="<html>")
    assert (status, out, errors.count("\n")) == (2, "", 1) and why in errors
    assert {p.name: p.read_text() for p in Path().iterdir()} == {
        "a.txt": SITE,
        "page.txt": "<html>",
    }


def test_a_terminal_gets_no_escape(run, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    _, out, _ = run("edit", "a.txt", "--block", "GPTBot", a="# \x1b[2J\n")
    assert out == "# \\x1b[2J\n\nUser-agent: GPTBot\nDisallow: /\n"


def test_a_pipe_gets_the_exact_bytes():
    old = b"\xef\xbb\xbf# \x1b caf\xe9\r\nUser-agent:\t*\r\nDisallow: /a\r\n"
    command = [sys.executable, "-m", "robotrules", "edit", "-", "--disallow", "/b"]
    assert subprocess.check_output(command, input=old) == old + b"Disallow: /b\r\n"


@pytest.mark.parametrize(
    ("flags", "new"),
    [
        ("--remove /a", "*\nDisallow:\nUser-agent: b\nDisallow: /a\n"),
        ("--remove /a --every-group", "*\nDisallow:\nUser-agent: b\nDisallow:\n"),
        ("--block b --only-missing", "*\nDisallow: /a\nUser-agent: b\nDisallow: /a\n"),
        (
            "--agent b --signal ai-train=no,use=Reference",
            "*\nDisallow: /a\nUser-agent: b\n"
            "Content-Signal: ai-train=no, use=reference\nDisallow: /a\n",
        ),
    ],
)
def test_each_flag_reaches_the_edit(run, flags, new):
    old = SITE + "User-agent: b\nDisallow: /a\n"
    assert run("edit", "a.txt", *flags.split(), a=old)[:2] == (0, "User-agent: " + new)


def test_remove_takes_a_sitemaps_url(run):
    url = "https://example.com/old.xml"
    result = run("edit", "a.txt", "--remove", url, "--write", a=f"{SITE}\nSitemap: {url}\n")
    assert result == (0, f"line 4: removed 'Sitemap: {url}'\na.txt: 1 change written\n", "")
    assert Path("a.txt").read_text() == SITE


def test_notes_go_to_standard_error(run):
    assert run("edit", "a.txt", "--remove", "/b", a=SITE) == (
        0,
        SITE,
        "robotrules: note: there is no rule for /b for *\n",
    )
