import pytest

from robotrules import Dialect, parse
from robotrules._matching import agent_for

HYPHENS = "\u2010\u2011\u2012\u2013\u2014\u2015\u2212"


def chosen(values, agent, **options):
    body = "".join(f"User-agent: {value}\nDisallow: /\n" for value in values)
    return parse(body).for_agent(agent, **options).decide("/").agent


@pytest.mark.parametrize(
    ("value", "agent", "name"),
    [
        ("MJ12bot", "mj12BOT", "mj12bot"),
        ("archive.org_bot", "archive.org_bot", "archive.org_bot"),
        ("Sogou web spider/4.0", "Sogou web spider", "sogou web spider"),
        ("Sogou web spider", "Sogou", None),
        ("Sogou", "Sogou web spider/4.0(+http://example.com)", "sogou"),
        ("MyBot 1.0", "MyBot/2.1", "mybot"),
        ("MyBot (ours, and only ours)", "MyBot", "mybot"),
        ("MyBot (ours, other)", "other", None),
        ("MyBot [NC,OR]", "MyBot", "mybot"),
        ("MyBot+", "MyBot*", "mybot"),
        ("Yahoo! Slurp", "Yahoo! Slurp", "yahoo! slurp"),
        ("Web+Downloader", "Web+Downloader", "web+downloader"),
        ("Straße", "STRASSE", "strasse"),
        ("STRASSE", "Straße", "strasse"),
        ("STRASSE", ("Straße",), "strasse"),
        *((f"My{hyphen}Bot", "My-Bot", "my-bot") for hyphen in HYPHENS),
        *(("My", f"My{hyphen}Bot", "my") for hyphen in HYPHENS),
        ("Mozilla/5.0 (X11), b", "b", "b"),
        ("a, b", "b", "b"),
        ("a,*", "z", "*"),
        ("*, a", "a", "a"),
        ("* anything", "z", "*"),
        ("*\udca0", "z", "*"),
        ("*bot", "z", None),
        ("", "", None),
        ("Example", "ExampleBot", None),
        ("bot", "ExampleBot", None),
        ("Mozilla/5.0 (compatible; Googlebot/2.1) https://example.com/bot", "Googlebot", None),
        ("Mozilla/5.0 (KHTML, like Gecko) Chrome/41, x", "Mozilla/5.0", None),
    ],
)
def test_whom_a_value_names(value, agent, name):
    assert chosen([value], agent) == name


CHROME = (
    "Mozilla/5.0 (Linux; Nexus 5X Build/MMB29P) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/9.0"
)


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ("MyBot/1.0 (+https://example.com/other)", "mybot"),
        ("MyBot+https://example.com/bot", "mybot"),
        ("MyBot, me@example.com", "mybot"),
        ("MyBot<me@example.com>", "mybot"),
        ("MyBot|other", "mybot"),
        ("MyBot: other", "mybot"),
        ("MyBot.example", "*"),
        ("Mozilla/5.0 (compatible; MyBot/2.1; +https://example.com/bot)", "mybot"),
        ("Mozilla/5.0 (compatible;MyBot)", "mybot"),
        ("Mozilla/5.0 AppleWebKit/537.36 (KHTML, like Gecko; compatible; MyBot/1.0)", "mybot"),
        (f"{CHROME} Mobile Safari/537.36 (compatible; MyBot/2.1)", "mybot"),
        (f"{CHROME} Safari/605 (MyBot/0.1; +http://example.com/other)", "mybot"),
        ("Mozilla/4.0 (compatible; MSIE 8.0; Trident/4.0) MyBot/1", "mybot"),
        ("Mozilla/5.0 (X11; Linux) MyBot", "mybot"),
        ("Mozilla/5.0 (X11; Linux) like Gecko", "mozilla"),
        ("Mozilla/5.0 (X11) Other (Linux) MyBot", "mybot"),
        ("Mozilla/5.0 MyBot", "mozilla"),
        (f"{CHROME} Safari/537.36 Edg/120 (+https://other.example/x)", "mozilla"),
    ],
)
def test_the_crawler_in_a_header(header, name):
    assert chosen(["*", "mybot", "other", "mozilla", "msie", "chrome"], header) == name


@pytest.mark.parametrize(
    ("values", "agent", "name"),
    [
        (["*", "Googlebot", "Googlebot-Image"], "Googlebot-Image", "googlebot-image"),
        (["*", "Googlebot"], "Googlebot-Image", "googlebot"),
        (["*", "Googlebot-Image"], "Googlebot", "*"),
        (["*", "Applebot"], ("Applebot-Extended",), "*"),
        (["*", "Googlebot"], ("Applebot", "Googlebot"), "googlebot"),
        (["Googlebot", "Applebot"], ("Applebot", "Googlebot"), "applebot"),
    ],
)
def test_the_best_name_wins(values, agent, name):
    assert chosen(values, agent) == name


def test_the_fallback_can_be_left_out():
    rules = parse("User-agent: *\nDisallow: /")
    assert not rules.can_fetch("AdsBot-Google", "/")
    assert rules.for_agent("AdsBot-Google", fallback=False).can_fetch("/")
    assert not rules.can_fetch("AdsBot-Google", "/")


@pytest.mark.parametrize(("length", "found"), [(255, True), (256, False)])
def test_a_name_is_cut_only_within_its_first_256_characters(length, found):
    assert (chosen(["a" * length], "a" * length + "-b") is not None) is found


@pytest.mark.parametrize(
    ("header", "values", "name"),
    [
        ("python-requests/2.31 MyBot/1.0", "MyBot python-requests", "mybot"),
        ("python-requests/2.31 MyBot/1.0", "python-requests *", "python-requests"),
        ("python-httpx/0.27 MyBot", "MyBot python", "mybot"),
        ("Python/3.11 aiohttp/3.9 MyBot-News/2", "aiohttp MyBot", "mybot"),
        ("Python/3.11 aiohttp/3.9", "Python aiohttp", "aiohttp"),
        ("Python/3.11 aiohttp/3.9 MyBot/2", "aiohttp *", "aiohttp"),
        ("Python-urllib/3.11 (compatible; MyBot/1.0)", "MyBot *", "mybot"),
        ("Scrapy/2.11 (+https://scrapy.org) MyBot", "Scrapy MyBot", "mybot"),
        ("Scrapy/2.11 (+https://scrapy.org)", "Scrapy https scrapy.org", "scrapy"),
        ("curl/8.1 (run by MyBot)", "MyBot curl", "curl"),
        ("Scrapy MyBot", "Scrapy MyBot", "mybot"),
        ("MyBot/1.0 OtherBot/2.0", "OtherBot *", "*"),
        ("Pythonic/1.0 MyBot/1.0", "MyBot *", "*"),
    ],
)
def test_a_crawler_that_follows_a_library_in_its_header_is_tried_first(header, values, name):
    rules = parse("".join(f"User-agent: {value}\nAllow: /\n" for value in values.split()))
    assert rules.decide(header, "/").agent == name


def test_a_name_that_starts_like_a_library_is_still_one_name():
    rules = parse("User-agent: Spider\nAllow: /\nUser-agent: Java Spider\nAllow: /")
    assert rules.decide("Java Spider", "/").agent == "java spider"


@pytest.mark.parametrize("dialect", Dialect)
@pytest.mark.parametrize(
    "agent",
    [
        "MyBot",
        "MyBot/1.0",
        "MyBot+https://example.com/bot",
        "MyBot, me@example.com",
        "MyBot me@example.com",
        "Mozilla/5.0 (compatible; MyBot/2.1)",
        ("Other", "MyBot"),
    ],
)
def test_an_agent_finds_its_group_in_every_dialect(agent, dialect):
    rules = parse("User-agent: MyBot\nDisallow: /", dialect=dialect)
    assert not rules.can_fetch(agent_for(agent, dialect), "/")
