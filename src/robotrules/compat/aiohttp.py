"""A guard for an `aiohttp.ClientSession`."""

import math

from .._util import needs_extra

try:
    from aiohttp import ClientHandlerType, ClientMiddlewareType, ClientRequest, ClientResponse
    from aiohttp import __version__ as aiohttp_version
    from aiohttp.connector import Connection
except ImportError as error:
    raise ImportError(needs_extra(__name__, "aiohttp")) from error

from .._http import PageRequest
from .._pace import Visit
from ..fetch import AsyncRobots

__all__ = ["middleware"]


class _TooEarly(Exception):
    """A request has a connection, but its site has been paused or visited since its turn."""


def middleware(robots: AsyncRobots) -> ClientMiddlewareType:
    """Return a guard for `aiohttp.ClientSession(middlewares=[...])`. Put it last in the list.

    It waits for each request's turn, raises `Blocked` for one that `robots` bars, and backs off
    when a response asks for that. Redirects are checked too. A request that is given
    `middlewares=` of its own goes without the session's, this one included.
    """
    if not isinstance(robots, AsyncRobots):
        raise TypeError(f"middleware takes an AsyncRobots, not {type(robots).__name__}")
    if not hasattr(ClientRequest, "send"):
        raise RuntimeError(
            f"robotrules cannot keep a pace with aiohttp {aiohttp_version}; "
            "upgrade robotrules, or install an aiohttp from 3.12 to 3.14"
        )

    async def guard(request: ClientRequest, handler: ClientHandlerType) -> ClientResponse:
        page = _page_of(request)
        with page.describing(request):
            await robots.guard(request)
        visit = page.visit
        if visit is None:
            return await handler(request)
        visit.pacing.has_reports = True
        while True:
            try:
                response = await _send(request, handler, visit)
                break
            except _TooEarly:
                await visit.wait()
        try:
            await visit.answered(response.status, response.headers.get("Retry-After"))
        except BaseException:
            response.close()
            raise
        return response

    return guard


async def _send(request: ClientRequest, handler: ClientHandlerType, visit: Visit) -> ClientResponse:
    """Run `handler`, with the pace checked when it has a connection and is about to write."""
    write = request.send
    longest = visit.interval / 2

    async def write_in_turn(connection: Connection) -> ClientResponse:
        nonlocal longest
        # A later middleware that retries would count from zero if we began anew, so a second
        # attempt waits where it is.
        is_due, longest = await visit.send(longest), math.inf
        if not is_due:
            connection.release()  # other sites can use its place in the pool
            raise _TooEarly
        response = await write(connection)
        await visit.sent()
        return response

    vars(request)["send"] = write_in_turn
    try:
        return await handler(request)
    finally:
        vars(request).pop("send", None)
        visit.end()


def _page_of(request: ClientRequest) -> PageRequest:
    options: dict[str, object] = {"ssl": request.ssl}
    if request.proxy:
        headers = dict(request.proxy_headers or {})
        headers.pop("Host", None)
        proxy = request.proxy
        if request.proxy_auth:
            proxy = proxy.with_user(request.proxy_auth.login)
            proxy = proxy.with_password(request.proxy_auth.password)
        options |= {"proxy": proxy, "proxy_headers": headers}
    return PageRequest(
        str(request.url),
        request.headers,
        request.server_hostname,
        request.session,
        options,
        has_proxy=bool(request.proxy),
    )
