"""The `robotrules` command. Each subcommand's module has `configure` and `run`."""

import argparse
import io
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Final, NoReturn

from ._output import describe_error, warn

_COMMANDS: Final = {
    "check": "tell whether URLs may be fetched, and which line decided",
    "lint": "find mistakes in a robots.txt",
    "diff": "prove what an edit changes",
    "generate": "write a robots.txt",
    "audit": "show which well-known crawlers are let in",
    "filter": "keep the allowed URLs of many hosts",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see {self.prog} --help)")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # The commands give the library's warnings in their own words.
    logging.getLogger("robotrules").addHandler(logging.NullHandler())
    try:
        status = _run(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or exiting would complain
        return 2
    except (ValueError, OSError, ImportError) as error:
        warn(describe_error(error), "error")
        return 2
    except KeyboardInterrupt:
        return 130
    return status


def _run(argv: list[str]) -> int:
    parser = _Parser(
        prog="robotrules",
        usage="%(prog)s COMMAND ...",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        description="commands:\n"
        + "\n".join(f"  {name:10}{job}" for name, job in _COMMANDS.items()),
        epilog="exit status: 0 allowed, clean or same; 1 blocked, findings or different; 2 error",
    )
    parser.add_argument("command", choices=_COMMANDS, metavar="COMMAND", help="one of the above")
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    if argv == ["--version"]:
        print("robotrules", import_module("importlib.metadata").version("robotrules"))
        return 0
    name = parser.parse_args(argv[:1]).command
    command = import_module(f"{__name__}.{name}")
    parser = _Parser(
        prog=f"robotrules {name}",
        description=command.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,  # an abbreviation would stop working when a flag is added
    )
    command.configure(parser)
    return int(command.run(parser.parse_intermixed_args(argv[1:])))
