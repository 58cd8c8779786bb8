"""Plain rows, held by column."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(slots=True)
class Table:
    rows: int = 0
    columns: dict[str, list[Any]] = field(default_factory=dict)

    def extend(self, other: "Table") -> None:
        """A column that only one of the two has is empty in the other's rows."""
        for name, values in other.columns.items():
            if name not in self.columns:
                self.columns[name] = [None] * self.rows
            self.columns[name] += values
        self.rows += other.rows
        if len(self.columns) > len(other.columns):
            for name in self.columns.keys() - other.columns.keys():
                self.columns[name] += [None] * other.rows
