"""SEMMS: the empirical Bayes variable selection of Bar, Booth and Wells.

The model is `y = intercept + sum(z[k] * sign[k] * u[k]) + noise`, where each sign is -1, 0 or +1 and the sizes `u` are
normal. The search alternates between fitting the sizes' distribution and changing the one sign that gains most.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, xlogy

from fairwatch.common.arrays import Array

_STARTING_COLUMNS = 5
_ROUNDS = 20
_SMALLEST_VARIANCE = 1e-8
_LARGEST_LOGIT = 8.0
SIGNS = np.array([-1, 0, 1])


@dataclass
class Effects:
    """The selected columns' sizes are N(mean, spread), and the noise is N(0, noise). Both are variances."""

    intercept: float
    mean: float
    spread: float
    noise: float


@dataclass
class Products:
    """All that the likelihood needs of the data: the products of `[candidates..., 1, y]` with each other."""

    rows: int
    squares: Array  # [candidates + 2]
    with_used: Array  # [candidates + 2, selected + 2]: with the selected columns times their signs, 1 and y
    used: Array  # [selected + 2, selected + 2]

    @classmethod
    def of(cls, z: Array, y: Array, signs: Array, weights: Array) -> "Products":
        chosen, own = np.flatnonzero(signs), np.column_stack([np.ones(len(y)), y])
        used = np.column_stack([z[:, chosen] * signs[chosen], own])
        weighted = used * weights[:, None]
        squares = np.append(np.einsum("ij,ij,i->j", z, z, weights), weights @ own**2)
        return cls(len(y), squares, np.vstack([z.T @ weighted, own.T @ weighted]), used.T @ weighted)

    def shrinkage(self, effects: Effects) -> Array:
        """The K for which the inverse covariance of y is `(I - G K G') / noise`, G being the selected columns."""
        gram = self.used[:-2, :-2]
        return np.linalg.inv(gram + effects.noise / effects.spread * np.eye(len(gram)))

    def residual(self, effects: Effects) -> Array:
        """The combination of the used columns that is y less its mean."""
        return np.append(np.full(len(self.used) - 2, -effects.mean), [-effects.intercept, 1])

    def deviations(self, effects: Effects) -> Array:
        """How far each selected column's size is expected to be from the mean."""
        return np.asarray(self.shrinkage(effects) @ self.used[:-2] @ self.residual(effects))


def select(
    z: Array, y: Array, binary: bool, max_correlation: float, min_gain: float, most: int, max_steps: int
) -> tuple[Array, int]:
    """Each column's sign, and the steps taken. The columns of `z` are standardised; a constant one is all zeros."""
    signs = _start(z, y, max_correlation, min(most, _STARTING_COLUMNS))
    logits = np.zeros(len(y))
    visited: set[bytes] = set()
    effects = Effects(0.0, 0.0, 0.1, 0.5)
    while len(visited) < max_steps and signs.tobytes() not in visited:
        visited.add(signs.tobytes())
        if binary:
            products, effects, logits = _fit_logistic(z, y, signs, effects, logits)
        else:
            products = Products.of(z, (y - y.mean()) / y.std(), signs, np.ones(len(y)))
            effects = fit_effects(products, effects)
        gain = gains(products, effects, signs)
        closed = correlates(z, signs != 0, max_correlation).any(1) | ~z.any(0) | (np.count_nonzero(signs) >= most)
        gain[closed & (signs == 0)] = 0
        # Any gain is enough to drop a column, or noise from the start would stay in.
        gain[signs != 0, 1] += min_gain
        column, state = np.unravel_index(np.argmax(gain), gain.shape)
        if gain[column, state] <= min_gain:
            break
        signs[column] = SIGNS[state]
    return signs, len(visited)


def correlates(z: Array, selected: Array, max_correlation: float) -> Array:
    """`[candidates, selected]`: whether an unselected column says much the same as a selected one."""
    return np.asarray((np.abs(z.T @ z[:, selected]) > max_correlation * len(z)) & ~selected[:, None])


def fit_effects(products: Products, start: Effects, known_noise: float | None = None) -> Effects:
    """EM for the two variances, with the signs held."""
    gram, count = products.used[:-2, :-2], len(products.used) - 2
    # Least squares on the selected columns is the same under any of these covariances, so it is done once.
    fitted = np.linalg.lstsq(products.used[:-1, :-1], products.used[:-1, -1])[0]
    mean = float(np.median(np.abs(fitted[:-1]))) if count else start.mean
    effects = Effects(float(fitted[-1]), mean, start.spread, known_noise or start.noise)
    for _ in range(_ROUNDS):
        uncertainty, deviations = effects.noise * products.shrinkage(effects), products.deviations(effects)
        left = products.residual(effects) - np.append(deviations, [0, 0])
        noise = known_noise or float(left @ products.used @ left + np.sum(gram * uncertainty)) / products.rows
        effects.noise = max(noise, _SMALLEST_VARIANCE)
        if count:
            # Without this floor, a few strong effects of one size would shut out every weaker one.
            floor = (max(mean - 2 * np.sqrt(effects.noise), 0) / 3) ** 2
            spread = float(deviations @ deviations + np.trace(uncertainty)) / count
            effects.spread = max(spread, floor, _SMALLEST_VARIANCE)
    return effects


def gains(products: Products, effects: Effects, signs: Array) -> Array:
    """`[candidates, 3]`: the change in log likelihood from giving one column each of SIGNS, by rank-one updates."""
    shrinkage, residual = products.shrinkage(effects), products.residual(effects)
    overlap = products.with_used[:-2, :-2]
    # Each candidate's product with itself and with the residual, under the inverse covariance.
    own = np.maximum(products.squares[:-2] - np.sum(overlap @ shrinkage * overlap, axis=1), 0)[:, None] / effects.noise
    shared = (products.with_used[:-2] @ residual - overlap @ products.deviations(effects))[:, None] / effects.noise
    shift = effects.mean * (SIGNS - signs[:, None])
    widening = effects.spread * (np.abs(SIGNS) - np.abs(signs)[:, None])
    growth = np.maximum(1 + widening * own, 1e-12)
    fit = 2 * shift * shared - shift**2 * own + widening * (shared - shift * own) ** 2 / growth - np.log(growth)

    states = signs[:, None] == SIGNS
    counts = states.sum(0)
    moved = counts - states[:, None, :] + np.eye(3)
    return np.asarray(fit / 2 + xlogy(moved, moved).sum(-1) - xlogy(counts, counts).sum())


def _start(z: Array, y: Array, max_correlation: float, count: int) -> Array:
    strength, signs = z.T @ (y - y.mean()), np.zeros(z.shape[1], np.int64)
    for _ in range(count):
        free = np.abs(strength) * (signs == 0) * ~correlates(z, signs != 0, max_correlation).any(1)
        best = np.argmax(free)
        if free[best] > 0:
            signs[best] = np.sign(strength[best])
    return signs


def _fit_logistic(z: Array, y: Array, signs: Array, effects: Effects, logits: Array) -> tuple[Products, Effects, Array]:
    """Reweighted least squares. Without the weights, a few confidently wrong rows would decide the selection."""
    chosen = np.flatnonzero(signs)
    for _ in range(_ROUNDS):
        chance = expit(logits)
        weights = chance * (1 - chance)
        products = Products.of(z, logits + (y - chance) / weights, signs, weights)
        effects = fit_effects(products, effects, known_noise=1.0)
        sizes = signs[chosen] * (effects.mean + products.deviations(effects))
        previous, logits = logits, np.clip(effects.intercept + z[:, chosen] @ sizes, -_LARGEST_LOGIT, _LARGEST_LOGIT)
        if np.abs(logits - previous).max() < 0.05:
            break
    return products, effects, logits
