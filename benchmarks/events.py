"""Single-row event pairs a second, into the real daemon held to one core, and how long they stay unstored."""

import argparse
import asyncio
import os
import tempfile
import time
from pathlib import Path

import httpx
import uvloop

from benchmarks.markdown import print_table
from benchmarks.workload import make_model, make_rows
from tests.support.daemon import RunningDaemon
from tests.support.events import encoded, kserve_headers, tensor

WORKERS = 5  # as many as KServe's logger has


def requests(pairs, first_id):
    """Each call's two POSTs: ten `pd` columns, and class probabilities."""
    for row in make_rows(pairs, first_id=first_id).drop("label").iter_rows(named=True):
        call, when, score = row.pop("id"), row.pop("time"), row.pop("score")
        inputs = [tensor(name, [value], None, "BYTES" if name[0] == "c" else "FP64") for name, value in row.items()]
        bodies = {
            "request": {"parameters": {"content_type": "pd"}, "inputs": inputs},
            "response": {"model_name": "m", "outputs": [tensor("predict_proba", [1 - score, score], [1, 2])]},
        }
        for side, body in bodies.items():
            headers = kserve_headers(side, call, when, source="pod", namespace="risk", inferenceservicename="m")
            headers |= {"host": "localhost", "content-type": "application/json", "content-length": len(encoded(body))}
            head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
            yield f"POST /v1/models/m/events HTTP/1.1\r\n{head}\r\n".encode() + encoded(body)


async def send(daemon, posts, rate, keep_alive):
    """Returns the greatest age of an unstored event that was seen."""
    began, queue = time.perf_counter(), enumerate(posts)

    async def worker():
        writer = None
        for number, post in queue:
            if rate and (early := began + number / 2 / rate - time.perf_counter()) > 0.001:
                await asyncio.sleep(early)
            if writer is None:
                reader, writer = await asyncio.open_connection("127.0.0.1", daemon.port)
            writer.write(post)
            assert b'"queued":true' in await reader.readuntil(b"}")
            if not keep_alive:
                writer = writer.close()

    workers, oldest = asyncio.gather(*(worker() for _ in range(WORKERS))), 0
    async with httpx.AsyncClient(trust_env=False, timeout=60) as http:
        while not (await asyncio.wait([workers], timeout=0.1))[0]:
            oldest = max(oldest, (await http.get(f"{daemon.url}/v1/models/m/events")).json()["unstored_seconds"])
    await workers
    return oldest


def results(daemon, pairs):
    def cpu():
        return daemon.series("process_cpu_seconds_total")[0].value

    for run, (rate, keep_alive) in enumerate([(2000, True), (None, True), (None, False)]):
        posts = list(requests(pairs, run * pairs))
        used, began = cpu(), time.perf_counter()
        oldest = uvloop.run(send(daemon, posts, rate, keep_alive))
        daemon.report_with(accepted=(run + 1) * pairs)
        yield [
            f"{rate:,} pairs a second" if rate else "as fast as answered",
            "kept alive" if keep_alive else "new for each event",
            f"{pairs / (time.perf_counter() - began):,.0f}",
            f"{pairs / (cpu() - used):,.0f}",
            f"{oldest:.2f}",
        ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=30_000, help="for each row")
    options = parser.parse_args()
    cores = sorted(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as folder:
        daemon = RunningDaemon(Path(folder), {"models": {"m": make_model()}})
        try:
            os.sched_setaffinity(0, cores[:1])
            daemon.start()
            os.sched_setaffinity(0, cores[1:] or cores)
            print_table(
                ["Offered", "Connections", "Pairs stored a second", "a CPU-second", "Oldest unstored event, s"],
                results(daemon, options.pairs),
            )
        finally:
            daemon.kill()


if __name__ == "__main__":
    main()
