"""Gaps, with their intervals and baselines."""

from collections.abc import Iterator

from fairwatch.server.series import Family, Report, entries, family


def collect_report(model: str, report: Report) -> Iterator[Family]:
    gaps = [
        item
        for item in entries(model, report, "gaps", "attribute", "metric", "window", "evidence")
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
