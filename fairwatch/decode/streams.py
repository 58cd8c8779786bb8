"""Reads a log of any supported format in chunks, from the start or from where an earlier read stopped."""

import codecs
import gzip
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, cast

import polars as pl

from fairwatch.common.errors import InputError
from fairwatch.decode.batch import Batch
from fairwatch.decode.columns import Wanted
from fairwatch.decode.delimited import Delimited
from fairwatch.decode.jsonl import JsonLines, flattened, parse_json, read_objects

CHUNK_BYTES = 8 << 20
MAX_LINE_BYTES = 8 << 20
MAX_DOCUMENT_BYTES = 64 << 20
_CHUNK_ROWS = 50_000
_HEAD_BYTES = 1 << 18
_GZIP, _PARQUET, _ARROW_FILE, _ARROW_STREAM = b"\x1f\x8b", b"PAR1", b"ARROW1", b"\xff\xff\xff\xff"
_JSON_ROW = re.compile(rb'^[ \t]*\{[ \t]*["}]', re.MULTILINE)
_JSON_DOCUMENT = re.compile(rb"\s*(\[\s*[\[\]{\"\d]|\{[ \t\r]*\n)")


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
    """
    try:
        head = _peek(stream)
        if head.startswith(_GZIP):
            stream = cast(IO[bytes], gzip.GzipFile(fileobj=stream))
            head = _peek(stream)
        if head.startswith((_PARQUET, _ARROW_FILE, _ARROW_STREAM)):
            yield from _columnar(stream, head, start)
        elif not is_text(head):
            yield from _document(stream, start)
        elif head.removeprefix(codecs.BOM_UTF8).strip() and (b"\n" in head or is_json_lines(head) or not growing):
            yield from _text(stream, head, wanted, start, growing)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"the gzip data is damaged or cut short ({error})") from None


def is_text(head: bytes) -> bool:
    """Whether the content is rows of text, which can grow, rather than one document or table."""
    whole = head.startswith((_PARQUET, _ARROW_FILE, _ARROW_STREAM)) or _JSON_DOCUMENT.match(
        head.removeprefix(codecs.BOM_UTF8)
    )
    return not whole


def is_json_lines(head: bytes) -> bool:
    return bool(_JSON_ROW.search(b"\n".join(head.split(b"\n", 5)[:5])))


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
    mark = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
    rows: JsonLines | Delimited
    if is_json_lines(head[mark:]):
        rows, first = JsonLines(wanted), Position(mark)
    else:
        rows = Delimited.from_head(head[mark:], wanted)
        first = Position(mark + rows.header_bytes, rows.header_lines + 1)
    position = start if start.offset > first.offset else first
    stream.seek(position.offset)
    data = b""
    while True:
        more = stream.read(CHUNK_BYTES)
        data += more
        end = rows.complete(data) if more or growing else len(data)
        if not end and len(data) > MAX_LINE_BYTES:
            skipped, data = _skip_line(stream, len(data))
            message = f"the line is longer than {MAX_LINE_BYTES >> 20} MB"
            batch = Batch.of_objects([], []).with_faults("line_too_long", message, [position.line])
            position = Position(position.offset + skipped, position.line + 1)
            yield batch, position
        elif end:
            chunk, data = data[:end], data[end:]
            batch = rows.read(chunk, position.line)
            position = Position(position.offset + end, position.line + chunk.count(b"\n"))
            yield batch, position
        elif not more:
            return


def _skip_line(stream: IO[bytes], skipped: int) -> tuple[int, bytes]:
    """The length of the line being read, and what was read beyond it."""
    while more := stream.read(CHUNK_BYTES):
        line, found, rest = more.partition(b"\n")
        skipped += len(line) + len(found)
        if found:
            return skipped, rest
    return skipped, b""


def _document(stream: IO[bytes], start: Position) -> Iterator[tuple[Batch, Position]]:
    text = stream.read(MAX_DOCUMENT_BYTES + 1)
    if len(text) > MAX_DOCUMENT_BYTES:
        raise InputError(f"a JSON array may be {MAX_DOCUMENT_BYTES >> 20} MB at most; use JSON Lines")
    try:
        document = parse_json(text.removeprefix(codecs.BOM_UTF8))
    except ValueError as error:
        raise InputError(f"not valid JSON: {error}") from None
    rows = document if isinstance(document, list) else [document]
    for at in range(start.offset, len(rows), _CHUNK_ROWS):
        end = min(at + _CHUNK_ROWS, len(rows))
        yield read_objects(rows[at:end], range(at + 1, end + 1)), Position(end, end + 1)


def _columnar(stream: IO[bytes], head: bytes, start: Position) -> Iterator[tuple[Batch, Position]]:
    import pyarrow as pa  # 40 MB that a daemon reading only text never needs
    import pyarrow.parquet

    try:
        if head.startswith(_PARQUET):
            pieces = pa.parquet.ParquetFile(stream).iter_batches(_CHUNK_ROWS)
        elif head.startswith(_ARROW_FILE):
            reader = pa.ipc.open_file(stream)
            pieces = (reader.get_batch(index) for index in range(reader.num_record_batches))
        else:
            pieces = pa.ipc.open_stream(stream)
        end = 0
        for piece in pieces:
            piece.validate(full=True)
            first, end = max(end, start.offset), end + piece.num_rows
            if first < end:
                frame = flattened(pl.DataFrame(piece).tail(end - first))
                yield Batch.numbered(frame, first + 1), Position(end, end + 1)
    except (pa.ArrowException, OSError, pl.exceptions.PolarsError) as error:
        kind = "Parquet" if head.startswith(_PARQUET) else "Arrow"
        raise InputError(f"the {kind} data is damaged or cut short ({str(error).splitlines()[0]})") from None
