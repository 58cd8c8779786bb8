"""Decoded frames as Spark DataFrames, and decoding on the executors."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass

import polars as pl
import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import Column, DataFrame, functions
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from fairwatch.common import persist
from fairwatch.config.sources import Kind
from fairwatch.decode import batch
from fairwatch.decode.batch import Batch
from fairwatch.decode.columnar import as_frame
from fairwatch.decode.columns import attribute_columns, loose
from fairwatch.decode.decoder import Decoder
from fairwatch.decode.tally import Tally

_SAMPLE_ROWS = 10_000
_PARTITION_BITS = 36
_TALLY = "@tally"
Types = dict[str, pl.DataType]


def spark_name(name: str) -> str:
    """Spark takes dots and backticks for syntax, and ignores case."""
    return f"c{name.encode().hex()}"


def col(name: str) -> Column:
    return functions.col(spark_name(name))


def to_polars(rows: pa.RecordBatch | pa.Table) -> pl.DataFrame:
    return pl.DataFrame(rows).rename(lambda name: bytes.fromhex(name[1:]).decode())


def to_arrow(frame: pl.DataFrame, types: Types) -> Iterator[pa.RecordBatch]:
    """With exactly these columns."""
    columns = [
        (frame[name].cast(kind, strict=False) if name in frame else pl.Series([], dtype=kind).clear(frame.height))
        for name, kind in types.items()
    ]
    named = pl.DataFrame([column.alias(spark_name(name)) for name, column in zip(types, columns, strict=True)])
    yield from named.to_arrow(compat_level=pl.CompatLevel.oldest()).cast(_arrow_schema(types)).to_batches()


@dataclass
class Decoded:
    rows: DataFrame
    types: Types
    left_out: Tally

    @classmethod
    def of(cls, raw: DataFrame, decoder: Decoder, kind: Kind, held: ExitStack, arrival: int | None = None) -> "Decoded":
        """Cached until `held` closes. LINE keeps the rows' order. Without `arrival`, each arrives at its own time."""
        names, raw = raw.columns, raw.toDF(*(f"c{index}" for index in range(len(raw.columns))))
        sample = as_frame(raw.limit(_SAMPLE_ROWS).toArrow().rename_columns(names))
        # The first rows decide what the driver's decoder has yet to learn, for every executor alike.
        learned = decoder.decode(Batch.numbered(sample), kind).frame if sample.height else pl.DataFrame()
        types, blob = _types(decoder, sample, learned, kind), persist.dumps(decoder)
        sent = types | {_TALLY: pl.Binary()}

        def decode(pieces: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            frames = (as_frame(piece.rename_columns(names)) for piece in pieces if piece.num_rows)
            for frame in _decoded(frames, persist.loads(blob), kind, arrival):
                yield from to_arrow(frame, sent)

        both = cached(raw.mapInArrow(decode, spark_schema(sent)), held)
        left_out = Tally()
        for (own,) in both.select(col(_TALLY)).dropna().collect():
            left_out.merge(persist.loads(bytes(own)))
        return cls(both.where(col(_TALLY).isNull()).drop(spark_name(_TALLY)), types, left_out)


def cached(frame: DataFrame, held: ExitStack) -> DataFrame:
    held.callback(frame.persist().unpersist)
    return frame


def spark_schema(types: Types) -> StructType:
    return from_arrow_schema(_arrow_schema(types))


def _arrow_schema(types: Types) -> pa.Schema:
    kinds = {pl.String(): pa.string(), pl.Int64(): pa.int64(), pl.Float64(): pa.float64(), pl.Binary(): pa.binary()}
    return pa.schema([(spark_name(name), kinds[kind]) for name, kind in types.items()])


def _types(decoder: Decoder, sample: pl.DataFrame, learned: pl.DataFrame, kind: Kind) -> Types:
    """Spark needs the columns in advance. A feature with no value in the sample keeps the type that Spark gives it."""
    numeric = {loose(name) for name, own in sample.schema.items() if own.is_numeric()}
    features = {
        name: learned[name].dtype.is_numeric() if name in learned else loose(name) in numeric
        for name in (decoder.features if kind == "predictions" else ())
    }
    attributes = {name: own == "number" for name, own in attribute_columns(decoder.model).items()}
    return batch.TYPES | {name: pl.Float64() if own else pl.String() for name, own in (features | attributes).items()}


def _decoded(
    frames: Iterable[pl.DataFrame], decoder: Decoder, kind: Kind, arrival: int | None
) -> Iterator[pl.DataFrame]:
    """A partition's usable rows, and then its tally. An accumulator would count a retried task twice."""
    context, tally, done = TaskContext.get(), Tally(), 0
    partition = context.partitionId() if context else 0
    decoder.start_anew()
    for raw in frames:
        decoded = decoder.decode(Batch.numbered(raw, done + 1), kind)
        tally.note(decoded.faults, kind, f"partition {partition}", keep_examples=arrival is None)
        done += raw.height
        arrived = pl.lit(arrival or 0, pl.Int64)
        if arrival is None and batch.TIME in decoded.frame:
            arrived = pl.col(batch.TIME).forward_fill().backward_fill().fill_null(0)
        line = pl.col(batch.LINE) + (partition << _PARTITION_BITS)
        yield decoded.frame.with_columns(line, arrived.alias(batch.ARRIVAL))
    if tally.problems:
        yield pl.DataFrame({_TALLY: [persist.dumps(tally)]})
