"""Choosing among candidates, from their figures alone."""

import numpy as np

from fairwatch.config.retrain import Retrain
from fairwatch.retrain.choice import Bar, Figures, choose, frontier, knee, threshold_for
from fairwatch.retrain.reasons import why_judged, why_none


def figures(gap, auc, rate):
    return Figures(0.8, 0.8, auc, rate, gap, gap - 0.01, gap + 0.01, None, {})


BAR = Bar(Retrain(), merit=0.9, positive_rate=0.2, labels=np.arange(10_000) % 5 == 0)


def test_a_candidate_that_halves_the_volume_is_chosen_only_for_want_of_another_and_that_is_said():
    fewer, steady = figures(0.05, 0.9, 0.1), figures(0.05, 0.89, 0.21)
    assert choose({"fewer": fewer, "steady": steady}, BAR) == "steady"
    assert choose({"fewer": fewer, "nobody": figures(0.01, 0.9, 0.01)}, BAR) == "fewer"
    assert "positive rate is 10.0%, against 20.0%" in why_judged("fewer", fewer, BAR)
    assert "positive rate" not in why_judged("steady", steady, BAR)


def test_when_none_qualifies_it_says_how_far_each_limit_would_have_to_move():
    tried = {"wide": figures(0.15, 0.9, 0.2), "wider": figures(0.3, 0.9, 0.2), "weak": figures(0.05, 0.85, 0.2)}
    reason = why_none(tried | {"nobody": figures(0.01, 0.9, 0.01)}, BAR)
    assert "wide fails only max_gap (0.1), with 0.150" in reason
    assert "weak fails only max_loss (0.03), with 0.050" in reason
    assert "nobody fails only max_rate_change (0.75), with 0.950" in reason
    assert "fails max_gap (0.1) and max_loss (0.03)" in why_none({"both": figures(0.2, 0.8, 0.2)}, BAR)
    assert "better than chance" in why_none({"coin": figures(0.05, 0.5, 0.2)}, BAR)


def test_the_frontier_and_its_knee():
    points = {"a": (0.0, 0.6), "b": (0.04, 0.85), "beaten": (0.1, 0.8), "c": (0.1, 0.87), "d": (0.2, 0.9)}
    assert frontier(points) == ["a", "b", "c", "d"]
    assert knee(points, frontier(points)) == "b"


def test_a_threshold_comes_as_near_to_a_rate_as_ties_allow():
    scores = np.array([0.1, 0.1, 0.5, 0.5, 0.5, 0.5, 0.5, 0.8, 0.9, 0.9])
    assert [(scores >= threshold_for(scores, rate)).mean() for rate in (0.2, 0.4, 0.7, 1)] == [0.2, 0.3, 0.8, 1]
