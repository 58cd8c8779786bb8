"""Small stable codes for the values of a column."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from fairwatch.common.arrays import Array
from fairwatch.common.persist import stored
from fairwatch.decode.values import categories

_LONGEST_NAME = 200
# Up to here, a loop costs less than one call into polars.
_FEW_ROWS = 1000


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
        if len(codes) - np.count_nonzero(codes) > column.null_count() and len(self.names) < self.capacity:
            fresh = column.filter(codes == 0).drop_nulls().unique(maintain_order=True)
            fresh = fresh.filter(fresh.str.len_bytes() <= _LONGEST_NAME)
            self.names += fresh.head(self.capacity - len(self.names)).to_list()
            codes = self._known(column)
        self.overflow_rows += len(codes) - int(np.count_nonzero(codes)) - column.null_count()
        return codes

    def _known(self, column: pl.Series) -> Array:
        if len(column) <= _FEW_ROWS:
            code_of = {name: code for code, name in enumerate(self.names, 1)}
            return np.array([code_of.get(value, 0) for value in column.to_list()], np.int16)
        places = column.cast(pl.Enum(self.names), strict=False).to_physical()
        return (places.cast(pl.Int16).fill_null(-1) if places.has_nulls() else places).to_numpy().astype(np.int16) + 1
