"""Submissions, decoded and sorted into what will be stored and what is left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from fairwatch.common.arrays import Array
from fairwatch.common.times import now
from fairwatch.config.sources import Kind
from fairwatch.daemon.submissions import Gathered, Receipt, Submission, receipt
from fairwatch.decode.batch import ARRIVAL, ID, LINE, Batch, Fault
from fairwatch.decode.columns import Wanted
from fairwatch.decode.tally import Tally
from fairwatch.engine.backlog import Backlog
from fairwatch.engine.joins import Admitted
from fairwatch.engine.monitor import Monitor


@dataclass
class Intake:
    gathered: Gathered
    kind: Kind
    frame: pl.DataFrame
    admitted: Admitted | None
    faults: list[list[Fault]]  # of each submission
    left_out: Tally
    arrival: int
    newest: int  # the event time from which the rows' retention counts

    @classmethod
    def of(cls, submissions: Sequence[Submission], wanted: Wanted, monitor: Monitor, backlog: Backlog) -> "Intake":
        """Of the monitor, only the decoder changes."""
        kind, arrival, gathered = submissions[0].kind, now(), Gathered.of(submissions, wanted)
        decoded = monitor.decoder.decode(gathered.raw, kind)
        if kind == "labels" and decoded.frame.height:
            decoded = within_room(decoded, monitor)
        frame = decoded.frame.hstack([pl.Series(ARRIVAL, np.full(decoded.frame.height, arrival))])
        left_out, newest = Tally(), arrival if monitor.clock.now is None else monitor.clock.now
        faults = gathered.faults_by_submission(decoded.faults)
        for submission, own in zip(submissions, faults, strict=True):
            left_out.note(own, kind, submission.origin, keep_examples=False)
        if admitted := monitor.joins.admit(frame, backlog.ids) if kind == "predictions" and frame.height else None:
            frame = admitted.frame
            newest = int(admitted.times.max()) if frame.height else newest
            left_out.add("duplicate", len(admitted.duplicate_lines))
        return cls(gathered, kind, frame, admitted, faults, left_out, arrival, newest)

    @cached_property
    def accepted(self) -> Array:
        """How many of the rows each submission brought."""
        return self.gathered.counts(self.frame[LINE].to_numpy())

    def receipts(self) -> list[Receipt]:
        duplicates = self.gathered.counts(self.admitted.duplicate_lines if self.admitted else np.arange(0))
        return list(map(receipt, self.accepted.tolist(), duplicates.tolist(), self.faults))


def within_room(updates: Batch, monitor: Monitor) -> Batch:
    capacity = monitor.model.retention.waiting_labels
    refused = monitor.joins.beyond_room(updates.frame[ID], capacity)
    if not refused.any():
        return updates
    message = f"the id has no prediction, and {capacity:,} labels are waiting already; see `retention.waiting_labels`"
    fault = Fault("too_many_waiting", message, updates.frame[LINE].to_numpy()[refused])
    return Batch(updates.frame.filter(~refused), [*updates.faults, fault])
