"""Notices a column that appears or vanishes part-way through a log, however the log is cut into batches."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from fairwatch.common.arrays import Array
from fairwatch.common.persist import stored
from fairwatch.decode.batch import ARRIVAL, LABEL, LINE, Fault

_LEAST_ROWS = 200
# A gap counts once the column, at its usual rate, would have had this many values in it.
_MISSED_VALUES = 50
_NONE = np.arange(0)


@stored
@dataclass
class Presence:
    """Where one column has had values. Places count rows from the start of the stream."""

    first: int = -1
    last: int = -1
    values: int = 0

    def follow(self, column: pl.Series | None, start: int, rows: int) -> tuple[Array, Array]:
        """Which of the next rows show that the column has appeared, and which that it has vanished."""
        full = column is not None and not column.has_nulls()
        if full and (self.values >= _MISSED_VALUES or max(self.first, start * (not self.values)) < _LEAST_ROWS):
            self.first = self.first if self.values else start
            self.last, self.values = start + rows - 1, self.values + rows
            return _NONE, _NONE
        filled = np.zeros(rows, bool) if column is None else column.is_not_null().to_numpy()
        places = np.arange(start, start + rows)
        if not self.values and filled.any():
            self.first = start + int(filled.argmax())
        values = self.values + np.cumsum(filled)
        last = np.maximum.accumulate(np.where(filled, places, self.last))
        self.last, self.values = int(last[-1]), int(values[-1])
        long_gap = np.maximum(_MISSED_VALUES * (last - self.first + 1) / np.maximum(values, 1), _LEAST_ROWS)
        appeared = filled & (values == _MISSED_VALUES) & (self.first >= long_gap)
        return np.flatnonzero(appeared), np.flatnonzero((values >= _MISSED_VALUES) & (places - last >= long_gap))


@stored
@dataclass
class ColumnChanges:
    presence: dict[str, Presence] = field(default_factory=dict)
    rows: int = 0

    def follow(self, frame: pl.DataFrame, roles: dict[str, str]) -> list[Fault]:
        """Labels are left out: the newest rows of a log often have none yet."""
        if not frame.height:
            return []
        columns = {column.name: column for column in frame.get_columns()}
        for key in columns:
            if key not in self.presence and key not in (LINE, LABEL, ARRIVAL):
                self.presence[key] = Presence()
        faults = []
        for key, presence in self.presence.items():
            appeared, vanished = presence.follow(columns.get(key), self.rows, frame.height)
            name = roles.get(key[1:], key) if key.startswith("@") else key
            for places, reason, message in (
                (appeared, "column_appeared", "began to have values shortly before this row; earlier rows lack it"),
                (vanished, "column_vanished", "used to have values, and has had none for many rows"),
            ):
                if len(places):
                    faults.append(Fault(reason, f"{name!r} {message}", frame[LINE].to_numpy()[places], False))
        self.rows += frame.height
        return faults
