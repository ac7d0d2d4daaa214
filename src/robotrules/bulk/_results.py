"""What became of URLs and of origins."""

from dataclasses import astuple, dataclass, field
from typing import NamedTuple


@dataclass(slots=True)
class Counts:
    """What became of the URLs so far. Each one counts in exactly one field.

    allowed: it met every condition, or its site has no robots.txt.
    blocked: the agent may not fetch it.
    untrainable: it must not be trained on.
    missing: nothing is stored for its site.
    malformed: it is no absolute URL, is not UTF-8, or is over 32 KiB.
    unreachable: its site did not answer, and there is no earlier copy.
    blocked_also: the agent may fetch it, but one of the `also` crawlers may not.
    forbidden: its site answered 401 or 403 for robots.txt, and the policy lets that bar it.
    """

    allowed: int = 0
    blocked: int = 0
    untrainable: int = 0
    missing: int = 0
    malformed: int = 0
    unreachable: int = 0
    blocked_also: int = 0
    forbidden: int = 0

    @property
    def total(self) -> int:
        """The number of URLs."""
        return sum(astuple(self))


@dataclass(frozen=True, slots=True)
class Rejection:
    """A URL that was dropped. It is always true, so that `if keep.explain(url):` finds one.

    url: the URL, as it was given.
    reason: the field of `Counts` in which it counts.
    line, text: the number and the text of the stored file's line that decided, if one did.
    agent: the first of the `also` crawlers that is refused, if that is why.
    """

    url: str
    reason: str
    line: int | None = None
    text: str | None = None
    agent: str | None = None


class FilterVerdict(NamedTuple):
    """What becomes of a URL, and why. It is true if the URL is kept.

    kept: whether the filter keeps it.
    reason, line, text, agent: as in `Rejection`. An allowed URL has the line that allows it.
    """

    kept: bool
    reason: str
    line: int | None
    text: str | None
    agent: str | None

    def __bool__(self) -> bool:
        return self.kept


@dataclass(frozen=True, slots=True)
class Filtered:
    """What `filter_shards` did.

    counts: what became of the rows of all the shards, the skipped ones included.
    shards: the number of shards.
    skipped: how many of them an earlier run had finished.
    """

    counts: Counts
    shards: int
    skipped: int


@dataclass(slots=True)
class Collected:
    """What `collect`, `import_warc` or `import_stores` did.

    Each origin counts in one of the first six fields.

    files: its robots.txt was stored.
    no_file: it has none, so everything is allowed.
    unreachable: it gave no answer, and there is no earlier copy.
    old_copy: it gave no clear answer, and its earlier copy stays in use.
    up_to_date: the store's entry was fresh or, for an import, its answer did not change.
    unresolved: it redirects to a URL of which there is no capture yet, and has no earlier copy.
    malformed: the number of values that were no http or https URL.
    damaged: one message for each input that could not be read to its end.
    private: how many origins were not fetched because they lead to a private address.
    """

    files: int = 0
    no_file: int = 0
    unreachable: int = 0
    old_copy: int = 0
    up_to_date: int = 0
    unresolved: int = 0
    malformed: int = 0
    damaged: list[str] = field(default_factory=list)
    private: int = 0

    @property
    def origins(self) -> int:
        """The number of origins."""
        return self.usable + self.unreachable + self.unresolved

    @property
    def usable(self) -> int:
        """The number of origins whose URLs can now be judged."""
        return self.files + self.no_file + self.old_copy + self.up_to_date
