"""Tell whether AGENT may fetch each URL, and which line decided.

AGENT is a token such as GPTBot, a purpose such as ai-training, or several of
them with commas between. A well-known crawler takes its documented fallback.

A block stops fetching, not indexing: a blocked URL can still appear in search
results, and --pages shows where a block hides a noindex. It is no access control
either: a crawler can ignore it.
"""

import argparse
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Final

from .._analysis import select_all, split_agents
from .._io import SitemapEntry, is_http
from .._model import Dialect
from ..check import Rules, Verdict, check, check_pages, summarize
from ._check_report import Printer
from ._output import VERDICTS, count, warn
from ._source import (
    UrlFiles,
    add_dialect,
    add_urls,
    add_user_agent,
    live_rules,
    load,
    require_one_stdin,
    warn_of_other_sites,
)

_LIST_ENDINGS: Final = (".xml", ".gz", ".csv", ".tsv", ".txt", ".jsonl", ".parquet")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [options] [SOURCE] AGENT[,AGENT...] [URL ...]"
    parser.add_argument(
        "words",
        nargs="+",
        metavar="[SOURCE] AGENT [URL ...]",
        help="SOURCE is a file, - or a URL; without it, each URL's robots.txt is fetched. "
        "Without URLs or --urls, they are read from standard input",
    )
    add_urls(parser, "the URLs to check")
    parser.add_argument("--only-blocked", action="store_true", help="leave out what is allowed")
    parser.add_argument(
        "--summary", action="store_true", help="count the URLs by deciding rule, with examples"
    )
    parser.add_argument(
        "--pages",
        action="store_true",
        help="also fetch each URL of your own site, even a blocked one, and show its directives "
        "and its blocked redirects, scripts, stylesheets, canonical URL and preview image",
    )
    add_dialect(parser)
    add_user_agent(parser)
    parser.add_argument("--format", choices=["text", "json", "csv"], default="text")


def run(args: argparse.Namespace) -> int:
    name, agent, given = _split(args.words)
    lists = args.urls if args.urls or given else ["-"]
    require_one_stdin(name, *lists)
    files = UrlFiles(lists, args)
    urls: Iterable[str] = chain(given, files)
    dialect = Dialect(args.dialect)
    rules: Rules
    if name is None:
        source, parsed = None, []
        rules = live_rules(args, files)
    else:
        source = load(name, dialect, args.user_agent, args.allow_private)
        parsed = [source.parse(dialect)]
        rules = source.outcome or parsed[0]
        urls = warn_of_other_sites(urls, source)
    agents = [crawler.token for crawler in select_all(split_agents(agent), files=parsed)]

    if args.pages:
        origin = next(filter(is_http, [name or "", *given, *args.urls]), None)
        # The command line's URLs come before a file is opened, so they are not marked.
        entries = (SitemapEntry(url) if files.is_sitemap else url for url in urls)
        verdicts = check_pages(
            rules,
            agents,
            entries,
            origin=origin,
            user_agent=args.user_agent,
            allow_private=args.allow_private,
        )
    else:
        verdicts = check(rules, agents, urls)

    answers: Counter[str] = Counter()
    pages: Counter[str] = Counter()
    verdicts = _counted(verdicts, answers, pages)
    if args.only_blocked:
        verdicts = filter(_needs_attention, verdicts)
    printer = Printer(args, source, name_agents=len(agents) > 1)
    if args.summary:
        printer.say_tallies(summarize(verdicts))
    else:
        printer.say_verdicts(verdicts)
    if args.urls:
        text = f"{count(answers.total(), 'verdict')}: {_listed(answers)}"
        if pages:
            text += f"; their pages: {_listed(pages)}"
        warn(text, "checked")
    if answers["not judged"] or pages["not read"] or files.is_partial:
        return 2
    if answers["blocked"] or pages.keys() - {"index", "noindex"}:
        return 1
    return 0


def _split(words: list[str]) -> tuple[str | None, str, list[str]]:
    """Tell SOURCE, AGENT and the URLs apart. Without a SOURCE, the second word is a URL."""
    agent, *urls = words
    source = None
    if urls and not is_http(urls[0]):
        source, agent, *urls = words
    elif agent == "-" or is_http(agent) or agent.endswith(".txt") or os.path.isfile(agent):
        raise ValueError(
            "expected AGENT after SOURCE, as in: robotrules check robots.txt MyBot /page"
        )
    for word in (agent, *urls):
        if word != "/robots.txt" and word.lower().endswith(_LIST_ENDINGS) and os.path.isfile(word):
            raise ValueError(f"{word} is a file; to check the URLs in it, pass --urls {word}")
    if agent.startswith("/"):
        raise ValueError(f"expected an agent, such as MyBot, before the URLs, not '{agent}'")
    return source, agent, urls


def _needs_attention(verdict: Verdict) -> bool:
    page = verdict.page
    return not verdict or bool(page and (page.error or page.problems or page.blocked_links))


def _counted(
    verdicts: Iterable[Verdict], answers: Counter[str], pages: Counter[str]
) -> Iterator[Verdict]:
    """Pass the verdicts on, and count them. An error that repeats is reported once."""
    reported = None
    for verdict in verdicts:
        if verdict.decision is None:
            answers["not judged"] += 1
            if verdict.error != reported:
                warn(str(verdict.error), "error")
                reported = verdict.error
        else:
            answers[VERDICTS[verdict.decision.allowed]] += 1
        if verdict.page:
            pages.update([verdict.page.state, *verdict.page.problems])
            pages.update({f"blocked-{link.kind}" for link in verdict.page.blocked_links})
        yield verdict


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{number:,} {word}" for word, number in sorted(counts.items()))
