"""The report on a Spark DataFrame. Executors decode and sum; the driver feeds one monitor, in time order."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from pyspark.sql import DataFrame, functions

from fairwatch.common import persist
from fairwatch.common.errors import InputError
from fairwatch.common.records import take
from fairwatch.config.load import ConfigLike, load_config
from fairwatch.decode.batch import ARRIVAL, LINE, TIME, stack
from fairwatch.decode.tally import Tally
from fairwatch.engine.monitor import Monitor
from fairwatch.fleet.packing import Parcel, first_unlisted, list_cells, pack
from fairwatch.fleet.reference import Reference
from fairwatch.fleet.shipment import Cargo
from fairwatch.replay.inputs import require_columns
from fairwatch.replay.references import new_monitor
from fairwatch.replay.run import Replay
from fairwatch.spark import joining
from fairwatch.spark.tables import Decoded, Types, cached, col, spark_schema, to_arrow, to_polars

_PARTITION_ROWS = 2_000_000
_FIRST_ROWS, _MOST_FIRST_ROWS = 5000, 200_000
# However large the log, the driver takes about this many whole rows at most.
_MOST_WHOLE_ROWS = 5_000_000


def report(
    config: ConfigLike, predictions: DataFrame, labels: DataFrame | None = None, model: str | None = None
) -> dict[str, Any]:
    """What `fairwatch.report` returns, for batch DataFrames.

    >>> fairwatch.spark.report("fairwatch.yaml", spark.read.parquet("predictions"))  # doctest: +SKIP
    """
    settings = load_config(config)
    name, own = settings.pick(model)
    for frame in (predictions,) if labels is None else (predictions, labels):
        if not hasattr(frame, "mapInArrow"):
            raise InputError(f"a {type(frame).__name__} is no Spark DataFrame; `fairwatch.report` takes other tables")
        if frame.isStreaming:
            raise InputError("a stream has no end to report on; write it to a hub with `fairwatch.spark.Sink`")
    monitor = new_monitor(name, own, in_order=True)
    with ExitStack() as held:
        rows, types, count = _prepared(monitor, predictions, labels, held)
        replay = Replay(monitor, timed=TIME in types)
        if (rest := _warm_up(replay, rows)) is not None:
            share = min(settings.fleet.whole_share, _MOST_WHOLE_ROWS / count)
            _number_cells(monitor, rest, types)
            for parcel in _parcels(rest, Reference.of(monitor, share), monitor.sampled_fields, held):
                _add(replay, parcel)
    monitor.settle(finished=True, windows=replay.timed)
    replay.open_cases()
    return {"models": {name: replay.report()}}


def _prepared(
    monitor: Monitor, predictions: DataFrame, labels: DataFrame | None, held: ExitStack
) -> tuple[DataFrame, Types, int]:
    """The rows in time order, without duplicates and with their labels; the columns that have values; the count."""
    model, tally = monitor.model, monitor.tally
    decoded = Decoded.of(predictions, monitor.decoder, "predictions", held)
    tally.merge(decoded.left_out)
    if not (usable := decoded.rows.count()):
        decoded.left_out.require_usable()
        raise InputError("the data frame: there are no rows")
    rows = joining.without_duplicates(decoded.rows)
    if labels is not None:
        updates = Decoded.of(labels, monitor.decoder, "labels", held)
        values = cached(joining.latest_values(updates.rows, model), held)
        tally.merge(updates.left_out)
        tally.add("label_accepted", values.count())
        tally.add("label_unmatched", joining.unmatched(decoded.rows, values))
        if not tally["label_accepted"]:
            updates.left_out.require_usable()
        rows = joining.with_values(rows, values, model)
    tasks = max(2 * predictions.sparkSession.sparkContext.defaultParallelism, usable // _PARTITION_ROWS)
    order = col(ARRIVAL), col(LINE)
    rows = cached(rows.repartitionByRange(tasks, *order).sortWithinPartitions(*order), held)
    counts = dict(
        zip(decoded.types, rows.agg(*(functions.count(col(name)) for name in decoded.types)).collect()[0], strict=True)
    )
    tally.add("duplicate", usable - counts[LINE])
    types = {name: kind for name, kind in decoded.types.items() if counts[name]}
    require_columns(monitor.model, types, monitor.tally["label_accepted"] > 0, "the data frame")
    return rows.select(*map(col, types)), types, counts[LINE]


def _warm_up(replay: Replay, rows: DataFrame) -> DataFrame | None:
    """The driver takes the earliest rows whole until its groups are fitted. Returns the others, if there may be any."""
    monitor, rest = replay.monitor, rows
    size = max([_FIRST_ROWS, *(own.infer.warm_up for own in monitor.model.attributes.values() if own.infer)])
    while True:
        head = to_polars(rest.orderBy(col(ARRIVAL), col(LINE)).limit(size).toArrow())
        _add(replay, Parcel(None, head))
        if head.height < size:
            return None
        time, line = head[ARRIVAL][-1], head[LINE][-1]
        rest = rows.where((col(ARRIVAL) > time) | ((col(ARRIVAL) == time) & (col(LINE) > line)))
        if not any(groups.warming for groups in monitor.groups.values()):
            return rest
        size = min(4 * size, _MOST_FIRST_ROWS)


def _number_cells(monitor: Monitor, rows: DataFrame, types: Types) -> None:
    """Otherwise all rows of a group or a model version that appears late would come to the driver whole."""
    blob = persist.dumps(Reference.of(monitor, 1))

    def scout(pieces: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        reference = persist.loads(blob)
        found: list[pl.DataFrame] = []
        for frame in (to_polars(piece) for piece in pieces if piece.num_rows):
            found = [first_unlisted(stack([*found, frame]), reference)]
        for frame in found:
            yield from to_arrow(frame, types)

    firsts = to_polars(rows.mapInArrow(scout, spark_schema(types)).toArrow())
    if firsts.height:
        list_cells(firsts.sort(ARRIVAL, LINE), monitor)


def _parcels(rows: DataFrame, reference: Reference, sampled_fields: list[str], held: ExitStack) -> Iterator[Parcel]:
    blob = persist.dumps(reference)

    def summarise(pieces: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        own = persist.loads(blob)
        for frame in (to_polars(piece) for piece in pieces if piece.num_rows):
            parcels, _ = pack(frame, own, frame[LINE][0])
            for summed in (parcel.summed for parcel in parcels if parcel.summed):
                # Spark has done the joins. Only a sample's known rows have more to teach.
                known = np.any([np.zeros_like(summed.timed), *(summed.records[name] > 0 for name in sampled_fields)], 0)
                summed.records, summed.timed = take(summed.records, known), summed.timed[known]
            yield pa.record_batch({"cargo": [Cargo.of(own, parcels, None, Tally()).model_dump_json()]})

    cargoes = cached(rows.mapInArrow(summarise, "cargo string"), held)
    # Counting runs the tasks side by side; the iterator would run them one at a time.
    cargoes.count()
    for (cargo,) in cargoes.toLocalIterator(prefetchPartitions=True):
        yield from Cargo.model_validate_json(cargo).opened()[0]


def _add(replay: Replay, parcel: Parcel) -> None:
    parcel.add_to(replay.monitor)
    if parcel.whole.height:
        replay.keep_known_rows(parcel.whole)
    replay.open_cases()
