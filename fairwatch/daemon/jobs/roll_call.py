"""On a hub: acts on replicas that have gone quiet, since those send nothing to act on."""

from concurrent.futures import wait
from functools import partial
from typing import TYPE_CHECKING

from fairwatch.common.times import NEVER
from fairwatch.daemon.receiving import keep_pace

if TYPE_CHECKING:
    from fairwatch.daemon.daemon import Daemon

_SECONDS = 1


def start(daemon: "Daemon") -> None:
    def call_the_roll() -> None:
        for keeper in list(daemon.keepers.values()):
            if keeper.monitor.hold != NEVER and not daemon.stopping:
                wait([daemon.worker.call(partial(keep_pace, keeper))])
            shown = {replica["name"]: replica["state"] for replica in keeper.report.get("replicas", ())}
            if keeper.roster.states() != shown and not daemon.stopping:
                wait([daemon.worker.call(keeper.publish)])

    daemon.every(_SECONDS, call_the_roll)
