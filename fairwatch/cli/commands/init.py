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
    names: Annotated[str, typer.Option(help="A SageMaker capture's unnamed inputs, such as age,income,sex.")] = "",
) -> None:
    """Print a commented config, drafted from a sample log."""
    from fairwatch.draft.config import draft_config

    listed = [name.strip() for name in names.split(",")] if names else []
    text, readings = draft_config(log, model, labels or [], time_format, listed)
    print("\n".join(readings), file=sys.stderr)
    sys.stdout.write(text)


def register(app: typer.Typer) -> None:
    app.command()(init)
