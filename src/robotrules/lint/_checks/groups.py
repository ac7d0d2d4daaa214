"""Checks of the rules that an agent gets, or loses, by the way in which groups are formed."""

import re
from bisect import bisect_left
from collections.abc import Hashable, Iterable, Iterator
from itertools import pairwise
from typing import Final

from ..._analysis import PURPOSES, TERM_KINDS, TRAINING_GROUP, Crawler, Site, find
from ..._matching import ANY, names_obeyed_by
from ..._model import Group
from ..._parsing import READERS, Kind
from .._check import ERROR, NOTE, WARNING, Hit, check, quote
from .._file import LintedFile, is_catch_all
from .search import ENGINES

# Owners expect these records to end a group, but only a rule does.
_GROUP_RECORDS: Final = (*map(Kind, READERS), *TERM_KINDS)
_PURPOSES_LET_IN: Final = (PURPOSES["ads"], PURPOSES["link-preview"], PURPOSES["seo"])
_search_let_in: Final = re.compile(r"\b(?:ads|pinterest)\b|ads(?:bot|verifier)").search
_UNLISTED_PATH: Final = "/q7"
_MOST_SUGGESTED_RULES: Final = 10
_search_accounts: Final = re.compile(r"(?i)\A/(?:my[-_]?)?accounts?(?![\w-])").search
_REPEAT_RULES: Final = "A named group replaces the * group: repeat the rules to keep."


@check("RR402", WARNING, "End the first group with its own rules, or with a bare 'Disallow:'.")
def merged_groups(file: LintedFile) -> Iterator[Hit]:
    for above, below, group in _agents_around_records(file):
        first, second = file.agents[above], file.agents[below]
        if first.lower() == second.lower():
            continue
        message = f"{quote(first)} has no rule of its own here, so it gets those of {quote(second)}"
        severity = None
        if any(_is_shut_by(file, name, group) for name in file.names_on(above)):
            message += ", which bar it from every page"
            severity = ERROR
        elif ANY in group.agents and first != ANY:
            severity = NOTE  # without a group, the agent would obey these rules too
        own, free = _as_own_group(file, above), (file.lines[above], "Disallow:")
        yield Hit(above, message, at=first, severity=severity, suggestion=own, stand_in=free)


def _as_own_group(file: LintedFile, line: int) -> tuple[str, ...]:
    """Suggest a group for a User-agent line. It repeats the `*` rules, so that they still bind."""
    rules = file.site(ANY).matcher.rules
    if not rules or file.agents[line] == ANY:
        return (file.lines[line], "Disallow:")
    if len(rules) > _MOST_SUGGESTED_RULES:
        return ()
    return (file.lines[line], *map(str, rules))


def _agents_around_records(file: LintedFile) -> Iterator[tuple[int, int, Group]]:
    """Yield each two User-agent lines of a group that bars something, if a record parts them."""
    records = [token.line for token in file.tokens_of(*_GROUP_RECORDS)]
    for group, packed in zip(file.rules.groups, file.table.groups, strict=True):
        if not all(packed.rules.allows):
            for (above, _), (below, _) in pairwise(packed.agents):
                if bisect_left(records, above) < bisect_left(records, below):
                    yield above, below, group


def _is_shut_by(file: LintedFile, name: str, group: Group) -> bool:
    site = file.site((name,))
    deciding = file.decide(site, "/").group
    return file.is_shut(site) and deciding is not None and deciding.line == group.line


@check("RR403", NOTE, _REPEAT_RULES)
def loses_star_rules(file: LintedFile) -> Iterator[Hit]:
    if not file.site(ANY).can_fetch(_UNLISTED_PATH):
        return  # every named group is then meant as an exception
    for name, _, path in _paths_lost(file, allows_all=False):
        message = f"{quote(name)} may fetch {quote(path)}, which the * group blocks"
        yield Hit(file.line_naming(name), message)


@check("RR404", WARNING, _REPEAT_RULES)
def allow_only_group(file: LintedFile) -> Iterator[Hit]:
    """The finding is a warning only if the open group looks like an accident, else a note."""
    engines = {file.site(engine).group: engine for engine in reversed(ENGINES)}
    star_is_open = file.site(ANY).can_fetch(_UNLISTED_PATH)
    # A bare Disallow line says that all is open, but is no rule.
    groups = [file.group_at(token.line) for token in file.tokens_of(Kind.DISALLOW)]
    said_open = {group.line for group in groups if group}
    for name, site, path in _paths_lost(file, allows_all=True):
        patterns = [rule.pattern for rule in site.matcher.rules]
        is_said_open = not said_open.isdisjoint(file.table.group_lines(name))
        lists_paths = bool(patterns) and not is_said_open and not any(map(is_catch_all, patterns))
        if not star_is_open and not lists_paths:
            continue  # `*` is shut out, so this group is a deliberate exception
        account = None
        if not _crawler_of(name):  # an unknown crawler should not get into visitors' accounts
            account = _first_lost(file, site, filter(_search_accounts, file.blocked_for_star))
        # A list of paths, or a delay, shows that the owner meant to restrict the crawler.
        is_accident = lists_paths or site.matcher.crawl_delay is not None
        is_harmful = account or (is_accident and (name in engines or not star_is_open))
        severity = WARNING if is_harmful and not is_let_in(name) else NOTE
        line = file.line_naming(name)
        message = (
            f"{engines.get(name) or quote(name)} obeys only this group, which bars nothing: "
            f"it may fetch {quote(account or path)}, which the * group blocks"
        )
        yield Hit(line, message, at=file.agents[line], severity=severity)


def _paths_lost(file: LintedFile, *, allows_all: bool) -> Iterator[tuple[str, Site, str]]:
    """Yield each named agent that may fetch a path which `*` may not, with that path."""
    lost: dict[Hashable, str | None] = {}
    for name, site in named_crawlers(file):
        key = site.groups
        if key not in lost:
            lost[key] = None
            barred = [rule.pattern for rule in site.matcher.rules if not rule.allow]
            # Most named groups bar all that they do not list, and so can lose nothing.
            if bool(barred) != allows_all and not any(map(is_catch_all, barred)):
                lost[key] = _first_lost(file, site, file.blocked_for_star)
        if path := lost[key]:
            yield name, site, path


def _first_lost(file: LintedFile, site: Site, paths: Iterable[str]) -> str | None:
    """Return a path that the agent may fetch, though none of its Allow lines singles it out."""
    for path in paths:
        rule = file.decide(site, path).rule
        if rule is None or (rule.allow and is_catch_all(rule.pattern)):
            return path
    return None


def named_crawlers(file: LintedFile) -> Iterator[tuple[str, Site]]:
    """Yield each named agent that would obey the `*` group if it had none of its own."""
    if ANY not in file.table.lines_by_name:
        return
    for name in file.table.lines_by_name:
        if name in (ANY, TRAINING_GROUP):
            continue
        crawler = find(name)
        if crawler and (crawler.ignores_star or crawler.obeys == "control token"):
            continue
        file.prover.check_time()
        yield name, file.site((name,))


def is_let_in(name: str) -> bool:
    """Tell whether an agent is for ads, link previews or SEO, which sites let in on purpose."""
    crawler = _crawler_of(name)
    return crawler.purpose in _PURPOSES_LET_IN if crawler else bool(_search_let_in(name))


def _crawler_of(name: str) -> Crawler | None:
    # AdsBot-Google-Mobile-Apps is not in the table, but AdsBot-Google is.
    return next(filter(None, map(find, names_obeyed_by(name))), None)
