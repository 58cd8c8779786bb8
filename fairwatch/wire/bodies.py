"""The bytes of a request or response, parsed."""

import csv
import io
import json
from binascii import a2b_base64
from typing import Any, NamedTuple

import orjson

from fairwatch.common.gzipped import GZIP, GZIP_ERRORS, gunzipped
from fairwatch.wire.limits import MAX_PAYLOAD_BYTES, Unreadable, check_size


class Body(NamedTuple):
    document: Any
    tail: bytes = b""  # what follows the JSON: the bytes of binary tensors

    def field(self, name: str) -> Any:
        return self.document.get(name) if isinstance(self.document, dict) else None


def parse_body(data: bytes, may_be_csv: bool = False) -> Body:
    """JSON, JSON followed by binary tensors, JSON Lines, or CSV as rows of text.

    The content decides, since loggers drop or mislabel the headers that would say.
    """
    if may_be_csv and not data.lstrip().startswith((b"{", b"[")):
        check_size(data.count(b"\n"), 1)
        return Body(_csv_rows(data))
    try:
        return Body(orjson.loads(data), data[len(data.rstrip()) :])
    except orjson.JSONDecodeError:
        pass
    try:
        # Latin-1 keeps characters and bytes in step. Python's parser also takes NaN, which Python servers write.
        data = data.lstrip()
        end = json.JSONDecoder().raw_decode(data.decode("latin-1"))[1]
        if b'"binary_data_size"' in data[:end] or not data[end:].strip():
            return Body(json.loads(data[:end]), data[end:])
        return Body([orjson.loads(line) for line in data.splitlines() if line.strip()])
    except (ValueError, RecursionError):
        raise Unreadable("not_json", "the body is not JSON, or is nested too deeply") from None


def expanded(data: bytes) -> bytes:
    """KServe's logger does not forward `Content-Encoding`, so gzip is known by its first bytes."""
    if not data.startswith(GZIP):
        return data
    try:
        data = gunzipped(data, MAX_PAYLOAD_BYTES)
    except GZIP_ERRORS:
        raise Unreadable("bad_encoding", "the gzip data is damaged or cut short") from None
    if len(data) > MAX_PAYLOAD_BYTES:
        raise Unreadable("too_large", f"the body expands to more than {MAX_PAYLOAD_BYTES >> 20} MB")
    return data


def from_base64(text: Any) -> bytes:
    try:
        return a2b_base64(text)
    except (ValueError, TypeError):
        raise Unreadable("bad_encoding", "data that should be base64 is not") from None


def _csv_rows(data: bytes) -> list[list[str]]:
    try:
        return [row for row in csv.reader(io.StringIO(data.decode("utf-8-sig"), newline="")) if row]
    except (UnicodeDecodeError, csv.Error):
        raise Unreadable("not_json", "the body is neither JSON nor CSV") from None
