"""JSON Lines, and JSON objects or arrays. Nested fields get dotted names."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import orjson
import polars as pl

from fairwatch.common.arrays import Array
from fairwatch.decode.batch import LINE, Batch
from fairwatch.decode.columnar import flattened
from fairwatch.decode.columns import NOTHING_WANTED, Wanted, literal, loose
from fairwatch.decode.limits import MAX_CELLS, MAX_COLUMNS, MAX_NESTING
from fairwatch.decode.lines import Lines
from fairwatch.decode.values import FEW_ROWS

_SAMPLED_LINES = 16
# Python writes NaN, which polars refuses. A quote that follows a letter can only be the end of a key.
_NAN_VALUE = re.compile(rb'NaN(?=[,}])(?:(?<=\w":NaN)|(?<=\w": NaN))')
_PIECE_LINES = 1024
# With digits as 0 and what may come before a number as a space, a long integer is one substring.
_SHAPES = bytes.maketrans(b"123456789:,[-\t\n", b"0" * 9 + b" " * 6)
_BLOCK_BYTES = 1 << 17


@dataclass
class JsonLines:
    """Polars reads the rows that are like a sample of their chunk, and Python reads the rest."""

    wanted: Wanted

    def complete(self, data: bytes) -> int:
        """How many leading bytes hold whole rows. A last line that parses is whole, even without its line break."""
        end = data.rfind(b"\n") + 1
        return len(data) if data.endswith(b"}") and _object(data[end:]) is not None else end

    def read(self, lines: Lines, first_line: int) -> Batch:
        count = len(lines)
        if count <= FEW_ROWS:
            return self._in_python(lines, np.arange(count), first_line)
        parts, left = self._in_polars(lines, first_line)
        if len(left):
            width = len({name for part in parts for name in part.frame.columns})
            parts.append(self._in_python(lines, left, first_line, max(MAX_CELLS // count, width)))
        batch = Batch.joined(parts)
        return Batch(batch.frame.sort(LINE), batch.faults) if len(parts) > 1 else batch

    def _in_polars(self, lines: Lines, first_line: int) -> tuple[list[Batch], Array]:
        """What polars could read, and the places of the other lines."""
        data, count = lines.data, len(lines)
        tree: dict[str, Any] = {}
        for offset in np.linspace(0, len(data) - 1, min(count // 64, _SAMPLED_LINES), dtype=int).tolist():
            self._grow(tree, _object(lines.around(offset)) or {}, "", 0)
        names = [name for name, _ in _leaves(tree, "", 0)]
        if not 0 < len(names) <= min(MAX_COLUMNS, MAX_CELLS // count) or len(set(names)) < len(names):
            return [], np.arange(count)
        read = _parsed(lines, _as_schema(tree), first_line)
        if not read and b"NaN" in data:
            lines = Lines(data := _NAN_VALUE.sub(b"null", data))
            read = _parsed(lines, _as_schema(tree), first_line)
        parts = [read] if read else []
        # Polars takes all lines or none, so smaller pieces are tried, with types that admit any value.
        for at in range(0, 0 if read else count, _PIECE_LINES):
            text = Lines(data[lines.edges[at] : lines.edges[min(at + _PIECE_LINES, count)]])
            piece = _parsed(text, _as_schema(tree, pl.String), first_line + at)
            parts += [piece] if piece else []
        left = np.ones(count, bool)
        for part in parts:
            left[part.frame[LINE].to_numpy() - first_line] = False
        return parts, np.flatnonzero(left)

    def _in_python(self, lines: Lines, places: Array, first_line: int, most_columns: int = MAX_COLUMNS) -> Batch:
        data, edges = lines.data, lines.edges
        spans = zip((places + first_line).tolist(), edges[places].tolist(), edges[places + 1].tolist(), strict=True)
        rows = {number: line for number, start, end in spans if (line := data[start:end].strip())}
        return read_objects(_objects(list(rows.values())), list(rows), self.wanted, most_columns)

    def _grow(self, tree: dict[str, Any], row: dict[str, Any], prefix: str, depth: int) -> None:
        """Adds the row's keys to a tree of types. A key left out sends its rows to Python."""
        for key, value in row.items():
            known = tree.get(key)
            if not key.isprintable() or key in ("", LINE) or key != literal(key):
                continue
            if isinstance(value, dict):
                if depth < MAX_NESTING and isinstance(known, dict | None):
                    tree[key] = known or {}
                    self._grow(tree[key], value, f"{prefix}{key}.", depth + 1)
            elif value is None or isinstance(known, dict):
                tree.setdefault(key, None)
            elif type(value) in (int, float) and known is not pl.String:
                exact = loose(prefix + key) in self.wanted.verbatim or abs(value) > 2**53
                tree[key] = pl.String if exact else pl.Float64
            else:
                tree[key] = pl.String


def read_objects(
    rows: Sequence[Any], lines: Sequence[int], wanted: Wanted = NOTHING_WANTED, most_columns: int = MAX_COLUMNS
) -> Batch:
    """Parsed JSON values, of which each object is a row."""
    good = {line: _flat(row) for row, line in zip(rows, lines, strict=True) if isinstance(row, dict)}
    bad = [line for line in lines if line not in good]
    room, trimmed = min(most_columns, MAX_COLUMNS, MAX_CELLS // max(len(good), 1)), []
    if len(set().union(*good.values())) > room:
        keys, uses = {loose(name) for name in wanted.names}, Counter(chain.from_iterable(good.values()))
        kept = {name for name in uses if loose(name) in keys} | {name for name, _ in uses.most_common(room)}
        trimmed = [line for line, row in good.items() if not kept.issuperset(row)]
        good = {line: {name: value for name, value in row.items() if name in kept} for line, row in good.items()}
    return (
        Batch.of_objects(list(good.values()), list(good), wanted)
        .with_faults("malformed", "the row is not a JSON object", bad)
        .with_faults(
            "too_many_columns", "the rows have too many different keys; rare ones are left out", trimmed, False
        )
    )


def parse_json(text: bytes) -> Any:
    """Raises ValueError. Takes NaN and Infinity, which Python's own `json.dumps` writes."""
    try:
        if not _has_long_integer(text):
            return orjson.loads(text)
    except orjson.JSONDecodeError:
        pass
    try:
        return json.loads(text.decode())
    except RecursionError:
        raise ValueError("nested too deeply") from None


def _parsed(lines: Lines, schema: dict[str, Any], first_line: int) -> Batch | None:
    """The rows of which polars saw every value: it passes over keys that are not in the schema."""
    if not schema:
        return None
    try:
        frame = pl.read_ndjson(lines.data, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    places = np.arange(len(lines))
    if frame.height != len(places):
        places = np.flatnonzero([bool(line.strip()) for line in lines.data.split(b"\n")])
        if frame.height != len(places):
            return None
    whole = _wholly_read(lines, places, frame)
    frame = flattened(frame).hstack([pl.Series(LINE, places + first_line)])
    return Batch(frame if whole is None else frame.filter(whole))


def _key_marks(data: bytes, with_nulls: bool) -> Iterator[Array]:
    """Which bytes end a key, a block at a time. Text that looks so only costs time."""
    text = np.frombuffer(data, np.uint8)
    for at in range(0, len(text) - 3, _BLOCK_BYTES):
        block = text[at : at + _BLOCK_BYTES + 3]
        # A quote, or any white space.
        marks = (block[:-3] <= ord('"')) & (block[1:-2] == ord(":"))
        if not with_nulls:
            null = block == ord("n")
            marks &= ~(null[2:-1] | ((block[2:-1] == ord(" ")) & null[3:]))
        yield marks


def _wholly_read(lines: Lines, places: Array, frame: pl.DataFrame) -> Array | None:
    """Which of the lines at `places` have no more values than polars found. None if that is all of them."""
    filled = _filled(frame)
    # Where polars found no nulls, the quicker count will nearly always do.
    with_nulls = not any(column.has_nulls() for column in frame.get_columns())
    if sum(map(np.count_nonzero, _key_marks(lines.data, with_nulls))) == filled.sum():
        return None
    marks = np.flatnonzero(np.concatenate([np.zeros(0, bool), *_key_marks(lines.data, with_nulls=False)]))
    whole: Array = np.diff(np.searchsorted(marks, lines.edges))[places] == filled
    return whole


def _filled(frame: pl.DataFrame) -> Array:
    """How many values of each row are not null, at any depth."""
    counts, full = np.zeros(frame.height, int), 0
    for column in frame.get_columns():
        if column.has_nulls():
            counts += column.is_not_null().to_numpy()
        else:
            full += 1
        if column.dtype == pl.Struct:
            counts += _filled(column.struct.unnest())
    return counts + full


def _has_long_integer(text: bytes) -> bool:
    """orjson rounds integers past 64 bits, which may be ids."""
    return b" " + b"0" * 19 in text.translate(_SHAPES)


def _objects(lines: list[bytes]) -> list[Any]:
    if not _has_long_integer(b"".join(lines)):
        with suppress(orjson.JSONDecodeError):
            return list(map(orjson.loads, lines))
    return list(map(_object, lines))


def _object(line: bytes) -> dict[str, Any] | None:
    try:
        row = parse_json(line)
    except ValueError:
        return None
    return row if isinstance(row, dict) else None


def _flat(row: dict[str, Any]) -> dict[str, Any]:
    return dict(_leaves(row, "", 0)) if dict in map(type, row.values()) else row


def _leaves(row: dict[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    for key, value in row.items():
        if isinstance(value, dict) and depth < MAX_NESTING:
            yield from _leaves(value, f"{prefix}{key}.", depth + 1)
        else:
            yield f"{prefix}{key}", value


def _as_schema(tree: dict[str, Any], forced: Any = None) -> dict[str, Any]:
    schema = {}
    for key, kind in tree.items():
        if not isinstance(kind, dict):
            schema[key] = forced or kind or pl.String
        elif fields := _as_schema(kind, forced):
            schema[key] = pl.Struct(fields)
    return schema
