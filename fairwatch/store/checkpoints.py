"""Saves a monitor, and brings it back from its checkpoint and the journal since."""

import json

from fairwatch.common import persist
from fairwatch.common.errors import StateError
from fairwatch.engine.monitor import Monitor
from fairwatch.store.database import Database
from fairwatch.store.files import map_columns, release_pages, write_columns
from fairwatch.store.journal import Journal
from fairwatch.store.recovery import catch_up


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


def load_monitor(database: Database, name: str) -> Monitor | None:
    journal = Journal(database, name)
    with database.transaction():
        while found := database.sql.execute("SELECT seq, state FROM checkpoints WHERE model = ?", (name,)).fetchone():
            monitor: Monitor = persist.loads(found[1])
            for run in monitor.joins.runs:
                run.records = map_columns(database.files / str(run.name))
            if catch_up(monitor, journal, found[0]):
                return monitor
        if any(journal.frames()):
            raise StateError(f"the checkpoint of {name!r} is missing")
    return None


def stored_models(database: Database) -> list[str]:
    return [name for (name,) in database.sql.execute("SELECT model FROM checkpoints")]
