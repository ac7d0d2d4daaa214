"""What every store offers, and the atomic step that SQLite and Redis offer besides.

Beside its mapping, a `SharedStore` holds short-lived values, such as the lease on a site.
Only `transact` reaches them: they are never listed, counted or copied, and they expire.
"""

import os
import re
from abc import abstractmethod
from collections.abc import Callable, MutableMapping
from typing import NamedTuple, Protocol, Self, TypeVar

from .._util import printable

T = TypeVar("T")
Step = Callable[[bytes | None, float], tuple[bytes | None, float, T]]


class StoreLike(Protocol):
    """What `store=` takes besides a path or a URL: a `dict`, a `diskcache.Cache`, ..."""

    def get(self, key: str, /) -> object:
        """Return the bytes kept under `key`, or None."""

    def __setitem__(self, key: str, value: bytes, /) -> None:
        """Keep `value` under `key`."""

    def __delitem__(self, key: str, /) -> None:
        """Drop `key`. A missing one may raise `KeyError`."""


StoreSource = str | os.PathLike[str] | StoreLike


class SharedStore(MutableMapping[str, bytes]):
    """A store in which several workers can change one value in turn."""

    readonly: bool

    @abstractmethod
    def _transact(self, key: str, step: Step[T]) -> T:
        """Do the work of `transact`, which is a function so that users' stores do not offer it."""

    @abstractmethod
    def close(self) -> None:
        """Let go of the file or the connections. A later use opens them again."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def transact(store: SharedStore, key: str, step: Step[T]) -> T:
    """Read and change a short-lived value, with no other worker's change in between.

    Args:
        store: The store that holds the value.
        key: The value's name. It has nothing to do with the keys of the mapping.
        step: Called as `step(old, now)`, where `old` is the value or None, and `now` is the
            store's clock in seconds. It returns the new value (None to write nothing), the
            seconds to keep it, and the result for `transact` to return. It may be called
            more than once, so it must have no effect of its own. `now` is no date: compare
            it only with the times in `old`, and hand durations to the caller.
    """
    return store._transact(key, step)


class Expiring(NamedTuple):
    """A short-lived value as a store holds it."""

    written: float
    """What the machine's clock read when the value was written."""
    keep: float
    """For how many seconds after that it lives."""
    offset: float
    """How far that clock has been set back during the life of the key."""
    value: bytes


def take_step(step: Step[T], entry: Expiring | None, clock: float) -> tuple[Expiring | None, T]:
    """Return the entry to write, if any, and the result of `step`.

    `clock` may have been set back since `entry` was written, by a reboot or by hand. The step
    is then told that no time has passed, so no wait ends early and none grows.
    """
    if entry is None:
        old, offset = None, 0.0
    else:
        old, offset = entry.value, entry.offset + max(0.0, entry.written - clock)
    new, keep, result = step(old, clock + offset)
    if new is not None:
        return Expiring(clock, keep, offset, new), result
    if entry is not None and clock < entry.written:
        return Expiring(clock, entry.keep, offset, entry.value), result  # saves the new offset
    return None, result


def require_pair(key: object, value: object) -> None:
    if not (isinstance(key, str) and isinstance(value, bytes)):
        raise TypeError("a store maps str to bytes")


def is_server(source: object) -> bool:
    """Tell whether a store is named by a URL, even a mistyped one, and so not by a path."""
    if not isinstance(source, str | os.PathLike):
        return False
    # `Path` turns "//" into "/". A single letter before the colon is a drive. Whatever follows
    # "redis", a colon and then an "@" mark a password.
    start = r"[a-z][a-z0-9+]+:[/\\]|rediss?\b.*:.*@"
    return bool(re.match(rf"""(?i)[\s"']*(?:{start})""", os.fspath(source)))


def store_name(source: object) -> str:
    """Return what to call a store in a message or a report. It holds no password."""
    if not isinstance(source, str | os.PathLike):
        return f"a {type(source).__name__}"
    name = os.fspath(source)
    if is_server(name):
        scheme, rest = re.split(":?//|[:/]", name, maxsplit=1)
        login, _, address = rest.rpartition("@")
        if "?" in login:
            address = "..."  # it may be the end of "?password=a@b"
        name = f"{scheme}://{address.partition('?')[0]}"
    return printable(name)
