"""The state folder as a whole: which files count, whether they are sound, and removing what does not count."""

import json
from collections.abc import Iterable

from fairwatch.common.errors import StateError
from fairwatch.engine.monitor import Monitor
from fairwatch.store.database import Database
from fairwatch.store.documents import Documents
from fairwatch.store.files import sync, verify
from fairwatch.store.journal import Journal


def named_files(database: Database) -> set[str]:
    names = {file for (file,) in database.sql.execute("SELECT file FROM journal WHERE file IS NOT NULL")}
    for (files,) in database.sql.execute("SELECT files FROM checkpoints"):
        names.update(json.loads(files))
    return names


def check_files(database: Database) -> None:
    """Runs are mapped, so they are checked now. Files of rows are checked whenever they are read."""
    for name in named_files(database):
        if name.endswith(".run"):
            verify(database.files / name)
    for name, size in database.sql.execute("SELECT file, size FROM journal WHERE file IS NOT NULL"):
        path = database.files / name
        if not path.exists() or path.stat().st_size != size:
            raise StateError(f"{name} is missing or cut short")


def remove_model(database: Database, name: str) -> None:
    with database.transaction():
        for table in ("journal", "checkpoints", "documents"):
            database.sql.execute(
                f"DELETE FROM {table} WHERE model IN (?, ?)", (name, Journal(database, name).outbox.model)
            )
        ask_for_scrub(database)


def ask_for_scrub(database: Database) -> None:
    """The next sweep will also clear deleted data out of the database's files, even if a crash comes first."""
    _chores(database).put("scrub", True)
    database.wants_sweep = True


def sweep(database: Database, monitors: Iterable[Monitor]) -> bool:
    """Removes the files that nothing names. Returns False, having done nothing, while a reader may need them."""
    with database.without_readers() as alone:
        if not alone:
            return False
        used = named_files(database) | {run.name for monitor in monitors for run in monitor.joins.runs}
        for path in database.files.iterdir():
            if path.name not in used:
                path.unlink()
        if _chores(database).get("scrub"):
            sync(database.files)
            database.sql.execute("VACUUM")
            if database.sql.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                return False
            _chores(database).delete("scrub")
        database.sql.executescript("PRAGMA incremental_vacuum")
        database.wants_sweep = False
        return True


def _chores(database: Database) -> Documents:
    return Documents(database, "", "chores")
