"""Puts a log of any size in time order, within bounded memory."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np
import polars as pl

from fairwatch.decode.batch import ARRIVAL, stack

_MEMORY_BYTES = 96 << 20
# The engine has a fixed cost for each chunk, and its temporaries grow with one.
_CHUNK_ROWS, _CHUNK_CELLS = 120_000, 4_000_000
# The merge holds a page of every frame that spans the time it has reached: of all frames, if the log is shuffled.
_PAGE_ROWS, _SHUFFLED_PAGE_ROWS = 16_384, 2048


def is_a_chunk(frames: list[pl.DataFrame]) -> bool:
    rows, cells = sum(frame.height for frame in frames), sum(frame.height * frame.width for frame in frames)
    return rows >= _CHUNK_ROWS or cells >= _CHUNK_CELLS


def in_time_order(frames: list[pl.DataFrame]) -> pl.DataFrame:
    chunk = stack(frames)
    return chunk if chunk[ARRIVAL].is_sorted() else chunk.sort(ARRIVAL, maintain_order=True)


@dataclass
class _Page:
    """Rows in time order: in memory, or at a place in the spill file."""

    first: int
    last: int
    frame: pl.DataFrame | None
    offset: int = 0
    size: int = 0


class Spool:
    """Orders frames by their ARRIVAL column. Rows with equal times keep the order in which they were added."""

    def __init__(self) -> None:
        self.rows = 0
        self._pages: list[_Page] = []
        self._held_bytes = 0.0
        self._file: IO[bytes] | None = None

    def add(self, frame: pl.DataFrame) -> None:
        self.rows += frame.height
        times = frame[ARRIVAL].to_numpy()
        size = _PAGE_ROWS
        if (times[1:] < times[:-1]).any():
            frame = frame.sort(ARRIVAL, maintain_order=True)
            size = _SHUFFLED_PAGE_ROWS
        self._held_bytes += 2 * frame.estimated_size()
        for part in frame.iter_slices(size):
            page = _Page(part[ARRIVAL][0], part[ARRIVAL][-1], part)
            if self._held_bytes > _MEMORY_BYTES:
                # The file has no name, so the rows never outlive the process.
                self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
                page.frame, page.offset = None, self._file.tell()
                part.write_ipc(self._file, compression="lz4")
                page.size = self._file.tell() - page.offset
            self._pages.append(page)

    def in_order(self) -> Iterator[pl.DataFrame]:
        """Empties the spool."""
        waiting = sorted(enumerate(self._pages), key=lambda item: (item[1].first, item[0]), reverse=True)
        self._pages = []
        held: dict[int, pl.DataFrame] = {}
        while waiting:
            loaded: list[pl.DataFrame] = []
            while waiting and not is_a_chunk(loaded):
                place, page = waiting.pop()
                held[place] = self._read(page)
                loaded.append(held[place])
            ready = []
            for place, frame in sorted(held.items()):
                cut = frame.height
                if waiting:
                    next_place, upcoming = waiting[-1]
                    # Times are whole numbers, and ties go to the page that was added first.
                    cut = int(np.searchsorted(frame[ARRIVAL].to_numpy(), upcoming.first + (place < next_place)))
                ready.append(frame[:cut])
                held[place] = frame[cut:]
            held = {place: frame for place, frame in held.items() if frame.height}
            if (chunk := in_time_order(ready)).height:
                yield chunk
        if self._file:
            self._file.close()

    def _read(self, page: _Page) -> pl.DataFrame:
        if page.frame is not None:
            return page.frame
        assert self._file
        self._file.seek(page.offset)
        return pl.read_ipc(self._file.read(page.size))
