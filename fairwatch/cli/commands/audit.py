"""`fairwatch audit`."""

from pathlib import Path
from typing import Annotated

import typer

from fairwatch.cli.options import ConfigOption, FormatOption, LabelsOption, LogsArgument, ModelOption
from fairwatch.cli.output import print_json


def audit(
    config: ConfigOption,
    logs: LogsArgument,
    labels: LabelsOption = None,
    model: ModelOption = None,
    reviewed: Annotated[
        Path | None, typer.Option(help="Ids and the labels that a second review gave them, to measure label noise.")
    ] = None,
    output: FormatOption = "table",
) -> None:
    """Audit the data: each group's size, labels and missing values, and the features that give it away."""
    from fairwatch.audit import run
    from fairwatch.config.load import load_config
    from fairwatch.render.audit import print_audit

    name, settings = load_config(config).pick(model)
    found = run.audit(name, settings, logs or [], labels or [], reviewed)
    if output == "json":
        print_json({"models": {name: found}})
    else:
        print_audit(name, found)


def register(app: typer.Typer) -> None:
    app.command()(audit)
