"""Other programs, run on loopback for the length of a block."""

import subprocess
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.support.daemon import eventually


@contextmanager
def running(command, log, is_ready, **options):
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output, **options) as process:
        try:
            eventually(lambda: process.poll() is not None or is_ready(), 180)
            assert process.poll() is None, log.read_text()[-3000:]
            yield process
        finally:
            process.kill()


@contextmanager
def server(command, folder, url, ready, env=None, **client):
    """Runs a program in `folder`, and yields a client once the path `ready` answers."""

    def answers():
        try:
            return http.get(ready).is_success
        except httpx.TransportError:
            return False

    with (
        httpx.Client(base_url=url, timeout=60, trust_env=False, **client) as http,
        running(command, folder / f"{Path(command[0]).name}.log", answers, cwd=folder, env=env),
    ):
        yield http
