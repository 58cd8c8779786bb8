"""The monitor itself."""

from grafana_foundation_sdk.builders.dashboard import Dashboard, Row

from grafana.parts import frame, graph, number, variable

JOB = 'job=~"$job"'
MODELS = f'{JOB}, model=~"$model"'


def _rate(counter: str, by: str, selector: str = MODELS) -> dict[str, str]:
    return _lines(f"sum by ({by}) (rate({counter}{{{selector}}}[$__rate_interval]))", by)


def _level(gauge: str, by: str, selector: str = MODELS, over: str = "sum") -> dict[str, str]:
    return _lines(f"{over} by ({by}) ({gauge}{{{selector}}})", by)


def _lines(expr: str, by: str) -> dict[str, str]:
    return {" ".join(f"{{{{{label}}}}}" for label in by.split(", ")): expr}


def _age(timestamp: str, by: str) -> dict[str, str]:
    return _lines(f"time() - max by ({by}) ({timestamp}{{{MODELS}}})", by)


def build() -> Dashboard:
    summary = [
        number("Daemons down", "Targets that cannot be scraped.", f"sum(1 - up{{{JOB}}})", "red"),
        number(
            "Errors",
            "Failures to store or compute in this period; see the log.",
            f"round(sum(increase(fairwatch_errors_total{{{JOB}}}[$__range])))",
            "red",
        ),
        number(
            "Configs refused",
            "Daemons whose last reload failed.",
            f"sum(fairwatch_config_reload_failed{{{JOB}}})",
            "orange",
        ),
        number("Notices", "Read them on each model's page.", f"sum(fairwatch_notices{{{MODELS}}})", "orange"),
    ]
    arrivals = "fairwatch_last_arrival_timestamp_seconds"
    sections = {
        "Intake": [
            graph("Predictions", "Rows a second.", _rate("fairwatch_rows_total", "model, outcome"), "rowsps"),
            graph("Time since rows came", "By the wall clock.", _age(arrivals, "model, kind"), "s"),
            graph(
                "Faulty rows",
                "Empty until a row has had a fault.",
                _rate("fairwatch_problem_rows_total", "model, reason, outcome"),
                "rowsps",
            ),
            graph(
                "Dropped traffic",
                "Logger events and proxied calls that were not stored.",
                _rate("fairwatch_dropped_total", "model, source, reason"),
                "ops",
            ),
            graph("Labels sent by id", "Rows a second.", _rate("fairwatch_labels_total", "model, outcome"), "rowsps"),
            graph(
                "Labels without a prediction",
                "Steady growth means that the ids do not match.",
                _level("fairwatch_labels_waiting", "model"),
                "short",
            ),
            graph(
                "Event time behind the wall clock",
                "It shrinks while a backlog is read.",
                _age("fairwatch_event_timestamp_seconds", "model"),
                "s",
            ),
            graph("Kafka lag", "Empty without a Kafka source.", _level("fairwatch_kafka_lag", "model, topic"), "short"),
        ],
        "Process": [
            graph("CPU", "Cores.", _rate("process_cpu_seconds_total", "instance", JOB), width=8),
            graph("Memory", "Resident.", _level("process_resident_memory_bytes", "instance", JOB), "bytes", 8),
            graph("Queue", "Waiting to be stored.", _level("fairwatch_queued_bytes", "instance", JOB), "bytes", 8),
        ],
        "Jobs": [
            graph(
                "Retraining failed",
                "1 if the last run failed or was missed. Empty without a schedule.",
                _level("fairwatch_retrain_failed", "model", over="max"),
            ),
            graph(
                "Alerts not yet delivered",
                "Empty without receivers under notify.",
                _level("fairwatch_delivery_queued", "receiver", JOB),
            ),
        ],
    }
    board = frame("health", "Monitor health", "Whether fairwatch sees all that it should.", "6h", MODELS)
    board.with_variable(variable("model", f"fairwatch_model_info{{{JOB}}}", many=True))
    for panel in summary:
        board.with_panel(panel)
    for title, panels in sections.items():
        board.with_row(Row(title))
        for panel in panels:
            board.with_panel(panel)
    return board
