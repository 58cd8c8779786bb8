"""The real daemon: bulk ingest, late labels, scrapes under load, and life as a small sidecar."""

import asyncio
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.meter import cpu_of, cpu_seconds, peak_megabytes
from benchmarks.workload import make_model, make_rows
from tests.support.daemon import RunningDaemon

REQUEST_ROWS, LABEL_ROWS = 20_000, 100_000
_POST = "POST /v1/models/m/predictions HTTP/1.1\r\nHost: 127.0.0.1\r\n"
_SIDECAR_RATE, _SIDECAR_SECONDS, _SENDERS = 1000, 12, 64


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
        daemon.kill()
        began = time.perf_counter()
        daemon.start()
        yield "its restart after `kill -9`", f"{time.perf_counter() - began:.1f} s", ""
    with running(folder, {"m": make_model() | {"sources": [{"file": "log.jsonl"}]}}) as daemon:
        began = cpu_of(daemon.process.pid)
        path.rename(daemon.folder / path.name)
        while not any(sample.value == rows for sample in daemon.series("fairwatch_rows_total", outcome="accepted")):
            time.sleep(0.5)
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


def scrapes(folder, models):
    names, done = [f"m{index}" for index in range(models)], threading.Event()
    with running(folder, dict.fromkeys(names, make_model())) as daemon:
        for name in names:
            daemon.post(make_rows(6000), model=name)
        bodies = [make_rows(100, first_id=6000 + 100 * turn).write_ndjson() for turn in range(200)]

        def load():
            for body, name in ((body, name) for body in bodies for name in names):
                if not done.wait(0.02):
                    daemon.post(body, model=name)

        sender, waits = threading.Thread(target=load), []
        sender.start()
        for _ in range(120):
            time.sleep(0.2)
            began = time.perf_counter()
            daemon.http.get("/metrics")
            waits.append(1000 * (time.perf_counter() - began))
        done.set()
        sender.join()
        (median, p99), memory = np.quantile(waits, [0.5, 0.99]), peak_megabytes(daemon.process.pid)
        figures = f"{median:.0f} ms at the median, {p99:.0f} at p99, {memory:.0f} MB"
        yield f"a scrape of {models} models under load", figures, "50 ms" if models == 50 else ""


def sidecar(folder):
    for size, target in [(100, "10%"), (1, "25%")]:
        with running(folder, {"m": make_model()}) as daemon:
            daemon.post(make_rows(6000, per_second=_SIDECAR_RATE))
            rows = make_rows(_SIDECAR_RATE * _SIDECAR_SECONDS, first_id=6000, per_second=_SIDECAR_RATE)
            bodies = [part.write_ndjson().encode() for part in rows.iter_slices(size)]
            began = time.perf_counter()
            spent = spent_on(daemon, lambda bodies=bodies: asyncio.run(_paced(daemon.port, bodies)))
            assert daemon.report()["rows"]["accepted"] == 6000 + rows.height
            share, memory = spent / (time.perf_counter() - began), peak_megabytes(daemon.process.pid)
            yield (
                f"a sidecar at 1,000 rows a second, {size} a request",
                f"{share:.0%} of a core, {memory:.0f} MB",
                f"{target}, 200 MB",
            )
    yield "ready after start", f"{daemon.ready_seconds:.1f} s", "2 s"


async def _paced(port, bodies):
    """Evenly spaced requests, from as many kept connections as a model server's threads would hold."""
    began = time.perf_counter() + 0.2

    async def send(first):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for index in range(first, len(bodies), min(_SENDERS, len(bodies) // 10)):
            await asyncio.sleep(began + index * _SIDECAR_SECONDS / len(bodies) - time.perf_counter())
            head = f"{_POST}Content-Length: {len(bodies[index])}\r\n\r\n"
            writer.write(head.encode() + bodies[index])
            await reader.readuntil(b"]}")
        writer.close()

    await asyncio.gather(*map(send, range(min(_SENDERS, len(bodies) // 10))))
