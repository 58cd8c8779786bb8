"""How the Kafka sources are doing."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from fairwatch.daemon.daemon import Daemon
from fairwatch.server.series import Family, family


def collect(daemon: Daemon) -> Iterator[Family]:
    # Sources that read one topic for one model, as for both predictions and labels, share their series.
    lag: Counter[tuple[str, ...]] = Counter()
    errors: Counter[tuple[str, ...]] = Counter()
    up: dict[tuple[str, ...], bool] = defaultdict(lambda: True)
    for feed in daemon.jobs.get("consuming", []):
        key, reader = (feed.model, feed.source.kafka.topic), feed.reader
        errors[key] += feed.errors
        up[key] &= bool(reader and reader.up)
        lag.update({(*key, str(partition)): behind for partition, behind in (reader.lag if reader else {}).items()})
    for name, meaning, values in (
        ("kafka_lag", "Messages not yet read. There is no series while it is unknown.", lag),
        ("kafka_up", "1 while the source is connected and a settled member of its consumer group.", up),
        ("kafka_errors_total", "Errors of a Kafka source; see the log.", errors),
    ):
        names = ("model", "topic", "partition")
        yield family(
            name, meaning, ((dict(zip(names, key, strict=False)), int(value)) for key, value in values.items())
        )
