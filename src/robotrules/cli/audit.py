"""Show which well-known crawlers may fetch all of a site, part of it, or nothing.

One file gives a table of crawlers, and many give the share of sites that block
each. A summary by purpose and the AI-use signals follow. csv and jsonl give a
row per file and crawler, and for many files the shares on standard error. json
gives all of it in one document.

With --log, show instead who obeys one file, by the site's access logs. The exit
status is then 1 if a crawler made a barred request or did not keep Crawl-delay.
"""

import argparse
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict
from itertools import count
from typing import Final

from .._analysis import CRAWLERS, fallback_note, select_all, split_agents
from .._answers import Outcome, Policy
from .._io import is_http, open_rows
from .._model import Dialect
from .._ruleset import RuleSet
from .._sites import file_outcome, holds_sites, open_sites
from .._store import store_name
from ..survey import SiteAudit, Survey
from ..traffic import audit_logs
from ._audit_report import say_markdown, say_shares, say_site
from ._output import describe_error, say_json, warn
from ._progress import Progress
from ._source import (
    add_dialect,
    add_user_agent,
    load,
    name_or_stdin,
    require_one_stdin,
    warn_of_faults,
)
from ._traffic_report import say_traffic

_COLUMNS: Final = dict.fromkeys(
    ["source", "crawler", "operator", "purpose", "access", "group"], str
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help="a file, -, a URL, or a folder, zip or store of files",
    )
    parser.add_argument(
        "--agent",
        action="append",
        metavar="WHO",
        help="only these crawlers: tokens, or purposes such as ai-training, with commas between",
    )
    parser.add_argument(
        "--log",
        nargs="+",
        action="extend",
        metavar="FILE",
        help="access logs, or -: the combined format or JSON lines, compressed or not",
    )
    parser.add_argument(
        "--since",
        metavar="DATE",
        help="with --log: leave out requests before this, such as 2026-03-31 (in UTC)",
    )
    add_dialect(parser)
    add_user_agent(parser)
    parser.add_argument(
        "--format", choices=["text", "markdown", "csv", "jsonl", "json"], default="text"
    )


def run(args: argparse.Namespace) -> int:
    agents = split_agents(*args.agent) if args.agent else None
    if args.log:
        return _audit_logs(args, agents)
    if args.since is not None:
        raise ValueError("--since needs --log FILE")
    return _audit_sites(args, agents)


def _audit_logs(args: argparse.Namespace, agents: list[str] | None) -> int:
    name, *others = args.sources
    if others or holds_sites(name):
        raise ValueError("--log takes one robots.txt, that of the site which wrote the logs")
    require_one_stdin(name, *args.log)
    dialect = Dialect(args.dialect)
    rules = load(name, dialect, args.user_agent, args.allow_private).require_file().parse(dialect)
    traffic = audit_logs(rules, map(name_or_stdin, args.log), since=args.since, agents=agents)
    say_traffic(traffic, args.format)
    return int(not traffic.obeyed)


def _audit_sites(args: argparse.Namespace, agents: list[str] | None) -> int:
    is_one_file = len(args.sources) == 1 and not holds_sites(args.sources[0])
    survey = Survey(None if is_one_file else agents, dialect=Dialect(args.dialect))
    kept: list[SiteAudit] = []  # only for a report that shows each site
    failed = False
    done = count(1)

    def take(site: SiteAudit) -> None:
        nonlocal failed
        if site.error:
            progress.clear()
            warn(site.error, "error")
            failed = True
        if args.format in ("csv", "jsonl"):
            for row in _rows(site):
                write(row)
        if is_one_file or args.format == "json":
            kept.append(site)
        progress.show(next(done))

    with ExitStack() as stack:
        progress = stack.enter_context(Progress("file", _total(args.sources)))
        if args.format in ("csv", "jsonl"):
            write = stack.enter_context(open_rows(sys.stdout, _COLUMNS, args.format))
        for name in args.sources:
            if holds_sites(name):
                survey.add_all(name, take)
                continue
            try:
                name, outcome = _read(name, args)
            except (OSError, ValueError) as error:
                take(survey.add_error(name, describe_error(error)))
                continue
            if is_one_file and agents:
                _choose_crawlers(survey, agents, outcome.rules)
            take(survey.add(name, outcome))
    names = ", ".join(map(store_name, args.sources))
    if not survey.sites and not survey.problems:
        raise ValueError(f"there are no files in {names}")

    only_site = kept[0] if is_one_file else None
    if args.format == "json":
        say_json(_document(survey, kept))
    elif args.format == "markdown":
        say_markdown(survey, only_site)
    elif not only_site:
        say_shares(survey, sys.stdout if args.format == "text" and survey.sites else sys.stderr)
    elif args.format == "text" and survey.sites:
        say_site(survey, only_site)
    if not survey.sites and not failed:
        raise ValueError(f"there is no robots.txt to judge in {names}")
    return 2 if failed else 0


def _total(names: list[str]) -> int | None:
    """Count the files, if a progress bar could show their number."""
    if not sys.stderr.isatty():
        return None
    collections = list(filter(holds_sites, names))
    total = len(names) - len(collections)
    for name in collections:
        with open_sites(name, check=False) as sites:
            total += sites.count()
    return total


def _read(name: str, args: argparse.Namespace) -> tuple[str, Outcome]:
    """Read one SOURCE. A site that gives no clear answer is an error, as in every command."""
    dialect = Dialect(args.dialect)
    source = load(name, dialect, args.user_agent, args.allow_private).require_answer()
    if is_http(name):
        source.parse(dialect)  # refuses a firewall's challenge page
    if source.outcome:
        return source.name, source.outcome
    outcome = file_outcome(source.body, Policy(dialect=dialect))
    warn_of_faults(source.name, source.body, outcome.rules)
    return source.name, outcome


def _choose_crawlers(survey: Survey, agents: list[str], rules: RuleSet) -> None:
    """Accept a near miss of a crawler's token if the file has that very name, with a note."""
    survey.crawlers = select_all(agents, files=[rules])
    for crawler in survey.crawlers:
        if crawler not in CRAWLERS and (note := fallback_note(rules, crawler.token)):
            warn(note, "note")


def _document(survey: Survey, sites: list[SiteAudit]) -> dict[str, object]:
    return {
        "sites": survey.sites,
        "blocked_share": {each.token: survey.share(each.token) for each in survey.crawlers},
        "by_purpose": survey.by_purpose(),
        "signal_counts": survey.signals,
        "problems": survey.problems,
        "signals": [{"source": site.name, **asdict(one)} for site in sites for one in site.signals],
        "rows": [dict(zip(_COLUMNS, row, strict=True)) for site in sites for row in _rows(site)],
    }


def _rows(site: SiteAudit) -> Iterator[tuple[str | None, ...]]:
    for row in site.rows:
        crawler = row.crawler
        yield site.name, crawler.token, crawler.operator, crawler.purpose, row.access, row.group
