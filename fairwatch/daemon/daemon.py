"""The running daemon, as routes, metrics and jobs see it."""

import logging
import sqlite3
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from apscheduler.schedulers.background import BackgroundScheduler

from fairwatch.common.errors import StateError
from fairwatch.common.logs import log
from fairwatch.common.plugins import modules_in
from fairwatch.config.root import Config
from fairwatch.daemon import jobs
from fairwatch.daemon.keeper import Keeper
from fairwatch.daemon.replica import keeper_for
from fairwatch.daemon.worker import Worker
from fairwatch.store.database import Database
from fairwatch.store.housekeeping import check_files, sweep
from fairwatch.store.recovery import FAILURES


class Daemon:
    """Each module in `daemon.jobs` has `start(daemon)`. What that returns is kept in `jobs`, by module name."""

    def __init__(self, config: Config) -> None:
        self.config = config = config.as_replica() if config.fleet.hub else config
        self.database = Database(config.state_dir, writer=True)
        try:
            self.keepers = self._load()
        except BaseException:
            self.database.close()
            raise
        for keeper in self.keepers.values():
            keeper.publisher.models = len(self.keepers)
        self.worker = Worker(self.keepers)
        self.scheduler = BackgroundScheduler(
            timezone="UTC", job_defaults={"coalesce": True, "misfire_grace_time": None}
        )
        self.jobs: dict[str, Any] = {}
        self.ready = False
        self.stopping = False
        self.reloading = False  # it is stopping to make way for a daemon with the new config
        self.reload_failed = False
        # Run at shutdown, last first, while the worker still takes rows.
        self.on_stop = ExitStack()
        self.after_sources = self.on_stop.enter_context(ExitStack())

    def start(self) -> None:
        self.worker.start()
        for module in modules_in(jobs):
            self.jobs[module.__name__.rpartition(".")[2]] = module.start(self)
        self.scheduler.start()
        self.ready = True

    def stop(self) -> None:
        if self.stopping:
            return
        self.ready, self.stopping = False, True
        steps: list[Callable[[], object]] = [self.on_stop.close]
        steps += [self.scheduler.shutdown] if self.scheduler.running else []
        steps += [self.worker.stop, *(keeper.save for keeper in self.keepers.values())]
        for step in (*steps, self.sweep, self.database.close):
            try:
                step()
            except FAILURES as error:
                # Every acknowledged row is in the journal already, so a failed checkpoint loses nothing.
                log("error while stopping", logging.ERROR, error)

    def every(self, seconds: float, job: Callable[[], object]) -> None:
        """Run `job` on a scheduler thread, never two at once."""
        self.scheduler.add_job(job, "interval", seconds=seconds)

    def sweep(self) -> bool:
        """On the worker thread: removes what has expired or been erased from the disk, unless a reader holds it."""
        return sweep(self.database, [keeper.monitor for keeper in self.keepers.values()])

    def _load(self) -> dict[str, Keeper]:
        """In one transaction, so that a config that fails for one model changes no other."""
        database, fleet = self.database, self.config.fleet
        try:
            with database.transaction():
                check_files(database)
                return {name: keeper_for(database, name, model, fleet) for name, model in self.config.models.items()}
        except (OSError, sqlite3.OperationalError) as error:
            raise StateError(f"{database.folder}: cannot use the state: {error}") from None
        except (StateError, sqlite3.DatabaseError) as error:
            raise error if str(error).startswith(str(database.folder)) else database.damaged(error) from None
