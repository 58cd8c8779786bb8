"""Online EM: sufficient statistics that forget, updated after every fixed count of rows."""

from dataclasses import dataclass

from fairwatch.common.arrays import Array
from fairwatch.common.persist import stored
from fairwatch.mixture.encoding import Rows
from fairwatch.mixture.model import Mixture, Statistics

# Memory never exceeds this share of the rows seen. Early statistics, made with poor parameters,
# then fade much faster than in a plain running mean.
_EARLY_MEMORY = 0.3


@stored
@dataclass
class OnlineMixture:
    """Groups keep their identity, because each update starts from the last and moves a little."""

    mixture: Mixture
    statistics: Statistics
    half_life: float | None  # in rows
    block: int
    rows_seen: float
    anchor: Statistics | None = None  # never forgotten, so a group that loses its rows keeps its meaning
    pending: Statistics | None = None
    pending_rows: int = 0

    @property
    def room(self) -> int:
        """How many more rows the present parameters will score."""
        return self.block - self.pending_rows

    def learn(self, rows: Rows) -> tuple[Array, Array]:
        """Score at most `room` rows, and only then learn from them. Returns what `Mixture.posterior` does."""
        posterior, likelihood = self.mixture.posterior(rows)
        fresh = self.mixture.statistics(rows, posterior)
        self.pending = self.pending + fresh if self.pending else fresh
        self.pending_rows += len(rows)
        if self.room <= 0:
            self._update(self.pending)
        return posterior, likelihood

    def _update(self, pending: Statistics) -> None:
        kept = 0.5 ** (self.pending_rows / self.half_life) if self.half_life else 1.0
        kept = min(kept, max(_EARLY_MEMORY * self.rows_seen, self.block) / self.statistics.counts.sum())
        self.statistics = self.statistics * kept + pending
        self.rows_seen += self.pending_rows
        self.pending, self.pending_rows = None, 0
        self.mixture = self.mixture.maximised(self.statistics + self.anchor if self.anchor else self.statistics)
