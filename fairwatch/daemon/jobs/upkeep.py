"""Periodic checkpoints, which also expire old rows, and removal of whatever nothing names any more."""

import logging
import time
from concurrent.futures import wait
from typing import TYPE_CHECKING

from fairwatch.common.logs import log
from fairwatch.common.times import SECOND, format_instant, now
from fairwatch.config.model import Retention
from fairwatch.store.checkpoints import stored_models
from fairwatch.store.documents import Documents
from fairwatch.store.housekeeping import remove_model

if TYPE_CHECKING:
    from fairwatch.daemon.daemon import Daemon

_SWEEP_SECONDS, _CHECKPOINT_SECONDS, _IDLE_CHECKPOINT_SECONDS = 5, 60, 3600


class Upkeep:
    def __init__(self, daemon: "Daemon") -> None:
        self.daemon = daemon
        self._saved = dict.fromkeys(daemon.keepers, time.monotonic())
        self._removed: dict[str, int] = {}  # models that left the config, and when their state goes

    def run(self) -> None:
        daemon = self.daemon
        # One call for each model, so that ingest goes on between them. The worker logs a call that fails.
        for name, keeper in list(daemon.keepers.items()):
            pause = _CHECKPOINT_SECONDS if keeper.has_unsaved else _IDLE_CHECKPOINT_SECONDS
            due = time.monotonic() - self._saved[name] >= min(pause, keeper.monitor.model.keeps("rows") / SECOND)
            if due and not daemon.stopping:
                self._saved[name] = time.monotonic()
                wait([daemon.worker.call(keeper.checkpoint)])
        if not daemon.stopping:
            wait([daemon.worker.call(self._sweep)])

    def note_removed_models(self) -> None:
        """Their state stays as long as their rows would have, in case the name was mistyped."""
        database = self.daemon.database
        for name in stored_models(database):
            facts = Documents(database, name, "facts")
            if keeper := self.daemon.keepers.get(name):
                wanted = {"keeps": keeper.monitor.model.keeps("rows")}
            else:
                wanted = {"keeps": Retention().rows, "removed": now()} | (facts.get("lease") or {})
                self._removed[name] = wanted["removed"] + wanted["keeps"]
                until = format_instant(self._removed[name])
                log("model is stored but not in the config", logging.WARNING, model=name, kept_until=until)
            if facts.get("lease") != wanted:
                facts.put("lease", wanted)

    def _sweep(self) -> None:
        database = self.daemon.database
        for name in [name for name, until in self._removed.items() if until <= now()]:
            remove_model(database, name)
            del self._removed[name]
            log("state of a removed model deleted", model=name)
        if database.wants_sweep:
            self.daemon.sweep()


def start(daemon: "Daemon") -> None:
    upkeep = Upkeep(daemon)
    wait([daemon.worker.call(upkeep.note_removed_models)])
    daemon.every(_SWEEP_SECONDS, upkeep.run)
