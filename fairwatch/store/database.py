"""The state folder: its SQLite database, which is the one commit point, and its locks."""

import errno
import fcntl
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from fairwatch.common.errors import StateError
from fairwatch.store.schema import MIGRATIONS, migrate

DATABASE, FILES = "fairwatch.db", "files"
# Holds the number of the last commit, outside the database, so that a database that has gone back in time shows.
PROGRESS = "progress"
_RESERVE_BYTES = 256 << 20
_ADVICE = "Nothing was reset: restore a backup with `fairwatch restore`, or move the folder away to start afresh"
_WRITER_SETTINGS = """
PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY; PRAGMA journal_size_limit = 16777216;
"""


class Database:
    """One process writes; any other may read. A connection belongs to one thread at a time."""

    def __init__(self, folder: Path, writer: bool, any_age: bool = False) -> None:
        """The writer upgrades an older format. A reader refuses one, unless it takes `any_age`."""
        self.folder, self.files, self.writer = folder, folder / FILES, writer
        self.wants_sweep = True  # whether there may be files that nothing names any more
        with ExitStack() as held:
            try:
                if writer:
                    self._claim(held)
                elif not (folder / DATABASE).exists():
                    raise StateError(f"{folder}: there is no stored state; has `fairwatch run` used this config?")
                address = f"{(folder / DATABASE).absolute().as_uri()}?mode={'rw' if writer else 'ro'}"
                self.sql = sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False, timeout=30)
                held.callback(self.sql.close)
                self._prepare(any_age)
            except (OSError, sqlite3.OperationalError) as error:
                raise StateError(f"{folder}: cannot open the state: {error}") from None
            except sqlite3.DatabaseError as error:
                raise self.damaged(f"{DATABASE}: {error}") from None
            self._held = held.pop_all()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing for a writer. For a reader, one consistent view, whose files stay until it ends."""
        if self.sql.in_transaction:
            yield
            return
        with ExitStack() as held:
            if not self.writer:
                fcntl.flock(_opened(held, self.files, os.O_RDONLY), fcntl.LOCK_SH)
            self.sql.execute("BEGIN")
            try:
                yield
                commits = self.last_seq()
                self.sql.execute("COMMIT")
            finally:
                if self.sql.in_transaction:
                    self.wants_sweep = True
                    self.sql.execute("ROLLBACK")
        if self.writer:
            self._note_progress(commits)

    @contextmanager
    def without_readers(self) -> Iterator[bool]:
        """Whether no reader is in a transaction. If none is, none can begin until this ends."""
        with ExitStack() as held:
            yield _try_lock(_opened(held, self.files, os.O_RDONLY))

    def last_seq(self) -> int:
        return int(self.sql.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence").fetchone()[0])

    def require_room(self) -> None:
        """Rows are refused before the disk is quite full, since expiring old ones and sending alerts write too."""
        disk = shutil.disk_usage(self.folder)
        if disk.free < min(_RESERVE_BYTES, disk.total // 20):
            raise OSError(errno.ENOSPC, f"the disk has only {disk.free >> 20} MB free")

    def check(self) -> None:
        if (verdict := self.sql.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
            raise self.damaged(f"{DATABASE}: {verdict.splitlines()[-1]}")

    def damaged(self, cause: object) -> StateError:
        return StateError(f"{self.folder}: the state is damaged: {cause}. {_ADVICE}")

    def close(self) -> None:
        self._held.close()

    def _claim(self, held: ExitStack) -> None:
        claim_folder(self.folder, held)
        self._progress = _opened(held, self.folder / PROGRESS, os.O_RDWR | os.O_CREAT)
        path = self.folder / DATABASE
        if self._was_used() and not (path.exists() and path.stat().st_size):
            raise self.damaged(f"{DATABASE} is missing or empty")
        if not path.exists():
            path.touch(0o600)

    def _was_used(self) -> bool:
        return bool(os.fstat(self._progress).st_size) or any(self.files.iterdir())

    def _prepare(self, any_age: bool) -> None:
        version, known = self.sql.execute("PRAGMA user_version").fetchone()[0], len(MIGRATIONS)
        if version > known:
            raise StateError(
                f"{self.folder}: the state has format {version}, from a newer fairwatch; this one reads {known}"
            )
        if not self.writer:
            if version < known and not any_age:
                raise StateError(f"{self.folder}: the state has format {version}; `fairwatch run` will upgrade it")
            return
        if version:
            self.check()
            self._refuse_lost_commits()
        elif self._was_used():
            raise self.damaged(f"{DATABASE} has been emptied")
        self.sql.executescript(_WRITER_SETTINGS)
        if version < known:
            with self.transaction():
                migrate(self.sql, version)

    def _refuse_lost_commits(self) -> None:
        noted = os.pread(self._progress, 20, 0)
        if noted.isdigit() and (lost := int(noted) - self.last_seq()) > 0:
            raise self.damaged(
                f"{DATABASE} lacks its last {lost:,} commits, as when {DATABASE}-wal is deleted "
                f"(to go on without them, delete {self.folder / PROGRESS})"
            )

    def _note_progress(self, commits: int) -> None:
        # It is only a lower bound, so it needs no sync, and a failure must not fail the commit.
        with suppress(OSError):
            os.pwrite(self._progress, b"%020d" % commits, 0)


def claim_folder(folder: Path, held: ExitStack) -> None:
    """Makes a state folder, private to this user, and locks it. The lock ends with the process, however that ends."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if not _try_lock(_opened(held, folder / "lock", os.O_RDWR | os.O_CREAT)):
        raise StateError(f"{folder}: another fairwatch is using this state folder")
    (folder / FILES).mkdir(0o700, exist_ok=True)


def _opened(held: ExitStack, path: Path, flags: int) -> int:
    handle = os.open(path, flags, 0o600)
    held.callback(os.close, handle)
    return handle


def _try_lock(handle: int) -> bool:
    try:
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
