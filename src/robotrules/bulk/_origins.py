"""What the stored files say about URLs. Nothing here counts or writes.

Each origin's file becomes a list of conditions, such as "MyBot may fetch it" and "GPTBot may
train on it". A `Site` answers each of them. A URL's reason is the first that it does not meet.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import filterfalse
from typing import Final, Literal, NamedTuple

from .._analysis import Fault, Site, diagnose, origin_of, split_origin
from .._answers import Outcome, Policy
from .._matching import MAX_URL, SURELY_SHORT, Agent, cut_origin
from .._model import Reason
from .._parsing import source_lines
from .._ruleset import memory_bound
from .._sites import StoredFiles, open_sites
from .._store import is_server
from .._util import BoundedCache, encode, excerpt, has_controls, has_stray_bytes
from ._results import FilterVerdict

Action = Literal["keep", "drop", "error"]

NOT_JUDGED: Final = {
    "missing": "no stored robots.txt for",
    "unreachable": "no stored robots.txt, as the site was unreachable, for",
    "malformed": "not a valid URL:",
}
MAX_ORIGINS: Final = 50_000
MAX_CACHED_BYTES: Final = 128 * 1024 * 1024

# `memory_bound` holds for the worst file, and real ones take a fifth of it or less. Counted in
# full, the cache would hold 1,400 real sites, and shuffled rows would each parse a file.
_OVERESTIMATE: Final = 5
_OTHER_SCHEME: Final = {"http": "https", "https": "http"}


@dataclass(frozen=True, slots=True)
class Settings:
    """The arguments of `Filter` that decide what is kept. `also` holds tokens only."""

    agent: Agent
    also: tuple[str, ...]
    policy: Policy
    trainable: bool
    unstated: Literal["keep", "drop"]
    missing: Action
    malformed: Action
    other_scheme: bool

    def keeps(self, reason: str, url: object) -> bool:
        """Tell whether a URL with that reason is kept. Raise `ValueError` if it is an error."""
        if reason not in NOT_JUDGED:
            return reason == "allowed"
        action = self.malformed if reason == "malformed" else self.missing
        if action == "error":
            raise ValueError(f"{NOT_JUDGED[reason]} {excerpt(str(url))}")
        return action == "keep"


class Condition(NamedTuple):
    """A test that a URL must pass to be allowed. By default every URL fails it."""

    reason: str
    """The field of `Counts` for a URL that does not meet it."""
    is_met: Callable[[str], bool] = lambda url: False
    site: Site | None = None
    agent: str | None = None
    """The crawler of `site`, if it is one of `also`."""


ALLOWED: Final = Condition("allowed")
"""What `first_unmet` returns for a URL that meets every condition."""


@dataclass
class Origin:
    """One origin's stored answer, and the conditions that it sets for a URL, in order."""

    host: str
    conditions: list[Condition]
    outcome: Outcome | None = None
    name: str = ""
    """The name of the stored file."""
    is_stand_in: bool = False
    """Whether the answer is that of the host's other scheme."""
    fault: Fault | None = None
    notes: Sequence[str] = ()
    """Warnings for the user, such as that a crawler obeyed another's group."""

    def first_unmet(self, url: str) -> Condition:
        """Return the condition that stops a URL, or `ALLOWED`."""
        for condition in self.conditions:
            if not condition.is_met(url):
                return condition
        return ALLOWED

    def verdict(self, url: str, unmet: Condition, kept: bool) -> FilterVerdict:
        """Find the line that stops a URL, or that allows it."""
        site = self.conditions[0].site if unmet is ALLOWED else unmet.site
        line = None
        if site and unmet.reason == "untrainable":
            said = site.preferences(url).statements
            line = next((s.line for s in said if s.use == "train" and s.allowed is False), None)
        elif site and (rule := site.decide(url).rule):
            line = rule.line
        text = self._lines[line].strip() if line else None
        return FilterVerdict(kept, unmet.reason, line, text, unmet.agent)

    @cached_property
    def _lines(self) -> list[str]:
        assert self.outcome
        return source_lines(self.outcome.body, self.outcome.rules.dialect, len(self.outcome.body))


def _conditions(own: Site, others: list[Site], settings: Settings) -> Iterator[Condition]:
    is_forbidden = own.response and own.response.reason is Reason.FORBIDDEN
    yield Condition("forbidden" if is_forbidden else "blocked", own.matcher.can_fetch, own)

    # Most tokens of a purpose share a group, and each group is asked once.
    by_group = {own.group: own}
    for site in others:
        if by_group.setdefault(site.group, site) is site and site.group is not None:
            yield Condition("blocked_also", site.matcher.can_fetch, site, str(site.agent))

    if settings.trainable:
        for site in by_group.values():
            needs_yes = site is own and settings.unstated == "drop"
            if needs_yes or not site.is_silent_on_use:
                agent = None if site is own else str(site.agent)
                yield Condition("untrainable", partial(_may_train, site, needs_yes), site, agent)


def _may_train(site: Site, needs_yes: bool, url: str) -> bool:
    stated = site.preferences(url).train
    return not needs_yes if stated is None else stated


_MALFORMED: Final = Origin("", [Condition("malformed")])
# In another encoding, a URL would miss the rules that are meant for it.
_NOT_UTF8: Final = replace(
    _MALFORMED, notes=["some URLs are not UTF-8 and count as malformed; save the input as UTF-8"]
)


class Origins:
    """Finds each URL's origin in the stored files, and keeps those that it has seen lately.

    `checked` is the stamp that the files had when they were last checked for damage. If they
    still have it they are not checked again, which would read a whole store in each process.
    """

    def __init__(self, robots: StoredFiles, settings: Settings, checked: str = "") -> None:
        self.robots = robots
        self.settings = settings
        self.path = robots if isinstance(robots, str) and not is_server(robots) else None
        self.sites = open_sites(robots, check=not checked)
        self.stamp = self.sites.stamp()
        if checked and self.stamp != checked:
            self.sites.close()
            self.sites = open_sites(robots, check=True)
        self._cache: BoundedCache[Origin] = BoundedCache(MAX_ORIGINS, MAX_CACHED_BYTES)
        self._seen_once: BoundedCache[bool] = BoundedCache(MAX_ORIGINS, MAX_CACHED_BYTES)

    def __reduce__(self) -> tuple[object, ...]:
        """A worker process opens the files for itself."""
        return Origins, (self.robots, self.settings, self.stamp)

    def find(self, url: str, is_alone: bool = False) -> Origin:
        """Return the origin of a URL. An empty cell is malformed, and a whole row is an error.

        `is_alone` says that the origin has one URL in its batch. It is then cached only the second
        time: in an image dataset most hosts have one row, and caching those would push out the
        others, and make the garbage collector take a quarter of the time.
        """
        if not isinstance(url, str):
            if isinstance(url, Iterable) or hasattr(url, "as_py"):  # else it would pass unjudged
                raise TypeError(
                    f"a Filter takes one URL as str, not {type(url).__name__}; for a table, use "
                    'keep.mask(column) or dataset.filter(keep, input_columns="url")'
                )
            return _MALFORMED
        if len(url) >= SURELY_SHORT or not url.isprintable():
            if len(encode(url)) > MAX_URL or has_controls(url.strip()):
                return _MALFORMED
            if has_stray_bytes(url):
                return _NOT_UTF8
        # The key is the origin as written: normalising it costs more than a verdict.
        written = cut_origin(url.strip())
        if origin := self._cache.get(written):
            return origin
        origin = self._load(written)
        if is_alone and not self._seen_once.get(written):
            self._seen_once.put(written, True, len(written))
        else:
            size = memory_bound(origin.outcome.rules) // _OVERESTIMATE if origin.outcome else 0
            self._cache.put(written, origin, size + len(written))
        return origin

    def sort(self, urls: Sequence[str]) -> Iterator[tuple[Origin, Condition, list[int]]]:
        """Yield the positions of the URLs that share an origin and a first unmet condition.

        Origins come in the order of their first URLs. A URL that is not printable comes by itself.
        """
        for positions in _positions_by_root(urls):
            origin = self.find(urls[positions[0]], is_alone=len(positions) == 1)
            for condition in origin.conditions:
                is_met = condition.is_met
                stopped = [position for position in positions if not is_met(urls[position])]
                if stopped:
                    yield origin, condition, stopped
                    positions = list(filterfalse(set(stopped).__contains__, positions))
            if positions:
                yield origin, ALLOWED, positions

    def _load(self, written: str) -> Origin:
        try:
            address = origin_of(written + "/")  # the slash keeps a space from being trimmed
        except ValueError:
            return _MALFORMED
        settings, policy = self.settings, self.settings.policy
        scheme, host, _ = split_origin(address)
        found = self.sites.lookup(address, policy)
        has_other = scheme in _OTHER_SCHEME and address.endswith(f"//{host}")  # it has no port
        is_stand_in = found is None and settings.other_scheme and has_other
        if is_stand_in:
            found = self.sites.lookup(f"{_OTHER_SCHEME[scheme]}://{host}", policy)
        if found is None:
            return Origin(host, [Condition("missing")])
        name, outcome = found
        if outcome.reason is Reason.UNREACHABLE:
            return Origin(host, [Condition("unreachable")])

        own, *others = [Site(outcome, agent) for agent in (settings.agent, *settings.also)]
        conditions = list(_conditions(own, others, settings))
        fault = diagnose(outcome.body, outcome.rules)
        notes = [f"on some sites, {note}" for site in (own, *others) if (note := site.note)]
        return Origin(host, conditions, outcome, name, is_stand_in, fault, notes)


def _positions_by_root(urls: Sequence[str]) -> Iterable[list[int]]:
    """Group URLs by their text up to the slash after the host. Any other value stands alone."""
    groups: defaultdict[str | int, list[int]] = defaultdict(list)
    root, after_scheme = "", len("https://")
    for position, url in enumerate(urls):
        if not (isinstance(url, str) and len(url) < SURELY_SHORT and url.isprintable()):
            root = ""
        elif url.removeprefix(root) == url:  # in sorted rows, the last root nearly always fits
            root = url[: url.find("/", after_scheme) + 1]
            if root not in groups and not root.startswith(("https://", "http://")):
                root = ""
        groups[root or position].append(position)
    return groups.values()
