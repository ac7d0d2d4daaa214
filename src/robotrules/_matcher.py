"""One agent's view of a file: its verdicts, their reasons, and its pace."""

from collections.abc import Iterable, Iterator

from ._builder import Document
from ._model import Decision, Group, Reason, Rule
from ._pace import RequestRate, VisitTime, read_delay, read_rate, read_window
from ._path import END, MAX_URL
from ._text import decode, excerpt
from ._tokenizer import kind_of

_Pace = tuple[float | None, tuple[RequestRate, ...], VisitTime | None]


class Matcher:
    """The rules that apply to one agent. `RuleSet.for_agent` makes one."""

    __slots__ = ("_document", "_index", "_name", "_numbers", "_pace", "_reading")

    def __init__(self, document: Document, name: str | None) -> None:
        self._document, self._reading, self._name = document, document.reading, name
        self._numbers = document.numbers(name)
        self._index = document.index(self._numbers)
        self._pace: _Pace | None = None

    def can_fetch(self, url: str) -> bool:
        """Tell whether an absolute URL, or a path that starts with `/`, may be fetched."""
        reading = self._reading
        try:
            plain = reading.match_plain_url(url)
        except TypeError:
            plain = None  # path_of says what to pass
        if plain is None or "/." in (path := plain[1]) or len(url) > MAX_URL:
            path = reading.path_of(url)
        return self._index.strongest(path + END) & 1 == 1 or path == reading.exempt_path

    def filter(self, urls: Iterable[str]) -> Iterator[str]:
        """Yield the URLs that may be fetched, in order."""
        if isinstance(urls, str | bytes):
            raise TypeError("urls must be an iterable of URLs, not one URL; pass [url]")
        return filter(self.can_fetch, urls)

    def decide(self, url: str) -> Decision:
        """Give the verdict of `can_fetch` together with what led to it."""
        path, name = self._reading.path_of(url), self._name
        matches = self._document.matches(self._numbers, path + END)
        rules = tuple([rule for rule, _ in matches])
        first = self._document.groups[self._numbers[0]] if self._numbers else None
        if path == self._reading.exempt_path:
            return Decision(True, Reason.ROBOTS_TXT, path, None, first, name, rules)
        if not matches:
            reason = Reason.NO_GROUP if name is None else Reason.NO_MATCH
            return Decision(True, reason, path, None, first, name)
        rule, group = matches[0]
        return Decision(rule.allow, Reason.RULE, path, rule, group, name, rules[1:])

    @property
    def rules(self) -> tuple[Rule, ...]:
        """The rules of all the agent's groups, in file order."""
        return tuple([rule for group in self._groups() for rule in group.rules])

    @property
    def crawl_delay(self) -> float | None:
        """Seconds between requests: the agent's first valid Crawl-delay."""
        return self._read_pace()[0]

    @property
    def request_rates(self) -> tuple[RequestRate, ...]:
        """The agent's valid Request-rate lines, in file order."""
        return self._read_pace()[1]

    @property
    def visit_time(self) -> VisitTime | None:
        """The agent's first valid Visit-time."""
        return self._read_pace()[2]

    def __repr__(self) -> str:
        return f"<Matcher for {'no group' if self._name is None else excerpt(self._name, 60)}>"

    def _groups(self) -> list[Group]:
        return [self._document.groups[number] for number in self._numbers]

    def _read_pace(self) -> _Pace:
        if self._pace is None:
            values: dict[str | None, list[str]] = {}
            for key, value in self._records_below():
                values.setdefault(kind_of(key), []).append(value)
            delays = map(read_delay, values.get("crawl-delay", ()))
            self._pace = (
                next((delay for delay in delays if delay is not None), None),
                tuple(filter(None, map(read_rate, values.get("request-rate", ())))),
                next(filter(None, map(read_window, values.get("visit-time", ()))), None),
            )
        return self._pace

    def _records_below(self) -> Iterator[tuple[str, str]]:
        """Yield the records that stand below the agent's name in its groups."""
        data, bounds, grammar = self._document.data, self._document.bounds, self._reading.grammar
        for number in self._numbers:
            start, end = bounds[2 * number], bounds[2 * number + 1]
            if not grammar.record.search(data, start, end):
                continue
            for found in grammar.agent.finditer(data, start, end):
                if self._name in self._reading.names_in(decode(found[2]).strip(grammar.spaces)):
                    for _, key, value in grammar.scan(grammar.record, data, found.end(), end, 0):
                        yield key, value
                    break
