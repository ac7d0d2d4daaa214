"""The interface of `urllib.robotparser` with our verdicts, by one changed import."""

import time
import zlib
from collections.abc import Iterable
from functools import partial
from http.client import HTTPException, HTTPResponse, IncompleteRead
from typing import Final
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit
from urllib.request import Request, urlopen
from urllib.robotparser import RequestRate

from .._http import Body
from .._model import Reason
from .._ruleset import parse
from .._util import decode
from ..fetch import Policy
from ..write import dumps
from ._urls import can_fetch

__all__ = ["RequestRate", "RobotFileParser"]

_POLICY: Final = Policy(forbidden_blocks=True)  # as in the original
_CHUNK: Final = 2**16


class RobotFileParser:
    """One robots.txt. Nothing is allowed until `read` or `parse` has been called.

    url: where `read` finds the file; a `urllib.request.Request` also gives the headers.
    user_agent: the User-Agent header that `read` sends.
    timeout: the seconds that `read` may take.

    A `useragent` is a crawler's token, or its whole User-Agent header.
    """

    # Defaults on the class, as a parser pickled by 0.1.0 lacks these.
    _copy_of: str | None = None  # the URL whose file is held
    _is_unreachable = False

    def __init__(
        self, url: str | Request = "", *, user_agent: str | None = None, timeout: float = 30
    ) -> None:
        self.allow_all = False
        self.disallow_all = False
        self.last_checked: float = 0
        self.sitemaps: list[str] = []
        self.set_url(url)
        self._headers: dict[str, str] = {}
        if user_agent:
            self._headers["User-Agent"] = user_agent
        self._timeout = timeout
        self._text = ""
        self._rules = parse("")

    def set_url(self, url: str | Request) -> None:
        """Have `read` fetch `url`."""
        self.url = url
        self.host, self.path = urlsplit(self._address)[1:3]

    def mtime(self) -> float:
        """Return when the file was last read, in seconds since the epoch, or 0."""
        return self.last_checked

    def modified(self) -> None:
        """Note that the file was read just now."""
        self.last_checked = time.time()

    def read(self) -> None:
        """Fetch the file, in place of what was known. A network error is raised.

        While the file is unreachable the last good copy applies, or else nothing is allowed.
        """
        try:
            status, headers, body = self._download()
        except (OSError, HTTPException):
            self._fall_back()
            raise
        reason = None
        if status != 200:  # which spares parsing the file twice
            reason = _POLICY.evaluate(status, headers, body, time.time()).reason
        if reason is None:
            self._replace(decode(body))
            self._copy_of = self._address
            self.modified()
            return
        # urllib gives a 3xx for a redirect that it would not follow, and then allows nothing.
        if reason is Reason.UNREACHABLE or status < 400:
            self._fall_back()
            if self._is_unreachable:
                self.disallow_all = True
            return
        self._replace("")
        self.allow_all = reason is Reason.NO_FILE
        self.disallow_all = reason is Reason.FORBIDDEN

    def parse(self, lines: Iterable[str]) -> None:
        """Add `lines` of a robots.txt to what is known. One `str` counts as all its lines."""
        if isinstance(lines, str):
            lines = [lines]
        if self._is_unreachable:
            self._replace("")
        self._load(self._text + "".join(line.rstrip("\r\n") + "\n" for line in lines))
        self._copy_of = self._address
        self.modified()

    def can_fetch(self, useragent: str, url: str) -> bool:
        """Tell whether `useragent` may fetch `url`."""
        if self.disallow_all:
            return False
        if self.allow_all:
            return True
        if self._is_unreachable or not self.last_checked:
            return False
        return can_fetch(self._rules.for_agent(useragent), url, from_root=False)

    def crawl_delay(self, useragent: str) -> float | None:
        """Return the Crawl-delay for `useragent`, or None. Whole seconds come as an `int`."""
        delay = self._rules.crawl_delay(useragent)
        if delay is not None and delay.is_integer():
            return int(delay)
        return delay

    def request_rate(self, useragent: str) -> RequestRate | None:
        """Return the first Request-rate for `useragent`, or None."""
        rates = self._rules.for_agent(useragent).request_rates
        if not rates:
            return None
        return RequestRate(rates[0].requests, rates[0].seconds)

    def site_maps(self) -> list[str] | None:
        """Return the sitemap URLs, or None if there are none."""
        return self.sitemaps or None

    def __str__(self) -> str:
        return dumps(self._rules).removesuffix("\n")

    @property
    def _address(self) -> str:
        if isinstance(self.url, Request):
            return self.url.full_url
        return self.url

    def _fall_back(self) -> None:
        """Keep the last good copy, or bar the site. An earlier 404 is no copy."""
        if self._copy_of != self._address:
            self._replace("")
            self._is_unreachable = True

    def _replace(self, text: str) -> None:
        self.allow_all = False
        self.disallow_all = False
        self._is_unreachable = False
        self._copy_of = None
        self._load(text)

    def _load(self, text: str) -> None:
        self._rules = parse(text)
        self.sitemaps = list(self._rules.sitemaps)
        if text and not text.endswith("\n"):
            text += "\n"  # `parse` may add lines
        self._text = text

    def _download(self) -> tuple[int, dict[str, str], bytes]:
        """Return the status, the headers and the body."""
        request = self.url
        if not isinstance(request, Request):
            request = Request(request)
        for name, value in self._headers.items():
            request.add_header(name, value)
        deadline = time.monotonic() + self._timeout
        try:
            with urlopen(request, timeout=self._timeout) as response:
                status = response.status or 200  # the response for a "file:" URL has none
                return status, dict(response.headers), self._read_body(response, deadline)
        except HTTPError as error:
            error.close()
            return error.code, {}, b""
        except zlib.error as error:
            raise URLError(f"cannot decode robots.txt: {error}") from error

    def _read_body(self, response: HTTPResponse, deadline: float) -> bytes:
        # Some servers compress the file although urllib does not ask them to.
        body = Body(_POLICY.read_limit, response.headers.get("Content-Encoding", ""))
        for chunk in iter(partial(response.read1, _CHUNK), b""):
            if not body.feed(chunk):
                return body.data
            if time.monotonic() > deadline:
                raise TimeoutError(f"no whole robots.txt within {self._timeout:g} s")
        missing = getattr(response, "length", None)
        if missing:
            raise IncompleteRead(b"", missing)
        body.finish()
        return body.data
