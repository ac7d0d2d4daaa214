"""Checks of Noindex, Crawl-delay and Sitemap lines."""

import re
from collections.abc import Iterator
from ipaddress import ip_address
from typing import Final

from ..._analysis import CRAWLERS, is_sitemap_url, split_origin
from ..._matching import ANY, cut_origin, path_of
from ..._parsing import READERS, Kind, read_delay
from .._check import NOTE, WARNING, Hit, check, quote
from .._file import LintedFile
from .search import open_to_engines

_HOUR: Final = 3600  # seconds
_IGNORE_DELAYS: Final = {
    token.lower(): token
    for crawler in CRAWLERS
    if crawler.ignores_delay
    for token in crawler.tokens
}
_between_urls: Final = re.compile(
    r"(?:[,;|]?\s[,;|]?\s?|[,;|]|(?<=\.xml))(?=https?://|(?<=[\s,])/)"
)
# A scheme, or a whole origin, that a template has put before a URL that had one.
_match_doubled: Final = re.compile(
    r"(?i)https?://(?:(?:www\.)?(?=https?:?/)|([\w.-]+?)/?(?=https?://\1/))"
).match
_match_up_to_host: Final = re.compile(r"(?i)(?:https?:?/*+|//)?(?=[\w-]++(?:\.[\w-]++)+/)").match
_outside_ascii: Final = re.compile(r"[^\0-\x7f\s]|(?:%[89A-Fa-f][0-9A-Fa-f])+")
# The names that never lead to a public host (RFC 6761, RFC 6762, and ICANN's .internal).
_LOCAL_DOMAINS: Final = ("localhost", "local", "internal")


@check("RR301", WARNING, "Use a noindex meta tag or header, and let the page be fetched.")
def noindex(file: LintedFile) -> Iterator[Hit]:
    message = "Noindex is not honoured in robots.txt, and Disallow does not deindex a page either"
    for token in file.tokens_of(Kind.NOINDEX):
        yield Hit(token.line, message)


@check("RR302", WARNING, "Answer 429 or 503 when overloaded, or use the crawler's tools.")
def crawl_delay_ignored(file: LintedFile) -> Iterator[Hit]:
    group_starts = {group.line for group in file.rules.groups}
    general_delay = file.rules.crawl_delay(ANY)
    names: list[str] = []  # a delay is meant for the agents between it and the delay before
    for token in file.tokens_of(Kind.USER_AGENT, Kind.CRAWL_DELAY):
        if token.line in group_starts:
            names = []
        if token.kind is Kind.USER_AGENT:
            names += file.names_on(token.line)
            continue
        ignoring = [_IGNORE_DELAYS[name] for name in names if name in _IGNORE_DELAYS]
        # A named group inherits nothing, so it may well repeat the delay of the * group.
        is_repeated = general_delay is not None and read_delay(token.value) == general_delay
        if ignoring and ANY not in names and not is_repeated:
            severity = WARNING if len(ignoring) == len(names) else NOTE  # others may obey it
            yield Hit(token.line, f"{ignoring[0]} ignores Crawl-delay", severity=severity)
        names = []


@check("RR303", WARNING, "A delay is like 2.5, a rate like 1/5, a time like 0600-0845.")
def invalid_value(file: LintedFile) -> Iterator[Hit]:
    for token in file.tokens:
        if token.kind in READERS and READERS[token.kind](token.value) is None:
            message = f"{quote(token.value)} is no valid {token.kind.capitalize()}, and is ignored"
            yield Hit(token.line, message, at=token.value, cause=token.kind)


@check("RR304", WARNING, "Give each sitemap's whole URL on a line of its own.")
def invalid_sitemap(file: LintedFile) -> Iterator[Hit]:
    for line, _, _, url in file.tokens_of(Kind.SITEMAP):
        urls = _between_urls.split(url)
        doubled = _match_doubled(url)
        if "*" in url:
            yield Hit(line, "a sitemap's URL cannot hold a wildcard", at="*", cause="wildcard")
        elif doubled:
            message = "this URL has its scheme twice, so crawlers cannot fetch it"
            suggestion = file.with_values(line, url[doubled.end() :])
            yield Hit(line, message, at=url, cause="doubled", suggestion=suggestion)
        elif len(urls) > 1:
            suggestion = file.with_values(line, *urls)
            yield Hit(line, "a Sitemap line holds one URL", urls[1], "two", suggestion=suggestion)
        elif not is_sitemap_url(_in_ascii(url)) or cut_origin(url).endswith(".xml"):  # a lost slash
            start = _match_up_to_host(url)
            suggestion = file.with_values(line, "https://" + url[start.end() :]) if start else ()
            message = f"the sitemap {quote(url)} is not an absolute URL"
            yield Hit(line, message, at=url, suggestion=suggestion)


def _in_ascii(url: str) -> str:
    """Put a letter for each character outside ASCII.

    That keeps the URL's form, and saves seconds of Punycode on a file full of long hosts.
    """
    return _outside_ascii.sub("x", url)


@check("RR306", WARNING, "Allow the sitemap's path, unless the sitemap is on another host.")
def sitemap_blocked(file: LintedFile) -> Iterator[Hit]:
    sitemaps = _own_sitemaps(file)
    for site in open_to_engines(file):
        for line, url in sitemaps.items():
            file.prover.check_time()
            rule = site.decide(url).rule
            if rule and not rule.allow:
                message = (
                    f"{site.agent} cannot fetch this sitemap: line {rule.line} ({rule}) bars it"
                )
                yield Hit(line, message, at=url)


def _own_sitemaps(file: LintedFile) -> dict[int, str]:
    """Return by line the URLs of the sitemaps that seem to be on the file's own host.

    A file does not say where it is served. The host of its first sitemap is the best guess.
    """
    sitemaps = {}
    own_origin = ""
    for line, _, _, url in file.tokens_of(Kind.SITEMAP):
        try:
            path_of(url)
        except ValueError:
            continue  # it has no path to judge
        origin = cut_origin(url).lower().partition("//")[2]
        own_origin = own_origin or origin
        if origin in ("", own_origin):
            sitemaps[line] = url
    return sitemaps


@check("RR307", WARNING, "Build the file with the site's public address.")
def local_sitemap(file: LintedFile) -> Iterator[Hit]:
    for line, _, _, url in file.tokens_of(Kind.SITEMAP):
        try:
            _, host, _ = split_origin(_in_ascii(url))
        except ValueError:
            continue  # invalid-sitemap reports it
        if _is_local(host):
            yield Hit(line, f"no crawler can reach {quote(cut_origin(url))}", at=url)


def _is_local(host: str) -> bool:
    try:
        return not ip_address(host.strip("[]")).is_global
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] in _LOCAL_DOMAINS


@check("RR308", WARNING, "Crawl-delay is in seconds. To keep a crawler out, write 'Disallow: /'.")
def long_delay(file: LintedFile) -> Iterator[Hit]:
    for token in file.tokens_of(Kind.CRAWL_DELAY):
        seconds = read_delay(token.value)
        if seconds is not None and seconds >= _HOUR and not file.is_shut(file.site_at(token.line)):
            message = "this delay is an hour or more, which leaves at most 24 pages a day"
            yield Hit(token.line, message, at=token.value)
