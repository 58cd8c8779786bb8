"""Puts raw columns on the footing that EM needs: a common scale, no wild outliers, no rare categories."""

from dataclasses import dataclass

import numpy as np

from fairwatch.common.arrays import Array
from fairwatch.common.persist import stored

MISSING, RARE = 0, 1
_MAX_LEVELS = 100
_MIN_LEVEL_COUNT = 5
_ATOM_SHARE = 0.05
_SUMMARY_ROWS = 50_000


@dataclass
class Rows:
    """Encoded rows, columns first."""

    numbers: Array  # [numeric columns, rows], NaN where missing
    levels: Array  # [categorical columns, rows]

    def __len__(self) -> int:
        return int(self.numbers.shape[1])

    def __getitem__(self, rows: Array | slice) -> "Rows":
        if isinstance(rows, slice):
            return Rows(self.numbers[:, rows], self.levels[:, rows])
        # Indexing would put the columns of a row side by side, and every later pass would stride.
        return Rows(self.numbers.take(rows, 1), self.levels.take(rows, 1))


@stored
@dataclass
class Encoding:
    """Raw input is `numbers[rows, columns]` and `codes[rows, columns]`, where code 0 is a missing value."""

    centres: Array
    scales: Array
    bounds: Array  # [2, columns], in raw units
    floors: Array  # the least variance of a component, in scaled units
    level_of_code: list[Array]  # the last entry serves every code not seen in the fit

    @classmethod
    def fit(cls, numbers: Array, codes: Array, common_scale: bool = False) -> "Encoding":
        some = numbers if len(numbers) <= _SUMMARY_ROWS else np.random.default_rng(0).choice(numbers, _SUMMARY_ROWS)
        summaries = np.array([_summarise(values[np.isfinite(values)]) for values in some.T]).reshape(-1, 5)
        centres, scales, lows, highs, floors = summaries.T
        if common_scale and len(scales):
            scales = np.full_like(scales, np.sqrt(np.mean(scales**2)))
        levels = [_levels(values) for values in codes.T]
        return cls(centres, scales, np.array([lows, highs]), np.maximum(floors / scales**2, 1e-6), levels)

    @property
    def level_counts(self) -> list[int]:
        return [int(levels.max()) + 1 for levels in self.level_of_code]

    def encode(self, numbers: Array, codes: Array) -> Rows:
        scaled = np.array(numbers.T, np.float64, order="C")
        scaled[np.isinf(scaled)] = np.nan
        np.clip(scaled, self.bounds[0, :, None], self.bounds[1, :, None], out=scaled)
        scaled -= self.centres[:, None]
        scaled /= self.scales[:, None]
        levels = np.empty(codes.T.shape, np.intp)
        for index, table in enumerate(self.level_of_code):
            levels[index] = table.take(codes[:, index], mode="clip")
        return Rows(scaled, levels)

    def log_jacobian(self, rows: Rows) -> Array:
        """What turns a log density in scaled units into one in the columns' own units."""
        correction: Array = -np.log(self.scales) @ ~np.isnan(rows.numbers)
        return correction


def _summarise(values: Array) -> tuple[float, float, float, float, float]:
    """Centre, scale, clipping bounds and variance floor of one column."""
    values = values.astype(np.float64)
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < 2:
        constant = float(distinct[0]) if len(distinct) else 0.0
        return constant, 1.0, constant, constant, 1.0
    low, high = np.quantile(values, [0.02, 0.98])
    reach = 2 * (high - low) or distinct[-1] - distinct[0]
    kept = np.clip(values, low - reach, high + reach)
    scale = float(kept.std())
    # A component could shrink onto one much-repeated value, or between two neighbouring integers.
    atom = counts.max() / len(values) if counts.max() > max(_ATOM_SHARE * len(values), 2) else 0
    step = min(float(np.diff(distinct).min()), scale)
    return float(kept.mean()), scale, low - reach, high + reach, max(step**2 / 4, scale**2 * atom / 2)


def _levels(codes: Array) -> Array:
    counts = np.bincount(codes, minlength=1)
    counts[MISSING] = 0
    commonest = np.argsort(-counts, kind="stable")[:_MAX_LEVELS]
    kept = commonest[counts[commonest] >= _MIN_LEVEL_COUNT]
    table = np.full(len(counts) + 1, RARE)
    table[MISSING] = MISSING
    table[kept] = np.arange(len(kept)) + RARE + 1
    return table
