"""Every speed target, as ratios within this run. Run it alone on the machine."""

import argparse
import tempfile
from itertools import chain
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks import speed_daemon, speed_features, speed_peers, speed_replay, speed_sidecar
from benchmarks.markdown import print_table


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="default: all")
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--stored", type=int, default=20_000_000, help="predictions that late labels are joined to")
    parser.add_argument("--seconds", type=float, default=70, help="of steady load; over 65 includes every periodic job")
    options = parser.parse_args()
    rows = options.rows
    threadpool_limits(1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        targets = {
            "report": speed_replay.headline(folder, rows),
            "daemon": speed_daemon.bulk(folder, rows),
            "labels": speed_daemon.late_labels(folder, options.stored),
            "fits": speed_peers.fits(rows // 10),
            "intervals": speed_peers.intervals(rows // 20),
            "scrape": speed_sidecar.scrapes(folder, 50, options.seconds),
            "crowd": speed_sidecar.scrapes(folder, 100, options.seconds),
            "sidecar": speed_sidecar.sidecar(folder, options.seconds),
            "singles": speed_sidecar.single_rows(folder),
        }
        half, rates = rows // 2, ["Rows a CPU-second", "Of bare parsing"]
        tables = {
            "breadth": (["`report` on", *rates], speed_replay.breadth(folder, half)),
            "scaling": (["Rows", "CPU seconds", "Peak MB"], speed_replay.scaling(folder, half)),
            "intake": (["The daemon, given", *rates, "Peak MB"], speed_features.intake(folder, half)),
            "operations": (
                ["Seconds for", "20,000 rows stored", f"{rows:,}"],
                speed_features.operations(folder, [20_000, rows]),
            ),
            "commands": (["Command", "1,000 rows", f"{half:,}"], speed_features.commands(folder, [1000, half])),
        }
        wanted = options.parts or [*targets, *tables]
        if unknown := set(wanted) - {*targets, *tables}:
            parser.error(f"{min(unknown)} is not one of {', '.join([*targets, *tables])}")
        if chosen := [own for part, own in targets.items() if part in wanted]:
            print_table(["Path", "Measured", "Target"], chain(*chosen))
        for part in wanted:
            if part in tables:
                print_table(*tables[part])


if __name__ == "__main__":
    main()
