"""The settings of `Robots`, `AsyncRobots` and the Scrapy middleware, and when a fetch is due."""

import logging
import math
import os
import time
from collections.abc import Awaitable, Callable
from typing import Any
from weakref import WeakSet

from .._answers import (
    MAX_MEMORY,
    MAX_ORIGINS,
    Known,
    Memory,
    OriginRecord,
    Policy,
    Response,
    is_current,
)
from .._http import PageRequest, Transfer, choose_user_agent, require_timeout
from .._matching import ROBOTS_TXT, Agent, require_agent
from .._pace import MAX_DELAY, Turns
from .._store import StoreSource

logger = logging.getLogger("robotrules")


class BaseRobots:
    def __init__(
        self,
        agent: Agent,
        *,
        user_agent: str | None = None,
        client: object = None,
        store: StoreSource | None = None,
        policy: Policy | None = None,
        timeout: float = 10.0,
        allow_redirect: Callable[[str], bool | Awaitable[bool]] | None = None,
        max_origins: int = MAX_ORIGINS,
        max_memory: int = MAX_MEMORY,
        min_delay: float = 0.0,
        max_delay: float = MAX_DELAY,
        max_wait: float | None = None,
        share_pace: bool = True,
        clock: Callable[[], float] = time.time,
        sleep: Callable[[float], Any] | None = None,
    ) -> None:
        """Take the settings, which are the same for `Robots` and `AsyncRobots`.

        Args:
            agent: The crawler's name, as for `RuleSet.for_agent`.
            user_agent: The User-Agent header sent for robots.txt and sitemaps. By default it is
                the one that you gave a guarded request, or else the agent.
            client: The client to fetch with, for its proxies and certificates: an `httpx.Client`
                or a `requests.Session`; for `AsyncRobots`, an `httpx.AsyncClient` or an
                `aiohttp.ClientSession`. httpx2 works as httpx does. It is never closed for you.
            store: Where to keep what is fetched, for later runs and other workers: the path of
                an SQLite file, a redis:// URL, or a blocking mapping from `str` to `bytes`.
            policy: What the responses mean. By default, `Policy()`.
            timeout: The seconds for a whole fetch, redirects and body included.
            allow_redirect: Called with the target of each redirect of robots.txt. If it returns
                false, the site has no file and everything is allowed. For `AsyncRobots` it may
                be async.
            max_origins: How many origins to hold in memory.
            max_memory: How many bytes to hold in memory, counting rules as compiled.
            min_delay: The fewest seconds between two requests to an origin, whatever it asks for.
            max_delay: The longest delay or pause, in seconds, that an origin can ask for.
            max_wait: The most seconds to wait for a turn. One that is further away raises
                `TooSoon` at once. By default there is no limit.
            share_pace: Whether to share turns and pauses with the other users of an SQLite or
                Redis store.
            clock: A stand-in for `time.time`.
            sleep: A stand-in for `time.sleep`, or for `asyncio.sleep`.
        """
        self._settings = {name: value for name, value in locals().items() if name != "self"}
        require_agent(agent)
        require_timeout(timeout)
        if not max_delay >= 0:
            raise ValueError(f"max_delay must be 0 seconds or more, not {max_delay}")
        require_seconds("min_delay", min_delay)
        if max_wait is not None and not max_wait >= 0:
            raise ValueError(f"max_wait must be 0 seconds or more, or None, not {max_wait}")
        if not isinstance(policy, Policy | None):
            raise TypeError(f"policy must be a Policy, not {type(policy).__name__}")
        self._agent = agent
        self._user_agent = choose_user_agent(agent, user_agent)
        self._client = client
        self._policy = policy or Policy()
        self._timeout = timeout
        self._allow_redirect = allow_redirect
        self._max_wait = math.inf if max_wait is None else max_wait
        self._clock = clock
        self._sleep = sleep
        self._set_up()
        self._memory = Memory(agent, self._policy, clock, store, max_origins, max_memory)
        shared = self._memory.store if share_pace else None
        self._turns = Turns(shared, min_delay=min_delay, max_delay=max_delay, clock=clock)
        self._reset()
        _instances.add(self)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the settings. What was fetched, and the pace, go only by a store."""
        return self._settings

    def __setstate__(self, settings: dict[str, Any]) -> None:
        BaseRobots.__init__(self, **settings)

    def _set_up(self) -> None:
        """Check and take the settings that are for threads or for asyncio, before a store opens."""

    def _reset(self) -> None:
        """Make the locks and queues. A child process has not the threads that held the old."""
        self._turns.after_fork()

    def _recall(self, origin: str) -> Known | OriginRecord | None:
        """Return the origin's rules if no fetch is due, else its last record. This may block."""
        record = self._memory.recall(origin)
        if record and is_current(record, self._clock()) and self._suffices(origin, record):
            return self._memory.keep(origin, record)
        return record

    def _suffices(self, origin: str, record: OriginRecord) -> bool:
        """Tell whether our own fetch would have gone no further than the one recorded.

        A worker with a lower size limit, or stricter about redirects, may share the store.
        """
        latest = record.latest
        if record.failures:
            return True
        if self._is_cut_early(latest):
            return False
        if latest.status is None or self._allow_redirect is not None:
            return True
        urls = [origin + ROBOTS_TXT, *latest.redirects]
        return self._policy.redirect(urls, latest.status, latest.headers) is None

    def _is_cut_early(self, response: Response) -> bool:
        return response.cut and len(response.body) < self._policy.read_limit

    def _transfer(
        self, url: str, previous: OriginRecord | None, page: PageRequest | None = None
    ) -> Transfer:
        copy = None
        if previous and previous.copy and not self._is_cut_early(previous.copy):
            copy = previous.copy
        user_agent = self._user_agent
        if page and self._settings["user_agent"] is None:
            user_agent = page.user_agent() or user_agent
        return Transfer(url, user_agent, self._policy, self._timeout, copy, page)

    @staticmethod
    def _all_after_fork() -> None:
        for robots in _instances:
            robots._reset()

    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=_all_after_fork)


_instances: WeakSet[BaseRobots] = WeakSet()


def require_seconds(name: str, seconds: float) -> None:
    if not 0 <= seconds < math.inf:
        raise ValueError(f"{name} must be 0 seconds or more and finite, not {seconds}")
