"""The real daemon, forked from a process that has done its imports, so that it restarts in a tenth of the time."""

import multiprocessing
import os
import sys

from tests.support.daemon import RunningDaemon

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["fairwatch.cli.main", "fairwatch.server.serve", "httpx", __name__])


class _Process(_FORKS.Process):
    def poll(self):
        return self.exitcode

    def wait(self, seconds=None):
        self.join(seconds)
        return self.exitcode


def _run(config_path, log_path, environment):
    from fairwatch.cli.main import main

    # A fork would keep the environment of whichever test came first.
    os.environ.clear()
    os.environ.update(environment)
    with log_path.open("a") as log:
        os.dup2(log.fileno(), 2)
    sys.argv = ["fairwatch", "run", "-c", str(config_path)]
    main()


class ForkedDaemon(RunningDaemon):
    def launch(self):
        self.process = _Process(target=_run, args=(self.config_path, self.log_path, dict(os.environ)))
        self.process.start()
