"""Checks of the value of a User-agent line."""

import re
from collections.abc import Iterator
from typing import Final

from ..._analysis import PURPOSES, find, token_resembling, tokens_meant_by
from ..._matching import ANY, names_obeyed_by
from ..._util import shorten
from .._check import NOTE, WARNING, Hit, check, quote
from .._file import LintedFile

_QUOTES: Final = "\"'\u201c\u201d\u2018\u2019"
_typographic_hyphen: Final = re.compile("[\u2010-\u2015\u2212]")
_LONGEST_TOKEN: Final = 40


@check("RR401", WARNING, "Write the crawler's token alone, such as Googlebot, or *.")
def nameless_agent(file: LintedFile) -> Iterator[Hit]:
    for line, value in file.agents.items():
        names = file.names_on(line)
        message = f"{quote(value)} names no crawler"
        if not names:
            meant = names_obeyed_by(value)[0]  # the crawler in a browser's header
        elif value[0] in _QUOTES:
            meant = value.strip(_QUOTES)
        elif any("*" in name and name != ANY for name in names):
            message += ": names have no wildcards"
            meant = value.strip("{*} ")
        else:
            continue
        crawler = find(meant)
        suggestion = file.with_values(line, crawler.token) if crawler else ()
        # Some small operators ask for their whole header, and old block lists are full of them.
        is_odd_header = "(" in value and not crawler
        is_repeat = meant not in (ANY, *names) and _is_named(file, meant.partition("/")[0])
        severity = NOTE if is_odd_header or is_repeat else WARNING
        yield Hit(line, message, at=value, severity=severity, suggestion=suggestion)


@check("RR409", WARNING, "Name each crawler by its token.")
def not_a_token(file: LintedFile) -> Iterator[Hit]:
    for line, value, name in _sole_names(file):
        tokens = tokens_meant_by(name)
        # Beside the main token, the name does no harm. Shared block lists have both.
        if tokens == [ANY] or (tokens and not _is_named(file, tokens[0])):
            message = f"no crawler answers to {quote(value)}; write {shorten(', '.join(tokens))}"
            if name in PURPOSES:
                message += f", as 'robotrules edit --block {name}' does"
            suggestion = file.with_values(line, *tokens)
            yield Hit(line, message, at=value, cause=tokens[0], suggestion=suggestion)


def _sole_names(file: LintedFile) -> Iterator[tuple[int, str, str]]:
    """Yield the line, the value and the name of each User-agent line that gives one name."""
    for line, value in file.agents.items():
        names = file.names_on(line)
        if len(names) == 1 and len(names[0]) <= _LONGEST_TOKEN:
            yield line, value, names[0]


def _is_named(file: LintedFile, token: str) -> bool:
    return token.lower() in file.table.lines_by_name


@check("RR406", WARNING, "Spell the token as its operator does.")
def misspelt_agent(file: LintedFile) -> Iterator[Hit]:
    for line, value, name in _sole_names(file):
        meant = token_resembling(name)
        # Beside the right spelling, the wrong one does no harm.
        # RR401 and RR408 report a name with a wildcard or a backslash.
        if meant and not _is_named(file, meant) and "*" not in name and "\\" not in name:
            message = f"{quote(value)} is no crawler that we know; is '{meant}' meant?"
            yield Hit(line, message, at=value, suggestion=file.with_values(line, meant))


@check("RR407", WARNING, "Use the ASCII hyphen.", fixes=True)
def typographic_hyphen(file: LintedFile) -> Iterator[Hit]:
    for line, value in file.agents.items():
        hyphen = _typographic_hyphen.search(value)
        if hyphen:
            code_point = f"U+{ord(hyphen[0]):04X}"
            message = f"only some crawlers take the {code_point} in {quote(value)} for a hyphen"
            (plain,) = file.with_values(line, _typographic_hyphen.sub("-", value))
            yield Hit(line, message, at=hyphen[0], fix=plain)


@check("RR408", WARNING, "Write the token without escapes.")
def backslash_in_agent(file: LintedFile) -> Iterator[Hit]:
    for line, value in file.agents.items():
        if "\\" in value:
            message = f"{quote(value)} names no crawler: a backslash escapes nothing here"
            suggestion = file.with_values(line, value.replace("\\", ""))
            yield Hit(line, message, at="\\", suggestion=suggestion)
