"""Checks of how the pattern of an Allow or Disallow line is written."""

import re
from collections.abc import Iterator
from typing import Final

from ..._analysis import after_origin
from ..._model import Rule
from .._check import NOTE, WARNING, Hit, check, quote
from .._file import LintedFile

_match_url: Final = re.compile(r"(?i)https?://").match
_match_host: Final = re.compile(r"(?:[\w-]++\.)+[A-Za-z]{2,}+(?=/)").match
_match_dot_segment: Final = re.compile(r"[^?*]*/\.\.?/").match
_search_regex: Final = re.compile(
    r"""\\[.dw?/]                # an escape, as in \.
    | \[\^?(?:0-9|a-z|A-Z)       # a class, as in [0-9]
    | \([^()|]*+\|[^()]*+\)      # a choice, as in (a|b)
    | \{[\w.-]++,[\w.,-]++\}     # a shell's choice, as in {a,b}
    | \.[a-z]{2,4}\$?\|\.?[a-z]  # a choice of endings, as in .jpg|png
    | ^/?\^                      # an anchor
    | [^*]/\.[*+] | (?<=^/)\.\*. # any text; "/.*" alone is fine, since it blocks dot files
    | \(\.[*+]\)""",
    re.VERBOSE,
).search
_search_secret: Final = re.compile(
    r"(?i)/(?:\.git|\.env|\.svn|\.htpasswd|secrets?|confidential|backups?|dumps?|credentials"
    r"|phpmyadmin|passwords?\.\w+|[^/*]*+(?<=\.sql)|[^/*]*+(?<=\.bak)|id_rsa)(?:/|\$?\Z)"
).search
_match_folder_with_more: Final = re.compile(r"/[\w-]+(?=/.)").match
_USUAL_FOLDERS: Final = frozenset(
    {"/admin", "/api", "/app", "/blog", "/cart", "/docs", "/images", "/img"}
    | {"/media", "/news", "/private", "/shop", "/tag", "/temp", "/tmp"}
)


@check("RR201", WARNING, "Write the path as it stands in a clean URL, starting with /.")
def never_matches(file: LintedFile) -> Iterator[Hit]:
    for rule in file.all_rules:
        pattern = rule.pattern
        if _match_url(pattern):
            message = "a whole URL matches nothing: patterns are paths"
            suggestion = file.with_paths(rule.line, after_origin(pattern))
            yield Hit(rule.line, message, at=pattern, cause="url", suggestion=suggestion)
        elif not pattern.startswith(("/", "*")):
            message = f"{quote(pattern)} matches nothing: it starts with neither / nor *"
            suggestion = file.with_paths(rule.line, _guess_path(pattern))
            yield Hit(rule.line, message, at=pattern, cause="slash", suggestion=suggestion)
        elif "/." in pattern and _match_dot_segment(pattern):
            message = f"{quote(pattern)} matches nothing: clients remove . and .. from a URL"
            yield Hit(rule.line, message, at=pattern, cause="dots")


def _guess_path(pattern: str) -> str:
    host = _match_host(pattern)
    if host:
        return pattern[host.end() :]
    if pattern.startswith(("./", "../")):
        return pattern.lstrip(".")
    if pattern.startswith((".", "?", "&")):  # an ending or a parameter, on any page
        return "/*" + pattern
    if pattern[0].isalnum() or pattern[0] == "_":
        return "/" + pattern
    return ""


@check("RR203", WARNING, "Crawlers never send a fragment: remove the rule, or write %23.")
def hash_in_pattern(file: LintedFile) -> Iterator[Hit]:
    for rule in file.all_rules:
        directive, _, comment = file.lines[rule.line].partition("#")
        touches_both_sides = comment[:1].strip() and directive.endswith(rule.pattern)
        if touches_both_sides:
            yield Hit(rule.line, f"# starts a comment, so this rule is only '{rule}'", at="#")


@check("RR204", WARNING, "Only * and a closing $ are special; write a rule per case.")
def regex_syntax(file: LintedFile) -> Iterator[Hit]:
    for rule in file.all_rules:
        found = _search_regex(rule.pattern)
        if found:
            pattern = quote(rule.pattern)
            message = f"{pattern} is matched letter by letter, not as a regular expression"
            plain = re.sub(r"^/?\^|\\(?=[.?/])", "", re.sub(r"(?<!\\)\.[*+]", "*", rule.pattern))
            is_plain = not re.search(r"[][(){}|\\+^]", plain)
            suggestion = file.with_paths(rule.line, plain) if is_plain else ()
            yield Hit(rule.line, message, at=found[0], suggestion=suggestion)


@check("RR205", NOTE, "Paths are case-sensitive: check that each spelling exists.")
def case_variants(file: LintedFile) -> Iterator[Hit]:
    for group in file.rules.groups:
        first: dict[str, Rule] = {}
        for rule in group.rules:
            other = first.setdefault(rule.pattern.lower(), rule)
            if other.pattern != rule.pattern and "%" not in rule.pattern:
                message = f"{quote(rule.pattern)} differs only in case from line {other.line}"
                yield Hit(rule.line, message, at=rule.pattern)


@check("RR206", NOTE, "End the pattern with / for the folder, or $ for the page.")
def missing_slash(file: LintedFile) -> Iterator[Hit]:
    patterns = {rule.pattern for rule in file.all_rules}
    # A folder is meant if its name is a folder's, or if another rule reaches into it.
    reached = [folder[0] for folder in map(_match_folder_with_more, patterns) if folder]
    folders = _USUAL_FOLDERS.union(reached)
    for rule in file.all_rules:
        pattern = rule.pattern
        if not rule.allow and pattern in folders and pattern + "/" not in patterns:
            message = f"{quote(pattern)} also blocks {quote(pattern + '-news')} and the like"
            suggestion = file.with_values(rule.line, pattern + "/")
            yield Hit(rule.line, message, at=pattern, suggestion=suggestion)


@check("RR207", NOTE, "Anyone can read robots.txt: protect the path with a login.")
def secret_path(file: LintedFile) -> Iterator[Hit]:
    for rule in file.all_rules:
        if not rule.allow and _search_secret(rule.pattern):
            message = f"this tells everyone about {quote(rule.pattern)}"
            yield Hit(rule.line, message, at=rule.pattern)


@check("RR209", WARNING, "Write & as it stands in the address bar.")
def html_entity(file: LintedFile) -> Iterator[Hit]:
    patterns = {rule.pattern for rule in file.all_rules}
    if any("&amp;amp" in pattern for pattern in patterns):
        return  # the site bars its own badly escaped links on purpose
    for rule in file.all_rules:
        plain = rule.pattern.replace("&amp;", "&")
        # With both spellings in the file, the site has such broken links and bars them.
        if plain not in patterns:
            message = "'&amp;' is matched letter by letter, so the rule misses the URLs with '&'"
            suggestion = file.with_values(rule.line, plain)
            yield Hit(rule.line, message, at="&amp;", suggestion=suggestion)
