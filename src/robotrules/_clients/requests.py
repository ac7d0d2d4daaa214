"""One hop with a `requests.Session`."""

import http.client
from collections.abc import Mapping, MutableMapping
from contextlib import closing, suppress
from functools import partial
from typing import Any, cast

import requests
import urllib3
from requests import exceptions
from requests.auth import AuthBase
from urllib3.exceptions import ConnectTimeoutError, LocationParseError, ReadTimeoutError
from urllib3.util.response import assert_header_parsing

from .._http import Transfer, causes, local_error

_SITE_FAULTS = (
    exceptions.ConnectionError,
    exceptions.InvalidHeader,
    exceptions.RetryError,
    urllib3.exceptions.HTTPError,
)


def hop(session: requests.Session, transfer: Transfer) -> None:
    request = _prepare(session, transfer)
    try:
        settings = _settings(session, transfer)
        # `Session.send` would read a redirect's body, however long, even when not following it.
        settings["timeout"] = (transfer.connect_timeout, transfer.timeout)
        response = session.get_adapter(transfer.url).send(request, **settings)
        for answer_challenge in _auth_hooks(request.hooks):
            response = answer_challenge(response, **settings) or response
        with closing(response):
            _read(response, transfer)
    except (exceptions.Timeout, ReadTimeoutError) as error:
        raise TimeoutError from error
    except _SITE_FAULTS as error:
        if _is_proxy_down(error):
            raise local_error(transfer.url, error) from error
        raise ConnectionError from error
    except OSError as error:  # a bad proxy URL, a missing certificate file, ...
        raise local_error(transfer.url, error) from error


def _settings(session: requests.Session, transfer: Transfer) -> dict[str, Any]:
    """Return the page's proxies and certificates, with the session's for what it leaves open."""
    page = transfer.page
    given = page.options if page and page.client is session else {}
    proxies = dict(given.get("proxies") or {})
    settings = session.merge_environment_settings(
        transfer.url, proxies, True, given.get("verify"), given.get("cert")
    )
    if given and not transfer.is_foreign:
        settings.update(given)  # what the page has switched off stays off
    return settings


def _prepare(session: requests.Session, transfer: Transfer) -> requests.PreparedRequest:
    request = requests.Request("GET", transfer.url)
    try:
        defaults = requests.Request("GET", "http://host", params=session.params).prepare()
        if transfer.may_add(defaults.path_url.partition("?")[2]):
            prepared = session.prepare_request(request)
        else:
            prepared = request.prepare()
    except (exceptions.InvalidURL, LocationParseError) as error:
        raise ConnectionError from error
    except exceptions.RequestException as error:
        raise local_error(transfer.url, error) from error
    if transfer.page and not transfer.is_foreign:
        prepared.hooks["response"] = []
        if hooks := _auth_hooks(transfer.page.hooks):
            prepared.prepare_auth(hooks[0].__self__)
    headers = cast(MutableMapping[str, str], prepared.headers)
    transfer.copy_page(headers)
    transfer.set_headers(headers)
    return prepared


def _auth_hooks(hooks: Mapping[str, Any]) -> list[Any]:
    """Return the response hooks by which an `auth` answers a challenge, as Digest does."""
    every = hooks.get("response", [])
    return [hook for hook in every if isinstance(getattr(hook, "__self__", None), AuthBase)]


def _read(response: requests.Response, transfer: Transfer) -> None:
    raw = response.raw
    original: Any = getattr(raw, "_original_response", None)
    is_from_socket = isinstance(original, http.client.HTTPResponse)  # a mock's is not
    if is_from_socket:
        # http.client drops the headers below a broken line, and Location may be among them.
        assert_header_parsing(original.msg)
    # http.client has read the headers as Latin-1.
    headers = [(name.encode(), value.encode("latin-1")) for name, value in raw.headers.items()]
    if not transfer.receive(response.status_code, headers):
        return
    transfer.hang_up = partial(_hang_up, raw)
    try:
        if not transfer.is_over:
            transfer.read(raw.stream(2**16, decode_content=False))
    finally:
        transfer.hang_up = None
    # http.client takes a connection that breaks within the headers for an empty file.
    has_length = raw.chunked or raw.length_remaining is not None
    if is_from_socket and not has_length and not transfer.body.data:
        raise urllib3.exceptions.ProtocolError("the answer has neither a length nor a body")


def _hang_up(raw: urllib3.BaseHTTPResponse) -> None:
    with suppress(OSError, ValueError, RuntimeError):  # the read has ended meanwhile
        raw.shutdown()


def _is_proxy_down(error: Exception) -> bool:
    """Tell a proxy that we cannot reach from one that cannot reach the site."""
    if not isinstance(error, exceptions.ProxyError):
        return False
    # A refused connection and an unknown name are kinds of ConnectTimeoutError too.
    return any(isinstance(cause, ConnectTimeoutError) for cause in causes(error))
