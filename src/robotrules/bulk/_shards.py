"""Filter a folder of shards, in several processes, and go on where an earlier run stopped.

A run has two steps. First each shard is filtered by itself, and leaves two files in the state
folder: a log with the summary of each batch, and then a marker. Second, the logs are read in the
order of the shards, which gives the counts, the rejected URLs and the report. So these are the
same whichever process, or whichever run, filtered a shard.

A marker is a hash of the settings and of the shard's files. The shard is finished if its marker
is the one that would be written now. The logs hold rejected URLs, so the state folder stands
beside the output and not in it.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Final, Literal

from .. import __version__
from .._io import DRAFTS, Source, files_in, format_of, reading, replacing, writing
from .._store import store_name
from .._url_files import open_table
from .._util import excerpt
from ._batches import FilePath, Options, Summary, Totals, some_of
from ._filter import Filter, logger, parts_of
from ._origins import Origins
from ._results import Counts, Filtered
from ._tables import OnProgress, check_outputs, copy_rows, open_by_name, recording
from ._workers import run_in_workers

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
    format: Literal["text", "json"] = "text",
    allow_private: bool = False,
    progress: OnProgress | None = None,
) -> Filtered:
    """Filter each table in a folder, at any depth, to the same name in another folder.

    A shard that an earlier call finished is skipped, if the settings, the stored files, the
    shard and its output are as they were. Its rows still count, everywhere.

    source, target: the two folders. `target` is made if it is missing, and must hold no other
        tables. The hidden folder `.NAME.robotrules` beside it records the finished shards.
    jobs: how many processes share the shards. With more than one, a script needs
        `if __name__ == "__main__":` around the call, as for `multiprocessing`.

    `keep`, `column`, `annotate`, `rejected`, `report`, `format`, `allow_private` and `progress`
    are as for `filter_table`. One `rejected`, which must be outside `target`, and one `report`
    cover all the shards. If no row of any shard can be judged, that is a `ValueError`.
    """
    origins, _ = parts_of(keep)
    if jobs < 1:
        raise ValueError("jobs must be 1 or more")
    options = Options(column, annotate, rejected, report, format, allow_private)
    source, target = Path(source), Path(target)
    names, notes = _shards_in(source)
    _protect_inputs(source, target, names, options, origins.path)
    _require_fit_to_publish(target, names, options)

    # The filter may be older than a change to the files, so they are opened anew.
    origins = Origins(origins.robots, origins.settings, origins.stamp)
    job = _Job(origins, options, source, _real(target))
    with closing(origins.sites):
        job.require_a_judged_row(names)
        pending = [name for name in names if not job.is_finished(name)]
        _filter_all(job, pending, min(jobs, len(pending)), progress)
        if origins.sites.stamp() != origins.stamp:
            notes.append("the stored files changed during the run; run it again")

    totals = Totals()
    without_urls = []
    with recording(keep, options, totals) as record:
        for name in names:
            shard = Totals()
            for summary in job.summaries(name):
                record(summary)
                shard.add(summary.totals)
            if 0 < shard.counts.malformed == shard.counts.total:
                without_urls.append(name)
        if without_urls:
            notes.append(f"shards in which no row has a URL: {some_of(without_urls)}")
        record(Summary(Totals(notes=notes)))
        totals.require_judged()
    return Filtered(totals.counts, len(names), len(names) - len(pending))


def url_column(
    source: Source,
    column: str | None = None,
    *,
    allow_private: bool = False,
    progress: OnProgress | None = None,
) -> Generator[str | None, None, None]:
    """Yield the cells of a table's URL column, None where one holds no text, or a list's lines.

    `source`, `column` and `allow_private` are as for `read_urls`, and `source` may also be a folder
    of shards. `progress` is as for `filter_table`.
    """
    sources = [source]
    if isinstance(source, str | os.PathLike) and os.path.isdir(source):
        names, notes = _shards_in(Path(source))
        sources = [Path(source, name) for name in names]
        for note in notes:
            logger.warning("%s", note)
    done = 0
    for each in sources:
        with open_table(each, column, allow_private=allow_private) as table:
            for url in table.urls():
                yield url
                done += 1
                if progress and done % _ROWS_PER_PROGRESS == 0:
                    progress(done, table.rows_expected(done) if len(sources) == 1 else None)


@dataclass(frozen=True)
class _Job:
    """All that a process needs to filter any one shard, given its relative name."""

    origins: Origins
    options: Options
    source: Path
    target: Path

    @property
    def state_folder(self) -> Path:
        return self.target.with_name(f".{self.target.name}.robotrules")

    def require_a_judged_row(self, names: list[str]) -> None:
        """Read up to the first URL that can be judged, so that a wrong store replaces no output."""
        totals = Totals()
        for path in filter(Path.is_file, map(self.source.joinpath, names)):  # a pipe is read once
            with ExitStack() as stack:
                for url in open_by_name(path, self.options, stack).urls():
                    origin = self.origins.find(url or "")
                    if origin.outcome:
                        return
                    totals.count(origin.conditions[0].reason, 1, url)
        totals.require_judged()

    def filter_shard(self, name: str) -> int:
        """Filter one shard, and return the number of its rows."""
        log, marker = self._state_files(name)
        output = self.target / name
        output.parent.mkdir(parents=True, exist_ok=True)
        read = _input_identity(self.source / name)  # first, so that a change meanwhile shows
        rows = 0
        with writing(log) as lines, ExitStack() as stack:
            table = open_by_name(self.source / name, self.options, stack)
            for totals, *details in copy_rows(self.origins, table, output, self.options, stack):
                lines.write(json.dumps([asdict(totals), *details]).encode() + b"\n")
                rows += totals.counts.total
        for path in (output, log):
            with path.open("rb+") as file:
                os.fsync(file.fileno())  # or a power cut could leave a marker for lost data
        with replacing(marker) as file:
            file.write(self._marker(name, read))
        return rows

    def is_finished(self, name: str) -> bool:
        """No shard is finished if the stored files have no stamp, as with Redis."""
        _, marker = self._state_files(name)
        with suppress(FileNotFoundError):
            expected = self._marker(name, _input_identity(self.source / name))
            return bool(self.origins.stamp) and marker.read_bytes() == expected
        return False

    def summaries(self, name: str) -> Iterator[Summary]:
        """Yield the summaries in a finished shard's log."""
        log, _ = self._state_files(name)
        with reading(log) as file:
            for totals, *details in map(json.loads, file.stream):
                yield Summary(Totals(**totals | {"counts": Counts(**totals["counts"])}), *details)

    def _state_files(self, name: str) -> tuple[Path, Path]:
        stem = hashlib.sha256(os.fsencode(name)).hexdigest()[:32]
        return self.state_folder / f"{stem}.log.gz", self.state_folder / f"{stem}.done"

    def _marker(self, name: str, read: list[int]) -> bytes:
        log, _ = self._state_files(name)
        origins, options = self.origins, self.options
        settings = [__version__, origins.settings, store_name(origins.robots), origins.stamp]
        settings += [options.column, options.annotate, bool(options.rejected), bool(options.report)]
        files = [read, _identity(self.target / name), _identity(log)]
        return hashlib.sha256(ascii([settings, files]).encode()).digest()


def _filter_all(job: _Job, names: list[str], jobs: int, progress: OnProgress | None) -> None:
    try:
        job.state_folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OSError(f"{error}; the folder that holds the output must be writable too") from None
    (job.state_folder / ".gitignore").write_text("*\n")
    with suppress(FileNotFoundError):  # 0.3.0 left its logs, with rejected URLs, in the output
        shutil.rmtree(job.target / ".robotrules")
    sizes = {name: (job.source / name).stat().st_size + 1 for name in names}
    if jobs > 1:
        results = run_in_workers(job.filter_shard, names, jobs)
    else:
        results = ((name, job.filter_shard(name)) for name in names)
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
        # A process that was killed leaves its drafts behind.
        for draft in [*job.target.rglob(DRAFTS), *job.state_folder.glob(DRAFTS)]:
            draft.unlink()


def _identity(path: Path) -> list[int]:
    facts = path.stat()
    return [facts.st_size, facts.st_mtime_ns]


def _input_identity(path: Path) -> list[int]:
    """Add the change time, since an unpacked or copied shard may have the old one's date."""
    return [*_identity(path), path.stat().st_ctime_ns]


def _shards_in(folder: Path) -> tuple[list[str], list[str]]:
    """Return the relative names of a folder's shards, sorted, and a warning of what is left out."""
    names = files_in(folder)
    # Spark and its like start a name with an underscore if it holds no data, as `_temporary`.
    shards = [name for name in names if _is_table(name) and "/_" not in f"/{name}"]
    if not shards:
        raise ValueError(
            f"{excerpt(str(folder))} holds no shard; their names end in .parquet, "
            "or in .csv, .tsv, .jsonl or .txt with or without .gz or .zst"
        )
    if others := sorted(set(names).difference(shards)):
        return shards, [f"files in the input that are no shards were left out: {some_of(others)}"]
    return shards, []


def _is_table(name: str) -> bool:
    return format_of(name) not in (None, "sitemap")


def _protect_inputs(
    source: Path, target: Path, names: list[str], options: Options, robots: str | None
) -> None:
    """Raise `ValueError` unless every output is apart from the inputs, whatever links there are."""
    if target.is_file() or (format_of(target) and not target.exists()):
        raise ValueError(f"the input is a folder, so the output must be one too, not {target}")
    check_outputs(options.side_files, source, robots)
    inputs = [source, *map(source.joinpath, names), *([Path(robots)] if robots else [])]
    outputs = {_real(path): path for path in (target, *options.side_files)}
    for each in inputs:
        real = _real(each)
        for output, path in outputs.items():
            if real.is_relative_to(output) or output.is_relative_to(real):
                raise ValueError(f"{path} overlaps with the input {each}; choose another place")
    for name in names:
        if _real(target / name) != _real(target) / name:
            raise ValueError(f"{target / name} is a link, or in a linked folder; remove the link")
    for path in map(_real, options.side_files):
        # These are written last, and a mistyped name should not take hours to show.
        has_a_folder = path.parent.is_dir() or _real(target).is_relative_to(path.parent)
        if not has_a_folder or _real(target).is_relative_to(path):
            raise ValueError(f"cannot write {path}: it must be a file in a folder that exists")


def _require_fit_to_publish(target: Path, names: list[str], options: Options) -> None:
    """Raise `ValueError` if the output would hold a table besides the shards and the report."""
    if options.rejected and _real(options.rejected).is_relative_to(_real(target)):
        raise ValueError(f"the rejected URLs would be published with {target}; put them elsewhere")
    others = set(filter(_is_table, files_in(target) if target.exists() else [])).difference(names)
    if options.report and _real(options.report).is_relative_to(_real(target)):
        report = _real(options.report).relative_to(_real(target)).as_posix()
        if report in names:
            raise ValueError(f"two outputs name the same file, {options.report}")
        others.discard(report)
    if others:
        raise ValueError(
            f"{target} holds tables that come from no shard of the input: "
            f"{some_of(sorted(others))}; move them, or choose a new folder"
        )


def _real(path: FilePath) -> Path:
    return Path(os.path.realpath(path))
