"""On Adult: the smallest harm to women that each design sees, and each evidence level's gap beside the true one."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.markdown import print_table
from benchmarks.scored import ADULT_PROXIES, COMPAS_PROXIES, adult_log, compas_log, timed
from tests.support.logs import report_on

WIDER = {"numeric": ["age", "hours_per_week"], "categorical": ["relationship", "marital_status", "occupation"]}
DESIGNS = {
    "latent, 2 segments": {"infer": ADULT_PROXIES | {"groups": 2}},
    "latent, segments by BIC (the default)": {"infer": ADULT_PROXIES},
    "latent, 16 segments": {"infer": ADULT_PROXIES | {"groups": 16}},
    "latent, 16 segments, with occupation and hours": {"infer": WIDER | {"groups": 16}},
    "sampled, 5% known": {"column": "known", "sample": "random", "infer": ADULT_PROXIES},
    "observed": {"column": "sex"},
}
SHARES = [0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.75, 1.0]


def with_sample(log, attribute, share, seed):
    return log.with_columns(
        known=pl.when(pl.Series(np.random.default_rng([seed, 1]).random(log.height) < share)).then(attribute)
    )


def severities(design, hours, seed, denied=0.0, factor=1.0):
    """What `hours` of harm to women raise, after a baseline as long, at 200 rows a minute and with no labels."""
    people, random, rows = adult_log(), np.random.default_rng(seed), 2 * hours * 60 * 200
    log = with_sample(timed(people[random.integers(people.height, size=rows)].drop("label")), "sex", 0.05, seed)
    harmed = (pl.col("sex") == "Female") & (pl.int_range(rows) >= rows // 2)
    log = log.with_columns(
        score=pl.when(harmed).then(pl.col("score") * factor * (random.random(rows) >= denied)).otherwise("score")
    )
    alerts = report_on(log, {"a": design}, baseline={"first": f"{hours}h"})["alerts"]
    return {alert["severity"] for alert in alerts if alert["rule"] != "limit"}


def smallest(design, hours, seeds, wanted):
    """The least share of women's approvals whose loss every seed sees, by bisection."""
    low, high = 0, len(SHARES)
    while low < high:
        middle = (low + high) // 2
        seen = all(wanted & severities(design, hours, seed, denied=SHARES[middle]) for seed in range(seeds))
        low, high = (low, middle) if seen else (middle + 1, high)
    return f"{SHARES[low]:.0%}" if low < len(SHARES) else "never"


def sensitivity(hours, seeds):
    for name, design in DESIGNS.items():
        halved = [min(severities(design, hours, seed, factor=0.5), default="nothing") for seed in range(seeds)]
        quiet = sum(bool(severities(design, hours, seed)) for seed in range(seeds))
        sizes = (smallest(design, hours, seeds, wanted) for wanted in ({"warning", "page"}, {"page"}))
        yield name, *sizes, ", ".join(sorted(set(halved))), f"{quiet} of {seeds}"


def levels(log, attribute, infer, folder):
    """A quarter of the people are the reference file; the gaps are those of the rest."""
    reference, log = log[: log.height // 4], log[log.height // 4 :]
    reference.write_parquet(folder / "reference.parquet")
    designs = [
        {"column": attribute},
        {"column": "known", "sample": "random", "infer": infer},
        {"column": attribute, "reference": folder / "reference.parquet", "infer": infer},
        {"infer": infer | {"groups": 2}},
    ]
    for design in designs:
        gap = report_on(with_sample(log, attribute, 1000 / log.height, 0), {"a": design})["gaps"][0]
        yield f"{gap['value']:.3f} ({gap['lower']:.3f} to {gap['upper']:.3f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder with compas.csv")
    parser.add_argument("--hours", type=int, default=12)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    adult = adult_log()
    denied = adult.with_columns(score=pl.col("score") * (pl.col("sex") == "Male"))
    cases = [("Adult, sex", adult, "sex", ADULT_PROXIES), ("Adult, every woman denied", denied, "sex", ADULT_PROXIES)]
    if options.data:
        cases.append(("COMPAS, race", compas_log(options.data), "black", COMPAS_PROXIES))
    with tempfile.TemporaryDirectory() as folder:
        rows = ((name, *levels(*case, Path(folder))) for name, *case in cases)
        print_table(["Parity gap", "observed (true)", "sampled, 1,000 known", "proxy", "latent, 2 segments"], rows)
    headers = ["Design", "Least loss that alerts", "Least that pages", "Scores halved", "Quiet runs that alert"]
    print_table(headers, sensitivity(options.hours, options.seeds))


if __name__ == "__main__":
    main()
