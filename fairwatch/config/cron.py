"""Cron expressions as cron reads them, where APScheduler reads them differently."""

import re
from typing import Any

_DAYS = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"]
_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}


def cron_trigger(expression: str, timezone: str = "UTC") -> Any:
    """Sunday is 0 or 7. When the day of the month and the weekday are both restricted, either one fires."""
    from apscheduler.triggers.combining import OrTrigger
    from apscheduler.triggers.cron import CronTrigger

    fields = _SHORTHANDS.get(expression.strip(), expression).split()
    if len(fields) != 5:
        raise ValueError(f'{expression!r} is not cron; write minute, hour, day, month and weekday, as in "0 3 * * 0"')
    minute, hour, day, month, weekday = fields
    try:
        names = _weekdays(weekday)
        days = [(day, names)] if "*" in (day[0], weekday[0]) else [(day, "*"), ("*", names)]
        return OrTrigger(
            [
                CronTrigger(minute=minute, hour=hour, day=date, month=month, day_of_week=name, timezone=timezone)
                for date, name in days
            ]
        )
    except ValueError as error:
        raise ValueError(f"{expression!r} is not cron: {error}") from None


def _weekdays(field: str) -> str:
    numbered = re.sub("|".join(_DAYS), lambda name: str(_DAYS.index(name[0])), field.lower())
    days: set[int] = set()
    for part in numbered.replace("*", "0-6").split(","):
        found = re.fullmatch(r"([0-7])(?:-([0-7]))?(?:/([1-7]))?", part)
        if not found:
            raise ValueError("a weekday is 0 to 7 or a name such as mon")
        first, last = int(found[1]), int(found[2] or (7 if found[3] else found[1]))
        # In `fri-sun`, Sunday is the 7.
        last = 7 if first > 0 == last else last
        if last < first:
            raise ValueError("a range of weekdays runs backwards")
        days.update(day % 7 for day in range(first, last + 1, int(found[3] or 1)))
    return ",".join(_DAYS[day] for day in sorted(days))
