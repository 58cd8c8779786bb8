"""`models.<name>.baseline` and `models.<name>.alerts`."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from fairwatch.common.times import DAY, HOUR
from fairwatch.config.base import ConfigPath, Duration, Section

Metric = Literal[
    "demographic_parity",
    "tpr",
    "fpr",
    "calibration",
    "predictive_parity",
    "intersectional",
    "mean_prediction",
    "mean_error",
    "absolute_error",
]
Limit = Annotated[float, Field(gt=0)]
DEFAULT_LIMITS: dict[Metric, float | None] = {
    "demographic_parity": 0.1,
    "fpr": 0.05,
    "tpr": 0.1,
    "calibration": 0.05,
    "intersectional": 0.15,
}


class Baseline(Section):
    first: Duration = Field(7 * DAY, gt=0)
    file: ConfigPath | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.file and "first" in self.model_fields_set:
            raise ValueError("give `first` or `file`, not both")
        return self


class Alerts(Section):
    baseline_ratio: float = Field(1.5, gt=1)
    min_change: float = Field(0.02, gt=0, lt=1)
    limits: dict[Metric, Limit | None] = DEFAULT_LIMITS
    false_page_interval: Duration = Field(90 * DAY, ge=HOUR)
    page: dict[Metric, bool] = {}

    @field_validator("limits")
    @classmethod
    def _over_defaults(cls, limits: dict[Metric, float | None]) -> dict[Metric, float | None]:
        return DEFAULT_LIMITS | limits

    def pages_on(self, metric: Metric) -> bool:
        return self.page.get(metric, metric != "predictive_parity")
