"""The notes on an edit: its side effects, and the cases in which it does less than it seems."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Final

from .._analysis import CRAWLERS, LABELS, TRAINING_GROUP, Prover, Site, as_url, find, overridden_by
from .._matching import ANY, Matcher, groups_of
from .._model import Dialect
from .._parsing import Kind, size_limit
from .._ruleset import RuleSet, body_size, table_of
from .._util import excerpt
from ._options import SIGNALS, EditOptions
from ._outline import BLOCK_ALL, GroupEntry, Outline
from ._plan import Plans

_USES: Final = ("immediate", "reference", "full")  # the values of Cloudflare's signal `use`


def listed(words: Sequence[str], most: int = 5) -> str:
    """Join words as in "a, b and 3 more"."""
    shown = [excerpt(word, 60) for word in words[:most]]
    if len(words) > most:
        shown.append(f"{len(words) - most:,} more")
    return f"{', '.join(shown[:-1])} and {shown[-1]}" if shown[1:] else shown[0]


@dataclass
class Notes:
    """Iterating gives the notes on one edit, perhaps with repeats."""

    old: Outline
    new: RuleSet
    options: EditOptions
    plans: Plans
    prover: Prover

    def __iter__(self) -> Iterator[str]:
        options = self.options
        if not options.every_group:
            yield from self._followers()
        yield from self._on_blocks()
        for rule in options.rules:
            yield from self._on_rule(rule)
            if ANY in options.agents:
                yield from self._not_reached(rule, options.agents)
        for removal in options.removals:
            yield from self._on_removal(removal)
        for tokens, old, new in self._agents_alike:
            was_open, is_open = [groups_of(bot).rule_index().allows_all for bot in (old, new)]
            if is_open and not was_open and ANY not in tokens:
                yield f"no rule binds {listed(tokens)} now, not even those of the * group"
        for label, answer in options.signals.items():
            yield from self._on_signal(label, answer)

        for name, token in options.tokens.items():
            site = Site(self.new, token)
            if site.group == name and site.note and not options.every_group:
                yield site.note  # the file and the edit share a name that no crawler has
        if body_size(self.new) > size_limit(Dialect.GOOGLE):
            yield "the file is over 500 KiB; Google and others ignore the lines past that size"

    def _followers(self) -> Iterator[str]:
        """Name the known crawlers that have no group, and fall back on one that is edited."""
        targets = self.options.tokens
        by_parent: dict[str, list[str]] = {}
        for token in [c.token for c in CRAWLERS if c.token.lower() not in targets]:
            names = [Site(rules, token).group for rules in (self.new, self.old.rules)]
            parent = next((name for name in names if name in targets), None)
            if parent and parent != ANY:
                by_parent.setdefault(parent, []).append(token)
        for parent, tokens in by_parent.items():
            how = "also reaches the crawlers that fall back on it"
            yield f"what you ask for {targets[parent]} {how}: {', '.join(tokens)}"

    def _has(self, name: str, pattern: str, allowed: bool) -> bool:
        """Tell whether the new file gives a name a verdict on some URL that a pattern matches."""
        ranking = self.prover.ranking(self.options.site(self.new, name).matcher)
        return self.prover.example(ranking, pattern, allowed=allowed) is not None

    def _on_blocks(self) -> Iterator[str]:
        options = self.options
        if ANY in options.block:
            yield from self._not_reached(BLOCK_ALL, options.block | options.unblock)
        let_in = [token for name, token in options.skipped.items() if self._has(name, "/", True)]
        if let_in:
            yield f"left as the file has them, and not blocked from every URL: {listed(let_in)}"
        known = filter(None, map(find, options.block.values()))
        ignoring = [crawler.token for crawler in known if crawler.obeys in ("no", "may not")]
        if ignoring:
            yield f"{listed(ignoring)} might ignore robots.txt; only your server can stop that"

    @cached_property
    def _agents_alike(self) -> list[tuple[list[str], Matcher, Matcher]]:
        """The agents that obey the same groups in both files, with their rules in each."""
        alike: dict[object, tuple[list[str], Matcher, Matcher]] = {}
        for name, token in self.options.agents.items():
            old, new = (self.options.site(rules, name) for rules in (self.old.rules, self.new))
            key = old.groups, new.groups
            alike.setdefault(key, ([], old.matcher, new.matcher))[0].append(token)
        return list(alike.values())

    def _on_rule(self, rule: GroupEntry) -> Iterator[str]:
        """Name each older rule that an added one beats somewhere, and some that beat it."""
        allow = rule.kind is Kind.ALLOW
        text = f"'{excerpt(str(rule))}'"
        exceptions: dict[str, None] = {}
        overridden: dict[tuple[str, str], list[str]] = {}
        for tokens, old, new in self._agents_alike:
            lost_urls = self.prover.decisions(new, rule.pattern, allowed=not allow)
            rivals = [decision.rule for decision in lost_urls if decision.rule]
            for rival in rivals:
                if not any(map(GroupEntry.of(rival).has_path_of, self.options.rules)):
                    exceptions[f"'{rival}'"] = None
            stronger = {rival.pattern for rival in rivals}
            winner = next((added for added in new.rules if GroupEntry.of(added) == rule), None)
            if winner:
                for lost in overridden_by(self.prover, old, new, winner, stronger):
                    overridden.setdefault((str(lost.rule), lost.path), []).extend(tokens)
        for (loser, path), tokens in overridden.items():
            where = f"where {text} wins, as at {excerpt(path)}"
            yield f"for {listed(tokens)}, '{loser}' stops applying {where}"
        if exceptions:
            stay = "stays as an exception" if len(exceptions) == 1 else "stay as exceptions"
            yield f"{listed(list(exceptions))} {stay} to {text}"

    def _not_reached(self, rule: GroupEntry, meant: Iterable[str]) -> Iterator[str]:
        """Name the agents outside `meant` whose own groups contradict a rule added for `*`."""
        asked = {ANY, TRAINING_GROUP, *meant}
        names = [name for name in table_of(self.new).lines_by_name if name not in asked]
        names = [name for name in names if self._has(name, rule.pattern, rule.kind != Kind.ALLOW)]
        if names:
            yield f"'{excerpt(str(rule))}' is for the * group, so it does not bind {listed(names)}"

    def _on_removal(self, removal: GroupEntry) -> Iterator[str]:
        """Say if there was nothing to remove, and which rules still apply to the path."""
        path = excerpt(removal.value)
        groups = [g for g in self.old.groups if any(e.has_path_of(removal) for e in g.entries)]
        if not groups and not removal.value.startswith(("/", "*")):
            if removal.value not in [entry.value for entry in self.old.sitemaps]:
                yield f"there is no rule and no Sitemap line for {path}"
            return
        for tokens, old, new in self._agents_alike:
            removed = [rule for rule in old.rules if GroupEntry.of(rule).has_path_of(removal)]
            who = listed(tokens)
            if not removed and not self.options.every_group:
                yield f"there is no rule for {path} for {who}"
            if not any(rule.allow for rule in removed):
                ranking = self.prover.ranking(new)
                example = partial(self.prover.example, ranking, removal.pattern)
                barred = example(allowed=False)
                if barred and not example(allowed=True):
                    yield f"for {who}, '{new.decide(as_url(barred)).rule}' still bars {path}"
        names = {mention.name: mention.text for group in groups for mention in group.mentions}
        others = [text for name, text in names.items() if name and name not in self.options.tokens]
        if others:
            yield f"a rule for {path} stays for {listed(others)}"
        if self.options.every_group and not groups:
            yield f"no group has a rule for {path}"

    def _on_signal(self, label: str, answer: str) -> Iterator[str]:
        use = LABELS[Kind.CONTENT_SIGNAL].get(label)
        if label == "use" and answer not in _USES:
            yield f"{answer} is not one of the known values of use ({', '.join(_USES)})"
        elif label != "use" and use is None:
            yield f"{label} is not one of the known signals ({', '.join(SIGNALS)}, use)"
        opposite = answer == "no"
        for name in self.plans.signalled if use else ():
            self.prover.check_time()
            for kind, record, _, statements in Site(self.new, (name,)).terms.lines:
                if any(s.use == use and s.allowed is opposite for s in statements):
                    line = excerpt(str(GroupEntry(kind, record.value)))
                    yield f"'{line}' stays, and says the opposite of {label}={answer}"
