"""Keep or drop URLs by the stored files of their sites, and count what became of them."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict
from functools import cached_property, lru_cache
from typing import Any, Final, Literal, Self

from .._analysis import crawlers, split_origin
from .._answers import Policy
from .._matching import Agent, refuse_one_url, require_agent
from .._model import Dialect
from .._sites import StoredFiles
from .._store import Store, is_server, store_name
from .._util import excerpt
from ._batches import Options, Totals, judge
from ._origins import ALLOWED, Action, Origins, Settings
from ._results import Counts, FilterVerdict, Rejection

_PICKLE_FORMAT: Final = 2

logger = logging.getLogger("robotrules")

# Dask unpickles a filter anew for each task. These copies share one cache.
_shared_origins: Final[Callable[..., Origins]] = lru_cache(4)(Origins)


class Filter:
    """Tells whether to keep a URL: `keep = Filter("MyBot", "robots.db")`, then `keep(url)`.

    A filter pickles small, and its copies open the files once in each process. The pickle
    is the same in every run until the settings or the stored files change, so it serves as a
    fingerprint. Make a new filter after changing the files.

    agent: the crawler whose permission is needed. A token in the crawler table obeys its
        documented fallback; a tuple of tokens is matched exactly.
    robots: a store, a folder or a zip, or a mapping from file name to body.
    policy: what a stored answer means, as for `Robots`. `Policy(forbidden_blocks=True)` drops
        the URLs of a site that answered 401 or 403.
    dialect: how to read the files; short for `policy=Policy(dialect=...)`.
    missing: "drop", "keep" or "error", for a URL whose site has no stored file or was
        unreachable.
    malformed: the same, for a value that is no URL.
    other_scheme: whether a host's https answer stands in where nothing is stored for its
        http, and the other way round.
    trainable: whether to drop what the agent, or one of `also`, must not train on. Without
        `also`, it means `also="ai-training"` too.
    unstated: with `trainable`, "drop" keeps only what has an explicit yes for the agent.
    also: tokens, or purposes such as "ai-training", whose permission is needed as well.
    """

    def __init__(
        self,
        agent: Agent,
        robots: StoredFiles,
        *,
        policy: Policy | None = None,
        dialect: Dialect | None = None,
        missing: Action = "drop",
        malformed: Action = "drop",
        other_scheme: bool = False,
        trainable: bool = False,
        unstated: Literal["keep", "drop"] = "keep",
        also: str | Iterable[str] = (),
    ) -> None:
        require_agent(agent)
        if crawlers.stands_for_several(agent):
            raise ValueError(
                f"'{excerpt(str(agent))}' is not one crawler; name your own as the agent, "
                "and give other crawlers or a purpose with --also, or also= in Python"
            )
        crawlers.refuse_near_miss(agent)
        if not {missing, malformed} <= {"keep", "drop", "error"}:
            raise ValueError("missing and malformed take keep, drop or error")
        if unstated not in ("keep", "drop"):
            raise ValueError("unstated takes keep or drop")
        if unstated == "drop" and not trainable:
            raise ValueError("dropping what is unstated only applies together with trainable")
        self._settings = Settings(
            agent=agent,
            also=_tokens_for(also, trainable),
            policy=_policy_for(policy, dialect),
            trainable=trainable,
            unstated=unstated,
            missing=missing,
            malformed=malformed,
            other_scheme=other_scheme,
        )
        self._robots = _address_of(robots)
        self._origins = Origins(self._robots, self._settings)
        self._stamp = self._origins.stamp
        self._totals = Totals()
        self._shares_origins = False

    def __call__(self, url: str) -> bool:
        """Tell whether to keep `url`, and count it."""
        origin = self._origins.find(url)
        unmet = origin.first_unmet(url)
        self._totals.notice(origin)
        if unmet is ALLOWED:
            self._totals.counts.allowed += 1
            return True
        self._totals.count(unmet.reason, 1, url)
        return self._settings.keeps(unmet.reason, url)

    def mask(self, urls: Iterable[str]) -> list[bool]:
        """Tell for each of `urls` whether to keep it, and count them. It may be an Arrow column.

        This is faster than a call for each: in any order, one site's URLs are judged together.
        """
        refuse_one_url(urls)
        if isinstance(urls, Mapping) or hasattr(urls, "columns"):
            raise TypeError("mask takes the column of URLs, not the whole table")
        column = urls.to_pylist() if hasattr(urls, "to_pylist") else list(urls)
        kept, _, summary = judge(self._origins, column, Options())
        self._totals.add(summary.totals)
        return kept

    def explain(self, url: str) -> Rejection | None:
        """Return why `url` is dropped, or None if it is kept. This counts nothing."""
        verdict = self.verdict(url)
        return None if verdict.kept else Rejection(url, *verdict[1:])

    def verdict(self, url: str) -> FilterVerdict:
        """Return what becomes of `url` and why, also if it is kept. This counts nothing."""
        origin = self._origins.find(url)
        unmet = origin.first_unmet(url)
        self._totals.notice(origin)
        return origin.verdict(url, unmet, self._settings.keeps(unmet.reason, url))

    @property
    def counts(self) -> Counts:
        """What became of the URLs so far."""
        return self._totals.counts

    @property
    def faulty_files(self) -> dict[str, str]:
        """The files so far that may allow too much: "utf-16", "binary", "html" or "truncated"."""
        return dict(self._totals.faulty_files)

    def warnings(self) -> list[str]:
        """Return what may make the results so far a surprise, one sentence each.

        Like `counts`, these cover what this filter was asked, and not its pickled copies.
        """
        return self._totals.warnings()

    def close(self) -> None:
        """Let go of the stored files. The counts and warnings stay; a later call opens them."""
        origins = self.__dict__.pop("_origins", None)
        if origins and not self._shares_origins:
            origins.sites.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Filter for {self._settings.agent!r} by {store_name(self._robots)}>"

    def __getstate__(self) -> dict[str, object]:
        return {
            "format": _PICKLE_FORMAT,
            "robots": self._robots,
            "stamp": self._stamp,
            "settings": asdict(self._settings),
            "on_reject": None,  # the format has this key
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._settings = _settings_in(state)
        self._robots = state["robots"]
        self._stamp = state["stamp"]
        if state["format"] == 1:
            self._stamp += " unchecked"  # so that this copy looks for damage in the store
        if state["on_reject"]:
            logger.warning("the on_reject of a pickled Filter is not called; use Filter.explain")
        self._totals = Totals()
        self._shares_origins = isinstance(self._robots, str) and not is_server(self._robots)

    @cached_property
    def _origins(self) -> Origins:
        """A copy opens the files at its first use: a scheduler may have no access to them."""
        open_origins = _shared_origins if self._shares_origins else Origins
        return open_origins(self._robots, self._settings, self._stamp)


def parts_of(keep: Filter) -> tuple[Origins, Totals]:
    """Return what `filter_table` and `filter_shards` need of a filter."""
    if not isinstance(keep, Filter):
        raise TypeError(f"keep must be a Filter, not {type(keep).__name__}")
    return keep._origins, keep._totals


def filter_urls(
    urls: Iterable[str], agent: Agent, robots: StoredFiles, **options: Any
) -> Iterator[str]:
    """Yield those of `urls` that `Filter(agent, robots, **options)` keeps, in order.

    At the end, its warnings and the number of URLs that it could not judge are logged.
    """
    refuse_one_url(urls)
    return _kept_urls(urls, Filter(agent, robots, **options))


def host_of(url: str) -> str | None:
    """Return the host of `url` as stored files spell it, or None if the URL is malformed."""
    try:
        return split_origin(url)[1] if isinstance(url, str) else None
    except ValueError:
        return None


def _kept_urls(urls: Iterable[str], keep: Filter) -> Iterator[str]:
    with keep:
        yield from filter(keep, urls)
    for warning in keep.warnings():
        logger.warning("%s", warning)
    missing, malformed = keep.counts.missing + keep.counts.unreachable, keep.counts.malformed
    if missing or malformed:
        logger.warning("%d URLs had no stored robots.txt; %d were malformed", missing, malformed)


def _tokens_for(also: str | Iterable[str], trainable: bool) -> tuple[str, ...]:
    names = crawlers.split_agents(*([also] if isinstance(also, str) else also))
    if trainable and not names:  # most owners refuse training by barring these crawlers
        names = ["ai-training"]
    return tuple(dict.fromkeys(c.token for name in names for c in crawlers.select(name)))


def _policy_for(policy: Policy | None, dialect: Dialect | None) -> Policy:
    if policy is None:
        return Policy() if dialect is None else Policy(dialect=dialect)
    if not isinstance(policy, Policy):
        raise TypeError(f"policy must be a Policy, not {type(policy).__name__}")
    if dialect not in (None, policy.dialect):
        raise ValueError("dialect differs from that of policy; pass Policy(dialect=...) alone")
    return policy


def _address_of(robots: StoredFiles) -> StoredFiles:
    """Return an absolute path for files on disk, so that it holds in another process too."""
    if isinstance(robots, Store):
        robots = robots.path
    if isinstance(robots, str | os.PathLike) and not is_server(robots):
        if not os.fspath(robots):  # abspath would make it the current folder
            raise ValueError("the path of the stored robots.txt files is empty")
        return os.path.abspath(robots)
    return robots


def _settings_in(state: dict[str, Any]) -> Settings:
    """Read the settings of a pickled filter, of any format so far."""
    if state["format"] == 1:
        criteria = state["criteria"]
        return Settings(
            agent=criteria["agent"],
            also=criteria["also"],
            policy=Policy(dialect=criteria["dialect"]),
            trainable=criteria["trainable"],
            unstated="drop" if criteria["needs_explicit_yes"] else "keep",
            missing=state["missing"],
            malformed=state["malformed"],
            other_scheme=False,
        )
    if state["format"] == 2:
        fields = state["settings"]
        return Settings(**fields | {"policy": Policy(**fields["policy"])})
    raise ValueError(f"cannot read a Filter of format {state['format']}; upgrade robotrules")
