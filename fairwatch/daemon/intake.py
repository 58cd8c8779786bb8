"""Submissions, decoded and sorted into what will be stored and what is left out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fairwatch.common.times import now
from fairwatch.config.sources import Kind
from fairwatch.daemon.submissions import Gathered, Receipt, Submission
from fairwatch.decode.batch import ARRIVAL, ID, LINE, Batch, Fault
from fairwatch.decode.columns import Wanted
from fairwatch.decode.tally import Tally
from fairwatch.engine.joins import Admitted
from fairwatch.engine.monitor import Monitor
from fairwatch.store.checkpoints import failure_of


@dataclass
class Intake:
    gathered: Gathered
    kind: Kind
    frame: pl.DataFrame
    admitted: Admitted | None
    faults: list[Fault]
    left_out: Tally
    arrival: int
    newest: int  # the event time from which the rows' retention counts

    @classmethod
    def of(cls, submissions: Sequence[Submission], wanted: Wanted, monitor: Monitor) -> "Intake":
        """Of the monitor, only the decoder changes."""
        kind, arrival, gathered = submissions[0].kind, now(), Gathered.of(submissions, wanted)
        decoded = monitor.decoder.decode(gathered.raw, kind)
        if kind == "labels" and decoded.frame.height:
            decoded = within_room(decoded, monitor)
        frame = decoded.frame.hstack([pl.Series(ARRIVAL, np.full(decoded.frame.height, arrival))])
        left_out, newest = Tally(), arrival if monitor.clock.now is None else monitor.clock.now
        for submission, own in zip(submissions, gathered.faults_by_submission(decoded.faults), strict=True):
            left_out.note(own, kind, submission.origin, keep_examples=False)
        if admitted := monitor.joins.admit(frame) if kind == "predictions" and frame.height else None:
            frame = admitted.frame
            newest = int(admitted.times.max()) if frame.height else newest
            left_out.add("duplicate", len(admitted.duplicate_lines))
        return cls(gathered, kind, frame, admitted, decoded.faults, left_out, arrival, newest)

    def apply(self, monitor: Monitor) -> None:
        monitor.tally.merge(self.left_out)
        if self.admitted:
            monitor.add_predictions(self.admitted)
        elif self.kind == "labels":
            monitor.add_updates(self.frame)

    def failed(self) -> "Intake":
        return replace(self, frame=self.frame.clear(), faults=[failure_of(self.frame), *self.faults])

    def receipts(self) -> list[Receipt]:
        duplicates = self.admitted.duplicate_lines if self.admitted else np.arange(0)
        faults = self.gathered.faults_by_submission(self.faults)
        return self.gathered.receipts(self.frame[LINE].to_numpy(), duplicates, faults)


def within_room(updates: Batch, monitor: Monitor) -> Batch:
    capacity = monitor.model.retention.waiting_labels
    refused = monitor.joins.beyond_room(updates.frame[ID], capacity)
    if not refused.any():
        return updates
    message = f"the id has no prediction, and {capacity:,} labels are waiting already; see `retention.waiting_labels`"
    fault = Fault("too_many_waiting", message, updates.frame[LINE].to_numpy()[refused])
    return Batch(updates.frame.filter(~refused), [*updates.faults, fault])
