"""64-bit keys for ids. They are stored, so the hash is defined here and never changes."""

import numpy as np
import polars as pl

from fairwatch.common.arrays import Array

_BYTE_MASKS = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)


def scrambled(values: Array) -> Array:
    """A one-to-one mix of 64-bit integers (the SplitMix64 finaliser)."""
    mixed = values.astype(np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    mixed ^= mixed >> np.uint64(31)
    return mixed


def id_keys(ids: pl.Series) -> Array:
    """Folds each id's UTF-8 bytes, eight at a time, into a state seeded by its length."""
    sizes = ids.str.len_bytes().fill_null(0).to_numpy().astype(np.int64)
    text = (ids.str.join("").cast(pl.Binary).item() if len(ids) else b"") + bytes(8)
    words = np.ndarray(len(text) - 7, "<u8", text, strides=(1,))
    starts = np.cumsum(sizes) - sizes
    keys = scrambled(sizes + 0x5851F42D4C957F2D)
    rows: Array | slice = slice(None)
    for offset in range(0, int(sizes.max(initial=0)), 8):
        if offset >= sizes.min():
            rows = np.flatnonzero(sizes > offset)
        word = words[starts[rows] + offset] & _BYTE_MASKS[np.minimum(sizes[rows] - offset, 8)]
        keys[rows] = scrambled(keys[rows] ^ word)
    return keys
