"""The settings of `Robots` and `AsyncRobots`, and what they make of them."""

import math
import os
import time
from collections.abc import Awaitable, Callable
from inspect import iscoroutinefunction
from typing import Any, TypeVar
from weakref import WeakSet

from .._answers import (
    MAX_MEMORY,
    MAX_ORIGINS,
    Known,
    Memory,
    OriginRecord,
    Policy,
    is_current,
)
from .._clients import Client, Guard, GuardedClient, adapt, client_for
from .._http import choose_user_agent, require_timeout
from .._matching import Agent, require_agent
from .._pace import MAX_DELAY, Turns
from .._store import StoreSource

_Client = TypeVar("_Client")


class BaseRobots(Guard):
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
        allow_private: bool = False,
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
            user_agent: The User-Agent header to send. By default it is the one that you gave a
                guarded client or request, or else the agent.
            client: The client that fetches for `can_fetch`, `sitemap_urls` and the like, of a kind
                that `guard` takes. By default it is the one last guarded, while that is open, or
                else a fetcher of our own. It is never closed for you.
            store: Where to keep what is fetched, for later runs and other workers: the path of
                an SQLite file, a redis:// URL, or a blocking mapping from `str` to `bytes`.
            policy: What the responses mean. By default, `Policy()`.
            timeout: The seconds for a whole fetch, redirects and body included.
            allow_redirect: Called with the target of each redirect of robots.txt. If it returns
                false, the fetch has failed. For `AsyncRobots` it may be async.
            allow_private: Whether a public site may lead to a private address, by a redirect of
                its robots.txt or by a sitemap.
            max_origins: How many origins to hold in memory.
            max_memory: How many bytes to hold in memory, counting rules as compiled.
            min_delay: The fewest seconds between two requests to an origin, whatever it asks for.
            max_delay: The longest gap or pause, in seconds, to sit out. If a site asks for more,
                `TooSoon` is raised at once.
            max_wait: The most seconds to wait for a turn, counting the requests ahead. One that
                is further away raises `TooSoon` at once. By default there is no limit.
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
        if not self._is_async and any(map(iscoroutinefunction, [allow_redirect, sleep])):
            raise TypeError("Robots takes no async function; use AsyncRobots")
        self._policy = policy or Policy()
        self._agent = agent
        self._user_agent = choose_user_agent(agent, user_agent)
        self._client = client_for(client, self._is_async)
        self._guarded: GuardedClient | None = None
        self._timeout = timeout
        self._may_follow = allow_redirect or (lambda _: True)
        self._allow_private = allow_private
        self._max_wait = math.inf if max_wait is None else max_wait
        self._clock = clock
        self._sleep = sleep
        self._memory = Memory(self._agent, self._policy, clock, store, max_origins, max_memory)
        shared = self._memory.store if share_pace else None
        self._turns = Turns(shared, min_delay=min_delay, max_delay=max_delay, clock=clock)
        self._reset()
        _instances.add(self)

    def guard(self, client: _Client) -> _Client:
        """Make `client` obey robots.txt, and return it.

        From now on each request and each redirect waits for its turn, or raises `Blocked` or
        `TooSoon`. robots.txt is fetched through the client, as the page would be. An earlier guard
        on the client is replaced.

        `Robots` takes an `httpx.Client` or a `requests.Session`. `AsyncRobots` takes an
        `httpx.AsyncClient` or an `aiohttp.ClientSession`, with no `await`. httpx2 works as httpx.
        """
        self._guarded = adapt(client, self._is_async)
        self._guarded.install(self)
        return client

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the settings. What was fetched, and the pace, go only by a store."""
        return self._settings

    def __setstate__(self, settings: dict[str, Any]) -> None:
        BaseRobots.__init__(self, **settings)

    def _default_client(self) -> Client:
        guarded = self._guarded
        if guarded and self._settings["client"] is None and not guarded.is_closed():
            return guarded
        return self._client

    def _reset(self) -> None:
        """Make the locks and queues. A child process has not the threads that held the old."""
        self._turns.after_fork()

    def _recall(self, origin: str) -> Known | OriginRecord | None:
        """Return the origin's rules if no fetch is due, else its last record. This may block."""
        record = self._memory.recall(origin)
        if record and is_current(record, self._clock()):
            return self._memory.keep(origin, record)
        return record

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
