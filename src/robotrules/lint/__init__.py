"""Find the mistakes in a robots.txt, and mend those whose repair changes no verdict.

`_checks/` has the checks, `_causes` tells a mistake from its effects, `_run` makes the findings,
and `_fix` applies their fixes. docs/lint.md describes every check.
"""

from collections.abc import Iterable
from typing import AnyStr

from ._check import Severity
from ._file import LintedFile
from ._fix import Repair, apply_fixes, patch
from ._run import Finding, choose_checks, find_mistakes

__all__ = ["Finding", "Repair", "Severity", "fix", "lint", "patch", "repair"]


def lint(
    body: bytes | str, *, select: Iterable[str] | None = None, ignore: Iterable[str] = ()
) -> list[Finding]:
    """Return the findings for a robots.txt, notes included, in file order.

    A line with the comment `# robotrules: ignore[CHECK]` gets no finding from that check.

    Args:
        body: The file's content.
        select: The codes or names of the checks to run. None runs them all.
        ignore: The codes or names of the checks to skip.

    Raises:
        ValueError: `select` or `ignore` has an unknown name, or they leave no check to run.
    """
    return find_mistakes(LintedFile(body), choose_checks(select, ignore))


def fix(body: AnyStr, *, select: Iterable[str] | None = None, ignore: Iterable[str] = ()) -> AnyStr:
    """Return a robots.txt with its `fixable` findings mended, as bytes for bytes and str for str.

    `select` and `ignore` are as in `lint`. The result is proved to give every agent the same
    verdicts, delays and signals, in the STANDARD and FIRST_MATCH dialects. Every other line
    stays as it is, and fixing the result changes nothing. A body that is HTML, UTF-16, binary
    or over 2 MiB comes back unchanged; `lint` reports it.

    Raises:
        ValueError: As in `lint`, and also if the proof does not finish.
    """
    file, checks = LintedFile(body), choose_checks(select, ignore)
    if file.fault:
        return body
    return apply_fixes(body, file, checks).body


def repair(
    body: AnyStr, *, select: Iterable[str] | None = None, ignore: Iterable[str] = ()
) -> Repair[AnyStr]:
    """Do as `fix` does, with the same `body`, `select` and `ignore`, and list the changed lines.

    Raises:
        ValueError: As in `fix`, and also if the body is HTML, UTF-16, binary or over 2 MiB.
    """
    file = LintedFile(body)
    if file.fault:
        raise ValueError(f"it is {file.fault.explanation}")
    return apply_fixes(body, file, choose_checks(select, ignore))
