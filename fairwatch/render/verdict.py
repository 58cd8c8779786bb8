"""The verdict of `fairwatch check`, for a terminal."""

from fairwatch.alerts.wording import figure, interval
from fairwatch.render.table import Report, plain, table_of, terminal
from fairwatch.render.words import compared_groups

_STYLES = {"red": "bold red", "inconclusive": "magenta", "yellow": "yellow", "green": "green", "skipped": "dim"}
_HEADERS = ["", "attribute", "metric", "gap", "95% interval", "limit", "groups", "why"]


def print_verdict(verdict: Report, headline: str) -> None:
    console = terminal()
    sections: dict[str, list[Report]] = {}
    for finding in verdict["findings"]:
        title = "All rows" if finding["fold"] is None else f"Fold {finding['fold']}"
        sections.setdefault("Growth over the live model" if finding["rule"] == "against" else title, []).append(finding)
    for title, findings in sections.items():
        console.print(plain(title, "bold"))
        console.print(table_of(_HEADERS, map(_row, findings)))
        console.print()
    for note in verdict["notes"]:
        console.print(plain(f"Note: {note}", "dim"))
    console.print(plain(headline, _STYLES[verdict["verdict"]]))


def _row(finding: Report) -> list[object]:
    return [
        plain(finding["status"], _STYLES[finding["status"]]),
        finding["attribute"] + (f" ({finding['evidence']})" if finding["evidence"] else ""),
        finding["metric"],
        figure(finding["value"]),
        interval(finding),
        figure(finding["limit"]),
        compared_groups(finding),
        finding["reason"],
    ]
