"""What a page claims: that some signed contrast between two cells is over a line."""

from dataclasses import dataclass

import numpy as np

from fairwatch.alerts.lines import Lines
from fairwatch.common.arrays import Array, divide
from fairwatch.common.normal import upper_quantile
from fairwatch.gaps.moments import Moments, Periods
from fairwatch.gaps.pairs import Pairs
from fairwatch.gaps.rates import NEGATIVE_RATE, Rate

# Of `min_change`: how far past its line a ratio must be, in the rate's own terms, so that tiny rates cannot page.
_RATIO_MARGIN = 0.25


@dataclass
class Claim:
    """`factor * rate(one) - rate(other)`, with each row of `signs` applied to the strata, is over `line`."""

    rate: Rate
    pairs: Pairs
    baseline: Moments
    signs: Array  # [contrasts, strata]
    line: Array  # [pairs, contrasts or 1]
    supported: Array  # [pairs, 1]
    unit: float
    factor: Array | None = None  # [pairs]; None is 1

    @property
    def relative(self) -> bool:
        return self.factor is not None

    @property
    def key(self) -> tuple[str, str]:
        return self.rate.metric, "ratio" if self.relative else "difference"


def difference_claim(rate: Rate, pairs: Pairs, lines: Lines, limit_may_page: bool) -> Claim:
    signs = np.concatenate([rate.patterns, -rate.patterns])
    return Claim(rate, pairs, lines.moments, signs, lines.for_pages(limit_may_page), lines.supported, lines.unit)


def ratio_claim(rate: Rate, pairs: Pairs, lines: Lines, baseline: Periods, favourable_positive: bool) -> Claim:
    """That one group's rate of favourable decisions, over another's, has grown by the baseline ratio.

    A difference cannot grow by half when the worse-off group has less than that left to lose, so with a large
    baseline gap, refusing that whole group would never cross the difference's line.
    """
    both = pairs.both_ways()
    rate = rate if favourable_positive else NEGATIVE_RATE
    moments = baseline.moments(rate)
    doubt = upper_quantile(0.025 / len(pairs)) * np.sqrt(lines.found.rate_variances[0])
    rates = moments.rates[0, 0]
    kept = np.clip(divide((rates - doubt)[both.other], (rates + doubt)[both.one]), 0, 1)
    line = np.full((len(both), 1), _RATIO_MARGIN * lines.floor)
    supported = np.tile(lines.supported, (2, 1)) & (kept > 0)[:, None]
    return Claim(rate, both, moments, np.ones((1, 1)), line, supported, 1.0, kept / lines.config.baseline_ratio)
