"""What a rule says when it starts or stops holding."""

from dataclasses import dataclass, field
from typing import Literal

from fairwatch.common.persist import stored

Rule = Literal["baseline", "limit", "shift", "groups_changed"]
Severity = Literal["warning", "page"]


@stored
@dataclass
class Signal:
    time: int
    attribute: str
    metric: str
    rule: Rule
    severity: Severity
    on: bool
    window: str | None = None
    groups: list[str] = field(default_factory=list)
    value: float | None = None  # the signed difference; for `shift`, the segment's rate
    baseline: float | None = None
    line: float | None = None
    onset: int | None = None  # when the change seems to have begun

    @property
    def source(self) -> tuple[str, ...]:
        """A page's rule is only named when it is raised, so it is no part of what holds the page."""
        return (
            self.attribute,
            self.metric,
            self.severity,
            *([] if self.severity == "page" else [self.rule, self.window or ""]),
        )
