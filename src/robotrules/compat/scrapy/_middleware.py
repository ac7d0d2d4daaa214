"""The downloader middleware that takes the place of Scrapy's `RobotsTxtMiddleware`."""

import logging
import math
import time
from functools import partial
from typing import Any, Final, Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider, IgnoreRequest, NotConfigured
from scrapy.extensions.httpcache import DummyPolicy
from scrapy.utils.httpobj import urlparse_cached
from scrapy.utils.misc import load_object

from ..._analysis import origin_of
from ..._answers import MAX_ORIGINS, Outcome, Policy
from ..._model import Reason
from ..._pace import MAX_DELAY, TooSoon, Turns
from ..._util import BoundedCache, excerpt
from ._addresses import NAMED_BY, SitemapMiddleware, check_host
from ._download import PROGRESS, ScrapyClient
from ._engine import ENGINE_NAMES, is_closing, require_names, sleep
from ._pacer import Pacer
from ._parser import as_text, bot_of
from ._robots import RobotsCache
from ._throttle import Postponed, Throttle, rescheduled, web_origin

_OUTAGE_WAIT: Final = 300.0
# For each stat of dropped requests, the message that their errbacks get.
_DROPS: Final = {
    "forbidden": "Forbidden by robots.txt",
    "unreachable": "robots.txt is unreachable",
    "too_soon": "The next turn is past ROBOTRULES_MAX_DELAY",
    "private_address": "A public site leads to a private address",
}

logger = logging.getLogger("robotrules.compat.scrapy")


class RobotsMiddleware:
    """Drops the requests of `crawler` that robots.txt bars, and paces the others.

    docs/scrapy.md lists its settings. A subclass may replace these attributes:

    policy: how to read what a site answers for its robots.txt.
    max_delay: the default of ROBOTRULES_MAX_DELAY.
    route_meta: the keys of a page's `meta` that its request for robots.txt takes over.
    """

    policy = Policy()
    max_delay = MAX_DELAY
    route_meta: tuple[str, ...] = ("proxy", "bindaddress", "download_timeout")
    _clock = staticmethod(time.time)

    def __init__(self, crawler: Crawler) -> None:
        settings = crawler.settings
        if not settings.getbool("ROBOTSTXT_OBEY"):
            raise NotConfigured
        self.crawler = crawler
        # The HTTP cache then answers or drops each request, so that no network is needed.
        self._is_replay = (
            settings.getbool("HTTPCACHE_ENABLED")
            and settings.getbool("HTTPCACHE_IGNORE_MISSING")
            and load_object(settings["HTTPCACHE_POLICY"]) is DummyPolicy
        )
        self._outage_wait = settings.getfloat("ROBOTRULES_OUTAGE_WAIT", _OUTAGE_WAIT)
        if not 0 <= self._outage_wait < math.inf:
            raise ValueError("ROBOTRULES_OUTAGE_WAIT must be 0 seconds or more, and finite")
        max_delay = settings.getfloat("ROBOTRULES_MAX_DELAY", self.max_delay)
        if not max_delay >= 0:
            raise ValueError("ROBOTRULES_MAX_DELAY must be 0 seconds or more")
        self._allow_private = settings.getbool("ROBOTRULES_ALLOW_PRIVATE")
        # Scrapy makes the spider middlewares after this one, and has not frozen their table.
        settings["SPIDER_MIDDLEWARES"][SitemapMiddleware] = 10
        self._give_up_at: BoundedCache[float] = BoundedCache(MAX_ORIGINS, max_bytes=0)
        self._may_lead: BoundedCache[bool] = BoundedCache(MAX_ORIGINS, max_bytes=0)
        self._warned: BoundedCache[bool] = BoundedCache(MAX_ORIGINS, max_bytes=0)
        self._unsupported: RuntimeError | None = None
        client = ScrapyClient(crawler, self.policy.read_limit, self.route_meta)
        self._robots = RobotsCache(crawler, client, self.policy, self._clock)
        share_pace = settings.getbool("ROBOTRULES_SHARE_PACE", True)
        self._turns = Turns(self._robots.memory.store if share_pace else None, max_delay=max_delay)
        self._throttle = Throttle(crawler)
        self._pacer = Pacer(self._turns, self._throttle, self._robots.in_thread)
        crawler.signals.connect(self._install, signals.spider_opened)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        """Make the middleware for `crawler`. Scrapy calls this."""
        return cls(crawler)

    async def process_request(self, request: Request) -> None:
        """Raise `IgnoreRequest` unless `request` may be sent.

        A fault on our side, such as a dead proxy or a failing store, is raised as it is.
        """
        if self._unsupported:
            raise IgnoreRequest(str(self._unsupported))
        if PROGRESS in request.meta:
            return
        if self._is_replay and not request.meta.get("dont_cache"):
            return  # it cannot reach the site
        await self._check_address(request)
        # Scrapy picks the download handler by this reading of the scheme.
        if urlparse_cached(request).scheme not in ("http", "https"):
            return
        try:
            origin = origin_of(request.url)
        except ValueError as error:
            raise self._drop(request, "forbidden", error) from None
        if request.meta.get("dont_obey_robotstxt"):
            known = self._robots.memory.fresh(origin)
            outcome = known.outcome if known else None
        else:
            outcome = await self._outcome_after_outage(request, origin)
            self._check_rules(request, outcome)
        delay = self._turns.delay(bot_of(outcome.rules, self._agent(request))) if outcome else 0.0
        self._pacer.expect(request, origin, delay)

    def _install(self) -> None:
        """Put the pacer after the last middleware, and around each download."""
        try:
            require_names(self.crawler.engine, *ENGINE_NAMES)
        except RuntimeError as error:
            logger.error("%s", error)
            self._unsupported = error  # not every release of Scrapy heeds the next line
            raise CloseSpider("robotrules_unsupported") from None
        downloader: Any = self.crawler.engine.downloader
        handlers, methods = downloader.handlers, downloader.middleware.methods
        handlers.download_request_async = partial(self._pacer.send, handlers.download_request_async)
        methods["process_request"].append(self._pacer.process_request)
        methods["process_exception"].appendleft(self._process_exception)

    def _process_exception(self, request: Request, exception: Exception) -> Request | None:
        """Handle our own exceptions before another middleware can take them for failures."""
        if isinstance(exception, TooSoon):
            raise self._drop(request, "too_soon", f"it is in {exception.seconds:.0f} s")
        return rescheduled(request) if isinstance(exception, Postponed) else None

    async def _check_address(self, request: Request) -> None:
        named_by = request.meta.get(NAMED_BY)
        if not named_by or self._allow_private:
            return
        try:
            origin = origin_of(request.url)  # this refuses a file: URL
            if not self._may_lead.get(f"{named_by} {origin}"):
                await check_host(origin, named_by)
                self._may_lead.put(f"{named_by} {origin}", True, size=0)
        except (ConnectionError, ValueError) as error:
            raise self._drop(request, "private_address", error) from None

    def _check_rules(self, request: Request, outcome: Outcome) -> None:
        agent = self._agent(request)
        try:
            if outcome.can_fetch(agent, request.url):
                return
        except ValueError as error:  # the URL is too long
            raise self._drop(request, "forbidden", error) from None
        stat = "unreachable" if outcome.reason is Reason.UNREACHABLE else "forbidden"
        raise self._drop(request, stat, outcome.decide(agent, request.url))

    async def _outcome_after_outage(self, request: Request, origin: str) -> Outcome:
        """Return what to obey. The request waits while robots.txt may soon come back."""
        while True:
            outcome = await self._robots.outcome(origin, request)
            if outcome.reason is not Reason.UNREACHABLE:
                self._give_up_at.discard(origin)
                return outcome
            if outcome.status is None and not self._throttle.can_postpone(request):
                return outcome  # hosts that are gone for good would fill the downloader
            wait = max(0.0, outcome.expires - self._clock())
            if not self._is_worth_waiting(origin, wait):
                return outcome
            self._throttle.postpone(request, origin, wait)
            if is_closing(self.crawler):
                return outcome
            await sleep(min(wait, 1.0))

    def _is_worth_waiting(self, origin: str, seconds: float) -> bool:
        """Tell whether a try in `seconds` is soon enough, counting from the first to wait."""
        now = time.monotonic()
        deadline = self._give_up_at.get(origin)
        if deadline is None:
            deadline = now + self._outage_wait
            self._give_up_at.put(origin, deadline, size=0)
            if seconds < self._outage_wait:
                message = "the requests for %s wait for up to %g s (ROBOTRULES_OUTAGE_WAIT)"
                logger.warning(message, origin, self._outage_wait)
        return now + seconds < deadline

    def _agent(self, request: Request) -> str:
        settings = self.crawler.settings
        agent = settings["ROBOTSTXT_USER_AGENT"] or request.headers.get("User-Agent")
        return as_text(agent or settings["USER_AGENT"] or "")

    def _drop(self, request: Request, stat: str, why: object) -> IgnoreRequest:
        """Count and log a request. Unless a rule bars it, warn once for its origin."""
        message, extra = _DROPS[stat], {"spider": self.crawler.spider}
        origin = web_origin(request.url) or "URLs of other kinds"
        logger.debug("%s: %s: %s", message, excerpt(str(request), 300), why, extra=extra)
        if stat != "forbidden" and not self._warned.get(f"{stat} {origin}"):
            self._warned.put(f"{stat} {origin}", True, size=0)
            logger.warning("dropping requests for %s. %s: %s", origin, message, why, extra=extra)
        self.crawler.stats.inc_value(f"robotstxt/{stat}")
        return IgnoreRequest(message)
