"""The running daemon, as routes, metrics and jobs see it."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from apscheduler.schedulers.background import BackgroundScheduler

from fairwatch.common.plugins import modules_in
from fairwatch.config.root import Config
from fairwatch.daemon import jobs
from fairwatch.daemon.keeper import Keeper
from fairwatch.daemon.worker import Worker
from fairwatch.store.database import Database


class Daemon:
    """Each module in `daemon.jobs` has `start(daemon)`. What that returns is kept in `jobs`, by module name."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.database = Database(config.state_dir, writer=True)
        try:
            self.keepers = {name: Keeper(self.database, name, model) for name, model in config.models.items()}
        except BaseException:
            self.database.close()
            raise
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
        self.on_stop.close()
        if self.scheduler.running:
            self.scheduler.shutdown()
        self.worker.stop()
        for keeper in self.keepers.values():
            if keeper.has_unsaved:
                keeper.checkpoint()
        self.database.close()

    def every(self, seconds: float, job: Callable[[], object]) -> None:
        """Run `job` on a scheduler thread, never two at once."""
        self.scheduler.add_job(job, "interval", seconds=seconds)
