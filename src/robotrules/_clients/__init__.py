"""All that knows one HTTP client: its request for robots.txt, and its guard.

A library's module is imported only once the caller shows a client of that library.
"""

import sys
from importlib import import_module
from typing import Any, Final

from .._http import ANY_SITE, Transfer
from .base import Client, Guard, GuardedClient
from .stdlib import Downloader, OwnClient

# For each class of client: its library, its name, our module for it, and whether it is async.
_KINDS: Final = (
    ("httpx", "Client", "httpx", False),
    ("httpx2", "Client", "httpx", False),
    ("requests", "Session", "requests", False),
    ("httpx", "AsyncClient", "httpx", True),
    ("httpx2", "AsyncClient", "httpx", True),
    ("aiohttp", "ClientSession", "aiohttp", True),
)


def client_for(client: object, is_async: bool) -> Client:
    """Return what fetches for the value of a `client=` argument."""
    if client is None:
        return OwnClient(is_async)
    return client if isinstance(client, Client) else adapt(client, is_async)


def adapt(client: object, is_async: bool) -> GuardedClient:
    """Return our side of the caller's client, or raise `TypeError`."""
    for name, kind, module, kind_is_async in _KINDS:
        library = sys.modules.get(name)
        if library and kind_is_async == is_async and isinstance(client, getattr(library, kind)):
            adapted: GuardedClient = import_module(f"{__name__}.{module}").adapt(client, library)
            return adapted
    found = f"the class {client.__name__}" if isinstance(client, type) else type(client).__name__
    if is_async:
        raise TypeError(
            f"AsyncRobots takes an httpx.AsyncClient or an aiohttp.ClientSession, not {found}; "
            "for a blocking client use Robots"
        )
    raise TypeError(
        f"Robots takes an httpx.Client or a requests.Session, not {found}; "
        "for an async client use AsyncRobots"
    )


class PublicOnly(Client):
    """A `client=` for hosts that strangers have chosen: each must have a public address."""

    def __init__(self, client: object) -> None:
        self._client = client_for(client, is_async=False)

    def hop(self, transfer: Transfer) -> Any:
        transfer.named_by = transfer.named_by or ANY_SITE
        return self._client.hop(transfer)
