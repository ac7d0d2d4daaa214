"""edit on generated and on real files, judged by `diff` and by asking about URLs."""

import re
from itertools import product

import pytest
from corpus import read_files
from hypothesis import given, settings
from hypothesis import strategies as st
from strategies import messy_files

from robotrules import Dialect, parse
from robotrules._analysis.body import diagnose
from robotrules._analysis.crawlers import CRAWLERS, select
from robotrules._analysis.site import Site
from robotrules.diff import diff
from robotrules.edit import Refused, edit
from robotrules.usage import preferences
from robotrules.verify import verify

fewer = settings(max_examples=settings().max_examples // 4)  # an example takes several proofs

TRAINERS = [crawler.token for crawler in select("ai-training")]
AGENTS = ["*", "GPTBot", "ClaudeBot", "Googlebot", "bingbot", "MyBot"]
PATTERNS = ["/", "/", "/*", "/a", "/a/", "/ab", "/b", "/*b", "/a$", "*a*b"]
URLS = ["/" + "".join(word) for n in range(4) for word in product("abz/", repeat=n)]
URLS = ["http://h" + path for path in URLS]

agent_lines = st.lists(
    st.sampled_from([*AGENTS, "gptbot/1.0", "Mozilla/5.0 (a, b)", ""]), min_size=1, max_size=2
).map(lambda names: "User-agent: " + ", ".join(names))
rule_lines = st.tuples(
    st.sampled_from(["Allow: ", "Disallow: "]), st.sampled_from([*PATTERNS, ""])
).map("".join)
other_lines = st.sampled_from(
    [
        *("", "", "# a comment", "junk", "Noindex: /a", "Host: h", "Sitemap: https://h/s"),
        *("Crawl-delay: 1", "Crawl-delay: 2", "Request-rate: 1/5", "Visit-time: 0100-0200"),
        *("Content-Signal: ai-train=yes", "Content-Signal: search=yes", "Content-Signal:"),
        *("Content-Signal: /a ai-input=no", "Content-Usage: search=n", "License: https://h/l"),
    ]
)
lines = st.tuples(
    st.one_of(agent_lines, rule_lines, other_lines),
    st.sampled_from(["", "", "", " # why"]),
    st.sampled_from(["\n", "\n", "\r\n"]),
).map("".join)
files = st.one_of(
    st.lists(lines, min_size=4, max_size=16).map(lambda found: "".join(found).encode()),
    st.tuples(messy_files, st.lists(lines, max_size=4), messy_files).map(
        lambda parts: b"User-agent: GPTBot\n" + parts[0] + "".join(parts[1]).encode() + parts[2]
    ),
)
some_agents = st.lists(st.sampled_from(AGENTS), min_size=1, max_size=2)


def verdicts(rules, agent):
    return list(map(rules.for_agent(agent).can_fetch, URLS))


def settings_of(rules, agent):
    bot = rules.for_agent(agent)
    uses = [preferences(rules, agent, url) for url in ("/", "/a")]
    signals = [
        {(s.label, s.value) for s in use.statements if s.source == "content-signal"} for use in uses
    ]
    return bot.crawl_delay, set(bot.request_rates), bot.visit_time, uses[0].licenses, signals


def comments(body):
    return sorted(re.findall(rb"#[^\r\n]*", body))


def keeps_other_lines(body, new):
    """Tell whether all lines outside the trainers' groups are there, in order, byte for byte."""
    rules = parse(body)
    theirs = set()
    for group in rules.groups:
        if any(token.lower() in ",".join(group.agents).lower() for token in TRAINERS):
            following = [other.line for other in rules.groups if other.line > group.line]
            theirs.update(range(group.line, min(following, default=len(body))))
    rest = iter(new.splitlines(keepends=True))
    numbered = enumerate(body.splitlines(keepends=True), 1)
    others = [line for number, line in numbered if number not in theirs]
    return all(any(kept.startswith(line) for kept in rest) for line in others)


def assert_true_line_numbers(body, result):
    for change in result.changes:
        found = re.match(r"line (\d+): (removed|added|changed to) '([\w-]+: ?[\w/*$=, ]*)'", change)
        if found:
            number, verb, quoted = found.groups()
            line = (body if verb == "removed" else result.body).splitlines()[int(number) - 1]
            assert quoted.partition(":")[2].strip().encode() in line
            assert verb != "added" or line == quoted.encode()


def edited(body, keeps=lambda old, new: True, **asked):
    """Edit, check what holds for every edit, and return both files parsed."""
    result = edit(body, **asked)
    new = result.body
    again = edit(new, **asked)
    assert (again.body, again.changes) == (new, ())
    assert comments(new) == comments(body)
    assert_true_line_numbers(body, result)
    assert keeps(body, new)
    return parse(body), parse(new)


def changed_agents(old, new):
    result = diff(old, new, budget=60)
    assert result.complete
    return {change.agent for change in (*result.changes, *result.record_changes)}


def with_followers(agents):
    followers = [c.token for c in CRAWLERS if c.fallback in agents]
    return {agent.lower() for agent in (*agents, *followers)}


@fewer
@given(files)
def test_block_ai_training(body):
    old, new = edited(body, keeps_other_lines, block="ai-training")
    assert changed_agents(old, new) <= {token.lower() for token in TRAINERS}
    for agent in ("GPTBot", "ClaudeBot", "Bytespider"):
        assert not any(verdicts(new, agent))
        assert settings_of(new, agent) == settings_of(old, agent)
    for agent in ("*", "Googlebot", "bingbot", "MyBot"):
        assert verdicts(new, agent) == verdicts(old, agent)
        assert settings_of(new, agent) == settings_of(old, agent)


@fewer
@given(files, some_agents)
def test_unblock(body, agents):
    old, new = edited(body, unblock=agents)
    assert changed_agents(old, new) <= with_followers(agents)
    for agent in agents:
        assert new.can_fetch(agent, "/z")
        # No agent gets into a place that both it and * were told to keep out of by name.
        rules = [*old.for_agent(agent).rules, *old.for_agent("*").rules]
        if not any(rule.allow for rule in rules) and not old.can_fetch(agent, "/z"):
            kept = {rule.pattern for rule in rules} & {"/a", "/ab", "/b"}
            assert not any(new.can_fetch(agent, path) for path in kept)


@fewer
@given(files, some_agents, st.booleans(), st.sampled_from(["/", "/a/b", "/abz", "/*zzb"]))
def test_a_rule_changes_only_what_it_matches(body, agents, allow, pattern):
    try:
        old, new = edited(body, agents=agents, **{("disallow", "allow")[allow]: pattern})
    except Refused as error:
        assert "overrules it" in str(error)
        return
    assert changed_agents(old, new) <= with_followers(agents)
    matching = verdicts(parse(f"User-agent: *\nAllow: {pattern}\nDisallow: /"), "a")
    for agent in agents:
        assert settings_of(new, agent) == settings_of(old, agent)
        assert new.can_fetch(agent, pattern.replace("*", "y") + "y") == allow
        for matches, was, now in zip(
            matching, verdicts(old, agent), verdicts(new, agent), strict=True
        ):
            assert was == now or (matches and now == allow)


plain_groups = st.tuples(agent_lines, st.lists(rule_lines, min_size=1, max_size=5).map("\n".join))
plain_files = st.lists(plain_groups.map("\n".join), min_size=1, max_size=3).map("\n".join)
small_edits = st.sampled_from(
    [
        *(
            {"allow": "/a"},
            {"allow": "/a", "agents": "MyBot"},
            {"allow": "/a", "every_group": True},
        ),
        *({"allow": "/"}, {"disallow": "/a/b"}, {"block": "GPTBot"}, {"signals": {"search": True}}),
    ]
)


@given(plain_files, small_edits)
def test_first_match_crawlers_get_no_url_that_stays_barred(body, asked):
    # To allow a path also removes its Disallow, which uncovers whatever stands below that line.
    body = re.sub(rf"(?m)^Disallow: {asked.get('allow')}\*?$", "Disallow: /z", body)
    try:
        new = edit(body, **asked).body
    except Refused as error:
        assert "overrules it" in str(error)
        return
    before, after = (parse(text, dialect=Dialect.FIRST_MATCH) for text in (body, new))
    for agent in AGENTS:
        columns = [verdicts(rules, agent) for rules in (before, after, parse(new))]
        assert (False, True, False) not in zip(*columns, strict=True)


def rules_of(rules, agent):
    """An agent's rules, less those for the pattern /a, as a file of their own."""
    kept = [str(rule) for rule in rules.for_agent(agent).rules if rule.pattern not in ("/a", "/a*")]
    return "\n".join(["User-agent: *", *kept, ""])


@fewer
@given(files, st.none() | some_agents)
def test_a_removal_leaves_what_the_other_rules_say(body, agents):
    old, new = edited(body, remove="/a", agents=agents or (), every_group=not agents)
    for agent in AGENTS:
        expected = verdicts(old, agent)
        if not agents or agent in agents or ("*" in agents and obeys_star(old, agent)):
            expected = verdicts(parse(rules_of(old, agent)), agent)
        assert verdicts(new, agent) == expected
        assert settings_of(new, agent) == settings_of(old, agent)


def obeys_star(rules, agent):
    return Site(rules, agent).group == "*"


@fewer
@given(files, st.sampled_from(["Allow", "Disallow"]))
def test_a_rule_for_every_group_is_as_if_each_agent_had_it(body, key):
    try:
        old, new = edited(body, every_group=True, **{key.lower(): "/a"})
    except Refused as error:
        assert "overrules it" in str(error)
        return
    for agent in AGENTS:
        assert verdicts(new, agent) == verdicts(parse(f"{rules_of(old, agent)}{key}: /a"), agent)
        assert settings_of(new, agent) == settings_of(old, agent)


@fewer
@given(files)
def test_only_missing_changes_no_line_and_no_crawler_that_is_named(body):
    old, new = edited(body, block=["GPTBot", "ClaudeBot"], only_missing=True)
    rest = iter(edit(body, block=["GPTBot", "ClaudeBot"], only_missing=True).body.splitlines())
    assert all(line in rest for line in body.splitlines())
    for agent in ("GPTBot", "ClaudeBot"):
        is_named = Site(old, agent).group == agent.lower()
        assert verdicts(new, agent) == (verdicts(old, agent) if is_named else [False] * len(URLS))


@fewer
@given(st.lists(lines, max_size=4), st.lists(st.lists(lines, max_size=3), min_size=3, max_size=3))
def test_crawlers_unblocked_together_get_what_each_would_get_alone(star, extras):
    agents = ["GPTBot", "ClaudeBot", "MyBot", "Slurp"]
    body = "".join(["User-agent: *\nDisallow: /\nDisallow: /b\n", *star])
    for agent, extra in zip(agents, extras, strict=False):
        body += "".join([f"User-agent: {agent}\nDisallow: /\n", *extra])
    _, together = edited(body.encode(), unblock=agents)
    for agent in agents:
        alone = parse(edit(body, unblock=agent).body)
        assert verdicts(together, agent) == verdicts(alone, agent)
        assert settings_of(together, agent) == settings_of(alone, agent)


@fewer
@given(files, st.lists(st.sampled_from(AGENTS[1:]), max_size=2))
def test_a_signal_changes_only_its_label(body, agents):
    old, new = edited(body, agents=agents, signals={"ai-train": False})
    assert diff(old, new).changes == ()
    for agent in AGENTS:
        *pace, signals = settings_of(old, agent)
        if agent in agents or not agents:
            signals = [found - {("ai-train", "yes")} | {("ai-train", "no")} for found in signals]
        assert settings_of(new, agent) == (*pace, signals)


@fewer
@given(
    files,
    st.fixed_dictionaries(
        {"sitemaps": st.just("https://h/new")},
        optional={
            "block": some_agents,
            "unblock": some_agents,
            "agents": some_agents,
            "allow": st.sampled_from(PATTERNS),
            "disallow": st.sampled_from(PATTERNS),
            "remove": st.sampled_from(PATTERNS),
            "signals": st.just({"ai-train": False, "search": True, "use": "full"}),
        },
    ),
)
def test_any_mixture_is_made_or_contradicts_itself(body, asked):
    try:
        edit(body, **asked)
    except ValueError as error:
        clash = "both|an agent needs|overrules|(not|still) be blocked"
        if asked.keys() & {"block", "unblock"}:
            clash += "|still apply"  # they can bring back a rule that is to be removed
        assert re.search(clash, str(error))
        assert asked.keys() & {"agents", "allow", "disallow", "remove"} or "both" in str(error)
        return
    _, new = edited(body, **asked)
    assert "https://h/new" in new.sitemaps


@pytest.mark.parametrize("archive", ["real-files.zip", "recent-files.zip"])
def test_block_ai_training_on_real_files(data, archive):
    done = 0
    for name, body in read_files(data / archive).items():
        if diagnose(body, parse(body)):
            with pytest.raises(Refused, match=r"HTML|UTF-16"):
                edit(body, block="ai-training")
            continue
        result = edit(body, block="ai-training")
        old, new = parse(body), parse(result.body)
        assert edit(result.body, block="ai-training").body == result.body, name
        assert comments(result.body) == comments(body), name
        assert keeps_other_lines(body, result.body), name
        assert verify(new, "blocked ai-training /*"), name
        assert not any(Site(new, token).can_fetch("/") for token in TRAINERS), name
        assert changed_agents(old, new) <= {token.lower() for token in TRAINERS}, name
        old, new = (parse(text, dialect=Dialect.GOOGLE) for text in (body, result.body))
        for agent in ("Googlebot", "bingbot", "*"):
            assert patterns(old, agent) == patterns(new, agent), name
        done += 1
    assert done > 500


@pytest.mark.parametrize("archive", ["real-files.zip", "recent-files.zip"])
def test_rules_for_every_group_and_unblocking_on_real_files(data, archive):
    files = read_files(data / archive)
    for name, body in files.items():
        if diagnose(body, parse(body)):
            continue
        path = "/a-folder-whose-name-is-longer-than-any-pattern-with-a-star/"
        barred = edit(body, disallow=path, every_group=True).body
        assert verify(parse(barred), f"blocked * {path}"), name
        again = edit(barred, remove=path, every_group=True).body
        assert diff(parse(body), parse(again)).changes == (), name
        opened = parse(edit(body, unblock="search").body)
        assert all(Site(opened, c.token).can_fetch(path) for c in select("search")), name
    assert len(files) > 500


def patterns(rules, agent):
    return {(rule.allow, rule.pattern) for rule in rules.for_agent(agent).rules if rule.pattern}
