"""Reads a log of any supported format in chunks, from the start or from where an earlier read stopped."""

import codecs
import gzip
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, cast

from fairwatch.common.errors import InputError
from fairwatch.common.gzipped import GZIP, GZIP_ERRORS, gunzipped
from fairwatch.decode.batch import Batch
from fairwatch.decode.columnar import CHUNK_ROWS, COLUMNAR, read_columnar
from fairwatch.decode.columns import Wanted
from fairwatch.decode.delimited import Delimited
from fairwatch.decode.jsonl import JsonLines, parse_json, read_objects
from fairwatch.decode.limits import MAX_DOCUMENT_BYTES, MAX_EXPANDED_BYTES, MAX_LINE_BYTES, check_body
from fairwatch.decode.lines import Lines, count_byte

CHUNK_BYTES = 8 << 20
_HEAD_BYTES = 1 << 18
_OPENING_LINES = 20
_JSON_ROW = re.compile(rb'[ \t]*\{[ \t]*["}]')
_WHOLE_JSON_ROW = re.compile(rb"\{.*\}\s*")
# An array, or an object that runs over several lines.
_JSON_DOCUMENT = re.compile(rb'\s*(\[\s*[\[\]{"\d]|\{([^\n]*[,{\[])?[ \t\r]*\n\s*["}])')


@dataclass(frozen=True)
class Position:
    offset: int = 0  # expanded bytes of text; rows of Parquet, Arrow or a JSON document
    line: int = 1


START = Position()


def read_stream(
    stream: IO[bytes], wanted: Wanted, start: Position = START, growing: bool = False
) -> Iterator[tuple[Batch, Position]]:
    """Chunks, each with the position after it. The content decides the format, not the name.

    In a `growing` file, a last line that lacks its line break is left for a later read.
    A BytesIO is a request's body, and raises TooLargeError if it expands past the limits for one.
    """
    names: set[str] = set()
    for batch, position in _chunks(stream, wanted, start, growing):
        if isinstance(stream, io.BytesIO):
            # A body's chunks become one table, in which even an empty cell takes room.
            names.update(batch.frame.columns)
            check_body(8 * len(names) * position.line)
        yield batch, position


def _chunks(stream: IO[bytes], wanted: Wanted, start: Position, growing: bool) -> Iterator[tuple[Batch, Position]]:
    try:
        head = _peek(stream)
        if head.startswith(GZIP):
            if isinstance(stream, io.BytesIO):
                body = gunzipped(stream.getvalue(), MAX_EXPANDED_BYTES)
                check_body(len(body))
                stream = io.BytesIO(body)
            else:
                stream = cast(IO[bytes], gzip.GzipFile(fileobj=stream))
            head = _peek(stream)
        if head.startswith(COLUMNAR):
            end = start.offset
            for frame in read_columnar(stream, head, start.offset):
                first, end = end + 1, end + frame.height
                yield Batch.numbered(frame, first), Position(end, end + 1)
        elif not is_text(head):
            yield from _document(stream, wanted, start)
        elif head.removeprefix(codecs.BOM_UTF8).strip() and (b"\n" in head or is_json_lines(head) or not growing):
            yield from _text(stream, head, wanted, start, growing)
    except GZIP_ERRORS as error:
        raise InputError(f"the gzip data is damaged or cut short ({error})") from None


def is_text(head: bytes) -> bool:
    """Whether the content is rows of text, which can grow, rather than one document or table."""
    if head.startswith(COLUMNAR):
        return False
    if not _JSON_DOCUMENT.match(head.removeprefix(codecs.BOM_UTF8)):
        return True
    # JSON Lines whose first line is a stray one.
    rest = _opening(head)[1:]
    return bool(rest) and all(map(_WHOLE_JSON_ROW.fullmatch, rest[:2]))


def is_json_lines(head: bytes) -> bool:
    return any(map(_JSON_ROW.match, _opening(head)))


def _opening(head: bytes) -> list[bytes]:
    lines = head.removeprefix(codecs.BOM_UTF8).lstrip().split(b"\n", _OPENING_LINES)[:_OPENING_LINES]
    return [line for line in lines if line.strip()]


def _peek(stream: IO[bytes]) -> bytes:
    stream.seek(0)
    head = stream.read(_HEAD_BYTES)
    stream.seek(0)
    return head


def _text(
    stream: IO[bytes], head: bytes, wanted: Wanted, start: Position, growing: bool
) -> Iterator[tuple[Batch, Position]]:
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError("the file is UTF-16; save it as UTF-8")
    # Excel for Mac can end lines with a carriage return alone.
    line_break = b"\r" if b"\n" not in head and b"\r" in head.rstrip() else b"\n"
    if isinstance(stream, io.BytesIO):
        check_body(rows=count_byte(stream.getvalue(), line_break) - 1)
    mark = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
    rows: JsonLines | Delimited
    if is_json_lines(head):
        rows, first = JsonLines(wanted), Position(mark)
    else:
        rows = Delimited.from_head(head[mark:].replace(line_break, b"\n"), wanted)
        first = Position(mark + rows.header_bytes, rows.header_lines + 1)
    position = start if start.offset > first.offset else first
    stream.seek(position.offset)
    data = b""
    while True:
        asked = min(CHUNK_BYTES, MAX_LINE_BYTES + 1 - len(data))
        spare = asked >> 7
        asked -= spare
        # Ending on a line break saves copying the chunk again to cut it.
        more = stream.read(asked) + stream.readline(spare)
        data += more if line_break == b"\n" else more.replace(line_break, b"\n")
        finished = len(more) < asked
        if end := len(data) if finished and not growing else rows.complete(data):
            chunk, data = data[:end], data[end:]
            lines = Lines(chunk)
            batch = rows.read(lines, position.line)
            position = Position(position.offset + end, position.line + lines.breaks)
            yield batch, position
        elif len(data) > MAX_LINE_BYTES:
            stream.seek(position.offset)
            while (part := stream.readline(CHUNK_BYTES)) and not part.endswith(b"\n"):
                pass
            if growing and not part:
                return
            message = f"the line is longer than {MAX_LINE_BYTES >> 20} MB"
            batch = Batch.of_objects([], []).with_faults("line_too_long", message, [position.line])
            position, data = Position(stream.tell(), position.line + 1), b""
            yield batch, position
        if finished:
            return


def _document(stream: IO[bytes], wanted: Wanted, start: Position) -> Iterator[tuple[Batch, Position]]:
    text = stream.read(MAX_DOCUMENT_BYTES + 1)
    if len(text) > MAX_DOCUMENT_BYTES:
        raise InputError(f"a JSON array may be {MAX_DOCUMENT_BYTES >> 20} MB at most; use JSON Lines")
    try:
        document = parse_json(text.removeprefix(codecs.BOM_UTF8))
    except ValueError as error:
        raise InputError(f"not valid JSON ({error}); give one array of rows, or one whole row on each line") from None
    rows = document if isinstance(document, list) else [document]
    if isinstance(stream, io.BytesIO):
        check_body(rows=len(rows))
    for at in range(start.offset, len(rows), CHUNK_ROWS):
        end = min(at + CHUNK_ROWS, len(rows))
        yield read_objects(rows[at:end], range(at + 1, end + 1), wanted), Position(end, end + 1)
