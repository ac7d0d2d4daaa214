"""The guard that `guard` puts on an `aiohttp.ClientSession`."""

from .._util import needs_extra

try:
    from .._clients.aiohttp import middleware
except ImportError as error:
    raise ImportError(needs_extra(__name__, "aiohttp")) from error

__all__ = ["middleware"]
