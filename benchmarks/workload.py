"""The log that the speed benchmarks share: about 200 bytes a line, with two hidden groups."""

import numpy as np
import polars as pl

START = 1_767_225_600


def make_rows(rows, numbers=6, categories=4, groups=2, per_second=100.0, first_id=0, seed=0):
    random = np.random.default_rng([seed, first_id])
    hidden, ids = random.integers(groups, size=rows), np.arange(first_id, first_id + rows)
    centres = np.random.default_rng(seed).normal(size=(numbers, groups)) * 1.2
    values = centres[:, hidden] + random.normal(size=(numbers, rows))
    score = 1 / (1 + np.exp(-0.5 * values[0] + 0.4 * values[1] - random.normal(size=rows)))
    levels = pl.Series(["north", "south", "east", "west", "centre"])
    return pl.DataFrame(
        {
            "id": "req-" + pl.Series(ids).cast(pl.String).str.zfill(9),
            "time": pl.Series(((START + ids / per_second) * 1e6).astype(np.int64))
            .cast(pl.Datetime("us"))
            .dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
            **{f"x{index}": column.round(4) for index, column in enumerate(values)},
            **{f"c{index}": levels.gather((hidden + random.integers(4, size=rows)) % 5) for index in range(categories)},
            "score": score.round(4),
            "label": (random.random(rows) < score).astype(np.int8),
        }
    )


def make_model(numbers=6, groups=2, observed=1):
    """Segments from the numbers and one category, beside observed attributes, their intersections and all alerts."""
    infer = {"numeric": [f"x{index}" for index in range(min(numbers, 6))], "categorical": ["c0"], "groups": groups}
    attributes = {f"c{index}": {"column": f"c{index}"} for index in range(1, observed + 1)}
    return {"attributes": {"segment": {"infer": infer}, **attributes}, "baseline": {"first": "1h"}}
