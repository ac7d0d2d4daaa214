"""Changes some lines of a file and leaves the rest alone, for `edit` and `lint --fix`.

Changes are addressed by the line numbers of the old file, which are the parser's. A line that is
not changed keeps its text and its line end, and the file keeps its byte-order mark.
"""

import difflib
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Final, NamedTuple

from .._util import encode

_BOM: Final = "\ufeff"
_MOST_DIFF_STEPS: Final = 20_000_000  # a few seconds

# Only CR, LF and CRLF end a line (RFC 9309, 2.2).
_texts_and_ends: Final = re.compile(r"(?!\Z)([^\r\n]*+)(\r\n?|\n|)").findall
_lines_for_git: Final = re.compile(r"[^\n]*+\n|[^\n]++").findall


class Place(NamedTuple):
    """Where a line of the new file comes from."""

    line: int
    """A line of the old file, or 0 for the top of the file."""
    below: int = 0
    """0 for that line itself, 1 for the first line that was inserted below it, and so on."""


def with_value(text: str, old: str, new: str) -> str:
    """Return the text of a line with another value. Its key and its comment stay."""
    directive, mark, comment = text.partition("#")
    at = directive.rindex(old)
    return directive[:at] + new + directive[at + len(old) :] + mark + comment


class Document:
    """The lines of a file, and the changes that have been made to them."""

    def __init__(self, text: str) -> None:
        self._bom = _BOM if text.startswith(_BOM) else ""
        self._old: dict[int, tuple[str, str]] = dict(
            enumerate(_texts_and_ends(text.removeprefix(_BOM)), 1)
        )
        self._texts = {line: text for line, (text, _) in self._old.items()}
        self._inserted: dict[int, list[str]] = {}
        self.last_line = len(self._old)

    def replace(self, line: int, text: str) -> None:
        self._texts[line] = text

    def replace_value(self, line: int, old: str, new: str) -> None:
        self._texts[line] = with_value(self._texts[line], old, new)

    def take(self, line: int) -> str:
        """Remove a line with its comment, and return its text."""
        return self._texts.pop(line)

    def remove(self, line: int) -> None:
        """Remove a line, but leave its comment."""
        _, mark, comment = self.take(line).partition("#")
        if mark:
            self._texts[line] = mark + comment

    def close_gap(self, first: int, last: int) -> None:
        """If a run of lines is all gone, remove the blank line that set it apart."""
        if any(line in self._texts for line in range(first, last + 1)):
            return
        if self._is_blank(last + 1) and not self._texts.get(first - 1, "").strip():
            self.take(last + 1)
        elif last == self.last_line and self._is_blank(first - 1):
            self.take(first - 1)

    def insert(self, after: int, texts: Iterable[str]) -> Place:
        """Add lines below a line and its earlier insertions, and return the place of the first."""
        inserted = self._inserted.setdefault(after, [])
        place = Place(after, len(inserted) + 1)
        inserted += texts
        return place

    def append(self, paragraphs: Iterable[list[str]]) -> None:
        """Add paragraphs at the end, each below a blank line. This is the last change to make."""
        previous = ["", *self._lines().values()][-1]
        for texts in filter(None, paragraphs):
            self.insert(self.last_line, ["", *texts] if previous.strip() else texts)
            previous = texts[-1]

    def places(self) -> list[Place]:
        """Return where each line of the new file comes from."""
        return list(self._lines())

    def text(self) -> str:
        """Return the new file. Inserted lines get its most common line end."""
        ends = Counter([end for _, end in self._old.values() if end] or ["\n"])
        ((usual_end, _),) = ends.most_common(1)
        parts = [self._bom]
        last_end = None
        for place, text in self._lines().items():
            if last_end == "":  # the old file's last line is no longer the last
                parts.append(last_end := usual_end)
            end = usual_end if place.below else self._old[place.line][1]
            if last_end == "\r" and not text and end == "\n":
                end = "\r"  # or the two would be read as one CRLF
            parts.append(text + end)
            last_end = end
        return "".join(parts)

    def _lines(self) -> dict[Place, str]:
        lines = {}
        for line in range(self.last_line + 1):
            if line in self._texts:
                lines[Place(line)] = self._texts[line]
            for below, text in enumerate(self._inserted.get(line, ()), 1):
                lines[Place(line, below)] = text
        return lines

    def _is_blank(self, line: int) -> bool:
        return line in self._texts and not self._texts[line].strip()


def unified_diff(texts: Mapping[str, tuple[str, str]]) -> bytes:
    """Return a patch that `git apply` takes, from the old and the new text of each path."""
    # git drops the first folder of each path, unless the patch's paths have none.
    has_folders = any("/" in posixpath.normpath(path) for path in texts)
    roots = ("a/", "b/") if has_folders else ("", "")
    rows: list[str] = []
    for path, pair in texts.items():
        old, new = map(_lines_for_git, pair)
        if old == new:
            continue
        if _diff_steps(Counter(old), Counter(new)) > _MOST_DIFF_STEPS:
            raise ValueError(
                f"{path} is too large to show as a patch; --format json lists the fixes"
            )
        old_name, new_name = [_quoted(root + posixpath.normpath(path)) for root in roots]
        rows += difflib.unified_diff(old, new, old_name, new_name)
    no_end = "\n\\ No newline at end of file\n"
    return encode("".join([row if row.endswith("\n") else row + no_end for row in rows]))


def _diff_steps(old: Counter[str], new: Counter[str]) -> int:
    """Estimate the work of `difflib`, which may visit all pairs of equal lines for each change."""
    most = new.total() // 100 + 1  # it passes over the lines that are more common than this
    pairs = sum([count * new[line] for line, count in old.items() if new[line] <= most])
    return (old.total() + pairs) * (old - new).total()


def _quoted(path: str) -> str:
    """Spell a path as git does if it has a control character, which could end the header."""
    if path.isprintable() and not path.startswith('"'):
        return path
    return '"' + "".join([f"\\{byte:03o}" for byte in encode(path)]) + '"'
