"""What a guard takes and what it raises."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Final, Protocol

if TYPE_CHECKING:
    from .._pace import Visit

# The starts of header names that describe one request's body, or the answer wanted to it.
_FOR_ONE_REQUEST: Final = (
    "accept", "connection", "content-", "expect", "if-", "range", "sec-websocket-", "trailer",
    "transfer-encoding", "upgrade",
)  # fmt: skip


class Request(Protocol):
    """A request of httpx, requests or aiohttp."""

    @property
    def url(self) -> object: ...


class Reply(Request, Protocol):
    """A response of httpx, requests or aiohttp."""

    @property
    def headers(self) -> Mapping[str, str]: ...


@dataclass(slots=True, repr=False)
class PageRequest:
    """A guarded request, with all that decides how its site is reached and whether it answers."""

    url: str
    headers: Mapping[str, str | bytes] = field(default_factory=dict)
    server_name: str | None = None
    """The name to ask for in TLS, if it is not the URL's host."""
    client: object = None
    """The guarded session. httpx does not show its client to a hook."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """The keywords that make `client` go the same way, such as a proxy or certificates."""
    has_proxy: bool = False
    hooks: Mapping[str, Any] = field(default_factory=dict)
    """Those of a request of requests, where an `auth` waits for a challenge."""
    visit: "Visit | None" = None
    """Set by the guard, unless the request is for a robots.txt of our own."""

    @contextmanager
    def describing(self, request: Request) -> Iterator[None]:
        """For an adapter: let `guard(request)`, which a subclass may extend, find this page."""
        token = _described.set((request, self))
        try:
            yield
        finally:
            _described.reset(token)

    def lasting_headers(self) -> dict[str, str]:
        """Return the headers that suit any request to the origin."""
        lasting = {}
        for name, value in self.headers.items():
            if isinstance(value, bytes):
                value = value.decode("latin-1")
            is_signature = value.startswith("Digest ")  # of this one URL
            is_plain = value.isascii() and value.isprintable()  # clients disagree on the others
            if is_plain and not is_signature and not name.lower().startswith(_FOR_ONE_REQUEST):
                lasting[name.title()] = value
        return lasting

    def user_agent(self) -> str | None:
        """Return the User-Agent, unless it is what httpx, requests or aiohttp sends by default."""
        header = self.lasting_headers().get("User-Agent", "")
        if header.lower().startswith(("python-", "python/")):
            return None
        return header


STRANGER: Final = PageRequest("")
"""Stands for a request to an origin that another has named. It gets no credentials."""

_described: Final[ContextVar[tuple[Request, PageRequest] | None]] = ContextVar("page", default=None)


def page_of(request: Request) -> PageRequest:
    described = _described.get()
    if described and described[0] is request:
        return described[1]
    if not hasattr(request, "url"):
        raise TypeError(
            f"guard takes a client's request, not {type(request).__name__}; "
            "for a URL, call can_fetch(url) and then wait(url)"
        )
    server_name = getattr(request, "extensions", {}).get("sni_hostname")
    return PageRequest(str(request.url), getattr(request, "headers", None) or {}, server_name)


def status_of(response: Reply) -> int:
    status = getattr(response, "status_code", None) or getattr(response, "status", None)
    if not isinstance(status, int):
        raise TypeError(
            f"observe takes a client's response, not {type(response).__name__}; "
            "for a URL, call pause(url, seconds)"
        )
    return status
