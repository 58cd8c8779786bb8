"""`models.<name>.retrain`: the scheduled search for a fairer model."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import available_timezones

from pydantic import Field, JsonValue, ValidationInfo, field_validator, model_validator

from fairwatch.common.times import DAY, HOUR, MINUTE, SECOND
from fairwatch.config.base import ConfigPath, Duration, Section
from fairwatch.config.cron import cron_trigger

Method = Literal[
    "reweighed",
    "resampled",
    "dropped",
    "penalised",
    "residualized",
    "adversarial",
    "group_thresholds",
    "equalized_odds",
    "group_models",
]
GROUP_AWARE: tuple[Method, ...] = ("group_thresholds", "equalized_odds", "group_models")


class Estimator(Section):
    """The user's own classifier, in place of boosted trees."""

    factory: str = Field(pattern=r"^[\w.]+[.:]\w+$")
    params: dict[str, JsonValue] = {}
    trust: list[str] = []


class Retrain(Section):
    schedule: str | None = None
    timezone: str = "UTC"
    on_page: bool = False
    page_cooldown: Duration = DAY
    attribute: str | None = None
    metric: Literal["demographic_parity", "tpr", "fpr", "equalized_odds"] = "demographic_parity"
    max_gap: float = Field(0.1, ge=0)
    objective: Literal["auc", "accuracy", "balanced_accuracy"] = "auc"
    max_loss: float = Field(0.03, ge=0)
    max_rate_change: float = Field(0.75, gt=0, lt=1)
    group_aware: bool = False
    methods: list[Method] | None = None
    estimator: Estimator | None = None
    select: Literal["auto", "semms", "l1", "none"] = "auto"
    training_share: float = Field(0.6, ge=0.3, le=0.8)
    max_rows: int = Field(1_000_000, ge=1000)
    timeout: Duration = Field(HOUR, ge=SECOND)
    nice: int = Field(10, ge=0, le=19)
    memory_mb: int = Field(4096, ge=64)
    out: ConfigPath | None = None
    keep: int = Field(5, ge=1)
    hook: Annotated[list[str], Field(min_length=1)] | None = None
    shadow: bool = False
    shadow_every: Duration = Field(15 * MINUTE, ge=SECOND)

    def trigger(self) -> Any:
        return cron_trigger(self.schedule, self.timezone) if self.schedule else None

    @field_validator("schedule")
    @classmethod
    def _fires(cls, schedule: str | None) -> str | None:
        if schedule is not None and not cron_trigger(schedule).get_next_fire_time(None, datetime.now(UTC)):
            raise ValueError(f"{schedule!r} never comes")
        return schedule

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, timezone: str) -> str:
        if timezone != "UTC" and timezone not in available_timezones():
            raise ValueError(f"{timezone!r} is not a time zone, such as Europe/Paris")
        return timezone

    @field_validator("hook")
    @classmethod
    def _program_beside_config(cls, hook: list[str] | None, info: ValidationInfo) -> list[str] | None:
        folder = (info.context or {}).get("folder", Path())
        return [str(folder / hook[0]), *hook[1:]] if hook and "/" in hook[0] else hook

    @model_validator(mode="after")
    def _opted_in(self) -> Self:
        if not self.group_aware and (asked := [name for name in self.methods or [] if name in GROUP_AWARE]):
            raise ValueError(f"the method {asked[0]!r} treats groups differently, so it needs `group_aware: true`")
        return self
