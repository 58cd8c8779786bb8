"""`fairwatch alerts`. It reads the state folder, so it needs no daemon."""

from typing import Annotated

import typer

from fairwatch.cli.options import ConfigOption, FormatOption, ModelOption
from fairwatch.cli.output import print_json
from fairwatch.common.errors import InputError

alerts = typer.Typer(help="List and show the daemon's alerts.", no_args_is_help=True, rich_markup_mode=None)


@alerts.command("list")
def list_alerts(
    config: ConfigOption,
    model: ModelOption = None,
    only_open: Annotated[bool, typer.Option("--open", help="Only those that have not ended.")] = False,
    output: FormatOption = "table",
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
    output: FormatOption = "table",
) -> None:
    """One alert, with its snapshot."""
    from fairwatch.cli.stored import stored_reviews
    from fairwatch.config.load import load_config
    from fairwatch.render.snapshots import print_snapshot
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
        print_snapshot(terminal(), snapshot)


def register(app: typer.Typer) -> None:
    app.add_typer(alerts, name="alerts")
