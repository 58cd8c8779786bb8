"""Immutable files beside the database. One counts only once a committed row names it."""

import mmap
import os
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import IO

import numpy as np

from fairwatch.common.records import Records

_ALIGNMENT = 64


def write_new(folder: Path, suffix: str, fill: Callable[[IO[bytes]], object]) -> str:
    """Returns the file's name once it is safely on disk."""
    path = folder / f"{uuid.uuid4().hex}{suffix}"
    try:
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            fill(file)
            file.flush()
            os.fsync(file.fileno())
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
    except BaseException:
        path.unlink(missing_ok=True)
        raise
    return path.name


def write_columns(folder: Path, records: Records) -> str:
    """The column names and then each column, as aligned .npy arrays end to end."""

    def fill(file: IO[bytes]) -> None:
        for array in (np.array(list(records)), *records.values()):
            np.save(file, np.ascontiguousarray(array), allow_pickle=False)
            file.write(bytes(-file.tell() % _ALIGNMENT))

    return write_new(folder, ".run", fill)


def map_columns(path: Path) -> Records:
    with path.open("rb") as file:
        mapped, arrays = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), []
        while file.tell() < len(mapped):
            np.lib.format.read_magic(file)
            shape, _, dtype = np.lib.format.read_array_header_1_0(file)
            arrays.append(np.frombuffer(mapped, dtype, int(np.prod(shape)), file.tell()).reshape(shape))
            end = file.tell() + arrays[-1].nbytes
            file.seek(end + -end % _ALIGNMENT)
    return dict(zip(arrays[0].tolist(), arrays[1:], strict=True))
