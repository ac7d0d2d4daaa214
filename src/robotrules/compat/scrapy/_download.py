"""One hop of a fetch of robots.txt, sent through Scrapy's downloader.

It passes the project's middlewares, and goes the way of the page that needs the file. Scrapy's
redirects, HTTP cache and decompression are left out: RFC 9309 has rules of its own for those.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Final

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest, StopDownload
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from ..._http import Transfer, causes, joined_headers, lack_of_sockets, local_error
from ..._util import encode
from ._addresses import check_host
from ._throttle import web_origin

PROGRESS: Final = "robotrules_progress"  # the key in `meta` that marks a request for robots.txt

_MIB: Final = 2**20
# These go with every hop, as the page and the project's middlewares have set them.
_ROUTE_HEADERS: Final = ("User-Agent", "Proxy-Authorization")
# Keys of a page's meta that say who is asking.
_LOGIN: Final = ("cookiejar", "dont_merge_cookies", "http_user", "http_pass", "http_auth_domain")
# Twisted's errors, and those that later releases of Scrapy raise in their place.
_SETUP_ERRORS: Final = {"NotSupported", "ConnectBindError", "UnsupportedURLSchemeError"}
_CONNECT_ERRORS: Final = {
    "ConnectionRefusedError",
    "DNSLookupError",
    "DownloadConnectionRefusedError",
    "CannotResolveHostError",
}


@dataclass(slots=True)
class _HopProgress:
    """How far the downloader has come with one hop, or with Scrapy's last retry of it."""

    transfer: Transfer
    sent: Request | None = None
    bytes_read: int = 0
    raw: Response | None = None
    """The response before any middleware has changed it."""


class ScrapyClient:
    """`route_meta` has the keys of a page's meta that every hop takes over."""

    def __init__(self, crawler: Crawler, read_limit: int, route_meta: Iterable[str]) -> None:
        self._crawler = crawler
        self._route_meta = tuple(route_meta)
        self._raw_limit = 2 * read_limit + _MIB  # more than `Body` takes of a compressed one
        self._max_size = 32 * max(read_limit, _MIB)
        crawler.signals.connect(self._on_queued, signals.request_reached_downloader)
        crawler.signals.connect(self._on_bytes, signals.bytes_received)
        crawler.signals.connect(self._on_response, signals.response_downloaded)

    async def hop(self, page: Request, transfer: Transfer) -> None:
        """Make the next hop of `transfer`. `page` is the request that needs the file.

        `LocalError` is a fault on our side, and `IgnoreRequest` means that a middleware has
        dropped the request. Any other exception means that the site is unreachable.
        """
        if transfer.named_by:
            await check_host(transfer.url, transfer.named_by)
        response = await self._download(self._request(page, transfer))
        if transfer.receive(response.status, header_lines(response)):
            transfer.read([response.body])

    def _request(self, page: Request, transfer: Transfer) -> Request:
        meta = {key: page.meta[key] for key in self._route_meta if key in page.meta}
        meta |= {
            "dont_obey_robotstxt": True,
            "dont_redirect": True,
            "dont_cache": True,
            "allow_offsite": True,
            "download_fail_on_dataloss": True,
            "download_maxsize": self._max_size,  # bounds Scrapy's inflating, which we do not use
            PROGRESS: _HopProgress(transfer),
        }
        request = Request(transfer.url, NO_CALLBACK, meta=meta)
        if transfer.is_anonymous:
            request.meta["dont_merge_cookies"] = True
            # None keeps Scrapy from adding these, in case a middleware makes the download itself.
            defaults = {*self._crawler.settings.getdict("DEFAULT_REQUEST_HEADERS"), "Authorization"}
            request.headers.update(dict.fromkeys(defaults - set(_ROUTE_HEADERS)))
        elif transfer.page:
            request.meta.update({key: page.meta[key] for key in _LOGIN if key in page.meta})
            request.cookies = page.cookies
            request.headers.update(transfer.page.lasting_headers())
        for name in _ROUTE_HEADERS:
            if name in page.headers:
                request.headers[name] = page.headers[name]
        return request

    async def _download(self, request: Request) -> Response:
        hop: _HopProgress = request.meta[PROGRESS]
        try:
            response = await self._crawler.engine.download_async(request)
        except Exception as error:
            if hop.raw is not None:
                return hop.raw  # the site has answered, whatever a middleware made of it
            is_ours = hop.sent is None or _is_our_fault(error, hop.sent)
            if is_ours and not isinstance(error, IgnoreRequest):
                raise local_error(request.url, error) from error
            raise
        if hop.raw is None:
            if hop.sent is not None:
                raise ConnectionError("the download failed, and a middleware hid why")
            return response  # a middleware has answered in the downloader's place
        # Scrapy's inflating lets a stream that is cut short pass for a whole file.
        if "Content-Encoding" in hop.raw.headers and hop.raw.status == response.status:
            return hop.raw
        return response

    def _on_queued(self, request: Request) -> None:
        if hop := request.meta.get(PROGRESS):
            hop.sent, hop.bytes_read, hop.raw = request, 0, None
            # A middleware may have turned it into a call of a download service, with a key for it.
            if web_origin(request.url) == web_origin(hop.transfer.url):
                _set_headers(request, hop.transfer)

    def _on_bytes(self, data: bytes, request: Request) -> None:
        if hop := request.meta.get(PROGRESS):
            hop.bytes_read += len(data)
            if hop.bytes_read >= self._raw_limit:
                raise StopDownload(fail=False)

    def _on_response(self, response: Response, request: Request) -> None:
        if hop := request.meta.get(PROGRESS):
            hop.raw = response.replace()  # a copy, as later steps change its headers
            if response.status == 429 or "Retry-After" in response.headers:
                request.meta["dont_retry"] = True  # Scrapy would ask again at once


def header_lines(message: Request | Response) -> list[tuple[bytes, bytes]]:
    return [(name, value) for name, values in message.headers.items() for value in values]


def _set_headers(request: Request, transfer: Transfer) -> None:
    """Let `transfer` edit the headers after the middlewares, which may have added credentials."""
    headers = {name.title(): text for name, text in joined_headers(header_lines(request)).items()}
    kept = {name: headers.pop(name) for name in _ROUTE_HEADERS if name in headers}
    if not request.meta.get("proxy"):
        kept.pop("Proxy-Authorization", None)  # with no proxy to take it off, it would travel on
    transfer.set_headers(headers)
    request.headers.clear()
    request.headers.update({name: encode(text) for name, text in (headers | kept).items() if text})


def _is_our_fault(error: Exception, request: Request) -> bool:
    """Tell whether a download failed on this machine or at its proxy."""
    ours = _SETUP_ERRORS
    if request.meta.get("proxy"):
        ours = ours | _CONNECT_ERRORS  # the only host that we connect to is the proxy
    return any(type(cause).__name__ in ours for cause in causes(error)) or bool(lack_of_sockets())
