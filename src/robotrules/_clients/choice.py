"""The HTTP libraries, each behind one function that makes one hop of a `Transfer`.

A hop raises `TimeoutError`, `ConnectionError` or `zlib.error` for a fault of the site's, and
`LocalError` for one of ours. What the caller's own hooks raise passes through.
"""

import sys
from collections.abc import Awaitable, Callable
from functools import partial
from importlib import import_module
from typing import Any, Final

from .._http import Transfer
from .._util import needs_extra
from . import httpx as _httpx

BlockingHop = Callable[[Transfer], None]
AsyncHop = Callable[[Transfer], Awaitable[None]]

_HTTPX_MODULES: Final = ("httpx", "httpx2")


def own_hop() -> BlockingHop:
    """Return the hop for a caller who has given no client."""
    for name in _HTTPX_MODULES:
        try:
            library = import_module(name)
        except ImportError:
            continue
        return _httpx.OwnClients(library).hop
    raise ImportError(needs_extra("fetching without a client of your own", "http"))


def blocking_hop(client: Any) -> BlockingHop:
    """Return the hop that uses the caller's blocking client, or raise `TypeError`."""
    for name in _HTTPX_MODULES:
        if _is_instance(client, name, "Client"):
            return partial(_httpx.hop, sys.modules[name], client)
    if _is_instance(client, "requests", "Session"):
        from . import requests as _requests

        return partial(_requests.hop, client)
    raise TypeError(
        f"Robots takes an httpx.Client or a requests.Session, not {_name_of(client)}; "
        "for an async client use AsyncRobots"
    )


def async_hop(client: Any) -> AsyncHop:
    """Return the hop that uses the caller's async client, or raise `TypeError`."""
    for name in _HTTPX_MODULES:
        if _is_instance(client, name, "AsyncClient"):
            return partial(_httpx.async_hop, sys.modules[name], client)
    if _is_instance(client, "aiohttp", "ClientSession"):
        from . import aiohttp as _aiohttp

        _aiohttp.middlewares_of(client)  # refuses, at the start, a release that has moved them
        return partial(_aiohttp.hop, client)
    raise TypeError(
        f"AsyncRobots takes an httpx.AsyncClient or an aiohttp.ClientSession, not "
        f"{_name_of(client)}; for a blocking client use Robots"
    )


def _is_instance(client: object, module: str, kind: str) -> bool:
    """Test a client's type without importing a library that the caller does not use."""
    library = sys.modules.get(module)
    return library is not None and isinstance(client, getattr(library, kind))


def _name_of(client: object) -> str:
    if isinstance(client, type):
        return f"the class {client.__name__}"
    return type(client).__name__
