"""The latest rows whose true group is known, and what they say about guesses and proxies."""

from dataclasses import dataclass, field

import numpy as np

from fairwatch.common.arrays import Array
from fairwatch.common.persist import stored
from fairwatch.common.records import Records, concat, length, take
from fairwatch.groups.proxies import Proxies
from fairwatch.ledger.fields import DECISION, KEY, SCORE, TIME
from fairwatch.mixture.health import auc

_CAPACITY = 4000
_FEWEST = 10


@stored
@dataclass
class KnownRows:
    records: Records = field(default_factory=dict)
    total: int = 0

    def add(self, records: Records, code_field: str, proxies: Proxies) -> None:
        known = np.flatnonzero(records[code_field])
        if len(known):
            wanted = (KEY, TIME, SCORE, DECISION, code_field, *proxies.fields)
            fresh = take({name: records[name] for name in wanted if name in records}, known[-_CAPACITY:])
            self.records = take(concat([self.records, fresh]), slice(-_CAPACITY, None))
            self.total += len(known)

    def __len__(self) -> int:
        return length(self.records)


def mean_auc(guess: Array, truth: Array) -> float | None:
    """Each true group against the rest, by its own column of `guess`, averaged by group size."""
    return _by_size([auc(guess[:, index], truth == index + 1) for index in range(guess.shape[1])], truth)


def matched_auc(posterior: Array, truth: Array) -> float | None:
    """The same for segments, which have no names: a segment counts for a true group by its share of that group.

    The shares come from one half of the rows, and the AUC from the other.
    """
    members = truth[:, None] == np.arange(1, truth.max(initial=0) + 1)
    shares = posterior[::2].T @ members[::2] / np.maximum(posterior[::2].sum(0), 1)[:, None]
    return mean_auc(posterior[1::2] @ shares, truth[1::2])


def _by_size(scores: list[float | None], truth: Array) -> float | None:
    sizes = np.bincount(truth, minlength=len(scores) + 1)[1:]
    usable = [
        (score, size) for score, size in zip(scores, sizes, strict=False) if score is not None and size >= _FEWEST
    ]
    return sum(score * size for score, size in usable) / sum(size for _, size in usable) if usable else None
