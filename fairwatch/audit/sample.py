"""The rows that an audit looks at, and their weights in each group."""

import numpy as np
import polars as pl

from fairwatch.common.arrays import Array
from fairwatch.decode.batch import stack
from fairwatch.groups.base import Groups

MAX_ROWS = 200_000
_MAX_VALUES = 10_000_000
_DRAW = "@draw"


class Sample:
    """All the rows added, or as many as fit, drawn at random."""

    def __init__(self) -> None:
        self.frame = pl.DataFrame()
        self._random = np.random.default_rng(0)

    def add(self, frame: pl.DataFrame) -> None:
        both = stack([self.frame, frame.with_columns(pl.Series(_DRAW, self._random.random(frame.height)))])
        room = min(MAX_ROWS, _MAX_VALUES // both.width)
        self.frame = both.bottom_k(room, by=_DRAW) if both.height > room else both


def with_group(frame: pl.DataFrame, groups: Groups) -> pl.DataFrame:
    """Leaves out the rows that plainly have no group, so that a thin sample is kept whole."""
    if groups.spec.evidence not in ("observed", "sampled") or groups.spec.column is None:
        return frame
    return frame.drop_nulls(groups.spec.column) if groups.spec.column in frame else frame.clear()


def weights_of(frame: pl.DataFrame, groups: Groups) -> Array:
    """`[rows, groups]`. A sampled attribute counts only where it is known; a guessed one counts by its probability."""
    if not frame.height or groups.unavailable():
        return np.zeros((frame.height, len(groups.names)))
    records = groups.read(frame)
    if groups.spec.evidence == "latent":
        groups.rescore(records)
    member = groups.membership(records)
    if member.codes is None:
        return np.asarray(member.guess, np.float64)
    known = member.codes[:, None] == np.arange(1, len(groups.names) + 1)
    if member.odds is None or not known.any():
        return np.asarray(known, np.float64)
    return np.asarray(known * member.odds[:, None] / member.odds[known.any(1)].mean(), np.float64)
