"""A view's sums over some periods, read as the moments of one rate."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairwatch.common.arrays import Array, divide
from fairwatch.gaps.rates import UU, UV, VV, Rate, U, V
from fairwatch.sums.layout import ALL_ROWS, SAMPLE_WEIGHT, Layout
from fairwatch.sums.view import View

# As a cell index: all rows together.
OVERALL = -1


class Periods:
    """A view's sums, one set for each of several spans of time."""

    def __init__(self, view: View, sums: Array) -> None:
        self.view = view
        self.layout = view.layout
        # [channels, periods, known cells, moments]
        self.by_channel = np.ascontiguousarray(np.moveaxis(view.fitted(sums), 2, 0))

    def __len__(self) -> int:
        return int(self.by_channel.shape[1])

    def moments(self, rate: Rate) -> "Moments":
        return self.project(rate.terms)

    def project(self, terms: Array) -> "Moments":
        flat = terms.reshape(-1, terms.shape[2]) @ self.by_channel.reshape(terms.shape[2], -1)
        return Moments(self.layout, flat.reshape(*terms.shape[:2], *self.by_channel.shape[1:]))

    def counts(self, channels: list[int]) -> "Moments":
        """Moments whose `v` counts the rows in these channels."""
        terms = np.zeros((5, 1, len(self.by_channel)))
        terms[V, 0, channels] = 1
        return self.project(terms)


@dataclass
class Moments:
    """Arrays here are `[strata, periods, cells]`, and the last cell is OVERALL."""

    layout: Layout
    raw: Array  # [5, strata, periods, known cells, moments]

    @cached_property
    def inflation(self) -> Array:
        """How many rows each unit of sample weight stands for, `[strata, periods, 1]`."""
        if self.layout.weights != "corrected":
            return np.ones((*self.raw.shape[1:3], 1))
        totals = self.raw[V].sum(2)
        return divide(totals[..., [ALL_ROWS]], totals[..., [SAMPLE_WEIGHT]])

    @cached_property
    def first(self) -> Array:
        """Sums of each cell's weight times u, v, uu, uv and vv."""
        cells = self.raw[:, :, :, 1:][..., self.layout.first[0]]
        if self.layout.weights == "corrected":
            cells += self.inflation[..., None] * self.raw[:, :, :, 1:][..., self.layout.first[1]]
        return _with_overall(cells, self.raw[..., ALL_ROWS].sum(-1))

    @property
    def u(self) -> Array:
        return np.asarray(self.first[U])

    @property
    def v(self) -> Array:
        return np.asarray(self.first[V])

    @cached_property
    def rates(self) -> Array:
        return divide(self.u, self.v)

    @cached_property
    def known(self) -> Array:
        """The part of `v` whose group is known for certain."""
        if self.layout.weights != "corrected":
            return self.v
        truths = self.raw[V][..., self.layout.first[2]]
        return _with_overall(truths[:, :, 1:], truths.sum((-1, -2)))

    @cached_property
    def squares(self) -> Array:
        """`second` of every cell with itself."""
        if self.layout.weights == "known":
            return self.first[UU:]
        cells = np.arange(self.v.shape[-1] - 1)
        return np.concatenate([self.second(cells, cells), self.first[UU:, ..., -1:]], axis=-1)

    def second(self, one: Array, other: Array) -> Array:
        """Sums of two cells' weights times uu, uv and vv, for each pair. `other` is all OVERALL or not at all."""
        if len(other) and other[0] == OVERALL:
            return self.first[UU:][..., one]
        (home, mine), (other_home, theirs) = (
            divmod(one, max(self.layout.groups, 1)),
            divmod(other, max(self.layout.groups, 1)),
        )
        if self.layout.weights == "known":
            return np.zeros((3, 1, 1, len(one)))
        total = self.raw[UU:][..., home + 1, self.layout.second[0, mine, theirs]]
        if self.layout.weights == "corrected":
            for power in (1, 2):
                total += self.inflation**power * self.raw[UU:][..., home + 1, self.layout.second[power, mine, theirs]]
        product: Array = total * (home == other_home)
        return product


def spread(second: Array, centre: Array, other_centre: Array) -> Array:
    """The sum of two weights times `(u - centre v)(u - other_centre v)`."""
    total: Array = second[0] - (centre + other_centre) * second[UV - UU] + centre * other_centre * second[VV - UU]
    return total


def _with_overall(cells: Array, overall: Array) -> Array:
    flat = cells.reshape(*cells.shape[:-2], cells.shape[-2] * cells.shape[-1])
    return np.concatenate([flat, overall[..., None]], axis=-1)
