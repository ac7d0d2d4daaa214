"""The recipes in docs/site-owners.md, with a site on loopback in the place of example.com."""

import re
import shlex
from pathlib import Path

import pytest
from manual import ROOT, blocks
from servers import reply

from robotrules import parse
from robotrules._analysis.site import Site
from robotrules.audit import CRAWLERS
from robotrules.cli import main
from robotrules.verify import verify

PAGE = "docs/site-owners.md"
LIVE = (ROOT / "docs/robots.txt").read_bytes()


def test_the_first_look_at_a_live_site(shell, serve):
    site = serve({"/robots.txt": reply(body=LIVE), "/shop/sale/boots": reply(body=b"<p>Boots")})
    script, _ = blocks(PAGE, "sh")
    result = shell("set -e; " + script.replace("https://example.com", site.url))
    assert result.returncode == 0
    assert all(text in result.stdout for text in ("Allow: /shop/sale/", "0 findings", "GPTBot"))


def test_the_ci_job_passes_the_edited_file_and_stops_a_wrong_one(shell, serve):
    walk = re.findall(r"(?m)^\$ (.*)", "".join(blocks(PAGE, "console")[:3]))
    assert shell("; ".join(walk)).returncode == 0
    steps = re.findall(r"run: (robotrules .*)", blocks(PAGE, "yaml")[0])

    def job(served):
        site = serve({"/robots.txt": reply(body=served)})
        return [shell(step.replace("https://example.com", site.url)).returncode for step in steps]

    assert job(Path("robots.txt").read_bytes()) == [0, 0, 0]
    Path("robots.txt").write_text("User-agent: *\nDisallow: /")
    assert job(LIVE) == [1, 1, 1]


def test_the_staging_recipe_notices_either_file_in_the_wrong_place(shell, serve):
    (recipe,) = blocks(PAGE, "console", "staging.txt")
    assert shell("; ".join(re.findall(r"(?m)^\$ (.*)", recipe)[:2])).returncode == 0
    Path("robots.expected").write_text("allowed Googlebot /")
    shut = Path("staging.txt").read_bytes()
    assert not any(Site(parse(shut), crawler.token).can_fetch("/") for crawler in CRAWLERS)
    staging, live = blocks(PAGE, "sh")[1].splitlines()

    def status(step, answer):
        url = serve({"/robots.txt": answer}).url
        return main(re.sub(r"https://\S+", url, step).split()[1:])

    others = [reply(body=LIVE), reply(body=b"User-agent: *\nDisallow: /"), reply(404), reply(401)]
    assert [status(staging, answer) for answer in (reply(body=shut), *others)] == [0, 1, 1, 1, 2]
    assert [status(live, reply(body=body)) for body in (LIVE, shut)] == [0, 1]


def test_the_sample_expectations_hold():
    (expectations,) = blocks(PAGE, "expectations")
    assert verify(parse(LIVE), expectations)


@pytest.mark.parametrize(
    ("goal", "expectations"),
    [
        ("Block the training crawlers but one", "allowed GPTBot /\nblocked ClaudeBot /*"),
        ("Let one crawler into one folder only", "allowed GPTBot /blog/*\nblocked GPTBot /a*"),
        ("Let in search engines only", "allowed search /\nblocked * /shop/a\nblocked CCBot /*"),
        ("Bar a folder in every group", "blocked * /drafts/*"),
        ("Open a folder again", "allowed Googlebot /shop/cart\nblocked Googlebot /shop/a.pdf"),
    ],
)
def test_the_table_of_edits(run, goal, expectations):
    (flags,) = re.findall(rf"\| {goal} \| `(.*)` \|", (ROOT / PAGE).read_text("utf-8"))
    assert run("edit", "a.txt", "--write", *shlex.split(flags), a=LIVE)[0] == 0
    assert run("verify", "a.txt", "t.txt", t=expectations)[0] == 0


@pytest.mark.parametrize(
    ("answer", "edit_status", "verify_status"),
    [
        (reply(body=LIVE), 0, 0),
        (reply(404, b"<html>Not found"), 2, 0),
        (reply(200, b"<html>Welcome"), 2, 2),
        (reply(503), 2, 2),
    ],
)
def test_a_site_as_the_source(run, serve, answer, edit_status, verify_status):
    site = serve({"/robots.txt": answer})
    assert run("edit", site.url, "--block", "CCBot")[0] == edit_status
    assert run("verify", site.url, "t.txt", t="allowed Googlebot /")[0] == verify_status
