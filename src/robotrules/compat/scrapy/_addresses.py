"""A public site must not lead a crawl to a private address, by robots.txt or by a sitemap."""

from functools import partial
from typing import Final

from scrapy import Request
from scrapy.http import Response
from scrapy.spidermiddlewares.base import BaseSpiderMiddleware
from scrapy.spiders import SitemapSpider

from ..._analysis import origin_of
from ..._http import PrivateAddress, require_public, start_thread
from ._engine import result_of
from ._throttle import web_origin

NAMED_BY: Final = "robotrules_named_by"


class SitemapMiddleware(BaseSpiderMiddleware):
    """Notes in each request of a `SitemapSpider` which site has named it. Redirects inherit it."""

    def get_processed_request(self, request: Request, response: Response | None) -> Request:
        if isinstance(self.crawler.spider, SitemapSpider):
            request.meta[NAMED_BY] = web_origin((response or request).url)
        return request


async def check_host(url: str, named_by: str) -> None:
    """Raise `ConnectionError` if the site at `named_by` may not lead to `url`."""
    try:
        await result_of(start_thread(partial(require_public, url, named_by)))
    except PrivateAddress:
        raise ConnectionError(
            f"{origin_of(url)} has a private address; to fetch from it all the same, "
            "set ROBOTRULES_ALLOW_PRIVATE"
        ) from None
