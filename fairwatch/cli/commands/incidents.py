"""`fairwatch alerts` and `fairwatch snapshots`. Listing and showing read the state folder, so they need no daemon."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from fairwatch.cli.options import ConfigOption, ModelOption
from fairwatch.cli.output import print_json
from fairwatch.common.errors import InputError

Format = Annotated[Literal["table", "json"], typer.Option("--format")]
alerts = typer.Typer(help="List and show the daemon's alerts.", no_args_is_help=True, rich_markup_mode=None)
snapshots = typer.Typer(help="List, show and take snapshots of causes.", no_args_is_help=True, rich_markup_mode=None)


@alerts.command("list")
def list_alerts(
    config: ConfigOption,
    model: ModelOption = None,
    only_open: Annotated[bool, typer.Option("--open", help="Only those that have not ended.")] = False,
    output: Format = "table",
) -> None:
    """Every model's alerts, newest first, each with its top cause."""
    from fairwatch.cli.stored import stored_reviews
    from fairwatch.config.load import load_config
    from fairwatch.render.snapshots import print_alert_list
    from fairwatch.render.table import terminal

    reports, _ = stored_reviews(load_config(config), model)
    found = [alert | {"model": name} for name, report in reports.items() for alert in report["alerts"]]
    found = sorted((own for own in found if not (only_open and own["ended"])), key=lambda own: own["started"])[::-1]
    if output == "json":
        print_json({"alerts": found})
    else:
        print_alert_list(terminal(), found)


@alerts.command("show")
def show_alert(
    config: ConfigOption,
    number: Annotated[int, typer.Argument(metavar="ID")],
    model: ModelOption = None,
    output: Format = "table",
) -> None:
    """One alert, with its snapshot."""
    from fairwatch.cli.stored import stored_reviews
    from fairwatch.config.load import load_config
    from fairwatch.render.table import print_alerts, terminal

    settings = load_config(config)
    name = settings.pick(model)[0]
    report = stored_reviews(settings, name)[0][name]
    alert = next((own for own in report["alerts"] if own["id"] == number), None)
    if alert is None:
        raise InputError(f"{name} has no alert {number}; `fairwatch alerts list` shows those that it has")
    snapshot = next((own for own in report["snapshots"] if own["alert"] == number), None)
    if output == "json":
        print_json(alert | {"snapshot": snapshot})
        return
    print_alerts(terminal(), [alert | {"causes": []}])
    print("" if snapshot else "It has no snapshot: that is not ready yet, or has expired.")
    if snapshot:
        _show(snapshot, output)


@snapshots.command("list")
def list_snapshots(config: ConfigOption, model: ModelOption = None, output: Format = "table") -> None:
    """Every model's snapshots, newest first."""
    from fairwatch.render.snapshots import print_snapshot_list
    from fairwatch.render.table import terminal

    found = _stored(config, model, every_model=True)
    if output == "json":
        print_json({"snapshots": found})
    else:
        print_snapshot_list(terminal(), found)


@snapshots.command("show")
def show_snapshot(
    config: ConfigOption,
    key: Annotated[str | None, typer.Argument(metavar="[ID]", help="Default: the newest.")] = None,
    model: ModelOption = None,
    output: Format = "table",
) -> None:
    """One snapshot."""
    found = next((own for own in _stored(config, model, every_model=False) if key in (None, own["id"])), None)
    if found is None:
        raise InputError(f"there is no snapshot {repr(key) if key else 'yet'}; see `fairwatch snapshots list`")
    _show(found, output)


@snapshots.command("take")
def take_snapshot(
    config: ConfigOption,
    model: ModelOption = None,
    attribute: Annotated[str | None, typer.Option(help="An attribute, or an intersection such as sex*region.")] = None,
    metric: str | None = None,
    window: Annotated[str | None, typer.Option(help="One of the model's windows.")] = None,
    output: Format = "table",
) -> None:
    """Have the running daemon explain a gap now. By default it picks the one that grew most clearly."""
    from fairwatch.cli.remote import call_daemon
    from fairwatch.config.load import load_config

    settings, question = load_config(config), {"attribute": attribute, "metric": metric, "window": window}
    _show(call_daemon(settings, "POST", settings.pick(model)[0], "/snapshots", question), output)


def _stored(config: Path, model: str | None, every_model: bool) -> list[dict[str, Any]]:
    from fairwatch.cli.stored import stored_snapshots
    from fairwatch.config.load import load_config

    settings = load_config(config)
    return stored_snapshots(settings, model if every_model else settings.pick(model)[0])


def _show(snapshot: dict[str, Any], output: str) -> None:
    from fairwatch.render.snapshots import print_snapshot
    from fairwatch.render.table import terminal

    if output == "json":
        print_json(snapshot)
    else:
        print_snapshot(terminal(), snapshot)


def register(app: typer.Typer) -> None:
    app.add_typer(alerts, name="alerts")
    app.add_typer(snapshots, name="snapshots")
