"""A SOURCE is a file, `-` for standard input, or a URL."""

import argparse
import io
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Final, cast

from .._analysis import BUDGET, after_origin, diagnose, origin_of, robots_url
from .._io import is_http
from .._matching import ROBOTS_TXT, cut_origin
from .._model import Dialect, Reason
from .._parsing import MAX_BYTES
from .._ruleset import RuleSet, parse
from .._util import excerpt, has_stray_bytes
from ._output import report_error, warn

if TYPE_CHECKING:
    from ..fetch import Outcome, Robots

OWN_NAME: Final = "robotrules"


@dataclass(frozen=True, slots=True)
class Source:
    """A robots.txt as it was read. `outcome` says how the fetch went, if this is a URL."""

    name: str
    body: bytes
    outcome: "Outcome | None" = None

    def parse(self, dialect: Dialect) -> RuleSet:
        """Return the rules to judge by. Raise `ValueError` if the body is no robots.txt at all."""
        if self.outcome and self.outcome.reason:
            return self.outcome.rules  # the site sent no file, and its status decides
        rules = parse(self.body, dialect=dialect)
        fault = diagnose(self.body, rules)
        if fault and not fault.has_rules:  # every URL would be allowed
            raise ValueError(f"{self.name} is {fault.explanation}")
        warn_of_faults(self.name, self.body, rules)
        return rules

    def require_answer(self) -> "Source":
        """Return this source, or raise `ValueError` if its site could not be reached."""
        if self.outcome and self.outcome.reason is Reason.UNREACHABLE:
            raise ValueError(f"{self.name} is unreachable")
        return self

    def require_file(self) -> "Source":
        """Do as `require_answer` does, and also raise if the site has no robots.txt."""
        if self.outcome and self.outcome.reason is Reason.NO_FILE:
            raise ValueError(f"there is no file at {self.name}")
        return self.require_answer()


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


def add_user_agent(parser: argparse.ArgumentParser) -> None:
    """Add the options for fetching. We send our own name: firewalls refuse a false Googlebot."""
    parser.add_argument(
        "--user-agent",
        default=OWN_NAME,
        metavar="HEADER",
        help="the User-Agent to send, if anything is fetched (default: %(default)s)",
    )
    parser.add_argument(
        "--allow-private", action="store_true", help="let a public site lead to a private address"
    )


def is_on_disk(name: str) -> bool:
    """Tell whether a SOURCE is a regular file. A missing one counts, and fails when it is read."""
    is_special = os.path.exists(name) and not os.path.isfile(name)
    return not (name == "-" or is_http(name) or is_special)


def load(
    name: str,
    dialect: Dialect = Dialect.STANDARD,
    user_agent: str = OWN_NAME,
    allow_private: bool = False,
) -> Source:
    """Read a SOURCE. The last two arguments are for a URL."""
    if not name:
        raise ValueError("a file's name is empty; is it a shell variable that was not set?")
    if is_http(name):
        return _fetch(name, _robots(dialect, user_agent, allow_private))
    if name == "-":
        return Source("<stdin>", binary_stdin().read(MAX_BYTES + 1))
    with Path(name).open("rb") as file:
        return Source(name, file.read(MAX_BYTES + 1))


def add_urls(parser: argparse.ArgumentParser, job: str) -> None:
    parser.add_argument(
        "--urls",
        action="append",
        default=[],
        metavar="FILE",
        help=f"{job}: a list, a table or a sitemap, as a file, - or a URL; may be repeated",
    )
    parser.add_argument(
        "--column", metavar="NAME", help="the table's URL column, if it is not found"
    )


class UrlFiles:
    """The URLs in the files that `--urls` names, one file after the other.

    Attributes:
        url: The URL of the file that is being read; None if it is a local one.
        is_sitemap: Whether the file that is being read is a sitemap.
        is_partial: Whether a sitemap that an index lists was reported and passed over.
    """

    def __init__(self, names: list[str], args: argparse.Namespace) -> None:
        self._names = names
        self._args = args
        self.url: str | None = None
        self.is_sitemap = False
        self.is_partial = False

    def __iter__(self) -> Iterator[str]:
        from .._url_files import open_table, urls_of

        fetching = self._args.user_agent, self._args.allow_private
        for name in self._names:
            self.url = name if is_http(name) else None
            source = name_or_stdin(name)
            with open_table(source, self._args.column, self._report_skipped, *fetching) as table:
                self.is_sitemap = table.is_sitemap
                yield from _warn_of_stray_bytes(urls_of(table))

    def _report_skipped(self, error: Exception) -> None:
        report_error(error)
        self.is_partial = True


def _warn_of_stray_bytes(urls: Iterator[str]) -> Iterator[str]:
    """Pass the URLs on, and warn of the first that is not UTF-8. In a log, it may be right."""
    for url in urls:
        yield url
        if has_stray_bytes(url):
            warn(f"'{excerpt(url)}' is not UTF-8, so it may miss its rule; save the list as UTF-8")
            break
    yield from urls


def warn_of_other_sites(urls: Iterable[str], source: Source) -> Iterator[str]:
    """Pass the URLs on, with one warning if a single robots.txt cannot cover them all."""
    urls = iter(urls)
    origins = [origin_of(source.name)] if source.outcome else []
    spellings = set()
    for url in urls:
        yield url
        if cut_origin(url) not in spellings:
            spellings.add(cut_origin(url))
            # A path has no origin, and a malformed URL is reported with its verdict.
            with suppress(ValueError):
                origins = list(dict.fromkeys([*origins, origin_of(url)]))
        if len(origins) > 1:
            warn(
                f"{source.name} is used for every URL, but it does not cover both "
                f"{' and '.join(origins)}: each has a robots.txt of its own"
            )
            break
    yield from urls


def require_one_stdin(*names: str | None) -> None:
    if names.count("-") > 1:
        raise ValueError("only one input can be standard input")


def name_or_stdin(name: str) -> str | io.BufferedReader:
    if name == "-":
        return binary_stdin()
    return name


def binary_stdin() -> io.BufferedReader:
    if sys.stdin is None:
        raise ValueError("standard input is closed")
    return cast(io.BufferedReader, sys.stdin.buffer)


def warn_of_faults(name: str, body: bytes, rules: RuleSet) -> None:
    fault = diagnose(body, rules)
    if fault:
        warn(f"{name} is {fault.explanation}")
    elif not body:
        warn(f"{name} is empty, so it allows everything")
    elif not rules.groups and rules.skipped:
        warn(f"{name} has no User-agent line, so it allows everything")


def _require_clear_answer(url: str, outcome: "Outcome") -> None:
    """Only 404 and 410 show that there is no file. Any other refusal may be meant for us alone."""
    if outcome.reason is Reason.NO_FILE and outcome.status not in (404, 410):
        raise ValueError(
            f"{_describe_fetch(url, outcome)}; a firewall may have refused us, so what crawlers "
            "get is unknown; try another --user-agent, or a saved copy of the file"
        )


def _report_fetch(url: str, outcome: "Outcome") -> None:
    """Say how the request for a robots.txt went, and what that means for crawlers."""
    text = _describe_fetch(url, outcome)
    if outcome.reason is Reason.NO_FILE:
        text += ", so there is no robots.txt and everything is allowed"
    elif outcome.reason is Reason.UNREACHABLE:
        text += ", so crawlers must take everything as blocked for now"
    warn(text, "fetched")


def live_rules(args: argparse.Namespace, files: UrlFiles) -> "Callable[[str], Outcome]":
    """Return a function that fetches a URL's own robots.txt, and is as strict as with a SOURCE."""
    from .._http import require_public

    robots = _robots(Dialect(args.dialect), args.user_agent, args.allow_private)
    require_public_once = cache(require_public)
    accepted: set[tuple[str, float]] = set()

    def outcome_for(url: str) -> "Outcome":
        name = robots_url(url)
        if files.url and not args.allow_private:  # a site has named this URL, and not the user
            require_public_once(name, files.url)
        outcome = robots.outcome(url)
        if (name, outcome.expires) not in accepted:
            _require_clear_answer(name, outcome)
            accepted.add((name, outcome.expires))
            _report_fetch(name, outcome)
            if not outcome.reason:
                warn_of_faults(name, outcome.body, outcome.rules)
        return outcome

    return outcome_for


def _robots(dialect: Dialect, user_agent: str, allow_private: bool) -> "Robots":
    from ..fetch import Policy, Robots

    policy = Policy(dialect=dialect)
    return Robots(OWN_NAME, user_agent=user_agent, policy=policy, allow_private=allow_private)


def _fetch(url: str, robots: "Robots") -> Source:
    """Fetch a URL or, for a site's home page, its robots.txt."""
    target = after_origin(url)
    if target in ("", "/"):
        target = ROBOTS_TXT
    url = origin_of(url) + target
    is_robots_txt = target.partition("?")[0] == ROBOTS_TXT
    if not is_robots_txt:
        warn(f"crawlers never read {url}: they read only {ROBOTS_TXT} at the root of a site")
    outcome = robots.read(url)
    if outcome.reason and outcome.body:  # no robots.txt: `parse` refuses it, and lint says why
        return Source(url, outcome.body)
    if outcome.reason and not is_robots_txt:  # a missing draft does not open the site
        raise ValueError(_describe_fetch(url, outcome))
    _require_clear_answer(url, outcome)
    _report_fetch(url, outcome)
    return Source(url, outcome.body, outcome)


def _describe_fetch(url: str, outcome: "Outcome") -> str:
    steps = [url]
    steps += [f"redirected to {hop}" for hop in outcome.redirects]
    if outcome.status is not None:
        steps.append(f"status {outcome.status}")
    if outcome.error:
        steps.append(outcome.error)
    return ", ".join(steps)
