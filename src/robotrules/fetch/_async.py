"""The client for asyncio."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Final, Self

from .._analysis import origin_of
from .._answers import Known, Outcome
from .._clients import GuardedClient
from .._http import LocalError, run_blocking
from .._io import OnError, SitemapEntry
from .._matching import ROBOTS_TXT
from .._model import Decision
from .._pace import AsyncQueues
from ._sitemaps import SitemapSteps
from ._steps import ClientResponse, Route

# Fetches beyond these wait before their deadline starts. The first limit stays well below the
# usual 1,024 file descriptors; the second is the default pool size of httpx and of aiohttp.
_OWN_FETCHES: Final = 500
_CLIENT_FETCHES: Final = 100


@dataclass
class _LoopState:
    """All that belongs to one event loop."""

    queues: AsyncQueues
    own_slots: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_OWN_FETCHES))
    slots: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(_CLIENT_FETCHES))
    starting: asyncio.Lock = field(default_factory=asyncio.Lock)
    fetches: dict[str, asyncio.Task[Known]] = field(default_factory=dict)


class AsyncRobots(SitemapSteps):
    """`Robots` for asyncio: the same methods, to be awaited, with the same errors.

    The tasks of one event loop may share an instance. A store is called from other threads.
    """

    _is_async = True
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

    def sitemap_urls(
        self, url: str, *, on_error: OnError | None = None
    ) -> AsyncIterator[SitemapEntry]:
        """Yield the pages that the agent may fetch, from the sitemaps of the origin of `url`.

        Use it with `async for`. It fetches, and calls `on_error`, as `Robots.sitemap_urls` does.
        """
        return self._sitemap_urls(url, on_error)

    async def outcome(self, url: str) -> Outcome:
        """Return the rules of the origin of `url`, and how their fetch went."""
        return (await self._known(url)).outcome

    async def wait(self, url: str) -> None:
        """Sleep until it is the turn of a request to `url`. Raise `Blocked` if `url` is barred.

        Tasks take their turns in order, and one that is cancelled gives up its place.
        """
        await self._wait(url)

    async def reserve(self, url: str) -> float:
        """Book a turn for `url` without sleeping, and return the seconds until it comes."""
        return await self._reserve(url)

    async def pause(self, url: str, seconds: float) -> None:
        """Give the origin of `url` no turn for `seconds`. A pause that ends later stands."""
        await self._pause(url, seconds)

    async def observe(self, response: ClientResponse) -> None:
        """Count the gap from `response`, and back off if it is a 429 or a 503.

        It takes each response of httpx, requests or aiohttp that was fetched without a guard.
        """
        await self._observe(response)

    async def forget(self, url: str) -> None:
        """Drop the robots.txt that covers `url`, from the store too. Booked turns are kept."""
        origin = origin_of(url)
        state = self._state()
        if origin in state.fetches:
            await asyncio.wait([state.fetches[origin]])
        await state.queues.run(self._memory.forget, origin)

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
        while state.fetches:
            fetches = list(state.fetches.values())
            for fetch in fetches:
                fetch.cancel()
            await asyncio.wait(fetches)
        self._loop_state = None

        def close() -> None:
            state.queues.threads.shutdown()  # lets a write to the store finish
            self._memory.close()

        await run_blocking(close, is_async=True)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def _reset(self) -> None:
        super()._reset()
        self._loop_state = None

    def _state(self) -> _LoopState:
        state = self._loop_state
        if state is None or state.queues.loop is not asyncio.get_running_loop():
            queues = AsyncQueues(self._turns, self._max_wait, self._sleep)
            state = self._loop_state = _LoopState(queues)
        return state

    def _queues(self) -> AsyncQueues:
        return self._state().queues

    async def _refresh(self, origin: str, route: Route) -> Known:
        if origin in self._state().fetches:
            # Another task's fetch fails if that task closes its session. Ours may still work.
            with suppress(LocalError):
                return await self._join_fetch(origin, route)
        return await self._join_fetch(origin, route)

    async def _join_fetch(self, origin: str, route: Route) -> Known:
        fetches = self._state().fetches
        fetch = fetches.get(origin)
        if fetch is None or fetch.done():
            fetch = fetches[origin] = asyncio.create_task(self._recall_or_fetch(origin, route))
            fetch.add_done_callback(partial(_remove_fetch, fetches, origin))
        # The fetch is a task of its own: cancelling it or a waiter does not cancel the other.
        await asyncio.wait([fetch])
        if fetch.cancelled():
            raise RuntimeError(f"AsyncRobots was closed while it fetched {origin}{ROBOTS_TXT}")
        return fetch.result()

    async def _recall_or_fetch(self, origin: str, route: Route) -> Known:
        state = self._state()
        found = await state.queues.run(self._recall, origin)
        if isinstance(found, Known):
            return found
        async with state.slots if isinstance(route.client, GuardedClient) else state.own_slots:
            # One fetch starts per turn of the loop. Hundreds that started at once would spend
            # their deadlines waiting for the processor, and be taken for unreachable.
            async with state.starting:
                await asyncio.sleep(0)
            response = await self._fetch(origin + ROBOTS_TXT, found, route)
            return await state.queues.run(self._memory.learn, origin, found, response)


def _remove_fetch(
    fetches: dict[str, asyncio.Task[Known]], origin: str, fetch: asyncio.Task[Known]
) -> None:
    if fetches.get(origin) is fetch:
        del fetches[origin]
    if not fetch.cancelled():
        fetch.exception()  # its waiters may be gone, and asyncio would complain
