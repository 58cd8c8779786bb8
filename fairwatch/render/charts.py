"""What a page's charts draw, as plain data for web/pages.js."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairwatch.common.arrays import Array
from fairwatch.common.times import SECOND, parse_instant
from fairwatch.config.model import Model
from fairwatch.engine.history import WINDOWS_SHOWN, Curve, Trend
from fairwatch.render.briefing import main_gaps
from fairwatch.render.words import Entry, crossed_name, metric_name

MOST_GROUPS_DRAWN = 8
_MOST_MARKS = 12
_CLEAR_REACH = 0.04


@dataclass
class Chart:
    title: str
    caption: str
    drawing: dict[str, Any]


def window_for(model: Model, report: Entry, age: int, attribute: str | None = None) -> str:
    """The shortest window whose history reaches back by `age`, and whose gaps are not lost in noise.

    For an incident on one `attribute`, being measurable is enough: a long window would water a fresh change down.
    """
    *shorter, longest = sorted(model.windows, key=model.window_spans.__getitem__)

    def clear(gap: Entry, steadiest: Entry) -> bool:
        if steadiest["value"] is None or attribute not in (None, gap["attribute"]):
            return True
        allowed = max(_CLEAR_REACH, 1.5 * (steadiest["upper"] - steadiest["value"]))
        return gap["value"] is not None and (attribute is not None or gap["upper"] - gap["value"] <= allowed)

    for window in shorter:
        reaches = WINDOWS_SHOWN * model.window_spans[window] > age
        if reaches and all(map(clear, main_gaps(report, window), main_gaps(report, longest))):
            return window
    return longest


def gap_chart(metric: str, trend: Trend, pages: Sequence[Entry]) -> Chart:
    one, other = map(crossed_name, trend.groups) if metric == "intersectional" else trend.groups
    caption = f"Between {one} and {other}" if metric == "calibration" else f"{one} minus {other}"
    times, pick = _along_time(trend)
    series = [{"name": "gap", "style": "gap"} | _figures(pick, y=trend.value, lower=trend.lower, upper=trend.upper)]
    if trend.largest is not None and not np.allclose(trend.largest, trend.value, equal_nan=True):
        series.append({"name": "widest of all", "style": "largest"} | _figures(pick, y=trend.largest))
    lines = {"baseline": trend.baseline, "alert line": trend.line, "limit": trend.limit}
    levels = [{"name": name, "y": level} for name, level in lines.items() if level is not None]
    drawing = times | {"series": series, "levels": levels, "marks": _marks(pages)}
    return Chart(f"Gap: {metric_name(metric).lower()}", caption, drawing)


def rates_chart(title: str, trend: Trend, groups: Sequence[str], pages: Sequence[Entry]) -> Chart:
    times, pick = _along_time(trend)
    series = [
        {"name": name, "style": f"group-{index}"} | _figures(pick, y=trend.rates[name])
        for index, name in enumerate(groups)
        if name in trend.rates and not np.isnan(trend.rates[name]).all()
    ]
    caption = "Each group" if len(trend.rates) <= len(series) else f"{len(series)} of {len(trend.rates)} groups"
    return Chart(title, caption, times | {"series": series, "levels": [], "marks": _marks(pages)})


def calibration_chart(curves: dict[str, Curve], groups: Sequence[str], period: str) -> Chart | None:
    drawn = {index: name for index, name in enumerate(groups) if name in curves}
    if not drawn:
        return None
    scores = np.unique(np.concatenate([curves[name].scores for name in drawn.values()]))
    series = []
    for index, name in drawn.items():
        curve, pick = curves[name], np.full(len(scores), -1)
        pick[np.searchsorted(scores, curve.scores)] = np.arange(len(curve.scores))
        figures = _figures(pick, y=curve.outcomes, lower=curve.lower, upper=curve.upper)
        series.append({"name": name, "style": f"group-{index}"} | figures)
    drawing = {"kind": "calibration", "x": scores.tolist(), "series": series, "levels": [], "marks": []}
    return Chart("Calibration curves", f"Outcome rate by score, {period}", drawing)


def _along_time(trend: Trend) -> tuple[dict[str, Any], Array]:
    """Points and the period that each shows, or -1 for a pause. A period that overlaps no other is drawn flat."""
    points: list[tuple[float, int]] = []
    for period, (start, end) in enumerate(zip(trend.starts / SECOND, trend.ends / SECOND, strict=True)):
        previous = points[-1][0] if points else start
        if start > previous:
            points.append(((previous + start) / 2, -1))
        if start >= previous:
            points.append((start + 0.001, period))
        points.append((end, period))
    pick = np.array([period for _, period in points])
    spans = _figures(pick, starts=trend.starts / SECOND, ends=trend.ends / SECOND)
    return {"kind": "time", "x": [float(time) for time, _ in points]} | spans, pick


def _figures(pick: Array, **arrays: Array) -> dict[str, Any]:
    picked = {name: np.append(array, np.nan)[pick].round(4) for name, array in arrays.items()}
    return {name: [None if np.isnan(value) else value for value in own.tolist()] for name, own in picked.items()}


def _marks(pages: Sequence[Entry]) -> list[dict[str, Any]]:
    marks = [("page", alert["started"]) for alert in pages[-_MOST_MARKS:]]
    marks += [("began", alert["onset"]) for alert in pages[-1:] if alert["onset"]]
    return [{"name": name, "x": parse_instant(time) / SECOND} for name, time in marks]
