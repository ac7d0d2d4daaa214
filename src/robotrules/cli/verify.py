"""Test a robots.txt against a file of expectations, with lines like these:

  allowed Googlebot /
  blocked * /admin/*
  blocked ai-training,!GPTBot /*    # a comment

The second word is an agent, a purpose, or * for every crawler; or a list of those with commas
between, in which ! marks an exception. Put it in quotes if it has spaces.
A plain path is one URL. A path with * is every URL of that shape, and is proved.
"""

import argparse
from typing import Final

from .._io import is_http
from .._model import Reason
from ..verify import Report, Result, verify
from ._output import annotate, count, decision_json, say, say_json, warn
from ._source import add_budget, add_common, add_dialect, load, require_one_stdin

_MOST_SHOWN: Final = 5  # failures of one expectation; JSON has them all


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="the robots.txt: a file, - or a URL")
    parser.add_argument("expectations", metavar="EXPECTATIONS", help="a file or -")
    add_dialect(parser)
    add_budget(parser)
    add_common(parser, "text", "json", "github")


def run(args: argparse.Namespace) -> int:
    if is_http(args.expectations):
        raise ValueError("EXPECTATIONS is a file or -; the robots.txt comes first")
    require_one_stdin(args.source, args.expectations)
    expectations = load(args.expectations, args)
    rules = load(args.source, args, args.dialect, accept=[Reason.NO_FILE]).parse()
    report = verify(rules, expectations.body, budget=args.budget)

    if args.format == "json":
        results = [_result_json(result) for result in report.results]
        remarks = {"notes": report.notes, "warnings": report.warnings}
        say_json({"passed": bool(report), "results": results, **remarks})
    else:
        _show(report, expectations.name, github=args.format == "github")
    return 0 if report else 1


def _show(report: Report, path: str, *, github: bool) -> None:
    failed = [result for result in report.results if not result]
    for warning in report.warnings:
        warn(warning)
    for note in report.notes if failed else ():
        warn(note, "note")
    for result in failed:
        reasons = [str(failure) for failure in result.failures[:_MOST_SHOWN]]
        if len(result.failures) > _MOST_SHOWN:
            reasons.append(f"and {count(len(result.failures) - _MOST_SHOWN, 'more failure')}")
        if github:
            message = f"{result.expectation}: {'; '.join(reasons)}"
            annotate("error", message, file=path, line=result.line, title="expectation failed")
            continue
        say(f"{path}:{result.line}: failed: {result.expectation}", paint=("failed", "red"))
        for reason in reasons:
            say(f"  {reason}")
    say(f"{len(report.results) - len(failed):,} passed, {len(failed):,} failed")


def _result_json(result: Result) -> dict[str, object]:
    failures = [{"agents": f.agents, **decision_json(f.decision)} for f in result.failures]
    return {
        "line": result.line,
        "expectation": result.expectation,
        "passed": bool(result),
        "failures": failures,
    }
