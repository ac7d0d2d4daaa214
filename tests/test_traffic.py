"""`audit_logs`: who is a crawler, what it broke, and whether it kept its pace."""

import io
import json
import tracemalloc
from datetime import UTC, date, datetime, timedelta, timezone

import pytest
from servers import reply

from robotrules import Dialect, Rule, parse
from robotrules.audit import CRAWLERS
from robotrules.check import check
from robotrules.fetch import Robots
from robotrules.traffic import Breach, audit_logs

BODY = """\
User-agent: *
Disallow: /shop/
Allow: /shop/sale/
Disallow: /*?sort=

User-agent: GPTBot
User-agent: Gatherer
Disallow: /
"""
RULES = parse(BODY)
START = datetime(2026, 3, 31, tzinfo=UTC)
WEBKIT = "Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko)"
CHROME = f"{WEBKIT} Chrome/141.0.0.0 Mobile Safari/537.36"
GPTBOT = (
    "Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; GPTBot/1.2; +https://o.test)"
)


def line(target="/", agent="MyBot/1.0", at=0, status=200):
    time = f"{START + timedelta(seconds=at):%d/%b/%Y:%H:%M:%S %z}"
    return f'192.0.2.1 - - [{time}] "GET {target} HTTP/1.1" {status} 5 "-" "{agent}"\n'


def log(lines):
    return io.BytesIO("".join(lines).encode())


def audit(*lines, rules=RULES, **options):
    return audit_logs(rules, log(lines), **options)


def test_each_crawler_gets_its_requests_rules_and_examples():
    targets = [
        "/",
        "/a?sort=1",
        "/shop/1",
        "/shop/1",
        "/shop/sale/",
        *(f"/shop/{n}" for n in "234"),
    ]
    found = audit(*map(line, targets), line("/", GPTBOT), line("/", "bingbot/2.0"))
    assert [(c.name, c.group, c.requests, c.barred, c.obeyed) for c in found.crawlers] == [
        ("MyBot", "*", 8, 6, False),
        ("GPTBot", "gptbot", 1, 1, False),
        ("bingbot", "*", 1, 0, True),
    ]
    assert found.crawlers[0].breaches == (
        Breach(Rule(False, "/shop/", 2), 5, ("/shop/1", "/shop/2", "/shop/3")),
        Breach(Rule(False, "/*?sort=", 4), 1, ("/a?sort=1",)),
    )
    assert not found.obeyed


@pytest.mark.parametrize(
    "agent",
    [
        CHROME,
        "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0",
        CHROME.replace("; K)", "; CUBOT X30)"),
        f"{CHROME} [FB_IAB/FB4A;FBAV/480.0.0.0;]",
        f"{CHROME} Instagram 350.0 Android (29/10; 480dpi; en_GB)",
        f"{CHROME} DuckDuckGo/5",
        f"{WEBKIT} GSA/340.0 Mobile/15E148 Safari/604.1",
        "Mozilla/4.0 (compatible; MSIE 8.0; Windows NT 6.1; Trident/4.0)",
        "Opera/9.80 (Android; Opera Mini/36.2) Presto/2.12 Version/12.16",
        "Safari/19618.2.12 CFNetwork/1496.0.7 Darwin/23.5.0",
        "Lynx/2.9.0 libwww-FM/2.14",
    ],
)
def test_a_browser_is_no_crawler(agent):
    found = audit(line("/shop/", agent), line())
    assert (len(found.crawlers), found.browsers, found.obeyed) == (1, 1, True)


@pytest.mark.parametrize("dialect", Dialect)
@pytest.mark.parametrize(
    ("agent", "name", "group"),
    [
        (GPTBOT, "GPTBot", "gptbot"),
        (f"{CHROME} (compatible; Googlebot/2.1; +http://g.test/bot.html)", "Googlebot", "*"),
        (f"{CHROME} Gatherer/2", "Gatherer", "gatherer"),
        (f"{CHROME} NewCrawler/2", "NewCrawler", "*"),
        ("Mozilla/5.0 (compatible; Watcher/1.0)", "Watcher", "*"),
        (f"{CHROME} (+https://shy.test/about)", "shy.test/about", "*"),
        ("python-requests/2.32", "python-requests", "*"),
        ("AdsBot-Google (+http://g.test/adsbot.html)", "AdsBot-Google", None),
    ],
)
def test_a_crawler_is_known_by_its_header(agent, name, group, dialect):
    (crawler,) = audit(line("/", agent), rules=parse(BODY, dialect=dialect)).crawlers
    assert (crawler.name, crawler.group) == (name, group)


@pytest.mark.parametrize("name", ["YandexBot", "YandexVideo", "YandexMobileBot", "YandexMetrika"])
def test_each_of_yandexs_robots_obeys_the_yandex_group(name):
    rules = parse("User-agent: *\nDisallow: /\nUser-agent: Yandex\nDisallow: /shop/")
    header = f"Mozilla/5.0 (compatible; {name}/3.0; +http://yandex.com/bots)"
    (crawler,) = audit(line("/a", header), line("/shop/a", header), rules=rules).crawlers
    assert (crawler.name, crawler.group, crawler.barred) == (name, "yandex", 1)


def test_a_near_miss_of_a_crawlers_name_is_an_error_unless_the_file_has_it():
    with pytest.raises(ValueError, match="GPTBot"):
        audit(line("/", GPTBOT), agents="GTPBot")
    rules = parse("User-agent: GTPBot\nDisallow: /")
    assert not audit(line("/", "GTPBot/1.0"), rules=rules, agents="GTPBot").obeyed


def test_every_crawler_of_the_table_is_judged_as_check_judges_it():
    rules = parse("User-agent: *\nUser-agent: msnbot\nDisallow: /\nUser-agent: Googlebot\nAllow: /")
    tokens = [crawler.token for crawler in CRAWLERS]
    headers = [f"Mozilla/5.0 (compatible; {token}/1.0)" for token in tokens]
    found = audit(*(line("/a", header) for header in headers), rules=rules)
    assert {crawler.name: crawler.obeyed for crawler in found.crawlers} == {
        verdict.agent: verdict.decision.allowed for verdict in check(rules, tokens, ["/a"])
    }


@pytest.mark.parametrize("dialect", Dialect)
def test_a_request_for_robots_txt_is_no_breach(dialect):
    lines = [line("/robots.txt", GPTBOT), line("/robots.txt?1", GPTBOT)]
    (crawler,) = audit(*lines, rules=parse(BODY, dialect=dialect)).crawlers
    assert (crawler.requests, crawler.barred) == (2, 0)


def test_what_is_not_judged_is_counted():
    lines = [line(), "\n", "junk\n", line("a.test:443"), line(agent="-"), line(agent="")]
    found = audit(*lines, *[line()] * 24, line()[:50] + "\n", line("*"))
    assert (found.crawlers[0].requests, found.unnamed, found.unreadable) == (25, 3, 3)
    assert found.first_unreadable == "the input, line 3"


@pytest.mark.parametrize(("good", "bad"), [(1, 3), (8, 1)])
@pytest.mark.parametrize(("junk", "cause"), [("junk\n", "is neither"), (line("a"), "name no URL")])
def test_more_than_a_tenth_unreadable_is_an_error(good, bad, junk, cause):
    with pytest.raises(ValueError, match=f"{bad} of {good + bad} lines cannot be read: .*{cause}"):
        audit(*[line()] * good, *[junk] * bad)


def test_what_a_server_logs_of_bad_requests_is_not_unreadable():
    noise = [line(agent="-", status=400).replace("GET / HTTP/1.1", r) for r in ("-", "", r"\x16")]
    found = audit(line(), *noise)
    assert (found.unnamed, found.unreadable) == (3, 0)


def test_two_slashes_start_a_path_and_a_whole_url_has_one():
    (crawler,) = audit(line("//a/shop/"), line("http://a.test/shop/")).crawlers
    assert (crawler.requests, crawler.breaches[0].examples) == (2, ("http://a.test/shop/",))


@pytest.mark.parametrize(
    "since",
    [
        "2026-03-31",
        "2026-03-31 02:00+02:00",
        date(2026, 3, 31),
        datetime(2026, 3, 30, 19, tzinfo=timezone(timedelta(hours=-5))),
    ],
)
def test_since_leaves_out_what_came_before(since):
    found = audit(line("/shop/", at=-1), line("/", at=0), since=since)
    assert (found.earlier, found.crawlers[0].requests, found.obeyed) == (1, 1, True)


def test_agents_narrows_the_crawlers():
    found = audit(
        line("/shop/"), line("/", GPTBOT), line("/", "curl/8"), agents=["ai-training", "curl"]
    )
    assert ([each.name for each in found.crawlers], found.unselected) == (["GPTBot", "curl"], 1)


def paced(delay):
    return parse(f"User-agent: *\nCrawl-delay: {delay}")


@pytest.mark.parametrize(
    ("delay", "times", "expected"),
    [
        (10, [0, 10, 19, 30], (True, 3, 0)),  # rounding may show 10 seconds as 9
        (10, [0, 10, 17], (False, 2, 1)),
        (10, [10, 0, 20], (True, 2, 0)),  # a slow response is logged late
        (2, [0, 1, 2], (False, 2, 2)),
        (1, [0, 1, 2], (True, 2, 0)),
        (1, [0, 0], (False, 1, 1)),
        (1, [0, *range(10)], (True, 10, 1)),
        (1, [0, *range(9)], (False, 9, 1)),
        (0.5, [0, 0], (None, 0, 0)),
        (10, [0], (None, 0, 0)),
    ],
)
def test_crawl_delay_in_whole_seconds(delay, times, expected):
    (crawler,) = audit(*(line(at=time) for time in times), rules=paced(delay)).crawlers
    assert (crawler.kept_delay, crawler.gaps, crawler.short_gaps) == expected
    assert crawler.obeyed == (expected[0] is not False)


@pytest.mark.parametrize(("gap", "kept"), [(0.45, True), (0.35, False)])
def test_crawl_delay_in_fractions_of_a_second(gap, kept):
    records = [{"ts": 1.7e9 + n * gap, "uri": "/", "user_agent": "MyBot"} for n in range(5)]
    found = audit(*(json.dumps(record) + "\n" for record in records), rules=paced(0.5))
    assert found.crawlers[0].kept_delay is kept


def test_robots_txt_redirects_and_other_crawlers_make_no_gap():
    lines = [line("/robots.txt"), line(status=301), line(), line(agent="Other"), line(at=10)]
    crawler = audit(*lines, rules=paced(10)).crawlers[0]
    assert (crawler.requests, crawler.gaps, crawler.kept_delay) == (4, 1, True)


def test_a_delay_is_not_held_against_a_crawler_that_is_documented_to_ignore_it():
    found = audit(*[line(agent="Googlebot/2.1")] * 2, rules=paced(10))
    assert (found.crawlers[0].kept_delay, found.obeyed) == (False, True)


def test_logs_are_merged_by_time_and_each_is_read_once(tmp_path):
    for name, times in {"a": [0, 10], "b": [5, 15], "c": [-20, -10]}.items():
        (tmp_path / name).write_text("".join(line(at=time) for time in times))

    def gaps(names):
        (crawler,) = audit_logs(paced(10), [tmp_path / name for name in names]).crawlers
        return crawler.gaps, crawler.short_gaps

    assert (gaps("ab"), gaps("aca")) == ((3, 3), (3, 0))


@pytest.mark.parametrize(
    ("lines", "since", "cause"),
    [
        ([], None, "no crawler's request to judge: the logs are empty"),
        ([line(agent=CHROME)], None, "only browsers came"),
        ([line().partition(' "-"')[0]], None, "line 1 is neither in the combined format"),
        ([line(agent="-")], None, "no request has a User-Agent"),
        ([line()], "2027-01-01", "none came after"),
        ([line()], "01/02/2026", "is no date; write 2026-03-31"),
    ],
)
def test_a_run_that_judged_nothing_is_an_error(lines, since, cause):
    with pytest.raises(ValueError, match=cause):
        audit(*lines, since=since)


def test_the_outcome_of_a_fetch_stands_for_the_file(serve):
    with Robots("MyBot") as robots:
        up, refused, down = (
            robots.outcome(serve({"/robots.txt": route}).url)
            for route in (BODY.encode(), reply(403), reply(503))
        )
    assert not audit(line("/shop/"), rules=up).obeyed
    for outcome in (refused, down):
        with pytest.raises(ValueError, match="could not be fetched"):
            audit(line(), rules=outcome)


def test_memory_does_not_grow_with_urls_or_made_up_names(monkeypatch):
    monkeypatch.setattr("robotrules.traffic._MAX_NAMES", 5)
    monkeypatch.setattr("robotrules.traffic._HEADERS_REMEMBERED", 5)

    def peak(number):
        lines = [line(f"/shop/{n}", f"Bot{n}", at=n) for n in range(number)]
        stream = log([*lines, line("/", GPTBOT)])
        tracemalloc.start()
        found = audit_logs(RULES, stream)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        requests = {crawler.name: crawler.barred for crawler in found.crawlers}
        assert (requests["(other names)"], requests["GPTBot"]) == (number - 5, 1)
        return size

    assert peak(3000) < peak(300) + 100_000
