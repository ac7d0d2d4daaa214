"""Change the file's lines so that each crawler gets the entries of its plan.

- A group is changed in place for the names that all need the same change.
- Any other name leaves all its groups, and so do names that need the same copies of another
  group's rules. A group with no name left is removed.
- The names without a group get new ones at the end of the file, one for each list of entries.
  But a name that would get a copy of the `*` group is written into that group.

A group with no Allow or Disallow line would merge with the next one (RFC 9309, 2.2.4), so it
gets an empty Disallow.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import NamedTuple

from .._analysis import Document, Place, Prover, format_line
from .._matching import ANY
from .._parsing import Kind
from .._util import excerpt
from ._notes import listed
from ._options import EditOptions
from ._outline import BLOCK_ALL, NO_RULES, GroupEntry, GroupLines, Mention, Outline
from ._plan import Plan, Plans

_Edits = tuple[tuple[GroupEntry, GroupEntry | None], ...]
"""Pairs of an old entry and its replacement, which is None for a removal."""


class _Update(NamedTuple):
    """What must change in one group for one of its names."""

    edits: _Edits = ()
    added: tuple[GroupEntry, ...] = ()


@dataclass
class Rewriter:
    """Applies the plans to a document, and keeps a list of what it did."""

    document: Document
    outline: Outline
    options: EditOptions
    plans: Plans
    prover: Prover

    def __post_init__(self) -> None:
        self._changes: list[tuple[Place | int, str]] = []
        """The changes in words. A removal has its old line, and an addition its new place or 0."""
        self._agent_lines: dict[str, str] = {}
        """The User-agent line of each name that has left its groups."""
        self._target_of = cache(self._group_to_add_to)

        star = self.plans.by_name.get(ANY) or Plan([], self.outline.entries_of(ANY))
        copies = {n: p.as_group for n, p in self.plans.by_name.items() if self._needs_copies(n)}
        counts = Counter([star.as_group, *copies.values()])
        sharing = {name for name, entries in copies.items() if counts[entries] > 1}
        self._leaving = self.plans.dropped | sharing
        """The names that leave all their groups. `_choose_update` adds to them."""
        self._agreeing = set(filter(self._names_agree, self.outline.groups))
        self._updates = {group: self._choose_update(group) for group in self.outline.groups}

        self._new_groups: dict[tuple[GroupEntry, ...], list[str]] = {}
        self._joining: list[str] = []
        """The names that are written into the groups of `*`."""
        for name, plan in self.plans.by_name.items():
            self.prover.check_time()
            if name in sharing and ANY not in self._leaving and plan.as_group == star.as_group:
                self._joining.append(name)
            elif name in self._leaving or name not in self.outline.groups_of:
                self._new_groups.setdefault(plan.as_group, []).append(name)

    def apply(self) -> list[str]:
        """Change the document, and return the changes in words."""
        outline, document = self.outline, self.document
        urls = [url for url in self.options.sitemaps if url not in outline.rules.sitemaps]
        sitemaps = [format_line(Kind.SITEMAP, url) for url in urls]
        for entry in outline.sitemaps:
            if self.options.removes_sitemap(entry.value):
                self._edit_line(entry, None)
        if outline.sitemaps and sitemaps:
            document.insert(outline.sitemaps[-1].line, sitemaps)
        elif outline.sitemaps:
            document.close_gap(outline.sitemaps[0].line, outline.sitemaps[-1].line)
        for entry in outline.top:
            if entry.line in self.plans.top.edits:
                self._edit_line(entry, self.plans.top.edits[entry.line])
        for group in outline.groups:
            self._remove_names(group)
        for line in outline.groups_of[ANY].values() if self._joining else ():
            place = document.insert(line, map(self._agent_line, self._joining))
            self._report(place, f"added {self._listed(self._joining)} to the group for *")
        for group in outline.groups:
            self._change_group(group)
        paragraphs = []
        for entries, names in self._new_groups.items():
            paragraphs.append([*map(self._agent_line, names), *map(str, entries)])
            self._report(0, f"added a group for {self._listed(names)}, with {_summary(entries)}")
        document.append(paragraphs if outline.sitemaps else [*paragraphs, sitemaps])
        for text in sitemaps:
            self._report(0, f"added '{excerpt(text)}'")

        numbers = {place: number for number, place in enumerate(document.places(), 1)}
        changes = []
        for where, text in self._changes:
            line_number = numbers[where] if isinstance(where, Place) else where
            changes.append(f"line {line_number}: {text}" if line_number else text)
        return changes

    def _needs_copies(self, name: str) -> bool:
        """Tell whether a name's own group would have to repeat another group's rules."""
        self.prover.check_time()
        plan = self.plans.by_name[name]
        written = plan.added if name in self.outline.groups_of else plan.new
        rules = {entry.copy() for entry in written if entry.is_rule and entry.value}
        return not plan.blocks_all and bool(rules - {BLOCK_ALL, *self.options.rules})

    def _names_agree(self, group: GroupLines) -> bool:
        """Tell whether all names of a group are to get the same new entries."""
        plans = {self.plans.by_name.get(mention.name) for mention in group.mentions}
        return len({plan.added if plan else () for plan in plans}) == 1

    def _group_to_add_to(self, name: str) -> GroupLines:
        """Choose one of a name's groups for its new entries: the first whose names all agree."""
        start = self.plans.by_name[name].last_exception
        groups = [group for group in self.outline.groups_of[name] if group.last_line >= start]
        return next((group for group in groups if group in self._agreeing), groups[0])

    def _choose_update(self, group: GroupLines) -> _Update:
        """Return the change to make in a group. The names that need another one leave."""
        by_update: dict[_Update, list[str]] = {}
        edits_of: dict[Plan, _Edits] = {}
        for name in dict.fromkeys(m.name for m in group.mentions if m.name not in self._leaving):
            update = _Update()
            if plan := self.plans.by_name.get(name):
                self.prover.check_time()
                if plan not in edits_of:
                    changed = [entry for entry in group.entries if entry.line in plan.edits]
                    edits_of[plan] = tuple([(entry, plan.edits[entry.line]) for entry in changed])
                added = plan.added if group is self._target_of(name) else ()
                update = _Update(edits_of[plan], added)
            by_update.setdefault(update, []).append(name)
        # The group keeps the names that need no change, or else those like the first name.
        kept = _Update() if _Update() in by_update else next(iter(by_update), _Update())
        by_update.pop(kept, None)
        self._leaving.update(*by_update.values())
        return kept

    def _change_group(self, group: GroupLines) -> None:
        staying = [mention for mention in group.mentions if mention.name not in self._leaving]
        if not staying:
            for entry in group.entries:
                self._edit_line(entry, None)
            self.document.close_gap(group.mentions[0].line, group.last_line)
            return
        must_close = self._new_groups and group is self.outline.groups[-1]
        if must_close or staying != group.mentions or self._updates[group] != _Update():
            self._edit_in_place(group, staying, self._updates[group])

    def _remove_names(self, group: GroupLines) -> None:
        """Take the names that leave off a group's lines."""
        for line, on_line in groupby(group.mentions, key=lambda mention: mention.line):
            mentions = list(on_line)
            leaving = [mention for mention in mentions if mention.name in self._leaving]
            staying = [mention.text for mention in mentions if mention.name not in self._leaving]
            moves = len(mentions) == 1 and mentions[0].name not in self.plans.dropped
            if leaving and staying:
                self.document.replace_value(line, self.outline.agents[line], ", ".join(staying))
            elif leaving and moves and leaving[0].name not in self._agent_lines:
                self._agent_lines[leaving[0].name] = self.document.take(line)  # with its comment
            elif leaving:
                self.document.remove(line)
            for mention in leaving:
                text = format_line(Kind.USER_AGENT, mention.text)
                self._agent_lines.setdefault(mention.name, text)
                self._report(line, f"removed '{excerpt(text)}'")

    def _agent_line(self, name: str) -> str:
        token = self.options.tokens.get(name, name)
        return self._agent_lines.pop(name, format_line(Kind.USER_AGENT, token))

    def _listed(self, names: list[str]) -> str:
        return listed([self.options.tokens.get(name, name) for name in names])

    def _edit_in_place(self, group: GroupLines, staying: list[Mention], update: _Update) -> None:
        """Change a group for the names that stay."""
        first, last = staying[0].line, staying[-1].line
        edits = dict(update.edits)
        added: dict[int, list[GroupEntry]] = {}  # by the line that they follow
        # An entry above the first name that stays would now belong to the group before.
        for entry in group.entries:
            if entry.line < first:
                edits[entry] = None
                if entry.kind is Kind.LICENSE:
                    added.setdefault(last, []).append(entry)

        # A new entry goes below the one that it follows in the plan.
        lines = {entry.line for entry in group.entries}
        after = last
        for entry in self.plans.by_name[staying[0].name].new if update.added else ():
            if not entry.line:
                added.setdefault(after, []).append(entry)
            elif entry.line in lines:
                after = max(after, entry.line)

        rules = [entry for entry in group.entries if entry.is_rule and entry not in edits]
        if any(entry.is_rule for entry in update.added):
            # To crawlers that take the first match, an empty Disallow allows everything.
            edits.update({rule: None for rule in rules if not rule.value})
        elif not rules:
            plans = [self.plans.by_name.get(mention.name) for mention in staying]
            is_blocked = all(plan and plan.blocks_all for plan in plans)
            added.setdefault(group.last_line, []).append(BLOCK_ALL if is_blocked else NO_RULES)

        for entry in sorted(edits, key=lambda entry: entry.line):
            self._edit_line(entry, edits[entry])
        who = listed([mention.text for mention in staying])
        for after, entries in sorted(added.items()):
            place = self.document.insert(after, map(str, entries))
            what = f"{_summary(entries)} for {who}"
            if entries == [NO_RULES]:
                what = "an empty Disallow, so that this group does not join the next"
            self._report(place, f"added {what}")

    def _edit_line(self, old: GroupEntry, new: GroupEntry | None) -> None:
        if new is None:
            self.document.remove(old.line)
            self._report(old.line, f"removed '{excerpt(str(old))}'")
        else:
            self.document.replace_value(old.line, old.value, new.value)
            self._report(Place(old.line), f"changed to '{excerpt(str(new))}'")

    def _report(self, where: Place | int, text: str) -> None:
        self._changes.append((where, text))


def _summary(entries: Iterable[GroupEntry]) -> str:
    return listed([f"'{entry}'" for entry in entries], most=3)
