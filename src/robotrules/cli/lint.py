"""Find the mistakes in robots.txt files, and mend those whose repair changes no verdict.

A comment on a line silences a check there:  # robotrules: ignore[RR502]
docs/lint.md lists the checks. --format github annotates a pull request.
"""

import argparse
import os
import re
import sys
from collections import Counter
from dataclasses import asdict
from typing import Final

from .._io import replacing
from .._util import decode
from ..lint import Finding, Repair, Severity, lint, patch, repair
from ._output import annotate, count, report_error, say, say_file, say_json, warn
from ._source import Source, add_common, is_on_disk, load

_COLOURS: Final = {Severity.ERROR: "red", Severity.WARNING: "yellow", Severity.NOTE: "cyan"}
_DIFF_COLOURS: Final = {"-": "red", "+": "green", "@": "cyan"}
_LEVELS: Final = ["note", "warning", "error", "never"]  # of --fail-on, the strictest first
_words: Final = re.compile(r"[^\s,]+").findall
# A terminal's escape, and the two forms of a command to a CI runner.
_search_command: Final = re.compile(
    r"[\0-\x08\x0e-\x1f\x7f-\x9f]|[\r\n][^\S\r\n]*+::|##\w*+\["
).search


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sources", nargs="+", metavar="SOURCE", help="a file, - or a URL")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "--fix",
        action="store_true",
        help="apply in place the fixes that are proved to change no verdict, and show the rest",
    )
    mode.add_argument(
        "--diff",
        action="store_true",
        help="only show what --fix would change; exit status 1 if that is anything",
    )
    for flag, default, job in (
        ("--select", None, "run only these checks, and show their notes (codes or names: A,B)"),
        ("--ignore", [], "skip these checks"),
    ):
        parser.add_argument(
            flag, action="extend", type=_words, default=default, metavar="CHECKS", help=job
        )
    parser.add_argument("--notes", action="store_true", help="show notes too")
    parser.add_argument(
        "--fail-on",
        choices=_LEVELS,
        default="warning",
        help="the least severity that gives exit status 1 (default: warning)",
    )
    add_common(parser, "full", "concise", "json", "github")


def run(args: argparse.Namespace) -> int:
    lint(b"", select=args.select, ignore=args.ignore)  # bad names are one error, not one per file
    has_failed = False
    repairs: dict[str, Repair[bytes]] = {}
    found: list[tuple[str, Finding]] = []
    for name in args.sources:
        try:
            if args.fix:
                _fix_in_place(name, args)
            source = load(name, args)
            if args.diff:
                repairs[source.name] = _repair(source, args)
            else:
                findings = lint(source.body, select=args.select, ignore=args.ignore)
                found += [(source.name, finding) for finding in findings]
        except (OSError, ValueError) as error:
            report_error(error)
            has_failed = True
    status = _say_repairs(repairs, args.format) if args.diff else _report(found, args, has_failed)
    return 2 if has_failed else status


# Fixes


def _repair(source: Source, args: argparse.Namespace) -> Repair[bytes]:
    try:
        return repair(source.body, select=args.select, ignore=args.ignore)
    except ValueError as error:
        raise ValueError(f"cannot fix {source.name}: {error}") from None


def _fix_in_place(name: str, args: argparse.Namespace) -> None:
    if not is_on_disk(name):
        raise ValueError(f"--fix rewrites a file, and {name} is none; --diff shows the fixes")
    repaired = _repair(load(name, args), args)
    if not repaired.fixes:
        return
    with replacing(name) as file:
        file.write(repaired.body)
    stream = sys.stderr if args.format == "json" else sys.stdout
    lines_by_check = Counter(f"{fix.code} {fix.name}" for fix in repaired.fixes)
    for check, lines in sorted(lines_by_check.items()):
        say(f"{name}: fixed {check} on {count(lines, 'line')}", to=stream)


def _say_repairs(repairs: dict[str, Repair[bytes]], form: str) -> int:
    """Show what --fix would do, and return the exit status."""
    fixes = [{"path": path, **fix._asdict()} for path in repairs for fix in repairs[path].fixes]
    if form == "json":
        say_json(fixes)
    else:
        _say_patch(patch({_path_for_git(name): repairs[name] for name in repairs}))
    return int(bool(fixes))


def _path_for_git(name: str) -> str:
    return os.path.relpath(name).replace(os.sep, "/") if is_on_disk(name) else name


def _say_patch(diff: bytes) -> None:
    """Give a pipe the exact bytes, for `git apply`, unless they hold an escape or a CI command."""
    if not sys.stdout.isatty():
        if not _search_command(decode(diff)):
            say_file(diff)
            return
        warn("the diff's control characters and CI commands are spelt out, so it will not apply")
    for line in map(decode, diff.expandtabs().splitlines()):
        colour = _DIFF_COLOURS.get(line[:1])
        say(line, paint=(line, colour) if colour else None)


# Findings


def _report(found: list[tuple[str, Finding]], args: argparse.Namespace, has_failed: bool) -> int:
    """Show the findings, each with its file's name, and return the exit status."""
    shows_notes = args.notes or args.select or args.fail_on == "note"
    shown = [(path, each) for path, each in found if shows_notes or each.severity != Severity.NOTE]
    if args.format == "json":
        say_json([{"path": path, **asdict(finding)} for path, finding in shown])
    elif args.format == "github":
        for path, finding in shown:
            _annotate(path, finding)
    else:
        for path, finding in shown:
            _say_finding(path, finding, in_full=args.format == "full")
    if args.format == "full" and (shown or not has_failed):
        say(_summary([finding for _, finding in found], len(shown)))
    failing = _LEVELS[_LEVELS.index(args.fail_on) :]
    return int(any(finding.severity in failing for _, finding in shown))


def _say_finding(path: str, finding: Finding, *, in_full: bool) -> None:
    title = f"{finding.severity} {finding.code} {finding.name}"
    headline = f"{path}:{finding.line}:{finding.column}: {title}: {finding.message}"
    say(headline, paint=(title, _COLOURS[finding.severity]))
    if not in_full:
        return
    say(f"{finding.line:>5} | {finding.excerpt}".rstrip())
    for line in finding.suggestion:
        say(f"  try | {line}")
    say(f" help: {finding.help}")
    if finding.fixable:
        say("  fix: --fix mends this.")
    say()


def _summary(findings: list[Finding], shown: int) -> str:
    parts = [count(shown, "finding")]
    if len(findings) > shown:
        parts.append(f"{count(len(findings) - shown, 'note')} hidden, see --notes")
    fixable = sum([finding.fixable for finding in findings])
    if fixable:
        parts.append(f"{fixable:,} fixable with --fix")
    return "; ".join(parts)


def _annotate(path: str, finding: Finding) -> None:
    """Write a GitHub Actions workflow command."""
    level = "notice" if finding.severity is Severity.NOTE else str(finding.severity)
    message = f"{finding.message}. {finding.help}"
    if finding.suggestion:
        message += f" Try: {' | '.join(finding.suggestion)}"
    title = f"{finding.code} {finding.name}"
    annotate(level, message, file=path, line=finding.line, col=finding.column, title=title)
