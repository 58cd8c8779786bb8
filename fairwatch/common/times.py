"""Instants and durations, both held as whole microseconds."""

import re
import time
from datetime import UTC, datetime, timedelta
from functools import lru_cache

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
# Half the range of int64, so that adding a duration to either cannot overflow.
NEVER = 2**62
DAWN = -NEVER

_UNITS = {"w": 7 * DAY, "d": DAY, "h": HOUR, "m": MINUTE, "s": SECOND}
_PART = re.compile(r"(\d+(?:\.\d+)?)\s*([wdhms])\s*")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def now() -> int:
    return time.time_ns() // 1000


@lru_cache(256)
def parse_duration(text: str) -> int:
    """`90d`, `1h30m` or `0s` as microseconds."""
    if not re.fullmatch(f"(?:{_PART.pattern})+", text.strip()):
        raise ValueError(f"{text!r} is not a duration; write a number and a unit, such as 30s, 15m, 1h, 7d or 2w")
    span = round(sum(float(count) * _UNITS[unit] for count, unit in _PART.findall(text)))
    if span > 36_500 * DAY:
        raise ValueError(f"{text!r} is longer than 100 years")
    return span


def format_duration(span: int) -> str:
    """The largest unit that states the span exactly, or else a rounded one."""
    units = [(unit, size) for unit, size in _UNITS.items() if unit != "w" and size <= span]
    for unit, size in units[:2]:
        if span % size == 0:
            return f"{span // size}{unit}"
    unit, size = units[0] if units else ("s", SECOND)
    return f"{round(span / size, 1):g}{unit}"


def parse_instant(text: str) -> int:
    """An ISO 8601 date or time; no zone means UTC."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(f"{text!r} is not an ISO 8601 time, such as 2027-01-31 or 2027-01-31T09:00:00Z") from None
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)


def format_instant(instant: int) -> str:
    return (_EPOCH + timedelta(microseconds=int(instant))).isoformat(timespec="seconds").replace("+00:00", "Z")
