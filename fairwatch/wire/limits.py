"""How large a payload may be, and the error for one that cannot be read."""

from typing import Any

from fairwatch.common.errors import InputError

MAX_PAYLOAD_BYTES = 16 << 20  # as sent, and again once expanded
MAX_ROWS = 100_000
MAX_COLUMNS = 2000
MAX_VALUES = 2_000_000
MAX_DEPTH = 16
MAX_NAME_LENGTH = 500


class Unreadable(InputError):
    """`reason` comes from a small fixed set, and the message never holds a value from the payload."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


def check_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_VALUES:
        limits = f"{MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns and {MAX_VALUES:,} values"
        raise Unreadable("too_large", f"a call may have {limits} at most")


def repeated(value: Any, rows: int) -> list[Any]:
    """A value that a call gives once, for each of its rows."""
    if isinstance(value, str) and len(value) * rows > MAX_PAYLOAD_BYTES:
        raise Unreadable("too_large", f"a value that all rows share comes to over {MAX_PAYLOAD_BYTES >> 20} MB")
    return [value] * rows
