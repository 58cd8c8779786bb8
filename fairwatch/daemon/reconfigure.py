"""Brings a stored monitor in line with the present config."""

import polars as pl

from fairwatch.common.logs import log
from fairwatch.common.times import now
from fairwatch.config.model import Model
from fairwatch.decode.tally import Tally
from fairwatch.engine.monitor import Monitor
from fairwatch.engine.operations import record_change
from fairwatch.replay.references import new_monitor
from fairwatch.store.entries import RowsEntry, apply
from fairwatch.store.journal import Journal

# A change to one of these changes what the sums mean, so they are made again from the stored rows.
_DEFINITIONS = {"attributes", "intersections", "task", "threshold", "windows", "baseline", "labels", "columns"}


def reconfigured(monitor: Monitor, model: Model, journal: Journal) -> Monitor:
    changed = [key for key in Model.model_fields if getattr(monitor.model, key) != getattr(model, key)]
    if not changed:
        return monitor
    fresh = new_monitor(monitor.name, model)
    rebuilt = bool(_DEFINITIONS.intersection(changed))
    if rebuilt:
        frame: pl.DataFrame
        for kind, frame in journal.frames():
            apply(RowsEntry(kind, Tally()), frame, fresh)
        fresh.changes = monitor.changes
        monitor = fresh
    else:
        monitor.model, monitor.decoder = model, fresh.decoder
    record_change(monitor, now(), "config", keys=changed, rebuilt=rebuilt)
    log("config changed", model=monitor.name, keys=changed, rebuilt=rebuilt)
    return monitor
