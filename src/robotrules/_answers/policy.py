"""What to obey after a site's answers (RFC 9309, 2.3 and 2.4). No I/O, no clock."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Final

from .._matching import Agent, agent_for
from .._model import Decision, Dialect, Reason
from .._parsing import read_bytes, size_limit
from .._ruleset import RuleSet, parse
from .._util import excerpt, printable
from .headers import DAY, first_byte_of_part, kept_headers
from .record import OriginRecord, next_record
from .response import (
    FORBIDDEN_STATUSES,
    MAX_REDIRECTS,
    MISSING_STATUSES,
    OTHER_HOST,
    Response,
    classified,
    is_file,
    is_same_host,
    redirect_target,
)

_COPY_LAPSES_AFTER: Final = 30 * DAY  # of unclear answers
_COPY_IS_PART: Final = "the stored copy was cut at a lower size limit"


@dataclass(frozen=True, slots=True, repr=False, eq=False)
class FetchDecision(Decision):
    """A decision that no file made. It says what the site answered instead."""

    cause: str = ""

    def __str__(self) -> str:
        return f"{excerpt(self.path)} is {'allowed' if self.allowed else 'blocked'}: {self.cause}"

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
        failures: Failed fetches in a row.
        failing_since: When the first of those failed.
        redirects: The targets that the last fetch followed.
        error: Why no response came, why a redirect was not followed, or why the body that came
            is no robots.txt.
        body: The bytes that `rules` were parsed from. With no file it is empty, or is what came
            in place of one, such as an HTML page.
        url: Where the body came from, after redirects. With no file, the last URL requested.
        fetched: When the site last sent or confirmed the body. With no file, the last fetch.
        history: What `Policy.evaluate` needs of a `previous` outcome. Its contents are private.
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
    history: OriginRecord | None = field(default=None, repr=False, compare=False)

    def can_fetch(self, agent: Agent, url: str) -> bool:
        """Tell whether `agent` may fetch `url`, a URL or a path of this origin."""
        return self.rules.can_fetch(agent_for(agent, self.rules.dialect), url)

    def decide(self, agent: Agent, url: str) -> Decision:
        """Give the verdict for `agent` and `url`, with the rule or the response behind it."""
        decision = self.rules.decide(agent_for(agent, self.rules.dialect), url)
        if self.reason is None:
            return decision
        if decision.reason is Reason.ROBOTS_TXT:
            return Decision(decision.allowed, decision.reason, decision.path)
        return FetchDecision(decision.allowed, self.reason, decision.path, cause=self._cause())

    def _cause(self) -> str:
        problem = problem_of(self)
        if self.reason is Reason.UNREACHABLE:
            return f"{self.reason.explanation} ({problem})"
        if self.error and is_file(self.status):
            return f"the site sent no robots.txt: {problem}"
        if self.error:
            return f"robots.txt was not reached ({problem})"
        if self.status in MISSING_STATUSES:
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
        forbidden_blocks: Whether 401 and 403 bar the site. If not, the last good copy applies,
            and without one the site has no file.
        cross_host_redirects: Whether to follow a redirect to another host. If not, the last
            good copy applies, and without one the site has no file.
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
                request for a URL is then no loop.
        """
        target = redirect_target(urls[-1], status, kept_headers(headers))
        if target is None or len(urls) > MAX_REDIRECTS or (target in urls and not cookies):
            return None
        if not self.cross_host_redirects and not is_same_host(target, urls[0]):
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
        """Return what to obey after a fetch. A redirect that was not followed is a failure.

        Args:
            status: The status of the last response, or None if no whole one came.
            headers: That response's headers.
            body: Its first `read_limit` bytes or more, with the Content-Encoding undone.
            now: The time, in seconds since the epoch.
            previous: The origin's last outcome, which holds its copy and its failures.
            url: Where the body came from. Relative sitemaps are resolved against it.
        """
        response = Response(status=status, headers=headers, body=body, fetched=now, url=url)
        history = previous.history if previous else None
        return outcome_of(self, updated_record(self, history, response))


def updated_record(
    policy: Policy,
    previous: OriginRecord | None,
    response: Response,
    *,
    start: str | None = None,
) -> OriginRecord:
    """Return an origin's next record, from its `previous` one and a new `response`.

    `start` is the first URL that was requested. Without it, a loop back to that is a failure.
    """
    if previous and stopped_early(policy, previous.latest):
        previous = replace(previous, unclear_since=None)  # our 30 days have not begun
    response = trimmed(policy, response)
    return next_record(
        previous, classified(response, start, same_host=not policy.cross_host_redirects)
    )


def trimmed(policy: Policy, response: Response, *, is_part: bool = False) -> Response:
    """Drop what is not worth keeping, and turn a part of a file into a failure.

    `is_part` says that the body ends early, as where an archive has truncated it.
    """
    headers = kept_headers(response.headers)
    if not is_file(response.status):
        return replace(response, headers=headers, body=b"", cut=False)
    body = read_bytes(response.body, policy.read_limit)
    start = first_byte_of_part(response)
    is_part = is_part or start is not None
    # The rules that are missing would read as permission, unless they lie past our limit.
    if start or (is_part and len(body) < policy.read_limit - 1):
        error = "only a part of the file came"
        return replace(response, status=None, headers={}, body=b"", cut=False, error=error)
    cut = response.cut or is_part or len(body) == policy.read_limit
    return replace(response, headers=headers, body=body, cut=cut)


def stopped_early(policy: Policy, response: Response) -> bool:
    """Tell whether our own fetch would have read or followed further than this one did.

    A worker with a lower size limit, or one that keeps to one host, may share the store.
    """
    if response.cut:
        return len(response.body) < policy.read_limit - 1
    return response.error == OTHER_HOST and policy.cross_host_redirects


def usable_copy(policy: Policy, record: OriginRecord | None) -> Response | None:
    """Return a record's last good copy, unless we would have read more of the file."""
    copy = record.copy if record else None
    return None if copy and stopped_early(policy, copy) else copy


def outcome_of(policy: Policy, record: OriginRecord) -> Outcome:
    """Return what to obey according to a record, even if it has expired."""
    latest = record.latest
    reason, error = _reason(policy, record), latest.error
    source = record.copy if record.copy and reason is None else latest
    if reason is None or reason is Reason.NO_FILE:
        rules = _parse(policy, source)  # with no file, the body is empty or has no rules
    else:
        rules = parse(b"User-agent: *\nDisallow: /", dialect=policy.dialect)
        if reason is Reason.UNREACHABLE and record.copy:
            error = _COPY_IS_PART
    return Outcome(
        rules=rules,
        expires=record.expires,
        status=latest.status,
        reason=reason,
        failures=record.failures,
        failing_since=record.failing_since,
        redirects=latest.redirects,
        error=error,
        body=source.body,
        url=source.url,
        fetched=source.fetched,
        history=record,
    )


def _reason(policy: Policy, record: OriginRecord) -> Reason | None:
    """Say why no file applies, or return None if the last good copy does."""
    latest, copy, since = record.latest, record.copy, record.unclear_since
    if policy.forbidden_blocks and latest.status in FORBIDDEN_STATUSES:
        return Reason.FORBIDDEN
    if copy is None:
        is_unknown = record.failures or stopped_early(policy, latest)
        return Reason.UNREACHABLE if is_unknown else Reason.NO_FILE
    unclear_for = 0 if since is None else latest.fetched - max(since, copy.fetched)
    if unclear_for >= _COPY_LAPSES_AFTER and not stopped_early(policy, latest):
        return Reason.NO_FILE
    return Reason.UNREACHABLE if stopped_early(policy, copy) else None


def _parse(policy: Policy, source: Response) -> RuleSet:
    limit = policy.read_limit - 1
    if source.cut:  # perhaps exactly at our limit; its last line must still be dropped
        limit = min(limit, max(len(source.body) - 1, 0))
    return parse(source.body, dialect=policy.dialect, max_bytes=limit, url=source.url)
