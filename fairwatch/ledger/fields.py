"""The columns of a record. Each attribute adds its own, named `<part>/<attribute>`."""

import numpy as np
import polars as pl

from fairwatch.common.arrays import Array
from fairwatch.decode import batch

KEY = "key"  # uint64: the id's hash, or a number drawn for a row without one
TIME = "time"  # int64: event time, or arrival time if none was logged
SCORE = "score"  # float64, NaN if none
DECISION = "decision"  # int8
LABEL = "label"  # float64, NaN if none
VERSION = "version"  # int16 code, 0 if none
SLIMMED = "slimmed"  # int8: 1 if the columns that only a warm-up needs were left out


def floats(frame: pl.DataFrame, name: str | None) -> Array:
    """A decoded column as writable float64; NaN for nulls, or if the frame lacks it."""
    if name is None or name not in frame:
        return np.full(frame.height, np.nan)
    return frame[name].cast(pl.Float64, strict=False).to_numpy(writable=True)


def decisions_in(frame: pl.DataFrame, threshold: float) -> Array:
    """Whether each row's decision was positive: as logged, or else by its score."""
    logged = floats(frame, batch.DECISION)
    return np.where(np.isnan(logged), floats(frame, batch.SCORE) >= threshold, logged == 1)
