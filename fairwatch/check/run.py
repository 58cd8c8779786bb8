"""Replays the logs and gathers the findings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast, get_args

import polars as pl

from fairwatch.check.against import Live
from fairwatch.check.limits import Report, Scope, limit_findings
from fairwatch.check.verdict import Finding, Verdict
from fairwatch.common.errors import InputError
from fairwatch.config.alerts import Metric
from fairwatch.config.model import Model
from fairwatch.decode.batch import VERSION
from fairwatch.decode.columns import loose
from fairwatch.decode.logs import Log
from fairwatch.decode.values import categories
from fairwatch.gaps.rates import RATES
from fairwatch.render.words import problem_in_words
from fairwatch.replay.whole import WholeLog

MAX_FOLDS = 20
_UNUSABLE_SHARE = 0.05
_NOTHING_DECISIVE = {
    True: "latent segments alone cannot show that a model is fair; log the attribute for a random sample of rows",
    False: "no gap with a limit can be taken from this log; see `alerts.limits`",
}


def check(
    name: str,
    model: Model,
    logs: Sequence[Log],
    labels: Sequence[Log] = (),
    against: Sequence[Log] = (),
    folds: str | None = None,
    metrics: Sequence[str] = (),
) -> Verdict:
    """`against` is the live model's log, and `folds` a column whose values are also checked one by one."""
    model = model.model_copy(update={"features": [folds] if folds else []})
    whole = WholeLog(name, model)
    scope = Scope(_resolved(metrics, whole, bool(against)), labelled=bool(labels))
    findings: list[Finding] = []
    if against:
        reference, live_scope = WholeLog(name, model), replace(scope)
        for frame in reference.read(against, labels):
            live_scope.notice(frame)
        findings += _input_findings(reference.finish(), "live log")
        live = Live(reference.monitor, live_scope)
        # Segments can be compared only if they are the same segments.
        segments = {key: each for key, each in reference.monitor.groups.items() if each.spec.evidence == "latent"}
        whole.monitor.groups |= segments
    parts: dict[str, WholeLog] = {}
    for frame in whole.read(logs, labels):
        scope.notice(frame)
        for fold, rows in _by_fold(frame, model, folds):
            if fold not in parts:
                if len(parts) == MAX_FOLDS:
                    raise InputError(f"the column {folds!r} has more than {MAX_FOLDS} folds")
                parts[fold] = WholeLog(name, model)
            parts[fold].monitor.add_unless_known(rows)
    if folds and not parts:
        raise InputError(f"no row has a value for {folds!r}, the column of folds")

    report = whole.finish()
    limits = list(limit_findings(whole.monitor, report, scope))
    findings += [*_input_findings(report, "log"), *(live.findings(whole.monitor, scope, limits) if against else limits)]
    for fold, part in sorted(parts.items()):
        findings += [replace(item, fold=fold) for item in limit_findings(part.monitor, part.finish(), scope)]
    if not any(finding.decisive and finding.status != "skipped" for finding in findings):
        latent = all(item.evidence == "latent" for item in model.attributes.values())
        findings.append(Finding("inconclusive", _NOTHING_DECISIVE[latent], "log", "evidence", "input"))
    return Verdict(name, report["rows"], findings, _notes(report))


def _resolved(metrics: Sequence[str], whole: WholeLog, has_live: bool) -> list[str]:
    rates = (rate.metric for lane in whole.monitor.lanes for rate in RATES[lane.view.channel_set])
    known = [metric for metric in dict.fromkeys(rates) if metric in get_args(Metric)]
    chosen = [part for metric in metrics for part in (["tpr", "fpr"] if metric == "equalized_odds" else [metric])]
    for metric in chosen:
        if metric not in known:
            raise InputError(f"{metric!r} is not one of this model's metrics ({', '.join(known)})")
        if not has_live and whole.monitor.model.alerts.limits.get(cast(Metric, metric)) is None:
            raise InputError(f"{metric!r} has no limit to be checked against; set one under `alerts.limits`")
    return chosen


def _by_fold(frame: pl.DataFrame, model: Model, folds: str | None) -> Iterator[tuple[str, pl.DataFrame]]:
    columns = {loose(name): name for name in frame.columns} | {loose(model.columns.version or VERSION): VERSION}
    if folds and (name := columns.get(loose(folds))) and name in frame:
        values = categories(frame[name])
        for fold in values.drop_nulls().unique():
            yield fold, frame.filter(values == fold)


def _input_findings(report: Report, log: str) -> Iterator[Finding]:
    """Rows that could not be read may be the very ones that show the gap."""
    rows = report["rows"]
    if rows["rejected"] > _UNUSABLE_SHARE * (rows["accepted"] + rows["rejected"]):
        first = next(item["first"] for item in report["problems"] if item["rejected"] and item["kind"] == "predictions")
        yield Finding("inconclusive", f"{rows['rejected']:,} rows were rejected, as at {first}", log, "rows", "input")
    if unreadable := [problem for problem in report["problems"] if problem["reason"] == "bad_label"]:
        count = sum(problem["rows"] for problem in unreadable)
        if count > _UNUSABLE_SHARE * (count + rows["labelled"]):
            reason = f"{count:,} labels could not be read, as at {unreadable[0]['first']}"
            yield Finding("inconclusive", reason, log, "labels", "input")


def _notes(report: Report) -> list[str]:
    caveats = (
        f"{gap['attribute']}: {gap['note']}"
        for gap in report["gaps"]
        if gap["note"] and not gap["estimated"] and gap["attribute"] in report["attributes"]
    )
    return [*dict.fromkeys(caveats), *report["notices"], *map(problem_in_words, report["problems"])]
