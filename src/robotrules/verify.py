"""Test a robots.txt against a file of expectations, such as `blocked ai-training /*`.

A path with a star is proved for every URL of its shape. A proof that does not finish raises, and
so does a line that could be read in two ways, since it might test the wrong thing and pass.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Final

from ._analysis import (
    BUDGET,
    CRAWLERS,
    TRAINING_GROUP,
    Prover,
    Ranking,
    Site,
    TooComplexError,
    as_url,
    select,
    split_agents,
)
from ._matching import ANY, END, MAX_URL, escape, names_obeyed_by, normalise_patterns
from ._model import Decision, Dialect
from ._parsing import MAX_BYTES, read_bytes
from ._ruleset import RuleSet, require_rules, table_of
from ._util import decode, encode, excerpt, has_controls, has_stray_bytes, is_utf16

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
    data = read_bytes(expectations, MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValueError("the expectations are over the limit of 2 MiB; split them")
    if is_utf16(data):
        raise ValueError("the expectations are UTF-16; save them as UTF-8")
    verifier = _Verifier(rules, Prover(budget))
    results = []
    for number, line in enumerate(data.splitlines(), 1):
        text = decode(line).removeprefix("\ufeff").strip()
        if not text or text.startswith("#"):
            continue
        try:
            verdict, who, path = _read_line(text)
            failures = tuple(verifier.failures(_VERDICTS[verdict.lower()], who, path))
        except ValueError as error:
            why = " could not be proved" if isinstance(error, TooComplexError) else ""
            raise ValueError(f"line {number} of the expectations{why}: {error}") from None
        results.append(Result(number, f"{verdict} {who} {path}", failures))
    if not results:
        raise ValueError(f"there are no expectations; write lines such as: {_EXAMPLE}")
    return Report(tuple(results), tuple(verifier.notes), tuple(verifier.warnings))


def _read_line(text: str) -> tuple[str, str, str]:
    """Return the three words of an expectation."""
    found = _match_line(text)
    if not found:
        raise ValueError(
            f"expected three words, as in '{_EXAMPLE}', not '{excerpt(text)}'; "
            "quote an agent or a list that has spaces, and write a space in a path as %20"
        )
    verdict, who, path = found.groups()
    if verdict.lower() not in _VERDICTS:
        raise ValueError(f"the first word is 'allowed' or 'blocked', not '{excerpt(verdict)}'")
    if has_stray_bytes(who + path):
        raise ValueError("it is not UTF-8; save the file as UTF-8")
    if has_controls(who + path):
        raise ValueError(f"'{excerpt(text)}' has a control character")
    return verdict, who, path


def _read_agents(who: str, rules: RuleSet) -> tuple[list[str], set[str]]:
    """Return the tokens to test, in which "*" is every crawler, and the names of the exceptions."""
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
    tokens = [token for name, token in listed.items() if name not in exceptions]
    if not tokens:
        raise ValueError(f"the exceptions in '{excerpt(who)}' leave no crawler to test")
    return tokens, exceptions


def _tokens_of(who: str, rules: RuleSet) -> list[str]:
    if not _match_agent(who):
        raise ValueError(f"expected one agent, one purpose or *, not '{excerpt(who)}'")
    return [crawler.token for crawler in select(who, files=[rules])]


def _name(token: str) -> str:
    return names_obeyed_by(token)[0]


class _Verifier:
    """Tests expectations against one file, and gathers the notes on them."""

    def __init__(self, rules: RuleSet, prover: Prover) -> None:
        self._rules = rules
        self._prover = prover
        self._sites = cache(self._sites_of)
        self.notes: dict[str, None] = {}
        self.warnings: dict[str, None] = {}

    def failures(self, allowed: bool, who: str, path: str) -> Iterator[Failure]:
        sites = self._sites(who, allowed)
        pattern = self._read_path(path)
        for agents, site in sites.items():
            self._prover.check_time()
            if "*" in path:
                ranking = self._prover.ranking(site.matcher)
                example = self._prover.example(ranking, pattern, allowed=not allowed)
            else:
                example = None if site.can_fetch(as_url(pattern)) == allowed else pattern
            if example:
                yield Failure(agents, site.decide(as_url(example)))

    def _read_path(self, path: str) -> str:
        """Return a plain path as a crawler sends it, and one with a star as a pattern."""
        if not path.startswith(("/", "*")):
            raise ValueError(f"a path starts with /, unlike '{excerpt(path)}'")
        if "#" in path:
            raise ValueError("crawlers drop a path's #fragment; put a space before a comment")
        if len(encode(path)) > MAX_URL:
            raise ValueError("the path is over the limit of 32 KiB")
        if path.endswith("$") and "*" not in path:
            raise ValueError("a plain path is one URL already; drop the $, or write it as %24")
        if self._rules.dialect is Dialect.GOOGLE:  # it compares a URL as it is sent
            path = re.sub(r"[^\0-\x7f]+", escape, path)
            return path.removesuffix("$") + END if "*" in path else path
        if "*" not in path:
            return path
        (pattern,) = normalise_patterns(path.removesuffix("$") + "$\n")
        # A shape that no URL has would hold whatever the file says.
        if not self._prover.example(Ranking(), pattern, allowed=True):
            raise ValueError(
                f"no URL has the shape '{excerpt(path)}': crawlers remove . and .. from a path"
            )
        return pattern

    def _sites_of(self, who: str, allowed: bool) -> dict[tuple[str, ...], Site]:
        """Return the site for each set of the meant crawlers that obeys one group name."""
        tokens, exceptions = _read_agents(who, self._rules)
        sites = {token: Site(self._rules, token) for token in tokens if token != ANY}
        for token, site in sites.items():
            if site.note:
                is_fallback = site.group != _name(token)
                (self.notes if is_fallback else self.warnings)[site.note] = None
        if ANY in tokens:
            sites = self._everyone_but(exceptions) | sites
            known = {*map(str.lower, sites), *exceptions}
            left = [c.token for c in CRAWLERS if c.ignores_star and c.token.lower() not in known]
            if left and not allowed:
                note = f"* leaves out the crawlers that ignore the * group: {', '.join(left)}"
                self.notes[note] = None
        by_group: dict[str | None, list[str]] = {}
        for token, site in sites.items():
            by_group.setdefault(site.group, []).append(token)
        return {tuple(agents): sites[agents[0]] for agents in by_group.values()}

    def _everyone_but(self, exceptions: set[str]) -> dict[str, Site]:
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
