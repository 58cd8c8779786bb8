"""An attribute known for a random sample. A guess for every row makes the sample go further."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from fairwatch.common.arrays import Array, divide
from fairwatch.common.persist import stored
from fairwatch.common.records import Records, column, length, take
from fairwatch.groups.base import Groups, Membership
from fairwatch.groups.classifier import FOLDS, Classifier, brier
from fairwatch.groups.proxies import Proxies
from fairwatch.groups.truth import KnownRows, mean_auc
from fairwatch.ledger.fields import DECISION, KEY, SCORE, floats

_FIRST_FIT = 100
_WARM_KNOWN = 1600
_WARM_ROWS = 500_000
# After warm-up, the guess is judged on each run of this many known rows, and refitted if it has gone stale.
_REVIEW = 500


@stored
@dataclass
class SampledGroups(Groups):
    proxies: Proxies
    known: KnownRows = field(default_factory=KnownRows)
    classifier: Classifier | None = None
    rows_seen: int = 0
    known_at_fit: int = 0
    next_review: int = _FIRST_FIT
    warm: bool = False

    @property
    def odds_field(self) -> str:
        return f"odds/{self.name}"

    @property
    def warming(self) -> bool:
        return not self.warm

    def read_truth(self, frame: pl.DataFrame) -> Records:
        records = super().read_truth(frame)
        if self.spec.sample_rate:
            rates = floats(frame, self.spec.sample_rate)
            records[self.odds_field] = divide(rates <= 1, rates).astype(np.float32)
        return records

    def read(self, frame: pl.DataFrame) -> Records:
        return self.read_truth(frame) | self.proxies.read(frame)

    def rows_until_refit(self, records: Records) -> int:
        known, needed = np.flatnonzero(records[self.code_field]), max(self.next_review - self.known.total, 1)
        rows = int(known[needed - 1]) + 1 if len(known) >= needed else length(records)
        return rows if self.warm else min(rows, max(_WARM_ROWS - self.rows_seen, 1))

    def observe(self, records: Records) -> None:
        self.rows_seen += length(records)
        self.rescore(records)
        self.learn_truth(records)

    def learn_truth(self, records: Records) -> None:
        self.known.add(records, self.code_field, self.proxies)

    def refit_due(self, settling: bool) -> bool:
        if self.known.total >= self.next_review:
            return True
        grown = self.known.total >= max(_FIRST_FIT // 2, 1.1 * self.known_at_fit)
        return self.warming and (self.rows_seen >= _WARM_ROWS or (settling and grown))

    def refit(self) -> None:
        training, young = self.known.records, self.known_at_fit < _WARM_KNOWN
        if not young:
            training = take(training, slice(-_REVIEW, None)) if self._gone_stale() else {}
        if length(training) >= _FIRST_FIT // 2:
            truth = training[self.code_field]
            self.classifier = Classifier.fit(*self._inputs(training), truth, len(self.names))
            self.known_at_fit = self.known.total
        while self.next_review <= self.known.total:
            self.next_review += 3 * self.next_review if self.next_review < _WARM_KNOWN else _REVIEW
        self.warm = self.warm or self.known.total >= _WARM_KNOWN or self.rows_seen >= _WARM_ROWS

    def rescore(self, records: Records) -> None:
        if self.classifier:
            records[self.guess_field] = self.classifier.predict(*self._inputs(records))

    def end_warm_up(self) -> None:
        self.warm = True

    def membership(self, records: Records) -> Membership:
        codes = column(records, self.code_field, np.int16)
        odds = column(records, self.odds_field, np.float32) if self.spec.sample_rate else np.ones(len(codes))
        # A known row without its sampling rate cannot be weighted.
        return Membership(codes * (odds > 0), self._guess(records), odds)

    def unavailable(self) -> str | None:
        return None if self.known.total else f"no row has a known {self.spec.column!r} yet"

    def health(self) -> dict[str, Any]:
        health: dict[str, Any] = {"known_rows": self.known.total}
        if self.classifier:
            known = self.known.records
            health["auc"] = mean_auc(self.classifier.predict(*self._inputs(known)), known[self.code_field])
        return health

    def notices(self) -> list[str]:
        return super().notices() + self.proxies.notices()

    def _gone_stale(self) -> bool:
        recent = take(self.known.records, slice(-_REVIEW, None))
        if self.classifier is None:
            return True
        errors = brier(self.classifier.predict(*self._inputs(recent)), recent[self.code_field])
        return bool(errors.mean() - self.classifier.brier > 4 * errors.std() / np.sqrt(len(errors)))

    def _inputs(self, records: Records) -> tuple[Array, Array, Array]:
        """The proxies, and the model's own output: a guess that sees the decision removes the most variance."""
        numbers, codes = self.proxies.raw(records)
        return (
            np.column_stack([numbers, records[SCORE]]),
            np.column_stack([codes, records[DECISION] + 1]),
            (records[KEY] % FOLDS).astype(np.intp),
        )
