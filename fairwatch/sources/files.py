"""Follows the files that match a glob, through growth, rotation and restarts."""

import glob
import gzip
import hashlib
import os
import time
import uuid
import zlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO, Any, cast

from fairwatch.common.errors import InputError
from fairwatch.decode.batch import Batch
from fairwatch.decode.columns import Wanted
from fairwatch.decode.streams import START, Position, is_text, read_stream

_PRINT_BYTES = 1024
# A last line with no line break is taken as whole once the file has been still for this long.
_FINISHED_SECONDS = 60


@dataclass
class Bookmark:
    """How far some content has been read. A file is known by its content, since rotation renames, copies and zips."""

    offset: int
    line: int
    fingerprint: str
    inode: int


@dataclass
class Chunk:
    path: Path
    batch: Batch
    key: str
    bookmark: dict[str, Any]


class FileFollower:
    def __init__(self, pattern: Path, wanted: Wanted, bookmarks: dict[str, dict[str, Any]]) -> None:
        self.pattern, self.wanted = pattern, wanted
        self.bookmarks = {key: Bookmark(**fields) for key, fields in bookmarks.items()}
        self.errors: dict[Path, str] = {}
        self.matched = 0
        self._done: dict[Path, tuple[int, int, int, bool]] = {}

    def poll(self) -> Iterator[Chunk]:
        """New rows, oldest file first. Asking for the next chunk says that the last one has been stored."""
        files = self._files()
        self._done = {path: self._done[path] for path in files if path in self._done}
        self.errors = {path: self.errors[path] for path in files if path in self.errors}
        for path, (status, named) in sorted(files.items(), key=lambda item: (item[1][0].st_mtime_ns, item[0])):
            growing = time.time() - status.st_mtime < _FINISHED_SECONDS
            state = (status.st_ino, status.st_size, status.st_mtime_ns, growing)
            if self._done.get(path) == state:
                continue
            try:
                with path.open("rb") as stream:
                    yield from self._read(path, stream, named, growing)
                self.errors.pop(path, None)
            except (InputError, OSError, EOFError, zlib.error) as error:
                self.errors[path] = getattr(error, "strerror", None) or str(error)
            self._done[path] = state

    def _files(self) -> dict[Path, tuple[os.stat_result, bool]]:
        """The files that match, and those beside them that were being read when rotation renamed them."""
        named = [Path(path) for path in glob.glob(str(self.pattern), recursive=True)]  # noqa: PTH207
        self.matched = len(named)
        inodes = {mark.inode for mark in self.bookmarks.values()}
        others = [
            path
            for folder in {self.pattern.parent, *(path.parent for path in named)}
            for path in self._beside(folder, inodes)
        ]
        files = {}
        for path in (*others, *named):
            try:
                if path.is_file():
                    files[path] = (path.stat(), path in named)
            except OSError:
                continue
        return files

    def _beside(self, folder: Path, inodes: set[int]) -> list[Path]:
        try:
            with os.scandir(folder) as entries:
                return [Path(entry.path) for entry in entries if entry.inode() in inodes]
        except OSError:
            return []

    def _read(self, path: Path, stream: IO[bytes], named: bool, growing: bool) -> Iterator[Chunk]:
        inode = os.fstat(stream.fileno()).st_ino
        with path.open("rb") as second:
            content = _Content(second)
            marks = sorted(self.bookmarks.items(), key=lambda item: (item[1].inode != inode, -item[1].offset))
            key, mark = next(
                ((key, mark) for key, mark in marks if content.fingerprint(mark.offset) == mark.fingerprint),
                (None, None),
            )
            if mark is None and not named:
                return
            key = key or uuid.uuid4().hex
            start = Position(mark.offset, mark.line) if mark else START
            for batch, position in read_stream(stream, self.wanted, start, growing):
                mark = Bookmark(position.offset, position.line, content.fingerprint(position.offset), inode)
                yield Chunk(path, batch, key, asdict(mark))
                self.bookmarks[key] = mark


class _Content:
    def __init__(self, file: IO[bytes]) -> None:
        zipped = file.read(2) == b"\x1f\x8b"
        file.seek(0)
        self._stream = cast(IO[bytes], gzip.GzipFile(fileobj=file)) if zipped else file
        self._head = self._stream.read(_PRINT_BYTES)
        self._size = os.fstat(file.fileno()).st_size

    def fingerprint(self, offset: int) -> str:
        """Of text: the first bytes and those before `offset`. Other formats are written whole, so their size serves."""
        if not is_text(self._head):
            return hashlib.sha256(self._head + str(self._size).encode()).hexdigest()
        self._stream.seek(max(offset - _PRINT_BYTES, 0))
        return hashlib.sha256(self._head[:offset] + self._stream.read(min(offset, _PRINT_BYTES))).hexdigest()
