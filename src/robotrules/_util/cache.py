"""The one size-bounded cache, for whatever keeps something per origin."""

import os
from collections import OrderedDict
from threading import Lock
from typing import Generic, TypeVar

Value = TypeVar("Value")

_lock = Lock()  # serves all caches
_first_cache = Lock()  # taken once, and never released


class BoundedCache(Generic[Value]):
    """Drops the least recently used entries when there are too many, or too large ones.

    The newest entry always stays, even if it is over the bound by itself. Threads may share
    a cache.
    """

    def __init__(self, max_entries: int, max_bytes: int) -> None:
        if _first_cache.acquire(blocking=False) and hasattr(os, "register_at_fork"):
            # A fork waits for the lock, so that no child inherits it locked.
            os.register_at_fork(
                before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
            )
        self._max_entries = max_entries
        self._max_bytes = max_bytes
        self._values: OrderedDict[str, Value] = OrderedDict()
        self._sizes: dict[str, int] = {}
        self._bytes = 0

    def __len__(self) -> int:
        return len(self._values)

    def get(self, key: str) -> Value | None:
        """Return the value, if there is one, and count that as a use."""
        try:
            self._values.move_to_end(key)
            return self._values[key]
        except KeyError:
            return None

    def put(self, key: str, value: Value, size: int) -> None:
        """Keep a value that holds `size` bytes."""
        with _lock:
            self._bytes += size - self._sizes.get(key, 0)
            self._sizes[key] = size
            self._values[key] = value
            self._values.move_to_end(key)
            while len(self) > 1 and (
                len(self) > self._max_entries or self._bytes > self._max_bytes
            ):
                oldest, _ = self._values.popitem(last=False)
                self._bytes -= self._sizes.pop(oldest)

    def discard(self, key: str) -> None:
        with _lock:
            self._values.pop(key, None)
            self._bytes -= self._sizes.pop(key, 0)

    def clear(self) -> None:
        with _lock:
            self._values.clear()
            self._sizes.clear()
            self._bytes = 0
