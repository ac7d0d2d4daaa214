"""Parse a robots.txt, ask what a crawler may fetch, and see which line decided."""

from ._matching import Agent, Matcher
from ._model import (
    Decision,
    Dialect,
    Group,
    Reason,
    Record,
    RequestRate,
    Rule,
    SkippedLine,
    VisitTime,
)
from ._ruleset import RuleSet, parse

__version__ = "0.4.0"

__all__ = [
    "Agent",
    "Decision",
    "Dialect",
    "Group",
    "Matcher",
    "Reason",
    "Record",
    "RequestRate",
    "Rule",
    "RuleSet",
    "SkippedLine",
    "VisitTime",
    "__version__",
    "parse",
]
