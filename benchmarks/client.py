"""What the Python client costs a model server: one `log()` call, with the real daemon receiving, and the import."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.markdown import print_table
from fairwatch.client import Client
from tests.support.daemon import RunningDaemon
from tests.support.logs import config_for

START_UP = """
from time import perf_counter
began = perf_counter()
from fairwatch import Client
imported = perf_counter()
Client("http://127.0.0.1:9747", "m")
print(imported - began, perf_counter() - began)
"""
BURST = 200


def call_costs(url, features, calls, rate):
    """Each call is timed, so the tail includes waiting for the sender thread. CPU is of both threads."""
    random = np.random.default_rng(0)
    rows = [
        {f"x{index}": value for index, value in enumerate(random.normal(size=features).tolist())} | {"group": group}
        for group in "ab" * (BURST // 2)
    ]
    times, began = [], time.process_time()
    with Client(url, "m", exit_timeout=60) as client:
        for _ in range(calls // BURST):
            for row in rows:
                start = time.perf_counter_ns()
                client.log(row, score=0.7)
                times.append(time.perf_counter_ns() - start)
            time.sleep(BURST / rate)
    figures = [
        *np.quantile(times, [0.5, 0.99]) / 1e3,
        np.mean(times) / 1e3,
        (time.process_time() - began) / len(times) * 1e6,
    ]
    return [features, *(f"{figure:.1f}" for figure in figures), f"{client.sent:,}", sum(client.dropped.values())]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=50_000)
    parser.add_argument("--rate", type=int, default=10_000, help="calls a second, at most")
    parser.add_argument("--imports", type=int, default=15)
    options = parser.parse_args()
    runs = [subprocess.check_output([sys.executable, "-c", START_UP]).split() for _ in range(options.imports)]
    medians = np.median(np.array(runs, float), axis=0)
    print_table(["Import, median ms", "with `Client()`"], [[f"{seconds * 1e3:.0f}" for seconds in medians]])
    with tempfile.TemporaryDirectory() as folder:
        daemon = RunningDaemon(Path(folder), config_for())
        try:
            daemon.start()
            print_table(
                ["Features", "`log()`, median µs", "p99", "mean", "CPU µs a row, with sending", "Sent", "Dropped"],
                (call_costs(daemon.url, features, options.calls, options.rate) for features in (5, 20, 100)),
            )
        finally:
            daemon.kill()


if __name__ == "__main__":
    main()
