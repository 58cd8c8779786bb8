"""What decoding produces: rows, and what was wrong with some of them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import polars as pl

from fairwatch.common.arrays import Array
from fairwatch.config.model import Model
from fairwatch.decode.columns import NOTHING_WANTED, Wanted, loose, sensitive_columns
from fairwatch.decode.values import as_text, column_of, text_of

# A decoded frame has these columns beside the log's own. Any but LINE may be absent or hold nulls.
ID = "@id"
TIME = "@time"  # in microseconds
SCORE = "@score"
DECISION = "@decision"  # 0 or 1, as logged
LABEL = "@label"  # 0 or 1, or the outcome of a regression
VERSION = "@version"
LINE = "@line"  # the row's place in its file or request, from 1
# Added by whoever feeds the engine: the time to use for rows that logged none.
ARRIVAL = "@arrival"
TYPES: dict[str, pl.DataType] = {
    **dict.fromkeys((ID, VERSION), pl.String()),
    **dict.fromkeys((TIME, ARRIVAL, LINE), pl.Int64()),
    **dict.fromkeys((SCORE, DECISION, LABEL), pl.Float64()),
}


@dataclass
class Fault:
    """One thing wrong with some rows. `reason` comes from a small fixed set; only `example` holds a row's value."""

    reason: str
    message: str
    lines: Array
    rejects: bool = True  # otherwise the rows are kept, without the faulty value
    example: str | None = None


@dataclass
class Batch:
    """Rows and their faults: as read (`frame` has the log's names and types), or decoded."""

    frame: pl.DataFrame
    faults: list[Fault] = field(default_factory=list)

    @classmethod
    def numbered(cls, frame: pl.DataFrame, first_line: int = 1) -> "Batch":
        return cls(frame.with_columns(pl.Series(LINE, np.arange(first_line, first_line + frame.height))))

    @classmethod
    def joined(cls, batches: Sequence["Batch"]) -> "Batch":
        return cls(stack([batch.frame for batch in batches]), [fault for batch in batches for fault in batch.faults])

    @classmethod
    def of_objects(
        cls, objects: Sequence[Mapping[str, object]], lines: Sequence[int], wanted: Wanted = NOTHING_WANTED
    ) -> "Batch":
        """From flat JSON objects, whatever mix of types they hold."""
        names = {text_of(key) or "": key for key in dict.fromkeys(chain.from_iterable(objects))}
        columns = (
            column_of(name, [row.get(key) for row in objects], loose(name) in wanted.verbatim)
            for name, key in names.items()
        )
        return cls.of_columns(columns, lines)

    @classmethod
    def of_columns(cls, columns: Iterable[pl.Series], lines: Sequence[int]) -> "Batch":
        series = [column for column in columns if column.name not in ("", LINE)]
        return cls(pl.DataFrame([*series, pl.Series(LINE, lines, pl.Int64)]))

    def with_faults(self, reason: str, message: str, lines: Sequence[int], rejects: bool = True) -> "Batch":
        return Batch(self.frame, [*self.faults, Fault(reason, message, np.array(lines), rejects)]) if lines else self

    @property
    def rejected_lines(self) -> Array:
        return np.concatenate([np.empty(0, np.int64), *(fault.lines for fault in self.faults if fault.rejects)])


def stack(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Frames end to end, though their columns and types may differ."""
    if len(frames) == 1:
        return frames[0]
    layout = frames[0].columns, frames[0].dtypes
    if all((frame.columns, frame.dtypes) == layout for frame in frames):
        return pl.concat(frames)
    kinds: dict[str, set[object]] = {}
    for frame in frames:
        for name, kind in zip(frame.columns, frame.dtypes, strict=True):
            if not isinstance(kind, pl.Null):
                kinds.setdefault(name, set()).add(float if kind.is_float() else int if kind.is_integer() else kind)
    # Polars' common type would round large ids, or take an epoch number for a time in another unit.
    if mixed := {name for name, seen in kinds.items() if len(seen) > 1}:
        frames = [pl.DataFrame([as_text(item) if item.name in mixed else item for item in frame]) for frame in frames]
    return pl.concat(frames, how="diagonal_relaxed")


def feature_names(frame: pl.DataFrame, model: Model, only_listed: bool = True) -> list[str]:
    """The columns of a decoded frame that attribution and retraining may use."""
    own, sensitive = [name for name in frame.columns if not name.startswith("@")], sensitive_columns(model)
    listed = model.features if only_listed else None
    return [name for name in own if (name not in sensitive if listed is None else name in listed)]


def late_columns(model: Model) -> list[str]:
    """Those that may be sent by id."""
    return list(dict.fromkeys([LABEL, *(name for own in model.attributes.values() for name in own.sensitive_columns)]))


def last_values(frame: pl.DataFrame, key: str) -> pl.DataFrame:
    """One row for each key, with the last value that each column was given."""
    if frame[key].n_unique() == frame.height:
        return frame
    return frame.group_by(key, maintain_order=True).agg(pl.all().drop_nulls().last())
