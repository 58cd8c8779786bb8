"""Kills the daemon at random moments under load, over HTTP and files, and compares it with one that was left alone.

The file's rows have no ids, so nothing but its bookmarks keeps them from counting twice.
"""

import argparse
import gzip
import os
import random
import shutil
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path

import httpx
import polars as pl

from benchmarks.markdown import print_table
from benchmarks.workload import make_model, make_rows
from tests.support.forked import ForkedDaemon

_MODEL = make_model() | {"baseline": {"first": "10m"}, "alerts": {"limits": {"demographic_parity": 0.9}}}
_CONFIG = {"models": {"http": _MODEL, "file": _MODEL | {"sources": [{"file": "app.jsonl"}]}}}
_SIZES = (1, 20, 300, 300, 2000, 6000)
_HARM_FROM = 20_000


def piece(first, rows):
    """Part-way, one region's scores fall, so that there is a page to raise exactly once."""
    frame = make_rows(rows, per_second=20, first_id=first)
    harmed = (pl.int_range(first, first + rows) >= _HARM_FROM) & (pl.col("c1") == "north")
    return frame.with_columns(score=pl.when(harmed).then(pl.col("score") / 3).otherwise("score"))


def requests_for(frame):
    """Half of the labels come before their predictions, and half after."""
    labels, half = frame.select("id", "label"), frame.height // 2
    return [("labels", labels[:half]), ("predictions", frame.drop("label")), ("labels", labels[half:])]


class Load(threading.Thread):
    """Makes up pieces until it is told to stop."""

    def __init__(self, daemon, seed):
        super().__init__(daemon=True)
        self.target, self.random, self.pieces = daemon, random.Random(seed), []
        self.allowed, self.finishing, self.events = threading.Event(), False, 0

    @property
    def rows(self):
        return sum(rows for _, rows in self.pieces)

    def run(self):
        while self.allowed.wait() and not self.finishing:
            self.pieces.append((self.rows, self.random.choice(_SIZES)))
            self.send(piece(*self.pieces[-1]))


class Sender(Load):
    def send(self, frame):
        for kind, rows in requests_for(frame):
            while rows.height and not self._acknowledged(kind, rows):
                self.events += 1
                self.allowed.wait()

    def _acknowledged(self, kind, rows):
        try:
            return self.target.post(rows, kind, "http").raise_for_status()
        except httpx.TransportError:
            return False


class Writer(Load):
    """Leaves lines half written, and rotates by renaming, by copying and truncating, and by zipping."""

    def send(self, frame):
        path, text = self.target.folder / "app.jsonl", frame.drop("id").write_ndjson().encode()
        cut = self.random.randrange(len(text))
        for part in (text[:cut], text[cut:]):
            with path.open("ab") as file:
                file.write(part)
            time.sleep(0.05)
        if self.random.random() < 0.15 and len(self.pieces) > 1:
            self.events += 1
            self._rotate(path, path.with_name(f"app.jsonl.{self.events}"))

    def _rotate(self, path, old):
        way = self.random.choice(["rename", "copy", "zip"])
        if way == "copy":
            shutil.copy(path, old)
            os.truncate(path, 0)
            return
        path.rename(old)
        if way == "zip":
            Path(f"{old}.gz").write_bytes(gzip.compress(old.read_bytes(), 1))
            old.unlink()


def interrupted(folder, kills, seed):
    chance, daemon = random.Random(seed), ForkedDaemon(folder, _CONFIG)
    sender, writer = Sender(daemon, seed + 1), Writer(daemon, seed + 2)
    with closing(daemon):
        daemon.start()
        for load in (sender, writer):
            load.pieces.append((0, _HARM_FROM))
            load.send(piece(0, _HARM_FROM))
            load.start()
        daemon.report_with("file", accepted=_HARM_FROM)
        for _ in range(kills):
            for load in (sender, writer):
                load.allowed.set()
            time.sleep(chance.uniform(0.05, 1.2))
            for load in (sender, writer):
                load.allowed.clear()
            daemon.kill()
            if chance.random() < 0.1:
                daemon.launch()
                time.sleep(chance.uniform(0.05, 0.6))
                daemon.kill()
            daemon.start()
        for load in (sender, writer):
            load.finishing = True
            load.allowed.set()
            load.join()
        return sender, writer, _reports(daemon, writer.rows)


def left_alone(folder, sender, writer):
    with (folder / "app.jsonl").open("w") as file:
        file.writelines(piece(*own).drop("id").write_ndjson() for own in writer.pieces)
    with closing(ForkedDaemon(folder, _CONFIG)) as daemon:
        daemon.start()
        for kind, rows in (request for own in sender.pieces for request in requests_for(piece(*own))):
            if rows.height:
                daemon.post(rows, kind, "http").raise_for_status()
        return _reports(daemon, writer.rows)


def _reports(daemon, written):
    deadline = time.monotonic() + 120
    while daemon.report("file")["rows"]["accepted"] < written and time.monotonic() < deadline:
        time.sleep(0.2)
    # A restart reads every file again, so anything that would count twice has done so.
    daemon.stop()
    daemon.start()
    time.sleep(1.5)
    return {model: daemon.report(model) for model in ("http", "file")}


def study(folder, kills, seed):
    """For each way in: what was sent, what was counted, and how the result differs from the uninterrupted run's."""
    for name in ("killed", "alone"):
        (folder / name).mkdir()
    sender, writer, killed = interrupted(folder / "killed", kills, seed)
    alone = left_alone(folder / "alone", sender, writer)
    for model, load in (("http", sender), ("file", writer)):
        pairs = list(zip(killed[model]["gaps"], alone[model]["gaps"], strict=True))
        yield {
            "way in": model,
            "rows sent": load.rows,
            "resends or rotations": load.events,
            "counted": killed[model]["rows"]["accepted"],
            "labelled": killed[model]["rows"]["labelled"],
            "largest difference in a gap": max(abs((one["value"] or 0) - (two["value"] or 0)) for one, two in pairs),
            "pages": _pages(killed[model]),
            "pages uninterrupted": _pages(alone[model]),
        }


def _pages(report):
    return sum(alert["severity"] == "page" for alert in report["alerts"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        results = list(study(Path(folder), options.kills, options.seed))
    print_table(list(results[0]), (result.values() for result in results))


if __name__ == "__main__":
    main()
