"""The file that is being linted, and the facts about it that several checks need.

Every directive comes from the parser's own tokens, so the linter cannot read a line in
another way than `parse` does. Each fact is worked out when a check first asks for it.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import cache, cached_property, partial
from typing import Final, NamedTuple

from .._analysis import Document, Fault, Prover, Ranking, Site, as_url, diagnose, with_value
from .._matching import ANY, Agent, names_on_line
from .._model import Decision, Dialect, Group, Rule
from .._parsing import MAX_BYTES, Kind, read_bytes, source_lines, tokens_of
from .._ruleset import parse, table_of

RULES: Final = (Kind.ALLOW, Kind.DISALLOW)

is_catch_all: Final = re.compile(r"/|/?\*++\$?").fullmatch
"""Tells whether a pattern matches every path."""

# Patterns for files that are no pages. A site that allows only these still counts as shut.
_search_no_page: Final = re.compile(
    r"""(?ix) \.(?:txt|xml|gz|json|js|css|ico|png|jpe?g|gif|svg|webp|woff2?|webmanifest)[$*?]*+\Z
    | \A/(?:assets|static|images|img|css|js|fonts|_next)\b(?!-)
    | sitemap | favicon | /\.well-known | /apple-app-site | /google[0-9a-f]{16}"""
).search

# Words without brackets count as names too, or "ignore RR502" would silence every check.
_search_suppression: Final = re.compile(
    r"(?i)#\s*+robotrules:\s*+ignore(?![\w-])[\s:]*+\[?([^\]#]*+)"
).search


class NamedToken(NamedTuple):
    """A token of the parser, with names for its fields."""

    line: int
    kind: Kind
    key: str
    value: str


class LintedFile:
    """A body, read in the default dialect."""

    def __init__(self, body: bytes | str) -> None:
        self.prover = Prover()
        """All checks share its budget."""
        self.rules = parse(body)
        self.table = table_of(self.rules)
        self.body = read_bytes(body, MAX_BYTES + 1)
        self.lines = source_lines(self.body, Dialect.STANDARD)
        """Line 1 is at index 1."""
        self.fault = diagnose(self.body, self.rules)
        self.is_robots_txt = self.fault is None or self.fault.has_rules
        """False if every line is wrong for one cause, as in a web page."""
        self.is_html = self.fault in (Fault.HTML, Fault.RULES_IN_HTML)
        self.site: Callable[[Agent], Site] = cache(partial(Site, self.rules))
        """Gives the file as a crawler sees it. A tuple of one name gives that name's groups."""

    def changed_to(self, document: Document) -> "LintedFile":
        """Return another version of this file, which shares its budget."""
        file = LintedFile(document.text())
        file.prover = self.prover
        return file

    # Lines

    @cached_property
    def tokens(self) -> list[NamedToken]:
        return list(map(NamedToken._make, tokens_of(self.lines, Dialect.STANDARD)))

    def tokens_of(self, *kinds: Kind) -> list[NamedToken]:
        """Return the tokens of some kinds, in file order."""
        return [token for token in self.tokens if token.kind in kinds]

    @cached_property
    def suppressions(self) -> dict[int, list[str]]:
        """The checks that each `# robotrules: ignore` comment names, by line. Empty means all."""
        named = {}
        for number, line in enumerate(self.lines):
            comment = "#" in line and _search_suppression(line)
            if comment:
                named[number] = re.findall(r"[^\s,]+", comment[1])
        return named

    def with_values(self, line: int, *values: str) -> tuple[str, ...]:
        """Return a line once for each new value. Its key stays, and its comment on the first."""
        _, _, key, old = self.tokens[bisect_left(self.tokens, (line,))]
        first = [with_value(self.lines[line], old, value) for value in values[:1]]
        return (*first, *[f"{key}: {value}" for value in values[1:]])

    def with_paths(self, line: int, *paths: str) -> tuple[str, ...]:
        """Do as `with_values` does for guessed paths, but give nothing if one matches every URL."""
        if all(path.strip("/*$") for path in paths):
            return self.with_values(line, *paths)
        return ()

    # Groups

    @cached_property
    def all_rules(self) -> list[Rule]:
        return [rule for group in self.rules.groups for rule in group.rules]

    @cached_property
    def agents(self) -> dict[int, str]:
        """The value of each User-agent line, by line."""
        return {token.line: token.value for token in self.tokens_of(Kind.USER_AGENT)}

    def names_on(self, line: int) -> list[str]:
        """Return the names that a User-agent line gives its group."""
        return names_on_line(self.agents[line])

    def line_naming(self, name: str) -> int:
        """Return the first User-agent line that gives a name."""
        return self.table.lines_by_name[name][0]

    @cached_property
    def distinct_names(self) -> list[str]:
        """One name for each set of groups that some agent obeys, `*` first."""
        names = sorted(self.table.lines_by_name, key=lambda name: name != ANY)
        first: dict[tuple[int, ...], str] = {}
        for name in names:
            first.setdefault(self.table.group_lines(name), name)
        return list(first.values())

    def group_at(self, line: int) -> Group | None:
        """Return the group in which a line stands, or None above the first group."""
        groups = self.rules.groups
        count = bisect_right(groups, line, key=lambda group: group.line)
        return groups[count - 1] if count else None

    @cached_property
    def doubtful_groups(self) -> set[int]:
        """The first line of each group with an unknown line, which may be a misspelt User-agent.

        The rules below such a line may be for another agent, so no fix removes a line there.
        """
        lines = [token.line for token in self.tokens_of(Kind.UNREADABLE, Kind.UNKNOWN_KEY)]
        lines += [rule.line for rule in self.all_rules if "agent:" in rule.pattern.lower()]
        return {group.line for group in map(self.group_at, lines) if group}

    # Verdicts. All but `site_at` raise TooComplexError once the budget is spent.

    def site_at(self, line: int) -> Site:
        """Return the file as the first agent of a line's group sees it."""
        group = self.group_at(line)
        names = self.names_on(group.line) if group else []
        return self.site(tuple(names[:1]) or ANY)

    def decide(self, site: Site, path: str) -> Decision:
        self.prover.check_time()
        return site.decide(as_url(path))

    def is_shut(self, site: Site) -> bool:
        """Tell whether a crawler may fetch no page. Files such as /ads.txt do not count."""
        if self.decide(site, "/").allowed:
            return False
        rules = (each.rule for each in self.prover.decisions(site.matcher, allowed=True))
        return all(rule and _search_no_page(rule.pattern) for rule in rules)

    @cached_property
    def blocked_for_star(self) -> list[str]:
        """A path for each Disallow rule of the `*` group that decides one."""
        star = self.prover.ranking(self.site(ANY).matcher)
        paths = self.prover.disagreements(star, Ranking())
        # A path that stands in the file is a clearer example than one made up for a wildcard.
        return sorted(paths, key=lambda path: path not in star.strengths)
