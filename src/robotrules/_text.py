"""Between bytes and text without loss, and text that is safe to show."""

import re


def decode(data: bytes) -> str:
    """Read UTF-8. A byte that is not UTF-8 is kept, as a lone surrogate."""
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    """Undo `decode`. Surrogates that stand for no byte become U+FFFD."""
    if not text.isascii():
        text = re.sub("[\ud800-\udc7f\udd00-\udfff]", "\ufffd", text)
    return text.encode("utf-8", "surrogateescape")


def shorten(text: str, limit: int = 80) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."


def printable(text: str) -> str:
    """Spell out what a terminal or a log would act on or hide."""
    return text if text.isprintable() else "".join(map(_spell, text))


def excerpt(text: str, limit: int = 120) -> str:
    """Make a stranger's text fit to quote in a one-line message."""
    return printable(shorten(text, limit))


def _spell(char: str) -> str:
    if "\udc80" <= char <= "\udcff":
        return f"\\x{ord(char) - 0xDC00:02x}"
    return char if char.isprintable() else ascii(char)[1:-1]
