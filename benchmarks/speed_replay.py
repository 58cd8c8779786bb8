"""`report` beside bare parsing and an assembled stack of peers, and then on inputs that it was not tuned to."""

import gzip
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import polars as pl
import yaml

import fairwatch
from benchmarks.meter import cpu_seconds, peak_megabytes
from benchmarks.workload import make_model, make_rows

PEERS = Path(".rigs/peers/bin/python")
_QUIET_PEERS = {"DO_NOT_TRACK": "1", "NML_DISABLE_USAGE_LOGGING": "1"}


def report_seconds(log, model, repeats=1, labels=None):
    return cpu_seconds(lambda: fairwatch.report({"models": {"m": model}}, log, labels), repeats)


def command_cost(*arguments, exits=(0,)):
    """CPU seconds, wall seconds and peak megabytes of a whole Python process."""
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    # The child's `ru_maxrss` would include this process's memory, from before it ran its own program.
    peak = 0
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        time.sleep(0.01)
        with suppress(TypeError):  # it has just ended
            peak = peak_megabytes(process.pid)
    _, status, usage = ended
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode in exits, arguments
    return usage.ru_utime + usage.ru_stime, time.perf_counter() - began, peak


def headline(folder, rows):
    path = folder / "log.jsonl"
    make_rows(rows).write_ndjson(path)
    parsing, ours = cpu_seconds(lambda: pl.read_ndjson(path), 3), report_seconds(path, make_model(), 3)
    yield "bare parsing, with polars", f"{rows / parsing:,.0f} rows a CPU-second", ""
    yield "`report`, against bare parsing", f"{parsing / ours:.2f}", "0.5; the goal is 0.67"
    if PEERS.exists():
        command = [PEERS, "benchmarks/nannyml_stack.py", path]
        theirs = float(subprocess.check_output(command, env=os.environ | _QUIET_PEERS))
        yield "`report`, against polars, scikit-learn and NannyML", f"{theirs / ours:.1f} x", "2 x"
    (folder / "config.yaml").write_text(yaml.safe_dump({"models": {"m": make_model()}}))
    whole = command_cost("-m", "fairwatch", "report", "-c", folder / "config.yaml", path)[0]
    bare = command_cost("-c", f"import polars; polars.read_ndjson({str(path)!r})")[0]
    yield "the same as whole commands, start-up included", f"{bare / whole:.2f}", ""
    yield "`--help`", f"{min(command_cost('-m', 'fairwatch', '--help')[1] for _ in range(5)):.2f} s", "0.3 s"


def breadth(folder, rows):
    """Each row: the input, fairwatch's rows a CPU-second, and that as a share of bare parsing of the same file."""
    usual, sampled = make_model(), {"column": "known", "sample": "random", "infer": {"numeric": ["x0", "x1", "x2"]}}
    cases = [
        ("JSON Lines", {}, usual, None),
        ("one row a second", {"per_second": 1}, usual, None),
        ("one row a minute, 30-day window", {"per_second": 1 / 60}, usual | {"windows": ["1d", "30d"]}, None),
        ("8 segments", {"groups": 8}, make_model(groups=8), None),
        ("6 attributes, 15 intersections", {"categories": 6}, make_model(observed=5), None),
        ("300 features", {"numbers": 300}, usual, lambda log: log[: rows // 20]),
        ("shuffled", {}, usual, lambda log: log.sample(fraction=1, shuffle=True, seed=0)),
        ("a 2% sample", {}, usual | {"attributes": {"a": sampled}}, _with_sample),
    ]
    path = folder / "case"
    for name, shape, model, change in cases:
        log = make_rows(rows // 20 if "numbers" in shape else rows, **shape)
        log = change(log) if change else log
        log.write_ndjson(path)
        yield _compared(name, log.height, report_seconds(path, model), lambda: pl.read_ndjson(path))
    log = make_rows(rows)
    log.drop("label").write_ndjson(path)
    log.select("id", "label").write_ndjson(folder / "labels")
    spent = report_seconds(path, usual, labels=folder / "labels")
    yield _compared(
        "labels in their own file", rows, spent, lambda: [pl.read_ndjson(path), pl.read_ndjson(folder / "labels")]
    )
    path.write_bytes(gzip.compress(log.write_ndjson().encode(), 1))
    yield _compared("gzip", rows, report_seconds(path, usual), lambda: pl.read_ndjson(path))
    for name, write, read in [("CSV", log.write_csv, pl.read_csv), ("Parquet", log.write_parquet, pl.read_parquet)]:
        write(path)
        yield _compared(name, rows, report_seconds(path, usual), lambda read=read: read(path))
    for name, frame in [
        ("a polars frame", log),
        ("a pandas frame", log.to_pandas()),
        ("a frame of 1,000 rows", log[:1000]),
    ]:
        yield name, f"{len(frame) / report_seconds(frame, usual):,.0f}", ""


def scaling(folder, rows):
    (folder / "config.yaml").write_text(yaml.safe_dump({"models": {"m": make_model()}}))
    for count in (1000, rows, 10 * rows):
        with (folder / "log.jsonl").open("wb") as file:
            for first in range(0, count, rows):
                make_rows(min(rows, count), first_id=first).write_ndjson(file)
        cpu, _, memory = command_cost("-m", "fairwatch", "report", "-c", folder / "config.yaml", folder / "log.jsonl")
        yield f"{count:,}", f"{cpu:.1f}", f"{memory:.0f}"


def _with_sample(log):
    return log.with_columns(known=pl.when(pl.int_range(pl.len()) % 50 == 0).then(pl.col("x0") + pl.col("x4") > 0))


def _compared(name, rows, spent, parse):
    return name, f"{rows / spent:,.0f}", f"{cpu_seconds(parse) / spent:.2f}"
