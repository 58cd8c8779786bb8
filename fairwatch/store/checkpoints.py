"""Saves a monitor, and brings it back from its checkpoint and the journal since."""

import json

from fairwatch.common import persist
from fairwatch.engine.monitor import Monitor
from fairwatch.ledger.runs import Run
from fairwatch.store.database import Database
from fairwatch.store.entries import apply
from fairwatch.store.files import map_columns, write_columns
from fairwatch.store.journal import Journal


def save_monitor(database: Database, monitor: Monitor) -> None:
    runs, journal = _runs(monitor), Journal(database, monitor.name)
    for run in runs:
        if run.name is None:
            run.name = write_columns(database.files, run.records)
            run.records = map_columns(database.files / run.name)
    row = (monitor.name, journal.last_seq(), json.dumps([run.name for run in runs]), persist.dumps(monitor))
    with database.transaction():
        database.sql.execute("INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?, ?)", row)
        journal.tidy((monitor.clock.now or 0) - monitor.model.keeps("rows"))


def load_monitor(database: Database, name: str) -> Monitor | None:
    with database.transaction():
        found = database.sql.execute("SELECT seq, state FROM checkpoints WHERE model = ?", (name,)).fetchone()
        if found is None:
            return None
        monitor: Monitor = persist.loads(found[1])
        for run in _runs(monitor):
            run.records = map_columns(database.files / str(run.name))
        for entry, frame in Journal(database, name).after(found[0]):
            apply(entry, frame, monitor)
    return monitor


def remove_unused_files(database: Database, monitors: list[Monitor]) -> None:
    used = {file for (file,) in database.sql.execute("SELECT file FROM journal")}
    used.update(
        file for (files,) in database.sql.execute("SELECT files FROM checkpoints") for file in json.loads(files)
    )
    used.update(run.name for monitor in monitors for run in _runs(monitor))
    for path in database.files.iterdir():
        if path.name not in used:
            path.unlink()
    database.sql.execute("PRAGMA incremental_vacuum").fetchall()


def _runs(monitor: Monitor) -> list[Run]:
    return [*monitor.joins.predictions.runs, *monitor.joins.early.runs]
