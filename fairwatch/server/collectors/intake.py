"""What came in, and the daemon's own health."""

from collections import Counter
from collections.abc import Iterator

from prometheus_client import PROCESS_COLLECTOR
from prometheus_client.core import Metric

from fairwatch.common.times import SECOND, parse_instant
from fairwatch.daemon.daemon import Daemon
from fairwatch.server.series import family, reports


def collect(daemon: Daemon) -> Iterator[Metric]:
    models = list(reports(daemon))
    yield family(
        "rows_total",
        "Predictions by outcome. Those that are labelled are also counted as accepted.",
        (
            ({"model": model, "outcome": outcome}, rows)
            for model, report in models
            for outcome, rows in report["rows"].items()
        ),
    )
    yield family(
        "labels_total",
        "Rows of labels or attributes sent by id. Overdue ones, later than labels.mature_after, are also accepted.",
        (
            ({"model": model, "outcome": outcome}, report["labels"][outcome])
            for model, report in models
            for outcome in ("accepted", "rejected", "overdue")
        ),
    )
    waiting = (({"model": model}, report["labels"]["waiting"]) for model, report in models)
    yield family("labels_waiting", "Labels whose prediction has not come.", waiting)
    problems: Counter[tuple[str, ...]] = Counter()
    for model, report in models:
        for problem in report["problems"]:
            problems[model, problem["kind"], problem["reason"], "rejected" if problem["rejected"] else "kept"] += (
                problem["rows"]
            )
    yield family(
        "problem_rows_total",
        "Rows with a fault, by reason, and whether they were rejected or kept without the faulty value.",
        ((dict(zip(("model", "kind", "reason", "outcome"), key, strict=True)), rows) for key, rows in problems.items()),
    )
    notices = (({"model": model}, len(report["notices"])) for model, report in models)
    yield family("notices", "Things about the model's data or config that an operator should read.", notices)
    yield family(
        "last_arrival_timestamp_seconds",
        "When rows last came.",
        (
            ({"model": model, "kind": kind}, arrival / SECOND)
            for model, keeper in list(daemon.keepers.items())
            for kind, arrival in keeper.last_arrival.items()
        ),
    )
    yield family(
        "event_timestamp_seconds",
        "The event time that the model has reached.",
        (({"model": model}, report["as_of"] and parse_instant(report["as_of"]) / SECOND) for model, report in models),
    )
    tails = [({"model": tail.model, "kind": tail.kind}, tail.follower) for tail in daemon.jobs.get("tailing", [])]
    yield family(
        "source_files",
        "Files that a source's glob matches.",
        ((labels | {"source": str(glob)}, count) for labels, own in tails for glob, count in own.matched.items()),
    )
    unreadable = ((labels, len(follower.errors)) for labels, follower in tails)
    yield family("source_unreadable_files", "Files that could not be read.", unreadable)
    yield family("queued_bytes", "Rows waiting to be stored.", [({}, daemon.worker.queued_bytes)])
    yield family("errors_total", "Failures to store or to compute; see the log.", [({}, daemon.worker.errors)])
    yield from PROCESS_COLLECTOR.collect()
