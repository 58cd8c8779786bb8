import os
from contextlib import ExitStack, closing

import pytest

from tests.support.forked import ForkedDaemon

# Tests run in parallel, and idle native threads spin.
for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
    os.environ.setdefault(variable, "1")


@pytest.fixture
def daemon(tmp_path):
    """Starts the real daemon on a config, and kills it after the test."""
    with ExitStack() as started:
        yield lambda config: started.enter_context(closing(ForkedDaemon(tmp_path, config))).start()
