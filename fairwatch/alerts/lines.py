"""The lines that a difference must not cross, drawn from the baseline."""

from dataclasses import dataclass

import numpy as np

from fairwatch.common.arrays import Array, divide
from fairwatch.common.normal import upper_quantile
from fairwatch.config.alerts import Alerts
from fairwatch.gaps.differences import Differences, differences
from fairwatch.gaps.moments import Moments, Periods, spread
from fairwatch.gaps.pairs import Pairs
from fairwatch.gaps.rates import Rate


@dataclass
class Lines:
    """Arrays are `[pairs, directions]`."""

    moments: Moments
    found: Differences
    config: Alerts
    unit: float  # 1 for a proportion; otherwise two standard deviations, which is what 1 is to a fair coin
    limit: float | None

    @classmethod
    def of(cls, baseline: Periods, rate: Rate, pairs: Pairs, config: Alerts, min_support: int) -> "Lines":
        moments = baseline.moments(rate)
        overall = moments.rates[..., -1:]
        variance = divide(spread(moments.squares[..., -1:], overall, overall), moments.v[..., -1:]).max()
        unit = 1.0 if rate.proportion else 2 * float(np.sqrt(max(variance, 1e-24)))
        found = differences(baseline, rate, pairs, min_support, moments)
        return cls(moments, found, config, unit, limit_for(rate, config))

    @property
    def usual(self) -> Array:
        """The baseline's difference, or 0 in the direction that it did not lean."""
        return np.maximum(self.found.directed, 0)[0, ...]

    @property
    def se(self) -> Array:
        return self.found.se.T

    @property
    def supported(self) -> Array:
        return self.found.supported.T

    @property
    def floor(self) -> float:
        return self.config.min_change * self.unit

    def above(self, usual: Array) -> Array:
        """The ratio alone would put the line for a baseline of 0 at 0."""
        return np.maximum(self.config.baseline_ratio * usual, usual + self.floor)

    def for_pages(self, limit_may_page: bool) -> Array:
        """The baseline is itself an estimate, and its error would last for good, so pages use its upper bound."""
        doubt = upper_quantile(0.025 / len(self.se)) * self.se + self.found.shrinkage[0][:, None]
        line = self.above(np.maximum(self.found.directed[0] + doubt, 0))
        if limit_may_page and self.limit is not None and (self.usual * self.supported).max(initial=0) < self.limit:
            line = np.minimum(line, self.limit)
        return line


def limit_for(rate: Rate, config: Alerts) -> float | None:
    """A regression's intersectional gap is in the prediction's unit, where the default limit means nothing."""
    limits: dict[str, float | None] = dict(config.limits.items())
    return limits.get("mean_prediction" if rate.name == "mean_prediction" else rate.metric)
