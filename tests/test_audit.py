import json
import re

import pytest
from strategies import star_group

from robotrules import Dialect, parse
from robotrules._answers import Response, key_of, save_record, updated_record
from robotrules.audit import CRAWLERS, Access, Signal, TooComplexError, access, audit, signals
from robotrules.check import check
from robotrules.cli._progress import Progress
from robotrules.fetch import Policy
from robotrules.store import Store
from robotrules.survey import Survey, survey


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("", "open"),
        ("Disallow: *", "blocked"),
        ("Disallow: /; Allow: /", "open"),
        ("Disallow: /; Allow: /robots.txt$", "blocked"),
        ("Disallow: /; Allow: /robots.txt", "partial"),
        ("Disallow: /robots.txt$", "open"),
        ("Disallow: /robots.txt", "partial"),
        ("Disallow: /; Allow: /$", "partial"),
        ("Disallow: /; Allow: /a; Disallow: /a*", "blocked"),
        ("Disallow: admin", "open"),
    ],
)
def test_access(rules, expected):
    assert access(parse("User-agent: *\n" + rules.replace("; ", "\n")), "MyBot") is Access(expected)


def test_crawlers_are_matched_by_exact_token_and_documented_fallback():
    rows = audit(
        parse("User-agent: *\nDisallow: /a\nUser-agent: Applebot\nUser-agent: msnbot\nDisallow: /")
    )
    found = {row.crawler.token: (row.access, row.group) for row in rows}
    assert found["Applebot"] == ("blocked", "applebot")
    assert found["Applebot-Extended"] == ("partial", "*")
    assert found["bingbot"] == ("blocked", "msnbot")
    assert found["AdsBot-Google"] == ("open", None)


@pytest.mark.parametrize("dialect", Dialect)
@pytest.mark.parametrize("names", ["*", "* Google Yandex MJ12bot", "Googlebot Ai2Bot msnbot"])
def test_audit_and_check_choose_the_same_group_for_every_crawler(names, dialect):
    body = "".join(f"User-agent: {name}\nDisallow: /\n" for name in names.split())
    rules = parse(body, dialect=dialect)
    tokens = [*(crawler.token for crawler in CRAWLERS), "Googlebot-Unlisted"]
    groups = [verdict.decision.agent for verdict in check(rules, tokens, ["/"])]
    assert [row.group for row in audit(rules, tokens)] == groups


def test_what_cannot_be_proved_is_not_guessed(slow_machine):
    pairs = [((False, f"/{n}/a"), (True, f"/{n}/**")) for n in range(999)]
    rules = parse(star_group([rule for pair in pairs for rule in pair]))
    with pytest.raises(TooComplexError):
        access(rules, "MyBot")


SIGNALS = """\
Content-Signal: search=yes
User-agent: GPTBot
Content-Signal: /blog/ ai-train=no, other=no
Disallow: /

User-agent: __usage_ai-training
Disallow: /art/
"""


def test_access_agrees_with_the_audit_on_a_crawler_in_the_table():
    assert access(parse("User-agent: *\nDisallow: /"), "AdsBot-Google") is Access.OPEN


def test_signals_are_listed_with_their_path_line_and_agents():
    assert signals(parse(SIGNALS)) == [
        Signal("search", True, "/", 1, ("*",)),
        Signal("train", False, "/blog/", 3, ("gptbot",)),
        Signal("train", True, "/", 6, ("*",)),
        Signal("train", False, "/art/", 7, ("*",)),
    ]
    assert [signal.line for signal in signals(parse(SIGNALS), "CCBot")] == [1, 6, 7]


@pytest.mark.parametrize("pattern", ["/", "*", "/*$"])
def test_a_training_group_that_bars_everything_only_says_no(pattern):
    rules = parse(f"User-agent: __usage_ai-training\nDisallow: {pattern}\nAllow:")
    assert signals(rules) == [Signal("train", False, pattern, 2)]


def test_each_purpose_has_one_heading(run):
    out = run("audit", "r.txt", "--agent", "GPTBot,Googlebot,ClaudeBot", r=SIGNALS)[1]
    assert re.match("AI training\n  GPTBot.*\n  ClaudeBot.*\nSearch\n  Googlebot", out)


def test_the_training_group_is_a_signal_and_no_crawler(run):
    out = run("audit", "r.txt", r=SIGNALS)[1]
    assert "__usage" not in out
    assert "training: no, on /art/, for * (line 7)" in out
    assert run("audit", "r.txt", "--agent", "__usage_ai-training")[:2] == (2, "")


def test_agent_takes_tokens_and_purposes(run):
    argv = ["audit", "r.txt", "--agent", "gptbot,MyBot", "--agent", "archive", "--format", "json"]
    document = json.loads(run(*argv, r=SIGNALS)[1])
    assert list(document["blocked_share"])[:3] == ["GPTBot", "MyBot", "CCBot"]
    assert document["by_purpose"]["AI training"] == {"blocked": 1, "partial": 0, "open": 1}
    assert run("audit", "r.txt", "--agent", "ai_training")[:2] == (2, "")
    assert run("audit", "r.txt", "--agent", "")[:2] == (2, "")


def test_the_use_of_a_documented_fallback_is_shown(run):
    body = "User-agent: *\nUser-agent: msnbot\nDisallow: /"
    out = run("audit", "r.txt", "--agent", "bingbot,AdsBot-Google", r=body)[1]
    assert re.search("bingbot +blocked +through msnbot +documented fallback", out)
    assert re.search(r"AdsBot-Google +open +no group +ignores the \* group", out)


BARRED = "User-agent: GPTBot\nDisallow: /\n"
FILES = {
    "barred": BARRED + "Content-Signal: ai-train=no",
    "open": "",
    "page": "<!DOCTYPE html><title>Not found</title>",
    "wide": BARRED.encode("utf-16"),
    "image": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
    "long": BARRED + "#\n" * 2**20,
    "noisy": "<br><div>Warning</div>\n" + BARRED,
}


def test_files_that_are_no_robots_txt_are_named_and_not_counted_as_open():
    result = survey(FILES)
    assert (result.sites, result.share("GPTBot")) == (4, 0.75)
    assert result.problems == {
        "html": ["page"],
        "utf-16": ["wide"],
        "binary": ["image"],
        "cut": ["long"],
        "rules-in-html": ["noisy"],
    }
    assert result.signals["train"] == {"no": 1, "yes": 0, "mixed": 0, "unstated": 3}


@pytest.mark.parametrize("form", ["text", "markdown", "csv", "jsonl"])
def test_the_report_names_them(run, form):
    status, out, err = run("audit", ".", "--format", form, **FILES)
    assert status == 0
    assert re.search(r"Left out: an HTML page\W+1\W+page.txt", out + err)
    assert re.search(r"Left out: UTF-16\W+1\W+wide.txt", out + err)
    assert re.search(r"size limit\W+1\W+long.txt", out + err)


@pytest.mark.parametrize("source", ["page.txt", "."])
def test_an_html_page_alone_is_no_open_site(run, source):
    status, out, err = run("audit", source, page=FILES["page"])
    assert (status, "open" in out, "no robots.txt to judge" in err) == (2, False, True)


def test_a_store_is_audited_with_unreachable_sites_apart(run):
    answers = {"a": (200, BARRED.encode()), "b": (404, b""), "c": (503, b"")}
    with Store("robots.db") as store:
        for name, (status, body) in answers.items():
            response = Response(status=status, headers={}, body=body, fetched=0)
            save_record(store, f"https://{name}.test", updated_record(Policy(), None, response))
    status, out, _ = run("audit", "robots.db", "--format", "json")
    document = json.loads(out)
    assert (status, document["sites"], document["blocked_share"]["GPTBot"]) == (0, 2, 0.5)
    assert document["problems"] == {
        "no-file": ["https://b.test"],
        "unreachable": ["https://c.test"],
    }


def stored(answers):
    store = {}
    for origin, (status, body) in answers.items():
        response = Response(status=status, headers={}, body=body.encode(), fetched=0)
        save_record(store, origin, updated_record(Policy(), None, response))
    return store


def test_the_http_and_https_of_a_host_are_one_site():
    store = stored(
        {
            "http://both.test": (404, ""),
            "https://both.test": (200, BARRED),
            "https://old.test": (503, ""),
            "http://old.test": (200, BARRED),
            "http://plain.test": (200, ""),
            "http://both.test:8080": (200, ""),
        }
    )
    seen = []
    result = survey(store, "GPTBot", on_site=lambda site: seen.append(site.name))
    assert seen == [
        "https://both.test",
        "http://old.test",
        "http://plain.test",
        "http://both.test:8080",
    ]
    assert (result.sites, result.share("GPTBot"), result.problems) == (4, 0.5, {})
    files = {"a.test_80": "", "a.test_443": BARRED, "a.test_8080": ""}
    assert survey(files, "GPTBot").share("GPTBot") == 0.5


def test_a_crawler_counts_under_each_of_its_purposes_and_is_listed_once(run):
    blocked = {"blocked": 1, "partial": 0, "open": 0}
    result = survey({"a": "User-agent: CCBot\nDisallow: /"}, "CCBot")
    assert result.by_purpose() == {"archive": blocked, "AI training": blocked}
    out = run("audit", "r.txt", "--agent", "CCBot", r=BARRED)[1]
    assert re.findall("CCBot.*(also .*)", out) == ["also AI training"]


def test_a_damaged_site_in_a_store_is_an_error(run):
    with Store("robots.db") as store:
        store.update(stored({"https://a.test": (200, BARRED), "https://b.test": (200, "")}))
        store[key_of("https://b.test")] = b"junk"
    status, _, err = run("audit", "robots.db")
    assert (status, "https://b.test" in err) == (2, True)


def test_sites_can_be_counted_one_at_a_time():
    result = Survey("GPTBot")
    assert result.add("a", BARRED.encode()).rows[0].access is Access.BLOCKED
    assert result.add("b", b"").problem is None
    assert (result.sites, result.share("gptbot")) == (2, 0.5)
    with pytest.raises(ValueError, match="CCBot"):
        result.share("CCBot")


def test_a_file_that_cannot_be_read_does_not_stop_the_others(run):
    status, out, err = run("audit", "absent.txt", "r.txt", r=BARRED)
    assert (status, "Share of 1 site" in out, "absent.txt: No such file" in err) == (2, True, True)


def test_markdown_keeps_a_files_text_inside_code_spans(run):
    body = "User-agent: <b>@all\nContent-Signal: /[x](y) ai-train=no"
    out = run("audit", "@me.txt", "--format", "markdown", **{"@me": body})[1]
    assert "| training | no | `/[x](y)` | `<b>@all` | 2 |" in out
    assert "@" not in re.sub("`.*?`", "", out)


def test_progress_is_told_of_each_file_and_of_their_number(run, monkeypatch):
    shown = []
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    monkeypatch.setattr(Progress, "show", lambda self, done: shown.append(done))
    monkeypatch.setattr(Progress, "__init__", lambda self, noun, total: shown.append(total))
    monkeypatch.setattr(Progress, "__exit__", lambda self, *_: None)
    run("audit", ".", "a.txt", a=BARRED, b=BARRED)
    assert shown == [3, 1, 2, 3]


@pytest.mark.parametrize("ask", [access, audit, signals])
def test_a_near_miss_of_a_crawler_is_an_error_unless_the_file_has_that_name(ask):
    with pytest.raises(ValueError, match="the nearest is Googlebot"):
        ask(parse("User-agent: Googlebot\nDisallow: /"), "Goglebot")
    assert ask(parse("User-agent: Goglebot\nContent-Signal: ai-train=no"), "Goglebot")
