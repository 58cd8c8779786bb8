"""An attribute given as probabilities: in the log's columns, or by a model fitted on a reference file."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from fairwatch.common.arrays import about_one, divide
from fairwatch.common.errors import InputError
from fairwatch.common.persist import stored
from fairwatch.common.records import Records, length
from fairwatch.groups.base import Groups, Membership
from fairwatch.groups.classifier import FOLDS, Classifier
from fairwatch.groups.proxies import Proxies
from fairwatch.groups.truth import mean_auc
from fairwatch.ledger.fields import floats

_MIN_REFERENCE_ROWS = 100
_MAX_REFERENCE_ROWS = 30_000


@stored
@dataclass
class ProxyGroups(Groups):
    proxies: Proxies
    classifier: Classifier | None = None
    reference_auc: float | None = None

    def learn_reference(self, frame: pl.DataFrame) -> None:
        truth = super().read_truth(frame)[self.code_field]
        rows = np.random.default_rng(0).permutation(np.flatnonzero(truth))[:_MAX_REFERENCE_ROWS]
        if len(rows) < _MIN_REFERENCE_ROWS:
            raise InputError(
                f"{self.spec.reference}: {len(rows)} rows have a {self.spec.column!r}; {_MIN_REFERENCE_ROWS} are needed"
            )
        inputs = *self.proxies.raw(self.proxies.read(frame[rows])), np.arange(len(rows)) % FOLDS
        self.classifier = Classifier.fit(*inputs, truth[rows], len(self.names))
        self.reference_auc = mean_auc(self.classifier.predict(*inputs), truth[rows])

    def read_truth(self, frame: pl.DataFrame) -> Records:
        if not self.spec.probabilities:
            return {}
        # Where some are given and add up to 1, the empty ones are 0.
        given = np.nan_to_num(np.array([floats(frame, name) for name in self.spec.probabilities.values()]))
        total = given.sum(0)
        usable = about_one(total) & (given.min(0) >= 0)
        return {self.guess_field: divide(given, total * usable).T.astype(np.float32)}

    def read(self, frame: pl.DataFrame) -> Records:
        if self.classifier is None:
            return self.read_truth(frame)
        records = self.proxies.read(frame)
        folds = np.zeros(length(records), np.intp)
        return {self.guess_field: self.classifier.predict(*self.proxies.raw(records), folds)}

    def membership(self, records: Records) -> Membership:
        return Membership(guess=self._guess(records))

    def health(self) -> dict[str, Any]:
        return {"auc": self.reference_auc} if self.classifier else {}

    def notices(self) -> list[str]:
        return super().notices() + self.proxies.notices()
