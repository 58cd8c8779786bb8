"""Replays the logs once, and audits each attribute."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from fairwatch.audit.findings import findings
from fairwatch.audit.links import links
from fairwatch.audit.profile import REVIEWED, Means, feature_profile, label_profile, noise_profile
from fairwatch.audit.sample import Sample, weights_of, with_group
from fairwatch.common.errors import InputError
from fairwatch.config.model import Model
from fairwatch.decode.batch import ID, LABEL, feature_names, stack
from fairwatch.decode.logs import Log, decode_log, origin
from fairwatch.engine.monitor import Monitor
from fairwatch.groups.base import Groups
from fairwatch.replay.whole import WholeLog

Entry = dict[str, Any]
_NOTES = {
    "sampled": "Sizes and decision rates are of all rows; the other figures are of the rows with a known group.",
    "proxy": "Rows count by their group probabilities, which usually understates differences and links.",
    "latent": "Segments are not protected groups, and differ by construction in the columns they are inferred from.",
}


def audit(
    name: str, model: Model, logs: Sequence[Log], labels: Sequence[Log] = (), reviewed: Log | None = None
) -> Entry:
    """`reviewed` has ids and the labels that a second review gave them."""
    whole = WholeLog(name, model)
    monitor, matched = whole.monitor, []
    reviews = None if reviewed is None else _reviews(reviewed, monitor)
    samples = {attribute: Sample() for attribute in model.attributes}
    for frame in whole.read(logs, labels):
        for attribute, sample in samples.items():
            sample.add(with_group(frame, monitor.groups[attribute]))
        if reviews is not None and ID in frame and LABEL in frame:
            matched.append(frame.drop_nulls(LABEL).join(reviews, ID, maintain_order="left"))
    rereviewed = stack(matched).unique(ID, keep="last", maintain_order=True) if matched else pl.DataFrame()
    if reviews is not None and not rereviewed.height:
        raise InputError(f"{origin(reviewed)}: none of its ids belongs to a labelled row of the log")
    report = whole.finish()
    crosses = ["*".join(names) for names in model.crosses]
    return {
        "rows": report["rows"],
        "reviewed": None if reviews is None else {"rows": reviews.height, "matched": rereviewed.height},
        "attributes": {
            attribute: _audit_attribute(report, model, monitor.groups[attribute], sample.frame, rereviewed)
            for attribute, sample in samples.items()
        },
        "intersections": {cross: _sizes_and_rates(report, model, cross) for cross in crosses},
        "problems": report["problems"],
        "notices": report["notices"],
    }


def _reviews(log: Log, monitor: Monitor) -> pl.DataFrame:
    frames = [frame for frame in decode_log(log, monitor.decoder, "labels", monitor.tally) if LABEL in frame]
    if monitor.model.task == "regression":
        raise InputError("label noise is measured for classifiers only")
    if not frames:
        raise InputError(f"{origin(log)}: no row has a {monitor.model.columns.label!r}, the label as reviewed")
    return stack(frames).select(ID, pl.col(LABEL).alias(REVIEWED)).drop_nulls().unique(ID, keep="last")


def _audit_attribute(report: Entry, model: Model, groups: Groups, frame: pl.DataFrame, reviewed: pl.DataFrame) -> Entry:
    spec, names, about = groups.spec, list(groups.names), report["attributes"][groups.name]
    weights = weights_of(frame, groups)
    means = Means(weights, model.min_support)
    features = [name for name in feature_names(frame, model) if name != spec.column]
    figures = label_profile(frame, means, model)
    if reviewed.height:
        figures |= noise_profile(reviewed, Means(weights_of(reviewed, groups), model.min_support))
    profiles = {feature: feature_profile(frame, means, feature) for feature in features}
    overall = _sizes_and_rates(report, model, groups.name)
    # Groups that were made from some columns are given away by them, which shows nothing.
    circular = spec.infer.columns if spec.infer and spec.evidence == "latent" else []
    each, together = links(frame, weights, names, features, circular)
    result = {
        "evidence": spec.evidence,
        "note": _NOTES.get(spec.evidence),
        "reason": about["reason"],
        "descriptions": about["descriptions"],
        "rows_examined": frame.height,
        "rows_without_group": sum(
            size["rows"] for size in report["sizes"] if (size["attribute"], size["group"]) == (groups.name, None)
        ),
        "groups": {
            name: overall[name]
            | _pick(figures, index)
            | {"features": {feature: _pick(profile, index) for feature, profile in profiles.items()}}
            for index, name in enumerate(names)
            if name in overall
        },
        "links": [link | {"used_to_infer": link["feature"] in circular} for link in each],
        "reconstruction": together,
    }
    return result | {"findings": list(findings(result, model.min_support))}


def _sizes_and_rates(report: Entry, model: Model, attribute: str) -> dict[str, Entry]:
    """From the report, so that they are the ones that every other command shows."""
    key = "mean_prediction" if model.task == "regression" else "positive_rate"
    rates = {
        rate["group"]: {part: rate[part] for part in ("value", "lower", "upper")}
        for rate in report["rates"]
        if (rate["attribute"], rate["rate"]) == (attribute, key)
    }
    return {
        size["group"]: {
            "rows": size["rows"],
            "share": size["rows"] / report["rows"]["accepted"],
            key: rates.get(size["group"]),
        }
        for size in report["sizes"]
        if size["attribute"] == attribute and size["group"] is not None
    }


def _pick(by_group: Mapping[str, list[Any]], index: int) -> Entry:
    return {key: values[index] for key, values in by_group.items()}
