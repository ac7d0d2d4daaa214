"""What an edit to a robots.txt changes: proved over all paths, or listed for given URLs.

An agent that neither file names obeys the same groups as one that is compared: `*`, a name
that its own starts with, or a documented fallback. So comparing those covers every agent.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Final, NamedTuple

from ._analysis import (
    BUDGET,
    CRAWLERS,
    TRAINING_GROUP,
    Override,
    Overrides,
    Prover,
    Ranking,
    Site,
    TooComplexError,
    as_url,
    fallback_note,
    file_wide,
    find,
    overridden,
    require_budget,
    require_one_url,
    stated_for,
)
from ._matching import ANY, MATCHING, Matcher, groups_of, names_obeyed_by, refuse_one_url
from ._model import Decision, Rule
from ._parsing import Kind
from ._ruleset import RuleSet, contents_of, require_rules, table_of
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
_FILE_KINDS: Final = (Kind.HOST, Kind.CLEAN_PARAM, Kind.LICENSE)
_PACE_KINDS: Final = (Kind.CRAWL_DELAY, Kind.REQUEST_RATE, Kind.VISIT_TIME)
_USAGE_KINDS: Final = (Kind.CONTENT_USAGE, Kind.CONTENT_SIGNAL, Kind.LICENSE)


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
    require_budget(budget)
    changes: list[Change] = []
    comparison = _Comparison(old, new, Prover(budget))
    record_changes = list(comparison.file_changes())
    complete = True
    try:
        for difference in comparison.differences():
            if isinstance(difference, Change):
                changes.append(difference)
            else:
                record_changes.append(difference)
            if max(len(changes), len(record_changes)) >= _MAX_CHANGES:
                complete = False
                break
        changes = list(comparison.with_overrides(changes))
    except TooComplexError:
        complete = False
    return Diff(tuple(changes), tuple(record_changes), complete)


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
    changes = []
    for agents in _agents_by_groups(old, new):
        pair = _matchers_for(old, new, agents[0])
        if old.dialect is new.dialect and _rules_of(pair.old) == _rules_of(pair.new):
            continue
        for url in urls:
            if pair.old.can_fetch(url) != pair.new.can_fetch(url):
                before, after = pair.old.decide(url), pair.new.decide(url)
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


class _MatcherPair(NamedTuple):
    """One agent's matcher for each file."""

    old: Matcher
    new: Matcher

    def group_names(self) -> tuple[str | None, str | None]:
        return groups_of(self.old).name, groups_of(self.new).name


def _matchers_for(old: RuleSet, new: RuleSet, agent: str) -> _MatcherPair:
    return _MatcherPair(Site(old, agent).matcher, Site(new, agent).matcher)


def _agents_to_compare(old: RuleSet, new: RuleSet) -> list[str]:
    names = dict.fromkeys([ANY, *table_of(old).lines_by_name, *table_of(new).lines_by_name])
    for crawler in CRAWLERS:
        fallback = (crawler.fallback or "").lower()
        # The name "googlebot" covers Googlebot-Image already. "msnbot" does not cover bingbot.
        if fallback and fallback in names and fallback not in names_obeyed_by(crawler.token):
            names[crawler.token.lower()] = None
    return [name for name in names if name]


class _Comparison:
    """Finds what differs for each agent, within the prover's budget."""

    def __init__(self, old: RuleSet, new: RuleSet, prover: Prover) -> None:
        self._old = old
        self._new = new
        self._prover = prover
        self._kinds = {kind for rules in (old, new) for kind, _ in contents_of(rules).all_records()}
        # Agents that obey the same groups share one proof.
        self._examples: dict[tuple[Ranking, Ranking], list[str]] = {}

    def file_changes(self) -> Iterator[RecordChange]:
        old, new = self._old, self._new
        yield from _removed_and_added(Kind.SITEMAP, None, old.sitemaps, new.sitemaps)
        for kind in filter(self._kinds.__contains__, _FILE_KINDS):
            yield from _removed_and_added(kind, None, file_wide(old, kind), file_wide(new, kind))

    def differences(self) -> Iterator[Change | RecordChange]:
        for agent in _agents_to_compare(self._old, self._new):
            pair = _matchers_for(self._old, self._new, agent)
            yield from self._between(agent, pair)
            if self._choice_of_group_matters(agent, pair):
                yield RecordChange("group", agent, *pair.group_names())

    def with_overrides(self, changes: list[Change]) -> Iterator[Change]:
        """Add to the first change of each winning rule the further rules that it overrides."""
        proved: dict[Hashable, dict[Rule | None, tuple[Override, ...]]] = {}
        for agent, group in groupby(changes, lambda change: change.agent):
            own = list(group)
            pair = _matchers_for(self._old, self._new, agent)
            rankings = tuple(map(self._prover.ranking, pair))
            if rankings not in proved:
                proved[rankings] = self._overrides_by_winner(pair, own)
            pending = dict(proved[rankings])
            for change in own:
                yield replace(change, overridden=pending.pop(change.after.rule, ()))

    def _overrides_by_winner(
        self, pair: _MatcherPair, changes: list[Change]
    ) -> dict[Rule | None, tuple[Override, ...]]:
        shown: defaultdict[Rule | None, set[str]] = defaultdict(set)
        for change in changes:
            if change.before.rule:
                shown[change.after.rule].add(change.before.rule.pattern)
        winners = {change.after.rule for change in changes if change.after.rule}
        overrides = Overrides(self._prover, *pair)
        return {rule: tuple(overrides.by(rule, known=shown[rule])) for rule in winners}

    def _between(self, agent: str, pair: _MatcherPair) -> Iterator[Change | RecordChange]:
        self._prover.check_time()
        if not self._kinds.isdisjoint(_PACE_KINDS):
            yield from _pace_changes(agent, pair)
        if not self._kinds.isdisjoint(_USAGE_KINDS):
            yield from self._usage_changes(agent, pair)
        yield from self._verdict_changes(agent, pair)

    def _verdict_changes(self, agent: str, pair: _MatcherPair) -> Iterator[Change]:
        """Yield one example for each pair of rules that disagree, confirmed by the matcher."""
        rankings = self._prover.ranking(pair.old), self._prover.ranking(pair.new)
        paths: Iterable[str] | None = self._examples.get(rankings)
        if paths is None:
            paths = self._prover.disagreements(*rankings)
        path_by_rules = {}
        for path in paths:
            self._prover.check_time()
            before = pair.old.decide(as_url(path))
            after = pair.new.decide(as_url(path))
            if before.allowed == after.allowed:
                raise AssertionError(f"the matcher does not confirm a change at {path!r}")
            if (before.rule, after.rule) not in path_by_rules:
                path_by_rules[before.rule, after.rule] = path
                yield Change(agent, path, before, after)
        self._examples[rankings] = list(path_by_rules.values())

    def _usage_changes(self, agent: str, pair: _MatcherPair) -> Iterator[RecordChange]:
        before = stated_for(self._old, pair.old)
        after = stated_for(self._new, pair.new)
        for kind in _USAGE_KINDS:
            yield from _removed_and_added(kind, agent, before.get(kind, ()), after.get(kind, ()))

    def _choice_of_group_matters(self, agent: str, pair: _MatcherPair) -> bool:
        """Tell whether an agent gains or loses its own group, in a way that must be reported.

        A parser that knows no documented fallbacks, such as `RuleSet.can_fetch`, may choose
        other groups than the crawler does. A change that only such a parser sees counts too.
        """
        before, after = pair.group_names()
        if (before == agent) == (after == agent):
            return False
        if agent == TRAINING_GROUP:
            return True  # even an empty one states a preference
        if find(agent) is None:
            return False
        usual = _MatcherPair(self._old.for_agent(agent), self._new.for_agent(agent))
        if usual.group_names() == (before, after):
            return False
        return any(self._between(agent, usual)) or any(self._between(agent, pair))


def _pace_changes(agent: str, pair: _MatcherPair) -> Iterator[RecordChange]:
    old, new = pair
    if old.crawl_delay != new.crawl_delay:
        yield RecordChange("crawl-delay", agent, old.crawl_delay, new.crawl_delay)
    if set(old.request_rates) != set(new.request_rates):
        before, after = old.request_rates or None, new.request_rates or None
        yield RecordChange("request-rate", agent, before, after)
    if old.visit_time != new.visit_time:
        yield RecordChange("visit-time", agent, old.visit_time, new.visit_time)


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


def _agents_by_groups(old: RuleSet, new: RuleSet) -> list[tuple[str, ...]]:
    """Put together the crawlers that obey the same groups as each other in both files."""
    alike: dict[Hashable, list[str]] = {}
    for agent in _agents_to_compare(old, new):
        if agent != TRAINING_GROUP:  # it has no effect on crawling
            pair = _matchers_for(old, new, agent)
            key = groups_of(pair.old).groups, groups_of(pair.new).groups
            alike.setdefault(key, []).append(agent)
    return [tuple(agents) for agents in alike.values()]


def _rules_of(bot: Matcher) -> list[tuple[bool, str]]:
    return [(rule.allow, rule.pattern) for rule in bot.rules]
