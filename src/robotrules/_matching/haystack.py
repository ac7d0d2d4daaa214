"""A long path, prepared for thousands of searches.

`str.find` reads the whole path for each wildcard rule, which takes seconds when both are as
large as they may be. Here the path's substrings of one length, its *windows*, are sorted once,
and a search is a bisection.
"""

from array import array
from bisect import bisect_left
from collections.abc import Sequence
from typing import Final

from .paths import MAX_URL

MANY_WILDCARDS: Final = 200

_WINDOW: Final = 200
LONG_PATH: Final = 1000
_LONGEST_PATH: Final = 4 * MAX_URL  # only GOOGLE takes longer ones; their windows would not fit
_AFTER_ALL: Final = chr(0x10FFFF)  # sorts after whatever follows a piece in a path


def prepare(path: str) -> "str | Haystack":
    """Return what to search in, for an index that has more than MANY_WILDCARDS."""
    if LONG_PATH < len(path) <= _LONGEST_PATH:
        return Haystack(path)
    return path


class Haystack:
    """Stands in for the path in a search for the pieces of a pattern."""

    def __init__(self, path: str) -> None:
        windows = [path[start : start + _WINDOW] for start in range(len(path))]
        self._path = path
        self._starts = sorted(range(len(path)), key=windows.__getitem__)
        self._windows = [windows[start] for start in self._starts]
        self._places: dict[str, Sequence[int]] = {}

    def __contains__(self, piece: str) -> bool:
        """Tell whether the start of a piece occurs. Only `find` checks all of a long one."""
        return bool(self._places_of(piece[:_WINDOW]))

    def find(self, piece: str, start: int) -> int:
        if not piece:
            return start
        places = self._places_of(piece[:_WINDOW])
        at = bisect_left(places, start)
        if at == len(places):
            return -1
        if len(piece) > _WINDOW:
            return self._path.find(piece, places[at])
        return places[at]

    def _places_of(self, piece: str) -> Sequence[int]:
        """Return every place where a piece no longer than a window starts, in order."""
        if piece not in self._places:
            first = bisect_left(self._windows, piece)
            last = bisect_left(self._windows, piece + _AFTER_ALL, first)
            if first == last:
                return ()
            self._places[piece] = array("i", sorted(self._starts[first:last]))
        return self._places[piece]
