"""The bundled Adult data, and a model trained on part of it."""

from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import numpy as np
import polars as pl
from sklearn.ensemble import HistGradientBoostingClassifier

from fairwatch.common.arrays import Array

NUMERIC = ["age", "education_num", "hours_per_week", "capital_gain", "capital_loss"]
CATEGORICAL = ["workclass", "marital_status", "occupation", "relationship"]
POSITIVE = ">50K"
CREDIT = 'Becker and Kohavi, "Adult", UCI Machine Learning Repository, CC BY 4.0'
_TRAINING_ROWS = 14_000


def load_adult() -> pl.DataFrame:
    return pl.read_csv(files("fairwatch.demo").joinpath("data/adult.csv.gz").read_bytes())


@dataclass
class IncomeModel:
    """Boosted trees that never see sex or race, and the people whom they were not trained on."""

    trees: Any
    levels: dict[str, pl.Enum]
    held_out: pl.DataFrame

    @classmethod
    def train(cls) -> "IncomeModel":
        people = load_adult()
        people = people[np.random.default_rng(0).permutation(people.height)]
        levels = {name: pl.Enum(people[name].drop_nulls().unique().sort()) for name in CATEGORICAL}
        trees = HistGradientBoostingClassifier(
            max_iter=60, categorical_features=list(range(len(CATEGORICAL))), random_state=0
        )
        model = cls(trees, levels, people[_TRAINING_ROWS:])
        training = people[:_TRAINING_ROWS]
        trees.fit(model._matrix(training), (training["income"] == POSITIVE).to_numpy())
        return model

    def score(self, people: pl.DataFrame) -> Array:
        scores: Array = self.trees.predict_proba(self._matrix(people))[:, 1]
        return scores

    def _matrix(self, people: pl.DataFrame) -> Array:
        codes = (pl.col(name).cast(levels).to_physical() for name, levels in self.levels.items())
        return people.select(*codes, *NUMERIC).cast(pl.Float64).to_numpy()
