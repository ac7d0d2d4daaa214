"""What `audit` shows to people: the same tables as plain text or as Markdown."""

from collections.abc import Callable, Iterable, Sequence
from typing import Final, NamedTuple, TextIO

from .._util import shorten
from ..audit import PURPOSES, Access, Crawler, CrawlerAccess, Signal
from ..survey import SiteAudit, Survey
from ._markdown import code, say_table, some_of
from ._output import count, say

_Quote = Callable[[str], str]
"""Makes text from a file safe to print in the report's format."""

_ACCESSES: Final = (Access.BLOCKED, Access.PARTIAL, Access.OPEN)
_COLOURS: Final = {Access.OPEN: "green", Access.PARTIAL: "yellow", Access.BLOCKED: "red"}
_PURPOSE_NAMES: Final = {purpose: name for name, purpose in PURPOSES.items()}
_USES: Final = {"train": "training", "search": "search", "ai_input": "AI input"}
_ANSWERS: Final = {True: "yes", False: "no"}
_CAVEATS: Final = {
    "no": "does not obey",
    "may not": "may not obey",
    "control token": "control token",
}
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


class _Table(NamedTuple):
    header: Sequence[str]
    rows: list[list[str]]


def say_text(survey: Survey, only_site: SiteAudit | None, stream: TextIO) -> None:
    """Print the report on one site or, if `only_site` is None, on many."""
    if only_site is None:
        _say_many(survey, stream)
    else:
        _say_crawlers(only_site.rows)
        _say_columns(_purposes(survey, only_site), stream)
        _say_signals(only_site.signals)


def say_markdown(survey: Survey, only_site: SiteAudit | None) -> None:
    """Print the same report for a pull request, with the long table folded away."""
    if only_site:
        say(f"### Who may crawl, by {code(only_site.name)}")
    else:
        say(f"### Who may crawl {count(survey.sites, 'site')}")
    say()
    if survey.problems:
        say_table(*_problems(survey, code))
    if not survey.sites:
        return
    say_table(*_purposes(survey, only_site))
    if not only_site:
        say_table(*_stances(survey))
    elif only_site.signals:
        say_table(*_signals(only_site.signals, code))
    else:
        say("No AI-use signals.")
        say()
    say("<details><summary>Each crawler</summary>")
    say()
    if only_site:
        rows = [
            [*_subject(row.crawler), row.access, _via(row, code), ", ".join(_caveats(row))]
            for row in only_site.rows
        ]
        say_table(["Crawler", "Purpose", "Access", "Group", "Note"], rows)
    else:
        rows = [[*_subject(crawler), *_shares(survey, crawler)] for crawler in survey.crawlers]
        say_table(["Crawler", "Purpose", *_ACCESSES], rows)
    say("</details>")


def _say_many(survey: Survey, stream: TextIO) -> None:
    if survey.sites:
        _say_shares(survey, stream)
        _say_columns(_purposes(survey, None), stream)
        _say_columns(_stances(survey), stream)
    if survey.sites and survey.problems:
        say(to=stream)
    for problem, number, names in _problems(survey, shorten).rows:
        say(f"{problem}: {number} ({names})", to=stream)


def _say_crawlers(rows: Sequence[CrawlerAccess]) -> None:
    row_of = {row.crawler: row for row in rows}
    for heading, crawlers in _under_headings(row_of).items():
        say(heading)
        for crawler in crawlers:
            row = row_of[crawler]
            also = [f"also {purpose}" for purpose in crawler.other_purposes]
            notes = ", ".join(also + _caveats(row))
            line = f"  {crawler.token:29} {row.access:9}{_via(row, shorten):20} {notes}"
            say(line.rstrip(), paint=(f" {row.access} ", _COLOURS[row.access]))


def _say_signals(signals: Sequence[Signal]) -> None:
    say()
    if not signals:
        say("No AI-use signals.")
        return
    say("AI-use signals")
    for use, answer, path, agents, line in _signals(signals, shorten).rows:
        say(f"  {use}: {answer}, on {path}, for {agents} (line {line})")


def _say_shares(survey: Survey, stream: TextIO) -> None:
    say(_columns([f"Share of {count(survey.sites, 'site')}", *_ACCESSES]), to=stream)
    for heading, crawlers in _under_headings(survey.crawlers).items():
        say(heading, to=stream)
        for crawler in crawlers:
            say(_columns([f"  {crawler.token}", *_shares(survey, crawler)]), to=stream)


def _say_columns(table: _Table, stream: TextIO) -> None:
    say(to=stream)
    say(_columns(table.header), to=stream)
    for first, *numbers in table.rows:
        say(_columns([f"  {first}", *numbers]), to=stream)


def _columns(cells: Sequence[str]) -> str:
    first, *numbers = cells
    return f"{first:30}" + "".join(f"{number:>9}" for number in numbers)


def _purposes(survey: Survey, only_site: SiteAudit | None) -> _Table:
    title = "Crawlers by purpose" if only_site else "Mean share by purpose"
    rows = []
    for purpose, counts in survey.by_purpose().items():
        if only_site:
            cells = [str(counts[access]) for access in _ACCESSES]
        else:
            cells = [f"{counts[access] / sum(counts.values()):.1%}" for access in _ACCESSES]
        rows.append([_PURPOSE_NAMES[purpose], *cells])
    return _Table([title, *_ACCESSES], rows)


def _signals(signals: Iterable[Signal], quote: _Quote) -> _Table:
    rows = [
        [
            _USES[signal.use],
            _ANSWERS[signal.allowed],
            quote(signal.path),
            some_of(signal.agents, quote),
            str(signal.line),
        ]
        for signal in signals
    ]
    return _Table(["AI use", "Signal", "Path", "For", "Line"], rows)


def _stances(survey: Survey) -> _Table:
    rows = [
        [_USES[use], *(f"{number:,}" for number in counts.values())]
        for use, counts in survey.signals.items()
    ]
    return _Table(["Sites by AI-use signal", *survey.signals["train"]], rows)


def _problems(survey: Survey, quote: _Quote) -> _Table:
    rows = [
        [words, f"{len(survey.problems[problem]):,}", some_of(survey.problems[problem], quote)]
        for problem, words in _PROBLEMS.items()
        if problem in survey.problems
    ]
    return _Table(["Files", "Number", "Names"], rows)


def _shares(survey: Survey, crawler: Crawler) -> list[str]:
    return [f"{survey.share(crawler.token, access):.1%}" for access in _ACCESSES]


def _subject(crawler: Crawler) -> list[str]:
    return [code(crawler.token), ", ".join(map(_PURPOSE_NAMES.__getitem__, crawler.purposes))]


def _via(row: CrawlerAccess, quote: _Quote) -> str:
    if row.group is None:
        return "no group"
    if row.group == row.crawler.token.lower():
        return "by name"
    return f"through {quote(row.group)}"


def _caveats(row: CrawlerAccess) -> list[str]:
    crawler = row.crawler
    caveats = []
    if crawler.fallback and row.group == crawler.fallback.lower():
        caveats.append("documented fallback")
    if crawler.ignores_star and row.group is None:
        caveats.append("ignores the * group")
    if crawler.obeys in _CAVEATS:
        caveats.append(_CAVEATS[crawler.obeys])
    return caveats


def _under_headings(crawlers: Iterable[Crawler]) -> dict[str, list[Crawler]]:
    found: dict[str, list[Crawler]] = {}
    for crawler in crawlers:
        heading = crawler.purpose[0].upper() + crawler.purpose[1:]
        found.setdefault(heading, []).append(crawler)
    return found
