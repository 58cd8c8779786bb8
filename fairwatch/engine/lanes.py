"""A lane: one view with the watches that walk it."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from fairwatch.alerts.baseline import Baseline
from fairwatch.alerts.rules import Scope
from fairwatch.alerts.signal import Signal
from fairwatch.alerts.watch import Watch
from fairwatch.common.persist import stored
from fairwatch.common.times import DAY
from fairwatch.config.model import Model
from fairwatch.groups.base import Groups
from fairwatch.sums.calendar import Calendar
from fairwatch.sums.channels import ChannelSet
from fairwatch.sums.timeline import Buckets
from fairwatch.sums.view import View


@stored
@dataclass
class Lane:
    view: View
    watches: list[Watch]

    @classmethod
    def of(cls, model: Model, attributes: tuple[str, ...], by_version: bool = False) -> "Lane":
        crossed = len(attributes) > 1
        sets: tuple[ChannelSet, ChannelSet] = (
            ("regression", "predictions") if model.task == "regression" else ("classification", "decisions")
        )
        view = View({name: model.attributes[name].evidence for name in attributes}, sets[crossed], by_version)
        families = [] if by_version else [False] if crossed else [False, True]
        return cls(view, [Watch(needs_labels, Baseline(model.baseline.first)) for needs_labels in families])

    def add(self, buckets: Buckets, is_evidence: bool) -> None:
        self.view.timeline.add(buckets)
        for watch in self.watches:
            watch.note(buckets, is_evidence)

    def advance(self, model: Model, groups: Mapping[str, Groups], clock: int) -> list[Signal]:
        signals: list[Signal] = []
        for watch in self.watches:
            watch.find_start(self.view)
            if all(groups[name].comparable for name in self.view.evidence_of):
                signals += watch.advance(self.scope(model, groups, watch.needs_labels), clock)
        if self.view.timeline.crowded:
            self._merge_old_buckets(model, clock)
        return signals

    def scope(self, model: Model, groups: Mapping[str, Groups], needs_labels: bool) -> Scope:
        return Scope(model, self.view, groups, Calendar.of(model, needs_labels))

    def _merge_old_buckets(self, model: Model, clock: int) -> None:
        timeline = self.view.timeline
        calendars = [Calendar.of(model, needs_labels) for needs_labels in {False, not self.view.crossed}]
        grains = np.min([calendar.needed_grains(clock - timeline.starts) for calendar in calendars], axis=0)
        kept = model.keeps("aggregates")
        if self.view.by_version:
            kept = model.labels.mature_after + max(model.window_spans.values()) + 2 * DAY
        timeline.merge(grains, [edge for watch in self.watches for edge in watch.edges], clock - kept)


def lanes_for(model: Model) -> list[Lane]:
    alone = [(name,) for name in model.attributes]
    per_version = [Lane.of(model, attributes, True) for attributes in alone] if model.columns.version else []
    return [Lane.of(model, attributes) for attributes in (*alone, *model.crosses)] + per_version
