"""Gaps and group rates over time, and calibration curves, from a lane's timeline.

`Excerpt.of` copies a bounded number of sums out of the monitor. The rest reads only that copy, on any thread.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fairwatch.alerts.lines import Lines, limit_for
from fairwatch.alerts.rules import Scope
from fairwatch.common.arrays import Array, divide, run_starts
from fairwatch.common.normal import Z95
from fairwatch.common.times import DAWN, NEVER
from fairwatch.config.model import Model
from fairwatch.engine.lanes import Lane
from fairwatch.engine.monitor import Monitor
from fairwatch.gaps.differences import MIN_KNOWN_ROWS, differences
from fairwatch.gaps.headline import Measurement
from fairwatch.gaps.moments import Periods, spread
from fairwatch.gaps.pairs import Pairs
from fairwatch.gaps.rates import RATES, Rate, U
from fairwatch.sums.channels import BIN_SCORES, SCORE_BINS
from fairwatch.sums.timeline import Timeline
from fairwatch.sums.view import View

# A history goes back this many windows. That of the longest window goes back to the first row.
WINDOWS_SHOWN = 48
ALWAYS = (DAWN, NEVER)
_MOST_POINTS, _FEWEST_POINTS = 120, 8
_MOST_SUMS = 1_000_000
_MOST_PAIRS = 200


@dataclass
class Stretch:
    """One window as it stood at several times, for the rates that need labels or for those that do not."""

    starts: Array
    ends: Array
    sums: Array
    baseline: Array | None


@dataclass
class Trend:
    """One signed difference over time, as the alerts watch it. NaN stands where support is lacking."""

    groups: list[str]
    starts: Array
    ends: Array
    value: Array
    lower: Array
    upper: Array
    largest: Array | None  # of any pair, where there are several
    rates: dict[str, Array]
    baseline: float | None
    line: float | None
    limit: float | None


@dataclass
class Curve:
    """A group's share of positive labels against its mean score, in the score bins that have support."""

    scores: Array
    outcomes: Array
    lower: Array
    upper: Array


@dataclass
class Excerpt:
    model: Model
    view: View
    pairs: Pairs
    stretches: dict[bool, Stretch]
    everything: Array

    @classmethod
    def of(cls, monitor: Monitor, lane: Lane, window: str, period: tuple[int, int] = ALWAYS) -> "Excerpt":
        view, stretches = lane.view, {}
        groups = [monitor.groups[name] for name in view.evidence_of]
        # Segments that were found anew are not those of the older buckets.
        refound = max((each.rescore_from for each in groups if each.changes), default=DAWN)
        for watch in lane.watches:
            scope = lane.scope(monitor.model, monitor.groups, watch.needs_labels)
            since = max(period[0], refound, DAWN if watch.first_seen is None else watch.first_seen)
            starts, ends = _periods(scope, window, since, period[1], monitor.clock.now or 0)
            frozen = None if any(each.changed for each in groups) else watch.baseline.sums
            sums = view.fitted(view.timeline.between(starts, ends))
            stretches[watch.needs_labels] = Stretch(starts, ends, sums, None if frozen is None else frozen.copy())
        detached = replace(
            view, known_cells=[*view.known_cells], guessed_cells=[*view.guessed_cells], timeline=Timeline()
        )
        everything = view.timeline.everything if period == ALWAYS else view.timeline.total(*period)
        return cls(monitor.model, detached, scope.pairs(), stretches, view.fitted(everything))

    def trend(self, rate: Rate, groups: Sequence[str]) -> Trend | None:
        """The first group's rate less the second's; for one crossed cell, its rate less the overall one."""
        stretch, model = self.stretches[rate.needs_labels], self.model
        if not len(stretch.ends) or (located := self._locate(groups)) is None:
            return None
        (pair, flipped), pairs = located, self.pairs
        if len(pairs) > _MOST_PAIRS:
            pair, pairs = 0, pairs[pair : pair + 1]
        measured = Measurement(
            Periods(self.view, stretch.sums), rate, pairs, model.min_support, model.favourable == "positive"
        )
        found = measured.weighted
        supported = found.supported[:, pair]
        if not supported.any():
            return None
        if len(groups) == 1:
            flipped = bool(found.value[supported, pair][-1] < 0)
        direction = int(flipped and found.signed)
        value, lower, upper = np.where(supported, _with_interval(measured, pair, direction), np.nan)
        largest = np.where(found.supported, np.abs(found.value), -1).max(1)
        baseline, line = self._lines(stretch, rate, pairs, pair, direction)
        rates = np.where(found.cell_supported, np.clip(found.rates, 0, 1) if rate.proportion else found.rates, np.nan).T
        return Trend(
            groups=[groups[0], "everyone"][:: -1 if flipped else 1] if len(groups) == 1 else list(groups),
            starts=stretch.starts,
            ends=stretch.ends,
            value=value,
            lower=lower,
            upper=upper,
            largest=np.where(largest < 0, np.nan, largest) if len(pairs) > 1 else None,
            rates={name: own for name, own in zip(pairs.names, rates, strict=False) if name is not None},
            baseline=baseline,
            line=line,
            limit=limit_for(rate, model.alerts),
        )

    def calibration_curves(self, all_rows: bool) -> dict[str, Curve]:
        """Over all rows of the period, or over the window as it stands."""
        rate = next((rate for rate in RATES[self.view.channel_set] if rate.metric == "calibration"), None)
        if rate is None or not len(self.pairs):
            return {}
        sums = self.everything[None] if all_rows else self.stretches[True].sums[-1:]
        if not len(sums):
            return {}
        period, least = Periods(self.view, sums), self.model.min_support
        errors, score_terms = period.moments(rate), rate.terms.copy()
        score_terms[U] = np.eye(score_terms.shape[2])[BIN_SCORES : BIN_SCORES + SCORE_BINS]
        scores = period.project(score_terms).rates
        reach = Z95 * np.sqrt(divide(np.maximum(spread(errors.squares, errors.rates, errors.rates), 0), errors.v**2))
        outcomes = scores + errors.rates
        figures = np.clip([scores, outcomes, outcomes - reach, outcomes + reach], 0, 1)[:, :, 0]
        usable = (errors.v[:, 0] >= least) & (errors.known[:, 0] >= min(MIN_KNOWN_ROWS, least))
        usable &= differences(period, rate, self.pairs[:1], least, errors).cell_supported
        return {
            name: Curve(*figures[:, usable[:, cell], cell])
            for cell, name in enumerate(self.pairs.names)
            if name is not None and usable[:, cell].any()
        }

    def _locate(self, groups: Sequence[str]) -> tuple[int, bool] | None:
        """The groups' pair, and whether it has them the other way round."""
        pairs = self.pairs
        if not groups or any(name not in pairs.names for name in groups):
            return None
        cells = [pairs.names.index(name) for name in groups]
        among = np.isin(pairs.one, cells) & (np.isin(pairs.other, cells) | (len(cells) == 1))
        return next(((int(pair), bool(pairs.one[pair] != cells[0])) for pair in np.flatnonzero(among)), None)

    def _lines(
        self, stretch: Stretch, rate: Rate, pairs: Pairs, pair: int, direction: int
    ) -> tuple[float | None, float | None]:
        if stretch.baseline is None:
            return None, None
        period = Periods(self.view, stretch.baseline[None])
        lines = Lines.of(period, rate, pairs, self.model.alerts, self.model.min_support)
        if not lines.supported[pair, 0]:
            return None, None
        line = None if rate.estimated else float(lines.above(lines.usual)[pair, direction])
        return float(lines.found.directed[0, pair, direction]), line


def _with_interval(measured: Measurement, pair: int, direction: int) -> Array:
    """`[3, periods]`. On proxy evidence the interval spans both estimators."""
    lows, highs = [], []
    for found in measured.estimators.values():
        value, reach = found.directed[:, pair, direction], Z95 * found.se[:, pair]
        lows.append(value - found.noise[:, pair] - reach)
        highs.append(value + found.shrinkage[:, pair] + reach)
    figures = np.array([measured.weighted.directed[:, pair, direction], np.min(lows, 0), np.max(highs, 0)])
    return np.clip(figures, -1 if measured.weighted.signed else 0, 1) if measured.rate.proportion else figures


def _periods(scope: Scope, window: str, since: int, until: int, clock: int) -> tuple[Array, Array]:
    """Periods of whole buckets. Old buckets are merged, so an old period may be longer than the window."""
    calendar, starts = scope.calendar, scope.view.timeline.starts
    span, horizon = calendar.windows[window], calendar.open_bucket_end(clock)
    grains = calendar.needed_grains(clock - starts)
    ends = np.minimum((starts // grains + 1) * grains, np.minimum(np.append(starts[1:], horizon), horizon))
    within = (starts >= since) & (starts < min(until, horizon))
    starts, ends = starts[within], ends[within]
    if not len(starts):
        return starts, ends
    first, until = int(starts[0]), int(ends[-1])
    if span < max(calendar.windows.values()):
        first = max(first, until - WINDOWS_SHOWN * span)
    points = int(np.clip(_MOST_SUMS // np.prod(scope.view.shape), _FEWEST_POINTS, _MOST_POINTS))
    step = -((first - until) // points)
    # A window that has barely begun to fill is mostly noise, and would set the chart's scale.
    filled = starts[0] + min(span, until - starts[0]) // 4
    shown = ends[ends > max(first, filled)][::-1]
    chosen = shown[run_starts((until - shown) // step)][::-1]
    wanted = np.minimum(calendar.window_start(span, chosen), chosen - step)
    return starts[np.searchsorted(ends, wanted, "right")], chosen
