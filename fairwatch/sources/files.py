"""Follows the files that match some globs, through growth, rotation and restarts."""

import glob
import os
import re
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from fnmatch import fnmatch
from pathlib import Path
from stat import S_ISREG
from typing import IO, Any

from fairwatch.common.errors import InputError
from fairwatch.common.gzipped import GZIP_ERRORS
from fairwatch.decode.batch import Batch
from fairwatch.decode.columns import Wanted
from fairwatch.decode.streams import START, Position, read_stream
from fairwatch.sources.bookmarks import Bookmark, Content

# Nothing shows whether a CSV's last line is whole when it lacks its line break. It is taken to be once the file has
# been still for this long: briefly for an export, and far longer for a log, whose writer may be buffering the rest.
_STILL_EXPORT_SECONDS, _STILL_LOG_SECONDS = 60, 24 * 3600
# app.jsonl.1, app.jsonl.2.gz, app.jsonl-20270131, app.jsonl.gz
_ROTATED = re.compile(r"(.+?)(?:[.-]\d[\d_-]*(?:\.gz)?|\.gz)")


@dataclass
class Chunk:
    path: Path
    batch: Batch
    key: str
    bookmark: dict[str, Any]


@dataclass
class _Visit:
    """A file as it was when it was last read."""

    state: tuple[int, ...]
    keys: list[str]  # its bookmarks
    again: float = float("inf")  # when to look for a last line, even if nothing has changed


class FileFollower:
    def __init__(self, patterns: list[Path], wanted: Wanted, bookmarks: dict[str, dict[str, Any]]) -> None:
        self.patterns, self.wanted = patterns, wanted
        self.bookmarks = {key: Bookmark(**fields) for key, fields in bookmarks.items()}
        self.errors: dict[Path, str] = {}
        self.matched = dict.fromkeys(patterns, 0)
        self._visits: dict[Path, _Visit] = {}

    @property
    def keys_in_use(self) -> set[str]:
        return {key for visit in self._visits.values() for key in visit.keys}

    def poll(self, store: Callable[[Chunk], None]) -> None:
        """Hands on new rows, oldest file first. `store` returns once they are safe, or raises to end the poll."""
        found = {pattern: glob.glob(str(pattern), recursive=True) for pattern in self.patterns}  # noqa: PTH207
        named = {Path(path) for paths in found.values() for path in paths}
        files, self.matched = self._with_rotated(named), {pattern: len(paths) for pattern, paths in found.items()}
        self._visits = {path: visit for path, visit in self._visits.items() if path in files}
        self.errors = {path: cause for path, cause in self.errors.items() if path in files}
        for path, status in sorted(files.items(), key=lambda item: (item[1].st_mtime_ns, item[0] in named, item[0])):
            state, last = (status.st_ino, status.st_size, status.st_ctime_ns), self._visits.get(path)
            if last and last.state == state and time.time() < last.again:
                continue
            visit = _Visit(state, last.keys if last else [])
            try:
                with path.open("rb") as stream, path.open("rb") as second:
                    # A rotation since the listing may have put an older file ahead of this one.
                    if {os.fstat(file.fileno()).st_ino for file in (stream, second)} != {status.st_ino}:
                        return
                    self._read(path, stream, Content(second), path in named, visit, store)
                self.errors.pop(path, None)
            except FileNotFoundError:
                return
            except (InputError, *GZIP_ERRORS, OSError) as error:
                self.errors = self.errors | {path: getattr(error, "strerror", None) or str(error)}
                if getattr(error, "errno", None):
                    visit.again = 0
            self._visits[path] = visit

    def _with_rotated(self, named: set[Path]) -> dict[Path, os.stat_result]:
        """The files that match, and those beside them that rotation made of a file that was being read."""
        own = [mark for mark in self.bookmarks.values() if any(fnmatch(mark.name, each.name) for each in self.patterns)]
        inodes, names = {mark.inode for mark in own}, {mark.name for mark in own}
        paths, files = set(named), {}
        for folder in {path.parent for path in (*self.patterns, *named)}:
            with suppress(OSError), os.scandir(folder) as entries:
                paths |= {Path(item.path) for item in entries if item.inode() in inodes or _origin(item.name) in names}
        for path in paths:
            with suppress(OSError):
                if S_ISREG((status := path.stat()).st_mode):
                    files[path] = status
        return files

    def _read(
        self,
        path: Path,
        stream: IO[bytes],
        content: Content,
        named: bool,
        visit: _Visit,
        store: Callable[[Chunk], None],
    ) -> None:
        status, alike = content.status, content.alike(self.bookmarks)
        continued = {key: mark for key, mark in alike.items() if content.continues(mark)}
        ahead = [key for key, mark in alike.items() if key not in continued and content.is_earlier_copy(mark)]
        visit.keys = [*continued, *ahead]
        mark = max(continued.values(), key=lambda mark: mark.offset, default=None)
        if ahead or not (mark or named or self._was_missed(path, status)):
            return
        # A copy gets a bookmark of its own, so that the original's still fits the original.
        key = next((key for key, own in continued.items() if own.inode == status.st_ino), uuid.uuid4().hex)
        name = mark.name if mark else path.name if named else _origin(path.name) or path.name
        grew = bool(mark and (mark.grew or mark.modified != status.st_mtime_ns))
        still = _STILL_LOG_SECONDS if grew and named else _STILL_EXPORT_SECONDS
        # A line of JSON shows by itself whether it is whole, and gzip whether its file is.
        growing = not content.zipped and ((content.is_json_lines and named) or time.time() < status.st_mtime + still)
        if growing and time.time() < status.st_mtime + still:
            visit.again = status.st_mtime + still
        start = Position(mark.offset, mark.line) if mark else START
        for batch, position in read_stream(stream, self.wanted, start, growing):
            mark = content.mark(position.offset, position.line, name, grew)
            if content.was_rewritten():
                return
            store(Chunk(path, batch, key, asdict(mark)))
            self.bookmarks[key], visit.keys = mark, [*continued, key]

    def _was_missed(self, path: Path, status: os.stat_result) -> bool:
        """Whether a file came after the first that was read. A later one may have been read before it was listed."""
        read = [mark.modified for mark in self.bookmarks.values() if mark.name == _origin(path.name)]
        return bool(read) and status.st_mtime_ns > min(read)


def _origin(name: str) -> str | None:
    found = _ROTATED.fullmatch(name)
    return found[1] if found else None
