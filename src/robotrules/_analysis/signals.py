"""What Content-Usage, Content-Signal and License lines say, before any URL is asked about."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Final, NamedTuple

from .._matching import Matcher, groups_of, normalise_patterns
from .._model import Record
from .._parsing import Kind
from .._ruleset import RuleSet, contents_of
from .fields import parse_dictionary

LABELS: Final = {
    "content-usage": {"train-ai": "train", "search": "search", "ai-use": "ai_input"},
    "content-signal": {"ai-train": "train", "search": "search", "ai-input": "ai_input"},
}
ANSWERS: Final = {
    "content-usage": {"y": True, "n": False},
    "content-signal": {"yes": True, "no": False},
}


@dataclass(frozen=True, slots=True)
class Statement:
    """One label on one line of robots.txt, or one directive of a page.

    Attributes:
        source: "content-usage", "content-signal" or "__usage_ai-training" in robots.txt;
            "header" or "meta" in a page.
        label: The label as the line has it, such as "ai-train" or "noindex".
        value: Its value, such as "no"; empty if it has none.
        line: The number of the line in robots.txt or in the HTML, from 1; 0 for a header.
        use: "train", "search" or "ai_input", or in a page also "index" or "follow"; None for
            a label that is not known.
        allowed: True for yes and False for no; None for any other value.
        agent: The crawler that a page's directive names; None if it names none.
    """

    source: str
    label: str
    value: str
    line: int
    use: str | None
    allowed: bool | None
    agent: str | None = None


class SignalLine(NamedTuple):
    """A Content-Usage or Content-Signal line. A malformed one has no statements."""

    kind: Kind
    record: Record
    pattern: str
    statements: list[Statement]


def answer_of(statements: Iterable[Statement], use: str) -> bool | None:
    """Return what some statements say about a use: any no wins, else any yes."""
    answers = {statement.allowed for statement in statements if statement.use == use}
    if False in answers:
        return False
    if True in answers:
        return True
    return None


def read_statements(source: str, record: Record) -> tuple[str, list[Statement] | None]:
    """Return a line's normal pattern, "" without one, and its statements, None if malformed."""
    source = str(source)  # a Kind would put a private class into pickles
    path = ""
    text = record.value
    if text.startswith("/"):
        path, text = re.split(r"[ \t]+", text + " ", maxsplit=1)
    pattern = normalise_patterns(path + "\n")[0]
    pairs = _read_pairs(source, text)
    if pairs is None:
        return pattern, None
    statements = []
    for label, value in pairs:
        use = LABELS[source].get(label)
        allowed = ANSWERS[source].get(value)
        statements.append(Statement(source, label, value, record.line, use, allowed))
    return pattern, statements


def signal_records(rules: RuleSet, bot: Matcher) -> list[tuple[Kind, Record]]:
    """Return the Content-Usage and Content-Signal lines that apply to an agent.

    These are the lines below its name in its groups. For a key that it has no line of,
    they are the lines above the first group.
    """
    found = groups_of(bot).records(LABELS)
    missing = LABELS.keys() - {kind for kind, _ in found}
    above = [(kind, r) for kind, r in contents_of(rules).records_above_groups() if kind in missing]
    return above + found


def file_wide(rules: RuleSet, kind: str) -> list[str]:
    """Return the values of one kind of record that stand in no group."""
    return [record.value for other, record in contents_of(rules).ungrouped() if other == kind]


def _read_pairs(source: str, text: str) -> list[tuple[str, str]] | None:
    if source == Kind.CONTENT_USAGE:
        members = parse_dictionary(text)
        if members is None:
            return None
        return list(members.items())
    pairs = []
    for item in text.lower().split(","):
        if item.strip():
            label, _, value = item.partition("=")
            pairs.append((label.strip(), value.strip()))
    return pairs
