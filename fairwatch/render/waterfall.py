"""A snapshot's causes as steps from the baseline's gap to the present one."""

from dataclasses import dataclass, replace

from fairwatch.render.words import CAUSES, Entry

_MARGIN = 2.0


@dataclass
class Step:
    kind: str  # total, up, down or unexplained
    title: str
    amount: float
    start: float
    end: float
    cause: Entry | None = None
    share: float | None = None
    whisker: tuple[float, float] | None = None


def cause_title(cause: Entry) -> str:
    title = "An input went missing" if cause.get("missing") else CAUSES.get(cause["kind"], cause["kind"])
    return f"{title}: {cause['feature']}" if cause["feature"] else str(title)


def waterfall(snapshot: Entry) -> list[Step]:
    """Positions are in percent of the drawing's width. The first step starts at 0 of the gap's own scale."""
    before, after = snapshot["before"], snapshot["after"]
    if before is None or after is None:
        return []
    steps, level = [Step("total", "In the baseline", before, 0, before)], before
    for cause in snapshot["causes"]:
        effect, has_interval = cause["effect"], cause["lower"] is not None and cause["upper"] is not None
        whisker = (level + cause["lower"], level + cause["upper"]) if has_interval else None
        kind = "up" if effect * after > 0 else "down"
        steps.append(Step(kind, cause_title(cause), effect, level, level + effect, cause, cause["share"], whisker))
        level += effect
    share = (snapshot["unexplained"] or {}).get("share")
    steps += [
        Step("unexplained", "Unexplained", after - level, level, after, share=share),
        Step("total", "At the snapshot", after, 0, after),
    ]
    reached = [place for step in steps for place in (step.start, step.end, *(step.whisker or ()))]
    low, width = min(reached), max(reached) - min(reached) or 1

    def percent(place: float) -> float:
        return round(_MARGIN + (100 - 2 * _MARGIN) * (place - low) / width, 2)

    return [
        replace(
            step,
            start=percent(step.start),
            end=percent(step.end),
            whisker=step.whisker and (percent(step.whisker[0]), percent(step.whisker[1])),
        )
        for step in steps
    ]
