"""On a replica: sums what waits in each outbox, and ships it to the hub."""

import logging
import threading
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fairwatch.common.errors import FairwatchError
from fairwatch.common.logs import log
from fairwatch.common.times import SECOND, now
from fairwatch.daemon.replica import ReplicaKeeper
from fairwatch.fleet.link import Link, StaleReference
from fairwatch.store.recovery import FAILURES

if TYPE_CHECKING:
    from fairwatch.daemon.daemon import Daemon

_RETRY_SECONDS, _DRAIN_SECONDS = 2.0, 10.0


@dataclass
class Shipper:
    """Of one model."""

    daemon: "Daemon"
    keeper: ReplicaKeeper
    link: Link
    answered: int | None = None  # when the hub last took a shipment or a heartbeat
    _heartbeat_due: float = 0.0
    _retry_at: float = 0.0

    def attempt(self, stopping: bool = False) -> bool:
        """Returns whether more is waiting that could go at once."""
        if time.monotonic() < self._retry_at and not stopping:
            return False
        try:
            more = self._ship(stopping)
        except FAILURES as error:
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            known = isinstance(error, FairwatchError)
            self._note(str(error) if known else "fairwatch failed; its log says where", None if known else error)
            return False
        self._note(None)
        return more

    def _ship(self, stopping: bool) -> bool:
        outbox, call = self.keeper.outbox, self.daemon.worker.call
        load = call(outbox.oldest).result()
        if load is None and not stopping and time.monotonic() < self._heartbeat_due:
            return False
        if load is None:
            self.link.send(stopping=stopping)
        else:
            numbers = {"run": load.run, "first": load.first, "last": load.last}
            waiting = max(outbox.rows - load.rows, 0)
            try:
                cursor = self.link.send(cargo=load.cargo(self.link.reference()), waiting=waiting, **numbers)
            except StaleReference:
                cursor = self.link.send(cargo=load.cargo(self.link.reference()), waiting=waiting, **numbers)
            call(lambda: self.keeper.release(min(cursor, load.last))).result()
        self.answered, self._heartbeat_due = now(), time.monotonic() + self.link.heartbeat_seconds
        return load is not None and (stopping or load.is_cut_short or cursor < load.last)

    def _note(self, trouble: str | None, error: BaseException | None = None) -> None:
        if trouble != self.keeper.trouble:
            self.keeper.note_trouble(trouble)
            model = self.keeper.journal.model
            if trouble:
                log("cannot ship", logging.ERROR, error, model=model, cause=trouble)
            else:
                log("shipping again", model=model)


def start(daemon: "Daemon") -> list[Shipper]:
    fleet, stop = daemon.config.fleet, threading.Event()
    shippers = [
        Shipper(daemon, keeper, Link(fleet, name, keeper.monitor.model))
        for name, keeper in daemon.keepers.items()
        if isinstance(keeper, ReplicaKeeper)
    ]

    def work() -> None:
        while not stop.is_set():
            if not [shipper for shipper in shippers if shipper.attempt()]:
                stop.wait(fleet.ship_every / SECOND)
        # The hub hears of a clean stop only once it has every row.
        deadline, busy = time.monotonic() + _DRAIN_SECONDS, [] if daemon.reloading else shippers
        while busy and time.monotonic() < deadline:
            busy = [shipper for shipper in busy if shipper.attempt(stopping=True)]

    def finish() -> None:
        stop.set()
        thread.join(_DRAIN_SECONDS + _RETRY_SECONDS)
        for keeper in (shipper.keeper for shipper in shippers if shipper.keeper.outbox.rows and not daemon.reloading):
            log("rows left in the outbox", logging.WARNING, model=keeper.journal.model, rows=keeper.outbox.rows)

    thread = threading.Thread(target=work, name="fairwatch-shipping", daemon=True)
    if shippers:
        daemon.after_sources.callback(finish)
        thread.start()
    return shippers
