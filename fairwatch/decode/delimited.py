"""CSV, with any of the usual separators."""

import csv
import io
from dataclasses import dataclass

import polars as pl

from fairwatch.common.errors import InputError
from fairwatch.decode.batch import LINE, Batch
from fairwatch.decode.columns import Wanted, loose

_SEPARATORS = ",;\t|"
_TITLE_LINES = 20
# A quote left open for longer than this is a stray one, not a field with line breaks.
_LONGEST_FIELD = 1 << 17


@dataclass
class Delimited:
    separator: str
    names: list[str]
    header_bytes: int
    header_lines: int

    @classmethod
    def from_head(cls, head: bytes, wanted: Wanted) -> "Delimited":
        """The header is the first line that names most wanted columns; lines above it are titles."""
        lines = head.split(b"\n", _TITLE_LINES)[:_TITLE_LINES]
        keys = {loose(name) for name in wanted.names}
        readings = [
            (
                index,
                separator,
                next(csv.reader([line.decode(errors="replace").replace("\r", "")], delimiter=separator), []),
            )
            for index, line in enumerate(lines)
            for separator in _SEPARATORS
            if len(line) < csv.field_size_limit()
        ]
        if not readings:
            raise InputError("the first line is too long to be a CSV header")
        index, separator, names = max(
            readings, key=lambda item: (len(keys & set(map(loose, item[2]))), sum(map(bool, item[2])))
        )
        if any("\0" in name or "\ufffd" in name for name in names):
            raise InputError("the header is not UTF-8 text; save the file as UTF-8")
        filled = [name for name in names if name.strip()]
        if twice := [name for name in filled if filled.count(name) > 1]:
            raise InputError(f"line {index + 1}: the header names {twice[0]!r} twice")
        names = [name if name.strip() and name != LINE else f"@{place}" for place, name in enumerate(names)]
        return cls(separator, names, sum(len(line) + 1 for line in lines[: index + 1]), index + 1)

    def complete(self, data: bytes) -> int:
        """How many leading bytes hold whole rows."""
        last = end = data.rfind(b"\n") + 1
        quotes = data.count(b'"', 0, end)
        while quotes % 2 and last - end < _LONGEST_FIELD:
            earlier = data.rfind(b"\n", 0, end - 1) + 1
            quotes -= data.count(b'"', earlier, end)
            end = earlier
        return last if quotes % 2 else end

    def read(self, data: bytes, first_line: int) -> Batch:
        schema = dict.fromkeys(self.names, pl.String)
        count = data.count(b"\n") + (not data.endswith(b"\n"))
        try:
            frame = pl.read_csv(data, has_header=False, separator=self.separator, schema=schema)
        except pl.exceptions.PolarsError:
            return self._row_by_row(data, first_line)
        # Polars pads a short row with nulls, which would misread a line that was cut off.
        suspect = frame[self.names[-1]].has_nulls() and (
            b'"' in data or data.count(self.separator.encode()) != count * (len(self.names) - 1)
        )
        if suspect or frame.height != count:
            return self._row_by_row(data, first_line)
        batch = Batch.numbered(frame, first_line)
        if frame[self.names[0]].has_nulls():
            batch.frame = batch.frame.filter(pl.any_horizontal(pl.exclude(LINE).is_not_null()))
        return batch

    def _row_by_row(self, data: bytes, first_line: int) -> Batch:
        lines = io.StringIO(data.decode(errors="replace"), newline="\n").readlines()
        rows, numbers, ragged, garbled = [], [], [], []
        at = 0
        while at < len(lines):
            reader = csv.reader(
                (lines[index] for index in range(at, len(lines))), delimiter=self.separator, strict=True
            )
            try:
                fields = next(reader)
            except csv.Error:
                fields = ["unreadable"] * (len(self.names) + 1)
            fits = len(fields) >= len(self.names) and not any(fields[len(self.names) :])
            if not any(field.strip() for field in fields):
                pass
            elif not fits:
                ragged.append(first_line + at)
            elif any("\ufffd" in field for field in fields):
                garbled.append(first_line + at)
            else:
                rows.append([field or None for field in fields[: len(self.names)]])
                numbers.append(first_line + at)
            # A stray quote must not swallow the good rows below it.
            at += reader.line_num if fits else 1
        frame = pl.DataFrame(rows, schema=dict.fromkeys(self.names, pl.String), orient="row")
        return (
            Batch(frame.with_columns(pl.Series(LINE, numbers, pl.Int64)))
            .with_faults("malformed", f"the row does not have the header's {len(self.names)} fields", ragged)
            .with_faults("not_utf8", "the row is not UTF-8 text; save the file as UTF-8", garbled)
        )
