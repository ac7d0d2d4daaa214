"""Whose fault a failed fetch is. A fault on our side says nothing about the site."""

import errno
import re
import socket
import zlib
from collections.abc import Iterator
from typing import Final

from .._util import excerpt

SITE_FAULTS: Final = (TimeoutError, ConnectionError, zlib.error)
"""What makes a site unreachable. Any other error, such as a hook's, goes to the caller."""

_EXHAUSTED: Final = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM)


class LocalError(OSError):
    """robots.txt could not be asked for, because of this machine, the client or its proxy."""


def local_error(url: str, error: BaseException) -> LocalError:
    """Return the exception to raise when `error`, a fault of ours, has stopped a fetch."""
    return LocalError(
        f"cannot fetch {excerpt(url)} because of this machine, the HTTP client or its proxy "
        f"settings: {describe(error)}"
    )


def describe(error: BaseException) -> str:
    """Describe an error for a log or a store. A URL in it loses its password and its query."""
    text = re.sub(r"(?<=//)\S*@|\?[^\s'\"]+", "", str(error)[:2000])
    return excerpt(f"{type(error).__name__}: {text}", 200)


def causes(error: BaseException) -> Iterator[BaseException]:
    """Yield an error and all that lie behind it."""
    seen = set()
    pending: list[BaseException | None] = [error]
    while pending:
        cause = pending.pop()
        if cause is None or id(cause) in seen:
            continue
        seen.add(id(cause))
        yield cause
        pending += [cause.__cause__, cause.__context__]
        if isinstance(cause, BaseExceptionGroup):
            pending += cause.exceptions


def find_exhaustion(error: BaseException) -> OSError | None:
    """Return the lack of file descriptors or memory that lies behind an error, if any."""
    for cause in causes(error):
        if isinstance(cause, OSError) and cause.errno in _EXHAUSTED:
            return cause
        if isinstance(cause, socket.gaierror) and (lack := lack_of_sockets()):
            return lack
    return None


def lack_of_sockets() -> OSError | None:
    """Try to open a socket. A resolver that cannot may report that the name is unknown."""
    try:
        socket.socket().close()
    except OSError as lack:
        return lack
    return None
