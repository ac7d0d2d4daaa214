"""Change the file's lines so that each crawler gets the entries of its plan.

- A group is changed in place if all its names need the same change.
- Otherwise it is split, and some names move to a new group right below it. Right below, because
  a crawler with several groups obeys the first Crawl-delay in the file, which must stay first.
- A name that has no group gets one at the end of the file.
- A name that leaves the file is taken off its lines, and a group with no name left is removed.

A group with no Allow or Disallow line would merge with the next one (RFC 9309, 2.2.4), so it
gets an empty Disallow.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from .._analysis import Document, Place, Prover, format_line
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
        self._joiners = {name for names in self.plans.joining.values() for name in names}
        self._gone = self.plans.dropped | self._joiners
        """The names that leave all their groups."""
        self._changes: list[tuple[Place | int, str]] = []
        """The changes in words. A removal has its old line, and an addition its new place or 0."""

    def apply(self) -> list[str]:
        """Change the document, and return the changes in words."""
        outline, document = self.outline, self.document
        urls = [url for url in self.options.sitemaps if url not in outline.rules.sitemaps]
        sitemaps = [format_line(Kind.SITEMAP, url) for url in urls]
        last_sitemap = max(outline.sitemap_lines, default=0)
        if last_sitemap:
            document.insert(last_sitemap, sitemaps)
        for number in outline.sitemap_lines:
            if self.options.removes_sitemap(outline.values[number]):
                self._edit_line(GroupEntry(Kind.SITEMAP, outline.values[number], number), None)
        if last_sitemap and not sitemaps:
            document.close_gap(outline.sitemap_lines[0], last_sitemap)
        for entry in outline.top:
            if entry.line in self.plans.top.edits:
                self._edit_line(entry, self.plans.top.edits[entry.line])
        new_groups = self._new_groups()
        for group in outline.groups:
            self._change_group(group, must_close=bool(new_groups) and group is outline.groups[-1])
        for entries, tokens in new_groups.items():
            texts = [*map(_agent_line, tokens), *map(str, entries)]
            document.insert_paragraph(document.last_line, texts)
            self._report(0, f"added a group for {listed(tokens)}, with {_summary(entries)}")
        if not last_sitemap:
            document.insert_paragraph(document.last_line, sitemaps)
        for line in sitemaps:
            self._report(0, f"added '{excerpt(line)}'")

        numbers = {place: number for number, place in enumerate(document.places(), 1)}
        changes = []
        for where, text in self._changes:
            line_number = numbers[where] if isinstance(where, Place) else where
            changes.append(f"line {line_number}: {text}" if line_number else text)
        return changes

    def _change_group(self, group: GroupLines, *, must_close: bool) -> None:
        """Change, split or remove a group. `must_close` says that a new one will follow it."""
        by_update = self._names_by_update(group)
        if not by_update:  # all its names leave
            self._remove_names(group, self._gone)
            for entry in group.entries:
                self._edit_line(entry, None)
            self.document.close_gap(group.mentions[0].line, group.last_line)
            return
        # The group keeps the names that need no change, or else those like the first name.
        update = _Update() if _Update() in by_update else next(iter(by_update))
        names = by_update.pop(update)
        leaving = {mention.name for mention in group.mentions}.difference(names)
        staying = [mention for mention in group.mentions if mention.name not in leaving]
        agent_lines = self._remove_names(group, leaving)
        self._add_joiners(staying)
        if must_close or leaving or update != _Update():
            planned = self.plans.by_name[names[0]].new if update.added else []
            self._edit_in_place(group, staying, update, planned)
        for other_update, other_names in by_update.items():
            self._split_off(group, set(other_names), other_update, agent_lines)

    def _names_by_update(self, group: GroupLines) -> dict[_Update, list[str]]:
        """Return a group's names by the update each needs. New entries go to one group only."""
        by_update: dict[_Update, list[str]] = {}
        edits_of: dict[Plan, _Edits] = {}
        for name in dict.fromkeys(mention.name for mention in group.mentions):
            if name in self._gone:
                continue
            update = _Update()
            plan = self.plans.by_name.get(name)
            if plan:
                self.prover.check_time()
                if plan not in edits_of:
                    changed = [entry for entry in group.entries if entry.line in plan.edits]
                    edits_of[plan] = tuple([(entry, plan.edits[entry.line]) for entry in changed])
                groups = self.outline.groups_of[name]
                target = next(each for each in groups if each.last_line >= plan.last_exception)
                update = _Update(edits_of[plan], plan.added if group is target else ())
            by_update.setdefault(update, []).append(name)
        return by_update

    def _remove_names(self, group: GroupLines, names: set[str]) -> dict[Mention, str]:
        """Take names off a group's lines, and return the User-agent lines of those that move."""
        agent_lines = {}
        for line, on_line in groupby(group.mentions, key=lambda mention: mention.line):
            mentions = list(on_line)
            leaving = [mention for mention in mentions if mention.name in names]
            staying = [mention.text for mention in mentions if mention.name not in names]
            for mention in leaving:
                agent_lines[mention] = _agent_line(mention.text)
                if mention.name in self._gone:
                    self._report(line, f"removed '{excerpt(agent_lines.pop(mention))}'")
            if not leaving:
                continue
            if staying:
                self.document.replace_value(line, self.outline.values[line], ", ".join(staying))
            elif len(mentions) == 1 and mentions[0] in agent_lines:
                agent_lines[mentions[0]] = self.document.take(line)  # its comment moves too
            else:
                self.document.remove(line)
        return agent_lines

    def _joiners_of(self, name: str) -> list[str]:
        return [self.options.tokens[joiner] for joiner in self.plans.joining.get(name, ())]

    def _add_joiners(self, mentions: list[Mention]) -> None:
        """Write the names that join a group below the first mention of the name that they join."""
        for host in {mention.name: mention for mention in reversed(mentions)}.values():
            if tokens := self._joiners_of(host.name):
                place = self.document.insert(host.line, map(_agent_line, tokens))
                self._report(place, f"added {listed(tokens)} to the group for {excerpt(host.text)}")

    def _edit_in_place(
        self, group: GroupLines, staying: list[Mention], update: _Update, planned: list[GroupEntry]
    ) -> None:
        """Change a group for the names that stay. `planned` has their entries in the new order."""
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
        for entry in planned:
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

    def _split_off(
        self, group: GroupLines, names: set[str], update: _Update, agent_lines: dict[Mention, str]
    ) -> None:
        """Write the names that left a group, and need the same change, into new groups below it."""
        lines = {entry.line for entry in group.entries}
        by_entries: dict[tuple[GroupEntry, ...], list[Mention]] = {}
        for mention in agent_lines:
            if mention.name in names:
                self.prover.check_time()
                plan = self.plans.by_name[mention.name]
                entries = [e for e in plan.new if e.line in lines or (not e.line and update.added)]
                by_entries.setdefault(_for_new_group(entries, plan), []).append(mention)
        for wanted, mentions in by_entries.items():
            hosts = dict.fromkeys(mention.name for mention in mentions)
            joiners = [token for host in hosts for token in self._joiners_of(host)]
            texts = [*map(agent_lines.get, mentions), *map(_agent_line, joiners), *wanted]
            place = self.document.insert_paragraph(group.last_line, map(str, texts))
            who = listed([mention.text for mention in mentions] + joiners)
            self._report(place, f"moved {who} to a new group, with {_summary(wanted)}")

    def _new_groups(self) -> dict[tuple[GroupEntry, ...], list[str]]:
        """Return the tokens that have no group yet, by the entries that they are to get."""
        by_entries: dict[tuple[GroupEntry, ...], list[str]] = {}
        for name, plan in self.plans.by_name.items():
            if name not in self.outline.groups_of and name not in self._joiners:
                self.prover.check_time()
                token = self.options.tokens.get(name, name)
                by_entries.setdefault(_for_new_group(plan.new, plan), []).append(token)
        return by_entries

    def _edit_line(self, old: GroupEntry, new: GroupEntry | None) -> None:
        if new is None:
            self.document.remove(old.line)
            self._report(old.line, f"removed '{excerpt(str(old))}'")
        else:
            self.document.replace_value(old.line, old.value, new.value)
            self._report(Place(old.line), f"changed to '{excerpt(str(new))}'")

    def _report(self, where: Place | int, text: str) -> None:
        self._changes.append((where, text))


def _for_new_group(entries: list[GroupEntry], plan: Plan) -> tuple[GroupEntry, ...]:
    """Return the entries to write: at least one rule, and only `Disallow: /` if all is blocked."""
    if plan.blocks_all:
        entries = [*[entry for entry in entries if not entry.is_rule], BLOCK_ALL]
    entries = [entry.copy() for entry in entries if entry.value or not entry.is_rule]
    if not any(entry.is_rule for entry in entries):
        entries.append(NO_RULES)
    return tuple(entries)


def _agent_line(token: str) -> str:
    return format_line(Kind.USER_AGENT, token)


def _summary(entries: Iterable[GroupEntry]) -> str:
    return listed([f"'{entry}'" for entry in entries], most=3)
