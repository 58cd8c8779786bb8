"""The period that a watch compares with."""

from dataclasses import dataclass

import numpy as np

from fairwatch.common.arrays import Array, add_padded
from fairwatch.common.persist import stored
from fairwatch.sums.timeline import Buckets, Timeline

_FEWEST_ROWS, _STRAY_ROWS, _MOST_SILENCES = 30, 1000, 4


@stored
@dataclass
class Baseline:
    """Once frozen, the period never moves. Labels and rows of that period that come late still count towards it."""

    span: int
    start: int | None = None
    end: int | None = None
    sums: Array | None = None
    from_file: bool = False

    @property
    def edges(self) -> list[int]:
        """Times across which buckets must not be merged yet."""
        if self.start is None or self.from_file:
            return []
        return [self.start, self.start + self.span if self.end is None else self.end]

    def freeze_if_due(self, timeline: Timeline, ends: Array, support: Array, needed: float, horizon: int) -> None:
        """The period lasts its span, or longer until it holds the `needed` support."""
        if self.start is None:
            return
        enough = np.flatnonzero(np.cumsum(support * (timeline.starts >= self.start)) >= needed)
        if len(enough) and (end := max(self.start + self.span, int(ends[enough[0]]))) <= horizon:
            self.end, self.sums = end, timeline.total(self.start, end)

    def add_late(self, buckets: Buckets) -> None:
        if self.sums is not None and self.start is not None and self.end is not None and not self.from_file:
            self.sums = add_padded(self.sums, buckets.total(self.start, self.end))

    @property
    def stretched(self) -> bool:
        """It had too little support when it froze, so rows that come late may allow an earlier end."""
        return not self.from_file and self.start is not None and (self.end or 0) > self.start + self.span


def first_bucket(starts: Array, rows: Array, span: int) -> int | None:
    """Where traffic begins. It leaves out a few rows long before the rest: a smoke test, or rows dated 1970."""
    totals = np.cumsum(rows)
    if not len(totals) or totals[-1] < _FEWEST_ROWS:
        return None
    strays = np.flatnonzero((totals[:-1] < _STRAY_ROWS) & (np.diff(starts) > span))
    first = strays[-1] + 1 if len(strays) else 0
    # Where long silences are the rule, as between monthly batches, the first rows are no strays.
    return int(starts[first if len(strays) < _MOST_SILENCES else 0])
