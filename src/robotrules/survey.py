"""`audit` for many sites: the share that blocks each crawler, and the files that are left out."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Final

from ._analysis import CRAWLERS, diagnose, select_all
from ._answers import Outcome, Policy
from ._model import Dialect, Reason
from ._sites import Sites, StoredFiles, file_outcome, open_sites
from .audit import Access, CrawlerAccess, Signal, TooComplexError, audit, signals

__all__ = ["SiteAudit", "Survey", "survey"]

_LEFT_OUT: Final = ("unreachable", "refused", "html", "utf-16", "binary")
_USES: Final = ("train", "search", "ai_input")
_STANCES: Final = ("no", "yes", "mixed", "unstated")


@dataclass(frozen=True, slots=True)
class SiteAudit:
    """What a survey found for one site.

    Attributes:
        name: The file's name or, in a store, the origin.
        rows: Each crawler's access; empty if the site is left out of the shares.
        signals: The file's statements about AI use.
        problem: None if the file is sound. "unreachable", "refused" (an answer such as 403),
            "html", "utf-16", "binary" and "error" leave the site out of the shares. "no-file",
            "cut" and "rules-in-html" do not.
        error: Why the file could not be read or proved.
    """

    name: str
    rows: tuple[CrawlerAccess, ...] = ()
    signals: tuple[Signal, ...] = ()
    problem: str | None = None
    error: str | None = None


class Survey:
    """The counts over many sites. `survey` makes one and fills it.

    Args:
        agents: Tokens or purposes; by default, every crawler in the table.
        dialect: How to read the files.

    Attributes:
        crawlers: The crawlers that were asked about.
        sites: The number of sites that were judged.
        problems: For each `SiteAudit.problem` that occurred, the names of its sites.
        signals: For "train", "search" and "ai_input", the number of sites that say "no",
            "yes", both ("mixed") or nothing ("unstated").
    """

    def __init__(
        self, agents: str | Iterable[str] | None = None, *, dialect: Dialect = Dialect.STANDARD
    ) -> None:
        self.crawlers = CRAWLERS if agents is None else select_all(agents)
        self.sites = 0
        self.problems: dict[str, list[str]] = {}
        self.signals = {use: dict.fromkeys(_STANCES, 0) for use in _USES}
        self._policy = Policy(dialect=dialect)
        self._counts: Counter[tuple[str, Access]] = Counter()

    def share(self, token: str, access: Access = Access.BLOCKED) -> float:
        """Return the share of the judged sites, from 0 to 1, that give a crawler some access.

        Args:
            token: The token of one of `crawlers`, in any case.
            access: The access to count.
        """
        for crawler in self.crawlers:
            if crawler.token.lower() == token.lower():
                return self._counts[crawler.token, Access(access)] / max(self.sites, 1)
        raise ValueError(f"{token!r} is not the token of a crawler in this survey")

    def by_purpose(self) -> dict[str, dict[Access, int]]:
        """Count each access by purpose, over all sites. A crawler counts under all its purposes."""
        counts: dict[str, dict[Access, int]] = {}
        for crawler in self.crawlers:
            for purpose in crawler.purposes:
                row = counts.setdefault(purpose, dict.fromkeys(reversed(Access), 0))
                for access in Access:
                    row[access] += self._counts[crawler.token, access]
        return counts

    def add_each(self, robots: StoredFiles) -> Iterator[SiteAudit]:
        """Yield the result for each site of one more collection, and count it as it is yielded.

        A host with files for both http and https is one site. The https file counts, unless it
        is unreachable.

        Args:
            robots: The path of a folder, a zip or a store, or a mapping from name to body.
        """
        with open_sites(robots) as sites:
            for name, http_name in _one_per_host(sites):
                try:
                    outcome = sites.outcome(name, self._policy)
                    if http_name and outcome.reason is Reason.UNREACHABLE:
                        name = http_name
                        outcome = sites.outcome(name, self._policy)
                except ValueError as error:
                    yield self.add_error(name, str(error))
                else:
                    yield self.add(name, outcome)

    def add(self, name: str, robots: bytes | Outcome) -> SiteAudit:
        """Count one more site, and return its result.

        Args:
            name: What to call the site.
            robots: Its robots.txt, or the outcome of fetching that.
        """
        if isinstance(robots, bytes):
            robots = file_outcome(robots, self._policy)
        if not isinstance(robots, Outcome):
            raise TypeError(f"robots must be bytes or an Outcome, not {type(robots).__name__}")
        problem = _problem_of(robots)
        if problem in _LEFT_OUT:
            return self._record(SiteAudit(name, problem=problem))
        tokens = None if self.crawlers is CRAWLERS else [each.token for each in self.crawlers]
        try:
            rows = tuple(audit(robots.rules, tokens))
            stated = tuple(signals(robots.rules, tokens))
        except TooComplexError as error:
            return self.add_error(name, f"{name}: {error}")
        self.sites += 1
        self._counts.update((row.crawler.token, row.access) for row in rows)
        for use, counts in self.signals.items():
            counts[_stance(stated, use)] += 1
        return self._record(SiteAudit(name, rows, stated, problem))

    def add_error(self, name: str, error: str) -> SiteAudit:
        """Count a site as left out, and return its result.

        Args:
            name: What to call the site.
            error: Why its file could not be read.
        """
        return self._record(SiteAudit(name, problem="error", error=error))

    def _record(self, result: SiteAudit) -> SiteAudit:
        if result.problem:
            self.problems.setdefault(result.problem, []).append(result.name)
        return result


def survey(
    robots: StoredFiles,
    agents: str | Iterable[str] | None = None,
    *,
    dialect: Dialect = Dialect.STANDARD,
    on_site: Callable[[SiteAudit], object] | None = None,
) -> Survey:
    """Audit every site of a collection. A file that cannot be read does not stop the others.

    Args:
        robots: The path of a folder, a zip or a store, or a mapping from name to body.
        agents: Tokens or purposes; by default, every crawler in the table.
        dialect: How to read the files.
        on_site: Called with each site's result, which is not kept.

    Raises:
        ValueError: The collection is empty, or is a store that is damaged as a whole.
    """
    result = Survey(agents, dialect=dialect)
    for site in result.add_each(robots):
        if on_site:
            on_site(site)
    if not result.sites and not result.problems:
        raise ValueError("there are no files to audit")
    return result


def _one_per_host(sites: Sites) -> Iterator[tuple[str, str | None]]:
    """Yield one name for each host, with its http name beside it if it has both schemes."""
    http_of = {_as_https(name): name for name in sites.names() if _as_https(name) != name}
    doubled = {http_of[name] for name in sites.names() if name in http_of}
    for name in sites.names():
        if name not in doubled:
            yield name, http_of.get(name)


def _as_https(name: str) -> str:
    """Turn "http://host" into "https://host", and a file's "host_80" into "host_443"."""
    if re.fullmatch(r"http://(?:[^:]+|\[.*\])", name):
        return name.replace("http", "https", 1)
    return re.sub(r"(?<=[_:+])80(?=(?:/robots\.txt)?\Z)", "443", name)


def _problem_of(outcome: Outcome) -> str | None:
    if outcome.reason is Reason.UNREACHABLE:
        return "unreachable"
    if fault := diagnose(outcome.body, outcome.rules):
        return fault.value
    if outcome.reason:  # only these two show that other crawlers get no file either
        return "no-file" if outcome.status in (404, 410) else "refused"
    return None


def _stance(stated: Iterable[Signal], use: str) -> str:
    answers = {signal.allowed for signal in stated if signal.use == use}
    if True in answers:
        return "mixed" if False in answers else "yes"
    return "no" if answers else "unstated"
