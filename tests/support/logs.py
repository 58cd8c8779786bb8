"""Synthetic prediction logs with a known truth, and shortcuts for reading reports."""

import numpy as np
import polars as pl

import fairwatch

START = 1_767_225_600  # 2026-01-01T00:00:00Z
OBSERVED = {"group": {"column": "group"}}
REGION = {"region": {"column": "region"}}
PROXIES = {"numeric": ["x0", "x1", "x2"]}
LATENT = {"segment": {"infer": PROXIES}}
SAMPLED = {"group": {"column": "known", "sample": "random", "infer": PROXIES}}
PROXY = {"group": {"probabilities": {"a": "p_a", "b": "p_b"}}}


def make_log(rows=20_000, gap=0.05, per_minute=200, separation=3.0, sampled=0.05, share=0.5, seed=0):
    """Group `a` is approved more often than `b` by `gap`, which may be one number per row. Scores are calibrated."""
    random = np.random.default_rng(seed)
    in_a = random.random(rows) < share
    approved = random.random(rows) < 0.4 + np.where(in_a, 0, -np.asarray(gap))
    score = (approved + random.random(rows)) / 2
    proxies = random.normal(size=(3, rows)) + separation * (in_a - 0.5)
    p_a = 1 / (1 + (1 - share) / share * np.exp(-separation * proxies.sum(0)))
    group = pl.Series(in_a).replace_strict({True: "a", False: "b"})
    return pl.DataFrame(
        {
            "id": np.arange(rows),
            "time": START + np.arange(rows) * 60 / per_minute,
            "score": score,
            "label": (random.random(rows) < score).astype(int),
            "group": group,
            "known": group.set(pl.Series(random.random(rows) >= sampled), None),
            "region": pl.Series(["north", "south", "east"]).gather(random.integers(0, 3, rows)),
            "p_a": p_a,
            "p_b": 1 - p_a,
            **{f"x{index}": values for index, values in enumerate(proxies)},
        }
    )


def step(rows, at, before, after):
    return np.where(np.arange(rows) < at, before, after)


def config_for(attributes=OBSERVED, **model):
    return {"models": {"m": {"attributes": attributes, **model}}}


def model_for(attributes=OBSERVED, **model):
    return fairwatch.load_config(config_for(attributes, **model)).models["m"]


def report_on(log, attributes=OBSERVED, late=None, **model):
    return fairwatch.report(config_for(attributes, **model), log, late)["models"]["m"]


def gap_of(report, metric="demographic_parity", window="all", attribute=None):
    gaps = (gap for gap in report["gaps"] if (gap["metric"], gap["window"]) == (metric, window))
    return next(gap for gap in gaps if attribute in (None, gap["attribute"]))


def gap_values(report, attribute=None):
    gaps = (gap for gap in report["gaps"] if attribute in (None, gap["attribute"]))
    return {(gap["attribute"], gap["metric"], gap["window"]): gap["value"] for gap in gaps}


def alerts_of(report, **wanted):
    return [alert for alert in report["alerts"] if wanted.items() <= alert.items()]
