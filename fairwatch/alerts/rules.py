"""Applies the warning and paging rules to one view, and words what they find as signals."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import cast

import numpy as np

from fairwatch.alerts.baseline import Baseline
from fairwatch.alerts.evidence import BETS, crossings, log_payoffs
from fairwatch.alerts.lines import Lines, PairState, limit_for
from fairwatch.alerts.signal import Signal
from fairwatch.alerts.warnings import Check, checks, shift_check
from fairwatch.common.arrays import Array, divide
from fairwatch.config.alerts import Metric
from fairwatch.config.model import Model
from fairwatch.gaps.differences import differences
from fairwatch.gaps.moments import Periods
from fairwatch.gaps.pairs import Pairs
from fairwatch.gaps.rates import RATES, Rate
from fairwatch.groups.base import Groups
from fairwatch.sums.calendar import Calendar
from fairwatch.sums.view import View

# Of the model's allowance of false pages, an intersection gets this much for each 1 that an attribute gets.
_CROSS_WEIGHT = 0.25
_ONSET_CANDIDATES = 48


@dataclass
class Scope:
    """What a watch looks at."""

    model: Model
    view: View
    groups: Mapping[str, Groups]
    calendar: Calendar

    def pairs(self, each_alone: bool = False) -> Pairs:
        reference = None if self.view.crossed else self.model.attributes[self.view.attribute].reference_group
        return Pairs.of(self.view, self.view.cell_names(self.groups), reference, each_alone)

    def unchanged_at(self, times: Array) -> Array:
        return np.asarray(~np.any([self.groups[name].changed_at(times) for name in self.view.evidence_of], axis=0))

    def may_page(self, rate: Rate) -> bool:
        allowed = not (rate.estimated or self.view.assumes_independence)
        return allowed and self.model.alerts.pages_on(cast(Metric, rate.metric))

    def false_page_share(self, rate: Rate) -> float:
        """Half of a view's allowance goes to the rate that needs no labels, which is the first to show harm."""
        views = len(self.model.attributes) + _CROSS_WEIGHT * len(self.model.crosses)
        if self.view.crossed:
            return _CROSS_WEIGHT / views
        peers = [other for other in RATES[self.view.channel_set] if other.needs_labels == rate.needs_labels]
        return 0.5 / views / sum(len(other.patterns) for other in peers if self.may_page(other))


class Rules:
    def __init__(
        self, scope: Scope, needs_labels: bool, baseline: Baseline, memory: dict[str, PairState], first_seen: int | None
    ) -> None:
        self.scope, self.view, self.memory, self.first_seen = scope, scope.view, memory, first_seen
        self.pairs, self.baseline_end = scope.pairs(), baseline.end
        rates = RATES[self.view.channel_set] if len(self.pairs) else []
        self.rates = [rate for rate in rates if rate.needs_labels == needs_labels and not rate.estimated]
        self.lines: dict[str, Lines] = {}
        if baseline.sums is not None and self.rates:
            period, model = Periods(self.view, baseline.sums[None]), scope.model
            self.lines = {
                rate.metric: Lines.of(period, rate, self.pairs, model.alerts, model.min_support) for rate in self.rates
            }

    def warnings(self, window: str, ends: Array, live: bool) -> list[Signal]:
        """Look at the window as it stood at each of `ends`. A live look leaves alone what it cannot measure."""
        if not (len(ends) and self.rates):
            return []
        calendar = self.scope.calendar
        span = calendar.windows[window]
        periods = Periods(self.view, self.view.timeline.between(calendar.window_start(span, ends), ends))
        seen = np.maximum(ends - (ends if self.first_seen is None else self.first_seen), 0) / span
        comparable = self.scope.unchanged_at(ends) & self.scope.unchanged_at(ends - span)
        comparable &= ends > (self.baseline_end or 0)
        signals: list[Signal] = []
        for rate in self.rates:
            found = differences(periods, rate, self.pairs, self.scope.model.min_support)
            lines = self.lines.get(rate.metric)
            for check in checks(found, limit_for(rate, self.scope.model.alerts), lines, comparable):
                signals += self._switches(check, rate, self.pairs, window, ends, seen, live)
            if lines and self.view.evidence == "latent" and not (rate.needs_labels or self.view.crossed):
                cells = self.scope.pairs(each_alone=True)
                signals += self._switches(
                    shift_check(found, lines, cells, comparable), rate, cells, window, ends, seen, live
                )
        return signals

    def limits_on_everything(self, end: Array) -> list[Signal]:
        periods, signals = Periods(self.view, self.view.timeline.everything[None]), []
        for rate in self.rates:
            found = differences(periods, rate, self.pairs, self.scope.model.min_support)
            for check in checks(found, limit_for(rate, self.scope.model.alerts), None, np.ones(1, bool)):
                signals += list(self._switches(check, rate, self.pairs, "all", end, np.zeros(1), True))
        return signals

    def pages(self, starts: Array, ends: Array, stragglers: Array | None) -> list[Signal]:
        rates = [rate for rate in self.rates if rate.metric in self.lines and self.scope.may_page(rate)]
        if self.baseline_end is None or not rates or ends[-1] <= self.baseline_end:
            return []
        starts, ends = np.maximum(starts, self.baseline_end)[ends > self.baseline_end], ends[ends > self.baseline_end]
        sums = self.view.fitted(self.view.timeline.between(starts, ends))
        sums[~self.scope.unchanged_at(ends)] = 0
        on_time = periods = Periods(self.view, sums)
        if stragglers is not None and self.scope.unchanged_at(ends[:1]).all():
            sums = sums.copy()
            sums[0] += self.view.fitted(stragglers)
            periods = Periods(self.view, sums)
        # Late labels lean towards the slower outcome. Rates within one label do not mind, but the others would.
        by_outcome = [rate.needs_labels and not rate.needs_both_decisions for rate in rates]
        return [
            signal
            for rate, minds in zip(rates, by_outcome, strict=True)
            for signal in self._detect(on_time if minds else periods, rate, ends - starts, ends)
        ]

    def _detect(self, steps: Periods, rate: Rate, lengths: Array, ends: Array) -> Iterator[Signal]:
        lines, pairs, contrasts = self.lines[rate.metric], self.pairs, 2 * len(rate.patterns)
        line = lines.for_pages(limit_may_page=self.view.evidence != "latent")
        gain, cost = log_payoffs(steps.moments(rate), rate, pairs, lines, line)
        wealth = self._recall(f"wealth {rate.metric}", pairs, np.zeros((len(pairs), contrasts, len(BETS))))
        paging = self._recall(f"paging {rate.metric}", pairs, np.zeros((len(pairs), contrasts), bool))
        # The two directions of a pair cannot both sit at their lines, so they share one allowance.
        share = self.scope.false_page_share(rate) / max(int(lines.supported.sum()), 1)
        weights = lengths * (share / self.scope.model.alerts.false_page_interval)
        was_paging = bool(paging.any())
        for step, switched in crossings(gain, cost, weights, wealth, paging):
            if paging.any() and not was_paging:
                pair, contrast = np.argwhere(switched & paging)[0]
                yield self._page(rate, int(pair), int(contrast) % line.shape[1], line, int(ends[step]))
            elif was_paging and not paging.any():
                yield Signal(
                    int(ends[step]) + self.scope.calendar.lag,
                    self.view.attribute,
                    rate.metric,
                    "baseline",
                    "page",
                    False,
                )
            was_paging = bool(paging.any())

    def _page(self, rate: Rate, pair: int, direction: int, page_lines: Array, end: int) -> Signal:
        """Dates the change by the stretch up to `end` that is most clearly over the line, and measures it there."""
        timeline, lines = self.view.timeline, self.lines[rate.metric]
        starts = timeline.starts[(timeline.starts >= (self.baseline_end or 0)) & (timeline.starts < end)]
        starts = starts if len(starts) else np.array([end])
        onsets = starts[-np.unique(np.geomspace(1, len(starts), _ONSET_CANDIDATES).round().astype(int))]
        periods = Periods(self.view, timeline.between(onsets, np.full(len(onsets), end)))
        found = differences(periods, rate, self.pairs[pair : pair + 1], self.scope.model.min_support)
        values, usual = found.directed[:, 0, direction], lines.usual[pair, direction]
        clarity = divide(values - (usual + page_lines[pair, direction]) / 2, found.se[:, 0])
        best = int(np.argmax(np.where(found.supported[:, 0], clarity, -np.inf)))
        line = float(lines.above(usual))
        limit_is_lower = lines.limit is not None and page_lines[pair, direction] == lines.limit < line
        by_limit = limit_is_lower and values[best] - 3 * found.se[best, 0] < line
        return Signal(
            time=end + self.scope.calendar.lag,
            attribute=self.view.attribute,
            metric=rate.metric,
            rule="limit" if by_limit else "baseline",
            severity="page",
            on=True,
            groups=self.pairs.groups(pair, bool(direction)),
            value=float(values[best]),
            baseline=float(lines.found.directed[0, pair, direction]),
            line=lines.limit if by_limit else line,
            onset=int(onsets[best]),
        )

    def _switches(
        self, check: Check, rate: Rate, pairs: Pairs, window: str, ends: Array, seen: Array, live: bool
    ) -> Iterator[Signal]:
        before = self._recall(f"{check.rule} {rate.metric} {window}", pairs, np.zeros(check.value.shape[1:], bool))
        states = check.states(before, seen, keep_unsupported=live)
        active = np.append(before.any(), states.any((1, 2)))
        before[:] = states[-1]
        for look in np.flatnonzero(active[1:] != active[:-1]):
            time, on = int(ends[look]) + self.scope.calendar.lag, bool(active[look + 1])
            signal = Signal(time, self.view.attribute, rate.metric, check.rule, "warning", on, window)
            if on:
                clarity = np.where(states, divide(check.value - check.usual, check.se), -np.inf)[look]
                pair, direction = np.unravel_index(np.argmax(clarity), clarity.shape)
                signal.groups = pairs.groups(int(pair), bool(direction))
                signal.value, signal.baseline, signal.line = (
                    None if array is None else float(np.broadcast_to(array, states.shape)[look, pair, direction])
                    for array in (
                        check.shown_value,
                        check.shown_baseline,
                        None if check.rule == "shift" else check.line,
                    )
                )
            yield signal

    def _recall(self, key: str, pairs: Pairs, blank: Array) -> Array:
        """The remembered array itself, so that changing it updates the memory."""
        state = self.memory.get(key)
        if state is None or not np.array_equal(state.ids, pairs.ids):
            self.memory[key] = state = PairState(pairs.ids, PairState.recall(state, pairs, blank))
        return state.values
