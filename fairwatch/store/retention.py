"""Keeps a model's stored rows and join records within their ages and its disk budget."""

from dataclasses import replace

from fairwatch.common.times import DAY, SECOND
from fairwatch.engine.monitor import Monitor
from fairwatch.engine.sampling import needs_of
from fairwatch.store.journal import Journal

# Rows and records go in batches, so one may outstay its retention by this part of it.
_SLACK = 30
# Join records decide whether late labels count, so rows give way to them, down to this part of the budget.
_LEAST_FOR_ROWS = 4


def trim_joins(monitor: Monitor, wall_time: int, idle: int) -> bool:
    """`idle` is how long nothing has come, since rows age then too. Returns whether the budget cut anything."""
    joins, kept, budget = monitor.joins, monitor.model.keeps("joins"), monitor.model.retention.disk
    if joins.early.purge(wall_time - kept, kept // _SLACK):
        joins.count_waiting()
    joins.predictions.purge((monitor.clock.now or 0) + idle - kept, kept // _SLACK)
    return joins.predictions.shrink_to(budget - budget // _LEAST_FOR_ROWS)


def trim_sample(monitor: Monitor, idle: int) -> None:
    """The attribution sample thins itself as rows come, so this is for when none do."""
    if idle > monitor.model.keeps("rows") // _SLACK and monitor.clock.now is not None:
        waiting = [alert.signal for alert in monitor.unexplained]
        needs = needs_of(
            monitor.model, monitor.lanes, monitor.sampled_fields, waiting, monitor.draw_size, monitor.clock.now
        )
        monitor.sample.thin(replace(needs, retention=needs.retention - idle))


def trim_rows(journal: Journal, monitor: Monitor, clock: int, idle: int) -> bool:
    """Call within the transaction of a checkpoint. Returns whether the budget cut anything."""
    kept, budget = monitor.model.keeps("rows"), monitor.model.retention.disk
    journal.tidy(clock, clock + idle - kept, min(max(kept // _SLACK, SECOND), DAY))
    return journal.shrink_to(max(budget - joins_size(monitor), budget // _LEAST_FOR_ROWS))


def joins_size(monitor: Monitor) -> int:
    return sum(run.nbytes for run in monitor.joins.runs)
