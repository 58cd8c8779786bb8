"""Writes the fixture of the present stored format: `python -m tests.store.make_fixture`.

Run it once for each new format. The fixtures of released formats are never made again.
"""

import json
import shutil
import tempfile
from pathlib import Path

from fairwatch.alerts.book import Waiver
from fairwatch.common.times import parse_instant
from fairwatch.engine.operations import Waive
from fairwatch.store.backup import copy_state
from fairwatch.store.schema import MIGRATIONS
from tests.support.keeping import kept
from tests.support.logs import OBSERVED, PROXIES, PROXY, SAMPLED, config_for, make_log, step

FIXTURES = Path(__file__).with_name("fixtures")
ATTRIBUTES = OBSERVED | {
    "segment": {"infer": PROXIES | {"warm_up": 400}},
    "sampled": SAMPLED["group"],
    "proxy": PROXY["group"],
}
# Retention is long, so that the fixture does not expire while it lies in the repository.
CONFIG = config_for(
    ATTRIBUTES,
    intersections=[["group", "segment"]],
    baseline={"first": "4m"},
    retention=dict.fromkeys(("rows", "joins", "aggregates"), "36000d"),
)
LOG = make_log(2000, step(2000, 1000, 0.0, 0.4), sampled=0.2)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        state, copy = Path(scratch, "state"), Path(scratch, "copy")
        with kept(state, CONFIG, crash=True) as running:
            running.post(LOG[:1700].drop("label"))
            running.post(LOG[1900:].select("id", "label"), "labels")
            running.call(running.keeper.checkpoint)
            running.post(LOG[1700:1900].drop("label"))
            running.post(LOG[:1000].select("id", "label"), "labels")
            waiver = Waive(0, Waiver("proxy", None, parse_instant("2100-01-01"), "known"))
            running.call(lambda: running.keeper.operate(waiver))
            expected = {key: running.report()[key] for key in ("rows", "labels", "gaps", "alerts", "waivers")}
        copy_state(state, copy)
        expected["gaps"] = [gap for gap in expected["gaps"] if gap["window"] == "all"]
        (copy / "expected.json").write_text(json.dumps(expected))
        print(shutil.make_archive(str(FIXTURES / f"format-{len(MIGRATIONS)}"), "zip", copy))


if __name__ == "__main__":
    main()
