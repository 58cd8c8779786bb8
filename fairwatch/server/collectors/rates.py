"""Each group's rates and size."""

from collections.abc import Iterator

from fairwatch.server.series import Family, Report, entries, family


def collect_report(model: str, report: Report) -> Iterator[Family]:
    rates = entries(model, report, "rates", "attribute", "group", "rate", "window", "evidence")
    yield family(
        "group_rate", "A rate of one group with enough support.", ((labels, rate["value"]) for labels, rate in rates)
    )
    yield family(
        "group_rate_baseline",
        "That rate in the frozen baseline.",
        ((labels, rate["baseline"]) for labels, rate in rates),
    )
    sizes = entries(model, report, "sizes", "attribute", "group", "window", "evidence")
    yield family(
        "group_rows", "Rows of one group.", ((labels, size["rows"]) for labels, size in sizes if size["group"])
    )
    unknown = ((labels, size["rows"]) for labels, size in sizes if not size["group"])
    yield family("unknown_group_rows", "Rows whose group is unknown.", unknown)
