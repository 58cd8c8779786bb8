import os

import pytest

from tests.support.daemon import RunningDaemon

# Tests run in parallel, and idle native threads spin.
for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
    os.environ.setdefault(variable, "1")


@pytest.fixture
def daemon(tmp_path):
    """Starts the real daemon on a config, and kills it after the test."""
    started = []

    def start(config):
        started.append(RunningDaemon(tmp_path, config))
        return started[-1].start()

    yield start
    for running in started:
        running.kill()
        running.http.close()
