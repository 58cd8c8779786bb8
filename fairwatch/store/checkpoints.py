"""Saves a monitor, and brings it back from its checkpoint and the journal since."""

import json
import logging

import numpy as np
import polars as pl

from fairwatch.common import persist
from fairwatch.common.errors import StateError
from fairwatch.common.logs import log
from fairwatch.decode.batch import LINE, Fault
from fairwatch.decode.tally import Tally
from fairwatch.engine.monitor import Monitor
from fairwatch.engine.summed import Summed
from fairwatch.store.database import Database
from fairwatch.store.entries import Entry, RowsEntry, apply
from fairwatch.store.files import map_columns, release_pages, write_columns
from fairwatch.store.journal import Journal

# A panic in polars is not an Exception.
FAILURES = (Exception, pl.exceptions.PanicException)


def save_monitor(database: Database, monitor: Monitor) -> None:
    database.wants_sweep = True
    write_runs(database, monitor)
    files = json.dumps([run.name for run in monitor.joins.runs])
    with database.transaction():
        row = (monitor.name, database.last_seq(), files, persist.dumps(monitor))
        database.sql.execute("INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?, ?)", row)


def write_runs(database: Database, monitor: Monitor) -> None:
    """Moves the monitor's join records out of memory."""
    for run in monitor.joins.runs:
        if run.name is None:
            name = write_columns(database.files, run.records)
            run.name, run.records = name, map_columns(database.files / name)
        release_pages(run.records)


def load_monitor(database: Database, name: str, set_aside: set[int] | None = None) -> Monitor | None:
    """The writer sets aside any entry on which the engine fails, and adds its number to `set_aside`."""
    journal = Journal(database, name)
    with database.transaction():
        while found := database.sql.execute("SELECT seq, state FROM checkpoints WHERE model = ?", (name,)).fetchone():
            monitor: Monitor = persist.loads(found[1])
            for run in monitor.joins.runs:
                run.records = map_columns(database.files / str(run.name))
            failed = _catch_up(monitor, journal, found[0])
            if failed is None:
                return monitor
            if set_aside is not None:
                set_aside.add(failed)
        if any(journal.frames()):
            raise StateError(f"the checkpoint of {name!r} is missing")
    return None


def stored_models(database: Database) -> list[str]:
    return [name for (name,) in database.sql.execute("SELECT model FROM checkpoints")]


def failure_of(frame: pl.DataFrame) -> Fault:
    message = "fairwatch failed on this batch and set it aside. This is a bug; the daemon's log says where"
    return Fault("internal_error", message, np.asarray(frame[LINE]))


def _catch_up(monitor: Monitor, journal: Journal, checkpoint: int) -> int | None:
    """Returns the entry that failed, if one did. The monitor is then half updated, and of no use."""
    for seq, entry, frame in journal.after(checkpoint):
        try:
            apply(entry, frame, monitor)
        except MemoryError:
            raise
        except FAILURES as error:
            if not journal.database.writer or (frame is None and isinstance(entry, RowsEntry)):
                raise
            log("entry set aside", logging.ERROR, error, model=monitor.name, rows=0 if frame is None else frame.height)
            journal.set_aside(seq, _as_rejected(entry, frame))
            return seq
    return None


def _as_rejected(entry: Entry, frame: pl.DataFrame | None) -> RowsEntry:
    if isinstance(entry, Summed):
        return _as_rejected(RowsEntry("predictions", Tally()), pl.DataFrame({LINE: np.ones(entry.rows, np.int64)}))
    if frame is None or not isinstance(entry, RowsEntry):
        return RowsEntry("predictions", Tally())
    tally = Tally()
    tally.merge(entry.tally)
    tally.note([failure_of(frame)], entry.kind, "batch")
    return RowsEntry(entry.kind, tally, entry.learned)
