"""`models.<name>`: how to read one model's log and what to watch in it."""

from itertools import combinations
from typing import Annotated, Literal, Self

from pydantic import ByteSize, Field, field_validator, model_validator

from fairwatch.common.persist import stored
from fairwatch.common.times import DAY, SECOND, parse_duration
from fairwatch.config.alerts import Alerts, Baseline
from fairwatch.config.attribute import Attribute
from fairwatch.config.base import Duration, LogValue, Name, Section
from fairwatch.config.payload import Payload
from fairwatch.config.retrain import Retrain
from fairwatch.config.snapshots import Snapshots
from fairwatch.config.sources import AnySource


class Columns(Section):
    id: str = "id"
    time: str = "time"
    score: str = "score"
    decision: str = "decision"
    label: str = "label"
    version: str | None = None

    @property
    def named(self) -> dict[str, str]:
        """Role to column name."""
        return {role: name for role, name in self if name is not None}

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        names = list(self.named.values())
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"the column {twice[0]!r} has two roles")
        return self


class Labels(Section):
    mature_after: Duration = 0


class Retention(Section):
    rows: Duration = Field(30 * DAY, gt=0)
    joins: Duration = Field(120 * DAY, gt=0)
    aggregates: Duration = Field(1100 * DAY, gt=0)
    disk: ByteSize = Field(ByteSize(20 * 10**9), ge=10**6)  # for rows and join records together
    waiting_labels: int = Field(10_000_000, ge=0)


@stored
class Model(Section):
    attributes: dict[Name, Attribute] = Field(min_length=1)
    sources: list[AnySource] = []
    task: Literal["binary", "multiclass", "regression"] = "binary"
    columns: Columns = Columns()
    time_format: str | None = None
    threshold: float = Field(0.5, ge=0, le=1)
    positive_label: LogValue = "1"
    negative_label: LogValue | None = None
    positive_decision: LogValue | None = None
    negative_decision: LogValue | None = None
    favourable: Literal["positive", "negative"] = "positive"
    features: list[str] | None = None
    labels: Labels = Labels()
    retention: Retention = Retention()
    intersections: list[Annotated[list[str], Field(min_length=2, max_length=3)]] | None = None
    windows: list[str] = Field(["1h", "1d", "7d"], min_length=1, max_length=8)
    min_support: int = Field(30, ge=1)
    baseline: Baseline = Baseline()
    alerts: Alerts = Alerts()
    snapshots: Snapshots = Snapshots()
    payload: Payload = Payload()
    retrain: Retrain | None = None

    @property
    def crosses(self) -> list[tuple[str, ...]]:
        chosen = combinations(self.attributes, 2) if self.intersections is None else self.intersections
        return list(dict.fromkeys(tuple(names) for names in chosen))

    @property
    def window_spans(self) -> dict[str, int]:
        return {name: parse_duration(name) for name in self.windows}

    @property
    def shortest_window(self) -> int:
        return min(self.window_spans.values())

    @property
    def retraining(self) -> Retrain:
        return self.retrain or Retrain()

    def keeps(self, what: Literal["rows", "joins", "aggregates"]) -> int:
        """Retention, lengthened so that nothing expires before its labels have matured and been used."""
        maturity = self.labels.mature_after
        span: int = getattr(self.retention, what)
        if what == "aggregates":
            return max(span, maturity + max(self.baseline.first, *self.window_spans.values()) + DAY)
        return max(span, maturity + min(span, 30 * DAY))

    @field_validator("windows")
    @classmethod
    def _durations(cls, windows: list[str]) -> list[str]:
        if min(parse_duration(name) for name in windows) < SECOND:
            raise ValueError("a window must be at least 1s")
        return windows

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        used = [name for cross in self.crosses for name in cross]
        if self.retrain and self.retrain.attribute:
            used.append(self.retrain.attribute)
        if unknown := [name for name in used if name not in self.attributes]:
            raise ValueError(f"{unknown[0]!r} is not one of the attributes ({', '.join(self.attributes)})")
        if any(len(set(cross)) < len(cross) for cross in self.crosses):
            raise ValueError("an intersection names the same attribute twice")
        return self

    @model_validator(mode="after")
    def _no_circular_proxies(self) -> Self:
        outputs = {self.columns.score, self.columns.decision, self.columns.label}
        for name, attribute in self.attributes.items():
            infer = attribute.infer
            if infer and not infer.allow_outputs and (circular := outputs.intersection(infer.columns)):
                raise ValueError(
                    f"attributes.{name}.infer uses {min(circular)!r}: groups inferred from the model's own output or "
                    "label make the gap circular. Remove it, or set `allow_outputs: true` under `infer`"
                )
        return self
