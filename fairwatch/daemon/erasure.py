"""Erases rows by id from everything that holds them one by one. Sums keep what the rows added to them."""

import numpy as np
import polars as pl

from fairwatch.common.arrays import Array
from fairwatch.common.records import Records, take
from fairwatch.common.times import now
from fairwatch.daemon.daemon import Daemon
from fairwatch.daemon.keeper import Keeper
from fairwatch.decode.values import ids as as_ids
from fairwatch.engine.monitor import Monitor
from fairwatch.engine.operations import record_change
from fairwatch.groups.latent import LatentGroups
from fairwatch.groups.sampled import SampledGroups
from fairwatch.ledger.fields import KEY
from fairwatch.ledger.keys import id_keys
from fairwatch.store.housekeeping import ask_for_scrub

_ENTRIES_AT_ONCE = 16


def erase(daemon: Daemon, keeper: Keeper, given: list[str], reason: str) -> int:
    """Returns how many stored rows went. It reads them all, a few at a time, so that ingest goes on meanwhile."""
    ids, database = as_ids(pl.Series(given, dtype=pl.String)).drop_nulls().unique(), daemon.database
    done = erased = 0

    def scan(until: int, entries: int) -> None:
        nonlocal done, erased
        with database.transaction():
            done, rows = keeper.row_journal.erase(ids, done, until, entries)
        erased += rows

    def save() -> int:
        keeper.checkpoint()
        return database.last_seq()

    def finish() -> None:
        while done < (last := database.last_seq()):
            scan(last, _ENTRIES_AT_ONCE)
        forget(keeper.monitor, np.sort(id_keys(ids)))
        record_change(keeper.monitor, now(), "erase", ids=len(ids), rows=erased, reason=reason)
        ask_for_scrub(database)

    # Entries after a checkpoint would be applied again at a restart, so they may only change along with the monitor.
    saved = daemon.worker.call(save).result()
    while done < saved:
        daemon.worker.call(lambda: scan(saved, _ENTRIES_AT_ONCE)).result()
    daemon.worker.call(lambda: keeper.amend(finish)).result()
    return erased


def forget(monitor: Monitor, keys: Array) -> None:
    monitor.joins.forget(keys)
    monitor.sample.forget(keys)
    for groups in monitor.groups.values():
        if isinstance(groups, LatentGroups | SampledGroups):
            groups.known.records = _without(groups.known.records, keys)
        if isinstance(groups, LatentGroups):
            groups.early = _without(groups.early, keys)


def _without(records: Records, keys: Array) -> Records:
    kept = ~np.isin(records.get(KEY, keys[:0]), keys)
    return take(records, kept) if kept.any() else {}
