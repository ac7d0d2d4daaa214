"""The start tags of an HTML page, found as the tokenizer of the HTML standard (13.2.5) finds them.

html.parser is not used: what it makes of odd markup differs between Python releases, and some
take quadratic time. No pattern here fails after a long match, so time grows in step with size.
"""

import re
from collections.abc import Iterator
from html import unescape
from typing import Final, NamedTuple

from .._util import decode

_ATTRIBUTE: Final = rb"""([^\s/>][^\s/>=]*+)\s*+(?:=\s*+("[^"]*+"?|'[^']*+'?|[^\s>]*+))?"""
_find_attributes: Final = re.compile(_ATTRIBUTE).finditer
_search_markup: Final = re.compile(
    rb"""(?isx)
    <(?: !--(?:-?>|.*?(?:--!?>|\Z))                                    # a comment
       | (?P<name>/?[a-z][^\s/>]*+) (?P<attributes>(?:[\s/]++|%b)*+)   # a tag, up to its ">"
       | [!?/][^>]*+                                                   # a doctype, or the like
    )"""
    % _ATTRIBUTE
).search
# In these elements a tag is mere text.
_END_OF_TEXT: Final = {
    name: re.compile(rb"(?i)</%b[\s/>]|\Z" % name)
    for name in (b"script", b"style", b"textarea", b"title")
}
# In an attribute, a named reference needs its semicolon: "?a=1&copy=2" holds none.
_REFERENCE: Final = re.compile(r"&(?:#[0-9]{1,99};?|#[xX][0-9a-fA-F]{1,99};?|\w++;)")


class Tag(NamedTuple):
    """A start tag: its name in lower case, the text of its attributes, and its place."""

    name: bytes
    text: bytes
    start: int
    end: int

    def attributes(self) -> dict[str, str]:
        """Return the values by name, in lower case. Of a repeated attribute, the first counts."""
        values: dict[str, str] = {}
        for found in _find_attributes(self.text):
            name, value = map(decode, found.groups(b""))
            if value.startswith(("'", '"')):
                value = value[1:-1]
            value = _REFERENCE.sub(lambda reference: unescape(reference[0]), value)
            values.setdefault(name.lower(), value.strip())
        return values


def without_nulls(html: bytes) -> bytes:
    """Return a page in which the ASCII characters of UTF-16 read as ASCII."""
    return html.replace(b"\0", b"")


def start_tags(html: bytes) -> Iterator[Tag]:
    """Yield each whole start tag that is in no comment, script, style, title or text area."""
    position = 0
    while (found := _search_markup(html, position)) and found.end() < len(html):
        position = found.end()
        name = (found["name"] or b"").lower()
        if name and not name.startswith(b"/"):
            yield Tag(name, found["attributes"], found.start(), position)
        if name in _END_OF_TEXT and not found[0].endswith(b"/"):  # XHTML has <script/>
            end = _END_OF_TEXT[name].search(html, position)
            assert end
            position = end.start()
