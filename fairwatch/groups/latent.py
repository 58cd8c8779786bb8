"""No attribute at all: segments that a mixture discovers in the proxies."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from fairwatch.common.arrays import Array
from fairwatch.common.persist import stored
from fairwatch.common.records import Records, concat, length
from fairwatch.common.times import DAWN, NEVER
from fairwatch.config.attribute import Infer
from fairwatch.groups.base import Groups, Membership
from fairwatch.groups.describe import describe_segments
from fairwatch.groups.proxies import Proxies
from fairwatch.groups.segments import Segments
from fairwatch.groups.truth import KnownRows, matched_auc
from fairwatch.ledger.fields import KEY, TIME
from fairwatch.mixture import health
from fairwatch.mixture.batch import Settings, beats_one_group, fit_mixture
from fairwatch.mixture.encoding import Encoding
from fairwatch.mixture.model import SharePrior
from fairwatch.mixture.structure import has_structure

_FEWEST_ROWS = 200
_FEWEST_FOR_BASELINE = 1000
# Where no groups were found, the search is repeated after this many rows.
_RETRY_ROWS = 200_000
_SHARE_MISMATCH = 0.1
# In nats a row: far below the sampling error of a fit on the warm-up rows.
_TOLERANCE = 1e-4


@stored
@dataclass
class LatentGroups(Groups):
    proxies: Proxies
    baseline_span: int
    segments: Segments | None = None
    early: Records = field(default_factory=dict)  # the warm-up rows
    fitted_rows: int = 0
    warm_up_began: int = DAWN
    warm: bool = False
    rows_without_groups: int = 0
    past_changes: list[tuple[int, int]] = field(default_factory=list)
    known: KnownRows = field(default_factory=KnownRows)

    @property
    def infer(self) -> Infer:
        assert self.spec.infer
        return self.spec.infer

    @property
    def names(self) -> list[str]:
        return [f"segment_{index + 1}" for index in range(len(self.segments.reference.shares) if self.segments else 0)]

    @property
    def warming(self) -> bool:
        return not self.warm

    @property
    def spent_fields(self) -> tuple[str, ...]:
        return () if self.spec.truth else self.proxies.fields

    @property
    def rescore_from(self) -> int:
        return self.warm_up_began

    @property
    def comparable(self) -> bool:
        return self.warm and self.segments is not None

    @property
    def changes(self) -> list[tuple[int, int]]:
        return self.past_changes + (self.segments.changes if self.segments else [])

    def read_truth(self, frame: pl.DataFrame) -> Records:
        return super().read_truth(frame) if self.spec.truth else {}

    def read(self, frame: pl.DataFrame) -> Records:
        return self.read_truth(frame) | self.proxies.read(frame)

    def rows_until_refit(self, records: Records) -> int:
        if self.warm:
            return length(records) if self.segments else min(length(records), _RETRY_ROWS - self.rows_without_groups)
        held = length(self.early)
        times = np.append(self.early.get(TIME, np.zeros(0, np.int64)), records[TIME][: self.infer.warm_up])
        return min(length(records), max(self._warm_up_rows(times) - held, 1))

    def observe(self, records: Records) -> None:
        self.learn_truth(records)
        if self.warming:
            kept = {name: records[name] for name in (KEY, TIME, *self.proxies.fields) if name in records}
            self.early = concat([self.early, kept])
            self.rescore(records)
        elif self.segments:
            rows = self.segments.encoding.encode(*self.proxies.raw(records))
            records[self.guess_field] = self.segments.observe(rows, records[TIME]).T
        else:
            self.rows_without_groups += length(records)
            if self.rows_without_groups >= _RETRY_ROWS:
                self._start_over()

    def learn_truth(self, records: Records) -> None:
        if self.spec.truth:
            self.known.add(records, self.code_field, self.proxies)

    def refit_due(self, settling: bool) -> bool:
        held = length(self.early)
        grown = held >= max(_FEWEST_ROWS, 1.5 * self.fitted_rows)
        return bool(held) and (held >= self._warm_up_rows(self.early[TIME]) or (settling and grown))

    def refit(self) -> None:
        infer, raw = self.infer, self.proxies.raw(self.early)
        prior = SharePrior(np.array(infer.shares), infer.share_strength) if infer.share_strength else None
        groups = len(infer.shares) if infer.shares else infer.groups
        settings = Settings(
            groups, criterion=infer.criterion, covariance=infer.covariance, prior=prior, tolerance=_TOLERANCE
        )
        encoding = Encoding.fit(*raw, common_scale=infer.covariance == "spherical")
        rows = encoding.encode(*raw)
        fit = fit_mixture(rows, encoding, settings)
        found = has_structure(rows) and beats_one_group(fit, rows, encoding, settings)
        self.segments = Segments.from_fit(encoding, fit, rows, infer.half_life) if found else None
        self.fitted_rows, self.warm_up_began = len(rows), int(self.early[TIME].min())
        if len(rows) >= self._warm_up_rows(self.early[TIME]):
            self.end_warm_up()

    def rescore(self, records: Records) -> None:
        records[self.guess_field] = self._posterior(records).astype(np.float32)

    def end_warm_up(self) -> None:
        if self.fitted_rows:
            self.warm, self.early = True, {}

    def rebaseline(self, time: int) -> None:
        if self.segments and self.segments.changed:
            self.past_changes = [(start, time if until == NEVER else until) for start, until in self.changes]
            self._start_over()

    def membership(self, records: Records) -> Membership:
        return Membership(guess=self._guess(records))

    def unavailable(self) -> str | None:
        if self.segments:
            return None
        if self.fitted_rows:
            return f"no separable groups: {', '.join(self.infer.columns)} look like one population"
        return f"finding segments needs {_FEWEST_ROWS} rows, and {length(self.early)} have come"

    def descriptions(self) -> dict[str, str]:
        texts = describe_segments(self.segments, self.proxies) if self.segments else []
        return dict(zip(self.names, texts, strict=True))

    def health(self) -> dict[str, Any]:
        if not self.segments:
            return {}
        mixture, known = self.segments.scoring, self.known.records
        stated = np.sort(self.infer.shares) if self.infer.shares else None
        return {
            "groups": len(mixture.shares),
            "separation": health.separation(mixture),
            "minimum_separation": health.minimum_separation(len(mixture.shares), self.infer.error_rate),
            "entropy": self.segments.entropy,
            "smallest_share": float(self.segments.online.mixture.shares.min()),
            "identifiable": health.is_identifiable(mixture),
            "likelihood_drift": self.segments.likelihood_drift,
            "agreement": self.segments.agreement,
            "adapted": self.segments.adapted,
            "changed": self.segments.changed,
            "provisional": self.warming,
            "auc": matched_auc(self._posterior(known), known[self.code_field]) if known else None,
            "share_mismatch": None if stated is None else float(np.abs(np.sort(mixture.shares) - stated).max()),
        }

    def notices(self) -> list[str]:
        notices, figures = self.proxies.notices(), self.health()
        if figures and not figures["identifiable"]:
            notices.append(
                f"the segments of {self.name!r} are not identifiable: other splits fit these categorical columns "
                "as well. Add a third categorical column, or a numeric one"
            )
        if figures and (figures["share_mismatch"] or 0) > _SHARE_MISMATCH:
            notices.append(f"the segments of {self.name!r} do not have the stated `shares`: they are other groups")
        return notices

    def _warm_up_rows(self, times: Array) -> int:
        """`warm_up`, or fewer where traffic is so thin that the baseline period ends first, if those show groups."""
        if self.fitted_rows > _FEWEST_FOR_BASELINE and not self.segments:
            return self.infer.warm_up
        later = np.flatnonzero(times[_FEWEST_FOR_BASELINE:] >= times[min(30, len(times) - 1)] + self.baseline_span)
        return min(self.infer.warm_up, _FEWEST_FOR_BASELINE + int(later[0]) + 1 if len(later) else NEVER)

    def _start_over(self) -> None:
        self.segments, self.warm, self.fitted_rows, self.rows_without_groups = None, False, 0, 0

    def _posterior(self, records: Records) -> Array:
        if not self.segments:
            return np.zeros((length(records), 0))
        return self.segments.scoring.posterior(self.segments.encoding.encode(*self.proxies.raw(records)))[0].T
