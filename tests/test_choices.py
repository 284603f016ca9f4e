"""Choice sets from long and wide tables: their values, faults and splits."""

import numpy as np
import pandas as pd
import pytest

import choicelit as cl

WIDE = pd.DataFrame(
    {
        "mode": ["rail", "Car", "rail"],
        "rail_cost": [5, 6, 7],
        "car_cost": [8, 9, np.nan],
        "headway": [10, 20, 30],
        "income": [1, 2, 3],
        "has_car": ["yes", "YES", "no"],
        "class": ["first", "second", "first"],
    },
    index=["x", "y", "z"],
)
FEATURES = {
    "cost": "{item}_cost",
    "wait": {"rail": "headway"},
    "income": "income",
    "class": {"rail": "class"},
}


def test_wide_tables():
    data = cl.Choices.from_wide(
        WIDE,
        items=["rail", "car"],
        chosen="mode",
        features=FEATURES,
        available={"car": "has_car"},
    )
    frame = data.to_frame()
    assert frame.index.tolist() == [
        ("x", "rail"),
        ("x", "car"),
        ("y", "rail"),
        ("y", "car"),
        ("z", "rail"),
    ]
    assert frame[["cost", "wait", "income"]].to_numpy().tolist() == [
        [5, 10, 1],
        [8, 0, 1],
        [6, 20, 2],
        [9, 0, 2],
        [7, 30, 3],
    ]
    assert frame["chosen"].tolist() == [True, False, False, True, True]
    assert frame["class"].tolist() == ["first", "(none)", "second", "(none)", "first"]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"available": None}, "'car_cost' is blank in row 'z'"),
        ({"items": ["rail"], "available": None}, "'mode' holds 'Car' in row 'y'"),
        ({"features": {"wait": {"tram": "headway"}}}, "'tram'"),
        ({"features": {"wait": {"rail": None}}}, "'wait' has no column for any item"),
        ({"features": {"time": "{item}_time"}}, "no column 'rail_time'"),
        (
            {"available": {"car": "has_car", "rail": "has_car"}},
            "marked unavailable: 'z'",
        ),
    ],
)
def test_wide_faults(change, said):
    roles = {
        "items": ["rail", "car"],
        "chosen": "mode",
        "features": FEATURES,
        "available": {"car": "has_car"},
    }
    with pytest.raises(cl.DataError, match=said):
        cl.Choices.from_wide(WIDE, **roles | change)


def spoil(table, column, value):
    """The table with this `value` in row 7 of a column."""
    spoiled = table[column].astype(object).mask(table.index == 7, value)
    return table.assign(**{column: spoiled})


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (
            lambda t: spoil(t, "price", None),
            r"'price' is blank in row 7 \(task 2, item 'b'\)",
        ),
        (
            lambda t: spoil(t, "price", "free"),
            "'price' should hold numbers, but has 'free' in row 7",
        ),
        (
            lambda t: t.assign(price=t["price"].mask(t.index == 7, np.inf)),
            "'price' is infinite in row 7",
        ),
        (
            lambda t: t.assign(price=t["price"].astype(str) + " EUR"),
            "'price' should hold numbers",
        ),
        (lambda t: spoil(t, "task", None), "'task' is blank in row 7"),
        (lambda t: spoil(t, "chosen", 2), "'chosen' should say yes or no"),
        (lambda t: spoil(t, "chosen", None), "'chosen' is blank in row 7"),
        (
            lambda t: t.assign(chosen=t["chosen"] * (t["task"] > 1)),
            "2 of 600 sets have no chosen item: 0, 1.*outside",
        ),
        (
            lambda t: t.assign(chosen=t["chosen"] | (t["task"] == 5)),
            "1 of 600 sets have more than one chosen item: 5",
        ),
        (
            lambda t: t.assign(who=t["task"] // 10, task=t["task"] % 10),
            r"set_id=\['who', 'task'\]",
        ),
        (lambda t: t.drop(columns="quality"), "no column 'quality'"),
        (lambda t: t.iloc[:0], "no rows"),
    ],
)
def test_long_faults_are_named(table, long, fault, said):
    with pytest.raises(cl.DataError, match=said):
        long(fault(table))


@pytest.mark.parametrize("role", ["person", "weight", "time"])
def test_what_belongs_to_a_set_cannot_vary_within_it(table, long, role):
    with pytest.raises(cl.DataError, match="'price' changes within a set"):
        long(table, **{role: "price"})


def test_a_file_gives_what_its_dataframe_gives(table, long, tmp_path):
    marks = table["chosen"].map({1: "X", 0: ""})
    typed = table.assign(chosen=marks).rename(columns=str.upper)
    typed.to_csv(tmp_path / "t.csv", sep=";", decimal=",", index=False)
    pd.testing.assert_frame_equal(
        long(tmp_path / "t.csv").to_frame(), long(table).to_frame()
    )
    spoil(table, "price", "?!").to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(cl.DataError, match="row 9 "):
        long(tmp_path / "t.csv")


def test_a_parquet_file_keeps_its_index(table, long, tmp_path):
    shuffled = table.sample(frac=1, random_state=0)
    shuffled.to_parquet(tmp_path / "t.parquet")
    assert long(tmp_path / "t.parquet").index.equals(shuffled.index)


def test_ids_come_back_as_given_and_the_table_is_untouched(table, long):
    table["task"] = [(k, "x") if k % 2 else str(k) for k in table["task"]]
    before = table.copy()
    data = long(table)
    assert data.set_ids.tolist()[:2] == ["0", (1, "x")]
    assert sum(map(len, data.split(0.5, 0.5, random_state=0))) == 600
    pd.testing.assert_frame_equal(table, before)
    table.loc[0, "price"] = 99
    assert data.values[0, 0] == before.loc[0, "price"]


def test_one_huge_set_does_not_inflate_the_rest(table, long):
    huge = pd.DataFrame(
        {
            "task": -1,
            "item": range(5000),
            "price": 1.0,
            "quality": 0.0,
            "chosen": [1] + [0] * 4999,
        }
    )
    data = long(pd.concat([table, huge]))
    arrays = [field for field in vars(data).values() if isinstance(field, np.ndarray)]
    n_rows = len(table) + len(huge)
    assert sum(array.nbytes for array in arrays) < 50 * n_rows


def test_splits_keep_people_whole_and_ignore_row_order(table, long):
    table = table.assign(who=table["task"] // 6, w=table["task"] + 1.0)

    def split(rows):
        data = long(rows, person="who", weight="w")
        return data.split(0.5, 0.25, 0.25, random_state=3)

    parts = split(table)
    shuffled = split(table.sample(frac=1, random_state=0))
    assert [len(part) for part in parts] == [300, 150, 150]
    assert sum(part.person.nunique() for part in parts) == 100
    for part, twin in zip(parts, shuffled, strict=True):
        frame = twin.to_frame().sort_index()
        pd.testing.assert_frame_equal(frame, part.to_frame())
        assert frame["chosen"].tolist() == table.loc[frame.index, "chosen"].tolist()
        assert frame["weight"].tolist() == table.loc[frame.index, "w"].tolist()


def test_splits_by_time(table, long):
    days = pd.Timestamp("2026-12-01") - pd.to_timedelta(table["task"] // 7, "D")
    dated = table.assign(day=days.dt.strftime("%Y-%m-%d"))
    early, late = long(dated, time="day").split(0.8, 0.2, by="time")
    assert early.time.max() < late.time.min()
    assert abs(len(late) - 120) < 7
    with pytest.raises(cl.DataError, match="order is not certain"):
        long(table.assign(day=days.dt.strftime("%d/%m/%Y")), time="day")


def test_impossible_splits(table, long):
    with pytest.raises(ValueError, match="add up to 1"):
        long(table).split(0.5, 0.2)
    with pytest.raises(cl.DataError, match="Too few people"):
        long(table.assign(who=1), person="who").split(0.5, 0.5)
