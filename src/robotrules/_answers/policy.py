"""What an HTTP response means, and for how long (RFC 9309, 2.3 and 2.4). No I/O, no clock."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Final
from urllib.parse import urljoin

from .._analysis import after_origin, origin_of, split_origin
from .._matching import Agent
from .._model import Decision, Dialect, Reason
from .._parsing import size_limit
from .._ruleset import RuleSet, parse
from .._util import encode, excerpt, printable
from .headers import first_byte_of_part, kept_headers, lifetime, retry_after
from .record import DAY, OriginRecord, Response, is_answer, is_file

MAX_REDIRECTS: Final = 5
REDIRECT_STATUSES: Final = (301, 302, 303, 307, 308)
FORBIDDEN_STATUSES: Final = (401, 403)

_FIRST_RETRY: Final = 60
_LONGEST_RETRY: Final = 3600
_GIVE_UP_AFTER: Final = 30 * DAY


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class FetchDecision(Decision):
    """A decision that no file made. It says what the site answered instead."""

    cause: str = ""

    def __str__(self) -> str:
        if self.allowed:
            return f"{excerpt(self.path)} is allowed: {self.cause}"
        return f"{excerpt(self.path)} is blocked: {self.cause}"

    def __eq__(self, other: object) -> bool:
        return Decision(self.allowed, self.reason, self.path) == other

    __hash__ = Decision.__hash__


@dataclass(frozen=True, slots=True)
class Outcome:
    """What to obey for one origin until `expires`, and how the last fetch went.

    Attributes:
        rules: The site's file, or rules that stand in for one.
        expires: When to fetch again, in seconds since the epoch.
        status: The last response's status, or None if no whole one came. A copy that a 304
            has confirmed keeps its own status.
        reason: NO_FILE, FORBIDDEN or UNREACHABLE if `rules` stand in for a file, else None.
        failures: Failed fetches in a row. With failures and no reason, `rules` are an old copy.
        failing_since: When the first of those failed.
        redirects: The targets that the last fetch followed.
        error: Why no response came, or why a redirect was not followed.
        body: The bytes that `rules` were parsed from. Empty if they stand in for a file.
        url: Where the body came from, after redirects. With no file, the last URL requested.
        fetched: When the site last sent or confirmed the body. With no file, the last fetch.
    """

    rules: RuleSet
    expires: float
    status: int | None
    reason: Reason | None = None
    failures: int = 0
    failing_since: float | None = None
    redirects: tuple[str, ...] = ()
    error: str | None = None
    body: bytes = field(default=b"", repr=False)
    url: str | None = None
    fetched: float | None = None

    def can_fetch(self, agent: Agent, url: str) -> bool:
        """Tell whether `agent` may fetch `url`, a URL or a path of this origin."""
        return self.rules.can_fetch(agent, url)

    def decide(self, agent: Agent, url: str) -> Decision:
        """Give the verdict for `agent` and `url`, with the rule or the response behind it."""
        decision = self.rules.decide(agent, url)
        if self.reason is None:
            return decision
        if decision.reason is Reason.ROBOTS_TXT:
            return Decision(decision.allowed, decision.reason, decision.path)
        return FetchDecision(decision.allowed, self.reason, decision.path, cause=self._cause())

    def _cause(self) -> str:
        problem = problem_of(self)
        if self.reason is Reason.UNREACHABLE:
            return f"{self.reason.explanation} ({problem})"
        if self.failures:
            return f"robots.txt has been unreachable for 30 days or more ({problem})"
        if self.error:
            return f"robots.txt was not reached ({problem})"
        if self.status in (404, 410):
            return "the site has no robots.txt"
        return f"the site answered {self.status} for robots.txt"


def problem_of(outcome: Outcome) -> str:
    """Say what went wrong in the last fetch, in words that are safe to print."""
    if outcome.error:
        return printable(outcome.error)  # it may come from a store
    return f"status {outcome.status}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Policy:
    """What a site's answer for robots.txt means, and for how long. It does no I/O.

    Pass one to `Robots` as `policy`, or call `redirect` and `evaluate` around another client.

    Args:
        dialect: Whose reading of the file to follow.
        max_bytes: How much of the file to parse. None is the dialect's limit.
        forbidden_blocks: Whether 401 and 403 bar the site. If not, they mean that there is
            no file.
        cross_host_redirects: Whether to follow a redirect to another host. If not, one means
            that there is no file.
    """

    dialect: Dialect = Dialect.STANDARD
    max_bytes: int | None = None
    forbidden_blocks: bool = False
    cross_host_redirects: bool = True

    def __post_init__(self) -> None:
        parse(b"", dialect=self.dialect, max_bytes=self.max_bytes)  # refuses bad arguments now

    @property
    def read_limit(self) -> int:
        """How much of a body to read: one byte more than is parsed."""
        if self.max_bytes is None:
            return size_limit(self.dialect) + 1
        return self.max_bytes + 1

    def redirect(
        self,
        urls: Sequence[str],
        status: int,
        headers: Mapping[str, str],
        *,
        cookies: bool = False,
    ) -> str | None:
        """Return the URL to request after `urls`, or None if this response is the last.

        Args:
            urls: The URLs requested so far, starting with the origin's robots.txt.
            status: The status that the last of them answered with.
            headers: That response's headers.
            cookies: Whether a response on the way has set a cookie that you will send. A second
                visit to a URL is then no loop.
        """
        location = kept_headers(headers).get("location")
        if status not in REDIRECT_STATUSES or not location or len(urls) > MAX_REDIRECTS:
            return None
        try:
            target = urljoin(urls[-1], location)
            scheme, host, _ = split_origin(target)
        except ValueError:
            return None
        # Rebuilt, to be rid of a user name and password, and so that no other reading remains.
        target = origin_of(target) + (after_origin(target) or "/")
        if scheme == "ftp" or (target in urls and not cookies):
            return None
        if not self.cross_host_redirects and host != split_origin(urls[0])[1]:
            return None
        return target

    def evaluate(
        self,
        status: int | None,
        headers: Mapping[str, str],
        body: bytes,
        now: float,
        *,
        previous: Outcome | None = None,
        url: str | None = None,
    ) -> Outcome:
        """Return what to obey after a fetch.

        Args:
            status: The status of the last response, or None if no whole one came.
            headers: That response's headers.
            body: Its first `read_limit` bytes or more, with the Content-Encoding undone.
            now: The time, in seconds since the epoch.
            previous: The origin's last outcome, which holds its copy and its failures.
            url: Where the body came from. Relative sitemaps are resolved against it.
        """
        response = Response(status=status, headers=headers, body=body, fetched=now, url=url)
        if previous is None:
            return self._outcome(self._update(None, response))
        record = self._update(_record_behind(previous), response)
        if record.copy and (record.failures or not is_file(status)):
            # The copy is the previous one, whose body is missing if it was pickled by 0.1.0.
            return replace(self._outcome(record), rules=previous.rules, body=previous.body)
        return self._outcome(record)

    def _update(
        self, previous: OriginRecord | None, response: Response, *, is_part: bool = False
    ) -> OriginRecord:
        """Return an origin's next record, from its `previous` one and a new `response`.

        `is_part` says that the body ends early, as where an archive has truncated it.
        Records are internal to robotrules: other callers want `evaluate`.
        """
        return next_record(previous, self._trim(response, is_part))

    def _outcome(self, record: OriginRecord) -> Outcome:
        """Return what to obey according to a `record` from `update`, even if it has expired."""
        source = record.copy or record.latest
        reason = self._reason(record)
        if reason is None:
            rules = self._parse(source)
        elif reason is Reason.NO_FILE:
            rules = parse(b"", dialect=self.dialect)
        else:
            rules = parse(b"User-agent: *\nDisallow: /", dialect=self.dialect)
        return Outcome(
            rules=rules,
            expires=record.expires,
            status=record.latest.status,
            reason=reason,
            failures=record.failures,
            failing_since=record.failing_since,
            redirects=record.latest.redirects,
            error=record.latest.error,
            body=source.body,
            url=source.url,
            fetched=source.fetched,
        )

    def _reason(self, record: OriginRecord) -> Reason | None:
        if record.copy:
            return None
        if record.failing_since is not None:
            if record.latest.fetched - record.failing_since < _GIVE_UP_AFTER:
                return Reason.UNREACHABLE
            return Reason.NO_FILE
        if self.forbidden_blocks and record.latest.status in FORBIDDEN_STATUSES:
            return Reason.FORBIDDEN
        return Reason.NO_FILE

    def _parse(self, copy: Response) -> RuleSet:
        limit = self.read_limit - 1
        if copy.cut:  # perhaps at a lower limit than ours; its last line must still be dropped
            limit = min(limit, max(len(copy.body) - 1, 0))
        return parse(copy.body, dialect=self.dialect, max_bytes=limit, url=copy.url)

    def _trim(self, response: Response, is_part: bool) -> Response:
        """Drop what is not worth keeping, and turn a part of a file into a failure."""
        headers = kept_headers(response.headers)
        if not is_file(response.status):
            return replace(response, headers=headers, body=b"", cut=False)
        body = response.body
        if isinstance(body, str):
            body = encode(body)
        body = bytes(body[: self.read_limit])
        start = first_byte_of_part(response)
        is_part = is_part or start is not None
        # The rules that are missing would read as permission, unless they lie past our limit.
        if start or (is_part and len(body) < self.read_limit - 1):
            error = "only a part of the file came"
            return replace(response, status=None, headers={}, body=b"", cut=False, error=error)
        cut = response.cut or is_part or len(body) == self.read_limit
        return replace(response, headers=headers, body=body, cut=cut)


def updated_record(
    policy: Policy, previous: OriginRecord | None, response: Response, *, is_part: bool = False
) -> OriginRecord:
    """Return an origin's next record, from its `previous` one and a new `response`."""
    return policy._update(previous, response, is_part=is_part)


def outcome_of(policy: Policy, record: OriginRecord) -> Outcome:
    """Return what to obey according to a record, even if it has expired."""
    return policy._outcome(record)


def next_record(previous: OriginRecord | None, response: Response) -> OriginRecord:
    """Add a trimmed response to an origin's record, at the response's own time."""
    copy = previous.copy if previous else None
    if response.status == 304 and copy and _confirms(response, copy):
        response = _confirmed(copy, response)
    now = response.fetched
    if is_answer(response.status):
        return OriginRecord(latest=response, expires=now + lifetime(response.headers, now))

    failures = 1
    since = now
    if previous and previous.failing_since is not None:
        failures = previous.failures + 1
        since = previous.failing_since
    back_off = min(_FIRST_RETRY * 2 ** min(failures - 1, 10), _LONGEST_RETRY)
    expires = now + (retry_after(response.headers, now) or back_off)
    if not copy and now < since + _GIVE_UP_AFTER:
        expires = min(expires, since + _GIVE_UP_AFTER)
    return OriginRecord(
        latest=response, expires=expires, fallback=copy, failures=failures, failing_since=since
    )


def _confirms(not_modified: Response, copy: Response) -> bool:
    """Tell whether a 304 is about the copy. It is not if it comes from another URL."""
    return None in (not_modified.url, copy.url) or not_modified.url == copy.url


def _confirmed(copy: Response, not_modified: Response) -> Response:
    """Return the copy with the time and the headers of a 304 (RFC 9111, 4.3.4)."""
    headers = {name: value for name, value in copy.headers.items() if name not in ("age", "date")}
    headers.update(not_modified.headers)
    return replace(
        copy, headers=headers, fetched=not_modified.fetched, redirects=not_modified.redirects
    )


def _record_behind(outcome: Outcome) -> OriginRecord:
    """Return as much of an outcome's record as `update` needs."""
    status = outcome.status
    if outcome.reason is None:
        status = 200
    latest = Response(status=status, fetched=outcome.fetched or 0, url=outcome.url)
    return OriginRecord(
        latest=latest,
        expires=outcome.expires,
        failures=outcome.failures,
        failing_since=outcome.failing_since,
    )
