"""Makes the lanes that a change of config touches again, from the stored rows, and fits them into the monitor."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import polars as pl

from fairwatch.alerts.baseline import Baseline
from fairwatch.alerts.signal import Signal
from fairwatch.common.records import Records, length, take
from fairwatch.common.times import NEVER, format_instant
from fairwatch.config.model import Model
from fairwatch.decode.columns import attribute_columns, loose
from fairwatch.decode.tally import Tally
from fairwatch.engine.lanes import Lane, lanes_for
from fairwatch.engine.monitor import DRAWN, Monitor
from fairwatch.ledger.fields import KEY, LABEL, TIME
from fairwatch.ledger.ledger import Ledger
from fairwatch.replay.references import new_monitor
from fairwatch.store.checkpoints import write_runs
from fairwatch.store.entries import RowsEntry, apply
from fairwatch.store.journal import Journal

_ROWS_IN_MEMORY = 1_000_000


@dataclass
class Plan:
    complete: bool = False  # whether every row that the model has counted is still stored
    everything: bool = False
    new_outputs: bool = False
    new_labels: bool = False
    attributes: set[str] = field(default_factory=set)  # those that are new, or defined differently
    # Filled in by the rebuild, for the record:
    rebuilt: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def rebuild(monitor: Monitor, model: Model, plan: Plan, journal: Journal) -> list[Signal]:
    """Returns the signals that hold in the rebuilt lanes. The book is left holding only those of the kept lanes."""
    old = {_identity(lane): lane for lane in monitor.lanes}
    wanted = [_identity(lane) for lane in lanes_for(model)]
    touched = _touched(monitor, model, plan, [names for names, by_version in wanted if (names, by_version) not in old])
    kept = {key: old[key] for key in wanted if key in old and not plan.everything and touched.isdisjoint(key[0])}
    fresh = None if len(kept) == len(wanted) else _replayed(monitor, model, plan, touched, journal)
    made = {_identity(lane): lane for lane in fresh.lanes if _identity(lane) not in kept} if fresh else {}
    plan.rebuilt = list(dict.fromkeys(lane.view.attribute for lane in made.values()))
    if fresh:
        monitor.versions, monitor.versions_seen = fresh.versions, fresh.versions_seen | monitor.versions_seen
        _take_records(monitor, fresh, plan, touched, journal)
        monitor.changes_signalled = {
            name: time for name, time in monitor.changes_signalled.items() if name not in touched
        } | {name: time for name, time in fresh.changes_signalled.items() if name in touched}
    monitor.lanes = [(kept | made)[key] for key in wanted]
    monitor.groups = {name: (fresh if fresh and name in touched else monitor).groups[name] for name in model.attributes}
    staying = {lane.view.attribute for lane in kept.values() if not lane.view.by_version}
    monitor.book.holding = {key: signal for key, signal in monitor.book.holding.items() if signal.attribute in staying}
    return [signal for signal in fresh.book.holding.values() if signal.attribute not in staying] if fresh else []


def _identity(lane: Lane) -> tuple[tuple[str, ...], bool]:
    return tuple(lane.view.evidence_of), lane.view.by_version


def _touched(monitor: Monitor, model: Model, plan: Plan, new_lanes: list[tuple[str, ...]]) -> set[str]:
    """The attributes whose groups are found anew. Settled segments are kept where the stored rows might give others."""
    touched = set(plan.attributes)
    needed = {
        name for names in (*new_lanes, *model.crosses) if names in new_lanes or touched & set(names) for name in names
    }
    for name in set(model.attributes) - touched:
        groups = monitor.groups[name]
        latent = groups.spec.evidence == "latent"
        if plan.everything:
            if plan.complete or not latent or groups.warming:
                touched.add(name)
        elif groups.warming and name in needed:
            # Rows are rescored while groups warm up, which a new lane must share in from the start.
            if plan.complete or latent:
                touched.add(name)
            else:
                groups.end_warm_up()
    return touched


def _replayed(monitor: Monitor, model: Model, plan: Plan, touched: set[str], journal: Journal) -> Monitor:
    fresh = new_monitor(monitor.name, model)
    fresh.groups |= {name: copy.deepcopy(monitor.groups[name]) for name in set(model.attributes) - touched}
    fresh.versions = copy.deepcopy(monitor.versions)
    fresh.explained = NEVER  # its alerts are only read for what holds now, so they need no rows kept
    if monitor.model.baseline.first == model.baseline.first:
        _keep_chosen_baselines(monitor, fresh, plan)
    names = {loose(name): name for name in attribute_columns(model)}
    unseen, unsaved = set(names.values()), 0
    for kind, frame in journal.frames():
        frame = frame.rename({own: names[loose(own)] for own in frame.columns if _misspelt(own, names, frame)})
        unseen -= set(frame.columns)
        if DRAWN in frame and monitor.tally["summed"]:
            # With the rest, the warm-up and the first rows of each new group would weigh more than their share.
            frame = frame.filter(pl.col(DRAWN).ne_missing(0))
        apply(RowsEntry(kind, Tally()), frame, fresh)
        if (unsaved := unsaved + frame.height) >= _ROWS_IN_MEMORY:
            write_runs(journal.database, fresh)
            unsaved = 0
    fresh.settle()
    absent = unseen - set(attribute_columns(monitor.model))
    plan.notes = list(_notes(monitor, fresh, plan, absent, journal.total("height", "predictions")))
    return fresh


def _misspelt(column: str, names: dict[str, str], frame: pl.DataFrame) -> bool:
    return loose(column) in names and names[loose(column)] not in frame


def _keep_chosen_baselines(monitor: Monitor, fresh: Monitor, plan: Plan) -> None:
    """A period that an operator accepted as normal stays the baseline, or its old incident would page again."""
    old = {_identity(lane): lane for lane in monitor.lanes}
    for lane in fresh.lanes if not plan.new_outputs else []:
        previous = old.get(_identity(lane))
        for watch, was in zip(lane.watches, previous.watches if previous else [], strict=False):
            if not was.baseline.from_file and was.baseline.start != was.first_seen:
                watch.baseline = Baseline(was.baseline.span, was.baseline.start)


def _notes(monitor: Monitor, fresh: Monitor, plan: Plan, absent: set[str], journal_rows: int) -> Iterator[str]:
    if not monitor.tally["accepted"]:
        return
    if plan.new_outputs:
        yield (
            "scores or decisions are now read differently, and rows stored under the old reading cannot give the new "
            "one: they are left out of every gap and baseline. Send them again to include them"
        )
    elif plan.new_labels:
        yield (
            "labels are now read differently, and those stored under the old reading cannot give the new one: they "
            "are left out of every gap and baseline. Send them again to include them"
        )
    if absent:
        yield f"the stored rows have no {', '.join(map(repr, sorted(absent)))}, so only new rows can have a value"
    if summed := monitor.tally["summed"]:
        yield (
            f"{summed:,} rows came from replicas as sums, which cannot be made again. Up to now, the rebuilt gaps and "
            "their baselines rest on the random share that came whole, and later labels count only for those rows"
        )
    if journal_rows < monitor.tally["accepted"] - summed:
        first = min((int(start) for start in fresh.lanes[0].view.timeline.starts[:1]), default=NEVER)
        since = "now" if first == NEVER else format_instant(first)
        yield f"older rows have expired, so the rebuilt gaps and their baselines start from {since}"


def _take_records(monitor: Monitor, fresh: Monitor, plan: Plan, touched: set[str], journal: Journal) -> None:
    """A late label undoes its record's sums, so each record must say what its lanes were given."""
    joins = monitor.joins
    early = list(_patched(joins.early, fresh.joins.early, touched, plan.new_labels))
    joins.early = Ledger(horizon=joins.early.horizon)
    for records in early:
        joins.early.append(records)
    joins.count_waiting()
    if plan.everything:
        joins.predictions, monitor.sample = fresh.joins.predictions, fresh.sample
        if plan.new_labels or plan.new_outputs:
            monitor.tally.counts["labelled"] = fresh.tally["labelled"]
        return
    # Groups that rescore every record would put those without stored rows into the new lanes.
    orphans_harm = any(fresh.groups[name].warming and fresh.groups[name].spec.sample for name in touched)
    old, joins.predictions = joins.predictions, Ledger(horizon=joins.predictions.horizon)
    for records in _patched(old, fresh.joins.predictions, touched, False):
        stored = fresh.joins.predictions.holds(records[KEY], records[TIME]) if orphans_harm else slice(None)
        joins.predictions.append(take(records, stored))
        write_runs(journal.database, monitor)
    for records in fresh.joins.predictions.scan():
        joins.predictions.append(take(records, ~old.holds(records[KEY], records[TIME])))
    # Rows without an id have no record, but most of them are in both samples.
    drawn = (
        {name: part[name] for name in part if name in (KEY, TIME) or _is_of(name, touched)}
        for part in fresh.sample.parts
    )
    monitor.sample.regroup(touched, chain(drawn, joins.predictions.scan()))


def _is_of(column: str, attributes: set[str]) -> bool:
    return column.partition("/")[2] in attributes


def _patched(old: Ledger, fresh: Ledger, touched: set[str], new_labels: bool) -> Iterator[Records]:
    """The old records, with the touched attributes' columns from the fresh ones, or empty where there is none."""
    for records in old.scan():
        patched = {name: values for name, values in records.items() if not _is_of(name, touched)}
        if new_labels:
            patched[LABEL] = np.full(length(records), np.nan)
        rows, found = fresh.latest(records[KEY])
        for name, values in found.items():
            if _is_of(name, touched):
                patched[name] = np.zeros((length(records), *values.shape[1:]), values.dtype)
                patched[name][rows] = values
        yield patched
