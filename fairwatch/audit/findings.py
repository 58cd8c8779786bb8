"""What stands out in an attribute's audit, in plain sentences. A difference counts when it is both large and clear."""

from collections.abc import Iterator, Mapping
from typing import Any

from fairwatch.common.normal import Z95, upper_quantile
from fairwatch.common.words import some_of

Entry = Mapping[str, Any]
# The difference between two groups that is worth a look, and its name.
_DIFFERENCES = {
    "label_rate": (0.1, "The share of positive labels"),
    "label_coverage": (0.05, "The share of rows with a label"),
    "label_noise": (0.02, "The share of labels that the review overturns"),
    "wrongly_negative": (0.02, "The share of true positives labelled negative"),
    "wrongly_positive": (0.02, "The share of true negatives labelled positive"),
}
_MISSING_DIFFERENCE = 0.05
_COVERAGE_DIFFERENCE = 0.25
_STRONG_AUC, _CLEAR_AUC = 0.65, 0.6


def findings(audit: Entry, min_support: int) -> Iterator[dict[str, Any]]:
    groups = audit["groups"]
    if small := [name for name, group in groups.items() if group["rows"] < min_support]:
        yield _finding("small_group", f"Fewer than {min_support} rows are in {some_of(small, 5)}.")
    for key, (size, subject) in _DIFFERENCES.items():
        if contrast := _contrast({name: group.get(key) for name, group in groups.items()}, size):
            yield _finding(key, f"{subject} is {contrast}.")
    for name, group in groups.items():
        sides = {f"its {side} decisions": group.get(f"label_coverage_{side}") for side in ("positive", "negative")}
        if contrast := _contrast(sides, _COVERAGE_DIFFERENCE):
            text = f"Labels follow the decision, so label rates are not of all rows: {name} has them for {contrast}."
            yield _finding("selective_labels", text)
            break
    for feature in next((group["features"] for group in groups.values()), ()):
        missing = {name: group["features"][feature]["missing"] for name, group in groups.items()}
        if contrast := _contrast(missing, _MISSING_DIFFERENCE):
            yield _finding("missing", f"The share of rows without {feature} is {contrast}.", feature)
    for link in audit["links"]:
        if _strong(link) and not link["used_to_infer"]:
            text = f"{link['feature']} tells {link['group']} from the rest (AUC {link['auc']:.2f})."
            yield _finding("proxy", text, link["feature"])
    if (link := audit["reconstruction"]) and _strong(link):
        text = f"Together the features tell {link['group']} from the rest (AUC {link['auc']:.2f})."
        yield _finding("reconstruction", text)


def _finding(kind: str, text: str, feature: str | None = None) -> dict[str, Any]:
    return {"kind": kind, "feature": feature, "text": text}


def _strong(link: Entry) -> bool:
    return bool(link["auc"] >= _STRONG_AUC and link["lower"] >= _CLEAR_AUC)


def _contrast(shares: Mapping[str, Entry | None], size: float) -> str | None:
    """The two shares that are most clearly apart, with the intervals widened for the number of groups."""
    known = {name: share for name, share in shares.items() if share}
    if len(known) < 2:
        return None
    widening = float(upper_quantile(0.05 / len(known))) / Z95

    def bound(name: str, side: str) -> float:
        return float(known[name]["value"] + widening * (known[name][side] - known[name]["value"]))

    high, low = max(known, key=lambda name: bound(name, "lower")), min(known, key=lambda name: bound(name, "upper"))
    if bound(high, "lower") <= bound(low, "upper") or known[high]["value"] - known[low]["value"] < size:
        return None
    return f"{known[high]['value']:.1%} in {high} and {known[low]['value']:.1%} in {low}"
