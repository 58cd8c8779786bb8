"""Sends the daemon months of traffic with late labels, and prints its memory and disk along the way.

Retention is shortened to a tenth of the run for rows and a fifth for joins, so that both level off early.
"""

import argparse
import tempfile
import time
from collections import deque
from contextlib import closing
from pathlib import Path

from benchmarks.markdown import print_table
from benchmarks.workload import make_model, make_rows
from tests.support.daemon import RunningDaemon
from tests.support.logs import config_for

_REQUEST_ROWS, _LABEL_LAG_REQUESTS, _LOOKS = 20_000, 2, 10


def soak(daemon, rows, days):
    requests, unlabelled = rows // _REQUEST_ROWS, deque()
    for done in range(1, requests + 1):
        frame = make_rows(_REQUEST_ROWS, per_second=rows / days / 86_400, first_id=(done - 1) * _REQUEST_ROWS)
        daemon.post(frame.drop("label")).raise_for_status()
        unlabelled.append(frame.select("id", "label"))
        if len(unlabelled) > _LABEL_LAG_REQUESTS:
            daemon.post(unlabelled.popleft(), "labels").raise_for_status()
        if done * _LOOKS // requests > (done - 1) * _LOOKS // requests:
            counted, memory = daemon.report()["rows"], daemon.memory()
            # Files that have expired go at the next sweep.
            time.sleep(6)
            files = [path.stat().st_size for path in (daemon.folder / "state").rglob("*") if path.is_file()]
            sizes = (memory["RssAnon"], memory["VmHWM"], sum(files) >> 20, len(files))
            yield f"{counted['accepted']:,}", f"{counted['labelled']:,}", round(days * done / requests), *sizes


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=50_000_000)
    parser.add_argument("--days", type=int, default=200)
    options = parser.parse_args()
    retention = {"rows": f"{options.days / 10}d", "joins": f"{options.days / 5}d"}
    model = make_model() | {"baseline": {"first": "7d"}, "retention": retention}
    headers = ["Rows", "Labelled", "Day", "Memory, MB", "Peak with mapped files, MB", "Disk, MB", "Files"]
    with tempfile.TemporaryDirectory() as folder, closing(RunningDaemon(Path(folder), config_for(**model))) as daemon:
        print_table(headers, soak(daemon.start(), options.rows, options.days))


if __name__ == "__main__":
    main()
