"""Verdicts for adapters, which take any text for a URL and never raise on one."""

import re
from typing import Final

from .._matcher import Matcher
from .._path import MAX_URL
from .._text import encode

# What urllib.parse takes for a scheme and a host. The rest is the path and query.
_origin: Final = re.compile(r"\A(?:[A-Za-z][A-Za-z0-9+.-]*+:)?(?://[^/?#]*+)?")


def can_fetch(bot: Matcher, url: str, *, from_root: bool) -> bool:
    """A path with no leading slash is read `from_root`, or else matches no rule."""
    try:
        return bot.can_fetch(url)
    except ValueError:
        target = _origin.sub("", url.strip(), count=1)
    absolute = "http://h/" + target.removeprefix("/")
    if len(url) > MAX_URL or max(len(encode(url)), len(encode(absolute))) > MAX_URL:
        return False
    return bot.can_fetch(absolute) if from_root or target[:1] in ("/", "") else True
