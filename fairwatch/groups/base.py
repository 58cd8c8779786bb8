"""What the engine asks of an attribute, whatever its evidence."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from fairwatch.common.arrays import Array
from fairwatch.common.records import Records, column, length
from fairwatch.common.times import DAWN, NEVER
from fairwatch.config.attribute import Attribute
from fairwatch.groups.vocabulary import Vocabulary
from fairwatch.ledger.fields import floats


@dataclass
class Membership:
    """Each row's group: a code where it is known, probabilities where it is guessed, or both for a sample."""

    codes: Array | None = None  # from 1; 0 is unknown
    guess: Array | None = None  # [rows, groups]
    odds: Array | None = None  # one over each known row's chance of being sampled


@dataclass
class Groups:
    """The defaults suit an attribute that learns nothing."""

    name: str
    spec: Attribute
    vocabulary: Vocabulary

    @property
    def names(self) -> list[str]:
        return self.vocabulary.names

    @property
    def code_field(self) -> str:
        return f"code/{self.name}"

    @property
    def guess_field(self) -> str:
        return f"guess/{self.name}"

    @property
    def warming(self) -> bool:
        """Whether rows seen so far may still be rescored."""
        return False

    @property
    def spent_fields(self) -> tuple[str, ...]:
        """Columns that no late label or attribute will need, once the warm-up is over."""
        return ()

    @property
    def rescore_from(self) -> int:
        """Rows before this time keep the guesses that they have."""
        return DAWN

    @property
    def comparable(self) -> bool:
        """Whether the groups' meaning is settled enough for a baseline."""
        return True

    @property
    def changes(self) -> list[tuple[int, int]]:
        """The spans of time in which the groups did not mean what they did in the baseline."""
        return []

    @property
    def changed(self) -> bool:
        return any(until == NEVER for _, until in self.changes)

    def read_truth(self, frame: pl.DataFrame) -> Records:
        """The columns that may also arrive later, by id. A row of zeros says nothing."""
        if not self.spec.bins:
            return {self.code_field: self.vocabulary.codes(frame, self.spec.column or self.spec.truth)}
        values = floats(frame, self.spec.column)
        codes = (np.searchsorted(self.spec.bins, values, "right") + 1) * ~np.isnan(values)
        return {self.code_field: codes.astype(np.int16)}

    def read(self, frame: pl.DataFrame) -> Records:
        return self.read_truth(frame)

    def rows_until_refit(self, records: Records) -> int:
        """How many of these rows may be observed before `refit_due` must be asked again."""
        return length(records)

    def observe(self, records: Records) -> None:
        """Score new rows, and then learn from them."""

    def learn_truth(self, records: Records) -> None:
        """Learn from scored rows whose true group has just become known."""

    def refit_due(self, settling: bool) -> bool:
        return False

    def refit(self) -> None:
        """Fit anew. If the groups were warming, the engine then rescores the rows seen so far."""

    def rescore(self, records: Records) -> None:
        """Replace the guesses in `records`."""

    def end_warm_up(self) -> None:
        """No more rows will come for the present baseline: keep the present fit."""

    def rebaseline(self, time: int) -> None:
        """Accept the groups as they are now."""

    def membership(self, records: Records) -> Membership:
        return Membership(codes=column(records, self.code_field, np.int16))

    def changed_at(self, times: Array) -> Array:
        changed = np.zeros(len(times), bool)
        for start, until in self.changes:
            changed |= (times > start) & (times <= until)
        return changed

    def unavailable(self) -> str | None:
        """Why there are no groups to compare, if so."""
        return None

    def descriptions(self) -> dict[str, str]:
        return {}

    def health(self) -> dict[str, Any]:
        return {}

    def notices(self) -> list[str]:
        if not self.vocabulary.overflow_rows:
            return []
        return [
            f"{self.name!r} has more than {self.vocabulary.capacity} values, or very long ones; "
            f"{self.vocabulary.overflow_rows:,} rows count as unknown. Use a coarser column, `bins` or `max_groups`"
        ]

    def _guess(self, records: Records) -> Array:
        return column(records, self.guess_field, np.float32, len(self.names))
