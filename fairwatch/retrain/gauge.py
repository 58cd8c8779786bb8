"""Measures any scores and decisions with the monitor's own groups, sums and estimators."""

from typing import Any

import numpy as np
import polars as pl

from fairwatch.common.arrays import Array
from fairwatch.common.records import Records, take
from fairwatch.config.model import Model
from fairwatch.decode import batch
from fairwatch.engine.lanes import Lane
from fairwatch.engine.readings import Spans, read_lane
from fairwatch.groups.base import Groups, Membership
from fairwatch.groups.latent import LatentGroups
from fairwatch.groups.sampled import SampledGroups
from fairwatch.ledger.fields import DECISION, KEY, LABEL, SCORE, TIME, floats
from fairwatch.replay.whole import WholeLog
from fairwatch.sums.channels import entries

Entry = dict[str, Any]
_WHOLE = dict.fromkeys((False, True), Spans(["all"], [None]))
_KEPT = ("attribute", "metric", "evidence", "groups", "value", "lower", "upper", "reason")


class Gauge:
    """Its groups are fitted on the rows that it is made with, and learn nothing from those that it measures."""

    def __init__(self, name: str, model: Model, training: pl.DataFrame) -> None:
        self.monitor = WholeLog(name, model).monitor
        for groups in self.monitor.groups.values():
            records = _records(groups, training)
            if isinstance(groups, LatentGroups):
                drawn = np.random.default_rng(0).permutation(training.height)[: groups.infer.warm_up]
                records = take(records, np.sort(drawn))
            if isinstance(groups, LatentGroups | SampledGroups):
                groups.observe(records)
                groups.refit()
                groups.end_warm_up()

    def membership(self, attribute: str, frame: pl.DataFrame) -> Membership:
        groups = self.monitor.groups[attribute]
        records = _records(groups, frame)
        groups.rescore(records)
        return groups.membership(records)


class Sheet:
    """Some rows with their groups, on which many sets of decisions are measured."""

    def __init__(self, gauge: Gauge, frame: pl.DataFrame) -> None:
        self.monitor = gauge.monitor
        self.members = {name: gauge.membership(name, frame) for name in gauge.monitor.groups}
        self.labels = floats(frame, batch.LABEL)
        self.live_scores, self.live_decisions = floats(frame, batch.SCORE), floats(frame, batch.DECISION) == 1

    def gaps(self, scores: Array, decisions: Array, attribute: str | None = None) -> list[Entry]:
        """Of one attribute, or of every attribute and intersection."""
        model, found = self.monitor.model, []
        records = {SCORE: scores, DECISION: decisions.astype(np.int8), LABEL: self.labels}
        for names in [(attribute,)] if attribute else [*((name,) for name in model.attributes), *model.crosses]:
            lane = Lane.of(model, names)
            channels, bucket = entries(records, lane.view.channel_set), np.zeros(len(scores), np.intp)
            lane.view.timeline.add(lane.view.summarise(self.members, channels, np.zeros(1, np.int64), bucket))
            found += read_lane(self.monitor, lane, _WHOLE).gaps
        return [{key: gap[key] for key in _KEPT} for gap in found if not gap["estimated"]]


def _records(groups: Groups, frame: pl.DataFrame) -> Records:
    return groups.read(frame) | {
        KEY: np.arange(frame.height, dtype=np.uint64),
        TIME: frame[batch.ARRIVAL].to_numpy(),
        SCORE: floats(frame, batch.SCORE),
        DECISION: floats(frame, batch.DECISION).astype(np.int8),
    }
