"""False pages on quiet traffic, and how soon real harm pages."""

import argparse
from itertools import product

import numpy as np

from benchmarks.markdown import print_table
from benchmarks.traffic import ATTRIBUTES, DAY, Simulation
from fairwatch.gaps.moments import Periods
from fairwatch.gaps.rates import RATES

QUIET = {"0": (0, 0), "0.02": (0.02, 0.02), "0.05": (0.05, 0.05), "0.05, then 0.074": (0.05, 0.074)}
HARMS = {
    "0.05 to 0.15": lambda minutes: np.full(len(minutes), 0.15),
    "0.05 to -0.05": lambda minutes: np.full(len(minutes), -0.05),
    "0.05 to 0.15 over a day; from when it crosses 0.075": lambda minutes: 0.05 + 0.1 * minutes / DAY,
}
_BASELINE_DAYS, _LITERAL_DAYS = 7, 10


def quiet_run(evidence, before, after, per_minute, days, seed):
    """Pages, warnings, and the share of days on which the literal rule would have paged."""
    # With calibrated scores, a parity gap just under its line would put the TPR gap truly over its own.
    simulation = Simulation(evidence, _BASELINE_DAYS, seed, rough=True, tied=after > before)
    baseline = sum(simulation.run(np.full(DAY, before), per_minute).sum(0) for _ in range(_BASELINE_DAYS))
    line, literal = 1.5 * parity_gaps(simulation, baseline[None])[0], []
    for day in range(days):
        counts = simulation.run(np.full(DAY, after), per_minute)
        if day < _LITERAL_DAYS:
            totals = np.cumsum(counts, axis=0)
            literal.append((parity_gaps(simulation, totals[60:] - totals[:-60]) >= line).any())
    return len(simulation.raised("page")), len(simulation.raised("warning")), np.mean(literal)


def parity_gaps(simulation, counts):
    periods = Periods(simulation.lanes[0].view, np.tensordot(counts, simulation.labelled[0], 1))
    rates = periods.moments(RATES["classification"][0]).rates[0]
    return np.abs(rates[:, 0] - rates[:, 1])


def minutes_to_page(evidence, harm, seed):
    simulation, gaps = Simulation(evidence, 1, seed, rough=False), harm(np.arange(DAY))
    simulation.run(np.full(DAY + 60, 0.05), 200)
    crossed = simulation.minute + np.argmax((gaps >= 0.075) | (gaps < 0))
    simulation.run(gaps, 200)
    return min(simulation.raised("page"), default=np.inf) - crossed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1, help="quiet runs of 90 days for each cell; 0 skips them")
    parser.add_argument("--harms", type=int, default=40, help="runs of each harm")
    options = parser.parse_args()

    def delays():
        for row, (name, harm) in enumerate(HARMS.items()):
            runs = (
                [minutes_to_page(level, harm, [row, seed]) for seed in range(options.harms)] for level in ATTRIBUTES
            )
            yield name, *("{:.0f} ({:.0f})".format(*np.quantile(each, [0.5, 0.9], method="higher")) for each in runs)

    def false_pages():
        for row, (evidence, per_minute) in enumerate(product(ATTRIBUTES, [20, 2000])):
            cells = [
                np.mean(
                    [quiet_run(evidence, *gaps, per_minute, 90, [row, column, run]) for run in range(options.runs)], 0
                )
                for column, gaps in enumerate(QUIET.values())
            ]
            pages, warnings, literal = np.transpose(cells)
            shown = [
                [f"{count:g}" for count in pages],
                [f"{share:.0%}" for share in literal],
                [f"{count:g}" for count in warnings],
            ]
            yield evidence, f"{per_minute:,}", *map(" / ".join, shown)

    if options.harms:
        print_table(["Minutes to page: median (90th percentile)", *ATTRIBUTES], delays())
    if options.runs:
        print(f"\nEach cell lists the gaps {' / '.join(QUIET)}.")
        headers = [
            "Evidence",
            "Rows a minute",
            "Pages per 90 days",
            "Literal rule: days with a page",
            "Warnings per 90 days",
        ]
        print_table(headers, false_pages())


if __name__ == "__main__":
    main()
