"""A SOURCE is a file, `-` for standard input, or a URL."""

import argparse
import io
import os
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING, Final, cast

from .._analysis import BUDGET, after_origin, diagnose, origin_of, robots_url
from .._io import is_http
from .._matching import ROBOTS_TXT, cut_origin
from .._model import Dialect, Reason
from .._parsing import MAX_BYTES
from .._ruleset import RuleSet, parse
from .._url_files import open_table, urls_of
from .._util import excerpt, has_stray_bytes
from ._output import report_error, warn

if TYPE_CHECKING:
    from ..fetch import Outcome, Robots

_OWN_NAME: Final = "robotrules"
_MEANINGS: Final[dict[Reason | None, str]] = {
    Reason.NO_FILE: ", so there is no robots.txt and everything is allowed",
    Reason.UNREACHABLE: ", so crawlers must take everything as blocked for now",
}


@dataclass(frozen=True, slots=True)
class Source:
    """A robots.txt as it was read. `outcome` says how the fetch went, if this is a URL."""

    name: str
    body: bytes
    dialect: Dialect
    outcome: "Outcome | None" = None

    def parse(self) -> RuleSet:
        """Return the rules to judge by. Raise `ValueError` if the body is no robots.txt at all."""
        if self.outcome and self.outcome.reason:
            return self.outcome.rules  # the site sent no file, and its status decides
        rules = parse(self.body, dialect=self.dialect)
        fault = diagnose(self.body, rules)
        if fault and not fault.has_rules:  # every URL would be allowed
            raise ValueError(f"{self.name} is {fault.explanation}")
        warn_of_faults(self.name, self.body, rules)
        return rules


def warn_of_faults(name: str, body: bytes, rules: RuleSet) -> None:
    if fault := diagnose(body, rules):
        warn(f"{name} is {fault.explanation}")
    elif not body:
        warn(f"{name} is empty, so it allows everything")
    elif not rules.groups and rules.skipped:
        warn(f"{name} has no User-agent line, so it allows everything")


def add_dialect(parser: argparse.ArgumentParser, flag: str = "--dialect", job: str = "") -> None:
    """Add `--dialect`. Given `job`, add `flag` with that help text and with no default."""
    parser.add_argument(
        flag,
        type=lambda text: text.lower().replace("_", "-"),
        choices=[dialect.value for dialect in Dialect],
        default=None if job else Dialect.STANDARD.value,
        help=job or "how to read robots.txt (default: standard)",
    )


def add_budget(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--budget",
        type=float,
        default=BUDGET,
        metavar="SECONDS",
        help="processor time for the proof (default: %(default)g)",
    )


def add_common(parser: argparse.ArgumentParser, *formats: str) -> None:
    """Add the options of every command that takes a SOURCE. The first format is the default."""
    parser.add_argument(
        "--user-agent",
        default=_OWN_NAME,  # firewalls refuse a false Googlebot
        metavar="HEADER",
        help="the User-Agent to send, if anything is fetched (default: %(default)s)",
    )
    parser.add_argument(
        "--allow-private", action="store_true", help="let a public site lead to a private address"
    )
    parser.add_argument("--format", choices=formats, default=formats[0])


def add_urls(parser: argparse.ArgumentParser, job: str) -> None:
    job += ": a list, a table or a sitemap, as a file, - or a URL; may be repeated"
    parser.add_argument("--urls", action="append", default=[], metavar="FILE", help=job)
    parser.add_argument("--column", metavar="NAME", help="the table's URL column, if not found")


def is_on_disk(name: str) -> bool:
    """Tell whether a SOURCE is a regular file. A missing one counts, and fails when it is read."""
    is_special = os.path.exists(name) and not os.path.isfile(name)
    return not (name == "-" or is_http(name) or is_special)


def require_one_stdin(*names: str | None) -> None:
    if names.count("-") > 1:
        raise ValueError("only one input can be standard input")


def name_or_stdin(name: str) -> str | io.BufferedReader:
    if name != "-":
        return name
    if sys.stdin is None:
        raise ValueError("standard input is closed")
    return cast(io.BufferedReader, sys.stdin.buffer)


def load(
    name: str, args: argparse.Namespace, dialect: str = "standard", accept: Collection[Reason] = ()
) -> Source:
    """Read a SOURCE. A site that gives no file is an error, unless its reason is in `accept`."""
    if not name:
        raise ValueError("a file's name is empty; is it a shell variable that was not set?")
    if not is_http(name):
        file = name_or_stdin(name)
        with open(file, "rb") if isinstance(file, str) else nullcontext(file) as stream:
            body = stream.read(MAX_BYTES + 1)
        return Source("<stdin>" if name == "-" else name, body, Dialect(dialect))

    path = after_origin(name)
    url = origin_of(name) + (ROBOTS_TXT if path in ("", "/") else path)
    is_draft = url.partition("?")[0] != robots_url(url)
    if is_draft:
        warn(f"crawlers never read {url}: they read only {ROBOTS_TXT} at the root of a site")
    outcome = _robots(args, dialect).read(url)
    if outcome.reason and outcome.body:  # no robots.txt: `parse` refuses it, and lint says why
        return Source(url, outcome.body, Dialect(dialect))
    if outcome.reason and is_draft:  # a missing draft does not open the site
        raise ValueError(_describe_fetch(url, outcome))
    _report_fetch(url, outcome)
    if outcome.reason and outcome.reason not in accept:
        is_missing = outcome.reason is Reason.NO_FILE
        raise ValueError(f"there is no file at {url}" if is_missing else f"{url} is unreachable")
    return Source(url, outcome.body, Dialect(dialect), outcome)


def live_rules(args: argparse.Namespace, urls: "Urls") -> "Callable[[str], Outcome]":
    """Return a function that fetches a URL's own robots.txt, and is as strict as with a SOURCE."""
    from .._http import require_public

    robots = _robots(args, args.dialect)
    require_public_once = cache(require_public)
    reported: set[tuple[str, float]] = set()

    def outcome_for(url: str) -> "Outcome":
        name = robots_url(url)
        if is_http(urls.file) and not args.allow_private:  # a site named this URL, not the user
            require_public_once(name, urls.file)
        outcome = robots.outcome(url)
        if (name, outcome.expires) not in reported:
            _report_fetch(name, outcome)
            reported.add((name, outcome.expires))
            if not outcome.reason:
                warn_of_faults(name, outcome.body, outcome.rules)
        return outcome

    return outcome_for


def _robots(args: argparse.Namespace, dialect: str) -> "Robots":
    from ..fetch import Policy, Robots  # slow to import, and most sources are local

    policy = Policy(dialect=Dialect(dialect))
    return Robots(
        _OWN_NAME, user_agent=args.user_agent, policy=policy, allow_private=args.allow_private
    )


def _report_fetch(url: str, outcome: "Outcome") -> None:
    """Say how a fetch went, or raise `ValueError` for a refusal, which may be for us alone."""
    if outcome.reason is Reason.NO_FILE and outcome.status not in (404, 410):
        raise ValueError(
            f"{_describe_fetch(url, outcome)}; a firewall may have refused us, so what crawlers "
            "get is unknown; try another --user-agent, or a saved copy of the file"
        )
    warn(_describe_fetch(url, outcome) + _MEANINGS.get(outcome.reason, ""), "fetched")


def _describe_fetch(url: str, outcome: "Outcome") -> str:
    hops = [f"redirected to {hop}" for hop in outcome.redirects]
    status = f"status {outcome.status}" if outcome.status else None
    return ", ".join(filter(None, [url, *hops, status, outcome.error]))


class Urls:
    """The URLs to judge: those in `given`, and then those in the files that `--urls` names.

    Attributes:
        file: The name of the file that is being read, or "" before the first.
        is_sitemap: Whether that file is a sitemap.
        is_partial: Whether a sitemap that an index lists was reported and passed over.
    """

    def __init__(
        self, given: list[str], files: list[str], args: argparse.Namespace, source: Source | None
    ) -> None:
        self.file = ""
        self.is_sitemap = False
        self.is_partial = False
        self._urls: Iterator[str] = chain(given, self._read(files, args))
        if source:
            self._urls = _warn_of_other_sites(self._urls, source)

    def __iter__(self) -> Iterator[str]:
        return self._urls

    def _read(self, files: list[str], args: argparse.Namespace) -> Iterator[str]:
        options = args.column, self._report_skipped, args.user_agent, args.allow_private
        for name in files:
            self.file = name
            with open_table(name_or_stdin(name), *options) as table:
                self.is_sitemap = table.is_sitemap
                has_warned = False
                for url in urls_of(table):
                    yield url
                    if not has_warned and has_stray_bytes(url):  # from a log, it may be right
                        problem = "is not UTF-8, so it may miss its rule; save the list as UTF-8"
                        warn(f"'{excerpt(url)}' {problem}")
                        has_warned = True

    def _report_skipped(self, error: Exception) -> None:
        report_error(error)
        self.is_partial = True


def _warn_of_other_sites(urls: Iterator[str], source: Source) -> Iterator[str]:
    """Pass the URLs on, with one warning if a single robots.txt cannot cover them all."""
    origins = {origin_of(source.name): None} if source.outcome else {}
    last = None
    for url in urls:
        yield url
        if cut_origin(url) != last:  # for speed: most URLs start as the one before
            last = cut_origin(url)
            with suppress(ValueError):  # a path has no origin, and a malformed URL gets an error
                origins[origin_of(url)] = None
        if len(origins) > 1:
            warn(
                f"{source.name} is used for every URL, but it does not cover both "
                f"{' and '.join(origins)}: each has a robots.txt of its own"
            )
            break
    yield from urls
