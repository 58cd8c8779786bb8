"""A log's features as two matrices, which is how sampled rows keep them."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from fairwatch.common.arrays import Array
from fairwatch.common.persist import stored
from fairwatch.common.records import Records
from fairwatch.groups.vocabulary import Vocabulary

NUMBERS = "numbers"  # float32 [rows, numeric features], NaN where missing
LEVELS = "levels"  # int16 [rows, categorical features]: a code from 1, MISSING or UNLISTED
MISSING, UNLISTED = 0, -1
MAX_FEATURES, MAX_LEVELS = 500, 200


@stored
@dataclass
class Features:
    """Columns are only ever added, so older matrices need padding and nothing else."""

    numeric: list[str] = field(default_factory=list)
    categorical: dict[str, Vocabulary] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.numeric) + len(self.categorical)

    def learn(self, frame: pl.DataFrame, names: list[str]) -> bool:
        """Returns whether any was new."""
        listed = {*self.numeric, *self.categorical}
        fresh = [name for name in names if name not in listed][: MAX_FEATURES - len(self)]
        for name in fresh:
            if frame[name].dtype.is_numeric():
                self.numeric.append(name)
            else:
                self.categorical[name] = Vocabulary(MAX_LEVELS)
        return bool(fresh)

    def read(self, frame: pl.DataFrame, rows: Array) -> Records:
        numbers = np.full((len(rows), len(self.numeric)), np.nan, np.float32)
        levels = np.zeros((len(rows), len(self.categorical)), np.int16)
        columns = frame.to_dict()
        for index, name in enumerate(self.numeric):
            if name in columns and columns[name].dtype.is_numeric():
                with np.errstate(over="ignore"):
                    numbers[:, index] = columns[name].to_numpy()[rows]
        for index, (name, vocabulary) in enumerate(self.categorical.items()):
            if name in columns:
                own = columns[name] if len(rows) == frame.height else columns[name].gather(rows)
                levels[:, index] = _codes(vocabulary, own)
        return {NUMBERS: numbers, LEVELS: levels}

    def forget_unused(self, records: Records) -> None:
        """A category that only an erased row had may be that person's name."""
        for index, vocabulary in enumerate(self.categorical.values()):
            used = set(np.unique(records[LEVELS][:, index]).tolist()) if records else set()
            vocabulary.names = [name if code in used else f"\0{code}" for code, name in enumerate(vocabulary.names, 1)]


def _codes(vocabulary: Vocabulary, values: pl.Series) -> Array:
    codes = vocabulary.codes(values.to_frame(), values.name)
    if vocabulary.overflow_rows:
        codes[(codes == MISSING) & values.is_not_null().to_numpy()] = UNLISTED
    return codes
