"""httpx and httpx2, blocking and async. They have one interface, so `library` is either module.

The one private name used is `_transport_for_url`. A guard there sees each request as it goes out,
after hooks and `auth`, and sees how it ends.
"""

import inspect
import socket
import ssl
import sys
from collections.abc import Iterator
from contextlib import aclosing, closing, contextmanager, suppress
from types import ModuleType
from typing import TYPE_CHECKING, Any, Final

from .._http import PageRequest, Transfer, causes, in_thread, joined_headers, local_error
from .._pace import Turn, finish
from .base import Guard, GuardedClient, admit, as_http, require_private_name, user_agent_of

if TYPE_CHECKING:
    import httpx

_FIND_TRANSPORT: Final = "_transport_for_url"
_OURS: Final = "robotrules"
"""The extension that marks our own request, for a robots.txt or for a sitemap in its turn."""


def adapt(client: Any, library: ModuleType) -> GuardedClient:
    require_private_name(client, _FIND_TRANSPORT)
    kind = _AsyncHttpx if isinstance(client, library.AsyncClient) else _Httpx
    return kind(client, library)


class _Httpx(GuardedClient):
    def __init__(self, client: Any, library: ModuleType) -> None:
        self._client = client
        self._library = library

    def install(self, guard: Guard) -> None:
        client = self._client
        if client.headers.get("User-Agent", "python-httpx").startswith("python-httpx"):
            client.headers["User-Agent"] = user_agent_of(guard)

        def find_transport(url: "httpx.URL") -> _GuardedTransport:
            transport = _transport_of(client, url)
            return _GuardedTransport(transport, _is_plain(transport, self._library), guard, self)

        setattr(client, _FIND_TRANSPORT, find_transport)

    def is_closed(self) -> bool:
        return bool(self._client.is_closed)

    def hop(self, transfer: Transfer) -> Any:
        transfer.check_host()
        exchange = _Exchange(self._library, self._client, transfer)
        with exchange.blame():
            response = self._client.send(**exchange.arguments(exchange.trace))
            with closing(response):
                if exchange.receive(response):
                    is_read = response.is_stream_consumed
                    transfer.read([response.content] if is_read else response.iter_raw())


class _AsyncHttpx(_Httpx):
    async def hop(self, transfer: Transfer) -> None:
        if transfer.named_by:
            await in_thread(transfer.check_host)
        exchange = _Exchange(self._library, self._client, transfer)
        with exchange.blame():
            response = await self._client.send(**exchange.arguments(exchange.async_trace))
            async with aclosing(response):
                if not exchange.receive(response):
                    return
                if response.is_stream_consumed:
                    transfer.read([response.content])
                else:
                    await transfer.async_read(response.aiter_raw())


def _transport_of(client: Any, url: "httpx.URL") -> Any:
    """Return the transport that the client would choose without a guard."""
    return getattr(type(client), _FIND_TRANSPORT)(client, url)


def _page_of(request: "httpx.Request") -> PageRequest | None:
    url = as_http(str(request.url))
    if url is None or _OURS in request.extensions:
        return None
    return PageRequest(url, request.headers, request.extensions)


def _is_plain(transport: object, library: ModuleType) -> bool:
    """Tell whether a transport is the library's own, which sends a request once and traces it."""
    return type(transport) in (library.HTTPTransport, library.AsyncHTTPTransport)


class _RetryTrace:
    """A transport of the caller's may send a request again. Only `trace` then shows that."""

    def __init__(self, turn: Turn, request: "httpx.Request", is_async: bool) -> None:
        self._turn = turn
        self._is_sent = self._is_put_off = False
        self._callers_trace = request.extensions.get("trace")
        trace = self._trace if is_async else lambda *event: finish(self._trace(*event))
        self.request = object.__new__(type(request))  # `copy` would drop the body
        vars(self.request).update(vars(request), extensions={**request.extensions, "trace": trace})

    async def _trace(self, event: str, info: dict[str, Any]) -> None:
        if event.endswith("send_request_headers.started") and info["request"].method != b"CONNECT":
            if self._is_sent and event.startswith("http2"):
                # The stream has its number, and while we waited here another would get the same.
                # This error makes the pool drop the stream and start again.
                self._is_sent, self._is_put_off = False, True
                httpcore = sys.modules[type(info["request"]).__module__.partition(".")[0]]
                raise httpcore.ConnectionNotAvailable
            if self._is_sent:
                await self._turn.renew()
            self._is_sent = True
        elif event == "http2.response_closed.complete" and self._is_put_off:
            self._is_put_off = False
            await self._turn.renew()
        elif event.endswith("receive_response_headers.complete"):
            head = info["return_value"]  # with HTTP/1.1, it begins with the version
            status = head[1] if event.startswith("http11") else head[0]
            self._turn.answered(status, joined_headers(head[-1]))
            await self._turn.report()  # now, as the transport may sleep before it retries
        if self._callers_trace and inspect.isawaitable(result := self._callers_trace(event, info)):
            await result


class _GuardedTransport:
    def __init__(self, transport: Any, is_plain: bool, guard: Guard, client: _Httpx) -> None:
        self._is_plain = is_plain
        self._transport = transport
        self._guard = guard
        self._client = client

    def handle_request(self, request: "httpx.Request") -> Any:
        page, response = _page_of(request), None
        if page is None:
            return self._transport.handle_request(request)
        try:
            with finish(admit(self._guard, self._client, page)) as turn:
                if not self._is_plain:
                    request = _RetryTrace(turn, request, is_async=False).request
                response = self._transport.handle_request(request)
                turn.answered(response.status_code, response.headers)
        except BaseException:
            if response is not None:  # ending the turn has failed
                response.close()
            raise
        return response

    async def handle_async_request(self, request: "httpx.Request") -> Any:
        page, response = _page_of(request), None
        if page is None:
            return await self._transport.handle_async_request(request)
        try:
            async with await admit(self._guard, self._client, page) as turn:
                if not self._is_plain:
                    request = _RetryTrace(turn, request, is_async=True).request
                response = await self._transport.handle_async_request(request)
                turn.answered(response.status_code, response.headers)
        except BaseException:
            if response is not None:
                await response.aclose()
            raise
        return response


class _Exchange:
    """One request and its response, watched through httpcore's `trace` extension."""

    def __init__(self, library: ModuleType, client: Any, transfer: Transfer) -> None:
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
        of_page = transfer.page.options if transfer.page else {}
        if "sni_hostname" in of_page and not transfer.is_foreign:
            self._request.extensions["sni_hostname"] = of_page["sni_hostname"]
        pool_timeout = transfer.timeout / 2
        is_plain = _is_plain(_transport_of(self._client, self._request.url), self._library)
        if is_plain:
            transfer.enter_pool()
            pool_timeout = of_page.get("timeout", {}).get("pool", pool_timeout)
        self._request.extensions[_OURS] = True
        self._request.extensions["trace"] = trace
        self._request.extensions["timeout"] = {
            "pool": pool_timeout,
            "connect": transfer.connect_timeout,
            "write": transfer.timeout,
            "read": transfer.timeout,
        }
        if transfer.turn and not is_plain:
            is_async = inspect.iscoroutinefunction(trace)
            self._request = _RetryTrace(transfer.turn, self._request, is_async).request
        arguments = {"request": self._request, "stream": True, "follow_redirects": False}
        # A page's headers hold the client's `auth` already, unless that awaits a challenge.
        is_digest = isinstance(self._client.auth, self._library.DigestAuth)
        if transfer.is_anonymous or (transfer.page and not is_digest):
            arguments["auth"] = None
        elif self._client.auth:
            transfer.has_credentials = True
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
        self._transfer.leave_pool()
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
