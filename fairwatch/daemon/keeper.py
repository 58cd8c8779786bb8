"""One model in the daemon: its monitor, kept in step with the store. Only the worker thread calls it."""

import logging
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from fairwatch.common.logs import log
from fairwatch.common.times import SECOND, now
from fairwatch.config.model import Model
from fairwatch.daemon.reconfigure import reconfigured
from fairwatch.daemon.submissions import Gathered, Receipt, Submission
from fairwatch.decode.batch import ARRIVAL, LINE
from fairwatch.decode.columns import Wanted
from fairwatch.decode.tally import Tally
from fairwatch.engine.report import model_report
from fairwatch.replay.references import new_monitor
from fairwatch.store.checkpoints import load_monitor, save_monitor
from fairwatch.store.database import Database
from fairwatch.store.documents import Documents
from fairwatch.store.entries import Operation, RowsEntry, Settle
from fairwatch.store.journal import Journal

# These bound the journal that a restart has to replay.
_CHECKPOINT_ROWS, _CHECKPOINT_ENTRIES = 500_000, 500
_PAUSE_SECONDS, _LONGEST_UNSETTLED_SECONDS = 1.0, 30.0
_FASTEST_REPORT_SECONDS, _SLOWEST_REPORT_SECONDS = 0.5, 3.0


class Keeper:
    def __init__(self, database: Database, name: str, model: Model) -> None:
        self.database, self.journal, self.wanted = database, Journal(database, name), Wanted.by(model)
        stored = load_monitor(database, name)
        self.monitor = reconfigured(stored, model, self.journal) if stored else new_monitor(name, model)
        # Replaced whole and never changed, so that other threads may read it.
        self.report: dict[str, Any] = {}
        self.last_arrival: dict[str, int] = self._arrivals.get("last") or {}
        self._unsaved_rows = self._unsaved_entries = 0
        self._unsettled_since: float | None = None
        self._stale, self._next_report, self._idle_shown = True, 0.0, 0
        self._announced = {alert.number: alert.ended for alert in self.monitor.book.alerts}
        self._known_problems: set[str] = set()
        self.checkpoint()
        self.publish()

    @property
    def _arrivals(self) -> Documents:
        return Documents(self.database, self.journal.model, "arrivals")

    def ingest(self, submissions: Sequence[Submission]) -> list[Receipt]:
        """Store the rows and then count them. If storing fails, the monitor is as it was."""
        monitor, kind, arrival = self.monitor, submissions[0].kind, now()
        gathered = Gathered.of(submissions, self.wanted)
        decoded = monitor.decoder.decode(gathered.raw, kind)
        frame = decoded.frame.with_columns(pl.Series(ARRIVAL, np.full(decoded.frame.height, arrival)))
        faults, left_out = gathered.faults_by_submission(decoded.faults), Tally()
        for submission, own in zip(submissions, faults, strict=True):
            left_out.note(own, kind, submission.origin, keep_examples=False)
        duplicates, newest = np.arange(0), arrival if monitor.clock.now is None else monitor.clock.now
        if admitted := monitor.joins.admit(frame) if kind == "predictions" and frame.height else None:
            frame, duplicates = admitted.frame, admitted.duplicate_lines
            newest = int(admitted.times.max()) if frame.height else newest
            left_out.add("duplicate", len(duplicates))
        arrivals = self.last_arrival | ({kind: arrival} if frame.height else {})
        with self.database.transaction():
            self.journal.append(RowsEntry(kind, left_out), frame, newest)
            self._arrivals.put("last", arrivals)
            for submission in submissions:
                for (document_kind, key), body in submission.documents.items():
                    Documents(self.database, monitor.name, document_kind).put(key, body)
        self.last_arrival = arrivals
        self._note_change(frame.height, left_out)
        monitor.tally.merge(left_out)
        if admitted:
            monitor.add_predictions(admitted)
        elif kind == "labels":
            monitor.add_updates(frame)
        return gathered.receipts(frame[LINE].to_numpy(), duplicates, faults)

    def operate(self, operation: Operation) -> None:
        operation.check(self.monitor)
        with self.database.transaction():
            self.journal.append(operation)
        operation.apply(self.monitor)
        log("operator change", model=self.monitor.name, change=self.monitor.changes[-1])
        self._note_change(0, Tally())
        self.refresh()

    def attend(self) -> None:
        """The worker calls this often; it does whatever has come due."""
        moment = time.monotonic()
        if self._unsettled_since is not None:
            paused = now() - max(self.last_arrival.values(), default=0) > _PAUSE_SECONDS * SECOND
            if paused or moment - self._unsettled_since > _LONGEST_UNSETTLED_SECONDS:
                self._settle()
        if moment >= self._next_report and (
            self._stale or self._idle - self._idle_shown >= self.monitor.clock.tolerance // 60
        ):
            self.publish()
        if self._unsaved_rows >= _CHECKPOINT_ROWS or self._unsaved_entries >= _CHECKPOINT_ENTRIES:
            self.checkpoint()

    @property
    def is_current(self) -> bool:
        return not self._stale and self._unsettled_since is None

    def refresh(self) -> None:
        if not self.is_current:
            self._settle()
            self.publish()

    def publish(self) -> None:
        began, self._idle_shown = time.monotonic(), self._idle
        self.report = model_report(self.monitor, self._idle_shown)
        self._stale = False
        pause = min(max(30 * (time.monotonic() - began), _FASTEST_REPORT_SECONDS), _SLOWEST_REPORT_SECONDS)
        self._next_report = time.monotonic() + pause
        for alert in self.monitor.book.alerts:
            if self._announced.get(alert.number, False) != alert.ended:
                self._announced[alert.number] = alert.ended
                log(
                    "alert raised" if alert.ended is None else "alert ended",
                    model=self.monitor.name,
                    alert=alert.describe(),
                )

    @property
    def has_unsaved(self) -> bool:
        return self._unsaved_entries > 0

    def checkpoint(self) -> None:
        save_monitor(self.database, self.monitor)
        self._unsaved_rows = self._unsaved_entries = 0

    @property
    def _idle(self) -> int:
        return max(now() - self.last_arrival.get("predictions", now()), 0)

    def _settle(self) -> None:
        self._unsettled_since = None
        if self.monitor.settle():
            self._stale = True
            self._unsaved_entries += 1
            with self.database.transaction():
                self.journal.append(Settle())

    def _note_change(self, rows: int, left_out: Tally) -> None:
        self._stale, self._unsettled_since = True, self._unsettled_since or time.monotonic()
        self._unsaved_rows += rows
        self._unsaved_entries += 1
        for problem in left_out.problems.values():
            if problem.reason not in self._known_problems:
                self._known_problems.add(problem.reason)
                log(
                    "bad rows",
                    logging.WARNING,
                    model=self.monitor.name,
                    reason=problem.reason,
                    first=f"{problem.place}: {problem.message}",
                )
