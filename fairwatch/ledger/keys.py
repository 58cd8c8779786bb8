"""64-bit keys for ids. They are stored, so the hash is defined here and never changes."""

import numpy as np
import polars as pl

from fairwatch.common.arrays import Array

# Up to here, a loop costs less than the calls into polars.
_FEW_IDS = 1000
_CACHED = 16_384
_BYTE_MASKS = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)


def scrambled(values: Array) -> Array:
    """A one-to-one mix of 64-bit integers (the SplitMix64 finaliser)."""
    mixed = values.astype(np.uint64)
    for at in range(0, len(mixed), _CACHED):
        part = mixed[at : at + _CACHED]
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            part ^= part >> np.uint64(shift)
            part *= np.uint64(factor)
        part ^= part >> np.uint64(31)
    return mixed


def id_keys(ids: pl.Series) -> Array:
    """Folds each id's UTF-8 bytes, eight at a time, into a state seeded by its length."""
    sizes, text = _end_to_end(ids)
    words = np.ndarray(len(text) + 1, "<u8", text + bytes(8), strides=(1,))
    starts = np.cumsum(sizes) - sizes
    keys = scrambled(sizes + 0x5851F42D4C957F2D)
    shortest, longest = int(sizes.min(initial=len(text))), int(sizes.max(initial=0))
    for offset in range(0, longest, 8):
        rows = slice(None) if offset < shortest else np.flatnonzero(sizes > offset)
        if shortest == longest:
            word = words[offset : len(text) : longest] & _BYTE_MASKS[min(longest - offset, 8)]
        else:
            word = words[starts[rows] + offset] & _BYTE_MASKS[np.minimum(sizes[rows] - offset, 8)]
        keys[rows] = scrambled(keys[rows] ^ word)
    return keys


def _end_to_end(ids: pl.Series) -> tuple[Array, bytes]:
    """Each id's size, and all their bytes."""
    if len(ids) <= _FEW_IDS:
        own = [value or b"" for value in ids.cast(pl.Binary).to_list()]
        return np.fromiter(map(len, own), np.int64, len(own)), b"".join(own)
    return ids.str.len_bytes().fill_null(0).to_numpy().astype(np.int64), ids.str.join("").cast(pl.Binary).item()
