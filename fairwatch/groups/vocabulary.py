"""Small stable codes for the values of a column."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from fairwatch.common.arrays import Array
from fairwatch.common.persist import stored
from fairwatch.decode.values import categories

_LONGEST_NAME = 200


@stored
@dataclass
class Vocabulary:
    """Codes count from 1 in order of first appearance. 0 is a missing value, or one that found no room."""

    capacity: int
    names: list[str] = field(default_factory=list)
    overflow_rows: int = 0

    def codes(self, frame: pl.DataFrame, name: str | None) -> Array:
        if name is None or name not in frame:
            return np.zeros(frame.height, np.int16)
        column = frame[name] if frame[name].dtype == pl.String else categories(frame[name])
        codes = self._known(column)
        if codes.null_count() > column.null_count():
            fresh = column.filter(codes.is_null()).drop_nulls().unique(maintain_order=True)
            fresh = fresh.filter(fresh.str.len_bytes() <= _LONGEST_NAME)
            self.names += fresh.head(self.capacity - len(self.names)).to_list()
            codes = self._known(column)
            self.overflow_rows += codes.null_count() - column.null_count()
        return (codes.cast(pl.Int16) + 1).fill_null(0).to_numpy(writable=True)

    def _known(self, column: pl.Series) -> pl.Series:
        return column.cast(pl.Enum(self.names), strict=False).to_physical()
