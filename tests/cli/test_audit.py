import csv
import io
import json
import re
import zipfile
from pathlib import Path

import pytest
from servers import reply

from robotrules._answers import Policy, Response, save_record, updated_record
from robotrules.store import Store

SHOP = "User-agent: *\n  disallow: /shop/ # tills\nAllow: /shop/sale/\n"


def test_audit_of_many_files(run):
    with zipfile.ZipFile("sites.zip", "w") as archive:
        archive.writestr("=cmd;@x", "User-agent: GPTBot\nDisallow: /")
        archive.writestr(".DS_Store", "")
    status, out, err = run("audit", "sites.zip", "r.txt", "--format", "csv", r=SHOP)
    rows = [row for row in csv.DictReader(io.StringIO(out)) if row["crawler"] == "GPTBot"]
    assert [(row["source"], row["access"], row["group"]) for row in rows] == [
        ("'=cmd;@x", "blocked", "gptbot"),
        ("r.txt", "partial", "*"),
    ]
    assert (status, bool(re.search(r"GPTBot +50.0% +50.0% +0.0%", err))) == (0, True)
    assert (
        json.loads(run("audit", "sites.zip", "--format", "json")[1])["blocked_share"]["GPTBot"] == 1
    )
    assert (
        json.loads(run("audit", "sites.zip", "--format", "jsonl")[1].splitlines()[0])["access"]
        == "open"
    )


def test_a_broken_zip_is_an_error(run):
    with zipfile.ZipFile("a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.example", SHOP)
    whole = Path("a.zip").read_bytes()
    for broken in (whole[:50], whole[:40] + b"\xff" * 9 + whole[49:]):
        Path("a.zip").write_bytes(broken)
        assert run("audit", "a.zip")[:2] == (2, "")


def test_a_mistyped_store_shows_no_password(run):
    status, _, err = run("audit", "redis:/:hunter2@127.0.0.1:1")
    assert (status, "hunter2" in err) == (2, False)


@pytest.mark.parametrize(
    ("route", "cause"),
    [
        (reply(401), "status 401"),
        (reply(403), "status 403"),
        (reply(503), "unreachable"),
        (b"<html><title>One moment</title>", "HTML page"),
    ],
    ids=range(4),
)
def test_a_site_that_gives_us_no_clear_answer_is_an_error_and_is_not_counted(
    run, serve, route, cause
):
    url = serve({"/robots.txt": route}).url
    for others in ([], ["r.txt"]):
        status, out, err = run("audit", url, *others, "--format", "json", r=SHOP)
        assert (status, json.loads(out)["sites"], cause in err) == (2, len(others), True)
    log = b'{"ts": 1, "uri": "/shop/", "ua": "GPTBot"}'
    status, out, err = run("audit", url, "--log", "-", stdin=log)
    assert (status, out, cause in err) == (2, "", True)


def test_a_stored_403_is_left_out_and_a_404_is_open(run):
    with Store("robots.db") as store:
        for status in (403, 404, 410):
            response = Response(status=status, headers={}, body=b"", fetched=0)
            save_record(store, f"https://{status}.test", updated_record(Policy(), None, response))
    found = json.loads(run("audit", "robots.db", "--format", "json")[1])
    assert (found["sites"], found["problems"]["refused"]) == (2, ["https://403.test"])
    assert "Left out: refused" in run("audit", "robots.db")[1]


@pytest.mark.parametrize("name", ["GTPBot", "ChatGPT"])
def test_a_near_miss_of_a_crawler_is_an_error_unless_the_one_file_has_that_name(run, name):
    for sources in (["r.txt"], ["r.txt", "r.txt"]):
        status, out, err = run("audit", *sources, "--agent", name, r=SHOP)
        assert (status, out, "GPTBot" in err) == (2, "", True)
    status, out, err = run("audit", "r.txt", "--agent", name, r=f"User-agent: {name}\nDisallow: /")
    assert (status, bool(re.search(f"{name} +blocked", out)), "GPTBot" in err) == (0, True, True)
