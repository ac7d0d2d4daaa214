"""Old names for what the core now offers itself. Do not add callers."""

from collections.abc import Hashable, Mapping, Sequence

from .._matching import MATCHING, Agent, Matcher, groups_of
from .._model import Dialect, Group, Record, Rule
from .._parsing import Kind, Token
from .._parsing import source_lines as source_lines
from .._parsing import tokens_of as tokens_of
from .._ruleset import RuleSet, contents_of, table_of
from .._ruleset import body_size as body_size
from .._ruleset import memory_bound as memory_bound

# A body


# A file


def named_agents(rules: RuleSet) -> list[str]:
    """Return every name that has a group, "*" included, in file order."""
    return list(table_of(rules).lines_by_name)


def lines_by_name(rules: RuleSet) -> Mapping[str, Sequence[int]]:
    """Return for each name the User-agent lines that give it."""
    return table_of(rules).lines_by_name


def names_obeyed_by(agent: Agent, dialect: Dialect) -> list[str]:
    """Return the group names that an agent answers to in a dialect, best first, without "*"."""
    return MATCHING[dialect].names_obeyed_by(agent)


def group_lines(rules: RuleSet, name: str) -> tuple[int, ...]:
    """Return the first line of each group that has a name."""
    return tuple([group.line for group in table_of(rules).groups_of(name)])


def agent_lines(rules: RuleSet) -> list[dict[int, str]]:
    """Return for each of `rules.groups` the values of its User-agent lines, by line."""
    return [dict(group.agents) for group in contents_of(rules).groups]


def names_on_line(rules: RuleSet, value: str) -> list[str]:
    """Return the names that the value of a User-agent line gives, in the file's dialect."""
    return table_of(rules).matching.names_on_line(value)


def file_records(rules: RuleSet) -> list[tuple[Kind, Record]]:
    """Return `rules.records`, each with its kind."""
    return [_with_kind(token) for token in contents_of(rules).records]


def records_above_groups(rules: RuleSet) -> list[tuple[Kind, Record]]:
    """Return the records that stand before the first User-agent line, with their kinds."""
    groups = contents_of(rules).groups
    found = []
    for token in contents_of(rules).records:
        if groups and token[0] > groups[0].line:
            break
        found.append(_with_kind(token))
    return found


# An agent


def chosen_name(bot: Matcher) -> str | None:
    """Return the group name that the agent obeys, or None if it has no group."""
    return groups_of(bot).name


def chosen_groups(bot: Matcher) -> list[Group]:
    """Return the groups that the agent obeys, in file order."""
    return [group.unpack() for group in groups_of(bot).groups]


def groups_key(bot: Matcher) -> Hashable:
    """Return a key that is equal for the agents that obey the same groups of one file."""
    return tuple(groups_of(bot).groups)


def group_records(bot: Matcher) -> list[tuple[Kind, Record]]:
    """Return all records of the agent's groups, each with its kind."""
    return [_with_kind(token) for group in groups_of(bot).groups for token in group.records]


def records_below(bot: Matcher) -> list[tuple[Kind, Record]]:
    """Return the records of the agent's groups that stand below its name, with their kinds."""
    return groups_of(bot).records_below_name()


def compared_path(bot: Matcher, url: str) -> str:
    """Return the path and query that the agent's rules are compared with."""
    return groups_of(bot).table.matching.path_of(url)


def exempts_robots_txt(bot: Matcher) -> bool:
    """Tell whether the agent's dialect always allows /robots.txt."""
    return groups_of(bot).table.matching.exempt_path is not None


def compares_raw_paths(bot: Matcher) -> bool:
    """Tell whether the agent's dialect compares a path as it is written, not in normal form."""
    return groups_of(bot).table.dialect is Dialect.GOOGLE


def allows_all(bot: Matcher) -> bool:
    """Tell whether the agent has no Disallow rule."""
    return groups_of(bot).rule_index().allows_all


def weighed_patterns(bot: Matcher) -> list[tuple[int, str]]:
    """Return the agent's patterns as they are compared, each after its strength."""
    patterns, strengths = groups_of(bot).table.weigh(groups_of(bot).groups)
    return list(zip(strengths, patterns, strict=True))


def strongest_match(bot: Matcher, shape: str) -> int:
    """Return the strength that decides a normal path or a shape, which ends with END."""
    return groups_of(bot).rule_index().strongest(shape)


def rule_of(bot: Matcher, strength: int) -> Rule:
    """Return the agent's rule that has a strength."""
    return groups_of(bot).rule_of(strength)


def _with_kind(token: Token) -> tuple[Kind, Record]:
    line, kind, key, value = token
    return kind, Record(key, value, line)
