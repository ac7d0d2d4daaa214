"""The cookies of one fetch: those set on the way are sent on the way, and then forgotten."""

from collections import defaultdict
from collections.abc import Iterable
from email.message import Message
from http.client import HTTPResponse
from http.cookiejar import CookieJar
from types import SimpleNamespace
from typing import cast
from urllib.parse import urlsplit
from urllib.request import Request


class Cookies:
    def __init__(self) -> None:
        # A jar ignores ports, but another port may be another owner's server.
        self._jars: defaultdict[int | None, CookieJar] = defaultdict(CookieJar)

    def __bool__(self) -> bool:
        return any(self._jars.values())

    def take(self, url: str, set_cookies: Iterable[str]) -> None:
        """Keep the values of the Set-Cookie headers that `url` answered with."""
        message = Message()
        for value in set_cookies:
            if value.isascii() and value.isprintable():  # clients refuse to send any other
                message["Set-Cookie"] = value
        response = cast(HTTPResponse, SimpleNamespace(info=lambda: message))
        self._jars[urlsplit(url).port].extract_cookies(response, Request(url))

    def header(self, url: str, from_client: str) -> str:
        """Return the Cookie header for `url`. Ours replace the client's of the same name."""
        request = Request(url)
        self._jars[urlsplit(url).port].add_cookie_header(request)
        ours = _pairs(request.get_header("Cookie", ""))
        names = {pair.partition("=")[0] for pair in ours}
        theirs = [pair for pair in _pairs(from_client) if pair.partition("=")[0] not in names]
        return "; ".join(theirs + ours)


def _pairs(header: str) -> list[str]:
    return [pair for pair in header.split("; ") if pair]
