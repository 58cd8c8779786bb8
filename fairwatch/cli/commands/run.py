"""`fairwatch run`."""

import os
import signal

import typer

from fairwatch.cli.options import ConfigOption


def run(config: ConfigOption) -> None:
    """Run the daemon. SIGHUP reloads the config."""
    # Until the server handles it, a hangup would end the process.
    signal.signal(signal.SIGHUP, lambda *_: None)
    # Whatever the daemon or its children write is private to its user.
    os.umask(0o077)
    # Polars would start a thread for each of the host's cores, which the model server needs.
    os.environ.setdefault("POLARS_MAX_THREADS", "1")
    from fairwatch.common.logs import start_logging
    from fairwatch.config.load import load_config
    from fairwatch.server.serve import serve

    start_logging()
    serve(lambda: load_config(config))


def register(app: typer.Typer) -> None:
    app.command()(run)
