"""What `check` prints: each verdict, or the tallies of a summary, in any of its formats."""

import argparse
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from functools import lru_cache, partial
from typing import Final

from .._model import Decision, Dialect
from .._parsing import source_lines
from .._util import shorten
from ..check import BlockedLink, Page, Tally, Verdict
from ..usage import Preferences
from ._markdown import some_of
from ._output import COLOUR_OF, VERDICTS, count, decision_json, say, say_csv, say_json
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


class Printer:
    """Prints in one format. Without a `source`, each verdict brings its own robots.txt."""

    def __init__(
        self, args: argparse.Namespace, source: Source | None, *, name_agents: bool
    ) -> None:
        self._form = args.format
        self._columns = _VERDICT_COLUMNS.split()
        if args.pages:
            self._columns += _PAGE_COLUMNS.split()
        self._source = source
        self._name_agents = name_agents
        self._split = lru_cache(maxsize=16)(partial(source_lines, dialect=Dialect(args.dialect)))

    def say_verdicts(self, verdicts: Iterable[Verdict]) -> None:
        if self._form == "json":
            say_json([self._as_json(verdict) for verdict in verdicts])
        elif self._form == "csv":
            say_csv(self._columns, map(self._as_row, verdicts))
        else:
            for verdict in verdicts:
                self._say_verdict(verdict)

    def say_tallies(self, tallies: list[Tally]) -> None:
        if self._form == "json":
            say_json([_tally_json(tally) for tally in tallies])
        elif self._form == "csv":
            say_csv(_TALLY_COLUMNS.split(), map(_tally_row, tallies))
        else:
            for tally in tallies:
                self._say_tally(tally)
            for note in dict.fromkeys(note for tally in tallies for note in tally.notes):
                say(f"{note}.")

    def _lines_behind(self, verdict: Verdict) -> list[str]:
        """Return the lines of the verdict's robots.txt, as they are written."""
        file = verdict.response or self._source
        assert file
        return self._split(file.body)

    def _as_json(self, verdict: Verdict) -> dict[str, object]:
        subject = {"url": verdict.url, "agent": verdict.agent}
        if verdict.decision is None:
            return {**subject, "error": verdict.error}
        rule = verdict.decision.rule
        result = {
            **subject,
            **decision_json(verdict.decision),
            "text": rule and self._lines_behind(verdict)[rule.line],
            "usage": verdict.usage,
            "note": verdict.note,
        }
        if verdict.page:
            result["page"] = {"state": verdict.page.state, **asdict(verdict.page)}
        return result

    def _as_row(self, verdict: Verdict) -> dict[str, object]:
        row = self._as_json(verdict)
        if verdict.decision is not None and verdict.usage:
            rule = verdict.decision.rule
            row.update(
                line=rule and rule.line, group=verdict.decision.agent, train=verdict.usage.train
            )
        page = verdict.page
        if page:
            row.update(page=page.state, status=page.status, error=page.error)
            row["problems"] = " ".join(page.problems)
            links = [
                f"{link.kind} {link.url} (line {link.rule.line})" for link in page.blocked_links
            ]
            row["blocked_links"] = ", ".join(links)
            if page.directives is not None:
                row.update(page_follow=page.directives.follow, page_train=page.directives.train)
        return row

    def _say_verdict(self, verdict: Verdict) -> None:
        if verdict.decision is None or verdict.usage is None:
            return
        allowed = verdict.decision.allowed
        heading = f"{VERDICTS[allowed]}  {verdict.url}"
        if self._name_agents:
            heading += f"  for {shorten(verdict.agent)}"
        lines = self._lines_behind(verdict)
        text = [heading, *_explain(verdict.decision, lines)]
        if verdict.note:
            text.append(f"  note      {verdict.note}")
        text += _explain_usage(verdict.usage, lines)
        if verdict.page:
            text += _explain_page(verdict.page)
            text += _explain_links(verdict.page.blocked_links, lines)
        say(*text, paint=(VERDICTS[allowed], COLOUR_OF[allowed]))

    def _say_tally(self, tally: Tally) -> None:
        subject = count(tally.count, "URL")
        if tally.link:
            subject = f"the {tally.link} of {subject}"
        text = [f"{VERDICTS[tally.allowed]}  {subject}"]
        if self._name_agents:
            text[0] += f"  for {some_of(tally.agents, shorten)}"
        if tally.rule:
            text.append(f"  by        line {tally.rule.line}: {tally.rule}")
        elif tally.reason:
            text.append(f"  because   {tally.reason.explanation}")
        if tally.file and not self._source:
            text.append(f"  file      {tally.file}")
        if tally.page:
            text.append(f"  page      {tally.page}")
        text += [f"  problem   {_PROBLEMS[problem]}" for problem in tally.problems]
        text += [f"  example   {shorten(url, 200)}" for url in tally.examples]
        say(*text, paint=(VERDICTS[tally.allowed], COLOUR_OF[tally.allowed]))


def _tally_json(tally: Tally) -> dict[str, object]:
    return {**asdict(tally), "reason": tally.reason and tally.reason.value}


def _tally_row(tally: Tally) -> dict[str, object]:
    return {
        **_tally_json(tally),
        "line": tally.rule and tally.rule.line,
        "rule": tally.rule and str(tally.rule),
        "problems": " ".join(tally.problems),
        "agents": ", ".join(tally.agents),
        "examples": " ".join(tally.examples),
    }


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
    found = page.directives
    if found is None:
        yield f"  page      {page.state}: {page.error}"
        return
    follow = {True: "follow", False: "nofollow"}[found.follow]
    yield f"  page      {page.state}, {follow}, training: {_ANSWERS[found.train]}"
    places: dict[str, dict[str, None]] = {}
    for statement in found.statements[:_MAX_STATEMENTS]:
        place = {"header": "header", "meta": f"meta tag on line {statement.line}"}[statement.source]
        directive = f"{statement.label}: {statement.value}".removesuffix(": ")
        places.setdefault(place, {})[directive] = None
    for place, directives in places.items():
        yield f"            {place}: {shorten(', '.join(directives), 200)}"
    for problem in page.problems:
        yield f"  problem   {_PROBLEMS[problem]}"


def _explain_links(links: tuple[BlockedLink, ...], lines: list[str]) -> Iterator[str]:
    for link in links[:_MAX_LINKS]:
        yield f"  problem   blocked {link.kind}: {shorten(link.url, 200)}"
        yield f"            {_quote(lines, link.rule.line)}"
    if len(links) > _MAX_LINKS:
        yield f"  problem   {len(links) - _MAX_LINKS:,} more blocked links"


def _quote(lines: list[str], number: int) -> str:
    return f"line {number}: {shorten(lines[number].strip(), 200)}"
