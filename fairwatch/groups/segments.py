"""A frozen reference mixture, an adapting one tied to it, and the check that they still mean the same."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fairwatch.common.arrays import Array
from fairwatch.common.persist import stored
from fairwatch.common.times import NEVER
from fairwatch.mixture.batch import Fit
from fairwatch.mixture.encoding import Encoding, Rows
from fairwatch.mixture.health import agreement, entropy
from fairwatch.mixture.model import Mixture, Statistics
from fairwatch.mixture.online import OnlineMixture

MIN_AGREEMENT = 0.85
_BLOCK, _LEARNED = 4096, 512
# Which rows of each block online EM learns from. More would cost time and change little.
_PICKS = np.sort(np.argsort(np.arange(_BLOCK) ** 3 * 2654435761 % 4294967291)[:_LEARNED])
_ANCHOR_SHARE = 0.05
# In nats per row. A short run of rows that fits this much worse than usual means that the proxies broke.
_RUN, _BREAK, _FITS_AGAIN = 256, 1.0, 0.3
_WORST_ROW = 12.0
_WORTH_ADAPTING = 0.05


@stored
@dataclass
class Segments:
    """Rows are scored by the reference until the adapting mixture explains them clearly better.

    On steady data, EM keeps sliding along directions that the likelihood barely tells apart. Scoring with
    those parameters would move the gaps with no change in the model, and page for it.
    """

    encoding: Encoding
    reference: Mixture
    statistics: Statistics
    usual_likelihood: float
    half_life: int
    online: OnlineMixture
    adapted: bool = False
    position: int = 0  # within the block
    block_sums: Array = field(default_factory=lambda: np.zeros(4))
    run_shortfalls: Array = field(default_factory=lambda: np.zeros(0))
    run_times: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    advantage: float = 0.0
    agreement: float = 1.0
    entropy: float = 0.0
    likelihood_drift: float = 0.0
    changes: list[tuple[int, int]] = field(default_factory=list)  # from, until

    @classmethod
    def from_fit(cls, encoding: Encoding, fit: Fit, rows: Rows, half_life: int) -> "Segments":
        posterior, likelihood = fit.mixture.posterior(rows)
        usual = float(np.maximum(likelihood, fit.likelihood - _WORST_ROW).mean())
        online = _online(fit.mixture, fit.statistics, half_life)
        uncertainty = float(entropy(posterior).mean())
        return cls(encoding, fit.mixture, fit.statistics, usual, half_life, online, entropy=uncertainty)

    @property
    def changed(self) -> bool:
        return bool(self.changes) and self.changes[-1][1] == NEVER

    @property
    def scoring(self) -> Mixture:
        return self.online.mixture if self.adapted else self.reference

    def observe(self, rows: Rows, times: Array) -> Array:
        """Posteriors `[groups, rows]`, each made before its row was learned from."""
        posterior = np.empty((len(self.reference.shares), len(rows)), np.float32)
        done = 0
        while done < len(rows):
            piece = slice(done, min(done + _BLOCK - self.position, len(rows)))
            posterior[:, piece] = self._observe_within_block(rows[piece], times[piece])
            done = piece.stop
        return posterior

    def _observe_within_block(self, rows: Rows, times: Array) -> Array:
        posterior, likelihood = self.scoring.posterior(rows)
        self._watch_for_break(self._shortfall(likelihood), times)
        picks = _PICKS[(self.position <= _PICKS) & (self.position + len(rows) > _PICKS)] - self.position
        if len(picks):
            mix = self.online.mixture.shares / self.reference.shares
            picked, scored = rows[picks], posterior.take(picks, 1)
            frozen, frozen_fit = self.reference.posterior(picked) if self.adapted else (scored, likelihood[picks])
            adapting, adapting_fit = self.online.learn(picked)
            # A change in the groups' sizes alone is not a change in their meaning.
            frozen = frozen * mix[:, None] / (mix @ frozen)
            self.block_sums += [
                self._shortfall(frozen_fit).sum(),
                self._shortfall(adapting_fit).sum(),
                agreement(frozen, adapting).sum(),
                entropy(scored).sum(),
            ]
        self.position = (self.position + len(rows)) % _BLOCK
        if not self.position:
            self._review_block(int(times[-1]))
        return posterior

    def _shortfall(self, likelihood: Array) -> Array:
        return np.minimum(self.usual_likelihood - likelihood, _WORST_ROW)

    def _watch_for_break(self, shortfalls: Array, times: Array) -> None:
        shortfalls, times = np.append(self.run_shortfalls, shortfalls), np.append(self.run_times, times)
        whole = len(times) // _RUN * _RUN
        runs = shortfalls[:whole].reshape(-1, _RUN)
        excess = runs.sum(1) / _RUN - self._optimism
        for run in np.flatnonzero(excess > _BREAK):
            if excess[run] > 5 * runs[run].std() / np.sqrt(_RUN):
                self._mark_changed(int(times[run * _RUN]))
                break
        self.run_shortfalls, self.run_times = shortfalls[whole:], times[whole:]

    def _review_block(self, time: int) -> None:
        frozen, adapting, self.agreement, self.entropy = (self.block_sums / _LEARNED).tolist()
        self.block_sums = np.zeros(4)
        self.likelihood_drift = -frozen
        self.advantage += 0.5 * (frozen - adapting - self.advantage)
        reference_fits = frozen < _FITS_AGAIN + self._optimism
        if self.changed and reference_fits and self.changes[-1][0] < time:
            self.changes[-1] = (self.changes[-1][0], time)
        if self.agreement < MIN_AGREEMENT:
            if frozen - adapting < _WORTH_ADAPTING + self._optimism:
                self.online = _online(self.reference, self.statistics, self.half_life)
                self.advantage, self.agreement = 0.0, 1.0
            else:
                self._mark_changed(time)
        worth = (_WORTH_ADAPTING + self._optimism) * (0.5 if self.adapted else 1)
        self.adapted = self.advantage > worth and not self.changed

    def _mark_changed(self, time: int) -> None:
        if self.changes and (self.changed or self.changes[-1][1] >= time):
            self.changes[-1] = (self.changes[-1][0], NEVER)
        else:
            self.changes = [*self.changes[-99:], (time, NEVER)]

    @cached_property
    def _optimism(self) -> float:
        """How much better a fit does on its own rows than on new ones."""
        return float(self.reference.free_parameters / self.statistics.counts.sum())


def _online(reference: Mixture, statistics: Statistics, half_life: int) -> OnlineMixture:
    rows, learned_half_life = float(statistics.counts.sum()), half_life * _LEARNED / _BLOCK
    anchor = statistics * (_ANCHOR_SHARE * min(learned_half_life, rows) / rows)
    return OnlineMixture(reference, statistics, learned_half_life, _LEARNED, rows, anchor)
