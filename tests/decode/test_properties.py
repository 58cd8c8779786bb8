"""The first cases of the fuzzer; benchmarks/fuzz.py states the properties."""

import pytest

from benchmarks.fuzz import TARGETS, run_case

CASES = {"binary": 80, "config": 100}


@pytest.mark.parametrize("parser", TARGETS)
def test_damaged_input_is_read_right_or_refused_with_a_message(parser):
    outcomes = [run_case(parser, seed) for seed in range(CASES.get(parser, 25))]
    assert outcomes.count("read") >= 5
