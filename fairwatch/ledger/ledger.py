"""Records by id, as a log-structured index: a change is a newer record, never an edit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from fairwatch.common.arrays import Array
from fairwatch.common.persist import stored
from fairwatch.common.records import Records, concat, length, take
from fairwatch.common.times import DAWN
from fairwatch.ledger.fields import KEY, TIME
from fairwatch.ledger.runs import Run

# Bounds the memory of a merge. Larger runs would make look-ups cheaper.
_LARGEST_RUN = 1 << 19
_MERGE_WIDTH = 4


@stored
@dataclass
class Ledger:
    runs: list[Run] = field(default_factory=list)  # oldest first
    horizon: int = DAWN  # records before this time have expired

    def append(self, records: Records) -> None:
        if not length(records) or not (run := Run.of([records], self.horizon)):
            return
        self.runs.append(run)
        while len(tail := self._mergeable()) > 1:
            merged = Run.of([run.records for run in tail], self.horizon)
            self.runs[-len(tail) :] = [merged] if merged else []

    def expire(self, horizon: int) -> None:
        self.horizon = max(self.horizon, horizon)
        self.runs = [run for run in self.runs if run.newest >= self.horizon]

    def purge(self, before: int, slack: int) -> bool:
        """Drops the records before a time, once one is `slack` older. Unlike `expire`, it still admits old ones."""
        if due := any(run.oldest < before - slack for run in self.runs):
            self.runs = [run for run in self.runs if run.newest >= before]
            self._rewrite(lambda run: np.flatnonzero(run.records[TIME] < before) if run.oldest < before else None)
        return due

    def forget(self, keys: Array) -> None:
        """Drops every record of the keys."""
        self._rewrite(lambda run: np.flatnonzero(np.isin(run.records[KEY], keys)) if len(run.latest(keys)[0]) else None)

    def shrink_to(self, size: int) -> bool:
        """Drops the oldest runs until the rest fit in `size` bytes. Returns whether any went."""
        later = np.cumsum([run.nbytes for run in reversed(self.runs)])
        dropped = min(int((later > size).sum()), max(len(self.runs) - 1, 0))
        self.runs = self.runs[dropped:]
        return bool(dropped)

    def holds(self, keys: Array, times: Array) -> Array:
        """Whether there is a record with each key at exactly its time."""
        held = np.zeros(len(keys), bool)
        earliest, last = times.min(initial=-DAWN), times.max(initial=DAWN)
        # Live traffic is newer than most runs, and skips them.
        for run in (run for run in self.runs if run.newest >= earliest and run.oldest <= last):
            asked = np.flatnonzero((times >= run.oldest) & (times <= run.newest))
            asked = asked[np.argsort(keys[asked])]
            found, rows = run.latest(keys[asked], times[asked])
            held[asked[found]] |= run.records[TIME][rows] == times[asked[found]]
        return held

    def latest(self, keys: Array) -> tuple[Array, Records]:
        """The indices of the keys that are known, and the record with the latest time for each."""
        order = np.argsort(keys) if self.runs else np.arange(0)
        keys = keys[order]
        best = np.full(len(keys), self.horizon - 1)
        home, place = np.full(len(keys), -1), np.zeros(len(keys), np.intp)
        for index, run in reversed(list(enumerate(self.runs))):
            asked = np.flatnonzero(best < run.newest)
            found, rows = run.latest(keys[asked])
            found, times = asked[found], run.records[TIME][rows]
            later = times > best[found]
            best[found[later]], home[found[later]], place[found[later]] = times[later], index, rows[later]
        hits = {int(index): np.flatnonzero(home == index) for index in np.unique(home[home >= 0])}
        if not hits:
            return np.arange(0), {}
        records = concat([take(self.runs[index].records, place[mine]) for index, mine in hits.items()])
        return order[np.concatenate(list(hits.values()))], records

    def scan(self) -> Iterator[Records]:
        """The present version of every record, a run at a time. The ledger may be appended to meanwhile."""
        runs = list(self.runs)
        for index, run in enumerate(runs):
            keys, times = run.records[KEY], run.records[TIME]
            yield take(run.records, ~Ledger(runs[index + 1 :]).holds(keys, times) & (times >= self.horizon))

    def _rewrite(self, unwanted: Callable[[Run], Array | None]) -> None:
        runs: list[Run | None] = []
        for run in self.runs:
            rows = unwanted(run)
            kept = {} if rows is None else {name: np.delete(values, rows, 0) for name, values in run.records.items()}
            runs.append(run if rows is None else Run.of([kept], DAWN))
        self.runs = [run for run in runs if run]

    def _mergeable(self) -> list[Run]:
        """The newest runs, once there are enough of about one size."""
        tail: list[Run] = []
        total = 0
        for run in reversed(self.runs):
            if tail and (run.size > 2 * total or total + run.size > _LARGEST_RUN):
                break
            tail.insert(0, run)
            total += run.size
        return tail if len(tail) >= _MERGE_WIDTH or total > _LARGEST_RUN // 2 else []
