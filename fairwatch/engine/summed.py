"""Predictions that were summed elsewhere, by a replica or a Spark executor, and how a monitor takes them."""

from dataclasses import dataclass

import numpy as np

from fairwatch.common.arrays import Array
from fairwatch.common.persist import stored
from fairwatch.common.records import Records, concat, length, take
from fairwatch.engine.joins import updated
from fairwatch.engine.monitor import Monitor
from fairwatch.engine.summing import summarise, vocabularies
from fairwatch.ledger.fields import KEY, LABEL, TIME
from fairwatch.sums.timeline import Buckets


@stored
@dataclass
class SparseSums:
    """One view's sums, without their zeros."""

    shape: tuple[int, int, int]  # of one bucket
    places: Array
    values: Array

    @classmethod
    def of(cls, sums: Array) -> "SparseSums":
        places = np.flatnonzero(sums)
        return cls(sums.shape[1:], places.astype(np.int32), sums.ravel()[places])

    def dense(self, buckets: int) -> Array:
        sums = np.zeros((buckets, *self.shape))
        sums.ravel()[self.places] = self.values
        return sums


@stored
@dataclass
class Summed:
    """It does not move time on, so that the rows that came whole with it join the same steps."""

    rows: int
    labelled: int
    untimed: int
    without_id: int
    starts: Array
    sums: list[SparseSums]  # for each lane
    records: Records  # of the rows that have an id
    timed: Array  # for each record, whether its time was logged
    versions: dict[int, tuple[int, int]]  # by code, the first and last time
    overflow: list[int]  # for each vocabulary, the rows whose value found no room

    def apply(self, monitor: Monitor) -> None:
        joins, records = monitor.joins, self.records
        known = joins.known(records[KEY], records[TIME], self.timed)
        again, fresh = take(records, known), take(records, ~known)
        joined = joins.claim_early(fresh)
        changed = np.zeros(length(fresh), bool) if joined is fresh else updated(fresh, joined)[1]
        self._add_sums(monitor, take(joined, changed), concat([again, take(fresh, changed)]))
        joins.predictions.expire((monitor.clock.now or 0) - monitor.model.keeps("joins"))
        joins.predictions.append(joined)
        joins.rows_without_id += self.without_id
        counts = {
            "accepted": self.rows - length(again),
            "summed": self.rows - length(again),
            "duplicate": length(again),
            "labelled": self.labelled - _labelled(records) + _labelled(joined),
            "untimed": self.untimed - int(np.count_nonzero(known & ~self.timed)),
        }
        for outcome, rows in counts.items():
            monitor.tally.add(outcome, rows)
        for (vocabulary, *_), rows in zip(vocabularies(monitor.groups, monitor.versions), self.overflow, strict=True):
            vocabulary.overflow_rows += rows
        monitor.note_versions(self.versions)
        for groups in monitor.groups.values():
            groups.learn_truth(joined)

    def _add_sums(self, monitor: Monitor, added: Records, removed: Records) -> None:
        """Corrections are made first, so that no watch sees a row that is then taken back."""
        views = [lane.view for lane in monitor.lanes]
        corrections = [
            (sign, summarise(own, monitor.groups, views, self.starts, self.buckets_of(own)))
            for sign, own in ((1, added), (-1, removed))
            if length(own)
        ]
        for lane, sparse in zip(monitor.lanes, self.sums, strict=True):
            sums = sparse.dense(len(self.starts))
            for sign, own_sums in corrections:
                correction = next(own_sums).sums
                sums = lane.view.fitted(sums) + sign * correction
            lane.add(Buckets(self.starts, lane.view.fitted(sums)), is_evidence=True)

    def buckets_of(self, records: Records) -> Array:
        return np.searchsorted(self.starts, records[TIME], "right") - 1


@stored
@dataclass
class Reached:
    """Moves time on, after a `Summed` and its whole rows. The times stand in for all of those rows."""

    times: Array

    def apply(self, monitor: Monitor) -> None:
        monitor.reach(self.times)


@stored
@dataclass
class Hold:
    until: int

    def apply(self, monitor: Monitor) -> None:
        monitor.hold_at(self.until)


def _labelled(records: Records) -> int:
    return int(np.count_nonzero(~np.isnan(records[LABEL])))
