"""httpx and httpx2, blocking and async. All four have one interface, so they share this code.

The one private name used is `_transport_for_url`. A guard there sees each request as it goes out,
after hooks and `auth`, and sees how it ends.
"""

import ssl
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Final

from .._analysis import origin_of
from .._http import PageRequest, Transfer, awaited, joined_headers, local_error, run_blocking
from .._pace import Turn, finish
from .._util import decode
from .base import (
    Guard,
    GuardedClient,
    admit,
    as_http,
    require_private_name,
    set_user_agent,
    shut_down,
)

if TYPE_CHECKING:
    import httpx

_FIND_TRANSPORT: Final = "_transport_for_url"
_OURS: Final = "robotrules"
"""The extension that marks our own request, for a robots.txt or for a sitemap in its turn."""


class HttpxClient(GuardedClient):
    """Wraps `raw`, which is the caller's `Client` or `AsyncClient`."""

    def __init__(self, client: Any) -> None:
        require_private_name(client, _FIND_TRANSPORT)
        self.raw = client
        httpx2 = sys.modules.get("httpx2")
        is_httpx2 = httpx2 and isinstance(client, httpx2.Client | httpx2.AsyncClient)
        self.library = sys.modules["httpx2" if is_httpx2 else "httpx"]
        self.is_async = isinstance(client, self.library.AsyncClient)

    def install(self, guard: Guard) -> None:
        set_user_agent(guard, self.raw, "python-httpx")
        setattr(self.raw, _FIND_TRANSPORT, lambda url: _GuardedTransport(guard, self, url))

    def is_closed(self) -> bool:
        return bool(self.raw.is_closed)

    async def hop(self, transfer: Transfer) -> None:
        if transfer.named_by:
            await run_blocking(transfer.check_host, self.is_async)
        exchange = _Exchange(self, transfer)
        with exchange.blame():
            response = await awaited(self.raw.send(**exchange.arguments()))
            try:
                if not exchange.receive(response):
                    return
                if response.is_stream_consumed:
                    transfer.read([response.content])
                elif self.is_async:
                    await transfer.async_read(response.aiter_raw())
                else:
                    transfer.read(response.iter_raw())
            finally:
                await self.close(response)

    def transport_for(self, url: "httpx.URL") -> Any:
        """Return the transport that the client would choose without a guard."""
        return getattr(type(self.raw), _FIND_TRANSPORT)(self.raw, url)

    def is_plain(self, transport: object) -> bool:
        """Tell whether a transport is the library's own, which sends a request only once."""
        return type(transport) in (self.library.HTTPTransport, self.library.AsyncHTTPTransport)

    def as_trace(self, trace: Callable[..., Any]) -> Callable[..., Any]:
        """Return a coroutine function in the form that the client's `trace` extension takes."""
        return trace if self.is_async else lambda event, info: finish(trace(event, info))

    async def close(self, response: Any) -> None:
        await awaited(response.aclose() if self.is_async else response.close())


def _with_paced_retries(request: "httpx.Request", turn: Turn, client: HttpxClient) -> Any:
    """Return a copy of a request, whose retries take turns.

    A transport of the caller's may send a request again. Only `trace` then shows that.
    """
    is_sent = is_put_off = False

    async def trace(event: str, info: dict[str, Any]) -> None:
        nonlocal is_sent, is_put_off
        if event.endswith("send_request_headers.started") and info["request"].method != b"CONNECT":
            if is_sent and event.startswith("http2"):
                # The stream has its number, and while we waited here another would get the same.
                # This error makes the pool drop the stream and start again.
                is_sent, is_put_off = False, True
                httpcore = sys.modules[type(info["request"]).__module__.partition(".")[0]]
                raise httpcore.ConnectionNotAvailable
            if is_sent:
                await turn.renew()
            is_sent = True
        elif event == "http2.response_closed.complete" and is_put_off:
            is_put_off = False
            await turn.renew()
        elif event.endswith("receive_response_headers.complete"):
            head = info["return_value"]  # with HTTP/1.1, it begins with the version
            status = head[1] if event.startswith("http11") else head[0]
            turn.answered(status, joined_headers(head[-1]))
            await turn.report()  # now, as the transport may sleep before it retries
        if callers_trace := request.extensions.get("trace"):
            await awaited(callers_trace(event, info))

    twin = object.__new__(type(request))  # `copy` would drop the body
    twin.__dict__ = vars(request).copy()
    twin.extensions = {**request.extensions, "trace": client.as_trace(trace)}
    return twin


class _GuardedTransport:
    def __init__(self, guard: Guard, client: HttpxClient, url: "httpx.URL") -> None:
        self._guard = guard
        self._client = client
        self._transport = client.transport_for(url)

    def handle_request(self, request: "httpx.Request") -> Any:
        return finish(self._send(self._transport.handle_request, request))

    def handle_async_request(self, request: "httpx.Request") -> Any:
        return self._send(self._transport.handle_async_request, request)

    async def _send(self, send: Callable[..., Any], request: "httpx.Request") -> Any:
        url, response = as_http(str(request.url)), None
        if url is None or _OURS in request.extensions:
            return await awaited(send(request))
        if target := request.extensions.get("target"):  # httpcore sends it in place of the path
            url = f"{origin_of(url)}/{decode(target).removeprefix('/')}"
        page = PageRequest(url, request.headers, request.extensions)
        try:
            async with await admit(self._guard, self._client, page) as turn:
                if not self._client.is_plain(self._transport):
                    request = _with_paced_retries(request, turn, self._client)
                response = await send(request) if self._client.is_async else send(request)
                turn.answered(response.status_code, response.headers)
        except BaseException:
            if response is not None:  # ending the turn has failed
                await self._client.close(response)
            raise
        return response


class _Exchange:
    """One request and its response, watched through httpcore's `trace` extension."""

    def __init__(self, client: HttpxClient, transfer: Transfer) -> None:
        self._client = client
        self._transfer = transfer
        self._at_proxy = False
        self._stream: Any = None
        try:
            if transfer.may_add(str(client.raw.params)):
                self._request: httpx.Request = client.raw.build_request("GET", transfer.url)
            else:
                self._request = client.library.Request("GET", transfer.url)
        except (client.library.InvalidURL, UnicodeError) as error:  # a host such as 999.1.1.1
            raise ConnectionError from error

    def arguments(self) -> dict[str, Any]:
        """Return the arguments of the client's `send`."""
        client, transfer, request = self._client, self._transfer, self._request
        transfer.copy_page(request.headers)
        transfer.set_headers(request.headers)
        of_page = transfer.page.options if transfer.page else {}
        if "sni_hostname" in of_page and not transfer.is_foreign:
            request.extensions["sni_hostname"] = of_page["sni_hostname"]
        timeouts = client.library.Timeout(
            transfer.timeout, connect=transfer.connect_timeout, pool=transfer.timeout / 2
        ).as_dict()
        request.extensions |= {
            _OURS: True,
            "trace": client.as_trace(self._trace),
            "timeout": timeouts,
        }
        if client.is_plain(client.transport_for(request.url)):
            transfer.enter_pool()
            timeouts["pool"] = of_page.get("timeout", timeouts).get("pool")
        elif transfer.turn:
            request = _with_paced_retries(request, transfer.turn, client)
        arguments = {"request": request, "stream": True, "follow_redirects": False}
        # A page's headers hold the client's `auth` already, unless that awaits a challenge.
        is_digest = isinstance(client.raw.auth, client.library.DigestAuth)
        if transfer.is_anonymous or (transfer.page and not is_digest):
            arguments["auth"] = None
        elif client.raw.auth:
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
        library = self._client.library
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
            if self._at_proxy or self._client.is_closed():
                raise local_error(self._transfer.url, error) from error
            self._transfer.leave_pool()  # a mock sends no event
            if isinstance(error, library.TimeoutException):
                raise TimeoutError from error
            raise ConnectionError from error

    async def _trace(self, event: str, info: dict[str, Any]) -> None:
        transfer = self._transfer
        transfer.leave_pool()
        if event.endswith("connect_tcp.started"):
            self._at_proxy = _is_proxy(info, self._request.url)
        elif event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._at_proxy, self._stream = False, info["return_value"]
            if not self._client.is_async:
                transfer.hang_up = self._hang_up
                if transfer.is_over:
                    self._hang_up()
        elif event.endswith("response_closed.started"):
            transfer.hang_up = None  # the connection may now serve another request
        elif event.endswith("start_tls.failed") and self._client.is_async and self._stream:
            await self._stream.aclose()  # httpcore leaves it open if the task was cancelled

    def _hang_up(self) -> None:
        shut_down(self._stream.get_extra_info("socket"))


def _is_proxy(address: dict[str, Any], url: "httpx.URL") -> bool:
    """Tell whether a connection that is made for `url` goes to another host or port."""
    same_port = address["port"] == url.port or (not url.port and address["port"] in (80, 443))
    return address["host"] != url.raw_host.decode() or not same_port
