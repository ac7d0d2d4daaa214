"""What `Robots` and `AsyncRobots` do, written once. Threads run these coroutines with `finish`."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import NamedTuple, Protocol

from .._analysis import origin_of
from .._answers import (
    Known,
    OriginRecord,
    Outcome,
    Policy,
    Response,
    outcome_of,
    updated_record,
    usable_copy,
)
from .._clients import Client
from .._http import (
    MayFollow,
    PageRequest,
    Transfer,
    async_download,
    download,
    joined_headers,
    log_fetch,
    plain_url,
)
from .._model import Reason
from .._pace import Queues, Turn
from .._util import encode
from ._base import BaseRobots, require_seconds
from ._errors import Blocked, Unreachable


class ClientResponse(Protocol):
    """A response of httpx, requests or aiohttp."""

    @property
    def url(self) -> object: ...

    @property
    def headers(self) -> Mapping[str, str]: ...


class Route(NamedTuple):
    """How to fetch a file. `page` and `named_by` are as for `Transfer`."""

    client: Client
    page: PageRequest | None = None
    named_by: str | None = None


class Steps(BaseRobots):
    @abstractmethod
    def _queues(self) -> Queues:
        """Return the queues, and the way to wait in them."""

    @abstractmethod
    async def _refresh(self, origin: str, route: Route) -> Known:
        """Return an origin's rules from the store or the site. Callers at once share a fetch."""

    async def _known(self, url: str, named_by: str | None = None) -> Known:
        return self._memory.fresh(url) or await self._refresh(
            origin_of(url), Route(self._default_client(), None, named_by)
        )

    async def _admit(self, client: Client, page: PageRequest) -> Turn:
        url = page.url
        known = self._memory.fresh(url) or await self._refresh(origin_of(url), Route(client, page))
        return await self._await_turn(url, known)

    async def _await_turn(self, url: str, known: Known, *, lease: bool = True) -> Turn:
        self._require_allowed(url, known)
        return await self._queues().wait(url, self._turns.delay(known.bot), lease=lease)

    def _require_allowed(self, url: str, known: Known) -> None:
        if known.bot.can_fetch(url):
            return
        decision = known.outcome.decide(self._agent, url)
        if decision.reason is Reason.UNREACHABLE:
            raise Unreachable(url, decision, max(0.0, known.outcome.expires - self._clock()))
        raise Blocked(url, decision)

    async def _fetch(self, url: str, previous: OriginRecord | None, route: Route) -> Response:
        transfer = self._transfer(url, self._policy, route, usable_copy(self._policy, previous))
        response = await self._download(transfer, route.client, self._may_follow)
        log_fetch(url, response)
        return response

    async def _download(self, transfer: Transfer, client: Client, follow: MayFollow) -> Response:
        if self._is_async:
            return await async_download(transfer, client.hop, follow, self._clock)
        return download(transfer, client.hop, follow, self._clock)

    def _transfer(
        self, url: str, policy: Policy, route: Route, copy: Response | None = None
    ) -> Transfer:
        user_agent = self._user_agent
        if route.page and self._settings["user_agent"] is None:
            user_agent = route.page.lasting_headers().get("User-Agent") or user_agent
        return Transfer(
            url,
            user_agent,
            policy,
            self._timeout,
            copy=copy,
            page=route.page,
            named_by=route.named_by,
            allow_private=self._allow_private,
        )

    async def _read(self, url: str) -> Outcome:
        url = plain_url(url)
        response = await self._fetch(url, None, Route(self._default_client()))
        return outcome_of(self._policy, updated_record(self._policy, None, response, start=url))

    async def _wait(self, url: str) -> None:
        turn = await self._await_turn(url, await self._known(url), lease=False)
        await turn.end()

    async def _reserve(self, url: str) -> float:
        bot = (await self._known(url)).bot
        queues, delay = self._queues(), self._turns.delay(bot)
        if bot.request_rates:  # they can depend on the time of day at the last booked turn
            wait = await queues.step(self._turns.peek, origin_of(url), delay)
            delay = self._turns.delay(bot, max(0.0, wait.seconds - wait.gap))
        return await queues.book(Turn(queues, url, delay), lease=False)

    async def _pause(self, url: str, seconds: float) -> None:
        require_seconds("a pause", seconds)
        await self._queues().step(self._turns.pause, origin_of(url), seconds)

    async def _observe(self, response: ClientResponse) -> None:
        status = getattr(response, "status_code", None) or getattr(response, "status", None)
        if not isinstance(status, int):
            raise TypeError(
                f"observe takes a client's response, not {type(response).__name__}; "
                "for a URL, call pause(url, seconds)"
            )
        origin = origin_of(str(response.url))
        known = self._memory.fresh(origin)
        delay = self._turns.delay(known.bot) if known else 0.0
        headers = joined_headers(
            (encode(name), encode(value)) for name, value in response.headers.items()
        )
        await self._queues().step(self._turns.end, origin, delay, None, status, headers)
