"""Change a robots.txt as asked, keep every other byte, and prove that nothing else changed.

    options -> a plan for each agent -> changes to the text -> proof -> notes

No edit is returned that has not been proved, in the STANDARD dialect.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from .._analysis import (
    BUDGET,
    Document,
    Prover,
    TooComplexError,
    as_list,
    check_rule,
    check_sitemap,
    diagnose,
)
from .._parsing import MAX_BYTES, Kind, read_bytes
from .._ruleset import parse
from .._util import decode, encode
from ._notes import Notes
from ._options import EditOptions, except_those_in, read_removal, read_signals, tokens_by_name
from ._outline import GroupEntry, Outline
from ._plan import Plans
from ._proof import Proof, Refused
from ._rewrite import Rewriter

__all__ = ["Edit", "Refused", "edit"]


@dataclass(frozen=True, slots=True)
class Edit:
    """An edited file.

    Attributes:
        body: The new content.
        changes: What was done, in words. A removed line has its number in the old file, and
            any other its number in the new one. Empty if the file already said what was asked.
        notes: What else the owner should know, such as the rules that stop applying, and the
            crawlers that fall back on one that was blocked.
    """

    body: bytes
    changes: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def text(self) -> str:
        """The new content as text. A byte that is not UTF-8 becomes a lone surrogate."""
        return decode(self.body)


def edit(
    body: bytes | str,
    *,
    block: str | Iterable[str] = (),
    unblock: str | Iterable[str] = (),
    only_missing: bool = False,
    agents: str | Iterable[str] = (),
    every_group: bool = False,
    allow: str | Iterable[str] = (),
    disallow: str | Iterable[str] = (),
    remove: str | Iterable[str] = (),
    signals: Mapping[str, bool | str] | None = None,
    sitemaps: str | Iterable[str] = (),
    budget: float = BUDGET,
) -> Edit:
    """Return a robots.txt with the asked changes, and with no other change in meaning.

    Args:
        body: The file's content.
        block: Tokens, or purposes such as "ai-training", to bar from every URL. They lose
            their Allow rules.
        unblock: Tokens or purposes that lose their `Disallow: /`, and get the rules of the
            `*` group in its place. A token here is an exception to a purpose in `block`, and
            the other way round.
        only_missing: Block only the crawlers that the file does not name yet, so that the
            others keep their rules.
        agents: The tokens or purposes that `allow`, `disallow`, `remove` and `signals` are for.
            Without any, rules are for the `*` group, and signals for every group.
        every_group: Add and remove the rules in every group, and not only in the `*` group.
        allow: Patterns to add as Allow rules.
        disallow: Patterns to add as Disallow rules.
        remove: Patterns whose Allow and Disallow rules are to go, and URLs of Sitemap lines.
        signals: Content-Signal values, such as `{"ai-train": False, "use": "reference"}`.
        sitemaps: Absolute URLs to add as Sitemap lines.
        budget: Seconds of processor time for the proof.

    Raises:
        Refused: The body is HTML, UTF-16, binary or over 2 MiB; the change would not hold; or
            the budget ran out. This is a `ValueError`.
        ValueError: An argument is malformed or misspells a crawler, or nothing is asked.
    """
    data = read_bytes(body, MAX_BYTES + 1)
    outline = Outline(data)
    fault = diagnose(data, outline.rules)
    if fault:
        raise Refused(f"the file is {fault.explanation}")
    old, block, unblock = outline.rules, as_list(block), as_list(unblock)
    rules = [check_rule(Kind.DISALLOW, path) for path in as_list(disallow)]
    rules += [check_rule(Kind.ALLOW, path) for path in as_list(allow)]
    options = EditOptions(
        old,
        block=except_those_in(block, unblock, old),
        unblock=except_those_in(unblock, block, old),
        only_missing=only_missing,
        agents=tokens_by_name(as_list(agents), old),
        every_group=every_group,
        rules=[GroupEntry(*rule) for rule in rules],
        removals=list(map(read_removal, as_list(remove))),
        signals=read_signals(signals or {}),
        sitemaps=list(dict.fromkeys(map(check_sitemap, as_list(sitemaps)))),
    )
    document, prover = Document(decode(data)), Prover(budget)
    try:
        plans = Plans(outline, options, prover)
        changes = Rewriter(document, outline, options, plans, prover).apply()
        new_body = encode(document.text())
        if len(new_body) > MAX_BYTES:
            raise Refused("the new file would be over the limit of 2 MiB")
        new = parse(new_body)
        proof = Proof(old, new, prover)
        proof.require_only_planned_changes(options, plans)
        proof.require_asked_changes(options, plans)
        notes = dict.fromkeys(Notes(outline, new, options, plans, prover))
    except TooComplexError as error:
        raise Refused(f"the edit could not be proved: {error}") from None
    return Edit(new_body, tuple(changes), tuple(notes))
