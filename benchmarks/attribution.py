"""How often a snapshot's top cause is the injected one, beside ranking features by drift.

python -m benchmarks.attribution [--repeats N] [--seed N] [--evidence LEVEL ...]
"""

import argparse
import time
from dataclasses import dataclass
from itertools import product

import numpy as np
import polars as pl
from scipy.stats import ks_2samp

import fairwatch
from benchmarks import incidents
from benchmarks.incidents import BASELINE_ROWS, FAULT_ROW, FAULTS, PER_MINUTE, START, World
from fairwatch.common.times import SECOND, parse_instant

_FAULT_TIME = (START + FAULT_ROW * 60 // PER_MINUTE) * SECOND
_TRIES = 6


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
    report = fairwatch.report({"models": {"m": model}}, log)["models"]["m"]
    alerts = [
        alert
        for alert in report["alerts"]
        if parse_instant(alert["started"]) > _FAULT_TIME and (alert["severity"] == "page" or alert["rule"] != "limit")
    ]
    if not alerts:
        return None
    alert = min(alerts, key=lambda own: own["severity"] != "page")
    snapshot = next(own for own in report["snapshots"] if own["alert"] == alert["id"])
    found = [(cause["kind"], cause["feature"]) for cause in alert["causes"] if cause["share"] > 0]
    top = found[0] if found else (None, None)
    features = {feature for _, feature in truth if feature}
    return Outcome(
        f"{name}, {evidence}",
        fault,
        kind_right=top[0] in {kind for kind, _ in truth},
        feature_right=next((feature for _, feature in found if feature), None) in features if features else None,
        all_found=truth <= set(found),
        wrongly_blamed=any(
            own["share"] > 0.2 and (own["kind"], own["feature"]) not in truth for own in alert["causes"]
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


def study(
    worlds: dict[str, World], levels: list[str], faults: list[str], repeats: int, seed: int
) -> tuple[list[Outcome], int]:
    """Also returns how many faults raised no alert. Each of those is drawn again, a few times."""
    outcomes, quiet, seeds = [], 0, iter(range(seed * 100_000, (seed + 1) * 100_000))
    for (name, world), evidence, fault, _ in product(worlds.items(), levels, faults, range(repeats)):
        for _ in range(_TRIES):
            if outcome := run_incident(world, name, evidence, fault, next(seeds)):
                outcomes.append(outcome)
                break
            quiet += 1
    return outcomes, quiet


def _row(title: str, outcomes: list[Outcome]) -> str:
    def share(values: list[bool]) -> str:
        return f"{np.mean(values):.0%}" if values else "-"

    blamable = [own for own in outcomes if own.feature_right is not None]
    cells = [
        share([own.kind_right for own in outcomes]),
        share([bool(own.feature_right) for own in blamable]),
        share([own.drift_right for own in blamable]),
        share([own.all_found for own in outcomes]),
        share([own.wrongly_blamed for own in outcomes]),
    ]
    return f"| {title} | {len(outcomes)} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=6)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--evidence", nargs="+", default=["observed", "latent"], choices=["observed", "latent", "sampled"]
    )
    options = parser.parse_args()
    worlds = {"synthetic": incidents.synthetic(), "Adult": incidents.census()}
    outcomes, quiet = study(worlds, options.evidence, FAULTS, options.repeats, options.seed)
    titles = ["Top cause right", "Feature right", "Feature right by drift", "Every cause found", "False cause over 20%"]
    print(f"| | Incidents | {' | '.join(titles)} |\n|{' --- |' * (len(titles) + 2)}")
    for key in ("setting", "fault"):
        for title in dict.fromkeys(getattr(own, key) for own in outcomes):
            print(_row(title, [own for own in outcomes if getattr(own, key) == title]))
    print(_row("**all**", outcomes))
    errors = [own.onset_error for own in outcomes if own.onset_error is not None]
    median, late = np.quantile(errors, [0.5, 0.9])
    print(f"\n{quiet} more faults raised no alert. The study took {time.process_time():.0f} CPU-seconds.")
    print(f"{len(errors)} incidents were dated. Error in minutes: median {median:g}, 90th percentile {late:.0f}.")


if __name__ == "__main__":
    main()
