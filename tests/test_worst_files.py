"""The worst files give the right answers, and hold no more memory than is promised."""

import gc
import tracemalloc

import pytest
from worst_files import PATHS, WORST

from robotrules import parse
from robotrules._ruleset import memory_bound

pytestmark = pytest.mark.usefixtures("no_scans")


def matches(pattern, path):
    """The plainest search there is. No pattern of these files has an anchor."""
    head, *pieces = pattern.split("*")
    at = len(head)
    for piece in pieces:
        at = path.find(piece, at)
        if at < 0:
            return False
        at += len(piece)
    return path.startswith(head)


@pytest.mark.parametrize("name", [name for name in WORST if name != "random bytes"])
def test_the_answers(name):
    bot = parse(WORST[name](50_000)).for_agent("b1")
    for path in PATHS[:2]:
        found = [rule for rule in bot.rules if matches(rule.pattern, path)]
        found.sort(key=lambda rule: (len(rule.pattern), rule.allow), reverse=True)
        decision = bot.decide(path)
        assert [rule for rule in (decision.rule, *decision.overruled) if rule] == found
        assert bot.can_fetch(path) is (not found or found[0].allow)


def held(body, agents):
    gc.freeze()  # so that the collection below has only our objects to look at
    tracemalloc.start()
    rules = parse(body)
    for agent in agents:
        rules.can_fetch(agent, "/")
    gc.collect()
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    gc.unfreeze()
    return size


@pytest.mark.parametrize("name", WORST)
def test_the_estimate_of_memory_is_an_upper_bound(name):
    body = WORST[name](20_000)
    assert held(body, ["b1"]) <= memory_bound(parse(body))


def test_agents_share_one_copy_of_a_large_group():
    body = WORST["agents with a shared and an own group"](50_000)
    assert held(body, [f"b{n}" for n in range(30)]) < 1.3 * held(body, ["b0"])


def test_indexes_do_not_pile_up_when_each_agent_has_other_groups():
    agents = [f"b{n}" for n in range(30)]
    body = "".join(f"User-agent: {agent}, x\nDisallow: /{agent}\n" for agent in agents)
    body += f"User-agent: {', '.join(agents)}\n" + "".join(f"Disallow: /{n}\n" for n in range(3000))
    assert held(body, agents) < 4 * held(body, agents[:1])
    rules = parse(body)
    for agent in agents * 2:
        assert [rules.can_fetch(agent, path) for path in (f"/{agent}", "/7", "/b")] == [0, 0, 1]
