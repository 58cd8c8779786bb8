"""Labels and attributes from their own files, attached to the predictions before a replay."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from fairwatch.common.arrays import Array
from fairwatch.common.times import DAWN
from fairwatch.decode.batch import ARRIVAL, ID, LINE, last_values, stack
from fairwatch.ledger.keys import id_keys

_KEY = "@key"


class LateValues:
    """Each id's values go to its latest prediction, so `notice` must see all predictions before `attach` sees any."""

    def __init__(self, frames: Iterable[pl.DataFrame], columns: list[str]) -> None:
        parts = [
            frame.select(
                pl.Series(_KEY, id_keys(frame[ID])), *(name for name in columns if name in frame and name != LINE)
            )
            for frame in frames
        ]
        table = last_values(stack(parts), _KEY) if parts else pl.DataFrame(schema={_KEY: pl.UInt64})
        self.table = table.sort(_KEY).rechunk()
        self._keys = self.table[_KEY].to_numpy()
        self._latest = np.full(table.height, DAWN)

    @property
    def unmatched(self) -> int:
        return int(np.count_nonzero(self._latest == DAWN))

    def notice(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Returns the frame with a note of where its ids' values are."""
        if not len(self._keys) or ID not in frame:
            return frame
        keys = id_keys(frame[ID])
        order = np.argsort(keys)
        places = np.empty(len(keys), np.intp)
        places[order] = np.minimum(np.searchsorted(self._keys, keys[order]), len(self._keys) - 1)
        found: Array = (self._keys[places] == keys) & frame[ID].is_not_null().to_numpy()
        np.maximum.at(self._latest, places[found], frame[ARRIVAL].to_numpy()[found])
        return frame.with_columns(pl.Series(_KEY, np.where(found, places, -1)))

    def attach(self, frame: pl.DataFrame) -> pl.DataFrame:
        if _KEY not in frame:
            return frame
        places = frame[_KEY].fill_null(-1).to_numpy()
        owns = (places >= 0) & (self._latest[places] == frame[ARRIVAL].to_numpy())
        values = self.table.drop(_KEY).select(pl.all().gather(pl.Series(places).set(pl.Series(~owns), None)))
        merged = [column.fill_null(frame[column.name]) if column.name in frame else column for column in values]
        return frame.drop(_KEY).with_columns(merged)
