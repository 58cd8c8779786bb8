"""Gaps, group rates and group sizes."""

from collections.abc import Iterator

from prometheus_client.core import Metric

from fairwatch.daemon.daemon import Daemon
from fairwatch.server.series import entries, family


def collect(daemon: Daemon) -> Iterator[Metric]:
    gaps = [
        item
        for item in entries(daemon, "gaps", "attribute", "metric", "window", "evidence")
        if item[1]["value"] is not None
    ]
    for name, key, meaning in [
        ("gap", "value", "The largest difference between two groups with enough support."),
        ("gap_lower", "lower", "The lower end of the gap's 95% interval."),
        ("gap_upper", "upper", "The upper end of the gap's 95% interval."),
        ("gap_baseline", "baseline", "The gap in the frozen baseline."),
    ]:
        yield family(name, meaning, ((labels, gap[key]) for labels, gap in gaps))
    meaning = "How many more rows with a known group the window needs for the wanted precision."
    yield family("gap_known_rows_needed", meaning, ((labels, gap.get("more_known_rows")) for labels, gap in gaps))
    rates = entries(daemon, "rates", "attribute", "group", "rate", "window", "evidence")
    yield family(
        "group_rate", "A rate of one group with enough support.", ((labels, rate["value"]) for labels, rate in rates)
    )
    yield family(
        "group_rate_baseline",
        "That rate in the frozen baseline.",
        ((labels, rate["baseline"]) for labels, rate in rates),
    )
    sizes = entries(daemon, "sizes", "attribute", "group", "window", "evidence")
    yield family(
        "group_rows", "Rows of one group.", ((labels, size["rows"]) for labels, size in sizes if size["group"])
    )
    unknown = ((labels, size["rows"]) for labels, size in sizes if not size["group"])
    yield family("unknown_group_rows", "Rows whose group is unknown.", unknown)
