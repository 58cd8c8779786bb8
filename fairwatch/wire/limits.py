"""How large a payload may be, and the error for one that cannot be read."""

from fairwatch.common.errors import InputError

MAX_PAYLOAD_BYTES = 16 << 20  # as sent, and again once expanded
MAX_ROWS = 100_000
MAX_COLUMNS = 2000
MAX_VALUES = 2_000_000
MAX_DEPTH = 16


class Unreadable(InputError):
    """`reason` comes from a small fixed set, and the message never holds a value from the payload."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason


def check_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_VALUES:
        limits = f"{MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns and {MAX_VALUES:,} values"
        raise Unreadable("too_large", f"a call may have {limits} at most")
