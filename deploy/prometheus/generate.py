"""The one definition of the alert rules. `python -m deploy.prometheus.generate` writes rules.yml."""

from pathlib import Path

import yaml

from fairwatch.delivery.announcements import GROUPS_CHANGED, PAGE, WARNING

RULES_FILE = Path(__file__).with_name("rules.yml")
# Alerts carry no instance, metric or window, so a new pod, a replica or a second metric is not a second page.
DAEMON = "job, namespace"
MODEL = f"{DAEMON}, model"
UP = 'up{job=~".*fairwatch.*"}'
# Events that are repeated, or from a component that is not watched, are no loss.
LOSSES = 'fairwatch_dropped_total{reason!~"duplicate|other_component|no_response"}'
# A failed model call has no response event, so a few of these are normal.
UNANSWERED = 'fairwatch_dropped_total{reason="no_response"}'
# How long an open alert outlives a daemon that cannot be scraped.
HOLD = "6h"


def lookup(series: str, keys: list[str], label: str, otherwise: str, fixed: str = "") -> str:
    """A template that quotes a label of an info series. As an annotation it can change without a new alert."""
    selector = series + "{" + ",".join(f"{key}=%q" for key in keys) + fixed + "}"
    values = " ".join(f"$labels.{key}" for key in keys)
    return (
        f"{{{{ $s := printf `{selector}` {values} }}}}"
        f"{{{{ with printf `%s or on () last_over_time(%s[1d])` $s $s | query }}}}"
        f'{{{{ . | first | label "{label}" }}}}{{{{ else }}}}{otherwise}{{{{ end }}}}'
    )


def rule(name: str, expr: str, wait: str, severity: str, **annotations: str) -> dict:
    runbook = lookup("fairwatch_model_info", ["job", "namespace"], "runbook", "docs/runbook.md")
    return {
        "alert": name,
        "expr": expr,
        "for": wait,
        "labels": {"severity": severity},
        "annotations": annotations | {"runbook_url": f"{runbook}#{name.lower()}"},
    }


def fairness(name: str, selector: str, severity: str, wait: str) -> dict:
    keys, alert = f"{MODEL}, attribute", f"fairwatch_alert{{{selector}}}"
    held = f" unless on ({keys}, instance) fairwatch_snapshot_pending" if name == PAGE else ""
    expr = (
        f"max by ({keys}) ({alert}{held})\n"
        f"or (\n"
        f"  max by ({keys}) (last_over_time({alert}[{HOLD}]))\n"
        f'  and on ({keys}) ALERTS{{alertname="{name}", alertstate="firing"}}\n'
        f"  unless on ({MODEL}) fairwatch_baseline_frozen\n"
        f")"
    )

    def told(label: str, otherwise: str = "") -> str:
        return lookup("fairwatch_announcement_info", keys.split(", "), label, otherwise, f',name="{name}"')

    summary = "{{ $labels.model }}: " + told("summary", "an alert is open on {{ $labels.attribute }}.")
    return rule(name, expr, wait, severity, summary=summary, description=told("headline"), snapshot_url=told("url"))


def health(name: str, expr: str, wait: str, summary: str) -> dict:
    page = lookup("fairwatch_model_info", MODEL.split(", "), "url", "")
    return rule(name, expr, wait, "warning", summary="{{ $labels.model }}: " + summary, model_url=page)


def growth(counter: str, span: str, keys: str = MODEL) -> str:
    """`increase` alone would miss a counter that first appears above zero."""
    new = f"{counter} unless last_over_time({counter}[1d] offset {span})"
    watched_before = f"and on (job, instance) {UP} offset {span} == 1"
    return f"sum by ({keys}) (\n  (({new}) {watched_before})\n  or increase({counter}[{span}])\n)"


def rows(outcome: str) -> str:
    return f'fairwatch_rows_total{{outcome=~"{outcome}"}}'


def total(outcome: str, offset: str = "") -> str:
    return f"sum by ({MODEL}) ({rows(outcome)}{offset and ' offset ' + offset})"


FAIRNESS = [
    fairness(PAGE, 'severity="page", rule!="groups_changed"', "page", "0s"),
    fairness(WARNING, 'severity="warning", rule!="groups_changed"', "warning", "15m"),
    fairness(GROUPS_CHANGED, 'rule="groups_changed"', "warning", "0s"),
]
MONITOR = [
    rule(
        "FairwatchDown",
        f"group by ({DAEMON}) (last_over_time({UP}[1d]))\nunless min by ({DAEMON}) ({UP}) == 1",
        "5m",
        "page",
        summary="fairwatch ({{ $labels.job }}) cannot be scraped, so its models are not watched.",
        description="Check that it runs, and read the end of its log. If it runs, check Prometheus's read token.",
    ),
    health(
        "FairwatchStale",
        f'time() - max by ({MODEL}) (fairwatch_last_arrival_timestamp_seconds{{kind="predictions"}}) > 45 * 60\n'
        f"or {total('accepted')} == 0",
        "15m",
        "predictions are not arriving.",
    ),
    health(
        "FairwatchRejectingRows",
        f"sum by ({MODEL}) (rate({rows('rejected')}[30m]))\n"
        f"/ sum by ({MODEL}) (rate({rows('accepted|rejected')}[30m])) > 0.01",
        "15m",
        "{{ $value | humanizePercentage }} of predictions are rejected.",
    ),
    health(
        "FairwatchDroppingRows",
        f"{growth(LOSSES, '30m', f'{MODEL}, source, reason')} > 0\n"
        f"or {growth(UNANSWERED, '30m', f'{MODEL}, source, reason')} > 10 > on ({MODEL}) group_left\n"
        f'0.05 * sum by ({MODEL}) (increase(fairwatch_events_total{{outcome="read"}}[30m]))',
        "5m",
        "traffic from {{ $labels.source }} is dropped ({{ $labels.reason }}).",
    ),
    health(
        "FairwatchLabelsNotArriving",
        f"({total('labelled')} > 0) == {total('labelled', '2d')}\nand {total('accepted')} > {total('accepted', '2d')}",
        "15m",
        "no prediction has been given a label for two days.",
    ),
    health(
        "FairwatchLabelsNotJoining",
        f"sum by ({MODEL}) (delta(fairwatch_labels_waiting[1h])) > 0\n"
        f"and sum by ({MODEL}) (increase({rows('labelled')}[1h])) == 0",
        "30m",
        "labels arrive, but their ids match no prediction.",
    ),
    health(
        "FairwatchSourceUnreadable",
        f"max by ({MODEL}, kind) (fairwatch_source_unreadable_files) > 0",
        "15m",
        "files of {{ $labels.kind }} cannot be read.",
    ),
    health(
        "FairwatchKafkaDisconnected",
        f"min by ({MODEL}, topic) (fairwatch_kafka_up) == 0",
        "10m",
        "the Kafka topic {{ $labels.topic }} cannot be read.",
    ),
    health(
        "FairwatchKafkaLag",
        f"sum by ({MODEL}, topic) (fairwatch_kafka_lag) > 100000",
        "30m",
        "{{ $value | humanize }} messages of {{ $labels.topic }} are unread.",
    ),
    health(
        "FairwatchReplicaMissing",
        f"min by ({MODEL}, replica) (fairwatch_replica_up) == 0",
        "5m",
        "the replica {{ $labels.replica }} is silent or refused, so the gaps lack its traffic.",
    ),
    health(
        "FairwatchRetrainFailed",
        f"max by ({MODEL}) (fairwatch_retrain_failed) == 1",
        "5m",
        "the last scheduled retraining failed or was missed.",
    ),
    rule(
        "FairwatchErrors",
        f"sum by ({DAEMON}) (increase(fairwatch_errors_total[30m])) > 0",
        "0s",
        "warning",
        summary="fairwatch ({{ $labels.job }}) failed to store or to compute. Is its disk full?",
    ),
    rule(
        "FairwatchConfigReloadFailed",
        f"max by ({DAEMON}) (fairwatch_config_reload_failed) == 1",
        "5m",
        "warning",
        summary="fairwatch ({{ $labels.job }}) refused its new config, and would not start with it.",
    ),
    rule(
        "FairwatchDeliveryFailing",
        f"max by ({DAEMON}, receiver) (fairwatch_delivery_failing) == 1",
        "10m",
        "warning",
        summary="fairwatch ({{ $labels.job }}) cannot deliver alerts to {{ $labels.receiver }}.",
    ),
]


class _Dumper(yaml.SafeDumper):
    def represent_str(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)


_Dumper.add_representer(str, _Dumper.represent_str)


def rules_text() -> str:
    groups = [{"name": "fairwatch-fairness", "rules": FAIRNESS}, {"name": "fairwatch-monitor", "rules": MONITOR}]
    body = yaml.dump({"groups": groups}, Dumper=_Dumper, sort_keys=False, width=110)
    return f"# Written by `python -m deploy.prometheus.generate`.\n{body}"


if __name__ == "__main__":
    RULES_FILE.write_text(rules_text())
