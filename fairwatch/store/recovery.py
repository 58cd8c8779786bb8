"""Applies the journal to a monitor, in the batches that it was first counted in. Isolates what the engine fails on."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np
import polars as pl

from fairwatch.common.logs import log
from fairwatch.decode.batch import LINE, Fault
from fairwatch.decode.tally import Tally
from fairwatch.engine.backlog import Backlog
from fairwatch.engine.monitor import Monitor
from fairwatch.engine.summed import Summed
from fairwatch.store.entries import Entry, RowsEntry, receive
from fairwatch.store.journal import Journal, Stored

# A panic in polars is not an Exception.
FAILURES = (Exception, pl.exceptions.PanicException)
_SET_ASIDE = "fairwatch failed on these rows and set them aside. This is a bug; the daemon's log says where"


def catch_up(monitor: Monitor, journal: Journal, checkpoint: int) -> bool:
    """False if the engine failed. The monitor is then of no use, and the writer has mended the journal."""
    for together in _batches(journal.after(checkpoint)):
        try:
            _apply(together, monitor)
        except MemoryError:
            raise
        except FAILURES as error:
            if not journal.database.writer or not _isolate(together, journal, error):
                raise
            return False
    return True


def _batches(entries: Iterator[Stored]) -> Iterator[list[Stored]]:
    together: list[Stored] = []
    for stored in entries:
        if together and not (isinstance(stored.entry, RowsEntry) and stored.entry.continues):
            yield together
            together = []
        together.append(stored)
    if together:
        yield together


def _apply(together: list[Stored], monitor: Monitor) -> None:
    backlog = Backlog()
    for _, entry, frame in together:
        if not isinstance(entry, RowsEntry):
            entry.apply(monitor)
            continue
        receive(entry, frame, monitor, backlog)
        if frame is not None and entry.kind == "predictions":
            monitor.decoder.changes.follow(frame, {})
    backlog.count_in(monitor)


def _isolate(together: list[Stored], journal: Journal, error: BaseException) -> bool:
    """Rows of several requests are journalled anew, each request by itself. Returns whether anything could be done."""
    suspects = [item for item in together if item.frame is not None or not isinstance(item.entry, RowsEntry)]
    requests = [part for item in suspects for part in _requests(item)]
    for seq, entry, frame in suspects:
        if len(requests) > 1 and isinstance(entry, RowsEntry):
            journal.set_aside(seq, entry)
        else:
            log("entry set aside", logging.ERROR, error, model=journal.model, rows=0 if frame is None else frame.height)
            journal.set_aside(seq, _as_rejected(entry, frame))
    for seq, entry, frame in requests if len(requests) > 1 else ():
        journal.append(entry, frame, journal.newest_of(seq))
    return bool(suspects)


def _requests(stored: Stored) -> list[Stored]:
    seq, entry, frame = stored
    if frame is None or not isinstance(entry, RowsEntry):
        return []
    edges = accumulate([frame.height] if entry.senders is None else entry.senders.tolist(), initial=0)
    return [Stored(seq, RowsEntry(entry.kind, Tally()), frame[at:end]) for at, end in pairwise(edges) if end > at]


def _as_rejected(entry: Entry, frame: pl.DataFrame | None) -> RowsEntry:
    own, tally = entry if isinstance(entry, RowsEntry) else RowsEntry("predictions", Tally()), Tally()
    lines = np.ones(entry.rows if isinstance(entry, Summed) else 0, int) if frame is None else frame[LINE].to_numpy()
    tally.merge(own.tally)
    tally.note([Fault("internal_error", _SET_ASIDE, lines)] if len(lines) else [], own.kind, "batch")
    return replace(own, tally=tally)
