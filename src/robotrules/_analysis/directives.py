"""Checks the values that `write` and `edit` are given, and spells them as lines."""

import re
from collections.abc import Iterable

from .._matching import escape, names_obeyed_by, names_on_line
from .._parsing import Kind
from .._util import escape_controls, excerpt
from .origins import is_sitemap_url
from .signals import LABELS


def format_line(key: str, value: str) -> str:
    """Return a directive. A `Kind` gets its usual capitals, and any other key stays as it is."""
    if isinstance(key, Kind):
        key = key.title() if key in LABELS else key.capitalize()
    return f"{key}: {escape_controls(value)}".rstrip(" ")


def as_list(words: str | Iterable[str]) -> list[str]:
    return [words] if isinstance(words, str) else list(words)


def check_agent(agent: str) -> str:
    agent = _one_line("an agent", agent).strip()
    # "curl/8 MyBot" is MyBot's header, but on a User-agent line it would name curl.
    is_name = re.fullmatch(r"\*|\w[\w ./!'@-]*", agent)
    if not is_name or names_on_line(agent) != names_obeyed_by(agent)[:1]:
        raise ValueError(f"an agent is one name, such as Googlebot, or *, not '{excerpt(agent)}'")
    return agent


def check_rule(key: str, pattern: str) -> tuple[Kind, str]:
    if key.lower() not in (Kind.ALLOW, Kind.DISALLOW):
        raise ValueError(f"a rule is 'allow' or 'disallow', not '{excerpt(key)}'")
    if not _one_line("a path", pattern):
        raise ValueError("a path is empty; write / for the whole site, or leave the rule out")
    if not pattern.startswith(("/", "*")):
        raise ValueError(f"a path starts with / or *; '{excerpt(pattern)}' would match nothing")
    return Kind(key.lower()), _escape(pattern)


def check_sitemap(url: str) -> str:
    url = _one_line("a sitemap", url).strip()
    if not is_sitemap_url(url):
        raise ValueError(
            "a sitemap is one absolute URL, such as https://example.com/sitemap.xml, "
            f"not '{excerpt(url)}'"
        )
    return _escape(url)


def _one_line(what: str, value: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{what} must be a str, not {type(value).__name__}")
    # Other parsers end a line at more than CR and LF.
    if len(f"{value}.".splitlines()) > 1:
        raise ValueError(f"{what} cannot hold a line break: '{excerpt(value)}'")
    return value


def _escape(value: str) -> str:
    return re.sub(r"[\s#]", escape, escape_controls(value))
