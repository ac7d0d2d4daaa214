"""Checks for what a generator or a hasty paste leaves in the value of any directive."""

import re
from collections.abc import Iterator
from typing import Final

from ..._analysis import as_url, find
from ..._matching import ANY
from ..._parsing import Kind
from .._check import NOTE, WARNING, Hit, check, quote
from .._file import RULES, LintedFile

# A tag after a star is no mistake: sites bar the broken links that their own templates make.
_search_tag: Final = re.compile(
    r"""(?<!\*)(?<!\*/) (?: \{[{%] | [$#]\{ | <\?(?:php|=) | <% )
    | \$[A-Z]++_[A-Z_]++ | %[A-Z]++_[A-Z_]++% | __[A-Z]++_[A-Z_]+__  # $SITE_URL and its kin
    | \[object\ Object\]""",
    re.VERBOSE,
).search
_match_unset: Final = re.compile(r"(?:https?://)?(?:undefined|null|None)(?=/|\Z)|\$\w++").match
_search_blank_to_fill: Final = re.compile(r"\{\w++\}|<[\w -]++>|\$[A-Z]++|%[A-Z]{3,}+%").search
_NAME: Final = r"(?:[A-Za-z_]\w++(?:-\w++)*|[a-z])"
# WordPress advertises {search_term_string}, and crawlers do ask for that URL.
_placeholder: Final = re.compile(
    rf"""(?<=[/=_-])(?!\{{search_term_string)
    (?: :{_NAME} | \[\[?(?:\.\.\.)?{_NAME}\]\]? | <(?:\w++:)?{_NAME}>
      | \{{(?:\*|{_NAME}(?::\w++)?)\}} )
    (?:\*|\?\Z|(?=[/.?&$]|\Z))""",
    re.VERBOSE,
)
# What a program's own syntax leaves in a value, with what is wrong with it.
_PROGRAM_SYNTAX: Final = {
    re.compile(r"\\n(?=[A-Z][\w-]++:|\\|\Z)"): "is two characters here, and ends no line",
    re.compile(r"(?<=\s)(?://(?=\s)|/\*(?=\s)|<!--)"): "starts no comment in robots.txt",
    re.compile(r"(?:(?<=\w/)|(?<=\.xml))[,;]\Z"): "at the end is read as part of the value",
}
_match_quote: Final = re.compile("\\[?[\"'`\u201c\u2018]|\\[(?=/)|<(?=https?:)").match

_directive: Final = re.compile(
    r"(?i)(?=(?:(?:dis|(?<!dis))allow|user-agent|sitemap|crawl-delay|content-signal):[\s/*])"
    r"|(?<=\s)(?=disallow:\Z)"
)
_START_OF_PATH: Final = r"(?=/[\w.*?]|\*[./]\w|https?://)"
_between_paths: Final = re.compile(
    rf"[,;]\s++|[,;|]?\s(?:(?:[,;|&]|and\s)\s*+)?(?:{_START_OF_PATH}|(?=\*\w))"
    rf"|(?<!\*)[,;|]{_START_OF_PATH}|(?<=\w/),(?=\w)|(?<=\$)(?=/[\w*])"
)
_between_names: Final = re.compile(r"[,;|&]|/(?![v\d])|\s(?:and|or)\s")
_between_statements: Final = re.compile(r"(?<=\w)[\s;]++(?=(?:ai-\w++|train-ai|search)=)")
_search_space: Final = re.compile(r"\s").search
_LONGEST_START: Final = 200  # characters


@check("RR107", WARNING, "Write the plain value; * stands for any text.")
def template_syntax(file: LintedFile) -> Iterator[Hit]:
    for line, kind, _, value in file.tokens:
        if kind is Kind.UNKNOWN_KEY or (file.is_html and kind is Kind.UNREADABLE):
            continue
        directive = re.split(r"#(?!\{)", file.lines[line], maxsplit=1)[0]
        tag = _search_tag(directive) or _match_unset(value)
        if kind is Kind.SITEMAP:
            tag = tag or _search_blank_to_fill(value)
        if tag:
            message = f"{quote(tag[0])} is left from a template: the file is served unfinished"
            yield Hit(line, message, at=tag[0], cause="tag")
        elif kind in RULES and (found := _placeholder.search(value)):
            message = f"{quote(found[0])} is a route's placeholder, which matches no real URL"
            suggestion = file.with_paths(line, _placeholder.sub("*", value))
            yield Hit(line, message, at=found[0], cause="route", suggestion=suggestion)
        elif kind in (*RULES, Kind.SITEMAP) and _match_quote(value):
            yield Hit(line, "quotes and brackets are read as part of the value", value, "quotes")
        else:
            for syntax, problem in _PROGRAM_SYNTAX.items():
                if found := syntax.search(value):
                    yield Hit(line, f"{quote(found[0])} {problem}", at=found[0], cause=problem)


@check("RR202", WARNING, "Write one directive and one path a line, and %20 for a space.")
def space_in_pattern(file: LintedFile) -> Iterator[Hit]:
    for line, kind, _, value in file.tokens:
        space = kind in RULES and _search_space(value)
        if ":" in value and kind is not Kind.UNKNOWN_KEY and _directive.search(value):
            first, *others = map(str.strip, _directive.split(value))
            message = "a second directive on a line is not read as one"
            kept = file.with_values(line, first) if first else ()  # a key may be typed twice
            suggestion = (*kept, *others)
            yield Hit(line, message, at=others[0], cause="directive", suggestion=suggestion)
        elif space and _between_paths.search(value):
            yield _several_paths(file, line, value)
        elif space:
            message = f"crawlers disagree on whether the space in {quote(value)} matches %20"
            suggestion = file.with_values(line, value.replace(" ", "%20"))
            severity = NOTE if _is_covered(file, line, kind, value[: space.start()]) else WARNING
            at = value[space.start() :]
            yield Hit(line, message, at, cause="space", severity=severity, suggestion=suggestion)


def _is_covered(file: LintedFile, line: int, kind: Kind, start: str) -> bool:
    """Tell whether a shorter rule of a line's group gives its verdict to all that starts so."""
    if not start.startswith("/") or len(start) > _LONGEST_START:
        return False
    rule = file.site_at(line).decide(as_url(start)).rule
    return rule is not None and rule.allow == (kind is Kind.ALLOW) and "$" not in rule.pattern


@check("RR211", WARNING, "Give each path or crawler a line of its own.")
def joined_values(file: LintedFile) -> Iterator[Hit]:
    for line, _, _, value in file.tokens_of(*RULES):
        if _between_paths.search(value) and not _search_space(value):
            yield _several_paths(file, line, value)
    for line, value in file.agents.items():
        names = _names_in(value)
        is_list = len(file.names_on(line)) > 1 and not any(" " in name for name in names)
        if is_list or sum(map(_is_known, names)) > 1:
            message = f"{quote(value)} is several names, and most crawlers read only one on a line"
            yield Hit(line, message, value, "names", suggestion=file.with_values(line, *names))
    for line, _, _, value in file.tokens_of(Kind.CONTENT_SIGNAL, Kind.CONTENT_USAGE):
        start = value.find("=") + 1  # a path may stand before the first statement
        parted = value[:start] + _between_statements.sub(", ", value[start:])
        if parted != value:
            message = "statements need a comma between them, or they are read as one"
            yield Hit(line, message, value, "statements", suggestion=file.with_values(line, parted))


def _several_paths(file: LintedFile, line: int, value: str) -> Hit:
    message = "several paths on one line are read as one path, which matches none of them"
    suggestion = file.with_paths(line, *map(str.strip, _between_paths.split(value.rstrip(",;"))))
    return Hit(line, message, at=value, cause="paths", suggestion=suggestion)


def _names_in(value: str) -> list[str]:
    """Split a list of names. A space parts only known ones, since a name may have spaces."""
    if value.isalnum() or "(" in value:
        return [value]
    names: list[str] = []
    for item in _between_names.split(value):
        words = item.split()
        names += words if all(map(_is_known, words)) else [item.strip()]
    return names


def _is_known(name: str) -> bool:
    return name == ANY or find(name) is not None
