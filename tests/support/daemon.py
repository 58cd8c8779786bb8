"""The real daemon and command line, as subprocesses."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import yaml
from prometheus_client.parser import text_string_to_metric_families

COMMAND = [sys.executable, "-m", "fairwatch"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def eventually(check, seconds=60):
    """The first true value that `check` returns."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


def cli(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=240, **options)


def write_config(folder, config):
    path = folder / "fairwatch.yaml"
    path.write_text(yaml.safe_dump(config, sort_keys=False))
    return path


class RunningDaemon:
    def __init__(self, folder, config):
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = httpx.Client(base_url=self.url, timeout=60, trust_env=False)
        self.log_path = folder / "daemon.log"
        self.process = None
        self.configure(config)

    def configure(self, config):
        self.config_path = write_config(self.folder, {"listen": f"127.0.0.1:{self.port}"} | config)

    def launch(self):
        with self.log_path.open("a") as log:
            self.process = subprocess.Popen([*COMMAND, "run", "-c", self.config_path], stderr=log)

    def start(self):
        self.launch()
        eventually(self.is_ready)
        return self

    def reload(self, config=None):
        """Returns the log line that says how it went."""
        if config:
            self.configure(config)
        seen = len(self.log())
        os.kill(self.process.pid, signal.SIGHUP)
        return eventually(lambda: [line for line in self.log()[seen:] if line["event"].endswith("reloaded")])[0]

    def close(self):
        if self.process:
            self.kill()
        self.http.close()

    def memory(self):
        """In MB, by the names in /proc."""
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return {line.split(":")[0]: int(line.split()[1]) >> 10 for line in lines if line.endswith("kB")}

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def post(self, rows, kind="predictions", model="m"):
        body = rows.write_ndjson() if hasattr(rows, "write_ndjson") else rows
        return self.http.post(f"/v1/models/{model}/{kind}", content=body)

    def report(self, model="m"):
        return self.http.get(f"/v1/models/{model}").json()

    def report_with(self, model="m", **rows):
        """The report, once it has these row counts."""
        return eventually(lambda: rows.items() <= (report := self.report(model))["rows"].items() and report)

    def series(self, name, **labels):
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples)
        return [sample for sample in samples if sample.name == name and labels.items() <= sample.labels.items()]

    def log(self):
        return [json.loads(line) for line in self.log_path.read_text().splitlines()]

    def is_ready(self):
        assert self.process.poll() is None, self.log_path.read_text()
        try:
            return self.http.get("/readyz").is_success
        except httpx.TransportError:
            return False
