"""Channels: the per-row quantities whose sums give every rate. A row is non-zero in only a few."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from fairwatch.common.arrays import Array
from fairwatch.common.records import Records
from fairwatch.ledger.fields import DECISION, LABEL, SCORE

SCORE_BINS = 10

# Classification. Each constant is the first channel of a block.
COUNT = 0  # + decision, + 2 if the row has a score
SCORE_SUM = 4  # + decision
CONFUSION = 6  # + decision + 2 * label
BIN_COUNT = 10  # + label + 2 * bin
BIN_SCORES = BIN_COUNT + 2 * SCORE_BINS  # + bin

# Regression. The error is the prediction less the label.
ROWS, PREDICTION, PREDICTION_SQUARES, LABELLED, ERROR, ERROR_SQUARES, ERROR_SIZE = range(7)

# Intersections sum only the leading channels, which need no label.
ChannelSet = Literal["classification", "decisions", "regression", "predictions"]
WIDTH: dict[ChannelSet, int] = {
    "classification": BIN_SCORES + SCORE_BINS,
    "decisions": SCORE_SUM,
    "regression": ERROR_SIZE + 1,
    "predictions": LABELLED,
}


@dataclass
class Entries:
    channels: Array  # [rows, entries], int32
    values: Array  # [rows, entries]


def entries(records: Records, channel_set: ChannelSet) -> Entries:
    pairs = (
        _regression(records) if channel_set in ("regression", "predictions") else _classification(records, channel_set)
    )
    pairs = pairs[: WIDTH[channel_set]]
    channels, values = (
        np.empty((len(records[SCORE]), len(pairs)), np.int32),
        np.empty((len(records[SCORE]), len(pairs))),
    )
    for index, (channel, value) in enumerate(pairs):
        channels[:, index], values[:, index] = channel, value
    return Entries(channels, values)


def _classification(records: Records, channel_set: ChannelSet) -> list[tuple[Array | int, Array | float]]:
    decision, scored = records[DECISION], ~np.isnan(records[SCORE])
    pairs: list[tuple[Array | int, Array | float]] = [(COUNT + decision + 2 * scored.view(np.int8), 1.0)]
    if channel_set == "decisions":
        return pairs
    score, labelled = np.where(scored, records[SCORE], 0), ~np.isnan(records[LABEL])
    pairs.append((SCORE_SUM + decision, score))
    if labelled.any():
        label, both = (records[LABEL] == 1).view(np.int8), labelled & scored
        score_bin = np.minimum((score * SCORE_BINS).astype(np.int8), SCORE_BINS - 1)
        pairs += [
            (CONFUSION + decision + 2 * label, labelled),
            (BIN_COUNT + label + 2 * score_bin, both),
            (BIN_SCORES + score_bin, score * both),
        ]
    return pairs


def _regression(records: Records) -> list[tuple[Array | int, Array | float]]:
    prediction, labelled = records[SCORE], ~np.isnan(records[LABEL])
    error = np.where(labelled, prediction - records[LABEL], 0)
    return list(enumerate([1.0, prediction, prediction**2, labelled, error, error**2, np.abs(error)]))
