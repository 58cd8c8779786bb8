"""A case, worked out: the snapshot that is stored and shown. It holds aggregates only."""

from typing import Any

import numpy as np

from fairwatch.attribution import wording
from fairwatch.attribution.case import CLEAR, Case, Sample
from fairwatch.attribution.causes import Cause, find_causes
from fairwatch.attribution.drift import Drift
from fairwatch.attribution.onset import has_onset
from fairwatch.attribution.subgroup import most_harmed
from fairwatch.attribution.surrogate import Surrogate
from fairwatch.attribution.targets import counted_rows
from fairwatch.attribution.weighted import effective_rows
from fairwatch.common.normal import Z95

Snapshot = dict[str, Any]
_FEWEST_ROWS = 15
_HARD_DRIFT, _MOST_HARMLESS = 0.5, 3


def take_snapshot(case: Case) -> Snapshot:
    snapshot: Snapshot = case.facts | {"causes": [], "subgroup": None, "harmless": [], "sample": None}
    # A page's own detector has dated it already.
    if snapshot["onset"] and snapshot["severity"] != "page" and not (case.steps and has_onset(case.steps)):
        snapshot["onset"] = snapshot["version_change"] = None
    obstacle, reason = case.obstacle, None
    if case.sample and obstacle:
        obstacle += _moved_proxy(case.sample, case.proxies)
    elif case.sample and not (obstacle := _too_few(case.sample, snapshot["metric"])):
        reason = _explain(snapshot, case, case.sample)
    change = snapshot["after"] - snapshot["before"] if None not in (snapshot["after"], snapshot["before"]) else 0.0
    rest = change - sum(cause["effect"] for cause in snapshot["causes"])
    changed = case.changed or bool(snapshot["causes"])
    return snapshot | {
        "headline": wording.headline(snapshot, changed, reason, obstacle),
        "changed": changed,
        "reason": obstacle,
        "unexplained": {"share": rest / change if change else 1.0, "effect": rest},
        "next_step": wording.next_step(snapshot, changed),
    }


def _explain(snapshot: Snapshot, case: Case, sample: Sample) -> str | None:
    """Fills in what the rows say, and returns the top cause's clause."""
    drift, change = Drift.of(sample), snapshot["after"] - snapshot["before"]
    surrogate = Surrogate.of(sample, drift)
    moved_enough = change and (case.changed or case.suggestive)
    causes = find_causes(sample, snapshot["metric"], change, drift, surrogate) if moved_enough else []
    if not (case.changed or any(cause.certain and cause.effect / change > 0.5 for cause in causes)):
        causes = []
    clauses = [wording.describe_cause(cause, sample, drift, surrogate.fit, snapshot) for cause in causes]
    moved = set(np.flatnonzero(drift.z.max(0) > CLEAR).tolist())
    # The inputs that the model uses are searched first.
    searched = list(dict.fromkeys([*surrogate.inputs, *range(len(sample.names))]))
    snapshot |= {
        "causes": [_entry(sample, drift, *pair, change) for pair in zip(causes, clauses, strict=True)],
        "subgroup": most_harmed(sample, case.favourable_positive, searched, moved),
        "harmless": _harmless(sample, drift, causes, wording.side_names(snapshot)),
        "sample": {"before": len(sample.before), "after": len(sample.after), "fit": surrogate.fit},
    }
    return clauses[0] if causes and causes[0].effect / change > 0 else None


def _entry(sample: Sample, drift: Drift, cause: Cause, clause: str, change: float) -> dict[str, Any]:
    feature = None if cause.source is None else sample.names[cause.source]
    return {
        "kind": cause.kind,
        "feature": feature,
        "share": cause.effect / change,
        "effect": cause.effect,
        "lower": cause.effect - Z95 * cause.se,
        "upper": cause.effect + Z95 * cause.se,
        "missing": cause.kind == "features" and cause.source is not None and drift.went_missing(cause.source),
        "certain": cause.certain,
        "detail": wording.sentence(clause, feature),
    }


def _harmless(sample: Sample, drift: Drift, causes: list[Cause], sides: list[str]) -> list[dict[str, str]]:
    """The features that a drift monitor would point at, though they were not found to move this gap."""
    sizes, blamed = (drift.size * (drift.z > CLEAR)).max(0), {cause.source for cause in causes}
    hard = [
        index
        for index in np.argsort(-sizes).tolist()
        if sizes[index] > _HARD_DRIFT
        and index not in blamed
        and ((own := sample.column(index)) is None or own.is_feature)
    ]
    return [
        {"feature": name, "detail": wording.sentence(wording.describe_drift(sample, drift, index, sides), name)}
        for index in hard[:_MOST_HARMLESS]
        for name in [sample.names[index]]
    ]


def _moved_proxy(sample: Sample, proxies: list[str]) -> str:
    drift = Drift.of(sample)
    clarity = drift.z[0] * np.isin(sample.names, proxies)
    moved = clarity.max(initial=0) > CLEAR
    return f"; {wording.describe_drift(sample, drift, int(clarity.argmax()), ['everyone'])}" if moved else ""


def _too_few(sample: Sample, metric: str) -> str | None:
    for rows, period in zip(sample.periods, ("the baseline", "that time"), strict=True):
        if min(effective_rows(side * counted_rows(rows, metric)) for side in rows.sides) < _FEWEST_ROWS:
            return f"the sample holds too few rows of these groups from {period}"
    return None
