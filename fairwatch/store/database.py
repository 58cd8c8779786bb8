"""The state folder: its SQLite database, which is the one commit point, and its lock."""

import fcntl
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from fairwatch.common.errors import StateError

FORMAT_VERSION = 1
_SCHEMA = f"""
BEGIN;
CREATE TABLE journal (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, model TEXT NOT NULL, kind TEXT NOT NULL, entry BLOB,
    newest INTEGER, rows BLOB, file TEXT
);
CREATE INDEX journal_by_model ON journal (model, seq);
CREATE TABLE checkpoints (model TEXT PRIMARY KEY, seq INTEGER NOT NULL, files TEXT NOT NULL, state BLOB NOT NULL);
CREATE TABLE documents (
    model TEXT NOT NULL, kind TEXT NOT NULL, key TEXT NOT NULL, time INTEGER NOT NULL, body TEXT NOT NULL,
    PRIMARY KEY (model, kind, key)
);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class Database:
    """One process writes; any other may read. A connection belongs to one thread at a time."""

    def __init__(self, folder: Path, writer: bool) -> None:
        self.folder, self.files = folder, folder / "files"
        self._lock: IO[bytes] | None = None
        path = folder / "fairwatch.db"
        try:
            if writer:
                self._claim(path)
            elif not path.exists():
                raise StateError(f"{folder}: there is no stored state; has `fairwatch run` used this config?")
            address = f"{path.absolute().as_uri()}?mode={'rw' if writer else 'ro'}"
            self.sql = sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False, timeout=30)
            version = self.sql.execute("PRAGMA user_version").fetchone()[0]
            if version > FORMAT_VERSION:
                raise StateError(
                    f"{folder}: the state has format {version}, from a newer fairwatch; this one reads {FORMAT_VERSION}"
                )
            if writer:
                self.sql.executescript(
                    "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                )
                if not version:
                    self.sql.executescript(_SCHEMA)
        except (OSError, sqlite3.Error) as error:
            raise StateError(f"{folder}: cannot open the state: {error}") from None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing for a writer, and one consistent view for a reader."""
        self.sql.execute("BEGIN")
        try:
            yield
            self.sql.execute("COMMIT")
        finally:
            if self.sql.in_transaction:
                self.sql.execute("ROLLBACK")

    def close(self) -> None:
        self.sql.close()
        if self._lock:
            self._lock.close()

    def _claim(self, path: Path) -> None:
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        self.files.mkdir(0o700, exist_ok=True)
        (self.folder / "lock").touch(0o600)
        self._lock = (self.folder / "lock").open("ab")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._lock.close()
            raise StateError(f"{self.folder}: another fairwatch is using this state folder") from None
        path.touch(0o600)
