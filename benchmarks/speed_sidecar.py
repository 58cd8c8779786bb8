"""The real daemon under many small requests: as a sidecar, and scraped while it watches many models."""

import asyncio
import time
from itertools import cycle

import numpy as np

from benchmarks.meter import peak_megabytes
from benchmarks.speed_daemon import running, spent_on
from benchmarks.workload import make_model, make_rows

_WARM_ROWS, _SIDECAR_RATE, _SCRAPED_RATE, _SCRAPE_SECONDS = 6000, 1000, 5000, 0.2


def sidecar(folder, seconds):
    """Each sender waits for its reply, so the fewer there are, the more often rows must be committed."""
    for size, senders, labelled, target in [(100, 4, 0, "10%"), (1, 64, 0, "25%"), (1, 8, 0, ""), (1, 64, 10, "")]:
        with running(folder, {"m": make_model()}) as daemon:
            posts = _warmed(daemon, ["m"], size, _SIDECAR_RATE, seconds)
            rows, posts = _WARM_ROWS + size * len(posts), _with_labels(posts, labelled) if labelled else posts
            began, took = time.perf_counter(), []
            spent = spent_on(daemon, lambda: took.extend(asyncio.run(_send(daemon, posts, senders, seconds))))  # noqa: B023
            share, memory = spent / (time.perf_counter() - began), peak_megabytes(daemon.process.pid)
            assert daemon.report()["rows"]["accepted"] == rows
            yield (
                f"a sidecar at 1,000 rows a second, {size} a request from {senders} senders"
                + f", and a label for one in {labelled}" * bool(labelled),
                f"{share:.0%} of a core, {memory:.0f} MB, replies in {1000 * np.median(took):.0f} ms",
                target and f"{target}, 200 MB",
            )
    yield "ready after start", f"{daemon.ready_seconds:.1f} s", "2 s"


def single_rows(folder):
    """Each sender waits for its reply before it sends the next row."""
    for senders in (1, 8, 64):
        with running(folder, {"m": make_model()}) as daemon:
            posts = _warmed(daemon, ["m"], 1, _SIDECAR_RATE, 2 * senders**0.5)
            began = time.perf_counter()
            asyncio.run(_send(daemon, posts, senders, 0))
            rate = len(posts) / (time.perf_counter() - began)
            yield f"single rows as fast as {senders} senders get their replies", f"{rate:,.0f} a second", ""


def scrapes(folder, models, seconds):
    names = [f"m{index}" for index in range(models)]

    async def scrape_while(load):
        waits, sending = [], asyncio.ensure_future(load)
        while not (await asyncio.wait([sending], timeout=_SCRAPE_SECONDS))[0]:
            waits.append((await asyncio.to_thread(daemon.http.get, "/metrics")).elapsed.total_seconds())
        await sending
        return waits

    with running(folder, dict.fromkeys(names, make_model())) as daemon:
        posts = _warmed(daemon, names, 100, _SCRAPED_RATE, seconds)
        waits = asyncio.run(scrape_while(_send(daemon, posts, 4, seconds)))
        (median, p99), memory = 1000 * np.quantile(waits, [0.5, 0.99]), peak_megabytes(daemon.process.pid)
        series = daemon.http.get("/metrics").text.count("\nfairwatch_")
        yield (
            f"a scrape of {models} models, {series:,} series, while {_SCRAPED_RATE:,} rows a second come",
            f"{median:.0f} ms at the median, {p99:.0f} at p99, {memory:.0f} MB",
            "50 ms at p99" if models == 50 else "",
        )


def _warmed(daemon, names, size, rate, seconds):
    """Gives each model its first fit, and returns the requests that follow, to each model in turn."""
    own_rate = rate / len(names)
    for name in names:
        daemon.post(make_rows(_WARM_ROWS, per_second=own_rate), model=name).raise_for_status()
    parts = make_rows(int(own_rate * seconds), first_id=_WARM_ROWS, per_second=own_rate).iter_slices(size)
    bodies = (body for part in parts for body in [part.write_ndjson().encode()] * len(names))
    return [_request(name, "predictions", body) for body, name in zip(bodies, cycle(names))]


def _with_labels(posts, every):
    mixed = []
    for index, post in enumerate(posts):
        mixed.append(post)
        if not index % every:
            mixed.append(_request("m", "labels", b'{"id":"req-%09d","label":%d}' % (index, index // every % 2)))
    return mixed


def _request(model, kind, body):
    head = f"POST /v1/models/{model}/{kind} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {len(body)}\r\n\r\n"
    return head.encode() + body


async def _send(daemon, posts, senders, seconds):
    """Evenly spaced, as raw HTTP, since a client library would cost more than the daemon. Returns each one's time."""
    began, due, took = time.perf_counter(), enumerate(posts), []

    async def sender():
        reader, writer = await asyncio.open_connection("127.0.0.1", daemon.port)
        for index, post in due:
            await asyncio.sleep(began + index * seconds / len(posts) - time.perf_counter())
            sent = time.perf_counter()
            writer.write(post)
            assert (await reader.readuntil(b"]}")).startswith(b"HTTP/1.1 200")
            took.append(time.perf_counter() - sent)
        writer.close()

    await asyncio.gather(*(sender() for _ in range(senders)))
    return took
