"""A retrain's result, for a terminal."""

from typing import Any


def print_frontier(result: dict[str, Any]) -> None:
    named = {"live model": result["live"]} | {each["name"]: each for each in result["candidates"]}
    shown = dict.fromkeys(["live model", *result["frontier"], result["comparison"]["candidate"]])
    width, columns = max(map(len, shown)), dict.fromkeys(["gap", result["objective"], "accuracy", "positive_rate"])
    print(
        f"The frontier on held-out rows: {result['metric']} of {result['attribute']!r}, {result['evidence']} evidence"
    )
    print(" " * width, *(f" {column:>8}" for column in columns))
    for name in shown:
        figures = ((named[name][column], max(len(column), 8)) for column in columns)
        cells = (f" {'-' if value is None else f'{value:.3f}':>{room}}" for value, room in figures)
        print(f"{name:{width}}", *cells, *(f" {mark}" for mark in ("knee", "chosen") if result[mark] == name))
    print(f"\n{result['reason']}")
    if worse := result["comparison"]["worse"]:
        name = result["comparison"]["candidate"]
        print(f"At the same rate, {name} is worse than the live model on: {', '.join(worse)}.")
    for notice in result["notices"]:
        print(notice)
