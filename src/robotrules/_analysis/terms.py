"""Which statements about AI use apply to a URL, and the one answer that they give."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .._matching import END, MATCHING, Index, Matcher, groups_of, path_of
from .._model import Dialect
from .._parsing import Kind
from .._ruleset import RuleSet
from .crawlers import TRAINING_GROUP
from .proof import as_url
from .signals import Statement, answer_of, file_wide, read_statements, signal_records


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


class _SignalLine(NamedTuple):
    kind: Kind
    pattern: str
    statements: list[Statement]


class Terms:
    """A file's statements for one agent, read once for many URLs."""

    def __init__(self, rules: RuleSet, agent: Matcher) -> None:
        self._bot = agent
        self._dialect = rules.dialect
        self._path_of = MATCHING[rules.dialect].path_of
        self._training = rules.for_agent((TRAINING_GROUP,), fallback=False)

        self._lines = []
        for kind, record in signal_records(rules, agent):
            pattern, statements = read_statements(kind, record)
            self._lines.append(_SignalLine(kind, pattern, statements or []))
        self._positions = Index([line.pattern for line in self._lines], range(len(self._lines)))

        licenses = [r.value for kind, r in groups_of(agent).records() if kind is Kind.LICENSE]
        licenses = licenses or file_wide(rules, Kind.LICENSE)
        self._licenses = tuple(dict.fromkeys(filter(None, licenses)))

        self._has_training_group = groups_of(self._training).name is not None
        self.silent = not self._lines and not self._has_training_group
        """True if no URL has a statement."""

        # Most files have only Content-Signal lines with no path, if any, so all their URLs get
        # one answer. To work it out each time would nearly double the time of `check --urls`.
        self._everywhere: Preferences | None = None
        varies = any(line.pattern or line.kind is Kind.CONTENT_USAGE for line in self._lines)
        if not varies and not self._has_training_group:
            self._everywhere = self.preferences("/")

    def preferences(self, url: str) -> Preferences:
        if self._everywhere:
            self._path_of(url)  # refuses a malformed URL
            return self._everywhere
        lines = self._matching(url)
        found = [*self._usage(lines, url), *_signals(lines), *self._training_group(url)]
        found.sort(key=lambda statement: statement.line)
        return preferences_of(found, self._licenses)

    def _matching(self, url: str) -> list[_SignalLine]:
        """Return the lines whose pattern matches, longest first."""
        path = self._path_of(url)
        if self._lines and self._dialect is Dialect.GOOGLE:
            path = path_of(as_url(path))  # GOOGLE's paths are raw, but these patterns are normal
        lines = [self._lines[at] for at in self._positions.matching(path + END)]
        return sorted(lines, key=lambda line: -len(line.pattern))

    def _usage(self, lines: list[_SignalLine], url: str) -> Iterator[Statement]:
        """Only the longest Content-Usage line counts, even for a label that it leaves out."""
        lines = [line for line in lines if line.kind is Kind.CONTENT_USAGE]
        if lines and self._bot.can_fetch(url):
            for line in lines:
                if len(line.pattern) == len(lines[0].pattern):
                    yield from line.statements

    def _training_group(self, url: str) -> Iterator[Statement]:
        if not self._has_training_group:
            return
        decision = self._training.decide(url)
        # /robots.txt may always be fetched, but for training its matching rule still counts.
        rule = decision.rule or next(iter(decision.overruled), None)
        cause = rule or decision.group
        assert cause  # the agent has a group
        if rule and not rule.allow:
            yield Statement(TRAINING_GROUP, "ai-training", "disallow", cause.line, "train", False)
        else:
            yield Statement(TRAINING_GROUP, "ai-training", "allow", cause.line, "train", True)


def _signals(lines: list[_SignalLine]) -> Iterator[Statement]:
    """For each label the longest Content-Signal line counts that has that label."""
    longest: dict[str, int] = {}
    for line in lines:
        if line.kind is Kind.CONTENT_SIGNAL:
            for statement in line.statements:
                if longest.setdefault(statement.label, len(line.pattern)) == len(line.pattern):
                    yield statement
