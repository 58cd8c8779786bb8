"""What the journal holds. Applying a model's entries in order, to its checkpoint, gives its monitor."""

from dataclasses import dataclass, fields
from typing import Protocol

import polars as pl

from fairwatch.common.persist import dumps, loads, stored
from fairwatch.config.sources import Kind
from fairwatch.decode.decoder import Decoder
from fairwatch.decode.tally import Tally
from fairwatch.engine.monitor import Monitor
from fairwatch.engine.summed import Hold, Reached, Summed


@stored
@dataclass
class RowsEntry:
    """Goes with a frame of usable rows. `tally` counts those that were left out."""

    kind: Kind
    tally: Tally
    learned: bytes | None = None  # what the decoder knew after these rows, if they taught it anything


@stored
@dataclass
class Settle:
    def apply(self, monitor: Monitor) -> None:
        monitor.settle()


class Operation(Protocol):
    """A `@stored` act of an operator. `check` may refuse it, before it is journalled."""

    def check(self, monitor: Monitor) -> None: ...

    def apply(self, monitor: Monitor) -> None: ...


Entry = RowsEntry | Settle | Summed | Reached | Hold | Operation


def learned_by(decoder: Decoder) -> bytes:
    names = (item.name for item in fields(decoder) if item.init and item.name != "model")
    return dumps({name: getattr(decoder, name) for name in names})


def teach(decoder: Decoder, learned: bytes) -> None:
    vars(decoder).update(loads(learned))


def apply(entry: Entry, frame: pl.DataFrame | None, monitor: Monitor) -> None:
    if not isinstance(entry, RowsEntry):
        entry.apply(monitor)
        return
    monitor.tally.merge(entry.tally)
    if entry.learned:
        teach(monitor.decoder, entry.learned)
    if frame is not None and entry.kind == "predictions":
        monitor.add_predictions(monitor.joins.admit(frame))
    elif frame is not None:
        monitor.add_updates(frame)
