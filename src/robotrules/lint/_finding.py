"""The checks and what they report. A code and a name never change their meaning."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Final, NamedTuple


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"
    NOTE = "note"


@dataclass(frozen=True, slots=True)
class Finding:
    """One cause. Its texts are safe to print: control characters are spelt out."""

    code: str
    name: str
    severity: Severity
    line: int
    """The first line with this cause; 1 for the whole file."""
    column: int
    message: str
    excerpt: str
    help: str
    other_lines: tuple[int, ...] = ()


class Check(NamedTuple):
    code: str
    severity: Severity
    help: str


_TABLE: Final = """
RR001 error   not-utf8            Save the file as UTF-8.
RR002 error   html-page           Serve a plain text file at /robots.txt, or status 404.
RR003 error   too-large           Cover many paths with one prefix or wildcard.
RR004 warning incomplete          Simplify the rules, or ignore the checks named.
RR101 warning skipped-line        Write 'Key: value', or start a comment with #.
RR102 warning full-width-colon    Use the ASCII colon.
RR103 warning misspelt-key        Spell the key as shown, with its colon.
RR104 note    unknown-key         Remove the line unless a crawler that you know of reads it.
RR105 warning rule-before-agent   Put a User-agent line above it.
RR201 warning never-matches       Write the path as it stands in a clean URL, starting with /.
RR202 warning space-in-pattern    Write one directive and one path a line, and %20 for a space.
RR203 warning hash-in-pattern     Crawlers never send a fragment: remove the rule, or write %23.
RR204 warning regex-syntax        Only * and a closing $ are special; write a rule per case.
RR205 note    case-variants       Paths are case-sensitive: check that each spelling exists.
RR206 note    missing-slash       End the pattern with / for the folder, or $ for the page.
RR207 note    secret-path         Anyone can read robots.txt: protect the path with a login.
RR208 note    dead-rule           Remove the rule, or make it longer than the one that beats it.
RR301 warning noindex             Use a noindex meta tag or header, and let the page be fetched.
RR302 warning crawl-delay-ignored Answer 429 or 503 when overloaded, or use the crawler's tools.
RR303 warning invalid-value       A delay is like 2.5, a rate like 1/5, a time like 0600-0845.
RR304 warning invalid-sitemap     Give each sitemap's whole URL on a line of its own.
RR305 warning usage-spelling      Content-Usage has train-ai=n; Content-Signal has ai-train=no.
RR401 warning nameless-agent      Write the crawler's token alone, such as Googlebot, or *.
RR402 warning merged-groups       End the first agent's group with a bare 'Disallow:'.
RR403 note    loses-star-rules    A named group replaces the * group: repeat the rules to keep.
RR501 error   site-blocked        If the site should be found, remove the rule.
RR502 warning assets-blocked      Allow scripts and styles, so that pages can be rendered.
RR503 warning blank-line-in-group Remove the blank line, or start it with #.
RR504 note    order-dependent     Put longer patterns first, and Allow before an equal Disallow.
RR505 warning googlebot-differs   Write the rule or the agent so that both readings agree.
"""
CHECKS: Final = {
    name: Check(code, Severity(severity), help)
    for code, severity, name, help in (row.split(None, 3) for row in _TABLE.strip().splitlines())
}
