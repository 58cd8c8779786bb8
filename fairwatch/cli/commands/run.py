"""`fairwatch run`."""

import typer

from fairwatch.cli.options import ConfigOption


def run(config: ConfigOption) -> None:
    """Run the daemon."""
    from fairwatch.common.logs import start_logging
    from fairwatch.config.load import load_config
    from fairwatch.server.serve import serve

    start_logging()
    serve(load_config(config))


def register(app: typer.Typer) -> None:
    app.command()(run)
