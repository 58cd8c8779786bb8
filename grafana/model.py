"""One model and attribute, for whoever was paged."""

from grafana_foundation_sdk.builders.dashboard import Dashboard, Row

from grafana.parts import coloured, dashed, frame, graph, linked, listing, open_alerts, setting, variable

MODEL = 'job="$job", model="$model"'
WINDOW = f'{MODEL}, attribute="$attribute", window="$window"'
POOLED = f'{WINDOW}, version=""'
GAP = f'{POOLED}, metric="$metric"'


def _gap():
    lines = {
        "gap ({{evidence}})": f"max by (evidence) (fairwatch_gap{{{GAP}}})",
        "lower": f"min(fairwatch_gap_lower{{{GAP}}})",
        "upper": f"max(fairwatch_gap_upper{{{GAP}}})",
        "baseline": f"max(fairwatch_gap_baseline{{{GAP}}})",
        "limit": f'max(fairwatch_limit{{{MODEL}, metric="$metric"}})',
    }
    edge = [*coloured("blue"), setting("custom.lineWidth", 0)]
    return (
        graph("$metric gap by $attribute", "With its 95% interval. A hole means too few rows.", lines, width=24)
        .override_by_query("A", [*coloured("blue"), setting("custom.lineWidth", 2)])
        .override_by_name("lower", edge)
        .override_by_name("upper", [*edge, setting("custom.fillBelowTo", "lower"), setting("custom.fillOpacity", 15)])
        .override_by_name("baseline", coloured("text") + dashed(4, 4))
        .override_by_name("limit", coloured("red") + dashed(10, 6))
    )


def _mixture(title: str, about: str, *names: str):
    lines = {f"{{{{attribute}}}} {name}": f"min by (attribute) (fairwatch_mixture_{name}{{{MODEL}}})" for name in names}
    return graph(title, about, lines)


def build() -> Dashboard:
    rate = f'{POOLED}, rate="$rate"'
    rates = {
        "{{group}}": f"max by (group) (fairwatch_group_rate{{{rate}}})",
        "{{group}} baseline": f"max by (group) (fairwatch_group_rate_baseline{{{rate}}})",
    }
    address = f"max by (url) (fairwatch_model_info{{{MODEL}}})"
    page = listing("In fairwatch", "Calibration, intersections and past snapshots.", address, {"url": "Page"})
    board = frame("model", "Model", "What changed for one model and attribute.", "24h", MODEL)
    for choice in [
        variable("model", 'fairwatch_model_info{job="$job"}'),
        variable("attribute", f"fairwatch_group_rows{{{MODEL}}}"),
        variable("metric", f'fairwatch_gap{{{MODEL}, attribute="$attribute"}}', default="demographic_parity"),
        variable("rate", f'fairwatch_group_rate{{{MODEL}, attribute="$attribute"}}', default="positive_rate"),
        variable("window", f'fairwatch_group_rows{{{MODEL}, window!="all"}}', default="1h"),
    ]:
        board.with_variable(choice)
    return (
        board.with_panel(open_alerts(MODEL))
        .with_panel(_gap())
        .with_panel(graph("$rate by group", "Who moved.", rates).override_by_query("B", dashed(4, 4)))
        .with_panel(
            graph(
                "Rows by group",
                "Rows in the window. A change here is a change in who is being scored.",
                {"{{group}}": f"sum by (group) (fairwatch_group_rows{{{POOLED}}})"},
                "short",
            )
        )
        .with_panel(
            graph(
                "All gaps of $attribute",
                "Those that need labels speak for the time up to which labels have matured.",
                {"{{metric}}": f"max by (metric) (fairwatch_gap{{{POOLED}}})"},
            )
        )
        .with_panel(
            graph(
                "$metric gap by model version",
                "Empty unless columns.version is set.",
                {"{{version}}": f'max by (version) (fairwatch_gap{{{WINDOW}, metric="$metric", version!=""}})'},
            )
        )
        .with_panel(linked(page.height(3), "Page", "Open", "${__value.raw:raw}"))
        .with_row(Row("Discovered segments (empty unless an attribute is latent)"))
        .with_panel(
            listing(
                "Who the segments are",
                "Segments are not protected groups.",
                f"max by (attribute, group, description) (fairwatch_segment_info{{{MODEL}}})",
                {"attribute": "Attribute", "group": "Segment", "description": "What sets it apart"},
            )
        )
        .with_panel(
            _mixture("Do they still mean the same?", "Agreement with the baseline's segments; 1 is full.", "agreement")
        )
        .with_panel(
            _mixture(
                "Can they be told apart?",
                "In standard deviations. Under the minimum, many rows are misassigned.",
                "separation",
                "minimum_separation",
            )
        )
    )
