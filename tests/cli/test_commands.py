"""What holds for every command."""

import argparse
import os
import re
import subprocess
import sys
from importlib import import_module

import pytest
from servers import moved, reply

from robotrules.cli import _COMMANDS

SHOP = "User-agent: *\n  disallow: /shop/ # tills\nAllow: /shop/sale/\n"


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        ("", "required"),
        ("chekc", "invalid choice"),
        ("check absent.txt a /", "absent.txt: No such file"),
        ("check . a /", "directory"),
        ("check r.txt https://example.invalid/ a", "expected AGENT"),
        ("check r.txt /page a", "expected an agent"),
        ("check - a", "standard input"),
        ("diff - -", "standard input"),
        ("lint r.txt r.txt --select nope", "no check is called 'nope'"),
        ("generate --sitemap /map.xml", "absolute URL"),
        ("generate --disallow /a\nAllow:/", "line break"),
        ("generate --crawl-delay -1", "seconds"),
        ("filter a --robots r.txt", "neither a folder nor a zip"),
        ("audit absent", "No such file"),
        ("lint r.txt --select ,", "no check to run"),
        ("lint r.txt --select RR501 --ignore site-blocked", "no check to run"),
    ],
)
def test_an_error_is_one_line_and_status_2(run, argv, message):
    status, out, err = run(*filter(None, argv.split(" ")), r=SHOP)
    assert (status, out, err.count("\n"), message in err) == (2, "", 1, True)


def options_of(command):
    parser = argparse.ArgumentParser()
    command.configure(parser)
    return [each for each in parser._actions if each.option_strings and each.nargs != 0]


@pytest.mark.parametrize("name", _COMMANDS)
def test_an_option_that_is_given_twice_adds_up_or_is_an_error(run, monkeypatch, name):
    command, seen = import_module(f"robotrules.cli.{name}"), []
    monkeypatch.setattr(command, "run", lambda args: seen.append(args) or 0)
    positionals = {"generate": [], "diff": ["a", "b"], "verify": ["a", "b"]}.get(name, ["a"])
    options = options_of(command)
    for option in options:
        required = [each for each in options if each.required and each is not option]
        words = positionals + [f"{each.option_strings[0]}=a" for each in required]
        flag, (first, second, *_) = option.option_strings[0], option.choices or ["11", "22"]
        assert run(name, *words, flag, first)[0] == 0
        status, _, err = run(name, flag, first, f"{flag}={second}", *words)
        if status:
            assert (status, f"{flag}: can be given only once" in err) == (2, True)
        else:
            assert re.search(f"{first}.*{second}", repr(getattr(seen[-1], option.dest)))


@pytest.mark.parametrize("command", ["check r.txt a", "diff open.txt r.txt"])
def test_lists_of_urls_add_up(run, command):
    argv = [*command.split(), "--urls", "bad.txt", "--urls", "good.txt"]
    status, out, err = run(*argv, r=SHOP, open="#", bad="/shop/a", good="/b")
    assert (status, "blocked  /shop/a" in out) == (1, True)
    assert re.search("2 (URLs|verdicts)", out + err)
    assert "only one input" in run(*command.split(), "--urls", "-", "--urls", "-")[2]


def test_sources_can_be_urls(run, serve):
    site = serve({"/robots.txt": moved("/a/robots.txt"), "/a/robots.txt": SHOP.encode()})
    status, _, err = run("check", "MyBot", site.url + "/shop/a", site.url + "/b")
    assert (status, len(site.requests), site.requests[0][1]["User-Agent"]) == (1, 2, "robotrules")
    assert f"redirected to {site.url}/a/robots.txt, status 200" in err
    assert "crawlers never read" in run("lint", site.url + "/a/robots.txt")[2]
    assert run("diff", site.url, "r.txt", r=SHOP)[0] == 0
    assert "partial" in run("audit", site.url)[1]
    assert run("check", site.url + "/absent", "a", "/")[0] == 2
    site.routes["/robots.txt"] = b"Sitemap: /map"
    assert run("diff", site.url, "r.txt", r="Sitemap: /map")[0] == 0
    site.routes["/robots.txt"] = reply(503)
    commands = [
        ("check", site.url, "a", "/"),
        ("diff", site.url, "r.txt"),
        ("lint", site.url),
        ("audit", site.url),
    ]
    assert [run(*argv)[0] for argv in commands] == [1, 2, 2, 2]


JUDGES = ["check {} a /", "check a {}/", "diff {} r.txt", "diff r.txt {}", "verify {} e.txt"]
JUDGES += ["audit {}"]


@pytest.mark.parametrize(
    ("route", "cause"),
    [
        *((reply(status), f"status {status}") for status in (400, 401, 403, 451)),
        (moved("/robots.txt"), "redirect"),
        (b"<html><title>Just a moment</title>", "an HTML page"),
        (SHOP.encode("utf-16"), "UTF-16"),
    ],
)
def test_an_unclear_answer_is_an_error(run, serve, route, cause):
    site = serve({"/robots.txt": route})
    for command in JUDGES:
        status, out, err = run(*command.format(site.url).split(), r="#", e="allowed a /")
        assert (status, out, cause in err) == (2, "", True), command


@pytest.mark.parametrize("status", [404, 410])
def test_a_site_that_has_no_file_allows_everything(run, serve, status):
    site = serve({"/robots.txt": reply(status)})
    for command in JUDGES:
        assert run(*command.format(site.url).split(), r="#", e="allowed a /")[0] == 0, command


@pytest.mark.parametrize(
    "command",
    [
        "check {} a /",
        "check a {}/",
        "check a --urls {}/map.xml",
        "check r.txt a --urls {}/index.xml",
        "diff {} r.txt",
        "diff r.txt {}",
        "lint {}",
        "edit {} --block GPTBot",
        "verify {} e.txt",
        "audit {}",
    ],
)
def test_a_public_site_leads_to_a_private_one_only_if_allowed(run, serve, public_site, command):
    inner = serve({"/robots.txt": SHOP.encode(), "/map": b"http://a.test/"})
    site = public_site(
        {
            "/robots.txt": moved(inner.url + "/robots.txt"),
            "/map.xml": f"<urlset><url><loc>{inner.url}/</loc></url></urlset>".encode(),
            "/index.xml": f"<sitemapindex><sitemap><loc>{inner.url}/map</loc></sitemap>"
            "</sitemapindex>".encode(),
        }
    )
    argv = command.format(site.url).split()
    status, _, err = run(*argv, r=SHOP, e="allowed a /")
    assert (status > 0, "--allow-private" in err, inner.paths) == (True, True, [])
    assert (run(*argv, "--allow-private")[0], len(inner.paths)) == (0, 1)


EVIL = "\x1b]0;x\x07\x9b2J\u2028\x85::error::x\u202e"
HOSTILE = (
    f"::stop-commands::x\nUser-agent: *\nUser-agent: ::a\nUser-agent: {EVIL}\nDisallow: /{EVIL}\n"
    f"Disallow: / ##[error]x ##vso[task.x]\nAllow: {EVIL}\nSitemap: {EVIL}\nLicense: {EVIL}\n"
    f"Content-Signal: {EVIL}=no\n{EVIL}\n"
)


@pytest.mark.parametrize(
    "argv",
    [
        *(
            f"lint ::r.txt --notes --format {form}"
            for form in ("full", "concise", "json", "github")
        ),
        *(
            f"check ::r.txt a / /{EVIL} {EVIL} {option} --format {form}"
            for form in ("text", "json", "csv")
            for option in ("", "--summary")
        ),
        *(f"diff - ::r.txt --format {form}" for form in ("text", "json")),
        *(f"audit . --format {form}" for form in ("text", "csv", "jsonl", "json")),
        *(f"filter a --robots . --malformed keep --format {form}" for form in ("text", "json")),
    ],
)
def test_text_from_a_file_stays_text(run, argv):
    stdin = f"http://h.test/\n{HOSTILE}".encode() * argv.startswith("filter")
    _, out, err = run(*filter(None, argv.split(" ")), stdin=stdin, **{"::r": HOSTILE})
    assert out
    for line in (out + err).split("\n"):
        assert line.isprintable()
        assert not re.search(r"##\w*\[", line)
        ours = "github" in argv and re.match(r"::(error|warning|notice) file=%3A%3Ar\.txt,", line)
        assert ours or not line.lstrip().startswith("::")


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_needs_a_terminal_and_yields_to_no_color(no_color, coloured):
    ours, theirs = pytest.importorskip("pty").openpty()
    command = [sys.executable, "-m", "robotrules", "check", os.devnull, "a", "/"]
    subprocess.run(
        command, stdout=theirs, env=os.environ | {"NO_COLOR": no_color, "TERM": "xterm"}, check=True
    )
    assert (b"\x1b[32mallowed" in os.read(ours, 999)) is coloured
    os.close(ours)
    os.close(theirs)


@pytest.mark.parametrize("command", ["check r.txt a", "diff r.txt open.txt"])
@pytest.mark.parametrize("bad", [reply(500), b"<urlset><url>"], ids=["unfetched", "unread"])
def test_a_bad_child_of_an_index_is_named_and_passed_over(run, serve, command, bad):
    site = serve({"/bad.xml": bad})
    for name in "az":
        page = f"<urlset><url><loc>{site.url}/shop/{name}</loc></url></urlset>"
        site.routes[f"/{name}.xml"] = page.encode()
    children = [
        f"<sitemap><loc>{site.url}/{name}.xml</loc></sitemap>" for name in ("a", "bad", "z")
    ]
    site.routes["/index.xml"] = f"<sitemapindex>{''.join(children)}</sitemapindex>".encode()
    status, out, err = run(*command.split(), "--urls", site.url + "/index.xml", r=SHOP, open="#")
    assert (status, re.findall(r"/shop/\w", out)) == (2, ["/shop/a", "/shop/z"])
    (error,) = re.findall("error: .*", err)
    assert f"{site.url}/bad.xml" in error


@pytest.mark.parametrize("option", ["", "--user-agent Mine/1.0"])
@pytest.mark.parametrize(
    "command",
    [
        "check {0} Googlebot /",
        "check Googlebot {0}/ --pages",
        "check r.txt Googlebot --urls {0}/index.xml",
        "diff {0} {0} --urls {0}/index.xml",
        "lint {0}",
        "edit {0} --block Googlebot",
        "verify {0} e.txt",
        "audit {0} --agent Googlebot",
    ],
)
def test_a_site_is_sent_our_own_name_unless_an_option_gives_another(run, serve, command, option):
    site = serve({"/robots.txt": SHOP.encode(), "/": b""})
    index = f"<sitemapindex><sitemap><loc>{site.url}/map</loc></sitemap></sitemapindex>"
    site.routes |= {"/index.xml": index.encode(), "/map": site.url.encode()}
    status, _, err = run(*f"{command.format(site.url)} {option}".split(), r=SHOP, e="allowed a /")
    assert status < 2, err
    names = {headers["User-Agent"] for _, headers in site.requests}
    assert names == {option.partition(" ")[2] or "robotrules"}


@pytest.mark.parametrize("command", ["check é.txt a /é", "audit é.txt --agent a"])
def test_csv_is_utf8_whatever_the_locale(tmp_path, command):
    (tmp_path / "é.txt").write_text(SHOP)
    argv = [sys.executable, "-m", "robotrules", *command.split(), "--format", "csv"]
    env = os.environ | {"PYTHONIOENCODING": "ascii"}
    assert "é" in subprocess.check_output(argv, cwd=tmp_path, env=env).decode()
