"""Parquet and Arrow, and data frames."""

import io
from collections.abc import Iterator
from typing import IO, Any

import polars as pl

from fairwatch.common.errors import InputError
from fairwatch.decode import limits
from fairwatch.decode.batch import LINE
from fairwatch.decode.values import as_text, text_of

_PARQUET, _ARROW_FILE = b"PAR1", b"ARROW1"
COLUMNAR = (_PARQUET, _ARROW_FILE, b"\xff\xff\xff\xff")
CHUNK_ROWS = 50_000


def read_columnar(stream: IO[bytes], head: bytes, skip: int) -> Iterator[pl.DataFrame]:
    """The rows after the first `skip`, in pieces."""
    import pyarrow as pa  # 40 MB that a daemon reading only text never needs

    rows = size = 0
    try:
        for piece in _pieces(stream, head):
            check_width(piece.num_columns)
            first, rows = max(skip - rows, 0), rows + piece.num_rows
            if isinstance(stream, io.BytesIO):
                limits.check_body(rows=rows)
            piece.validate(full=True)
            if isinstance(stream, io.BytesIO):
                size += sum(map(limits.plain_size, piece.columns))
                limits.check_body(size)
            for at in range(first, piece.num_rows, CHUNK_ROWS):
                yield _from_arrow(piece.slice(at, CHUNK_ROWS))
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        kind = "Parquet" if head.startswith(_PARQUET) else "Arrow"
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"the {kind} data is damaged, cut short or of an unsupported type ({cause})") from None


def as_frame(table: Any) -> pl.DataFrame:
    """A pandas, polars or Arrow table, or a dict of columns."""
    try:
        if hasattr(table, "iloc") and hasattr(table, "columns"):
            return _from_pandas(table)
        if isinstance(table, pl.LazyFrame):
            return flattened(table.collect())
        if isinstance(table, dict):
            return pl.DataFrame([_from_list(str(name), list(values)) for name, values in table.items()])
        return flattened(table if isinstance(table, pl.DataFrame) else pl.DataFrame(table))
    except (TypeError, pl.exceptions.PolarsError) as error:
        raise InputError(f"cannot read a {type(table).__name__} as a table: {error}") from None


def flattened(frame: pl.DataFrame) -> pl.DataFrame:
    """Fields of structs get dotted names. Lists and other values that are no use as they are become text."""
    if all(kind.is_numeric() or kind == pl.String for kind in frame.dtypes):
        return frame
    columns: dict[str, pl.Series] = {}
    pending = [(column.name, column) for column in reversed(frame.get_columns())]
    while pending:
        name, column = pending.pop()
        column = column.alias("")
        if isinstance(column.dtype, pl.BaseExtension):
            column = column.ext.storage()
        kind = column.dtype
        if kind == pl.Struct:
            pending += [(f"{name}.{inner.name}", inner) for inner in reversed(column.struct.unnest().get_columns())]
        elif name in columns:
            columns[name] = as_text(columns[name]).fill_null(as_text(column))
        else:
            plain = kind.is_numeric() or kind in (pl.Boolean, pl.Datetime, pl.Date, pl.Null)
            columns[name] = column if plain else as_text(column)
    return pl.DataFrame({name: column for name, column in columns.items() if name != LINE})


def check_width(columns: int) -> None:
    if columns > limits.MAX_COLUMNS:
        raise InputError(f"there are {columns:,} columns, and {limits.MAX_COLUMNS:,} is the most; log fewer")


def _pieces(stream: IO[bytes], head: bytes) -> Iterator[Any]:
    import pyarrow as pa
    import pyarrow.parquet

    body = stream.getvalue() if isinstance(stream, io.BytesIO) else None
    if head.startswith(_PARQUET):
        file = pa.parquet.ParquetFile(stream)
        if body is not None:
            limits.check_body(limits.declared_by_parquet(file.metadata), file.metadata.num_rows)
            # Repeated text stays in its dictionary until its size is known.
            texts = [column.path for column in file.schema if column.physical_type == "BYTE_ARRAY"]
            file = pa.parquet.ParquetFile(stream, read_dictionary=texts)
        # Nested dictionaries cannot be read across row groups.
        for group in range(file.num_row_groups):
            yield from file.iter_batches(CHUNK_ROWS, [group], use_threads=False)
        return
    if body is not None:
        limits.check_body(limits.declared_by_arrow(body))
    if head.startswith(_ARROW_FILE):
        reader = pa.ipc.open_file(stream)
        yield from (reader.get_batch(index) for index in range(reader.num_record_batches))
    else:
        yield from pa.ipc.open_stream(stream)


def _from_arrow(piece: Any) -> pl.DataFrame:
    names = _unrepeated(piece.schema.names)
    return flattened(pl.DataFrame({name: _from_array(array) for name, array in zip(names, piece.columns, strict=True)}))


def _from_array(array: Any) -> pl.Series:
    if hasattr(array, "dictionary"):
        # Polars would keep every category that it is ever sent in one table for the process.
        return pl.Series(array.dictionary).gather(pl.Series(array.indices))
    return pl.Series(array)


def _from_pandas(table: Any) -> pl.DataFrame:
    names = _unrepeated([str(name) for name in table.columns])
    columns = [(name, table.iloc[:, place]) for place, name in enumerate(names)]
    levels = [name for name in table.index.names if name is not None and str(name) not in names]
    columns += [(str(name), table.index.get_level_values(name).to_series()) for name in levels]
    return flattened(pl.DataFrame([_from_pandas_column(name, column) for name, column in columns]))


def _from_pandas_column(name: str, column: Any) -> pl.Series:
    import pyarrow as pa

    if str(column.dtype).startswith("period"):
        column = column.dt.to_timestamp()
    try:
        array = pa.array(column, from_pandas=True)
        # Objects may mix types, which Arrow would refuse or round.
        kind = getattr(array.type, "value_type", array.type)
        if not isinstance(kind, pa.BaseExtensionType) and (column.dtype != object or array.type.num_fields):
            return _from_array(array).alias(name)
    except (pa.ArrowException, TypeError, OverflowError):
        pass
    return _from_list(name, column.astype(object).where(column.notna(), None).tolist())


def _from_list(name: str, values: list[Any]) -> pl.Series:
    return pl.Series(name, [text_of(value) for value in values], pl.String)


def _unrepeated(names: list[str]) -> list[str]:
    if len(set(names)) < len(names):
        raise InputError(f"two columns are named {next(name for name in names if names.count(name) > 1)!r}")
    return names
