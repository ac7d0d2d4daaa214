"""edit: exact texts for each kind of change, its notes, and what it refuses."""

from itertools import product

import pytest

from robotrules import parse
from robotrules._analysis.crawlers import select
from robotrules._analysis.site import Site
from robotrules.edit import Refused, edit
from robotrules.lint import lint
from robotrules.usage import preferences


def text(lines):
    """A file on one line: | ends a line, and UA is User-agent."""
    return lines.replace("UA ", "User-agent: ").replace("|", "\n")


GPT = {"block": "GPTBot"}
FREE = {"unblock": "GPTBot"}
NO_TRAINING = {"signals": {"ai-train": False}}
EVERYWHERE = {"disallow": "/x", "every_group": True}
CASES = {
    "an empty file": ("", GPT, "UA GPTBot|Disallow: /|"),
    "no last line end": ("UA *|Disallow: /a", GPT, "UA *|Disallow: /a||UA GPTBot|Disallow: /|"),
    "an open last group is closed": (
        "UA *|Crawl-delay: 5||Sitemap: https://e.com/s|",
        GPT,
        "UA *|Crawl-delay: 5|Disallow:||Sitemap: https://e.com/s||"
        "UA GPTBot|Crawl-delay: 5|Disallow: /|",
    ),
    "signals are carried": (
        "UA *|Content-Signal: ai-train=no|Allow: /|",
        GPT,
        "UA *|Content-Signal: ai-train=no|Allow: /||"
        "UA GPTBot|Content-Signal: ai-train=no|Disallow: /|",
    ),
    "an old Allow goes, its comment stays": (
        "UA GPTBot|Allow: /blog # for now|Disallow: /a|",
        GPT,
        "UA GPTBot|# for now|Disallow: /a|Disallow: /|",
    ),
    "an empty Disallow goes": ("UA GPTBot|Disallow:|", GPT, "UA GPTBot|Disallow: /|"),
    "an Allow in a second group": (
        "UA GPTBot|Disallow: /|UA gptbot|Allow: /|UA b|Allow: /|",
        GPT,
        "UA GPTBot|Disallow: /|UA gptbot|Disallow: /|UA b|Allow: /|",
    ),
    "a shared group is split": (
        "UA GPTBot/1.1 # OpenAI|UA b|Crawl-delay: 2|Allow: /|UA c|Allow: /|",
        GPT,
        "UA b|Crawl-delay: 2|Allow: /|UA c|Allow: /||"
        "UA GPTBot/1.1 # OpenAI|Crawl-delay: 2|Disallow: /|",
    ),
    "a shared line is split": (
        "UA a (x, y), GPTBot, * # all|Allow: /|",
        GPT,
        "UA a (x, y), * # all|Allow: /||UA GPTBot|Disallow: /|",
    ),
    "a record between two names leaves with the first": (
        "UA a|Allow: /|UA GPTBot|Crawl-delay: 9|License: /l|UA b|Allow: /|",
        GPT,
        "UA a|Allow: /|UA b|License: /l|Allow: /||"
        "UA GPTBot|Crawl-delay: 9|License: /l|Disallow: /|",
    ),
    "a browser header keeps its rules": (
        "UA GPTBot|UA Mozilla/5.0 (compatible; b)|Allow: /|",
        GPT,
        "UA Mozilla/5.0 (compatible; b)|Allow: /||UA GPTBot|Disallow: /|",
    ),
    "blocked in a shared group already": ("UA b|UA GPTBot|Disallow: /*|", GPT, None),
    "all but a folder": (
        "UA *|Allow: /|",
        {**GPT, "agents": "GPTBot", "allow": "/blog/"},
        "UA *|Allow: /||UA GPTBot|Allow: /blog/|Disallow: /|",
    ),
    "unblock takes a name off a list": (
        "UA *|Disallow: /a||UA GPTBot|UA CCBot|Disallow: /|",
        FREE,
        "UA *|Disallow: /a||UA CCBot|Disallow: /|",
    ),
    "unblock removes a group": (
        "UA GPTBot|Disallow: /||UA *|Disallow: /a|",
        FREE,
        "UA *|Disallow: /a|",
    ),
    "unblock keeps what else the group says, and adds the rules of *": (
        "UA *|Content-Signal: ai-train=no|Disallow: /a||UA GPTBot|Crawl-delay: 3|Disallow: /|",
        FREE,
        "UA *|Content-Signal: ai-train=no|Disallow: /a||"
        "UA GPTBot|Content-Signal: ai-train=no|Crawl-delay: 3|Disallow: /a|",
    ),
    "unblock on a closed site": (
        "UA *|Disallow: /|Disallow: /a|",
        FREE,
        "UA *|Disallow: /|Disallow: /a||UA GPTBot|Disallow: /a|",
    ),
    "unblock what is not blocked": ("UA GPTBot|Disallow: /a|", FREE, None),
    "unblock *": (
        "UA *|Disallow: /|UA b|Disallow: /|",
        {"unblock": "*"},
        "UA *|Disallow:|UA b|Disallow: /|",
    ),
    "block * but one": (
        "UA *|Disallow: /a|Allow: /a/b|",
        {"block": "*", "unblock": "bingbot"},
        "UA *|Disallow: /a|Disallow: /||UA bingbot|Disallow: /a|Allow: /a/b|",
    ),
    "a rule for a new name comes with the rules of *": (
        "UA *|Disallow: /a|",
        {"agents": "bingbot", "disallow": "/b c#"},
        "UA *|Disallow: /a||UA bingbot|Disallow: /a|Disallow: /b%20c%23|",
    ),
    "a new name starts from its documented fallback": (
        "UA *|Disallow: /a|UA Googlebot|Disallow: /g|",
        {"agents": "Applebot", "disallow": "/b"},
        "UA *|Disallow: /a|UA Googlebot|Disallow: /g||UA Applebot|Disallow: /g|Disallow: /b|",
    ),
    "a crawler that ignores * takes nothing from it": (
        "UA *|Disallow: /a|",
        {"agents": "AdsBot-Google", "disallow": "/b"},
        "UA *|Disallow: /a||UA AdsBot-Google|Disallow: /b|",
    ),
    "a rule goes above one that it beats": (
        "UA *|# all|Allow: /|",
        {"disallow": "/a"},
        "UA *|Disallow: /a|# all|Allow: /|",
    ),
    "a rule replaces its opposite": ("UA *|Allow: /a*|", {"disallow": "/a"}, "UA *|Disallow: /a|"),
    "a rule in another spelling is there": ("UA *|Disallow: /%61|", {"disallow": "/a"}, None),
    "a signal for every group": (
        "UA *|Content-Signal: search=yes,AI-train=yes # cf|Allow: /|UA b|Allow: /|",
        NO_TRAINING,
        "UA *|Content-Signal: search=yes,ai-train=no # cf|Allow: /|"
        "UA b|Content-Signal: ai-train=no|Allow: /|",
    ),
    "a signal above the groups is changed there": (
        "Content-Signal: search=yes|UA *|Allow: /|",
        NO_TRAINING,
        "Content-Signal: search=yes, ai-train=no|UA *|Allow: /|",
    ),
    "a signal changes in a group that is blocked already": (
        "UA GPTBot|Content-Signal: ai-train=yes|Disallow: /|",
        {**GPT, **NO_TRAINING, "agents": "GPTBot"},
        "UA GPTBot|Content-Signal: ai-train=no|Disallow: /|",
    ),
    "one agent's signal takes along those above the groups": (
        "Content-Signal: search=yes|UA *|UA b|Allow: /|",
        {**NO_TRAINING, "agents": "b"},
        "Content-Signal: search=yes|UA *|Allow: /||"
        "UA b|Content-Signal: search=yes, ai-train=no|Allow: /|",
    ),
    "a signal with a word as its value": (
        "UA *|Content-Signal: search=yes,use=full|Allow: /|",
        {"signals": {"use": "reference", "ai-train": False}},
        "UA *|Content-Signal: search=yes,use=reference, ai-train=no|Allow: /|",
    ),
    "remove takes both verdicts and every spelling, and leaves the comment": (
        "UA *|Disallow: /a # old|Allow: /%61*|Disallow: /a/b|UA b|Disallow: /a|",
        {"remove": "/a"},
        "UA *|# old|Disallow: /a/b|UA b|Disallow: /a|",
    ),
    "remove takes a rule that matches nothing, by its text": (
        "UA *|Disallow: admin|Disallow: tmp|",
        {"remove": "admin"},
        "UA *|Disallow: tmp|",
    ),
    "a group that loses its last rule does not join the next": (
        "UA *|Disallow: /a|UA b|Disallow: /|",
        {"remove": "/a"},
        "UA *|Disallow:|UA b|Disallow: /|",
    ),
    "remove for one of a group's names": (
        "UA a|UA b|Disallow: /a|Disallow: /b|",
        {"agents": "b", "remove": "/a"},
        "UA a|Disallow: /a|Disallow: /b||UA b|Disallow: /b|",
    ),
    "remove for a crawler that obeys *": (
        "UA *|Disallow: /a|Disallow: /b|",
        {"agents": "bingbot", "remove": "/a"},
        "UA *|Disallow: /a|Disallow: /b||UA bingbot|Disallow: /b|",
    ),
    "nothing to remove makes no group": ("UA b|Disallow: /b|", {"remove": "/a"}, None),
    "remove from every group": (
        "UA *|Disallow: /a|Allow: /b|UA b|UA c|Disallow: /a|Allow: /c|",
        {"remove": "/a", "every_group": True},
        "UA *|Allow: /b|UA b|UA c|Allow: /c|",
    ),
    "a rule for every group, but not where it adds nothing": (
        "UA *|Disallow:|UA b|Disallow: /b|UA c|Disallow: /|UA __usage_ai-training|Allow: /|",
        EVERYWHERE,
        "UA *|Disallow: /x|UA b|Disallow: /b|Disallow: /x|UA c|Disallow: /|"
        "UA __usage_ai-training|Allow: /|",
    ),
    "a rule for every group reaches each name once, and makes a * group": (
        "UA a|Disallow: /a|UA a|UA b|Disallow: /b|",
        EVERYWHERE,
        "UA a|Disallow: /a|Disallow: /x|UA a|Disallow: /b||"
        "UA *|Disallow: /x||UA b|Disallow: /b|Disallow: /x|",
    ),
    "a rule for every group reaches a blocked one that another group opens": (
        "UA a|UA *|Disallow: /|UA *|Allow: /|",
        EVERYWHERE,
        "UA a|UA *|Disallow: /|UA *|Disallow: /x|Allow: /|",
    ),
    "only what is missing": (
        "UA GPTBot|Allow: /press/|Disallow: /||UA CCBot|Allow: /|",
        {"block": ["GPTBot", "CCBot", "ClaudeBot"], "only_missing": True},
        "UA GPTBot|Allow: /press/|Disallow: /||UA CCBot|Allow: /||UA ClaudeBot|Disallow: /|",
    ),
    "crawlers that cannot fall back on * are named in its group": (
        "UA *|Disallow: /a||UA YandexBot|Disallow: /||UA Yandex|Disallow: /|",
        {"unblock": "search"},
        "UA *|UA YandexBot|UA YandexImages|Disallow: /a||UA Yandex|Disallow: /|",
    ),
    "they are named in each of its groups": (
        "UA *|UA *|Disallow: /a|UA Yandex|Disallow: /|UA b, *|Disallow: /b|",
        {"unblock": "YandexBot"},
        "UA *|UA YandexBot|UA *|Disallow: /a|UA Yandex|Disallow: /|"
        "UA b, *|UA YandexBot|Disallow: /b|",
    ),
    "they get what the same edit gives to *": (
        "UA *|Disallow: /a|UA Yandex|Disallow: /|",
        {"unblock": "YandexBot", "disallow": "/b", **NO_TRAINING},
        "UA *|UA YandexBot|Content-Signal: ai-train=no|Disallow: /a|Disallow: /b|"
        "UA Yandex|Content-Signal: ai-train=no|Disallow: /|",
    ),
    "a rule for * is not lost when * is blocked": (
        "UA *|Disallow: /a|",
        {"block": "*", "unblock": "bingbot", "disallow": "/b"},
        "UA *|Disallow: /a|Disallow: /||UA bingbot|Disallow: /a|Disallow: /b|",
    ),
    "crawlers that need the same copies leave their groups for one": (
        "UA *|Disallow: /|Allow: /a||UA a|Disallow: /||UA b|Disallow: /||UA c|UA d|Disallow: /|",
        {"unblock": ["a", "b", "c"]},
        "UA *|Disallow: /|Allow: /a||UA d|Disallow: /||UA a|UA b|UA c|Allow: /a|",
    ),
    "they share the group that is split off": (
        "UA *|Disallow: /|Allow: /a||UA a|UA d|Disallow: /|",
        {"unblock": ["a", "b"]},
        "UA *|Disallow: /|Allow: /a||UA d|Disallow: /||UA a|UA b|Allow: /a|",
    ),
    "another delay keeps them apart": (
        "UA *|Disallow: /|Allow: /a||UA a|Crawl-delay: 1|Disallow: /|",
        {"unblock": ["a", "b"]},
        "UA *|Disallow: /|Allow: /a||UA a|Crawl-delay: 1|Allow: /a||UA b|Allow: /a|",
    ),
    "a name that leaves takes the rules of all its groups along": (
        "UA a|UA b|Disallow: /a|UA b # ours|Crawl-delay: 1|Disallow: /b||UA c|Allow: /|",
        {"agents": "b", "remove": "/a"},
        "UA a|Disallow: /a|# ours||UA c|Allow: /||UA b|Crawl-delay: 1|Disallow: /b|",
    ),
    "a new rule goes to the group that a name has to itself": (
        "UA a|UA b|Disallow: /a|UA b|Disallow: /b|",
        {"agents": "b", "disallow": "/c"},
        "UA a|UA b|Disallow: /a|UA b|Disallow: /b|Disallow: /c|",
    ),
    "a sitemap at the foot stays with the others": (
        "UA *|Allow: /|Sitemap: https://e.com/a|",
        {**GPT, "sitemaps": "https://e.com/b"},
        "UA *|Allow: /|Sitemap: https://e.com/a|Sitemap: https://e.com/b||UA GPTBot|Disallow: /|",
    ),
    "a sitemap joins the others": (
        "Sitemap: https://e.com/a|UA *|Allow: /|",
        {"sitemaps": ["https://e.com/a", "https://e.com/b"]},
        "Sitemap: https://e.com/a|Sitemap: https://e.com/b|UA *|Allow: /|",
    ),
    "a sitemap is removed by its URL, wherever it stands": (
        "Sitemap: https://e.com/a # old|UA *|Allow: /|sitemap: https://e.com/a|Sitemap: /a|",
        {"remove": ["https://e.com/a", "/a"]},
        "# old|UA *|Allow: /|Sitemap: /a|",
    ),
    "the blank line between two groups outlasts a sitemap": (
        "UA *|Allow: /|Sitemap: https://e.com/a||UA b|Allow: /|",
        {"remove": "https://e.com/a"},
        "UA *|Allow: /||UA b|Allow: /|",
    ),
    "odd Sitemap lines stay": ("Sitemap:|Sitemap: a\x0bb|", {"remove": "/"}, None),
    "a sitemap is replaced": (
        "UA *|Allow: /||Sitemap: https://e.com/a|",
        {"remove": "https://e.com/a", "sitemaps": "https://e.com/b"},
        "UA *|Allow: /||Sitemap: https://e.com/b|",
    ),
    "an Allow stays below its exception, for first-match crawlers": (
        "UA *|Disallow: /|Disallow: /a/secret|",
        {"allow": "/a"},
        "UA *|Disallow: /|Disallow: /a/secret|Allow: /a|",
    ),
    "it does so in a second group too": (
        "UA *|Disallow: /b|UA *|Disallow: /a/secret|Disallow: /|",
        {"allow": "/a"},
        "UA *|Disallow: /b|UA *|Disallow: /a/secret|Allow: /a|Disallow: /|",
    ),
    "the first sitemap goes last": (
        "UA *|Allow: /|",
        {**GPT, "sitemaps": "https://e.com/b"},
        "UA *|Allow: /||UA GPTBot|Disallow: /||Sitemap: https://e.com/b|",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_new_text(case):
    old, asked, new = CASES[case]
    for bom, end in product(["", "\ufeff"], ["\n", "\r\n", "\r"] if old else ["\n"]):
        before, after = (bom + text(lines).replace("\n", end) for lines in (old, new or old))
        result = edit(before, **asked)
        assert result.text == after
        assert bool(result.changes) == (after != before)
        again = edit(result.body, **asked)
        assert (again.body, again.changes) == (result.body, ())


def test_a_change_has_the_number_of_its_own_line():
    old = "# a|UA *|Content-Signal: search=yes|Disallow: /a|Disallow: /b|Disallow: /c/|Allow: /d|"
    asked = {"remove": "/a", "allow": "/c/x", "disallow": "/e", "signals": {"search": False}}
    assert edit(text(old), **asked).changes == (
        "line 3: changed to 'Content-Signal: search=no'",
        "line 4: removed 'Disallow: /a'",
        "line 4: added 'Allow: /c/x' for *",
        "line 8: added 'Disallow: /e' for *",
    )
    assert edit(text("UA GPTBot|UA b|Allow: /|UA c|"), block=["GPTBot", "CCBot"]).changes == (
        "line 1: removed 'User-agent: GPTBot'",
        "line 4: added an empty Disallow, so that this group does not join the next",
        "added a group for GPTBot and CCBot, with 'Disallow: /'",
    )


def test_blocking_training_bars_common_crawl_and_no_search_engine():
    rules = parse(edit("", block="ai-training").body)
    assert not rules.can_fetch("CCBot", "/")
    for crawler in select("search"):
        assert Site(rules, crawler.token).can_fetch("/") and rules.can_fetch(crawler.token, "/")


def test_a_rerun_for_what_is_missing_keeps_the_owners_exception():
    first = edit("", block="ai-training", unblock="CCBot").text
    owners = first.replace("Disallow: /", "Allow: /press/\nDisallow: /")
    rerun = edit(owners, block="ai-training", only_missing=True)
    assert rerun.text == owners + text("|UA CCBot|Disallow: /|")
    assert "/press/" not in edit(owners, block="ai-training").text


def test_each_rule_that_stops_applying_is_named():
    old = "UA *|Disallow: /shop/|Disallow: /*?|Disallow: /*.z|Disallow: /*session=|Disallow: /b|"
    assert edit(text(old), allow="/shop/").notes == (
        "for *, 'Disallow: /*?' stops applying where 'Allow: /shop/' wins, as at /shop/x?",
        "for *, 'Disallow: /*.z' stops applying where 'Allow: /shop/' wins, as at /shop/x.z",
        "'Disallow: /*session=' stays as an exception to 'Allow: /shop/'",
    )


def test_bytes_that_are_not_utf8_and_mixed_line_ends_stay():
    old = b"# caf\xe9\r\nuseragent : *\rDisallow: /\xe9\x0b1 \n\n\n"
    new = edit(old, agents="b", disallow="/x").body
    assert new == old + b"User-agent: b\nDisallow: /%E9%0B1\nDisallow: /x\n"


def test_a_copied_signal_or_licence_has_its_control_characters_escaped():
    new = edit(text("UA *|Content-Signal: a\x1b=no|License: /\x1b|Allow: /|"), **GPT).text
    assert new.endswith(text("UA GPTBot|Content-Signal: a%1B=no|License: /%1B|Disallow: /|"))


def test_the_first_delay_stays_first_when_a_group_is_split():
    old = text("UA a|UA GPTBot|Crawl-delay: 1|Allow: /|UA GPTBot|Crawl-delay: 2|Allow: /b|")
    assert parse(edit(old, **GPT).body).crawl_delay("GPTBot") == 1


@pytest.mark.parametrize(
    "asked", [{"block": "ai-training"}, {"agents": "Googlebot", "allow": "/b"}]
)
def test_a_carried_delay_does_not_fail_lint(asked):
    new = edit(text("UA *|Crawl-delay: 2|Disallow: /a|"), **asked).text
    assert [finding.name for finding in lint(new) if finding.severity != "note"] == []
    assert lint(new.replace("2", "3", 1), select=["crawl-delay-ignored"])


def test_unblock_undoes_block():
    old = text("# ours|UA *|Content-Signal: search=yes|Crawl-delay: 1|Disallow: /a|")
    assert edit(edit(old, block="ai-training").body, unblock="ai-training").text == old


def test_a_token_is_an_exception_to_a_purpose():
    rules = parse(edit("", block="ai-training", unblock="GPTBot").body)
    assert rules.can_fetch("GPTBot", "/") and not rules.can_fetch("ClaudeBot", "/")
    rules = parse(edit(text("UA *|Disallow: /"), unblock="search", block="Yeti").body)
    assert rules.can_fetch("Googlebot", "/") and not rules.can_fetch("Yeti", "/")


def test_a_signal_reaches_a_crawler_that_the_same_edit_names():
    rules = parse(edit("", **GPT, **NO_TRAINING).body)
    assert [preferences(rules, agent, "/").train for agent in ("GPTBot", "b")] == [False, False]


@pytest.mark.parametrize(
    ("old", "asked", "note"),
    [
        ("", {"block": "Googlebot"}, "Googlebot-Image, Googlebot-Video, Googlebot-News, Applebot"),
        ("", {"block": "msnbot"}, "msnbot also reaches the crawlers that fall back on it: bingbot"),
        ("UA msnbot|Disallow: /", {"unblock": "msnbot"}, "fall back on it: bingbot"),
        ("UA ChatGPT|Allow: /", {"block": "ChatGPT"}, "'ChatGPT' is no crawler's token"),
        ("", {"remove": "https://e.com/a"}, "no rule and no Sitemap line for https://e.com/a"),
        ("", {"block": "Bytespider"}, "Bytespider might ignore"),
        ("UA b|Allow: /|UA c|Disallow: /", {"block": "*"}, "so it does not bind b\n"),
        ("UA b|Allow: /|UA c|Disallow: /", {"disallow": "/a"}, "so it does not bind b\n"),
        ("UA *|Allow: /a/b", {"disallow": "/a"}, "'Allow: /a/b' stays as an exception"),
        (
            "UA *|" + "".join(f"Allow: /a{n}|" for n in range(9)),
            {"disallow": "/a"},
            "and 4 more stay as exceptions to 'Disallow: /a'",
        ),
        ("UA *|Allow: /a$", {"disallow": "/a"}, "'Allow: /a$' stays as an exception"),
        ("UA *|Content-Usage: train-ai=y", NO_TRAINING, "says the opposite of ai-train=no"),
        ("UA *|Content-Signal: /a ai-train=yes", NO_TRAINING, "says the opposite"),
        ("", {"signals": {"ai-index": False}}, "ai-index is not one of the known signals"),
        ("", {"signals": {"use": "refrence"}}, "refrence is not one of the known values of use"),
        ("UA *|Allow: /*.js", {"disallow": "/admin/"}, "'Allow: /*.js' stops applying"),
        (
            "UA b|Disallow: /|UA c|Disallow: /|",
            {"allow": "/a", "every_group": True},
            "for b and c, 'Disallow: /' stops applying",
        ),
        ("UA GPTBot|Allow: /", {**GPT, "only_missing": True}, "not blocked from every URL: GPTBot"),
        ("UA *|Disallow: /a", {"remove": "/a/"}, "there is no rule for /a/ for *"),
        ("UA *|Disallow: /a", {"remove": "/b", "every_group": True}, "no group has a rule for /b"),
        ("UA *|Disallow: /a|Disallow: /a/", {"remove": "/a/"}, "'Disallow: /a' still bars /a/"),
        ("UA *|Disallow: /a|UA B|Disallow: /a", {"remove": "/a"}, "a rule for /a stays for B"),
        ("UA b|Disallow: /", {"agents": "b", "remove": "/"}, "no rule binds b now"),
        ("UA b|Disallow: /", {"agents": "b", "allow": "/"}, "no rule binds b now"),
        ("UA *|Disallow: /a", {**GPT, "allow": "/blog/"}, "so it does not bind gptbot\n"),
        ("UA *|Disallow: /a", {"block": "*", "agents": "b", "allow": "/c"}, "does not bind b\n"),
        pytest.param("#" * 512_000, GPT, "over 500 KiB", id="large"),
    ],
)
def test_notes(old, asked, note):
    assert note in "".join(line + "\n" for line in edit(text(old), **asked).notes)


def test_no_note_without_cause():
    assert edit(text("UA *|Allow: /|UA bingbot|Allow: /"), block="msnbot").notes == ()
    assert edit(text("UA *|Allow: /"), disallow="/a", allow="/a/b").notes == ()
    assert edit(text("UA *|Allow: /"), signals={"use": "reference"}).notes == ()
    assert edit(text("UA *|Disallow: /a|Disallow: /a/b"), remove="/a").notes == ()
    assert edit(text("UA GPTBot|Disallow: /"), **GPT, only_missing=True).notes == ()
    assert edit(text("UA Googlebot|Disallow: /a|UA b|Disallow: /"), **EVERYWHERE).notes == ()


@pytest.mark.parametrize(
    ("body", "asked", "why"),
    [
        ("<!DOCTYPE html><p>Sorry", GPT, "HTML page"),
        ("User-agent: *".encode("utf-16"), GPT, "UTF-16"),
        ("User-agent: *".encode("utf-16-le"), GPT, "UTF-16"),
        (b"\x1f\x8b\x08\0\0\0", GPT, "binary"),
        pytest.param("#" * (2**21 + 1), GPT, "is over the size limit", id="too large"),
        pytest.param("#" * (2**21 - 5), GPT, "would be over the limit", id="nearly too large"),
        (text("UA *|Allow: /*"), {"disallow": "/a"}, r"'Allow: /\*' overrules it"),
        ("", {"disallow": "/robots.txt$"}, "matches no URL"),
        ("", {"disallow": "/a/../b"}, "matches no URL"),
        (text("UA *|Allow: /*|Disallow: /a$"), {"disallow": "/a"}, r"'Allow: /\*' overrules"),
        ("", {**GPT, "agents": "GPTBot", "allow": "/"}, "would not be blocked"),
        ("", {**FREE, "agents": "GPTBot", "disallow": "/"}, "would still be blocked"),
        (text("UA *|Content-Signal: / ai-train=yes"), NO_TRAINING, "would not hold"),
        (text("UA *|Content-Signal: ai-train=yes; search=no"), NO_TRAINING, "line 2 lacks a comma"),
        (text("Content-Signal: search=no ai-train=yes"), NO_TRAINING, "line 1 lacks a comma"),
        (text("UA *|Disallow:|UA b|Allow: /**"), EVERYWHERE, "no effect for b"),
        ("", {**GPT, "agents": "GPTBot", "remove": "/"}, "would not be blocked"),
        ("", {**GPT, "budget": 0}, "could not be proved"),
    ],
)
def test_refusals(body, asked, why):
    with pytest.raises(Refused, match=why):
        edit(body, **asked)


def test_a_proof_that_runs_out_midway_is_a_refusal(slow_machine):
    with pytest.raises(Refused, match="could not be proved"):
        edit("".join(f"User-agent: b{n}\nDisallow: /{n}\n" for n in range(300)), **GPT)


OLD = text("Host: h|UA *|Crawl-delay: 1|Content-Signal: search=yes|Disallow: /a|")
BLOCK = text("UA GPTBot|Crawl-delay: 1|Content-Signal: search=yes|Disallow: /|")


@pytest.mark.parametrize(
    ("wrong", "why"),
    [
        (OLD, "which agents"),
        (OLD.replace("Disallow: /a\n", "") + BLOCK, r"side effect for \*"),
        (OLD + BLOCK + "Allow: /*b$", "side effect for gptbot"),
        (OLD.replace("1", "2") + BLOCK, r"delay or the rate for \*"),
        (OLD + "Visit-time: 0100-0200\n" + BLOCK, r"delay or the rate for \*"),
        (OLD + BLOCK + "Request-rate: 1/5", "delay or the rate for gptbot"),
        (OLD + BLOCK.replace("yes", "no"), "signals or licences for gptbot"),
        ("Content-Usage: search=n\n" + OLD + BLOCK, "signals above"),
        (OLD + BLOCK + "Sitemap: https://e.com/s", "sitemaps"),
        (OLD.replace("Host: h", "") + BLOCK, "host"),
    ],
)
def test_the_proof_catches_a_wrong_text(monkeypatch, wrong, why):
    monkeypatch.setattr("robotrules._analysis.document.Document.text", lambda _: wrong)
    with pytest.raises(Refused, match=why):
        edit(OLD, **GPT)


def test_the_proof_catches_a_rule_that_was_not_removed(monkeypatch):
    monkeypatch.setattr("robotrules._analysis.document.Document.remove", lambda *_: None)
    with pytest.raises(Refused, match=r"'Disallow: /a/b' would still apply to \*"):
        edit(text("UA *|Disallow: /a|Disallow: /a/b"), remove="/a/b")


@pytest.mark.parametrize(
    ("asked", "why"),
    [
        ({}, "nothing to do"),
        ({"block": "ai-trainig"}, "no purpose"),
        ({"block": "a\nAllow: /"}, "line break"),
        ({"block": "GPTBot,CCBot"}, "one name"),
        ({"block": "GTPBot"}, "the nearest is GPTBot"),
        ({"unblock": "OpenAI"}, "no crawler's token"),
        ({"agents": "Goglebot", "allow": "/a"}, "the nearest is Googlebot"),
        ({"sitemaps": "https://e.com/a", "remove": "https://e.com/a"}, "both added and removed"),
        ({"block": "a#b"}, "one name"),
        ({"block": "python-requests/2.31 MyBot/1.0"}, "one name"),
        ({**GPT, **FREE}, "both blocked and unblocked"),
        ({"block": "search", "unblock": "search"}, "both blocked and unblocked"),
        ({**GPT, "agents": "b"}, "an agent needs"),
        ({"allow": "/a*", "disallow": "/%61"}, "both allowed and disallowed"),
        ({"disallow": "admin"}, "starts with /"),
        ({"disallow": ""}, "is empty"),
        ({"allow": "/a\u2028Disallow: /"}, "line break"),
        ({"sitemaps": "/sitemap.xml"}, "absolute URL"),
        ({"sitemaps": "https://https://e.com/s.xml"}, "absolute URL"),
        ({"allow": "/a", "remove": "/a*"}, "both added and removed"),
        ({"remove": " "}, "one rule"),
        ({**EVERYWHERE, "agents": "b"}, "cannot name crawlers"),
        ({**EVERYWHERE, **GPT}, "cannot name crawlers"),
        ({"every_group": True}, "nothing to do"),
        ({"disallow": "/a", "only_missing": True}, "which crawlers to block"),
        ({"signals": {"ai-train": "never"}}, "yes or no"),
        ({"signals": {"use": "full\nAllow: /"}}, "one word"),
        ({"signals": {"ai-training": False}}, "no signal"),
        ({"signals": {"ai-trian": False}}, "no signal"),
        ({"signals": {"a\nb": False}}, "no signal"),
        ({**GPT, "budget": float("nan")}, "budget"),
    ],
)
def test_bad_arguments(asked, why):
    with pytest.raises(ValueError, match=why):
        edit("", **asked)


def test_the_word_no_is_not_taken_for_true():
    with pytest.raises(TypeError, match="True or False"):
        edit("", signals={"ai-train": "no"})
