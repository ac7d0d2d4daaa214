"""Everything that the commands print goes through here, so that text stays text."""

import dataclasses
import json
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum
from typing import Final, TextIO

from .._io import open_rows, safe
from .._model import Decision
from .._util import decode, printable

VERDICTS: Final = {True: "allowed", False: "blocked", None: "not judged"}
COLOUR_OF: Final = {True: "green", False: "red", None: "yellow"}

_COLOURS: Final = {"red": 31, "green": 32, "yellow": 33, "cyan": 36}


def say(*lines: str, paint: tuple[str, str] | None = None, to: TextIO | None = None) -> None:
    """Print lines, or a blank one. `paint` is a word in them and its colour on a terminal."""
    stream = to or sys.stdout
    text = "\n".join(map(safe, lines))
    if paint and _takes_colour(stream):
        word, colour = paint
        text = text.replace(word, f"\x1b[{_COLOURS[colour]}m{word}\x1b[0m", 1)
    stream.write(text + "\n")


def say_file(body: bytes) -> None:
    """Print a file. A pipe gets its exact bytes. For a terminal, control characters are escaped."""
    if sys.stdout.isatty():
        for line in body.splitlines():
            say(decode(line).removeprefix("\ufeff").expandtabs())
    else:
        sys.stdout.write("")  # a closed standard output has no buffer, and says so here
        sys.stdout.flush()
        sys.stdout.buffer.write(body)


def _takes_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def warn(text: str, level: str = "warning") -> None:
    say(f"robotrules: {level}: {text}", to=sys.stderr)


def report_error(error: Exception) -> None:
    warn(describe_error(error), "error")


def annotate(level: str, message: str, **properties: object) -> None:
    """Write a GitHub Actions annotation. No other workflow command is ever written."""
    fields = []
    for key, value in properties.items():
        text = printable(str(value)).replace("%", "%25").replace(":", "%3A").replace(",", "%2C")
        fields.append(f"{key}={text}")
    print(f"::{level} {','.join(fields)}::{printable(message).replace('%', '%25')}")


def describe_error(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def say_json(value: object, *, one_line: bool = False, to: TextIO | None = None) -> None:
    indent = 2 if sys.stdout.isatty() and not one_line else None
    text = json.dumps(value, indent=indent, default=_plain)
    print(text.replace("##", "#\\u0023"), file=to)  # "##[" starts a command to a CI runner


def say_rows(form: str, columns: str, rows: Iterable[Mapping[str, object]]) -> None:
    """Print each row as it comes, as "csv" or "jsonl". A column that a row lacks is empty."""
    names = dict.fromkeys(columns.split(), str)
    with open_rows(sys.stdout, names, form) as write:
        for row in rows:
            write(tuple(map(row.get, names)))


def decision_json(decision: Decision) -> dict[str, object]:
    return {
        "allowed": decision.allowed,
        "reason": decision.reason.value,
        "path": decision.path,
        "rule": decision.rule,
        "group": decision.group and {"agent": decision.agent, "line": decision.group.line},
        "overruled": decision.overruled,
    }


def _plain(value: object) -> object:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Iterator):
        return list(value)
    return value.value if isinstance(value, Enum) else str(value)
