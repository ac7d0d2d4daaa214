"""The guard that `guard` puts on a `requests.Session`."""

from .._util import needs_extra

try:
    from .._clients.requests import RobotsAdapter
except ImportError as error:
    raise ImportError(needs_extra(__name__, "requests")) from error

__all__ = ["RobotsAdapter"]
