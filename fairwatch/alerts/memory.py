"""What a watch remembers of each pair between steps."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from fairwatch.common.arrays import Array
from fairwatch.common.persist import stored
from fairwatch.gaps.pairs import Pairs


@stored
@dataclass
class PairState:
    ids: Array
    values: Array


# Each key begins with a metric.
States = dict[tuple[str, ...], PairState]


@stored
@dataclass
class Memory:
    warned: States = field(default_factory=dict)
    wealth: States = field(default_factory=dict)
    paging: States = field(default_factory=dict)

    @property
    def is_paging(self) -> bool:
        return any(state.values.any() for state in self.paging.values())

    def keep_detectors_of(self, metrics: Collection[str]) -> None:
        self.wealth, self.paging = (
            {key: state for key, state in states.items() if key[0] in metrics} for states in (self.wealth, self.paging)
        )


def recall(states: States, key: tuple[str, ...], pairs: Pairs, blank: Array) -> Array:
    """The remembered array itself, so that changing it updates the memory. It follows its pair as cells come."""
    state = states.get(key)
    if state is None or not np.array_equal(state.ids, pairs.ids):
        if state is not None:
            _, now, before = np.intersect1d(pairs.ids, state.ids, assume_unique=True, return_indices=True)
            blank[now] = state.values[before]
        states[key] = state = PairState(pairs.ids, blank)
    return state.values
