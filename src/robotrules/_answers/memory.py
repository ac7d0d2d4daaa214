"""What is known of each origin: in memory, and in the store if there is one."""

import logging
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Final

from .._analysis import origin_of
from .._matching import ROBOTS_TXT, Agent, Matcher, agent_for, cut_origin
from .._model import Reason
from .._ruleset import memory_bound
from .._store import SharedStore, StoreSource, open_store
from .._util import BoundedCache
from .history import forget_record, load_record
from .policy import Outcome, Policy, outcome_of, problem_of, updated_record
from .record import OriginRecord, is_current, save_record
from .response import Response, is_clear, is_file

MAX_ORIGINS: Final = 10_000
MAX_MEMORY: Final = 128 * 1024 * 1024
_RECORD_BYTES: Final = 2000  # a record's objects, without their text

logger = logging.getLogger("robotrules")


@dataclass(frozen=True, slots=True)
class Known:
    """An origin's record, what it means, and the rules of our agent."""

    record: OriginRecord
    outcome: Outcome
    bot: Matcher


class Memory:
    """`fresh` does no I/O. The other methods may block on the store."""

    def __init__(
        self,
        agent: Agent,
        policy: Policy,
        clock: Callable[[], float],
        store: StoreSource | None,
        max_origins: int,
        max_memory: int,
    ) -> None:
        if max_origins < 1:
            raise ValueError(f"max_origins must be at least 1, not {max_origins}")
        if max_memory < 1:
            raise ValueError(f"max_memory must be at least 1 byte, not {max_memory}")
        self._agent = agent_for(agent, policy.dialect)
        self._policy = policy
        self._clock = clock
        self._cache: BoundedCache[Known] = BoundedCache(max_origins, max_memory)
        self.store = None if store is None else open_store(store)
        self._owns_store = self.store is not store

    def fresh(self, url: str) -> Known | None:
        """Return what memory holds for a URL's origin, unless it has expired."""
        # Most URLs spell their origin as the cache does, and need no parsing.
        known = None
        if isinstance(url, str):  # for any other type, origin_of raises a clear error
            known = self._cache.get(cut_origin(url))
        known = known or self._cache.get(origin_of(url))
        if known is None:
            return None
        record, now = known.record, self._clock()
        if now < record.expires and (not record.failures or is_current(record, now)):
            return known
        return None

    def recall(self, origin: str) -> OriginRecord | None:
        """Return the origin's newest record, fresh or not. Another worker may have made it.

        If our own fetch would have gone further than that worker's, the record has expired.
        """
        known = self._cache.get(origin)
        stored = None if self.store is None else load_record(self.store, origin, self._policy)
        records = filter(None, [stored, known.record if known else None])
        return max(records, key=lambda record: record.latest.fetched, default=None)

    def keep(self, origin: str, record: OriginRecord) -> Known:
        """Parse a record and hold it in memory."""
        outcome = outcome_of(self._policy, record)
        known = Known(record, outcome, outcome.rules.for_agent(self._agent))
        self._cache.put(origin, known, _size(known))
        return known

    def learn(self, origin: str, previous: OriginRecord | None, response: Response) -> Known:
        """Take in the result of a fetch that began when `previous` was the newest record."""
        start = origin + ROBOTS_TXT
        record = updated_record(self._policy, previous, response, start=start)
        if self.store is not None:
            if not is_clear(record.latest):
                # Another worker may have stored a copy meanwhile, which must not be lost.
                previous = self.recall(origin) or previous
                record = updated_record(self._policy, previous, response, start=start)
            save_record(self.store, origin, record)
        known = self.keep(origin, record)
        _log_fall_back(origin, known.outcome)
        return known

    def forget(self, origin: str) -> None:
        if self.store is not None:
            forget_record(self.store, origin)
        self._cache.discard(origin)

    def close(self) -> None:
        self._cache.clear()
        if self._owns_store and isinstance(self.store, SharedStore):
            self.store.close()


def _size(known: Known) -> int:
    """Return an upper estimate of the bytes that an origin holds once its rules are in use."""
    size = _RECORD_BYTES + memory_bound(known.outcome.rules)
    for response in filter(None, [known.record.latest, known.record.fallback]):
        texts = [*response.headers.values(), *response.redirects]
        size += len(response.body) + sum(map(sys.getsizeof, texts))
    return size


def _log_fall_back(origin: str, outcome: Outcome) -> None:
    if outcome.reason is None:
        effect = "the last good copy applies"
    elif outcome.reason is Reason.NO_FILE:
        effect = "everything is allowed"
    else:
        effect = "everything is blocked"
    problem = problem_of(outcome)
    if outcome.failures:
        logger.warning("%s/robots.txt is unreachable (%s), so %s", origin, problem, effect)
    elif outcome.error or (outcome.reason is None and not is_file(outcome.status)):
        logger.warning("%s/robots.txt: %s, so %s", origin, problem, effect)
