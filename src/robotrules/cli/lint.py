"""Find the mistakes in robots.txt files. docs/lint.md lists the checks."""

import argparse
import re
from dataclasses import asdict
from typing import Final

from .._text import printable
from ..lint import Finding, Severity, lint
from ._output import count, describe_error, say, say_json, warn
from ._source import load

_COLOURS: Final = {Severity.ERROR: "red", Severity.WARNING: "yellow", Severity.NOTE: "cyan"}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help="a file, - or a URL")
    for flag, job in (
        ("--select", "run only these checks, and show their notes"),
        ("--ignore", "skip these checks"),
    ):
        parser.add_argument(
            flag,
            action="extend",
            type=lambda text: re.findall(r"[^\s,]+", text),
            metavar="CHECKS",
            help=f"{job} (codes or names, with commas between)",
        )
    parser.add_argument("--notes", action="store_true", help="show notes too")
    parser.add_argument(
        "--fail-on",
        choices=[*map(str, Severity), "never"],
        default="warning",
        help="the least severity that gives exit status 1 (default: warning)",
    )
    parser.add_argument("--format", choices=["full", "concise", "json", "github"], default="full")


def run(args: argparse.Namespace) -> int:
    if args.select == []:
        raise ValueError("--select names no check")
    lint(b"", select=args.select, ignore=args.ignore or ())  # a wrong name is one error, not many
    failing = [] if args.fail_on == "never" else [*Severity][: [*Severity].index(args.fail_on) + 1]
    with_notes = args.notes or args.select or args.fail_on == "note"
    status = hidden = 0
    shown: list[tuple[str, Finding]] = []
    for name in args.sources:
        try:
            source = load(name).require_answer()
            if source.outcome and source.outcome.reason:
                raise ValueError(f"there is no file to check at {source.name}")
        except (OSError, ValueError) as error:
            warn(describe_error(error), "error")
            status = 2
            continue
        for finding in lint(source.body, select=args.select, ignore=args.ignore or ()):
            if finding.severity is Severity.NOTE and not with_notes:
                hidden += 1
            else:
                shown.append((source.name, finding))

    if args.format == "json":
        say_json([{"path": path, **asdict(finding)} for path, finding in shown])
    for path, finding in shown if args.format != "json" else ():
        if args.format == "github":
            _annotate(path, finding)
        else:
            _show(path, finding, full=args.format == "full")
    if args.format == "full" and (shown or not status):
        notes = f"; {count(hidden, 'note')} hidden, see --notes" if hidden else ""
        say(f"{count(len(shown), 'finding')}{notes}")
    return status or any(finding.severity in failing for _, finding in shown)


def _show(path: str, finding: Finding, *, full: bool) -> None:
    title = f"{finding.severity} {finding.code} {finding.name}"
    paint = (title, _COLOURS[finding.severity])
    say(f"{path}:{finding.line}:{finding.column}: {title}: {finding.message}", paint=paint)
    if full:
        say(f"{finding.line:>5} | {finding.excerpt}".rstrip())
        say(f" help: {finding.help}")
        say()


def _annotate(path: str, finding: Finding) -> None:
    """Write a GitHub Actions workflow command, the only one that we ever do."""
    level = "notice" if finding.severity is Severity.NOTE else finding.severity
    file = printable(path).replace("%", "%25").replace(":", "%3A").replace(",", "%2C")
    message = f"{finding.message}. {finding.help}".replace("%", "%25")
    place = f"file={file},line={finding.line},col={finding.column}"
    print(f"::{level} {place},title={finding.code} {finding.name}::{message}")
