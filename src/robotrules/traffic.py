"""Who obeys a robots.txt, by the site's access logs.

A User-Agent header can be forged, so a request in a crawler's name need not be that crawler's.
Memory does not grow with the logs.
"""

import heapq
import math
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from operator import itemgetter
from typing import TYPE_CHECKING, Final, cast

from ._analysis import Crawler, Site, find, select_all
from ._io import Log, LoggedRequest, Source
from ._matching import ROBOTS_TXT, names_obeyed_by
from ._model import Rule
from ._ruleset import RuleSet, require_rules, table_of
from ._util import excerpt, read_date, shorten

if TYPE_CHECKING:
    from ._answers import Outcome

__all__ = ["Breach", "CrawlerTraffic", "Traffic", "audit_logs"]

_EXAMPLES: Final = 3  # for each crawler and rule
_MAX_NAMES: Final = 1000  # of crawlers that neither the table nor the file knows
_OTHER_NAMES: Final = "(other names)"
_MAX_HOSTS: Final = 10
_LONGEST_HEADER: Final = 1000  # characters of a User-Agent that are read
_HEADERS_REMEMBERED: Final = 4096
_OPEN_AT_ONCE: Final = 100  # logs
_WHY_NO_CRAWLER: Final = {  # the first of these counts of `Traffic` that is not 0 explains it
    "unselected": "none of the chosen crawlers came",
    "earlier": "none came after the given date",
    "browsers": "only browsers came",
    "unnamed": "no request has a User-Agent",
}
_REDIRECTS: Final = ("301", "302", "303", "307", "308")

_starts_as_browser: Final = re.compile(
    r"(?i)(?:mozilla|opera|(?:mobile)?safari|lynx|w3m|e?links)[/ ]"
).match
_is_robot_name: Final = re.compile("bot|crawl|spider|scrap").search
# A browser's header has no web address, and only MSIE and Konqueror say "compatible".
_address: Final = re.compile(r"(?i)https?://([^\s;)]+)").search
_is_compatible: Final = re.compile(r"(?i)compatible;(?!\s*(?:msie|konqueror))").search


@dataclass(frozen=True, slots=True)
class Breach:
    """One crawler's requests that one rule bars.

    Attributes:
        rule: The Disallow line.
        requests: How many there were.
        examples: The first three different URLs, as the log has them, cut to 500 characters.
    """

    rule: Rule
    requests: int
    examples: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class CrawlerTraffic:
    """The requests that were made in one crawler's name.

    Attributes:
        name: Its token in the crawler table, else the name in its User-Agent header.
        known: Its entry in the crawler table, if it has one.
        group: The group name that it should obey, or None if the file has no group for it.
        requests: The number of its requests.
        barred: How many of them the file bars. A request for robots.txt is never barred.
        breaches: The barred requests by rule, the most frequent first.
        crawl_delay: The seconds that the file asks it to leave between requests, or None.
        gaps: How many gaps between its requests could be compared with that.
        short_gaps: How many of those were surely too short.
        kept_delay: False if over a tenth of the gaps were too short; None if there were none.
        obeyed: False if it made a barred request, or did not keep a Crawl-delay. The delay
            does not count against a crawler that is documented to ignore it, such as Googlebot.
    """

    name: str
    known: Crawler | None
    group: str | None
    requests: int
    barred: int
    breaches: tuple[Breach, ...]
    crawl_delay: float | None
    gaps: int
    short_gaps: int
    kept_delay: bool | None
    obeyed: bool


@dataclass(frozen=True, slots=True)
class Traffic:
    """What `audit_logs` found.

    Attributes:
        obeyed: Whether every crawler obeyed.
        crawlers: Each crawler that came: first those that did not obey, then the busiest.
        browsers: The number of requests from browsers, which are not judged.
        unnamed: The number of requests with no User-Agent or no URL, which are not judged.
        unselected: The number of requests from crawlers that `agents` left out.
        earlier: The number of requests that `since` left out.
        unreadable: The number of lines that could not be read as a request for a URL.
        first_unreadable: The file and number of the first line in no known format, or None.
        hosts: Up to ten hosts that the logs name. All were judged by the one file.
    """

    obeyed: bool
    crawlers: tuple[CrawlerTraffic, ...]
    browsers: int
    unnamed: int
    unselected: int
    earlier: int
    unreadable: int
    first_unreadable: str | None
    hosts: tuple[str, ...]


def audit_logs(
    rules: "RuleSet | Outcome",
    logs: Source | Iterable[Source],
    *,
    since: str | date | None = None,
    agents: str | Iterable[str] | None = None,
) -> Traffic:
    """Tell for each crawler in a site's access logs whether it obeyed the site's robots.txt.

    Args:
        rules: The parsed file, or the outcome of fetching it.
        logs: A path or a binary file, or several in any order. Each is in the combined format
            of Apache and nginx or in JSON lines, and may be compressed.
        since: Leave out the requests before this: a date, a datetime, or either in ISO 8601.
            With no zone it is in UTC.
        agents: Tokens or purposes; only these crawlers are judged. By default, all.

    Raises:
        ValueError: Over a tenth of the lines cannot be read, there is no crawler's request to
            judge, a log is damaged, or the fetch gave no robots.txt.
        OSError: A log cannot be opened.
    """
    start = _seconds_of(since)
    if getattr(rules, "reason", None):  # even a 403 may be a firewall's answer to us alone
        raise ValueError("the site's robots.txt could not be fetched, so nothing can be judged")
    parsed = cast(RuleSet, getattr(rules, "rules", rules))
    require_rules(parsed)
    senders = _Senders(parsed, agents)
    if isinstance(logs, str | bytes | os.PathLike) or hasattr(logs, "read"):
        logs = [logs]  # type: ignore[list-item]
    readers = [Log(source) for source in dict.fromkeys(logs)]
    counts: Counter[str] = Counter()
    hosts: set[str] = set()
    for time, target, agent, status, host in _in_order(readers):
        if time < start:
            counts["earlier"] += 1
            continue
        if host and len(hosts) < _MAX_HOSTS:
            hosts.add(host)
        # Apache sends itself "OPTIONS *", which asks for no URL.
        sender = "unnamed" if target == "*" else senders.of(agent[:_LONGEST_HEADER])
        if isinstance(sender, str):
            counts[sender] += 1
            continue
        try:
            sender.add(time, target, status)
        except ValueError:
            counts["unreadable"] += 1

    counts["unreadable"] += sum(log.unreadable for log in readers)
    crawlers = [each.result() for each in senders.crawlers.values() if each.requests]
    crawlers.sort(key=lambda each: (each.obeyed, -each.barred, -each.requests, each.name))
    result = Traffic(
        obeyed=all(crawler.obeyed for crawler in crawlers),
        crawlers=tuple(crawlers),
        browsers=counts["browsers"],
        unnamed=counts["unnamed"],
        unselected=counts["unselected"],
        earlier=counts["earlier"],
        unreadable=counts["unreadable"],
        first_unreadable=next(filter(None, (log.first_unreadable for log in readers)), None),
        hosts=tuple(sorted({shorten(re.sub(r":[0-9]+\Z", "", host.lower())) for host in hosts})),
    )
    _require_enough(result, lines=counts.total() + sum(each.requests for each in crawlers))
    return result


def _in_order(logs: list[Log]) -> Iterator[LoggedRequest]:
    """Merge the logs by time, so that the gaps are right for a site on several servers."""
    for first in range(0, len(logs), _OPEN_AT_ONCE):
        yield from heapq.merge(*logs[first : first + _OPEN_AT_ONCE], key=itemgetter(0))


def _seconds_of(since: str | date | None) -> float:
    if since is None:
        return -math.inf
    time = read_date(str(since).strip())
    if time is None:
        raise ValueError(
            f"'{excerpt(str(since))}' is no date; write 2026-03-31 or 2026-03-31T14:30+02:00"
        )
    return time.timestamp()


def _require_enough(result: Traffic, lines: int) -> None:
    """Raise `ValueError` unless enough was judged for `obeyed` to mean something."""
    if result.unreadable * 10 > lines:
        cause = "they name no URL"
        if result.first_unreadable:
            cause = (
                f"{result.first_unreadable} is neither in the combined format, which has the "
                "User-Agent, nor JSON with a time, a URL and a User-Agent"
            )
        raise ValueError(f"{result.unreadable:,} of {lines:,} lines cannot be read: {cause}")
    if not result.crawlers:
        causes = (cause for count, cause in _WHY_NO_CRAWLER.items() if getattr(result, count))
        cause = next(causes, "the logs are empty")
        raise ValueError(f"there is no crawler's request to judge: {cause}")


class _Senders:
    """Tells who sent each User-Agent header, and keeps the counts for each crawler."""

    def __init__(self, rules: RuleSet, agents: str | Iterable[str] | None) -> None:
        self.crawlers: dict[tuple[str, str | None], _CrawlerCounts] = {}
        self.of = lru_cache(_HEADERS_REMEMBERED)(self._identify)
        self._rules = rules
        self._named = table_of(rules).lines_by_name
        self._selected = None
        if agents is not None:
            chosen = select_all(agents, files=[rules])
            self._selected = {names_obeyed_by(each.token)[0] for each in chosen}

    def _identify(self, header: str) -> "_CrawlerCounts | str":
        """Return the crawler's counts or, if it is not judged, the field of `Traffic` for it."""
        if header.strip() in ("", "-"):
            return "unnamed"
        name = names_obeyed_by(header)[0]
        known = find(header)
        is_listed = known or name in self._named or name in (self._selected or ())
        if _starts_as_browser(header):
            address = _address(header)
            says_so = is_listed or _is_robot_name(name) or _is_compatible(header)
            if not address and (name == "mozilla" or not says_so):
                return "browsers"
            if address and name == "mozilla":  # it gives no name but its address
                name = address[1].lower()
        if self._selected is not None and name not in self._selected:
            return "unselected"
        site = Site(self._rules, header)
        is_full = len(self.crawlers) >= _MAX_NAMES
        if is_full and not is_listed and (name, site.group) not in self.crawlers:
            name = _OTHER_NAMES
        if (name, site.group) not in self.crawlers:
            spelling = known.token if known else _as_spelt_in(header, name)
            self.crawlers[name, site.group] = _CrawlerCounts(spelling, known, site)
        return self.crawlers[name, site.group]


def _as_spelt_in(header: str, name: str) -> str:
    """Return a lower-case name in the case that the header gives it."""
    start = header.lower().find(name)
    return shorten(header[start : start + len(name)] if name and start >= 0 else name or header)


class _CrawlerCounts:
    """The running counts for one crawler."""

    def __init__(self, name: str, known: Crawler | None, site: Site) -> None:
        self.requests = 0
        self._name = name
        self._known = known
        self._site = site
        self._can_fetch = site.matcher.can_fetch
        self._barred: Counter[Rule] = Counter()
        self._examples: dict[int, list[str]] = {}  # by the rule's line
        self._delay = site.matcher.crawl_delay
        self._last: float | None = None
        self._gaps = 0
        self._short_gaps = 0

    def add(self, time: float, target: str, status: str) -> None:
        """Count a request. Raise `ValueError` if its target is no URL."""
        if target.partition("?")[0] == ROBOTS_TXT:  # it is never barred, and ends no gap
            self.requests += 1
            return
        # In a request, "//" starts a path and names no host.
        url = "http://host" + target if target.startswith("//") else target
        rule = None if self._can_fetch(url) else self._site.decide(url).rule
        self.requests += 1
        if rule:
            self._barred[rule] += 1
            examples = self._examples.setdefault(rule.line, [])
            if len(examples) < _EXAMPLES and shorten(target, 500) not in examples:
                examples.append(shorten(target, 500))
        # A redirect often leads from http to https, which is another site in the same log.
        if self._delay and status not in _REDIRECTS and self._name != _OTHER_NAMES:
            if self._last is not None:
                self._add_gap(abs(time - self._last), self._delay, time.is_integer())
            self._last = time

    def _add_gap(self, gap: float, delay: float, in_whole_seconds: bool) -> None:
        """Count a gap, with a margin: logs round times down, and nginx logs a request's end."""
        rounding = float(in_whole_seconds and gap.is_integer())
        if rounding <= delay:
            self._gaps += 1
            self._short_gaps += gap < 0.8 * delay and gap + rounding <= delay

    def result(self) -> CrawlerTraffic:
        kept_delay = self._short_gaps * 10 <= self._gaps if self._gaps else None
        is_excused = self._known is not None and self._known.ignores_delay
        return CrawlerTraffic(
            name=self._name,
            known=self._known,
            group=self._site.group,
            requests=self.requests,
            barred=self._barred.total(),
            breaches=tuple(
                Breach(rule, number, tuple(self._examples[rule.line]))
                for rule, number in self._barred.most_common()
            ),
            crawl_delay=self._delay,
            gaps=self._gaps,
            short_gaps=self._short_gaps,
            kept_delay=kept_delay,
            obeyed=not self._barred and (kept_delay is not False or is_excused),
        )
