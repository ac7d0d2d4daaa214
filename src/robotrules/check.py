"""Verdicts for several crawlers on many URLs, each with what led to it."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Final, TypeAlias, TypeVar
from urllib.parse import urldefrag, urljoin

from ._analysis import (
    Preferences,
    Site,
    after_origin,
    markup,
    origin_of,
    require_one_url,
    select_all,
)
from ._io import SitemapEntry
from ._matching import refuse_one_url
from ._model import Decision, Reason, Rule
from ._ruleset import RuleSet
from .page import MAX_HTML, Directives, directives

if TYPE_CHECKING:
    from ._answers import Outcome
    from ._clients import Downloader

__all__ = ["BlockedLink", "Page", "Tally", "Verdict", "check", "check_pages", "summarize"]

_AT_ONCE: Final = 4
_TIMEOUT: Final = 10.0  # seconds for one page, with its redirects
_EXAMPLES: Final = 3
_HTML_TYPES: Final = ("text/html", "application/xhtml+xml", "")  # crawlers sniff for the last

_Url = TypeVar("_Url")
_Cause: TypeAlias = tuple[
    bool | None, Reason | None, Rule | None, str | None, str | None, tuple[str, ...], str | None
]
"""The first six fields of a `Tally` and its `link`, by which verdicts are told apart."""
_FetchedPage: TypeAlias = "tuple[Page, str, list[tuple[str, str]], bytes]"
"""A page before it is read for a crawler, with its last URL, its headers and its HTML."""
Rules: TypeAlias = "RuleSet | Outcome | Callable[[str], RuleSet | Outcome]"


@dataclass(frozen=True, slots=True)
class BlockedLink:
    """A URL that a page depends on, and that a rule bars.

    Attributes:
        kind: "redirect", "script", "stylesheet", "canonical" or "image", which is `og:image`.
        url: The absolute URL.
        rule: The rule that bars it.
    """

    kind: str
    url: str
    rule: Rule


@dataclass(frozen=True, slots=True)
class Page:
    """What a URL's page tells one crawler.

    Attributes:
        directives: Those of the page, after any redirects; None if it could not be read.
        status: The status of the last response; None if no whole one came.
        redirects: The targets that were followed.
        error: Why the page could not be read.
        problems: "hidden-noindex" if a rule keeps the crawler from seeing the page's noindex,
            and "noindex-in-sitemap" if a sitemap lists a page that says noindex.
        blocked_links: The barred targets of its redirects or, if the crawler reaches the page,
            the barred resources that it names on its own origin.
    """

    directives: Directives | None = None
    status: int | None = None
    redirects: tuple[str, ...] = ()
    error: str | None = None
    problems: tuple[str, ...] = ()
    blocked_links: tuple[BlockedLink, ...] = ()

    @property
    def state(self) -> str:
        """One of "index", "noindex", "not found" (404 or 410) and "not read"."""
        if self.status in (404, 410):
            return "not found"
        if self.directives is None:
            return "not read"
        if not self.directives.index:
            return "noindex"
        return "index"


@dataclass(frozen=True, slots=True)
class Verdict:
    """The answer for one crawler and one URL. True only if the URL may be fetched.

    Attributes:
        url: The URL as it was given.
        agent: The crawler's token.
        decision: The verdict and the line that decided; None if the URL could not be judged.
        usage: What the file says about AI use of the URL; None likewise.
        note: What is unusual about the crawler's group, such as a documented fallback.
        error: Why the URL could not be judged.
        response: How the fetch of the robots.txt went, if the rules came as an `Outcome`.
        page: What the page itself says. Only `check_pages` sets it, for a URL that was judged.
    """

    url: str
    agent: str
    decision: Decision | None = None
    usage: Preferences | None = None
    note: str | None = None
    error: str | None = None
    response: "Outcome | None" = field(default=None, repr=False, compare=False)
    page: Page | None = None

    def __bool__(self) -> bool:
        return self.decision is not None and self.decision.allowed


@dataclass(frozen=True, slots=True)
class Tally:
    """The URLs that got one verdict for one cause.

    Attributes:
        allowed: The verdict; None for URLs that could not be judged.
        reason: What kind of cause it has; None likewise.
        rule: The rule that decided, if one did.
        file: The URL of the robots.txt, if it was fetched.
        page: The `state` of the URLs' pages, if they were fetched.
        problems: The `problems` of those pages.
        agents: The crawlers of which all this is true.
        count: How many URLs there are, for each of those crawlers.
        examples: The first three of them.
        notes: How documented fallbacks chose the groups of those crawlers.
        link: The `kind` of a `BlockedLink`, if this tally counts the pages that have one.
            `allowed`, `reason` and `rule` are then the link's.
    """

    allowed: bool | None
    reason: Reason | None
    rule: Rule | None
    file: str | None
    page: str | None
    problems: tuple[str, ...]
    agents: tuple[str, ...]
    count: int
    examples: tuple[str, ...]
    notes: tuple[str, ...] = ()
    link: str | None = None


def check(rules: Rules, agents: str | Iterable[str], urls: Iterable[str]) -> Iterator[Verdict]:
    """Yield a verdict for each URL and, within a URL, for each crawler.

    Args:
        rules: One site's rules, or the outcome of fetching them. For URLs of many sites, a
            function that returns either for a URL, such as `Robots.outcome`.
        agents: Tokens, or purposes such as "ai-training". A token in the crawler table takes
            its documented fallback.
        urls: Absolute URLs or paths. A malformed one gets verdicts with an `error`.

    Raises:
        ValueError: There is no agent or no URL, or an agent is a list of names, or a near miss
            of a purpose or of a known crawler.
    """
    refuse_one_url(urls)
    checker = _Checker(rules, agents)
    return (verdict for url in _one_or_more(urls) for verdict in checker.verdicts(url))


def check_pages(
    rules: Rules,
    agents: str | Iterable[str],
    urls: Iterable[str | SitemapEntry],
    *,
    origin: str | None = None,
    user_agent: str = "robotrules",
    allow_private: bool = False,
) -> Iterator[Verdict]:
    """Do as `check` does, and fetch each URL to give its verdicts a `page`.

    This is for the owner of the site: barred URLs are fetched too, four at a time, and no
    Crawl-delay is kept. The scripts, styles and images of a page are judged, but not fetched.

    Args:
        rules: As for `check`.
        agents: As for `check`.
        urls: As for `check`. Pass a `fetch.SitemapEntry` for a URL that a sitemap lists.
        origin: A URL of the site. Paths are fetched from its origin, and nothing from any other,
            even by a redirect. By default, the first absolute one of `urls`.
        user_agent: The User-Agent header to send.
        allow_private: Whether a public site may lead to a private address.
    """
    from ._clients import Downloader

    refuse_one_url(urls)
    downloader = Downloader(user_agent, _TIMEOUT, allow_private=allow_private)
    pages = _PageChecker(_Checker(rules, agents), origin and origin_of(origin), downloader)
    return pages.verdicts(_one_or_more(urls))


def summarize(verdicts: Iterable[Verdict]) -> list[Tally]:
    """Count verdicts by deciding rule.

    What is blocked or has a problem comes first, and within that the largest count. A page
    with blocked links is also counted once for each kind of link and rule.

    Args:
        verdicts: What `check` or `check_pages` yields. They are not held in memory.
    """
    counts: Counter[tuple[_Cause, str, str | None]] = Counter()
    first_urls: defaultdict[object, tuple[str, ...]] = defaultdict(tuple)
    for verdict in verdicts:
        for cause in _causes_of(verdict):
            key = cause, verdict.agent, verdict.note
            counts[key] += 1
            if counts[key] <= _EXAMPLES:
                first_urls[key] += (verdict.url,)

    # Crawlers with the same cause, count and examples share a tally.
    notes_by_agent: defaultdict[Tally, dict[str, str | None]] = defaultdict(dict)
    for key, count in counts.items():
        cause, agent, note = key
        tally = Tally(*cause[:6], (), count, first_urls[key], link=cause[6])
        notes_by_agent[tally][agent] = note
    tallies = [
        replace(tally, agents=tuple(notes), notes=tuple(filter(None, notes.values())))
        for tally, notes in notes_by_agent.items()
    ]
    return sorted(tallies, key=lambda tally: (_is_fine(tally), -tally.count))


def _causes_of(verdict: Verdict) -> Iterator[_Cause]:
    decision, page = verdict.decision, verdict.page
    file = verdict.response.url if verdict.response else None
    if decision is None:
        yield None, None, None, None, None, (), None
    elif page is None:
        yield decision.allowed, decision.reason, decision.rule, file, None, (), None
    else:
        yield (
            decision.allowed,
            decision.reason,
            decision.rule,
            file,
            page.state,
            page.problems,
            None,
        )
        for kind, rule in dict.fromkeys((link.kind, link.rule) for link in page.blocked_links):
            yield False, Reason.RULE, rule, file, None, (), kind


def _is_fine(tally: Tally) -> bool:
    has_trouble = tally.problems or tally.page in ("not found", "not read")
    return bool(tally.allowed) and not has_trouble


class _Checker:
    """Gives each crawler's verdict on a URL. Its `Site`s are reused while the rules stay."""

    def __init__(self, rules: Rules, agents: str | Iterable[str]) -> None:
        if not (isinstance(rules, RuleSet) or callable(rules) or hasattr(rules, "rules")):
            kind = type(rules).__name__
            raise TypeError(f"expected a RuleSet, not {kind}; pass robotrules.parse(body)")
        self._rules = rules
        files = [] if callable(rules) else [rules if isinstance(rules, RuleSet) else rules.rules]
        self._tokens = [crawler.token for crawler in select_all(agents, files=files)]
        self._source: RuleSet | Outcome | None = None
        self._sites: list[tuple[str, Site, str | None]] = []

    def verdicts(self, url: str) -> list[Verdict]:
        try:
            require_one_url(url)
            source = self._rules(url) if callable(self._rules) else self._rules
            if source is not self._source:
                sites = {token: Site(source, token) for token in self._tokens}
                # A note is the same for every URL, and takes longer to work out than a verdict.
                self._sites = [(token, site, site.note) for token, site in sites.items()]
                self._source = source
            response = None if isinstance(source, RuleSet) else source
            return [
                Verdict(url, token, site.decide(url), site.preferences(url), note, None, response)
                for token, site, note in self._sites
            ]
        except ValueError as error:
            return [Verdict(url, token, error=str(error)) for token in self._tokens]


class _PageChecker:
    """Fetches pages from one origin, and reads them for each crawler."""

    def __init__(self, checker: _Checker, origin: str | None, downloader: "Downloader") -> None:
        self._checker = checker
        self._origin = origin
        self._get = downloader.get

    def verdicts(self, urls: Iterable[str | SitemapEntry]) -> Iterator[Verdict]:
        """Yield the verdicts in the order of the URLs, while the next few pages are fetched."""
        pending: deque[Iterable[Verdict]] = deque()
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            for url in urls:
                pending.append(self._start(url, pool))
                if len(pending) == _AT_ONCE:
                    yield from pending.popleft()
            for verdicts in pending:
                yield from verdicts

    def _start(self, url: str | SitemapEntry, pool: Executor) -> Iterable[Verdict]:
        """Start to fetch a page. The result waits for it only when it is iterated over."""
        is_listed = isinstance(url, SitemapEntry)
        verdicts = self._checker.verdicts(url.url if isinstance(url, SitemapEntry) else url)
        if verdicts[0].error:
            return verdicts
        try:
            address = self._address(verdicts[0].url.strip())
        except ValueError as error:
            return [replace(verdict, page=Page(error=str(error))) for verdict in verdicts]
        return self._read(verdicts, pool.submit(self._fetch, address), is_listed)

    def _address(self, url: str) -> str:
        """Return what to request for a URL or a path, or raise `ValueError` if it is not ours."""
        if url.startswith("/"):
            if self._origin is None:
                raise ValueError("a path names no site; give an absolute URL before it")
            return self._origin + url
        self._origin = self._origin or origin_of(url)
        if origin_of(url) != self._origin:
            raise ValueError(f"pages are fetched from {self._origin} only")
        return self._origin + after_origin(url)

    def _fetch(self, url: str) -> _FetchedPage:
        from ._answers import is_file

        targets: list[str] = []

        def may_follow(target: str) -> bool:
            targets.append(target)
            return origin_of(target) == self._origin

        response, headers = self._get(url, MAX_HTML + 1, may_follow)
        page = Page(status=response.status, redirects=response.redirects)
        kind = dict(headers).get("content-type", "").partition(";")[0].strip().lower()
        html = response.body if kind in _HTML_TYPES else b""
        if targets and origin_of(targets[-1]) != self._origin:
            page = replace(page, error=f"it redirects to another origin: {targets[-1]}")
        elif not is_file(response.status):
            page = replace(page, error=response.error or f"status {response.status}")
        elif len(html) > MAX_HTML:
            page = replace(page, error=f"its HTML is over {MAX_HTML // 2**20} MiB")
        return page, response.url or url, headers, b"" if page.error else html

    def _read(
        self, verdicts: list[Verdict], download: Future[_FetchedPage], is_listed: bool
    ) -> Iterator[Verdict]:
        page, url, headers, html = download.result()
        redirects = self._blocked(("redirect", target) for target in page.redirects)
        resources = self._blocked(_resources(html, url))
        for verdict in verdicts:
            agent = verdict.agent
            is_barred = bool(_barring_rule(verdict) or redirects[agent])
            links = redirects[agent] if is_barred else resources[agent]
            found = None if page.error else directives(agent, headers=headers, html=html)
            says_noindex = found is not None and not found.index
            problems: tuple[str, ...] = ()
            if says_noindex and is_barred:
                problems += ("hidden-noindex",)
            if says_noindex and is_listed:
                problems += ("noindex-in-sitemap",)
            read = replace(page, directives=found, problems=problems, blocked_links=tuple(links))
            yield replace(verdict, page=read)

    def _blocked(self, links: Iterable[tuple[str, str]]) -> dict[str, list[BlockedLink]]:
        """Return for each crawler the links that a rule bars, given their kinds and URLs."""
        blocked = defaultdict(list)
        for kind, url in dict.fromkeys(links):
            for verdict in self._checker.verdicts(url):
                if rule := _barring_rule(verdict):
                    blocked[verdict.agent].append(BlockedLink(kind, url, rule))
        return blocked


def _barring_rule(verdict: Verdict) -> Rule | None:
    """Return the rule that bars a URL. An outage of robots.txt bars it too, but will pass."""
    if verdict.decision is None or verdict.decision.allowed:
        return None
    return verdict.decision.rule


def _resources(html: bytes, url: str) -> Iterator[tuple[str, str]]:
    """Yield the kind and URL of each resource that the page at `url` names on its own origin."""
    bases, links = [], []
    for tag in markup.start_tags(markup.without_nulls(html)):
        if tag.name not in (b"base", b"script", b"link", b"meta"):
            continue
        values = tag.attributes()
        if tag.name == b"base" and "href" in values:
            bases.append(values["href"])
        elif tag.name == b"script":
            links.append(("script", values.get("src")))
        elif tag.name == b"link":
            kinds = values.get("rel", "").lower().split()
            links += [(k, values.get("href")) for k in ("stylesheet", "canonical") if k in kinds]
        elif "og:image" in (values.get("property"), values.get("name")):
            links.append(("image", values.get("content")))
    base = url
    with suppress(ValueError):  # browsers ignore a malformed base too
        base = urljoin(url, bases[0] if bases else "")
    for kind, link in links:
        with suppress(ValueError):  # a malformed URL, or one such as "data:", has no origin
            target = urldefrag(urljoin(base, link)).url
            if link and origin_of(target) == origin_of(url):
                yield kind, target


def _one_or_more(urls: Iterable[_Url]) -> Iterator[_Url]:
    urls = iter(urls)
    try:
        yield next(urls)
    except StopIteration:
        raise ValueError("there are no URLs to check") from None
    yield from urls
