"""Drives a monitor directly, as the daemon does."""

import polars as pl

from fairwatch import load_config
from fairwatch.decode.batch import ARRIVAL, Batch
from fairwatch.replay.references import new_monitor
from tests.support.logs import OBSERVED, config_for


def monitor_for(attributes=OBSERVED, **model):
    return new_monitor("m", load_config(config_for(attributes, **model)).models["m"])


def feed(monitor, rows, kind="predictions"):
    frame = monitor.decoder.decode(Batch.numbered(rows), kind).frame.with_columns(pl.lit(0, pl.Int64).alias(ARRIVAL))
    if kind == "labels":
        monitor.add_updates(frame)
    else:
        monitor.add_predictions(monitor.joins.admit(frame))
    return monitor


def values(report):
    return {(gap["attribute"], gap["metric"], gap["window"]): gap["value"] for gap in report["gaps"]}
