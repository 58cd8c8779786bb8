"""What the journal holds. Applying a model's entries in order, to its checkpoint, gives its monitor."""

from dataclasses import dataclass

import polars as pl

from fairwatch.common.persist import stored
from fairwatch.config.sources import Kind
from fairwatch.decode.tally import Tally
from fairwatch.engine.monitor import Monitor
from fairwatch.engine.operations import Rebaseline, Waive


@stored
@dataclass
class RowsEntry:
    """Goes with a frame of usable rows. `tally` counts those that were left out."""

    kind: Kind
    tally: Tally


@stored
@dataclass
class Settle:
    def apply(self, monitor: Monitor) -> None:
        monitor.settle()


Operation = Rebaseline | Waive
Entry = RowsEntry | Settle | Operation


def apply(entry: Entry, frame: pl.DataFrame | None, monitor: Monitor) -> None:
    if not isinstance(entry, RowsEntry):
        entry.apply(monitor)
        return
    monitor.tally.merge(entry.tally)
    if frame is not None and entry.kind == "predictions":
        monitor.add_predictions(monitor.joins.admit(frame))
    elif frame is not None:
        monitor.add_updates(frame)
