"""`models.<name>.retrain`: the scheduled search for a fairer model."""

from typing import Literal

from pydantic import Field

from fairwatch.config.base import Section


class Retrain(Section):
    schedule: str | None = None
    attribute: str | None = None
    max_gap: float = Field(0.1, gt=0)
    objective: Literal["auc", "accuracy", "balanced_accuracy"] = "auc"
    max_loss: float = Field(0.03, ge=0)
    group_aware: bool = False
