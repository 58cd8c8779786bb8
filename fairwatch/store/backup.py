"""A consistent copy of a state folder, while its daemon runs. A backup is itself a state folder."""

import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path

from fairwatch.common import persist
from fairwatch.common.errors import StateError
from fairwatch.store.database import DATABASE, FILES, PROGRESS, Database, claim_folder
from fairwatch.store.files import blocks, sync, verify, write_whole
from fairwatch.store.housekeeping import named_files


def copy_state(source: Path, target: Path) -> int:
    """Checks all that it copies, and returns the size in bytes. The database appears last, so a cut copy has none."""
    with ExitStack() as held:
        database = held.enter_context(closing(Database(source, writer=False, any_age=True)))
        try:
            if target.is_dir() and any((target / name).exists() for name in (DATABASE, FILES, PROGRESS)):
                raise StateError(f"{target} already holds fairwatch state; move it away, or name a new folder")
            claim_folder(target, held)
            with database.transaction():
                _copy(database, target)
        except (OSError, sqlite3.Error) as error:
            raise StateError(f"cannot copy {source} to {target}: {error}") from None
    return sum(path.stat().st_size for path in (target / DATABASE, *(target / FILES).iterdir()))


def _copy(database: Database, target: Path) -> None:
    database.check()
    try:
        for (state,) in database.sql.execute("SELECT state FROM checkpoints"):
            persist.check(state)
        for name in named_files(database):
            write_whole(target / FILES / name, blocks(database.files / name))
            verify(target / FILES / name)
    except StateError as error:
        raise database.damaged(error) from None
    sync(target / FILES)
    unfinished = target / f"{DATABASE}.part"
    unfinished.touch(0o600)
    with closing(sqlite3.connect(unfinished)) as copy:
        database.sql.backup(copy)
        # In WAL mode it could not be read from read-only storage.
        copy.execute("PRAGMA journal_mode = DELETE")
    sync(unfinished)
    unfinished.rename(target / DATABASE)
    sync(target)
