"""Which statements about AI use apply to a URL, and the one answer that they give."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Final

from .._matching import END, MATCHING, Index, Matcher, groups_of, path_of
from .._model import Decision, Dialect
from .._parsing import Kind
from .._ruleset import RuleSet, matcher_of, table_of
from .._util import escape_controls
from .crawlers import TRAINING_GROUP
from .proof import as_url
from .signals import SignalLine, Statement, answer_of, file_wide, read_statements, signal_records

TERM_KINDS: Final = (Kind.CONTENT_USAGE, Kind.CONTENT_SIGNAL, Kind.LICENSE)


@dataclass(frozen=True, slots=True)
class Preferences:
    """What a site says about one URL. True is yes, False is no, and None is not stated.

    Attributes:
        train: Whether the content may be used to train AI models.
        search: Whether it may be used in a search index.
        ai_input: Whether it may be given to a model as input, as in grounding.
        statements: What applies to the URL, unknown labels included: those of
            robots.txt in file order, and then the page's.
        licenses: The values of the License lines that apply.
    """

    train: bool | None
    search: bool | None
    ai_input: bool | None
    statements: tuple[Statement, ...]
    licenses: tuple[str, ...]


def preferences_of(statements: Sequence[Statement], licenses: tuple[str, ...]) -> Preferences:
    answers = {use: answer_of(statements, use) for use in ("train", "search", "ai_input")}
    return Preferences(**answers, statements=tuple(statements), licenses=licenses)


class Terms:
    """A file's statements for one agent, read once for many URLs.

    Attributes:
        lines: The signal lines that apply to the agent.
        own_licenses: The values of the License lines in its groups.
        silent: True if no URL has a statement.
    """

    def __init__(self, rules: RuleSet, bot: Matcher) -> None:
        self._bot = bot
        self._rules = rules
        self._path_of = MATCHING[rules.dialect].path_of
        self._training = None
        if TRAINING_GROUP in table_of(rules).lines_by_name:
            self._training = matcher_of(rules, TRAINING_GROUP)

        self.lines = []
        for kind, record in signal_records(rules, bot):
            pattern, statements = read_statements(kind, record)
            self.lines.append(SignalLine(kind, record, pattern, statements or []))
        self.silent = not self.lines and not self._training

        self.own_licenses = [record.value for _, record in groups_of(bot).records({Kind.LICENSE})]
        # Most files have only Content-Signal lines with no path, if any, so all their URLs get
        # one answer. To work it out each time would nearly double the time of `check --urls`.
        self._everywhere: Preferences | None = None
        self._varies = any(line.pattern or line.kind is Kind.CONTENT_USAGE for line in self.lines)

    @cached_property
    def _positions(self) -> Index:
        return Index([line.pattern for line in self.lines], range(len(self.lines)))

    @cached_property
    def _licenses(self) -> tuple[str, ...]:
        licenses = self.own_licenses or file_wide(self._rules, Kind.LICENSE)
        return tuple(dict.fromkeys(filter(None, licenses)))

    def stated(self, kind: Kind) -> set[str]:
        """Return the agent's signals or licences of a kind, in a form that ignores the layout.

        A control character equals its escape, as which a copy of the line is written.
        """
        texts = set(map(escape_controls, self.own_licenses if kind is Kind.LICENSE else ()))
        for line in [line for line in self.lines if line.kind is kind]:
            for text in [f"{s.label}={s.value}" for s in line.statements] or ["(nothing)"]:
                if kind is Kind.CONTENT_SIGNAL:  # it is read in lower case, escapes included
                    text = escape_controls(text).lower()
                texts.add(f"{line.pattern.replace(END, '$')} {text}".lstrip())
        return texts

    def preferences(self, url: str) -> Preferences:
        path = self._path_of(url)  # refuses a malformed URL
        if self._everywhere:
            return self._everywhere
        if self.lines and self._rules.dialect is Dialect.GOOGLE:
            path = path_of(as_url(path))  # GOOGLE's paths are raw, but these patterns are normal
        lines = [self.lines[at] for at in self._positions.matching(path + END)]
        lines.sort(key=lambda line: -len(line.pattern))
        found = [*self._usage(lines, url), *_signals(lines)]
        if self._training:
            found.append(_training_statement(self._training.decide(url)))
        found.sort(key=lambda statement: statement.line)
        preferences = preferences_of(found, self._licenses)
        if not self._varies and not self._training:
            self._everywhere = preferences
        return preferences

    def _usage(self, lines: list[SignalLine], url: str) -> Iterator[Statement]:
        """Only the longest Content-Usage line counts, even for a label that it leaves out."""
        lines = [line for line in lines if line.kind is Kind.CONTENT_USAGE]
        if lines and self._bot.can_fetch(url):
            for line in lines:
                if len(line.pattern) == len(lines[0].pattern):
                    yield from line.statements


def _training_statement(decision: Decision) -> Statement:
    # /robots.txt may always be fetched, but for training its matching rule still counts.
    rule = decision.rule or next(iter(decision.overruled), None)
    cause = rule or decision.group
    assert cause  # the file has the training group
    if rule and not rule.allow:
        return Statement(TRAINING_GROUP, "ai-training", "disallow", cause.line, "train", False)
    return Statement(TRAINING_GROUP, "ai-training", "allow", cause.line, "train", True)


def _signals(lines: list[SignalLine]) -> Iterator[Statement]:
    """For each label the longest Content-Signal line counts that has that label."""
    longest: dict[str, int] = {}
    for line in lines:
        if line.kind is Kind.CONTENT_SIGNAL:
            for statement in line.statements:
                if longest.setdefault(statement.label, len(line.pattern)) == len(line.pattern):
                    yield statement
