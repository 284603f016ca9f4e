"""Surveys from tables of responses and of counts."""

import json

import numpy as np
import pandas as pd
import pytest

import choicelit as cl

SHOWN = [
    ["001", "None", "crème"],
    ["crème", "001", "None"],
    ["001", "None"],
    ["None", "001"],
]
RESPONSES = pd.DataFrame(
    {
        "participant": ["01", "02", "03", "04"],
        "target": "apple",
        "choice": ["None", "001", "001", "001"],
    }
)
COUNTS = [[0, "001", 1], [0, "None", 1], [0, "crème", 0], [1, "001", 2], [1, "None", 0]]


def counts(survey):
    return survey.to_frame()[["question", "item", "count"]].to_numpy().tolist()


@pytest.mark.parametrize(
    "write", ["|".join, "; ".join, ",".join, json.dumps, repr, list]
)
def test_every_way_to_list_options(write, tmp_path):
    table = RESPONSES.assign(options=[write(options) for options in SHOWN])
    table.to_csv(tmp_path / "s.csv", index=False)
    table.to_parquet(tmp_path / "s.parquet")
    for source in (table, tmp_path / "s.csv", tmp_path / "s.parquet"):
        survey = cl.Survey.from_responses(source)
        assert counts(survey) == COUNTS
        assert survey.participants[0] == "01"


def test_options_in_columns():
    by_place = pd.DataFrame([dict(enumerate(options)) for options in SHOWN])
    table = RESPONSES.join(by_place)
    assert counts(cl.Survey.from_responses(table, options=[0, 1, 2])) == COUNTS


def test_numeric_ids_are_one_item_as_numbers_and_as_text():
    table = pd.DataFrame(
        {
            "a": [1, 2],
            "b": [2, 1],
            "c": [3, None],
            "text": ["1|2|3", "2|1"],
            "choice": [3, 1],
        }
    )
    for options in (["a", "b", "c"], "text"):
        survey = cl.Survey.from_responses(table, options=options)
        assert len(survey.items) == 3
        assert survey.count.tolist() == [0, 0, 1, 0, 1]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("pear|plum", "not shown in row 2.*'001'"),
        ("001", "Fewer than two.*row 2"),
        (None, "Fewer than two.*row 2"),
        ("001|001", "twice in row 2"),
    ],
)
def test_bad_responses(options, said):
    table = RESPONSES.assign(options=["001|None", "001|None", options, "001|None"])
    with pytest.raises(cl.DataError, match=said):
        cl.Survey.from_responses(table)


def test_targets_never_share_a_block():
    table = RESPONSES.assign(options="001|None", target=list("xxyy"), cohort=1)
    survey = cl.Survey.from_responses(table, block="cohort")
    assert survey.blocks.tolist() == [(1, "x"), (1, "y")]
    assert cl.Survey.from_responses(table, target=None).n_questions == 1
    with pytest.raises(cl.DataError, match="'x', 'X' differ only in case"):
        cl.Survey.from_responses(table.assign(target=list("xxXX")))


@pytest.mark.parametrize("block", [["target", "cohort"], ["cohort", "target"]])
def test_the_target_may_be_listed_among_the_block_columns(block):
    table = RESPONSES.assign(options="001|None", target=list("xxyy"), cohort=1)
    assert cl.Survey.from_responses(table, block=block).targets.tolist() == ["x", "y"]


def test_counts_round_trip():
    frame = cl.iia.simulate_survey(3, random_state=0).to_frame()
    again = cl.Survey.from_counts(frame, block="block")
    pd.testing.assert_frame_equal(again.to_frame(), frame)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"count": [1, -1]}, "whole number"),
        ({"count": [0.4, 0.6]}, "whole number"),
        ({"item": "a"}, "twice"),
        ({"question": [1, 2]}, "only one option"),
        ({"count": 0}, "0 in every row"),
    ],
)
def test_bad_counts(change, said):
    table = pd.DataFrame({"question": 1, "item": ["a", "b"], "count": [3, 4]})
    with pytest.raises(cl.DataError, match=said):
        cl.Survey.from_counts(table.assign(**change))


@pytest.fixture
def answers():
    """Simulated answers, with the usual headings."""
    plan = cl.iia.design_survey(range(30), 4, random_state=0)
    return cl.iia.simulate_answers(plan, random_state=0)


def test_a_target_under_another_heading_is_asked_for(answers):
    clean = cl.Survey.from_responses(answers)
    table = answers[["participant", "target", "options", "choice"]]
    table = table.rename(columns={"target": "Target word", "participant": "Subject"})
    for named in ({}, {"participant": "Subject"}):
        with pytest.raises(cl.DataError, match="target='Target word'.*target=None"):
            cl.Survey.from_responses(table, **named)
    survey = cl.Survey.from_responses(table, target="Target word")
    assert survey.to_frame().equals(clean.to_frame())
    assert survey.participants.equals(clean.participants)
    assert len(cl.Survey.from_responses(table, target=None).blocks) == 1
    anonymous = cl.Survey.from_responses(table, target="Target word", participant=None)
    assert anonymous.participants is None


def test_columns_that_cannot_be_targets_raise_no_question(answers):
    rng = np.random.default_rng(0)
    table = answers[["options", "choice"]].assign(
        row=range(len(answers)), study="pilot"
    )
    table["seconds"] = rng.uniform(1, 9, len(table)).round(1)
    assert len(cl.Survey.from_responses(table).blocks) == 1


def test_counts_ask_for_their_target_too():
    frame = cl.iia.simulate_survey(3, random_state=0).to_frame()
    table = frame[["block", "question", "item", "count"]].copy()
    table["question"] += 10 * table["block"]
    with pytest.raises(cl.DataError, match="target='Anchor'"):
        cl.Survey.from_counts(table.rename(columns={"block": "Anchor"}))


COUNTED = pd.DataFrame(
    {"question": [1, 1, 1, 2, 2], "item": list("abcab"), "count": [9, 4, 7, 3, 12]}
)


@pytest.mark.parametrize(
    "totals",
    [
        [(1, "Total", 20), (2, "Total", 15)],
        [(1, "Summe", 20), (2, "SUMME", 15)],
        [
            ("All", "a", 12),
            ("All", "b", 16),
            ("All", "c", 7),
            (1, "All", 20),
            (2, "All", 15),
            ("All", "All", 35),
        ],
        [("Grand Total", None, 35)],
    ],
    ids=["by question", "German", "both margins", "grand total"],
)
def test_totals_are_skipped_aloud(totals):
    added = pd.DataFrame(totals, columns=COUNTED.columns)
    table = pd.concat([COUNTED, added], ignore_index=True)
    with pytest.warns(cl.DataWarning, match=f"Skipped {len(totals)} rows of totals"):
        assert counts(cl.Survey.from_counts(table)) == COUNTED.to_numpy().tolist()


def test_a_brand_called_total_stays_and_a_doubtful_total_is_refused():
    assert "Total" in cl.Survey.from_counts(COUNTED.replace({"a": "Total"})).items
    more = pd.DataFrame({"question": [1, 2], "item": "Total", "count": [21, 15]})
    with pytest.raises(cl.DataError, match="looks like a total.*row 5"):
        cl.Survey.from_counts(pd.concat([COUNTED, more], ignore_index=True))
