"""Where the adapters answer otherwise than their originals: python -m benchmarks.verdicts FILES"""

import logging
import sys
import urllib.robotparser
from collections import Counter

import protego
from corpus import make_urls, read_files

from robotrules.compat.protego import Protego
from robotrules.compat.urllib import RobotFileParser

AGENTS = ["ExampleBot", "Googlebot", "MJ12bot"]


def from_lines(cls, text):
    parser = cls()
    parser.parse(text.splitlines())
    return parser


def main(source):
    logging.disable()
    files = read_files(source)
    questions, affected = Counter(), {}
    for name, body in files.items():
        text = body.decode("utf-8-sig", "ignore")
        stdlib = [
            from_lines(cls, text) for cls in (RobotFileParser, urllib.robotparser.RobotFileParser)
        ]
        peers = [cls.parse(text) for cls in (Protego, protego.Protego)]
        for agent in AGENTS:
            answers = [("urllib crawl_delay", [p.crawl_delay(agent) for p in stdlib])]
            answers += [("Protego crawl_delay", [p.crawl_delay(agent) for p in peers])]
            for url in make_urls(name, body, 50):
                answers.append(("urllib can_fetch", [p.can_fetch(agent, url) for p in stdlib]))
                answers.append(("Protego can_fetch", [p.can_fetch(url, agent) for p in peers]))
            for kind, (ours, theirs) in answers:
                questions[kind, ours != theirs] += 1
                if ours != theirs:
                    affected.setdefault(kind, set()).add(name)
    for kind, names in sorted(affected.items()):
        total = questions[kind, True] + questions[kind, False]
        print(
            f"{kind}: {questions[kind, True]:,} of {total:,} answers differ, in {len(names)} files"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
