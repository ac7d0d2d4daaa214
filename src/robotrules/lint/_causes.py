"""Keeps one mistake to one finding, and keeps mistakes out of suggestions.

Both work the same way: put the suggested lines into the file, and run the checks again.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Final

from .._analysis import Document
from .._util import decode, printable
from ._check import ERROR, NOTE, Check, Hit, Severity
from ._checks import ALL_CHECKS
from ._file import LintedFile

# The checks that judge a line by itself. If two of them object, the earlier names the cause.
# A suggestion has to pass them all.
_OF_ONE_LINE: Final = (
    *("template-syntax", "full-width-colon", "misspelt-key", "skipped-line"),
    *("regex-syntax", "space-in-pattern", "joined-values", "hash-in-pattern"),
    *("never-matches", "html-entity", "backslash-in-agent", "typographic-hyphen"),
    *("nameless-agent", "not-a-token", "misspelt-agent"),
    *("invalid-sitemap", "local-sitemap", "invalid-value", "usage-spelling"),
)
_CAUSES: Final = (*_OF_ONE_LINE, "merged-groups", "stranded-signal", "site-blocked")
_MOST_MISTAKES_ON_A_LINE: Final = 4
_LONGEST_SUGGESTION: Final = 500  # characters


@dataclass(slots=True)
class Mistake:
    """The hits of one check that make one finding, in file order."""

    check: Check
    hits: list[Hit]
    harm: Hit | None = None
    """An error that follows from this mistake."""


def remove_effects(mistakes: list[Mistake], file: LintedFile) -> None:
    """Remove the hits that only follow from another mistake. An error becomes its `harm`."""
    # A hit with a fix stays, since --fix acts on it. So does one about the whole file (RR0xx).
    others = [each for each in mistakes if each.hits[0].fix is None and each.check.code > "RR100"]
    for name in _CAUSES:
        others = [each for each in others if each.check.name != name]
        for cause in mistakes:
            if cause.check.name == name and cause.hits and cause.hits[0].severity is not NOTE:
                _remove_effects_of(cause, [each for each in others if each.hits], file)


def _remove_effects_of(cause: Mistake, others: list[Mistake], file: LintedFile) -> None:
    if not others:
        return
    file.prover.check_time()
    remaining = set(_hits_once_mended(cause, {other.check for other in others}, file))
    # The owner must rewrite a line that has no suggestion, so its other mistakes are left out.
    unmended = {hit.line for hit in cause.hits if not hit.meant}
    for other in others:
        kept = []
        for hit in other.hits:
            if hit.line not in unmended and (other.check, hit.line, hit.severity) in remaining:
                kept.append(hit)
            elif hit.severity is ERROR:
                cause.harm = cause.harm or other.harm or hit
        other.hits = kept


def _hits_once_mended(
    cause: Mistake, checks: set[Check], file: LintedFile
) -> Iterator[tuple[Check, int, Severity | None]]:
    """Yield the check, the old line and the severity of each hit in the file as it was meant."""
    document = Document(decode(file.body))
    for hit in cause.hits:
        if hit.meant:
            document.replace(hit.line, hit.meant[0])
            document.insert(hit.line, hit.meant[1:])
    mended = file.changed_to(document)
    old_lines = [0, *[place.line for place in document.places()]]
    for check in checks:
        file.prover.check_time()
        for hit in check.hits(mended):
            yield check, old_lines[hit.line], hit.severity


def without_mistakes(lines: Sequence[str], tries: int = _MOST_MISTAKES_ON_A_LINE) -> list[str]:
    """Return suggested lines with their further mistakes mended, or none if that fails."""
    if tries == 0 or sum(map(len, lines)) > _LONGEST_SUGGESTION:
        return []
    done = []
    for line in lines:
        trial = LintedFile(f"User-agent: *\n{line}")
        hits = (hit for name in _OF_ONE_LINE for hit in ALL_CHECKS[name].hits(trial))
        hit = next((hit for hit in hits if hit.severity is not NOTE), None)
        mended = without_mistakes(hit.meant, tries - 1) if hit else [line.replace("\t", " ")]
        # A control character is shown as an escape, so the user could not copy the suggestion.
        if not mended or any(printable(text) != text for text in mended):
            return []
        done += mended
    return done
