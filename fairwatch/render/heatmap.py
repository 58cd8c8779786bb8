"""An intersection's cells as a grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from fairwatch.render.words import Entry

SHADES = 6
_MOST_ROWS, _MOST_COLUMNS = 30, 12
# Differences smaller than this never get the whole range of shades.
_NARROWEST_RANGE = 0.2


@dataclass
class Cell:
    rate: Entry | None  # None where the rows are too few
    shade: int = 0
    farthest: bool = False


@dataclass
class HeatMap:
    columns: list[str]
    rows: list[tuple[tuple[str, ...], list[Cell]]]
    left_out: int


def heat_map(axes: Sequence[list[str]], rates: Sequence[Entry], farthest: Sequence[str]) -> HeatMap | None:
    """The last attribute runs across. Cells' names are put together, never split: a group's name may hold a `*`."""
    by_name = {rate["group"]: rate for rate in rates}
    if not by_name:
        return None
    *down, across = axes
    values = [rate["value"] for rate in rates]
    low, width = min(values), max(values) - min(values)
    width = max(width, _NARROWEST_RANGE * (1 if rates[0]["rate"] == "positive_rate" else abs(max(values)))) or 1

    def cell(*parts: str) -> Cell:
        if (rate := by_name.get(name := "*".join(parts))) is None:
            return Cell(None)
        return Cell(rate, min(int((rate["value"] - low) / width * SHADES), SHADES - 1), name in farthest)

    # Where the grid is cut, the farthest cell stays.
    kept = sorted(across, key=lambda name: not any(own.endswith(f"*{name}") for own in farthest))[:_MOST_COLUMNS]
    columns = [name for name in across if name in kept]
    rows = [(head, [cell(*head, column) for column in columns]) for head in product(*down)]
    if len(rows) > _MOST_ROWS:
        rows.sort(key=lambda row: (not any(each.farthest for each in row[1]), not any(each.rate for each in row[1])))
        rows = rows[:_MOST_ROWS]
    shown = sum(each.rate is not None for _, cells in rows for each in cells)
    return HeatMap(columns, rows, max(len(by_name) - shown, 0))
