"""The other features through the interfaces that users call, on inputs that they were not tuned to."""

import gzip
import io
import time
from functools import partial

import polars as pl
from confluent_kafka import Producer

from benchmarks.meter import cpu_seconds, peak_megabytes
from benchmarks.speed_daemon import REQUEST_ROWS, await_rows, post_all, running, spent_on
from benchmarks.speed_replay import command_cost
from benchmarks.workload import make_model, make_rows
from tests.support.daemon import write_config

# The mock cluster keeps about 5 MB of each partition.
_KAFKA_ROWS_AHEAD = 50_000


def intake(folder, rows):
    """Each row: what the daemon is given, its rows a CPU-second, that against parsing them as JSON, and its peak."""
    usual = make_model()
    cases = [
        ("JSON Lines", {}, usual, _as_json),
        ("gzip", {}, usual, lambda part: gzip.compress(_as_json(part), 1)),
        ("CSV", {}, usual, pl.DataFrame.write_csv),
        ("Parquet", {}, usual, _as_parquet),
        ("one row a second, 30-day window", {"per_second": 1}, usual | {"windows": ["1d", "30d"]}, _as_json),
        ("8 segments", {"groups": 8}, make_model(groups=8), _as_json),
        ("6 attributes, 15 intersections", {"categories": 6}, make_model(observed=5), _as_json),
        ("300 features, 1,000 rows a request", {"numbers": 300}, usual, _as_json),
    ]
    for name, shape, model, encode in cases:
        fewer = 20 if "numbers" in shape else 1
        log = make_rows(rows // fewer, **shape)
        with running(folder, {"m": model}) as daemon:
            yield _intake_row(name, log, daemon, partial(_post, daemon, log, REQUEST_ROWS // fewer, encode))
    log, producer = make_rows(rows), Producer({"test.mock.num.brokers": 1, "log_level": 0})
    [broker] = producer.list_topics().brokers.values()
    source = {"kafka": {"brokers": f"{broker.host}:{broker.port}", "topic": "rows"}}
    with running(folder, {"m": usual | {"sources": [source]}}) as daemon:
        yield _intake_row("Kafka, one row a message", log, daemon, partial(_produce, daemon, producer, log))


def operations(folder, sizes):
    """Each row: an operation, and the seconds that its caller waits, for each number of stored rows."""
    columns = [dict(_operations(folder, rows)) for rows in sizes]
    for name in columns[0]:
        yield name, *(column[name] for column in columns)


def commands(folder, sizes):
    """Each row: a command, and its CPU seconds and peak memory for each size of log."""
    config, logs = write_config(folder, {"models": {"m": make_model()}}), [folder / f"{rows}.jsonl" for rows in sizes]
    for rows, log in zip(sizes, logs, strict=True):
        make_rows(rows).write_ndjson(log)
    command_cost("-m", "fairwatch", "retrain", "-c", config, logs[0], "--out", folder / "candidates")
    candidate = max((folder / "candidates").glob("versions/*/trees"))
    for name, arguments in {
        "init": [],
        "report --format html": ["-c", config],
        "check": ["-c", config],
        "audit": ["-c", config],
        "predict": [candidate],
    }.items():
        exits = (0, 1, 3) if name == "check" else (0,)
        costs = (command_cost("-m", "fairwatch", *name.split(), *arguments, log, exits=exits) for log in logs)
        yield f"`{name}`", *(f"{cpu:.1f} s, {memory:.0f} MB" for cpu, _, memory in costs)


def _operations(folder, rows):
    model = make_model() | {"baseline": {"first": "1m"}, "retrain": {}}
    with running(folder, {"m": model}) as daemon:
        post_all(daemon, rows, min(REQUEST_ROWS, rows))
        daemon.report()
        command, config = partial(command_cost, "-m", "fairwatch"), ["-c", daemon.config_path]
        for name, work in {
            "the report, as JSON": lambda: daemon.http.get("/v1/models/m").raise_for_status(),
            "the model's page": lambda: daemon.http.get("/models/m").raise_for_status(),
            "`snapshots take`": lambda: command("snapshots", "take", *config),
            "`report --stored`": lambda: command("report", "--stored", *config),
            "`backup`": lambda: command("backup", *config, daemon.folder / "backup"),
            "`erase` of one id": lambda: command("erase", *config, "--reason", "timing", "req-000000007"),
            "a reload that adds an attribute": partial(_add_attribute, daemon, model),
            "a restart after `kill -9`": lambda: (daemon.kill(), daemon.start()),
        }.items():
            yield name, f"{_seconds(work):.2f}"
        batch = partial(post_all, daemon, 10 * REQUEST_ROWS)
        alone = _seconds(partial(batch, first=rows))
        daemon.http.post("/v1/models/m/retrain").raise_for_status()
        time.sleep(3)
        beside = _seconds(partial(batch, first=rows + 10 * REQUEST_ROWS))
        assert daemon.series("fairwatch_retrain_running")[0].value
        yield f"{10 * REQUEST_ROWS:,} more rows; the same during a retrain", f"{alone:.2f}; {beside:.2f}"


def _add_attribute(daemon, model):
    daemon.reload({"models": {"m": model | {"attributes": model["attributes"] | {"c2": {"column": "c2"}}}}})
    assert "c2" in daemon.report()["attributes"]


def _intake_row(name, log, daemon, send):
    spent, text = spent_on(daemon, send), _as_json(log)
    assert daemon.report()["rows"]["accepted"] == log.height
    share = cpu_seconds(lambda: pl.read_ndjson(text), 2) / spent
    return name, f"{log.height / spent:,.0f}", f"{share:.2f}", f"{peak_megabytes(daemon.process.pid):.0f}"


def _post(daemon, log, size, encode):
    for part in log.iter_slices(size):
        daemon.post(encode(part)).raise_for_status()


def _produce(daemon, producer, log):
    for start in range(0, log.height, _KAFKA_ROWS_AHEAD):
        lines = _as_json(log.slice(start, _KAFKA_ROWS_AHEAD)).splitlines()
        for index, line in enumerate(lines):
            producer.produce("rows", line, partition=index % 4)
        producer.flush()
        await_rows(daemon, start + len(lines))


def _as_json(part):
    return part.write_ndjson().encode()


def _as_parquet(part):
    part.write_parquet(file := io.BytesIO())
    return file.getvalue()


def _seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began
