"""Snapshots and lists of alerts for a terminal."""

from collections.abc import Iterable, Sequence

from rich.console import Console

from fairwatch.alerts.wording import figure
from fairwatch.render.table import Report, plain, table_of


def print_snapshot(console: Console, snapshot: Report) -> None:
    console.print(plain(snapshot["headline"], "bold"))
    subject = f"{snapshot['model']}, {snapshot['attribute']} ({snapshot['evidence']}), {snapshot['metric']}"
    console.print(plain(f"Snapshot {snapshot['id']} at {snapshot['taken']}: {subject}.", "dim"))
    for name, text in snapshot["descriptions"].items():
        console.print(plain(f"{name}: {text}"))
    if snapshot["causes"]:
        rest = snapshot["unexplained"]
        rows = [*map(_cause_row, snapshot["causes"]), ["unexplained", f"{rest['share']:.0%}", _signed(rest["effect"])]]
        console.print()
        console.print(table_of(["cause", "share", "effect", "95% interval", "what happened"], rows))
    console.print()
    for line in _findings(snapshot):
        console.print(plain(line))
    for note in snapshot["notes"]:
        console.print(plain(note, "dim"))
    console.print(plain("Next: ", "bold") + plain(snapshot["next_step"]["text"]))


def print_snapshot_list(console: Console, snapshots: Sequence[Report]) -> None:
    rows = ([own["model"], own["id"], own["taken"], own["headline"]] for own in snapshots)
    console.print(table_of(["model", "id", "taken", "finding"], rows) if snapshots else "No snapshots.")


def print_alert_list(console: Console, alerts: list[Report]) -> None:
    keys = ["model", "id", "severity", "attribute", "metric", "rule", "started"]
    rows = ([*(own[key] for key in keys), own["ended"] or "open", _top_cause(own)] for own in alerts)
    console.print(table_of([*keys, "ended", "cause"], rows) if alerts else "No alerts.")


def _top_cause(alert: Report) -> str:
    return next((_title(cause) for cause in alert["causes"] if cause["share"] > 0), "-")


def _title(cause: Report) -> str:
    return str(cause["kind"]) + (f": {cause['feature']}" if cause["feature"] else "") + "?" * (not cause["certain"])


def _signed(value: float) -> str:
    return "+" * (value > 0) + figure(value)


def _cause_row(cause: Report) -> list[str]:
    interval = f"{_signed(cause['lower'])} to {_signed(cause['upper'])}"
    return [_title(cause), f"{cause['share']:.0%}", _signed(cause["effect"]), interval, cause["detail"]]


def _findings(snapshot: Report) -> Iterable[str]:
    if snapshot["onset"]:
        yield f"Began: about {snapshot['onset']}."
    if change := snapshot["version_change"]:
        yield f"Version: {change['from']} gave way to {change['to']} at {change['time']}."
    if found := snapshot["subgroup"]:
        yield f"Hit hardest: {found['description']} ({found['share']:.0%} of rows); {_move(found)}."
    for cell in snapshot["worst_cells"][:3]:
        yield f"Moved: {cell['attribute']} {cell['group']}; {_move(cell)}."
    for other in snapshot["harmless"]:
        yield f"Drifted, but not found to move this gap: {other['detail']}"
    if "separation" in (health := snapshot["health"]):
        yield f"Segments: separation {health['separation']:.1f}, agreement with the baseline {health['agreement']:.2f}."


def _move(entry: Report) -> str:
    return f"{entry['rate'].replace('_', ' ')} {figure(entry['before'])} to {figure(entry['after'])}"
