"""Rows as a dict of numpy columns. A missing column, or a narrower one, reads as zeros."""

from collections.abc import Sequence

import numpy as np

from fairwatch.common.arrays import Array, padded

Records = dict[str, Array]


def length(records: Records) -> int:
    return len(next(iter(records.values()), ()))


def take(records: Records, rows: Array | slice) -> Records:
    return {name: values[rows] for name, values in records.items()}


def concat(parts: Sequence[Records]) -> Records:
    parts = [part for part in parts if length(part)] or parts[:1]
    if len(parts) == 1:
        return dict(parts[0])
    widest: Records = {}
    for part in parts:
        for name, values in part.items():
            if name not in widest or values.shape[1:] > widest[name].shape[1:]:
                widest[name] = values
    return {
        name: np.concatenate([column(part, name, model.dtype, *model.shape[1:]) for part in parts])
        for name, model in widest.items()
    }


def column(records: Records, name: str, dtype: np.typing.DTypeLike, width: int | None = None) -> Array:
    """One column, `[rows]` or `[rows, width]`."""
    if name not in records:
        return np.zeros((length(records),) if width is None else (length(records), width), dtype)
    return records[name] if width is None else padded(records[name], [width])[:, :width]
