"""One model in the daemon: its monitor, kept in step with the store. Only the worker thread calls it."""

import logging
import sqlite3
import time
from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import Any

import polars as pl

from fairwatch.common import persist
from fairwatch.common.errors import FairwatchError
from fairwatch.common.logs import log
from fairwatch.common.times import DAY, now
from fairwatch.config.fleet import Fleet
from fairwatch.config.model import Model
from fairwatch.config.sources import Kind
from fairwatch.daemon.dues import Dues
from fairwatch.daemon.intake import Intake
from fairwatch.daemon.publisher import Publisher
from fairwatch.daemon.reconfigure import monitor_for
from fairwatch.daemon.submissions import Receipt, Submission
from fairwatch.decode.columns import Wanted
from fairwatch.decode.limits import MAX_BODY_ROWS
from fairwatch.engine.backlog import Backlog
from fairwatch.engine.summed import Summed
from fairwatch.fleet.pace import Pace
from fairwatch.fleet.roster import Roster
from fairwatch.store.checkpoints import load_monitor, save_monitor
from fairwatch.store.database import Database
from fairwatch.store.documents import Documents
from fairwatch.store.entries import Entry, Operation, RowsEntry, Settle, apply
from fairwatch.store.journal import Journal
from fairwatch.store.recovery import FAILURES
from fairwatch.store.retention import joins_size, trim_joins, trim_rows, trim_sample

_OVER_BUDGET = (
    "stored rows or join records were dropped before their time, to stay within `retention.disk`. "
    "A label whose record has gone cannot join; raise the budget, or shorten `retention`"
)
# An entry, its rows, and the event time from which their retention counts.
Storable = tuple[Entry, pl.DataFrame | None, int | None]


class EngineFailure(FairwatchError):
    """The engine failed on an entry. The monitor is as it was before it."""


class Keeper:
    def __init__(self, database: Database, name: str, model: Model, fleet: Fleet) -> None:
        """Call within a transaction, so that a change of config is stored whole or not at all."""
        self.database, self.journal, self.wanted = database, Journal(database, name), Wanted.by(model)
        self.fleet, self.roster = fleet, Roster(Documents(database, name, "replicas"), fleet.silent_after)
        self.pace = Pace(fleet.silent_after)
        self._facts = Documents(database, name, "facts")
        self.monitor, changed = monitor_for(self.journal, model)
        self.last_arrival: dict[str, int] = self._facts.get("arrivals") or {}
        self.disk_bytes = {"rows": self.journal.total("size"), "joins": joins_size(self.monitor)}
        self._over_budget: int = self._facts.get("over budget") or 0
        self._learned, self._backlog = deepcopy(self.monitor.decoder.knowledge), Backlog()
        self.publisher = Publisher(self.monitor)
        self._sound = True  # False while the monitor may be half updated
        self._dues = Dues(time.monotonic() if self.last_arrival else None)
        if changed:
            self.checkpoint()
        self.publish()

    @property
    def report(self) -> dict[str, Any]:
        """Replaced whole and never changed, so that other threads may read it."""
        return self.publisher.report

    @property
    def row_journal(self) -> Journal:
        """Where the stored rows are."""
        return self.journal

    @property
    def is_current(self) -> bool:
        return not self.publisher.stale and self._dues.unsettled_since is None

    @property
    def has_unsaved(self) -> bool:
        return self._dues.unsaved_entries > 0

    def ingest(self, submissions: Sequence[Submission]) -> list[Receipt]:
        """Stores the rows, which are counted a little later. If storing fails, the monitor is as it was."""
        self._recover()
        if not self._may_wait(submissions[0].kind):
            self.catch_up()
        self.database.require_room()
        try:
            rows = self._read(submissions)
            self._commit(rows)
        except FAILURES:
            self.monitor.decoder.know(self._learned)
            raise
        self.monitor.tally.merge(rows.left_out)
        self._backlog.add(rows.admitted or rows.frame)
        self._note_change(rows.frame.height)
        self.publisher.log_new_problems(rows.left_out)
        return rows.receipts()

    def catch_up(self) -> None:
        """Brings the monitor level with the journal. Call it before changing either."""
        self._recover()
        if self._backlog.rows:
            backlog, self._backlog = self._backlog, Backlog()
            self._try(lambda: backlog.count_in(self.monitor))

    def store(self, entries: Sequence[Storable], kinds: Sequence[Kind]) -> Callable[[], None]:
        """For rows of these kinds that were decoded elsewhere. Call within a transaction, and the result after it."""
        arrivals = self.last_arrival | dict.fromkeys(kinds, now())
        if entries:
            self.database.require_room()
            self._facts.put("arrivals", arrivals)
        for entry in entries:
            self.journal.append(*entry)

        def change() -> None:
            for entry, frame, _ in entries:
                apply(entry, frame, self.monitor)
                self._note_change(entry.rows if isinstance(entry, Summed) else 0 if frame is None else frame.height)

        def count() -> None:
            self.last_arrival = arrivals
            self._try(change)

        return count

    def operate(self, operation: Operation) -> None:
        self.catch_up()
        operation.check(self.monitor)
        if self.journal.is_set_aside(self._perform(operation)):
            raise EngineFailure("fairwatch failed on this request, and changed nothing. This is a bug; see its log")
        log("operator change", model=self.monitor.name, change=self.monitor.changes[-1])
        self._note_change(0)
        self.refresh()

    def attend(self) -> None:
        """The worker calls this often; it does whatever has come due."""
        self._recover()
        if self._backlog.is_full:
            self.catch_up()
        # Nobody would see the result before the next report.
        if self.publisher.is_rested and self._dues.settling(self._idle(*self.last_arrival)):
            self._settle()
        if self.publisher.is_due(self._idle("predictions")):
            self.publish()
        if self._dues.checkpoint():
            self.checkpoint()

    def refresh(self) -> None:
        self._recover()
        if not self.is_current:
            self._settle()
            self.publish()

    def publish(self) -> None:
        self.catch_up()
        notices = [_OVER_BUDGET] if now() - self._over_budget < DAY else []
        self.publisher.publish(self.monitor, self._idle("predictions"), notices, self._amended)

    def checkpoint(self) -> None:
        """Saves the monitor, and lets go of what has outlived its retention."""
        self.catch_up()
        self._dues.note_saving()
        monitor, idle = self.monitor, self._idle("predictions")
        trim_sample(monitor, idle)
        self.roster.expire()
        cut = trim_joins(monitor, now(), idle)
        with self.database.transaction():
            save_monitor(self.database, monitor)
            clock = max(self.last_arrival.values(), default=now()) if monitor.clock.now is None else monitor.clock.now
            if trim_rows(self.journal, monitor, clock, self._idle(*self.last_arrival)) or cut:
                self._over_budget, self.publisher.stale = now(), True
                self._facts.put("over budget", self._over_budget)
            self.disk_bytes = {"rows": self.journal.total("size"), "joins": joins_size(monitor)}
        self._dues.note_saved()

    def save(self) -> None:
        if self.has_unsaved:
            self.checkpoint()

    def amend(self, change: Callable[[], None]) -> None:
        """Makes a change to the monitor and the store that is no journal entry. It is saved at once, or undone."""
        self.checkpoint()
        try:
            with self.database.transaction():
                change()
                self.checkpoint()
        except FAILURES:
            self._sound = False
            raise
        self.publish()

    def _amended(self, report: dict[str, Any]) -> dict[str, Any]:
        if not self.roster.members:
            return report
        return report | {"replicas": self.roster.describe(), "notices": [*self.roster.notices(), *report["notices"]]}

    def _may_wait(self, kind: Kind) -> bool:
        room = self.monitor.model.retention.waiting_labels - self.monitor.joins.waiting
        # Near the limit, which labels fit depends on how many of the last ones joined.
        return not self._backlog.is_full and (kind != "labels" or room > 2 * MAX_BODY_ROWS)

    def _read(self, submissions: Sequence[Submission]) -> Intake:
        monitor = self.monitor
        rows = Intake.of(submissions, self.wanted, monitor, self._backlog)
        # Duplicates are such only if the engine takes their first copies.
        if rows.left_out["duplicate"] or (rows.admitted and self._backlog.would_take_labels(rows.admitted)):
            self.catch_up()
        return rows if self.monitor is monitor else self._read(submissions)

    def _commit(self, rows: Intake, with_rows: bool = True) -> None:
        knowledge, arrivals = self.monitor.decoder.knowledge, self.last_arrival
        learned = None if knowledge == self._learned else persist.dumps(knowledge)
        senders = rows.accepted if len(rows.accepted) > 1 else None
        if rows.frame.height:
            arrivals = arrivals | {rows.kind: rows.arrival}
        with self.database.transaction():
            entry = RowsEntry(rows.kind, rows.left_out, learned, bool(self._backlog.rows), senders)
            self.journal.append(entry, rows.frame if with_rows else None, rows.newest)
            self._facts.put("arrivals", arrivals)
            for submission in rows.gathered.submissions:
                for (kind, key), body in submission.documents.items():
                    Documents(self.database, self.journal.model, kind).put(key, body)
        self._learned, self.last_arrival = deepcopy(knowledge) if learned else self._learned, arrivals

    def _perform(self, act: Operation | Settle) -> int:
        with self.database.transaction():
            seq = self.journal.append(act)
        self._dues.unsaved_entries += 1
        self._try(lambda: act.apply(self.monitor))
        return seq

    def _try(self, change: Callable[[], None]) -> None:
        """If the change fails, the store's copy of it gets a second try, on a monitor made anew."""
        try:
            change()
        except FAILURES as error:
            log("engine error", logging.ERROR, error, model=self.journal.model)
            self._sound = False
            self._recover()

    def _recover(self) -> None:
        if not self._sound:
            self.monitor, self._backlog = load_monitor(self.database, self.journal.model) or self.monitor, Backlog()
            self._learned = deepcopy(self.monitor.decoder.knowledge)
            self._sound = self.publisher.stale = True

    def _idle(self, *kinds: str) -> int:
        last = max((self.last_arrival[kind] for kind in kinds if kind in self.last_arrival), default=now())
        return max(now() - last, 0)

    def _settle(self) -> None:
        self.catch_up()
        self._dues.unsettled_since, self.publisher.stale = None, True
        try:
            self._perform(Settle())
        except (OSError, sqlite3.Error) as error:
            # Settling only brings things forward, so a full disk need not hold back the report.
            log("cannot write the state", logging.ERROR, model=self.journal.model, cause=str(error))

    def _note_change(self, rows: int) -> None:
        self.publisher.stale = True
        self._dues.note_change(rows)
