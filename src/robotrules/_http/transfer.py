"""One fetch of a robots.txt, a sitemap or a page, as the steps that every client takes.

For each hop a client checks the host, requests `url` with the headers that `copy_page` and
`set_headers` leave, passes the head of the response to `receive`, and feeds `body` if that returns
true. `run` then follows or refuses a redirect. `response` or `failure` gives the result.
"""

import inspect
import re
import time
import zlib
from collections.abc import AsyncIterable, Callable, Iterable, MutableMapping
from string import punctuation
from typing import Any, Final
from urllib.parse import quote

from .._analysis import origin_of
from .._answers import REDIRECT_STATUSES, Policy, Response, is_file, is_unclear
from .._pace import Turn
from .._util import decode, encode, excerpt
from .addresses import require_public
from .body import Body
from .cookies import Cookies
from .faults import LocalError, describe, find_exhaustion, local_error
from .page import PageRequest

_CONDITIONS: Final = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
_LONGEST_VALIDATOR: Final = 1024  # a longer one may earn a 400, which would mean "no file"
_PLAIN_HEADERS: Final = ("accept", "connection", "host", "user-agent")  # any other may hold a key
_ONE_LENGTH: Final = re.compile(r"\s*([0-9]+)(?:\s*,\s*\1)*\s*")  # it may be repeated
_PAGE_POOL_SECONDS: Final = 300.0  # as long as aiohttp lets a page await a connection by default


class Transfer:
    """Takes the fetch's settings.

    Args:
        copy: The last good copy, if the site may answer that it still holds.
        page: The request that needs this file, which is asked for in the same way.
        named_by: The site that has named `url`, or None if the caller has. Another origin than
            that site's gets none of the client's credentials.
        allow_private: Whether a public site may lead to a private address.
    """

    def __init__(
        self,
        url: str,
        user_agent: str,
        policy: Policy,
        timeout: float,
        *,
        copy: Response | None = None,
        page: PageRequest | None = None,
        named_by: str | None = None,
        allow_private: bool = False,
    ) -> None:
        if url.startswith("ftp:"):
            raise ValueError(f"only http and https URLs can be fetched, not '{excerpt(url)}'")
        self.timeout = timeout
        self.connect_timeout = 0.9 * timeout
        """Shorter than `timeout`, so that a client can tell us that its proxy is silent."""
        self.page = page
        self.named_by = None if allow_private else named_by
        """The site that has named this hop's URL, if its address is to be checked."""
        self.turn: Turn | None = None
        """The turn in which a sitemap is fetched. A client that retries waits for the next."""
        self.has_credentials = False
        """Whether a hop has carried anything that another request might not."""
        self.header_lines: list[tuple[str, str]] = []
        self.target: str | None = None
        self.body = Body(policy.read_limit, "")
        self.is_over = False
        self.hang_up: Callable[[], object] | None = None
        """A blocking client puts here what ends its read, for as long as it is reading."""
        self._user_agent = user_agent
        self._policy = policy
        self._copy = copy
        self._allow_private = allow_private
        self._is_anonymous = named_by is not None and origin_of(named_by) != origin_of(url)
        self._urls = [url]
        self._cookies = Cookies()
        self._status: int | None = None
        self._headers: dict[str, str] = {}
        self._error: str | None = None
        self._deadline = time.monotonic() + timeout
        self._left_in_pool: float | None = None

    @property
    def url(self) -> str:
        """The URL of this hop."""
        return self._urls[-1]

    @property
    def is_foreign(self) -> bool:
        """Whether this hop has left the first origin."""
        return len(self._urls) > 1 and origin_of(self.url) != origin_of(self._urls[0])

    @property
    def is_anonymous(self) -> bool:
        """Whether this hop must go without the credentials of the client and of the page."""
        return self._is_anonymous or self.is_foreign

    async def run(
        self, hop: Callable[["Transfer"], Any], may_follow: Callable[[str], Any] | None
    ) -> None:
        """Make every hop or, with no `may_follow`, only one. Either function may be async."""
        first_named_by = self.named_by
        while not self.is_over:
            await awaited(hop(self))
            if may_follow is None:
                return
            if self.target is not None:
                if not await awaited(may_follow(self.target)):
                    self._status, self._error = None, _not_followed(self.target)
                    return
                self.named_by = None if self._allow_private else self.url
                self._urls.append(self.target)
            elif self.has_credentials and not self._is_anonymous and self._is_refused():
                # It would read as "no file" for every request, although it may be about this one.
                self._is_anonymous, self._cookies = True, Cookies()
                self._urls, self.named_by = self._urls[:1], first_named_by
            else:
                return

    def end(self) -> None:
        """Mark the transfer as over, and stop a thread that is still reading."""
        self.is_over = True
        hang_up = self.hang_up
        if hang_up:
            hang_up()

    def time_left(self) -> float:
        """Return for how long to wait before asking this again, or 0 at the deadline."""
        return min(max(0.0, self._deadline - time.monotonic()), self.timeout)

    def enter_pool(self) -> None:
        """Stop the site's time while the request awaits a connection: the pool is our own."""
        self.leave_pool()
        self._left_in_pool = self.time_left()
        self._deadline = time.monotonic() + (_PAGE_POOL_SECONDS if self.page else self.timeout)

    def leave_pool(self) -> None:
        if self._left_in_pool is not None:
            self._deadline, self._left_in_pool = time.monotonic() + self._left_in_pool, None

    def check_host(self) -> None:
        """Raise `PrivateAddress` if this hop may not go where it would. This may block."""
        if self.named_by:
            require_public(self.url, self.named_by)

    def may_add(self, query: str) -> bool:
        """Tell whether the client may add its default `query`, which can hold a key."""
        # The page lacks it if another site has redirected there.
        if self.is_anonymous or (self.page and query not in self.page.url):
            return False
        self.has_credentials |= bool(query)
        return True

    def copy_page(self, headers: MutableMapping[str, str]) -> None:
        """Add the page's headers to the client's. Only the page's credentials are sent."""
        if self.page is None or self.is_foreign:
            return
        headers.pop("Authorization", None)
        headers.pop("Cookie", None)
        headers.update(self.page.lasting_headers())

    def set_headers(self, headers: MutableMapping[str, str]) -> None:
        """Turn the headers that the client would send into those of this hop."""
        for name in list(headers):
            # A client's own conditions, or its Range, are meant for pages.
            is_for_pages = name.lower().startswith(("if-", "range"))
            if is_for_pages or (self.is_anonymous and name.lower() != "host"):
                headers.pop(name, None)
            elif not name.lower().startswith(_PLAIN_HEADERS):
                self.has_credentials = True
        if self.is_foreign and "Host" in headers:  # the client's own is for the first origin
            headers["Host"] = origin_of(self.url).partition("://")[2]
        headers.setdefault("Accept", "*/*")
        headers["User-Agent"] = self._user_agent
        headers["Accept-Encoding"] = "gzip"
        if self._cookies:
            cookie = self._cookies.header(self.url, headers.get("Cookie", ""))
            if cookie:
                headers["Cookie"] = cookie
        if self._copy and self._copy.url == self.url:
            for validator, condition in _CONDITIONS.items():
                value = self._copy.headers.get(validator, "")
                if 0 < len(value) <= _LONGEST_VALIDATOR and value.isascii() and value.isprintable():
                    headers[condition] = value

    def receive(
        self, status: int, raw_headers: Iterable[tuple[bytes, bytes]], *, decoded: bool = False
    ) -> bool:
        """Take the head of a response, and tell whether its body is wanted.

        Pass `decoded=True` if the client has already undone the Content-Encoding.
        """
        lines = list(raw_headers)
        self.header_lines = [(decode(name).lower(), decode(value)) for name, value in lines]
        self._status, self._headers = status, joined_headers(lines)
        self.target = None
        if status in REDIRECT_STATUSES and "location" in self._headers:
            self._cookies.take(self.url, self._values("set-cookie"))
            self._find_target(status, self._values("location")[0])
        if not is_file(status):
            return False
        _require_clear_framing(self._headers)
        if not decoded:
            self.body = Body(self._policy.read_limit, self._headers.get("content-encoding", ""))
        return True

    def read(self, chunks: Iterable[bytes]) -> None:
        """Feed `body` from a blocking client, for as long as more is wanted."""
        for chunk in chunks:
            if self.is_over or not self.body.feed(chunk):
                return
        self.body.finish()

    async def async_read(self, chunks: AsyncIterable[bytes]) -> None:
        async for chunk in chunks:
            if not self.body.feed(chunk):
                return
        self.body.finish()

    def response(self, now: float) -> Response:
        """Return the result of a fetch that ran to its end."""
        return Response(
            status=self._status,
            fetched=now,
            url=self.url,
            headers=self._headers,
            body=self.body.data,
            redirects=tuple(self._urls[1:]),
            error=self._error,
        )

    def failure(self, error: Exception, now: float) -> Response:
        """Return the result of a fetch that `error` ended. Raise if the fault is ours."""
        if isinstance(error, LocalError):
            raise error
        if self._left_in_pool is not None and isinstance(error, TimeoutError):
            raise local_error(self.url, TimeoutError("its pool of connections is full")) from error
        exhaustion = find_exhaustion(error)
        if exhaustion:
            raise local_error(self.url, exhaustion) from error
        if isinstance(error, TimeoutError):
            problem = f"no whole answer within {self.timeout:g} s"
        elif isinstance(error, ConnectionError) and error.__cause__:
            problem = describe(error.__cause__)  # the HTTP library's own error
        else:
            problem = describe(error)
        redirects = tuple(self._urls[1:])
        return Response(status=None, fetched=now, url=self.url, redirects=redirects, error=problem)

    def _is_refused(self) -> bool:
        """Tell whether the answer is an unclear 4xx."""
        return (self._status or 0) >= 400 and is_unclear(self.response(0))

    def _values(self, header: str) -> list[str]:
        return [value for name, value in self.header_lines if name == header]

    def _find_target(self, status: int, location: str) -> None:
        # Each client would spell the bytes outside ASCII in a way of its own.
        location = quote(encode(location.strip()), safe=punctuation)
        self.target = self._policy.redirect(
            self._urls, status, {"location": location}, cookies=bool(self._cookies)
        )
        if self.target is None:
            self._error = _not_followed(location)


def joined_headers(lines: Iterable[tuple[bytes, bytes]]) -> dict[str, str]:
    """Return headers by their names in lower case, with repeats joined by commas."""
    values: dict[str, list[str]] = {}
    for name, value in lines:
        values.setdefault(decode(name).lower(), []).append(decode(value))
    return {name: ", ".join(parts) for name, parts in values.items()}


def _require_clear_framing(headers: dict[str, str]) -> None:
    """Refuse a body whose end cannot be told. Some clients would hand it on as if it were whole."""
    coding = headers.get("transfer-encoding", "")
    if set(coding.lower().replace(",", " ").split()) - {"chunked", "identity"}:
        raise zlib.error(f"the body is sent as {coding}, which was not asked for")
    length = headers.get("content-length", "0")
    if "chunked" not in coding.lower() and not _ONE_LENGTH.fullmatch(length):
        raise zlib.error(f"'{excerpt(length)}' is no valid Content-Length")


def _not_followed(target: str) -> str:
    return f"the redirect to {excerpt(target)} was not followed"


async def awaited(answer: Any) -> Any:
    """Return the result of a call, whether its function is blocking or async."""
    return await answer if inspect.isawaitable(answer) else answer
