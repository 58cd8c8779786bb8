"""A finished log taken as a whole, for commands that judge it and have no use for its alerts."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from fairwatch.config.alerts import Baseline
from fairwatch.config.model import Model
from fairwatch.decode.logs import Log
from fairwatch.engine.monitor import Monitor
from fairwatch.engine.report import model_report
from fairwatch.replay.inputs import OrderedRows
from fairwatch.replay.references import new_monitor


class WholeLog:
    """The config's baseline file plays no part, so it need not exist where the command runs."""

    def __init__(self, name: str, model: Model) -> None:
        self.monitor: Monitor = new_monitor(name, model.model_copy(update={"baseline": Baseline()}), in_order=True)

    def read(self, logs: Sequence[Log], labels: Sequence[Log]) -> Iterator[pl.DataFrame]:
        """Counts the logs' rows as it yields them: decoded, with their labels, and without duplicates."""
        monitor = self.monitor
        return map(monitor.add_unless_known, OrderedRows.of_logs(monitor.decoder, logs, labels, monitor.tally))

    def finish(self) -> dict[str, Any]:
        """The report, whose only window is `all`."""
        self.monitor.settle(finished=True, windows=False)
        return model_report(self.monitor, windows=False)
