"""Periodic checkpoints, which also expire old rows, and removal of the files that nothing names any more."""

from typing import TYPE_CHECKING

from fairwatch.store.checkpoints import remove_unused_files

if TYPE_CHECKING:
    from fairwatch.daemon.daemon import Daemon

_INTERVAL_SECONDS = 60


def start(daemon: "Daemon") -> None:
    def upkeep() -> None:
        # One call for each model, so that ingest goes on between them.
        for keeper in list(daemon.keepers.values()):
            if keeper.has_unsaved and not daemon.stopping:
                daemon.worker.call(keeper.checkpoint).result()
        daemon.worker.call(
            lambda: remove_unused_files(daemon.database, [keeper.monitor for keeper in daemon.keepers.values()])
        ).result()

    daemon.every(_INTERVAL_SECONDS, upkeep)
