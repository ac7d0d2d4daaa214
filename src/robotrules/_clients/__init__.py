"""All that knows one HTTP client: its request for robots.txt, and its guard.

A library's module is imported only once the caller shows a client of that library.
"""

import sys
from pkgutil import resolve_name
from typing import Final

from .._http import ANY_SITE, Transfer
from .base import Client, Guard, GuardedClient
from .stdlib import Downloader, OwnClient

# For each class of client: its library, its name, whether it is async, and our class for it.
_KINDS: Final = (
    ("httpx", "Client", False, "httpx:HttpxClient"),
    ("httpx2", "Client", False, "httpx:HttpxClient"),
    ("requests", "Session", False, "requests:RequestsClient"),
    ("httpx", "AsyncClient", True, "httpx:HttpxClient"),
    ("httpx2", "AsyncClient", True, "httpx:HttpxClient"),
    ("aiohttp", "ClientSession", True, "aiohttp:AiohttpClient"),
)


def client_for(client: object, is_async: bool) -> Client:
    """Return what fetches for the value of a `client=` argument."""
    if client is None:
        return OwnClient(is_async)
    return client if isinstance(client, Client) else adapt(client, is_async)


def adapt(client: object, is_async: bool) -> GuardedClient:
    """Wrap the caller's client, or raise `TypeError`."""
    for name, kind, kind_is_async, ours in _KINDS:
        library = sys.modules.get(name)
        if library and kind_is_async == is_async and isinstance(client, getattr(library, kind)):
            adapted: GuardedClient = resolve_name(f"{__name__}.{ours}")(client)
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

    async def hop(self, transfer: Transfer) -> None:
        transfer.named_by = transfer.named_by or ANY_SITE
        await self._client.hop(transfer)
