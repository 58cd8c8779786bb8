"""Every speed target, as ratios within this run. Run it alone on the machine."""

import argparse
import tempfile
from itertools import chain
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks import speed_daemon, speed_peers, speed_replay, speed_sidecar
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
        wanted = options.parts or [*targets, "breadth", "scaling"]
        print_table(["Path", "Measured", "Target"], chain(*(rows for part, rows in targets.items() if part in wanted)))
        if "breadth" in wanted:
            print_table(
                ["`report` on", "Rows a CPU-second", "Of bare parsing"], speed_replay.breadth(folder, rows // 2)
            )
        if "scaling" in wanted:
            print_table(["Rows", "CPU seconds", "Peak MB"], speed_replay.scaling(folder, rows // 2))


if __name__ == "__main__":
    main()
