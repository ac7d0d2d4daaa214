"""What `check` prints: each verdict, or the tallies of a summary, in any of its formats."""

import argparse
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from functools import lru_cache, partial
from itertools import groupby
from typing import Final

from .._model import Decision, Dialect
from .._parsing import source_lines
from .._util import shorten
from ..check import Page, Tally, Verdict
from ..usage import Preferences
from ._markdown import some_of
from ._output import COLOUR_OF, VERDICTS, count, decision_json, say, say_json, say_rows
from ._source import Source

_PROBLEMS: Final = {
    "hidden-noindex": "robots.txt hides this noindex, so the URL can stay in search results",
    "noindex-in-sitemap": "the sitemap lists a page that says noindex",
}

_MAX_OVERRULED: Final = 10
_MAX_LINKS: Final = 10
_MAX_STATEMENTS: Final = 20
_ANSWERS: Final = {True: "yes", False: "no", None: "not stated"}

_VERDICT_COLUMNS: Final = "url agent allowed reason line text group train note error"
_PAGE_COLUMNS: Final = "page status page_follow page_train problems blocked_links"
_TALLY_COLUMNS: Final = "allowed count reason line rule file page problems agents examples link"


def say_verdicts(
    verdicts: Iterable[Verdict], args: argparse.Namespace, source: Source | None, name_agents: bool
) -> None:
    """Print each verdict. Without a `source`, each brings its own robots.txt."""
    split = lru_cache(16)(partial(source_lines, dialect=Dialect(args.dialect)))

    def lines_of(verdict: Verdict) -> list[str]:
        file = verdict.response or source
        return split(file.body) if file else []

    if args.format == "json":
        say_json([_verdict_json(verdict, lines_of(verdict)) for verdict in verdicts])
    elif args.format == "csv":
        columns = f"{_VERDICT_COLUMNS} {_PAGE_COLUMNS}" if args.pages else _VERDICT_COLUMNS
        say_rows("csv", columns, (_verdict_row(each, lines_of(each)) for each in verdicts))
    else:
        for verdict in verdicts:
            _say_verdict(verdict, lines_of(verdict), name_agents)


def say_tallies(tallies: list[Tally], form: str, source: Source | None, name_agents: bool) -> None:
    if form == "json":
        say_json(tallies)
    elif form == "csv":
        say_rows("csv", _TALLY_COLUMNS, map(_tally_row, tallies))
    else:
        given_file = source.outcome.url if source and source.outcome else None
        for tally in tallies:
            _say_tally(tally, given_file, name_agents)
        for note in dict.fromkeys(note for tally in tallies for note in tally.notes):
            say(f"{note}.")


def _verdict_json(verdict: Verdict, lines: list[str]) -> dict[str, object]:
    result: dict[str, object] = {"url": verdict.url, "agent": verdict.agent}
    if verdict.decision is None:
        return {**result, "error": verdict.error}
    rule = verdict.decision.rule
    result |= decision_json(verdict.decision)
    result.update(text=rule and lines[rule.line], usage=verdict.usage, note=verdict.note)
    if verdict.page:
        result["page"] = {"state": verdict.page.state, **asdict(verdict.page)}
    return result


def _verdict_row(verdict: Verdict, lines: list[str]) -> dict[str, object]:
    row = _verdict_json(verdict, lines)
    if verdict.decision is not None and verdict.usage:
        rule = verdict.decision.rule
        row.update(line=rule and rule.line, group=verdict.decision.agent, train=verdict.usage.train)
    if page := verdict.page:
        links = [f"{link.kind} {link.url} (line {link.rule.line})" for link in page.blocked_links]
        row.update(page=page.state, status=page.status, error=page.error)
        row.update(problems=" ".join(page.problems), blocked_links=", ".join(links))
        if page.directives is not None:
            row.update(page_follow=page.directives.follow, page_train=page.directives.train)
    return row


def _tally_row(tally: Tally) -> dict[str, object]:
    return asdict(tally) | {
        "reason": tally.reason and tally.reason.value,
        "line": tally.rule and tally.rule.line,
        "rule": tally.rule and str(tally.rule),
        "problems": " ".join(tally.problems),
        "agents": ", ".join(tally.agents),
        "examples": " ".join(tally.examples),
    }


def _say_verdict(verdict: Verdict, lines: list[str], name_agents: bool) -> None:
    if verdict.decision is None or verdict.usage is None:
        return
    allowed = verdict.decision.allowed
    text = [f"{VERDICTS[allowed]}  {verdict.url}", *_explain(verdict.decision, lines)]
    if name_agents:
        text[0] += f"  for {shorten(verdict.agent)}"
    if verdict.note:
        text.append(f"  note      {verdict.note}")
    text += _explain_usage(verdict.usage, lines)
    if verdict.page:
        text += _explain_page(verdict.page)
    say(*text, paint=(VERDICTS[allowed], COLOUR_OF[allowed]))


def _say_tally(tally: Tally, given_file: str | None, name_agents: bool) -> None:
    link = f"the {tally.link} of " if tally.link else ""
    text = [f"{VERDICTS[tally.allowed]}  {link}{count(tally.count, 'URL')}"]
    if name_agents:
        text[0] += f"  for {some_of(tally.agents, shorten)}"
    if tally.rule:
        text.append(f"  by        line {tally.rule.line}: {tally.rule}")
    elif tally.reason:
        text.append(f"  because   {tally.reason.explanation}")
    if tally.file and tally.file != given_file:
        text.append(f"  file      {tally.file}")
    if tally.page:
        text.append(f"  page      {tally.page}")
    text += [f"  problem   {_PROBLEMS[problem]}" for problem in tally.problems]
    text += [f"  example   {shorten(url, 200)}" for url in tally.examples]
    say(*text, paint=(VERDICTS[tally.allowed], COLOUR_OF[tally.allowed]))


def _explain(decision: Decision, lines: list[str]) -> Iterator[str]:
    if decision.rule:
        yield f"  by        {_quote(lines, decision.rule.line)}"
    else:
        yield f"  because   {decision.reason.explanation}"
    if decision.group:
        yield f"  group     {shorten(decision.agent or '')} (line {decision.group.line})"
    for rule in decision.overruled[:_MAX_OVERRULED]:
        yield f"  overruled {_quote(lines, rule.line)}"
    if len(decision.overruled) > _MAX_OVERRULED:
        yield f"  overruled {len(decision.overruled) - _MAX_OVERRULED} more"


def _explain_usage(usage: Preferences, lines: list[str]) -> Iterator[str]:
    if usage.statements:
        yield (
            f"  use       training: {_ANSWERS[usage.train]}, search: {_ANSWERS[usage.search]}, "
            f"AI input: {_ANSWERS[usage.ai_input]}"
        )
        for line in dict.fromkeys(statement.line for statement in usage.statements):
            yield f"            {_quote(lines, line)}"
    for licence in usage.licenses:
        yield f"  licence   {shorten(licence, 200)}"


def _explain_page(page: Page) -> Iterator[str]:
    for target in page.redirects:
        yield f"  redirect  {shorten(target, 200)}"
    if (found := page.directives) is None:
        yield f"  page      {page.state}: {page.error}"
    else:
        follow = "follow" if found.follow else "nofollow"
        yield f"  page      {page.state}, {follow}, training: {_ANSWERS[found.train]}"
        for line, same in groupby(found.statements[:_MAX_STATEMENTS], lambda each: each.line):
            place = f"meta tag on line {line}" if line else "header"
            words = dict.fromkeys(f"{each.label}: {each.value}".removesuffix(": ") for each in same)
            yield f"            {place}: {shorten(', '.join(words), 200)}"
    for problem in page.problems:
        yield f"  problem   {_PROBLEMS[problem]}"
    for link in page.blocked_links[:_MAX_LINKS]:
        yield f"  problem   blocked {link.kind}: {shorten(link.url, 200)}"
        yield f"            line {link.rule.line}: {shorten(str(link.rule), 200)}"
    if len(page.blocked_links) > _MAX_LINKS:
        yield f"  problem   {len(page.blocked_links) - _MAX_LINKS:,} more blocked links"


def _quote(lines: list[str], number: int) -> str:
    return f"line {number}: {shorten(lines[number].strip(), 200)}"
