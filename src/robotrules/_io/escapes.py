"""A stranger's text, spelt so that a log or a spreadsheet does not act on it."""

import re
from collections.abc import Iterable
from typing import Final

from .._util import has_controls, percent_encode, printable

# A number with a sign, or a dash alone, is no formula.
_starts_formula: Final = re.compile(
    r"\s*+(?:[=@]|[+-](?![0-9.]*+(?:(?<=[0-9])[eE][+-]?[0-9]+)?\Z))"
).match
# Control characters, line separators, stray bytes, and the starts of commands to CI runners.
_acts_on_a_log: Final = re.compile(r"[\0-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]|##|::").search


def safe(text: str) -> str:
    """Spell out control characters, and a leading "::", which is a command to GitHub Actions."""
    text = printable(text)
    if text.lstrip().startswith("::"):
        return text.replace(":", "\\x3a", 1)
    return text


def no_formula(text: str) -> str:
    """Keep a spreadsheet from taking a CSV cell for a formula."""
    if _starts_formula(text):
        return "'" + text
    return text


def cell(text: str) -> str:
    """Make text fit for a CSV cell that may also be shown in a terminal or a log."""
    if _acts_on_a_log(text):
        text = safe(text)
    return no_formula(text)


def url_lines(urls: Iterable[str | None]) -> str:
    """Return a list of URLs, one a line. Each URL stays the same URL."""
    return "".join([_url_line((url or "").strip()) + "\n" for url in urls])


def _url_line(text: str) -> str:
    is_url = text.startswith(("https://", "http://"))
    if is_url and text.isprintable() and "##" not in text:
        return text
    if not re.match(r"(?i)https?://", text) or has_controls(text):
        return cell(text)
    return re.sub("[\ud800-\udfff\u2028\u2029]|(?<=#)#", lambda char: percent_encode(char[0]), text)
