"""Which of two matching rules wins (RFC 9309, 2.2.2).

Precedence is a number, a rule's *strength*: the greater wins. No two rules of a file are
equally strong. A strength also tells its rule's verdict and line, so an index need hold
nothing else. Only this module knows its layout, which from the highest bits down is:

    the pattern's length | 1 for Allow | the line, counted backwards | the verdict
"""

from collections.abc import Iterable
from typing import Final

_LAST_LINE: Final = 2**31 - 1
_PER_CHARACTER: Final = 2**33
_LINE_ZERO: Final = 2 * _LAST_LINE
_BY_VERDICT: Final = (_LINE_ZERO, _LINE_ZERO + 2**32 + 1)  # Disallow, Allow

NO_RULE: Final = -2 * _PER_CHARACTER + 1
"""The strength of no match at all: it allows, and every rule beats it."""


def by_length(lengths: Iterable[int], allows: Iterable[int], lines: Iterable[int]) -> list[int]:
    """The longest pattern wins, then Allow, then the earliest line."""
    return [
        length * _PER_CHARACTER + _BY_VERDICT[allow] - 2 * line
        for length, allow, line in zip(lengths, allows, lines, strict=True)
    ]


def by_position(_: Iterable[str], allows: Iterable[int], lines: Iterable[int]) -> list[int]:
    """The earliest line wins, whatever the patterns are."""
    return [_LINE_ZERO - 2 * line + allow for allow, line in zip(allows, lines, strict=True)]


def by_rank(rank: int, allow: bool) -> int:
    """The higher rank wins. `line_of` does not work on this strength."""
    return 2 * rank + allow


def allows(strength: int) -> bool:
    """Tell whether a strength is that of an Allow rule, or of no rule."""
    return strength % 2 == 1


def line_of(strength: int) -> int:
    """Return the line of the rule that has a strength."""
    return _LAST_LINE - (strength // 2) % (_LAST_LINE + 1)
