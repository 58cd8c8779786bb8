"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from fairwatch.common.errors import InputError
from fairwatch.common.times import parse_instant

ConfigOption = Annotated[Path, typer.Option("--config", "-c", help="The config file.")]
LogsArgument = Annotated[
    list[Path] | None, typer.Argument(metavar="LOG...", help="JSON Lines, CSV or Parquet, gzipped or not.")
]
LabelsOption = Annotated[
    list[Path] | None, typer.Option("--labels", help="Labels or attributes to join by id; may be repeated.")
]
ModelOption = Annotated[str | None, typer.Option("--model", help="Which model of the config, if it has several.")]
FormatOption = Annotated[Literal["table", "json"], typer.Option("--format")]


def instant(option: str, text: str) -> int:
    try:
        return parse_instant(text)
    except ValueError as error:
        raise InputError(f"{option}: {error}") from None
