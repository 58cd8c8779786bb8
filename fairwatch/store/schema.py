"""The stored format and its migrations."""

import sqlite3
from collections.abc import Callable

_TABLES = (
    # `entry` says what to do, and the rows are in `rows` or in `file`. Blobs come last, so that scans skip them.
    """CREATE TABLE journal (
        seq INTEGER PRIMARY KEY AUTOINCREMENT, model TEXT NOT NULL, kind TEXT NOT NULL, newest INTEGER,
        height INTEGER NOT NULL, size INTEGER NOT NULL, file TEXT, checksum INTEGER, entry BLOB, rows BLOB
    )""",
    "CREATE INDEX journal_by_model ON journal (model, seq)",
    "CREATE TABLE checkpoints (model TEXT PRIMARY KEY, seq INTEGER NOT NULL, files TEXT NOT NULL, state BLOB NOT NULL)",
    """CREATE TABLE documents (
        model TEXT NOT NULL, kind TEXT NOT NULL, key TEXT NOT NULL, time INTEGER NOT NULL, checksum INTEGER NOT NULL,
        body BLOB NOT NULL, PRIMARY KEY (model, kind, key)
    )""",
)


def _create(sql: sqlite3.Connection) -> None:
    for statement in _TABLES:
        sql.execute(statement)


# Step n turns format n into n + 1; format 0 is an empty database. A stored class may gain a field that has a default
# without a step. Any other change to a table or a stored class needs one.
MIGRATIONS: list[Callable[[sqlite3.Connection], None]] = [_create]


def migrate(sql: sqlite3.Connection, version: int) -> None:
    """Call within a transaction, so that a failed upgrade leaves the old format whole."""
    for step in MIGRATIONS[version:]:
        step(sql)
    sql.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
