"""The gaps that people read: for each period, the worst pair with an interval, or why there is none."""

from dataclasses import dataclass, field, replace
from functools import cached_property, reduce

import numpy as np

from fairwatch.common.arrays import Array, divide
from fairwatch.common.normal import Z95, upper_quantile
from fairwatch.common.words import some_of
from fairwatch.gaps.blockers import blockers
from fairwatch.gaps.differences import MIN_KNOWN_ROWS, Differences, differences, regression_differences
from fairwatch.gaps.moments import Periods
from fairwatch.gaps.pairs import Pairs
from fairwatch.gaps.rates import Rate

# A standard error that leaves any gap possible.
_USELESS = 2.0
_UNINFORMATIVE = "the group probabilities hardly differ between rows, so they say nothing"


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

    @cached_property
    def gaps(self) -> list[Gap]:
        """One for each period."""
        found, metric = self.weighted, self.rate.metric
        lacking = [
            [name for name, enough in zip(self.pairs.names, own, strict=False) if name and not enough]
            for own in found.cell_supported.tolist()
        ]
        measurable = np.any(found.supported, axis=1)
        measured = self._measured() if measurable.any() else []
        return [
            replace(measured[period], lacking_support=own)
            if measurable[period]
            else Gap(metric, reason=self._reason(period, own), lacking_support=own)
            for period, own in enumerate(lacking)
        ]

    @property
    def ratios(self) -> list[Gap]:
        """Disparate impact: the lowest rate of the favourable decision over the highest."""
        gaps = [replace(gap, metric="disparate_impact", estimates=None) for gap in self.gaps]
        if all(gap.value is None for gap in gaps):
            return gaps
        values, lowers, uppers, highest = np.stack(list(map(self._ratio, self.estimators.values())), 1)
        figures = np.clip([values[0], lowers.min(0), uppers.max(0)], 0, 1)
        for period, (value, lower, upper) in enumerate(figures.T.tolist()):
            if gaps[period].value is None:
                continue
            gaps[period] = replace(gaps[period], value=value, lower=lower, upper=upper)
            if highest[:, period].min() < 1e-12:
                reason = "no group gets the favourable decision, so there is no ratio"
                gaps[period] = Gap("disparate_impact", reason=reason)
        return gaps

    def _measured(self) -> list[Gap]:
        """Of no meaning for a period in which no pair has support."""
        found, metric = self.weighted, self.rate.metric
        sizes = {
            name: np.where(found.supported, self._capped(np.abs(each.value)), -1)
            for name, each in self.estimators.items()
        }
        largest = {name: size.max(1).tolist() for name, size in sizes.items()}
        useless = self.rate.proportion & (self.estimators.get("regression", found).se.min(1) > _USELESS)
        gaps = []
        for period, (worst, bounds) in enumerate(zip(sizes["weighted"].argmax(1), self._bounds(), strict=True)):
            rates, estimates = found.rates[period], {name: own[period] for name, own in largest.items()}
            flipped = bool(rates[self.pairs.one[worst]] < rates[self.pairs.other[worst]])
            groups = self.pairs.groups(worst, flipped)
            gap = Gap(metric, estimates["weighted"], bounds[0], bounds[1], groups, harmed=self._harmed(groups, flipped))
            gap.estimates = estimates if len(estimates) > 1 else None
            gaps.append(Gap(metric, reason=_UNINFORMATIVE) if useless[period] else gap)
        return gaps

    def _ratio(self, found: Differences) -> Array:
        """`[4, periods]`: the lowest ratio, its lower and upper bound, and the highest rate."""
        usable, sides = self.weighted.supported, np.array([self.pairs.one, self.pairs.other])
        rates = np.clip(found.rates, 0, 1)[:, sides].swapaxes(0, 1)
        rates = rates if self.favourable_positive else 1 - rates
        order = np.argsort(rates, axis=0)
        low, high = np.take_along_axis(rates, order, 0)
        low_variance, high_variance = np.take_along_axis(found.rate_variances[:, sides].swapaxes(0, 1), order, 0)
        covariance = (low_variance + high_variance - found.se**2) / 2
        ratio = divide(low, high, otherwise=1)
        variance = np.maximum(low_variance + ratio**2 * high_variance - 2 * ratio * covariance, 0)
        se = np.sqrt(variance) / np.maximum(high, 1e-12)
        lowest = np.where(usable, [ratio, ratio - Z95 * se, ratio + self._reach * se], np.inf).min(2)
        return np.array([*lowest, (high * usable).max(1)])

    @cached_property
    def _reach(self) -> Array:
        """The largest of many differences is picked by noise too, so one bound holds for all pairs at once."""
        return upper_quantile(0.025 / np.maximum(self.weighted.supported.sum(1, keepdims=True), 1))

    def _bounds(self) -> list[list[float]]:
        """Lower and upper, for each period."""
        found = list(self.estimators.values())
        low = reduce(np.minimum, (np.abs(each.value) - each.noise - self._reach * each.se for each in found))
        high = reduce(np.maximum, (np.abs(each.value) + each.shrinkage + Z95 * each.se for each in found))
        low = low * (np.sign(found[0].value) == np.sign(found[-1].value))
        bounds: list[list[float]] = self._capped(
            np.where(self.weighted.supported, [low, high], 0).max(2).clip(0)
        ).T.tolist()
        return bounds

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
        return f"a group needs {needed} and there are fewer in {some_of(lacking, 3)}"


def equalized_odds(tpr: Gap, fpr: Gap) -> Gap:
    """The larger of the two. With one of them unknown, so is this."""
    if tpr.value is None or fpr.value is None:
        return Gap("equalized_odds", reason=tpr.reason or fpr.reason)
    larger = tpr if tpr.value >= fpr.value else fpr
    lower, upper = max(tpr.lower or 0, fpr.lower or 0), max(tpr.upper or 0, fpr.upper or 0)
    return replace(larger, metric="equalized_odds", lower=lower, upper=upper)
