"""httpx and httpx2: one hop, and the watch on a guarded request.

They have one interface, so `library` is either module.
"""

import inspect
import logging
import os
import socket
import ssl
from collections.abc import Iterator
from contextlib import aclosing, closing, contextmanager, suppress
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING, Any, Final
from urllib.request import getproxies

from .._http import Transfer, causes, local_error
from .._pace import Visit, finish
from .._util import decode

if TYPE_CHECKING:
    import httpx

_TLS_VARIABLES: Final = ("SSL_CERT_FILE", "SSL_CERT_DIR", "SSLKEYLOGFILE")  # httpx reads these

logger = logging.getLogger("robotrules")


@cache
def _certificates(library: ModuleType, *_environment: str | None) -> Any:
    """Loading them takes longer than all else in making a `Robots`."""
    return library.create_ssl_context()


class OwnClients:
    """Makes a client for each hop.

    Each origin is asked once a day, so a shared pool would save no connection. It would
    let slow origins crowd out the others, and it takes time as the square of its size.
    """

    def __init__(self, library: ModuleType) -> None:
        self._library = library
        self._certificates = _certificates(library, *map(os.environ.get, _TLS_VARIABLES))

    def hop(self, transfer: Transfer) -> None:
        try:
            client = self._library.Client(verify=self._certificates)
        except (self._library.InvalidURL, ValueError, ImportError) as error:
            # The proxy settings of the environment are read here.
            raise local_error(transfer.url, error) from error
        with client:
            hop(self._library, client, transfer)


def hop(library: ModuleType, client: "httpx.Client", transfer: Transfer) -> None:
    exchange = _Exchange(library, client, transfer)
    with exchange.blame():
        response = client.send(**exchange.arguments(exchange.trace))
        with closing(response):
            if not exchange.receive(response):
                return
            if response.is_stream_consumed:
                transfer.read([response.content])
            else:
                transfer.read(response.iter_raw())


async def async_hop(library: ModuleType, client: "httpx.AsyncClient", transfer: Transfer) -> None:
    exchange = _Exchange(library, client, transfer)
    with exchange.blame():
        response = await client.send(**exchange.arguments(exchange.async_trace))
        async with aclosing(response):
            if not exchange.receive(response):
                return
            if response.is_stream_consumed:
                transfer.read([response.content])
                return
            async for chunk in response.aiter_raw():
                if not transfer.body.feed(chunk):
                    return
            transfer.body.finish()


class _Exchange:
    """One request and its response, watched through httpcore's `trace` extension."""

    def __init__(
        self, library: ModuleType, client: "httpx.Client | httpx.AsyncClient", transfer: Transfer
    ) -> None:
        self._library = library
        self._client = client
        self._transfer = transfer
        self._at_proxy = False
        self._stream: Any = None
        self._status = 302  # stands in if the transport does not trace
        try:
            if transfer.may_add(str(client.params)):
                self._request: httpx.Request = client.build_request("GET", transfer.url)
            else:
                self._request = library.Request("GET", transfer.url)
        except (library.InvalidURL, UnicodeError) as error:  # a host such as 999.1.1.1
            raise ConnectionError from error

    def arguments(self, trace: object) -> dict[str, Any]:
        """Return the arguments of the client's `send`."""
        transfer = self._transfer
        transfer.copy_page(self._request.headers)
        transfer.set_headers(self._request.headers)
        if transfer.page and transfer.page.server_name and not transfer.is_foreign:
            self._request.extensions["sni_hostname"] = transfer.page.server_name
        self._request.extensions["trace"] = trace
        self._request.extensions["timeout"] = {
            "pool": transfer.timeout / 2,
            "connect": transfer.connect_timeout,
            "write": transfer.timeout,
            "read": transfer.timeout,
        }
        arguments = {"request": self._request, "stream": True, "follow_redirects": False}
        # A page's headers hold the client's `auth` already, unless that awaits a challenge.
        is_digest = isinstance(self._client.auth, self._library.DigestAuth)
        if transfer.is_foreign or (transfer.page and not is_digest):
            arguments["auth"] = None
        return arguments

    def receive(self, response: "httpx.Response") -> bool:
        # A mock transport, or a hook of the caller's, may have read and decoded the body.
        return self._transfer.receive(
            response.status_code, response.headers.raw, decoded=response.is_stream_consumed
        )

    @contextmanager
    def blame(self) -> Iterator[None]:
        """Turn httpx's errors into those of a hop."""
        library = self._library
        try:
            yield
        except library.HTTPStatusError as error:  # from a hook that calls raise_for_status
            if self.receive(error.response):
                raise
        except (
            library.PoolTimeout,
            library.LocalProtocolError,
            library.UnsupportedProtocol,
        ) as error:
            raise local_error(self._transfer.url, error) from error
        # An async client lets an SSLError through if it comes after the handshake.
        except (library.RequestError, library.InvalidURL, UnicodeError, ssl.SSLError) as error:
            if self._at_proxy or self._client.is_closed:
                raise local_error(self._transfer.url, error) from error
            if isinstance(error, library.TimeoutException):
                raise TimeoutError from error
            if not any(isinstance(cause, library.InvalidURL) for cause in causes(error)):
                raise ConnectionError from error
            # httpx reads Location even when told not to follow it, and drops the response.
            self._transfer.receive(self._status, [])
            self._transfer.refuse("an invalid URL")

    def trace(self, event: str, info: dict[str, Any]) -> None:
        self._note(event, info)
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._transfer.hang_up = self._hang_up
            if self._transfer.is_over:
                self._hang_up()
        elif event.endswith("response_closed.started"):
            self._transfer.hang_up = None  # the connection may now serve another request

    async def async_trace(self, event: str, info: dict[str, Any]) -> None:
        self._note(event, info)
        if event.endswith("start_tls.failed") and self._stream:
            await self._stream.aclose()  # httpcore leaves it open if the task was cancelled

    def _note(self, event: str, info: dict[str, Any]) -> None:
        if event.endswith("connect_tcp.started"):
            self._at_proxy = _is_proxy(info, self._request.url)
        elif event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._at_proxy = False
            self._stream = info["return_value"]
        elif event == "http11.receive_response_headers.complete":
            self._status = info["return_value"][1]

    def _hang_up(self) -> None:
        connection = self._stream.get_extra_info("socket")
        if isinstance(connection, socket.socket):
            with suppress(OSError):
                # An SSLSocket's own method would pull TLS from under the thread that reads.
                socket.socket.shutdown(connection, socket.SHUT_RDWR)


def _is_proxy(address: dict[str, Any], url: "httpx.URL") -> bool:
    """Tell whether a connection that is made for `url` goes to another host or port."""
    same_port = address["port"] == url.port or (not url.port and address["port"] in (80, 443))
    return address["host"] != url.raw_host.decode() or not same_port


@cache
def _warn_once_of_proxy() -> None:
    if not getproxies().keys() & {"http", "https", "all"}:  # our own client uses these too
        logger.warning(
            "pages go through the proxy of your httpx client, but robots.txt does not; "
            "pass that client to Robots or AsyncRobots as client="
        )


class BaseWatch:
    """Tells a visit how its request goes, through httpcore's `trace` extension."""

    def __init__(self, request: Any, visit: Visit, *, has_client: bool, observes: bool) -> None:
        self.visit = visit
        self._url = request.url
        self._has_client = has_client
        self._observes = observes
        self.callers_trace: Any = request.extensions.get("trace")
        earlier = self.callers_trace
        if isinstance(earlier, BaseWatch) and earlier.visit.pacing is visit.pacing:
            self.callers_trace = earlier.callers_trace  # a redirect inherits the extensions
        request.extensions = {**request.extensions, "trace": self}

    async def _report(self, event: str, info: dict[str, Any]) -> None:
        self.visit.pacing.has_reports = True
        if event.endswith(".failed"):
            self.visit.end()
        is_connecting = event.endswith("connect_tcp.started")
        if is_connecting and not self._has_client and _is_proxy(info, self._url):
            _warn_once_of_proxy()
        if "request" in info and info["request"].method == b"CONNECT":  # to a proxy
            return
        # HTTP/2 has chosen a stream number by the time it writes, and cannot wait with that.
        # It needs no place in the pool for a further request, so only its first can be late.
        if event in ("http11.send_request_headers.started", "http2.send_connection_init.started"):
            await self.visit.send()
        elif event.endswith("send_request_body.started"):
            await self.visit.sent()
        elif event.endswith("response_headers.complete") and self._observes and self.visit.is_sent:
            head = info["return_value"]  # with HTTP/1.1, it begins with the version
            status = head[1] if event.startswith("http11") else head[0]
            asked = [decode(value) for name, value in head[-1] if name.lower() == b"retry-after"]
            await self.visit.answered(status, ", ".join(asked))


class Watch(BaseWatch):
    def __call__(self, event: str, info: dict[str, Any]) -> None:
        refuse_async_caller()
        finish(self._report(event, info))
        if self.callers_trace:
            self.callers_trace(event, info)


class AsyncWatch(BaseWatch):
    async def __call__(self, event: str, info: dict[str, Any]) -> None:
        await self._report(event, info)
        if self.callers_trace:
            await self.callers_trace(event, info)


def visit_of(response: object) -> Visit | None:
    """Return the visit that an httpx response ends, if its request was guarded."""
    extensions = getattr(getattr(response, "request", None), "extensions", {})
    return getattr(extensions.get("trace"), "visit", None)


def refuse_async_caller() -> None:
    """Raise if an async httpx client has called the blocking hook that calls this.

    Only the stack shows that: a request is the same for both kinds of client.
    """
    frame: Any = inspect.currentframe()
    caller = frame.f_back.f_back
    if caller is None or not caller.f_code.co_flags & inspect.CO_COROUTINE:
        return
    if caller.f_globals["__name__"].startswith(("httpx", "httpcore")):
        raise TypeError("Robots is for blocking clients; for an AsyncClient use AsyncRobots")
