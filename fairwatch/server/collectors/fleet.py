"""A hub's replicas, and a replica's outbox."""

from collections.abc import Iterator

from fairwatch.common.times import SECOND
from fairwatch.daemon.daemon import Daemon
from fairwatch.server.series import Family, family


def collect(daemon: Daemon) -> Iterator[Family]:
    yield family(
        "replica_up",
        "0 if a replica is silent or refused. One that stopped cleanly has no series.",
        (
            ({"model": model, "replica": name}, int(state == "up"))
            for model, keeper in daemon.keepers.items()
            for name, state in keeper.roster.states().items()
            if state != "stopped"
        ),
    )
    own = [({"model": shipper.keeper.journal.model}, shipper) for shipper in daemon.jobs.get("shipping", [])]
    rows = ((labels, shipper.keeper.outbox.rows) for labels, shipper in own)
    yield family("outbox_rows", "Predictions and labels that this replica has yet to ship.", rows)
    sizes = ((labels, shipper.keeper.outbox.size) for labels, shipper in own)
    yield family("outbox_bytes", "Their size on disk. At fleet.outbox, new rows are refused.", sizes)
    failing = ((labels, int(shipper.keeper.trouble is not None)) for labels, shipper in own)
    yield family("shipping_failing", "1 if this replica's last attempt to reach its hub failed.", failing)
    times = ((labels, shipper.answered and shipper.answered / SECOND) for labels, shipper in own)
    yield family("shipped_timestamp_seconds", "When the hub last took a shipment or a heartbeat.", times)
