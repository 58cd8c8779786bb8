"""How far a file has been read. A file is known by its content, since rotation renames, copies and zips it."""

import gzip
import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import IO, cast

from fairwatch.common.gzipped import GZIP
from fairwatch.decode.streams import is_json_lines, is_text

_HEAD_BYTES, _PRINT_BYTES, _OPENING_LINES = 1 << 18, 4096, 8


@dataclass
class Bookmark:
    offset: int
    line: int
    opening_size: int
    opening: str  # a digest of the first bytes
    ending: str  # and of those before `offset`
    inode: int
    name: str  # what the file was called when it was first read
    modified: int
    grew: bool  # whether it has been seen being written to


class Content:
    """A file's bytes, expanded if it is gzipped."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.status = file, os.fstat(file.fileno())
        self._first = os.pread(file.fileno(), _PRINT_BYTES, 0)
        self.zipped = self._first.startswith(GZIP)
        self._stream = cast(IO[bytes], gzip.GzipFile(fileobj=file)) if self.zipped else file
        self._head = self._stream.read(_HEAD_BYTES)
        self._is_text = is_text(self._head)
        self.is_json_lines = is_json_lines(self._head)
        # Enough to tell files apart that share a long header.
        lines = self._head.split(b"\n", _OPENING_LINES)[:_OPENING_LINES]
        self._opening_size = max(_PRINT_BYTES, sum(map(len, lines)))

    def was_rewritten(self) -> bool:
        return os.pread(self._file.fileno(), len(self._first), 0) != self._first

    def mark(self, offset: int, line: int, name: str, grew: bool) -> Bookmark:
        size, status = min(offset, self._opening_size) if self._is_text else _PRINT_BYTES, self.status
        opening, ending = _digest(self._head[:size]), self._ending(offset)
        return Bookmark(offset, line, size, opening, ending, status.st_ino, name, status.st_mtime_ns, grew)

    def alike(self, bookmarks: Mapping[str, Bookmark]) -> dict[str, Bookmark]:
        """Those that begin as this file does, nearest first, since gzip is slow to go back."""
        openings = {size: _digest(self._head[:size]) for size in {mark.opening_size for mark in bookmarks.values()}}
        found = [(key, mark) for key, mark in bookmarks.items() if openings[mark.opening_size] == mark.opening]
        return dict(sorted(found, key=lambda item: item[1].offset))

    def continues(self, mark: Bookmark) -> bool:
        return self._ending(mark.offset) == mark.ending

    def is_earlier_copy(self, mark: Bookmark) -> bool:
        """Of a file that is `alike`: whether it is another one, which ends before the place that was reached."""
        if not self._is_text or mark.inode == self.status.st_ino or mark.opening_size < self._opening_size:
            return False
        self._stream.seek(mark.offset - 1)
        return not self._stream.read(1)

    def _ending(self, offset: int) -> str:
        """Tables and documents are written whole, and their offsets count rows, so the file's own end serves."""
        if not self._is_text:
            return _digest(os.pread(self._file.fileno(), _PRINT_BYTES, max(self.status.st_size - _PRINT_BYTES, 0)))
        self._stream.seek(max(offset - _PRINT_BYTES, 0))
        return _digest(self._stream.read(min(offset, _PRINT_BYTES)))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
