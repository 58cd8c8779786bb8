"""Weighted statistics of two periods. Each argument is a pair: before, then after."""

from collections.abc import Sequence

import numpy as np

from fairwatch.common.arrays import Array, divide

Pair = Sequence[Array]


def normalised(weights: Array) -> Array:
    return divide(weights, weights.sum())


def effective_rows(weights: Array) -> float:
    return float(divide(weights.sum() ** 2, weights @ weights))


def mean_change(values: Pair, weights: Pair) -> tuple[float, float]:
    """After less before, and the variance of that."""
    shares = [normalised(own) for own in weights]
    means = [own @ share for own, share in zip(values, shares, strict=True)]
    variances = [(own - mean) ** 2 @ share**2 for own, mean, share in zip(values, means, shares, strict=True)]
    return float(means[1] - means[0]), float(sum(variances))


def z_of(change: float, variance: float) -> float:
    return float(abs(change) / np.sqrt(variance + 1e-18))


def chi_square_z(statistic: float, freedom: int) -> float:
    """As a normal deviate, by the cube-root approximation."""
    spread = 2 / (9 * max(freedom, 1))
    return float((np.cbrt(statistic / max(freedom, 1)) - 1 + spread) / np.sqrt(spread))


def level_shares(levels: Pair, weights: Pair) -> Array:
    """`[2, levels]`, indexed by code; the last is for the unlisted ones, whose code is -1."""
    width = int(max(own.max(initial=0) for own in levels)) + 2
    pairs = zip(levels, weights, strict=True)
    return np.array([np.bincount(own % width, normalised(weight), width) for own, weight in pairs])


def mix_change_z(shares: Array, weights: Pair) -> float:
    sizes = np.array([effective_rows(own) for own in weights])
    pooled = normalised(sizes) @ shares
    common = pooled * sizes.min() >= 2
    statistic = divide(np.diff(shares, axis=0)[0] ** 2, pooled)[common].sum() * divide(sizes.prod(), sizes.sum())
    return chi_square_z(float(statistic), int(common.sum()) - 1)


class Ranked:
    """One value of both periods, sorted once."""

    def __init__(self, values: Pair) -> None:
        self.values = values
        self.orders = [np.argsort(own, kind="stable") for own in values]
        self.ordered = [own[order] for own, order in zip(values, self.orders, strict=True)]

    def change_z(self, weights: Pair) -> float:
        """The clearer of a change in the mean and one in the distribution (Kolmogorov-Smirnov)."""
        grid = np.concatenate([own[:: len(own) // 50 + 1] for own in self.ordered])
        below = [
            np.append(0, total)[np.searchsorted(own, grid, "right")]
            for own, total in zip(self.ordered, self._cumulative(weights), strict=True)
        ]
        sizes = [effective_rows(own) for own in weights]
        distance = np.abs(below[1] - below[0]).max() * np.sqrt(sizes[0] * sizes[1] / sum(sizes))
        # The normal deviate with about the same tail.
        return max(float(np.sqrt(max(4 * distance**2 - 4.5, 0))), z_of(*mean_change(self.values, weights)))

    def swapped(self, weights: Pair) -> list[Array]:
        """For each row, the value that has its rank in the other period."""
        totals, swapped = self._cumulative(weights), []
        for own, other in ((0, 1), (1, 0)):
            middles = totals[own] - np.diff(totals[own], prepend=0) / 2
            values = np.empty(len(middles))
            values[self.orders[own]] = self.ordered[other].take(np.searchsorted(totals[other], middles), mode="clip")
            swapped.append(values)
        return swapped

    def _cumulative(self, weights: Pair) -> list[Array]:
        return [np.cumsum(normalised(own)[order]) for own, order in zip(weights, self.orders, strict=True)]
