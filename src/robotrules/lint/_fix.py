"""Applies the fixes that the checks offer, and proves that the file's meaning has stayed.

A fix rewrites or removes one whole line. All other lines, and all line ends, stay as they are.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import AnyStr, Generic, NamedTuple

from .._analysis import Document, TooComplexError, unified_diff
from .._model import Dialect
from .._ruleset import parse
from .._util import decode, encode
from ..diff import diff
from ._check import REMOVE, Check
from ._file import LintedFile


class LineFix(NamedTuple):
    """What became of one line, as `Repair` describes it."""

    line: int
    code: str
    name: str
    before: str
    after: str | None


@dataclass(frozen=True, slots=True)
class Repair(Generic[AnyStr]):
    """A mended file.

    Attributes:
        body: Its new content.
        fixes: The lines that changed, in file order. Each has its old number as `line`, the
            `code` and the `name` of the check, and its text `before` and `after` the fix.
            `after` is None if the line was removed.
        original: Its old content.
    """

    body: AnyStr
    fixes: list[LineFix]
    original: AnyStr


def patch(repairs: Mapping[str, Repair[AnyStr]]) -> bytes:
    """Return `repairs`, each under its file's relative path, as a diff that `git apply` takes.

    Raises `ValueError` if a file has so many lines and fixes that comparing them would be slow.
    """
    texts = {path: (_text(each.original), _text(each.body)) for path, each in repairs.items()}
    return unified_diff(texts)


def _text(body: bytes | str) -> str:
    return body if isinstance(body, str) else decode(bytes(body))


def apply_fixes(body: AnyStr, original: LintedFile, checks: list[Check]) -> Repair[AnyStr]:
    """Apply the fixes of some checks, or raise `ValueError` if the proof fails."""
    checks = [check for check in checks if check.fixes]
    fixes: dict[int, LineFix] = {}
    # A line gets one fix in a round, and a fix may uncover another. The rounds end, because
    # each fix removes a line or gives it a spelling that no check objects to.
    file, document = original, Document(_text(body))
    while offered := _offered_fixes(file, checks):
        places = document.places()
        for position, (check, new) in offered.items():
            line = places[position - 1].line
            fixes[line] = LineFix(line, check.code, check.name, original.lines[line], new or None)
            if new == REMOVE:
                document.take(line)
            else:
                document.replace(line, new)
        file = original.changed_to(document)

    if fixes:
        _prove_same(original, file)
    text = document.text()
    return Repair(text if isinstance(body, str) else encode(text), sorted(fixes.values()), body)


def _offered_fixes(file: LintedFile, checks: list[Check]) -> dict[int, tuple[Check, str]]:
    """Return one fix for each line that has any. A line that can go needs no other fix."""
    offered: dict[int, tuple[Check, str]] = {}
    for check in checks:
        try:
            for hit in check.hits(file):
                if hit.fix == REMOVE:
                    offered[hit.line] = (check, hit.fix)
                elif hit.fix is not None:
                    offered.setdefault(hit.line, (check, hit.fix))
        except TooComplexError:
            raise TooComplexError(
                f"the rules are too many or too tangled for {check.name}; "
                "ignore that check to get the other fixes"
            ) from None
    return offered


def _prove_same(old: LintedFile, new: LintedFile) -> None:
    """Compare the two files' meanings, so that a wrong fix in a check cannot reach the user."""
    if new.rules.truncated:
        raise ValueError("the fixes would take the file over 2 MiB")
    for dialect in (Dialect.STANDARD, Dialect.FIRST_MATCH):
        changes = diff(parse(old.body, dialect=dialect), parse(new.body, dialect=dialect))
        if changes.changes or changes.record_changes:
            raise ValueError("a fix would change the file's meaning; this is a bug in robotrules")
        if not changes.complete:
            raise TooComplexError("the rules are too many or too tangled to prove the fixes safe")
