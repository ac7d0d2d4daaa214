"""Work out what each crawler is to be told after the edit, whatever lines that will take.

A crawler's plan is two lists of entries (rules, delays, signals and licences): those that it
obeys now, and those that it is to obey. For `--block GPTBot`, they might be:

    old: Crawl-delay: 2, Allow: /blog/        new: Crawl-delay: 2, Disallow: /

Each option is one function from list to list. None adds what is there already, so a second run
of an edit changes nothing. `_rewrite` turns the plans into lines, and `_proof` checks the result.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, reduce

from .._analysis import TRAINING_GROUP, Prover, group_names, usual_names
from .._matching import ANY
from .._parsing import Kind
from ._options import EditOptions
from ._outline import BLOCK_ALL, NO_RULES, GroupEntry, Outline


@dataclass(frozen=True, eq=False)
class Plan:
    """An agent's entries before and after the edit.

    An entry that stays keeps its line number, even if its value changes. A new one has none.
    """

    old: list[GroupEntry]
    new: list[GroupEntry]
    last_exception: int = 0
    """The last line with an exception to an Allow that was asked for, which must go below it."""

    @cached_property
    def added(self) -> tuple[GroupEntry, ...]:
        return tuple([entry for entry in self.new if not entry.line])

    @cached_property
    def edits(self) -> dict[int, GroupEntry | None]:
        """The new entry for each line that changes, or None if the line goes."""
        by_line = {entry.line: entry for entry in self.new}
        return {e.line: by_line.get(e.line) for e in self.old if by_line.get(e.line) != e}

    @cached_property
    def blocks_all(self) -> bool:
        return _is_total_block(self.new)

    @cached_property
    def as_group(self) -> tuple[GroupEntry, ...]:
        """The entries for a new group: at least one rule, and only `Disallow: /` if that is all."""
        records = [entry.copy() for entry in self.new if not entry.is_rule]
        rules = [entry.copy() for entry in self.new if entry.is_rule and entry.value]
        return (*records, *([BLOCK_ALL] if self.blocks_all else rules or [NO_RULES]))


class Plans:
    """The plans for one edit.

    Attributes:
        by_name: The plan for each name that the edit may change.
        signalled: The names that are to get the signals.
        top: The plan for the signals above the first group.
        dropped: The names that are unblocked by removing them from the file.
    """

    def __init__(self, outline: Outline, options: EditOptions, prover: Prover) -> None:
        self._outline = outline
        self._options = options
        self._prover = prover
        self.top = Plan(outline.top, outline.top)
        if options.site_wide and any(entry.is_general_signal for entry in outline.top):
            self.top = Plan(outline.top, _with_signals(outline.top, options.signals))
        left_to_fallback = set(filter(self._needs_no_group, options.unblock))
        self.dropped = left_to_fallback & outline.groups_of.keys()
        names = list(options.tokens)
        if options.site_wide:
            names += [ANY, *outline.groups_of]
        self.by_name = self._plan([n for n in dict.fromkeys(names) if n not in left_to_fallback])
        self.signalled = [name for name in self.by_name if self._gets_signals(name)]

    def _plan(self, names: list[str]) -> dict[str, Plan]:
        options, outline = self._options, self._outline
        by_name = {}
        shared: dict[object, Plan] = {}
        for name in names:
            self._prover.check_time()
            obeyed = options.site(outline.rules, name).group
            # Agents share a plan if they have the same entries, and the same is asked for them.
            key: object = outline.entries_key(obeyed), name in options.block, name in options.agents
            if name in options.unblock or name == TRAINING_GROUP:
                key = name
            if key not in shared:
                old = outline.entries_of(obeyed)
                new = self._revised(name, old)
                exceptions = [e.line for e in new if any(map(e.is_exception_to, options.rules))]
                shared[key] = Plan(old, new, max(exceptions, default=0))
            # A crawler gets no group of its own for the removal of a rule that it never had.
            only_removes = not (options.rules or options.signals or name in options.unblock)
            if obeyed == name or name in options.block or not only_removes or shared[key].edits:
                by_name[name] = shared[key]
        return by_name

    def _revised(self, name: str, entries: list[GroupEntry]) -> list[GroupEntry]:
        """Return the entries that a name has once all that is asked for it has been done."""
        options = self._options
        if name in options.block:
            entries = _blocked(entries, options.rules if name in options.agents else [])
        if name in options.unblock and _has_block(entries):
            entries = _unblocked(entries, self._open_fallback(name))
        elif name in options.unblock and name not in self._outline.groups_of:
            entries = _unblocked([], self._open_fallback(name))
        entries = self._with_rules(name, entries)
        if _is_total_block(entries):  # further Disallow rules would add nothing
            entries = [e for e in entries if e.line or not e.is_rule or e.blocks_all]
        if self._gets_signals(name):
            entries = self._with_signals(entries)
        return entries

    def _with_rules(self, name: str, entries: list[GroupEntry]) -> list[GroupEntry]:
        options = self._options
        if name not in options.agents:
            return entries
        kept = [entry for entry in entries if not any(map(entry.has_path_of, options.removals))]
        return reduce(_with_rule, options.rules, kept)

    def _gets_signals(self, name: str) -> bool:
        return name in self._options.agents or (self._options.site_wide and name != TRAINING_GROUP)

    def _with_signals(self, entries: list[GroupEntry]) -> list[GroupEntry]:
        signals = self._options.signals
        if any(entry.kind is Kind.CONTENT_SIGNAL for entry in entries):
            return _with_signals(entries, signals)
        # A signal in a group hides those above the first group, so they are copied into it.
        inherited = [entry.copy() for entry in self.top.new if entry.kind is Kind.CONTENT_SIGNAL]
        revised = _with_signals(inherited, signals)
        if revised == inherited:
            return entries
        return revised + entries

    # Unblocking

    def _fallbacks(self, name: str) -> list[str]:
        """Return the names that a crawler obeys if it has no group, best first."""
        return [other for other in group_names(self._options.tokens[name]) if other != name]

    def _open_fallback(self, name: str) -> list[GroupEntry]:
        """Return the entries of a crawler's first fallback that is not blocked, or else of `*`."""
        for other in self._fallbacks(name):
            entries = self._outline.entries_of(other)
            if other == ANY or (other in self._outline.groups_of and not _has_block(entries)):
                return self._with_rules(other, entries)
        return []

    def _needs_no_group(self, name: str) -> bool:
        """Tell whether a crawler would be let in, and lose nothing, if it had no group."""
        if name == ANY or name in self._options.agents:
            return False
        if name in self._outline.groups_of and not self._has_only_a_block(name):
            return False
        if name == TRAINING_GROUP:
            return True  # it falls back on nothing
        # Parsers that know no crawler table fall back by prefix, and must let it in too.
        by_prefix = usual_names(self._options.tokens[name])[1:]
        return self._will_be_open(self._fallbacks(name)) and self._will_be_open(by_prefix)

    def _has_only_a_block(self, name: str) -> bool:
        """Tell whether `Disallow: /` is all that a name's groups add to those of its fallback."""
        outline = self._outline
        fallback = next((n for n in self._fallbacks(name) if n in outline.groups_of), None)
        records = {entry.copy() for entry in outline.entries_of(fallback) if not entry.is_rule}
        entries = outline.entries_of(name)
        rest = [entry for entry in entries if entry.value and not entry.blocks_all]
        return _has_block(entries) and all(entry.copy() in records for entry in rest)

    def _will_be_open(self, names: Iterable[str]) -> bool:
        """Tell whether a crawler that tries these group names in turn is let in after the edit."""
        options = self._options
        for name in names:
            if name in options.block or (name in options.agents and _has_block(options.rules)):
                return False
            if name in options.unblock:
                return True
            if name in self._outline.groups_of:
                return not _has_block(self._outline.entries_of(name))
        return True


def _has_block(entries: Iterable[GroupEntry]) -> bool:
    return any(entry.blocks_all for entry in entries)


def _is_total_block(entries: list[GroupEntry]) -> bool:
    """Tell whether the entries have `Disallow: /`, and no Allow that is an exception to it."""
    return _has_block(entries) and not any(e.kind is Kind.ALLOW and e.value for e in entries)


def _blocked(entries: list[GroupEntry], asked: list[GroupEntry]) -> list[GroupEntry]:
    """Add `Disallow: /`. Any Allow would beat it, so only those stay that this edit asks for."""
    allows = [rule for rule in asked if rule.kind is Kind.ALLOW]
    kept = [e for e in entries if e.kind is not Kind.ALLOW or any(map(e.has_path_of, allows))]
    if _has_block(kept):
        return kept
    return [*kept, BLOCK_ALL]


def _unblocked(entries: list[GroupEntry], fallback: list[GroupEntry]) -> list[GroupEntry]:
    """Replace `Disallow: /` with the fallback's entries, which a named group does not inherit."""
    kept = [entry for entry in entries if not entry.blocks_all]
    kinds = {entry.kind for entry in kept}
    patterns = {entry.pattern for entry in kept if entry.is_rule}
    records = [e.copy() for e in fallback if not e.is_rule and e.kind not in kinds]
    rules = [e.copy() for e in fallback if e.is_rule and e.value and e.pattern not in patterns]
    return [*records, *kept, *[rule for rule in rules if not rule.blocks_all]]


def _with_rule(entries: list[GroupEntry], rule: GroupEntry) -> list[GroupEntry]:
    """Add a rule if it is missing, and remove the opposite rule for the same path."""
    twins = {entry for entry in entries if entry.has_path_of(rule)}
    kept = [entry for entry in entries if entry not in twins or entry.kind is rule.kind]
    if any(entry.kind is rule.kind for entry in twins):
        return kept
    # For crawlers that take the first match, it goes above the opposite rules that it beats.
    # But an Allow stays below its exceptions, or it would open them to those crawlers.
    start = max([at for at, entry in enumerate(kept) if entry.is_exception_to(rule)], default=0)
    length = len(rule.pattern)
    for at, entry in enumerate(kept[start:], start):
        if entry.is_rule and entry.kind is not rule.kind and len(entry.pattern) < length:
            return [*kept[:at], rule, *kept[at:]]
    return [*kept, rule]


def _with_signals(entries: list[GroupEntry], signals: dict[str, str]) -> list[GroupEntry]:
    """Set each label on the general signal lines that have it, or else on the first of them."""
    entries = list(entries)
    for label, answer in signals.items():
        places = [at for at, entry in enumerate(entries) if entry.is_general_signal]
        if not places:
            entries.insert(0, GroupEntry(Kind.CONTENT_SIGNAL, ""))
            places = [0]
        stating = [at for at in places if label in _labels(entries[at].value)]
        for at in stating or places[:1]:
            entries[at] = entries[at]._replace(value=_answered(entries[at].value, label, answer))
    return entries


def _labels(value: str) -> list[str]:
    return [item.partition("=")[0].strip().lower() for item in value.split(",")]


def _answered(value: str, label: str, answer: str) -> str:
    """Return the value of a Content-Signal line with one label set. The rest keeps its spelling."""
    labels = _labels(value)
    if label not in labels:
        return f"{value.rstrip(', ')}, {label}={answer}".removeprefix(", ")
    items = value.split(",")
    for at, item in enumerate(items):
        if labels[at] == label and item.partition("=")[2].strip().lower() != answer:
            items[at] = item.replace(item.strip(), f"{label}={answer}")
    return ",".join(items)
