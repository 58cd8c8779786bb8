"""Scores the traffic since a retrain with its chosen candidate. No decision leaves this process; only gaps do."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fairwatch.config.model import Model
from fairwatch.decode.batch import ARRIVAL, LABEL
from fairwatch.engine.clock import Clock
from fairwatch.retrain.artifact import load_model
from fairwatch.retrain.gauge import Gauge, Sheet
from fairwatch.retrain.rows import newest, stored_rows, with_decisions

_MAX_ROWS = 200_000


def shadow(state_dir: Path, name: str, model: Model, result: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The gaps of the run's chosen candidate, in `folder`, and the live model's, on the same rows and groups."""
    settings = model.retraining
    candidate = load_model(folder, settings.estimator.trust if settings.estimator else ())
    frame = newest(stored_rows(state_dir, name, model, after=result["last_row_time"]), _MAX_ROWS)
    found = {"version": result["version"], "candidate": result["chosen"], "rows": frame.height, "gaps": [], "live": []}
    if frame.height < 2 * model.min_support:
        return found
    clock = Clock(model.shortest_window)
    clock.observe(frame[ARRIVAL].to_numpy())
    matured = pl.col(ARRIVAL) <= (clock.now or 0) - model.labels.mature_after
    frame = with_decisions(frame, model).with_columns(pl.when(matured).then(LABEL).alias(LABEL))
    candidate.require(frame.columns)
    sheet, scores = Sheet(Gauge(name, model, frame), frame), candidate.scores(frame)
    decisions = scores >= candidate.threshold
    if result["scope"] != "all":
        # Labels that exist for one live decision only would pass for the candidate's error rates.
        sheet.labels[:] = np.nan
    return found | {
        "gaps": sheet.gaps(scores, decisions),
        "live": sheet.gaps(sheet.live_scores, sheet.live_decisions),
        "positive_rate": float(decisions.mean()),
        "agreement": float((decisions == sheet.live_decisions).mean()),
    }
