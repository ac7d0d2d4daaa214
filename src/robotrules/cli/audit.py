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
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import redirect_stdout
from dataclasses import asdict
from typing import Final

from .._analysis import CRAWLERS, fallback_note, select_all, split_agents
from .._answers import Policy
from .._io import is_http
from .._model import Dialect, Reason
from .._sites import file_outcome, holds_sites, open_sites
from .._store import store_name
from ..survey import SiteAudit, Survey
from ..traffic import audit_logs
from ._audit_report import say_markdown, say_shares, say_site
from ._output import describe_error, say_json, say_rows, warn
from ._progress import Progress
from ._source import add_common, add_dialect, load, name_or_stdin, require_one_stdin, warn_of_faults
from ._traffic_report import say_traffic

_COLUMNS: Final = "source crawler operator purpose access group"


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
    add_common(parser, "text", "markdown", "csv", "jsonl", "json")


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
    rules = load(name, args, args.dialect).parse()
    traffic = audit_logs(rules, map(name_or_stdin, args.log), since=args.since, agents=agents)
    say_traffic(traffic, args.format)
    return int(not traffic.obeyed)


def _audit_sites(args: argparse.Namespace, agents: list[str] | None) -> int:
    is_one_file = len(args.sources) == 1 and not holds_sites(args.sources[0])
    survey = Survey(None if is_one_file else agents, dialect=Dialect(args.dialect))
    sites = _add_sources(survey, args, agents if is_one_file else None)
    sites = _with_progress(sites, args.sources)
    kept = list(sites) if is_one_file or args.format == "json" else []
    if args.format in ("csv", "jsonl"):
        say_rows(args.format, _COLUMNS, _rows(kept or sites))
    deque(sites, maxlen=0)  # the other formats need only the counts
    names = ", ".join(map(store_name, args.sources))
    if not survey.sites and not survey.problems:
        raise ValueError(f"there are no files in {names}")

    is_text = args.format == "text" and survey.sites
    if args.format == "json":
        say_json(_document(survey, kept))
    elif args.format == "markdown":
        say_markdown(survey, kept[0] if is_one_file else None)
    elif not is_one_file:
        with redirect_stdout(sys.stdout if is_text else sys.stderr):
            say_shares(survey)
    elif is_text:
        say_site(survey, kept[0])
    if "error" in survey.problems:
        return 2
    if not survey.sites:
        raise ValueError(f"there is no robots.txt to judge in {names}")
    return 0


def _add_sources(
    survey: Survey, args: argparse.Namespace, agents: list[str] | None
) -> Iterator[SiteAudit]:
    """Count each SOURCE. `agents` are those for a single file, which may name a near miss."""
    for name in args.sources:
        if holds_sites(name):
            yield from survey.add_each(name)
            continue
        try:
            source = load(name, args, args.dialect, accept=[Reason.NO_FILE])
            outcome = source.outcome or file_outcome(source.body, Policy(dialect=source.dialect))
            if is_http(name):
                source.parse()  # refuses a firewall's challenge page
            else:
                warn_of_faults(source.name, source.body, outcome.rules)
        except (OSError, ValueError) as error:
            yield survey.add_error(name, describe_error(error))
            continue
        if agents:
            survey.crawlers = select_all(agents, files=[outcome.rules])
            for each in survey.crawlers:
                if each not in CRAWLERS and (note := fallback_note(outcome.rules, each.token)):
                    warn(note, "note")
        yield survey.add(source.name, outcome)


def _with_progress(sites: Iterator[SiteAudit], names: list[str]) -> Iterator[SiteAudit]:
    """Pass the sites on, and show their errors and a progress bar."""
    with Progress("file", sum(map(_size, names)) if sys.stderr.isatty() else None) as progress:
        for done, site in enumerate(sites, 1):
            if site.error:
                progress.clear()
                warn(site.error, "error")
            progress.show(done)
            yield site


def _size(name: str) -> int:
    if not holds_sites(name):
        return 1
    with open_sites(name, check=False) as sites:
        return sites.count()


def _document(survey: Survey, sites: list[SiteAudit]) -> dict[str, object]:
    return {
        "sites": survey.sites,
        "blocked_share": {each.token: survey.share(each.token) for each in survey.crawlers},
        "by_purpose": survey.by_purpose(),
        "signal_counts": survey.signals,
        "problems": survey.problems,
        "signals": [{"source": site.name, **asdict(one)} for site in sites for one in site.signals],
        "rows": _rows(sites),
    }


def _rows(sites: Iterable[SiteAudit]) -> Iterator[dict[str, object]]:
    for site in sites:
        for row in site.rows:
            who = row.crawler
            cells = site.name, who.token, who.operator, who.purpose, row.access, row.group
            yield dict(zip(_COLUMNS.split(), cells, strict=True))
