"""Which cells are compared with which."""

from dataclasses import dataclass

import numpy as np

from fairwatch.common.arrays import Array
from fairwatch.gaps.moments import OVERALL
from fairwatch.sums.view import View


@dataclass
class Pairs:
    one: Array
    other: Array
    names: list[str | None]  # of the cells
    ids: Array  # stay the same when cells are added

    @classmethod
    def of(cls, view: View, names: list[str | None], reference: str | None = None, each_alone: bool = False) -> "Pairs":
        """Every two groups; or each against the reference group; or each crossed cell against all rows."""
        cells = np.array([index for index, name in enumerate(names) if name is not None], np.intp)
        if view.crossed or each_alone:
            one, other = cells, np.full(len(cells), OVERALL)
        elif reference is not None:
            one = cells[cells != names.index(reference)] if reference in names else cells[:0]
            other = np.full(len(one), names.index(reference) if reference in names else 0)
        else:
            one, other = (cells[side] for side in np.tril_indices(len(cells), -1))
        groups = max(view.layout.groups, 1)
        one_id, other_id = (side // groups * 4096 + side % groups for side in (one, np.maximum(other, 0)))
        return cls(one, other, names, one_id * 2**32 + other_id)

    def __len__(self) -> int:
        return len(self.one)

    def __getitem__(self, chosen: slice) -> "Pairs":
        return Pairs(self.one[chosen], self.other[chosen], self.names, self.ids[chosen])

    def both_ways(self) -> "Pairs":
        """These pairs, and then each reversed."""
        one, other = np.concatenate([self.one, self.other]), np.concatenate([self.other, self.one])
        return Pairs(one, other, self.names, np.concatenate([self.ids, ~self.ids]))

    def groups(self, pair: int, flipped: bool) -> list[str]:
        """The two names, higher rate first, or the one cell."""
        cells = [int(self.one[pair]), int(self.other[pair])]
        return [str(self.names[cell]) for cell in (cells[::-1] if flipped else cells) if cell != OVERALL]
