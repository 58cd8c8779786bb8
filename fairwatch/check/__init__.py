"""The CI gate: a verdict on a log, from the intervals of its gaps."""
