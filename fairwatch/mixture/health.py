"""How far a fitted mixture can be believed."""

import math
from itertools import combinations

import numpy as np

from fairwatch.common.arrays import Array
from fairwatch.common.normal import upper_quantile
from fairwatch.mixture.encoding import MISSING
from fairwatch.mixture.model import Mixture


def separation(mixture: Mixture) -> float:
    """The distance between the two closest groups, in standard deviations.

    It is the Mahalanobis distance for Gaussians with one covariance. Other groups get the distance
    at which such Gaussians would overlap as much, by the Bhattacharyya coefficient.
    """
    means, covariances = mixture.gaussians.means, mixture.gaussians.covariances
    log_volumes = np.linalg.slogdet(covariances)[1]
    distances = []
    for one, other in combinations(range(len(mixture.shares)), 2):
        pooled, apart = (covariances[one] + covariances[other]) / 2, means[one] - means[other]
        distance = apart @ np.linalg.solve(pooled, apart) / 8
        distance += (np.linalg.slogdet(pooled)[1] - (log_volumes[one] + log_volumes[other]) / 2) / 2
        for table in mixture.log_tables:
            distance -= np.log(np.exp((table[one] + table[other])[MISSING + 1 :] / 2).sum())
        distances.append(distance)
    return math.sqrt(8 * max(min(distances, default=0.0), 0.0))


def minimum_separation(groups: int, error_rate: float) -> float:
    """The separation that keeps the share of misassigned rows under `error_rate`, by a union bound."""
    return 2 * float(upper_quantile(error_rate / max(groups - 1, 1)))


def is_identifiable(mixture: Mixture) -> bool:
    """Whether the data determine the groups: always with a numeric column, else by Kruskal's condition."""
    if mixture.gaussians.means.shape[1]:
        return True
    groups, blocks = len(mixture.shares), [1, 1, 1]
    for levels in sorted(mixture.levels_in_use, reverse=True):
        blocks[blocks.index(min(blocks))] *= levels
    return sum(min(groups, states) for states in blocks) >= 2 * groups + 2


def entropy(posterior: Array) -> Array:
    """Per row of `[groups, rows]`: 0 when the group is certain, 1 when all are equally likely."""
    nats: Array = -(posterior * np.log(np.maximum(posterior, 1e-30))).sum(0)
    return nats / math.log(max(len(posterior), 2))


def agreement(posterior: Array, other: Array) -> Array:
    """Per row: the probability mass that two posteriors give to the same groups."""
    overlap: Array = np.minimum(posterior, other).sum(0)
    return overlap


def auc(scores: Array, positive: Array) -> float | None:
    """Area under the ROC curve; ties count half."""
    ordered = np.sort(scores[~positive])
    if not len(ordered) or not positive.any():
        return None
    below = np.searchsorted(ordered, scores[positive], "left") + np.searchsorted(ordered, scores[positive], "right")
    return float(below.mean() / (2 * len(ordered)))
