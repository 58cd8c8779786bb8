"""A bounded sample of whole rows, from which any span of time can be drawn.

Each row has a lot between 0 and 1, from its id and time. A draw takes the lowest lots of a span, so it does not depend
on how the rows were batched. The sample keeps what such draws will ask for: a row stays while its lot is under
`size / rows since`, which serves every span that ends now, or while it is among the lowest of a pinned span.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from fairwatch.attribution.features import LEVELS, NUMBERS, Features
from fairwatch.common.arrays import Array, padded
from fairwatch.common.persist import stored
from fairwatch.common.records import Records, column, concat, length, take
from fairwatch.common.times import DAWN
from fairwatch.ledger.fields import DECISION, KEY, LABEL, SCORE, TIME

Span = tuple[int, int]
FILE_SPAN: Span = (DAWN, DAWN + 1)  # where the rows of a baseline file are dated
_LOT, _PLACE = "lot", "place"
_GROUP_PARTS = ("code/", "guess/", "odds/")
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
# The rows kept for a draw exceed it by this much, so that chance does not leave it short.
_SPARE = 1.1
# Past this many features, draws shrink, down to a fifth.
_FEATURES_AT_FULL_SIZE = 50
_EXPIRY_CHECKS = 100


@dataclass
class Needs:
    """What later draws will ask for."""

    size: int
    pins: dict[Span, int]  # each with how many draws' worth of rows it keeps
    baselines: set[Span]  # pinned too, and they outlive the retention
    sampled_fields: list[str]  # rows whose sampled attribute is known are scarce, so they are drawn by themselves too
    now: int
    retention: int


@stored
@dataclass
class RowSample:
    features: Features = field(default_factory=Features)
    parts: list[Records] = field(default_factory=list)
    seen: int = 0
    rows_after_thinning: int = 0
    thinned_at: int = DAWN

    def __len__(self) -> int:
        return sum(map(length, self.parts))

    def draw_size(self, configured: int) -> int:
        return int(configured * np.clip(_FEATURES_AT_FULL_SIZE / max(len(self.features), 1), 0.2, 1))

    def learn_features(self, frame: pl.DataFrame, names: list[str]) -> None:
        if self.features.learn(frame, names):
            for part in self.parts:
                part[NUMBERS] = padded(part[NUMBERS], [len(self.features.numeric)], np.nan)
                part[LEVELS] = padded(part[LEVELS], [len(self.features.categorical)])

    def add(self, records: Records, frame: pl.DataFrame, needs: Needs, whole: bool) -> None:
        """`whole` keeps every row for now, as when an alert speaks of a moment in the middle of them."""
        overdue = needs.now - self.thinned_at > needs.retention // _EXPIRY_CHECKS
        if overdue or len(self) > 1.5 * self.rows_after_thinning + needs.size:
            self.thin(needs)
        count = length(records)
        own = _own_fields(records)
        mixed = (records[KEY] ^ records[TIME].view(np.uint64)) * _GOLDEN
        own[_LOT] = (mixed >> np.uint64(40)).astype(np.float32) / np.float32(2**24)
        own[_PLACE] = np.arange(self.seen, self.seen + count)
        self.seen += count
        rows = np.arange(count) if whole or count <= needs.size else self._wanted(own, needs)
        self.parts.append(_gathered(own, rows) | self.features.read(frame, rows))
        # Small parts merge as a binary counter does, so there are few of them and a row is seldom copied.
        while len(self.parts) > 1 and length(self.parts[-2]) <= min(2 * length(self.parts[-1]), needs.size // 2):
            self.parts[-2:] = [concat(self.parts[-2:])]
        if whole:
            self.thinned_at = DAWN

    def thin(self, needs: Needs) -> None:
        self.parts = [self._chosen(self._wanted(self._slim(needs.sampled_fields), needs))] if len(self) else []
        self.rows_after_thinning, self.thinned_at = len(self), needs.now

    def update(self, records: Records) -> None:
        """Take the labels, groups and guesses that predictions were given later."""
        own, first, last = _own_fields(records), records[TIME].min(), records[TIME].max()
        identities = records[KEY] ^ records[TIME].view(np.uint64)
        order = np.argsort(identities)
        ordered = identities[order]
        for part in self.parts:
            rows = np.flatnonzero((part[TIME] >= first) & (part[TIME] <= last))
            held = part[KEY][rows] ^ part[TIME][rows].view(np.uint64)
            places = np.minimum(np.searchsorted(ordered, held), len(order) - 1)
            found = ordered[places] == held
            for name, values in own.items() if found.any() else ():
                current = part[name] if name in part else column(part, name, values.dtype, *values.shape[1:])
                part[name] = padded(current, values.shape[1:])
                part[name][rows[found]] = padded(values[order[places[found]]], part[name].shape[1:])

    def forget(self, keys: Array) -> None:
        kept = concat([take(part, ~np.isin(part[KEY], keys)) for part in self.parts])
        self.parts = [kept] if length(kept) else []
        self.features.forget_unused(kept)

    def regroup(self, attributes: Collection[str], records: Iterable[Records]) -> None:
        """These attributes are now defined differently. Rows that are not among `records` have no group in them."""
        self.parts = [
            {name: values for name, values in part.items() if name.partition("/")[2] not in attributes}
            for part in self.parts
        ]
        for own in filter(length, records):
            self.update(own)

    def draw(self, span: Span, size: int, sampled_fields: list[str]) -> Records:
        if not len(self):
            return {}
        rows = np.flatnonzero(_drawn(self._slim(sampled_fields), span, size, sampled_fields))
        drawn = self._chosen(rows)
        return take(drawn, np.argsort(drawn[_LOT], kind="stable"))

    def as_file_baseline(self, size: int, sampled_fields: list[str]) -> "RowSample":
        """Of a monitor that was given a baseline file's rows, all dated 0."""
        drawn = self.draw((0, 1), size, sampled_fields)
        drawn[TIME][:], drawn[_PLACE][:] = FILE_SPAN[0], DAWN
        return RowSample(self.features, [drawn])

    def _wanted(self, rows: Records, needs: Needs) -> Array:
        age, reach = (self.seen - rows[_PLACE]).astype(np.float32), np.float32(_SPARE * needs.size)
        wanted = rows[_LOT] * age < reach
        for name in needs.sampled_fields:
            known = column(rows, name, np.int16) > 0
            wanted |= known & (rows[_LOT] * np.cumsum(known[::-1])[::-1] < reach)
        first, last = rows[TIME].min(), rows[TIME].max()
        for span, draws in needs.pins.items():
            if span[0] <= last and span[1] > first:
                wanted |= _drawn(rows, span, draws * needs.size, needs.sampled_fields)
        wanted &= rows[TIME] >= needs.now - needs.retention
        for span in needs.baselines:
            if span[0] <= last and span[1] > first:
                wanted |= _drawn(rows, span, needs.size, needs.sampled_fields)
        return np.flatnonzero(wanted)

    def _slim(self, sampled_fields: list[str]) -> Records:
        names = (_LOT, _PLACE, TIME, *sampled_fields)
        return concat([{name: part[name] for name in names if name in part} for part in self.parts])

    def _chosen(self, rows: Array) -> Records:
        """`rows` count through all the parts, in order."""
        starts = np.cumsum([0, *map(length, self.parts)])
        pieces = np.split(rows, np.searchsorted(rows, starts[1:-1]))
        return concat([_gathered(*pair) for pair in zip(self.parts, map(np.subtract, pieces, starts), strict=True)])


def _own_fields(records: Records) -> Records:
    kept = (KEY, TIME, SCORE, DECISION, LABEL)
    return {name: values for name, values in records.items() if name in kept or name.startswith(_GROUP_PARTS)}


def _gathered(records: Records, rows: Array) -> Records:
    """Copies. For matrices this is several times faster than indexing."""
    return {name: values.take(rows, axis=0) for name, values in records.items()}


def _drawn(rows: Records, span: Span, size: int, sampled_fields: list[str]) -> Array:
    inside = (rows[TIME] >= span[0]) & (rows[TIME] < span[1])
    drawn = _lowest(rows[_LOT], inside, size)
    for name in sampled_fields:
        drawn = drawn | _lowest(rows[_LOT], inside & (column(rows, name, np.int16) > 0), size)
    return drawn


def _lowest(lots: Array, among: Array, size: int) -> Array:
    own = lots[among]
    return among if len(own) <= size else among & (lots <= np.partition(own, size - 1)[size - 1])
