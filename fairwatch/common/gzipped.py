"""Gzip data that may be damaged, or may expand without end."""

import gzip
import io
import zlib

GZIP = b"\x1f\x8b"
GZIP_ERRORS = (EOFError, zlib.error, gzip.BadGzipFile)


def gunzipped(data: bytes, limit: int) -> bytes:
    """Stops one byte past `limit`. Raises one of GZIP_ERRORS if the data is damaged."""
    return gzip.GzipFile(fileobj=io.BytesIO(data)).read(limit + 1)
