"""The report of a run, as a data card needs it. docs/datasets.md describes its format."""

import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any, Final

from .. import __version__
from ._origins import ALLOWED, Condition, Origin, Settings
from ._results import Counts

ReportRow = tuple[str, str, str, str, bool, int]
"""The columns of `_KEY`, with "" for none, and the number of URLs that have them in common."""

_FORMAT: Final = 1
_TOP_HOSTS: Final = 100
_ALLOWED: Final = ("allowed_by_file", "no_robots_txt", "robots_txt_withheld")
_REASONS: Final = (*_ALLOWED, *(field.name for field in fields(Counts) if field.name != "allowed"))
_BY_A_CRAWLERS_GROUP: Final = ("blocked", "blocked_also", "untrainable")
_KEY: Final = "host, reason, agent, date, is_stand_in"
_TABLE: Final = f"CREATE TABLE counts ({_KEY}, n, PRIMARY KEY ({_KEY})) WITHOUT ROWID"


def report_row(origin: Origin, unmet: Condition, rows: int) -> ReportRow:
    outcome, reason, date = origin.outcome, unmet.reason, ""
    if outcome and unmet is ALLOWED:
        reason = "allowed_by_file"
        if outcome.reason:  # the status decided
            reason = "robots_txt_withheld" if outcome.status in (401, 403) else "no_robots_txt"
    if outcome and outcome.fetched is not None:
        date = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(outcome.fetched))
    return origin.host, reason, unmet.agent or "", date, origin.is_stand_in, rows


class ReportCounts:
    """The exact counts for a report. They are kept on disk: there may be millions of hosts."""

    def __init__(self, settings: Settings, database: sqlite3.Connection) -> None:
        self._settings = settings
        self._database = database
        self._kept: tuple[str, ...] = _ALLOWED
        if settings.missing == "keep":
            self._kept += ("missing", "unreachable")
        if settings.malformed == "keep":
            self._kept += ("malformed",)
        database.execute(_TABLE)

    def add(self, rows: Sequence[ReportRow]) -> None:
        self._database.executemany(
            "INSERT INTO counts VALUES (?, ?, ?, ?, ?, ?) "
            f"ON CONFLICT ({_KEY}) DO UPDATE SET n = n + excluded.n",
            sorted(rows),  # in the table's order, they touch fewer pages
        )

    def report(self, more_settings: Mapping[str, object], warnings: list[str]) -> dict[str, Any]:
        """Return the report. It holds nothing that differs between two runs on the same files."""
        settings = asdict(self._settings)
        settings |= settings.pop("policy") | {"dialect": self._settings.policy.dialect.value}
        earliest, latest, hosts = self._database.execute(
            "SELECT min(nullif(date, '')), max(nullif(date, '')), "
            "count(DISTINCT nullif(host, '')) FROM counts"
        ).fetchone()
        return {
            "format": _FORMAT,
            "robotrules": __version__,
            "settings": settings | dict(more_settings),
            **self._totals(dict.fromkeys(_REASONS, 0) | self._rows_by("reason")),
            "crawlers": list(self._crawlers()),
            "captures": {
                "earliest": earliest,
                "latest": latest,
                "rows_by_month": self._rows_by("substr(date, 1, 7)", "date != ''"),
                "rows_by_other_scheme": sum(self._rows_by("reason", "is_stand_in").values()),
            },
            "hosts": hosts,
            "top_hosts": {
                "by_rows": self._top_hosts(()),
                "by_dropped": self._top_hosts(self._kept),
            },
            "warnings": warnings,
        }

    def _rows_by(self, column: str, where: str = "1", *values: str) -> dict[str, int]:
        query = f"SELECT {column}, sum(n) FROM counts WHERE {where} GROUP BY 1 ORDER BY 1"
        return dict(self._database.execute(query, values))

    def _totals(self, reasons: dict[str, int]) -> dict[str, object]:
        rows = sum(reasons.values())
        kept = sum(reasons.get(reason, 0) for reason in self._kept)
        return {"rows": rows, "kept": kept, "dropped": rows - kept, "reasons": reasons}

    def _crawlers(self) -> Iterator[dict[str, object]]:
        """The agent first, then each token of `also` that decided for some rows."""
        rows = {r: self._rows_by("agent", "reason = ?", r) for r in _BY_A_CRAWLERS_GROUP}
        for token in ("", *self._settings.also):
            reasons = {reason: by_agent.get(token, 0) for reason, by_agent in rows.items()}
            if not token or any(reasons.values()):
                yield {"agent": token or self._settings.agent, **reasons}

    def _top_hosts(self, reasons_left_out: tuple[str, ...]) -> list[dict[str, object]]:
        hosts = self._database.execute(
            f"SELECT host FROM counts WHERE host != '' AND reason NOT IN {reasons_left_out} "
            f"GROUP BY host ORDER BY sum(n) DESC, host LIMIT {_TOP_HOSTS}"
        )
        return [
            {"host": host, **self._totals(self._rows_by("reason", "host = ?", host))}
            for (host,) in hosts.fetchall()
        ]
