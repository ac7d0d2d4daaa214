"""Checks of lines that some crawlers, or all, cannot read."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache
from typing import Final

from ..._parsing import BEFORE_ANY_AGENT, Kind, kind_of
from .._check import NOTE, REMOVE, WARNING, Hit, check, quote
from .._file import LintedFile, NamedToken

_WIDE_COLON: Final = "\uff1a"
_ASCII_SPACES: Final = " \t\v\f"
_match_wide_colon: Final = re.compile(rf"\s*+[A-Za-z][\w -]{{0,30}}\s*+{_WIDE_COLON}").match
_match_bare_sitemap: Final = re.compile(r"https?://\S+\.xml(?:\.gz)?").fullmatch
_match_wrong_mark: Final = re.compile(r"(?P<key>[\w=-]{5,14}) ?[:=;]\s*+(?P<value>.+)").fullmatch

# The directives whose spelling matters to a crawler.
_PROPER_KEYS: Final = {
    Kind.USER_AGENT: "User-agent",
    Kind.ALLOW: "Allow",
    Kind.DISALLOW: "Disallow",
    Kind.SITEMAP: "Sitemap",
    Kind.CRAWL_DELAY: "Crawl-delay",
    Kind.CONTENT_SIGNAL: "Content-Signal",
    Kind.CONTENT_USAGE: "Content-Usage",
}
_LONGEST_TYPO: Final = 19  # characters
_MOST_TYPOS: Final = 2000  # with more unknown keys than this, the search for typos takes too long


@check("RR101", WARNING, "Write 'Key: value', or start a comment with #.")
def skipped_line(file: LintedFile) -> Iterator[Hit]:
    if file.is_html:
        return
    for token in file.tokens_of(Kind.UNREADABLE):
        meant = _directive_in(file.lines[token.line].strip())
        yield Hit(token.line, "this is no directive, so crawlers skip it", suggestion=meant)


def _directive_in(text: str) -> tuple[str, ...]:
    """Return the line that was meant by a sitemap's bare URL, or by a key with a wrong mark."""
    if _match_bare_sitemap(text):
        return (f"Sitemap: {text}",)
    found = _match_wrong_mark(text)
    kind = found and kind_of(found["key"].replace("=", "-"))
    if found and kind in _PROPER_KEYS:
        return (f"{_PROPER_KEYS[kind]}: {found['value']}",)
    return ()


@check("RR102", WARNING, "Use the ASCII colon.")
def full_width_colon(file: LintedFile) -> Iterator[Hit]:
    for number, line in enumerate(file.lines):
        if _WIDE_COLON in line and _match_wide_colon(line):
            key, _, value = line.partition(_WIDE_COLON)
            message = "a full-width colon hides this directive from crawlers"
            yield Hit(number, message, at=_WIDE_COLON, suggestion=(f"{key}: {value.lstrip()}",))


@check("RR103", WARNING, "Spell the key as shown, with its colon.", fixes=True)
def misspelt_key(file: LintedFile) -> Iterator[Hit]:
    for token in file.tokens_of(*_PROPER_KEYS):
        line = file.lines[token.line]
        written, colon, _ = line.partition(":")
        is_proper = colon and written.strip(_ASCII_SPACES).lower() == token.kind
        if not is_proper and not _match_wide_colon(line):
            yield _forgiven_key(token, line)
    for token, meant in _unknown_keys(file):
        if meant:
            proper = _PROPER_KEYS[meant]
            message = f"crawlers ignore {quote(token.key)}; is '{proper}' meant?"
            suggestion = (_respell(file.lines[token.line], proper, token.value),)
            yield Hit(token.line, message, token.key, (meant, "ignored"), suggestion=suggestion)


def _forgiven_key(token: NamedToken, line: str) -> Hit:
    """Describe a key that our parser reads and stricter ones do not."""
    proper = _PROPER_KEYS[token.kind]
    directive = line.partition("#")[0]
    written = directive.rstrip().removesuffix(token.value).strip(_ASCII_SPACES)
    message = f"only some crawlers take {quote(written)} for '{proper}:'"
    hit = Hit(token.line, message, at=token.key, cause=token.kind)
    respelt = _respell(line, proper, token.value)
    if kind_of(token.key) is None:
        # "DisallowAITraining" only starts like a key, and may be meant for other readers.
        return hit._replace(suggestion=(respelt,))
    return hit._replace(fix=respelt)


def _respell(line: str, key: str, value: str) -> str:
    """Write a directive anew. Its indent and its comment stay."""
    directive, mark, comment = line.partition("#")
    indent = directive.removesuffix(directive.lstrip(_ASCII_SPACES))
    gap = directive.removeprefix(directive.rstrip(_ASCII_SPACES))
    return indent + f"{key}: {value}".rstrip() + gap + mark + comment


@check("RR104", NOTE, "Remove the line unless a crawler that you know of reads it.")
def unknown_key(file: LintedFile) -> Iterator[Hit]:
    for token, meant in _unknown_keys(file):
        if not meant:
            yield Hit(token.line, f"{quote(token.key)} is no key that we know", at=token.key)


def _unknown_keys(file: LintedFile) -> Iterator[tuple[NamedToken, Kind | None]]:
    """Yield each line with an unknown key, and the directive that the key resembles."""
    if file.is_html:
        return
    tokens = file.tokens_of(Kind.UNKNOWN_KEY)
    for token in tokens:
        may_be_typo = len(tokens) < _MOST_TYPOS and len(token.key) <= _LONGEST_TYPO
        yield token, _closest_directive(token.key.lower()) if may_be_typo else None


@lru_cache(256)
def _closest_directive(key: str) -> Kind | None:
    # "Content-Type" and "Content-Length" are close to both records of AI use.
    cutoff = 0.9 if key.startswith("content-") else 0.75
    matches = get_close_matches(key, list(_PROPER_KEYS), n=1, cutoff=cutoff)
    return Kind(matches[0]) if matches else None


@check("RR105", WARNING, "Put a User-agent line above it.")
def rule_before_agent(file: LintedFile) -> Iterator[Hit]:
    for skipped in file.rules.skipped:
        if skipped.reason == BEFORE_ANY_AGENT:
            yield Hit(skipped.line, "no User-agent line stands above this, so it binds nobody")


@check("RR106", NOTE, "Remove the line.", fixes=True)
def repeated_line(file: LintedFile) -> Iterator[Hit]:
    sitemaps: dict[str, int] = {}
    agents: dict[str, int] = {}  # of the User-agent lines that follow one another directly
    for token in file.tokens:
        first = token.line
        if token.kind is Kind.USER_AGENT:
            first = agents.setdefault(token.value, token.line)
        else:
            agents.clear()
        if token.kind is Kind.SITEMAP:
            first = sitemaps.setdefault(token.value, token.line)
        if first != token.line:
            fix = None if "#" in file.lines[token.line] else REMOVE  # a comment would go with it
            yield Hit(token.line, f"this repeats line {first}", cause=token.kind, fix=fix)
