"""Filter a folder of shards, in several processes, and go on where an earlier run stopped.

A run has two steps. First each shard is filtered by itself, and leaves two files in the output's
hidden folder: a log with the account of each batch, and then a receipt. Second, the logs are read
in the order of the shards, which gives the counts, the rejected URLs and the report. So these are
the same whichever process, or whichever run, filtered a shard.

A shard is finished if its receipt is the one that would be written now. Any other receipt, be it
damaged or of another format, only means that the shard is filtered again.
"""

import hashlib
import json
import os
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Final

from .. import __version__
from .._io import DRAFTS, Source, format_of, is_same_file, reading, replacing, writing
from .._store import store_name
from .._util import excerpt
from ..urls import open_table
from ._accounts import Account, Totals, Wanted, some_of
from ._filter import Filter, logger, parts_of
from ._origins import Origins, Settings
from ._results import Counts, Filtered, Rejection
from ._sites import StoredFiles
from ._tables import FilePath, OnProgress, Options, check_outputs, copy_rows, recording
from ._workers import run_in_workers

_STATE_FOLDER: Final = ".robotrules"
_RECEIPT_FORMAT: Final = 1
_ROWS_PER_PROGRESS: Final = 4096


def filter_shards(
    keep: Filter,
    source: FilePath,
    target: FilePath,
    *,
    jobs: int = 1,
    column: str | None = None,
    annotate: bool = False,
    rejected: FilePath | None = None,
    report: FilePath | None = None,
    json_lines: bool = False,
    progress: OnProgress | None = None,
) -> Filtered:
    """Filter each table in a folder, at any depth, to the same name in another folder.

    A shard that an earlier call finished is skipped, if the settings, the stored files, the
    shard and its output are as they were. Its rows still count, everywhere.

    source, target: the two folders. `target` is made if it is missing.
    jobs: how many processes share the shards. `on_reject` is called in this process, in the
        order of the rows, once all shards are done. With more than one job, a script needs
        `if __name__ == "__main__":` around the call, as for `multiprocessing`.

    `keep`, `column`, `annotate`, `rejected`, `report`, `json_lines` and `progress` are as for
    `filter_table`. One `rejected` and one `report` cover all the shards.
    """
    origins, _, on_reject = parts_of(keep)
    if jobs < 1:
        raise ValueError("jobs must be 1 or more")
    options = Options(column, annotate, rejected, report, json_lines)
    source, target = Path(source), Path(target)
    _check_folders(source, target, options.side_files, keep.path)
    names, notes = _shards_in(source)
    for name in names:
        check_outputs([target / name, *options.side_files], source / name, None)

    # The filter may be older than a change to the files, so the job opens them anew.
    wanted = options.wanted(on_reject)
    job = _Job(origins.robots, origins.settings, origins.stamp, column, wanted, source, target)
    with closing(job.origins.sites):
        pending = [name for name in names if not job.is_finished(name)]
        _filter_all(job, pending, min(jobs, len(pending)), progress)
        if job.origins.sites.stamp() != job.origins.stamp:
            notes.append("the stored files changed during the run; run it again once they rest")

    notes += _leftovers(target, names, options.side_files)
    totals = Totals()
    without_urls = []
    with recording(keep, options, totals) as record:
        for name in names:
            shard = Totals()
            for account in job.accounts(name):
                record(account)
                shard.add(account.totals)
            if 0 < shard.counts.malformed == shard.counts.total:
                without_urls.append(name)
        if without_urls:
            notes.append(f"shards in which no row has a URL: {some_of(without_urls)}")
        record(Account(Totals(notes=notes), [], []))
    return Filtered(totals.counts, len(names), len(names) - len(pending))


def url_column(
    source: Source, column: str | None = None, *, progress: OnProgress | None = None
) -> Generator[str | None, None, None]:
    """Yield the cells of a table's URL column, None where one holds no text, or a list's lines.

    `source`, `column` and `progress` are as for `filter_table`. `source` may also be a folder
    of shards.
    """
    sources = [source]
    if isinstance(source, str | os.PathLike) and os.path.isdir(source):
        names, notes = _shards_in(Path(source))
        sources = [Path(source, name) for name in names]
        for note in notes:
            logger.warning("%s", note)
    done = 0
    for each in sources:
        with open_table(each, column=column) as table:
            for url in table.urls():
                yield url
                done += 1
                if progress and done % _ROWS_PER_PROGRESS == 0:
                    progress(done, table.rows_expected(done) if len(sources) == 1 else None)


@dataclass(frozen=True)
class _Job:
    """All that a process needs to filter any one shard, which its relative name stands for."""

    robots: StoredFiles
    settings: Settings
    checked: str
    column: str | None
    wanted: Wanted
    source: Path
    target: Path

    @cached_property
    def origins(self) -> Origins:
        return Origins(self.robots, self.settings, self.checked)

    def filter(self, name: str) -> int:
        """Filter one shard, and return the number of its rows."""
        log, receipt = self._state_files(name)
        output = self.target / name
        output.parent.mkdir(parents=True, exist_ok=True)
        read = _input_identity(self.source / name)  # first, so that a change meanwhile shows
        rows = 0
        with (
            writing(log) as lines,
            open_table(self.source / name, column=self.column) as table,
            closing(copy_rows(self.origins, table, output, self.wanted)) as accounts,
        ):
            for account in accounts:
                lines.write(_log_line(account))
                rows += account.totals.counts.total
        for path in (output, log):
            with path.open("rb+") as file:
                os.fsync(file.fileno())  # or a power cut could leave a receipt for lost data
        with replacing(receipt) as file:
            file.write(self._receipt(name, read))
        return rows

    def is_finished(self, name: str) -> bool:
        """Without a stamp, as for Redis, nothing shows that the stored files are the same."""
        _, receipt = self._state_files(name)
        with suppress(FileNotFoundError):
            expected = self._receipt(name, _input_identity(self.source / name))
            return bool(self.origins.stamp) and receipt.read_bytes() == expected
        return False

    def accounts(self, name: str) -> Iterator[Account]:
        """Yield the accounts in a finished shard's log."""
        log, _ = self._state_files(name)
        with reading(log) as file:
            yield from map(_account_in, file.stream)

    def _state_files(self, name: str) -> tuple[Path, Path]:
        stem = hashlib.sha256(os.fsencode(name)).hexdigest()[:32]
        folder = self.target / _STATE_FOLDER
        return folder / f"{stem}.log.gz", folder / f"{stem}.receipt"

    def _receipt(self, name: str, read: list[int]) -> bytes:
        log, _ = self._state_files(name)
        facts = {
            "format": _RECEIPT_FORMAT,
            "robotrules": __version__,
            "shard": name,
            "settings": asdict(self.settings) | {"column": self.column} | self.wanted._asdict(),
            "robots": [store_name(self.robots), self.origins.stamp],
            "input": read,
            "output": _identity(self.target / name),
            "log": _identity(log),
        }
        return json.dumps(facts, default=str).encode()


def _filter_all(job: _Job, names: list[str], jobs: int, progress: OnProgress | None) -> None:
    (job.target / _STATE_FOLDER).mkdir(parents=True, exist_ok=True)
    sizes = {name: (job.source / name).stat().st_size + 1 for name in names}
    if jobs > 1:
        unopened = replace(job, checked=job.origins.stamp)
        results = run_in_workers(unopened.filter, names, jobs)
    else:
        results = ((name, job.filter(name)) for name in names)
    rows_done = size_done = 0
    size = sum(sizes.values())
    try:
        with closing(results):
            for name, rows in results:
                rows_done += rows
                size_done += sizes[name]
                if progress:
                    progress(rows_done, rows_done * size // size_done)
    finally:
        for draft in job.target.rglob(DRAFTS):  # what a process left that was killed
            draft.unlink()


def _identity(path: Path) -> list[int]:
    facts = path.stat()
    return [facts.st_size, facts.st_mtime_ns]


def _input_identity(path: Path) -> list[int]:
    """Unpacking or copying can give a new shard the old one's date, but not its change time."""
    return [*_identity(path), path.stat().st_ctime_ns]


def _log_line(account: Account) -> bytes:
    rejections = [(r.url, r.reason, r.line, r.text, r.agent) for r in account.rejections]
    return json.dumps([asdict(account.totals), rejections, account.entries]).encode() + b"\n"


def _account_in(line: bytes) -> Account:
    totals, rejections, entries = json.loads(line)
    totals["counts"] = Counts(**totals["counts"])
    return Account(Totals(**totals), [Rejection(*fields) for fields in rejections], entries)


def _shards_in(folder: Path) -> tuple[list[str], list[str]]:
    """Return the relative names of a folder's shards, sorted, and a warning of what is left out."""
    names = _files_in(folder)
    others = [name for name in names if not _is_shard(name)]
    shards = [name for name in names if _is_shard(name)]
    if not shards:
        raise ValueError(
            f"{excerpt(str(folder))} holds no shard; their names end in .parquet, "
            "or in .csv, .tsv, .jsonl or .txt with or without .gz or .zst"
        )
    if others:
        return shards, [f"files in the input that are no shards were left out: {some_of(others)}"]
    return shards, []


def _is_shard(name: str) -> bool:
    """Spark and its like mark what is no data with an underscore, as in `_temporary`."""
    return format_of(name) not in (None, "sitemap") and "/_" not in f"/{name}"


def _files_in(folder: Path, above: tuple[Path, ...] = ()) -> list[str]:
    """List all files but the hidden ones. Links are followed, and any error is raised."""
    if folder.resolve() in above:
        raise ValueError(f"{excerpt(str(folder))} is a link to a folder that holds it")
    names = []
    for path in folder.iterdir():
        if path.name.startswith("."):
            continue
        if path.is_dir():
            inside = _files_in(path, (*above, folder.resolve()))
            names += [f"{path.name}/{name}" for name in inside]
        else:
            names.append(path.name)
    return sorted(names)


def _leftovers(target: Path, names: list[str], side_files: list[FilePath]) -> list[str]:
    """Warn of tables that would be published with the output, though this run never saw them."""
    others = sorted(filter(_is_shard, set(_files_in(target)).difference(names)))
    others = [n for n in others if not any(is_same_file(target / n, path) for path in side_files)]
    if others:
        return [f"tables in the output that come from no shard of the input: {some_of(others)}"]
    return []


def _check_folders(
    source: Path, target: Path, side_files: list[FilePath], robots: str | None
) -> None:
    if target.is_file() or (format_of(target) and not target.exists()):
        raise ValueError(f"the input is a folder, so the output must be one too, not {target}")
    inputs = {"the input": source}
    if robots and os.path.isdir(robots):
        inputs["the stored robots.txt files"] = Path(robots)
    for what, folder in inputs.items():
        for path in map(Path, (target, *side_files)):
            if _is_within(path, folder) or _is_within(folder, path):
                raise ValueError(f"{path} overlaps with {what}; choose a place outside {folder}")
    check_outputs(side_files, source, robots)
    for path in map(Path, side_files):
        # These are written last, and a mistyped name should not take hours to show.
        has_a_folder = path.parent.is_dir() or _is_within(target, path.parent)
        if not has_a_folder or _is_within(target / _STATE_FOLDER, path):
            raise ValueError(f"cannot write {path}: it must be a file in a folder that exists")


def _is_within(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())
