"""Ids: which rows are new, and which labels and attributes belong to which prediction."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from fairwatch.common.arrays import Array, is_among
from fairwatch.common.persist import stored
from fairwatch.common.records import Records, column, concat, length, take
from fairwatch.common.times import DAWN
from fairwatch.decode import batch
from fairwatch.decode.values import filled
from fairwatch.ledger.fields import KEY, LABEL, TIME
from fairwatch.ledger.keys import id_keys, scrambled
from fairwatch.ledger.ledger import Ledger
from fairwatch.ledger.runs import Run

HAS_ID = "has id"


@dataclass
class Admitted:
    """Predictions that are not duplicates."""

    frame: pl.DataFrame
    keys: Array
    times: Array
    has_id: Array
    duplicate_lines: Array

    def only(self, chosen: Array) -> "Admitted":
        columns = self.keys[chosen], self.times[chosen], self.has_id[chosen]
        return Admitted(self.frame.filter(chosen), *columns, self.duplicate_lines)


@stored
@dataclass
class Joins:
    predictions: Ledger = field(default_factory=Ledger)
    early: Ledger = field(default_factory=Ledger)  # updates that came before their prediction, by arrival time
    waiting: int = 0
    rows_without_id: int = 0

    @property
    def runs(self) -> list[Run]:
        return [*self.predictions.runs, *self.early.runs]

    def admit(self, frame: pl.DataFrame, queued: Records | None = None) -> Admitted:
        """Changes nothing, so the rows can be stored before the engine takes them.

        `queued` has the KEY, TIME and HAS_ID of rows that were admitted, and that the engine has yet to take.
        """
        logged = frame[batch.TIME] if batch.TIME in frame else frame[batch.ARRIVAL].clear(frame.height)
        times = (logged.fill_null(frame[batch.ARRIVAL]) if logged.has_nulls() else logged).to_numpy()
        has_id = filled(frame[batch.ID]) if batch.ID in frame else np.zeros(frame.height, bool)
        keys = id_keys(frame[batch.ID]) if batch.ID in frame else np.zeros(frame.height, np.uint64)
        if not has_id.all():
            earlier = self.rows_without_id + (np.count_nonzero(~queued[HAS_ID]) if queued else 0)
            keys[~has_id] = scrambled(earlier + np.arange(1, np.count_nonzero(~has_id) + 1))
        timed = filled(logged)
        known = self.known(keys, times, timed | ~has_id)
        if queued:
            known |= _among(queued, keys, times, timed | ~has_id)
        duplicate = repeats(keys ^ scrambled(times * timed)) | (known & has_id)
        rows = Admitted(frame, keys, times, has_id, frame[batch.LINE].to_numpy()[duplicate])
        return rows.only(~duplicate) if len(rows.duplicate_lines) else rows

    def known(self, keys: Array, times: Array, timed: Array) -> Array:
        """Which predictions are held already. With no time to tell them apart, a known id is enough."""
        known, untimed = self.predictions.holds(keys, times), np.flatnonzero(~timed)
        if len(untimed):
            known[untimed[self.predictions.latest(keys[untimed])[0]]] = True
        return known

    def claim_early(self, records: Records) -> Records:
        """New predictions, with whatever was waiting for them."""
        rows, waiting = self.early.latest(records[KEY]) if self.waiting else (np.arange(0), {})
        if not len(rows):
            return records
        unused = np.flatnonzero(says_something(waiting))
        # Of several predictions with one id, the first takes it.
        unused = unused[np.argsort(rows[unused])]
        unused = unused[~repeats(waiting[KEY][unused])]
        rows, waiting = rows[unused], take(waiting, unused)
        self.waiting -= len(rows)
        self.early.append({KEY: waiting[KEY], TIME: waiting[TIME], LABEL: np.full(len(rows), np.nan)})
        if not self.waiting:
            self.early.runs = []
        claimed = {name: values.copy() for name, values in records.items()}
        for name, values in updated(take(records, rows), waiting)[0].items():
            claimed.setdefault(name, np.zeros((length(records), *values.shape[1:]), values.dtype))[rows] = values
        return claimed

    def join(self, updates: Records) -> tuple[Records, Records]:
        """The predictions that the updates change, before and after. Updates with no prediction yet will wait."""
        rows, before = self.predictions.latest(updates[KEY])
        unmatched = np.ones(length(updates), bool)
        unmatched[rows] = False
        self._hold(take(updates, unmatched))
        if not len(rows):
            return {}, {}
        after, changed = updated(before, take(updates, rows))
        order = np.flatnonzero(changed)
        order = order[np.argsort(rows[order])]
        return take(before, order), take(after, order)

    def _hold(self, updates: Records) -> None:
        if not length(updates):
            return
        rows, held = self.early.latest(updates[KEY])
        self.waiting += int(says_something(updates).sum())
        if len(rows):
            self.waiting -= int((says_something(held) & says_something(take(updates, rows))).sum())
            merged = updated(held, take(updates, rows))[0]
            merged[TIME] = np.maximum(held[TIME], updates[TIME][rows])
            updates = concat([take(updates, np.setdiff1d(np.arange(length(updates)), rows)), merged])
        self.early.append(updates)

    def beyond_room(self, ids: pl.Series, capacity: int) -> Array:
        """Which updates would have to wait, when `capacity` are waiting already. Changes nothing."""
        refused = np.zeros(len(ids), bool)
        if self.waiting + len(ids) > capacity:
            keys = id_keys(ids)
            refused[:] = True
            for ledger in (self.predictions, self.early):
                refused[ledger.latest(keys)[0]] = False
            refused[np.flatnonzero(refused)[: max(capacity - self.waiting, 0)]] = False
        return refused

    def expire_early(self, horizon: int) -> None:
        if any(run.newest < horizon for run in self.early.runs):
            self.early.expire(horizon)
            self.count_waiting()

    def forget(self, keys: Array) -> None:
        self.predictions.forget(keys)
        self.early.forget(keys)
        self.count_waiting()

    def count_waiting(self) -> None:
        self.waiting = sum(int(says_something(records).sum()) for records in self.early.scan())


def _among(queued: Records, keys: Array, times: Array, timed: Array) -> Array:
    near = np.flatnonzero(queued[TIME] >= (times.min() if timed.all() else DAWN))
    near = near[is_among(queued[KEY][near], keys)]
    if not len(near):
        return np.zeros(len(keys), bool)
    alike = Joins()
    alike.predictions.append(take(queued, near))
    return alike.known(keys, times, timed)


def repeats(keys: Array) -> Array:
    """Which keys have appeared earlier in the array."""
    repeated, ordered = np.zeros(len(keys), bool), np.sort(keys)
    if (ordered[1:] == ordered[:-1]).any():
        repeated[:] = True
        repeated[np.unique(keys, return_index=True)[1]] = False
    return repeated


def says_something(updates: Records) -> Array:
    return np.asarray(
        np.any([_given(name, values) for name, values in updates.items() if name not in (KEY, TIME)], axis=0)
    )


def updated(records: Records, updates: Records) -> tuple[Records, Array]:
    """The records with every given value replaced, and which of them changed."""
    result, changed = dict(records), np.zeros(length(records), bool)
    for name, values in updates.items():
        if name not in (KEY, TIME):
            old = column(records, name, values.dtype, *values.shape[1:])
            differs = _given(name, values) & (old != values).reshape(len(old), -1 if len(old) else 1).any(1)
            result[name] = old.copy()
            result[name][differs] = values[differs]
            changed |= differs
    return result, changed


def _given(name: str, values: Array) -> Array:
    return np.asarray(~np.isnan(values) if name == LABEL else values.any(1) if values.ndim > 1 else values != 0)
