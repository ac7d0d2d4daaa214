"""requests: the adapter that guards a session, and a session's request for robots.txt.

The one private name used is urllib3's `_original_response`, and only if it is there.
"""

import copy
import http.client
from collections import OrderedDict
from collections.abc import Callable, Mapping, MutableMapping
from contextlib import closing, suppress
from functools import cache, partial
from typing import Any, Final, Self, cast

import requests
import urllib3
from requests import exceptions
from requests.adapters import BaseAdapter, HTTPAdapter
from requests.auth import AuthBase
from requests.utils import rewind_body
from urllib3 import Retry
from urllib3.exceptions import ConnectTimeoutError, LocationParseError, ReadTimeoutError
from urllib3.util.response import assert_header_parsing

from .._http import PageRequest, Transfer, causes, local_error
from .._pace import BUSY_STATUSES, Turn, finish
from .._util import encode
from .base import Guard, GuardedClient, admit, as_http, is_guard, set_user_agent

_ROUTE_ARGUMENTS: Final[tuple[str, ...]] = ("verify", "cert", "proxies")
_SEND_ARGUMENTS: Final = ("stream", "timeout", *_ROUTE_ARGUMENTS)
_SITE_FAULTS: Final = (
    exceptions.ConnectionError,
    exceptions.InvalidHeader,
    exceptions.RetryError,
    urllib3.exceptions.HTTPError,
)


class RobotsAdapter(BaseAdapter):
    """The guard of a `requests.Session`, which `Robots.guard` installs. Call `mount_on`.

    Args:
        robots: The `Robots` to obey. A copy of the session shares it, and a pickle holds its
            settings.
        options: The keywords of `HTTPAdapter`, such as `max_retries`, for http:// and https://.
    """

    def __init__(self, robots: Guard, **options: Any) -> None:
        if not is_guard(robots, is_async=False):
            raise TypeError(f"RobotsAdapter takes a Robots, not {type(robots).__name__}")
        self.robots = robots
        self._options = options
        self._sender: Any = HTTPAdapter(**options)
        self._session = requests.Session()  # fetches robots.txt if this is mounted by hand
        self._session.trust_env = False
        self._session.adapters = OrderedDict({"": self._sender})

    def __getattr__(self, name: str) -> Any:
        """Public attributes, such as `max_retries`, are those of the adapter that sends."""
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._sender, name)

    def __setattr__(self, name: str, value: object) -> None:
        if name in ("max_retries", "poolmanager"):
            setattr(self._sender, name, value)
        else:
            super().__setattr__(name, value)

    def mount_on(self, session: requests.Session) -> None:
        """Guard every request of `session`, whichever adapter is mounted for it, now or later."""
        set_user_agent(self.robots, session, "python-requests")
        adapters = _GuardedAdapters()
        adapters.wrap = partial(self._around, session)
        for prefix, adapter in session.adapters.items():
            adapter = _unguarded(adapter)
            if self._options and prefix in ("http://", "https://"):
                adapter = self._with_options(adapter)
            adapters[prefix] = adapter
        session.adapters = adapters

    def send(self, request: requests.PreparedRequest, *args: Any, **kwargs: Any) -> Any:
        """Guard `request`, then send it with `args` and `kwargs`, those of `HTTPAdapter.send`."""
        kwargs.update(zip(_SEND_ARGUMENTS, args, strict=False))
        url = as_http(request.url or "")
        if url is None:
            return self._sender.send(request, **kwargs)
        route = {name: kwargs[name] for name in _ROUTE_ARGUMENTS if name in kwargs}
        page = PageRequest(url, request.headers, {"route": route, "hooks": request.hooks})
        retry = _retry_of(self._sender)
        while True:
            try:
                with finish(admit(self.robots, RequestsClient(self._session), page)) as turn:
                    sender = self._sender
                    if retry:
                        sender = _with_retry(sender, _one_attempt(retry, turn))
                    response = sender.send(request, **kwargs)
                    turn.answered(response.status_code, response.headers)
            except _TryAgain as again:
                retry = again.args[0]
                retry.sleep(again.args[1])
                if hasattr(request.body, "seek"):
                    rewind_body(request)
            else:
                response.connection = self  # an `auth` answers a challenge through this
                return response

    def close(self) -> None:
        """Close the connections of the adapter that sends."""
        self._sender.close()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """A copied session is the same crawler, and must keep the same pace."""
        memo[id(self.robots)] = self.robots
        twin = memo[id(self)] = copy.copy(self)
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin

    def _around(self, session: requests.Session, adapter: BaseAdapter) -> Self:
        twin = copy.copy(self)
        twin._session, twin._sender = session, adapter
        return twin

    def _with_options(self, adapter: BaseAdapter) -> BaseAdapter:
        """A plain `HTTPAdapter` is made anew with the options. A subclass takes only retries."""
        if type(adapter) is HTTPAdapter:
            return HTTPAdapter(**{"max_retries": adapter.max_retries, **self._options})
        if isinstance(adapter, HTTPAdapter) and "max_retries" in self._options:
            adapter.max_retries = self.max_retries
        return adapter


class _GuardedAdapters(OrderedDict[str, BaseAdapter]):
    """A session's adapters. The longest prefix wins, so each that is mounted gets a guard."""

    wrap: Callable[[BaseAdapter], RobotsAdapter]

    def __setitem__(self, prefix: str, adapter: BaseAdapter) -> None:
        if not isinstance(adapter, RobotsAdapter):
            adapter = self.wrap(adapter)
        super().__setitem__(prefix, adapter)

    def copy(self) -> Self:
        return copy.copy(self)


def _unguarded(adapter: BaseAdapter) -> Any:
    return adapter._sender if isinstance(adapter, RobotsAdapter) else adapter


class _TryAgain(BaseException):
    """Carries a `Retry` and the response to wait for out of urllib3, past any adapter's handlers.

    urllib3 would retry within one call, and might wait for the turn with a connection in hand.
    """


def _retry_of(adapter: BaseAdapter) -> Retry | None:
    """Return an adapter's retries, if it makes any."""
    retry = Retry.from_int(getattr(adapter, "max_retries", 0))
    return None if retry.total == 0 else retry


def _one_attempt(retry: Retry, turn: Turn) -> Retry:
    """Return a stand-in for `retry` that tells `turn` the answer, and raises before a retry."""

    class OneAttempt(type(retry)):  # type: ignore[misc]
        def increment(self, *args: Any, response: Any = None, **kwargs: Any) -> Retry:
            if response is not None:
                turn.answered(response.status, response.headers)
            return _one_attempt(retry.increment(*args, **kwargs, response=response), turn)  # type: ignore[misc]

        def sleep(self, response: Any = None) -> None:
            is_busy = response is not None and response.status in BUSY_STATUSES
            raise _TryAgain(retry, None if is_busy else response)  # the turn keeps Retry-After

    attempt = copy.copy(retry)
    attempt.__class__ = OneAttempt
    return attempt


def _with_retry(adapter: BaseAdapter, retry: Retry) -> Any:
    """Return the adapter with other retries, for one request. All its other state is shared."""
    twin: Any = object.__new__(_own_retry_class(cast(Any, type(adapter))))
    twin.__dict__ = vars(adapter)
    twin.max_retries = retry
    return twin


@cache
def _own_retry_class(kind: type) -> type:
    return type(kind.__name__, (kind,), {"__slots__": ("max_retries",)})


class RequestsClient(GuardedClient):
    def __init__(self, session: requests.Session) -> None:
        self._session = session

    def install(self, guard: Guard) -> None:
        RobotsAdapter(guard).mount_on(self._session)

    def is_closed(self) -> bool:
        return False  # a session that was closed connects again

    async def hop(self, transfer: Transfer) -> None:
        transfer.check_host()
        request = _prepare(self._session, transfer)
        try:
            settings = _settings(self._session, transfer)
            settings["timeout"] = (transfer.connect_timeout, transfer.timeout)
            # `Session.send` would read a redirect's body, however long, even without following it.
            adapter = _unguarded(self._session.get_adapter(transfer.url))
            if _retry_of(adapter):  # `Policy` says when to try robots.txt again
                adapter = _with_retry(adapter, Retry(0, read=False))
            response = adapter.send(request, **settings)
            for answer_challenge in _auth_hooks(request.hooks):
                transfer.has_credentials = True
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
    given = page.options["route"] if page else {}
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
        prepared = request.prepare()
        if not transfer.is_anonymous:
            full = session.prepare_request(request)  # its `params` or `auth` may add a query
            if transfer.may_add(str(full.url).removeprefix(str(prepared.url))[1:]):
                prepared = full
    except (exceptions.InvalidURL, LocationParseError) as error:
        raise ConnectionError from error
    except exceptions.RequestException as error:
        raise local_error(transfer.url, error) from error
    if transfer.page and not transfer.is_anonymous:
        prepared.hooks["response"] = []
        if hooks := _auth_hooks(transfer.page.options["hooks"]):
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
    if not isinstance(raw, urllib3.BaseHTTPResponse):  # the adapter does not use urllib3
        headers = [(encode(name), encode(value)) for name, value in response.headers.items()]
        if transfer.receive(response.status_code, headers, decoded=True):
            transfer.read(response.iter_content(2**16))
        return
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
