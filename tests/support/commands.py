"""The command line in this process, which saves the seconds that a new one takes to import."""

from typer.testing import CliRunner

from fairwatch.cli.main import app


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
