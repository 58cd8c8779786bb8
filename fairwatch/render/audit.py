"""The data audit, for a terminal."""

from rich.console import Console

from fairwatch.alerts.wording import figure, interval
from fairwatch.render.table import Report, plain, table_of, terminal
from fairwatch.render.words import problem_in_words

_COLUMNS = {
    "positive_rate": "positive rate",
    "mean_prediction": "mean prediction",
    "label_coverage": "labelled",
    "label_rate": "label rate",
    "label_mean": "mean label",
    "label_noise": "label noise",
}
_MOST_FEATURES, _MOST_GROUPS = 25, 5


def print_audit(name: str, audit: Report) -> None:
    console = terminal()
    counts = ", ".join(f"{count:,} {outcome}" for outcome, count in audit["rows"].items())
    console.print(plain(f"{name}: {counts}", "bold"))
    if reviewed := audit["reviewed"]:
        console.print(plain(f"{reviewed['matched']:,} of {reviewed['rows']:,} reviewed rows have a label in the log."))
    for attribute, found in audit["attributes"].items():
        console.print()
        console.print(plain(attribute, "bold") + plain(f" ({found['evidence']})"))
        if found["reason"] or not found["groups"]:
            console.print(plain(f"Nothing to audit: {found['reason'] or 'no row has a group'}."))
            continue
        _print_groups(console, found["groups"])
        _print_features(console, found)
        for line in _footnotes(found, audit["rows"]["accepted"]):
            console.print(plain(line, "dim"))
        for finding in found["findings"]:
            console.print(plain(f"! {finding['text']}", "yellow"))
    for problem in audit["problems"]:
        console.print(plain(f"Note: {problem_in_words(problem)}.", "yellow"))
    for notice in audit["notices"]:
        console.print(plain(f"Note: {notice}.", "yellow"))


def _print_groups(console: Console, groups: Report) -> None:
    keys = [key for key in _COLUMNS if key in next(iter(groups.values()))]
    rows = [
        [name, f"{group['rows']:,}", f"{group['share']:.1%}", *(_with_interval(group[key]) for key in keys)]
        for name, group in groups.items()
    ]
    console.print(table_of(["group", "rows", "share", *(_COLUMNS[key] for key in keys)], rows))


def _print_features(console: Console, found: Report) -> None:
    groups, links = found["groups"], {link["feature"]: link for link in found["links"]}
    shown = sorted(groups, key=lambda name: -groups[name]["rows"])[:_MOST_GROUPS]
    features = list(dict.fromkeys([*links, *groups[shown[0]]["features"]]))
    if not features:
        return
    rows = [
        [
            feature,
            _link(links.get(feature), len(groups)),
            *(_typical(groups[name]["features"][feature]) for name in shown),
        ]
        for feature in features[:_MOST_FEATURES]
    ]
    console.print()
    console.print(table_of(["feature", "link (AUC)", *shown], rows))
    if len(features) > _MOST_FEATURES or len(groups) > _MOST_GROUPS:
        console.print(plain("`--format json` has every feature and group.", "dim"))


def _with_interval(found: Report | None) -> str:
    return f"{figure(found['value'])} ({interval(found)})" if found else "-"


def _link(link: Report | None, groups: int) -> str:
    if link is None:
        return "-"
    return f"{link['auc']:.2f}" + (" (its source)" if link["used_to_infer"] else f" {link['group']}" * (groups > 2))


def _typical(profile: Report) -> str:
    mean, common, missing = profile.get("mean"), profile.get("most_common"), profile["missing"]
    text = figure(mean["value"]) if mean else f"{common['value']} {common['share']:.0%}" if common else "-"
    return text + (f", {missing['value']:.1%} missing" if missing and missing["value"] else "")


def _footnotes(found: Report, rows: int) -> list[str]:
    lines = [f"{name}: {text}" for name, text in found["descriptions"].items()]
    if link := found["reconstruction"]:
        others = "the other" if found["evidence"] == "latent" else "all"
        lines.append(
            f"AUC of {others} features together: {link['auc']:.2f} ({link['lower']:.2f} to {link['upper']:.2f})."
        )
    if found["rows_without_group"]:
        lines.append(f"{found['rows_without_group']:,} rows have an unknown group.")
    if found["rows_examined"] < rows - found["rows_without_group"]:
        lines.append(f"Labels and features were examined on {found['rows_examined']:,} rows.")
    return [*lines, *filter(None, [found["note"]])]
