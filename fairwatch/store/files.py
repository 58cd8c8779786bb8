"""Immutable files beside the database. One counts only once a committed row names it, and its name holds its CRC-32."""

import io
import mmap
import os
import uuid
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from fairwatch.common.errors import StateError
from fairwatch.common.records import Records

_ALIGNMENT = 64
_BLOCK_BYTES = 1 << 20


def write_new(folder: Path, suffix: str, parts: list[bytes | memoryview]) -> str:
    """Returns the file's name once it is safely on disk."""
    path = folder / f"{uuid.uuid4().hex}-{_checksum(parts)}{suffix}"
    write_whole(path, parts)
    sync(folder)
    return path.name


def write_whole(path: Path, parts: Iterable[bytes | memoryview]) -> None:
    """A new private file, synced. One that cannot be finished is removed."""
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        try:
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        except BaseException:
            path.unlink()
            raise


def sync(path: Path) -> None:
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


def read_checked(path: Path) -> bytes:
    data = b"".join(blocks(path))
    _compare(path, [data])
    return data


def verify(path: Path) -> None:
    _compare(path, blocks(path))


def blocks(path: Path) -> Iterator[bytes]:
    try:
        with path.open("rb") as file:
            while block := file.read(_BLOCK_BYTES):
                yield block
    except FileNotFoundError:
        raise StateError(f"{path.name} is missing") from None


def write_columns(folder: Path, records: Records) -> str:
    """The column names and then each column, as aligned .npy arrays end to end."""
    parts: list[bytes | memoryview] = []
    for array in map(np.ascontiguousarray, (np.array(list(records)), *records.values())):
        header = io.BytesIO()
        np.lib.format.write_array_header_1_0(header, np.lib.format.header_data_from_array_1_0(array))
        parts += [header.getvalue(), array.reshape(-1).view(np.uint8).data, bytes(-array.nbytes % _ALIGNMENT)]
    return write_new(folder, ".run", parts)


def map_columns(path: Path) -> Records:
    with path.open("rb") as file:
        mapped, arrays = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), []
        while file.tell() < len(mapped):
            np.lib.format.read_magic(file)
            shape, _, dtype = np.lib.format.read_array_header_1_0(file)
            arrays.append(np.ndarray(shape, dtype, mapped, file.tell()))
            end = file.tell() + arrays[-1].nbytes
            file.seek(end + -end % _ALIGNMENT)
    return dict(zip(arrays[0].tolist(), arrays[1:], strict=True))


def release_pages(records: Records) -> None:
    """Hands a mapped file's pages back to the system's cache, so that they stop counting as this process's memory."""
    if isinstance(mapped := next(iter(records.values())).base, mmap.mmap):
        mapped.madvise(mmap.MADV_DONTNEED)


def _checksum(parts: Iterable[bytes | memoryview]) -> str:
    checksum = 0
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    return f"{checksum:08x}"


def _compare(path: Path, parts: Iterable[bytes]) -> None:
    if not path.stem.endswith(f"-{_checksum(parts)}"):
        raise StateError(f"{path.name} does not match its checksum")
