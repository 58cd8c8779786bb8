"""A view: one attribute, or a crossing of several, and the timeline of its sums."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product

import numpy as np
from scipy import sparse

from fairwatch.common.arrays import Array, padded, run_starts
from fairwatch.common.persist import stored
from fairwatch.config.attribute import STRONGEST_FIRST, Evidence
from fairwatch.groups.base import Groups, Membership
from fairwatch.sums.channels import WIDTH, ChannelSet, Entries
from fairwatch.sums.layout import Layout, Weights, layout
from fairwatch.sums.timeline import Buckets, Timeline

VERSION_AXIS = "@version"
MAX_KNOWN_CELLS = 1000


@stored
@dataclass
class View:
    """Sums are `[buckets, known cells, channels, moments]`.

    The attributes that are known pick a row's cell; cell 0 takes the rows where one is unknown. The attributes that
    are guessed spread the row over the moments. Cells are numbered as they appear, so old sums only need padding.
    """

    evidence_of: dict[str, Evidence]
    channel_set: ChannelSet
    by_version: bool = False
    known_cells: list[tuple[int, ...]] = field(default_factory=list)  # codes from 1
    guessed_cells: list[tuple[int, ...]] = field(default_factory=list)  # indices from 0
    timeline: Timeline = field(default_factory=Timeline)
    overflowed: bool = False

    @property
    def attribute(self) -> str:
        return "*".join(self.evidence_of)

    @property
    def crossed(self) -> bool:
        return len(self.evidence_of) > 1

    @property
    def evidence(self) -> Evidence:
        return max(self.evidence_of.values(), key=STRONGEST_FIRST.index)

    @property
    def known(self) -> list[str]:
        return [name for name, level in self.evidence_of.items() if level == "observed"] + [
            VERSION_AXIS
        ] * self.by_version

    @property
    def guessed(self) -> list[str]:
        return [name for name, level in self.evidence_of.items() if level != "observed"]

    @property
    def assumes_independence(self) -> bool:
        """Two guesses are multiplied, and no known rows correct the product."""
        return len(self.guessed) > 1 and any(self.evidence_of[name] != "sampled" for name in self.guessed)

    @property
    def layout(self) -> Layout:
        weights: Weights = "guessed" if self.guessed else "known"
        if "sampled" in self.evidence_of.values():
            weights = "corrected"
        return layout(weights, len(self.guessed_cells), not self.crossed or self.evidence == "proxy")

    @property
    def shape(self) -> tuple[int, int, int]:
        return 1 + (len(self.known_cells) if self.known else 1), WIDTH[self.channel_set], self.layout.width

    def fitted(self, sums: Array) -> Array:
        """Older sums in the view's present shape."""
        return padded(sums, self.shape)

    def for_version(self, code: int, sums: Array) -> tuple["View", Array]:
        """The plain view of one model version, and its part of `sums`."""
        own = [index for index, cell in enumerate(self.known_cells) if cell[-1] == code]
        part = View(
            self.evidence_of,
            self.channel_set,
            False,
            [self.known_cells[index][:-1] for index in own],
            self.guessed_cells,
        )
        return part, np.concatenate([np.zeros_like(sums[:, :1]), sums[:, [index + 1 for index in own]]], axis=1)

    def cell_names(self, groups: Mapping[str, Groups]) -> list[str | None]:
        """A name for each known cell and guessed cell in turn; None for a group that no longer exists."""
        names = {name: groups[name].names for name in self.evidence_of}
        cells: list[str | None] = []
        for known, guessed in product(
            self.known_cells if self.known else [()], self.guessed_cells if self.guessed else [()]
        ):
            index = {name: code - 1 for name, code in zip(self.known, known, strict=True)}
            index |= dict(zip(self.guessed, guessed, strict=True))
            exists = all(index[name] < len(own) for name, own in names.items())
            cells.append("*".join(own[index[name]] for name, own in names.items()) if exists else None)
        return cells

    def summarise(self, members: Mapping[str, Membership], entries: Entries, starts: Array, buckets: Array) -> Buckets:
        """The sums of some rows. `buckets` gives each row's index into `starts`."""
        cells = self._cells([members[name].codes for name in self.known], len(buckets))
        moments = self._moments([members[name] for name in self.guessed])
        cell_count, channel_count, width = self.shape
        slots = (entries.channels + ((buckets * cell_count + cells) * channel_count).astype(np.int32)[:, None]).ravel()
        ends = np.arange(0, len(slots) + 1, entries.channels.shape[1], dtype=np.int32)
        spread = sparse.csc_array(
            (entries.values.ravel(), slots, ends), (len(starts) * cell_count * channel_count, len(cells))
        )
        sums = spread @ (np.ones(len(cells)) if moments is None else moments)
        return Buckets(starts, sums.reshape(len(starts), cell_count, channel_count, width))

    def _cells(self, columns: list[Array | None], rows: int) -> Array:
        codes = [column for column in columns if column is not None]
        if not codes:
            return np.ones(rows, np.intp)
        listed = np.array(self.known_cells, np.intp).reshape(-1, len(codes)).T
        sizes = [int(max(own.max(initial=0), new.max(initial=0))) + 1 for own, new in zip(listed, codes, strict=True)]
        table = np.full(sizes, -1, np.int16)
        for axis in range(len(sizes)):
            np.moveaxis(table, axis, 0)[0] = 0
        table[tuple(listed)] = np.arange(1, len(self.known_cells) + 1)
        flat = np.ravel_multi_index(codes, sizes) if len(codes) > 1 else codes[0]
        cells = table.take(flat)
        if (fresh := flat[cells < 0]).size:
            values, first = np.unique(fresh, return_index=True)
            for value in values[np.argsort(first)]:
                self.overflowed |= len(self.known_cells) >= MAX_KNOWN_CELLS
                if not self.overflowed:
                    self.known_cells.append(tuple(map(int, np.unravel_index(value, sizes))))
                table.flat[value] = 0 if self.overflowed else len(self.known_cells)
            cells = table.take(flat)
        return cells

    def _moments(self, members: list[Membership]) -> Array | None:
        guesses = [member.guess.T for member in members if member.guess is not None]
        if not guesses:
            return None
        listed = set(self.guessed_cells)
        self.guessed_cells += [
            cell for cell in product(*(range(len(guess)) for guess in guesses)) if cell not in listed
        ]
        sampled = [
            (member.codes, member.odds) for member in members if member.codes is not None and member.odds is not None
        ]
        if not sampled:
            return self.layout.moments(self._joint(guesses), None, None)
        truths = [
            guess if member.codes is None else member.codes == np.arange(1, len(guess) + 1)[:, None]
            for member, guess in zip(members, guesses, strict=True)
        ]
        # The product is corrected as a whole, on the rows where every sampled attribute is known.
        odds = np.max([odds for _, odds in sampled], axis=0) * np.all([codes > 0 for codes, _ in sampled], axis=0)
        return self.layout.moments(self._joint(guesses), self._joint(truths), odds)

    def _joint(self, factors: list[Array]) -> Array:
        cells = np.array(self.guessed_cells, np.intp).reshape(-1, len(factors)).T
        joint = np.ones((cells.shape[1], factors[0].shape[1]))
        for factor, indices in zip(factors, cells, strict=True):
            joint *= padded(factor, (indices.max(initial=-1) + 1, 0))[indices]
        return joint


def bucket_indices(times: Array, grain: int) -> tuple[Array, Array]:
    """The buckets that the times fall in, and each time's index into them."""
    ticks = times // grain
    if (ticks[1:] >= ticks[:-1]).all():
        firsts = run_starts(ticks)
        return ticks[firsts] * grain, np.repeat(np.arange(len(firsts)), np.diff(firsts, append=len(ticks)))
    distinct, indices = np.unique(ticks, return_inverse=True)
    return distinct * grain, indices
