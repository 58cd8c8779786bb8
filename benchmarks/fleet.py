"""What a row costs a replica and its hub, beside one process: `python -m benchmarks.fleet`."""

import tempfile
import time
from pathlib import Path

from benchmarks.markdown import print_table
from fairwatch.daemon.receiving import Arrival, receive
from fairwatch.fleet.reference import Reference, reading_of
from fairwatch.fleet.shipment import Shipment
from tests.support.keeping import kept
from tests.support.logs import LATENT, OBSERVED, config_for, make_log

ROWS, REQUEST_ROWS = 1_040_000, 20_000
# These are not timed: they bring the imports and the first fit.
WARM_UP_REQUESTS = 2
CONFIG = config_for(OBSERVED | {"region": {"column": "region"}} | LATENT)


def main() -> None:
    bodies = [part.write_ndjson().encode() for part in make_log(ROWS, per_minute=60_000).iter_slices(REQUEST_ROWS)]
    seconds, shipped = dict.fromkeys(("one process", "replica", "hub"), 0.0), 0

    def timed(role, work, *arguments):
        began = time.process_time()
        result = work(*arguments)
        seconds[role] += time.process_time() - began
        return result

    with (
        tempfile.TemporaryDirectory() as folder,
        kept(Path(folder, "alone"), CONFIG) as alone,
        kept(Path(folder, "hub"), CONFIG) as hub,
        kept(Path(folder, "replica"), CONFIG | {"fleet": {"hub": "http://127.0.0.1:9747"}}) as replica,
    ):

        def pack(body, reference):
            replica.post(body)
            load = replica.call(replica.keeper.outbox.oldest)
            numbers = {"run": load.run, "first": load.first, "last": load.last}
            shipment = Shipment(
                replica="one", reading=reading_of(reference.model), cargo=load.cargo(reference), **numbers
            )
            replica.call(lambda: replica.keeper.release(load.last))
            return shipment.model_dump_json().encode()

        for index, body in enumerate(bodies):
            if index == WARM_UP_REQUESTS:
                seconds, shipped = dict.fromkeys(seconds, 0.0), 0
            timed("one process", alone.post, body)
            shipment = timed("replica", pack, body, hub.call(lambda: Reference.of(hub.keeper.monitor, 0.1)))
            timed("hub", hub.call, lambda shipment=shipment: receive(hub.keeper, Arrival.of(shipment)))
            shipped += len(shipment)
    rows = ROWS - WARM_UP_REQUESTS * REQUEST_ROWS
    costs = ((role, f"{spent / seconds['one process']:.1f}") for role, spent in seconds.items())
    print_table(["Role", "CPU for each row, against one process"], costs)
    print(f"\nA row is {sum(map(len, bodies)) / ROWS:.0f} bytes as JSON, and {shipped / rows:.0f} in a shipment.")


if __name__ == "__main__":
    main()
