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
from typing import Final

from .._analysis import select_all, split_agents
from .._io import SitemapEntry, is_http
from .._model import Reason
from ..check import Verdict, check, check_pages, summarize
from ._check_report import say_tallies, say_verdicts
from ._output import VERDICTS, count, warn
from ._source import Urls, add_common, add_dialect, add_urls, live_rules, load, require_one_stdin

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
    add_common(parser, "text", "json", "csv")


def run(args: argparse.Namespace) -> int:
    name, agent, given = _split(args.words)
    files = args.urls if args.urls or given else ["-"]
    require_one_stdin(name, *files)
    source, parsed = None, []
    if name is not None:
        source = load(name, args, args.dialect, accept=(Reason.NO_FILE, Reason.UNREACHABLE))
        parsed = [source.parse()]
    urls = Urls(given, files, args, source)
    rules = (source.outcome or parsed[0]) if source else live_rules(args, urls)
    agents = [crawler.token for crawler in select_all(split_agents(agent), files=parsed)]

    if args.pages:
        verdicts = check_pages(
            rules,
            agents,
            (SitemapEntry(url) if urls.is_sitemap else url for url in urls),
            origin=next(filter(is_http, [name or "", *given, *args.urls]), None),
            user_agent=args.user_agent,
            allow_private=args.allow_private,
        )
    else:
        verdicts = check(rules, agents, urls)

    answers: Counter[str] = Counter()
    pages: Counter[str] = Counter()
    statuses: set[int] = set()

    def count_and_filter(verdicts: Iterable[Verdict]) -> Iterator[Verdict]:
        last_error = None
        for verdict in verdicts:
            if verdict.error and verdict.error != last_error:  # it repeats for each agent
                warn(last_error := verdict.error, "error")
            answers[VERDICTS[None if verdict.error else bool(verdict)]] += 1
            if page := verdict.page:
                pages.update([page.state, *page.problems])
                pages.update({f"blocked-{link.kind}" for link in page.blocked_links})
            statuses.add(status := _status_of(verdict))
            if status or not args.only_blocked:
                yield verdict

    if args.summary:
        say_tallies(summarize(count_and_filter(verdicts)), args.format, source, len(agents) > 1)
    else:
        say_verdicts(count_and_filter(verdicts), args, source, len(agents) > 1)
    if args.urls:
        their_pages = f"; their pages: {_listed(pages)}" if pages else ""
        warn(f"{count(answers.total(), 'verdict')}: {_listed(answers)}{their_pages}", "checked")
    return 2 if urls.is_partial else max(statuses)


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


def _status_of(verdict: Verdict) -> int:
    """Return the exit status for one verdict. A blocked redirect needs no page to be an answer."""
    page = verdict.page
    if verdict.error or (page and page.state == "not read" and not page.blocked_links):
        return 2
    return int(not verdict or bool(page and (page.error or page.problems or page.blocked_links)))


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{number:,} {word}" for word, number in sorted(counts.items()))
