"""The `fairwatch` command."""

import os
import sys

import typer

from fairwatch.cli import commands
from fairwatch.common.errors import FairwatchError
from fairwatch.common.plugins import modules_in

app = typer.Typer(
    help="Watches a production model's fairness, also when the sensitive attribute is not logged.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in modules_in(commands):
    module.register(app)


def main() -> None:
    # The matrices are small, so more BLAS threads only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app(prog_name="fairwatch")
    except FairwatchError as error:
        print(f"fairwatch: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        # Such as a full disk, or an output folder that cannot be written.
        place = f"{error.filename}: " if error.filename else ""
        print(f"fairwatch: {place}{error.strerror or error}", file=sys.stderr)
        sys.exit(2)
