"""A lane's gaps and group rates, as the report lists them."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fairwatch.alerts.rules import Scope
from fairwatch.common.arrays import Array
from fairwatch.common.normal import Z95
from fairwatch.common.times import DAWN, NEVER
from fairwatch.engine.lanes import Lane
from fairwatch.engine.monitor import Monitor
from fairwatch.gaps.headline import Gap, Measurement, equalized_odds
from fairwatch.gaps.moments import Periods
from fairwatch.gaps.rates import RATES, Rate, counted_channels
from fairwatch.gaps.sample import sample_doubts, sample_lapsed
from fairwatch.sums.view import View

Entry = dict[str, Any]
_CAVEATS = {
    "proxy": "Assumes that the probabilities are calibrated, and that the truth lies between the two estimators.",
    "latent": "Segments are not protected groups. A small gap between them does not show that the model is fair.",
}
_INDEPENDENCE = "Assumes that the crossed attributes are independent given their proxies, so it never pages."
_LAPSED = "part of the window has almost no rows with a known group, and its decisions differ from the rest"
_ESTIMATE = "Estimated from scores, assuming that they are calibrated within each group. It never alerts."


@dataclass
class Readings:
    gaps: list[Entry] = field(default_factory=list)
    rates: list[Entry] = field(default_factory=list)
    sizes: list[Entry] = field(default_factory=list)


@dataclass
class Spans:
    """Named periods of time. None stands for everything, including what has expired from the timeline."""

    names: list[str]
    bounds: list[tuple[int, int] | None]

    def sums(self, view: View) -> Array:
        timeline = view.timeline
        parts = [timeline.everything if span is None else timeline.total(*span) for span in self.bounds]
        return np.array([view.fitted(part) for part in parts])


def read_lane(monitor: Monitor, lane: Lane, spans: dict[bool, Spans]) -> Readings:
    """`spans` has the periods for rates that need no labels (False) and for those that do (True)."""
    readings, view = Readings(), lane.view
    doubts = sample_doubts(view) if view.layout.weights == "corrected" and not view.by_version else []
    for needs_labels in dict.fromkeys(rate.needs_labels for rate in RATES[view.channel_set]):
        scope, own = lane.scope(monitor.model, monitor.groups, needs_labels), spans[needs_labels]
        sums = own.sums(view)
        if view.by_version:
            for code, version in enumerate(monitor.versions.names, 1):
                part, part_sums = view.for_version(code, sums)
                _Reader(replace(scope, view=part), own.names, part_sums, None, [], {"version": version}).read(
                    needs_labels, readings
                )
        else:
            baseline = lane.watches[needs_labels].baseline.sums
            reader = _Reader(scope, own.names, sums, baseline, doubts, {})
            if view.layout.weights == "corrected":
                reader.lapsed = [sample_lapsed(view, *(span or (DAWN, NEVER))) for span in own.bounds]
            reader.read(needs_labels, readings)
    return readings


class _Reader:
    def __init__(
        self, scope: Scope, windows: list[str], sums: Array, baseline: Array | None, doubts: list[str], extra: Entry
    ) -> None:
        self.scope, self.view, self.windows, self.doubts = scope, scope.view, windows, doubts
        groups = [scope.groups[name] for name in self.view.evidence_of]
        self.unavailable = next(filter(None, (each.unavailable() for each in groups)), None)
        self.has_baseline = baseline is not None and not any(each.changed for each in groups)
        self.periods = Periods(
            self.view, sums if baseline is None else np.concatenate([sums, self.view.fitted(baseline)[None]])
        )
        self.pairs, self.lapsed = scope.pairs(), [False] * len(windows)
        self.common = {"attribute": self.view.attribute, "evidence": self.view.evidence, **extra}
        self.counts = self.periods.counts(counted_channels(self.view.channel_set, labelled=False))

    def read(self, needs_labels: bool, into: Readings) -> None:
        model, by_metric = self.scope.model, {}
        for rate in (rate for rate in RATES[self.view.channel_set] if rate.needs_labels == needs_labels):
            measured = Measurement(self.periods, rate, self.pairs, model.min_support, model.favourable == "positive")
            by_metric[rate.metric] = measured.gaps
            into.gaps += self._entries(by_metric[rate.metric], rate)
            if rate.metric == "demographic_parity":
                into.gaps += self._entries(measured.ratios, rate)
            if rate.metric == "fpr":
                into.gaps += self._entries(list(map(equalized_odds, by_metric["tpr"], by_metric["fpr"])), rate)
            if not (rate.stratified or rate.estimated):
                into.rates += self._rates(measured)
        if not needs_labels:
            into.sizes += self._sizes()

    def _entries(self, gaps: list[Gap], rate: Rate) -> list[Entry]:
        notes = [
            _ESTIMATE * rate.estimated,
            _CAVEATS.get(self.view.evidence),
            _INDEPENDENCE * self.view.assumes_independence,
            *(f"The sample may not be random: {doubt}." for doubt in self.doubts),
        ]
        shared = self.common | {"baseline": gaps[-1].value if self.has_baseline else None}
        shared |= {"estimated": rate.estimated, "note": " ".join(filter(None, notes)) or None}
        entries = []
        for period, window in enumerate(self.windows):
            reason = self.unavailable or _LAPSED * self.lapsed[period]
            gap = Gap(gaps[period].metric, reason=reason) if reason else gaps[period]
            entries.append(shared | {"window": window} | vars(gap))
            if self.view.evidence == "sampled" and gap.metric != "disparate_impact":
                entries[-1] |= self._sample_size(gap, period)
        return entries

    def _sample_size(self, gap: Gap, period: int) -> Entry:
        """An interval shrinks with the square root of the known rows. None: not even knowing every row would do."""
        rows, known = self.counts.v[0, period, -1], round(self.counts.known[0, period, -1])
        wanted = min(self.scope.model.attributes[name].precision for name in self.view.evidence_of)
        more = None
        if gap.value is not None and gap.upper is not None and gap.lower is not None:
            reach = max(gap.upper - gap.value, gap.value - gap.lower)
            more = max(math.ceil(known * (reach / wanted) ** 2) - known, 0)
        return {
            "known_rows": known,
            "precision": wanted,
            "more_known_rows": None if more is None or known + more > rows else more,
        }

    def _rates(self, measured: Measurement) -> list[Entry]:
        found = measured.weighted
        reach = Z95 * np.sqrt(found.rate_variances)
        figures = np.stack([found.rates, found.rates - reach, found.rates + reach], -1)
        figures = (np.clip(figures, 0, 1) if measured.rate.proportion else figures).tolist()
        entries = []
        for period, window in enumerate([] if self.unavailable else self.windows):
            for cell, name in enumerate(self.pairs.names):
                if name is not None and found.cell_supported[period, cell] and not self.lapsed[period]:
                    value, lower, upper = figures[period][cell]
                    baseline = figures[-1][cell][0] if self.has_baseline and found.cell_supported[-1, cell] else None
                    own = {"rate": measured.rate.name, "group": name, "window": window, "baseline": baseline}
                    entries.append(self.common | own | {"value": value, "lower": lower, "upper": upper})
        return entries

    def _sizes(self) -> list[Entry]:
        """Rows per group. `group` is None for the rows whose group is unknown."""
        entries = []
        for window, rows in zip(self.windows, self.counts.v[0].tolist(), strict=False):
            sizes = {name: max(round(size), 0) for name, size in zip(self.pairs.names, rows, strict=False) if name}
            unknown = max(round(rows[-1] - sum(rows[:-1])), 0)
            entries += [
                self.common | {"group": name, "window": window, "rows": size}
                for name, size in (*sizes.items(), (None, unknown))
            ]
        return entries
