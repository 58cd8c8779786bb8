"""A replica's decoded rows, numbered, until the hub has them."""

import secrets
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from fairwatch.common.persist import stored
from fairwatch.config.sources import Kind
from fairwatch.decode.batch import Fault, stack
from fairwatch.decode.tally import Tally
from fairwatch.fleet.packing import pack
from fairwatch.fleet.reference import Reference
from fairwatch.fleet.shipment import Cargo
from fairwatch.store.entries import RowsEntry
from fairwatch.store.journal import Journal

# A load is at most twice this, which keeps it well within what a request may hold.
_LOAD_BYTES, _LOAD_ROWS, _LOAD_ENTRIES = 8 << 20, 50_000, 500
_OUTDATED = "rows waited on a replica while its config changed how they are read, and were dropped"


@stored
@dataclass
class Waiting(RowsEntry):
    """Numbers count within a run, which is one start of the daemon. So a state folder that was emptied, copied or
    restored never gives new rows a number that the hub has seen."""

    run: str = ""


@dataclass
class Load:
    """Consecutive entries of one run."""

    run: str
    first: int
    last: int = 0
    frames: dict[Kind, list[pl.DataFrame]] = field(default_factory=lambda: {"predictions": [], "labels": []})
    left_out: Tally = field(default_factory=Tally)
    rows: int = 0
    is_cut_short: bool = True  # more entries follow

    def cargo(self, reference: Reference) -> Cargo:
        predictions, labels, left_out = self.frames["predictions"], self.frames["labels"], Tally()
        parcels, duplicates = pack(stack(predictions), reference, self.first) if predictions else ([], 0)
        left_out.merge(self.left_out)
        left_out.add("duplicate", duplicates)
        return Cargo.of(reference, parcels, stack(labels) if labels else None, left_out)


class Outbox:
    """Only the worker thread may call it."""

    def __init__(self, own: Journal) -> None:
        self._own, self.journal = own, own.outbox
        self._run = secrets.token_hex(8)
        self.recount()

    def recount(self) -> None:
        self.rows, self.size = self.journal.total("height"), self.journal.total("size")

    def put(self, kind: Kind, frame: pl.DataFrame, left_out: Tally) -> None:
        """Call within a transaction. If that fails, `recount`."""
        if not frame.height and not left_out.problems and not any(left_out.counts.values()):
            return
        # Empty values take room too, once they are summed or written.
        size = max(frame.estimated_size(), 8 * frame.height * frame.width, 1)
        step = max(min(_LOAD_ROWS, int(frame.height * _LOAD_BYTES / size)), 1)
        for at in range(0, max(frame.height, 1), step):
            entry = Waiting(kind, Tally() if at else left_out, run=self._run)
            self.size += self.journal.size_of(self.journal.append(entry, frame.slice(at, step)))
        self.rows += frame.height

    def oldest(self) -> Load | None:
        load, eras, size = None, self._own.eras, 0.0
        for count, (seq, entry, frame) in enumerate(self.journal.after(0)):
            assert isinstance(entry, Waiting)
            load = load or Load(entry.run, seq)
            if entry.run != load.run:
                break
            load.last = seq
            load.left_out.merge(entry.tally)
            if frame is not None:
                load.rows, size = load.rows + frame.height, size + frame.estimated_size()
                if (usable := eras.usable(seq, entry.kind, frame)) is None:
                    fault = Fault("config_changed", _OUTDATED, np.ones(frame.height, int))
                    load.left_out.note([fault], entry.kind, "outbox")
                else:
                    load.frames[entry.kind].append(usable)
            if size >= _LOAD_BYTES or load.rows >= _LOAD_ROWS or count >= _LOAD_ENTRIES:
                break
        else:
            return load and replace(load, is_cut_short=False)
        return load

    def release(self, until: int) -> None:
        with self.journal.database.transaction():
            self.journal.withdraw_until(until)
        self.journal.database.wants_sweep = True
        self.recount()
