"""Our verdicts behind Scrapy's interface for a robots.txt parser."""

from typing import Self

from scrapy import robotstxt
from scrapy.crawler import Crawler

from ..._matching import Matcher, agent_for
from ..._ruleset import RuleSet, parse
from ..._util import decode
from .._urls import can_fetch


class RobotParser(robotstxt.RobotParser):
    """A parser for the ROBOTSTXT_PARSER setting. `rules` is the parsed file.

    A `user_agent` is a crawler's token, or its whole User-Agent header.
    """

    def __init__(self, rules: RuleSet) -> None:
        self.rules = rules

    @classmethod
    def from_crawler(cls, crawler: Crawler | None, robotstxt_body: bytes) -> Self:
        """Parse `robotstxt_body`. `crawler` is not used."""
        return cls(parse(robotstxt_body))

    def allowed(self, url: str | bytes, user_agent: str | bytes) -> bool:
        """Tell whether `user_agent` may fetch `url`."""
        return can_fetch(bot_of(self.rules, user_agent), as_text(url), from_root=True)

    def crawl_delay(self, user_agent: str | bytes) -> float | None:
        """Return the seconds that `user_agent` is asked to leave between requests, or None."""
        return bot_of(self.rules, user_agent).crawl_delay


def bot_of(rules: RuleSet, user_agent: str | bytes) -> Matcher:
    return rules.for_agent(agent_for(as_text(user_agent), rules.dialect))


def as_text(value: str | bytes) -> str:
    return decode(value) if isinstance(value, bytes) else value
