"""diff, lint and audit, on real files and on the worst: python -m benchmarks.tools FILES"""

import logging
import random
import statistics
import subprocess
import sys
from time import perf_counter

from corpus import patterns_in, read_files
from worst_files import WORST

from robotrules import parse
from robotrules.diff import diff
from robotrules.lint import lint


def timed(function, *args):
    start = perf_counter()
    result = function(*args)
    return perf_counter() - start, result


def parse_and_diff(old, new):
    return diff(parse(old), parse(new))


def edits(body, rng):
    """Yield the body with a line removed, and with a rule added."""
    lines = body.splitlines() or [b""]
    at = rng.choice([n for n, line in enumerate(lines) if b":" in line] or [0])
    yield b"\n".join(lines[:at] + lines[at + 1 :])
    pattern = rng.choice([rng.choice(patterns_in(body) or ["/"]) + "a", "/*?", "/*/a/*.pdf$", "/"])
    rule = f"{rng.choice(['Allow', 'Disallow'])}: {pattern}".encode()
    yield b"\n".join([*lines[: at + 1], rule, *lines[at + 1 :]])


def unfinished(findings):
    return any(finding.name == "incomplete" for finding in findings)


def report(title, times, note):
    worst, name = max(times)
    median = statistics.median(seconds for seconds, _ in times)
    print(f"{title}: median {median * 1e3:.1f} ms, worst {worst:.2f} s ({name}); {note}")


def main(source):
    logging.disable()
    files = read_files(source)
    diffs, lints, incomplete, found = [], [], [0, 0], 0
    for name, body in files.items():
        for edited in edits(body, random.Random(name)):
            seconds, result = timed(parse_and_diff, body, edited)
            diffs.append((seconds, name))
            incomplete[0] += not result.complete
        seconds, findings = timed(lint, body)
        lints.append((seconds, name))
        incomplete[1] += unfinished(findings)
        found += len(findings)
    report("diff", diffs, f"{incomplete[0]} of {len(diffs)} incomplete")
    report("lint", lints, f"{incomplete[1]} incomplete, {found / len(files):.2f} findings a file")

    command = [sys.executable, "-m", "robotrules", "audit", source, "--format", "csv"]
    seconds, _ = timed(lambda: subprocess.run(command, capture_output=True, check=True))
    print(f"audit: {seconds:.1f} s\n\n{'500 KiB; * if incomplete':32}    edit  rewrite     lint")
    for name, make in WORST.items():
        body = make(500 * 1024)
        cells = []
        for other in (
            body + b"\nAllow: /*a*b",
            body.replace(b"Disallow", b"Allow") + b"\nDisallow: /",
        ):
            seconds, result = timed(parse_and_diff, body, other)
            cells.append(f"{seconds:8.2f}{' *'[not result.complete]}")
        seconds, findings = timed(lint, body)
        print(f"{name:32}{''.join(cells)}{seconds:8.2f}{' *'[unfinished(findings)]}")


if __name__ == "__main__":
    main(*sys.argv[1:])
