"""Fill STORE with the robots.txt files of many sites, for `filter` and `audit`.

--urls fetches each origin of a list or a table once. Run it again to resume: it skips what
is fresh, and retries what was unreachable. --warc imports web archives, offline, and --from
merges other stores. Neither their order nor how they are split over commands changes an answer.

The exit status is 1 if no site gave an answer, and 2 if the input names no site or is damaged.
"""

import argparse
from collections.abc import Iterator
from dataclasses import asdict
from typing import Final

from .._sites import open_sites
from ..bulk import Collected, collect, import_stores, import_warc, url_column
from ._output import count, describe_error, say, say_json, warn
from ._progress import Progress
from ._source import name_or_stdin, require_one_stdin

_SHOWN_IF_ZERO: Final = ("files", "no_file", "unreachable")
_PHRASES: Final = {
    "files": "with a robots.txt",
    "no_file": "with none",
    "unreachable": "unreachable",
    "old_copy": "with only an earlier copy",
    "up_to_date": "up to date",
    "unresolved": "redirected out of the archives",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "store",
        metavar="STORE",
        help="an SQLite file, made if missing; for --urls also a Redis URL",
    )
    parser.add_argument(
        "--urls",
        action="append",
        metavar="FILE",
        help="a list, a table or a sitemap of URLs, or - for standard input",
    )
    parser.add_argument(
        "--warc", nargs="+", action="extend", metavar="FILE", help="archives, gzipped or not"
    )
    parser.add_argument(
        "--from", dest="stores", nargs="+", action="extend", metavar="STORE", help="stores to merge"
    )
    parser.add_argument(
        "--until",
        metavar="DATE",
        help="with --warc or --from: leave out what was captured after this day, as 2025-06-30",
    )
    parser.add_argument("--agent", metavar="NAME", help="the User-Agent to send; --urls needs it")
    parser.add_argument(
        "--column",
        metavar="NAME",
        help="the column of URLs, such as metadata.url; by default it is looked for",
    )
    parser.add_argument(
        "--concurrency",
        type=int,
        default=100,
        metavar="N",
        help="the most fetches at once (default: 100)",
    )
    parser.add_argument(
        "--timeout",
        type=float,
        default=10.0,
        metavar="SECONDS",
        help="the time that one site gets (default: 10)",
    )
    parser.add_argument(
        "--allow-private", action="store_true", help="fetch from private addresses too"
    )
    parser.add_argument("--format", choices=["text", "json"], default="text")


def run(args: argparse.Namespace) -> int:
    if sum(map(bool, [args.urls, args.warc, args.stores])) != 1:
        raise ValueError("give either --urls FILE --agent NAME, or --warc FILE, or --from STORE")
    if args.warc:
        with Progress("byte") as progress:
            counts = import_warc(args.store, args.warc, until=args.until, progress=progress.show)
    elif args.stores:
        with Progress("store") as progress:
            counts = import_stores(
                args.store, args.stores, until=args.until, progress=progress.show
            )
    else:
        counts = _fetch(args)
    for message in counts.damaged:
        warn(message, "error")
    if not counts.origins:
        if not (args.warc and _has_sites(args.store)):
            raise ValueError(_why_empty(counts, args))
        warn(_why_empty(counts, args))  # they may hold the end of a stored site's redirect
    if args.format == "json":
        say_json({"origins": counts.origins, **asdict(counts)})
    else:
        say(_summary(counts))
    if counts.private:
        warn(
            f"not fetched: {count(counts.private, 'origin')} with a private address, or with a "
            "redirect to one; --allow-private fetches from those too"
        )
    if counts.damaged:
        return 2
    if counts.origins and not counts.usable:
        warn("no site gave an answer, so no URL can be judged yet")
        return 1
    return 0


def _fetch(args: argparse.Namespace) -> Collected:
    if args.until is not None:
        raise ValueError("--until goes with --warc or --from; --urls fetches today's files")
    if not args.agent:
        raise ValueError("--urls needs --agent NAME, which tells the sites who is asking")
    require_one_stdin(*args.urls)
    damaged: list[str] = []
    with Progress("origin") as progress:
        counts = collect(
            args.store,
            _urls(args, damaged),
            args.agent,
            concurrency=args.concurrency,
            timeout=args.timeout,
            allow_private=args.allow_private,
            progress=progress.show,
        )
    counts.damaged += damaged
    return counts


def _urls(args: argparse.Namespace, damaged: list[str]) -> Iterator[str | None]:
    """Yield the URLs of all the files. A file that breaks part-way gives those before its fault."""
    for name in args.urls:
        has_begun = False
        try:
            with Progress("URL") as progress:
                for url in url_column(
                    name_or_stdin(name),
                    args.column,
                    allow_private=args.allow_private,
                    progress=progress.show,
                ):
                    has_begun = True
                    yield url
        except (OSError, ValueError) as error:
            if not has_begun:
                raise
            damaged.append(describe_error(error))


def _has_sites(store: str) -> bool:
    with open_sites(store) as sites:
        return any(sites.names())


def _why_empty(counts: Collected, args: argparse.Namespace) -> str:
    by_then = f" until {args.until}" if args.until else ""
    if args.warc:
        return f"the archives hold no response for a /robots.txt{by_then}; any others are kept"
    if args.stores:
        return f"the stores hold no site{by_then}"
    names = " or ".join(args.urls)
    if counts.malformed:
        return (
            f"no value in {names} starts with http:// or https:// and a host; "
            "a table needs its file ending and the right --column"
        )
    return f"there are no URLs in {names}"


def _summary(counts: Collected) -> str:
    parts = [
        f"{getattr(counts, field):,} {phrase}"
        for field, phrase in _PHRASES.items()
        if getattr(counts, field) or field in _SHOWN_IF_ZERO
    ]
    summary = f"{count(counts.origins, 'origin')}: {', '.join(parts)}"
    if counts.malformed:
        summary += f"; {count(counts.malformed, 'malformed URL')} skipped"
    return summary
