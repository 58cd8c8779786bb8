"""One view's rates, pairs and lines, and the warnings that they give."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import cast

import numpy as np

from fairwatch.alerts.baseline import Baseline
from fairwatch.alerts.lines import Lines, limit_for
from fairwatch.alerts.memory import Memory, recall
from fairwatch.alerts.signal import Signal
from fairwatch.alerts.warnings import Check, Looks, checks, held, shift_check
from fairwatch.common.arrays import Array
from fairwatch.common.times import DAWN
from fairwatch.config.alerts import Metric
from fairwatch.config.model import Model
from fairwatch.gaps.differences import differences
from fairwatch.gaps.moments import Periods
from fairwatch.gaps.pairs import Pairs
from fairwatch.gaps.rates import RATES, Rate
from fairwatch.groups.base import Groups
from fairwatch.sums.calendar import Calendar
from fairwatch.sums.view import View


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


class Rules:
    def __init__(
        self, scope: Scope, needs_labels: bool, baseline: Baseline, memory: Memory, first_seen: int | None
    ) -> None:
        self.scope, self.view, self.memory, self.first_seen = scope, scope.view, memory, first_seen
        self.pairs, self.baseline_start, self.baseline_end = scope.pairs(), baseline.start, baseline.end
        rates = RATES[self.view.channel_set] if len(self.pairs) else []
        self.rates = [rate for rate in rates if rate.needs_labels == needs_labels and not rate.estimated]
        self.baseline = None if baseline.sums is None else Periods(self.view, baseline.sums[None])
        self.lines = {
            rate.metric: Lines.of(self.baseline, rate, self.pairs, scope.model.alerts, scope.model.min_support)
            for rate in self.rates
            if self.baseline
        }

    def warnings(self, ends_by_window: Mapping[str, Array], live: bool) -> list[Signal]:
        """Look at each window as it stood at each of its ends. A live look leaves alone what it cannot measure."""
        calendar = self.scope.calendar
        windows = {window: ends for window, ends in ends_by_window.items() if len(ends)}
        if not (windows and self.rates):
            return []
        ends = np.concatenate(list(windows.values()))
        starts = np.concatenate([calendar.window_start(calendar.windows[name], own) for name, own in windows.items()])
        began = ends if self.first_seen is None else self.first_seen
        looks = Looks.of(windows, np.maximum(ends - began, 0) / (ends - starts), live)
        comparable = (
            self.scope.unchanged_at(ends) & self.scope.unchanged_at(starts) & (ends > (self.baseline_end or DAWN))
        )
        # After a re-baseline, a window that reaches back before it would hold the gaps that were just replaced.
        comparable &= np.maximum(starts, began) >= (self.baseline_start or DAWN)
        return self._warn(Periods(self.view, self.view.timeline.between(starts, ends)), looks, comparable)

    def limits_on_everything(self, end: Array) -> list[Signal]:
        """A baseline applies too if it came from a file, and so is no part of these rows."""
        periods, from_file = Periods(self.view, self.view.timeline.everything[None]), self.baseline_end == DAWN
        return self._warn(periods, Looks.of({"all": end}, None, live=True), from_file & self.scope.unchanged_at(end))

    def _warn(self, periods: Periods, looks: Looks, comparable: Array) -> list[Signal]:
        signals: list[Signal] = []
        for rate in self.rates:
            found = differences(periods, rate, self.pairs, self.scope.model.min_support)
            lines = self.lines.get(rate.metric)
            for check in checks(found, limit_for(rate, self.scope.model.alerts), lines, comparable):
                signals += self._switches(check, rate, self.pairs, looks)
            if lines and self.view.evidence == "latent" and not (rate.needs_labels or self.view.crossed):
                cells = self.scope.pairs(each_alone=True)
                shift = shift_check(found, lines, cells, comparable, rate.proportion)
                signals += self._switches(shift, rate, cells, looks)
        return signals

    def _switches(self, check: Check, rate: Rate, pairs: Pairs, looks: Looks) -> Iterator[Signal]:
        over = check.over(looks.risks)
        for window, own in looks.slices.items():
            key = rate.metric, check.rule, window
            before = recall(self.memory.warned, key, pairs, np.zeros(over.shape[1:], bool))
            if not (before.any() or over[own].any()):
                continue
            states = held(before, over[own], check.under(keep_unsupported=looks.live)[own])
            active = np.append(before.any(), states.any((1, 2)))
            before[:] = states[-1]
            for look in np.flatnonzero(active[1:] != active[:-1]):
                time, on = int(looks.ends[own][look]) + self.scope.calendar.lag, bool(active[look + 1])
                signal = Signal(time, self.view.attribute, rate.metric, check.rule, "warning", on, window)
                if on:
                    check.describe(signal, pairs, own.start + look, states[look])
                yield signal
