"""One batch while it is decoded: its columns as read, those made so far, and the rows found faulty."""

from collections.abc import Collection

import numpy as np
import polars as pl

from fairwatch.common.arrays import Array
from fairwatch.decode.batch import LINE, Batch, Fault
from fairwatch.decode.columns import literal, loose
from fairwatch.decode.numerals import DecimalMark
from fairwatch.decode.values import as_text, categories


class Sheet:
    def __init__(self, raw: Batch, named: Collection[str]) -> None:
        """`named` are the columns that the config names."""
        self.lines = raw.frame[LINE]
        self.faults = list(raw.faults)
        self.columns: dict[str, pl.Series] = {LINE: self.lines}
        self.rejected = np.zeros(len(self.lines), bool)
        self.mark: DecimalMark | None = None
        self.raw: dict[str, pl.Series] = {}
        for column in raw.frame.get_columns():
            name = column.name
            if name != LINE and column.null_count() < len(self.rejected):
                column = column if name == literal(name) else column.alias(literal(name))
                key = loose(column.name)
                self.raw[key] = self._merged(self.raw[key], column, named) if key in self.raw else column

    def get(self, name: str | None) -> pl.Series | None:
        return self.raw.get(loose(name)) if name else None

    def lacks(self, name: str) -> Array:
        column = self.columns.get(name)
        if column is not None and column.has_nulls():
            return column.is_null().to_numpy()
        return np.full(len(self.rejected), column is None)

    def flag(
        self, rows: pl.Series | Array | None, reason: str, message: str, rejects: bool, show: pl.Series | None = None
    ) -> None:
        """`rows` is a mask. A row is rejected once, for the first reason found."""
        if rows is None or not rows.any():
            return
        places = np.flatnonzero((rows.to_numpy() if isinstance(rows, pl.Series) else rows) & ~self.rejected)
        if len(places):
            example = None if show is None else str(as_text(show.slice(places[0], 1))[0])[:40]
            self.faults.append(Fault(reason, message, self.lines.to_numpy()[places], rejects, example))
            self.rejected[places] = rejects

    def finish(self) -> Batch:
        frame = pl.DataFrame([column.alias(name) for name, column in self.columns.items()])
        return Batch(frame.filter(~self.rejected) if self.rejected.any() else frame, self.faults)

    def _merged(self, one: pl.Series, other: pl.Series, named: Collection[str]) -> pl.Series:
        """`Score` and `score` are one column, as when a log changed its spelling part-way."""
        one, other = (other, one) if other.name in named else (one, other)
        merged = as_text(one).fill_null(as_text(other))
        if one.name in named:
            return merged
        differ = (categories(one) != categories(other)).fill_null(False)
        names = " and ".join(sorted([repr(one.name[:60]), repr(other.name[:60])]))
        message = f"the columns {names} differ only in case or spacing, and disagree; the value counts as missing"
        self.flag(differ, "conflicting_columns", message, False)
        return merged.set(differ, None)
