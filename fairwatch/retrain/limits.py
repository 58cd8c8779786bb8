"""Keeps a retrain from hurting its neighbours: one thread, and limits on time and memory."""

import os
import resource
import sys
import threading
import time
from collections.abc import Callable

from fairwatch.common.times import SECOND, format_duration
from fairwatch.config.retrain import Retrain

_LOOK_SECONDS = 0.05


def confine(settings: Retrain, tell: Callable[[str, str], object], parent: int | None = None) -> None:
    """Call first, in a process of its own. At a limit, `tell` hears the outcome and why, and the process exits 2.

    The process also ends when `parent` does.
    """
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"):
        os.environ.setdefault(variable, "1")
    deadline = time.monotonic() + settings.timeout / SECOND
    # The peak may be inherited from the process that started this one.
    most = max(settings.memory_mb, _peak_mb())

    def watch() -> None:
        while parent in (None, os.getppid()):
            if time.monotonic() > deadline:
                tell("timed_out", timed_out(settings))
                break
            if _peak_mb() > most:
                tell("out_of_memory", f"it needed more than `retrain.memory_mb` ({settings.memory_mb}); see `max_rows`")
                break
            time.sleep(_LOOK_SECONDS)
        os._exit(2)

    threading.Thread(target=watch, daemon=True).start()


def timed_out(settings: Retrain) -> str:
    return f"it took longer than `retrain.timeout` ({format_duration(settings.timeout)})"


def _peak_mb() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
