import json

import pytest

SITE = """\
User-agent: *
Disallow: /admin/
Disallow: /*.pdf$

User-agent: Googlebot
Disallow: /admin/
Allow: /admin/*.css
"""
TESTS = "allowed Googlebot /\nblocked * /admin/*  # private\n"


def test_the_command(run):
    status, out, _ = run("verify", "a.txt", "t.txt", a=SITE, t=TESTS)
    assert status == 1
    assert out.splitlines() == [
        "t.txt:2: failed: blocked * /admin/*",
        "  for googlebot, /admin/x.css is allowed by line 7 (Allow: /admin/*.css) in the group "
        "for googlebot",
        "1 passed, 1 failed",
    ]
    assert run("verify", "a.txt", "-", stdin=b"allowed bingbot /") == (
        0,
        "1 passed, 0 failed\n",
        "",
    )


def test_only_a_run_that_fails_prints_notes(run):
    passing = "allowed Applebot /\nblocked * /admin/a\n"
    assert run("verify", "a.txt", "t.txt", a=SITE, t=passing) == (0, "2 passed, 0 failed\n", "")
    assert len(json.loads(run("verify", "a.txt", "t.txt", "--format", "json")[1])["notes"]) == 2
    status, _, errors = run("verify", "a.txt", "t.txt", t=passing + "blocked Applebot /")
    assert (status, errors.count("robotrules: note: ")) == (1, 2)


@pytest.mark.parametrize(("who", "meant"), [("Goglebot", "Googlebot"), ("ChatGPT", "GPTBot")])
def test_a_near_miss_of_a_crawler_does_not_pass(run, who, meant):
    barred = "User-agent: Googlebot\nUser-agent: GPTBot\nDisallow: /\n"
    status, out, errors = run("verify", "a.txt", "t.txt", a=barred, t=f"allowed {who} /")
    assert (status, out, meant in errors) == (2, "", True)
    assert run("verify", "a.txt", "t.txt", t="allowed MyBot,FooBot /")[::2] == (0, "")
    status, _, errors = run(
        "verify", "a.txt", "t.txt", a=f"User-agent: {who}", t=f"allowed {who} /"
    )
    assert status == 0 and errors.startswith(f"robotrules: warning: '{who}' is no")


def test_many_failures_are_counted(run):
    body = "".join(f"User-agent: b{n}\nAllow: /\n" for n in range(9))
    _, out, _ = run("verify", "a.txt", "t.txt", a=body, t="blocked * /")
    assert out.splitlines()[6:] == ["  and 5 more failures", "0 passed, 1 failed"]


def test_json(run):
    status, out, errors = run("verify", "a.txt", "t.txt", "--format", "json", a=SITE, t=TESTS)
    report = json.loads(out)
    assert (status, errors, report["passed"], len(report["notes"])) == (1, "", False, 1)
    assert [(r["line"], r["passed"]) for r in report["results"]] == [(1, True), (2, False)]
    (failure,) = report["results"][1]["failures"]
    assert (failure["agents"], failure["path"]) == (["googlebot"], "/admin/x.css")
    assert failure["rule"] == {"allow": True, "pattern": "/admin/*.css", "line": 7}


def test_github(run):
    files = {"a": "User-agent: *\nDisallow: /\x1b##[x]\nDisallow: /%0A", "t,1": "allowed b /%0A"}
    status, out, _ = run("verify", "a.txt", "t,1.txt", "--format", "github", **files)
    assert status == 1
    assert out.splitlines() == [
        "::error file=t%2C1.txt,line=1,title=expectation failed::allowed b /%250A: for b, "
        "/%250A is blocked by line 3 (Disallow: /%250A) in the group for *",
        "0 passed, 1 failed",
    ]


def test_the_dialect(run):
    files = {"a": "User-agent: *\nDisallow: /\nAllow: /a", "t": "allowed b /a*"}
    assert run("verify", "a.txt", "t.txt", **files)[0] == 0
    assert run("verify", "a.txt", "t.txt", "--dialect", "first-match")[0] == 1


@pytest.mark.parametrize(
    ("argv", "why"),
    [
        ("a.txt empty.txt", "no expectations"),
        ("a.txt missing.txt", "No such file"),
        ("t.txt a.txt", "line 1 of the expectations"),
        ("page.txt t.txt", "HTML page"),
        ("wide.txt t.txt", "UTF-16"),
        ("binary.txt t.txt", "binary"),
        ("- -", "standard input"),
        ("a.txt t.txt --budget 0", "could not be proved"),
    ],
)
def test_errors(run, argv, why):
    files = {"a": SITE, "t": "allowed b /", "empty": "", "page": "<html>", "binary": "\x1f\0"}
    status, out, errors = run("verify", *argv.split(), wide=SITE.encode("utf-16"), **files)
    assert (status, out) == (2, "") and why in errors
