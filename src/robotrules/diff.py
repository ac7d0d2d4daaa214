"""What an edit to a robots.txt changes: proved over all paths, or listed for given URLs.

An agent that neither file names obeys the same groups as one that is compared: `*`, a name
that its own starts with, or a documented fallback. So comparing those covers every agent.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Final

from ._analysis import (
    BUDGET,
    CRAWLERS,
    TERM_KINDS,
    TRAINING_GROUP,
    Override,
    Prover,
    Site,
    TooComplexError,
    as_url,
    fallback_note,
    file_wide,
    find,
    overridden,
    overridden_by,
    require_one_url,
    usual_names,
)
from ._matching import ANY, MATCHING, Matcher, names_obeyed_by, refuse_one_url
from ._model import Decision, Rule
from ._parsing import Kind
from ._ruleset import RuleSet, require_rules, table_of
from ._util import escape_controls

__all__ = [
    "Change",
    "Diff",
    "Override",
    "RecordChange",
    "UrlChange",
    "diff",
    "diff_urls",
    "fallback_notes",
]

_MAX_CHANGES: Final = 100_000


@dataclass(frozen=True, slots=True)
class Change:
    """An example of the paths that one pair of rules decides in opposite ways.

    Attributes:
        agent: A name in lower case, or "*" for all other agents.
        path: The example. It may start with "//", so put an origin before it to ask again.
        before: The old file's decision on it.
        after: The new file's decision on it.
        overridden: The rules that stay in the file but stop applying where `after.rule` wins,
            other than those that decided before. They are listed with that rule's first change.
    """

    agent: str
    path: str
    before: Decision
    after: Decision
    overridden: tuple[Override, ...] = ()


@dataclass(frozen=True, slots=True)
class RecordChange:
    """A delay, sitemap or other setting that differs.

    Attributes:
        key: The line's key in lower case, such as "crawl-delay". The key "group" means that
            an agent which chooses its group in its own way gains or loses a group.
        agent: As in `Change`; None for what belongs to the whole file.
        before: The old value, or None if there was none.
        after: The new value, or None if there is none.
    """

    key: str
    agent: str | None
    before: object
    after: object


@dataclass(frozen=True, slots=True)
class Diff:
    """All that differs between two files.

    Attributes:
        changes: The verdicts that differ.
        record_changes: The settings that differ.
        complete: False if the work budget ran out. What is listed is true, but there may
            be more.
    """

    changes: tuple[Change, ...]
    record_changes: tuple[RecordChange, ...]
    complete: bool


@dataclass(frozen=True, slots=True)
class UrlChange:
    """A URL whose verdict differs.

    Attributes:
        agents: The agents for which it differs in this way, named as in `Change`.
        url: The URL as it was given.
        before: The old file's decision for the first of the agents.
        after: The new file's decision for the first of the agents.
        overridden: The rules that stay in the file but stop applying to the URL, other than
            `before.rule`.
    """

    agents: tuple[str, ...]
    url: str
    before: Decision
    after: Decision
    overridden: tuple[Override, ...] = ()


def diff(old: RuleSet, new: RuleSet, *, budget: float = BUDGET) -> Diff:
    """Compare two files for every agent and every path.

    A well-known crawler takes its documented fallback; `fallback_notes` says where.

    The result is also incomplete at 100,000 changes, and at two wildcard patterns that together
    have over 8,000 characters.

    If only one file is in the GOOGLE dialect, two differences are not listed. That dialect alone
    keeps an unnamed Googlebot-Foo out of Googlebot's group, and it alone tells "/%61" from "/a".

    Args:
        old: The parsed file before the edit.
        new: The parsed file after it.
        budget: The seconds of processor time after which the result is incomplete.
    """
    require_rules(old)
    require_rules(new)
    prover = Prover(budget)
    changes: list[Change] = []
    record_changes = list(_removed_and_added(Kind.SITEMAP, None, old.sitemaps, new.sitemaps))
    for kind in (Kind.HOST, Kind.CLEAN_PARAM, Kind.LICENSE):
        record_changes += _removed_and_added(kind, None, file_wide(old, kind), file_wide(new, kind))
    complete = True
    try:
        for agent in _agents_to_compare(old, new):
            sites = Site(old, agent), Site(new, agent)
            record_changes += _record_changes(prover, agent, *sites)
            for change in _verdict_changes(prover, agent, *sites):
                changes.append(change)
                if len(changes) >= _MAX_CHANGES:
                    raise TooComplexError
            if len(record_changes) >= _MAX_CHANGES:
                raise TooComplexError
        changes = list(_with_overrides(prover, old, new, changes))
    except TooComplexError:
        complete = False
    return Diff(tuple(changes), tuple(record_changes[:_MAX_CHANGES]), complete)


def diff_urls(old: RuleSet, new: RuleSet, urls: Iterable[str]) -> list[UrlChange]:
    """List those of a site's URLs whose verdict differs for some agent.

    Args:
        old: The parsed file before the edit.
        new: The parsed file after it.
        urls: Absolute URLs or paths. One that is repeated counts once.

    Raises:
        ValueError: A URL is malformed, or there is none.
    """
    require_rules(old)
    require_rules(new)
    urls = _checked_urls(old, new, urls)
    alike: dict[Hashable, list[str]] = {}  # the agents that obey the same groups in both files
    for agent in _agents_to_compare(old, new):
        if agent != TRAINING_GROUP:  # it has no effect on crawling
            alike.setdefault((Site(old, agent).groups, Site(new, agent).groups), []).append(agent)
    changes = []
    for agents in map(tuple, alike.values()):
        was, now = Site(old, agents[0]).matcher, Site(new, agents[0]).matcher
        if old.dialect is new.dialect and _rules_of(was) == _rules_of(now):
            continue
        for url in urls:
            if was.can_fetch(url) != now.can_fetch(url):
                before, after = was.decide(url), now.decide(url)
                shown = before.rule and before.rule.pattern
                lost = [each for each in overridden(before, after) if each.rule.pattern != shown]
                changes.append(UrlChange(agents, url, before, after, tuple(lost)))
    return changes


def fallback_notes(old: RuleSet, new: RuleSet, agents: Iterable[str]) -> list[str]:
    """Return a sentence for each agent that takes a documented fallback, or is misspelt.

    Args:
        old: The parsed file before the edit.
        new: The parsed file after it.
        agents: The agents to look at, such as those of the changes that were found.
    """
    notes = []
    for agent in dict.fromkeys(agents):
        before = fallback_note(old, agent)
        after = fallback_note(new, agent)
        if before and before == after:
            notes.append(f"In both files, {before}.")
            continue
        if before:
            notes.append(f"In the old file, {before}.")
        if after:
            notes.append(f"In the new file, {after}.")
    return notes


def _agents_to_compare(old: RuleSet, new: RuleSet) -> list[str]:
    names = dict.fromkeys([ANY, *table_of(old).lines_by_name, *table_of(new).lines_by_name])
    for crawler in CRAWLERS:
        fallback = (crawler.fallback or "").lower()
        # The name "googlebot" covers Googlebot-Image already. "msnbot" does not cover bingbot.
        if fallback and fallback in names and fallback not in names_obeyed_by(crawler.token):
            names[crawler.token.lower()] = None
    return [name for name in names if name]


def _verdict_changes(prover: Prover, agent: str, old: Site, new: Site) -> Iterator[Change]:
    """Yield one example for each pair of rules that disagree, confirmed by the matcher."""
    shown = set()
    for path in prover.disagreements(prover.ranking(old.matcher), prover.ranking(new.matcher)):
        prover.check_time()
        before, after = old.decide(as_url(path)), new.decide(as_url(path))
        if before.allowed == after.allowed:
            raise AssertionError(f"the matcher does not confirm a change at {path!r}")
        if (before.rule, after.rule) not in shown:
            shown.add((before.rule, after.rule))
            yield Change(agent, path, before, after)


def _record_changes(prover: Prover, agent: str, old: Site, new: Site) -> Iterator[RecordChange]:
    prover.check_time()
    yield from _setting_changes(agent, old, new)
    gains_or_loses = (old.group == agent) != (new.group == agent)
    # Even an empty training group states a preference.
    if gains_or_loses and (agent == TRAINING_GROUP or _group_matters(prover, agent, old, new)):
        yield RecordChange("group", agent, old.group, new.group)


def _group_matters(prover: Prover, agent: str, old: Site, new: Site) -> bool:
    """Tell whether a parser that knows no documented fallbacks would judge the edit otherwise.

    Such a parser, as `RuleSet.can_fetch` is, may choose other groups than the crawler does.
    """
    was, now = [Site(site.rules, usual_names(agent, site.rules.dialect)) for site in (old, new)]
    if find(agent) is None or (was.group, now.group) == (old.group, new.group):
        return False
    return any(
        any(_setting_changes(agent, *sites)) or any(_verdict_changes(prover, agent, *sites))
        for sites in ((was, now), (old, new))
    )


def _with_overrides(
    prover: Prover, old: RuleSet, new: RuleSet, changes: list[Change]
) -> Iterator[Change]:
    """Add to each agent's first change for a winning rule the further rules that it overrides."""
    shown: defaultdict[tuple[str, Rule | None], set[str]] = defaultdict(set)
    for change in changes:
        rule = change.before.rule
        shown[change.agent, change.after.rule].add(rule.pattern if rule else "")
    proved: dict[Hashable, tuple[Override, ...]] = {}
    for change in changes:
        winner = change.after.rule
        known = shown.pop((change.agent, winner), None)
        if winner and known:
            prover.check_time()
            was, now = Site(old, change.agent), Site(new, change.agent)
            key = was.groups, now.groups, winner
            if key not in proved:
                proved[key] = tuple(overridden_by(prover, was.matcher, now.matcher, winner, known))
            change = replace(change, overridden=proved[key])
        yield change


def _setting_changes(agent: str, old: Site, new: Site) -> Iterator[RecordChange]:
    was, now = old.matcher, new.matcher
    if was.crawl_delay != now.crawl_delay:
        yield RecordChange("crawl-delay", agent, was.crawl_delay, now.crawl_delay)
    if set(was.request_rates) != set(now.request_rates):
        before, after = was.request_rates or None, now.request_rates or None
        yield RecordChange("request-rate", agent, before, after)
    if was.visit_time != now.visit_time:
        yield RecordChange("visit-time", agent, was.visit_time, now.visit_time)
    for kind in TERM_KINDS:
        yield from _removed_and_added(kind, agent, old.terms.stated(kind), new.terms.stated(kind))


def _removed_and_added(
    kind: Kind, agent: str | None, old_values: Iterable[str], new_values: Iterable[str]
) -> Iterator[RecordChange]:
    before = set(map(escape_controls, old_values))
    after = set(map(escape_controls, new_values))
    for value in sorted(before - after):
        yield RecordChange(kind.value, agent, value, None)
    for value in sorted(after - before):
        yield RecordChange(kind.value, agent, None, value)


def _checked_urls(old: RuleSet, new: RuleSet, urls: Iterable[str]) -> list[str]:
    """Return the URLs without repeats. A malformed one is an error even if no rule differs."""
    refuse_one_url(urls)
    distinct = list(dict.fromkeys(urls))
    if not distinct:
        raise ValueError("there are no URLs to compare")
    for url in distinct:
        require_one_url(url)
        for rules in (old, new):
            MATCHING[rules.dialect].path_of(url)
    return distinct


def _rules_of(bot: Matcher) -> list[tuple[bool, str]]:
    return [(rule.allow, rule.pattern) for rule in bot.rules]
