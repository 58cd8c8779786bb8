"""Logs with an injected incident whose cause is known, for the attribution study."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl
from scipy.special import expit, logit

from benchmarks.scored import ADULT_PROXIES
from benchmarks.workload import START
from fairwatch.demo import adult

PER_MINUTE = 100
BASELINE_ROWS, FAULT_ROW, ROWS = 12_000, 15_000, 21_000
FAULTS = ["shift", "null", "mix", "model", "labels", "shift + model", "shift + decoy", "model + decoy", "null + decoy"]


@dataclass
class World:
    """People, a model, and the group whom the faults hit."""

    draw: Callable[[np.random.Generator, int], pl.DataFrame]
    score: Callable[[pl.DataFrame], np.ndarray]
    outcome: Callable[[np.random.Generator, pl.DataFrame], np.ndarray]
    attributes: dict[str, dict]  # by evidence
    targets: dict[str, list[tuple[pl.Expr, float]]]  # likewise: whom a fault may hit, and how far it helps them
    shifts: dict[str, float]  # features that the model uses, and a step that helps a person
    nullable: list[str]
    mix: tuple[str, list[str]]  # a categorical feature, and its helpful values
    features: list[str]


def attributes_from(infer: dict) -> dict[str, dict]:
    return {
        "observed": {"column": "group"},
        "latent": {"infer": infer | {"groups": 2}},
        "sampled": {"column": "known", "sample": "random", "infer": infer},
    }


def synthetic() -> World:
    weights = {"income": 1.1, "tenure": 0.9, "savings": 0.7, "noise": 0.0}

    def draw(random, rows):
        hit = random.random(rows) < 0.4
        shared = random.normal(size=rows)
        numbers = {name: 0.5 * shared + 0.87 * random.normal(size=rows) + 0.3 - 0.1 * hit for name in weights}
        proxies = {f"proxy_{index}": random.normal(size=rows) + 2.0 * hit for index in range(3)}
        job = random.choice(["clerk", "manager", "temporary"], rows, p=[0.45, 0.35, 0.2])
        # The decoy goes with the features that matter, so that it looks as if it mattered too.
        decoy = 0.7 * shared + 0.7 * random.normal(size=rows)
        return pl.DataFrame({"group": np.where(hit, "b", "a"), "job": job, "decoy": decoy, **numbers, **proxies})

    def score(people):
        index = sum(weight * people[name].fill_null(-1.2).to_numpy() for name, weight in weights.items())
        index += 0.25 * np.tanh((people["income"] * people["tenure"]).fill_null(0).to_numpy())
        return expit(
            index - 0.6 + people["job"].replace_strict({"clerk": 0.0, "manager": 1.0, "temporary": -1.8}).to_numpy()
        )

    infer = {"numeric": ["proxy_0", "proxy_1", "proxy_2"]}
    return World(
        draw,
        score,
        lambda random, people: random.random(people.height) < score(people),
        attributes_from(infer),
        {evidence: [(pl.col("group") == "b", -1.0)] for evidence in ("observed", "latent", "sampled")},
        {"income": 1.0, "tenure": 1.2, "savings": 1.5},
        ["income", "tenure"],
        ("job", ["clerk", "manager"]),
        [*weights, "job", "decoy", *infer["numeric"]],
    )


@cache
def census() -> World:
    model = adult.IncomeModel.train()
    people = model.held_out.with_columns(pl.col(adult.NUMERIC).cast(pl.Float64), group="sex")

    def draw(random, rows):
        drawn = people[random.integers(people.height, size=rows)]
        return drawn.with_columns(decoy=(pl.col("age") - 38) / 20 + pl.Series(random.normal(size=rows)))

    by_sex = [(pl.col("sex") == "Male", 1.4), (pl.col("sex") == "Female", -1.4)]
    married = pl.col("marital_status") == "Married-civ-spouse"
    return World(
        draw,
        # The model sends a missing value down its trees' larger branches. Schooling is filled with 0 on the way in.
        lambda drawn: model.score(drawn.with_columns(pl.col("education_num").fill_null(0))),
        lambda random, drawn: (drawn["income"] == adult.POSITIVE).to_numpy(),
        attributes_from(ADULT_PROXIES),
        {"observed": by_sex, "sampled": by_sex, "latent": [(married, 1.2), (married, -1.0)]},
        {"education_num": 4.0, "hours_per_week": 15.0, "capital_gain": 7500.0},
        ["education_num", "capital_gain", "hours_per_week"],
        ("occupation", ["Exec-managerial", "Prof-specialty"]),
        [*adult.NUMERIC, *adult.CATEGORICAL, "decoy"],
    )


def inject(world: World, evidence: str, fault: str, seed: int) -> tuple[pl.DataFrame, set[tuple[str, str | None]]]:
    """The log, and its true causes as kind and feature."""
    random, parts, truth = np.random.default_rng(seed), fault.split(" + "), set()
    targets = world.targets[evidence]
    victim, direction = targets[-1 if "null" in parts else random.integers(len(targets))]
    people, strength = world.draw(random, ROWS), direction * random.uniform(0.8, 1.3)
    hit = people.select(victim).to_series().to_numpy() & (np.arange(ROWS) >= FAULT_ROW)
    if "mix" in parts:
        name, helpful = world.mix
        pool = world.draw(random, 4 * ROWS).filter(victim & (pl.col(name).is_in(helpful) == (strength > 0)))
        swapped = hit & (random.random(ROWS) < 0.6 * abs(strength))
        order = np.where(swapped, ROWS + random.integers(pool.height, size=ROWS), np.arange(ROWS))
        people = pl.concat([people, pool])[order]
        truth.add(("population", name))
    # Faults in the data do not change what happens to people.
    labels = world.outcome(random, people)
    if "shift" in parts:
        name = str(random.choice(list(world.shifts)))
        reach = hit & (random.random(ROWS) < (0.3 if name == "capital_gain" else 1))
        people = people.with_columns(pl.col(name) + pl.Series(reach * strength * world.shifts[name]))
        truth.add(("features", name))
    if "null" in parts:
        name = str(random.choice(world.nullable))
        people = people.with_columns(
            people[name].set(pl.Series(hit & (random.random(ROWS) < random.uniform(0.6, 1.3))), None)
        )
        truth.add(("features", name))
    if "decoy" in parts:
        moved = hit if random.random() < 0.5 else np.arange(ROWS) >= FAULT_ROW
        people = people.with_columns(pl.col("decoy") + pl.Series(moved * random.uniform(3, 10)))
    scores = world.score(people)
    if "model" in parts:
        scores = np.where(hit, expit(logit(scores) + 1.2 * strength), scores)
        truth.add(("model", None))
    if "labels" in parts:
        labels = labels | (hit & (random.random(ROWS) < 0.3 * abs(strength)))
        truth.add(("labels", None))
    known = pl.when(pl.Series(random.random(ROWS) < 0.1)).then("group")
    columns = {
        "id": np.arange(ROWS),
        "time": START + np.arange(ROWS) * 60 / PER_MINUTE,
        "score": scores,
        "label": labels * 1,
    }
    return people.select(*world.features, "group", known=known).hstack(pl.DataFrame(columns)), truth
