"""Starts the daemon, feeds it the traffic over HTTP, and tells the story."""

import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.resources import files
from pathlib import Path
from typing import Any

import httpx

from fairwatch.attribution.case import alert_snapshot_id
from fairwatch.common.errors import FairwatchError
from fairwatch.common.times import format_instant
from fairwatch.demo.adult import CREDIT
from fairwatch.demo.traffic import FAULT, HOURS, KNOWN_SHARE, Traffic, make_traffic
from fairwatch.render.snapshots import print_snapshot
from fairwatch.render.table import plain, print_alerts, print_gaps, terminal

_USUAL_PORT = 9747
_WAIT_SECONDS = 60


def run_demo(port: int | None, serve_for: float | None) -> None:
    console = terminal()
    console.print(plain(f"Training a model on census data ({CREDIT})."))
    with _daemon(_free_port() if port is None else port) as (client, process):
        traffic = make_traffic()
        console.print(
            plain(f"Replaying {HOURS} hours of its predictions. Sex is not logged; labels come an hour late,")
        )
        console.print(
            plain(f"with sex for a random {KNOWN_SHARE:.0%}. From {format_instant(traffic.fault_time)}, {FAULT}.")
        )
        _await_ready(client, process)
        _replay(client, traffic)
        report = client.get("/v1/models/adult").json()
        print_gaps(console, report, ["demographic_parity", "tpr", "fpr", "calibration"])
        pages = [alert for alert in report["alerts"] if alert["severity"] == "page"]
        if not pages:
            raise FairwatchError("the fault raised no page. This is a bug")
        print_alerts(console, [pages[0] | {"causes": []}])
        snapshot = _await_snapshot(client, pages[0]["id"])
        console.print()
        print_snapshot(console, snapshot)
        stop = "Ctrl-C stops it" if serve_for is None else f"it stops in {serve_for:g} s"
        console.print()
        link = client.base_url.join(f"/models/adult/snapshots/{snapshot['id']}")
        console.print(plain(f"Open {link} (all models at /, metrics at /metrics); {stop}.", "bold"))
        with suppress(KeyboardInterrupt, subprocess.TimeoutExpired):
            process.wait(serve_for)


@contextmanager
def _daemon(port: int) -> Iterator[tuple[httpx.Client, "subprocess.Popen[bytes]"]]:
    with tempfile.TemporaryDirectory(prefix="fairwatch-demo-") as folder, tempfile.TemporaryFile() as log:
        config = Path(folder, "demo.yaml")
        config.write_text(
            files("fairwatch.demo").joinpath("data/demo.yaml").read_text().replace(str(_USUAL_PORT), str(port))
        )
        process = subprocess.Popen([sys.executable, "-m", "fairwatch", "run", "-c", config], stderr=log)
        try:
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as client:
                yield client, process
        except httpx.HTTPError:
            log.seek(0)
            raise FairwatchError(f"the daemon failed:\n{log.read().decode()}") from None
        finally:
            process.terminate()
            process.wait()


def _free_port() -> int:
    try:
        probe = socket.create_server(("127.0.0.1", _USUAL_PORT))
    except OSError:
        probe = socket.create_server(("127.0.0.1", 0))
    with probe:
        return int(probe.getsockname()[1])


def _await_ready(client: httpx.Client, process: "subprocess.Popen[bytes]") -> None:
    deadline = time.monotonic() + _WAIT_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            if client.get("/readyz").is_success:
                return
        time.sleep(0.1)
    raise httpx.ConnectError("not ready")


def _await_snapshot(client: httpx.Client, alert: int) -> Any:
    deadline = time.monotonic() + _WAIT_SECONDS
    path = f"/v1/models/adult/snapshots/{alert_snapshot_id(alert)}"
    while (reply := client.get(path)).is_error and time.monotonic() < deadline:
        time.sleep(0.1)
    return reply.raise_for_status().json()


def _replay(client: httpx.Client, traffic: Traffic) -> None:
    for hour, predictions in enumerate(traffic.predictions):
        client.post("/v1/models/adult/predictions", content=predictions.write_ndjson()).raise_for_status()
        if hour:
            client.post("/v1/models/adult/labels", content=traffic.labels[hour - 1].write_ndjson()).raise_for_status()
