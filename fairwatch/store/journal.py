"""Everything a model was given, in order. Its rows stay after a checkpoint, until they expire."""

from collections.abc import Iterator
from typing import get_args

import polars as pl

from fairwatch.common import persist
from fairwatch.config.sources import Kind
from fairwatch.decode.batch import stack
from fairwatch.store.database import Database
from fairwatch.store.entries import Entry, RowsEntry
from fairwatch.store.files import write_new

# Smaller frames go into the database, where a commit costs one sync instead of three.
_OWN_FILE_ROWS = 5000


class Journal:
    def __init__(self, database: Database, model: str) -> None:
        self.database, self.model = database, model

    def append(self, entry: Entry, frame: pl.DataFrame | None = None, newest: int | None = None) -> None:
        """Call within a transaction. `newest` is the event time from which the rows' retention counts."""
        rows = file = None
        if frame is not None and frame.height >= _OWN_FILE_ROWS:
            file = self._write(frame)
        elif frame is not None and frame.height:
            rows = frame.write_ipc(None, compression="lz4" if frame.height > 100 else "uncompressed").getvalue()
        kind = entry.kind if isinstance(entry, RowsEntry) else "operation"
        self.database.sql.execute(
            "INSERT INTO journal (model, kind, entry, newest, rows, file) VALUES (?, ?, ?, ?, ?, ?)",
            (self.model, kind, persist.dumps(entry), newest, rows, file),
        )

    def last_seq(self) -> int:
        return int(self.database.sql.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence").fetchone()[0])

    def after(self, seq: int) -> Iterator[tuple[Entry, pl.DataFrame | None]]:
        query = "SELECT entry, rows, file FROM journal WHERE model = ? AND seq > ? ORDER BY seq"
        for entry, rows, file in self.database.sql.execute(query, (self.model, seq)):
            yield persist.loads(entry), self._read(rows, file)

    def frames(self, kind: Kind | None = None) -> Iterator[tuple[Kind, pl.DataFrame]]:
        """The decoded rows that have not expired, oldest first."""
        query = "SELECT kind, rows, file FROM journal WHERE model = ? AND kind = coalesce(?, kind) ORDER BY seq"
        for own_kind, rows, file in self.database.sql.execute(query, (self.model, kind)):
            if (frame := self._read(rows, file)) is not None:
                yield own_kind, frame

    def tidy(self, expiry: int) -> None:
        """Call within the transaction of a checkpoint: gathers small frames into files, and drops what has expired."""
        sql = self.database.sql
        sql.execute(
            "DELETE FROM journal WHERE model = ? AND (newest < ? OR (rows IS NULL AND file IS NULL))",
            (self.model, expiry),
        )
        for kind in get_args(Kind):
            mine = "FROM journal WHERE model = ? AND kind = ? AND rows IS NOT NULL"
            small = sql.execute(f"SELECT seq, newest, rows {mine} ORDER BY seq", (self.model, kind)).fetchall()
            if len(small) > 1:
                file = self._write(stack([pl.read_ipc(rows) for _, _, rows in small]).rechunk())
                sql.execute(f"DELETE {mine}", (self.model, kind))
                row = (small[-1][0], self.model, kind, max(newest for _, newest, _ in small), file)
                sql.execute("INSERT INTO journal (seq, model, kind, newest, file) VALUES (?, ?, ?, ?, ?)", row)

    def _write(self, frame: pl.DataFrame) -> str:
        return write_new(
            self.database.files, ".arrow", lambda file: file.write(frame.write_ipc(None, compression="lz4").getbuffer())
        )

    def _read(self, rows: bytes | None, file: str | None) -> pl.DataFrame | None:
        data = (self.database.files / file).read_bytes() if file else rows
        return None if data is None else pl.read_ipc(data)
