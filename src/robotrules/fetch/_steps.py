"""What `Robots` and `AsyncRobots` do, written once. `_visits` says how threads run a coroutine."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from typing import Any

from .._analysis import origin_of
from .._answers import (
    MAX_REDIRECTS,
    Known,
    OriginRecord,
    Outcome,
    Policy,
    Response,
    outcome_of,
    updated_record,
)
from .._clients import body_of
from .._clients.httpx import BaseWatch, visit_of
from .._http import (
    STRANGER,
    PageRequest,
    Reply,
    Request,
    Transfer,
    current_transfer,
    log_fetch,
    plain_url,
    status_of,
)
from .._io import MAX_BYTES, OnError, SitemapEntry, Walk
from .._model import Reason
from .._pace import Pacing, TooSoon, Visit
from .._util import excerpt
from ._base import BaseRobots, require_seconds
from ._errors import Blocked, Unreachable

logger = logging.getLogger("robotrules")


class Steps(BaseRobots, ABC):
    guard: Callable[..., Any]
    observe: Callable[..., Any]
    wait: Callable[..., Any]
    _backs_off = False
    """Whether a guard observes each answer at once, also one that a transport goes on to retry."""

    @property
    def hooks(self) -> dict[str, list[Callable[..., Any]]]:
        """`guard` and `observe` together, to pass to an httpx client as `event_hooks`."""
        self._backs_off = True
        return {"request": [self.guard], "response": [self.observe]}

    @abstractmethod
    def _pacing(self) -> Pacing:
        """Return the queues, and the way to wait in them."""

    @abstractmethod
    async def _known(self, url: str, page: PageRequest | None = None) -> Known:
        """Return the rules for `url`. Callers that ask at once share one fetch."""

    @abstractmethod
    async def _download(self, transfer: Transfer, client: object, *, follow: bool) -> Response:
        """Make a whole transfer, with our own client if `client` is None."""

    async def _fetch(
        self, url: str, previous: OriginRecord | None = None, page: PageRequest | None = None
    ) -> Response:
        client = self._client
        if page and page.client is not None and (client is None or page.has_proxy):
            client = page.client
        response = await self._download(self._transfer(url, previous, page), client, follow=True)
        log_fetch(url, response)
        return response

    async def _read(self, url: str) -> Outcome:
        return outcome_of(
            self._policy, updated_record(self._policy, None, await self._fetch(plain_url(url)))
        )

    def _require_allowed(self, url: str, known: Known) -> None:
        if known.bot.can_fetch(url):
            return
        decision = known.outcome.decide(self._agent, url)
        if decision.reason is Reason.UNREACHABLE:
            raise Unreachable(url, decision, max(0.0, known.outcome.expires - self._clock()))
        raise Blocked(url, decision)

    async def _visit(self, url: str, page: PageRequest | None, *, reports: bool = True) -> Visit:
        known = await self._known(url, page)
        self._require_allowed(url, known)
        visit = Visit(self._pacing(), url, known.bot)
        await visit.wait(reports=reports, always_queue=self._backs_off)
        return visit

    async def _guard_request(
        self, request: Request, page: PageRequest, watch: type[BaseWatch]
    ) -> None:
        transfer, is_httpx = current_transfer(), hasattr(request, "extensions")
        has_own_wait = not type(self).wait.__module__.startswith("robotrules.")
        if transfer:  # a sitemap has had its turn, and a robots.txt takes none
            page.visit = transfer.visit
        elif has_own_wait:  # the caller's subclass keeps a pace of its own
            self._require_allowed(page.url, await self._known(page.url, page))
            waiting = self.wait(page.url)
            if isinstance(waiting, Awaitable):
                await waiting
        else:
            reports = is_httpx or page.client is not None
            page.visit = await self._visit(page.url, page, reports=reports)
        if page.visit and is_httpx:
            has_client = self._client is not None
            watch(request, page.visit, has_client=has_client, observes=self._backs_off)

    async def _wait(self, url: str) -> None:
        known = await self._known(url)
        await Visit(self._pacing(), url, known.bot).wait(reports=False)

    async def _reserve(self, url: str) -> float:
        bot = (await self._known(url)).bot
        step, turns, origin = self._pacing().step, self._turns, origin_of(url)
        interval = turns.interval(bot)
        if bot.request_rates:  # they can depend on the time of day
            until_last_turn = max(0.0, await step(turns.peek, origin, interval) - interval)
            interval = turns.interval(bot, until_last_turn)
        turn = await step(turns.take, origin, interval, None, self._max_wait)
        if turn.wait > self._max_wait:
            raise TooSoon(url, turn.wait)
        return turn.wait

    async def _pause(self, url: str, seconds: float) -> None:
        require_seconds("a pause", seconds)
        await self._pacing().step(self._turns.pause, origin_of(url), seconds)

    async def _observe(self, response: Reply) -> None:
        status, retry_after = status_of(response), response.headers.get("Retry-After")
        if current_transfer():
            return
        visit, pacing = visit_of(response), self._pacing()
        if visit is None or visit.pacing is not pacing:
            origin = origin_of(str(response.url))
            await pacing.step(self._turns.observe, origin, status, retry_after)
        elif not visit.is_answered:
            await visit.answered(status, retry_after)

    async def _walk(self, url: str, on_error: OnError) -> Walk:
        """Begin with the sitemaps that the origin of `url` names."""
        known = await self._known(url)
        if known.outcome.reason is Reason.UNREACHABLE:
            self._require_allowed(origin_of(url) + "/", known)
        return Walk(known.outcome.rules.sitemaps, on_error)

    async def _read_sitemap(self, walk: Walk, sitemap: str, site: str) -> list[SitemapEntry]:
        try:
            body = body_of(sitemap, await self._fetch_sitemap(sitemap, site))
        except ConnectionError as error:
            walk.fail(error)
        except (Blocked, ValueError) as error:
            named = OSError(f"cannot fetch {excerpt(sitemap, 300)}: {error}")
            named.__cause__ = error
            walk.fail(named)
        else:
            return await self._pacing().run(walk.read, body)
        return []

    async def _fetch_sitemap(self, url: str, site: str) -> Response:
        """Each redirect is judged, and takes a turn, as a page's would."""
        policy = Policy(max_bytes=MAX_BYTES)
        for _ in range(MAX_REDIRECTS + 1):
            page = _page_for(url, site)
            transfer = Transfer(plain_url(url), self._user_agent, policy, self._timeout, None, page)
            visit = transfer.visit = await self._visit(url, page)
            try:
                response = await self._download(transfer, self._client, follow=False)
            finally:
                if not visit.is_sent:  # only a guarded client says when it writes
                    await visit.sent()
            if response.status and not visit.is_answered:
                await visit.answered(response.status, response.headers.get("retry-after"))
            if transfer.target is None:
                break
            url = transfer.target
        return response

    async def _allows_entry(self, url: str, site: str) -> bool:
        """Tell whether a sitemap's entry is an http or https URL that the agent may fetch."""
        try:
            if not origin_of(url).startswith("http"):
                return False
        except ValueError:
            return False
        known = await self._known(url, _page_for(url, site))
        try:
            return known.bot.can_fetch(url)
        except ValueError:  # it is too long
            return False


def log_passed_over(error: Exception) -> None:
    logger.warning("a sitemap is passed over: %s", error)


def _page_for(url: str, site: str) -> PageRequest | None:
    """Keep the client's credentials from `url`, which `site` has named, unless it is its own."""
    if origin_of(url) == origin_of(site):
        return None
    return STRANGER
