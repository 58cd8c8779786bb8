"""Metric families, in Prometheus's text format. The client library takes ten times as long to write a series."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from prometheus_client.utils import floatToGoString

from fairwatch.daemon.daemon import Daemon

Labels = Mapping[str, str]
Report = dict[str, Any]
_ESCAPES = str.maketrans({"\\": r"\\", "\n": r"\n", '"': r"\""})


class Family(NamedTuple):
    heading: str
    lines: list[str]


def family(name: str, meaning: str, samples: Iterable[tuple[Labels, float | None]]) -> Family:
    """A counter if the name ends in `_total`, else a gauge. A value of None has no series; it is never 0."""
    name, kind = f"fairwatch_{name}", "counter" if name.endswith("_total") else "gauge"
    lines = [f"{name}{_braced(labels)} {floatToGoString(value)}\n" for labels, value in samples if value is not None]  # type: ignore[no-untyped-call]
    return Family(f"# HELP {name} {meaning}\n# TYPE {name} {kind}\n", lines)


def reports(daemon: Daemon) -> Iterator[tuple[str, Report]]:
    """A replica has none to export: its hub counts the same rows."""
    return ((name, keeper.report) for name, keeper in list(daemon.keepers.items()) if not keeper.fleet.hub)


def entries(model: str, report: Report, key: str, *label_names: str) -> list[tuple[Labels, dict[str, Any]]]:
    """The report's `gaps`, `rates` or `sizes`, per version too, each with its labels."""
    return [
        ({"model": model} | {name: entry[name] for name in (*label_names, "version") if entry.get(name)}, entry)
        for entry in (*report[key], *report["versions"][key])
    ]


def _braced(labels: Labels) -> str:
    return f"{{{','.join(sorted(map(_pair, labels.items())))}}}" if labels else ""


@lru_cache(1 << 14)
def _pair(label: tuple[str, str]) -> str:
    return f'{label[0]}="{label[1].translate(_ESCAPES)}"'
