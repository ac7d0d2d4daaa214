"""Keep the URLs, or the rows of a table, that AGENT may fetch.

URLs come from standard input and go to standard output, one a line, unless --input and
--output name files: .parquet, or .csv, .tsv, .jsonl or .txt with or without .gz or .zst.
An output with no ending gets the format of the input.

Both may name folders. Each shard then keeps its name, and the same command run again skips
the shards that are finished.

--robots is a store that `robotrules collect` filled, or a folder or zip of files named
host, host_port or host/robots.txt. The counts go to standard error. The exit status is 0
however many URLs were rejected, and 2 if none could be judged.
"""

import argparse
import io
import os
import sys
from dataclasses import asdict

from .._answers import Policy
from .._model import Dialect
from ..bulk import Counts, Filter, filter_shards, filter_table
from ._output import count, say, say_json, warn
from ._progress import Progress
from ._source import add_dialect, name_or_stdin


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agent", metavar="AGENT", help="the crawler whose permission is needed")
    parser.add_argument("--robots", required=True, metavar="STORE", help="a store, folder or zip")
    parser.add_argument(
        "--input", default="-", metavar="PATH", help="a table, a list or a folder of them"
    )
    parser.add_argument("--output", default="-", metavar="PATH", help="a table, list or folder")
    parser.add_argument(
        "--column", metavar="NAME", help="the column of URLs, such as link or metadata.url"
    )
    parser.add_argument(
        "--jobs", type=int, default=1, metavar="N", help="processes for a folder (default: 1)"
    )
    parser.add_argument(
        "--annotate",
        action="store_true",
        help="drop nothing, and add the verdict, the reason and the deciding line to each row",
    )
    parser.add_argument(
        "--also",
        action="append",
        default=[],
        metavar="AGENT",
        help="require this crawler's permission too; a purpose such as ai-training stands for "
        "all its crawlers; may be repeated, or list several with commas",
    )
    parser.add_argument(
        "--trainable",
        action="store_true",
        help="drop what an AI-use record says must not be trained on; without --also, "
        "it means --also ai-training too",
    )
    parser.add_argument(
        "--unstated",
        choices=["keep", "drop"],
        default="keep",
        help="with --trainable: what becomes of a URL with no stated preference (default: keep)",
    )
    for flag, what in (
        ("--missing", "a URL whose site has no stored file or was unreachable"),
        ("--malformed", "a line or cell that is no URL"),
    ):
        parser.add_argument(
            flag,
            choices=["keep", "drop", "error"],
            default="drop",
            help=f"what becomes of {what} (default: drop)",
        )
    parser.add_argument(
        "--other-scheme",
        action="store_true",
        help="where nothing is stored for a host's http, use its https, and the other way round",
    )
    parser.add_argument(
        "--forbidden-blocks",
        action="store_true",
        help="drop the URLs of a site that answered 401 or 403 for its robots.txt",
    )
    parser.add_argument(
        "--rejected", metavar="FILE", help="write rejected URLs and their deciding lines here"
    )
    parser.add_argument(
        "--report", metavar="FILE", help="write the settings and counts for a data card, as JSON"
    )
    parser.add_argument(
        "--allow-private", action="store_true", help="let a sitemap lead to a private address"
    )
    add_dialect(parser)
    parser.add_argument(
        "--format",
        choices=["text", "json"],
        default="text",
        help="json writes JSON lines wherever a file's name does not give the format",
    )


def run(args: argparse.Namespace) -> int:
    if args.jobs < 1:
        raise ValueError("--jobs must be 1 or more")
    if {args.report, args.rejected} & {"-", ""} or args.output == "":
        raise ValueError("--output, --rejected and --report each take the name of a file")
    keep = Filter(
        args.agent,
        args.robots,
        policy=Policy(dialect=Dialect(args.dialect), forbidden_blocks=args.forbidden_blocks),
        missing=args.missing,
        malformed=args.malformed,
        other_scheme=args.other_scheme,
        trainable=args.trainable,
        unstated=args.unstated,
        also=args.also,
    )
    with keep, Progress("URL") as progress:
        shards = _filter(keep, args, progress)

    warnings = keep.warnings()
    if not keep.counts.total:
        warnings.append("no URL was judged: the input holds none")
    if args.format == "json":
        summary = asdict(keep.counts) | shards
        if warnings:
            summary.update(warnings=warnings, faulty_files=keep.faulty_files)
        say_json(summary, one_line=True, to=sys.stderr)
        return 0
    for warning in warnings:
        warn(warning)
    if shards.get("skipped"):
        finished = f"{shards['skipped']:,} of {count(shards['shards'], 'shard')}"
        say(f"skipped {finished}, which an earlier run had finished", to=sys.stderr)
    _print_counts(keep.counts, args)
    return 0


def _filter(keep: Filter, args: argparse.Namespace, progress: Progress) -> dict[str, int]:
    """Filter the input. For a folder, return the numbers of shards and of skipped shards."""
    source, target = args.input, args.output
    options = {
        "column": args.column,
        "annotate": args.annotate,
        "rejected": args.rejected,
        "report": args.report,
        "format": args.format,
        "allow_private": args.allow_private,
        "progress": progress.show,
    }
    if source != "-" and os.path.isdir(source):
        if target == "-":
            raise ValueError(f"{source} is a folder, so --output must name one too")
        done = filter_shards(keep, source, target, jobs=args.jobs, **options)
        return {"shards": done.shards, "skipped": done.skipped}

    if args.jobs > 1:
        warn("--jobs shares out the shards of a folder; one table takes one process", "note")
    if target == "-":
        target = sys.stdout
        if isinstance(target, io.TextIOWrapper):
            target.reconfigure(encoding="utf-8", write_through=False)
    filter_table(keep, name_or_stdin(source), target, **options)
    return {}


def _print_counts(counts: Counts, args: argparse.Namespace) -> None:
    def fate(action: str) -> str:
        return "marked" if args.annotate else "kept" if action == "keep" else "dropped"

    parts = [f"{counts.allowed:,} allowed", f"{counts.blocked:,} blocked"]
    if args.forbidden_blocks:
        parts.append(f"{counts.forbidden:,} of sites that answered 401 or 403")
    if args.also or args.trainable:
        others = " or ".join(args.also) or "ai-training"
        parts.append(f"{counts.blocked_also:,} blocked for {others}")
    if args.trainable:
        parts.append(f"{counts.untrainable:,} not for training")
    parts.append(f"{counts.missing:,} with no stored robots.txt ({fate(args.missing)})")
    if counts.unreachable:
        parts.append(f"{counts.unreachable:,} of unreachable sites ({fate(args.missing)})")
    parts.append(f"{counts.malformed:,} malformed ({fate(args.malformed)})")
    say(f"{count(counts.total, 'URL')}: {', '.join(parts)}", to=sys.stderr)
