"""What the journal holds. Applying a model's entries in order, to its checkpoint, gives its monitor."""

from dataclasses import dataclass

import polars as pl

from fairwatch.common.arrays import Array
from fairwatch.common.persist import loads, stored
from fairwatch.config.sources import Kind
from fairwatch.decode.tally import Tally
from fairwatch.engine.backlog import Backlog
from fairwatch.engine.monitor import Monitor
from fairwatch.engine.operations import Rebaseline, Waive
from fairwatch.engine.summed import Hold, Reached, Summed


@stored
@dataclass
class RowsEntry:
    """Goes with a frame of usable rows. `tally` counts those that were left out."""

    kind: Kind
    tally: Tally
    learned: bytes | None = None  # what the decoder knew after these rows, if they taught it anything
    continues: bool = False  # whether they are counted together with the rows of the entry before
    senders: Array | None = None  # how many of them each request brought, if there were several


@stored
@dataclass
class Settle:
    def apply(self, monitor: Monitor) -> None:
        monitor.settle()


# Each is imported here, so that any process which reads the journal can rebuild it.
Operation = Rebaseline | Waive
Entry = RowsEntry | Settle | Summed | Reached | Hold | Operation


def receive(entry: RowsEntry, frame: pl.DataFrame | None, monitor: Monitor, backlog: Backlog) -> None:
    """Does to the monitor what reading the rows did, and leaves them in the backlog."""
    monitor.tally.merge(entry.tally)
    if entry.learned:
        monitor.decoder.know(loads(entry.learned))
    if frame is not None:
        backlog.add(monitor.joins.admit(frame, backlog.ids) if entry.kind == "predictions" else frame)


def apply(entry: Entry, frame: pl.DataFrame | None, monitor: Monitor) -> None:
    if isinstance(entry, RowsEntry):
        receive(entry, frame, monitor, backlog := Backlog())
        backlog.count_in(monitor)
    else:
        entry.apply(monitor)
