"""Event time, kept safe from a few rows with a wrong date."""

from dataclasses import dataclass, field

import numpy as np

from fairwatch.common.arrays import Array
from fairwatch.common.persist import stored

_WITNESSES = 8


@stored
@dataclass
class Clock:
    """The newest time that is close to one which several consecutive rows have reached."""

    tolerance: int
    now: int | None = None
    trusted: int | None = None
    recent: Array = field(default_factory=lambda: np.zeros(0, np.int64))

    def observe(self, times: Array) -> None:
        times = np.concatenate([self.recent, times])
        self.recent = times[-_WITNESSES:].copy()
        reached = times
        for reach in (1, 2, 4):
            reached = np.minimum(reached[:-reach], reached[reach:])
        if len(reached):
            self.trusted = max(int(reached.max()), int(reached[0]) if self.trusted is None else self.trusted)
        trusted = int(times.min()) if self.trusted is None else self.trusted
        # In a sparse log, a long pause between rows is normal.
        pause = int(np.sort(np.diff(np.sort(self.recent)))[(len(self.recent) - 2) // 2]) if len(self.recent) > 2 else 0
        plausible = times[times <= trusted + max(self.tolerance, 4 * _WITNESSES * pause)]
        self.now = int(plausible.max(initial=trusted if self.now is None else self.now))
