import re

import pytest

from robotrules import Dialect, parse
from robotrules._analysis.crawlers import (
    CRAWLERS,
    PURPOSES,
    Crawler,
    find,
    select,
    select_all,
    stands_for_several,
    token_resembling,
    why_no_token,
)
from robotrules._analysis.site import Site
from robotrules._ruleset import table_of


def tokens(who):
    return [crawler.token for crawler in select(who)]


def rows_of(file):
    return [line.split("\t") for line in file.read_text(encoding="utf-8").splitlines()[1:]]


def test_each_row_is_found_by_its_token_and_by_its_main_purpose():
    assert [find(crawler.token) for crawler in CRAWLERS] == list(CRAWLERS)
    by_main = [c for name, main in PURPOSES.items() for c in select(name) if c.purpose == main]
    assert by_main == list(CRAWLERS)
    assert {p for crawler in CRAWLERS for p in crawler.purposes} == set(PURPOSES.values())
    assert {crawler.obeys for crawler in CRAWLERS} == {
        "yes",
        "no",
        "may not",
        "control token",
        None,
    }


@pytest.mark.parametrize(
    "agent", ["BINGBOT", " bingbot/2.0", "Mozilla/5.0 (compatible; bingbot/2.0; +http://b.test)"]
)
def test_a_token_is_found_however_it_is_written(agent):
    assert tokens(agent) == ["bingbot"]


@pytest.mark.parametrize("who", ["ai-training", "AI-Training", "AI training"])
def test_a_purpose_stands_for_its_crawlers(who):
    assert {"GPTBot", "ClaudeBot", "Google-Extended", "DeepSeekBot"} <= set(tokens(who))


def test_a_crawler_may_have_several_purposes():
    assert find("CCBot").purposes == ("archive", "AI training")
    assert {"CCBot", "omgilibot"} <= set(tokens("ai-training"))
    assert "CCBot" in tokens("archive")
    assert "archive.org_bot" not in tokens("ai-training")
    assert not set(tokens("ai-training")) & {*tokens("search"), *tokens("ai-search")}


def test_blocking_ai_training_takes_no_search_engine():
    training = tokens("ai-training")
    rules = parse("".join(f"User-agent: {token}\n" for token in training) + "Disallow: /")
    for crawler in CRAWLERS:
        assert Site(rules, crawler.token).can_fetch("/") == (crawler.token not in training)
    engines = {"Googlebot", "Applebot", "PetalBot", "Bravebot", "YouBot", "ExaBot", "Timpibot"}
    assert not engines & set(training)


@pytest.mark.parametrize(
    "who", ["MyBot", "*", "archiver", "SEObot", "SearchBot", "AdsBot", "Googlebot-Other", "aipbot"]
)
def test_an_unknown_token_stands_for_itself(who):
    assert find(who) is None
    assert select(who) == (Crawler(who, "unknown", "unknown"),)


@pytest.mark.parametrize(
    "who",
    [
        "ai",
        "ai_training",
        "ai-train",
        "aitraning",
        "training",
        "AI-crawlers",
        "serach",
        "archives",
        "link_preview",
    ],
)
def test_a_near_miss_of_a_purpose_is_an_error(who):
    with pytest.raises(ValueError, match="the purposes are search, ai-training"):
        select(who)


@pytest.mark.parametrize(
    "who",
    [
        "BingPreview",
        "Picsearch",
        "usasearch",
        "SlySearch",
        "AI-Bot/1.0",
        "Archive/1.0",
        "Example Spider",
        "MyBot; ops@example.com",
        "MyBot +https://example.com/spider",
        "MyBot/1.0 Scrapy/2.11",
        "MyBot (like Googlebot, bingbot)",
    ],
)
def test_a_name_may_resemble_a_purpose_or_mention_a_token(who):
    assert tokens(who) == [who]


def test_each_token_selects_itself():
    assert [select(crawler.token)[0] for crawler in CRAWLERS] == list(CRAWLERS)
    assert tokens("Googlebot\u2011Image") == ["Googlebot-Image"]


@pytest.mark.parametrize(
    "who",
    [
        *(f"Googlebot{mark}GPTBot" for mark in [*",;|/& \t\n", " and ", "; "]),
        "MyBot,OtherBot",
        "MyBot;GPTBot",
        "GPTBot/1.2,CCBot/2.0",
        "CCBot ai-training",
        '"GPTBot"',
        "\u201cGPTBot\u201d",
        "User-agent: GPTBot",
    ],
)
def test_a_list_or_a_dressed_name_is_not_taken_for_one_crawler(who):
    with pytest.raises(ValueError, match="not one name"):
        select(who)


@pytest.mark.parametrize(
    "words",
    [
        ["check", "r.txt", "CCBot;GPTBot", "/"],
        ["audit", "r.txt", "--agent", "CCBot GPTBot"],
        ["edit", "r.txt", "--block", "CCBot;ClaudeBot"],
        ["verify", "r.txt", "e.txt"],
        ["filter", "MyBot", "--robots", ".", "--also", "CCBot GPTBot"],
    ],
)
def test_no_command_drops_a_name_from_a_list(run, words):
    status, out, err = run(
        *words, r="User-agent: GPTBot\nDisallow: /", e='allowed "CCBot GPTBot" /'
    )
    assert (status, out) == (2, "")
    assert "not one name" in err


def test_nobody_is_an_error():
    with pytest.raises(ValueError, match="not nothing"):
        select(" ")


@pytest.mark.parametrize(
    ("agent", "obeyed"),
    [
        ("bingbot", ["/msn"]),
        ("Applebot-Extended", ["/all"]),
        ("AdsBot-Google", []),
        ("__usage_ai-training", []),
        ("Applebot-Unlisted", ["/apple"]),
        (("bingbot",), ["/all"]),
    ],
)
def test_only_a_token_in_the_table_takes_its_documented_fallback(agent, obeyed):
    groups = {"*": "/all", "msnbot": "/msn", "Applebot": "/apple"}
    rules = parse("".join(f"User-agent: {who}\nDisallow: {path}\n" for who, path in groups.items()))
    assert [rule.pattern for rule in Site(rules, agent).matcher.rules] == obeyed


@pytest.mark.parametrize(
    ("who", "advice"),
    [
        ("Goglebot", "the nearest is Googlebot"),
        ("GTPBot", "the nearest is GPTBot"),
        ("GPT-Bot", "the nearest is GPTBot"),
        ("claudebbot", "the nearest is ClaudeBot"),
        ("PerplexityBat", "the nearest is PerplexityBot"),
        ("ChatGPT", "write GPTBot, OAI-SearchBot, ChatGPT-User"),
        ("OpenAIBot", "write GPTBot"),
        ("Gemini", "write Google-Extended"),
        ("all", r"write \*"),
    ],
)
def test_a_near_miss_of_a_crawler_is_an_error_unless_a_file_has_that_name(who, advice):
    other, own = parse("User-agent: Googlebot\nDisallow: /"), parse(f"User-agent: {who}")
    with pytest.raises(ValueError, match=f"'{who}' .*{advice}"):
        select_all([who], files=[other])
    assert select_all([who], files=[other, own]) == (Crawler(who, "unknown", "unknown"),)
    assert re.search(advice, Site(own, who).note)
    assert tokens(f"{who}/1.0") == [f"{who}/1.0"]


@pytest.mark.parametrize(
    "who", ["MyBot", "FooBot", "AnyBot", "BotBot", "ExampleBot", "Yandex", "SemrushBot-SA", "*"]
)
def test_a_name_of_ones_own_is_no_near_miss(who):
    assert tokens(who) == [who]
    assert Site(parse(f"User-agent: {who}"), who).note is None


@pytest.mark.parametrize("who", ["GPTBot,MyBot", "MyBot, GPTBot", "CCBot GPTBot", "ai-trainig"])
def test_one_agent_is_not_several(who):
    assert stands_for_several(who)


def test_no_known_token_is_taken_for_a_mistake():
    names = [crawler.token.lower() for crawler in CRAWLERS]
    assert [name for name in names if why_no_token(name) or stands_for_several(name)] == []


def test_few_names_in_real_files_are_near_misses(real_files):
    names = {name for body in real_files.values() for name in table_of(parse(body)).lines_by_name}
    meant = {token_resembling(name) for name in names} - {None}
    assert meant == {"AhrefsBot", "Baiduspider", "Sogou web spider", "ia_archiver"}


@pytest.mark.parametrize("dialect", Dialect)
@pytest.mark.parametrize(
    ("agent", "group"),
    [
        ("YandexVideo", "yandex"),
        ("YandexBot", "yandex"),
        ("YandexAdditional", "yandex"),
        ("Mozilla/5.0 (compatible; YandexMobileBot/3.0; +http://yandex.com/bots)", "yandex"),
        ("YandexNews", "yandexnews"),
        (("YandexVideo",), "*"),
        ("MyYandexBot", "*"),
    ],
)
def test_all_of_yandexs_robots_fall_back_on_its_group(agent, group, dialect):
    body = "".join(f"User-agent: {name}\nAllow: /\n" for name in ("*", "Yandex", "YandexNews"))
    site = Site(parse(body, dialect=dialect), agent)
    assert site.group == group
    assert ("documented fallback, yandex" in (site.note or "")) is (group == "yandex")


def test_a_fallback_that_nobody_documents_gets_no_note():
    site = Site(parse("User-agent: Echobot\nDisallow: /"), "Echobot Bot")
    assert (site.group, site.note) == (None, None)


def test_the_table_agrees_with_its_sources(data):
    for token, operator, purpose, _, _, fallback, *_ in rows_of(data / "crawlers.tsv"):
        if token != "__usage_ai-training":
            crawler = find(token)
            assert (crawler.operator, crawler.purpose) == (operator, purpose)
            assert fallback in ("unknown", crawler.fallback or "")
    unknown = [row[0] for row in rows_of(data / "ai-crawlers.tsv") if not find(row[0])]
    assert unknown == ["OpenAI"]  # a company, whose crawlers have other names
