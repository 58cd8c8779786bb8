"""A sink for Structured Streaming: executors sum each micro-batch, and the driver ships the sums to a hub."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from itertools import groupby
from typing import TypeVar, get_args

import pyarrow as pa
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession, Window, functions

from fairwatch.common import persist
from fairwatch.common.errors import InputError
from fairwatch.common.times import SECOND, now, parse_duration
from fairwatch.config.load import ConfigLike, load_config
from fairwatch.config.sources import Kind
from fairwatch.decode.batch import ARRIVAL, ID, LINE, TIME, stack
from fairwatch.decode.decoder import Decoder
from fairwatch.engine.summing import grain_of
from fairwatch.fleet.link import HubError, HubUnreachable, Link, StaleReference
from fairwatch.fleet.outbox import Load
from fairwatch.fleet.reference import Reference
from fairwatch.fleet.shipment import Cargo
from fairwatch.spark.tables import Decoded, cached, col, spark_name, to_polars

# A micro-batch goes in slices of about this size, each numbered within its epoch.
SLICE_ROWS, _SLICE_VALUES, _SLICE_BITS = 50_000, 750_000, 24
_SLICE = "@slice"
_QUERY_ID = "sql.streaming.queryId"
_RETRY_SECONDS = 2.0
Result = TypeVar("Result")


class Sink:
    """For `foreachBatch`. The config's `fleet.hub` takes the sums, joins the labels, and alerts.

    >>> stream.writeStream.foreachBatch(Sink("fairwatch.yaml")).start(checkpointLocation=...)  # doctest: +SKIP

    A micro-batch is done once the hub has stored it. One that Spark runs again has the same query id, epoch and
    slices, so the hub knows what it holds. After `patience` without a hub, the query fails.
    """

    def __init__(
        self, config: ConfigLike, kind: Kind = "predictions", model: str | None = None, patience: str = "10m"
    ) -> None:
        if kind not in get_args(Kind):
            raise InputError(f"`kind` is {kind!r}, and must be 'predictions' or 'labels'")
        settings = load_config(config)
        name, own = settings.pick(model)
        self._kind, self._patience = kind, parse_duration(patience) / SECOND
        self._link, self._decoder = Link(settings.fleet, name, own), Decoder.for_model(own)
        self._closed, self._heart = threading.Event(), threading.Thread()

    def __call__(self, rows: DataFrame, epoch: int) -> None:
        query = rows.sparkSession.sparkContext.getLocalProperty(_QUERY_ID)
        if not query:
            raise InputError("a Sink must be given to `foreachBatch`; for a batch, use `fairwatch.spark.report`")
        if not self._heart.is_alive():
            self._closed.clear()
            self._heart = threading.Thread(target=self._beat, args=(rows.sparkSession, query), daemon=True)
            self._heart.start()
        with ExitStack() as held:
            decoded = Decoded.of(cached(rows, held), self._decoder, self._kind, held, now())
            size = max(min(SLICE_ROWS, _SLICE_VALUES // len(rows.columns)), 1)
            slices = cached(_sliced(decoded, grain_of(self._decoder.model), size), held)
            first = epoch << _SLICE_BITS
            self._ship_slices(slices, query, first + 1)
            if decoded.left_out.problems:
                last = first + (1 << _SLICE_BITS) - 1
                self._send(query, last, Cargo(left_out=decoded.left_out))

    def close(self) -> None:
        """Call once the query has stopped on purpose, so that the hub does not report it missing."""
        self._closed.set()
        if self._heart.is_alive():
            self._heart.join()
        self._link.send(stopping=True)

    def _ship_slices(self, slices: DataFrame, query: str, first: int) -> None:
        waiting = sorted(number for (number,) in slices.select(col(_SLICE)).distinct().collect())
        while waiting:
            reference = self._patiently(self._link.reference)
            # A hub that is warming up takes rows whole, and may be ready after one slice.
            until = waiting[-1] if reference.ready else waiting[0]
            with ExitStack() as held, suppress(StaleReference):
                chosen = slices.where(col(_SLICE).between(waiting[0], until))
                for number, cargo in _cargoes(chosen, reference, self._kind, first, held):
                    self._send(query, first + number, cargo)
                    waiting.remove(number)

    def _send(self, query: str, number: int, cargo: Cargo) -> None:
        self._patiently(lambda: self._link.send(run=query, first=number, last=number, cargo=cargo))

    def _patiently(self, call: Callable[[], Result]) -> Result:
        deadline = time.monotonic() + self._patience
        while True:
            try:
                return call()
            except HubUnreachable:
                if time.monotonic() > deadline or self._closed.wait(_RETRY_SECONDS):
                    raise

    def _beat(self, session: SparkSession, query: str) -> None:
        """An idle stream has no micro-batches, and a failed one must go silent."""
        # Asking fails once the session has been stopped.
        with suppress(PySparkException):
            while not self._closed.wait(self._link.heartbeat_seconds) and _is_running(session, query):
                with suppress(HubError):
                    self._link.send()


def _is_running(session: SparkSession, query: str) -> bool:
    """A micro-batch's session is a clone, which need not list the query."""
    return any(own.streams.get(query) for own in (session, SparkSession.active()))


def _sliced(decoded: Decoded, grain: int, size: int) -> DataFrame:
    """Slices follow event time, and depend only on the rows' values: never on how Spark happened to partition them."""
    rows = decoded.rows.withColumn("bucket", functions.coalesce(functions.floor(col(TIME) / grain), functions.lit(0)))
    # Only bucket counts pass through this window's one partition.
    running = Window.partitionBy(functions.pmod("bucket", functions.lit(1))).orderBy("bucket")
    counts = rows.groupBy("bucket").count().withColumn("until", functions.sum("count").over(running))
    values = (col(name) for name in sorted(decoded.types) if name.startswith("@") and name not in (LINE, ARRIVAL))
    lot = functions.when(col(ID).isNull(), functions.xxhash64(*values)).otherwise(functions.xxhash64(col(ID)))
    rank = functions.col("until") - 1 - functions.pmod(lot, functions.col("count"))
    numbered = rows.join(functions.broadcast(counts), "bucket").withColumn(
        spark_name(_SLICE), functions.floor(rank / size)
    )
    return numbered.drop("bucket", "count", "until")


def _cargoes(
    slices: DataFrame, reference: Reference, kind: Kind, seed: int, held: ExitStack
) -> Iterator[tuple[int, Cargo]]:
    blob = persist.dumps(reference)

    def summarise(pieces: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        own = persist.loads(blob)
        parts = (part for piece in pieces for part in to_polars(piece).partition_by(_SLICE))
        for number, frames in groupby(parts, lambda part: part[_SLICE][0]):
            frame, load = stack(list(frames)).drop(_SLICE), Load("", seed + number)
            load.frames[kind].append(frame.select(column for column in frame if column.count()))
            yield pa.record_batch({"slice": [number], "cargo": [load.cargo(own).model_dump_json()]})

    # Labels have no time, so they keep their order, and the last one wins.
    ordered = slices.repartitionByRange(col(_SLICE)).sortWithinPartitions(col(_SLICE), col(TIME), col(LINE))
    cargoes = cached(ordered.mapInArrow(summarise, "slice long, cargo string"), held)
    cargoes.count()
    for number, cargo in cargoes.toLocalIterator():
        yield number, Cargo.model_validate_json(cargo)
