"""`fairwatch snapshots`. Listing and showing read the state folder, so they need no daemon."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fairwatch.cli.options import ConfigOption, FormatOption, ModelOption
from fairwatch.cli.output import print_json
from fairwatch.common.errors import InputError

snapshots = typer.Typer(help="List, show and take snapshots of causes.", no_args_is_help=True, rich_markup_mode=None)


@snapshots.command("list")
def list_snapshots(config: ConfigOption, model: ModelOption = None, output: FormatOption = "table") -> None:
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
    output: FormatOption = "table",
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
    output: FormatOption = "table",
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
    app.add_typer(snapshots, name="snapshots")
