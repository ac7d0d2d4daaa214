"""The robots.txt of each origin: from memory, from the store, or through Scrapy's downloader."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Final

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.utils.defer import maybe_deferred_to_future
from twisted.internet.defer import Deferred

from ..._answers import (
    MAX_MEMORY,
    MAX_ORIGINS,
    Known,
    Memory,
    OriginRecord,
    Outcome,
    Policy,
    Response,
    is_current,
    updated_record,
    usable_copy,
)
from ..._http import LocalError, PageRequest, Transfer, describe, joined_headers, log_fetch
from ..._matching import ROBOTS_TXT
from ._download import ScrapyClient, header_lines
from ._engine import Result, result_of
from ._parser import RobotParser

_THREADS: Final = 4

logger = logging.getLogger("robotrules")


class RobotsCache:
    def __init__(
        self, crawler: Crawler, client: ScrapyClient, policy: Policy, clock: Callable[[], float]
    ) -> None:
        store = crawler.settings["ROBOTRULES_STORE"]
        # Scrapy copies its settings, so a live object comes by a function.
        if callable(store) and (store := store()) is None:
            raise TypeError("the function in ROBOTRULES_STORE must return the store")
        if isinstance(store, str):
            store = store or None  # "-s ROBOTRULES_STORE=" turns it off
        # The agent is not used: each request names its own.
        self.memory = Memory("scrapy", policy, clock, store, MAX_ORIGINS, MAX_MEMORY)
        self._crawler = crawler
        self._client = client
        self._policy = policy
        self._clock = clock
        self._waiting: dict[str, list[Deferred[None]]] = {}
        # Scrapy's own threads look up names. A slow store must not delay those.
        self._threads = ThreadPoolExecutor(_THREADS, "robotrules store")
        crawler.signals.connect(self._close, signals.engine_stopped)

    async def outcome(self, origin: str, page: Request) -> Outcome:
        """Return what to obey at `origin`. Requests that ask at once share one fetch."""
        while origin in self._waiting:
            waiter: Deferred[None] = Deferred()
            self._waiting[origin].append(waiter)
            await maybe_deferred_to_future(waiter)
        if known := self.memory.fresh(origin):
            return known.outcome
        self._waiting[origin] = []
        try:
            outcome = (await self._refresh(origin, page)).outcome
            signal = getattr(signals, "robots_parsed", None)  # new in Scrapy 2.18
            if signal and (outcome.status is not None or outcome.reason is None):
                await self._crawler.signals.send_catch_log_async(
                    signal=signal, robotparser=RobotParser(outcome.rules), request=page
                )
            return outcome
        finally:
            for waiter in self._waiting.pop(origin):
                waiter.callback(None)

    async def in_thread(self, work: Callable[..., Result], *arguments: object) -> Result:
        """Keep the store and the parsing off the reactor."""
        return await result_of(self._threads.submit(work, *arguments))

    async def _refresh(self, origin: str, page: Request) -> Known:
        record = await self.in_thread(self.memory.recall, origin)
        if not (record and is_current(record, self._clock())):
            try:
                response = await self._fetch(origin + ROBOTS_TXT, record, page)
                return await self.in_thread(self.memory.learn, origin, record, response)
            except IgnoreRequest as refusal:
                # This is a failure for our crawl alone, so the store does not learn of it.
                error = f"another middleware dropped the request ({describe(refusal)})"
                logger.warning("%s%s: %s", origin, ROBOTS_TXT, error)
                response = Response(status=None, fetched=self._clock(), error=error)
                record = updated_record(self._policy, record, response)
        return await self.in_thread(self.memory.keep, origin, record)

    async def _fetch(self, url: str, previous: OriginRecord | None, page: Request) -> Response:
        settings, count = self._crawler.settings, self._crawler.stats.inc_value
        transfer = Transfer(
            url,
            "",  # the page or Scrapy sets the User-Agent
            self._policy,
            settings.getfloat("DOWNLOAD_TIMEOUT"),
            copy=usable_copy(self._policy, previous),
            page=PageRequest(page.url, joined_headers(header_lines(page))),
            allow_private=settings.getbool("ROBOTRULES_ALLOW_PRIVATE"),
        )
        count("robotstxt/request_count")
        try:
            await transfer.run(partial(self._client.hop, page), may_follow=lambda _: True)
        except (IgnoreRequest, LocalError):
            raise
        except Exception as error:
            count(f"robotstxt/exception_count/{type(error)}")
            response = transfer.failure(error, self._clock())
        else:
            response = transfer.response(self._clock())
            count("robotstxt/response_count")
            count(f"robotstxt/response_status_count/{response.status}")
        log_fetch(url, response)
        return response

    async def _close(self) -> None:
        await self.in_thread(self.memory.close)
        self._threads.shutdown(wait=False)
