"""Goes ten times past each of the daemon's limits, with its memory capped, and checks that it then still takes rows.

The cap is a watchdog that kills the daemon, as a container's would. Each case gets a new daemon.
"""

import argparse
import asyncio
import gzip
import io
import json
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import httpx
import polars as pl

from benchmarks.markdown import print_table
from benchmarks.workload import make_rows
from fairwatch.daemon.worker import MAX_QUEUED_BYTES
from fairwatch.decode.limits import MAX_COLUMNS, MAX_EXPANDED_BYTES, MAX_LINE_BYTES, MAX_NESTING
from fairwatch.server.requests import MAX_BODY_BYTES
from tests.support.forked import ForkedDaemon
from tests.support.logs import config_for

_MEGABYTE, _WAITING = 1 << 20, 200_000
_ATTRIBUTES = {name: {"column": name, "max_groups": 200} for name in ("c0", "c1")}
_MODEL = {"retention": {"waiting_labels": _WAITING, "disk": "10MB"}, "sources": [{"file": "*.jsonl"}]}


def answer(reply):
    body = reply.json()
    return f"{reply.status_code}: {body.get('error') or [problem['reason'] for problem in body['problems']]}"


def body(daemon):
    return answer(daemon.post(b" " * _MEGABYTE for _ in range(10 * MAX_BODY_BYTES // _MEGABYTE)))


def expanded_gzip(daemon):
    return answer(daemon.post(gzip.compress(b" " * _MEGABYTE) * (10 * MAX_EXPANDED_BYTES // _MEGABYTE)))


def expanded_parquet(daemon):
    file, rows = io.BytesIO(), 10 * MAX_EXPANDED_BYTES // 10_000
    pl.select(score=pl.repeat(0.5, rows), note=pl.repeat("x" * 10_000, rows)).write_parquet(file)
    return answer(daemon.post(file.getvalue()))


def line_in_a_file(daemon):
    (daemon.folder / "long.tmp").write_text('{"score": 1}\n{"a": "' + "x" * 10 * MAX_LINE_BYTES + '"}\n{"score": 0}\n')
    (daemon.folder / "long.tmp").rename(daemon.folder / "long.jsonl")
    return f"2 rows around it kept; {[item['reason'] for item in daemon.report_with(accepted=2)['problems']]}"


def nesting(daemon):
    return answer(
        daemon.post('{"score": 0.5, "a": ' + '{"a": ' * 10 * MAX_NESTING + "1" + "}" * (10 * MAX_NESTING + 1))
    )


def columns(daemon):
    return answer(daemon.post(json.dumps({"score": 0.5} | {f"f{index}": 1 for index in range(10 * MAX_COLUMNS)})))


def categories_and_series(daemon):
    groups = {name: (pl.int_range(pl.len()) * step // 7 % 2000).cast(str) for name, step in (("c0", 7), ("c1", 11))}
    daemon.post(make_rows(200_000).with_columns(**groups)).raise_for_status()
    notices, series = (
        daemon.report_with(accepted=200_000)["notices"],
        daemon.http.get("/metrics").text.count("\nfairwatch_"),
    )
    return f"{series:,} series; {notices[0].partition('.')[0]}"


def waiting_labels(daemon):
    for first in range(0, 10 * _WAITING, _WAITING):
        reply = daemon.post(pl.select(id=pl.int_range(first, first + _WAITING), label=1).write_csv(), "labels")
    return f"{daemon.report()['labels']['waiting']:,} wait; {answer(reply)}"


def disk_budget(daemon):
    for first in range(0, 800_000, 50_000):
        daemon.post(make_rows(50_000, first_id=first)).raise_for_status()
    daemon.stop()
    size = sum(path.stat().st_size for path in (daemon.folder / "state/files").iterdir())
    return f"{size / 1e6:.0f} MB of 10; {daemon.start().report()['notices'][-1].partition(',')[0]}"


def queue(daemon):
    rows = make_rows(80_000).drop("id").write_ndjson().encode()

    async def parts():
        for at in range(0, len(rows), _MEGABYTE // 4):
            yield rows[at : at + _MEGABYTE // 4]

    async def flood():
        async with httpx.AsyncClient(base_url=daemon.url, timeout=600, trust_env=False) as client:
            senders = range(10 * MAX_QUEUED_BYTES // len(rows))
            return await asyncio.gather(*(client.post("/v1/models/m/predictions", content=parts()) for _ in senders))

    statuses = Counter(reply.status_code for reply in asyncio.run(flood()))
    return f"{dict(statuses)}; {daemon.report()['rows']['accepted'] / 80_000:g} bodies counted"


CASES = [
    *(body, expanded_gzip, expanded_parquet, line_in_a_file, nesting, columns),
    *(categories_and_series, waiting_labels, disk_budget, queue),
]


def run(case, cap):
    with tempfile.TemporaryDirectory() as folder:
        daemon, done, peak = ForkedDaemon(Path(folder), config_for(_ATTRIBUTES, **_MODEL)).start(), False, 0

        def watch():
            nonlocal peak
            while not done:
                with suppress(OSError, KeyError, ValueError):
                    if (peak := max(peak, daemon.memory()["VmHWM"])) > cap:
                        daemon.process.kill()
                time.sleep(0.02)

        threading.Thread(target=watch, daemon=True).start()
        try:
            outcome = case(daemon)
            well = daemon.post(make_rows(10).drop("id")).json()["accepted"] == 10
        except httpx.TransportError:
            outcome, well = "killed", False
        finally:
            done = True
            daemon.close()
    return case.__name__.replace("_", " "), outcome, peak, "yes" if well else "NO"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cap", type=int, default=1024, help="in MB")
    parser.add_argument("cases", nargs="*", help="default: all")
    options = parser.parse_args()
    chosen = [case for case in CASES if case.__name__ in (options.cases or [case.__name__])]
    print_table(["Limit", "Outcome", "Peak, MB", "Takes rows after"], (run(case, options.cap) for case in chosen))


if __name__ == "__main__":
    main()
