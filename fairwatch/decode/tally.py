"""Running counts of what happened to a model's rows."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from fairwatch.common.persist import stored
from fairwatch.config.sources import Kind
from fairwatch.decode.batch import Fault

_MAX_PROBLEMS = 200


@stored
@dataclass
class Problem:
    """All rows that had one fault, with the place of the first."""

    kind: Kind
    reason: str
    message: str
    rejects: bool
    place: str
    example: str | None
    rows: int = 0

    def sentence(self) -> str:
        return f"{self.place}: {self.message}" + (f" (found {self.example!r})" if self.example else "")


@stored
@dataclass
class Tally:
    counts: dict[str, int] = field(default_factory=dict)
    problems: dict[str, Problem] = field(default_factory=dict)

    def __getitem__(self, outcome: str) -> int:
        return self.counts.get(outcome, 0)

    def add(self, outcome: str, rows: int) -> None:
        self.counts[outcome] = self[outcome] + int(rows)

    def note(self, faults: Iterable[Fault], kind: Kind, origin: str, keep_examples: bool = True) -> None:
        for fault in faults:
            key = f"{kind} {fault.reason} {fault.rejects}"
            if len(self.problems) < _MAX_PROBLEMS:
                key += fault.message
            # A stray label is named even by the daemon: it is a class, not a person's data.
            example = fault.example if keep_examples or fault.reason in ("bad_label", "bad_decision") else None
            first = Problem(kind, fault.reason, fault.message, fault.rejects, f"{origin}:{fault.lines[0]}", example)
            self.problems.setdefault(key, first).rows += len(fault.lines)
            if fault.rejects:
                self.add("rejected" if kind == "predictions" else "label_rejected", len(fault.lines))

    def describe_problems(self) -> list[dict[str, Any]]:
        return [
            {"kind": item.kind, "reason": item.reason, "rows": item.rows, "rejected": item.rejects, "first": item.sentence()}
            for item in sorted(self.problems.values(), key=lambda item: -item.rows)
        ]
