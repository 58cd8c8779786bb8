"""Whether rows hold groups at all. A mixture fits any skewed or flat column better than one Gaussian does."""

from itertools import combinations

import numpy as np

from fairwatch.common.arrays import Array
from fairwatch.mixture.encoding import Rows

_SURE = 4.0
_QUANTILES, _HISTOGRAM_BINS, _MOST_COLUMNS = np.linspace(0, 1, 6)[1:-1], 24, 30


def has_structure(rows: Rows) -> bool:
    """Groups make columns depend on each other, or give one column two peaks."""
    present = [values[~np.isnan(values)] for values in rows.numbers]
    if any(len(values) and _has_valley(values) for values in present):
        return True
    binned = [
        np.searchsorted(np.quantile(own, _QUANTILES), values)
        for own, values in zip(present, rows.numbers, strict=True)
        if len(own)
    ]
    columns = [*binned, *np.minimum(rows.levels, 12)]
    return len(columns) > _MOST_COLUMNS or any(_depend(*pair) for pair in combinations(columns, 2))


def _has_valley(values: Array) -> bool:
    counts = np.histogram(values, _HISTOGRAM_BINS, tuple(np.quantile(values, [0.002, 0.998])))[0]
    rim = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    return bool((rim - counts > _SURE * np.sqrt(rim + counts)).any())


def _depend(one: Array, other: Array) -> bool:
    """Pearson's chi-square, as a z score by the cube-root approximation."""
    width = other.max() + 1
    table = np.bincount(one * width + other, minlength=(one.max() + 1) * width).reshape(-1, width)
    table = table[table.any(1)][:, table.any(0)]
    expected, freedom = np.outer(table.sum(1), table.sum(0)) / len(one), (len(table) - 1) * (table.shape[1] - 1)
    if not freedom:
        return False
    spread = 2 / (9 * freedom)
    return bool((((table - expected) ** 2 / expected).sum() / freedom) ** (1 / 3) > 1 - spread + _SURE * spread**0.5)
