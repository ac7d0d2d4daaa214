"""Checks of how patterns are written."""

import re
from collections.abc import Iterator
from typing import Final

from .._model import Rule
from ._file import File, Finders, Hit, quote

_search_directive: Final = re.compile(
    r"(?i)(?:(?:dis)?allow|user-agent|sitemap|crawl-delay):(?:\s|/)"
).search
# "/.*" alone is left in peace: it blocks dot files.
_search_regex: Final = re.compile(
    r"\\[.dw?/]|\[\^?(?:0-9|a-z|A-Z)|\([^()|]*+\|[^()]*+\)|^/?\^|[^*]/\.[*+]|(?<=^/)\.\*.|\(\.[*+]\)"
).search
_search_secret: Final = re.compile(
    r"(?i)/(?:\.git|\.env|\.svn|\.htpasswd|secrets?|confidential|backups?|dumps?|credentials"
    r"|phpmyadmin|passwords?\.\w+|[^/*]*+(?<=\.sql)|[^/*]*+(?<=\.bak)|id_rsa)(?:/|\$?\Z)"
).search
_FOLDERS: Final = "admin api app blog cart docs images img media news private shop tag temp tmp"


def _never_matches(file: File) -> Iterator[Hit]:
    for rule in file.all_rules:
        pattern = rule.pattern
        if re.match(r"(?i)https?://", pattern):
            yield Hit(rule.line, "a whole URL matches nothing: patterns are paths", pattern, "url")
        elif not pattern.startswith(("/", "*")):
            message = f"{quote(pattern)} matches nothing: it starts with neither / nor *"
            yield Hit(rule.line, message, pattern, "slash")
        elif "/." in pattern and re.match(r"[^?*]*/\.\.?/", pattern):
            message = f"{quote(pattern)} matches nothing: clients remove . and .. from a URL"
            yield Hit(rule.line, message, pattern, "dots")


def _space_in_pattern(file: File) -> Iterator[Hit]:
    values = file.agents | {rule.line: rule.pattern for rule in file.all_rules}
    for line, value in values.items():
        if second := _search_directive(value):
            yield Hit(
                line, "a second directive on a line is not read as one", second[0], "directive"
            )
        elif line not in file.agents and (space := re.search(r"\s.?", value)):
            if re.search(r"\s[/*]\w", value):
                yield Hit(line, "two paths on one line are read as one path", value, "paths")
            else:
                message = f"crawlers disagree on whether the space in {quote(value)} matches %20"
                yield Hit(line, message, value[space.start() :], "space")


def _hash_in_pattern(file: File) -> Iterator[Hit]:
    for rule in file.all_rules:
        before, _, after = file.lines[rule.line].partition("#")
        if after[:1].strip() and before.endswith(rule.pattern):
            yield Hit(rule.line, f"# starts a comment, so this rule is only '{rule}'", "#")


def _regex_syntax(file: File) -> Iterator[Hit]:
    for rule in file.all_rules:
        if found := _search_regex(rule.pattern):
            message = (
                f"{quote(rule.pattern)} is matched letter by letter, not as a regular expression"
            )
            yield Hit(rule.line, message, found[0])


def _case_variants(file: File) -> Iterator[Hit]:
    for group in file.rules.groups:
        first: dict[str, Rule] = {}
        for rule in group.rules:
            other = first.setdefault(rule.pattern.lower(), rule)
            if other.pattern != rule.pattern and "%" not in rule.pattern:
                message = f"{quote(rule.pattern)} differs only in case from line {other.line}"
                yield Hit(rule.line, message, rule.pattern)


def _missing_slash(file: File) -> Iterator[Hit]:
    # A folder is meant if another rule reaches into it, or if its name is a folder's.
    folders = {f"/{name}" for name in _FOLDERS.split()}
    folders |= {
        found[0] for r in file.all_rules if (found := re.match(r"/[\w-]+(?=/.)", r.pattern))
    }
    deliberate = {rule.pattern for rule in file.all_rules}
    for rule in file.all_rules:
        if not rule.allow and rule.pattern in folders and rule.pattern + "/" not in deliberate:
            message = (
                f"{quote(rule.pattern)} also blocks {quote(rule.pattern + '-news')} and the like"
            )
            yield Hit(rule.line, message, rule.pattern)


def _secret_path(file: File) -> Iterator[Hit]:
    for rule in file.all_rules:
        if not rule.allow and _search_secret(rule.pattern):
            yield Hit(rule.line, f"this tells everyone about {quote(rule.pattern)}", rule.pattern)


FINDERS: Final[Finders] = {
    "never-matches": _never_matches,
    "space-in-pattern": _space_in_pattern,
    "hash-in-pattern": _hash_in_pattern,
    "regex-syntax": _regex_syntax,
    "case-variants": _case_variants,
    "missing-slash": _missing_slash,
    "secret-path": _secret_path,
}
