"""One model's monitor. It takes decoded frames, keeps time by their rows, and does no I/O."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from fairwatch.alerts.book import Alert, AlertBook
from fairwatch.alerts.signal import Signal
from fairwatch.attribution.sample import RowSample
from fairwatch.common.arrays import Array
from fairwatch.common.persist import stored
from fairwatch.common.records import Records, column, length, take
from fairwatch.common.times import NEVER
from fairwatch.config.model import Model
from fairwatch.decode import batch
from fairwatch.decode.decoder import Decoder
from fairwatch.decode.tally import Tally
from fairwatch.engine.clock import Clock
from fairwatch.engine.joins import Admitted, Joins
from fairwatch.engine.lanes import Lane, lanes_for
from fairwatch.engine.sampling import needs_of
from fairwatch.engine.summing import passes, read_records, summarise, version_spans
from fairwatch.groups.base import Groups
from fairwatch.groups.factory import groups_for
from fairwatch.groups.vocabulary import Vocabulary
from fairwatch.ledger.fields import KEY, LABEL, SLIMMED, TIME, floats
from fairwatch.ledger.keys import id_keys

MAX_VERSIONS = 100
# In a frame that a replica left whole, 1 for the rows that were drawn at random. The others are counted, but nothing
# that has to stand for all rows is learned from them.
DRAWN = "@drawn"
# Rows are held for this many of the newest alerts that have no snapshot yet.
_PINNED_ALERTS = 16


@stored
@dataclass
class Monitor:
    name: str
    model: Model
    decoder: Decoder
    groups: dict[str, Groups]
    lanes: list[Lane]
    clock: Clock
    # A replay in time order, with its labels attached, needs no join records beyond warm-up.
    in_order: bool = False
    joins: Joins = field(default_factory=Joins)
    versions: Vocabulary = field(default_factory=lambda: Vocabulary(MAX_VERSIONS))
    book: AlertBook = field(default_factory=AlertBook)
    tally: Tally = field(default_factory=Tally)
    changes: list[dict[str, Any]] = field(default_factory=list)  # what operators did, for the record
    longest_label_delay: int = 0
    changes_signalled: dict[str, int] = field(default_factory=dict)
    sample: RowSample = field(default_factory=RowSample)
    explained: int = 0  # alerts up to this number have their snapshots
    versions_seen: dict[str, tuple[int, int]] = field(default_factory=dict)  # the first and last event time of each
    hold: int = NEVER  # detectors stop at this time, since a replica has yet to ship its rows from then

    @classmethod
    def of(cls, name: str, model: Model, in_order: bool = False) -> "Monitor":
        groups = {attribute: groups_for(attribute, model) for attribute in model.attributes}
        clock = Clock(model.shortest_window)
        return cls(name, model, Decoder.for_model(model), groups, lanes_for(model), clock, in_order)

    @property
    def watched_lanes(self) -> list[Lane]:
        """Those of all model versions together."""
        return [lane for lane in self.lanes if not lane.view.by_version]

    @property
    def unexplained(self) -> list[Alert]:
        waiting = self.book.alerts if self.book.raised > self.explained else []
        return [alert for alert in waiting if alert.number > self.explained]

    @property
    def sampled_fields(self) -> list[str]:
        return [groups.code_field for groups in self.groups.values() if groups.spec.evidence == "sampled"]

    @property
    def draw_size(self) -> int:
        return self.sample.draw_size(self.model.snapshots.rows)

    def add_unless_known(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Take predictions that may hold duplicates. Returns those that were new."""
        admitted = self.joins.admit(frame)
        self.tally.add("duplicate", len(admitted.duplicate_lines))
        self.add_predictions(admitted)
        return admitted.frame

    def add_predictions(self, rows: Admitted) -> None:
        """Take what `joins.admit` let through."""
        if not rows.frame.height:
            return
        records = self.joins.claim_early(read_records(rows, self.model, self.groups, self.versions))
        self.joins.rows_without_id += int(np.count_nonzero(~rows.has_id))
        self.tally.add("accepted", length(records))
        self.tally.add("labelled", np.count_nonzero(~np.isnan(records[LABEL])))
        self.tally.add("untimed", rows.frame[batch.TIME].null_count() if batch.TIME in rows.frame else length(records))
        self.sample.learn_features(rows.frame, batch.feature_names(rows.frame, self.model))
        self.note_versions(version_spans(records))
        drawn = floats(rows.frame, DRAWN) != 0
        done = 0
        while done < length(records):
            rest = take(records, slice(done, None))
            count = min(groups.rows_until_refit(rest) for groups in self.groups.values())
            part, raised = take(rest, slice(count)), self.book.raised
            self._observe(part, rows.has_id[done : done + count], own := drawn[done : done + count])
            frame = rows.frame.slice(done, count)
            if own.any():
                sampled = (part, frame) if own.all() else (take(part, own), frame.filter(own))
                self._keep_sample(*sampled, whole=self.book.raised > raised)
            self._refit(settling=False)
            done += count

    def add_updates(self, frame: pl.DataFrame) -> None:
        """Take labels, true attributes or probabilities by id, before or after their predictions."""
        if not frame.height:
            return
        self.tally.add("label_accepted", frame.height)
        frame = batch.last_values(frame, batch.ID)
        updates = {
            KEY: id_keys(frame[batch.ID]),
            TIME: frame[batch.ARRIVAL].to_numpy(),
            LABEL: floats(frame, batch.LABEL),
        }
        for groups in self.groups.values():
            updates |= groups.read_truth(frame)
        self.joins.expire_early(int(updates[TIME].max()) - self.model.keeps("joins"))
        before, after = self.joins.join(updates)
        if not length(after):
            return
        self._count_labels(after[TIME][np.isnan(before[LABEL]) & ~np.isnan(after[LABEL])])
        self.joins.predictions.append(after)
        self.sample.update(after)
        for groups in self.groups.values():
            if groups.code_field in updates:
                groups.learn_truth(take(after, column(before, groups.code_field, np.int16) == 0))
        self._accumulate(self.lanes, after, before)
        self._refit(settling=False)

    def settle(self, finished: bool = False, windows: bool = True) -> bool:
        """Act on the rows so far without waiting for more: fit groups early, and look at the open windows.

        `finished` says that no more will come. Returns whether anything changed.
        """
        if self.clock.now is None:
            return False
        changed = self._refit(settling=True)
        if finished:
            for groups in self.groups.values():
                groups.end_warm_up()
        self._advance(self.clock.now)
        watching = [
            (watch, lane.scope(self.model, self.groups, watch.needs_labels))
            for lane in self.lanes
            for watch in lane.watches
        ]
        signals = [
            signal
            for watch, scope in watching
            if windows
            for signal in watch.look_now(scope, self.clock.now, self.hold)
        ]
        if finished:
            # A log too sparse for its windows can still be over a limit as a whole.
            warned = {signal.source[:4] for signal in (*signals, *(alert.signal for alert in self.book.alerts))}
            overall = (
                signal for watch, scope in watching for signal in watch.look_at_everything(scope, self.clock.now)
            )
            signals += [signal for signal in overall if signal.source[:4] not in warned]
        self.book.apply(signals, self.clock.now)
        return changed or bool(signals)

    def reach(self, times: Array) -> None:
        """Move time on, for rows that came as sums."""
        self.clock.observe(times)
        self._advance(self.clock.now or 0)
        self._refit(settling=False)

    def hold_at(self, time: int) -> None:
        self.hold = time
        if self.clock.now is not None:
            self._advance(self.clock.now)

    def note_versions(self, spans: dict[int, tuple[int, int]]) -> None:
        for code, (since, until) in spans.items():
            name = self.versions.names[code - 1]
            first, last = self.versions_seen.get(name, (NEVER, -NEVER))
            self.versions_seen[name] = min(first, since), max(last, until)

    def _observe(self, records: Records, has_id: Array, drawn: Array) -> None:
        self.clock.observe(records[TIME])
        for groups in self.groups.values():
            if groups.warming or drawn.all():
                groups.observe(records)
                continue
            groups.rescore(records)
            groups.learn_truth(take(records, ~drawn))
            if drawn.any():
                groups.observe(take(records, drawn))
        ledger, times = self.joins.predictions, records[TIME]
        if any(groups.warming for groups in self.groups.values()):
            ledger.append(records)
        elif self.in_order:
            ledger.expire(int(times[-1]))
            ledger.append(take(records, has_id & (times == times[-1])))
        else:
            ledger.expire((self.clock.now or 0) - self.model.keeps("joins"))
            spent = {name for groups in self.groups.values() for name in groups.spent_fields}
            slim = {name: values for name, values in records.items() if name not in spent}
            if spent:
                slim[SLIMMED] = np.ones(length(records), np.int8)
            ledger.append(slim if has_id.all() else take(slim, has_id))
        self._accumulate(self.lanes, records)

    def _keep_sample(self, records: Records, frame: pl.DataFrame, whole: bool) -> None:
        waiting = [alert.signal for alert in self.unexplained[-_PINNED_ALERTS:]]
        needs = needs_of(self.model, self.lanes, self.sampled_fields, waiting, self.draw_size, self.clock.now or 0)
        self.sample.add(records, frame, needs, whole)

    def _refit(self, settling: bool) -> bool:
        due = [groups for groups in self.groups.values() if groups.refit_due(settling)]
        for groups in due:
            rescoring = groups.warming
            groups.refit()
            if rescoring:
                self._rescore(groups)
        return bool(due)

    def _rescore(self, groups: Groups) -> None:
        lanes = [lane for lane in self.lanes if groups.name in lane.view.evidence_of]
        for before in self.joins.predictions.scan():
            lacks_proxies = column(before, SLIMMED, np.int8).astype(bool) & bool(groups.spent_fields)
            before = take(before, (before[TIME] >= groups.rescore_from) & ~lacks_proxies)
            if length(before):
                after = dict(before)
                groups.rescore(after)
                self.joins.predictions.append(after)
                self.sample.update(after)
                self._accumulate(lanes, after, before, is_evidence=False)
        self._advance(self.clock.now or 0)

    def _accumulate(
        self, lanes: list[Lane], records: Records, replaced: Records | None = None, is_evidence: bool = True
    ) -> None:
        """Add the records' sums, less those of the versions that they replace, and move time on."""
        views = [lane.view for lane in lanes]
        for rows, starts, buckets, until in passes(records[TIME], self.model, views):
            added = summarise(take(records, rows), self.groups, views, starts, buckets)
            removed = summarise(take(replaced, rows), self.groups, views, starts, buckets) if replaced else None
            for lane, sums in zip(lanes, added, strict=True):
                if removed:
                    sums.sums -= lane.view.fitted(next(removed).sums)
                lane.add(sums, is_evidence)
            if is_evidence:
                self._advance(min(self.clock.now or 0, until))

    def _advance(self, clock: int) -> None:
        clock = min(clock, self.hold)
        signals = [signal for lane in self.lanes for signal in lane.advance(self.model, self.groups, clock)]
        self.book.apply([*self._group_changes(clock), *signals], clock)
        if signals:
            self.book.expire(clock - self.model.keeps("aggregates"))

    def _group_changes(self, clock: int) -> Iterator[Signal]:
        for name, groups in self.groups.items():
            for span in groups.changes:
                for time, on in zip(span, (True, False), strict=True):
                    if self.changes_signalled.get(name, -NEVER) < time <= clock:
                        self.changes_signalled[name] = time
                        yield Signal(time, name, "segments", "groups_changed", "warning", on)

    def _count_labels(self, times: Array) -> None:
        delays = (self.clock.now or 0) - times
        self.tally.add("labelled", len(times))
        self.tally.add(
            "label_overdue", np.count_nonzero(delays > self.model.labels.mature_after + self.clock.tolerance)
        )
        self.longest_label_delay = int(delays.max(initial=self.longest_label_delay))
