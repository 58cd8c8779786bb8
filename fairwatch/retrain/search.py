"""One retrain, in memory: fit on the oldest rows, choose on the next, and judge on the newest."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.special import expit

from fairwatch.common.arrays import Array
from fairwatch.common.errors import InputError
from fairwatch.common.times import format_instant
from fairwatch.config.attribute import STRONGEST_FIRST
from fairwatch.config.model import Model
from fairwatch.config.retrain import Retrain
from fairwatch.decode.batch import ARRIVAL
from fairwatch.replay.inputs import OrderedRows
from fairwatch.retrain.candidate import CandidateModel, scores_of
from fairwatch.retrain.choice import Bar, Figures, choose, compared, frontier, knee, threshold_for
from fairwatch.retrain.gauge import Gauge, Sheet
from fairwatch.retrain.methods import Option, options
from fairwatch.retrain.reasons import why_judged, why_none
from fairwatch.retrain.rows import FEWEST_OF_A_CLASS, split
from fairwatch.retrain.training import Training

UNVERIFIED = (
    "The true gap is unverified. These gaps are between latent segments, which are not protected groups, and closing "
    "them can widen a real gap. Log the attribute for a random sample (`sample: random`) before relying on a candidate."
)
_PROXY = "The gaps rest on group probabilities, and hold only if those are calibrated."
_LEAK_AUC = 0.995


@dataclass
class Search:
    result: dict[str, Any]  # result.json, without version and paths
    models: dict[str, CandidateModel]


class _Bench:
    """The choosing or the held-out rows, with each option's scores and the live model's figures."""

    def __init__(self, frame: pl.DataFrame, gauge: Gauge, attribute: str, settings: Retrain) -> None:
        self.frame, self.sheet, self.attribute, self.settings = frame, Sheet(gauge, frame), attribute, settings
        self.live = self.measure(self.sheet.live_scores, self.sheet.live_decisions)
        self.scores: dict[str, Array] = {}
        self.figures: dict[str, Figures] = {}

    def measure(self, scores: Array, decisions: Array) -> Figures:
        return Figures.of(self.sheet, scores, decisions, self.attribute, self.settings.metric)

    def add(self, name: str, scores: Array, threshold: float) -> None:
        self.scores[name], self.figures[name] = scores, self.measure(scores, scores >= threshold)

    def rate(self, comparable: bool) -> float:
        return self.live.positive_rate if comparable else float(self.sheet.labels.mean())

    def bar(self, comparable: bool, loss_from: str | None) -> Bar:
        merit = (self.figures[loss_from] if loss_from else self.live).merit(self.settings.objective)
        return Bar(self.settings, merit, self.rate(comparable), self.sheet.labels)


def search(name: str, model: Model, rows: OrderedRows, say: Callable[[str], object] = lambda text: None) -> Search:
    if model.task == "regression":
        raise InputError("cannot retrain a model with `task: regression`; fairwatch.FairRegressor does that in Python")
    settings = model.retraining
    attribute = settings.attribute or min(
        model.attributes, key=lambda each: STRONGEST_FIRST.index(model.attributes[each].evidence)
    )
    evidence, parts = model.attributes[attribute].evidence, split(rows, model, settings)
    say(f"training on {parts.training.height:,} rows, for the {settings.metric} gap of {attribute!r} ({evidence})")
    gauge = Gauge(name, model, parts.training)
    training = Training.of(parts.training, model, settings, gauge, attribute)
    choosing, held_out = (_Bench(frame, gauge, attribute, settings) for frame in (parts.choosing, parts.held_out))
    notices = [*parts.notices, *training.notices, *{"latent": [UNVERIFIED], "proxy": [_PROXY]}.get(evidence, [])]
    comparable = all(
        FEWEST_OF_A_CLASS / 2 <= bench.sheet.live_decisions.sum() <= bench.frame.height - FEWEST_OF_A_CLASS / 2
        for bench in (choosing, held_out)
    )
    if not comparable:
        notices.append(
            "The live model gave nearly all of these rows one decision, so the labels' own positive rate stands in "
            "for its rate, and its gaps say little."
        )
    rate = choosing.rate(comparable)
    training.cut, training.say = _cut(training, rate), say
    made, models = _candidates(training, model, (choosing, held_out), rate)
    plain = [each for each, option in made.items() if option.method == "unconstrained"]
    best_plain = max(plain, key=lambda each: choosing.figures[each].merit(settings.objective))
    has_merit = all(getattr(bench.live, settings.objective) is not None for bench in (choosing, held_out))
    loss_from = None if comparable and has_merit else best_plain
    if held_out.figures[best_plain].merit("auc") > _LEAK_AUC:
        notices.append("The labels are predicted almost perfectly. Check that no feature records the outcome.")
    bar, final_bar = (bench.bar(comparable, loss_from) for bench in (choosing, held_out))
    favoured = choose(choosing.figures, bar)
    chosen = favoured if favoured and not final_bar.faults(held_out.figures[favoured]) else None
    reason = (
        why_judged(favoured, held_out.figures[favoured], final_bar) if favoured else why_none(choosing.figures, bar)
    )
    points = {
        each: (figures.gap, figures.merit(settings.objective))
        for each, figures in held_out.figures.items()
        if figures.gap is not None and "max_rate_change" not in final_bar.faults(figures)
    }
    front = frontier(points)
    bend = knee(points, front)
    shown = favoured or bend or best_plain
    result = {
        "model": name,
        "chosen": chosen,
        "reason": reason,
        "attribute": attribute,
        "evidence": evidence,
        "groups": gauge.monitor.groups[attribute].descriptions()
        or dict.fromkeys(gauge.monitor.groups[attribute].names),
        "scope": parts.scope,
        "notices": notices,
        **settings.model_dump(include={"metric", "objective", "max_gap", "max_loss", "max_rate_change", "group_aware"}),
        "loss_from": loss_from or "live",
        "rows": {part: _span(getattr(parts, part), parts.timed) for part in ("training", "choosing", "held_out")},
        "last_row_time": int(parts.held_out[ARRIVAL][-1]),
        "features": [feature.name for feature in training.inputs.features],
        "live": vars(held_out.live),
        "frontier": front,
        "knee": bend,
        "comparison": _comparison(held_out, shown, models[shown].threshold, final_bar.positive_rate),
        "candidates": [
            {"name": each, "method": option.method, "groups_at_decision": option.groups_at_decision}
            | {"evidence": evidence, "threshold": models[each].threshold, **option.details}
            | vars(held_out.figures[each])
            | {
                "fails": final_bar.faults(held_out.figures[each]),
                "fails_when_choosing": bar.faults(choosing.figures[each]),
            }
            for each, option in made.items()
        ],
    }
    return Search(result, models)


def _cut(training: Training, rate: float) -> float:
    """The objective's own best threshold. AUC has none, so it takes the one that gives the live model's rate."""
    if training.settings.objective == "auc":
        return float(np.clip(threshold_for(expit(training.inputs.of(training.base)), rate), 0.001, 0.999))
    return 0.5 if training.settings.objective == "accuracy" else float(training.labels.mean())


def _candidates(
    training: Training, model: Model, benches: tuple[_Bench, _Bench], rate: float
) -> tuple[dict[str, Option], dict[str, CandidateModel]]:
    """The options at the training cut, and at the threshold that keeps the live model's positive rate."""
    found = list(options(training))
    features, made, models = training.inputs.features, {}, {}
    scores = [scores_of([option.rule for option in found], features, bench.frame) for bench in benches]
    for index, option in enumerate(found):
        columns = training.stated.columns if training.stated and option.groups_at_decision == "stated" else []
        thresholds = {"": training.cut}
        if option.also_at_live_rate:
            thresholds["-live-rate"] = threshold_for(scores[0][index], rate)
        for suffix, threshold in thresholds.items():
            name = option.name + suffix
            made[name], models[name] = (
                option,
                CandidateModel(features, option.rule, threshold, model.columns.named, columns),
            )
            for bench, own in zip(benches, scores, strict=True):
                bench.add(name, own[index], threshold)
    return made, models


def _comparison(bench: _Bench, name: str, threshold: float, rate: float) -> dict[str, Any]:
    sheet, scores = bench.sheet, bench.scores[name]
    same_rate = scores >= threshold_for(scores, rate)
    gaps = compared(
        sheet.gaps(sheet.live_scores, sheet.live_decisions),
        sheet.gaps(scores, same_rate),
        sheet.gaps(scores, scores >= threshold),
    )
    worse = [f"{gap['attribute']} {gap['metric']}" for gap in gaps if gap["change"] == "worse"]
    return {"candidate": name, "same_rate": vars(bench.measure(scores, same_rate)), "worse": worse, "gaps": gaps}


def _span(frame: pl.DataFrame, timed: bool) -> dict[str, Any]:
    since, until = (format_instant(frame[ARRIVAL][index]) if timed else None for index in (0, -1))
    return {"count": frame.height, "from": since, "until": until}
