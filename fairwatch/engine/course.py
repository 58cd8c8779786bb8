"""What the sums of all rows say about an incident: one gap's course over time, the worst cells, and the versions."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fairwatch.attribution.case import CLEAR
from fairwatch.attribution.sample import Span
from fairwatch.common.arrays import Array, divide
from fairwatch.common.times import DAWN, format_instant
from fairwatch.engine.lanes import Lane
from fairwatch.engine.monitor import Monitor
from fairwatch.gaps.differences import Differences, differences
from fairwatch.gaps.moments import OVERALL, Periods
from fairwatch.gaps.pairs import Pairs
from fairwatch.gaps.rates import RATES, Rate, counted_channels
from fairwatch.sums.layout import ALL_ROWS

_STEPS = 80
_WORST_CELLS, _NOTABLE = 5, 3.0
# A version counts as brought in once its share of rows has grown by this much.
_VERSION_SHARE = 0.1


@dataclass
class Course:
    """One signed difference: between two cells, or a cell and all rows, or a cell's own rate."""

    monitor: Monitor
    lane: Lane
    rate: Rate
    pair: Pairs
    own_rate: bool = False

    @classmethod
    def of(cls, monitor: Monitor, lane: Lane, rate: Rate, groups: list[str], own_rate: bool = False) -> "Course | None":
        names = lane.view.cell_names(monitor.groups)
        if not set(groups) <= set(names):
            return None
        one, other = np.array([*map(names.index, groups), OVERALL])[:2, None]
        return cls(monitor, lane, rate, Pairs(one, other, names, one), own_rate)

    @classmethod
    def overall(cls, monitor: Monitor, lane: Lane, rate: Rate) -> "Course":
        everyone = np.array([OVERALL])
        return cls(monitor, lane, rate, Pairs(everyone, everyone, [], everyone), own_rate=True)

    @classmethod
    def most_grown(cls, monitor: Monitor, lane: Lane, rate: Rate, span: Span) -> "tuple[float, Course] | None":
        """The pair whose gap grew most clearly, with how clearly; failing that, the widest."""
        pairs = lane.scope(monitor.model, monitor.groups, rate.needs_labels).pairs()
        usual, recent = lane.watches[rate.needs_labels].baseline.sums, lane.view.timeline.total(*span)
        if not len(pairs) or any(monitor.groups[name].changed for name in lane.view.evidence_of):
            return None
        found = _measure(monitor, lane, rate, pairs, [recent if usual is None else usual, recent])
        if not found.supported[1].any():
            return None
        change = np.diff(found.value, axis=0)[0] * np.sign(found.value[1])
        z = divide(change, np.hypot(*found.se)) * found.supported.all(0)
        pair = int(
            np.argmax(z if z.max() > CLEAR else np.abs(found.value[1]) * found.supported[1] + found.supported[1])
        )
        course = cls.of(monitor, lane, rate, pairs.groups(pair, bool(found.value[1, pair] < 0)))
        return (float(z[pair]), course) if course else None

    @property
    def groups(self) -> list[str]:
        return self.pair.groups(0, False)

    def compare(self, usual: Array | None, span: Span) -> tuple[float | None, float | None, float]:
        """The value before and after, and how many standard errors lie between them."""
        recent = self.lane.view.timeline.total(*span)
        values, errors, supported = self._values([recent if usual is None else usual, recent])
        before, after = (float(value) if enough else None for value, enough in zip(values, supported, strict=True))
        return before, after, float(divide(abs(values[1] - values[0]), np.hypot(*errors)) * supported.all())

    def departure(self, usual: Array, since: int, until: int) -> tuple[int | None, list[float]]:
        """Where the stretch up to `until` begins that is most clearly unlike `usual`, and each step's distance."""
        timeline, starts = self.lane.view.timeline, self._starts(since, until)
        if not len(starts):
            return None, []
        (level,), (doubt,), _ = self._values([usual])
        values, errors, supported = self._values(timeline.between(starts, np.full(len(starts), until)))
        z = divide(values - level, np.hypot(errors, doubt)) * supported
        # The baseline's error is the same for every start, so it has no say in which one is best.
        best = int(np.argmax(divide(np.abs(values - level), errors) * supported))
        values, errors, supported = self._values(timeline.between(starts, np.append(starts[1:], until)))
        steps = divide((values - level) * np.sign(z[best]), errors)[supported]
        return int(starts[best]) if abs(z[best]) > CLEAR else None, steps.tolist()

    def early_departure(self, since: int, until: int) -> int | None:
        """With no baseline: the moment, if any, at which the rows before and after clearly differ."""
        timeline, starts = self.lane.view.timeline, self._starts(since, until)
        if len(starts) < 2:
            return None
        early, early_errors, enough = self._values(timeline.between(np.full(len(starts), since), starts))
        late, errors, supported = self._values(timeline.between(starts, np.full(len(starts), until)))
        z = divide(np.abs(late - early), np.hypot(errors, early_errors)) * enough * supported
        return int(starts[np.argmax(z)]) if z.max() > CLEAR + 0.5 else None

    def first_bucket(self, span: Span) -> int:
        starts = self.lane.view.timeline.starts
        return int(starts[starts >= span[0]].min(initial=span[1]))

    def _starts(self, since: int, until: int) -> Array:
        """Bucket starts, closer together near the end."""
        starts = self.lane.view.timeline.starts
        starts = starts[(starts >= since) & (starts < until)]
        back = np.unique(np.geomspace(1, len(starts), _STEPS).round().astype(int))[::-1] if len(starts) else starts
        return np.asarray(starts[-back])

    def _values(self, sums: Array | list[Array]) -> tuple[Array, Array, Array]:
        # An alert may be raised on a short stretch of a larger window, so any support at all will do.
        found = _measure(self.monitor, self.lane, self.rate, self.pair, sums, min(self.monitor.model.min_support, 10))
        if self.own_rate:
            cell = self.pair.one[0]
            return found.rates[:, cell], np.sqrt(found.rate_variances[:, cell]), found.cell_supported[:, cell]
        return found.value[:, 0], found.se[:, 0], found.supported[:, 0]


def worst_cells(monitor: Monitor, rate: Rate, span: Span) -> list[dict[str, Any]]:
    """The groups and crossed cells, of any attribute, whose own rate moved most. Harm comes first."""
    cells: list[dict[str, Any]] = []
    for lane in monitor.lanes:
        rates = RATES[lane.view.channel_set]
        own = rate if rate in rates and not rate.stratified else rates[0]
        usual = lane.watches[own.needs_labels].baseline.sums if lane.watches else None
        pairs = lane.scope(monitor.model, monitor.groups, own.needs_labels).pairs(each_alone=True)
        if usual is None or not len(pairs) or any(monitor.groups[name].changed for name in lane.view.evidence_of):
            continue
        found = _measure(monitor, lane, own, pairs, [usual, lane.view.timeline.total(*span)])
        rates_of = np.clip(found.rates, 0, 1) if own.proportion else found.rates
        z = divide(np.abs(found.rates[1] - found.rates[0]), np.sqrt(found.rate_variances.sum(0)))
        cells += [
            {"attribute": lane.view.attribute, "group": pairs.names[cell], "rate": own.name}
            | {"evidence": lane.view.evidence, "before": float(rates_of[0, cell]), "after": float(rates_of[1, cell])}
            for cell in pairs.one
            if z[cell] > _NOTABLE and found.cell_supported[:, cell].all()
        ]
    harm = 1 if monitor.model.favourable == "positive" else -1
    cells.sort(key=lambda cell: (harm * (cell["before"] - cell["after"]) < 0, -abs(cell["before"] - cell["after"])))
    return cells[:_WORST_CELLS]


def latest_version_change(monitor: Monitor, span: Span) -> dict[str, str] | None:
    """The version that came in at about the start of `span`, and the one that made room for it."""
    view = next((lane.view for lane in monitor.lanes if lane.view.by_version), None)
    if view is None or not view.known_cells:
        return None
    sums, starts = view.fitted(view.timeline.sums), view.timeline.starts
    by_cell = sums[:, 1:, counted_channels(view.channel_set, False), ALL_ROWS].sum(2)
    rows = by_cell @ np.eye(len(monitor.versions.names))[[cell[-1] - 1 for cell in view.known_cells]]
    # The onset is an estimate, so a release shortly before it counts too.
    slack = max((span[1] - span[0]) // 2, monitor.model.shortest_window // 4)
    earlier = np.flatnonzero(starts < max(span[0] - slack, int(starts[0]) + 1 if len(starts) else DAWN))[-10:]
    during = (starts >= span[0]) & (starts < span[1])
    before, after = (divide(part.sum(0), part.sum()) for part in (rows[earlier], rows[during]))
    new = int(np.argmax(after - before))
    if not before.any() or after[new] - before[new] < _VERSION_SHARE:
        return None
    grown = divide(rows[:, new], rows.sum(1)) > before[new] + _VERSION_SHARE / 2
    came = int(np.argmax(grown & (starts > starts[earlier[-1]])))
    last = rows[max(came - 3, 0) : came].sum(0)
    old, time = int(np.argmin(after - divide(last, last.sum()))), starts[came]
    return {"from": monitor.versions.names[old], "to": monitor.versions.names[new], "time": format_instant(time)}


def _measure(
    monitor: Monitor, lane: Lane, rate: Rate, pairs: Pairs, sums: Array | list[Array], support: int | None = None
) -> Differences:
    periods = Periods(lane.view, np.array([lane.view.fitted(own) for own in sums]))
    return differences(periods, rate, pairs, support or monitor.model.min_support)
