"""One hop with an `aiohttp.ClientSession`."""

import asyncio
import math
from collections.abc import Sequence
from typing import Any, Final

import aiohttp
from aiohttp import ClientHandlerType, ClientMiddlewareType, ClientRequest, ClientResponse
from yarl import URL

from .._http import Transfer, current_transfer, local_error

_PAGE_PATIENCE: Final = 300.0  # for how long aiohttp lets a page await a connection by default


def middlewares_of(session: aiohttp.ClientSession) -> Sequence[ClientMiddlewareType]:
    """Return a session's middlewares, which may choose a proxy or vet addresses.

    Those given for a request replace them, and aiohttp has no public way to add one.
    """
    try:
        return vars(session)["_middlewares"] or ()
    except KeyError:
        raise RuntimeError(
            f"robotrules cannot find a session's middlewares in aiohttp {aiohttp.__version__}; "
            "upgrade robotrules, or install an aiohttp from 3.12 to 3.14"
        ) from None


async def hop(session: aiohttp.ClientSession, transfer: Transfer) -> None:
    try:
        url = URL(transfer.url, encoded=True)
    except ValueError as error:
        raise ConnectionError from error
    is_prepared = False
    answer: ClientResponse | None = None

    async def copy_page(request: ClientRequest, send: ClientHandlerType) -> ClientResponse:
        transfer.copy_page(request.headers)
        return await send(request)

    async def set_headers(request: ClientRequest, send: ClientHandlerType) -> ClientResponse:
        nonlocal is_prepared, answer
        if session.closed:  # aiohttp 3.12.0 would retry, and fail an assertion
            raise aiohttp.ClientConnectionError("the session is closed")
        is_prepared = True
        transfer.set_headers(request.headers)
        answer = await send(request)
        return answer

    if isinstance(session.trace_configs, list) and _QUEUE_TRACE not in session.trace_configs:
        session.trace_configs.append(_QUEUE_TRACE)
    # Reading needs no timeout, as the whole fetch has a deadline.
    timeout = aiohttp.ClientTimeout(sock_connect=transfer.connect_timeout, ceil_threshold=math.inf)
    try:
        async with session.get(
            url,
            allow_redirects=False,
            auto_decompress=False,
            raise_for_status=False,
            timeout=timeout,
            middlewares=(copy_page, *middlewares_of(session), set_headers),
            **_page_options(session, transfer),
        ) as response:
            await _read(response, transfer)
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


def _page_options(session: aiohttp.ClientSession, transfer: Transfer) -> dict[str, Any]:
    page = transfer.page
    if page is None or page.client is not session:
        return {}
    if transfer.is_foreign:
        return dict(page.options)
    return {**page.options, "server_hostname": page.server_name}


async def _read(response: ClientResponse, transfer: Transfer) -> None:
    if not transfer.receive(response.status, response.raw_headers):
        return
    async for chunk in response.content.iter_any():
        if not transfer.body.feed(chunk):
            return
    transfer.body.finish()


def _is_proxy_unknown(error: aiohttp.ClientError, url: URL) -> bool:
    return isinstance(error, aiohttp.ClientConnectorDNSError) and error.host != url.raw_host


async def _on_queued(*_: object) -> None:
    """Stop the site's time while its request awaits a connection: a full pool is our own doing."""
    transfer = current_transfer()
    if transfer:
        transfer.is_queued = True
        _set_deadline(transfer, _PAGE_PATIENCE if transfer.page else transfer.timeout)


async def _on_dequeued(*_: object) -> None:
    transfer = current_transfer()
    if transfer:
        transfer.is_queued = False
        _set_deadline(transfer, transfer.timeout)


def _set_deadline(transfer: Transfer, seconds: float) -> None:
    if transfer.deadline and not transfer.deadline.expired():
        transfer.deadline.reschedule(asyncio.get_running_loop().time() + seconds)


_QUEUE_TRACE: Final = aiohttp.TraceConfig()
_QUEUE_TRACE.on_connection_queued_start.append(_on_queued)
_QUEUE_TRACE.on_connection_queued_end.append(_on_dequeued)
_QUEUE_TRACE.freeze()
