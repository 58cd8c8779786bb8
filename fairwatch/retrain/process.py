"""Runs `retrain.worker` and sees it end, whatever it does. The daemon imports this, so it stays light."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import orjson

from fairwatch.common.times import SECOND
from fairwatch.config.model import Model
from fairwatch.retrain.limits import timed_out

# The worker keeps its own time. This is for one that is too stuck to.
_GRACE_SECONDS = 10


def run_worker(task: str, state_dir: Path, name: str, model: Model, stop: threading.Event) -> dict[str, Any] | None:
    """Its reply, with an `outcome` and a `message`; None if `stop` was set first."""
    settings = model.retraining
    order = {"task": task, "state_dir": str(state_dir), "name": name, "parent": os.getpid()}
    sent = orjson.dumps(order | {"model": model.model_dump(mode="json", exclude_unset=True)})
    deadline = time.monotonic() + settings.timeout / SECOND + _GRACE_SECONDS
    # A file, as a hook that outlives the worker would hold a pipe open.
    with tempfile.TemporaryFile() as replies, tempfile.TemporaryFile() as orders:
        orders.write(sent)
        orders.seek(0)
        command = [sys.executable, "-P", "-m", "fairwatch.retrain.worker"]
        process = subprocess.Popen(
            command, stdin=orders, stdout=replies, stderr=subprocess.DEVNULL, start_new_session=True
        )
        while process.poll() is None and time.monotonic() < deadline and not stop.wait(0.1):
            pass
        ended = process.poll() is not None
        if process.returncode != 0:
            # Its whole group, so that a hook goes too.
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        if not ended:
            return None if stop.is_set() else {"outcome": "timed_out", "message": timed_out(settings)}
        replies.seek(0)
        lines = [line for line in replies if line.startswith(b'{"outcome"') and line.endswith(b"\n")]
    if lines:
        return dict(orjson.loads(lines[0]))
    code = process.returncode
    return {
        "outcome": "crashed",
        "message": f"its process ended with {f'signal {-code}' if code < 0 else f'code {code}'}",
    }
