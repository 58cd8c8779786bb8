"""Finished logs, as files or data frames, read and decoded chunk by chunk."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Sized
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl

from fairwatch.common.errors import InputError
from fairwatch.config.sources import Kind
from fairwatch.decode.batch import Batch, Fault
from fairwatch.decode.columnar import as_frame
from fairwatch.decode.columns import Wanted
from fairwatch.decode.decoder import Decoder
from fairwatch.decode.jsonl import read_objects
from fairwatch.decode.streams import read_stream
from fairwatch.decode.tally import Tally

# A path, a pandas, polars or Arrow table, or a list of rows as dicts.
Log = Any
OnBytes = Callable[[int], None]
_FRAME_ROWS = 100_000


def origin(log: Log) -> str:
    return str(log) if isinstance(log, str | Path) else "the data frame"


def can_be_read_twice(log: Log) -> bool:
    return Path(log).is_file() if isinstance(log, str | Path) else isinstance(log, Sized)


def read_log(log: Log, wanted: Wanted, on_bytes: OnBytes | None = None) -> Iterator[Batch]:
    """Rows as the log has them. `on_bytes` hears how many more bytes of a file have been read."""
    try:
        yield from _read_file(Path(log), wanted, on_bytes) if isinstance(log, str | Path) else _read_table(log, wanted)
    except OSError as error:
        raise InputError(f"{origin(log)}: {error.strerror or error}") from None
    except InputError as error:
        raise InputError(f"{origin(log)}: {error}") from None


def decode_log(
    log: Log, decoder: Decoder, kind: Kind, tally: Tally, on_bytes: OnBytes | None = None
) -> Iterator[pl.DataFrame]:
    """The log's usable rows. Faults go to `tally`; a log with faults and no usable row is an error."""
    own, usable = Tally(), 0
    for raw in read_log(log, Wanted.by(decoder.model), on_bytes):
        batch = decoder.decode(raw, kind)
        for counts in (own, tally):
            counts.note(batch.faults, kind, origin(log))
        if batch.frame.height:
            usable += batch.frame.height
            yield batch.frame
    if kind == "labels" and not usable and not own.problems:
        tally.note([Fault("no_rows", "there are no rows", np.ones(1, int), rejects=False)], kind, origin(log))
    if not usable:
        own.require_usable()


def _read_file(path: Path, wanted: Wanted, on_bytes: OnBytes | None) -> Iterator[Batch]:
    with ExitStack() as files:
        stream: IO[bytes] = files.enter_context(path.open("rb"))
        if not stream.seekable():
            pipe, stream = stream, files.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(pipe, stream)
        done = 0
        for batch, _ in read_stream(stream, wanted):
            yield batch
            if on_bytes:
                on_bytes(stream.tell() - done)
                done = stream.tell()


def _read_table(table: Any, wanted: Wanted) -> Iterator[Batch]:
    rows = table if isinstance(table, list | tuple) else as_frame(table)
    for at in range(0, len(rows), _FRAME_ROWS):
        part = rows[at : at + _FRAME_ROWS]
        if isinstance(part, pl.DataFrame):
            yield Batch.numbered(part, at + 1)
        else:
            yield read_objects(part, range(at + 1, at + len(part) + 1), wanted)
