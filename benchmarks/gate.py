"""How often `fairwatch check` gives each verdict, by the true parity gap and the number of rows. The limit is 0.1."""

import argparse
from collections import Counter
from itertools import product

import numpy as np
import polars as pl

from benchmarks.markdown import print_table
from fairwatch.check.run import check
from tests.support.logs import model_for

STATUSES = ("green", "yellow", "red", "inconclusive")


def shares(rows, gap, runs):
    random, verdicts = np.random.default_rng([rows, round(gap * 100)]), Counter()
    for _ in range(runs):
        group = random.random(rows) < 0.5
        log = pl.DataFrame({"group": group, "decision": random.random(rows) < 0.5 - gap * group})
        verdicts[check("m", model_for(), [log]).status] += 1
    return [f"{rows:,}", gap, *(f"{verdicts[status] / runs:.1%}" for status in STATUSES)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    runs = parser.parse_args().runs
    cases = product((100, 1000, 10_000), (0, 0.1, 0.2))
    print_table(["Rows", "True gap", *STATUSES], (shares(rows, gap, runs) for rows, gap in cases))


if __name__ == "__main__":
    main()
