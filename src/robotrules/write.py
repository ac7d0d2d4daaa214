"""Write a robots.txt: from a `RuleSet`, or from agents, patterns and sitemaps."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from math import inf
from typing import Final

from ._analysis import as_list, check_agent, check_rule, check_sitemap, format_line, select
from ._matching import by_length, names_on_line, normalise_patterns
from ._model import Dialect, Group, Record
from ._parsing import GOOGLE_MAX_LINE, Kind, kind_of, size_limit
from ._ruleset import RuleSet, body_size, contents_of, require_rules, table_of
from ._util import encode

__all__ = ["Section", "dumps", "generate"]

_NO_RULES: Final = "Disallow:"  # without it, a group would merge with the next


@dataclass(frozen=True, slots=True)
class Section:
    """A group to generate.

    Attributes:
        agents: One name, or several. "*" is every crawler without a group of its own. A purpose,
            such as "ai-training", is written as the tokens of its crawlers.
        rules: Pairs such as ("disallow", "/admin") and ("allow", "/admin/help").
        crawl_delay: Seconds between requests.
    """

    agents: str | Sequence[str]
    rules: Sequence[tuple[str, str]] = ()
    crawl_delay: float | None = None


def generate(*sections: Section, sitemaps: Iterable[str] = (), portable: bool = False) -> str:
    """Return the text of a file with a group for each of `sections`, and then the `sitemaps`.

    `portable` orders the rules so that first-match and longest-match crawlers agree.
    Raises `ValueError` for a value that cannot be written, such as a misspelt purpose, and
    for a file over 2 MiB.
    """
    if isinstance(sitemaps, str) or not all(isinstance(section, Section) for section in sections):
        raise TypeError('call generate(Section("*", [("disallow", "/a")]), sitemaps=[url])')
    checked = [_check(section) for section in sections]
    if portable:
        checked = _make_portable(checked)
    blocks = [_section_lines(section) for section in checked]
    blocks.append(
        [format_line(Kind.SITEMAP, check_sitemap(url)) for url in dict.fromkeys(sitemaps)]
    )
    return _within_limits(_join(blocks), Dialect.STANDARD)


def dumps(rules: RuleSet) -> str:
    """Return text that means what `rules` means, in its dialect, less comments and skipped lines.

    Raises `ValueError` if that text would be over the dialect's size limit.
    """
    require_rules(rules)
    ungrouped = contents_of(rules).ungrouped()
    blocks = [[_record_line(record) for kind, record in ungrouped if kind is not Kind.SITEMAP]]
    for group, packed in zip(rules.groups, table_of(rules).groups, strict=True):
        blocks.append(_group_lines(rules, group, dict(packed.agents)))
    blocks.append([format_line(Kind.SITEMAP, url) for url in rules.sitemaps])
    if body_size(rules) > size_limit(rules.dialect):
        return _join(blocks)  # the caller reads with a limit of their own
    return _within_limits(_join(blocks), rules.dialect)


def _join(blocks: list[list[str]]) -> str:
    return "\n".join("".join(text + "\n" for text in block) for block in blocks if block)


def _within_limits(text: str, dialect: Dialect) -> str:
    """Return the text, or raise `ValueError` if the dialect would read only a part of it."""
    data = encode(text)
    is_cut = dialect is Dialect.GOOGLE and max(map(len, data.split(b"\n"))) > GOOGLE_MAX_LINE
    if is_cut or len(data) > size_limit(dialect):
        raise ValueError(
            f"the file would be {len(data):,} bytes, and the {dialect.value} dialect would "
            "not read all of it; remove or shorten some lines"
        )
    return text


def _group_lines(rules: RuleSet, group: Group, agents: dict[int, str]) -> list[str]:
    by_number = {}
    for number, value in agents.items():
        if not value.isprintable():
            value = ", ".join(table_of(rules).matching.names_on_line(value))
        by_number[number] = format_line(Kind.USER_AGENT, value)
    for record in group.records:
        by_number[record.line] = _record_line(record)
    for rule in group.rules:
        pattern = rule.pattern
        if rules.dialect is Dialect.GOOGLE:
            # In GOOGLE a control character matches no encoded URL, and nor does "^".
            pattern = re.sub(r"[\0-\x1f\x7f]", "^", pattern)
        by_number[rule.line] = format_line(
            "Allow" if rule.allow and pattern else "Disallow", pattern
        )
    lines = [by_number[number] for number in sorted(by_number)]
    return lines if group.rules else [*lines, _NO_RULES]


def _record_line(record: Record) -> str:
    return format_line(kind_of(record.key) or record.key, record.value)


def _section_lines(section: Section) -> list[str]:
    lines = [format_line(Kind.USER_AGENT, agent) for agent in section.agents]
    lines += [format_line(*rule) for rule in section.rules] or [_NO_RULES]
    if section.crawl_delay is not None:
        seconds = Decimal(str(abs(section.crawl_delay))).normalize()
        lines.append(format_line(Kind.CRAWL_DELAY, f"{seconds:f}"))
    return lines


def _make_portable(sections: list[Section]) -> list[Section]:
    """Give each agent one group, since groups merge in file order, strongest rule first."""
    spellings: dict[str, str] = {}
    sections_of: dict[str, list[int]] = {}
    for number, section in enumerate(sections):
        for agent in section.agents:
            (name,) = names_on_line(agent)
            sections_of.setdefault(spellings.setdefault(name, agent), []).append(number)
    # Agents that have the same sections share a group.
    agents_of: dict[tuple[int, ...], list[str]] = {}
    for agent, numbers in sections_of.items():
        agents_of.setdefault(tuple(dict.fromkeys(numbers)), []).append(agent)
    return [_merge(agents, [sections[n] for n in numbers]) for numbers, agents in agents_of.items()]


def _merge(agents: list[str], sections: list[Section]) -> Section:
    rules = [rule for section in sections for rule in section.rules]
    patterns = normalise_patterns("".join(pattern + "\n" for _, pattern in rules))
    allows = [key == Kind.ALLOW for key, _ in rules]
    strengths = by_length(map(len, patterns), allows, range(len(rules)))
    strongest_first = [rule for _, rule in sorted(zip(strengths, rules, strict=True), reverse=True)]
    delays = (section.crawl_delay for section in sections if section.crawl_delay is not None)
    return Section(agents, strongest_first, next(delays, None))


def _check(section: Section) -> Section:
    """Return a section with its values checked, and each purpose replaced by its tokens."""
    delay = section.crawl_delay
    if delay is not None and not 0 <= delay < inf:
        raise ValueError(f"a crawl delay is a number of seconds from 0 up, not {delay}")
    tokens = []
    for agent in map(check_agent, as_list(section.agents)):
        crawlers = select(agent)
        tokens += [crawler.token for crawler in crawlers] if len(crawlers) > 1 else [agent]
    if not tokens:
        raise ValueError('a group needs an agent; use "*" for all')
    return Section(list(dict.fromkeys(tokens)), [check_rule(*r) for r in section.rules], delay)
