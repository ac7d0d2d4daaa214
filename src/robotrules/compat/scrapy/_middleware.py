"""The downloader middleware that takes the place of Scrapy's `RobotsTxtMiddleware`."""

import logging
import math
import time
from typing import Final, Self

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider, IgnoreRequest, NotConfigured
from scrapy.extensions.httpcache import DummyPolicy
from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object

from ..._analysis import origin_of
from ..._answers import MAX_ORIGINS
from ..._model import Reason
from ..._pace import MAX_DELAY
from ..._util import BoundedCache, excerpt
from ...fetch import Outcome, Policy
from ._download import Downloads, is_for_robots_txt
from ._engine import hook_into, is_closing, sleep
from ._holds import Holds, is_web, web_origin
from ._parser import RobotParser, as_text
from ._robots import ScrapyRobots
from ._sender import Sender

_OUTAGE_WAIT: Final = 300.0

logger = logging.getLogger("robotrules.compat.scrapy")


class _OriginParser(RobotParser):
    """A parser that knows which response its rules came from."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome.rules)
        self.outcome = outcome


class RobotsMiddleware:
    """Drops the requests of `crawler` that robots.txt bars, and paces the others.

    It reads the settings ROBOTSTXT_OBEY, ROBOTSTXT_USER_AGENT, ROBOTRULES_STORE,
    ROBOTRULES_SHARE_PACE and ROBOTRULES_OUTAGE_WAIT. A subclass may replace these attributes:

    policy: how to read what a site answers for its robots.txt.
    max_delay: the longest delay or pause, in seconds, that a site can ask for.
    route_meta: the keys of a page's `meta` that its request for robots.txt takes over.
    clock: returns the seconds since the epoch.
    """

    DOWNLOAD_PRIORITY = 1000
    policy = Policy()
    max_delay = MAX_DELAY
    route_meta: tuple[str, ...] = ("proxy", "bindaddress", "download_timeout")
    clock = staticmethod(time.time)

    def __init__(self, crawler: Crawler) -> None:
        if not crawler.settings.getbool("ROBOTSTXT_OBEY"):
            raise NotConfigured
        self.crawler = crawler
        self._agent: str | None = crawler.settings["ROBOTSTXT_USER_AGENT"]
        self._default_agent: str = crawler.settings["USER_AGENT"] or ""
        self._is_replay = _is_replay(crawler.settings)
        self._outage_wait = crawler.settings.getfloat("ROBOTRULES_OUTAGE_WAIT", _OUTAGE_WAIT)
        if not 0 <= self._outage_wait < math.inf:
            raise ValueError("ROBOTRULES_OUTAGE_WAIT must be 0 seconds or more, and finite")
        self._give_up_at: BoundedCache[float] = BoundedCache(MAX_ORIGINS, max_bytes=0)
        self._unfit: RuntimeError | None = None
        downloads = Downloads(
            crawler,
            priority=self.DOWNLOAD_PRIORITY,
            read_limit=self.policy.read_limit,
            route_meta=self.route_meta,
        )
        self._robots = ScrapyRobots(
            crawler, downloads, policy=self.policy, max_delay=self.max_delay, clock=self.clock
        )
        self.holds = Holds(crawler)
        self._sender = Sender(self._robots, self.holds)
        crawler.signals.connect(self._start, signals.spider_opened)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        """Make the middleware for `crawler`. Scrapy calls this."""
        return cls(crawler)

    async def process_request(self, request: Request) -> None:
        """Raise `IgnoreRequest` unless `request` may be sent.

        A fault on our side, such as a dead proxy or a failing store, is raised as it is.
        """
        if self._unfit:
            raise IgnoreRequest(str(self._unfit))
        if not is_web(request) or is_for_robots_txt(request):
            return
        if self._is_replay and not request.meta.get("dont_cache"):
            return  # it cannot reach the site
        if request.meta.get("dont_obey_robotstxt"):
            origin = web_origin(request)
            if origin:
                self._pace(request, origin, self._robots.outcome_at_hand(origin))
            return
        try:
            origin = origin_of(request.url)
        except ValueError as error:
            raise self._forbidden(request, str(error)) from None
        outcome = await self._outcome_after_outage(origin, request)
        self._pace(request, origin, outcome)
        self.process_request_2(_OriginParser(outcome), request)

    def process_request_2(self, rp: RobotParser, request: Request) -> None:
        """Raise `IgnoreRequest` if `rp`, the parsed robots.txt, bars `request`.

        Subclasses of Scrapy's middleware override the method of this name.
        """
        agent = self._agent_of(request)
        if rp.allowed(request.url, agent):
            return
        outcome = getattr(rp, "outcome", None)
        try:
            decision = (outcome or rp.rules).decide(agent, request.url)
        except ValueError as error:  # the URL is too long
            raise self._forbidden(request, str(error)) from None
        if decision.reason is Reason.UNREACHABLE:
            raise self._drop(request, "unreachable", "robots.txt is unreachable", str(decision))
        raise self._forbidden(request, str(decision))

    def _start(self) -> None:
        try:
            hook_into(self.crawler, self._sender.send, self.holds.process_exception)
        except RuntimeError as error:
            logger.error("%s", error)
            self._unfit = error  # not every release of Scrapy heeds the next line
            raise CloseSpider("robotrules_unsupported") from None

    def _pace(self, request: Request, origin: str, outcome: Outcome | None) -> None:
        interval = 0.0
        if outcome:
            interval = self._robots.turns.interval(outcome.rules.for_agent(self._agent_of(request)))
        self._sender.expect(request, origin, interval)

    async def _outcome_after_outage(self, origin: str, request: Request) -> Outcome:
        """Return what to obey. Hold the request while robots.txt may soon come back."""
        while True:
            outcome = await self._robots.outcome(origin, request)
            if outcome.reason is not Reason.UNREACHABLE:
                self._give_up_at.discard(origin)
                return outcome
            if outcome.status is None and not self.holds.can_postpone(request):
                return outcome  # hosts that are gone for good would fill the downloader
            wait = max(0.0, outcome.expires - self.clock())
            if not self._is_worth_waiting(origin, wait):
                return outcome
            self.holds.postpone(request, origin, wait)
            if is_closing(self.crawler):
                return outcome
            await sleep(min(wait, 1.0))

    def _is_worth_waiting(self, origin: str, seconds: float) -> bool:
        """Tell whether a try in `seconds` is soon enough, counting from the first request held."""
        now = time.monotonic()
        deadline = self._give_up_at.get(origin)
        if deadline is None:
            deadline = now + self._outage_wait
            self._give_up_at.put(origin, deadline, size=0)
            if seconds < self._outage_wait:
                message = "holding the requests for %s for up to %g s (ROBOTRULES_OUTAGE_WAIT)"
                logger.warning(message, origin, self._outage_wait)
        return now + seconds < deadline

    def _agent_of(self, request: Request) -> str:
        return as_text(self._agent or request.headers.get(b"User-Agent") or self._default_agent)

    def _forbidden(self, request: Request, why: str) -> IgnoreRequest:
        return self._drop(request, "forbidden", "Forbidden by robots.txt", why)

    def _drop(self, request: Request, stat: str, message: str, why: str) -> IgnoreRequest:
        extra = {"spider": self.crawler.spider}
        logger.debug("%s: %s: %s", message, excerpt(str(request), 300), why, extra=extra)
        self.crawler.stats.inc_value(f"robotstxt/{stat}")
        return IgnoreRequest(message)


def _is_replay(settings: BaseSettings) -> bool:
    """Tell whether the HTTP cache answers or drops each request, so that no network is needed."""
    return (
        settings.getbool("HTTPCACHE_ENABLED")
        and settings.getbool("HTTPCACHE_IGNORE_MISSING")
        and load_object(settings["HTTPCACHE_POLICY"]) is DummyPolicy
    )
