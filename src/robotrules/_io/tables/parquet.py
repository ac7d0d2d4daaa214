"""Parquet, through pyarrow. Rows stay Arrow data, so every type is kept."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain, compress, islice
from typing import IO, Any, Final

from ..._util import excerpt, needs_extra
from ..files import Input
from .base import BATCH_BYTES, BATCH_ROWS, SAMPLE_ROWS, Batch, Columns, Reader, Record, Row, Write

try:
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq
except ImportError:
    raise ImportError(needs_extra("Parquet", "parquet")) from None

_READ_BUFFER: Final = 1024 * 1024
_TYPES: Final = {str: pa.string(), int: pa.int32(), float: pa.float64(), bool: pa.bool_()}
_CODECS: Final = ("GZIP", "BROTLI", "ZSTD", "LZ4", "UNCOMPRESSED")  # the rest become Snappy


class _ArrowBatch(Batch):
    def select(self, kept: list[bool]) -> Batch:
        try:
            rows = self.rows.filter(pa.array(kept, pa.bool_()))
        except pa.ArrowNotImplementedError:  # pyarrow cannot filter its view types
            slices = [self.rows.slice(at, 1) for at in compress(range(len(kept)), kept)]
            rows = pa.concat_tables([self.rows.slice(0, 0), *slices]).combine_chunks()
        return _ArrowBatch(list(compress(self.urls, kept)), rows)


class ParquetReader(Reader):
    """Its rows are a `pyarrow.Table`. `stack` closes the copy that a pipe needs."""

    format = "parquet"

    def __init__(self, file: Input, column: str | None, stack: ExitStack) -> None:
        super().__init__(file, column)
        content = file.plain_file()
        if content is None:  # Parquet needs a file that can seek
            content = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            shutil.copyfileobj(file.stream, content)
        with _as_value_error(f"cannot read {self.name}"):
            self._file = _open_exactly(content)
            self.schema = self._file.schema_arrow
            fields = _flattened(pa.Table.from_batches([], self.schema)).schema
        self.header = self.schema.names
        self._choose_column(fields.names, column, self._sample(fields))
        kind = fields.field(self.column).type
        if not _is_text(kind):
            raise ValueError(f"the column '{self.column}' of {self.name} holds {kind}, not text")
        metadata = self._file.metadata
        self.codec = "snappy"
        self._batch_rows = BATCH_ROWS
        for group in map(metadata.row_group, range(metadata.num_row_groups)):
            if group.column(0).compression in _CODECS:
                self.codec = group.column(0).compression.replace("UNCOMPRESSED", "NONE")
            if group.num_rows:
                fitting = BATCH_BYTES * group.num_rows // max(group.total_byte_size, 1)
                self._batch_rows = min(self._batch_rows, max(fitting, 1))

    def batches(self, columns: list[str] | None = None) -> Iterator[Batch]:
        with _as_value_error(f"cannot read {self.name}"):
            for rows in self._read(self._batch_rows, columns):
                yield _ArrowBatch(_flattened(rows).column(self.column).to_pylist(), rows)

    def urls(self) -> Iterator[str | None]:
        """Leave the other columns unread, which may hold whole documents or images."""
        return chain.from_iterable(batch.urls for batch in self.batches([self.column]))

    def records(self, batch: Batch) -> list[Record]:
        self._require_distinct_columns()
        rows = batch.rows
        for position, field in enumerate(self.schema):
            # Python's `time` has no nanoseconds, and pyarrow would drop them without a word.
            if field.type == pa.time64("ns"):
                rows = rows.set_column(position, field.name, rows[position].cast(pa.string()))
            elif "time64[ns]" in str(field.type):
                raise ValueError(f"{self.name} has nested times in nanoseconds; keep its format")
        with _as_value_error(f"cannot give {self.name} another format"):
            records: list[Record] = rows.to_pylist()
        return records

    def rows_expected(self, done: int) -> int:
        return int(self._file.metadata.num_rows)

    def _read(self, size: int, columns: list[str] | None) -> Iterator[Any]:
        for rows in self._file.iter_batches(size, columns=columns, use_threads=False):
            yield pa.Table.from_batches([rows])

    def _sample(self, fields: Any) -> Iterator[Record]:
        texts = [field.name for field in fields if _is_text(field.type)]
        with _as_value_error(f"cannot read {self.name}"):
            for rows in islice(self._read(SAMPLE_ROWS, texts), 1):
                yield from _flattened(rows).to_pylist()


@contextmanager
def parquet_writer(stream: IO[bytes], source: Reader, added: Columns) -> Iterator[Write]:
    problem = f"cannot write {source.name} as Parquet"
    copied = source if isinstance(source, ParquetReader) else None
    schema = copied.schema if copied else _schema_of(source, problem)
    added_schema = _schema_for(added)

    def write(batch: Batch, values: Sequence[Row]) -> None:
        if not batch.urls:
            return
        records = None if copied else source.records(batch)
        with _as_value_error(problem):
            rows = batch.rows if copied else pa.Table.from_pylist(records, schema)
            for field, cells in zip(added_schema, zip(*values, strict=True), strict=True):
                rows = rows.append_column(field, pa.array(cells, field.type))
            file.write_table(rows)

    written = pa.schema([*schema, *added_schema], schema.metadata)
    with _as_value_error(problem):
        file = pq.ParquetWriter(stream, written, compression=copied.codec if copied else "snappy")
    with file:
        yield write


@contextmanager
def row_writer(stream: IO[bytes], columns: Columns) -> Iterator[Callable[[Record], object]]:
    """Yield a function that writes one record with these columns."""
    schema = _schema_for(columns)
    waiting: list[Record] = []

    def flush() -> None:
        file.write_table(pa.Table.from_pylist(waiting, schema))
        waiting.clear()

    def write(record: Record) -> None:
        waiting.append(record)
        if len(waiting) == BATCH_ROWS:
            flush()

    with pq.ParquetWriter(stream, schema) as file:
        yield write
        flush()


def _open_exactly(content: IO[bytes]) -> Any:
    """Open a file so that its INT96 timestamps, which Spark and Hive write, keep their values.

    They have nanoseconds and any year, which no Arrow type has together. Read as nanoseconds,
    pyarrow's default, a year outside 1677 to 2262 turns into another without an error.
    """
    # Without a buffer, or with pre_buffer, a whole row group would be in memory.
    options = {"buffer_size": _READ_BUFFER, "pre_buffer": False}
    in_micros = pq.ParquetFile(content, coerce_int96_timestamp_unit="us", **options)
    paths = [leaf.path for leaf in in_micros.schema if leaf.physical_type == "INT96"]
    if not paths:
        return in_micros
    in_nanos = pq.ParquetFile(content, coerce_int96_timestamp_unit="ns", **options)
    has_nanos = has_far_year = False
    for micros, nanos in zip(_counts(in_micros, paths), _counts(in_nanos, paths), strict=True):
        # For a far year the nanoseconds have wrapped around, and so does this product.
        has_nanos = has_nanos or not nanos.equals(pc.multiply(micros, 1000))
        has_far_year = has_far_year or (pc.max(pc.abs(micros)).as_py() or 0) > 2**63 // 1000
    if has_nanos and has_far_year:
        raise ValueError("its INT96 timestamps have nanoseconds and years outside 1677 to 2262")
    return in_nanos if has_nanos else in_micros


def _counts(file: Any, paths: list[str]) -> Iterator[Any]:
    """Yield the timestamps in these columns, nested or not, as arrays of numbers."""
    for batch in file.iter_batches(BATCH_ROWS, columns=paths, use_threads=False):
        arrays = list(batch.columns)
        for array in arrays:  # the list grows as nested values are found
            if pa.types.is_timestamp(array.type):
                yield array.cast(pa.int64())
            elif pa.types.is_struct(array.type):
                arrays += array.flatten()
            elif pa.types.is_nested(array.type):
                arrays.append(array.values)


def _flattened(rows: Any) -> Any:
    """Give each field of a struct a column of its own, named as in "metadata.url"."""
    while any(map(pa.types.is_struct, rows.schema.types)):
        rows = rows.flatten()
    return rows


def _is_text(kind: Any) -> bool:
    if pa.types.is_dictionary(kind):
        kind = kind.value_type
    return str(kind) in ("string", "large_string", "string_view", "null")


def _schema_for(columns: Columns) -> Any:
    return pa.schema([(name, _TYPES[kind]) for name, kind in columns.items()])


def _schema_of(source: Reader, problem: str) -> Any:
    """Return types that hold every value of a table of another format."""
    schema = pa.schema([(name, pa.null()) for name in source.header])
    for records in source.survey():
        with _as_value_error(problem):
            found = pa.schema(pa.array(records).type)
            schema = pa.unify_schemas([schema, found], promote_options="permissive")
            _refuse_bools_as_numbers(records, pa.struct(found), "")
    return schema


def _refuse_bools_as_numbers(values: list[Any], kind: Any, name: str) -> None:
    """Refuse a column of fractions and booleans, in which pyarrow would turn true into 1.0."""
    if pa.types.is_struct(kind):
        for field in kind:
            members = [value.get(field.name) for value in values if value]
            _refuse_bools_as_numbers(members, field.type, field.name)
    elif pa.types.is_list(kind):
        items = [item for value in values if value for item in value]
        _refuse_bools_as_numbers(items, kind.value_type, name)
    elif pa.types.is_floating(kind) and bool in map(type, values):
        raise ValueError(f"'{excerpt(name)}' holds both numbers and true or false")


@contextmanager
def _as_value_error(problem: str) -> Iterator[None]:
    """Give pyarrow's many kinds of error one kind, one line and the file's name."""
    try:
        yield
    except UnicodeError:
        raise ValueError(f"{problem}: it holds text that is not UTF-8") from None
    except (pa.ArrowException, OSError, OverflowError, ValueError) as error:
        if isinstance(error, OSError) and error.errno:
            raise  # an error of the disk, not of the file's content
        raise ValueError(f"{problem}: {' '.join(str(error).split())}") from None
