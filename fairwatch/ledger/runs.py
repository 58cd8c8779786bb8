"""An immutable run of records, sorted by key and then by time."""

from dataclasses import dataclass, field

import numpy as np

from fairwatch.common.arrays import Array
from fairwatch.common.persist import stored
from fairwatch.common.records import Records, column
from fairwatch.ledger.fields import KEY, TIME


@stored
@dataclass
class Run:
    """Its columns are in memory, or mapped from the file `name` once the store has saved it."""

    size: int
    oldest: int
    newest: int
    name: str | None = None
    records: Records = field(default_factory=dict, init=False, repr=False)

    @property
    def nbytes(self) -> int:
        return sum(values.nbytes for values in self.records.values())

    @classmethod
    def of(cls, parts: list[Records], not_before: int) -> "Run | None":
        """Of records with the same key and time, the one from the latest part is kept."""
        keys, times = _joined(parts, KEY), _joined(parts, TIME)
        # A stable sort merges sorted parts in linear time; one unsorted part is quicker without it.
        order = np.argsort(keys, kind="stable" if len(parts) > 1 else None)
        tied = np.flatnonzero(keys[order[1:]] == keys[order[:-1]])
        if len(tied):
            places = np.union1d(tied, tied + 1)
            rows = order[places]
            order[places] = rows[np.lexsort((rows, times[rows], keys[rows]))]
            order = np.delete(order, tied[times[order[tied]] == times[order[tied + 1]]])
        if len(times) and times.min() < not_before:
            order = order[times[order] >= not_before]
        if not len(order):
            return None
        run = cls(len(order), max(int(times.min()), not_before), int(times.max()))
        # A column at a time, since a merge is when the daemon needs the most memory.
        names = dict.fromkeys(name for part in parts for name in part)
        run.records = {name: _joined(parts, name).take(order, axis=0) for name in names}
        return run

    def latest(self, keys: Array, until: Array | None = None) -> tuple[Array, Array]:
        """For the keys that it holds: their indices, and each one's last record, or last not after `until`."""
        mine, times = self.records[KEY], self.records[TIME]
        rows = np.searchsorted(mine, keys, "right") - 1
        found = np.flatnonzero(mine[rows] == keys)
        rows = rows[found]
        if until is not None and len(later := np.flatnonzero(times[rows] > until[found])):
            wanted = found[later]
            low, high = np.searchsorted(mine, keys[wanted], "left"), rows[later]
            while (low < high).any():
                middle = (low + high) // 2
                after = times[middle] > until[wanted]
                low, high = np.where(after | (low == high), low, middle + 1), np.where(after, middle, high)
            rows[later] = low - 1
            held = (rows >= 0) & (mine[rows] == keys[found]) & (times[rows] <= until[found])
            found, rows = found[held], rows[held]
        return found, rows


def _joined(parts: list[Records], name: str) -> Array:
    widest = max((part[name] for part in parts if name in part), key=lambda values: values.shape[1:])
    columns = [column(part, name, widest.dtype, *widest.shape[1:]) for part in parts]
    return columns[0] if len(columns) == 1 else np.concatenate(columns)
