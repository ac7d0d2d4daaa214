"""The client for asyncio."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Final, Self

from .._analysis import origin_of
from .._answers import Known, Outcome, Response
from .._clients import AsyncHop, BlockingHop, async_hop, own_hop, start_thread
from .._clients.httpx import AsyncWatch
from .._http import SITE_FAULTS, LocalError, PageRequest, Reply, Request, Transfer, page_of
from .._io import OnError, SitemapEntry
from .._matching import ROBOTS_TXT
from .._model import Decision
from .._pace import AsyncPacing
from ._steps import Steps, log_passed_over

# Fetches beyond these wait before their deadline starts. The first limit stays well below the
# usual 1,024 file descriptors; the second is the default pool size of httpx and of aiohttp.
_OWN_FETCHES: Final = 500
_CLIENT_FETCHES: Final = 100


@dataclass
class _LoopState:
    """All that belongs to one event loop."""

    pacing: AsyncPacing
    slots: asyncio.Semaphore
    turnstile: asyncio.Lock = field(default_factory=asyncio.Lock)
    flights: dict[str, asyncio.Task[Known]] = field(default_factory=dict)


class AsyncRobots(Steps):
    """`Robots` for asyncio: the same methods, to be awaited, with the same errors.

    The tasks of one event loop may share an instance. A store is called from other threads.
    """

    _loop_state: _LoopState | None

    async def can_fetch(self, url: str) -> bool:
        """Tell whether the agent may fetch `url`."""
        return (await self._known(url)).bot.can_fetch(url)

    async def decide(self, url: str) -> Decision:
        """Give the verdict of `can_fetch` for `url`, with the rule or the response behind it."""
        return (await self.outcome(url)).decide(self._agent, url)

    async def crawl_delay(self, url: str) -> float | None:
        """Return the Crawl-delay that the origin of `url` gives the agent: seconds, or None."""
        return (await self._known(url)).bot.crawl_delay

    async def sitemaps(self, url: str) -> tuple[str, ...]:
        """Return the sitemaps that the origin of `url` names."""
        return (await self.outcome(url)).rules.sitemaps

    async def sitemap_urls(
        self, url: str, *, on_error: OnError | None = None
    ) -> AsyncIterator[SitemapEntry]:
        """Yield the pages that the agent may fetch, from the sitemaps of the origin of `url`.

        Use it with `async for`. It fetches, and calls `on_error`, as `Robots.sitemap_urls` does.
        """
        errors: list[OSError | ValueError] = []  # sitemaps are read in another thread
        walk = await self._walk(url, errors.append)
        for sitemap in walk:
            entries = await self._read_sitemap(walk, sitemap, url)
            while errors:
                (on_error or log_passed_over)(errors.pop(0))
            for entry in entries:
                if await self._allows_entry(entry.url, url):
                    yield entry

    async def outcome(self, url: str) -> Outcome:
        """Return the rules of the origin of `url`, and how their fetch went."""
        return (await self._known(url)).outcome

    async def wait(self, url: str) -> None:
        """Sleep until the site's delay, `min_delay` and any pause permit a request to `url`.

        Tasks take their turns in order, and one that is cancelled gives up its place.
        """
        await self._wait(url)

    async def reserve(self, url: str) -> float:
        """Book a turn for `url` without sleeping, and return the seconds until it comes."""
        return await self._reserve(url)

    async def pause(self, url: str, seconds: float) -> None:
        """Give the origin of `url` no turn for `seconds`. A pause that ends later stands."""
        await self._pause(url, seconds)

    def guard(self, request: Request) -> Coroutine[Any, Any, None]:
        """Raise `Blocked` if `request` is barred, else wait for its turn. Await the result.

        This is a request hook: `httpx.AsyncClient(event_hooks={"request": [robots.guard]})`.
        Use `hooks` to back off as well.
        """
        page = page_of(request)
        # A blocking httpx client would never await us, and send the request unchecked.
        # Without its stream, which `_guard` puts back, it raises an error instead.
        stream = vars(request).get("stream")
        if stream is not None:
            vars(request)["stream"] = None
        return self._guard(request, page, stream)

    async def observe(self, response: Reply) -> None:
        """Pause the origin of `response` if that is a 429, or a 503 with Retry-After.

        It takes a response of httpx, requests or aiohttp. Pass the good ones too: they end the
        doubling of the pause.
        """
        await self._observe(response)

    async def forget(self, url: str) -> None:
        """Drop the robots.txt that covers `url`, from the store too. Booked turns are kept."""
        origin = origin_of(url)
        state = self._state()
        if origin in state.flights:
            await asyncio.wait([state.flights[origin]])
        await state.pacing.run(self._memory.forget, origin)

    async def read(self, url: str) -> Outcome:
        """Fetch `url` itself as a robots.txt, such as a draft that is not at the site's root.

        Neither the cache nor the store is read or changed.
        """
        return await self._read(url)

    async def aclose(self) -> None:
        """Empty the memory and close a store given by name. The caller's client stays open.

        Fetches under way are ended, and the tasks that wait for them get `RuntimeError`.
        """
        state = self._state()
        while state.flights:
            flights = list(state.flights.values())
            for flight in flights:
                flight.cancel()
            await asyncio.wait(flights)
        self._loop_state = None

        def close() -> None:
            state.pacing.threads.shutdown()  # lets a write to the store finish
            self._memory.close()

        await asyncio.wrap_future(start_thread(close))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def _set_up(self) -> None:
        if self._client is None:
            self._hop: AsyncHop = partial(_hop_in_thread, own_hop())
            self._max_fetches = _OWN_FETCHES
        else:
            self._hop = async_hop(self._client)
            self._max_fetches = _CLIENT_FETCHES

    def _reset(self) -> None:
        super()._reset()
        self._loop_state = None

    def _state(self) -> _LoopState:
        state = self._loop_state
        if state is None or state.pacing.loop is not asyncio.get_running_loop():
            pacing = AsyncPacing(self._turns, self._max_wait, self._sleep or asyncio.sleep)
            state = self._loop_state = _LoopState(pacing, asyncio.Semaphore(self._max_fetches))
        return state

    def _pacing(self) -> AsyncPacing:
        return self._state().pacing

    async def _guard(self, request: Request, page: PageRequest, stream: object) -> None:
        if stream is not None:
            vars(request)["stream"] = stream
        await self._guard_request(request, page, AsyncWatch)

    async def _known(self, url: str, page: PageRequest | None = None) -> Known:
        known = self._memory.fresh(url)
        if known:
            return known
        origin = origin_of(url)
        if origin in self._state().flights:
            # Another task's fetch fails if that task closes its session. Ours may still work.
            with suppress(LocalError):
                return await self._join_flight(origin, page)
        return await self._join_flight(origin, page)

    async def _join_flight(self, origin: str, page: PageRequest | None) -> Known:
        flights = self._state().flights
        flight = flights.get(origin)
        if flight is None or flight.done():
            flight = flights[origin] = asyncio.create_task(self._refresh(origin, page))
            flight.add_done_callback(partial(_land, flights, origin))
        # The fetch is a task of its own: cancelling it or a waiter does not cancel the other.
        await asyncio.wait([flight])
        if flight.cancelled():
            raise RuntimeError(f"AsyncRobots was closed while it fetched {origin}{ROBOTS_TXT}")
        return flight.result()

    async def _refresh(self, origin: str, page: PageRequest | None) -> Known:
        state = self._state()
        found = await state.pacing.run(self._recall, origin)
        if isinstance(found, Known):
            return found
        async with state.slots:
            response = await self._fetch(origin + ROBOTS_TXT, found, page)
            return await state.pacing.run(self._memory.learn, origin, found, response)

    async def _download(self, transfer: Transfer, client: object, *, follow: bool) -> Response:
        hop = self._hop if client is self._client else async_hop(client)
        may_follow = self._allow_redirect or (lambda _: True)
        # One fetch starts per turn of the loop. Hundreds that started at once would spend
        # their deadlines waiting for the processor, and be taken for unreachable.
        async with self._state().turnstile:
            await asyncio.sleep(0)
        try:
            async with asyncio.timeout(self._timeout) as transfer.deadline:
                await transfer.run(hop, lambda url: follow and may_follow(url))
            return transfer.response(self._clock())
        except SITE_FAULTS as error:
            return transfer.failure(error, self._clock())
        finally:
            transfer.end()


async def _hop_in_thread(hop: BlockingHop, transfer: Transfer) -> None:
    """asyncio looks up names in a small pool of threads, where a few slow ones stall the rest."""
    await asyncio.wrap_future(start_thread(partial(hop, transfer)))


def _land(
    flights: dict[str, asyncio.Task[Known]], origin: str, flight: asyncio.Task[Known]
) -> None:
    if flights.get(origin) is flight:
        del flights[origin]
    if not flight.cancelled():
        flight.exception()  # its waiters may be gone, and asyncio would complain
