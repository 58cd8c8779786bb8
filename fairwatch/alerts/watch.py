"""Walks one view through time for one family of rates, handing each step to the rules."""

from dataclasses import dataclass, field, replace

import numpy as np

from fairwatch.alerts.baseline import Baseline, first_bucket
from fairwatch.alerts.memory import Memory
from fairwatch.alerts.pages import pages
from fairwatch.alerts.rules import Rules, Scope
from fairwatch.alerts.signal import Signal
from fairwatch.alerts.steps import in_passes, step_ends, step_size, support_of
from fairwatch.common.arrays import Array, add_padded
from fairwatch.common.persist import stored
from fairwatch.common.times import DAWN
from fairwatch.gaps.rates import count_rows
from fairwatch.sums.timeline import Buckets
from fairwatch.sums.view import View

_BASELINE_STEPS = 2
# When this share of a stretch's rows has come behind the cursor, the stretch is taken again.
_MUCH_LATE = 0.3
_GRAINS_BETWEEN_LOOKS = 5


@stored
@dataclass
class Watch:
    """Steps depend only on the rows' times, never on how they were batched, so a replay repeats the daemon."""

    needs_labels: bool
    baseline: Baseline
    cursor: int = DAWN  # rows before this time have been taken
    first_seen: int | None = None
    stragglers: Array | None = None  # sums that arrived behind the cursor; they join the next step
    late_from: int = DAWN  # the earliest of them
    baseline_grew: bool = False
    last_page_end: int = DAWN
    memory: Memory = field(default_factory=Memory)

    @property
    def edges(self) -> list[int]:
        return [self.cursor, *self.baseline.edges]

    def restart(self, baseline: Baseline) -> None:
        self.baseline, self.stragglers, self.memory = baseline, None, Memory()

    def note(self, buckets: Buckets, is_evidence: bool) -> None:
        """Hear of sums as they are added to the timeline. Rescored rows are not new evidence."""
        if not len(buckets.starts) or self.baseline.sums is None or self.baseline.end is None:
            return
        if buckets.starts[0] < self.baseline.end:
            self.baseline.add_late(buckets)
            self.baseline_grew |= is_evidence
        if is_evidence and buckets.starts[0] < self.cursor:
            late, earliest = buckets.total(self.baseline.end, self.cursor), int(buckets.starts[0])
            self.late_from = earliest if self.stragglers is None else min(self.late_from, earliest)
            self.stragglers = late if self.stragglers is None else add_padded(self.stragglers, late)

    def find_start(self, view: View) -> None:
        """Until the baseline is frozen, early rows may yet turn out to be strays."""
        own = self.baseline.sums is None and self.baseline.start in (None, self.first_seen)
        if own or self.first_seen is None:
            rows = count_rows(view, view.timeline.sums, labelled=False)
            found = first_bucket(view.timeline.starts, rows, self.baseline.span)
            # Merging rounds old buckets down, which is no reason to move.
            self.first_seen = max((time for time in (found, self.first_seen) if time is not None), default=None)
        if own:
            self.baseline.start = self.first_seen

    def advance(self, scope: Scope, clock: int) -> list[Signal]:
        """Take every step that has closed by `clock`."""
        return self._advance_to(scope, scope.calendar.open_bucket_end(clock) - scope.calendar.grain)

    def _advance_to(self, scope: Scope, horizon: int) -> list[Signal]:
        view, grain, timeline = scope.view, scope.calendar.grain, scope.view.timeline
        size, signals = step_size(view), self._catch_up(scope, horizon)
        low, high = np.searchsorted(timeline.starts, [self.cursor, horizon])
        if low >= high:
            return signals
        support = self._support(view, timeline.sums[low:high])
        if self.stragglers is not None:
            support[0] += self._support(view, self.stragglers[None])[0]
        ends = step_ends((timeline.starts[low:high] // grain + 1) * grain, support, size)
        if len(ends):
            rules = self._rules(scope)
            for own in in_passes(ends, len(rules.pairs)):
                signals += self._take(rules, own)
        return signals

    def _catch_up(self, scope: Scope, horizon: int) -> list[Signal]:
        """Freezes the baseline when it is due, and goes over the past again if much of it has come late."""
        view, grain, baseline = scope.view, scope.calendar.grain, self.baseline
        timeline, size, end_before = view.timeline, step_size(view), baseline.end
        refreezing, self.baseline_grew = self.baseline_grew and baseline.stretched, False
        if refreezing or (baseline.sums is None and horizon >= (baseline.start or 0) + baseline.span):
            ends, support = (timeline.starts // grain + 1) * grain, self._support(view, timeline.sums)
            baseline.freeze_if_due(timeline, ends, support, _BASELINE_STEPS * size, horizon)
        if baseline.end is None or self.memory.is_paging:
            return []
        if refreezing and baseline.end != end_before:
            return self._retake(scope, baseline.end)
        if self.stragglers is not None:
            since = max(self.late_from, baseline.end)
            late, everything = (
                self._support(view, sums[None])[0] for sums in (self.stragglers, timeline.total(since, self.cursor))
            )
            if late >= max(size, _MUCH_LATE * everything):
                return self._retake(scope, min(since, self.cursor - max(scope.calendar.windows.values())))
        return []

    def _retake(self, scope: Scope, since: int) -> list[Signal]:
        """Starts the detectors afresh on the timeline as it now is, so that no row counts twice."""
        view, grain = scope.view, scope.calendar.grain
        since, self.stragglers = max(since, self.baseline.end or DAWN, self.last_page_end), None
        self.memory.wealth.clear()
        low, high = np.searchsorted(view.timeline.starts, [since, self.cursor])
        if low >= high:
            return []
        # A merged bucket lasts until the next one.
        bucket_ends = np.append(view.timeline.starts[low + 1 : high] // grain * grain, self.cursor)
        ends = step_ends(bucket_ends, self._support(view, view.timeline.sums[low:high]), step_size(view))
        rules, signals = self._rules(scope), []
        for own in in_passes(np.union1d(ends[ends > since], self.cursor), len(rules.pairs)):
            signals += self._pages(rules, np.append(since, own[:-1]), own)
            since = int(own[-1])
        return signals

    def _pages(self, rules: Rules, starts: Array, ends: Array) -> list[Signal]:
        signals = pages(rules, starts, ends, self.stragglers)
        self.last_page_end = int(ends[-1]) if any(not signal.on for signal in signals) else self.last_page_end
        return signals

    def look_now(self, scope: Scope, clock: int, hold: int) -> list[Signal]:
        """Warnings from the windows as they stand, open bucket included.

        A batch job's rows all share a bucket, which nothing would close until the next run, so that closes now,
        unless rows from `hold` on are known to be missing.
        """
        calendar, end = scope.calendar, scope.calendar.open_bucket_end(clock)
        before, during = scope.view.timeline.between(
            end - calendar.grain * np.array([2, 1]), end - calendar.grain * np.array([1, 0])
        )
        alone = not (calendar.lag or before.any()) and hold >= end - calendar.grain
        is_batch = alone and self._support(scope.view, during[None])[0] >= step_size(scope.view)
        signals = self._advance_to(scope, end) if is_batch and self.baseline.sums is not None else []
        signals += self._rules(scope).warnings(dict.fromkeys(calendar.windows, np.array([end])), live=True)
        return [replace(signal, time=clock) for signal in signals]

    def look_at_everything(self, scope: Scope, clock: int) -> list[Signal]:
        return [replace(signal, time=clock) for signal in self._rules(scope).limits_on_everything(np.array([clock]))]

    def _take(self, rules: Rules, ends: Array) -> list[Signal]:
        calendar, starts = rules.scope.calendar, np.append(self.cursor, ends[:-1])
        signals, looks = self._pages(rules, starts, ends), {}
        for window, span in calendar.windows.items():
            pace = max(_GRAINS_BETWEEN_LOOKS * calendar.grain, calendar.window_grain(span))
            looks[window] = ends[ends // pace > starts // pace]
        self.cursor, self.stragglers = int(ends[-1]), None
        return signals + rules.warnings(looks, live=False)

    def _rules(self, scope: Scope) -> Rules:
        return Rules(scope, self.needs_labels, self.baseline, self.memory, self.first_seen)

    def _support(self, view: View, sums: Array) -> Array:
        return support_of(view, sums, self.needs_labels)
