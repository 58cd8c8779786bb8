"""Every model at a glance."""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from grafana.parts import frame, graph, linked, listing, number, open_alerts, variable

MODELS = 'job=~"$job", model=~"$model"'
GAPS = f'{MODELS}, window="$window", version=""'
WATCHED = f"group by (job, model) (fairwatch_model_info{{{MODELS}}})"


def _alerted(severity: str) -> str:
    """Zero only while some model is watched: with the daemon down, the count is unknown."""
    alerts = f'fairwatch_alert{{{MODELS}, severity="{severity}"}}'
    return f"count(group by (job, model, attribute) ({alerts})) or 0 * count({WATCHED})"


def build() -> Dashboard:
    columns = {name: name.title() for name in ("model", "attribute", "metric", "evidence", "job")}
    shares = (
        f"max by (job, model, attribute, metric, evidence) (fairwatch_gap{{{GAPS}}})"
        f" / on (job, model, metric) group_left max by (job, model, metric) (fairwatch_limit{{{MODELS}}})"
    )
    nearest = listing(
        "Gaps nearest their limits",
        "A latent gap is between discovered segments: a small one does not show that the model is fair.",
        f"sort_desc(topk(20, {shares}))",
        columns | {"Value": "Share of limit"},
    ).unit("percentunit")
    fields = "&".join(f"var-{name}=${{__data.fields.{title}:percentencode}}" for name, title in columns.items())
    investigate = f"/d/fairwatch-model?{fields}&var-window=${{window}}&var-datasource=${{datasource}}"
    board = (
        frame("fleet", "Fleet", "Which models need attention.", "24h", MODELS)
        .with_variable(variable("model", 'fairwatch_model_info{job=~"$job"}', many=True))
        .with_variable(variable("window", f'fairwatch_gap{{{MODELS}, window!="all"}}', default="1d"))
    )
    for panel in [
        number("Models", "Models that are being watched.", f"count({WATCHED})"),
        number("Paging", "Attributes with an open page.", _alerted("page"), "red"),
        number("Warning", "Attributes with an open warning.", _alerted("warning"), "orange"),
        number(
            "Learning a baseline",
            "These models cannot page yet.",
            f"sum(1 - min by (job, model) (fairwatch_baseline_frozen{{{MODELS}}}))",
            "blue",
        ),
        open_alerts(MODELS),
        linked(nearest, "Model", "Investigate", investigate),
        graph(
            "Demographic parity gap",
            "The largest difference in positive-decision rate between two groups.",
            {
                "{{model}} {{attribute}} ({{evidence}})": "max by (model, attribute, evidence) "
                f'(fairwatch_gap{{{GAPS}, metric="demographic_parity"}})'
            },
        ),
        graph(
            "Predictions",
            "Accepted rows a second.",
            {
                "{{model}}": "sum by (model) "
                f'(rate(fairwatch_rows_total{{{MODELS}, outcome="accepted"}}[$__rate_interval]))'
            },
            "rowsps",
        ),
    ]:
        board.with_panel(panel)
    return board
