"""Gathers a model server's calls into a batch, as if they had been logged as rows."""

from functools import lru_cache

import numpy as np
import polars as pl

from fairwatch.common.times import parse_instant
from fairwatch.config.model import Model
from fairwatch.decode.batch import LINE, Batch, Fault
from fairwatch.decode.columns import attribute_columns, loose
from fairwatch.decode.values import column_of
from fairwatch.wire.calls import CallReader, Rows
from fairwatch.wire.inputs import InputReader
from fairwatch.wire.limits import MAX_COLUMNS, MAX_NAME_LENGTH, MAX_VALUES, Unreadable
from fairwatch.wire.table import Table


def call_reader(model: Model) -> CallReader:
    known = {
        *attribute_columns(model),
        *model.payload.names,
        *(model.features or ()),
        model.payload.id or model.columns.id,
    }
    keys = set(map(loose, known))
    return CallReader(model, InputReader(model.payload, lambda name: _key(name) in keys))


class Calls:
    """Each call has a line number, which its rows share. One that cannot be read counts as one rejected row."""

    def __init__(self, model: Model) -> None:
        self._roles = model.columns.named
        self._table, self._frames = Table(), list[pl.DataFrame]()
        self.values, self._exact = 0, dict[str, str]()
        self._lines: dict[tuple[str, str, bool], list[int]] = {}
        self._spellings = {loose(name): name for name in (*attribute_columns(model), *self._roles.values())}
        # A feature such as a credit `score` must not pass for the model's own.
        for role in ("score", "decision", "time"):
            self._spellings[loose(self._roles[role])] = f"request.{self._roles[role]}"

    def __bool__(self) -> bool:
        return bool(self.values or self._lines)

    def add(self, line: int, rows: Rows, time: int | None = None) -> None:
        count = rows.features.rows
        columns = {
            spelling: values
            for name, values in rows.features.columns.items()
            if (spelling := self._exact.get(name) or self._admit(name))
        }
        for role, values in rows.roles.items():
            columns[self._roles[role]] = values
        columns[LINE], columns[self._roles["time"]] = [line] * count, [time] * count
        if self._table.rows and (self._table.rows + count) * len(self._spellings) > MAX_VALUES:
            self._seal()
        self._table.extend(Table(count, columns))
        self.values += count * len(self._spellings)
        for reason, message in rows.warnings.items():
            self._lines.setdefault((reason, message, False), []).extend(columns[LINE])

    def reject(self, line: int, error: Unreadable) -> None:
        self._lines.setdefault((error.reason, str(error), True), []).append(line)

    def batch(self) -> Batch:
        self._seal()
        faults = [
            Fault(reason, message, np.array(lines), rejects)
            for (reason, message, rejects), lines in self._lines.items()
        ]
        return Batch.joined(
            [Batch(frame) for frame in self._frames] + [Batch(pl.DataFrame(schema={LINE: int}), faults)]
        )

    def _admit(self, name: str) -> str | None:
        """`Age` and `age` become one column, so that one caller's spelling cannot spoil the batch."""
        if not (key := _key(name)) or name.startswith("@"):
            return None
        if len(self._exact) < 2 * MAX_COLUMNS:
            self._exact[name] = self._spellings.setdefault(key, name.encode(errors="replace").decode())
        return self._spellings.get(key)

    def _seal(self) -> None:
        if self._table.rows:
            frame = pl.DataFrame([column_of(name, values) for name, values in self._table.columns.items()])
            times = frame.get_column(self._roles["time"]).cast(pl.Int64).cast(pl.Datetime("us"))
            self._frames.append(frame.with_columns(times, frame[LINE].cast(pl.Int64)))
        self._table = Table()


def call_time(text: str) -> int:
    try:
        return parse_instant(text.upper())
    except (ValueError, OverflowError):
        raise Unreadable("bad_time", "the call's time is not RFC 3339") from None


def _key(name: str) -> str:
    return _folded(name) if len(name) <= MAX_NAME_LENGTH else ""


@lru_cache(4 * MAX_COLUMNS)
def _folded(name: str) -> str:
    return loose(name.encode(errors="replace").decode())
