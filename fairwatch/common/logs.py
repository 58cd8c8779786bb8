"""The daemon's log: one JSON object a line, on standard error."""

import logging
import traceback
from typing import Any

import orjson

from fairwatch.common.times import SECOND, format_instant

_LOGGER = logging.getLogger("fairwatch")


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": format_instant(int(record.created * SECOND)),
            "level": record.levelname.lower(),
            "event": record.getMessage(),
        }
        line |= getattr(record, "fields", {})
        if record.exc_info and record.exc_info[1]:
            # An exception's message may quote a row, so only its type and place are logged.
            line["error"] = type(record.exc_info[1]).__name__
            line["trace"] = " < ".join(
                f"{frame.filename}:{frame.lineno}" for frame in reversed(traceback.extract_tb(record.exc_info[2]))
            )
        return orjson.dumps(line, default=str).decode()


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    _LOGGER.setLevel(logging.INFO)
    # It warns each time that a poll outlasts its interval, which is normal while catching up.
    logging.getLogger("apscheduler.scheduler").setLevel(logging.ERROR)


def log(event: str, level: int = logging.INFO, error: BaseException | None = None, **fields: Any) -> None:
    _LOGGER.log(level, event, exc_info=error, extra={"fields": fields})
