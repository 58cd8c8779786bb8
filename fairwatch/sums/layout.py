"""Where each moment of the group weights sits in the last axis of a view's sums.

With known groups the only weight is 1. With guessed ones a row has a weight `b` for each group, and intervals need
the sums of their products. With a sample there is also the known rows' error `e = (truth - b) / chance`, kept apart,
because the share of rows that are known is taken from each window when it is read.

A group's columns follow those of the groups before it, so a new group only appends.
"""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from fairwatch.common.arrays import Array

Weights = Literal["known", "guessed", "corrected"]
ALL_ROWS, SAMPLE_WEIGHT = 0, 1


@dataclass(frozen=True, eq=False)
class Layout:
    weights: Weights
    groups: int
    width: int
    first: Array  # [1 or 3, groups]: b; or b, e and the truth
    second: Array  # [1 or 3, groups, groups]: bb; or bb, be + eb and ee. -1 where not kept

    def moments(self, guess: Array, truth: Array | None, odds: Array | None) -> Array:
        """Every column for each row, `[rows, width]`, from weights shaped `[groups, rows]`."""
        out = np.empty((self.width, guess.shape[1]))
        out[ALL_ROWS], out[self.first[0]] = 1, guess
        kept = [
            (one, other) for one in range(self.groups) for other in range(one + 1) if self.second[0, one, other] >= 0
        ]
        for one, other in kept:
            np.multiply(guess[one], guess[other], out=out[self.second[0, one, other]])
        if truth is not None and odds is not None:
            error = (truth - guess) * odds
            out[SAMPLE_WEIGHT], out[self.first[1]], out[self.first[2]] = odds, error, truth * (odds > 0)
            for one, other in kept:
                out[self.second[1, one, other]] = guess[one] * error[other] + error[one] * guess[other]
                out[self.second[2, one, other]] = error[one] * error[other]
        return np.ascontiguousarray(out.T)


@cache
def layout(weights: Weights, groups: int, all_pairs: bool) -> Layout:
    if weights == "known":
        return Layout(weights, 1, 1, np.zeros((1, 1), int), np.zeros((1, 1, 1), int))
    terms, width = (3, 2) if weights == "corrected" else (1, 1)
    first, second = np.zeros((terms, groups), int), np.full((terms, groups, groups), -1)
    for group in range(groups):
        first[:, group] = width + np.arange(terms)
        width += terms
        for other in range(0 if all_pairs else group, group + 1):
            second[:, group, other] = second[:, other, group] = width + np.arange(terms)
            width += terms
    return Layout(weights, groups, width, first, second)
