"""Finished logs, as files or data frames, read and decoded chunk by chunk."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any

import polars as pl

from fairwatch.common.errors import InputError
from fairwatch.config.sources import Kind
from fairwatch.decode.batch import Batch
from fairwatch.decode.columns import Wanted
from fairwatch.decode.decoder import Decoder
from fairwatch.decode.jsonl import flattened
from fairwatch.decode.streams import read_stream
from fairwatch.decode.tally import Tally

# A path, or a pandas, polars or Arrow table.
Log = Any
OnBytes = Callable[[int], None]
_FRAME_ROWS = 100_000


def origin(log: Log) -> str:
    return str(log) if isinstance(log, str | Path) else "the data frame"


def read_log(log: Log, wanted: Wanted, on_bytes: OnBytes | None = None) -> Iterator[Batch]:
    """Rows as the log has them. `on_bytes` hears how many more bytes of a file have been read."""
    if not isinstance(log, str | Path):
        frame = flattened(_as_polars(log))
        yield from (Batch.numbered(frame[at : at + _FRAME_ROWS], at + 1) for at in range(0, frame.height, _FRAME_ROWS))
        return
    try:
        with ExitStack() as files:
            stream: IO[bytes] = files.enter_context(Path(log).open("rb"))
            if not stream.seekable():
                pipe, stream = stream, files.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(pipe, stream)
            done = 0
            for batch, _ in read_stream(stream, wanted):
                yield batch
                if on_bytes:
                    on_bytes(stream.tell() - done)
                    done = stream.tell()
    except OSError as error:
        raise InputError(f"{log}: {error.strerror or error}") from None
    except InputError as error:
        raise InputError(f"{log}: {error}") from None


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
    fatal = [problem for problem in own.problems.values() if problem.rejects and problem.reason != "no_label"]
    if fatal and not usable:
        raise InputError(f"no usable rows: {max(fatal, key=lambda problem: problem.rows).sentence()}")


def _as_polars(table: Any) -> pl.DataFrame:
    if not hasattr(table, "iloc"):
        return table if isinstance(table, pl.DataFrame) else pl.DataFrame(table, strict=False)
    # A pandas column of objects may mix types, which Arrow cannot hold.
    table = table.infer_objects().rename(columns=str)
    return pl.from_pandas(table.astype({name: "string" for name, kind in table.dtypes.items() if kind == "object"}))
