"""`parse`, and the `RuleSet` that it returns.

    bytes -> lines -> tokens -> groups -> RuleSet -> Matcher -> verdict

`parse` takes the first four steps, once. A `RuleSet` keeps the groups and not the body. It
hands each question to the agent's `Matcher`, which it makes on first use.
"""

import re
from typing import Any, Final

from ._matching import Agent, GroupTable, Matcher, as_parsers_read, cut_origin, require_agent
from ._model import Decision, Dialect, Group, Record, SkippedLine
from ._parsing import SYNTAX, Contents, Kind, build, packed, pickles, read_body, tokenize
from ._util import excerpt, is_utf16

_REMEMBERED_AGENTS: Final = 32
_LONGEST_REMEMBERED: Final = 1024  # characters
_SITEMAP_SCHEMES: Final = ("http", "https", "ftp")
# A whole body that is one URL, or the name of a file such as robots.txt.
_match_address: Final = re.compile(rb"(?i)https?://\S+|(?:[a-z]:)?[^\n\r#<:]*\.txt").fullmatch
_LONGEST_ADDRESS: Final = 4096


def parse(
    body: bytes | str,
    *,
    dialect: Dialect = Dialect.STANDARD,
    max_bytes: int | None = None,
    url: str | None = None,
) -> "RuleSet":
    """Parse the content of a robots.txt. No content makes this raise.

    Args:
        body: The file's content. Bytes are read as UTF-8.
        dialect: Whose reading of the file to follow.
        max_bytes: How much to read. None is the dialect's limit: 2 MiB, or 500 KiB for GOOGLE.
        url: The file's own address, against which relative Sitemap values are resolved.
    """
    _check_arguments(dialect, max_bytes, url)
    syntax = SYNTAX[dialect]
    if max_bytes is None:
        max_bytes = syntax.max_bytes

    data, truncated = read_body(body, max_bytes)
    if truncated:
        _warn(url, f"is over {max_bytes} bytes; the lines past that limit are ignored")

    lines = syntax.split_lines(data)
    tokens = tokenize(lines, syntax)
    contents = build(tokens, lines, syntax)

    if not contents.groups:
        _warn_if_mistaken(data, url)
    return RuleSet(contents, dialect, len(data), truncated, url)


class RuleSet:
    """A parsed robots.txt: immutable, equal by value, and safe to share between threads.

    `parse` makes one. Wherever a method takes `agent`, that is a token such as "MyBot", a
    whole User-Agent header, or a tuple of tokens to match exactly, in order of preference.
    """

    __slots__ = (
        "_contents",
        "_groups",
        "_last",
        "_matchers",
        "_records",
        "_size",
        "_skipped",
        "_table",
        "_truncated",
        "_url",
    )

    def __init__(
        self,
        contents: Contents,
        dialect: Dialect = Dialect.STANDARD,
        size: int = 0,
        truncated: bool = False,
        url: str | None = None,
    ) -> None:
        if not isinstance(contents, Contents):
            raise TypeError("a RuleSet comes from robotrules.parse(body)")
        self._contents = contents
        self._table = GroupTable(contents.groups, dialect)
        self._size = size
        self._truncated = truncated
        self._url = url
        self._matchers: dict[Agent, Matcher] = {}
        self._last: tuple[Agent, Matcher] | None = None
        # The public values are made on first use.
        self._groups: tuple[Group, ...] | None = None
        self._records: tuple[Record, ...] | None = None
        self._skipped: tuple[SkippedLine, ...] | None = None

    def can_fetch(self, agent: Agent, url: str) -> bool:
        """Tell whether `agent` may fetch `url`, an absolute URL or a path that starts with `/`.

        Raises `ValueError` for any other text, and for a URL over 32 KiB.
        """
        # A crawler asks for one agent again and again, so the last one needs no look-up.
        last = self._last
        if last and last[0] is agent:
            return last[1].can_fetch(url)
        return self.for_agent(agent).can_fetch(url)

    def decide(self, agent: Agent, url: str) -> Decision:
        """Give the verdict of `can_fetch` for `agent` and `url`, with what led to it."""
        last = self._last
        if last and last[0] is agent:
            return last[1].decide(url)
        return self.for_agent(agent).decide(url)

    def for_agent(self, agent: Agent, *, fallback: bool = True) -> Matcher:
        """Choose the groups that `agent` obeys, and return their rules.

        With `fallback=False` the `*` group does not stand in for a missing one.
        """
        try:
            matcher = self._matchers.get(agent)
        except TypeError:
            matcher = None  # the agent is unhashable, and require_agent refuses it below
        if matcher is not None and fallback:
            self._last = agent, matcher
            return matcher

        require_agent(agent)
        matcher = matcher_of(self, self._table.choose(agent, fallback))
        if fallback and len(str(agent)) <= _LONGEST_REMEMBERED:
            self._matchers[agent] = matcher
            self._last = agent, matcher
        return matcher

    def crawl_delay(self, agent: Agent) -> float | None:
        """Return the seconds that `agent` is asked to leave between requests, or None."""
        return self.for_agent(agent).crawl_delay

    @property
    def groups(self) -> tuple[Group, ...]:
        """The groups, in file order."""
        if self._groups is None:
            self._groups = tuple([group.unpack() for group in self._contents.groups])
        return self._groups

    @property
    def records(self) -> tuple[Record, ...]:
        """Every `key: value` line other than an agent or a rule, in file order."""
        if self._records is None:
            self._records = packed.records_of(self._contents.records)
        return self._records

    @property
    def skipped(self) -> tuple[SkippedLine, ...]:
        """The lines that could not be used, in file order."""
        if self._skipped is None:
            self._skipped = self._contents.skipped.unpack()
        return self._skipped

    @property
    def sitemaps(self) -> tuple[str, ...]:
        """The Sitemap URLs, in file order and without repeats.

        A value with a scheme other than http, https or ftp is in `records` only.
        """
        sitemap = Kind.SITEMAP
        urls = []
        for _, kind, _, value in self._contents.records:
            if kind is not sitemap or not value:
                continue
            if value.startswith(("https://", "http://")):
                urls.append(value)
            elif self.dialect is Dialect.GOOGLE or not _has_foreign_scheme(value):
                urls.append(_resolve(value, self._url))
        return tuple(dict.fromkeys(urls))

    @property
    def truncated(self) -> bool:
        """Whether the body was longer than `max_bytes`."""
        return self._truncated

    @property
    def dialect(self) -> Dialect:
        """The dialect in which the file was read."""
        return self._table.dialect

    def _value(self) -> tuple[object, ...]:
        return self.dialect, self.truncated, self.groups, self.records, self.skipped, self.sitemaps

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, RuleSet):
            return NotImplemented
        return self._value() == other._value()

    def __hash__(self) -> int:
        return hash(self._value())

    def __repr__(self) -> str:
        facts = [f"{len(self._contents.groups)} groups", self.dialect.value]
        if self.truncated:
            facts.append("truncated")
        return f"<RuleSet: {', '.join(facts)}>"

    def __reduce__(self) -> tuple[object, ...]:
        state = self._contents, self.dialect, self._size, self._truncated, self._url
        return _restore, pickles.store_rule_set(*state)


def _restore(*stored: Any) -> RuleSet:
    """Stored pickles name this function, so it keeps its name and its module."""
    return RuleSet(*pickles.restore_rule_set(*stored))


# What the tools need of a `RuleSet`. These are functions so that users do not see them on it.


def contents_of(rules: RuleSet) -> Contents:
    """Return what the parser found."""
    return rules._contents


def table_of(rules: RuleSet) -> GroupTable:
    """Return the groups, by name."""
    return rules._table


def matcher_of(rules: RuleSet, name: str | None) -> Matcher:
    """Return the rules under a name in the file's table, or no rules for None."""
    if rules._table.trim() or len(rules._matchers) >= _REMEMBERED_AGENTS:
        rules._matchers = {}
    return Matcher(rules._table, name)


def body_size(rules: RuleSet) -> int:
    """Return the number of bytes that were read."""
    return rules._size


def memory_bound(rules: RuleSet) -> int:
    """Return an upper estimate of the bytes that a `RuleSet` holds once one agent uses it."""
    groups, records, skipped = rules._contents
    agents = sum([len(group.agents) for group in groups])
    names = sum(map(len, rules._table.lines_by_name.values()))
    rule_count = sum([len(group.rules.lines) for group in groups])
    objects = 3 * len(groups) + agents + names + 2 * rule_count + len(records) + len(skipped.lines)
    # A byte of a pattern may be held as written, and three times over as an escape.
    return 3000 + 250 * objects + 12 * rules._size


def require_rules(rules: object) -> None:
    if not isinstance(rules, RuleSet):
        kind = type(rules).__name__
        raise TypeError(f"expected a RuleSet, not {kind}; pass robotrules.parse(body)")


def _check_arguments(dialect: object, max_bytes: object, url: object) -> None:
    if not isinstance(dialect, Dialect):
        raise TypeError(f"dialect must be a Dialect, such as Dialect.GOOGLE, not {dialect!r}")
    if url is not None and not isinstance(url, str):
        raise TypeError(f"url must be a str or None, not {type(url).__name__}; pass str(url)")
    if max_bytes is None:
        return
    if not isinstance(max_bytes, int) or isinstance(max_bytes, bool):
        raise TypeError(f"max_bytes must be an int or None, not {type(max_bytes).__name__}")
    if max_bytes < 0:
        raise ValueError("max_bytes must not be negative; pass None for the dialect's limit")


def _warn_if_mistaken(data: bytes, url: str | None) -> None:
    """Warn if a body without groups is UTF-16, or is the file's address and not its content."""
    if is_utf16(data):
        _warn(url, "is UTF-16, not UTF-8, so crawlers find no rules in it")
    elif len(data) < _LONGEST_ADDRESS and _match_address(data.strip()):
        _warn(
            url,
            "holds only a URL or a file's name, so it allows everything; parse takes the file's "
            "content: pass Path(name).read_bytes(), or fetch with robotrules.fetch.Robots",
        )


def _warn(url: str | None, problem: str) -> None:
    import logging  # slow to import, and seldom needed

    logging.getLogger("robotrules").warning("%s %s", excerpt(url or "robots.txt"), problem)


def _has_foreign_scheme(sitemap: str) -> bool:
    # URL parsers skip the control characters before a scheme, too.
    url = re.sub(r"\A[\0- ]+", "", as_parsers_read(sitemap))
    scheme, colon, _ = cut_origin(url).partition(":")
    return bool(colon) and not scheme.startswith("//") and scheme.lower() not in _SITEMAP_SCHEMES


def _resolve(sitemap: str, base: str | None) -> str:
    if base is None or sitemap.lower().startswith(("http://", "https://")):
        return sitemap
    from urllib.parse import urljoin  # slow to import, and seldom needed

    try:
        return urljoin(base, sitemap)
    except ValueError:
        return sitemap
