"""The three kinds of answer to a request for robots.txt, live or archived.

    clear     The file, or a 404 or 410. It replaces the last good copy.
    unclear   Any other refusal, a body that is no robots.txt, or redirects with no end.
              The last good copy stays. Without one, the site has no file.
    failure   Anything else. The last good copy stays. Without one, the site is barred.

`classified` reads the body and the redirects once, and notes in `error` what makes a response
unclear. After that, the status and the error tell its kind.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Final
from urllib.parse import urljoin

from .._analysis import after_origin, diagnose, origin_of, split_origin
from .._ruleset import parse

MAX_REDIRECTS: Final = 5
REDIRECT_STATUSES: Final = (301, 302, 303, 307, 308)
FORBIDDEN_STATUSES: Final = (401, 403)
MISSING_STATUSES: Final = (404, 410)

# Stores hold these two errors, so their words cannot change.
ENDLESS_REDIRECTS: Final = "a redirect was not followed, as it makes a loop or is the sixth"
OTHER_HOST: Final = "a redirect to another host was not followed"

# A proxy that wants a password, and three ways to say "try again".
_FAILING_4XX: Final = (407, 408, 425, 429)
_NO_RULES: Final = parse(b"")
# It must start a word, since many pages have "navigator.userAgent" in a script.
_find_user_agent: Final = re.compile(rb"user(?<![!-~]user).?agent").search


@dataclass(frozen=True, slots=True, kw_only=True)
class Response:
    """How one fetch ended, after its redirects."""

    status: int | None = None
    """None if no whole response came; `error` then says why."""
    fetched: float
    """Seconds since the epoch."""
    url: str | None = None
    """The last URL that was requested."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """In any case. A record keeps those that matter, in lower case."""
    body: bytes = field(default=b"", repr=False)
    """With its Content-Encoding undone."""
    cut: bool = False
    """Whether the body may go on. A record sets this for a body over the policy's limit."""
    redirects: tuple[str, ...] = ()
    """The targets that were followed, in order."""
    error: str | None = None
    """Why no response came, why a redirect was not followed, or why the body is no robots.txt."""


def is_file(status: int | None) -> bool:
    """Tell whether a status may bring the site's file. 202 brings a firewall's challenge page."""
    return status is not None and 200 <= status < 300 and status != 202


def is_good_copy(response: Response) -> bool:
    return is_file(response.status) and not response.error


def is_clear(response: Response) -> bool:
    return is_good_copy(response) or response.status in MISSING_STATUSES


def is_failure(response: Response) -> bool:
    status = response.status
    if status is not None and 300 <= status < 400:
        return response.error not in (ENDLESS_REDIRECTS, OTHER_HOST)
    if status is not None and 400 <= status < 500:
        return status in _FAILING_4XX
    return not is_file(status)


def is_unclear(response: Response) -> bool:
    return not is_clear(response) and not is_failure(response)


def classified(response: Response, start: str | None, *, same_host: bool) -> Response:
    """Return a response with the error that makes it unclear, if there is one.

    Args:
        response: Its header names are in lower case.
        start: The first URL that was requested, if that is known.
        same_host: Whether the fetch was kept to one host.
    """
    error = None
    if is_file(response.status):
        error = body_error(response.body)
    elif url := response.url or start:
        target = redirect_target(url, response.status, response.headers)
        is_repeat = target in (start, url, *response.redirects)
        is_endless = is_repeat or len(response.redirects) >= MAX_REDIRECTS
        # A redirect without an error comes from a caller who has not tried to follow it.
        if target and response.error and is_endless:
            error = ENDLESS_REDIRECTS
        elif target and same_host and not is_same_host(target, url):
            error = OTHER_HOST
    return replace(response, error=error) if error else response


def body_error(body: bytes) -> str | None:
    """Say why a body is no robots.txt: it is HTML, UTF-16 or binary, and has no rules."""
    fault = diagnose(body, _NO_RULES)
    if fault and _find_user_agent(body.lower()):  # with no User-agent line, it needs no parsing
        fault = diagnose(body, parse(body, max_bytes=len(body)))
    if fault is None or fault.has_rules:
        return None
    return f"the body is {fault.explanation}"


def redirect_target(url: str, status: int | None, headers: Mapping[str, str]) -> str | None:
    """Return the http or https URL to which a response from `url` redirects, or None."""
    location = headers.get("location")
    if status not in REDIRECT_STATUSES or not location:
        return None
    try:
        target = urljoin(url, location)
        # Rebuilt, to be rid of a user name and password, and so that no other reading remains.
        target = origin_of(target) + (after_origin(target) or "/")
    except ValueError:
        return None
    return None if target.startswith("ftp:") else target


def is_same_host(url: str, other: str) -> bool:
    return split_origin(url)[1] == split_origin(other)[1]
