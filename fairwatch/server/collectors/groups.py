"""How far inferred groups can be believed."""

from collections.abc import Iterator

from fairwatch.server.series import Family, Report, family

_HEALTH = {
    "groups": "How many segments the mixture has.",
    "separation": "The distance between the two closest segments, in standard deviations.",
    "minimum_separation": "The separation that would keep misassigned rows under infer.error_rate.",
    "entropy": "Mean uncertainty of a row's segment, from 0 to 1.",
    "smallest_share": "The share of rows in the smallest segment.",
    "identifiable": "1 if the columns can determine the segments.",
    "likelihood_drift": "Log-likelihood per row under the reference mixture, less what it was in the fit.",
    "agreement": "Posterior mass on which the adapting mixture and its reference agree.",
    "adapted": "1 while rows are scored by the adapting mixture rather than the reference.",
    "changed": "1 while the segments do not mean what they did in the baseline.",
    "auc": "Held-out AUC of the inferred groups, where some true ones are known.",
    "share_mismatch": "The largest difference between a segment's share and the stated one.",
    "known_rows": "Rows whose true group is known.",
}


def collect_report(model: str, report: Report) -> Iterator[Family]:
    attributes = [({"model": model, "attribute": name}, attribute) for name, attribute in report["attributes"].items()]
    for key, meaning in _HEALTH.items():
        yield family(
            f"mixture_{key}", meaning, ((labels, attribute["health"].get(key)) for labels, attribute in attributes)
        )
    yield family(
        "segment_info",
        "What sets a discovered segment apart.",
        (
            (labels | {"group": group, "description": text}, 1)
            for labels, attribute in attributes
            for group, text in attribute["descriptions"].items()
        ),
    )
