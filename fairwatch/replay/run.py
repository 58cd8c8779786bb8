"""Replays finished logs through the engine."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from fairwatch.attribution.case import Case
from fairwatch.attribution.snapshot import Snapshot, take_snapshot
from fairwatch.config.model import Model
from fairwatch.decode.batch import feature_names, stack
from fairwatch.decode.logs import Log, OnBytes, can_be_read_twice
from fairwatch.engine.cases import alert_case, attach_causes
from fairwatch.engine.monitor import Monitor
from fairwatch.engine.report import model_report
from fairwatch.groups.ranking import rank_proxies
from fairwatch.replay.inputs import OrderedRows, OutOfOrder, StreamedRows, TimedRows
from fairwatch.replay.references import new_monitor

_RANKED_ROWS = 3000
# Cases wait, as not every caller asks for a report, but each holds a few thousand rows.
_MOST_WAITING_CASES = 32


@dataclass
class Replay:
    monitor: Monitor
    timed: bool
    known_rows: dict[str, pl.DataFrame] = field(default_factory=dict)
    cases: list[Case] = field(default_factory=list)  # of the alerts that have no snapshot yet
    _snapshots: list[Snapshot] = field(default_factory=list)

    def report(self) -> dict[str, Any]:
        model = self.monitor.model
        self._explain()
        report = model_report(self.monitor, windows=self.timed)
        report["snapshots"] = self._snapshots[::-1]
        if not self.timed:
            _undate(report, model)
        for name, frame in self.known_rows.items():
            groups = self.monitor.groups[name]
            candidates = [own for own in feature_names(frame, model, only_listed=False) if own != groups.spec.column]
            truth = groups.read_truth(frame)[groups.code_field]
            report["attributes"][name]["proxy_ranking"] = rank_proxies(frame, truth, candidates)
        return report

    def open_cases(self) -> None:
        """Draws the rows of new alerts, before later rows crowd them out of the sample."""
        for alert in self.monitor.unexplained:
            self.cases.append(alert_case(self.monitor, alert))
            self.monitor.explained = alert.number
            if len(self.cases) >= _MOST_WAITING_CASES:
                self._explain()

    def _explain(self) -> None:
        snapshots, self.cases = list(map(take_snapshot, self.cases)), []
        attach_causes(self.monitor, snapshots)
        self._snapshots += snapshots

    def keep_known_rows(self, frame: pl.DataFrame) -> None:
        for name, spec in self.monitor.model.attributes.items():
            column = spec.column if spec.sample else spec.truth
            kept = self.known_rows.get(name, frame.clear())
            if column and column in frame and kept.height < _RANKED_ROWS:
                known = stack([kept, frame.drop_nulls(column).head(_RANKED_ROWS - kept.height)])
                self.known_rows |= {name: known} if known.height else {}


def _undate(report: dict[str, Any], model: Model) -> None:
    """The engine took every row to be from the start of 1970."""
    report["notices"].append(f"no row has a {model.columns.time!r}, so there are no windows, baseline period or pages")
    dated = (report["baseline"], *report["alerts"], *report["snapshots"], *report["versions"]["seen"])
    for entry in dated:
        entry |= dict.fromkeys(entry.keys() & {"from", "until", "started", "taken", "onset", "period", "first", "last"})


def replay(
    name: str,
    model: Model,
    logs: Sequence[Log],
    labels: Sequence[Log] = (),
    on_bytes: OnBytes | None = None,
    on_rows: Callable[[int, int], None] | None = None,
) -> Replay:
    """`on_rows` hears how many rows have been replayed, and of how many, if they had to be sorted first."""
    if not labels and all(map(can_be_read_twice, logs)):
        monitor = new_monitor(name, model, in_order=True)
        with suppress(OutOfOrder):
            return _replayed(monitor, StreamedRows(monitor.decoder, logs, monitor.tally, on_bytes), None)
    monitor = new_monitor(name, model, in_order=True)
    return _replayed(monitor, OrderedRows.of_logs(monitor.decoder, logs, labels, monitor.tally, on_bytes), on_rows)


def _replayed(monitor: Monitor, rows: TimedRows, on_rows: Callable[[int, int], None] | None) -> Replay:
    result, done = Replay(monitor, timed=True), 0
    for frame in rows:
        monitor.add_unless_known(frame)
        result.keep_known_rows(frame)
        result.open_cases()
        done += frame.height
        if on_rows:
            on_rows(done, len(rows))
    result.timed = rows.timed
    monitor.settle(finished=True, windows=rows.timed)
    result.open_cases()
    return result
