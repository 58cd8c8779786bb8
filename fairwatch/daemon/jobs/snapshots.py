"""Takes snapshots: for each new alert, on a schedule, and on demand. The work is done in a process of its own."""

import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

import orjson

from fairwatch.alerts.book import Alert
from fairwatch.attribution.case import Case, alert_snapshot_id
from fairwatch.attribution.snapshot import Snapshot, take_snapshot
from fairwatch.common import persist
from fairwatch.common.errors import FairwatchError, InputError
from fairwatch.common.logs import log
from fairwatch.common.times import format_instant, now
from fairwatch.daemon.keeper import Keeper
from fairwatch.daemon.worker import Overloaded, Unavailable
from fairwatch.engine.cases import Question, alert_case, asked_case, attach_causes
from fairwatch.store.documents import Documents

if TYPE_CHECKING:
    from fairwatch.daemon.daemon import Daemon

_POLL_SECONDS, _RETRY_SECONDS, _LONGEST_RUN_SECONDS, _EXPIRY_SECONDS = 0.5, 10.0, 300, 600
_CASES_PER_RUN, _ATTEMPTS, _MOST_REQUESTS = 16, 3, 4
Result = TypeVar("Result")


def snapshots_of(keeper: Keeper) -> Documents:
    """Use it on the worker thread."""
    return Documents(keeper.database, keeper.journal.model, "snapshots")


class Snapshotter:
    def __init__(self, daemon: "Daemon") -> None:
        self.daemon = daemon
        self.failures = 0
        self._next_scheduled: dict[str, int] = {}
        self._attempts: dict[str, int] = {}
        self._retry_at = 0.0
        self._one_process = threading.Lock()
        self._requests = threading.Semaphore(_MOST_REQUESTS)
        self._process: subprocess.Popen[bytes] | None = None

    def attend(self) -> None:
        for name, keeper in list(self.daemon.keepers.items()):
            if self.daemon.stopping or time.monotonic() < self._retry_at:
                return
            try:
                if keeper.monitor.book.raised > keeper.monitor.explained:
                    self._explain_alerts(name, keeper)
                elif keeper.monitor.model.snapshots.every and now() >= self._next_scheduled.get(name, 0):
                    self._take_scheduled(name, keeper)
            except FairwatchError as error:
                self._retry_at = time.monotonic() + _RETRY_SECONDS
                if not self.daemon.stopping:
                    self.failures += 1
                    log("snapshot failed", logging.ERROR, model=name, cause=str(error))

    def take(self, keeper: Keeper, question: Question) -> Snapshot:
        """Blocks until the snapshot is stored."""
        if not self._requests.acquire(blocking=False):
            raise Overloaded("several snapshots are being taken already; ask again shortly")
        try:
            return self._answer(keeper, question, "demand")
        finally:
            self._requests.release()

    def expire(self) -> None:
        for keeper in list(self.daemon.keepers.values()):
            if not self.daemon.stopping:
                self.daemon.worker.call(partial(_expire, keeper))

    def stop(self) -> None:
        """Alerts that are cut short still lack their snapshots, so the next start takes them."""
        if process := self._process:
            process.kill()

    def _explain_alerts(self, name: str, keeper: Keeper) -> None:
        alerts = self._on_worker(lambda: _waiting(keeper))
        # One call for each, so that ingest goes on between them.
        cases = [self._on_worker(partial(alert_case, keeper.monitor, alert)) for alert in alerts]
        self._attempts[name] = self._attempts.get(name, 0) + 1
        if self._attempts[name] > _ATTEMPTS:
            failed = "working it out failed (see the daemon's log)"
            made = [take_snapshot(replace(case, sample=None, steps=[], obstacle=failed)) for case in cases]
        else:
            made = self._work_out(cases)
        self._on_worker(lambda: _store(keeper, made))
        self._attempts[name] = 0

    def _take_scheduled(self, name: str, keeper: Keeper) -> None:
        every, facts = keeper.monitor.model.snapshots.every or 0, Documents(keeper.database, name, "facts")
        last = self._on_worker(lambda: facts.get("scheduled snapshot"))
        if last is None or now() >= last + every:
            # The first period starts now. One in which nothing came has nothing new to say.
            if last is not None and max(keeper.last_arrival.values(), default=0) > last:
                try:
                    self._answer(keeper, Question(), "schedule")
                except InputError as error:
                    log("no scheduled snapshot", model=name, cause=str(error))
            last = now()
            self._on_worker(lambda: facts.put("scheduled snapshot", last))
        self._next_scheduled[name] = last + every

    def _answer(self, keeper: Keeper, question: Question, trigger: str) -> Snapshot:
        moment = now()
        name = f"{trigger}-{format_instant(moment).replace('-', '').replace(':', '')}-{moment % 1_000_000:06}"
        self._on_worker(keeper.refresh)
        made = self._work_out([self._on_worker(lambda: asked_case(keeper.monitor, question, trigger, name))])
        self._on_worker(lambda: _store(keeper, made))
        return made[0]

    def _work_out(self, cases: list[Case]) -> list[Snapshot]:
        if not any(case.sample or case.steps for case in cases):
            return list(map(take_snapshot, cases))
        # -P keeps the working folder out of the import path.
        command = [sys.executable, "-P", "-m", "fairwatch.attribution"]
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        pipe = subprocess.PIPE
        with self._one_process:
            try:
                with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment) as process:
                    self._process = process
                    try:
                        if self.daemon.stopping:
                            raise Unavailable("fairwatch is shutting down")
                        output, complaint = process.communicate(persist.dumps(cases), _LONGEST_RUN_SECONDS)
                    finally:
                        process.kill()
            except (OSError, subprocess.TimeoutExpired) as error:
                raise Unavailable(f"the attribution process failed: {error}") from None
        if process.returncode:
            # An exception's message may quote a row, so only its place is kept.
            places = [line.strip() for line in complaint.decode(errors="replace").splitlines() if "File " in line]
            raise Unavailable(f"the attribution process ended with status {process.returncode} {places[-1:]}")
        snapshots: list[Snapshot] = orjson.loads(output)
        return snapshots

    def _on_worker(self, function: Callable[[], Result]) -> Result:
        return self.daemon.worker.call(function).result()


def _waiting(keeper: Keeper) -> list[Alert]:
    """The next alerts that need a snapshot. Those that got theirs since the last checkpoint get their causes back."""
    monitor, documents = keeper.monitor, snapshots_of(keeper)
    stored = (documents.get(alert_snapshot_id(alert.number)) for alert in monitor.unexplained)
    if found := [snapshot for snapshot in stored if snapshot]:
        attach_causes(monitor, found)
        keeper.publish()
    if not monitor.unexplained:
        monitor.explained = monitor.book.raised
    return monitor.unexplained[:_CASES_PER_RUN]


def _store(keeper: Keeper, made: list[Snapshot]) -> None:
    with keeper.database.transaction():
        for snapshot in made:
            snapshots_of(keeper).put(snapshot["id"], snapshot)
    attach_causes(keeper.monitor, made)
    keeper.publish()
    for snapshot in made:
        log("snapshot taken", model=snapshot["model"], id=snapshot["id"], headline=snapshot["headline"])


def _expire(keeper: Keeper) -> None:
    snapshots_of(keeper).expire(now() - keeper.monitor.model.snapshots.keep)


def start(daemon: "Daemon") -> Snapshotter:
    snapshotter = Snapshotter(daemon)
    snapshotter.expire()
    for keeper in daemon.keepers.values():
        daemon.worker.call(partial(_waiting, keeper)).result()
    daemon.every(_POLL_SECONDS, snapshotter.attend)
    daemon.every(_EXPIRY_SECONDS, snapshotter.expire)
    daemon.on_stop.callback(snapshotter.stop)
    return snapshotter
