"""The log's other columns: whether each holds numbers or text."""

from dataclasses import dataclass

import polars as pl

from fairwatch.common.persist import stored
from fairwatch.decode.columns import ColumnType
from fairwatch.decode.numerals import DecimalMark, numbers

_DECIDING_VALUES = 200


@stored
@dataclass
class FeatureType:
    """Decided by a feature's first values, so that a stray first one does not settle it."""

    numeric: int = 0
    wordy: int = 0

    def after(self, column: pl.Series, mark: DecimalMark | None) -> ColumnType | None:
        """None until the feature has had a value."""
        if (room := _DECIDING_VALUES - self.numeric - self.wordy) > 0:
            values, unreadable = numbers(column, mark)
            if unreadable is None:
                self.numeric += min(values.count(), room)
            else:
                wordy = unreadable.filter(unreadable | values.is_not_null()).head(room)
                self.wordy += int(wordy.sum())
                self.numeric += len(wordy) - int(wordy.sum())
        return "text" if 4 * self.wordy > self.numeric else "number" if self.numeric else None
