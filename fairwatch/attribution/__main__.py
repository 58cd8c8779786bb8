"""The daemon's attribution process: cases on standard input, and their snapshots as JSON on standard output."""

import os
import sys

_NICENESS = 10

if __name__ == "__main__":
    os.nice(_NICENESS)

    import orjson

    from fairwatch.attribution.snapshot import take_snapshot
    from fairwatch.common import persist

    sys.stdout.buffer.write(orjson.dumps([take_snapshot(case) for case in persist.loads(sys.stdin.buffer.read())]))
