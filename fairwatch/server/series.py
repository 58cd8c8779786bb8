"""Builds metric families from report entries."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from prometheus_client.core import Metric

from fairwatch.daemon.daemon import Daemon

Labels = Mapping[str, str]


def family(name: str, meaning: str, samples: Iterable[tuple[Labels, float | None]]) -> Metric:
    """A counter if the name ends in `_total`, else a gauge. A value of None has no series; it is never 0."""
    kind = "counter" if name.endswith("_total") else "gauge"
    metric = Metric(f"fairwatch_{name.removesuffix('_total')}", meaning, kind)
    for labels, value in samples:
        if value is not None:
            metric.add_sample(f"fairwatch_{name}", dict(labels), value)
    return metric


def reports(daemon: Daemon) -> Iterator[tuple[str, dict[str, Any]]]:
    """A replica has none to export: its hub counts the same rows."""
    return ((name, keeper.report) for name, keeper in list(daemon.keepers.items()) if not keeper.fleet.hub)


def entries(daemon: Daemon, key: str, *label_names: str) -> list[tuple[Labels, dict[str, Any]]]:
    """The report's `gaps`, `rates` or `sizes`, per version too, each with its labels."""
    return [
        ({"model": model} | {name: entry[name] for name in (*label_names, "version") if entry.get(name)}, entry)
        for model, report in reports(daemon)
        for entry in (*report[key], *report["versions"][key])
    ]
