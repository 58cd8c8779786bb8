"""Small operations on arrays, whose axes may grow as new groups appear."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def padded(array: Array, shape: Sequence[int], fill: float = 0) -> Array:
    """`array` with its trailing axes grown to at least `shape`; the same object when they already are."""
    lead = array.ndim - len(shape)
    target = (*array.shape[:lead], *(max(sizes) for sizes in zip(array.shape[lead:], shape, strict=True)))
    if target == array.shape:
        return array
    grown = np.full(target, fill, array.dtype)
    grown[tuple(slice(size) for size in array.shape)] = array
    return grown


def add_padded(left: Array, right: Array) -> Array:
    total: Array = padded(left, right.shape) + padded(right, left.shape)
    return total


def divide(top: Array | float, bottom: Array | float, otherwise: float = 0.0) -> Array:
    """`top / bottom` where `bottom` is positive."""
    usable = np.greater(bottom, 1e-12)
    if usable.all():
        return np.asarray(np.divide(top, bottom))
    return np.where(usable, top / np.where(usable, bottom, 1), otherwise)


def about_one(totals: Array) -> Array:
    """Whether group probabilities add up, allowing for rounding."""
    return np.asarray(np.abs(totals - 1) <= 0.03)


def is_among(values: Array, others: Array) -> Array:
    """As `np.isin`, but only `others` are sorted. They must not be empty."""
    ordered = np.sort(others)
    return np.asarray(ordered.take(np.searchsorted(ordered, values), mode="clip") == values)


def run_starts(sorted_values: Array) -> Array:
    """The index at which each run of equal values begins."""
    changed = np.ones(len(sorted_values), bool)
    changed[1:] = sorted_values[1:] != sorted_values[:-1]
    return np.flatnonzero(changed)
