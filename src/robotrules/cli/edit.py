"""Change a robots.txt, keep every other byte, and prove that nothing else changes.

WHO and NAME are tokens, such as GPTBot, or purposes, such as ai-training, with commas between.
The new file is printed, unless --write is given. Without --agent or --every-group, a rule is
added to or removed from the * group, and a signal goes to every group.
"""

import argparse
import sys

from .._analysis import split_agents
from .._io import replacing
from .._util import excerpt
from ..edit import Refused, edit
from ._output import count, say, say_file, say_json, warn
from ._source import add_budget, add_common, is_on_disk, load


class _Agent(argparse.Action):
    """Refuses a second set of agents, which in `generate` would start a second group."""

    def __call__(
        self, parser: object, args: argparse.Namespace, value: object, flag: str | None = None
    ) -> None:
        if args.agent and (args.allow or args.disallow or args.remove or args.signal):
            raise ValueError("one edit takes one set of agents; run edit again for the next")
        args.agent = [*args.agent, value]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a file, - or a URL")
    for flag, value, job in (
        ("--block", "WHO", "bar these crawlers from the whole site"),
        ("--unblock", "WHO", "give these crawlers the * group's rules in place of their block"),
        ("--allow", "PATH", "add an Allow rule"),
        ("--disallow", "PATH", "add a Disallow rule"),
        ("--remove", "PATH", "remove the rules for this path, or the Sitemap line with this URL"),
        ("--signal", "NAME=VALUE", "set a Content-Signal, such as ai-train=no or use=reference"),
        ("--sitemap", "URL", "add a Sitemap line"),
    ):
        parser.add_argument(flag, action="append", default=[], metavar=value, help=job)
    parser.add_argument(
        "--agent", action=_Agent, default=[], metavar="NAME", help="whom rules and signals are for"
    )
    for flag, job in (
        ("--every-group", "add and remove the rules in every group"),
        ("--only-missing", "with --block, leave alone the crawlers that the file names already"),
        ("--write", "replace FILE, and list the changes"),
    ):
        parser.add_argument(flag, action="store_true", help=job)
    add_budget(parser)
    add_common(parser, "text", "json")


def run(args: argparse.Namespace) -> int:
    if args.write and not is_on_disk(args.file):
        raise ValueError("--write needs a file on disk; without it, the new file is printed")
    source = load(args.file, args)
    try:
        result = edit(
            source.body,
            block=split_agents(*args.block),
            unblock=split_agents(*args.unblock),
            only_missing=args.only_missing,
            agents=split_agents(*args.agent),
            every_group=args.every_group,
            allow=args.allow,
            disallow=args.disallow,
            remove=args.remove,
            signals=_signals(args.signal),
            sitemaps=args.sitemap,
            budget=args.budget,
        )
    except Refused as error:
        raise ValueError(f"{source.name} was not edited: {error}") from None

    written = args.write and result.body != source.body
    if written:
        with replacing(args.file) as file:
            file.write(result.body)

    if args.format == "json":
        report = {"changes": result.changes, "notes": result.notes, "written": written}
        say_json({"path": source.name, "text": result.text, **report})
        return 0
    if args.write:
        for change in result.changes:
            say(change)
        total = f"{count(len(result.changes), 'change')} written"
        say(f"{source.name}: {total if written else 'nothing to change'}")
    else:
        say_file(result.body)
    sys.stdout.flush()
    for note in result.notes:
        warn(note, "note")
    return 0


def _signals(values: list[str]) -> dict[str, bool | str]:
    signals: dict[str, bool | str] = {}
    for item in [item for value in values for item in value.split(",")]:
        label, _, word = map(str.strip, item.lower().partition("="))
        if not word:
            raise ValueError(f"--signal takes NAME=yes or NAME=no, not '{excerpt(item)}'")
        answer = {"yes": True, "no": False}.get(word, word)
        if signals.setdefault(label, answer) != answer:
            raise ValueError(f"--signal gives {excerpt(label)} both answers")
    return signals
