import csv
import io
import json
import re
from pathlib import Path

import pytest
from servers import moved, reply

from robotrules import parse
from robotrules.page import MAX_HTML

SHOP = "User-agent: *\n  disallow: /shop/ # tills\nAllow: /shop/sale/\n"
BODY = """\
User-agent: *
Disallow: /private
Content-Signal: ai-train=yes

User-agent: CCBot
User-agent: msnbot
User-agent: Applebot
Disallow: /
Content-Signal: ai-train=no
"""


def test_check_shows_the_deciding_line_as_written(run):
    assert run(
        "check", "r.txt", "MyBot", "/shop/sale/a", "https://example.com/shop/b", "/", r=SHOP
    ) == (
        1,
        """\
allowed  /shop/sale/a
  by        line 3: Allow: /shop/sale/
  group     * (line 1)
  overruled line 2: disallow: /shop/ # tills
blocked  https://example.com/shop/b
  by        line 2: disallow: /shop/ # tills
  group     * (line 1)
allowed  /
  because   no rule matches
  group     * (line 1)
""",
        "",
    )


def test_check_reads_urls_from_standard_input_and_goes_on_after_a_bad_one(run):
    stdin = "\ufeff/a\r\n\r\nnonsense\r\n/shop/sale/".encode()
    argv = ["check", "r.txt", "a", "--format", "json", "--dialect", "FIRST_MATCH"]
    status, out, err = run(*argv, stdin=stdin, r=SHOP + "Content-Usage: train-ai=n")
    results = json.loads(out)
    assert (status, [result.get("allowed") for result in results]) == (2, [True, None, False])
    assert (results[0]["usage"]["train"], results[2]["rule"]["line"]) == (False, 2)
    assert "nonsense" in err


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("#\n" * 2**20 + SHOP, "truncated"),
        ("{\\rtf1 User-agent: *\\par Disallow: /}", "no User-agent line"),
        ("", "is empty"),
    ],
    ids=range(3),
)
def test_check_names_the_cause_of_a_surprise(run, body, cause):
    status, _, err = run("check", "r.txt", "a", "/shop/", r=body)
    assert (status, cause in err, err.count("\n")) == (0, True, 1)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        *((SHOP.encode(name), "UTF-16") for name in ("utf-16", "utf-16-le", "utf-16-be")),
        ("\n<!DOCTYPE html>\n<p>Not found", "HTML page"),
    ],
    ids=range(4),
)
def test_a_file_that_is_no_robots_txt_is_an_error(run, body, cause):
    status, out, err = run("check", "r.txt", "a", "/shop/", r=body)
    assert (status, out, cause in err, err.count("\n")) == (2, "", True, 1)


def test_a_site_that_refuses_us_is_named_once_and_the_others_are_checked(run, serve):
    shut, up = serve({"/robots.txt": reply(403)}), serve({})
    urls = [shut.url + "/a", shut.url + "/b", up.url + "/a"]
    status, out, err = run("check", "a", *urls, "--format", "json")
    assert (status, [allowed for *_, allowed in answers(out)]) == (2, [None, None, True])
    assert (err.count("status 403"), shut.paths) == (1, ["/robots.txt"])


def answers(out):
    return [(row["url"], row["agent"], row.get("allowed")) for row in json.loads(out)]


def test_several_agents_each_get_a_verdict(run):
    status, out, _ = run("check", "r.txt", "GPTBot, ccbot,", "/a", r=BODY)
    assert status == 1
    headings = [line for line in out.splitlines() if not line.startswith(" ")]
    assert headings == ["allowed  /a  for GPTBot", "blocked  /a  for CCBot"]


def test_the_comma_in_a_browser_header_separates_nothing(run):
    header = "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; bingbot/2.0)"
    out = run("check", "r.txt", header, "/a", "--format", "json", r=BODY)[1]
    assert answers(out) == [("/a", "bingbot", False)]


@pytest.mark.parametrize(
    ("agent", "url", "status", "note"),
    [
        ("bingbot", "/a", 1, "documented fallback, msnbot"),
        ("AdsBot-Google", "/private", 0, "ignore the * group"),
    ],
)
def test_a_documented_fallback_is_used_and_named(run, agent, url, status, note):
    result = run("check", "r.txt", agent, url, r=BODY)
    assert (result[0], note in result[1]) == (status, True)
    assert parse(BODY).can_fetch(agent, url) == bool(status)


def test_urls_come_from_a_table(run):
    Path("pages.csv").write_text("Title,URL\nHome,/\nOurs,/private\n")
    argv = ["check", "r.txt", "a", "--urls", "pages.csv", "--format", "json"]
    status, out, err = run(*argv, r=BODY)
    assert (status, answers(out)) == (1, [("/", "a", True), ("/private", "a", False)])
    assert "2 verdicts: 1 allowed, 1 blocked" in err
    assert answers(run(*argv, "--only-blocked")[1]) == [("/private", "a", False)]


def test_a_table_on_standard_input_is_not_judged_row_by_row(run):
    stdin = b"url,status\n/a,200\n"
    assert run("check", "r.txt", "a", stdin=stdin, r="User-agent: *\nDisallow: /a$")[0] == 1


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        ("r.txt a", "no URLs"),
        ("r.txt a --urls empty.txt", "no URLs in empty.txt"),
        ("r.txt a --urls absent.txt", "No such file"),
        ("r.txt a {here}/map.xml", "pass --urls"),
        ("r.txt map.xml", "pass --urls"),
        ("r.txt ai-traning /", "no purpose"),
        ("r.txt , /", "or a purpose, not nothing"),
        ("- a --urls -", "standard input"),
    ],
)
def test_a_run_that_judges_nothing_is_an_error(run, argv, message):
    Path("map.xml").write_text("<urlset/>")
    words = [word.format(here=Path.cwd()) for word in argv.split()]
    status, out, err = run("check", *words, r=BODY, empty="")
    assert (status, out, err.count("\n"), message in err) == (2, "", 1, True)


def test_urls_of_several_hosts_get_one_warning(run):
    same = ["https://a.test/", "/b", "https://A.test:443/c"]
    assert run("check", "r.txt", "a", *same, r=BODY)[2] == ""
    _, out, err = run("check", "r.txt", "a", *same, "https://b.test/", "https://c.test/")
    assert (out.count("allowed"), err.count("\n")) == (5, 1)
    assert "https://a.test and https://b.test" in err


def test_an_unreachable_site_bars_even_a_crawler_that_ignores_the_star_group(run, serve):
    down, up = serve({"/robots.txt": reply(503)}), serve({"/robots.txt": b""})
    urls = f"{down.url}/a\n{up.url}/a\n{down.url}/b\n"
    out = run("check", "AdsBot-Google,a", "--urls", "u.txt", "--format", "json", u=urls)[1]
    assert [allowed for *_, allowed in answers(out)] == [False, False, True, True, False, False]
    assert len(down.requests) == 1


def test_an_empty_source_does_not_stand_for_the_live_file(run, serve):
    site = serve({})
    status, out, err = run("check", "", "MyBot", site.url + "/a")
    assert (status, out, site.paths) == (2, "", [])
    assert "name is empty" in err


@pytest.mark.parametrize("agent", ["Goglebot", "GTPBot", "ChatGPT", "serach", "AI-Bot"])
def test_a_near_miss_is_an_error_and_a_version_is_the_way_out(run, agent):
    status, out, err = run("check", "r.txt", agent, "/", r="User-agent: Googlebot\nDisallow: /")
    assert (status, out, f"'{agent}/1.0'" in err) == (2, "", True)
    assert run("check", "r.txt", f"{agent}/1.0,MyBot,FooBot", "/")[0] == 0


def test_a_near_miss_that_the_file_shares_is_judged_with_a_note(run):
    body = "User-agent: ChatGPT\nDisallow: /"
    for argv in (["check", "r.txt", "ChatGPT", "/"], ["diff", "old.txt", "r.txt"]):
        status, out, _ = run(*argv, r=body, old="#")
        assert (status, "is no crawler's token; write GPTBot" in out) == (1, True)


def test_a_name_in_a_note_adds_no_markup(run):
    body = "User-agent: Yandex\nDisallow: /\n\nUser-agent: YandexA_b_\nDisallow: /a"
    old = "User-agent: Yandex\nDisallow: /"
    out = run("diff", "old.txt", "r.txt", "--format", "markdown", r=body, old=old)[1]
    assert "- `In the old file, yandexa_b_ has no group" in out


def test_check_forgets_large_files(run, serve):
    routes = {"/robots.txt": b"#" * 2_000_000}
    sites = [serve(routes) for _ in range(7)]
    urls = [site.url + "/" for site in [*sites, sites[-1], sites[0]]]
    assert run("check", "MyBot", *urls)[0] == 0
    assert [len(site.requests) for site in sites] == [2, 1, 1, 1, 1, 1, 1]


def test_a_summary_of_hundreds_of_urls_for_every_search_engine_fits_a_screen(run):
    body = "User-agent: *\nDisallow: /a/\nDisallow: /b/\nDisallow: /*?"
    urls = [*(f"/a/{n}" for n in range(300)), *(f"/b/{n}" for n in range(200)), "/?", "/c?", "/"]
    argv = ["check", "r.txt", "search", "--urls", "u.txt", "--summary"]
    status, out, _ = run(*argv, r=body, u="\n".join(urls))
    lines = out.splitlines()
    assert (status, len(lines)) == (1, 17)
    assert re.fullmatch(r"blocked  300 URLs  for Googlebot(, [\w-]+){4} and \d+ more", lines[0])
    assert lines[1:3] == ["  by        line 2: Disallow: /a/", "  example   /a/0"]
    assert "allowed" in out and "allowed" not in run(*argv, "--only-blocked")[1]
    tallies = json.loads(run(*argv, "--format", "json")[1])
    assert [(t["allowed"], t["reason"], t["count"]) for t in tallies] == [
        *((False, "rule", number) for number in (300, 200, 2)),
        (True, "no-match", 1),
    ]


def test_a_summary_names_the_file_of_each_site(run, serve):
    one, two = serve({"/robots.txt": SHOP.encode()}), serve({})
    status, out, _ = run("check", "a", one.url + "/shop/", two.url + "/shop/", "--summary")
    assert (status, out.splitlines()[1:3], out.splitlines()[5:7]) == (
        1,
        ["  by        line 2: Disallow: /shop/", f"  file      {one.url}/robots.txt"],
        ["  because   the site served no robots.txt", f"  file      {two.url}/robots.txt"],
    )


def test_each_site_is_fetched_and_reported_once_and_quoted_from_its_own_file(run, serve):
    one = serve({"/robots.txt": SHOP.encode()})
    two = serve({"/robots.txt": b"<html><body>\nUser-agent: *\nDISALLOW: /"})
    _, out, err = run("check", "a", *[one.url + "/shop/", two.url + "/"] * 2)
    quoted = ["line 2: disallow: /shop/ # tills", "line 3: DISALLOW: /"]
    assert re.findall("by +(.*)", out) == quoted * 2
    assert (one.paths, two.paths) == (["/robots.txt"], ["/robots.txt"])
    assert (err.count("fetched:"), err.count("an HTML page")) == (2, 1)


@pytest.mark.parametrize("words", ["{} Googlebot /shop/", "Googlebot {}/shop/"])
def test_a_firewall_against_impostors_does_not_turn_blocked_into_allowed(run, serve, words):
    def firewall(handler):
        if "Googlebot" in handler.headers["User-Agent"]:
            reply(403)(handler)
        else:
            reply(200, SHOP.encode())(handler)

    argv = words.format(serve({"/robots.txt": firewall}).url).split()
    assert run("check", *argv)[0] == 1
    status, _, err = run("check", *argv, "--user-agent", "Googlebot/2.1")
    assert (status, "firewall" in err) == (2, True)


def rows_of(out):
    return list(csv.DictReader(io.StringIO(out)))


def test_csv_has_a_row_for_each_verdict_and_no_formula(run):
    urls = ["https://h/shop/a;-b,c", "=1+1"]
    body = SHOP + "Content-Signal: ai-train=no"
    status, out, _ = run("check", "r.txt", "a,AdsBot-Google", *urls, "--format", "csv", r=body)
    ours, ads, malformed, _ = rows_of(out)
    assert status == 2
    assert ours == {
        "url": urls[0],
        "agent": "a",
        "allowed": "false",
        "reason": "rule",
        "line": "2",
        "text": "  disallow: /shop/ # tills",
        "group": "*",
        "train": "false",
        "note": "",
        "error": "",
    }
    assert (ads["allowed"], ads["reason"], "ignore" in ads["note"]) == ("true", "no-group", True)
    assert (malformed["url"], malformed["allowed"]) == ("'=1+1", "")
    assert "=1+1" in malformed["error"]


def test_a_summary_as_csv(run):
    argv = ["check", "r.txt", "a,b", "/shop/1", "/shop/2", "/", "--summary", "--format", "csv"]
    assert run(*argv, r=SHOP)[1].splitlines() == [
        "allowed,count,reason,line,rule,file,page,problems,agents,examples,link",
        'false,2,rule,2,Disallow: /shop/,,,,"a, b",/shop/1 /shop/2,',
        'true,1,no-match,,,,,,"a, b",/,',
    ]


NOINDEX = b'<meta name="robots" content="noindex">'


def sitemap(site, *paths):
    entries = "".join(f"<url><loc>{site.url}{path}</loc></url>" for path in paths)
    return f"<urlset>{entries}</urlset>".encode()


def test_no_page_is_fetched_without_the_flag(run, serve):
    site = serve({"/robots.txt": SHOP.encode(), "/": NOINDEX})
    assert run("check", site.url, "a", site.url + "/", "--format", "json")[0] == 0
    assert site.paths == ["/robots.txt"]


def test_a_noindex_is_a_problem_for_a_sitemaps_url_only(run, serve):
    site = serve({"/a": NOINDEX, "/b": NOINDEX, "/c": b""})
    site.routes["/map.xml"] = sitemap(site, "/b", "/c")
    argv = ["check", "r.txt", "a", "--pages", "--only-blocked", "--urls"]
    status, out, err = run(*argv, site.url + "/map.xml", "/a", r=SHOP)
    assert (status, re.findall("allowed  (.*)", out)) == (1, [site.url + "/b"])
    assert "problem   the sitemap lists a page that says noindex" in out
    assert "their pages: 1 index, 2 noindex, 1 noindex-in-sitemap" in err
    assert run(*argv, "u.txt", u=site.url + "/b")[:2] == (0, "")


def test_a_page_that_cannot_be_read_is_an_error_and_not_indexable(run, serve):
    site = serve({"/robots.txt": b"#", "/a": reply(500)})
    status, out, _ = run("check", "a", site.url + "/a", "--pages", "--only-blocked")
    assert (status, out.splitlines()[-1]) == (2, "  page      not read: status 500")


def test_a_page_that_is_gone_is_a_finding_and_no_error(run, serve):
    site = serve({"/": b""})
    site.routes["/map.xml"] = sitemap(site, "/", "/gone")
    argv = ["check", "r.txt", "a", "--urls", site.url + "/map.xml", "--pages", "--only-blocked"]
    status, out, err = run(*argv, r=SHOP)
    assert (status, out.splitlines()[-1]) == (1, "  page      not found: status 404")
    assert "their pages: 1 index, 1 not found" in err


@pytest.mark.parametrize("options", ["", "--summary", "--format csv", "--format json"])
def test_a_page_that_was_cut_is_not_called_indexable(run, serve, options):
    site = serve({"/": b" " * MAX_HTML + NOINDEX})
    status, out, _ = run("check", "r.txt", "a", site.url, "--pages", *options.split(), r=SHOP)
    assert (status, "not read" in out) == (2, True)


def test_pages_come_only_from_the_site_whose_file_is_checked(run, serve):
    site, other = serve({"/robots.txt": b"#", "/": b""}), serve({"/": b""})
    status, out, _ = run("check", site.url, "a", other.url + "/", "/", "--pages")
    assert (status, site.paths, other.paths) == (2, ["/robots.txt", "/"], [])
    assert f"not read: pages are fetched from {site.url} only" in out


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (
            "--only-blocked",
            "stylesheet: {}/shop/a.css\n            line 2: Disallow: /shop/",
        ),
        ("--summary", "blocked  the stylesheet of 1 URL\n  by        line 2: Disallow: /shop/"),
        ("--format csv", "stylesheet {}/shop/a.css (line 2)"),
        ("--format json", '"blocked_links": [{{"kind": "stylesheet", "url": "{}/shop/a.css"'),
        ("--summary --format csv", "false,1,rule,2,Disallow: /shop/,,,,a,{},stylesheet"),
    ],
)
def test_a_blocked_link_is_a_finding_with_its_line(run, serve, options, expected):
    site = serve({"/": b'<link rel="stylesheet" href="/shop/a.css">'})
    status, out, _ = run("check", "r.txt", "a", site.url, "--pages", *options.split(), r=SHOP)
    assert (status, expected.format(site.url) in out) == (1, True)


@pytest.mark.parametrize("words", ["r.txt a {}/old", "{} a /old", "a {}/old"])
def test_a_move_to_another_origin_is_judged_by_that_origins_file(run, serve, words):
    new = serve({"/robots.txt": b"#\nUser-agent: *\nDisallow: /b", "/a": moved("/b"), "/b": b""})
    old = serve({"/robots.txt": SHOP.encode(), "/old": moved(new.url + "/a")})
    argv = ["check", *words.format(old.url).split(), "--pages"]
    status, out, _ = run(*argv, r=SHOP)
    assert (status, new.paths) == (1, ["/robots.txt", "/a"])
    assert f"blocked redirect: {new.url}/b\n            line 3: Disallow: /b" in out
    assert f"line 3: Disallow: /b\n  file      {new.url}/robots.txt" in run(*argv, "--summary")[1]
    new.routes["/robots.txt"] = b"User-agent: *\nDisallow: /old"
    assert (run(*argv)[0], new.paths[-1]) == (0, "/b")


def test_pages_in_each_format(run, serve):
    site = serve({"/shop/": reply(200, NOINDEX, X_Robots_Tag="noai")})
    argv = ["check", "r.txt", "a", site.url + "/shop/", site.url + "/gone", "--pages"]
    hidden, gone = (row["page"] for row in json.loads(run(*argv, "--format", "json", r=SHOP)[1]))
    assert (hidden["directives"]["index"], hidden["problems"]) == (False, ["hidden-noindex"])
    assert (gone["directives"], gone["status"]) == (None, 404)
    columns = ["page", "status", "page_follow", "page_train", "problems", "error"]
    assert [[row[c] for c in columns] for row in rows_of(run(*argv, "--format", "csv")[1])] == [
        ["noindex", "200", "true", "false", "hidden-noindex", ""],
        ["not found", "404", "", "", "", "status 404"],
    ]
    assert "  page      noindex\n  problem   robots.txt hides" in run(*argv, "--summary")[1]


@pytest.mark.parametrize("form", ["text", "json", "csv"])
def test_text_from_a_page_stays_text(run, serve, form):
    html = '<meta name=robots content="\x1b[2J, ##[error]x, \u202e">'.encode()
    site = serve({"/": reply(200, html, Content_Usage="train-ai=n"), "/a": moved("ftp://##[x]")})
    argv = ["check", "r.txt", "a", site.url, "/a", "--pages", "--format", form]
    out = run(*argv, r=SHOP)[1]
    assert "index" in out and "##[" not in out
    assert all(line.isprintable() for line in out.split("\n"))


def test_a_summary_names_a_documented_fallback_once(run):
    body = "User-agent: msnbot\nDisallow: /a"
    out = run("check", "r.txt", "msnbot,bingbot", "/a", "/b", "--summary", r=body)[1]
    assert out.count("1 URL  for msnbot, bingbot\n") == 2
    assert out.count("bingbot has no group, so it obeys its documented fallback, msnbot.\n") == 1
