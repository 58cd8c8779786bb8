"""`fairwatch rebaseline` and `fairwatch waive`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fairwatch.cli.options import ConfigOption, ModelOption

Reason = Annotated[str, typer.Option(help="Why; it is kept for the record.")]


def rebaseline(
    config: ConfigOption,
    reason: Reason,
    model: ModelOption = None,
    attribute: Annotated[str | None, typer.Option(help="Only this attribute and its intersections.")] = None,
    since: Annotated[
        str | None, typer.Option(help="When the new baseline starts. Default: where the open incident began.")
    ] = None,
) -> None:
    """Accept the running model's present gaps as its baseline."""
    change = _post(config, model, "/baseline", {"reason": reason, "attribute": attribute, "since": since})
    print(f"The baseline of {attribute or 'every attribute'} now starts at {change['since']}.")


def waive(
    config: ConfigOption,
    attribute: Annotated[str, typer.Option(help="An attribute, or an intersection such as sex*region.")],
    until: Annotated[str, typer.Option(help="An ISO 8601 date or time. One in the past lifts the waiver.")],
    reason: Reason,
    model: ModelOption = None,
    metric: Annotated[str | None, typer.Option(help="Only this metric.")] = None,
) -> None:
    """Raise no alerts for a known gap until a date."""
    change = _post(
        config, model, "/waivers", {"reason": reason, "attribute": attribute, "metric": metric, "until": until}
    )
    print(f"Alerts on {metric or 'every gap'} of {attribute} are waived until {change['until']}.")


def _post(config: Path, model: str | None, path: str, body: dict[str, Any]) -> Any:
    from fairwatch.cli.remote import call_daemon
    from fairwatch.config.load import load_config

    settings = load_config(config)
    return call_daemon(settings, "POST", settings.pick(model)[0], path, body)["change"]


def register(app: typer.Typer) -> None:
    app.command()(rebaseline)
    app.command()(waive)
