"""Every rate that gaps are taken of. Each is `sum(u) / sum(v)` over rows, for a `u` and `v` made of channels."""

from dataclasses import dataclass, field

import numpy as np

from fairwatch.common.arrays import Array
from fairwatch.sums import channels as c
from fairwatch.sums.layout import ALL_ROWS
from fairwatch.sums.view import View

U, V, UU, UV, VV = range(5)


@dataclass(frozen=True, eq=False)
class Rate:
    metric: str
    name: str  # of the rate itself, as shown per group
    among: str  # the rows that it is taken over
    terms: Array  # [5, strata, channels]: u, v, uu, uv, vv
    needs_labels: bool = False
    needs_both_decisions: bool = False  # labels for approved and refused cases alike
    proportion: bool = True  # within 0 and 1; otherwise in the prediction's own unit
    estimated: bool = False  # from scores, in place of labels
    # Signs per stratum. Each gives a signed difference that cannot exceed the gap, and that noise does not inflate.
    patterns: Array = field(default_factory=lambda: np.ones((1, 1)))

    @property
    def stratified(self) -> bool:
        return bool(self.terms.shape[1] > 1)


def _pick(channel_set: c.ChannelSet, *channels: int) -> Array:
    chosen = np.zeros((1, c.WIDTH[channel_set]))
    chosen[0, list(channels)] = 1
    return chosen


def _share(channel_set: c.ChannelSet, hits: list[int], misses: list[int]) -> Array:
    u, v = _pick(channel_set, *hits), _pick(channel_set, *hits, *misses)
    return np.array([u, v, u, u, v])


def _mean(channel_set: c.ChannelSet, count: int, total: int, squares: int) -> Array:
    u, v = _pick(channel_set, total), _pick(channel_set, count)
    return np.array([u, v, _pick(channel_set, squares), u, v])


def _positive_rate(channel_set: c.ChannelSet) -> Array:
    return _share(channel_set, [c.COUNT + 1, c.COUNT + 3], [c.COUNT, c.COUNT + 2])


def _expected(label: int) -> Array:
    """The positive-decision rate, with each row weighted by its score's probability of `label`."""
    ones, scores = (
        [_pick("classification", block + decision) for decision in (0, 1)] for block in (c.COUNT + 2, c.SCORE_SUM)
    )
    refused, approved = scores if label else [one - score for one, score in zip(ones, scores, strict=True)]
    # The squares are those of the unseen 0/1 label, so the interval is as wide as it will be once labels come.
    return np.array([approved, refused + approved, approved, approved, refused + approved])


def _calibration() -> Array:
    """Per score bin, the label less the score, so that groups spread differently within a bin show no gap."""
    strata = []
    for score_bin in range(c.SCORE_BINS):
        no, yes = (_pick("classification", c.BIN_COUNT + 2 * score_bin + label) for label in (0, 1))
        u, middle = yes - _pick("classification", c.BIN_SCORES + score_bin), (score_bin + 0.5) / c.SCORE_BINS
        # The squares take each score as its bin's middle.
        strata.append([u, no + yes, yes * (1 - middle) ** 2 + no * middle**2, u, no + yes])
    return np.concatenate(strata, axis=1)


_TN, _FP, _FN, _TP = range(c.CONFUSION, c.CONFUSION + 4)
_LEVEL_AND_TILT = np.array([np.ones(c.SCORE_BINS), np.sign(np.arange(c.SCORE_BINS) - (c.SCORE_BINS - 1) / 2)])

RATES: dict[c.ChannelSet, list[Rate]] = {
    "classification": [
        Rate("demographic_parity", "positive_rate", "rows", _positive_rate("classification")),
        Rate("tpr", "tpr", "rows labelled positive", _share("classification", [_TP], [_FN]), True, True),
        Rate("fpr", "fpr", "rows labelled negative", _share("classification", [_FP], [_TN]), True, True),
        Rate(
            "predictive_parity",
            "precision",
            "labelled positive decisions",
            _share("classification", [_TP], [_FP]),
            True,
        ),
        Rate(
            "calibration", "calibration", "labelled rows with a score", _calibration(), True, patterns=_LEVEL_AND_TILT
        ),
        Rate("tpr_estimated", "tpr_estimated", "expected positives", _expected(1), estimated=True),
        Rate("fpr_estimated", "fpr_estimated", "expected negatives", _expected(0), estimated=True),
    ],
    "decisions": [Rate("intersectional", "positive_rate", "rows", _positive_rate("decisions"))],
    "regression": [
        Rate(metric, metric, among, _mean("regression", *sums), among != "rows", proportion=False)
        for metric, among, sums in [
            ("mean_prediction", "rows", (c.ROWS, c.PREDICTION, c.PREDICTION_SQUARES)),
            ("mean_error", "labelled rows", (c.LABELLED, c.ERROR, c.ERROR_SQUARES)),
            ("absolute_error", "labelled rows", (c.LABELLED, c.ERROR_SIZE, c.ERROR_SQUARES)),
        ]
    ],
    "predictions": [
        Rate(
            "intersectional",
            "mean_prediction",
            "rows",
            _mean("predictions", c.ROWS, c.PREDICTION, c.PREDICTION_SQUARES),
            proportion=False,
        )
    ],
}

NEGATIVE_RATE = Rate(
    "demographic_parity",
    "negative_rate",
    "rows",
    _share("classification", [c.COUNT, c.COUNT + 2], [c.COUNT + 1, c.COUNT + 3]),
)


def counted_channels(channel_set: c.ChannelSet, labelled: bool) -> list[int]:
    """The channels that add up to the number of rows, or of labelled rows."""
    if channel_set in ("regression", "predictions"):
        return [c.LABELLED if labelled else c.ROWS]
    return [_TN, _FP, _FN, _TP] if labelled else list(range(c.COUNT, c.SCORE_SUM))


def count_rows(view: View, sums: Array, labelled: bool, column: int = ALL_ROWS) -> Array:
    """For each bucket or period of `sums`: its rows, or its labelled rows, weighted by one column of the moments."""
    channels = counted_channels(view.channel_set, labelled)
    rows: Array = np.einsum("bkc->b", view.fitted(sums)[:, :, channels[0] : channels[-1] + 1, column])
    return rows
