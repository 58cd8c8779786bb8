"""Sums per time bucket. Buckets are merged as they age, so a timeline's size does not depend on traffic."""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from fairwatch.common.arrays import Array, add_padded, padded, run_starts
from fairwatch.common.persist import stored


@stored
@dataclass
class Buckets:
    """Sums for the buckets that hold anything. Two of them merge by addition."""

    starts: Array = field(default_factory=lambda: np.zeros(0, np.int64))  # increasing
    sums: Array = field(default_factory=lambda: np.zeros((0, 0, 0, 0)))  # [buckets, cells, channels, moments]

    def add(self, other: "Buckets") -> None:
        self.sums = padded(self.sums, other.sums.shape[1:])
        addition = padded(other.sums, self.sums.shape[1:])
        places = np.searchsorted(self.starts, other.starts)
        held = places < len(self.starts)
        held[held] = self.starts[places[held]] == other.starts[held]
        self.sums[places[held]] += addition[held]
        shared = int(held.sum())
        if shared < len(held) and places[~held][0] == len(self.starts):
            self.starts = np.concatenate([self.starts, other.starts[shared:]])
            self.sums = np.concatenate([self.sums, addition[shared:]])
        elif shared < len(held):
            self.starts = np.insert(self.starts, places[~held], other.starts[~held])
            self.sums = np.insert(self.sums, places[~held], addition[~held], axis=0)

    def between(self, since: Array, until: Array) -> Array:
        """For each pair of times, the total of the buckets that start from the first and before the second."""
        low = np.searchsorted(self.starts, since)
        high = np.maximum(np.searchsorted(self.starts, until), low)
        if (high - low).sum() <= 4 * len(self.starts):
            return _range_totals(self.sums, low, high)
        # Ranges that overlap much are differences of running totals.
        cuts, places = np.unique(np.concatenate([low, high]), return_inverse=True)
        running = _range_totals(self.sums, np.append(cuts[0], cuts[:-1]), cuts)
        np.cumsum(running, axis=0, out=running)
        totals: Array = running[places[len(low) :]] - running[places[: len(low)]]
        return totals

    def total(self, since: int, until: int) -> Array:
        low, high = np.searchsorted(self.starts, [since, until])
        total: Array = self.sums[low:high].sum(0)
        return total


@stored
@dataclass
class Timeline(Buckets):
    expired: Array = field(default_factory=lambda: np.zeros((0, 0, 0)))
    size_after_merge: int = 0

    @property
    def everything(self) -> Array:
        return add_padded(self.sums.sum(0), self.expired)

    @property
    def crowded(self) -> bool:
        return len(self.starts) > 1.2 * self.size_after_merge + 16

    def merge(self, grains: Array, edges: list[int], expiry: int) -> None:
        """Round each bucket down to its grain, but never across an edge, and fold those before `expiry` into one."""
        starts = self.starts // grains * grains
        for edge in edges:
            starts = np.where((self.starts >= edge) & (starts < edge), edge, starts)
        starts = np.maximum.accumulate(starts)
        kept = int(np.searchsorted(self.starts, expiry))
        self.expired = add_padded(self.expired, self.sums[:kept].sum(0))
        firsts = kept + run_starts(starts[kept:])
        self.sums = _range_totals(self.sums, firsts, np.append(firsts[1:], len(starts))[: len(firsts)])
        self.starts = starts[firsts]
        self.size_after_merge = len(firsts)


def _range_totals(sums: Array, low: Array, high: Array) -> Array:
    sizes = high - low
    ends = np.append(0, np.cumsum(sizes))
    members = np.arange(ends[-1]) + np.repeat(low - ends[:-1], sizes)
    selection = sparse.csr_array((np.ones(len(members)), members, ends), (len(low), len(sums)))
    totals: Array = selection @ sums.reshape(len(sums), int(np.prod(sums.shape[1:])))
    return totals.reshape(len(low), *sums.shape[1:])
