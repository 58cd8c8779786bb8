"""What small requests cost the daemon, and how long a scrape of many busy models takes."""

import argparse
import asyncio
import os
import tempfile
import time
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

import numpy as np

from benchmarks.markdown import print_table
from benchmarks.workload import make_model, make_rows
from tests.support.daemon import RunningDaemon

_RATE, _WARM_ROWS = 1000, 10_000


@contextmanager
def warm_daemon(names):
    with tempfile.TemporaryDirectory() as folder:
        daemon = RunningDaemon(Path(folder), {"models": {name: make_model() for name in names}})
        try:
            daemon.start()
            for name in names:
                daemon.post(make_rows(_WARM_ROWS, per_second=_RATE), model=name).raise_for_status()
                daemon.report(name)
            yield daemon
        finally:
            daemon.close()


def cpu_seconds(daemon):
    fields = Path(f"/proc/{daemon.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


async def send(daemon, names, size, senders, seconds, paced=True):
    """Raw HTTP, since a client library would need more processor than the daemon. Returns each request's time."""
    lines = make_rows(int(_RATE * seconds), per_second=_RATE, first_id=_WARM_ROWS).write_ndjson().encode().splitlines()
    due, took, began = zip(range(0, len(lines), size), cycle(names)), [], time.monotonic()

    async def sender():
        reader, writer = await asyncio.open_connection("127.0.0.1", daemon.port)
        for at, name in due:
            await asyncio.sleep((began + at / _RATE - time.monotonic()) * paced)
            body, sent = b"\n".join(lines[at : at + size]), time.monotonic()
            head = f"POST /v1/models/{name}/predictions HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}"
            writer.write(head.encode() + b"\r\n\r\n" + body)
            if b" 200 " not in (reply := await reader.readuntil(b"]}"))[:15]:
                raise RuntimeError(reply)
            took.append(time.monotonic() - sent)
        writer.close()

    await asyncio.gather(*(sender() for _ in range(senders)))
    return took


def cost(size, senders, seconds, paced=True):
    with warm_daemon(["m"]) as daemon:
        before = cpu_seconds(daemon)
        took = asyncio.run(send(daemon, ["m"], size, senders, seconds, paced))
        share = f"{(cpu_seconds(daemon) - before) / seconds:.0%}"
        return size, senders, share, f"{1000 * np.median(took):.1f}", daemon.memory()["VmHWM"]


async def scrapes(models, seconds):
    names = [f"m{index}" for index in range(models)]
    with warm_daemon(names) as daemon:
        series, took = daemon.http.get("/metrics").text.count("\nfairwatch_"), []
        load = asyncio.create_task(send(daemon, names, 100, 4, seconds))
        while not (await asyncio.wait([load], timeout=0.25))[0]:
            took.append((await asyncio.to_thread(daemon.http.get, "/metrics")).elapsed.total_seconds())
        await load
        return models, f"{series:,}", *(f"{1000 * np.quantile(took, level):.0f}" for level in (0.5, 0.99))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--models", type=int, default=50)
    options = parser.parse_args()
    cases = [(100, 4, options.seconds), (1, 100, options.seconds), (1, 1, options.seconds / 20, False)]
    headers = ["Rows a request", "Senders", "Of a core, at 1,000 rows a second", "Median reply, ms", "Peak, MB"]
    print_table(headers, (cost(*case) for case in cases))
    print_table(
        ["Models", "Series", "Median scrape, ms", "p99, ms"], [asyncio.run(scrapes(options.models, options.seconds))]
    )


if __name__ == "__main__":
    main()
