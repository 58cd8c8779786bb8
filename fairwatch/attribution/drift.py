"""How far each input moved, whether or not that matters to the gap."""

from dataclasses import dataclass

import numpy as np

from fairwatch.attribution.case import Sample
from fairwatch.attribution.features import MISSING
from fairwatch.attribution.weighted import effective_rows, level_shares, mix_change_z, normalised
from fairwatch.common.arrays import Array, divide

_LARGEST = 1e30


@dataclass
class Drift:
    """Arrays are `[sides, inputs]`, or `[periods, sides, inputs]`."""

    z: Array
    size: Array  # in standard deviations, or twice the share of rows that went to another category or went missing
    missing: Array
    means: Array
    deviations: Array

    @classmethod
    def of(cls, sample: Sample) -> "Drift":
        missing, means, deviations = np.stack([_moments(rows.numbers, rows.sides) for rows in sample.periods], axis=1)
        counts = np.array([[[effective_rows(side)] for side in rows.sides] for rows in sample.periods])
        present, pooled = counts * (1 - missing), missing.mean(0)
        both = present.min(0) >= 5
        shifts = np.maximum(np.abs(np.diff(means, axis=0)), np.abs(np.diff(deviations, axis=0)))[0] * both
        lost = np.abs(missing[1] - missing[0])
        z = np.maximum(
            divide(shifts, np.sqrt(divide(deviations**2, present).sum(0))),
            divide(lost, np.sqrt(pooled * (1 - pooled) * divide(1, counts).sum(0))),
        )
        drift = cls(z, np.maximum(divide(shifts, deviations[0]), 2 * lost), missing, means, deviations)
        drift._add_columns(sample)
        return drift

    def went_missing(self, index: int) -> bool:
        """Whether a change in how often it is missing is a main part of the input's movement."""
        side = int(np.argmax(self.z[:, index]))
        lost = abs(self.missing[1, side, index] - self.missing[0, side, index])
        return bool(lost > 0.02 and 4 * lost > self.size[side, index])

    def _add_columns(self, sample: Sample) -> None:
        z, size, *missing = np.zeros((4, len(self.z), len(sample.columns)))
        for side, index in np.ndindex(z.shape):
            weights = [rows.sides[side] for rows in sample.periods]
            shares = level_shares([rows.levels[:, index] for rows in sample.periods], weights)
            z[side, index], size[side, index] = mix_change_z(shares, weights), np.abs(shares[1] - shares[0]).sum()
            missing[0][side, index], missing[1][side, index] = shares[:, MISSING]
        self.z, self.size = np.hstack([self.z, z]), np.hstack([self.size, size])
        self.missing = np.concatenate([self.missing, missing], axis=2)


def finite(numbers: Array) -> Array:
    """As float64 whose squares do not overflow. NaN stays."""
    return np.clip(numbers.astype(np.float64), -_LARGEST, _LARGEST)


def _moments(numbers: Array, sides: Array) -> Array:
    present, shares = ~np.isnan(numbers), np.array([normalised(side) for side in sides])
    values = np.where(present, finite(numbers), 0)
    centre = divide(values.sum(0), present.sum(0))
    centred, covered = (values - centre) * present, shares @ present
    means = divide(shares @ centred, covered)
    deviations = np.sqrt(np.maximum(divide(shares @ centred**2, covered) - means**2, 0))
    return np.array([np.clip(1 - covered, 0, 1), means + centre, deviations])
