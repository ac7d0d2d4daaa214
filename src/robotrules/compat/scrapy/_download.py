"""The requests of one robots.txt fetch, sent through Scrapy's downloader.

They pass the project's middlewares, and go the way of the page that needs the file. Redirects,
the HTTP cache and decompression are left out: RFC 9309 has rules of its own for those.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Final

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest, StopDownload
from scrapy.http import Response
from scrapy.http.request import NO_CALLBACK

from ..._http import Transfer, causes, lack_of_sockets, local_error
from ._parser import as_text

_HOP: Final = "robotrules_hop"
_MIB: Final = 2**20
_PROXY_PASSWORD: Final = "Proxy-Authorization"
# Keys of a page's meta that say who is asking. They stay at the page's origin.
_LOGIN_META: Final = (
    "cookiejar",
    "dont_merge_cookies",
    "http_user",
    "http_pass",
    "http_auth_domain",
)
_HIDDEN_FAILURE: Final = "the download failed, and a middleware hid why"
# Twisted's errors, and those that later releases of Scrapy raise in their place.
_SETUP_ERRORS: Final = {"NotSupported", "ConnectBindError", "UnsupportedURLSchemeError"}
_CONNECT_ERRORS: Final = {
    "ConnectionRefusedError",
    "DNSLookupError",
    "DownloadConnectionRefusedError",
    "CannotResolveHostError",
}


@dataclass(slots=True)
class _Hop:
    """What the downloader did with one request and its retries."""

    sent: Request | None = None
    bytes_read: int = 0
    raw: Response | None = None
    """The response before any middleware has changed it."""


class Downloads:
    """`read_limit` is the most bytes of a decoded body that are wanted.

    `route_meta` has the keys of a page's meta that every hop takes over.
    """

    def __init__(
        self, crawler: Crawler, *, priority: int, read_limit: int, route_meta: Iterable[str]
    ) -> None:
        self._crawler = crawler
        self._route_meta = tuple(route_meta)
        self._priority = priority
        self._raw_limit = 2 * read_limit + _MIB  # more than `Body` takes of a compressed one
        self._max_size = 32 * max(read_limit, _MIB)
        crawler.signals.connect(self._on_queued, signals.request_reached_downloader)
        crawler.signals.connect(self._on_bytes, signals.bytes_received)
        crawler.signals.connect(self._on_response, signals.response_downloaded)

    async def run(self, transfer: Transfer, page: Request) -> None:
        """Take `transfer` to its end, or raise. `page` is the request that needs the file.

        `LocalError` is a fault on our side, and `IgnoreRequest` means that a middleware did
        not let the request out. Any other exception means that the site is unreachable.
        """
        while True:
            response = await self._download(self._request(transfer, page))
            headers = [
                (name, value) for name, values in response.headers.items() for value in values
            ]
            if transfer.receive(response.status, headers):
                transfer.read([response.body])
            if transfer.target is None:
                return
            transfer.follow(transfer.target)

    def _request(self, transfer: Transfer, page: Request) -> Request:
        meta = {key: page.meta[key] for key in self._route_meta if key in page.meta}
        cookies = None
        if transfer.is_foreign:
            meta["dont_merge_cookies"] = True
        else:
            meta.update({key: page.meta[key] for key in _LOGIN_META if key in page.meta})
            cookies = page.cookies
        meta |= {
            "dont_obey_robotstxt": True,
            "dont_redirect": True,
            "dont_cache": True,
            "allow_offsite": True,
            "download_fail_on_dataloss": True,
            "download_maxsize": self._max_size,  # bounds Scrapy's inflating, which we do not use
            _HOP: _Hop(),
        }
        headers = self._headers(transfer, page)
        return Request(
            transfer.url,
            NO_CALLBACK,
            headers=headers,
            cookies=cookies,
            priority=self._priority,
            meta=meta,
        )

    def _headers(self, transfer: Transfer, page: Request) -> dict[str, bytes | None]:
        """Return a hop's headers. None keeps Scrapy from adding its default for a header."""
        defaults = self._crawler.settings.getdict("DEFAULT_REQUEST_HEADERS")
        names = {as_text(name).title() for name in defaults} | {"Authorization"}
        # An empty value stands for whatever Scrapy will put there.
        wanted = dict.fromkeys(names, "")
        if transfer.page and not transfer.is_foreign:
            wanted.update(transfer.page.lasting_headers())
        transfer.set_headers(wanted)
        del wanted["User-Agent"]
        headers: dict[str, bytes | None] = dict.fromkeys(names - wanted.keys() - {"User-Agent"})
        headers.update({name: value.encode("latin-1") for name, value in wanted.items() if value})
        if "User-Agent" in page.headers:
            headers["User-Agent"] = page.headers["User-Agent"]
        # Without a proxy to take it off, the password would travel on with the request.
        if _PROXY_PASSWORD in page.headers and (page.meta.get("proxy") or not transfer.is_foreign):
            headers[_PROXY_PASSWORD] = page.headers[_PROXY_PASSWORD]
        return headers

    async def _download(self, request: Request) -> Response:
        hop: _Hop = request.meta[_HOP]
        try:
            response = await self._crawler.engine.download_async(request)
        except Exception as error:
            if hop.raw is not None:
                return hop.raw  # the site has answered, whatever a middleware made of it
            if hop.sent is None and isinstance(error, IgnoreRequest):
                raise
            if hop.sent is None or _is_our_fault(error, hop.sent):
                raise local_error(request.url, error) from error
            if isinstance(error, IgnoreRequest):
                raise ConnectionError(_HIDDEN_FAILURE) from None
            raise
        if hop.raw is None:
            if hop.sent is not None:
                raise ConnectionError(_HIDDEN_FAILURE)
            return response  # a middleware has answered in the downloader's place
        # Scrapy's inflating lets a stream that is cut short pass for a whole file.
        if "Content-Encoding" in hop.raw.headers and hop.raw.status == response.status:
            return hop.raw
        return response

    def _on_queued(self, request: Request) -> None:
        hop = request.meta.get(_HOP)
        if hop:
            hop.sent = request
            hop.bytes_read = 0
            hop.raw = None

    def _on_bytes(self, data: bytes, request: Request) -> None:
        hop = request.meta.get(_HOP)
        if hop:
            hop.bytes_read += len(data)
            if hop.bytes_read >= self._raw_limit:
                raise StopDownload(fail=False)

    def _on_response(self, response: Response, request: Request) -> None:
        hop = request.meta.get(_HOP)
        if hop:
            hop.raw = response.replace()  # a copy, as later steps change its headers
            if response.status == 429 or "Retry-After" in response.headers:
                request.meta["dont_retry"] = True  # Scrapy would ask again at once


def is_for_robots_txt(request: Request) -> bool:
    """Tell whether a request is one of ours. Those take no turn."""
    return _HOP in request.meta


def _is_our_fault(error: Exception, request: Request) -> bool:
    """Tell whether a download failed on this machine or at its proxy."""
    ours = _SETUP_ERRORS
    if request.meta.get("proxy"):
        ours = ours | _CONNECT_ERRORS  # the only host that we connect to is the proxy
    return any(type(cause).__name__ in ours for cause in causes(error)) or bool(lack_of_sockets())
