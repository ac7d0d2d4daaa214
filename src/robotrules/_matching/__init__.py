"""From a question to a verdict: which group, which path, which rule."""

from .agents import ANY, Agent, names_obeyed_by, names_on_line, require_agent
from .dialects import MATCHING, agent_for
from .groups import AgentGroups, GroupTable
from .index import Index
from .matcher import Matcher, groups_of
from .paths import (
    END,
    MAX_URL,
    ROBOTS_TXT,
    SURELY_SHORT,
    as_parsers_read,
    cut_origin,
    escape,
    normalise_patterns,
    path_of,
    refuse_one_url,
    require_text,
)
from .precedence import allows, by_length, line_of
