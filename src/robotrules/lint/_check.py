"""What a check is: a function that reads a `LintedFile` and yields a `Hit` for each bad line."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from enum import StrEnum
from typing import Final, NamedTuple

from .._util import excerpt
from ._file import LintedFile


class Severity(StrEnum):
    """How much a finding matters. By default the command fails on a warning or an error."""

    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


ERROR: Final = Severity.ERROR
WARNING: Final = Severity.WARNING
NOTE: Final = Severity.NOTE

REMOVE: Final = ""
"""As a hit's `fix`: the line goes, with its line end."""

# Only these checks run on a body that is no robots.txt. Others would report each of its lines.
_FOR_ANY_BODY: Final = ("not-utf8", "html-page")


class Hit(NamedTuple):
    """A line that a check objects to."""

    line: int
    message: str
    at: str = ""
    """The text on the line to point at."""
    cause: Hashable = None
    """A check's hits with the same cause make one finding."""
    severity: Severity | None = None
    """None is the severity of the check."""
    fix: str | None = None
    """The line as it should be, or REMOVE. This must change no verdict."""
    suggestion: tuple[str, ...] = ()
    """The lines that were probably meant. These are only shown."""
    stand_in: tuple[str, ...] = ()
    """Lines that `_causes` tries in place of the suggestion. They are never shown."""

    @property
    def meant(self) -> tuple[str, ...]:
        """The lines that would mend this mistake, if any are known."""
        if self.fix:
            return (self.fix,)
        return self.stand_in or self.suggestion


Finder = Callable[[LintedFile], Iterable[Hit]]


class Check(NamedTuple):
    """A kind of mistake. Its code and its name never change their meaning."""

    code: str
    name: str
    severity: Severity
    help: str
    find: Finder
    fixes: bool
    """Whether its hits may have a `fix`."""

    def hits(self, file: LintedFile) -> Iterator[Hit]:
        """Run the check, and leave out the lines on which a comment suppresses it."""
        if not file.is_robots_txt and self.name not in _FOR_ANY_BODY:
            return
        for hit in self.find(file):
            words = file.suppressions.get(hit.line)
            if words is None or (words and not any(map(self.is_called, words))):
                fix = None if file.fault else hit.fix
                yield hit._replace(severity=hit.severity or self.severity, fix=fix)

    def is_called(self, word: str) -> bool:
        return word.lower() in (self.name, self.code.lower())


CHECKS: Final[dict[str, Check]] = {}
"""Every check by its name, once `_checks` has been imported."""


def check(
    code: str, severity: Severity, help: str, *, fixes: bool = False
) -> Callable[[Finder], Finder]:
    """Enter the decorated function in `CHECKS`. Its name, with hyphens, is the check's name."""

    def register(find: Finder) -> Finder:
        name = find.__name__.replace("_", "-")
        CHECKS[name] = Check(code, name, severity, help, find, fixes)
        return find

    return register


def check_called(word: str) -> Check | None:
    """Return the check that has a code or a name, in any case."""
    return next((known for known in CHECKS.values() if known.is_called(word)), None)


def quote(text: str) -> str:
    """Quote a text from the file for a message, shortened and with its controls spelt out."""
    return f"'{excerpt(text, 60)}'"
