"""Rows that wait to be counted together, since the engine costs about as much for one row as for a thousand."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from fairwatch.common.records import Records, concat
from fairwatch.config.sources import Kind
from fairwatch.decode.batch import stack
from fairwatch.engine.joins import HAS_ID, Admitted
from fairwatch.engine.monitor import Monitor
from fairwatch.ledger.fields import KEY, TIME

_MOST_ROWS, _MOST_CELLS, _MOST_FRAMES = 40_000, 1_000_000, 200


@dataclass
class Backlog:
    """Of one kind, so that predictions and labels keep their order."""

    kind: Kind = "predictions"
    frames: list[pl.DataFrame] = field(default_factory=list)
    ids: Records = field(default_factory=dict)  # of the predictions, for `Joins.admit`
    rows: int = 0

    @property
    def is_full(self) -> bool:
        cells = self.rows * (self.frames[-1].width if self.frames else 0)
        return self.rows >= _MOST_ROWS or cells >= _MOST_CELLS or len(self.frames) >= _MOST_FRAMES

    def add(self, rows: Admitted | pl.DataFrame) -> None:
        """Admitted predictions, or a frame of labels."""
        frame = rows.frame if isinstance(rows, Admitted) else rows
        if not frame.height:
            return
        self.kind = "predictions" if isinstance(rows, Admitted) else "labels"
        self.frames.append(frame)
        self.rows += frame.height
        if isinstance(rows, Admitted):
            self.ids = concat([self.ids, {KEY: rows.keys, TIME: rows.times, HAS_ID: rows.has_id}])

    def count_in(self, monitor: Monitor) -> None:
        """Empties the backlog, even if the engine fails."""
        frames, ids = self.frames, self.ids
        self.frames, self.ids, self.rows = [], {}, 0
        if frames and self.kind == "labels":
            monitor.add_updates(stack(frames).rechunk())
        elif frames:
            monitor.add_predictions(Admitted(stack(frames).rechunk(), ids[KEY], ids[TIME], ids[HAS_ID], np.arange(0)))
