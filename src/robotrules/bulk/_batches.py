"""Judge a batch of URLs, and sum it up.

A summary depends on the URLs and the stored files alone, never on what a cache held. So the
summaries add up to the same, whichever process or run made them.
"""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Final, Literal, NamedTuple

from .._analysis import Fault, origin_of, split_origin
from .._util import excerpt
from ._origins import NOT_JUDGED, Origin, Origins
from ._report import ReportRow, report_row
from ._results import Counts, FilterVerdict

FilePath = str | os.PathLike[str]

_NAMES_SHOWN: Final = 5
_RENAMED_FAULTS: Final = {Fault.RULES_IN_HTML: "html", Fault.CUT: "truncated"}
_FAULTY_FILES: Final = {
    "utf-16": "stored files in UTF-16, which allow everything",
    "binary": "stored files that are binary, which allow everything",
    "html": "stored files that are HTML pages, which as a rule allow everything",
    "truncated": "stored files over the size limit, whose later rules are ignored",
}


class Options(NamedTuple):
    """The arguments that `filter_table` and `filter_shards` share."""

    column: str | None = None
    annotate: bool = False
    rejected: FilePath | None = None
    report: FilePath | None = None
    format: Literal["text", "json"] = "text"
    allow_private: bool = False

    @property
    def side_files(self) -> list[FilePath]:
        return [path for path in (self.rejected, self.report) if path]


@dataclass(slots=True)
class Totals:
    """The counts of some URLs, and the facts behind their warnings."""

    counts: Counts = field(default_factory=Counts)
    examples: dict[str, str] = field(default_factory=dict)
    """The first URL of each reason that means "not judged"."""
    has_judged: bool = False
    faulty_files: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """Sentences that `warnings` passes on."""
    columns: list[str] = field(default_factory=list)
    """The names of the columns that the URLs came from."""

    def notice(self, origin: Origin) -> None:
        """Remember what a user should know of an origin that was asked."""
        if origin.outcome:
            self.has_judged = True
        if origin.fault:
            self.faulty_files[origin.name] = _RENAMED_FAULTS.get(origin.fault, origin.fault.value)
        if origin.notes:
            self.notes = sorted({*self.notes, *origin.notes})

    def count(self, reason: str, number: int, example: object) -> None:
        setattr(self.counts, reason, getattr(self.counts, reason) + number)
        if reason in NOT_JUDGED:
            self.examples.setdefault(reason, str(example))

    def add(self, later: "Totals") -> None:
        for reason, number in asdict(later.counts).items():
            if number:
                self.count(reason, number, later.examples.get(reason))
        self.has_judged |= later.has_judged
        self.faulty_files.update(later.faulty_files)
        self.notes = sorted({*self.notes, *later.notes})
        self.columns = sorted({*self.columns, *later.columns})

    def require_judged(self) -> None:
        """Raise `ValueError` if there were URLs, and none could be judged."""
        if problem := self._why_none_was_judged():
            raise ValueError(problem)

    def warnings(self) -> list[str]:
        """Return what may make the results a surprise, one sentence each."""
        found = list(self.notes)
        for fault, description in _FAULTY_FILES.items():
            names = [name for name, kind in self.faulty_files.items() if kind == fault]
            if names:
                found.append(f"{description}: {some_of(names)}")
        if problem := self._why_none_was_judged():
            found.append(problem)
        return found

    def _why_none_was_judged(self) -> str | None:
        if self.has_judged or not self.examples:
            return None
        commonest = max(sorted(self.examples), key=lambda reason: getattr(self.counts, reason))
        example = self.examples[commonest]
        if commonest == "malformed":
            cause = f"'{excerpt(example, 60)}' is no URL; each must start with http:// or https://"
            cause += ", and in a table --column names their column"
        elif commonest == "unreachable":
            cause = "the sites were unreachable; check the network, and collect them again"
        else:
            cause = f"nothing is stored for {origin_of(example)}; collect these sites first, "
            cause += f"or name each file after its host, as in {split_origin(example)[1]}"
        return f"no URL was judged: {cause}"


class Summary(NamedTuple):
    """What a batch adds to the counts, to the rejected URLs and to the report."""

    totals: Totals
    rejected_rows: Sequence[Sequence[object]] = ()
    report_rows: Sequence[ReportRow] = ()


def judge(
    origins: Origins, urls: Sequence[str], options: Options
) -> tuple[list[bool], list[FilterVerdict], Summary]:
    """Return which URLs are kept, their verdicts if `options.annotate`, and their summary.

    Raise `ValueError` for the first URL that the settings make an error.
    """
    kept = [True] * len(urls)
    verdicts = {}
    totals, report_rows = Totals(), []
    for origin, unmet, positions in origins.sort(urls):
        first = urls[positions[0]]
        is_kept = origins.settings.keeps(unmet.reason, first)
        totals.notice(origin)
        totals.count(unmet.reason, len(positions), first)
        if not is_kept:
            for position in positions:
                kept[position] = False
        if options.annotate or (options.rejected and not is_kept):
            verdicts.update({at: origin.verdict(urls[at], unmet, is_kept) for at in positions})
        if options.report:
            report_rows.append(report_row(origin, unmet, len(positions)))
    dropped = [at for at in sorted(verdicts) if not kept[at]] if options.rejected else []
    summary = Summary(totals, [(urls[at], *verdicts[at][1:]) for at in dropped], report_rows)
    return kept, [verdicts[at] for at in range(len(urls))] if options.annotate else [], summary


def some_of(names: Sequence[str]) -> str:
    """Say how many names there are, and give the first few."""
    shown = [excerpt(name) for name in names[:_NAMES_SHOWN]]
    if len(names) > _NAMES_SHOWN:
        shown.append("...")
    return f"{len(names):,} ({', '.join(shown)})"
