"""The layout of the waterfall and the heat map."""

from fairwatch.render.heatmap import heat_map
from fairwatch.render.waterfall import waterfall


def test_the_waterfall_walks_from_one_gap_to_the_other():
    causes = [
        {"kind": "features", "feature": "age", "share": 1.5, "effect": 0.3, "lower": 0.2, "upper": 0.4},
        {"kind": "model", "feature": None, "share": -0.75, "effect": -0.15, "lower": None, "upper": None},
    ]
    steps = waterfall({"before": -0.1, "after": 0.1, "causes": causes, "unexplained": {"share": 0.25}})
    assert [each.kind for each in steps] == ["total", "up", "down", "unexplained", "total"]
    # The drawing runs from -0.1 at 2% to 0.3 at 98%.
    assert [(each.start, each.end) for each in steps] == [(26, 2), (2, 74), (74, 38), (38, 50), (26, 50)]
    assert steps[1].whisker == (50, 98)


def test_a_heat_map_that_is_cut_keeps_its_farthest_cell():
    down, across = [f"r*{index}" for index in range(40)], [f"c{index}" for index in range(20)]
    rates = [{"group": f"{row}*{column}", "rate": "positive_rate", "value": 0.5} for row in down for column in across]
    rates[-1]["value"] = 0.1
    grid = heat_map([down, across], rates[1:], ["r*39*c19"])
    cells = {(*head, column): cell for head, row in grid.rows for column, cell in zip(grid.columns, row, strict=True)}
    assert (cells["r*39", "c19"].farthest, cells["r*39", "c19"].shade, cells["r*1", "c0"].shade) == (True, 0, 5)
    assert cells["r*0", "c0"].rate is None
    assert grid.left_out == 800 - len(cells)
