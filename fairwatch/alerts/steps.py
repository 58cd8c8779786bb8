"""Cuts buckets into steps that each hold enough rows to tell something."""

import numpy as np

from fairwatch.common.arrays import Array, run_starts
from fairwatch.gaps.rates import count_rows
from fairwatch.sums.layout import ALL_ROWS
from fairwatch.sums.view import View

_STEP_ROWS, _STEP_KNOWN_ROWS = 150, 20
# Bounds the arrays of one pass.
_PAIR_STEPS = 20_000


def step_size(view: View) -> int:
    return _STEP_KNOWN_ROWS if view.layout.weights == "corrected" else _STEP_ROWS


def support_of(view: View, sums: Array, needs_labels: bool) -> Array:
    """Per bucket, the rows that tell something: labelled ones if labels are needed, known ones in a sample."""
    columns = view.layout.first[2] if view.layout.weights == "corrected" else [ALL_ROWS]
    return sum((count_rows(view, sums, needs_labels, column) for column in columns), np.zeros(len(sums))).round(3)


def step_ends(bucket_ends: Array, support: Array, size: int) -> Array:
    """A step ends at the first bucket boundary by which it has `size` support."""
    firsts = run_starts(bucket_ends)
    totals = np.cumsum(np.maximum(np.add.reduceat(support, firsts), 0))
    following = np.searchsorted(totals, totals + size).tolist()
    chosen, index = [], int(np.searchsorted(totals, size))
    while index < len(totals):
        chosen.append(index)
        index = following[index]
    ends: Array = bucket_ends[firsts][chosen]
    return ends


def in_passes(ends: Array, pairs: int) -> list[Array]:
    size = max(_PAIR_STEPS // max(pairs, 1), 8)
    return [ends[at : at + size] for at in range(0, len(ends), size)]
