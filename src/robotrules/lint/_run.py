"""From checks to findings: choose the checks, run them, and gather their hits by cause."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Final

from .._analysis import TooComplexError, as_list
from .._util import excerpt, printable
from ._causes import Mistake, remove_effects, without_mistakes
from ._check import ERROR, Check, Hit, Severity, check_called
from ._checks import ALL_CHECKS
from ._file import LintedFile

_INCOMPLETE: Final = ALL_CHECKS["incomplete"]


@dataclass(frozen=True, slots=True)
class Finding:
    """One cause, however many lines have it. Control characters in its texts are spelt out.

    Attributes:
        code: The check's code, such as "RR201". It never changes its meaning.
        name: The check's name, such as "never-matches". Nor does this.
        severity: How much it matters.
        line: The first line with this cause, from 1. It is 1 for the whole file.
        column: The place on that line, from 1.
        message: What is wrong.
        excerpt: The text of that line, shortened if it is long.
        help: What to do about it.
        other_lines: The further lines with this cause.
        fixable: Whether `fix` mends these lines.
        suggestion: Lines that could stand in the place of `line`. They may change verdicts,
            so `fix` leaves them to you.
    """

    code: str
    name: str
    severity: Severity
    line: int
    column: int
    message: str
    excerpt: str
    help: str
    other_lines: tuple[int, ...] = ()
    fixable: bool = False
    suggestion: tuple[str, ...] = ()


def choose_checks(select: Iterable[str] | None, ignore: Iterable[str]) -> list[Check]:
    """Return the checks to run, the most severe first, since they share one time budget."""
    wanted = set(ALL_CHECKS.values())
    if select is not None:
        # A check that cannot finish says so even if it was the only one selected.
        wanted = {*map(_look_up, as_list(select)), _INCOMPLETE}
    checks = wanted.difference(map(_look_up, as_list(ignore)))
    if checks <= {_INCOMPLETE}:
        raise ValueError("select and ignore leave no check to run")
    return sorted(checks, key=lambda check: (list(Severity).index(check.severity), check.code))


def _look_up(word: str) -> Check:
    check = check_called(word)
    if check is None:
        names = ", ".join(ALL_CHECKS)
        raise ValueError(f"no check is called '{excerpt(word)}'; choose from {names}")
    return check


def find_mistakes(file: LintedFile, checks: list[Check]) -> list[Finding]:
    mistakes: list[Mistake] = []
    unfinished = []
    for check in checks:
        hits = []
        try:
            for hit in check.hits(file):
                hits.append(hit)
        except TooComplexError:
            unfinished.append(check.name)  # the hits so far are still reported
        mistakes += _gather(check, hits)
    with suppress(TooComplexError):  # the effects are then reported too
        remove_effects(mistakes, file)
    if unfinished and _INCOMPLETE in checks:
        message = f"too many or too tangled rules to finish these checks: {', '.join(unfinished)}"
        mistakes.append(Mistake(_INCOMPLETE, [Hit(1, message)]))
    findings = [_describe(mistake, file) for mistake in mistakes if mistake.hits]
    return sorted(findings, key=lambda finding: (finding.line, finding.code))


def _gather(check: Check, hits: list[Hit]) -> Iterator[Mistake]:
    """Make one mistake of the hits that have the same cause."""
    causes: dict[Hashable, dict[int, Hit]] = {}
    for hit in hits:
        by_line = causes.setdefault((hit.cause, hit.severity, hit.fix is None), {})
        by_line.setdefault(hit.line, hit)
    for by_line in causes.values():
        yield Mistake(check, [by_line[line] for line in sorted(by_line)])


def _describe(mistake: Mistake, file: LintedFile) -> Finding:
    hit, *others = mistake.hits
    message = hit.message
    if others:
        message += f" (and {len(others)} more {'lines' if others[1:] else 'line'})"
    severity = hit.severity or mistake.check.severity
    if mistake.harm:
        message += f"; as a result, {mistake.harm.message}"
        severity = ERROR
    text = file.lines[hit.line] if file.is_robots_txt or file.is_html else ""
    # The key may hold the text by chance, so a place in the value comes first.
    start = max(text.find(hit.at), text.find(hit.at, text.find(":") + 1)) if hit.at else 0
    return Finding(
        code=mistake.check.code,
        name=mistake.check.name,
        severity=severity,
        line=hit.line,
        column=max(start, 0) + 1,
        message=printable(message),
        excerpt=excerpt(text),
        help=mistake.check.help,
        other_lines=tuple([other.line for other in others]),
        fixable=hit.fix is not None,
        suggestion=tuple(without_mistakes(hit.suggestion)),
    )
