"""A new monitor, with what its config's reference files teach it."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from fairwatch.common.errors import InputError
from fairwatch.config.model import Model
from fairwatch.decode.batch import stack
from fairwatch.decode.columns import Wanted
from fairwatch.decode.logs import decode_log, read_log
from fairwatch.decode.tally import Tally
from fairwatch.engine.monitor import Monitor
from fairwatch.engine.operations import adopt_baseline
from fairwatch.groups.proxy import ProxyGroups


def new_monitor(name: str, model: Model, in_order: bool = False) -> Monitor:
    monitor = Monitor.of(name, model, in_order)
    for groups in monitor.groups.values():
        if isinstance(groups, ProxyGroups) and groups.spec.reference and groups.spec.infer:
            frames = list(_attribute_rows(monitor, groups.spec.reference))
            frame = stack(frames) if frames else pl.DataFrame()
            if absent := [
                column for column in (groups.spec.column, *groups.spec.infer.columns) if column not in frame.columns
            ]:
                raise InputError(f"{groups.spec.reference}: no row has a value for {absent[0]!r}")
            groups.learn_reference(frame)
    if model.baseline.file:
        adopt_baseline(monitor, decode_log(model.baseline.file, monitor.decoder, "predictions", Tally()))
        monitor.decoder.start_anew()
    return monitor


def _attribute_rows(monitor: Monitor, path: Path) -> Iterator[pl.DataFrame]:
    return (monitor.decoder.decode_attributes(raw).frame for raw in read_log(path, Wanted.by(monitor.model)))
