"""Decoded predictions to parcels: sums in a reference's numbering, join records, and the rows that stay whole."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from fairwatch.common.arrays import Array
from fairwatch.common.records import Records, length, take
from fairwatch.decode import batch
from fairwatch.engine.clock import Clock
from fairwatch.engine.joins import Admitted, Joins
from fairwatch.engine.monitor import DRAWN, Monitor
from fairwatch.engine.summed import Reached, SparseSums, Summed
from fairwatch.engine.summing import (
    buckets_per_pass,
    grain_of,
    memberships,
    read_records,
    summarise,
    version_spans,
    vocabularies,
)
from fairwatch.fleet.reference import Reference
from fairwatch.ledger.fields import LABEL, TIME
from fairwatch.ledger.keys import scrambled
from fairwatch.sums.view import bucket_indices

# Past this, as with one row a bucket, the sums are larger than the rows, which then go whole.
_MOST_SUMS = 1_500_000
_LAST_ROWS = 8
_MOST_CODES = np.iinfo(np.int16).max - 1


@dataclass
class Parcel:
    """Consecutive rows. A monitor takes the parts in this order."""

    summed: Summed | None
    whole: pl.DataFrame
    reached: Reached | None = None

    @property
    def latest(self) -> int | None:
        """The event time that it reaches."""
        if self.reached:
            return int(self.reached.times.max())
        return int(Joins().admit(self.whole.tail(_LAST_ROWS)).times.max()) if self.whole.height else None

    def add_to(self, monitor: Monitor) -> None:
        if self.summed:
            self.summed.apply(monitor)
        if self.whole.height:
            monitor.add_unless_known(self.whole)
        if self.reached:
            self.reached.apply(monitor)


def pack(frame: pl.DataFrame, reference: Reference, seed: int) -> tuple[list[Parcel], int]:
    """The parcels, and how many duplicates were left out. `seed` draws among the rows that have no id."""
    rows = Joins().admit(frame)
    lots = (scrambled(~rows.keys) >> np.uint64(11)) / 2**53
    lots[~rows.has_id] = np.random.default_rng(seed).random(np.count_nonzero(~rows.has_id))
    rows.frame = rows.frame.with_columns(pl.Series(DRAWN, (lots < reference.whole_share).view(np.int8)))
    parcels, size = [], 0
    for part in _short_spans(rows, reference) if reference.ready and rows.frame.height else ():
        parcels.append(parcel := _parcel(part, reference))
        size += sum(len(sums.values) for sums in parcel.summed.sums) if parcel.summed else 0
        if size > _MOST_SUMS:
            parcels = []
            break
    return parcels or [Parcel(None, rows.frame)], len(rows.duplicate_lines)


def first_unlisted(frame: pl.DataFrame, reference: Reference) -> pl.DataFrame:
    """The first row with each value and cell that the reference lacks."""
    rows, roomy = Joins().admit(frame), _with_room(reference)
    records = read_records(rows, roomy.model, roomy.groups, roomy.versions)
    firsts = [
        np.flatnonzero(new)[np.unique(codes[new], return_index=True)[1]]
        for codes, new in _unlisted(records, reference, roomy)
    ]
    return rows.frame[np.unique(np.concatenate([np.arange(0), *firsts]))]


def list_cells(frame: pl.DataFrame, monitor: Monitor) -> None:
    """Gives the rows' values and cells their numbers, without counting the rows."""
    held = vocabularies(monitor.groups, monitor.versions)
    overflow = [vocabulary.overflow_rows for vocabulary, *_ in held]
    records = read_records(Joins().admit(frame), monitor.model, monitor.groups, monitor.versions)
    one_bucket = np.zeros(1, np.int64), np.zeros(length(records), np.intp)
    list(summarise(records, monitor.groups, [lane.view for lane in monitor.lanes], *one_bucket))
    for (vocabulary, *_), rows in zip(held, overflow, strict=True):
        vocabulary.overflow_rows = rows


def _short_spans(rows: Admitted, reference: Reference) -> Iterator[Admitted]:
    """Cut in the order of arrival, since the clock tells a wrong date by the rows around it."""
    if len(np.unique(rows.times // grain_of(reference.model))) <= buckets_per_pass(reference.views):
        yield rows
        return
    early = np.arange(len(rows.times)) < len(rows.times) // 2
    for half in (early, ~early):
        yield from _short_spans(rows.only(half), reference)


def _parcel(rows: Admitted, reference: Reference) -> Parcel:
    chosen = rows.frame[DRAWN].to_numpy() == 0
    while chosen.any():
        own, roomy = rows.only(chosen), _with_room(reference)
        records = read_records(own, roomy.model, roomy.groups, roomy.versions)
        unlisted = np.any([new for _, new in _unlisted(records, reference, roomy)], axis=0)
        if not unlisted.any():
            clock = Clock(reference.model.shortest_window)
            clock.observe(rows.times)
            witnesses = clock.recent if clock.now is None else np.full(len(clock.recent), clock.now)
            return Parcel(_summed(own, records, roomy), rows.frame.filter(~chosen), Reached(witnesses))
        chosen[np.flatnonzero(chosen)[unlisted]] = False
    return Parcel(None, rows.frame)


def _with_room(reference: Reference) -> Reference:
    """A copy in which any new value gets a code, unless the hub has no room for it either."""
    roomy = copy.deepcopy(reference)
    for vocabulary, *_ in vocabularies(roomy.groups, roomy.versions):
        vocabulary.overflow_rows = 0
        if len(vocabulary.names) < vocabulary.capacity:
            vocabulary.capacity = _MOST_CODES
    return roomy


def _unlisted(records: Records, reference: Reference, roomy: Reference) -> Iterator[tuple[Array, Array]]:
    """For each vocabulary and view: every row's code or cell, and whether the reference lacks it."""
    for vocabulary, name, index in vocabularies(reference.groups, reference.versions):
        if name in records:
            codes = records[name].reshape(length(records), -1)[:, index]
            yield codes, codes > len(vocabulary.names)
    members = memberships(records, roomy.groups)
    for view in reference.views:
        if view.known and not view.overflowed:
            columns = np.array([members[name].codes for name in view.known], np.int64)
            weights = (_MOST_CODES + 2) ** np.arange(len(columns))
            listed = np.array(view.known_cells, np.int64).reshape(-1, len(columns)) @ weights
            cells = weights @ columns
            yield cells, columns.all(0) & ~np.isin(cells, listed)


def _summed(rows: Admitted, records: Records, reference: Reference) -> Summed:
    for groups in reference.groups.values():
        groups.rescore(records)
    starts, buckets = bucket_indices(records[TIME], grain_of(reference.model))
    sums = summarise(records, reference.groups, reference.views, starts, buckets)
    timed = rows.frame[batch.TIME].is_not_null().to_numpy() if batch.TIME in rows.frame else np.zeros_like(rows.has_id)
    return Summed(
        length(records),
        int(np.count_nonzero(~np.isnan(records[LABEL]))),
        int(np.count_nonzero(~timed)),
        int(np.count_nonzero(~rows.has_id)),
        starts,
        [SparseSums.of(own.sums) for own in sums],
        take(records, rows.has_id),
        timed[rows.has_id],
        version_spans(records),
        [vocabulary.overflow_rows for vocabulary, *_ in vocabularies(reference.groups, reference.versions)],
    )
