"""Speed and memory beside other parsers, in one process: python -m benchmarks.speed FILES"""

import argparse
import gc
import importlib.util
import platform
import subprocess
import sys
import tracemalloc
import urllib.robotparser
from time import perf_counter
from urllib.parse import urlsplit

from corpus import make_urls, read_files
from protego import Protego

import robotrules

AGENT = "ExampleBot"


class Ours:
    name, module = "robotrules", "robotrules"
    parse = staticmethod(robotrules.parse)

    def inputs(self, urls):
        return urls

    def ask(self, rules, urls):
        for url in urls:
            rules.can_fetch(AGENT, url)


class OursBatch(Ours):
    name = "robotrules filter"

    def ask(self, rules, urls):
        list(rules.for_agent(AGENT).filter(urls))


class OursDecide(Ours):
    name = "robotrules decide"

    def ask(self, rules, urls):
        for url in urls:
            rules.decide(AGENT, url)


class Peer(Ours):
    name, module = "Protego", "protego"

    def parse(self, body):
        return Protego.parse(body.decode("utf-8-sig", "ignore"))

    def ask(self, rules, urls):
        for url in urls:
            rules.can_fetch(url, AGENT)


class Stdlib(Ours):
    name = module = "urllib.robotparser"

    def parse(self, body):
        parser = urllib.robotparser.RobotFileParser()
        parser.parse(body.decode("utf-8-sig", "ignore").splitlines())
        return parser


class Native(Ours):
    name, module = "fastrobots (paths)", "fastrobots"

    def __init__(self):
        self.robots = importlib.import_module("fastrobots").Robots

    def inputs(self, urls):
        return [urlsplit(url)._replace(scheme="", netloc="").geturl() for url in urls]

    def parse(self, body):
        return self.robots.parse(body.decode("utf-8-sig", "ignore"))

    def ask(self, rules, paths):
        for path in paths:
            rules.allowed(path, AGENT)


def time_batch(parser, bodies, urls):
    """Return for each file the seconds to the first answer, and per answer after that."""
    cold, warm, parsed = [], [], []
    for body, inputs in zip(bodies, urls, strict=True):
        start = perf_counter()
        parsed.append(parser.parse(body))
        parser.ask(parsed[-1], inputs[:1])
        cold.append(perf_counter() - start)
    for rules, inputs in zip(parsed, urls, strict=True):
        start = perf_counter()
        parser.ask(rules, inputs)
        warm.append((perf_counter() - start) / len(inputs))
    return zip(cold, warm, strict=True)


def held_per_file(parser, files, urls):
    """Each parser gets its own copy of the body, so one that keeps it is charged for it."""
    gc.collect()
    tracemalloc.start()
    kept = []
    for name, body in files.items():
        kept.append(parser.parse(bytes(bytearray(body))))
        parser.ask(kept[-1], parser.inputs(urls[name][:1]))
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return held / len(files)


def import_time(module):
    code = f"import time; t = time.perf_counter(); import {module}; print(time.perf_counter() - t)"
    return min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(7))


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("files", help="a folder or zip of robots.txt files")
    options.add_argument("--rounds", type=int, default=5, help="each file's best round counts")
    options.add_argument("--quick", action="store_true", help="only can_fetch and Protego")
    args = options.parse_args()
    files = read_files(args.files)
    urls = {name: make_urls(name, body) for name, body in files.items()}
    parsers = [Peer(), Ours()]
    if not args.quick:
        parsers += [OursBatch(), OursDecide(), Stdlib()]
        parsers += [Native()] if importlib.util.find_spec("fastrobots") else []
    gc.freeze()

    # The parsers take turns on batches of files, so that a busy machine slows all alike.
    times = {parser: {name: [] for name in files} for parser in parsers}
    batches = [list(files)[start : start + 50] for start in range(0, len(files), 50)]
    for batch in batches * args.rounds:
        for parser in parsers:
            inputs = [parser.inputs(urls[name]) for name in batch]
            runs = time_batch(parser, [files[name] for name in batch], inputs)
            for name, run in zip(batch, runs, strict=True):
                times[parser][name].append(run)

    print(f"{len(files)} files, Python {platform.python_version()}; ratios are to Protego")
    base = None
    for parser in parsers:
        cold, warm = (
            {name: min(run[part] for run in runs) for name, runs in times[parser].items()}
            for part in (0, 1)
        )
        means = [sum(part.values()) / len(files) for part in (cold, warm)]
        held = held_per_file(parser, files, urls)
        base = base or (*means, held)
        memory = f"{held / 1024:.1f} KiB ({held / base[2]:.2f})"
        print(
            f"{parser.name:20} cold {means[0] * 1e6:6.1f} us ({base[0] / means[0]:4.1f}x)"
            f"  warm {means[1] * 1e6:5.2f} us ({base[1] / means[1]:4.1f}x)"
            f"  held {'not traced' if isinstance(parser, Native) else memory}"
            f"  import {import_time(parser.module) * 1e3:.0f} ms\n"
            f"{'':20} worst cold {max(cold.values()) * 1e3:.1f} ms ({max(cold, key=cold.get)})"
            f"  worst warm {max(warm.values()) * 1e6:.1f} us ({max(warm, key=warm.get)})"
        )


if __name__ == "__main__":
    main()
