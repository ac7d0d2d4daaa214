"""Our own fetcher, on `http.client`.

Each hop has a connection and a name lookup of its own. An origin is asked once a day, so a pool
would save little, and it would let slow origins crowd out the others.
"""

import io
import os
import socket
import ssl
import time
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from email.errors import MissingHeaderBodySeparatorDefect
from functools import cache, partial
from http.client import HTTPConnection, HTTPException, HTTPResponse
from string import punctuation
from typing import Final, NamedTuple
from urllib.parse import SplitResult, quote, unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

from .._analysis import after_origin, origin_of, split_origin
from .._answers import Policy, Response
from .._http import (
    LocalError,
    PrivateAddress,
    Resolver,
    Transfer,
    choose_user_agent,
    download,
    local_error,
    plain_url,
    require_timeout,
    run_blocking,
)
from .._util import encode
from .base import Client, shut_down

_TLS_VARIABLES: Final = ("SSL_CERT_FILE", "SSL_CERT_DIR", "SSLKEYLOGFILE")
_CHUNK: Final = 2**16


class OwnClient(Client):
    """It uses the proxies and the certificates that the environment names."""

    def __init__(self, is_async: bool = False) -> None:
        self._is_async = is_async
        self._resolver = Resolver()
        self._certificates = os.environ.get("SSL_CERT_FILE")
        self._tls = _tls_context(*map(os.environ.get, _TLS_VARIABLES))

    async def hop(self, transfer: Transfer) -> None:
        await run_blocking(partial(self._request, transfer), self._is_async)

    def _request(self, transfer: Transfer) -> None:
        scheme, host, port = split_origin(transfer.url)
        authority = origin_of(transfer.url).partition("://")[2]
        target = quote(encode(after_origin(transfer.url)), safe=punctuation)
        if not target.startswith("/"):
            target = "/" + target
        headers = {"Host": authority}
        transfer.copy_page(headers)
        transfer.set_headers(headers)
        # OpenSSL ignores a missing file, and each site would be blamed for its certificate.
        if scheme == "https" and self._certificates and not os.path.exists(self._certificates):
            raise local_error(transfer.url, FileNotFoundError("SSL_CERT_FILE names no file"))
        proxy = _proxy_for(transfer.url, scheme, authority)
        if proxy and scheme == "http":
            target = f"http://{authority}{target}"
            headers |= _login(proxy)
        try:
            with closing(HTTPConnection(host, port)) as connection:
                if proxy:
                    connection.sock = _connect_to_proxy(transfer, proxy)
                else:
                    connection.sock = self._connect(transfer, port)
                transfer.hang_up = lambda: shut_down(connection.sock)
                if scheme == "https":
                    if proxy:
                        _open_tunnel(connection.sock, f"{host}:{port}", proxy)
                    self._start_tls(connection, host.strip("[]"))
                if not transfer.is_over:
                    connection.request("GET", target, headers={**headers, "Connection": "close"})
                    _read(connection.sock, transfer)
        except (LocalError, PrivateAddress, TimeoutError):
            raise
        except (OSError, HTTPException, UnicodeError) as error:
            raise ConnectionError from error
        finally:
            transfer.hang_up = None

    def _connect(self, transfer: Transfer, port: int) -> socket.socket:
        addresses = self._resolver.addresses(transfer.url, transfer.named_by)
        for address in addresses[:-1]:
            with suppress(OSError):
                return _open(transfer, address, port, transfer.connect_timeout / len(addresses))
        return _open(transfer, addresses[-1], port, transfer.connect_timeout)

    def _start_tls(self, connection: HTTPConnection, host: str) -> None:
        """Wrap the socket before the handshake, so that `shut_down` can end that."""
        connection.sock = self._tls.wrap_socket(
            connection.sock, server_hostname=host.rstrip("."), do_handshake_on_connect=False
        )
        connection.sock.do_handshake()


class Download(NamedTuple):
    response: Response
    header_lines: list[tuple[str, str]]
    """The last response's headers, with names in lower case and repeats not joined."""


class Downloader:
    """Fetches any URL, for a command. It asks no robots.txt and keeps no pace."""

    def __init__(
        self, user_agent: str = "robotrules", timeout: float = 10.0, *, allow_private: bool = False
    ) -> None:
        require_timeout(timeout)
        self._client = OwnClient()
        self._transfer = partial(
            Transfer,
            user_agent=choose_user_agent(user_agent, None),
            timeout=timeout,
            allow_private=allow_private,
        )

    def get(
        self,
        url: str,
        limit: int,
        allow_redirect: Callable[[str], bool] = lambda _: True,
        *,
        named_by: str | None = None,
    ) -> Download:
        """Fetch up to `limit` decoded bytes. `named_by` is the site that gave `url`, if one did.

        Threads may call this at once.
        """
        policy = Policy(max_bytes=limit - 1)
        transfer = self._transfer(plain_url(url), policy=policy, named_by=named_by)
        response = download(transfer, self._client.hop, allow_redirect, time.time)
        return Download(response, transfer.header_lines)


@cache
def _tls_context(*_environment: str | None) -> ssl.SSLContext:
    """Loading the certificates takes longer than all else in making a `Robots`."""
    return ssl.create_default_context()


def _open(transfer: Transfer, host: str, port: int, timeout: float) -> socket.socket:
    connection = socket.create_connection((host, port), timeout)
    connection.settimeout(transfer.timeout)
    return connection


def _proxy_for(url: str, scheme: str, authority: str) -> SplitResult | None:
    proxies = getproxies()
    address = proxies.get(scheme) or proxies.get("all")
    if not address or proxy_bypass(authority) or proxy_bypass(urlsplit(url).hostname or ""):
        return None
    with suppress(ValueError):
        proxy = urlsplit(address if "://" in address else "http://" + address)
        if proxy.scheme == "http" and proxy.hostname and proxy.port != 0:
            return proxy
    # The address is not repeated, as it may hold a password.
    raise local_error(url, ValueError("expected http://HOST:PORT; for another proxy, pass client="))


def _connect_to_proxy(transfer: Transfer, proxy: SplitResult) -> socket.socket:
    transfer.check_host()
    try:
        return _open(transfer, proxy.hostname or "", proxy.port or 80, transfer.connect_timeout)
    except OSError as error:
        raise local_error(transfer.url, error) from error


def _login(proxy: SplitResult) -> dict[str, str]:
    if not proxy.username:
        return {}
    login = encode(unquote(f"{proxy.username}:{proxy.password or ''}"))
    return {"Proxy-Authorization": "Basic " + b64encode(login).decode()}


def _open_tunnel(connection: socket.socket, address: str, proxy: SplitResult) -> None:
    headers = {"Host": address, **_login(proxy)}
    lines = [f"CONNECT {address} HTTP/1.1", *map(": ".join, headers.items()), "", ""]
    connection.sendall("\r\n".join(lines).encode())
    with _WholeResponse(connection) as response:
        response.begin()
        if not 200 <= response.status < 300:
            raise OSError(f"the proxy answered {response.status}")


def _read(connection: socket.socket, transfer: Transfer) -> None:
    with _WholeResponse(connection) as response:
        response.begin()
        # http.client has read the headers as Latin-1.
        lines = response.getheaders()
        headers = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in lines]
        if transfer.receive(response.status, headers):
            transfer.read(response.chunks())


class _WholeLines(io.BufferedReader):
    def readline(self, size: int | None = -1, /) -> bytes:
        line = super().readline(size)
        if not line.endswith(b"\n"):
            raise HTTPException("the answer is cut short")
        if b"\r" in line[:-2]:  # http.client could take it for the end of the headers
            raise HTTPException("a header line is broken")
        return line if line.isspace() else line.rstrip() + b"\r\n"  # it would miss "chunked "


class _WholeResponse(HTTPResponse):
    """`HTTPResponse` takes a head or a body that is cut short for a whole one. This does not."""

    def __init__(self, connection: socket.socket) -> None:
        super().__init__(connection, method="GET")
        self.fp = _WholeLines(self.fp.detach())

    def begin(self) -> None:
        super().begin()
        while self.status < 200:  # such as 103 Early Hints
            vars(self)["headers"] = None
            super().begin()
        # The headers below a broken line are dropped, and Location may be among them.
        if any(isinstance(each, MissingHeaderBodySeparatorDefect) for each in self.msg.defects):
            raise HTTPException("a header line is broken")

    def chunks(self) -> Iterator[bytes]:
        is_chunked = "chunked" in self.getheader("Transfer-Encoding", "").lower()
        if not self.chunked and (
            is_chunked or (self.length is None and "Content-Length" in self.msg)
        ):
            raise HTTPException("the body's length is stated in an unusual form")
        yield from iter(partial(self.read1, _CHUNK), b"")
        if self.length:
            raise HTTPException("the body is cut short")
