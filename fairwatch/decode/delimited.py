"""CSV, with any of the usual separators."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl

from fairwatch.common.errors import InputError
from fairwatch.decode.batch import LINE, Batch
from fairwatch.decode.columnar import check_width
from fairwatch.decode.columns import Wanted, loose
from fairwatch.decode.lines import Lines
from fairwatch.decode.values import FEW_ROWS

_SEPARATORS = ",;\t|"
_TITLE_LINES = 20
# A quote left open for longer than this is a stray one, not a field with line breaks.
_LINES_IN_ROW = 200
_NOT_UTF8 = re.compile("[\udc80-\udcff]")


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
            (index, separator, next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))
            for index, line in enumerate(_text(line).replace("\r", "") for line in lines)
            for separator in _SEPARATORS
            if len(line) < csv.field_size_limit() and (separator in line or separator == ",")
        ]
        if not readings or (len(lines[0]) >= csv.field_size_limit()):
            raise InputError("the first line is too long to be a CSV header")
        index, separator, names = max(
            readings, key=lambda item: (len(keys.intersection(map(loose, item[2]))), sum(map(bool, item[2])))
        )
        if any("\0" in name or _NOT_UTF8.search(name) for name in names):
            raise InputError("the header is not UTF-8 text; save the file as UTF-8 CSV, JSON Lines or Parquet")
        if not any(name.strip() for name in names):
            raise InputError(f"there is no header in the first {_TITLE_LINES} lines")
        check_width(len(names))
        if twice := [name for name, uses in Counter(names).items() if uses > 1 and name.strip()]:
            raise InputError(f"line {index + 1}: the header names {twice[0][:40]!r} twice")
        names = [name if name.strip() and name != LINE else f"@column {place}" for place, name in enumerate(names)]
        return cls(separator, names, sum(len(line) + 1 for line in lines[: index + 1]), index + 1)

    def complete(self, data: bytes) -> int:
        """How many leading bytes hold whole rows: all lines, but for a last row whose quoted field is still open."""
        end = data.rfind(b"\n") + 1
        lines = data[:end].rsplit(b"\n", 2 * _LINES_IN_ROW + 1)[-2 * _LINES_IN_ROW - 1 : -1] if b'"' in data else []
        if not any(line.count(b'"') % 2 for line in lines):
            return end
        texts, at = [_text(line) + "\n" for line in lines], 0
        while at < len(texts) and (taken := self._row(texts, at)[1]):
            at += taken
        return end - sum(len(line) + 1 for line in lines[at:])

    def read(self, lines: Lines, first_line: int) -> Batch:
        data, count = lines.data, len(lines)
        if count <= FEW_ROWS or not self._is_plain(data, count):
            return self._row_by_row(data, first_line)
        try:
            schema = {f"column_{place}": pl.String for place in range(len(self.names))}
            frame = pl.read_csv(data, has_header=False, separator=self.separator, schema=schema)
        except pl.exceptions.PolarsError:
            return self._row_by_row(data, first_line)
        if frame.height != count:
            return self._row_by_row(data, first_line)
        frame = Batch.numbered(frame, first_line).frame
        first = frame.to_series()
        if first.has_nulls() or str(first.min()) < "!":
            frame = frame.filter(pl.any_horizontal(pl.exclude(LINE).str.strip_chars() != ""))
        frame.columns = [*self.names, LINE]
        return Batch(frame)

    def _is_plain(self, data: bytes, count: int) -> bool:
        """Whether each line is one full row. Polars pads a short row, and reads on through a stray quote."""
        text = np.frombuffer(data, np.uint8)
        separators = text == ord(self.separator)
        if b"\r" in data and data.count(b"\r") != data.count(b"\r\n"):
            return False
        if b'"' in data:
            quotes = np.flatnonzero(text == ord('"'))
            beside = np.pad(text, 1, constant_values=ord("\n"))[np.concatenate([quotes[::2], quotes[1::2] + 2])]
            quoted = np.logical_xor.accumulate(text == ord('"'))
            if len(quotes) % 2 or not np.isin(beside, list(f'"\r\n{self.separator}'.encode())).all():
                return False
            separators &= ~quoted
        return bool(np.count_nonzero(separators) == count * (len(self.names) - 1))

    def _row_by_row(self, data: bytes, first_line: int) -> Batch:
        lines = io.StringIO(_text(data), newline="\n").readlines()
        rows, numbers, ragged, garbled = [], [], [], []
        at = 0
        while at < len(lines):
            fields, taken = self._row(lines, at)
            written = "".join(fields or [])
            if fields is None:
                ragged.append(first_line + at)
            elif not written.isascii() and _NOT_UTF8.search(written):
                garbled.append(first_line + at)
            elif written.strip():
                rows.append(fields)
                numbers.append(first_line + at)
            at += taken or 1
        columns = (pl.Series(name, [row[at] or None for row in rows], pl.String) for at, name in enumerate(self.names))
        return (
            Batch.of_columns(columns, numbers)
            .with_faults("malformed", f"the row does not have the header's {len(self.names)} fields", ragged)
            .with_faults("not_utf8", "the row is not UTF-8 text; save the file as UTF-8", garbled)
        )

    def _row(self, lines: list[str], at: int) -> tuple[list[str] | None, int]:
        """The fields of the row that starts here, unless it is malformed, and its lines: 0 if it is still open.

        A malformed row takes one line, so that a stray quote does not swallow the good rows below it.
        """
        line, taken = lines[at], 1
        if '"' not in line:
            fields = line.rstrip("\r\n").split(self.separator)
        else:
            span = lines[at : at + _LINES_IN_ROW]
            reader = csv.reader(span, delimiter=self.separator, strict=True, skipinitialspace=True)
            try:
                fields, taken = next(reader), reader.line_num
            except csv.Error as error:
                return None, int("end of data" not in str(error) or len(span) == _LINES_IN_ROW)
        surplus = fields[len(self.names) :] if len(fields) >= len(self.names) else fields
        fits = not "".join(surplus).strip()
        return (fields, taken) if fits else (None, 1)


def _text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")
