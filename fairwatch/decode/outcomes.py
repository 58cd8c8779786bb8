"""Labels and decisions as 0 or 1."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from fairwatch.common.persist import stored
from fairwatch.decode.values import as_text, distinct, mapped, outcome_key

_COMPLEMENT = {"1": "0", "0": "1"}
_MAX_TRACKED = 100
_SETTLED_ROWS = 1000
_OPPOSED_SIGNS = [(">=", "<"), ("<=", ">"), (">", "<="), ("<", ">=")]
_OPPOSED_WORDS = [
    (("approve", "accept", "grant"), ("den", "reject", "decline", "refuse")),
    (("good",), ("bad",)),
    (("pos",), ("neg",)),
    (("pass",), ("fail",)),
    (("high",), ("low",)),
]


@stored
@dataclass
class TwoValues:
    """Reads a two-valued column. A third value is never taken as negative.

    Unless it is stated, the negative value is the other of 0 and 1, or else the commonest that is not positive.
    """

    positive: str
    negative: str | None
    rest_is_negative: bool = False
    counts: dict[str, int] = field(default_factory=dict)
    learnt: str | None = None  # the negative value, where it is not stated

    def read(self, column: pl.Series, also_binary: bool = False) -> tuple[pl.Series, pl.Series | None]:
        """1.0, 0.0 or null, and which rows held a stray value, if any did. `also_binary` admits 0 and 1 as well."""
        if column.dtype.is_float():
            column = column.fill_nan(None) if column.sum() != column.sum() else column
        elif not column.dtype.is_integer():
            column = as_text(column)
        keys = {value: key for value in distinct(column) if (key := self._key(str(value))) is not None}
        positive = self._key(self.positive) or ""
        known = {"0": 0.0, "1": 1.0} if also_binary else {}
        negative = self._key(self.negative) if self.negative else _COMPLEMENT.get(positive)
        if negative is None and not self.rest_is_negative:
            others = {value: key for value, key in keys.items() if key != positive and key not in known}
            negative = self._learn(column, others, positive)
        known |= {negative or "": 0.0, positive: 1.0}
        meaning = {value: known.get(key, 0.0) for value, key in keys.items() if key in known or self.rest_is_negative}
        strays = {value: True for value in keys if value not in meaning}
        if column.dtype.is_numeric() and not strays and all(value == read for value, read in meaning.items()):
            return column.cast(pl.Float64), None
        return mapped(column, meaning, pl.Float64), mapped(column, strays, pl.Boolean).is_not_null() if strays else None

    def names(self, value: str) -> bool:
        """Whether the value is known to be one of the two."""
        key, positive = self._key(value), self._key(self.positive) or ""
        negative = self._key(self.negative) if self.negative else self.learnt
        return key is not None and (key in (positive, negative) or _opposed(positive, key))

    def _key(self, text: str) -> str | None:
        """A word such as `none` is missing, unless the config gives it a meaning."""
        word = text.strip().casefold()
        stated = word and word in (self.positive.casefold(), (self.negative or "").casefold())
        return outcome_key(text) or (word if stated else None)

    def _learn(self, column: pl.Series, others: dict[Any, str], positive: str) -> str | None:
        if not others or self.counts.get(self.learnt or "", 0) >= _SETTLED_ROWS:
            return self.learnt
        for value, count in column.alias("value").value_counts().sort("count", "value", descending=True).iter_rows():
            if (key := others.get(value)) and (key in self.counts or len(self.counts) < _MAX_TRACKED):
                self.counts[key] = self.counts.get(key, 0) + count
        leader = max(self.counts, key=lambda key: (self.counts[key], _opposed(positive, key), key == self.learnt))
        # Where the negative value can be foreseen, one row with another value is a stray one.
        foreseen = positive.startswith(("<", ">", *(stem for pair in _OPPOSED_WORDS for side in pair for stem in side)))
        if self.counts[leader] > 1 or not foreseen or _opposed(positive, leader):
            self.learnt = leader
        return self.learnt


def _opposed(one: str, other: str) -> bool:
    signs = (one.startswith(sign) and other == opposite + one[len(sign) :] for sign, opposite in _OPPOSED_SIGNS)
    words = (one.startswith(a) and other.startswith(b) for pair in _OPPOSED_WORDS for a, b in (pair, pair[::-1]))
    return any(signs) or any(words) or (other.startswith(("no", "un")) and other.endswith(one))
