import os
import signal
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from fairwatch import load_config
from fairwatch.daemon.jobs.retraining import Retraining, Status
from fairwatch.retrain.artifact import load_model
from fairwatch.store.database import Database
from fairwatch.store.documents import Documents
from tests.support.daemon import eventually
from tests.support.loans import BLIND, loans
from tests.support.logs import OBSERVED, config_for, make_log, step
from tests.support.programs import missing


def status(running):
    return running.http.get("/v1/models/m/retrain").json()


def patiently(check):
    """For a whole run. Asking often would cost the daemon more than the run does."""
    return eventually(lambda: check() or time.sleep(0.5), 240)


def value(running, name, **labels):
    return next((sample.value for sample in running.series(f"fairwatch_{name}", **labels)), None)


def test_a_run_on_stored_rows_publishes_and_is_shadow_scored(daemon, tmp_path):
    section = {"methods": ["penalised"], "max_loss": 0.1, "shadow": True, "shadow_every": "1h", "nice": 0}
    running, log = daemon(config_for(OBSERVED, features=BLIND, retrain=section)), loans(6000)
    running.post(log[:4000].drop("label"))
    running.post(log[:4000].select("id", "label"), "labels")
    running.post(log[4000:].drop("label"))
    assert [running.http.post("/v1/models/m/retrain").status_code for _ in range(2)] == [202, 409]
    patiently(lambda: value(running, "shadow_rows") or status(running)["failed"])
    assert [run["outcome"] for run in status(running)["runs"]] == ["chosen", "skipped"]
    assert value(running, "retrain_failed") == 0
    assert value(running, "retrain_last_success_timestamp_seconds") > 1.7e9
    chosen = status(running)["runs"][0]["chosen"]
    assert chosen in running.http.get("/models/m/card").text
    assert 'href="../models/m/card"' in running.http.get("/models/m").text
    (folder,) = tmp_path.glob(f"state/retrain/m/versions/*/{chosen}")
    in_a = (log[4000:]["group"] == "a").to_numpy()
    for name, decisions in [
        ("gap", load_model(folder).predict(log[4000:])),
        ("live_gap", log[4000:]["score"].to_numpy() >= 0.5),
    ]:
        gap = abs(decisions[in_a].mean() - decisions[~in_a].mean())
        assert value(running, f"shadow_{name}", metric="demographic_parity") == pytest.approx(gap)


def worker_of(running):
    children = " ".join(path.read_text() for path in Path(f"/proc/{running.process.pid}/task").glob("*/children"))
    commands = {int(pid): Path(f"/proc/{pid}/cmdline").read_text() for pid in children.split()}
    return next((pid for pid, command in commands.items() if "retrain.worker" in command), None)


def test_a_page_starts_a_run_and_a_crash_or_a_missed_run_shows(daemon, tmp_path):
    if not Path("/proc/self").exists():
        missing("finding the worker process needs /proc")
    # At the default niceness, a busy machine would starve the run.
    section = {"schedule": "0 3 29 2 *", "on_page": True, "nice": 1}
    running = daemon(config_for(baseline={"first": "1h"}, retrain=section))
    running.post(make_log(30_000, step(30_000, 15_000, 0.02, 0.35)).drop("label"))
    worker = eventually(lambda: status(running)["state"] == "running" and worker_of(running))
    eventually(lambda: os.getpriority(os.PRIO_PROCESS, worker) >= min(os.nice(0) + 1, 19))
    os.kill(worker, signal.SIGKILL)
    run = eventually(lambda: status(running)["runs"])[0]
    assert (run["trigger"], run["outcome"], run["message"]) == ("page", "crashed", "its process ended with signal 9")
    assert value(running, "retrain_failed") == 1
    running.stop()

    with closing(Database(tmp_path / "state", writer=True)) as database:
        stored = Documents(database, "m", "retrain")
        stored.put("status", stored.get("status") | {"due": 1_700_000_000_000_000, "running": "demand"})
    running.start()
    runs = patiently(lambda: len(found := status(running)["runs"]) == 4 and found)
    assert [run["outcome"] for run in runs] == ["refused", "missed", "interrupted", "crashed"]
    assert runs[0]["trigger"] == "catch_up"
    assert "too few labels" in runs[0]["message"]
    assert value(running, "retrain_runs_total", outcome="missed") == 1
    assert status(running)["next"].endswith("-02-29T03:00:00Z")


def test_the_schedule_starts_one_run_when_its_time_comes():
    config = load_config(config_for(retrain={"schedule": "0 3 29 2 *"}))
    keepers = {"m": SimpleNamespace(report={"alerts": []})}
    job = Retraining(SimpleNamespace(config=config, keepers=keepers, database=Mock(), worker=Mock()))
    job.statuses["m"] = Status(due=1)
    job._look()
    job._look()
    assert (job.statuses["m"].waiting, job.statuses["m"].runs) == ("schedule", [])
