"""Rows from the values of messages. A value is a JSON object, an array of them, or JSON Lines."""

from collections.abc import Iterable

import orjson

from fairwatch.decode.batch import Batch
from fairwatch.decode.columns import Wanted
from fairwatch.decode.jsonl import JsonLines, parse_json
from fairwatch.decode.lines import Lines

_UNREADABLE = b"?"


def read_messages(values: Iterable[bytes], wanted: Wanted) -> Batch:
    """Nearly every value is already one line of JSON Lines, so they are parsed together."""
    lines = (
        value if value[:1] == b"{" and b"\n" not in value else _as_lines(value) for value in map(bytes.strip, values)
    )
    return JsonLines(wanted).read(Lines(b"\n".join(lines)), 1)


def _as_lines(value: bytes) -> bytes:
    try:
        parsed = parse_json(value)
        rows = parsed if isinstance(parsed, list) else [parsed]
        return b"\n".join(orjson.dumps(row) if isinstance(row, dict) else _UNREADABLE for row in rows)
    except (ValueError, TypeError):
        # Anything but JSON Lines is one rejected row, however many line breaks it happens to hold.
        return (
            value if not value or (value[:1] == b"{" and value.splitlines()[0].rstrip()[-1:] == b"}") else _UNREADABLE
        )
