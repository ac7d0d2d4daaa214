"""All that knows one HTTP client: its request for robots.txt, and its guard."""

from .choice import AsyncHop, BlockingHop, async_hop, blocking_hop, own_hop
from .download import Downloader, body_of, download, start_thread
