"""Event time, kept safe from a few rows with a wrong date."""

from dataclasses import dataclass, field

import numpy as np

from fairwatch.common.arrays import Array
from fairwatch.common.persist import stored
from fairwatch.common.times import DAWN, DAY

_WITNESSES = 8
# A leap this long needs more: this share of all rows so far, up to a limit.
_LEAP, _LEAP_SHARE, _LEAP_WITNESSES = 30 * DAY, 0.01, 500


@stored
@dataclass
class Clock:
    """The newest time that is close to one which several consecutive rows have reached. None before that."""

    tolerance: int
    now: int | None = None
    trusted: int = DAWN
    recent: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    rows: int = 0
    leaping: int = 0  # the latest rows in a row that were beyond a leap

    def observe(self, times: Array) -> None:
        times = np.concatenate([self.recent, self._before_any_leap(times)])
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

    def _before_any_leap(self, times: Array) -> Array:
        self.rows += len(times)
        beyond = np.zeros(len(times), bool)
        if len(times) and times.max() - (times.min() if self.now is None else self.now) > _LEAP:
            ordered = np.sort(times if self.now is None else np.append(times[times > self.now], self.now))
            needed = min(_LEAP_SHARE * self.rows, _LEAP_WITNESSES) - self.leaping
            doubted = [at for at in np.flatnonzero(np.diff(ordered) > _LEAP) if len(ordered) - 1 - at < needed]
            beyond = times > ordered[doubted[0]] if doubted else beyond
        self.leaping = self.leaping + len(times) if beyond.all() else 0
        return times[~beyond]
