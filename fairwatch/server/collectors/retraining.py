"""How retrains went, and the gaps of the candidate that is shadow-scored."""

from collections.abc import Iterator

from fairwatch.common.times import SECOND
from fairwatch.daemon.daemon import Daemon
from fairwatch.daemon.jobs.retraining import OUTCOMES, Retraining
from fairwatch.server.series import Family, family


def collect(daemon: Daemon) -> Iterator[Family]:
    if (job := daemon.jobs.get("retraining")) is not None:
        yield from _runs(job)
        yield from _shadows(job)


def _runs(job: Retraining) -> Iterator[Family]:
    statuses = [({"model": name}, status) for name, status in list(job.statuses.items())]
    yield family(
        "retrain_failed", "1 if the last retrain failed or was missed.", ((at, int(s.failed)) for at, s in statuses)
    )
    yield family("retrain_running", "1 during a retrain.", ((at, int(bool(s.running))) for at, s in statuses))
    yield family(
        "retrain_runs_total",
        "Retrains, by how they ended.",
        ((at | {"outcome": outcome}, s.counts.get(outcome, 0)) for at, s in statuses for outcome in OUTCOMES),
    )
    yield family(
        "retrain_last_success_timestamp_seconds",
        "When a retrain last finished, whether or not it chose a candidate.",
        ((at, s.last_success and s.last_success / SECOND) for at, s in statuses),
    )
    yield family(
        "retrain_next_timestamp_seconds",
        "When the schedule next starts a retrain.",
        ((at, s.due and s.due / SECOND) for at, s in statuses),
    )


def _shadows(job: Retraining) -> Iterator[Family]:
    replies = job.shadows.items()
    failed = (({"model": name}, int(reply["outcome"] != "scored")) for name, reply in replies)
    yield family("shadow_failed", "1 if the last shadow scoring failed.", failed)
    scored = [
        ({"model": name, "candidate": found["candidate"]}, found)
        for name, reply in replies
        if (found := reply.get("shadow"))
    ]
    for key, meaning in [
        ("rows", "Rows that the candidate last scored."),
        ("positive_rate", "The candidate's share of positive decisions on them."),
        ("agreement", "The share of them on which it decides as the live model did."),
    ]:
        yield family(f"shadow_{key}", meaning, ((at, found.get(key)) for at, found in scored))
    for name, side, key, meaning in [
        ("gap", "gaps", "value", "The candidate's gap on the traffic since it was trained."),
        ("gap_lower", "gaps", "lower", "The lower end of its 95% interval."),
        ("gap_upper", "gaps", "upper", "The upper end of its 95% interval."),
        ("live_gap", "live", "value", "The live model's gap on the same rows and groups."),
    ]:
        samples = (
            (at | {label: gap[label] for label in ("attribute", "metric", "evidence")}, gap[key])
            for at, found in scored
            for gap in found[side]
        )
        yield family(f"shadow_{name}", meaning, samples)
