"""Whether a gap left its baseline at a moment that can be named."""

# In standard errors.
_SLACK, _THRESHOLD = 0.75, 5.0
_BASELINE_STEPS = 30


def has_onset(steps: list[float]) -> bool:
    """`steps` are distances from the baseline, so the zeros that go first stand for the baseline itself."""
    from river.drift import PageHinkley

    detector = PageHinkley(min_instances=_BASELINE_STEPS, delta=_SLACK, threshold=_THRESHOLD, mode="up")
    for step in [0.0] * _BASELINE_STEPS + steps:
        detector.update(step)
        if detector.drift_detected:
            return True
    return False
