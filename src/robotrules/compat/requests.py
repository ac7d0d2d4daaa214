"""A guard for a `requests.Session`."""

import copy
from collections import OrderedDict
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any, Final, Self

from .._util import needs_extra

try:
    from requests import PreparedRequest, Response, Session
    from requests.adapters import DEFAULT_POOLSIZE, BaseAdapter, HTTPAdapter
    from requests.utils import prepend_scheme_if_needed, select_proxy
    from urllib3 import PoolManager, Retry
except ImportError as error:
    raise ImportError(needs_extra(__name__, "requests")) from error

from .._http import PageRequest, current_transfer
from .._pace import Visit, finish
from ..fetch import Robots

__all__ = ["RobotsAdapter"]

_DEFAULT_POOLS: Final = {"maxsize": DEFAULT_POOLSIZE, "block": False}
_ROUTE_ARGUMENTS: Final[tuple[str, ...]] = ("verify", "cert", "proxies")
_SEND_ARGUMENTS: Final = ("stream", "timeout", *_ROUTE_ARGUMENTS)


class RobotsAdapter(HTTPAdapter):
    """Waits for each request's turn, and raises `Blocked` for one that `robots` bars.

    Redirects and retries take turns too, and a response that asks for a pause gets it.
    Call `mount_on` to put it to work.

    Args:
        robots: The rules to obey. A copy of the session shares it, and a pickle holds its settings.
        options: The keywords of `HTTPAdapter`, such as `max_retries`.
    """

    __attrs__ = [*HTTPAdapter.__attrs__, "robots", "_options", "_session", "_wrapped"]  # noqa: RUF012

    def __init__(self, robots: Robots, **options: Any) -> None:
        if not isinstance(robots, Robots):
            raise TypeError(f"RobotsAdapter takes a Robots, not {type(robots).__name__}")
        super().__init__(**options)
        self.robots = robots
        self._options = options
        self._session: Session | None = None
        self._wrapped: BaseAdapter | None = None

    def mount_on(self, session: Session) -> None:
        """Guard every request of `session`, whichever adapter is mounted for it, now or later.

        Those adapters go on sending, with their pools and their retries. For http:// and
        https://, `max_retries` given to this one wins, and its other options replace the pools
        of a plain `HTTPAdapter`.
        """
        guard = self if self._session in (None, session) else self._twin()
        guard._session = session
        adapters = _GuardedAdapters()
        adapters.guard = guard
        for prefix, adapter in session.adapters.items():
            if isinstance(adapter, RobotsAdapter):
                options = {**adapter._options, "max_retries": adapter.max_retries}
                adapter = adapter._wrapped or HTTPAdapter(**options)
            if prefix in ("http://", "https://"):
                adapter = guard._in_place_of(adapter)
            adapters[prefix] = adapter
        session.adapters = adapters
        for prefix in ("http://", "https://"):
            if prefix not in adapters:
                session.mount(prefix, guard)

    def send(self, request: PreparedRequest, *args: Any, **kwargs: Any) -> Response:
        """Guard `request`, then send it with `args` and `kwargs`, those of `HTTPAdapter.send`."""
        kwargs.update(zip(_SEND_ARGUMENTS, args, strict=False))
        send = self._wrapped.send if self._wrapped else super().send
        url = request.url or ""
        if not url.lower().startswith(("http:", "https:")):
            return send(request, **kwargs)
        proxy = select_proxy(url, kwargs.get("proxies"))
        options = {name: kwargs[name] for name in _ROUTE_ARGUMENTS if name in kwargs}
        session = self._own_session()
        page = PageRequest(url, request.headers, None, session, options, bool(proxy), request.hooks)
        _watch(self._wrapped or self, proxy)
        with page.describing(request):
            self.robots.guard(request)
        visit = page.visit
        if visit:
            visit.pacing.has_reports = True
        token = _attempts.set(_Attempts(visit))
        try:
            response = send(request, **kwargs)
        finally:
            _attempts.reset(token)
            if visit:
                visit.end()
        response.connection = self  # an `auth` answers a challenge through this
        if visit and not visit.is_answered:  # the adapter does not use urllib3's connections
            finish(visit.answered(response.status_code, response.headers.get("Retry-After")))
        return response

    def close(self) -> None:
        """Close the connections, also those of the adapter that this one guards."""
        super().close()
        if self._wrapped:
            self._wrapped.close()

    def __setattr__(self, name: str, value: Any) -> None:
        """`session.get_adapter(url).max_retries = ...` must reach the adapter that sends."""
        super().__setattr__(name, value)
        if name == "max_retries" and isinstance(getattr(self, "_wrapped", None), HTTPAdapter):
            setattr(self._wrapped, name, value)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "robots" not in state:
            raise ValueError("this pickle of a RobotsAdapter lacks its Robots; make a new session")
        super().__setstate__(state)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """A copied session is the same crawler, and must keep the same pace."""
        memo[id(self.robots)] = self.robots
        twin = memo[id(self)] = copy.copy(self)
        twin.__setstate__(copy.deepcopy(self.__getstate__(), memo))
        return twin

    def _twin(self) -> Self:
        twin = copy.copy(self)
        vars(twin).update(vars(self))  # with what a subclass has added
        return twin

    def _in_place_of(self, adapter: BaseAdapter) -> BaseAdapter:
        """Return what is to serve a whole scheme: this guard, unless that would lose settings."""
        if type(adapter) is not HTTPAdapter:
            if isinstance(adapter, HTTPAdapter) and "max_retries" in self._options:
                adapter.max_retries = self.max_retries
            return adapter
        has_own_pools = adapter.poolmanager.connection_pool_kw != _DEFAULT_POOLS
        if has_own_pools and not self._options:
            return adapter
        if "max_retries" in self._options or adapter.max_retries.total == 0:
            return self
        twin = self._twin()
        twin.max_retries = adapter.max_retries
        return twin

    def _around(self, adapter: BaseAdapter) -> "RobotsAdapter":
        if isinstance(adapter, RobotsAdapter):
            return adapter
        twin = self._twin()
        twin._wrapped = adapter
        twin.max_retries = getattr(adapter, "max_retries", self.max_retries)
        return twin

    def _own_session(self) -> Session:
        """Return the session to fetch robots.txt with. One mounted by hand is not known."""
        if self._session is None:
            self._session = Session()
            self._session.trust_env = False
            self._session.adapters = OrderedDict({"": self})
        return self._session


class _GuardedAdapters(OrderedDict[str, BaseAdapter]):
    """A session's adapters. The longest prefix wins, so each that is mounted gets a guard."""

    guard: RobotsAdapter | None = None  # not yet set while a pickle's guarded adapters are loaded

    def __setitem__(self, prefix: str, adapter: BaseAdapter) -> None:
        if self.guard:
            adapter = self.guard._around(adapter)
        super().__setitem__(prefix, adapter)


@dataclass
class _Attempts:
    """The times that urllib3 tries one request. The first has had its turn already."""

    visit: Visit | None
    """None for a robots.txt."""
    count: int = 0


_attempts: Final[ContextVar[_Attempts | None]] = ContextVar("robotrules attempts", default=None)


def _current_visit() -> Visit | None:
    attempts = _attempts.get()
    return attempts.visit if attempts else None


class _WatchedPool:
    """urllib3 retries within one call of an adapter, by calling `urlopen` again."""

    def urlopen(self, *args: Any, **kwargs: Any) -> Any:
        attempts = _attempts.get()
        if attempts and attempts.visit:
            if attempts.count:
                finish(attempts.visit.wait())
            attempts.count += 1
        elif attempts and current_transfer():
            kwargs["retries"] = Retry(0, read=False)  # `Policy` says when to try robots.txt again
        return super().urlopen(*args, **kwargs)  # type: ignore[misc]


class _WatchedConnection:
    def endheaders(self: Any, *args: Any, **kwargs: Any) -> None:
        visit = _current_visit()
        if visit:
            if self.sock is None:  # without TLS, the first write would connect
                self.connect()
            finish(visit.send())
        super().endheaders(*args, **kwargs)  # type: ignore[misc]
        if visit:
            finish(visit.sent())

    def getresponse(self) -> Any:
        response = super().getresponse()  # type: ignore[misc]
        visit = _current_visit()
        if visit:
            finish(visit.answered(response.status, response.headers.get("Retry-After")))
        return response


def _watch(adapter: BaseAdapter, proxy: str | None) -> None:
    """Make the pools that `adapter` is about to use report to the visit."""
    if not isinstance(adapter, HTTPAdapter):
        return
    manager: PoolManager = adapter.poolmanager
    if proxy:
        with suppress(ValueError):  # the adapter reports a bad proxy itself
            manager = adapter.proxy_manager_for(prepend_scheme_if_needed(proxy, "http"))
    kinds = getattr(manager, "pool_classes_by_scheme", {})
    if not all(issubclass(kind, _WatchedPool) for kind in kinds.values()):
        manager.pool_classes_by_scheme = {scheme: _watched(kind) for scheme, kind in kinds.items()}
        manager.clear()  # of pools made before


@cache
def _watched(pool: Any) -> Any:
    """Return a subclass of a kind of pool. It keeps the names, which error messages show."""
    if issubclass(pool, _WatchedPool):
        return pool
    connection = type(pool.ConnectionCls.__name__, (_WatchedConnection, pool.ConnectionCls), {})
    return type(pool.__name__, (_WatchedPool, pool), {"ConnectionCls": connection})
