"""Drives a monitor directly, as the daemon does."""

import polars as pl

from fairwatch.decode.batch import ARRIVAL, Batch
from fairwatch.replay.references import new_monitor
from tests.support.logs import OBSERVED, model_for


def monitor_for(attributes=OBSERVED, **model):
    return new_monitor("m", model_for(attributes, **model))


def feed(monitor, rows, kind="predictions"):
    frame = monitor.decoder.decode(Batch.numbered(rows), kind).frame.with_columns(pl.lit(0, pl.Int64).alias(ARRIVAL))
    if kind == "labels":
        monitor.add_updates(frame)
    else:
        monitor.add_predictions(monitor.joins.admit(frame))
    return monitor
