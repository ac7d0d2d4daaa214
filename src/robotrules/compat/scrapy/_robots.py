"""The robots.txt of each origin, fetched through Scrapy's downloader.

The steps of a fetch, the policy, the cache, turns and the store are those of `robotrules.fetch`.
"""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Final, TypeVar

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.utils.defer import maybe_deferred_to_future
from twisted.internet.defer import Deferred

from ..._answers import DAY, Known, OriginRecord, Response
from ..._http import LocalError, PageRequest, describe, log_fetch
from ..._matching import ROBOTS_TXT
from ..._model import Reason
from ..._store import StoreSource
from ...fetch import Outcome, Policy
from ...fetch._base import BaseRobots
from ._download import Downloads
from ._engine import result_of
from ._parser import RobotParser, as_text

Result = TypeVar("Result")

_THREADS: Final = 4
_ASK_AGAIN_AFTER: Final = 60  # seconds, when another middleware has dropped our request

logger = logging.getLogger("robotrules")


class ScrapyRobots(BaseRobots):
    def __init__(
        self,
        crawler: Crawler,
        downloads: Downloads,
        *,
        policy: Policy,
        max_delay: float,
        clock: Callable[[], float],
    ) -> None:
        # Each request names its own agent, and the downloader keeps the timeout.
        super().__init__(
            "scrapy",
            store=_store_of(crawler),
            policy=policy,
            timeout=min(crawler.settings.getfloat("DOWNLOAD_TIMEOUT") or DAY, DAY),
            max_delay=max_delay,
            share_pace=crawler.settings.getbool("ROBOTRULES_SHARE_PACE", True),
            clock=clock,
        )
        self.turns = self._turns
        self._crawler = crawler
        self._downloads = downloads
        self._waiting: dict[str, list[Deferred[None]]] = {}
        # Scrapy's own threads look up names. A slow store must not hold those up.
        self._threads = ThreadPoolExecutor(_THREADS, "robotrules store")
        crawler.signals.connect(self._close, signals.engine_stopped)

    async def outcome(self, origin: str, request: Request) -> Outcome:
        """Return what to obey at `origin`. Requests that ask at once share one fetch."""
        while origin in self._waiting:
            waiter: Deferred[None] = Deferred()
            self._waiting[origin].append(waiter)
            await maybe_deferred_to_future(waiter)
        if outcome := self.outcome_at_hand(origin):
            return outcome
        self._waiting[origin] = []
        try:
            known = await self._refresh(origin, request)
            await self._announce(known.outcome, request)
        finally:
            for waiter in self._waiting.pop(origin):
                waiter.callback(None)
        return known.outcome

    def outcome_at_hand(self, origin: str) -> Outcome | None:
        """Return what to obey at `origin`, if that needs no fetch and no store."""
        known = self._memory.fresh(origin)
        return known.outcome if known else None

    async def step(self, step: Callable[..., Result], *args: object) -> Result:
        """Call a method of `turns`, off the reactor if it may block."""
        if self.turns.is_shared:
            return await self._in_thread(step, *args)
        return step(*args)

    async def _refresh(self, origin: str, page: Request) -> Known:
        found = await self._in_thread(self._recall, origin)
        if isinstance(found, Known):
            if found.outcome.reason is Reason.UNREACHABLE:
                wait = found.outcome.expires - self._clock()
                message = "%s%s was unreachable, says the store, so everything is blocked for %d s"
                logger.warning(message, origin, ROBOTS_TXT, wait)
            return found
        try:
            response = await self._fetch(origin + ROBOTS_TXT, found, page)
        except IgnoreRequest as refusal:
            return await self._in_thread(self._do_without, origin, found, refusal)
        return await self._in_thread(self._memory.learn, origin, found, response)

    async def _fetch(self, url: str, previous: OriginRecord | None, page: Request) -> Response:
        headers = {as_text(name): b", ".join(values) for name, values in page.headers.items()}
        transfer = self._transfer(url, previous, PageRequest(page.url, headers))
        self._count("request_count")
        try:
            await self._downloads.run(transfer, page)
        except (IgnoreRequest, LocalError):
            raise
        except Exception as error:
            self._count(f"exception_count/{type(error)}")
            response = transfer.failure(error, self._clock())
        else:
            response = transfer.response(self._clock())
            self._count("response_count")
            self._count(f"response_status_count/{response.status}")
        log_fetch(url, response)
        return response

    def _do_without(
        self, origin: str, previous: OriginRecord | None, refusal: IgnoreRequest
    ) -> Known:
        """Go on with what is known, or with no rules, as the project has dropped our request.

        That says nothing about the site, so the store is left as it is.
        """
        now = self._clock()
        problem = f"another middleware dropped the request ({describe(refusal)})"
        if previous is None:
            previous = OriginRecord(
                latest=Response(status=None, fetched=now, error=problem), expires=now
            )
            logger.warning("%s%s: %s, so everything is allowed", origin, ROBOTS_TXT, problem)
        else:
            logger.info("%s%s: %s, so the last answer applies", origin, ROBOTS_TXT, problem)
        return self._memory.keep(origin, replace(previous, expires=now + _ASK_AGAIN_AFTER))

    async def _announce(self, outcome: Outcome, request: Request) -> None:
        signal = getattr(signals, "robots_parsed", None)  # new in Scrapy 2.18
        has_rules = outcome.status is not None or outcome.reason is None
        if signal is not None and has_rules:
            await self._crawler.signals.send_catch_log_async(
                signal=signal, robotparser=RobotParser(outcome.rules), request=request
            )

    async def _in_thread(self, work: Callable[..., Result], *args: object) -> Result:
        """Keep the store and the parsing off the reactor."""
        return await result_of(self._threads.submit(work, *args))

    async def _close(self) -> None:
        await self._in_thread(self._memory.close)
        self._threads.shutdown(wait=False)

    def _count(self, key: str) -> None:
        self._crawler.stats.inc_value(f"robotstxt/{key}")


def _store_of(crawler: Crawler) -> StoreSource | None:
    """Read ROBOTRULES_STORE. Scrapy copies its settings, so a live object comes by a function."""
    store: StoreSource | Callable[[], StoreSource | None] | None = crawler.settings[
        "ROBOTRULES_STORE"
    ]
    if callable(store):
        store = store()
        if store is None:
            raise TypeError("the function in ROBOTRULES_STORE must return the store")
    if isinstance(store, str) and not store:
        return None  # as set by "-s ROBOTRULES_STORE="
    return store
