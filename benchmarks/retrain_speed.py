"""Time and peak memory of a default `fairwatch retrain`, on Adult and on a large log. Run it on an idle machine."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.markdown import print_table
from benchmarks.scored import ADULT_PROXIES, as_training_rows, timed
from fairwatch.demo.adult import IncomeModel, load_adult


def write_log(path, rows):
    """Adult's people, drawn again where there are too few."""
    people = load_adult()
    people = as_training_rows(people.with_columns(score=IncomeModel.train().score(people)))
    people = people.sample(rows, with_replacement=rows > people.height, shuffle=True, seed=0)
    timed(people).with_columns(id=np.arange(rows)).write_ndjson(path)


def measure(rows):
    with tempfile.TemporaryDirectory() as name:
        log, config, out = (Path(name) / part for part in ("log.jsonl", "config.yaml", "out"))
        # In a process of its own, since a child's peak memory starts from its parent's.
        subprocess.run([sys.executable, "-m", __spec__.name, "--write", log, str(rows)], check=True)
        config.write_text(json.dumps({"models": {"m": {"attributes": {"segment": {"infer": ADULT_PROXIES}}}}}))
        began = time.monotonic()
        command = [sys.executable, "-m", "fairwatch", "retrain", "-c", config, log, "--out", out]
        _, _, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
        seconds, candidates = time.monotonic() - began, len(json.loads((out / "result.json").read_text())["candidates"])
    return f"{rows:,}", candidates, f"{seconds:.1f}", f"{usage.ru_utime + usage.ru_stime:.1f}", usage.ru_maxrss >> 10


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="*", default=[48_842, 1_000_000])
    parser.add_argument("--write", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.write:
        write_log(options.write, options.rows[0])
    else:
        print_table(["Rows", "Candidates", "Seconds", "CPU-seconds", "Peak MB"], map(measure, options.rows))
