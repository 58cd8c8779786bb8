"""A chunk of text as lines, without splitting it."""

from functools import cached_property

import numpy as np

from fairwatch.common.arrays import Array

_BLOCK_BYTES = 1 << 18


class Lines:
    def __init__(self, data: bytes) -> None:
        self.data, self.breaks = data, count_byte(data, b"\n")

    def __len__(self) -> int:
        return self.breaks + (not self.data.endswith(b"\n"))

    @cached_property
    def edges(self) -> Array:
        """Where each line begins, and where the last one ends."""
        starts = np.flatnonzero(np.frombuffer(self.data, np.uint8) == ord("\n")) + 1
        return np.concatenate([[0], starts[: len(self) - 1], [len(self.data)]])

    def around(self, offset: int) -> bytes:
        end = self.data.find(b"\n", offset)
        return self.data[self.data.rfind(b"\n", 0, offset) + 1 : end if end >= 0 else None]


def count_byte(data: bytes, byte: bytes) -> int:
    """Several times quicker than `bytes.count`."""
    text = np.frombuffer(data, np.uint8)
    return sum(
        int(np.count_nonzero(text[at : at + _BLOCK_BYTES] == byte[0])) for at in range(0, len(text), _BLOCK_BYTES)
    )
