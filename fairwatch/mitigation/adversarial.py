"""Adversarial debiasing, small enough to need no neural network library."""

from typing import Any

import numpy as np

from fairwatch.common.arrays import Array
from fairwatch.mitigation.penalised import FairClassifier

_POWERS = np.arange(1, 5)


class AdversarialClassifier(FairClassifier):
    """Logistic regression that is penalised by how well an adversary tells the groups from its score.

    The adversary is a quartic in the score, one for each label under an error-rate constraint. It is solved exactly at
    every step, so training does not oscillate. The penalty is on the variance of membership that it explains.
    """

    def _unfairness(self, membership: Array, parts: list[Array]) -> Any:
        known = membership.sum(1) > 0
        parts = [np.flatnonzero(rows & known) for rows in parts if (rows & known).any()]
        targets = [membership[rows] - membership[rows].mean(0) for rows in parts]

        def unfairness(chances: Array) -> tuple[float, Array]:
            value, gradient = 0.0, np.zeros(len(chances))
            for rows, target in zip(parts, targets, strict=True):
                powers = np.vander(2 * chances[rows] - 1, len(_POWERS) + 1, increasing=True)
                basis = powers[:, 1:] - powers[:, 1:].mean(0)
                gram = basis.T @ basis + 1e-3 * len(rows) * np.eye(len(_POWERS))
                adversary = np.linalg.solve(gram, basis.T @ target)
                guess = basis @ adversary
                value += (guess * target).sum() / len(rows)
                # The adversary is at its optimum, so its own change adds nothing to the gradient.
                slopes = 2 * (powers[:, :-1] * _POWERS) @ adversary
                gradient[rows] += 2 * ((target - guess) * slopes).sum(1) / len(rows)
            return self.penalty * value, self.penalty * gradient

        return unfairness
