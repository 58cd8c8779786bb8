"""`fairwatch demo`."""

import signal
import sys
from typing import Annotated

import typer

_UNATTENDED_SECONDS = 45


def demo(
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Default: 9747, or any free port if that is taken.")
    ] = None,
    serve_for: Annotated[
        float | None,
        typer.Option(
            min=0, help=f"Seconds to keep serving. Default: until Ctrl-C, or {_UNATTENDED_SECONDS} with no terminal."
        ),
    ] = None,
) -> None:
    """Run the real daemon on a replay of census data, with a fault part-way."""
    from fairwatch.demo.show import run_demo

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    run_demo(port, _UNATTENDED_SECONDS if serve_for is None and not sys.stdout.isatty() else serve_for)


def register(app: typer.Typer) -> None:
    app.command()(demo)
