"""What a model has been sent."""

from collections import Counter
from collections.abc import Iterator

from fairwatch.common.times import SECOND, parse_instant
from fairwatch.server.series import Family, Report, family


def collect_report(model: str, report: Report) -> Iterator[Family]:
    own, labels = {"model": model}, report["labels"]
    yield family(
        "rows_total",
        "Predictions by outcome. Those that are labelled are also counted as accepted.",
        ((own | {"outcome": outcome}, rows) for outcome, rows in report["rows"].items()),
    )
    yield family(
        "labels_total",
        "Rows of labels or attributes sent by id. Overdue ones, later than labels.mature_after, are also accepted.",
        ((own | {"outcome": outcome}, labels[outcome]) for outcome in ("accepted", "rejected", "overdue")),
    )
    yield family("labels_waiting", "Labels whose prediction has not come.", [(own, labels["waiting"])])
    problems: Counter[tuple[str, str, str]] = Counter()
    for problem in report["problems"]:
        problems[problem["kind"], problem["reason"], "rejected" if problem["rejected"] else "kept"] += problem["rows"]
    yield family(
        "problem_rows_total",
        "Rows with a fault, by reason, and whether they were rejected or kept without the faulty value.",
        ((own | dict(zip(("kind", "reason", "outcome"), key, strict=True)), rows) for key, rows in problems.items()),
    )
    meaning = "Things about the model's data or config that an operator should read."
    yield family("notices", meaning, [(own, len(report["notices"]))])
    reached = report["as_of"] and parse_instant(report["as_of"]) / SECOND
    yield family("event_timestamp_seconds", "The event time that the model has reached.", [(own, reached)])
