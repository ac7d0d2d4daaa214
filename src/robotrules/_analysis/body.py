"""Is this body a robots.txt at all? Every tool asks `diagnose`, and decides what to do itself."""

import re
from enum import StrEnum
from typing import Final

from .._ruleset import RuleSet
from .._util import is_utf16


class Fault(StrEnum):
    """Why a body is not, or not wholly, the robots.txt that its owner meant to serve."""

    UTF16 = "utf-16"
    BINARY = "binary"
    HTML = "html"
    RULES_IN_HTML = "rules-in-html"
    CUT = "cut"

    @property
    def explanation(self) -> str:
        """The fault in words that follow the file's name and "is"."""
        return _EXPLANATIONS[self]

    @property
    def has_rules(self) -> bool:
        """Whether crawlers still find rules in such a body."""
        return self in (Fault.RULES_IN_HTML, Fault.CUT)


_EXPLANATIONS: Final = {
    Fault.UTF16: "UTF-16, so crawlers find no rules in it; save it as UTF-8",
    Fault.BINARY: "binary, not a robots.txt",
    Fault.HTML: "an HTML page, not a robots.txt",
    Fault.RULES_IN_HTML: "an HTML page, though crawlers obey the rules that stand in it",
    Fault.CUT: "over the size limit, so it is truncated and its later rules are ignored",
}


def diagnose(body: bytes, rules: RuleSet) -> Fault | None:
    """Return the gravest fault of a body that was parsed into `rules`, or None if it has none."""
    if is_utf16(body):
        return Fault.UTF16
    if is_html(body):
        # Crawlers obey the rules that they find in a page, such as those below a PHP warning.
        if any(group.rules for group in rules.groups):
            return Fault.RULES_IN_HTML
        return Fault.HTML
    if b"\0" in body and not rules.groups:
        return Fault.BINARY
    if rules.truncated:
        return Fault.CUT
    return None


def is_html(body: bytes) -> bool:
    if b"<" not in body[:4096]:  # most files; the search below costs far more
        return False
    names = rb"!doctype\s+html|html|head|body|script|title|meta|h1|div|iframe|noscript"
    # A tag in a comment or in a directive's value does not count.
    tag = rb"(?im)^[^#:<\n]*+(?=<)[^\n]*?<(?:%b)[\s>]" % names
    return bool(re.search(tag, body[:4096].replace(b"\r", b"\n")))
