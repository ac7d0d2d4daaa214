"""What `audit` shows to people: the same tables as plain text or as Markdown."""

from collections.abc import Callable, Iterable, Sequence
from typing import Final, TextIO

from .._util import shorten
from ..audit import PURPOSES, Access, Crawler, CrawlerAccess, Signal
from ..survey import SiteAudit, Survey
from ._markdown import code, say_table, some_of
from ._output import count, say

_Quote = Callable[[str], str]  # makes text from a file safe to print in the report's format
_Table = list[list[str]]  # the first row is the header

_ACCESSES: Final = (Access.BLOCKED, Access.PARTIAL, Access.OPEN)
_COLOURS: Final = {Access.OPEN: "green", Access.PARTIAL: "yellow", Access.BLOCKED: "red"}
_PURPOSE_NAMES: Final = {purpose: name for name, purpose in PURPOSES.items()}
_USES: Final = {"train": "training", "search": "search", "ai_input": "AI input"}
_OBEYS: Final = {"no": "does not obey", "may not": "may not obey", "control token": "control token"}
_PROBLEMS: Final = {
    "unreachable": "Left out: unreachable",
    "refused": "Left out: refused, as with 403",
    "html": "Left out: an HTML page",
    "utf-16": "Left out: UTF-16",
    "binary": "Left out: binary",
    "error": "Left out: not read or not proved",
    "no-file": "Counted as open: no robots.txt",
    "cut": "Judged up to the size limit",
    "rules-in-html": "Judged by the rules in an HTML page",
}


def say_site(survey: Survey, site: SiteAudit) -> None:
    """Print the report on the one site of a survey."""
    row_of = {row.crawler: row for row in site.rows}
    for heading, crawlers in _under_headings(row_of).items():
        say(heading)
        for crawler in crawlers:
            row = row_of[crawler]
            also = [f"also {purpose}" for purpose in crawler.other_purposes]
            notes = ", ".join(also + _notes(row))
            line = f"  {crawler.token:29} {row.access:9}{_via(row, shorten):20} {notes}"
            say(line.rstrip(), paint=(f" {row.access} ", _COLOURS[row.access]))
    _say_columns(_purposes(survey, site))
    say()
    say("AI-use signals" if site.signals else "No AI-use signals.")
    for use, answer, path, agents, line in _signals(site.signals, shorten)[1:]:
        say(f"  {use}: {answer}, on {path}, for {agents} (line {line})")


def say_shares(survey: Survey, stream: TextIO) -> None:
    """Print the report on many sites."""
    if survey.sites:
        say(_columns([f"Share of {count(survey.sites, 'site')}", *_ACCESSES]), to=stream)
        for heading, crawlers in _under_headings(survey.crawlers).items():
            say(heading, to=stream)
            for crawler in crawlers:
                say(_columns([f"  {crawler.token}", *_shares(survey, crawler)]), to=stream)
        _say_columns(_purposes(survey, None), stream)
        _say_columns(_stances(survey), stream)
        if survey.problems:
            say(to=stream)
    for problem, number, names in _problems(survey, shorten)[1:]:
        say(f"{problem}: {number} ({names})", to=stream)


def say_markdown(survey: Survey, site: SiteAudit | None) -> None:
    """Print either report for a pull request, with the long table folded away."""
    if site:
        say(f"### Who may crawl, by {code(site.name)}")
    else:
        say(f"### Who may crawl {count(survey.sites, 'site')}")
    say()
    if survey.problems:
        _say_table(_problems(survey, code))
    if not survey.sites:
        return
    _say_table(_purposes(survey, site))
    if not site:
        _say_table(_stances(survey))
    elif site.signals:
        _say_table(_signals(site.signals, code))
    else:
        say("No AI-use signals.")
        say()
    say("<details><summary>Each crawler</summary>")
    say()
    if site:
        rows = [
            [*_subject(row.crawler), row.access, _via(row, code), ", ".join(_notes(row))]
            for row in site.rows
        ]
        say_table(["Crawler", "Purpose", "Access", "Group", "Note"], rows)
    else:
        rows = [[*_subject(crawler), *_shares(survey, crawler)] for crawler in survey.crawlers]
        say_table(["Crawler", "Purpose", *_ACCESSES], rows)
    say("</details>")


def _say_table(table: _Table) -> None:
    say_table(table[0], table[1:])


def _say_columns(table: _Table, stream: TextIO | None = None) -> None:
    say(to=stream)
    say(_columns(table[0]), to=stream)
    for first, *numbers in table[1:]:
        say(_columns([f"  {first}", *numbers]), to=stream)


def _columns(cells: Sequence[str]) -> str:
    first, *numbers = cells
    return f"{first:30}" + "".join(f"{number:>9}" for number in numbers)


def _purposes(survey: Survey, site: SiteAudit | None) -> _Table:
    table = [["Crawlers by purpose" if site else "Mean share by purpose", *_ACCESSES]]
    for purpose, counts in survey.by_purpose().items():
        if site:
            cells = [str(counts[access]) for access in _ACCESSES]
        else:
            cells = [f"{counts[access] / sum(counts.values()):.1%}" for access in _ACCESSES]
        table.append([_PURPOSE_NAMES[purpose], *cells])
    return table


def _signals(signals: Iterable[Signal], quote: _Quote) -> _Table:
    table = [["AI use", "Signal", "Path", "For", "Line"]]
    for signal in signals:
        answer = "yes" if signal.allowed else "no"
        agents = some_of(signal.agents, quote)
        table.append([_USES[signal.use], answer, quote(signal.path), agents, str(signal.line)])
    return table


def _stances(survey: Survey) -> _Table:
    table = [["Sites by AI-use signal", *survey.signals["train"]]]
    for use, counts in survey.signals.items():
        table.append([_USES[use], *(f"{number:,}" for number in counts.values())])
    return table


def _problems(survey: Survey, quote: _Quote) -> _Table:
    table = [["Files", "Number", "Names"]]
    for problem, words in _PROBLEMS.items():
        if names := survey.problems.get(problem):
            table.append([words, f"{len(names):,}", some_of(names, quote)])
    return table


def _shares(survey: Survey, crawler: Crawler) -> list[str]:
    return [f"{survey.share(crawler.token, access):.1%}" for access in _ACCESSES]


def _subject(crawler: Crawler) -> list[str]:
    return [code(crawler.token), ", ".join(_PURPOSE_NAMES[each] for each in crawler.purposes)]


def _via(row: CrawlerAccess, quote: _Quote) -> str:
    if row.group is None:
        return "no group"
    if row.group == row.crawler.token.lower():
        return "by name"
    return f"through {quote(row.group)}"


def _notes(row: CrawlerAccess) -> list[str]:
    crawler = row.crawler
    notes = []
    if crawler.fallback and row.group == crawler.fallback.lower():
        notes.append("documented fallback")
    if crawler.ignores_star and row.group is None:
        notes.append("ignores the * group")
    if crawler.obeys in _OBEYS:
        notes.append(_OBEYS[crawler.obeys])
    return notes


def _under_headings(crawlers: Iterable[Crawler]) -> dict[str, list[Crawler]]:
    found: dict[str, list[Crawler]] = {}
    for crawler in crawlers:
        heading = crawler.purpose[0].upper() + crawler.purpose[1:]
        found.setdefault(heading, []).append(crawler)
    return found
