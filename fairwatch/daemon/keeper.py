"""One model in the daemon: its monitor, kept in step with the store. Only the worker thread calls it."""

import logging
import sqlite3
import time
from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from fairwatch.common.errors import FairwatchError
from fairwatch.common.logs import log
from fairwatch.common.times import DAY, SECOND, now
from fairwatch.config.fleet import Fleet
from fairwatch.config.model import Model
from fairwatch.config.sources import Kind
from fairwatch.daemon.intake import Intake
from fairwatch.daemon.publisher import Publisher
from fairwatch.daemon.reconfigure import monitor_for
from fairwatch.daemon.submissions import Receipt, Submission
from fairwatch.decode.columns import Wanted
from fairwatch.engine.summed import Summed
from fairwatch.fleet.pace import Pace
from fairwatch.fleet.roster import Roster
from fairwatch.store.checkpoints import FAILURES, load_monitor, save_monitor
from fairwatch.store.database import Database
from fairwatch.store.documents import Documents
from fairwatch.store.entries import Entry, Operation, RowsEntry, Settle, apply, learned_by, teach
from fairwatch.store.journal import Journal
from fairwatch.store.retention import joins_size, trim_joins, trim_rows, trim_sample

# These bound the journal that a restart has to replay.
_CHECKPOINT_ROWS, _CHECKPOINT_ENTRIES = 500_000, 500
_PAUSE_SECONDS, _LONGEST_UNSETTLED_SECONDS, _RETRY_SECONDS = 1.0, 30.0, 5.0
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
        self._learned = learned_by(self.monitor.decoder)
        self._publisher = Publisher(self.monitor)
        self._sound = True  # False while the monitor may be half updated
        self._unsaved_rows, self._unsaved_entries = 0, 1
        self._unsettled_since: float | None = time.monotonic() if self.last_arrival else None
        self._checkpoint_after = 0.0
        if changed:
            self.checkpoint()
        self.publish()

    @property
    def report(self) -> dict[str, Any]:
        """Replaced whole and never changed, so that other threads may read it."""
        return self._publisher.report

    @property
    def row_journal(self) -> Journal:
        """Where the stored rows are."""
        return self.journal

    @property
    def is_current(self) -> bool:
        return not self._publisher.stale and self._unsettled_since is None

    @property
    def has_unsaved(self) -> bool:
        return self._unsaved_entries > 0

    def ingest(self, submissions: Sequence[Submission]) -> list[Receipt]:
        """Store the rows and then count them. If storing fails, the monitor is as it was."""
        self.recover()
        self.database.require_room()
        try:
            rows = Intake.of(submissions, self.wanted, self.monitor)
            seq = self._commit(rows)
        except FAILURES:
            teach(self.monitor.decoder, self._learned)
            raise
        self._note_change(rows.frame.height)
        self._publisher.log_new_problems(rows.left_out)
        if self._applies(seq, lambda: rows.apply(self.monitor)):
            return rows.receipts()
        if len(submissions) == 1:
            return rows.failed().receipts()
        # The worker will offer them again one by one, so that only the sender at fault loses rows.
        self.journal.withdraw(seq)
        self._sound = False
        raise EngineFailure("fairwatch failed on these rows")

    def store(self, entries: Sequence[Storable], kinds: Sequence[Kind]) -> Callable[[], None]:
        """For rows of these kinds that were decoded elsewhere. Call within a transaction, and the result after it."""
        arrivals = self.last_arrival | dict.fromkeys(kinds, now())
        if entries:
            self.database.require_room()
            self._facts.put("arrivals", arrivals)
        seqs = [self.journal.append(*entry) for entry in entries]

        def change() -> None:
            for entry, frame, _ in entries:
                apply(entry, frame, self.monitor)
                self._note_change(entry.rows if isinstance(entry, Summed) else 0 if frame is None else frame.height)

        def count() -> None:
            self.last_arrival = arrivals
            if seqs:
                self._applies(seqs[-1], change)

        return count

    def operate(self, operation: Operation) -> None:
        self.recover()
        operation.check(self.monitor)
        if not self._perform(operation):
            raise EngineFailure("fairwatch failed on this request, and changed nothing. This is a bug; see its log")
        log("operator change", model=self.monitor.name, change=self.monitor.changes[-1])
        self._note_change(0)
        self.refresh()

    def attend(self) -> None:
        """The worker calls this often; it does whatever has come due."""
        self.recover()
        moment = time.monotonic()
        if self._unsettled_since is not None:
            paused = self._idle(*self.last_arrival) > _PAUSE_SECONDS * SECOND
            if paused or moment - self._unsettled_since > _LONGEST_UNSETTLED_SECONDS:
                self._settle()
        if self._publisher.is_due(self._idle("predictions")):
            self.publish()
        long = self._unsaved_rows >= _CHECKPOINT_ROWS or self._unsaved_entries >= _CHECKPOINT_ENTRIES
        if long and moment >= self._checkpoint_after:
            self.checkpoint()

    def refresh(self) -> None:
        self.recover()
        if not self.is_current:
            self._settle()
            self.publish()

    def publish(self) -> None:
        notices = [_OVER_BUDGET] if now() - self._over_budget < DAY else []
        self._publisher.publish(self.monitor, self._idle("predictions"), notices, self._amended)

    def checkpoint(self) -> None:
        """Saves the monitor, and lets go of what has outlived its retention."""
        self.recover()
        self._checkpoint_after = time.monotonic() + _RETRY_SECONDS
        monitor, idle = self.monitor, self._idle("predictions")
        trim_sample(monitor, idle)
        self.roster.expire()
        cut = trim_joins(monitor, now(), idle)
        with self.database.transaction():
            save_monitor(self.database, monitor)
            clock = max(self.last_arrival.values(), default=now()) if monitor.clock.now is None else monitor.clock.now
            if trim_rows(self.journal, monitor, clock, self._idle(*self.last_arrival)) or cut:
                self._over_budget, self._publisher.stale = now(), True
                self._facts.put("over budget", self._over_budget)
            self.disk_bytes = {"rows": self.journal.total("size"), "joins": joins_size(monitor)}
        self._unsaved_rows = self._unsaved_entries = 0
        self._checkpoint_after = 0.0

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

    def _commit(self, rows: Intake, with_rows: bool = True) -> int:
        learned, arrivals = learned_by(self.monitor.decoder), self.last_arrival
        if rows.frame.height:
            arrivals = arrivals | {rows.kind: rows.arrival}
        with self.database.transaction():
            entry = RowsEntry(rows.kind, rows.left_out, None if learned == self._learned else learned)
            seq = self.journal.append(entry, rows.frame if with_rows else None, rows.newest)
            self._facts.put("arrivals", arrivals)
            for submission in rows.gathered.submissions:
                for (kind, key), body in submission.documents.items():
                    Documents(self.database, self.journal.model, kind).put(key, body)
        self._learned, self.last_arrival = learned, arrivals
        return seq

    def _perform(self, act: Operation | Settle) -> bool:
        with self.database.transaction():
            seq = self.journal.append(act)
        self._unsaved_entries += 1
        return self._applies(seq, lambda: act.apply(self.monitor))

    def _applies(self, seq: int, change: Callable[[], None]) -> bool:
        """If the change fails, the store's copy of it gets a second try, on a monitor made anew."""
        try:
            change()
        except FAILURES as error:
            log("engine error", logging.ERROR, error, model=self.journal.model)
            self._sound = False
            return seq not in self.recover()
        return True

    def recover(self) -> set[int]:
        """Returns the entries that had to be set aside."""
        set_aside: set[int] = set()
        if not self._sound:
            self.monitor = load_monitor(self.database, self.journal.model, set_aside) or self.monitor
            self._learned = learned_by(self.monitor.decoder)
            self._sound = self._publisher.stale = True
        return set_aside

    def _idle(self, *kinds: str) -> int:
        last = max((self.last_arrival[kind] for kind in kinds if kind in self.last_arrival), default=now())
        return max(now() - last, 0)

    def _settle(self) -> None:
        self._unsettled_since, self._publisher.stale = None, True
        try:
            self._perform(Settle())
        except (OSError, sqlite3.Error) as error:
            # Settling only brings things forward, so a full disk need not hold back the report.
            log("cannot write the state", logging.ERROR, model=self.journal.model, cause=str(error))

    def _note_change(self, rows: int) -> None:
        self._publisher.stale, self._unsettled_since = True, self._unsettled_since or time.monotonic()
        self._unsaved_rows += rows
        self._unsaved_entries += 1
