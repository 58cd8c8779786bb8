"""How often a snapshot's top cause is the injected one, beside ranking features by drift.

python -m benchmarks.attribution [--repeats N] [--seed N] [--jobs N] [--evidence LEVEL ...]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import count, product
from multiprocessing import get_context

import numpy as np
import polars as pl
from scipy.stats import ks_2samp

from benchmarks import incidents
from benchmarks.incidents import BASELINE_ROWS, FAULT_ROW, FAULTS, PER_MINUTE, World
from benchmarks.markdown import print_table
from benchmarks.workload import START
from fairwatch.attribution.snapshot import take_snapshot
from fairwatch.common.times import SECOND, parse_instant
from fairwatch.config.load import load_config
from fairwatch.replay.run import replay

_FAULT_TIME = (START + FAULT_ROW * 60 // PER_MINUTE) * SECOND
_TRIES = 6
_WORLDS = {"synthetic": incidents.synthetic, "Adult": incidents.census}


@dataclass
class Outcome:
    setting: str
    fault: str
    kind_right: bool
    feature_right: bool | None  # None where no feature is to blame
    all_found: bool
    wrongly_blamed: bool
    drift_right: bool
    onset_error: float | None  # minutes


def run_incident(world: World, name: str, evidence: str, fault: str, seed: int) -> Outcome | None:
    """Judges the first page after the fault, or else the first alert on a change. None if there was neither."""
    log, truth = incidents.inject(world, evidence, fault, seed)
    model = {
        "attributes": {"attribute": world.attributes[evidence]},
        "features": world.features,
        "windows": ["1h"],
        "baseline": {"first": f"{BASELINE_ROWS // PER_MINUTE}m"},
    }
    cases = [
        case
        for case in replay(*load_config({"models": {"m": model}}).pick(None), [log]).cases
        if parse_instant(case.facts["taken"]) > _FAULT_TIME
        and (case.facts["severity"] == "page" or case.facts["rule"] != "limit")
    ]
    if not cases:
        return None
    snapshot = take_snapshot(min(cases, key=lambda case: case.facts["severity"] != "page"))
    found = [(cause["kind"], cause["feature"]) for cause in snapshot["causes"] if cause["share"] > 0]
    top = found[0] if found else (None, None)
    features = {feature for _, feature in truth if feature}
    return Outcome(
        f"{name}, {evidence}",
        fault,
        kind_right=top[0] in {kind for kind, _ in truth},
        feature_right=next((feature for _, feature in found if feature), None) in features if features else None,
        all_found=truth <= set(found),
        wrongly_blamed=any(
            own["share"] > 0.2 and (own["kind"], own["feature"]) not in truth for own in snapshot["causes"]
        ),
        drift_right=most_drifted(log, world.features) in features,
        onset_error=snapshot["onset"] and abs(parse_instant(snapshot["onset"]) - _FAULT_TIME) / (60 * SECOND),
    )


def most_drifted(log: pl.DataFrame, features: list[str]) -> str:
    """As a general monitor ranks them, but told when the fault began, and given every row after it."""

    def distance(name: str) -> float:
        before, after = log[name][:BASELINE_ROWS], log[name][FAULT_ROW:]
        if before.dtype.is_numeric():
            return ks_2samp(before.fill_null(-1e9), after.fill_null(-1e9), method="asymp").statistic
        shares = [dict(own.value_counts(normalize=True).iter_rows()) for own in (before, after)]
        return sum(abs(shares[0].get(key, 0) - shares[1].get(key, 0)) for key in {*shares[0], *shares[1]}) / 2

    return max(features, key=distance)


def study(name: str, evidence: str, faults: list[str], repeats: int, seed: int) -> list[Outcome | None]:
    """None stands for a fault that raised no alert. Each of those is drawn again, a few times."""
    outcomes, seeds = [], count(seed * 100_000)
    for fault, _ in product(faults, range(repeats)):
        for _ in range(_TRIES):
            outcomes.append(run_incident(_WORLDS[name](), name, evidence, fault, next(seeds)))
            if outcomes[-1]:
                break
    return outcomes


def _row(title: str, outcomes: list[Outcome]) -> list:
    def share(values: list[bool]) -> str:
        return f"{np.mean(values):.0%}" if values else "-"

    blamable = [own for own in outcomes if own.feature_right is not None]
    return [
        title,
        len(outcomes),
        share([own.kind_right for own in outcomes]),
        share([bool(own.feature_right) for own in blamable]),
        share([own.drift_right for own in blamable]),
        share([own.all_found for own in outcomes]),
        share([own.wrongly_blamed for own in outcomes]),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=6)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--evidence", nargs="+", default=["observed", "latent"], choices=["observed", "latent", "sampled"]
    )
    options = parser.parse_args()
    with ProcessPoolExecutor(options.jobs, get_context("spawn")) as pool:
        runs = [
            pool.submit(study, *setting, FAULTS, options.repeats, 10 * options.seed + index)
            for index, setting in enumerate(product(_WORLDS, options.evidence))
        ]
        tried = [outcome for run in runs for outcome in run.result()]
    outcomes = [outcome for outcome in tried if outcome]
    titles = ["Top cause right", "Feature right", "Feature right by drift", "Every cause found", "False cause over 20%"]
    rows = [
        _row(title, [own for own in outcomes if getattr(own, key) == title])
        for key in ("setting", "fault")
        for title in dict.fromkeys(getattr(own, key) for own in outcomes)
    ]
    print_table(["", "Incidents", *titles], [*rows, _row("**all**", outcomes)])
    errors = [own.onset_error for own in outcomes if own.onset_error is not None]
    median, late = np.quantile(errors, [0.5, 0.9])
    print(f"\n{len(tried) - len(outcomes)} more faults raised no alert.")
    print(f"{len(errors)} incidents were dated. Error in minutes: median {median:g}, 90th percentile {late:.0f}.")


if __name__ == "__main__":
    main()
