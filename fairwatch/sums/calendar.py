"""How wide buckets are, and where windows begin and end."""

from dataclasses import dataclass

import numpy as np

from fairwatch.common.arrays import Array
from fairwatch.common.times import DAY, HOUR, MINUTE, SECOND
from fairwatch.config.model import Model

# Each divides the next, so coarser buckets are whole finer ones.
_GRAINS = (SECOND, 5 * SECOND, 15 * SECOND, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 6 * HOUR, DAY)
_BUCKETS_PER_WINDOW = 60
_BUCKETS_UNTIL_MATURE = 1000


@dataclass(frozen=True)
class Calendar:
    """Time as one family of rates sees it. Rates that need labels run `lag` behind the clock."""

    windows: dict[str, int]
    lag: int
    grain: int

    @classmethod
    def of(cls, model: Model, needs_labels: bool) -> "Calendar":
        windows, lag = model.window_spans, model.labels.mature_after if needs_labels else 0
        finest = min(_grain_for(min(windows.values()) // _BUCKETS_PER_WINDOW), MINUTE)
        return cls(windows, lag, max(finest, _grain_for(lag // _BUCKETS_UNTIL_MATURE)))

    def window_grain(self, span: int) -> int:
        return max(self.grain, _grain_for(span // _BUCKETS_PER_WINDOW))

    def open_bucket_end(self, clock: int) -> int:
        return ((clock - self.lag) // self.grain + 1) * self.grain

    def window_start(self, span: int, until: Array) -> Array:
        """A window is whole buckets of its grain, of which the last may be partly filled."""
        grain = self.window_grain(span)
        start: Array = (-(-until // grain) - max(span // grain, 1)) * grain
        return start

    def needed_grains(self, ages: Array) -> Array:
        """The widest that a bucket of each age may be."""
        grains = np.full(len(ages), DAY)
        for span in sorted(self.windows.values(), reverse=True):
            grain = self.window_grain(span)
            grains[ages <= self.lag + span + 2 * grain] = grain
        grains[ages <= self.lag + 2 * self.grain] = self.grain
        return grains


def _grain_for(span: int) -> int:
    return max((grain for grain in _GRAINS if grain <= span), default=SECOND)
