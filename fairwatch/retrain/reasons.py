"""Why a candidate was chosen, or what stood in the way."""

from fairwatch.retrain.choice import Bar, Figures


def why_judged(name: str, figures: Figures, bar: Bar) -> str:
    """For the candidate that the choosing rows favoured, with its figures on the held-out rows."""
    objective = bar.settings.objective
    gap = "that cannot be measured" if figures.gap is None else f"of {figures.gap:.3f}"
    found = f"a gap {gap} and {objective} {figures.merit(objective):.3f} (against {bar.merit:.3f})"
    if faults := bar.faults(figures):
        failed = _limits(faults, bar)
        return (
            f"None is chosen. {name} was best, but fails {failed} on the held-out rows: {found}. {_rate(figures, bar)}"
        )
    doubt = " Its interval reaches past max_gap." * ((figures.gap_upper or 0) > bar.settings.max_gap)
    volume = "" if bar.keeps_volume(figures) else f" {_rate(figures, bar)} That change may be what closed the gap."
    return f"{name} is chosen. On the held-out rows it has {found}.{doubt}{volume}"


def why_none(figures: dict[str, Figures], bar: Bar) -> str:
    """Says how far each limit would have to move for a candidate to qualify on the choosing rows."""
    gaps = {name: each.gap for name, each in figures.items() if each.gap is not None}
    if not gaps:
        return f"None is chosen: the gap cannot be measured, as {next(iter(figures.values())).gap_reason}."
    objective, faults = bar.settings.objective, {name: bar.faults(figures[name]) for name in gaps}
    if all("chance" in own for own in faults.values()):
        return "None is chosen: no candidate qualifies, as none ranks the labels better than chance."
    needs = {
        "max_gap": gaps,
        "max_loss": {name: bar.merit - figures[name].merit(objective) for name in gaps},
        "max_rate_change": {name: bar.rate_change(figures[name]) for name in gaps},
    }
    hints = []
    for key, values in needs.items():
        if near := [name for name in gaps if faults[name] == [key]]:
            name = min(near, key=values.__getitem__)
            hints.append(f"{name} fails only {_limits([key], bar)}, with {values[name]:.3f}")
    if not hints:
        name = min(gaps, key=lambda name: (len(faults[name]), gaps[name]))
        hints.append(f"{name}, with a gap of {gaps[name]:.3f}, fails {_limits(faults[name], bar)}")
    return f"None is chosen: no candidate qualifies. The nearest, on the rows for choosing: {'; '.join(hints)}."


def _limits(faults: list[str], bar: Bar) -> str:
    return " and ".join(
        "to beat chance" if key == "chance" else f"{key} ({getattr(bar.settings, key):g})" for key in faults
    )


def _rate(figures: Figures, bar: Bar) -> str:
    return f"Its positive rate is {figures.positive_rate:.1%}, against {bar.positive_rate:.1%}."
