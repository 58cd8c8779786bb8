"""JSON Lines, and JSON objects or arrays. Nested fields get dotted names."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
import polars as pl

from fairwatch.decode.batch import LINE, Batch
from fairwatch.decode.columns import Wanted, loose

MAX_NESTING = 16
_SAMPLED_LINES = 32
_FEW_LINES = 64
_PIECES = 16


@dataclass
class JsonLines:
    wanted: Wanted

    def complete(self, data: bytes) -> int:
        """How many leading bytes hold whole rows. A last line that parses is whole, even without its line break."""
        end = data.rfind(b"\n") + 1
        return len(data) if data.endswith(b"}") and _object(data[end:]) is not None else end

    def read(self, data: bytes, first_line: int) -> Batch:
        """Polars reads a chunk whole or not at all, so one that fails is cut until the faulty lines stand alone."""
        count = data.count(b"\n") + (not data.endswith(b"\n"))
        if count <= _FEW_LINES:
            return _line_by_line(data.split(b"\n"), first_line)
        try:
            frame = flattened(pl.read_ndjson(data, schema=self._schema(data)))
        except pl.exceptions.PolarsError:
            lines = data.split(b"\n")
            size = max(-(-count // _PIECES), _FEW_LINES)
            starts = range(0, count, size)
            return Batch.joined([self.read(b"\n".join(lines[at : at + size]), first_line + at) for at in starts])
        if frame.height == count:
            return Batch.numbered(frame, first_line)
        filled = np.flatnonzero([bool(line.strip()) for line in data.split(b"\n")])
        if len(filled) != frame.height:
            return _line_by_line(data.split(b"\n"), first_line)
        return Batch(frame.with_columns(pl.Series(LINE, filled + first_line)))

    def _schema(self, data: bytes) -> dict[str, Any]:
        """Types from lines spread over the chunk. Wanted names that those lack are read as text."""
        tree: dict[str, Any] = {}
        for probe in range(_SAMPLED_LINES):
            start = data.rfind(b"\n", 0, probe * (len(data) - 2) // (_SAMPLED_LINES - 1)) + 1
            end = data.find(b"\n", start)
            if (row := _object(data[start : end if end >= 0 else None])) is not None:
                self._grow(tree, row, "", 0)
        seen = {loose(name) for name, _ in _leaves(tree, "", 0)}
        for name in sorted(self.wanted.names):
            if loose(name) not in seen:
                tree.setdefault(name, pl.String)
                # A dotted name may be one key, or a path.
                path: Any = None
                for step in reversed(name.split(".")):
                    path = {step: path}
                self._grow(tree, path, "", 0)
        return _as_schema(tree)

    def _grow(self, tree: dict[str, Any], row: dict[str, Any], prefix: str, depth: int) -> None:
        for key, value in row.items():
            known = tree.get(key)
            if isinstance(value, dict) and value and depth < MAX_NESTING and isinstance(known, dict | None):
                tree[key] = known or {}
                self._grow(tree[key], value, f"{prefix}{key}.", depth + 1)
            elif value is None or isinstance(known, dict):
                tree.setdefault(key, None)
            elif type(value) in (int, float) and known is not pl.String:
                tree[key] = pl.String if loose(prefix + key) in self.wanted.verbatim else pl.Float64
            else:
                tree[key] = pl.String


def read_objects(rows: Sequence[Any], lines: Sequence[int]) -> Batch:
    """Parsed JSON values, of which each object is a row."""
    good = [(dict(_leaves(row, "", 0)), line) for row, line in zip(rows, lines, strict=True) if isinstance(row, dict)]
    bad = [line for row, line in zip(rows, lines, strict=True) if not isinstance(row, dict)]
    batch = Batch.of_objects([row for row, _ in good], [line for _, line in good])
    return batch.with_faults("malformed", "the row is not a JSON object", bad)


def parse_json(text: bytes) -> Any:
    """Raises ValueError. Takes NaN and Infinity, which Python's own `json.dumps` writes."""
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        try:
            return json.loads(text.decode())
        except RecursionError:
            raise ValueError("nested too deeply") from None


def flattened(frame: pl.DataFrame) -> pl.DataFrame:
    columns = {column.name: column for column in frame}
    while nested := [name for name, column in columns.items() if column.dtype == pl.Struct]:
        for name in nested:
            for inner in columns.pop(name).struct.unnest():
                dotted = f"{name}.{inner.name}"
                if dotted not in columns or inner.count():
                    columns[dotted] = inner
    return pl.DataFrame(columns)


def _line_by_line(lines: list[bytes], first_line: int) -> Batch:
    numbers = [first_line + index for index, line in enumerate(lines) if line.strip()]
    return read_objects([_object(lines[number - first_line]) for number in numbers], numbers)


def _object(line: bytes) -> dict[str, Any] | None:
    try:
        row = parse_json(line)
    except ValueError:
        return None
    return row if isinstance(row, dict) else None


def _leaves(row: dict[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    for key, value in row.items():
        if isinstance(value, dict) and depth < MAX_NESTING:
            yield from _leaves(value, f"{prefix}{key}.", depth + 1)
        else:
            yield prefix + key, value


def _as_schema(tree: dict[str, Any]) -> dict[str, Any]:
    return {
        key: pl.Struct(_as_schema(kind)) if isinstance(kind, dict) else kind or pl.String for key, kind in tree.items()
    }
