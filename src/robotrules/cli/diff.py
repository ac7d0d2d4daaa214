"""List what becomes blocked or allowed between two files, with a path as proof.

All paths are covered: no change reported means that none exists. A rule that stays
in the file but stops applying is named. Changed delays, sitemaps and AI-use
preferences count too. If the work budget runs out, that is said, and the exit
status is not 0.

With --urls, only those URLs are compared, and each one that changes is listed.
"""

import argparse
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import chain, groupby
from typing import Final

from .._analysis import find
from .._model import Decision, Reason, RequestRate, VisitTime
from .._util import shorten
from ..diff import Change, RecordChange, UrlChange, diff, diff_urls, fallback_notes
from ._markdown import code, say_table, some_of
from ._output import COLOUR_OF, VERDICTS, count, decision_json, say, say_json, warn
from ._source import Urls, add_budget, add_common, add_dialect, add_urls, load, require_one_stdin

_NO_CHANGE: Final = "No change for any agent or path."
_OVER_BUDGET: Final = "the work budget ran out, so there may be more changes; raise --budget"
_PASSED_OVER: Final = "a sitemap of the index could not be read, so its URLs were not compared"

_Settings = dict[RecordChange, list[str]]  # each with its agents; none if it is the whole file's


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help="a file, - or a URL")
    parser.add_argument("new", metavar="NEW", help="likewise")
    add_urls(parser, "compare only these URLs")
    add_dialect(parser)
    add_dialect(parser, "--old-dialect", "how to read OLD, if not as --dialect says")
    add_dialect(parser, "--new-dialect", "how to read NEW, if not as --dialect says")
    add_budget(parser)
    add_common(parser, "text", "markdown", "json")


def run(args: argparse.Namespace) -> int:
    require_one_stdin(args.old, args.new, *args.urls)
    if args.column is not None and not args.urls:
        raise ValueError("--column needs --urls")
    source = load(args.old, args, args.old_dialect or args.dialect, accept=[Reason.NO_FILE])
    old = source.parse()
    new = load(args.new, args, args.new_dialect or args.dialect, accept=[Reason.NO_FILE]).parse()

    if args.urls:
        files = Urls([], args.urls, args, source)
        urls = list(files)
        changes, settings = diff_urls(old, new, urls), {}
        document = {"urls": len(set(urls)), "url_changes": map(_change_json, changes)}
        why_incomplete = _PASSED_OVER if files.is_partial else None
        conclusion = _summary(changes, len(set(urls)))
    else:
        result = diff(old, new, budget=args.budget)
        changes, settings = _merge_changes(result.changes), _merge_records(result.record_changes)
        rows = map(_change_json, result.changes)
        document = {"changes": rows, "record_changes": result.record_changes}
        why_incomplete = None if result.complete else _OVER_BUDGET
        conclusion = "" if changes or settings or why_incomplete else _NO_CHANGE
    agent_lists = dict.fromkeys(change.agents for change in changes)
    notes = fallback_notes(old, new, chain(*agent_lists, *settings.values()))

    if args.format == "json":
        say_json({**document, "complete": not why_incomplete, "notes": notes})
    elif args.format == "markdown":
        say("### What this change to robots.txt does", "")
        for paragraph in (conclusion, why_incomplete and f"**Incomplete:** {why_incomplete}."):
            if paragraph:
                say(paragraph, "")
        _say_tables(changes, settings)
        for note in notes:
            say(f"- {code(note)}")
    else:
        _say_text(changes, settings)
        for line in filter(None, [*notes, conclusion]):
            say(line)

    status = int(bool(changes or settings))
    if why_incomplete == _OVER_BUDGET:
        warn(f"incomplete: {_OVER_BUDGET}")
        return status or 2
    return 2 if why_incomplete else status


def _summary(changes: Sequence[UrlChange], total: int) -> str:
    if not changes:
        return f"No change for any agent on {count(total, 'URL')}."
    blocked = {change.url for change in changes if not change.after.allowed}
    allowed = {change.url for change in changes if change.after.allowed}
    return (
        f"Of {count(total, 'URL')}, for one agent or more: "
        f"{len(blocked):,} now blocked, {len(allowed):,} now allowed."
    )


def _change_json(change: Change | UrlChange) -> dict[str, object]:
    before = decision_json(change.before)
    after = decision_json(change.after)
    del before["overruled"], after["overruled"]
    rules = {"before": before, "after": after, "overridden": change.overridden}
    if isinstance(change, Change):
        return {"agent": change.agent, "path": change.path, **rules}
    return {"agents": change.agents, "url": change.url, **rules}


def _merge_changes(changes: Iterable[Change]) -> list[UrlChange]:
    """Merge the agents whose lists of changes are the same."""
    changes_of: dict[str, list[Change]] = {}
    for change in changes:
        changes_of.setdefault(change.agent, []).append(change)
    alike: dict[Hashable, list[str]] = {}
    for agent, own in changes_of.items():
        key = tuple((c.path, c.before.rule, c.after.rule, c.overridden) for c in own)
        alike.setdefault(key, []).append(agent)
    merged = []
    for agents in map(tuple, alike.values()):
        for c in changes_of[agents[0]]:
            merged.append(UrlChange(agents, c.path, c.before, c.after, c.overridden))
    return merged


def _merge_records(records: Iterable[RecordChange]) -> _Settings:
    """Merge the agents for which a setting changes in the same way."""
    merged: _Settings = {}
    for record in records:
        if record.agent is None:
            merged[record] = []
        else:
            for_anyone = RecordChange(record.key, "", record.before, record.after)
            merged.setdefault(for_anyone, []).append(record.agent)
    return merged


def _say_text(changes: list[UrlChange], settings: _Settings) -> None:
    for agents, their_changes in groupby(changes, lambda change: change.agents):
        say(f"For {_agents(agents, shorten)}:")
        for change in their_changes:
            verdict = f"now {VERDICTS[change.after.allowed]}"
            say(f"  {verdict}  {change.url}", paint=(verdict, COLOUR_OF[change.after.allowed]))
            say(f"    before  {_cause(change.before, str)}")
            say(f"    after   {_cause(change.after, str)}")
            for override in _overrides(change, str):
                say(f"            {override}")
    for record, owners in settings.items():
        subject = record.key.capitalize()
        if owners:
            subject += f" for {_agents(owners, shorten)}"
        say(f"{subject}: {_value(record.before)} -> {_value(record.after)}")


def _say_tables(changes: list[UrlChange], settings: _Settings) -> None:
    rows = [
        [
            _agents(change.agents, code),
            VERDICTS[change.after.allowed],
            code(change.url),
            _cause(change.before, code),
            "; ".join([_cause(change.after, code), *_overrides(change, code)]),
        ]
        for change in changes
    ]
    say_table(["For", "Now", "URL", "Before", "After"], rows)
    rows = [
        [
            record.key.capitalize(),
            _agents(owners, code) or "the whole file",
            code(_value(record.before)),
            code(_value(record.after)),
        ]
        for record, owners in settings.items()
    ]
    say_table(["Setting", "For", "Before", "After"], rows)


def _agents(names: Sequence[str], quote: Callable[[str], str]) -> str:
    """Name a few agents and count the rest. `*` and the search engines come first."""

    def spell(name: str) -> str:
        if name == "*":
            return f"{quote(name)} (all other agents)"
        return quote(name)

    def rank(name: str) -> tuple[bool, bool]:
        crawler = find(name)
        return name != "*", not (crawler and crawler.purpose == "search")

    return some_of(sorted(names, key=rank), spell)


def _cause(decision: Decision, quote: Callable[[str], str]) -> str:
    if decision.rule:
        return f"line {decision.rule.line}: {quote(str(decision.rule))}"
    return decision.reason.explanation


def _overrides(change: UrlChange, quote: Callable[[str], str]) -> Iterator[str]:
    for override in change.overridden:
        text = f"also overrides line {override.rule.line}: {quote(str(override.rule))}"
        if override.path != change.after.path:
            text += f" (as on {quote(override.path)})"
        yield text


def _value(value: object) -> str:
    match value:
        case None:
            return "none"
        case float():
            return f"{value:.12g} s"
        case tuple():
            return ", ".join(map(_value, value))
        case RequestRate(requests, seconds, None):
            return f"{requests}/{seconds}s"
        case RequestRate(requests, seconds, window):
            return f"{requests}/{seconds}s {_value(window)}"
        case VisitTime(start, end):
            return f"{start:%H%M}-{end:%H%M}"
    return shorten(str(value), 300)
