"""Sources, and the daemon's own health."""

from collections.abc import Iterator

from fairwatch.common.times import SECOND
from fairwatch.daemon.daemon import Daemon
from fairwatch.server.series import Family, family


def collect(daemon: Daemon) -> Iterator[Family]:
    yield family(
        "last_arrival_timestamp_seconds",
        "When rows last came.",
        (
            ({"model": model, "kind": kind}, arrival / SECOND)
            for model, keeper in list(daemon.keepers.items())
            for kind, arrival in keeper.last_arrival.items()
        ),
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
