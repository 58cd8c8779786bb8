"""Figures of one set of decisions, and which candidate they favour."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fairwatch.common.arrays import Array
from fairwatch.common.normal import Z95
from fairwatch.config.retrain import Retrain
from fairwatch.mixture.health import auc
from fairwatch.retrain.gauge import Entry, Sheet

# Per row, of the difference between two models that disagree on about a tenth of the rows.
_PAIRED_SPREAD = 0.3
# A change in the positive rate up to this share of the rarer decision counts as keeping the volume.
_STEADY = 0.3


@dataclass
class Figures:
    accuracy: float
    balanced_accuracy: float
    auc: float | None
    positive_rate: float
    gap: float | None
    gap_lower: float | None
    gap_upper: float | None
    gap_reason: str | None
    gaps: dict[str, float | None]  # every metric of the same attribute

    @classmethod
    def of(cls, sheet: Sheet, scores: Array, decisions: Array, attribute: str, metric: str) -> "Figures":
        positive, gaps = sheet.labels == 1, {gap["metric"]: gap for gap in sheet.gaps(scores, decisions, attribute)}
        scored = ~np.isnan(scores)
        return cls(
            float((decisions == positive).mean()),
            float(decisions[positive].mean() + 1 - decisions[~positive].mean()) / 2,
            auc(scores[scored], positive[scored]) if scored.mean() > 0.95 else None,
            float(decisions.mean()),
            *(gaps[metric][key] for key in ("value", "lower", "upper", "reason")),
            gaps={name: gap["value"] for name, gap in gaps.items()},
        )  # type: ignore[misc]

    def merit(self, objective: str) -> float:
        return float(getattr(self, objective))


@dataclass
class Bar:
    """What a candidate must meet on some rows."""

    settings: Retrain
    merit: float  # of the model that losses are counted from
    positive_rate: float
    labels: Array

    def faults(self, figures: Figures) -> list[str]:
        """The config keys that it fails, and `chance` if it ranks no better than that."""
        settings, positives, rows = self.settings, self.labels.sum(), len(self.labels)
        chance = 0.5 + 2 * np.sqrt((rows + 1) / (12 * positives * (rows - positives)))
        failed = {
            "max_gap": figures.gap is None or figures.gap > settings.max_gap,
            "max_loss": self.merit - figures.merit(settings.objective) > settings.max_loss + 1e-12,
            "max_rate_change": self.rate_change(figures) > settings.max_rate_change,
            "chance": figures.merit("auc") <= chance,
        }
        return [name for name, fails in failed.items() if fails]

    def margin(self, figures: Figures) -> float:
        """Roughly how many standard errors a qualifying candidate is from the nearest limit."""
        settings, gap, rate = self.settings, figures.gap or 0, self.positive_rate
        loss, root = self.merit - figures.merit(settings.objective), np.sqrt(len(self.labels))
        return float(
            min(
                (settings.max_gap - gap) * Z95 / max((figures.gap_upper or 0) - gap, 1e-9),
                (settings.max_loss - loss) * root / _PAIRED_SPREAD,
                (settings.max_rate_change - self.rate_change(figures))
                * self._rarer
                * root
                / np.sqrt(rate * (1 - rate)),
            )
        )

    def rate_change(self, figures: Figures) -> float:
        return abs(figures.positive_rate - self.positive_rate) / self._rarer

    def keeps_volume(self, figures: Figures) -> bool:
        return self.rate_change(figures) <= _STEADY

    @property
    def _rarer(self) -> float:
        return min(self.positive_rate, 1 - self.positive_rate)


def threshold_for(scores: Array, rate: float) -> float:
    """The threshold whose share of positive decisions is nearest to `rate`, as ties allow."""
    distinct, counts = np.unique(scores, return_counts=True)
    nearest = int(np.argmin(np.abs(np.cumsum(counts[::-1])[::-1] / len(scores) - rate)))
    # Half-way to the next score, so that rounding cannot move a tied block across it.
    return float(distinct[max(nearest - 1, 0) : nearest + 1].mean())


def choose(figures: dict[str, Figures], bar: Bar) -> str | None:
    """The best that is clearly within the limits; failing that, the one that is farthest within them.

    The best of all that are just within would owe that to luck, and be outside on new rows half of the time.
    One that keeps the volume goes first, since deciding alike for more people is the cheapest way to close any gap.
    """
    margins = {name: bar.margin(each) for name, each in figures.items() if not bar.faults(each)}

    def rank(name: str) -> tuple[float, ...]:
        own = figures[name]
        return min(margins[name], Z95), bar.keeps_volume(own), own.merit(bar.settings.objective), -bar.rate_change(own)

    return max(margins, key=rank, default=None)


def frontier(points: dict[str, tuple[float, float]]) -> list[str]:
    """Of points `(gap, merit)`, those that no other beats on both, by rising gap."""
    best: list[str] = []
    for name in sorted(points, key=lambda name: (points[name][0], -points[name][1])):
        if not best or points[name][1] > points[best[-1]][1]:
            best.append(name)
    return best


def knee(points: dict[str, tuple[float, float]], front: list[str]) -> str | None:
    """The point of the frontier that is farthest above the straight line between its ends."""
    if len(front) < 3:
        return None
    values = np.array([points[name] for name in front])
    gap, merit = ((values - values[0]) / (values[-1] - values[0])).T
    return front[int(np.argmax(merit - gap))] if (merit > gap).any() else None


def compared(live: list[Entry], same_rate: list[Entry], published: list[Entry]) -> list[dict[str, Any]]:
    """Every gap of the live model beside the candidate's. It changed if the live value is outside the interval."""
    rows = []
    for before, after, own in zip(live, same_rate, published, strict=True):
        change = None
        if before["value"] is not None and after["value"] is not None:
            grew, shrank = after["lower"] > before["value"], after["upper"] < before["value"]
            worse, better = (shrank, grew) if before["metric"] == "disparate_impact" else (grew, shrank)
            change = "worse" if worse else "better" if better else "unclear"
        shared = {key: before[key] for key in ("attribute", "metric", "evidence")}
        rows.append(shared | {"change": change, "live": before, "same_rate": after, "published": own})
    return rows
