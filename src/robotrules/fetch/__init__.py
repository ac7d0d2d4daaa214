"""Fetch and cache robots.txt files, and guard an HTTP client with them."""

from .._analysis import robots_url
from .._answers import Outcome, Policy
from .._io import SitemapEntry
from .._pace import TooSoon
from ._async import AsyncRobots
from ._errors import Blocked, Unreachable
from ._sync import Robots

__all__ = [
    "AsyncRobots",
    "Blocked",
    "Outcome",
    "Policy",
    "Robots",
    "SitemapEntry",
    "TooSoon",
    "Unreachable",
    "robots_url",
]
