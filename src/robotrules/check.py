"""Verdicts for several crawlers on many URLs, each with what led to it."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Final, TypeAlias, cast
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
from ._ruleset import RuleSet, require_rules
from .page import MAX_HTML, Directives, directives

if TYPE_CHECKING:
    from ._answers import Outcome

__all__ = ["BlockedLink", "Page", "Tally", "Verdict", "check", "check_pages", "summarize"]

_AT_ONCE: Final = 4
_TIMEOUT: Final = 10.0  # seconds for one page, with its redirects
_EXAMPLES: Final = 3
_HTML_TYPES: Final = ("text/html", "application/xhtml+xml", "")  # crawlers sniff for the last

_File: TypeAlias = "RuleSet | Outcome"
Rules: TypeAlias = "_File | Callable[[str], _File]"
_Cause: TypeAlias = tuple[
    bool | None, Reason | None, Rule | None, str | None, str | None, tuple[str, ...], str | None
]
"""The first six fields of a `Tally` and its `link`, by which verdicts are told apart."""
_Judged: TypeAlias = "tuple[str | SitemapEntry, _File | None, list[Verdict]]"
"""A URL as it was given, its robots.txt if it could be judged, and each crawler's verdict."""


@dataclass(frozen=True, slots=True)
class BlockedLink:
    """A URL that a page depends on, and that a rule bars.

    Attributes:
        kind: "redirect", "script", "stylesheet", "canonical" or "image", which is `og:image`.
        url: The absolute URL.
        rule: The rule that bars it.
        file: The URL of the robots.txt that has the rule, if it was fetched.
    """

    kind: str
    url: str
    rule: Rule
    file: str | None = None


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
        return "index" if self.directives.index else "noindex"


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
            `allowed`, `reason`, `rule` and `file` are then the link's.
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
    judged = _judge(rules, _tokens_of(agents, rules), urls)
    return (verdict for _, _, verdicts in judged for verdict in verdicts)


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
    A redirect to another origin is judged by that origin's own robots.txt, and is followed only
    if that file allows `user_agent`.

    Args:
        rules: As for `check`. A function is asked for other origins too, from several threads.
        agents: As for `check`.
        urls: As for `check`. Pass a `fetch.SitemapEntry` for a URL that a sitemap lists.
        origin: A URL of the site. Paths are fetched from its origin, and URLs of any other are
            not fetched. By default, the first absolute one of `urls`.
        user_agent: The User-Agent header to send.
        allow_private: Whether a public site may lead to a private address.
    """
    refuse_one_url(urls)
    judged = _judge(rules, _tokens_of(agents, rules), urls)
    return _PageChecker(rules, user_agent, allow_private).verdicts(judged, origin)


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
    if decision is None:
        yield None, None, None, None, None, (), None
        return
    file = verdict.response.url if verdict.response else None
    state, problems = (page.state, page.problems) if page else (None, ())
    yield decision.allowed, decision.reason, decision.rule, file, state, problems, None
    if page:
        yield from dict.fromkeys(
            (False, Reason.RULE, link.rule, link.file, None, (), link.kind)
            for link in page.blocked_links
        )


def _is_fine(tally: Tally) -> bool:
    has_trouble = tally.problems or tally.page in ("not found", "not read")
    return bool(tally.allowed) and not has_trouble


def _tokens_of(agents: str | Iterable[str], rules: Rules) -> list[str]:
    files = [] if callable(rules) else [_parsed(rules)]
    return [crawler.token for crawler in select_all(agents, files=files)]


def _parsed(file: _File) -> RuleSet:
    rules = getattr(file, "rules", file)
    require_rules(rules)
    return cast(RuleSet, rules)


def _judge(
    rules: Rules, tokens: list[str], urls: Iterable[str | SitemapEntry]
) -> Iterator[_Judged]:
    last_file, verdicts = object(), []
    for entry in urls:
        url = entry.url if isinstance(entry, SitemapEntry) else entry
        try:
            require_one_url(url)
            file = rules(url) if callable(rules) else rules
            if file is not last_file:  # a site and its note take longer to make than a verdict
                sites = {token: Site(file, token) for token in tokens}
                last_file, noted = file, [(name, site, site.note) for name, site in sites.items()]
            response = None if isinstance(file, RuleSet) else file
            verdicts = [
                Verdict(url, token, site.decide(url), site.preferences(url), note, None, response)
                for token, site, note in noted
            ]
        except ValueError as error:
            file, verdicts = None, [Verdict(url, token, error=str(error)) for token in tokens]
        yield entry, file, verdicts
    if not verdicts:
        raise ValueError("there are no URLs to check")


class _PageChecker:
    """Fetches the pages of one origin, and reads them for each crawler."""

    def __init__(self, rules: Rules, user_agent: str, allow_private: bool) -> None:
        from ._clients import Downloader  # slow to import, and `check` fetches nothing
        from .fetch import Policy, Robots

        self._get = Downloader(user_agent, _TIMEOUT, allow_private=allow_private).get
        self._user_agent = user_agent
        self._allow_private = allow_private
        if not callable(rules):
            policy = Policy(dialect=_parsed(rules).dialect)
            rules = Robots(
                "robotrules", user_agent=user_agent, policy=policy, allow_private=allow_private
            ).outcome
        self._file_for = rules

    def verdicts(self, judged: Iterable[_Judged], origin: str | None) -> Iterator[Verdict]:
        """Yield the verdicts in the order of the URLs, while the next few pages are fetched."""
        origin = origin_of(origin) if origin else ""
        pending: deque[Future[list[Verdict]]] = deque()
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            for entry, file, verdicts in judged:
                with suppress(ValueError):  # a path has no origin
                    origin = origin or origin_of(verdicts[0].url)
                pending.append(pool.submit(self._add_pages, entry, file, verdicts, origin))
                if len(pending) == _AT_ONCE:
                    yield from pending.popleft().result()
            for future in pending:
                yield from future.result()

    def _add_pages(
        self, entry: str | SitemapEntry, file: "_File | None", verdicts: list[Verdict], origin: str
    ) -> list[Verdict]:
        if file is None:
            return verdicts
        try:
            url = _address(verdicts[0].url.strip(), origin)
        except ValueError as error:
            return [replace(verdict, page=Page(error=str(error))) for verdict in verdicts]
        hops, files = [url], {origin: file}
        page, headers, html = self._fetch(hops, files)
        redirects = [("redirect", target) for target in hops[1:]]
        resources = list(_resources(html, hops[-1]))
        results = []
        for verdict in verdicts:
            links = _blocked(redirects, files, verdict.agent)
            is_barred = bool(links or _barring_rule(verdict.decision))
            if not is_barred:
                links = _blocked(resources, files, verdict.agent)
            found = None if page.error else directives(verdict.agent, headers=headers, html=html)
            problems: tuple[str, ...] = ()
            if found is not None and not found.index:
                if is_barred:
                    problems += ("hidden-noindex",)
                if isinstance(entry, SitemapEntry):
                    problems += ("noindex-in-sitemap",)
            read = replace(page, directives=found, problems=problems, blocked_links=links)
            results.append(replace(verdict, page=read))
        return results

    def _fetch(self, hops: list[str], files: dict[str, _File]) -> tuple[Page, object, bytes]:
        """Fetch the URL in `hops`, and return its page, its headers and its HTML.

        Each redirect's target is added to `hops`, and each further origin's robots.txt to `files`.
        """
        from ._answers import is_file

        refusal = None

        def may_follow(target: str) -> bool:
            nonlocal refusal
            hops.append(target)
            try:
                if origin_of(target) != origin_of(hops[0]):
                    self._require_allowed(target, hops[-2], files)
            except (ValueError, OSError) as error:
                refusal = f"it redirects to {target}, which was not fetched: {error}"
            return not refusal

        response, headers = self._get(hops[0], MAX_HTML + 1, may_follow)
        kind = dict(headers).get("content-type", "").partition(";")[0].strip().lower()
        html = response.body if kind in _HTML_TYPES else b""
        error = None
        if not is_file(response.status):
            error = refusal or response.error or f"status {response.status}"
        elif len(html) > MAX_HTML:
            error = f"its HTML is over {MAX_HTML // 2**20} MiB"
        page = Page(None, response.status, response.redirects, error)
        return page, headers, b"" if error else html

    def _require_allowed(self, url: str, named_by: str, files: dict[str, _File]) -> None:
        """Raise unless we are clearly allowed a URL of another origin, maybe a stranger's."""
        from ._http import require_public

        if not self._allow_private:
            require_public(url, named_by)
        file = files[origin_of(url)] = self._file_for(url)
        decision = Site(file, self._user_agent).decide(url)
        is_missing = getattr(file, "status", None) in (404, 410)
        if decision.reason is Reason.NO_FILE and not is_missing:
            raise ValueError("its site gives us no clear answer for robots.txt")
        if not decision:
            raise ValueError(str(decision))


def _address(url: str, origin: str) -> str:
    """Return what to request for a URL or a path, or raise `ValueError` if it is not ours."""
    if not origin:
        raise ValueError("a path names no site; give an absolute URL before it")
    if url.startswith("/"):
        return origin + url
    if origin_of(url) != origin:
        raise ValueError(f"pages are fetched from {origin} only")
    return origin + after_origin(url)


def _blocked(
    links: list[tuple[str, str]], files: dict[str, _File], agent: str
) -> tuple[BlockedLink, ...]:
    """Return the links that a rule bars, given their kinds and URLs and the files by origin."""
    blocked = []
    for kind, url in dict.fromkeys(links):
        with suppress(KeyError, ValueError):  # its file was not fetched, or it is too long
            site = Site(files[origin_of(url)], agent)
            if rule := _barring_rule(site.decide(url)):
                blocked.append(BlockedLink(kind, url, rule, getattr(site.response, "url", None)))
    return tuple(blocked)


def _barring_rule(decision: Decision | None) -> Rule | None:
    """Return the rule that bars a URL. An outage of robots.txt bars it too, but will pass."""
    return None if decision is None or decision.allowed else decision.rule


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
