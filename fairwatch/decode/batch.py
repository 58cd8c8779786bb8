"""What decoding produces: rows, and what was wrong with some of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from fairwatch.common.arrays import Array

# A decoded frame has these columns beside the log's own. Any but LINE may be absent or hold nulls.
ID = "@id"  # String
TIME = "@time"  # Int64, microseconds
SCORE = "@score"  # Float64
DECISION = "@decision"  # Float64, 0 or 1, as logged
LABEL = "@label"  # Float64: 0 or 1, or the outcome of a regression
VERSION = "@version"  # String
LINE = "@line"  # Int64: the row's place in its file or request, from 1
# Added by whoever feeds the engine: the time to use for rows that logged none.
ARRIVAL = "@arrival"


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
    def of_objects(cls, objects: Sequence[Mapping[str, object]], lines: Sequence[int]) -> "Batch":
        """From flat JSON objects, whatever mix of types they hold."""
        names = dict.fromkeys(name for row in objects for name in row)
        columns = {name: pl.Series([_text(row.get(name)) for row in objects], dtype=pl.String) for name in names}
        return cls(pl.DataFrame(columns | {LINE: pl.Series(lines, dtype=pl.Int64)}))

    def with_faults(self, reason: str, message: str, lines: Sequence[int]) -> "Batch":
        return Batch(self.frame, [*self.faults, Fault(reason, message, np.array(lines))]) if lines else self

    @property
    def rejected_lines(self) -> Array:
        return np.concatenate([np.empty(0, np.int64), *(fault.lines for fault in self.faults if fault.rejects)])


def stack(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Frames end to end, though their columns and types may differ."""
    return frames[0] if len(frames) == 1 else pl.concat(frames, how="diagonal_relaxed")


def feature_names(frame: pl.DataFrame, features: Sequence[str] | None, sensitive: Sequence[str]) -> list[str]:
    """The columns of a decoded frame that attribution and retraining may use."""
    own = [name for name in frame.columns if not name.startswith("@")]
    return [name for name in own if (name not in sensitive if features is None else name in features)]


def _text(value: object) -> str | None:
    if value is None:
        return None
    text = str(value).lower() if isinstance(value, bool) else str(value)
    # JSON can spell half of a surrogate pair, which is not text.
    return text if text.isascii() else text.encode(errors="replace").decode()
