"""Event time, kept safe from a few rows with a wrong date."""

from dataclasses import dataclass, field

import numpy as np

from fairwatch.common.arrays import Array
from fairwatch.common.persist import stored
from fairwatch.common.times import DAWN

_WITNESSES = 8


@stored
@dataclass
class Clock:
    """The newest time that is close to one which several consecutive rows have reached. None before that."""

    tolerance: int
    now: int | None = None
    trusted: int = DAWN
    recent: Array = field(default_factory=lambda: np.zeros(0, np.int64))

    def observe(self, times: Array) -> None:
        times = np.concatenate([self.recent, times])
        self.recent = times[-_WITNESSES:].copy()
        reached = times
        for reach in (1, 2, 4):
            reached = np.minimum(reached[:-reach], reached[reach:])
        if not len(reached):
            return
        self.trusted = trusted = int(reached.max(initial=self.trusted))
        # In a sparse log, a long pause between rows is normal.
        pause = int(np.median(np.diff(np.sort(self.recent))))
        plausible = times[times <= trusted + max(self.tolerance, 4 * _WITNESSES * pause)]
        self.now = int(plausible.max(initial=trusted if self.now is None else self.now))
