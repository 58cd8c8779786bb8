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
    # For a page on the ratio of favourable decisions, rather than on their difference.
    relative: bool = False
    worse_off: str | None = None
    ratios: list[float] = field(default_factory=list)  # the worse-off group's rate over the other's: before, and now

    @property
    def source(self) -> tuple[str, ...]:
        """A page's rule is only named when it is raised, so it is no part of what holds the page."""
        if self.severity == "page":
            return self.attribute, self.metric, self.severity, "ratio" if self.relative else "difference"
        return self.attribute, self.metric, self.severity, self.rule, self.window or ""
