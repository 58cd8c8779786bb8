"""Everything a model was given, in order. Its rows stay after a checkpoint, until they expire or are erased."""

import zlib
from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple, get_args

import polars as pl

from fairwatch.common import persist
from fairwatch.common.errors import StateError
from fairwatch.config.sources import Kind
from fairwatch.decode.batch import ID, stack
from fairwatch.store.database import Database
from fairwatch.store.documents import Documents
from fairwatch.store.entries import Entry, RowsEntry
from fairwatch.store.files import read_checked, write_new
from fairwatch.store.meanings import Eras

# Smaller frames go into the database, where a commit costs one sync instead of three.
_OWN_FILE_ROWS = 5000
# Neighbours are gathered into one file until it is this large.
_SEGMENT_BYTES = 1 << 20
_FRAME = "file, checksum, rows"
_ROWS = "height = ?, size = ?, file = ?, checksum = ?, rows = ?"


class Stored(NamedTuple):
    seq: int
    entry: Entry
    frame: pl.DataFrame | None


class Journal:
    def __init__(self, database: Database, model: str) -> None:
        self.database, self.model = database, model

    @property
    def eras(self) -> Eras:
        return Eras(Documents(self.database, self.model, "meanings"))

    @property
    def outbox(self) -> "Journal":
        """Where a replica's rows wait. No model's name has a slash."""
        return Journal(self.database, f"{self.model}/outbox")

    def append(self, entry: Entry, frame: pl.DataFrame | None = None, newest: int | None = None) -> int:
        """Call within a transaction. `newest` is the event time from which the rows' retention counts."""
        kind = entry.kind if isinstance(entry, RowsEntry) else "operation"
        cursor = self.database.sql.execute(
            f"INSERT INTO journal (model, kind, entry, newest, height, size, {_FRAME}) VALUES (?,?,?,?,?,?,?,?,?)",
            (self.model, kind, persist.dumps(entry), newest, *self._packed(frame)),
        )
        return cursor.lastrowid or 0

    def after(self, seq: int) -> Iterator[Stored]:
        for own, kind, entry, *frame in self._select(f"seq, kind, entry, {_FRAME}", "seq > ?", seq):
            yield Stored(own, persist.loads(entry), None if kind == "set aside" else self._read(*frame))

    def frames(self, kind: Kind | None = None) -> Iterator[tuple[Kind, pl.DataFrame]]:
        """The decoded rows that have not expired, oldest first."""
        eras, wanted = self.eras, "kind = coalesce(?, kind) AND kind != 'set aside'"
        for seq, own_kind, *stored in self._select(f"seq, kind, {_FRAME}", wanted, kind):
            frame = self._read(*stored)
            if frame is not None and (frame := eras.usable(seq, own_kind, frame)) is not None:
                yield own_kind, frame

    def set_aside(self, seq: int, instead: RowsEntry) -> None:
        """The entry is never applied again. Its rows stay until they expire, unread."""
        query = "UPDATE journal SET kind = 'set aside', entry = ? WHERE seq = ?"
        self.database.sql.execute(query, (persist.dumps(instead), seq))

    def is_set_aside(self, seq: int) -> bool:
        return bool(next(self._select("kind = 'set aside'", "seq = ?", seq))[0])

    def withdraw(self, seq: int) -> None:
        self.database.sql.execute("DELETE FROM journal WHERE seq = ?", (seq,))

    def withdraw_until(self, seq: int) -> None:
        self.database.sql.execute("DELETE FROM journal WHERE model = ? AND seq <= ?", (self.model, seq))

    def newest_of(self, seq: int) -> int:
        return int(next(self._select("newest", "seq = ?", seq))[0])

    def size_of(self, seq: int) -> int:
        return int(next(self._select("size", "seq = ?", seq))[0])

    def total(self, what: str, kind: Kind | None = None) -> int:
        """Of `height`, in rows, or of `size`, in bytes."""
        return int(next(self._select(f"total({what})", "kind = coalesce(?, kind)", kind))[0])

    def erase(self, ids: pl.Series, after: int, until: int, entries: int) -> tuple[int, int]:
        """Removes the ids' rows from the next few entries. Returns the last entry looked at, and the rows removed."""
        seqs = self.database.sql.execute(
            "SELECT seq FROM journal WHERE model = ? AND seq > ? AND seq <= ? ORDER BY seq LIMIT ?",
            (self.model, after, until, entries),
        ).fetchall()
        removed, wanted = 0, ids.implode()
        for (seq,) in seqs:
            frame = self._frame(seq)
            if frame is not None and ID in frame and (hit := frame[ID].is_in(wanted).fill_null(False)).any():
                self._replace_rows(seq, _without(frame, hit))
                removed += int(hit.sum())
        return seqs[-1][0] if len(seqs) == entries else until, removed

    def tidy(self, clock: int, expiry: int, period: int) -> None:
        """Call within a checkpoint's transaction. Drops what has expired, and gathers small frames of one `period`."""
        sql = self.database.sql
        # A row dated years ahead must not keep its neighbours.
        sql.execute("UPDATE journal SET newest = ?1 WHERE model = ?2 AND newest > ?1", (clock, self.model))
        sql.execute("DELETE FROM journal WHERE model = ? AND (newest < ? OR height = 0)", (self.model, expiry))
        eras = self.eras
        for kind in get_args(Kind):
            entries = list(self._select("seq, newest, size, file", "kind = ?", kind))
            alike = groupby(entries, lambda row: (row[2] < _SEGMENT_BYTES, row[1] // period, eras.index(row[0])))
            for (small, *_), neighbours in alike:
                if small:
                    self._gather(list(neighbours))

    def shrink_to(self, size: int) -> bool:
        """Drops the oldest rows. Call within a checkpoint's transaction; returns whether any went."""
        excess = needed = self.total("size") - size
        for seq, own in list(self._select("seq, size", "?", excess > 0)):
            if needed > 0:
                self.withdraw(seq)
                needed -= own
        return excess > 0

    def _gather(self, neighbours: list[Any]) -> None:
        """A file is rewritten only with at least as much again, so a row is rewritten a few times at most."""
        tail: list[Any] = []
        size = 0
        for row in reversed(neighbours):
            if tail and (size > 4 * _SEGMENT_BYTES or (row[3] and row[2] > 2 * size)):
                self._merge(tail)
                tail, size = [], 0
            tail.insert(0, row)
            size += row[2]
        self._merge(tail)

    def _merge(self, entries: list[Any]) -> None:
        if len(entries) < 2:
            return
        seqs = [row[0] for row in entries]
        frames = [frame for frame in map(self._frame, seqs) if frame is not None]
        self._replace_rows(seqs[-1], stack(frames).rechunk(), own_file=True)
        newest = max(row[1] for row in entries)
        self.database.sql.execute("UPDATE journal SET newest = ? WHERE seq = ?", (newest, seqs[-1]))
        self.database.sql.executemany("DELETE FROM journal WHERE seq = ?", [(seq,) for seq in seqs[:-1]])

    def _select(self, columns: str, condition: str, value: object) -> Iterator[Any]:
        query = f"SELECT {columns} FROM journal WHERE model = ? AND {condition} ORDER BY seq"
        return self.database.sql.execute(query, (self.model, value))

    def _frame(self, seq: int) -> pl.DataFrame | None:
        return self._read(*next(self._select(_FRAME, "seq = ?", seq)))

    def _replace_rows(self, seq: int, frame: pl.DataFrame, own_file: bool = False) -> None:
        self.database.sql.execute(f"UPDATE journal SET {_ROWS} WHERE seq = ?", (*self._packed(frame, own_file), seq))

    def _packed(self, frame: pl.DataFrame | None, own_file: bool = False) -> tuple[Any, ...]:
        """The height, size, file, checksum and rows columns."""
        if frame is None or not frame.height:
            return 0, 0, None, None, None
        if own_file or frame.height >= _OWN_FILE_ROWS:
            data = frame.write_ipc(None, compression="lz4").getvalue()
            return frame.height, len(data), write_new(self.database.files, ".arrow", [data]), None, None
        # For a few rows, Arrow's stream format is written in a tenth of the time.
        data = frame.write_ipc_stream(None, compression="lz4" if frame.height > 200 else "uncompressed").getvalue()
        return frame.height, len(data), None, zlib.crc32(data), data

    def _read(self, file: str | None, checksum: int | None, rows: bytes | None) -> pl.DataFrame | None:
        if rows is not None and zlib.crc32(rows) != checksum:
            raise StateError("rows in the journal do not match their checksum")
        if file:
            return pl.read_ipc(read_checked(self.database.files / file))
        return None if rows is None else pl.read_ipc_stream(rows)


def _without(frame: pl.DataFrame, unwanted: pl.Series) -> pl.DataFrame:
    """A filtered text column still holds the bytes of the rows that went, so each is built anew."""
    kept = frame.filter(~unwanted)
    texts = (column for column in kept if column.dtype == pl.String)
    return kept.with_columns(pl.Series(column.name, column.to_list(), pl.String) for column in texts)
