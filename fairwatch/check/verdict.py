"""Findings, and the one verdict that they add up to."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from fairwatch.alerts.wording import figure, interval

Status = Literal["red", "inconclusive", "yellow", "green", "skipped"]
WORST_FIRST: tuple[Status, ...] = ("red", "inconclusive", "yellow", "green", "skipped")
_EXIT_CODES = {"red": 1, "inconclusive": 3}


@dataclass(frozen=True)
class Finding:
    """One test of one gap. For the rule `against`, the figures are of the candidate's gap less the live model's."""

    status: Status
    reason: str
    attribute: str
    metric: str
    rule: Literal["limit", "against", "input"] = "limit"
    evidence: str | None = None
    fold: str | None = None
    value: float | None = None
    lower: float | None = None
    upper: float | None = None
    limit: float | None = None
    groups: list[str] = field(default_factory=list)
    # Whether its evidence is strong enough for a log to pass on it.
    decisive: bool = False

    @property
    def name(self) -> str:
        fold = "" if self.fold is None else f", fold {self.fold}"
        return f"{self.attribute} {self.metric}{' against live' * (self.rule == 'against')}{fold}"

    @property
    def detail(self) -> str:
        if self.value is None:
            return self.reason
        return (
            f"{figure(self.value)} (95%: {interval(vars(self))}; limit {figure(self.limit)}; {', '.join(self.groups)}; "
            f"{self.evidence} evidence): {self.reason}"
        )


@dataclass
class Verdict:
    model: str
    rows: dict[str, int]
    findings: list[Finding]
    notes: list[str]

    @property
    def status(self) -> Status:
        return min((finding.status for finding in self.findings), key=WORST_FIRST.index)

    @property
    def exit_code(self) -> int:
        return _EXIT_CODES.get(self.status, 0)

    @property
    def headline(self) -> str:
        counts = Counter(finding.status for finding in self.findings)
        parts = ", ".join(f"{counts[status]} {status}" for status in WORST_FIRST if counts[status])
        return f"{self.status.upper()}: {self.model}, on {self.rows['accepted']:,} rows ({parts})"

    def explain(self) -> str:
        """The headline, and a line for each finding that is not green."""
        ordered = sorted(self.findings, key=lambda finding: WORST_FIRST.index(finding.status))
        lines = [f"{item.status}: {item.name}: {item.detail}" for item in ordered if item.status != "green"]
        return "\n  ".join([self.headline, *lines])

    def describe(self) -> dict[str, Any]:
        return {"verdict": self.status} | asdict(self)
