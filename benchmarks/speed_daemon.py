"""The real daemon: bulk ingest, and late labels."""

import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.meter import cpu_of, cpu_seconds, peak_megabytes
from benchmarks.workload import make_model, make_rows
from tests.support.daemon import RunningDaemon

REQUEST_ROWS, LABEL_ROWS = 20_000, 100_000


@contextmanager
def running(folder, models):
    with tempfile.TemporaryDirectory(dir=folder) as own:
        daemon = RunningDaemon(Path(own), {"models": models})
        began = time.perf_counter()
        daemon.start()
        daemon.ready_seconds = time.perf_counter() - began
        try:
            yield daemon
        finally:
            daemon.kill()


def spent_on(daemon, work):
    began = cpu_of(daemon.process.pid)
    work()
    daemon.report(next(iter(daemon.http.get("/v1/models").json()["models"])))
    return cpu_of(daemon.process.pid) - began


def post_all(daemon, rows, size=REQUEST_ROWS, first=0, change=lambda frame: frame):
    for start in range(first, first + rows, size):
        daemon.post(change(make_rows(size, first_id=start))).raise_for_status()


def await_rows(daemon, rows):
    """By the metrics, since asking for the report would make the daemon compute one."""
    while not any(sample.value == rows for sample in daemon.series("fairwatch_rows_total", outcome="accepted")):
        time.sleep(0.5)


def bulk(folder, rows):
    path = folder / "log.jsonl"
    make_rows(rows).write_ndjson(path)
    parsing = cpu_seconds(lambda: pl.read_ndjson(path), 3)
    with running(folder, {"m": make_model()}) as daemon:
        spent = spent_on(daemon, lambda: post_all(daemon, rows))
        memory = peak_megabytes(daemon.process.pid)
        yield (
            "the daemon, 20,000-row requests, against bare parsing",
            f"{parsing / spent:.2f}, {memory:.0f} MB",
            "0.25, 350 MB",
        )
    with running(folder, {"m": make_model() | {"sources": [{"file": "log.jsonl"}]}}) as daemon:
        began = cpu_of(daemon.process.pid)
        path.rename(daemon.folder / path.name)
        await_rows(daemon, rows)
        spent, memory = cpu_of(daemon.process.pid) - began, peak_megabytes(daemon.process.pid)
        yield "the daemon, a tailed file", f"{parsing / spent:.2f}, {memory:.0f} MB", "0.25, 350 MB"


def late_labels(folder, stored):
    with running(folder, {"m": make_model()}) as daemon:
        per_prediction = (
            spent_on(daemon, lambda: post_all(daemon, stored, change=lambda rows: rows.drop("label"))) / stored
        )
        random = np.random.default_rng(0)
        ids = random.choice(stored, min(10 * LABEL_ROWS, stored), replace=False)
        labels = pl.DataFrame({"id": "req-" + pl.Series(ids).cast(pl.String).str.zfill(9), "label": ids % 2})
        spent = spent_on(daemon, lambda: [daemon.post(part, "labels") for part in labels.iter_slices(LABEL_ROWS)])
        assert daemon.report()["rows"]["labelled"] == len(ids)
        name = f"late labels in random order, on {stored:,} predictions, against the prediction rate"
        yield name, f"{per_prediction * len(ids) / spent:.2f}, {peak_megabytes(daemon.process.pid):.0f} MB", "0.5"
