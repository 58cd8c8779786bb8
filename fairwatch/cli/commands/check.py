"""`fairwatch check`."""

from pathlib import Path
from typing import Annotated

import typer

from fairwatch.cli.options import ConfigOption, FormatOption, LabelsOption, LogsArgument, ModelOption
from fairwatch.cli.output import print_json
from fairwatch.common.errors import InputError


def check(
    config: ConfigOption,
    logs: LogsArgument,
    labels: LabelsOption = None,
    model: ModelOption = None,
    against: Annotated[list[Path] | None, typer.Option(help="The live model's log; may be repeated.")] = None,
    folds: Annotated[str | None, typer.Option(metavar="COLUMN", help="Also check each value of this column.")] = None,
    metric: Annotated[list[str] | None, typer.Option(help="Check only this, and require it; may be repeated.")] = None,
    junit: Annotated[Path | None, typer.Option(help="Write the findings to this file as JUnit XML.")] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 on yellow too.")] = False,
    output: FormatOption = "table",
) -> None:
    """Gate a model on its gaps. Exits 0 on green or yellow, 1 on red, and 3 when inconclusive."""
    from fairwatch.check import run
    from fairwatch.check.junit import junit_xml
    from fairwatch.config.load import load_config
    from fairwatch.render.verdict import print_verdict

    name, settings = load_config(config).pick(model)
    verdict = run.check(name, settings, logs or [], labels or [], against or [], folds, metric or [])
    if output == "json":
        print_json(verdict.describe())
    else:
        print_verdict(verdict.describe(), verdict.headline)
    if junit:
        try:
            junit.parent.mkdir(parents=True, exist_ok=True)
            junit.write_bytes(junit_xml(verdict))
        except OSError as error:
            raise InputError(f"{junit}: {error.strerror}") from None
    raise typer.Exit(1 if strict and verdict.status == "yellow" else verdict.exit_code)


def register(app: typer.Typer) -> None:
    app.command()(check)
