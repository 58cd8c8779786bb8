"""How numbers, times, ids, groups and outcomes are read, in a batch for Python and in one for polars."""

import pytest

from fairwatch.common.errors import InputError
from fairwatch.common.times import parse_instant
from tests.support.decoding import decode, faults, in_parts, json_lines, scored

BINNED = {"pay": {"column": "pay", "bins": [10]}}
copies = pytest.mark.parametrize("copies", [1, 600])


@copies
def test_ids_are_kept_as_written(copies):
    spellings = {"007": "007", 7: "7", "7.0": "7", "1e5": "1e5", 1e5: "100000", " x ": "x", "": None, "NaN": None}
    spellings |= {big: str(big) for big in (2**53 + 1, 2**64 + 1, -(2**63) - 1)}
    frame = decode(json_lines(scored(id=list(spellings)) * copies)).frame
    assert frame["@id"].to_list() == list(spellings.values()) * copies


@copies
def test_groups_have_one_spelling(copies):
    written = ["01", 1, 1.0, "1.0", True, "True", " a\xa0b ", "e\u0301", "1,000", None, "NaN", "", "N/A"]
    read = ["01", "1", "1", "1", "true", "true", "a b", "é", "1,000", None, None, None, None]
    assert decode(json_lines(scored(group=written) * copies)).frame["group"].to_list() == read * copies


def test_groups_that_may_be_one_or_none_are_pointed_out():
    batch = decode(*in_parts(scored(group=["Male", "NA", "male"]), 1))
    assert batch.frame["group"].to_list() == ["Male", "NA", "male"]
    assert [fault.reason for fault in batch.faults] == ["doubtful_group"] * 2


@pytest.mark.parametrize(
    ("score", "pays", "read"),
    [
        ("0.5", ["1,234", "1,234,567.5", "$ 12", "1 234", "12.5%", "\u22123"], [1234, 1234567.5, 12, 1234, 0.125, -3]),
        ("0,5", ["1,234", "1.234", "1.234,5", "0,125", "1,5E3", "7 €"], [1.234, 1234, 1234.5, 0.125, 1500, 7]),
        ("0.5", ["1,234", "2,5"], [None, 2.5]),
        ("0,5", ["1.234", "2.5"], [None, 2.5]),
        ("", ["1,234", "1.234"], [None, 1.234]),
        ("0.5", ["inf", "65+", "1"], [None, None, 1]),
    ],
)
def test_numbers_are_read_or_reported(score, pays, read):
    batch = decode("score;decision;pay\n" + "".join(f"{score};1;{pay}\n" for pay in pays), attributes=BINNED)
    assert batch.frame["pay"].to_list() == read
    assert faults(batch).get("bad_number", []) == [line for line, value in enumerate(read, 2) if value is None]


def test_missing_numbers_are_no_fault():
    batch = decode(scored(pay=["NA", "", "?", "null", "nan", None, 1]), attributes=BINNED)
    assert (batch.frame["pay"].null_count(), batch.faults) == (6, [])


def test_a_bad_score_costs_its_row_unless_there_is_a_decision():
    batch = decode("score,decision\n1.5,\n-inf,\nhigh,\n1.5,1\n0.2,\nNA,\n")
    assert batch.frame.select("@score", "@decision").rows() == [(None, 1), (0.2, None)]
    assert faults(batch) == {"bad_score": [2, 3, 4, 5], "no_prediction": [7]}


def test_times_are_read_in_any_unambiguous_spelling():
    at_nine = [
        *("2026-03-04T09:00:00Z", "2026-03-04 09:00:00", "2026-03-04T10:00:00+01:00", "2026-03-04 10:00:00 +0100"),
        *("2026/3/4 9:00", "2026-03-04 09:00:00,000 UTC", "20260304T090000Z", "2026-03-04 9:00 AM"),
        *("4 March 2026 09:00", "Mar 4, 2026 9:00 AM", "Wed, 04 Mar 2026 09:00:00 GMT", "04-Mar-2026 09:00:00"),
        *(1772614800, "1772614800.0", 1772614800_000, 1772614800_000_000, 1772614800_000_000_000),
    ]
    rows = scored(time=[*at_nine, 20260304, "2026-03-04"])
    expected = [parse_instant("2026-03-04T09:00")] * len(at_nine) + [parse_instant("2026-03-04")] * 2
    for size in (1, len(rows)):
        assert decode(*in_parts(rows, size)).frame["@time"].to_list() == expected


def test_doubtful_times_are_reported():
    batch = decode(scored(time=["01/09/2018", "2026-02-30", "2099-01-01", 46023.5, None]))
    assert faults(batch) == {"ambiguous_time": [1], "bad_time": [2], "absurd_time": [3], "doubtful_time": [4]}
    assert batch.frame.height == 2


def test_a_stated_time_format_is_used():
    assert decode(scored(time=["01/09/2018"]), time_format="%d/%m/%Y").frame["@time"][0] == parse_instant("2018-09-01")
    with pytest.raises(InputError, match="time_format"):
        decode(scored(time=["09"]), time_format="%H")


@copies
def test_binary_labels_are_read_in_any_spelling(copies):
    batch = decode(json_lines(scored(label=[1, 0, 1.0, True, "FALSE", "Yes", "n", "0.0", "NA", 2]) * copies))
    assert batch.frame["@label"].to_list() == [1, 0, 1, 1, 0, 1, 0, 0, None, None] * copies
    assert len(faults(batch)["bad_label"]) == copies


@pytest.mark.parametrize("size", [1, 2, 5])
def test_a_stray_first_label_is_not_taken_as_negative(size):
    batch = decode(*in_parts(scored(label=["maybe", "<=50K", ">50K", "<=50K", "<=50K"]), size), positive_label=">50K")
    assert batch.frame["@label"].to_list() == [None, 0, 1, 0, 0]
    assert [fault.example for fault in batch.faults] == ["maybe"]


def test_a_negative_label_that_was_learnt_wrongly_is_owned_up_to():
    batch = decode(*in_parts(scored(label=["oops", "dog", "dog", "dog"]), 1), positive_label="cat")
    assert batch.frame["@label"].to_list()[2:] == [0, 0]
    assert [fault.example for fault in batch.faults if "earlier rows" in fault.message] == ["oops"]


def test_a_label_that_looks_missing_counts_if_the_config_names_it():
    batch = decode(scored(label=["fraud", "None"]), positive_label="fraud", negative_label="none")
    assert batch.frame["@label"].to_list() == [1, 0]


@pytest.mark.parametrize("size", [1, 4])
def test_decisions_may_use_the_words_of_the_labels(size):
    batch = decode(*in_parts(scored(decision=["<=50K", ">50K", 1, 0]), size), positive_label=">50K")
    assert (batch.frame["@decision"].to_list(), batch.faults) == ([0, 1, 1, 0], [])


def test_decisions_in_other_words_are_refused():
    assert faults(decode(scored(decision=["deny", "approve"]), positive_label=">50K")) == {"bad_decision": [1, 2]}


@pytest.mark.parametrize(("stated", "read"), [(None, [0, 1]), (1, [0, 1]), (0, [1, 0])])
def test_with_a_positive_label_of_0_the_positive_decision_is_asked_for(stated, read):
    batch = decode(scored(decision=[0, 1], label=[0, 1]), positive_label=0, positive_decision=stated)
    assert (batch.frame["@decision"].to_list(), batch.frame["@label"].to_list()) == (read, [1, 0])
    assert ("assumed_decision" in faults(batch)) == (stated is None)


def test_probabilities_must_add_up():
    rows = scored(a=[0.3, 0.3, "x", None, 1], b=[0.7, 0.2, 0.7, None, None])
    batch = decode(rows, attributes={"race": {"probabilities": {"a": "a", "b": "b"}}})
    assert faults(batch) == {"bad_number": [3], "bad_probabilities": [2, 3]}
