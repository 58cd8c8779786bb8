"""The daemon in this process, without its server or jobs: quick to start, and open to faults."""

from contextlib import contextmanager

from fairwatch.config.load import load_config
from fairwatch.daemon.daemon import Daemon
from fairwatch.daemon.submissions import Submission


class Kept:
    def __init__(self, folder, config):
        self.daemon = Daemon(load_config(config | {"state_dir": folder}))
        self.keeper = next(iter(self.daemon.keepers.values()))
        self.daemon.worker.start()

    def submit(self, rows, kind="predictions"):
        body = rows if isinstance(rows, bytes) else rows.write_ndjson().encode()
        return self.daemon.worker.submit(Submission(self.keeper.journal.model, kind, body))

    def post(self, rows, kind="predictions"):
        return self.submit(rows, kind).result()

    def call(self, function):
        return self.daemon.worker.call(function).result()

    def report(self):
        self.call(self.keeper.refresh)
        return self.keeper.report

    def stored_rows(self):
        return self.call(lambda: sum(frame.height for _, frame in self.keeper.journal.frames("predictions")))


@contextmanager
def kept(folder, config, crash=False):
    """With `crash`, it ends without a checkpoint."""
    running = Kept(folder, config)
    try:
        yield running
    finally:
        if crash:
            running.daemon.worker.stop()
            running.daemon.database.close()
        else:
            running.daemon.stop()
