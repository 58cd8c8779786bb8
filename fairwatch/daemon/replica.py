"""One model on a replica: rows are decoded and stored as ever, but in an outbox. Its monitor stays empty."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from fairwatch.common.errors import ConfigError
from fairwatch.config.fleet import Fleet
from fairwatch.config.model import Model
from fairwatch.daemon.keeper import Keeper
from fairwatch.daemon.submissions import Receipt, Submission
from fairwatch.daemon.worker import Overloaded
from fairwatch.decode.tally import Tally
from fairwatch.fleet.outbox import Outbox
from fairwatch.store.database import Database
from fairwatch.store.journal import Journal
from fairwatch.store.recovery import FAILURES


class ReplicaKeeper(Keeper):
    def __init__(self, database: Database, name: str, model: Model, fleet: Fleet) -> None:
        self.outbox = Outbox(Journal(database, name))
        self.trouble: str | None = None  # why the last attempt to ship failed
        super().__init__(database, name, model, fleet)
        if self.monitor.tally["accepted"]:
            raise ConfigError(
                f"{database.folder}: {name!r} has been monitored here, and a replica would never ship those rows or "
                "end their alerts; give the replica a `state_dir` of its own"
            )

    @property
    def row_journal(self) -> Journal:
        return self.outbox.journal

    def ingest(self, submissions: Sequence[Submission]) -> list[Receipt]:
        self.catch_up()
        self.database.require_room()
        if self.outbox.size >= self.fleet.outbox:
            raise Overloaded(f"the outbox is full (`fleet.outbox`): {self.trouble or 'the hub has yet to take it'}")
        before = self._learned, self.last_arrival
        try:
            rows, counted = self._read(submissions), Tally()
            counted.merge(rows.left_out)
            counted.add("forwarded" if rows.kind == "predictions" else "label_accepted", rows.frame.height)
            with self.database.transaction():
                self.outbox.put(rows.kind, rows.frame, rows.left_out)
                self._commit(replace(rows, left_out=counted), with_rows=False)
        except FAILURES:
            self._learned, self.last_arrival = before
            self.monitor.decoder.know(self._learned)
            self.outbox.recount()
            raise
        self.monitor.tally.merge(counted)
        self.publisher.log_new_problems(rows.left_out)
        self.publisher.stale = True
        self._dues.unsaved_entries += 1
        return rows.receipts()

    def release(self, until: int) -> None:
        """The hub holds the entries up to this one."""
        self.outbox.release(until)
        self.publisher.stale = True

    def note_trouble(self, trouble: str | None) -> None:
        """From any thread."""
        self.trouble, self.publisher.stale = trouble, True

    def checkpoint(self) -> None:
        super().checkpoint()
        self.outbox.recount()

    def _amended(self, report: dict[str, Any]) -> dict[str, Any]:
        notice = f"this is a replica: gaps and alerts are on its hub, {self.fleet.hub}"
        return report | {
            "rows": report["rows"] | {"accepted": self.monitor.tally["forwarded"]},
            "gaps": [],
            "rates": [],
            "sizes": [],
            "replica": {"name": self.fleet.own_name, "hub": self.fleet.hub, "waiting": self.outbox.rows},
            "notices": [notice, *([f"rows cannot be shipped: {self.trouble}"] if self.trouble else [])],
        }


def keeper_for(database: Database, name: str, model: Model, fleet: Fleet) -> Keeper:
    if fleet.hub:
        return ReplicaKeeper(database, name, model, fleet)
    if rows := Journal(database, name).outbox.total("height"):
        raise ConfigError(
            f"{database.folder}: {rows:,} rows of {name!r} have yet to be shipped; keep `fleet.hub` until they are, "
            "or use another `state_dir`"
        )
    return Keeper(database, name, model, fleet)
