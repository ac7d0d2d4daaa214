"""What `audit` shows to people: the same tables as plain text or as Markdown."""

from collections.abc import Callable, Iterable, Iterator
from typing import Final

from .._util import shorten
from ..audit import PURPOSES, Access, Crawler, CrawlerAccess, Signal
from ..survey import SiteAudit, Survey
from ._markdown import code, say_table, some_of
from ._output import count, say

_Quote = Callable[[str], str]  # makes text from a file safe to print in the report's format
_Table = tuple[list[str], list[list[str]]]  # the header and the rows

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
    _say_columns(*_purposes(survey, site))
    say("", "AI-use signals" if site.signals else "No AI-use signals.")
    for use, answer, path, agents, line in _signals(site.signals, shorten):
        say(f"  {use}: {answer}, on {path}, for {agents} (line {line})")


def say_shares(survey: Survey) -> None:
    """Print the report on many sites."""
    if survey.sites:
        say(_columns(f"Share of {count(survey.sites, 'site')}", _ACCESSES))
        for heading, crawlers in _under_headings(survey.crawlers).items():
            say(heading, *(_columns(f"  {each.token}", _shares(survey, each)) for each in crawlers))
        _say_columns(*_purposes(survey, None))
        _say_columns(*_stances(survey))
        if survey.problems:
            say()
    for problem, number, names in _problems(survey, shorten):
        say(f"{problem}: {number} ({names})")


def say_markdown(survey: Survey, site: SiteAudit | None) -> None:
    """Print either report for a pull request, with the long table folded away."""
    subject = f", by {code(site.name)}" if site else f" {count(survey.sites, 'site')}"
    say(f"### Who may crawl{subject}", "")
    say_table(["Files", "Number", "Names"], list(_problems(survey, code)))
    if not survey.sites:
        return
    say_table(*_purposes(survey, site))
    if site:
        say_table(["AI use", "Signal", "Path", "For", "Line"], list(_signals(site.signals, code)))
        if not site.signals:
            say("No AI-use signals.", "")
        header = ["Access", "Group", "Note"]
        cells = [[row.access, _via(row, code), ", ".join(_notes(row))] for row in site.rows]
    else:
        say_table(*_stances(survey))
        header, cells = list(_ACCESSES), [_shares(survey, each) for each in survey.crawlers]
    rows = [
        [code(crawler.token), ", ".join(_PURPOSE_NAMES[each] for each in crawler.purposes), *own]
        for crawler, own in zip(survey.crawlers, cells, strict=True)
    ]
    say("<details><summary>Each crawler</summary>", "")
    say_table(["Crawler", "Purpose", *header], rows)
    say("</details>")


def _say_columns(header: list[str], rows: list[list[str]]) -> None:
    say("", _columns(header[0], header[1:]), *(_columns(f"  {row[0]}", row[1:]) for row in rows))


def _columns(first: str, numbers: Iterable[str]) -> str:
    return f"{first:30}" + "".join(f"{number:>9}" for number in numbers)


def _purposes(survey: Survey, site: SiteAudit | None) -> _Table:
    rows = []
    for purpose, counts in survey.by_purpose().items():
        total = sum(counts.values())
        cells = [str(number) if site else f"{number / total:.1%}" for number in counts.values()]
        rows.append([_PURPOSE_NAMES[purpose], *cells])
    return ["Crawlers by purpose" if site else "Mean share by purpose", *_ACCESSES], rows


def _stances(survey: Survey) -> _Table:
    rows = [[_USES[use], *(f"{n:,}" for n in survey.signals[use].values())] for use in _USES]
    return ["Sites by AI-use signal", *survey.signals["train"]], rows


def _signals(signals: Iterable[Signal], quote: _Quote) -> Iterator[list[str]]:
    for signal in signals:
        answer, agents = "yes" if signal.allowed else "no", some_of(signal.agents, quote)
        yield [_USES[signal.use], answer, quote(signal.path), agents, str(signal.line)]


def _problems(survey: Survey, quote: _Quote) -> Iterator[list[str]]:
    for problem, words in _PROBLEMS.items():
        if names := survey.problems.get(problem):
            yield [words, f"{len(names):,}", some_of(names, quote)]


def _shares(survey: Survey, crawler: Crawler) -> list[str]:
    return [f"{survey.share(crawler.token, access):.1%}" for access in _ACCESSES]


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
