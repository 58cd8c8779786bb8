"""A mixture over numeric and categorical columns, with its E and M steps."""

from dataclasses import dataclass

import numpy as np

from fairwatch.common.arrays import Array
from fairwatch.common.persist import stored
from fairwatch.mixture.encoding import MISSING, Encoding, Rows
from fairwatch.mixture.gaussian import Covariance, Gaussians, maximise, standard_gaussians

# Rows per pass, so that the temporaries stay in cache.
_BLOCK = 4096
# Each group spreads this much probability evenly over the categories: one that it never showed
# is then unlikely rather than impossible, and one that no group showed favours none.
_SMOOTHING = 1e-4


@stored
@dataclass
class Statistics:
    """Sufficient statistics. They add, and forgetting is a multiplication."""

    counts: Array  # [groups]
    moments: Array
    levels: list[Array]  # per categorical column, [groups, levels]

    def __add__(self, other: "Statistics") -> "Statistics":
        levels = [mine + theirs for mine, theirs in zip(self.levels, other.levels, strict=True)]
        return Statistics(self.counts + other.counts, self.moments + other.moments, levels)

    def __mul__(self, factor: float) -> "Statistics":
        return Statistics(self.counts * factor, self.moments * factor, [table * factor for table in self.levels])

    def reordered(self, order: Array) -> "Statistics":
        return Statistics(self.counts[order], self.moments[order], [table[order] for table in self.levels])


@stored
@dataclass
class SharePrior:
    """A pull of the groups' shares, largest first, towards known ones. Strength 1 weighs as much as the data."""

    shares: Array
    strength: float

    def applied(self, shares: Array) -> Array:
        target = np.empty_like(shares)
        target[np.argsort(-shares, kind="stable")] = np.sort(self.shares)[::-1] / self.shares.sum()
        return (shares + self.strength * target) / (1 + self.strength)


@stored
@dataclass
class Mixture:
    shares: Array
    gaussians: Gaussians
    log_tables: list[Array]  # per categorical column, [groups, levels]; zero for a missing value
    floors: Array
    prior: SharePrior | None = None

    @classmethod
    def blank(cls, groups: int, encoding: Encoding, covariance: Covariance, prior: SharePrior | None) -> "Mixture":
        gaussians = standard_gaussians(groups, len(encoding.scales), covariance)
        tables = [np.zeros((groups, count)) for count in encoding.level_counts]
        return cls(np.full(groups, 1 / groups), gaussians, tables, encoding.floors, prior)

    @property
    def levels_in_use(self) -> list[int]:
        return [int((np.exp(table[:, MISSING + 1 :]).max(0) > _SMOOTHING).sum()) for table in self.log_tables]

    @property
    def free_parameters(self) -> int:
        categorical = len(self.shares) * sum(max(count - 1, 0) for count in self.levels_in_use)
        return len(self.shares) - 1 + self.gaussians.free_parameters + categorical

    def posterior(self, rows: Rows) -> tuple[Array, Array]:
        """Group probabilities `[groups, rows]` and each row's log-likelihood."""
        posterior, likelihood = np.empty((len(self.shares), len(rows))), np.empty(len(rows))
        for start in range(0, len(rows), _BLOCK):
            block = slice(start, start + _BLOCK)
            joint = self.gaussians.log_density(rows.numbers[:, block])
            joint += np.log(self.shares)[:, None]
            for table, levels in zip(self.log_tables, rows.levels[:, block], strict=True):
                joint += table.take(levels, axis=1)
            top = joint.max(0)
            joint -= top
            # Without the floor, far rows give subnormal numbers, which are slow everywhere downstream.
            np.exp(np.maximum(joint, -60, out=joint), out=joint)
            total = joint.sum(0)
            np.divide(joint, total, out=posterior[:, block])
            likelihood[block] = top + np.log(total)
        return posterior, likelihood

    def statistics(self, rows: Rows, weights: Array) -> Statistics:
        """Sums over the rows, given how much of each belongs to each group, `[groups, rows]`."""
        blocks = [slice(start, start + _BLOCK) for start in range(0, len(rows), _BLOCK)]
        moments = np.sum([self.gaussians.statistics(rows.numbers[:, at], weights[:, at]) for at in blocks], axis=0)
        levels = [
            np.array([np.bincount(column, share, table.shape[1]) for share in weights])
            for table, column in zip(self.log_tables, rows.levels, strict=True)
        ]
        return Statistics(weights.sum(1), moments, levels)

    def maximised(self, statistics: Statistics) -> "Mixture":
        shares = (statistics.counts + 1e-9) / (statistics.counts + 1e-9).sum()
        return Mixture(
            self.prior.applied(shares) if self.prior else shares,
            maximise(self.gaussians, statistics.moments, self.floors),
            [_log_table(counts) for counts in statistics.levels],
            self.floors,
            self.prior,
        )


def _log_table(counts: Array) -> Array:
    seen = counts[:, MISSING + 1 :] + 1e-12
    table = np.zeros_like(counts)
    own = seen / seen.sum(1, keepdims=True)
    table[:, MISSING + 1 :] = np.log((1 - _SMOOTHING) * own + _SMOOTHING / seen.shape[1])
    return table
