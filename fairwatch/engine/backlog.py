"""Rows that wait to be counted together, since the engine costs about as much for one row as for a thousand."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from fairwatch.common.arrays import Array, is_among
from fairwatch.common.records import Records, concat
from fairwatch.decode.batch import ID, stack
from fairwatch.engine.joins import HAS_ID, Admitted
from fairwatch.engine.monitor import Monitor
from fairwatch.ledger.fields import KEY, TIME
from fairwatch.ledger.keys import id_keys

_MOST_ROWS, _MOST_CELLS, _MOST_FRAMES = 40_000, 1_000_000, 200


@dataclass
class Backlog:
    """Predictions are counted before labels, so it must be emptied before any prediction that `would_take_labels`."""

    predictions: list[pl.DataFrame] = field(default_factory=list)
    labels: list[pl.DataFrame] = field(default_factory=list)
    ids: Records = field(default_factory=dict)  # of the predictions, for `Joins.admit`
    label_keys: Array = field(default_factory=lambda: np.zeros(0, np.uint64))
    rows: int = 0
    cells: int = 0

    @property
    def is_full(self) -> bool:
        frames = len(self.predictions) + len(self.labels)
        return self.rows >= _MOST_ROWS or self.cells >= _MOST_CELLS or frames >= _MOST_FRAMES

    def would_take_labels(self, rows: Admitted) -> bool:
        """Labels that came before these rows may be meant for earlier ones with the same ids."""
        return bool(self.labels) and bool(is_among(self.label_keys, rows.keys).any())

    def add(self, rows: Admitted | pl.DataFrame) -> None:
        """Admitted predictions, or a frame of labels."""
        frame = rows.frame if isinstance(rows, Admitted) else rows
        if not frame.height:
            return
        self.rows, self.cells = self.rows + frame.height, self.cells + frame.height * frame.width
        if isinstance(rows, Admitted):
            self.predictions.append(frame)
            self.ids = concat([self.ids, {KEY: rows.keys, TIME: rows.times, HAS_ID: rows.has_id}])
        else:
            self.labels.append(frame)
            self.label_keys = np.append(self.label_keys, id_keys(frame[ID]))

    def count_in(self, monitor: Monitor) -> None:
        if self.predictions:
            frame, ids = stack(self.predictions).rechunk(), self.ids
            monitor.add_predictions(Admitted(frame, ids[KEY], ids[TIME], ids[HAS_ID], np.arange(0)))
        if self.labels:
            monitor.add_updates(stack(self.labels).rechunk())
