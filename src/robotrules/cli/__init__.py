"""The `robotrules` command. Each subcommand's module has `configure` and `run`."""

import argparse
import io
import logging
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import Final, NoReturn, TextIO

from .. import __version__
from ._output import report_error

_COMMANDS: Final = {
    "check": "tell whether URLs may be fetched, and which line decided",
    "lint": "find mistakes in a robots.txt",
    "diff": "prove what an edit changes",
    "edit": "change a robots.txt, with proof that nothing else changes",
    "verify": "test a robots.txt against a file of expectations",
    "generate": "write a robots.txt",
    "audit": "show which well-known crawlers are let in, and which obey",
    "collect": "store the robots.txt files of many sites",
    "filter": "keep the allowed URLs of a list or a table",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message} (see {self.prog} --help)")


class _StoreOnce(argparse.Action):
    """Refuses an option's second value, which argparse would let replace the first.

    It is the default action. An option whose values add up asks for "append" or "extend".
    """

    _is_set = False

    def __call__(
        self, parser: object, args: argparse.Namespace, value: object, flag: str | None = None
    ) -> None:
        if flag and self._is_set:
            raise argparse.ArgumentError(self, "can be given only once")
        self._is_set = True
        setattr(args, self.dest, value)


class _ClosedOutput(io.TextIOBase):
    """Replaces a closed standard output, so that only a command that prints fails."""

    def write(self, text: str) -> int:
        raise OSError("standard output is closed")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command that `argv`, or else `sys.argv`, gives, and return its exit status."""
    if argv is None:
        argv = sys.argv[1:]
    _prepare_streams()
    # The commands give the library's warnings in their own words.
    logging.getLogger("robotrules").addHandler(logging.NullHandler())
    try:
        status = _run(list(argv))
        sys.stdout.flush()
    except BrokenPipeError:
        return 2
    except (ValueError, OSError, ImportError) as error:
        with suppress(OSError):
            report_error(error)
        return 2
    except KeyboardInterrupt:
        return 130
    finally:
        _flush_or_abandon(sys.stdout)
        _flush_or_abandon(sys.stderr)
    return status


def _prepare_streams() -> None:
    """Make both output streams safe to write to. One that was closed at the start is None."""
    sys.stdout = sys.stdout or _ClosedOutput()
    sys.stderr = sys.stderr or open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def _flush_or_abandon(stream: TextIO) -> None:
    """Flush a stream. Point a broken one at the null device, or Python fails on it at exit."""
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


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
        print("robotrules", __version__)
        return 0
    name = parser.parse_args(argv[:1]).command
    command = import_module(f"{__name__}.{name}")
    parser = _Parser(
        prog=f"robotrules {name}",
        description=command.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,  # an abbreviation would stop working when a flag is added
    )
    parser.register("action", None, _StoreOnce)
    command.configure(parser)
    args = parser.parse_intermixed_args(argv[1:])
    if args.format in ("csv", "jsonl") and isinstance(sys.stdout, io.TextIOWrapper):
        # Rows are data, and the locale's encoding would change what it cannot spell.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    return int(command.run(args))
