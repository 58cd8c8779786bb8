"""Everything that one snapshot is made from. It holds no monitor, so it can be sent to another process."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fairwatch.attribution.features import MISSING
from fairwatch.common.arrays import Array
from fairwatch.common.persist import stored

# A change of this many standard errors is taken as real when no alert vouches for it.
CLEAR = 3.5
SUGGESTIVE = 2.0


def alert_snapshot_id(number: int) -> str:
    return f"alert-{number}"


@stored
@dataclass
class Column:
    """A categorical column: a feature, or an attribute's groups."""

    name: str
    levels: list[str]
    evidence: str | None = None  # None for a feature

    @property
    def is_feature(self) -> bool:
        return self.evidence is None

    @property
    def describes_everyone(self) -> bool:
        """How often a sampled attribute is known says nothing about the population."""
        return self.evidence != "sampled"


@stored
@dataclass
class Rows:
    """One period's sampled rows, in random order."""

    numbers: Array  # [rows, numeric features]
    levels: Array  # [rows, columns]
    score: Array
    decision: Array
    label: Array
    sides: Array  # [1 or 2, rows]: each row's weight in the rate, and in the one that it is compared with

    def __len__(self) -> int:
        return len(self.score)


@stored
@dataclass
class Sample:
    numeric: list[str]
    columns: list[Column]
    before: Rows
    after: Rows
    regression: bool
    min_support: int

    @property
    def periods(self) -> tuple[Rows, Rows]:
        return self.before, self.after

    @property
    def names(self) -> list[str]:
        """An input's index counts through the numeric features and then the columns."""
        return [*self.numeric, *(column.name for column in self.columns)]

    def column(self, index: int) -> Column | None:
        return self.columns[index - len(self.numeric)] if index >= len(self.numeric) else None

    def values(self, rows: Rows, index: int) -> Array:
        return rows.levels[:, index - len(self.numeric)] if self.column(index) else rows.numbers[:, index]

    def missing(self, rows: Rows, index: int) -> Array:
        values = self.values(rows, index)
        return np.asarray(values == MISSING if self.column(index) else np.isnan(values))


@stored
@dataclass
class Case:
    facts: dict[str, Any]  # the part of the snapshot that is known without the rows
    favourable_positive: bool
    changed: bool = False  # whether the gap clearly left its baseline
    suggestive: bool = False  # whether it moved enough to count as changed, if a sure cause is found
    steps: list[float] = field(default_factory=list)  # over time, how many standard errors it was from the baseline
    sample: Sample | None = None
    obstacle: str | None = None  # why there is nothing to work from
    proxies: list[str] = field(default_factory=list)  # of segments that have changed their meaning
