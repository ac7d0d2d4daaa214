"""The interface of `urllib.robotparser` with our verdicts, by one changed import."""

import time
from collections.abc import Iterable
from typing import Final
from urllib.error import URLError
from urllib.parse import urlsplit
from urllib.request import Request, urlopen
from urllib.robotparser import RequestRate

from .._answers import OriginRecord, Policy, Response, is_file, outcome_of, updated_record
from .._clients import OwnClient
from .._http import PageRequest, Transfer, choose_user_agent, download, plain_url
from .._model import Reason
from .._ruleset import parse
from .._util import decode, encode
from ..write import dumps
from ._urls import can_fetch

__all__ = ["RequestRate", "RobotFileParser"]

_POLICY: Final = Policy(forbidden_blocks=True)  # as in the original
_DEFAULT_NAME: Final = "robotrules"


class RobotFileParser:
    """One robots.txt. Nothing is allowed until `read` or `parse` has been called.

    url: where `read` finds the file; a `urllib.request.Request` also gives the headers.
    user_agent: the User-Agent header that `read` sends.
    timeout: the seconds that `read` may take.
    allow_private: whether a public site may redirect `read` to a private address.

    A `useragent` is a crawler's token, or its whole User-Agent header.
    """

    def __init__(
        self,
        url: str | Request = "",
        *,
        user_agent: str | None = None,
        timeout: float = 30,
        allow_private: bool = False,
    ) -> None:
        self.allow_all = False
        self.disallow_all = False
        self.last_checked: float = 0
        self.sitemaps: list[str] = []
        self.set_url(url)
        self._user_agent = user_agent
        self._timeout = timeout
        self._allow_private = allow_private
        self._text = ""
        self._rules = parse("")
        self._is_unreachable = False

    def set_url(self, url: str | Request) -> None:
        """Have `read` fetch `url`."""
        self.url = url
        self._record: OriginRecord | None = None  # holds the last good copy of this URL's file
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
        response = self._download()
        self._record = updated_record(_POLICY, self._record, response, start=self._address)
        outcome = outcome_of(_POLICY, self._record)
        self._load(decode(outcome.body) if outcome.reason is None else "")
        status = response.status or 0
        has_no_file = outcome.reason is Reason.NO_FILE
        # As in the original, redirects with no end allow nothing.
        self._is_unreachable = outcome.reason is Reason.UNREACHABLE or (
            has_no_file and status // 100 == 3
        )
        self.allow_all = has_no_file and status >= 400
        self.disallow_all = outcome.reason is Reason.FORBIDDEN or (
            self._is_unreachable and status > 0
        )
        if is_file(status):
            self.modified()
        if response.status is None:
            raise URLError(response.error or "")

    def parse(self, lines: Iterable[str]) -> None:
        """Add `lines` of a robots.txt to what is known. One `str` counts as all its lines."""
        if isinstance(lines, str):
            lines = [lines]
        self._load(self._text + "".join(line.rstrip("\r\n") + "\n" for line in lines))
        if self._is_unreachable:
            self._is_unreachable = self.disallow_all = False
        self.modified()
        copy = Response(status=200, fetched=self.last_checked, body=encode(self._text))
        self._record = updated_record(_POLICY, None, copy)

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

    def _load(self, text: str) -> None:
        self._rules = parse(text)
        self.sitemaps = list(self._rules.sitemaps)
        if text and not text.endswith("\n"):
            text += "\n"  # `parse` may add lines
        self._text = text

    def _download(self) -> Response:
        request = self.url if isinstance(self.url, Request) else Request(self.url)
        if request.type not in ("http", "https"):
            with urlopen(request, timeout=self._timeout) as file:
                return Response(status=200, fetched=time.time(), body=file.read(_POLICY.read_limit))
        url = plain_url(request.full_url)
        page = PageRequest(url, dict(request.header_items()))
        name = self._user_agent or page.lasting_headers().get("User-Agent")
        user_agent = choose_user_agent(_DEFAULT_NAME, name)
        transfer = Transfer(
            url, user_agent, _POLICY, self._timeout, page=page, allow_private=self._allow_private
        )
        return download(transfer, OwnClient().hop, lambda _: True, time.time)
