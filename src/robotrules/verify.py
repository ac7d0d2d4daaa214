"""Test a robots.txt against a file of expectations, such as `blocked ai-training /*`.

A path with a star is proved for every URL of its shape. A proof that does not finish raises, and
so does a line that could be read in two ways, since it might test the wrong thing and pass.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Final, NamedTuple

from ._analysis import (
    BUDGET,
    CRAWLERS,
    TRAINING_GROUP,
    Prover,
    Ranking,
    Site,
    TooComplexError,
    as_url,
    pattern_for,
    require_budget,
    select,
    split_agents,
)
from ._matching import ANY, END, MAX_URL, groups_of, names_obeyed_by, path_of
from ._model import Decision, Dialect
from ._parsing import MAX_BYTES, read_bytes
from ._ruleset import RuleSet, require_rules, table_of
from ._util import decode, excerpt, has_controls, has_stray_bytes, is_utf16

__all__ = ["Failure", "Report", "Result", "verify"]

_VERDICTS: Final = {"allowed": True, "blocked": False}
_EXAMPLE: Final = "allowed Googlebot /"
# A star, a token, or a User-Agent header, which is free from its first bracket on.
_match_agent: Final = re.compile(r"\*|\w[\w ./!'@-]*+(?:\(.*)?").fullmatch
_match_line: Final = re.compile(
    r"""(?P<verdict>\S++) \s++
        (?P<who> "[^"]*+" | '[^']*+' | [^\s"'\#]\S*+ ) \s++
        (?P<path> [^\s\#]\S*+ )
        (?: \s++ \#.* )?""",
    re.VERBOSE,
).fullmatch


@dataclass(frozen=True, slots=True)
class Failure:
    """A URL on which some crawlers get the verdict that was not expected.

    Attributes:
        agents: The crawlers, which all obey one group. "*" is any that the file does not name.
        decision: Their verdict, with the URL's `path` and the `rule` that decided.
    """

    agents: tuple[str, ...]
    decision: Decision

    def __str__(self) -> str:
        who = excerpt(self.agents[0])
        if who == ANY:
            who = "a crawler that the file does not name"
        if len(self.agents) > 1:
            who += f" and {len(self.agents) - 1} more"
        return f"for {who}, {self.decision}"


@dataclass(frozen=True, slots=True)
class Result:
    """The outcome of one expectation. It is true if the expectation holds.

    Attributes:
        line: The number of the expectation's line, from 1.
        expectation: Its three words.
        failures: One example for each group name under which it does not hold.
    """

    line: int
    expectation: str
    failures: tuple[Failure, ...]

    def __bool__(self) -> bool:
        return not self.failures


@dataclass(frozen=True, slots=True)
class Report:
    """What `verify` found. It is true if every expectation holds.

    Attributes:
        results: One for each expectation, in order.
        notes: The documented fallbacks that were used, and the crawlers that were left out.
        warnings: The tested names, such as ChatGPT, that the file has but no crawler answers to.
    """

    results: tuple[Result, ...]
    notes: tuple[str, ...]
    warnings: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return all(self.results)


def verify(rules: RuleSet, expectations: bytes | str, *, budget: float = BUDGET) -> Report:
    """Test a parsed robots.txt against lines such as `allowed Googlebot /`.

    Args:
        rules: The file, from `robotrules.parse`.
        expectations: The content of a file of expectations. A line has "allowed" or "blocked";
            then an agent, a purpose, "*" for every crawler, or a list with exceptions such as
            `ai-training,!GPTBot`; then a path, in which `*` is any run of characters.
            `#` starts a comment.
        budget: Seconds of processor time for all the proofs.

    Raises:
        ValueError: A line is malformed or misspells a crawler, there is none, or time ran out.
    """
    require_rules(rules)
    require_budget(budget)
    lines = _read_expectations(expectations, rules)
    verifier = _Verifier(rules, Prover(budget))
    results = []
    for expectation in lines:
        try:
            failures = tuple(verifier.failures(expectation))
        except TooComplexError as error:
            place = f"line {expectation.line} of the expectations"
            raise ValueError(f"{place} could not be proved: {error}") from None
        results.append(Result(expectation.line, expectation.text, failures))
    return Report(tuple(results), tuple(verifier.notes), tuple(verifier.warnings))


# Reading the expectations


class _Audience(NamedTuple):
    """The crawlers that an expectation is about."""

    tokens: tuple[str, ...]
    """Without the exceptions. "*" is every crawler."""
    exceptions: frozenset[str]
    """Their names, as a User-agent line would give them."""


class _Expectation(NamedTuple):
    line: int
    text: str
    """The three words, as written."""
    allowed: bool
    audience: _Audience
    path: str


def _read_expectations(body: bytes | str, rules: RuleSet) -> list[_Expectation]:
    """Raise `ValueError` at the first bad line, or if there is no expectation."""
    data = read_bytes(body, MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValueError("the expectations are over the limit of 2 MiB; split them")
    if is_utf16(data):
        raise ValueError("the expectations are UTF-16; save them as UTF-8")
    expectations = []
    for number, line in enumerate(data.splitlines(), 1):
        text = decode(line).removeprefix("\ufeff").strip()
        if not text or text.startswith("#"):
            continue
        try:
            expectations.append(_read_line(number, text, rules))
        except ValueError as error:
            raise ValueError(f"line {number} of the expectations: {error}") from None
    if not expectations:
        raise ValueError(f"there are no expectations; write lines such as: {_EXAMPLE}")
    return expectations


def _read_line(number: int, text: str, rules: RuleSet) -> _Expectation:
    found = _match_line(text)
    if not found:
        raise ValueError(
            f"expected three words, as in '{_EXAMPLE}', not '{excerpt(text)}'; "
            "quote an agent or a list that has spaces, and write a space in a path as %20"
        )
    verdict, who, path = found.groups()
    if verdict.lower() not in _VERDICTS:
        raise ValueError(f"the first word is 'allowed' or 'blocked', not '{excerpt(verdict)}'")
    words = f"{verdict} {who} {path}"
    if has_stray_bytes(words):
        raise ValueError("it is not UTF-8; save the file as UTF-8")
    if has_controls(words):
        raise ValueError(f"'{excerpt(words)}' has a control character")
    audience = _read_audience(who, rules)
    _check_path(path)
    return _Expectation(number, words, _VERDICTS[verdict.lower()], audience, path)


def _read_audience(who: str, rules: RuleSet) -> _Audience:
    if who[0] in "\"'":
        who = who[1:-1].strip()
    items = [who] if _match_agent(who) else split_agents(who)
    included = [item for item in items if not item.startswith("!")]
    listed = {_name(token): token for item in included for token in _tokens_of(item, rules)}
    exceptions: set[str] = set()
    for item in [item for item in items if item.startswith("!")]:
        names = set(map(_name, _tokens_of(item[1:].strip(), rules)))
        if ANY in names or (ANY not in listed and names.isdisjoint(listed)):
            raise ValueError(
                f"'{excerpt(item)}' is no exception to the rest of '{excerpt(who)}'; "
                "write a list such as ai-training,!GPTBot or *,!search"
            )
        exceptions |= names
    tokens = tuple([token for name, token in listed.items() if name not in exceptions])
    if not tokens:
        raise ValueError(f"the exceptions in '{excerpt(who)}' leave no crawler to test")
    return _Audience(tokens, frozenset(exceptions))


def _tokens_of(who: str, rules: RuleSet) -> list[str]:
    if not _match_agent(who):
        raise ValueError(f"expected one agent, one purpose or *, not '{excerpt(who)}'")
    return [crawler.token for crawler in select(who, files=[rules])]


def _name(token: str) -> str:
    return names_obeyed_by(token)[0]


def _check_path(path: str) -> None:
    if not path.startswith(("/", "*")):
        raise ValueError(f"the third word is a path, which starts with /, not '{excerpt(path)}'")
    if "#" in path:
        raise ValueError("crawlers drop a path's #fragment; put a space before a comment")
    if len(path) > MAX_URL:
        raise ValueError("the path is over the limit of 32 KiB")
    if "*" in path:
        return
    if path.endswith("$"):
        raise ValueError("a plain path is one URL already; drop the $, or write a real one as %24")
    path_of(as_url(path))  # raises if the path is too long in bytes


# Testing them

_Sites = dict[tuple[str, ...], Site]
"""The site as some crawlers see it, for each set of them that obeys one group name."""


class _Verifier:
    """Tests expectations against one file, and gathers the notes on them."""

    def __init__(self, rules: RuleSet, prover: Prover) -> None:
        self._rules = rules
        self._prover = prover
        self._raw = rules.dialect is Dialect.GOOGLE
        """Whether URLs are compared as a crawler sends them, and not in normal form."""
        self._sites: dict[_Audience, _Sites] = {}
        self.notes: dict[str, None] = {}
        self.warnings: dict[str, None] = {}

    def failures(self, expectation: _Expectation) -> Iterator[Failure]:
        pattern = pattern_for(expectation.path, self._rules.dialect)
        self._require_a_url(expectation, pattern)
        audience = expectation.audience
        if audience not in self._sites:
            self._sites[audience] = self._sites_of(audience)
        if ANY in audience.tokens and not expectation.allowed:
            self._note_left_out(audience)
        paths: dict[object, str | None] = {}
        for agents, site in self._sites[audience].items():
            self._prover.check_time()
            groups = groups_of(site.matcher).groups
            if groups not in paths:
                paths[groups] = self._counterexample(site, expectation, pattern)
            path = paths[groups]
            if path is not None:
                yield Failure(agents, site.decide(as_url(path)))

    def _counterexample(self, site: Site, expectation: _Expectation, pattern: str) -> str | None:
        if "*" in expectation.path:
            ranking = self._prover.ranking(site.matcher)
            return self._prover.example_within(ranking, pattern, allowed=not expectation.allowed)
        path = pattern.removesuffix(END) if self._raw else expectation.path
        if site.can_fetch(as_url(path)) == expectation.allowed:
            return None
        return path

    def _require_a_url(self, expectation: _Expectation, pattern: str) -> None:
        """Refuse a shape that no URL has, since it would hold whatever the file says."""
        if "*" not in expectation.path or self._raw:
            return
        if not self._prover.example_within(Ranking.of(), pattern, allowed=True):
            raise ValueError(
                f"line {expectation.line} of the expectations: no URL has the shape "
                f"'{excerpt(expectation.path)}', since crawlers remove . and .. from a path"
            )

    def _sites_of(self, audience: _Audience) -> _Sites:
        sites = {token: Site(self._rules, token) for token in audience.tokens if token != ANY}
        for token, site in sites.items():
            if site.note:
                is_fallback = site.group != _name(token)
                (self.notes if is_fallback else self.warnings)[site.note] = None
        if ANY in audience.tokens:
            sites = self._everyone_but(audience.exceptions) | sites
        by_group: dict[str | None, list[str]] = {}
        for token, site in sites.items():
            by_group.setdefault(site.group, []).append(token)
        return {tuple(tokens): sites[tokens[0]] for tokens in by_group.values()}

    def _everyone_but(self, exceptions: frozenset[str]) -> dict[str, Site]:
        """Return the site for `*` and for each name in the file. Every crawler obeys one."""
        sites = {}
        for name in dict.fromkeys([ANY, *table_of(self._rules).lines_by_name]):
            self._prover.check_time()
            if name and name != TRAINING_GROUP and name not in exceptions:
                sites[name] = Site(self._rules, (name,))
        # A crawler that falls back on an exception is no exception itself.
        for crawler in CRAWLERS:
            site = Site(self._rules, crawler.token)
            if site.group in exceptions and crawler.token.lower() not in exceptions:
                sites[crawler.token] = site
        return sites

    def _note_left_out(self, audience: _Audience) -> None:
        """Note the crawlers that ignore the `*` group and have none of their own."""
        known = {*table_of(self._rules).lines_by_name, *map(str.lower, audience.tokens)}
        known |= audience.exceptions
        tokens = [c.token for c in CRAWLERS if c.ignores_star and c.token.lower() not in known]
        if tokens:
            note = f"* leaves out the crawlers that ignore the * group: {', '.join(tokens)}"
            self.notes[note] = None
