"""The period that a watch compares with."""

from dataclasses import dataclass

import numpy as np

from fairwatch.common.arrays import Array, add_padded
from fairwatch.common.persist import stored
from fairwatch.sums.timeline import Buckets, Timeline

_STRAY_ROWS = 30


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
        if self.start is None or self.sums is not None:
            return
        enough = np.flatnonzero(np.cumsum(support * (timeline.starts >= self.start)) >= needed)
        if len(enough) and (end := max(self.start + self.span, int(ends[enough[0]]))) <= horizon:
            self.end, self.sums = end, timeline.total(self.start, end)

    def add_late(self, buckets: Buckets) -> None:
        if self.sums is not None and self.start is not None and self.end is not None and not self.from_file:
            self.sums = add_padded(self.sums, buckets.total(self.start, self.end))


def first_bucket(starts: Array, rows: Array, span: int) -> int | None:
    """Where traffic begins, leaving out a few rows that are long before all others, such as one dated 1970."""
    early = np.cumsum(rows) < _STRAY_ROWS
    if early.all():
        return None
    strays = np.flatnonzero(early[:-1] & (np.diff(starts) > span))
    return int(starts[strays[-1] + 1 if len(strays) else 0])
