"""How large an input may be, and what a compressed one would expand to."""

from typing import Any

import numpy as np
import polars as pl

from fairwatch.common.errors import InputError

MAX_LINE_BYTES = 8 << 20
MAX_DOCUMENT_BYTES = 64 << 20
MAX_NESTING = 16
MAX_COLUMNS = 5000
MAX_FEATURES = 2000
# Rows times columns of one chunk of JSON, whose rows may each bring keys of their own.
MAX_CELLS = 10_000_000
# A request's body is held in memory whole. Files are read in chunks, and have no such limits.
MAX_EXPANDED_BYTES = 256 << 20
MAX_BODY_ROWS = 2_000_000

_ZSTD_AND_LZ4 = [0xFD2FB528, 0x184D2204]


class TooLargeError(InputError):
    """A body that is past a limit once expanded."""


def check_body(size: float = 0, rows: int = 0) -> None:
    if size > MAX_EXPANDED_BYTES or rows > MAX_BODY_ROWS:
        limit = f"hold {MAX_BODY_ROWS:,} rows" if rows > MAX_BODY_ROWS else f"expand to {MAX_EXPANDED_BYTES >> 20} MB"
        raise TooLargeError(f"a body may {limit} at most; send the rows in several requests")


def declared_by_arrow(body: bytes) -> float:
    """What the compressed buffers of an Arrow body expand to. Pyarrow would allocate that without asking.

    Each such buffer is aligned to eight bytes, and begins with its length and then its codec's magic number.
    """
    words = np.frombuffer(body, "<u8", len(body) // 8)
    lengths = words[:-1][np.isin(words.view("<u4")[2::2], _ZSTD_AND_LZ4)]
    return float(lengths[lengths < 1 << 48].sum(dtype=float))


def declared_by_parquet(metadata: Any) -> int:
    groups = (metadata.row_group(index) for index in range(metadata.num_row_groups))
    chunks = (group.column(index) for group in groups for index in range(group.num_columns))
    return sum(max(chunk.total_uncompressed_size, 8 * chunk.num_values) for chunk in chunks)


def plain_size(array: Any) -> int:
    """The bytes of an Arrow array, were each repeat of a text written out."""
    import pyarrow as pa

    kind = array.type
    if pa.types.is_struct(kind):
        return sum(plain_size(field) for field in array.flatten())
    if pa.types.is_nested(kind) and hasattr(array, "values"):
        return 8 * len(array) + plain_size(array.values)
    dictionary = pa.types.is_dictionary(kind)
    values = array.dictionary if dictionary else array
    if "string" not in str(values.type) and "binary" not in str(values.type):
        return max(int(array.nbytes), 8 * len(array))
    lengths = pl.Series(values).cast(pl.Binary).bin.size().cast(pl.Int64)
    return 8 * len(array) + int((lengths.gather(pl.Series(array.indices)) if dictionary else lengths).sum())
