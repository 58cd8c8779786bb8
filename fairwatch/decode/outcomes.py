"""Labels and decisions as 0 or 1."""

from dataclasses import dataclass, field

import polars as pl

from fairwatch.common.persist import stored
from fairwatch.decode.values import as_text, outcome_key

_COMPLEMENT = {"1": "0", "0": "1"}
_MAX_TRACKED = 100


@stored
@dataclass
class TwoValues:
    """Reads a two-valued column. A third value is never taken as negative.

    Unless it is stated, the negative value is the other of 0 and 1, or else the commonest that is not positive.
    """

    positive: str
    negative: str | None
    rest_is_negative: bool = False
    counts: dict[str, int] = field(default_factory=dict)

    def read(self, column: pl.Series) -> tuple[pl.Series, pl.Series | None]:
        """1.0, 0.0 or null, and which rows held a stray value, if any did."""
        if not (column.dtype.is_integer() or column.dtype.is_float()):
            column = as_text(column)
        keys = {value: outcome_key(str(value)) for value in column.unique().drop_nulls()}
        positive = outcome_key(self.positive) or self.positive
        negative = outcome_key(self.negative) if self.negative else _COMPLEMENT.get(positive)
        if negative is None and not self.rest_is_negative:
            negative = self._commonest(column, keys, positive)
        meaning = {
            value: float(key == positive)
            for value, key in keys.items()
            if key is not None and (key in (positive, negative) or self.rest_is_negative)
        }
        strays = [value for value, key in keys.items() if key is not None and value not in meaning]
        if column.dtype.is_numeric() and len(meaning) == len(keys) and all(v == m for v, m in meaning.items()):
            return column.cast(pl.Float64), None
        read = column.replace_strict(meaning, default=None, return_dtype=pl.Float64) if meaning else None
        read = column.clear(len(column)).cast(pl.Float64) if read is None else read
        return read, column.is_in(strays).fill_null(False) if strays else None

    def _commonest(self, column: pl.Series, keys: dict[object, str | None], positive: str) -> str | None:
        for value, count in column.alias("value").drop_nulls().value_counts(sort=True).head(_MAX_TRACKED).iter_rows():
            key = keys.get(value)
            if key not in (None, positive) and (key in self.counts or len(self.counts) < _MAX_TRACKED):
                self.counts[key] = self.counts.get(key, 0) + count
        return max(self.counts, key=lambda key: self.counts[key], default=None)
