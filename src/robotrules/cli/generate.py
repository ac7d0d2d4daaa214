"""Print a robots.txt, with the directives in the order given.

NAME is a token, a purpose such as ai-training, or *; or several, with commas between.
An --agent after a rule or a delay starts a new group. Rules before any --agent
are for *.
"""

import argparse

from .._analysis import split_agents
from .._parsing import read_delay
from .._util import encode
from ..write import Section, generate
from ._output import say_file, say_json


def configure(parser: argparse.ArgumentParser) -> None:
    for key, value, meaning in (
        ("agent", "NAME", "the crawlers that the next lines are for"),
        ("allow", "PATH", "add an Allow line"),
        ("disallow", "PATH", "add a Disallow line"),
        ("crawl-delay", "SECONDS", "ask for this long between requests"),
    ):
        parser.add_argument(
            f"--{key}",
            dest="directives",
            action="append",
            type=lambda text, key=key: (key, text),  # type: ignore[misc]
            metavar=value,
            help=meaning,
        )
    parser.add_argument(
        "--sitemap", action="append", default=[], metavar="URL", help="add a Sitemap line"
    )
    parser.add_argument(
        "--portable",
        action="store_true",
        help="order the rules so that first-match and longest-match crawlers agree",
    )
    parser.add_argument("--format", choices=["text", "json"], default="text")


def run(args: argparse.Namespace) -> int:
    directives = args.directives or []
    if not directives or directives[0][0] != "agent":
        if directives and directives[-1][0] == "agent":
            raise ValueError("--agent comes before its rules; start with --agent '*' for all")
        directives = [("agent", "*"), *directives]
    groups: list[list[tuple[str, str]]] = []
    for key, value in directives:
        if key == "agent" and (not groups or groups[-1][-1][0] != "agent"):
            groups.append([])
        groups[-1].append((key, value))
    text = generate(*map(_section, groups), sitemaps=args.sitemap, portable=args.portable)
    if args.format == "json":
        say_json({"text": text})
    else:
        say_file(encode(text))
    return 0


def _section(group: list[tuple[str, str]]) -> Section:
    agents = split_agents(*[value for key, value in group if key == "agent"])
    rules = [(key, value) for key, value in group if key in ("allow", "disallow")]
    delays = [read_delay(value) for key, value in group if key == "crawl-delay"]
    if len(delays) > 1 or None in delays:
        raise ValueError("a group takes one --crawl-delay, in seconds, such as 2 or 0.5")
    return Section(agents, rules, *delays)
