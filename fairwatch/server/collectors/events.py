"""What became of the events from loggers and the proxy."""

from collections.abc import Iterator

from fairwatch.common.times import SECOND
from fairwatch.daemon.daemon import Daemon
from fairwatch.server.series import Family, family


def collect(daemon: Daemon) -> Iterator[Family]:
    inboxes = daemon.jobs.get("events", {})
    drops = [
        ({"model": model, "source": drop.source, "reason": drop.reason}, drop)
        for model, inbox in inboxes.items()
        for drop in inbox.reader.drops.latest_first()
    ]
    yield family(
        "dropped_total",
        "Events or calls that did not become rows, by reason.",
        ((labels, drop.count) for labels, drop in drops),
    )
    yield family(
        "last_drop_timestamp_seconds",
        "When each reason for dropping last applied.",
        ((labels, drop.time / SECOND) for labels, drop in drops),
    )
    used = [({"model": model}, inbox) for model, inbox in inboxes.items() if inbox.reader.counts["received"]]
    yield family(
        "events_total",
        "Events received; calls read from them, and of those the ones whose response came first; feedback; ignored.",
        (
            (labels | {"outcome": outcome}, count)
            for labels, inbox in used
            for outcome, count in inbox.reader.counts.items()
        ),
    )
    yield family(
        "events_pending",
        "Requests and responses waiting for their other half.",
        ((labels, len(inbox.reader.pairing)) for labels, inbox in used),
    )
    yield family(
        "events_unstored_seconds",
        "Age of the oldest event that has been answered but not stored.",
        ((labels, inbox.unstored_seconds) for labels, inbox in used),
    )
