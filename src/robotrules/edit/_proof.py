"""Prove an edit from the new bytes alone, without relying on the code that made them.

Every crawler obeys the groups of one name, or none. So it is enough to show that the file has
the intended names, that each planned name is told what its plan says, and that every other name
is told what it was before. Then each thing that was asked is checked against the new rules.
"""

import re
from dataclasses import dataclass
from functools import cache, partial

from .._analysis import (
    LABELS,
    TERM_KINDS,
    Prover,
    Ranking,
    Site,
    as_url,
    file_wide,
    globs_of,
    widest,
)
from .._matching import Matcher, precedence
from .._parsing import Kind
from .._ruleset import RuleSet, contents_of, parse, table_of
from .._util import excerpt
from ._options import EditOptions
from ._outline import GroupEntry
from ._plan import Plan, Plans


class Refused(ValueError):
    """The edit was not made, because the file cannot take it or it could not be proved."""


@dataclass
class Proof:
    """Each `require_` method raises `Refused` unless what it names is proved."""

    old: RuleSet
    new: RuleSet
    prover: Prover

    def require_only_planned_changes(self, options: EditOptions, plans: Plans) -> None:
        names = {*table_of(self.old).lines_by_name, *plans.by_name} - plans.dropped
        if names != set(table_of(self.new).lines_by_name):
            raise Refused("the edit would change which agents the file names")
        kept = [url for url in self.old.sitemaps if not options.removes_sitemap(url)]
        if {*kept, *options.sitemaps} != set(self.new.sitemaps):
            raise Refused("the edit would not leave the file with the intended sitemaps")
        for kind in (Kind.HOST, Kind.CLEAN_PARAM, Kind.LICENSE):
            if file_wide(self.old, kind) != file_wide(self.new, kind):
                raise Refused(f"the edit would change the file's {kind} lines")
        if _signals_above_groups(self.new) != [entry.copy() for entry in plans.top.new]:
            raise Refused("the edit would change the signals above the first group")

        model_of = cache(partial(_file_of, plans.top))
        for name in table_of(self.new).lines_by_name:
            plan = plans.by_name.get(name)
            self._require_alike(name, model_of(plan) if plan else self.old)

    def require_asked_changes(self, options: EditOptions, plans: Plans) -> None:
        for name, token in options.tokens.items():
            bot = options.site(self.new, name).matcher
            rules = options.rules if name in options.agents else []
            if name in options.block:
                self._require_blocked(token, bot, rules)
            if name in options.unblock:
                self._require_unblocked(token, bot)
            for rule in rules:
                self._require_rule(token, bot, rule)
            for removal in options.removals if name in options.agents else []:
                self._require_removed(token, bot, removal)
        for plan in dict.fromkeys([plans.top, *plans.by_name.values()]):
            _require_readable_signals(plan)
        for name in plans.signalled:
            self._require_signals(name, options.signals)

    def _require_alike(self, name: str, model: RuleSet) -> None:
        """Require that the new file tells a name what `model` tells it."""
        wanted, got = Site(model, (name,)), Site(self.new, (name,))
        rankings = self.prover.ranking(wanted.matcher), self.prover.ranking(got.matcher)
        for path in self.prover.disagreements(*rankings):
            effect = got.decide(as_url(path))
            raise Refused(f"the edit would have a side effect for {excerpt(name)}: {effect}")
        if _pace(wanted.matcher) != _pace(got.matcher):
            raise Refused(f"the edit would change the delay or the rate for {excerpt(name)}")
        if any(wanted.terms.stated(kind) != got.terms.stated(kind) for kind in TERM_KINDS):
            raise Refused(f"the edit would change the signals or licences for {excerpt(name)}")

    def _require_blocked(self, token: str, bot: Matcher, asked: list[GroupEntry]) -> None:
        """Require that only the Allow rules that were `asked` for let the crawler in."""
        for decision in self.prover.decisions(bot, allowed=True):
            is_asked = decision.rule and any(map(GroupEntry.of(decision.rule).has_path_of, asked))
            if not is_asked or self.prover.ranking(bot).allows("/"):
                raise Refused(f"{token} would not be blocked: {decision}")

    def _require_unblocked(self, token: str, bot: Matcher) -> None:
        ranking = self.prover.ranking(bot)
        if not ranking.allows("/") or not self.prover.example(ranking, allowed=True):
            raise Refused(f"{token} would still be blocked: {bot.decide('/')}")

    def _require_rule(self, token: str, bot: Matcher, rule: GroupEntry) -> None:
        """A rule may have exceptions, but no other rule may overrule it everywhere."""
        ranking = self.prover.ranking(bot)
        path = self.prover.example(Ranking(), rule.pattern, allowed=True)
        if path is None:
            raise Refused(f"'{excerpt(str(rule))}' matches no URL that a rule can decide")
        allow = rule.kind is Kind.ALLOW
        # A rule that matches a glob's widest shape matches every URL that the glob does.
        for glob in rule.globs:
            strength = self.prover.strongest(ranking, widest(glob))
            if precedence.allows(strength) == allow:
                return
        lost = self.prover.example(ranking, rule.pattern, allowed=not allow)
        rival = bot.decide(as_url(lost or path)).rule
        raise Refused(
            f"'{excerpt(str(rule))}' would have no effect for {excerpt(token)}: "
            f"'{rival}' overrules it; change that rule by hand"
        )

    def _require_removed(self, token: str, bot: Matcher, removal: GroupEntry) -> None:
        self.prover.check_time()
        for rule in bot.rules:
            if GroupEntry.of(rule).has_path_of(removal):
                raise Refused(f"'{rule}' would still apply to {excerpt(token)}")

    def _require_signals(self, name: str, signals: dict[str, str]) -> None:
        """Require that the lines for all URLs give each label its answer, and no other."""
        self.prover.check_time()
        stated: dict[str, set[str]] = {}
        for kind, _, pattern, statements in Site(self.new, (name,)).terms.lines:
            if kind is Kind.CONTENT_SIGNAL and (not pattern or "/" in globs_of(pattern)):
                for statement in statements:
                    stated.setdefault(statement.label, set()).add(statement.value)
        for label, answer in signals.items():
            if stated.get(label) != {answer}:
                raise Refused(
                    f"{label}={answer} would not hold for {excerpt(name)}: a Content-Signal "
                    "line with the path / says otherwise; change that line by hand"
                )


def _require_readable_signals(plan: Plan) -> None:
    """Refuse to change a line like `search=yes; ai-train=yes`: one label would be lost."""
    for entry in plan.old:
        is_changed = entry.kind is Kind.CONTENT_SIGNAL and plan.edits.get(entry.line)
        if is_changed and re.search("=[^,=]*+=", entry.value):
            raise Refused(f"line {entry.line} lacks a comma between two signals; add it by hand")


def _file_of(top: Plan, plan: Plan) -> RuleSet:
    """Return a file that tells every agent what a plan says."""
    entries = [*top.new, GroupEntry(Kind.USER_AGENT, "*"), *plan.new]
    return parse("\n".join([f"{entry.kind}:{entry.value}" for entry in entries]), max_bytes=2**30)


def _signals_above_groups(rules: RuleSet) -> list[GroupEntry]:
    above = contents_of(rules).records_above_groups()
    return [GroupEntry(kind, record.value) for kind, record in above if kind in LABELS]


def _pace(bot: Matcher) -> object:
    return bot.crawl_delay, set(bot.request_rates), bot.visit_time
