"""Who may crawl a site, and what the site says about AI use.

Access is proved over all paths, not probed. Each call has one work budget, and raises
`TooComplexError` rather than guess.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

from ._analysis import (
    CRAWLERS,
    PURPOSES,
    TRAINING_GROUP,
    Crawler,
    Prover,
    Site,
    TooComplexError,
    fallback_note,
    globs_of,
    refuse_near_miss,
    select_all,
)
from ._matching import ANY, END, Agent, Matcher, groups_of
from ._ruleset import RuleSet, require_rules, table_of

__all__ = [
    "CRAWLERS",
    "PURPOSES",
    "Access",
    "Crawler",
    "CrawlerAccess",
    "Signal",
    "TooComplexError",
    "access",
    "audit",
    "fallback_note",
    "signals",
]


class Access(StrEnum):
    """How much of a site an agent may fetch: all, some or none of it, /robots.txt aside."""

    OPEN = "open"
    PARTIAL = "partial"
    BLOCKED = "blocked"


@dataclass(frozen=True, slots=True)
class CrawlerAccess:
    """One row of an audit.

    Attributes:
        crawler: The crawler's entry in the table.
        access: How much of the site it may fetch.
        group: The group name that it obeys: its own, its fallback's, "*" or None.
    """

    crawler: Crawler
    access: Access
    group: str | None


@dataclass(frozen=True, slots=True)
class Signal:
    """One statement for or against a use of the site's content.

    Attributes:
        use: "train", "search" or "ai_input".
        allowed: True for yes and False for no.
        path: The pattern of the paths that it is about; "/" for the whole site.
        line: The number of its line, from 1.
        agents: The agents that it applies to. "*" stands for those that have no group. In a
            signal from the `__usage_ai-training` group, it stands for all agents.
    """

    use: str
    allowed: bool
    path: str
    line: int
    agents: tuple[str, ...] = (ANY,)


def access(rules: RuleSet, agent: Agent) -> Access:
    """Tell whether an agent may fetch all paths, some or none.

    Args:
        rules: The parsed file.
        agent: As for `RuleSet.for_agent`, but a token in `CRAWLERS` takes its documented
            fallback.

    Raises:
        ValueError: The agent is a near miss of a known crawler, and has no group in the file.
        TooComplexError: The answer was not proved in 4 seconds of processor time.
    """
    require_rules(rules)
    refuse_near_miss(agent, [rules])
    return _prove_access(Prover(), Site(rules, agent).matcher)


def audit(rules: RuleSet, agents: str | Iterable[str] | None = None) -> list[CrawlerAccess]:
    """Return the access of well-known crawlers, each with its documented fallback.

    Args:
        rules: The parsed file.
        agents: Tokens, or purposes such as "ai-training". By default, all of `CRAWLERS`.

    Raises:
        ValueError: An agent is no crawler, or is a near miss of a purpose or of a crawler.
        TooComplexError: The answers were not proved in 4 seconds of processor time.
    """
    require_rules(rules)
    crawlers = CRAWLERS
    if agents is not None:
        crawlers = select_all(agents, files=[rules])
        if TRAINING_GROUP in [crawler.token.lower() for crawler in crawlers]:
            raise ValueError(f"{TRAINING_GROUP} is no crawler; it is among the AI-use signals")
    prover = Prover()
    proved: dict[str | None, Access] = {}
    rows = []
    for crawler in crawlers:
        site = Site(rules, crawler.token)
        if site.group not in proved:
            proved[site.group] = _prove_access(prover, site.matcher)
        rows.append(CrawlerAccess(crawler, proved[site.group], site.group))
    return rows


def signals(rules: RuleSet, agents: str | Iterable[str] | None = None) -> list[Signal]:
    """List a file's statements about AI use, in file order.

    They come from Content-Signal, Content-Usage and the `__usage_ai-training` group. Unknown
    labels and values are left out. `usage.preferences` combines them for one URL.

    Args:
        rules: The parsed file.
        agents: Tokens or purposes; only what reaches one of them is listed. By default, all.

    Raises:
        TooComplexError: The list was not made in 4 seconds of processor time.
    """
    require_rules(rules)
    if agents is None:
        names = list(dict.fromkeys([ANY, *table_of(rules).lines_by_name]))
    else:
        names = [crawler.token for crawler in select_all(agents, files=[rules])]
    prover = Prover()
    reached: dict[Signal, list[str]] = {}
    for name in names:
        prover.check_time()
        if name and name != TRAINING_GROUP:
            for signal in dict.fromkeys(_signals_for(rules, name)):
                reached.setdefault(signal, []).append(name)
    found = [replace(signal, agents=tuple(who)) for signal, who in reached.items()]
    found += _training_signals(rules)
    return sorted(found, key=lambda signal: signal.line)


def _prove_access(prover: Prover, bot: Matcher) -> Access:
    ranking = prover.ranking(bot, exempt=False)
    if prover.example(ranking, allowed=False) is None:
        return Access.OPEN
    if prover.example(ranking, allowed=True) is None:
        return Access.BLOCKED
    return Access.PARTIAL


def _signals_for(rules: RuleSet, name: str) -> Iterator[Signal]:
    for _, record, pattern, statements in Site(rules, name).terms.lines:
        path = pattern.replace(END, "$") or "/"
        for statement in statements:
            if statement.use is not None and statement.allowed is not None:
                yield Signal(statement.use, statement.allowed, path, record.line)


def _training_signals(rules: RuleSet) -> Iterator[Signal]:
    """Read the `__usage_ai-training` group: Disallow says no, and Allow or no rule says yes."""
    bot = Site(rules, TRAINING_GROUP).matcher
    chosen = groups_of(bot)
    if not chosen.groups:
        return
    if not any("/" in globs_of(pattern) for _, pattern in chosen.weighed_patterns()):
        yield Signal("train", True, "/", chosen.groups[0].unpack().line)
    for rule in bot.rules:
        if rule.pattern.startswith(("/", "*")):  # any other pattern matches nothing
            yield Signal("train", rule.allow, rule.pattern, rule.line)
