"""One fetch of a robots.txt or a sitemap, as the steps that every client takes. No I/O.

For each hop a client requests `url` with the headers that `copy_page` and `set_headers` leave,
passes the head of the response to `receive`, and feeds `body` if that returns true. If `target`
is then set, `run` follows or refuses it. `response` or `failure` gives the result.
"""

import asyncio
import inspect
import logging
import zlib
from collections.abc import Callable, Iterable, MutableMapping
from contextvars import ContextVar
from string import punctuation
from typing import Any, Final
from urllib.parse import quote

from .._analysis import after_origin, origin_of
from .._answers import REDIRECT_STATUSES, Policy, Response, is_file
from .._matching import Agent
from .._pace import Visit
from .._util import decode, encode, excerpt
from .body import Body
from .cookies import Cookies
from .faults import LocalError, describe, find_exhaustion, local_error
from .page import STRANGER, PageRequest

_CONDITIONS: Final = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
_LONGEST_VALIDATOR: Final = 1024  # a longer one may earn a 400, which would mean "no file"

logger = logging.getLogger("robotrules")

_current: Final[ContextVar["Transfer | None"]] = ContextVar("robotrules transfer", default=None)


def current_transfer() -> "Transfer | None":
    """Return the fetch of ours that this thread or task is making. Guards do not judge it."""
    transfer = _current.get()
    if transfer is None or transfer.is_over:
        return None
    return transfer


class Transfer:
    """`copy` is the last good copy, if the site may answer that it still holds.

    `page` is the request that needs this file, which is asked for in the same way.
    """

    def __init__(
        self,
        url: str,
        user_agent: str,
        policy: Policy,
        timeout: float,
        copy: Response | None = None,
        page: PageRequest | None = None,
    ) -> None:
        if url.startswith("ftp:"):
            raise ValueError(f"only http and https URLs can be fetched, not '{excerpt(url)}'")
        self.timeout = timeout
        self.connect_timeout = 0.9 * timeout
        """Shorter than `timeout`, so that a client can tell us that its proxy is silent."""
        self.page = page
        self.visit: Visit | None = None
        """The turn of a sitemap. A robots.txt takes none."""
        self.deadline: asyncio.Timeout | None = None
        self.is_queued = False
        """Whether an async client is waiting for a connection of its pool."""
        self.header_lines: list[tuple[str, str]] = []
        self.target: str | None = None
        self.body = Body(policy.read_limit, "")
        self.is_over = False
        self.hang_up: Callable[[], object] | None = None
        """A blocking client puts here what ends its read, for as long as it is reading."""
        self._user_agent = user_agent
        self._policy = policy
        self._copy = copy
        self._urls = [url]
        self._cookies = Cookies()
        self._status: int | None = None
        self._headers: dict[str, str] = {}
        self._error: str | None = None

    @property
    def url(self) -> str:
        """The URL of this hop."""
        return self._urls[-1]

    @property
    def is_foreign(self) -> bool:
        """Whether this hop has left the origin. The client's credentials must not follow it."""
        return self.page is STRANGER or origin_of(self.url) != origin_of(self._urls[0])

    def may_add(self, query: str) -> bool:
        """Tell whether the client may add its default `query`, which can hold a key."""
        if self.is_foreign:
            return False
        # The page lacks it if another site has redirected there.
        return self.page is None or query in self.page.url

    async def run(self, hop: Callable[["Transfer"], Any], may_follow: Callable[[str], Any]) -> None:
        """Make every hop, in this thread or task. Either function may be async."""
        _current.set(self)
        while not self.is_over:
            await _result_of(hop(self))
            target = self.target
            if target is None:
                return
            if not await _result_of(may_follow(target)):
                self.refuse(target)
                return
            self.follow(target)

    def end(self) -> None:
        """Mark the transfer as over, and stop a thread that is still reading."""
        self.is_over = True
        hang_up = self.hang_up
        if hang_up:
            hang_up()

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
            if is_for_pages or (self.is_foreign and name.lower() != "host"):
                headers.pop(name, None)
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
        self.header_lines = [(decode(name).lower(), decode(value)) for name, value in raw_headers]
        values: dict[str, list[str]] = {}
        for name, value in self.header_lines:
            values.setdefault(name, []).append(value)
        self._status = status
        self._headers = {name: ", ".join(parts) for name, parts in values.items()}
        self.target = None
        if status in REDIRECT_STATUSES and "location" in values:
            self._cookies.take(self.url, values.get("set-cookie", []))
            self._find_target(status, values["location"][0])
        if not is_file(status):
            return False
        # Clients undo "chunked", and some hand on any other transfer coding as if it were text.
        coding = self._headers.get("transfer-encoding", "")
        if set(coding.lower().replace(",", " ").split()) - {"chunked", "identity"}:
            raise zlib.error(f"the body is sent as {coding}, which was not asked for")
        if not decoded:
            self.body = Body(self._policy.read_limit, self._headers.get("content-encoding", ""))
        return True

    def read(self, chunks: Iterable[bytes]) -> None:
        """Feed `body` from a blocking client, for as long as more is wanted."""
        for chunk in chunks:
            if self.is_over or not self.body.feed(chunk):
                return
        self.body.finish()

    def follow(self, target: str) -> None:
        self._urls.append(target)

    def refuse(self, target: str) -> None:
        self._error = f"the redirect to {excerpt(target)} was not followed"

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
        if self.is_queued:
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

    def _find_target(self, status: int, location: str) -> None:
        # Each client would spell the bytes outside ASCII in a way of its own.
        location = quote(encode(location.strip()), safe=punctuation)
        self.target = self._policy.redirect(
            self._urls, status, {"location": location}, cookies=bool(self._cookies)
        )
        if self.target is None:
            self.refuse(location)


async def _result_of(answer: Any) -> Any:
    return await answer if inspect.isawaitable(answer) else answer


def plain_url(url: str) -> str:
    """Return a URL without its password and its fragment."""
    return origin_of(url) + (after_origin(url.strip()) or "/")


def require_timeout(timeout: float) -> None:
    if not 0 < timeout < 1e6:
        raise ValueError(f"timeout must be above 0 seconds and finite, not {timeout}")


def log_fetch(url: str, response: Response) -> None:
    story = [f"redirected to {excerpt(target)}" for target in response.redirects]
    if response.status is not None:
        story.append(f"status {response.status}")
    if response.error:
        story.append(response.error)
    logger.info("fetched %s: %s", excerpt(url), ", ".join(story))


def choose_user_agent(agent: Agent, user_agent: str | None) -> str:
    if user_agent is None:
        user_agent = agent if isinstance(agent, str) else "".join(agent[:1])
    if not (user_agent.strip() and user_agent.isascii() and user_agent.isprintable()):
        raise ValueError(f"a User-Agent is one line of ASCII, not '{excerpt(user_agent)}'")
    return user_agent.strip()
