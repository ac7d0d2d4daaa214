"""Everything that the commands print goes through here, so that text stays text."""

import dataclasses
import json
import os
import re
import sys
import time
from typing import Final, TextIO

from .._model import Decision
from .._text import printable

_COLOURS: Final = {"red": 31, "green": 32, "yellow": 33, "cyan": 36}


def safe(text: str) -> str:
    """A line that starts with "::" would be a command to GitHub Actions."""
    return re.sub(r"\A(\s*):(?=:)", r"\1\\x3a", printable(text))


def say(text: str = "", *, paint: tuple[str, str] | None = None, to: TextIO | None = None) -> None:
    """Print one line; `paint` is a word in it and the colour that it gets on a terminal."""
    stream, text = to or sys.stdout, safe(text)
    if (
        paint
        and stream.isatty()
        and not os.environ.get("NO_COLOR")
        and os.environ.get("TERM") != "dumb"
    ):
        word, colour = paint
        text = text.replace(word, f"\x1b[{_COLOURS[colour]}m{word}\x1b[0m", 1)
    print(text, file=stream)


def warn(text: str, level: str = "warning") -> None:
    say(f"robotrules: {level}: {text}", to=sys.stderr)


def describe_error(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def say_json(value: object, *, one_line: bool = False, to: TextIO | None = None) -> None:
    text = json.dumps(
        value, indent=None if one_line or not sys.stdout.isatty() else 2, default=_plain
    )
    print(text.replace("##", "#\\u0023"), file=to)  # see `printable`


def decision_json(decision: Decision) -> dict[str, object]:
    return {
        "allowed": decision.allowed,
        "reason": decision.reason.value,
        "path": decision.path,
        "rule": decision.rule,
        "group": decision.group and {"agent": decision.agent, "line": decision.group.line},
        "overruled": decision.overruled,
    }


def cell(text: str) -> str:
    """Keep a spreadsheet from taking a CSV cell, or a part after a semicolon, for a formula."""
    return re.sub(r"""(\A|;)(?=[\s"]*[=+@-])""", r"\1'", safe(text))


class Progress:
    """A counter on standard error, if that is a terminal and the run is long."""

    def __init__(self, noun: str) -> None:
        self._noun, self._due, self._shown = noun, time.monotonic() + 1, False

    def show(self, done: int) -> None:
        if time.monotonic() > self._due and sys.stderr.isatty():
            print(f"\r{count(done, self._noun)}", end="", file=sys.stderr, flush=True)
            self._due, self._shown = time.monotonic() + 0.2, True

    def close(self) -> None:
        if self._shown:
            print("\r" + " " * 30, end="\r", file=sys.stderr)


def _plain(value: object) -> object:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return str(value)
