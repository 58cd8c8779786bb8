"""Starts retrains and shadow scoring when they are due: one process at a time, across all models."""

import logging
import threading
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from fairwatch.common.logs import log
from fairwatch.common.times import SECOND, format_instant, now
from fairwatch.config.retrain import Retrain
from fairwatch.retrain.process import run_worker
from fairwatch.store.documents import Documents

if TYPE_CHECKING:
    from fairwatch.daemon.daemon import Daemon

SUCCESSES = ("chosen", "none_chosen")
FAILURES = ("refused", "crashed", "timed_out", "out_of_memory", "hook_failed", "missed", "interrupted")
OUTCOMES = (*SUCCESSES, *FAILURES, "skipped")
_LOOK_SECONDS = 1
_KEPT_RUNS = 20


@dataclass(frozen=True)
class Status:
    """Of one model. It is stored, and replaced whole, so that any thread may read it."""

    waiting: str | None = None  # the trigger of a run that has not begun
    running: str | None = None
    schedule: str | None = None  # that `due` comes from
    due: int | None = None
    last_page: int = 0
    last_page_run: int = 0
    last_success: int | None = None
    failed: bool = False
    counts: dict[str, int] = field(default_factory=dict)
    runs: list[dict[str, Any]] = field(default_factory=list)  # newest first

    def after(self, trigger: str, reply: dict[str, Any]) -> "Status":
        outcome = reply["outcome"]
        return replace(
            self,
            last_success=now() if outcome in SUCCESSES else self.last_success,
            failed=self.failed if outcome == "skipped" else outcome in FAILURES,
            counts=self.counts | {outcome: self.counts.get(outcome, 0) + 1},
            runs=[{"time": format_instant(now()), "trigger": trigger} | reply, *self.runs][:_KEPT_RUNS],
        )


class Retraining:
    def __init__(self, daemon: "Daemon") -> None:
        self.daemon = daemon
        self.settings = {name: model.retrain for name, model in daemon.config.models.items() if model.retrain}
        self.statuses: dict[str, Status] = {}
        self.shadows: dict[str, dict[str, Any]] = {}  # the worker's latest reply
        self._shadow_due: dict[str, int] = {}
        self._lock, self._stop = threading.RLock(), threading.Event()
        self._thread = threading.Thread(target=self._work, name="fairwatch-retraining", daemon=True)

    def start(self) -> None:
        for name, settings in self.settings.items():
            self._resume(name, settings)
        self.daemon.on_stop.callback(self.stop)
        self.daemon.every(_LOOK_SECONDS, self._look)
        self._thread.start()

    def stop(self) -> None:
        with self._lock:
            self._stop.set()
        self._thread.join()

    def request(self, name: str, trigger: str) -> bool:
        """False if the model has a run waiting or under way, which this one would overlap."""
        with self._lock:
            status = self.statuses[name]
            if status.waiting or status.running:
                self._record(name, trigger, "skipped", "the previous run had not finished")
                return False
            self._update(name, waiting=trigger)
            return True

    def _resume(self, name: str, settings: Retrain) -> None:
        documents = Documents(self.daemon.database, name, "retrain")
        stored = self.daemon.worker.call(lambda: documents.get("status")).result()
        self.statuses[name] = status = Status(**stored or {})
        schedule, waiting = settings.schedule and f"{settings.schedule} {settings.timezone}", status.waiting
        if status.running:
            self._record(name, status.running, "interrupted", "the daemon died during the run")
            # Only once, in case it was the retrain that brought the daemon down.
            waiting = None if status.running == "retry" else "retry"
        if status.schedule == schedule and status.due and status.due <= now():
            self._record(name, "schedule", "missed", f"the daemon was not running at {format_instant(status.due)}")
            waiting = "catch_up"
        self._update(name, running=None, waiting=waiting, schedule=schedule, due=_next_time(settings))

    def _look(self) -> None:
        with self._lock:
            for name, settings in () if self._stop.is_set() else self.settings.items():
                status, alerts = self.statuses[name], self.daemon.keepers[name].report["alerts"]
                if status.due and status.due <= now():
                    self.request(name, "schedule")
                    self._update(name, due=_next_time(settings))
                pages = (alert["id"] for alert in alerts if alert["severity"] == "page" and not alert["ended"])
                page, rested = max(pages, default=0), now() - status.last_page_run >= settings.page_cooldown
                if settings.on_page and page > status.last_page and rested:
                    self.request(name, "page")
                    self._update(name, last_page=page, last_page_run=now())

    def _work(self) -> None:
        while not self._stop.wait(_LOOK_SECONDS / 5):
            for name, settings in self.settings.items():
                if self._stop.is_set():
                    return
                if trigger := self.statuses[name].waiting:
                    self._retrain(name, trigger)
                elif settings.shadow and now() >= self._shadow_due.get(name, 0):
                    self._shadow(name, settings)

    def _run(self, task: str, name: str) -> dict[str, Any] | None:
        config = self.daemon.config
        try:
            return run_worker(task, config.state_dir, name, config.models[name], self._stop)
        except OSError as error:
            return {"outcome": "crashed", "message": f"its process could not start: {error.strerror}"}

    def _retrain(self, name: str, trigger: str) -> None:
        self._update(name, waiting=None, running=trigger)
        log("retrain started", model=name, trigger=trigger)
        reply = self._run("retrain", name)
        with self._lock:
            # A run that a shutdown or a reload cut short starts again afterwards.
            self.statuses[name] = replace(self.statuses[name], running=None, waiting=None if reply else trigger)
            if reply:
                self._record(name, trigger, **reply)
            else:
                self._update(name)
        self._shadow_due[name] = 0

    def _shadow(self, name: str, settings: Retrain) -> None:
        if reply := self._run("shadow", name):
            self.shadows = self.shadows | {name: reply}
            if reply["outcome"] != "scored":
                log("shadow scoring failed", logging.WARNING, model=name, **reply)
        self._shadow_due[name] = now() + settings.shadow_every

    def _record(self, name: str, trigger: str, outcome: str, message: str, **more: Any) -> None:
        reply: dict[str, Any] = {"outcome": outcome, "message": message} | more
        self.statuses[name] = self.statuses[name].after(trigger, reply)
        self._update(name)
        level = logging.INFO if outcome in SUCCESSES else logging.WARNING
        log("retrain ended", level, model=name, trigger=trigger, **reply)

    def _update(self, name: str, **changes: Any) -> None:
        with self._lock:
            self.statuses[name] = status = replace(self.statuses[name], **changes)
            documents = Documents(self.daemon.database, name, "retrain")
            self.daemon.worker.call(lambda: documents.put("status", vars(status)))


def _next_time(settings: Retrain) -> int | None:
    trigger = settings.trigger()
    moment = trigger and trigger.get_next_fire_time(None, datetime.now(UTC))
    return int(moment.timestamp()) * SECOND if moment else None


def start(daemon: "Daemon") -> Retraining:
    retraining = Retraining(daemon)
    if retraining.settings:
        retraining.start()
    return retraining
