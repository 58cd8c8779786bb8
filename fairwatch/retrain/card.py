"""The model card: one HTML file, with no script and nothing to load."""

from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment, StrictUndefined

from fairwatch.render import words
from fairwatch.render.html import base_styles, with_commands

_LEFT, _RIGHT, _TOP, _BOTTOM = 64, 740, 20, 330


@dataclass
class Axis:
    ticks: list[float]
    start: int  # in pixels
    end: int

    @classmethod
    def over(cls, values: list[float], start: int, end: int) -> "Axis":
        low, high = min(values) - 1e-4 * (min(values) > 0), max(values) + 1e-4
        step = next(step for step in (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 1) if (high - low) / step <= 7)
        return cls((np.arange(np.floor(low / step), np.ceil(high / step) + 1) * step).tolist(), start, end)

    def at(self, value: float) -> float:
        return round(
            self.start + (self.end - self.start) * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 1
        )


def model_card(result: dict[str, Any]) -> str:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {
        "figure": _figure,
        "prose": with_commands,
        "metric": words.metric_name,
        "thousands": "{:,}".format,
    }
    objective, named = result["objective"], {each["name"]: each for each in result["candidates"]}
    drawn = [each for each in (*named.values(), result["live"]) if None not in (each["gap"], each[objective])]
    reference = named.get(result["loss_from"], result["live"])
    floor = max(reference[objective] - result["max_loss"], 0)
    return environment.from_string(files("fairwatch.retrain").joinpath("card.html").read_text("utf-8")).render(
        result,
        named=named,
        floor=floor,
        evidence_text=words.EVIDENCE[result["evidence"]],
        styles=base_styles(),
        x=drawn and Axis.over([0, min(result["max_gap"], 1), *(each["gap"] for each in drawn)], _LEFT, _RIGHT),
        y=drawn and Axis.over([max(floor, 0.5), *(each[objective] for each in drawn)], _BOTTOM, _TOP),
    )


def _figure(value: float | None) -> str:
    return "not measured" if value is None else f"{value:.3f}"
