"""Walks one view through time for one family of rates, cutting it into steps for the rules."""

from dataclasses import dataclass, field, replace

import numpy as np

from fairwatch.alerts.baseline import Baseline, first_bucket
from fairwatch.alerts.lines import PairState
from fairwatch.alerts.pages import pages
from fairwatch.alerts.rules import Rules, Scope
from fairwatch.alerts.signal import Signal
from fairwatch.common.arrays import Array, add_padded, run_starts
from fairwatch.common.persist import stored
from fairwatch.common.times import DAWN
from fairwatch.gaps.rates import counted_channels
from fairwatch.sums.layout import ALL_ROWS
from fairwatch.sums.timeline import Buckets
from fairwatch.sums.view import View

# A step ends at the first bucket boundary by which it has this many rows, or known rows of a sample.
STEP_ROWS, STEP_KNOWN_ROWS = 150, 20
_BASELINE_STEPS = 2
_GRAINS_BETWEEN_LOOKS = 5
# Bounds the arrays of one pass.
_PAIR_STEPS = 20_000


@stored
@dataclass
class Watch:
    """Steps depend only on the rows' times, never on how they were batched, so a replay repeats the daemon."""

    needs_labels: bool
    baseline: Baseline
    cursor: int = DAWN  # rows before this time have been taken
    first_seen: int | None = None
    stragglers: Array | None = None  # sums that arrived behind the cursor; they join the next step
    memory: dict[str, PairState] = field(default_factory=dict)

    @property
    def edges(self) -> list[int]:
        return [self.cursor, *self.baseline.edges]

    def restart(self, baseline: Baseline) -> None:
        self.baseline, self.stragglers, self.memory = baseline, None, {}

    def note(self, buckets: Buckets, is_evidence: bool) -> None:
        """Hear of sums as they are added to the timeline. Rescored rows are not new evidence."""
        if not len(buckets.starts) or self.baseline.sums is None or self.baseline.end is None:
            return
        if buckets.starts[0] < self.baseline.end:
            self.baseline.add_late(buckets)
        if is_evidence and buckets.starts[0] < self.cursor:
            late = buckets.total(self.baseline.end, self.cursor)
            self.stragglers = late if self.stragglers is None else add_padded(self.stragglers, late)

    def find_start(self, view: View) -> None:
        if self.first_seen is None:
            rows = view.timeline.sums[:, :, counted_channels(view.channel_set, False), ALL_ROWS].sum((1, 2))
            self.first_seen = first_bucket(view.timeline.starts, rows, self.baseline.span)
        if self.baseline.start is None:
            self.baseline.start = self.first_seen

    def advance(self, scope: Scope, clock: int) -> list[Signal]:
        """Take every step that has closed by `clock`."""
        view, grain = scope.view, scope.calendar.grain
        timeline, horizon = view.timeline, scope.calendar.open_bucket_end(clock) - grain
        size = STEP_KNOWN_ROWS if view.layout.weights == "corrected" else STEP_ROWS
        if self.baseline.sums is None and horizon >= (self.baseline.start or 0) + self.baseline.span:
            ends, support = (timeline.starts // grain + 1) * grain, self.support(view, timeline.sums)
            self.baseline.freeze_if_due(timeline, ends, support, _BASELINE_STEPS * size, horizon)
        low, high = np.searchsorted(timeline.starts, [self.cursor, horizon])
        if low >= high:
            return []
        support = self.support(view, timeline.sums[low:high])
        if self.stragglers is not None:
            support[0] += self.support(view, self.stragglers[None])[0]
        ends = _step_ends((timeline.starts[low:high] // grain + 1) * grain, support, size)
        signals: list[Signal] = []
        if len(ends):
            rules = self._rules(scope)
            chunk = max(_PAIR_STEPS // max(len(rules.pairs), 1), 8)
            for at in range(0, len(ends), chunk):
                signals += self._take(rules, ends[at : at + chunk])
        return signals

    def look_now(self, scope: Scope, clock: int) -> list[Signal]:
        """Warnings from the windows as they stand, open bucket included."""
        ends = dict.fromkeys(scope.calendar.windows, np.array([scope.calendar.open_bucket_end(clock)]))
        return [replace(signal, time=clock) for signal in self._rules(scope).warnings(ends, live=True)]

    def look_at_everything(self, scope: Scope, clock: int) -> list[Signal]:
        return [replace(signal, time=clock) for signal in self._rules(scope).limits_on_everything(np.array([clock]))]

    def _take(self, rules: Rules, ends: Array) -> list[Signal]:
        calendar, starts = rules.scope.calendar, np.append(self.cursor, ends[:-1])
        signals, looks = pages(rules, starts, ends, self.stragglers), {}
        for window, span in calendar.windows.items():
            pace = max(_GRAINS_BETWEEN_LOOKS * calendar.grain, calendar.window_grain(span))
            looks[window] = ends[ends // pace > starts // pace]
        self.cursor, self.stragglers = int(ends[-1]), None
        return signals + rules.warnings(looks, live=False)

    def _rules(self, scope: Scope) -> Rules:
        return Rules(scope, self.needs_labels, self.baseline, self.memory, self.first_seen)

    def support(self, view: View, sums: Array) -> Array:
        """Per bucket, the rows that tell something: labelled ones if labels are needed, known ones in a sample."""
        layout = view.layout
        columns = layout.first[2] if layout.weights == "corrected" else [ALL_ROWS]
        counted = view.fitted(sums)[:, :, counted_channels(view.channel_set, self.needs_labels)]
        support: Array = counted[..., columns].sum((1, 2, 3)).round(3)
        return support


def _step_ends(bucket_ends: Array, support: Array, size: int) -> Array:
    firsts = run_starts(bucket_ends)
    totals = np.cumsum(np.maximum(np.add.reduceat(support, firsts), 0))
    following = np.searchsorted(totals, totals + size).tolist()
    chosen, index = [], int(np.searchsorted(totals, size))
    while index < len(totals):
        chosen.append(index)
        index = following[index]
    ends: Array = bucket_ends[firsts][chosen]
    return ends
