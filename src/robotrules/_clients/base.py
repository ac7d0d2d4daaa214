"""What `Robots` needs of a client, and what a client's guard needs of `Robots`."""

import socket
from abc import ABC, abstractmethod
from collections.abc import Awaitable
from contextlib import suppress
from typing import Any, ClassVar, Final
from weakref import WeakKeyDictionary

from .._http import PageRequest, Transfer
from .._pace import Turn

# The handshake of a WebSocket is an HTTP request like any other.
_HTTP_SCHEMES: Final = {"http": "http", "https": "https", "ws": "http", "wss": "https"}

_given_user_agents: Final[WeakKeyDictionary[object, str]] = WeakKeyDictionary()


class Client(ABC):
    @abstractmethod
    async def hop(self, transfer: Transfer) -> None:
        """Make one request of a transfer. A blocking client blocks here, and never suspends.

        It raises `TimeoutError`, `ConnectionError` or `zlib.error` for a fault of the site's, and
        `LocalError` for one of ours. What the caller's own hooks raise passes through.
        """


class GuardedClient(Client):
    """A client of the caller's, which can also be guarded."""

    @abstractmethod
    def install(self, guard: "Guard") -> None:
        """Have each request ask `guard`, in place of any earlier one."""

    @abstractmethod
    def is_closed(self) -> bool: ...


class Guard(ABC):
    """The base of `Robots` and `AsyncRobots`. Clients use it by the functions below."""

    _is_async: ClassVar[bool]
    _user_agent: str

    @abstractmethod
    async def _admit(self, client: Client, page: PageRequest) -> Turn: ...


def admit(guard: Guard, client: Client, page: PageRequest) -> Awaitable[Turn]:
    """Raise if `page` may not go, or else wait for its turn. `client` fetches robots.txt."""
    return guard._admit(client, page)


def user_agent_of(guard: Guard) -> str:
    return guard._user_agent


def set_user_agent(guard: Guard, client: Any, library: str) -> None:
    """Give a client the guard's User-Agent in place of its library's, or of an earlier guard's."""
    current = str(client.headers.get("User-Agent", library))
    if current.startswith(library) or current == _given_user_agents.get(client):
        client.headers["User-Agent"] = _given_user_agents[client] = guard._user_agent


def is_guard(robots: object, *, is_async: bool) -> bool:
    return isinstance(robots, Guard) and robots._is_async == is_async


def as_http(url: str) -> str | None:
    """Return the URL that robots.txt is asked about, or None for a scheme such as file:."""
    scheme, _, rest = url.partition(":")
    http = _HTTP_SCHEMES.get(scheme.lower())
    return f"{http}:{rest}" if http else None


def shut_down(connection: object) -> None:
    """End the read of another thread from a socket, unless that has been closed meanwhile."""
    if isinstance(connection, socket.socket):
        with suppress(OSError):
            # An SSLSocket's own method would pull TLS from under the thread that reads.
            socket.socket.shutdown(connection, socket.SHUT_RDWR)


def require_private_name(client: object, name: str) -> None:
    """Refuse a release of a library that lacks the one private name that we use of it."""
    if not hasattr(client, name):
        raise RuntimeError(
            f"robotrules cannot guard this {type(client).__name__}, which has no {name}; "
            "upgrade robotrules, or install an earlier release of the client"
        )
