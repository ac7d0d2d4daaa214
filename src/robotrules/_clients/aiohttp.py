"""aiohttp: the middleware that guards a session, and a session's request for robots.txt.

The one private name used is `_middlewares`: a session has no public way to list or add them.
"""

import math
from contextvars import ContextVar
from typing import Any, Final
from weakref import WeakSet

import aiohttp
from aiohttp import ClientHandlerType, ClientMiddlewareType, ClientRequest, ClientResponse
from aiohttp.http import SERVER_SOFTWARE
from yarl import URL

from .._http import PageRequest, Transfer, joined_headers, local_error, run_blocking
from .base import (
    Guard,
    GuardedClient,
    admit,
    as_http,
    is_guard,
    require_private_name,
    user_agent_of,
)

_MIDDLEWARES: Final = "_middlewares"

_ours: Final[WeakSet[ClientRequest]] = WeakSet()
"""Our own requests, for a robots.txt or for a sitemap in its turn."""
_transfer: Final[ContextVar[Transfer | None]] = ContextVar("robotrules transfer", default=None)
"""The fetch that is told when this task's request waits in the pool."""


def middleware(robots: Guard) -> ClientMiddlewareType:
    """Return the guard that `AsyncRobots.guard` installs, for a list of `middlewares`.

    A request with `middlewares=` of its own goes without the session's, so put this last in that
    list. `robots` is the `AsyncRobots` to obey.
    """
    if not is_guard(robots, is_async=True):
        raise TypeError(f"middleware takes an AsyncRobots, not {type(robots).__name__}")
    return _Middleware(robots)


class _Middleware:
    def __init__(self, guard: Guard) -> None:
        self._guard = guard

    async def __call__(self, request: ClientRequest, send: ClientHandlerType) -> ClientResponse:
        url, response = as_http(str(request.url)), None
        if url is None or request in _ours:
            return await send(request)
        if request.headers.get("User-Agent") == SERVER_SOFTWARE:
            request.headers["User-Agent"] = user_agent_of(self._guard)
        page = PageRequest(url, request.headers, _route_of(request))
        try:
            async with await admit(self._guard, AiohttpClient(request.session), page) as turn:
                response = await send(request)
                turn.answered(response.status, joined_headers(response.raw_headers))
        except BaseException:
            if response is not None:  # ending the turn has failed
                response.close()
            raise
        return response


def _route_of(request: ClientRequest) -> dict[str, Any]:
    """Return the keywords that make another request go the same way."""
    route: dict[str, Any] = {"ssl": request.ssl, "server_hostname": request.server_hostname}
    if request.proxy:
        headers = dict(request.proxy_headers or {})
        headers.pop("Host", None)
        proxy = request.proxy
        if request.proxy_auth:
            proxy = proxy.with_user(request.proxy_auth.login)
            proxy = proxy.with_password(request.proxy_auth.password)
        route |= {"proxy": proxy, "proxy_headers": headers}
    return route


class AiohttpClient(GuardedClient):
    def __init__(self, session: aiohttp.ClientSession) -> None:
        require_private_name(session, _MIDDLEWARES)
        self._session = session

    def install(self, guard: Guard) -> None:
        """The guard comes last, so that it sees each request that another middleware retries."""
        setattr(self._session, _MIDDLEWARES, (*self._middlewares(), _Middleware(guard)))

    def is_closed(self) -> bool:
        return self._session.closed

    async def hop(self, transfer: Transfer) -> None:
        if transfer.named_by:
            await run_blocking(transfer.check_host, is_async=True)
        try:
            url = URL(transfer.url, encoded=transfer.url.isascii())
        except ValueError as error:
            raise ConnectionError from error
        session, is_prepared = self._session, False
        answer: ClientResponse | None = None

        async def copy_page(request: ClientRequest, send: ClientHandlerType) -> ClientResponse:
            _ours.add(request)
            transfer.copy_page(request.headers)
            return await send(request)

        async def set_headers(request: ClientRequest, send: ClientHandlerType) -> ClientResponse:
            nonlocal is_prepared, answer
            if session.closed:  # aiohttp 3.12.0 would retry, and fail an assertion
                raise aiohttp.ClientConnectionError("the session is closed")
            if is_prepared and transfer.turn:  # aiohttp or a middleware retries
                await transfer.turn.renew()
            is_prepared = True
            transfer.set_headers(request.headers)
            answer = await send(request)
            if transfer.turn:
                transfer.turn.answered(answer.status, joined_headers(answer.raw_headers))
            return answer

        if isinstance(session.trace_configs, list) and _POOL_TRACE not in session.trace_configs:
            session.trace_configs.append(_POOL_TRACE)
        route = dict(transfer.page.options) if transfer.page else {}
        if transfer.is_foreign:
            route.pop("server_hostname", None)
        token = _transfer.set(transfer)
        try:
            async with session.get(
                url,
                allow_redirects=False,
                auto_decompress=False,
                raise_for_status=False,
                # Reading needs no timeout, as the whole fetch has a deadline.
                timeout=aiohttp.ClientTimeout(
                    sock_connect=transfer.connect_timeout, ceil_threshold=math.inf
                ),
                middlewares=(copy_page, *self._middlewares(), set_headers),
                **route,
            ) as response:
                if transfer.receive(response.status, response.raw_headers):
                    await transfer.async_read(response.content.iter_any())
        except aiohttp.ClientProxyConnectionError as error:
            raise local_error(transfer.url, error) from error
        except aiohttp.ConnectionTimeoutError:
            raise
        except aiohttp.ClientError as error:
            if answer and isinstance(error, aiohttp.ClientResponseError) and answer.status >= 400:
                transfer.receive(answer.status, answer.raw_headers)  # a middleware raised for it
                return
            if not is_prepared or session.closed or _is_proxy_unknown(error, url):
                raise local_error(transfer.url, error) from error
            raise ConnectionError from error
        finally:
            _transfer.reset(token)

    def _middlewares(self) -> list[ClientMiddlewareType]:
        """Return the caller's own, which may choose a proxy or check addresses."""
        every = getattr(self._session, _MIDDLEWARES) or ()
        return [each for each in every if not isinstance(each, _Middleware)]


def _is_proxy_unknown(error: aiohttp.ClientError, url: URL) -> bool:
    return isinstance(error, aiohttp.ClientConnectorDNSError) and error.host != url.raw_host


async def _on_queued(*_: object) -> None:
    if transfer := _transfer.get():
        transfer.enter_pool()


async def _on_dequeued(*_: object) -> None:
    if transfer := _transfer.get():
        transfer.leave_pool()


_POOL_TRACE: Final = aiohttp.TraceConfig()
_POOL_TRACE.on_connection_queued_start.append(_on_queued)
_POOL_TRACE.on_connection_queued_end.append(_on_dequeued)
_POOL_TRACE.freeze()
