"""What may this crawler do at this site, and why?

Every tool that reports on a crawler asks a `Site`, so no two of them can disagree. A token in
the crawler table chooses its group as its operator documents; any other agent as in the core.
"""

from collections.abc import Hashable
from functools import cache, cached_property
from typing import Final, Protocol

from .._matching import (
    ANY,
    MATCHING,
    Agent,
    Matcher,
    agent_for,
    groups_of,
    names_obeyed_by,
    require_agent,
)
from .._model import Decision, Dialect, Reason
from .._ruleset import RuleSet, matcher_of, table_of
from .._util import excerpt
from .crawlers import TRAINING_GROUP, find, why_no_token
from .terms import Preferences, Terms

# Each of Yandex's many robots, in the table or not, obeys this group if it has none of its own.
_YANDEX: Final = "yandex"


class Fetched(Protocol):
    """How a request for robots.txt went. `fetch.Outcome` is one."""

    @property
    def rules(self) -> RuleSet: ...

    @property
    def reason(self) -> Reason | None: ...

    def decide(self, agent: Agent, url: str) -> Decision: ...


class Site:
    """A site as one crawler sees it. It is cheap to make: each part is worked out when asked for.

    Args:
        source: The site's file, or the outcome of fetching it.
        agent: A token, a User-Agent header, or a tuple of tokens.

    Attributes:
        rules: The file, or the rules that stand in for one.
        response: The outcome of the fetch, if the site was made from one.
        group: The group name that the crawler obeys, or None if it has no group.
    """

    def __init__(self, source: RuleSet | Fetched, agent: Agent) -> None:
        self.agent = agent
        self.response: Fetched | None = None
        self._status: Fetched | None = None
        """The response, if there is no file and its status decides for all crawlers."""
        if not isinstance(source, RuleSet):
            self.response = source
            if source.reason:
                self._status = source
            source = source.rules
        self.rules: RuleSet = source
        names = group_names(agent, source.dialect)
        has_group = table_of(source).lines_by_name.__contains__
        self.group = next(filter(has_group, (ANY,) if self._status else names), None)

    @cached_property
    def matcher(self) -> Matcher:
        """The rules and the pace of the crawler's group."""
        return matcher_of(self.rules, self.group)

    @cached_property
    def terms(self) -> Terms:
        """The statements about AI use that apply to the crawler."""
        return Terms(self.rules, self.matcher)

    @property
    def groups(self) -> Hashable:
        """A key that is equal for the crawlers that obey the same groups."""
        return groups_of(self.matcher).groups

    def can_fetch(self, url: str) -> bool:
        return self.matcher.can_fetch(url)

    def decide(self, url: str) -> Decision:
        """Give the verdict for a URL, with the rule or the response behind it."""
        if self._status:
            return self._status.decide(self.agent, url)
        return self.matcher.decide(url)

    def preferences(self, url: str) -> Preferences:
        """Return what the file tells the crawler about AI use of a URL."""
        return self.terms.preferences(url)

    @property
    def is_silent_on_use(self) -> bool:
        """True if no URL has a statement about AI use."""
        return self.terms.silent

    @property
    def note(self) -> str | None:
        """What is unusual about the way in which the crawler got its group, or None."""
        if self._status or not isinstance(self.agent, str):
            return None
        crawler = find(self.agent)
        name = names_obeyed_by(self.agent)[0]
        who = crawler.token if crawler else excerpt(self.agent)
        fallback = (crawler.fallback or "").lower() if crawler else _YANDEX
        if fallback and self.group == fallback != name:
            return f"{who} has no group, so it obeys its documented fallback, {fallback}"
        has_star = ANY in table_of(self.rules).lines_by_name
        if crawler and crawler.ignores_star and self.group is None and has_star:
            return f"{who} has no group, and is documented to ignore the * group"
        # The file has this very name, but it is a mistake there too: no crawler obeys the group.
        problem = self.group == name and why_no_token(name)
        return f"'{who}' {problem}" if problem else None


def group_names(agent: Agent, dialect: Dialect = Dialect.STANDARD) -> tuple[str, ...]:
    """Return the group names that a crawler tries, best first. It obeys the first that exists."""
    require_agent(agent)
    if isinstance(agent, tuple):
        return usual_names(agent, dialect)
    if agent.lower() == TRAINING_GROUP:
        return (TRAINING_GROUP,)
    crawler = find(agent)
    if crawler:
        return _documented_names(crawler.token, dialect)
    names = usual_names(agent, dialect)
    if names[0].startswith(_YANDEX) and _YANDEX not in names:
        return (*names[:-1], _YANDEX, ANY)
    return names


def usual_names(agent: Agent, dialect: Dialect = Dialect.STANDARD) -> tuple[str, ...]:
    """Return those names as `RuleSet.can_fetch` tries them, which knows no crawler table."""
    return (*MATCHING[dialect].names_obeyed_by(agent_for(agent, dialect)), ANY)


def fallback_note(rules: RuleSet, token: str) -> str | None:
    """Say how a crawler's documented way of choosing a group decided, or None if it did not.

    Args:
        rules: The parsed file.
        token: The crawler's token.
    """
    return Site(rules, token).note


@cache
def _documented_names(token: str, dialect: Dialect) -> tuple[str, ...]:
    """The crawler's own name, then its documented fallback, then `*` unless it ignores that."""
    crawler = find(token)
    assert crawler
    names = usual_names(crawler.tokens, dialect)
    return names[:-1] if crawler.ignores_star else names
