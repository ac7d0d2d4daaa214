"""What the caller asks of `edit`, checked, and with purposes spelt out as crawlers."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Final

from .._analysis import LABELS, PURPOSES, TRAINING_GROUP, Site, check_agent, select
from .._matching import ANY, names_on_line
from .._parsing import Kind
from .._ruleset import RuleSet, table_of
from .._util import excerpt
from ._outline import GroupEntry, path_key

TokensByName = dict[str, str]
"""Crawlers' tokens, by the name that each gives on a User-agent line."""

SIGNALS: Final = tuple(LABELS[Kind.CONTENT_SIGNAL])

_is_word: Final = re.compile("[a-z][a-z0-9_-]*").fullmatch


@dataclass
class EditOptions:
    """The arguments of `edit`, for the file `old`.

    Attributes:
        agents: The crawlers that `rules`, `removals` and `signals` are for.
        site_wide: Whether the signals are for every crawler, and not only for `agents`.
        skipped: The crawlers that `only_missing` took out of `block`.
        tokens: All the crawlers that are to be blocked, unblocked or given something.
    """

    old: RuleSet
    block: TokensByName
    unblock: TokensByName
    only_missing: bool
    agents: TokensByName
    every_group: bool
    rules: list[GroupEntry]
    removals: list[GroupEntry]
    signals: dict[str, str]
    sitemaps: list[str]

    def __post_init__(self) -> None:
        _refuse_contradictions(self.rules, self.removals, self.sitemaps)
        has_rules = bool(self.rules or self.removals)
        if self.every_group and (self.agents or self.block or self.unblock):
            raise ValueError("an edit for every group cannot name crawlers too; make two edits")
        if self.agents and not has_rules and not self.signals:
            raise ValueError("an agent needs a path to allow, disallow or remove, or a signal")
        if self.only_missing and not self.block:
            raise ValueError("to add only what is missing, say which crawlers to block")
        if not (self.block or self.unblock or has_rules or self.signals or self.sitemaps):
            raise ValueError("nothing to do: block or unblock, or give a rule, signal or sitemap")

        named = table_of(self.old).lines_by_name
        self.site_wide = bool(self.signals) and not self.agents
        if has_rules and self.every_group:
            self.agents = {name: name for name in (ANY, *named) if name != TRAINING_GROUP}
        elif has_rules and not self.agents:
            self.agents = {ANY: ANY}
        skipped = [name for name in self.block if self.only_missing and name in named]
        self.skipped = {name: self.block.pop(name) for name in skipped}
        self.tokens = self.block | self.unblock | self.agents

    def removes_sitemap(self, url: str) -> bool:
        """Tell whether a Sitemap line is to go. A path in `removals` means rules only."""
        return not url.startswith(("/", "*")) and any(url == each.value for each in self.removals)

    def site(self, rules: RuleSet, name: str) -> Site:
        """Return a file as the crawler with a name sees it: its own groups, or its fallback's."""
        is_named = name in table_of(rules).lines_by_name
        return Site(rules, (name,) if is_named else self.tokens.get(name, name))


def read_removal(path: str) -> GroupEntry:
    """Take any one line of text, since a malformed rule may be just what is to be removed."""
    if len(path.strip().splitlines()) != 1:
        raise ValueError(
            f"expected one rule's path or a sitemap's URL, not '{excerpt(path.strip())}'"
        )
    return GroupEntry(Kind.DISALLOW, path.strip().replace("#", "%23"))


def _refuse_contradictions(
    rules: list[GroupEntry], removals: list[GroupEntry], sitemaps: list[str]
) -> None:
    kinds: dict[object, Kind] = {}
    for rule in rules:
        if kinds.setdefault(path_key(rule.value), rule.kind) is not rule.kind:
            raise ValueError(f"{excerpt(rule.value)} cannot be both allowed and disallowed")
    for removal in removals:
        if path_key(removal.value) in kinds or removal.value in sitemaps:
            raise ValueError(f"{excerpt(removal.value)} cannot be both added and removed")


def tokens_by_name(words: list[str], rules: RuleSet) -> TokensByName:
    tokens: TokensByName = {}
    for who in words:
        for crawler in select(who, files=[rules]):
            (name,) = names_on_line(check_agent(crawler.token))
            tokens.setdefault(name, crawler.token)
    return tokens


def except_those_in(words: list[str], opposite: list[str], rules: RuleSet) -> TokensByName:
    """Return the crawlers to block or unblock. An opposite token is an exception to a purpose."""
    tokens = tokens_by_name(words, rules)
    ours, theirs = [
        tokens_by_name([who for who in side if len(select(who, files=[rules])) == 1], rules)
        for side in (words, opposite)
    ]
    for name, token in tokens_by_name(opposite, rules).items():
        if name in tokens and (name in ours) == (name in theirs):
            raise ValueError(f"{token} cannot be both blocked and unblocked")
    return {name: token for name, token in tokens.items() if name not in theirs}


def read_signals(signals: Mapping[str, bool | str]) -> dict[str, str]:
    if not isinstance(signals, Mapping):
        raise TypeError('signals must be a mapping, such as {"ai-train": False}')
    answers = {}
    for label, answer in signals.items():
        is_typed = isinstance(label, str) and isinstance(answer, bool | str)
        if not is_typed or answer in ("yes", "no"):
            raise TypeError('a signal is a name with True or False, such as {"ai-train": False}')
        label = label.strip().lower()
        # An unknown label may be a new one, but not a typo, a purpose or a Content-Usage label.
        is_typo = get_close_matches(label, SIGNALS, cutoff=0.8)
        is_mistaken = is_typo or label in PURPOSES or label in LABELS[Kind.CONTENT_USAGE]
        if label not in SIGNALS and (is_mistaken or not _is_word(label)):
            raise ValueError(f"'{excerpt(label)}' is no signal; try {', '.join(SIGNALS)}")
        if isinstance(answer, bool):
            answer = "yes" if answer else "no"
        elif label in SIGNALS:
            raise ValueError(f"the signal {label} is yes or no, not '{excerpt(answer)}'")
        elif not _is_word(answer):
            raise ValueError(f"a signal's value is one word in lower case, not '{excerpt(answer)}'")
        answers[label] = answer
    return answers
