"""How much more or less each group's outcomes must weigh for a gap to close.

The most accurate decision under a limit on a gap is the one that is best for tilted costs: a missed positive costs
`1 - cut - A`, and a false one `cut + B`, where A and B are linear in the row's group probabilities (the limit's
Lagrange multipliers). The same tilt serves as training weights, or as per-group thresholds.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import least_squares
from scipy.special import expit, logit

from fairwatch.common.arrays import Array, divide
from fairwatch.mitigation.penalised import Constraint, covariance_weights, strata

_LIGHTEST = 0.02
_SOFTNESS = 0.25  # of a decision, in log odds, so that rates have a gradient
_RIDGE = 0.01
_MAX_ROWS = 30_000


@dataclass
class Tilt:
    cut: float
    centres: Array  # [2, groups]: the mean guess, for A and for B
    multipliers: Array  # [2, groups]

    @classmethod
    def closing(
        cls, constraint: Constraint, logits: Array, labels: Array, guess: Array, membership: Array, cut: float
    ) -> "Tilt":
        """The tilt by `guess` that evens out the rates of `membership`, for a model with these log odds."""
        logits, labels, guess, membership = (values[-_MAX_ROWS:] for values in (logits, labels, guess, membership))
        parts, groups = strata(constraint, labels), guess.shape[1]
        contrasts = np.hstack(
            [divide(covariance_weights(membership, rows), membership[rows].mean(0)) for rows in parts]
        )
        # Which of A and B each stratum's multipliers move.
        moves = np.array({"parity": [[1], [1]], "tpr": [[1], [0]], "fpr": [[0], [1]]}.get(constraint, [[0, 1], [1, 0]]))
        centres = moves @ np.array([guess[rows].mean(0) for rows in parts])

        def tilt(free: Array) -> Tilt:
            return cls(cut, centres, moves @ free.reshape(len(parts), groups))

        def decisions(free: Array) -> Array:
            return np.asarray(expit((logits + tilt(free).shift(guess) - logit(cut)) / _SOFTNESS))

        def jacobian(free: Array) -> Array:
            soft, weights = decisions(free), tilt(free).weights(guess)
            steepness = -soft * (1 - soft) / _SOFTNESS * (weights > _LIGHTEST) / weights / [[1 - cut], [cut]]
            sides = [contrasts.T @ (steepness[side, :, None] * (guess - centres[side])) for side in (0, 1)]
            return np.vstack([np.hstack(sides) @ np.kron(moves, np.eye(groups)), _RIDGE * np.eye(len(free))])

        def residuals(free: Array) -> Array:
            return np.append(decisions(free) @ contrasts, _RIDGE * free)

        return tilt(least_squares(residuals, np.zeros(len(parts) * groups), jacobian, max_nfev=40, ftol=1e-4).x)

    def scaled(self, strength: float) -> "Tilt":
        return replace(self, multipliers=self.multipliers * strength)

    def weights(self, guess: Array) -> Array:
        """`[2, rows]`: each row's weight if its label is positive, and if it is negative."""
        a, b = self.multipliers @ guess.T - (self.multipliers * self.centres).sum(1, keepdims=True)
        return np.maximum([1 - a / (1 - self.cut), 1 + b / self.cut], _LIGHTEST)

    def shift(self, guess: Array) -> Array:
        """What those weights add to each row's log odds."""
        positive, negative = self.weights(guess)
        return np.asarray(np.log(positive / negative))
