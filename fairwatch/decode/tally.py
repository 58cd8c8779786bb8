"""Running counts of what happened to a model's rows."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, SupportsInt

from fairwatch.common.errors import InputError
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

    def add(self, outcome: str, rows: SupportsInt) -> None:
        self.counts[outcome] = self[outcome] + int(rows)

    def note(self, faults: Iterable[Fault], kind: Kind, origin: str, keep_examples: bool = True) -> None:
        for fault in faults:
            # A stray label is named even by the daemon: it is a class, not a person's data.
            example = fault.example if keep_examples or fault.reason in ("bad_label", "bad_decision") else None
            place = f"{origin}:{fault.lines[0]}"
            problem = Problem(kind, fault.reason, fault.message, fault.rejects, place, example, len(fault.lines))
            self._count(f"{kind} {fault.message} {fault.rejects}", problem)
            if fault.rejects:
                self.add("rejected" if kind == "predictions" else "label_rejected", len(fault.lines))

    def merge(self, other: "Tally") -> None:
        for outcome, rows in other.counts.items():
            self.add(outcome, rows)
        for key, problem in other.problems.items():
            self._count(key, problem)

    def _count(self, key: str, problem: Problem) -> None:
        if key not in self.problems and len(self.problems) >= _MAX_PROBLEMS:
            key = f"{problem.kind} {problem.reason} {problem.rejects}"
        self.problems.setdefault(key, replace(problem, rows=0)).rows += problem.rows

    def require_usable(self) -> None:
        """For a log that gave no rows. Rows that merely have nothing to say are no error."""
        if fatal := [own for own in self.problems.values() if own.rejects and own.reason != "no_label"]:
            raise InputError(f"no usable rows: {max(fatal, key=lambda own: own.rows).sentence()}")

    def describe_problems(self) -> list[dict[str, Any]]:
        return [
            {
                "kind": item.kind,
                "reason": item.reason,
                "rows": item.rows,
                "rejected": item.rejects,
                "first": item.sentence(),
            }
            for item in sorted(self.problems.values(), key=lambda item: -item.rows)
        ]
