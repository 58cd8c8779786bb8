"""The numeric half of a mixture: Gaussian components with missing values marginalised.

Data are `[columns, rows]`. Statistics are weighted sums of `[1, x][1, x]'` for a full covariance, shaped
`[groups, columns + 1, columns + 1]`, or of `1, x, x^2` per column otherwise, shaped `[groups, 3, columns]`.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from fairwatch.common.arrays import Array, run_starts
from fairwatch.common.persist import stored

Covariance = Literal["full", "diagonal", "spherical"]
_LOG_TAU = np.log(2 * np.pi)
# Keeps a component that has lost all its rows at the origin with unit variance.
_EMPTY = 1e-9


@stored
@dataclass
class FullGaussians:
    means: Array  # [groups, columns]
    covariances: Array  # [groups, columns, columns]
    _whiteners: dict[bytes, tuple[Array, Array]] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def from_statistics(cls, statistics: Array, floors: Array) -> "FullGaussians":
        moments = statistics + _EMPTY * np.eye(statistics.shape[1])
        moments = moments / moments[:, :1, :1]
        means = moments[:, 0, 1:]
        covariances = moments[:, 1:, 1:] - means[:, :, None] * means[:, None, :]
        # Flooring the eigenvalues also stops a collapse along a slanted direction, such as two equal columns.
        scale = np.sqrt(np.outer(floors, floors))
        values, vectors = np.linalg.eigh(covariances / scale)
        return cls(means, (vectors * np.maximum(values, 1)[:, None, :]) @ vectors.transpose(0, 2, 1) * scale)

    @property
    def variances(self) -> Array:
        return np.diagonal(self.covariances, axis1=1, axis2=2)

    @property
    def free_parameters(self) -> int:
        groups, columns = self.means.shape
        return int(groups * columns * (columns + 3) // 2)

    def log_density(self, x: Array) -> Array:
        out = np.empty((len(self.means), x.shape[1]))
        for seen, rows, values in _by_pattern(x):
            whitener, constant = self._whitener(seen)
            z = (whitener @ values).reshape(len(self.means), -1, values.shape[1])
            out[:, rows] = constant[:, None] - 0.5 * np.einsum("kdn,kdn->kn", z, z)
        return out

    def statistics(self, x: Array, weights: Array) -> Array:
        total = np.zeros((len(self.means), len(x) + 1, len(x) + 1))
        for seen, rows, values in _by_pattern(x):
            weighted = (weights[:, None, rows] * values).reshape(-1, values.shape[1])
            moments = (weighted @ values.T).reshape(len(self.means), len(values), len(values))
            total += moments if seen.all() else self._completed(moments, seen)
        return total

    def _whitener(self, seen: Array) -> tuple[Array, Array]:
        """A matrix that takes `[1, x]` to every group's standardised residuals, and the log normalisers."""
        key = seen.tobytes()
        if key not in self._whiteners:
            roots = np.linalg.cholesky(self.covariances[:, seen][:, :, seen])
            inverse = np.linalg.inv(roots)
            matrix = np.concatenate([-inverse @ self.means[:, seen, None], inverse], axis=2)
            constant = -np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(1) - 0.5 * seen.sum() * _LOG_TAU
            self._whiteners[key] = matrix.reshape(-1, seen.sum() + 1), constant
        return self._whiteners[key]

    def _completed(self, moments: Array, seen: Array) -> Array:
        """Expected moments of all columns, given those of the observed ones."""
        cross = self.covariances[:, seen]
        slopes = np.linalg.solve(cross[:, :, seen], cross).transpose(0, 2, 1)
        fill = np.zeros((len(self.means), len(seen) + 1, seen.sum() + 1))
        fill[:, 0, 0] = 1
        fill[:, 1:, 0] = self.means - (slopes @ self.means[:, seen, None])[..., 0]
        fill[:, 1:, 1:] = slopes
        completed: Array = fill @ moments @ fill.transpose(0, 2, 1)
        completed[:, 1:, 1:] += moments[:, :1, :1] * (self.covariances - slopes @ cross)
        return completed


@stored
@dataclass
class DiagonalGaussians:
    means: Array  # [groups, columns]
    variances: Array  # [groups, columns]
    spherical: bool = False

    @classmethod
    def from_statistics(cls, statistics: Array, floors: Array, spherical: bool) -> "DiagonalGaussians":
        counts = statistics[:, 0] + _EMPTY
        means = statistics[:, 1] / counts
        variances = (statistics[:, 2] + _EMPTY) / counts - means**2
        if spherical and len(floors):
            pooled = (variances * counts).sum(1, keepdims=True) / counts.sum(1, keepdims=True)
            return cls(means, np.maximum(pooled, floors.max()) * np.ones_like(means), True)
        return cls(means, np.maximum(variances, floors))

    @property
    def covariances(self) -> Array:
        return self.variances[:, :, None] * np.eye(self.means.shape[1])

    @property
    def free_parameters(self) -> int:
        return self.means.size + (len(self.means) if self.spherical else self.means.size)

    def log_density(self, x: Array) -> Array:
        precision = 1 / self.variances
        constant = -0.5 * (self.means**2 * precision + np.log(self.variances) + _LOG_TAU)
        density: Array = np.concatenate([constant, self.means * precision, -0.5 * precision], axis=1) @ _powers(x)
        return density

    def statistics(self, x: Array, weights: Array) -> Array:
        sums: Array = weights @ _powers(x).T
        return sums.reshape(len(weights), 3, len(x))


Gaussians = FullGaussians | DiagonalGaussians


def standard_gaussians(groups: int, columns: int, covariance: Covariance) -> Gaussians:
    means = np.zeros((groups, columns))
    if covariance == "full" and columns > 1:
        return FullGaussians(means, np.tile(np.eye(columns), (groups, 1, 1)))
    return DiagonalGaussians(means, np.ones_like(means), covariance == "spherical")


def maximise(previous: Gaussians, statistics: Array, floors: Array) -> Gaussians:
    if isinstance(previous, FullGaussians):
        return FullGaussians.from_statistics(statistics, floors)
    return DiagonalGaussians.from_statistics(statistics, floors, previous.spherical)


def _powers(x: Array) -> Array:
    """`1, x, x^2` for each column, all zero where the value is missing."""
    out = np.empty((3, *x.shape))
    missing = np.isnan(x)
    out[0], out[1] = ~missing, x
    out[1][missing] = 0
    np.square(out[1], out=out[2])
    return out.reshape(3 * len(x), x.shape[1])


def _by_pattern(x: Array) -> Iterator[tuple[Array, Array | slice, Array]]:
    """For each pattern of observed columns: the pattern, its rows, and their `[1, x]`."""
    seen = ~np.isnan(x)
    ones = np.ones((1, x.shape[1]))
    if seen.all():
        yield seen[:, 0], slice(None), np.concatenate([ones, x])
        return
    packed = np.ascontiguousarray(np.packbits(seen, axis=0).T)
    patterns = packed.view(f"S{packed.shape[1]}").ravel()
    order = np.argsort(patterns, kind="stable")
    for rows in np.split(order, run_starts(patterns[order])[1:]):
        pattern = seen[:, rows[0]]
        yield pattern, rows, np.concatenate([ones[:, rows], x[:, rows][pattern]])
