"""A log that is hard for a fleet, and what it means for two reports to agree."""

import numpy as np
import polars as pl
import pytest

from tests.support.logs import LATENT, OBSERVED, REGION, make_log, step

WARM_UP = 5000
COUNTED = {
    "demographic_parity",
    "disparate_impact",
    "tpr",
    "fpr",
    "equalized_odds",
    "predictive_parity",
    "intersectional",
}
ATTRIBUTES = OBSERVED | REGION | LATENT
MODEL = {"columns": {"version": "version"}, "baseline": {"first": "1h"}}


def hard_log(rows=40_000):
    """The gap jumps late. After warm-up, a new region and a new model version appear, and some rows have no id."""
    place = pl.int_range(rows)
    return make_log(rows, gap=step(rows, rows * 3 // 4, 0.03, 0.3)).with_columns(
        region=pl.when((place > rows // 3) & (place % 7 == 0)).then(pl.lit("west")).otherwise("region"),
        version=pl.when(place > rows // 2).then(pl.lit("v2")).otherwise(pl.lit("v1")),
        id=pl.when((place < WARM_UP) | (place % 50 > 0)).then("id"),
    )


def labels_of(log):
    return log.select("id", "label").drop_nulls()


def differences(report, expected):
    """The largest difference in any gap or bound: by evidence, and apart for observed gaps made of scores."""
    found, wanted = (_gaps(own) for own in (report, expected))
    assert found.keys() == wanted.keys()
    largest = {}
    for key, gap in wanted.items():
        assert (found[key]["value"] is None, found[key]["groups"]) == (gap["value"] is None, gap["groups"]), key
        if gap["value"] is not None:
            kind = gap["evidence"] + " scores" * (key[1] not in COUNTED and gap["evidence"] == "observed")
            errors = [abs(found[key][part] - gap[part]) for part in ("value", "lower", "upper")]
            largest[kind] = float(np.max([largest.get(kind, 0), *errors]))
    return largest


def assert_same_gaps(report, expected):
    """Counts add exactly. Sums of scores and of posteriors differ by the order of their floating-point additions."""
    largest = differences(report, expected)
    print(f"largest differences over {len(_gaps(expected))} gaps: {largest}")
    assert largest.pop("observed") == 0
    assert largest == pytest.approx({"observed scores": 0, "latent": 0}, abs=1e-9)


def _gaps(report):
    gaps = (*report["gaps"], *report["versions"]["gaps"])
    return {(gap["attribute"], gap["metric"], gap["window"], gap.get("version")): gap for gap in gaps}
