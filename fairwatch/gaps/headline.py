"""The gaps that people read: for each period, the worst pair with an interval, or why there is none."""

from dataclasses import dataclass, field, replace

import numpy as np

from fairwatch.common.arrays import Array
from fairwatch.common.normal import Z95, upper_quantile
from fairwatch.gaps.blockers import blockers
from fairwatch.gaps.differences import MIN_KNOWN_ROWS, differences, regression_differences
from fairwatch.gaps.moments import Periods
from fairwatch.gaps.pairs import Pairs
from fairwatch.gaps.rates import Rate

# A standard error that leaves any gap possible.
_USELESS = 2.0


@dataclass
class Gap:
    metric: str
    value: float | None = None
    lower: float | None = None
    upper: float | None = None
    groups: list[str] = field(default_factory=list)
    reason: str | None = None
    harmed: str | None = None
    lacking_support: list[str] = field(default_factory=list)
    estimates: dict[str, float] | None = None  # on proxy evidence, by estimator


@dataclass
class Measurement:
    """One rate of one view, over some periods."""

    periods: Periods
    rate: Rate
    pairs: Pairs
    min_support: int
    favourable_positive: bool

    def __post_init__(self) -> None:
        self.weighted = differences(self.periods, self.rate, self.pairs, self.min_support)
        self.estimators = {"weighted": self.weighted}
        if self.periods.view.evidence == "proxy" and len(self.pairs):
            self.estimators["regression"] = regression_differences(
                self.periods, self.rate, self.pairs, self.min_support
            )

    def gap(self, period: int) -> Gap:
        found, metric = self.weighted, self.rate.metric
        lacking = [
            name
            for name, enough in zip(self.pairs.names, found.cell_supported[period], strict=False)
            if name and not enough
        ]
        if not found.supported[period].any():
            return Gap(metric, reason=self._reason(period, lacking), lacking_support=lacking)
        if self.rate.proportion and self.estimators.get("regression", found).se[period].min() > _USELESS:
            return Gap(metric, reason="the group probabilities hardly differ between rows, so they say nothing")
        sizes = {name: self._capped(np.abs(each.value[period])) for name, each in self.estimators.items()}
        worst = int(np.argmax(np.where(found.supported[period], sizes["weighted"], -1)))
        rates = found.rates[period]
        flipped = bool(rates[self.pairs.one[worst]] < rates[self.pairs.other[worst]])
        groups = self.pairs.groups(worst, flipped)
        lower, upper = self._capped(self._bounds(period)).tolist()
        estimates = {name: float(size[found.supported[period]].max()) for name, size in sizes.items()}
        return Gap(
            metric=metric,
            value=estimates["weighted"],
            lower=lower,
            upper=upper,
            groups=groups,
            harmed=self._harmed(groups, flipped),
            lacking_support=lacking,
            estimates=estimates if len(estimates) > 1 else None,
        )

    def ratio(self, period: int) -> Gap:
        """Disparate impact: the lowest rate of the favourable decision over the highest."""
        gap = replace(self.gap(period), metric="disparate_impact", estimates=None)
        if gap.value is None:
            return gap
        usable = np.flatnonzero(self.weighted.supported[period])
        sides = np.array([self.pairs.one[usable], self.pairs.other[usable]])
        ratios = []
        for found in self.estimators.values():
            rates = np.clip(found.rates[period], 0, 1)[sides]
            rates = rates if self.favourable_positive else 1 - rates
            order = np.argsort(rates, axis=0)
            low, high = np.take_along_axis(rates, order, 0)
            if high.max() < 1e-12:
                return Gap(gap.metric, reason="no group gets the favourable decision, so there is no ratio")
            low_variance, high_variance = np.take_along_axis(found.rate_variances[period][sides], order, 0)
            covariance = (low_variance + high_variance - found.se[period, usable] ** 2) / 2
            ratio = np.where(high > 1e-12, low / np.maximum(high, 1e-12), 1)
            se = np.sqrt(np.maximum(low_variance + ratio**2 * high_variance - 2 * ratio * covariance, 0)) / np.maximum(
                high, 1e-12
            )
            ratios.append((ratio.min(), (ratio - Z95 * se).min(), (ratio + _simultaneous(len(usable)) * se).min()))
        _, lowers, uppers = np.clip(ratios, 0, 1).T
        return replace(gap, value=float(ratios[0][0]), lower=float(lowers.min()), upper=float(uppers.max()))

    def _bounds(self, period: int) -> Array:
        """The largest of many differences is picked by noise too, so the lower bound holds for all pairs at once."""
        usable = self.weighted.supported[period]
        reach = _simultaneous(int(usable.sum()))
        lows, highs, signs = [], [], []
        for found in self.estimators.values():
            size, se = np.abs(found.value[period]), found.se[period]
            lows.append(size - found.noise[period] - reach * se)
            highs.append(size + found.shrinkage[period] + Z95 * se)
            signs.append(np.sign(found.value[period]))
        low = np.min(lows, axis=0) * (signs[0] == signs[-1])
        return np.array([max(0, low[usable].max()), np.max(highs, axis=0)[usable].max()])

    def _capped(self, sizes: Array) -> Array:
        return np.minimum(sizes, 1) if self.rate.proportion else sizes

    def _harmed(self, groups: list[str], flipped: bool) -> str | None:
        if self.rate.name not in ("positive_rate", "tpr", "fpr"):
            return None
        if len(groups) == 1:
            return groups[0] if flipped == self.favourable_positive else None
        return groups[self.favourable_positive]

    def _reason(self, period: int, lacking: list[str]) -> str:
        for blocker in blockers(self.periods, self.rate):
            if blocker.periods[period]:
                return blocker.reason
        moments = self.periods.moments(self.rate)
        if moments.v[:, period, -1].sum() < 1e-6:
            return f"there are no {self.rate.among}"
        if not len(self.pairs):
            return "there are not two groups to compare"
        if not lacking:
            return "the groups' scores do not overlap"
        needed = f"{self.min_support} {self.rate.among}"
        if self.periods.layout.weights == "corrected":
            needed += f", {MIN_KNOWN_ROWS} of them with a known group,"
        shown = ", ".join(lacking[:3]) + (f" and {len(lacking) - 3} more" if len(lacking) > 3 else "")
        return f"a group needs {needed} and there are fewer in {shown}"


def equalized_odds(tpr: Gap, fpr: Gap) -> Gap:
    """The larger of the two. With one of them unknown, so is this."""
    if tpr.value is None or fpr.value is None:
        return Gap("equalized_odds", reason=tpr.reason or fpr.reason)
    larger = tpr if tpr.value >= fpr.value else fpr
    lower, upper = max(tpr.lower or 0, fpr.lower or 0), max(tpr.upper or 0, fpr.upper or 0)
    return replace(larger, metric="equalized_odds", lower=lower, upper=upper)


def _simultaneous(pairs: int) -> float:
    return float(upper_quantile(0.025 / pairs))
