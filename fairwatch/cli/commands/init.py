"""`fairwatch init`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from fairwatch.cli.options import LabelsOption


def init(
    log: Annotated[Path, typer.Argument(help="A sample of the prediction log.")],
    labels: LabelsOption = None,
    model: Annotated[str | None, typer.Option(help="The model's name. Default: the log's.")] = None,
    time_format: Annotated[str | None, typer.Option(help="How times are written, such as %d/%m/%Y.")] = None,
) -> None:
    """Print a commented config, drafted from a sample log."""
    from fairwatch.draft.config import draft_config

    text, readings = draft_config(log, model, labels or [], time_format)
    print("\n".join(readings), file=sys.stderr)
    sys.stdout.write(text)


def register(app: typer.Typer) -> None:
    app.command()(init)
