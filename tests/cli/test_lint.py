import json

import pytest
from servers import reply

SHOP = "User-agent: *\n  disallow: /shop/ # tills\nAllow: /shop/sale/\n"


@pytest.mark.parametrize(
    ("options", "status", "names"),
    [
        ("", 1, ["noindex"]),
        ("--notes", 1, ["order-dependent", "noindex"]),
        ("--fail-on error", 0, ["noindex"]),
        ("--ignore RR301", 0, []),
        ("--ignore noindex --fail-on note", 1, ["order-dependent"]),
        ("--ignore RR301 --ignore RR504 --notes", 0, []),
        ("--select RR504 --select RR301", 1, ["order-dependent", "noindex"]),
        ("--select order-dependent,RR001", 0, ["order-dependent"]),
    ],
)
def test_lint_options(run, options, status, names):
    result = run("lint", "r.txt", "--format", "json", *options.split(), r=SHOP + "Noindex: /a")
    assert (result[0], [finding["name"] for finding in json.loads(result[1])]) == (status, names)


def test_lint_formats(run):
    body = "User-agent: *\nDisallow: a%0A"
    assert run("lint", "-", "--format", "concise", stdin=body.encode())[1].startswith(
        "<stdin>:2:11: warning RR201 never-matches: "
    )
    assert run("lint", "a,b.txt", "--format", "github", **{"a,b": body})[1].startswith(
        "::warning file=a%2Cb.txt,line=2,col=11,title=RR201 never-matches::'a%250A'"
    )


@pytest.mark.parametrize("flags", [["--select="], ["--select=RR301", "--ignore=noindex"]])
def test_a_run_without_checks_is_one_error(run, flags):
    status, out, errors = run("lint", "r.txt", "r.txt", *flags, r=SHOP)
    assert (status, out, errors.count("no check to run")) == (2, "", 1)


@pytest.mark.parametrize("code", [401, 403])
@pytest.mark.parametrize("command", ["lint", "verify t.txt", "edit --block GPTBot"])
def test_a_firewall_that_refuses_us_is_an_error(run, serve, code, command):
    name, *rest = command.split()
    site = serve({"/robots.txt": reply(code)})
    status, out, errors = run(name, site.url, *rest, t="allowed Googlebot /")
    assert (status, out) == (2, "") and f"status {code}; a firewall" in errors


def test_a_site_that_serves_a_page_gets_a_finding(run, serve):
    site = serve({"/robots.txt": reply(body=b"<html>Welcome")})
    status, out, _ = run("lint", site.url)
    assert (status, "RR002 html-page" in out) == (1, True)
