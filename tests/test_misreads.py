"""Tables that could be misread in silence give the right values, or a clear error."""

import datetime

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import choicelit as cl

ROLES = {"set_id": "task", "item": "item", "chosen": "chosen", "features": ["price"]}
PAIRS = pd.DataFrame(
    {"task": [1, 1, 2, 2], "item": list("abab"), "chosen": [1, 0, 0, 1]}
)


@pytest.fixture
def saved(tmp_path):
    """Saves text, or a DataFrame as CSV, and gives the file's path."""

    def save(content, **options):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False, **options)
        (tmp_path / "t.csv").write_text(content, "utf-8")
        return tmp_path / "t.csv"

    return save


def prices(source):
    return cl.Choices.from_long(source, **ROLES).values[:, 0].tolist()


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    ("price", "other"),
    [
        (["$950", "$1,200", "$1,500", "$800"], ["1,3", "1,3", "2", "2"]),
        (
            ["1,125", "2,375", "1,500", "3"],
            ["52.5196", "52.5196", "48.1374", "48.1374"],
        ),
        (["1.125", "2.375", "1.500", "3"], ["1,3", "1,3", "2", "2"]),
    ],
)
def test_another_column_never_settles_the_decimal_mark(saved, separator, price, other):
    path = saved(PAIRS.assign(price=price, other=other), sep=separator)
    for source in (path, cl.read_table(path)):
        with pytest.raises(cl.DataError, match="'price'.*two ways.*decimal="):
            prices(source)


def test_thousands_beside_a_latitude(saved):
    table = PAIRS.assign(price=["950", "1.200", "1.500", "800"], latitude=52.5196)
    path = saved(table, sep=";")
    with pytest.raises(cl.DataError, match="two ways"):
        prices(path)
    assert prices(cl.read_table(path, decimal=",")) == [950, 1200, 1500, 800]


@pytest.mark.parametrize("decimal", ".,")
def test_every_row_is_parsed_exactly(saved, decimal):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"x": rng.normal(size=3000), "y": 10 ** rng.uniform(-30, 30, 3000)}
    )
    assert_array_equal(cl.read_table(saved(table, sep=";", decimal=decimal)), table)


@pytest.mark.parametrize("padding", [0, 300])
@pytest.mark.parametrize(("usual", "odd"), [("950,4", "1,200,5"), ("950,", "1,200,")])
def test_a_row_wider_than_the_header_is_named(saved, padding, usual, odd):
    rows = [f"a,{usual}"] * (1 + padding) + [f"b,{odd}", f"c,{usual}"]
    with pytest.raises(
        cl.DataError, match=f"row {3 + padding} has 4 cells, but the header has 3"
    ):
        cl.read_table(saved("\n".join(["item,price,rating", *rows])))


def test_rows_that_are_all_too_wide_are_refused_unless_they_end_in_a_separator(saved):
    with pytest.raises(cl.DataError, match="row 2 has 4 cells"):
        cl.read_table(saved("id,income,age\n1,52,000,30\n2,61,500,41\n"))
    table = cl.read_table(saved("id,income,age\n1,52,30,\n2,61,41,\n"))
    assert table.to_dict("list") == {"id": [1, 2], "income": [52, 61], "age": [30, 41]}


@pytest.mark.parametrize(
    ("text", "separator"),
    [
        ("Margin\tDebt\n1\t10.5\t3\n2\t0.6\t5\n", "\t"),
        (
            '"Margin" "Debt" "Audit"\n"F 1" 10.5 3 "very good"\n"F 2" 0.6 5 "poor"\n',
            " ",
        ),
    ],
)
def test_the_row_names_of_r(saved, text, separator):
    pd.testing.assert_frame_equal(
        cl.read_table(saved(text)), pd.read_csv(saved(text), sep=separator)
    )


@pytest.mark.parametrize(
    "closing", ['the 12" one', 'about 12"', '"yes, quite"', "never closed"]
)
@pytest.mark.parametrize("gap", [1, 400])
@pytest.mark.parametrize("last", [True, False])
def test_a_stray_quote_is_named(saved, closing, gap, last):
    comments = ["ok"] * 1000
    comments[300] = '"hard to say'
    comments[300 + gap] = closing
    if last:
        header = "participant,target,options,choice,comment"
        layout = "R{},apple,pear|fig,fig,{}"
    else:
        header = "participant,comment,target,options,choice"
        layout = "R{},{},apple,pear|fig,fig"
    rows = [layout.format(row, comment) for row, comment in enumerate(comments)]
    lines = [header, *rows]
    with pytest.raises(cl.DataError, match="row 302"):
        cl.Survey.from_responses(saved("\n".join(lines)))


def test_comments_may_hold_line_breaks_commas_and_quotes(saved):
    comments = [
        "one,\ntwo, three, four, five, six",
        'a 12" one\n\nthanks',
        "ranks:\n1,2",
        "\n",
    ]
    table = cl.read_table(saved(PAIRS.assign(price=[1, 2, 3, 4], comment=comments)))
    assert table["comment"].tolist()[:3] == comments[:3]


def test_a_repeated_heading_matters_only_if_it_is_used(saved, firms):
    path = saved("task,item,chosen,price,note,note\n1,a,1,2,x,y\n1,b,0,3,x,y\n")
    assert prices(path) == [2, 3]
    with pytest.raises(cl.DataError, match="More than one column is named 'note'"):
        cl.Choices.from_long(path, **ROLES | {"features": ["note"]})
    X, y, settings = firms
    noted = saved(X.assign(a="x", b="y").rename(columns={"a": "note", "b": "note"}))
    assert cl.mcda.MRSort(**settings).fit(X, y).predict(noted).tolist() == y.tolist()


def test_qualtrics_two_header_rows(saved):
    text = (
        "StartDate,ResponseId,Q1\n"
        "Start Date,Response ID,How many?\n"
        "2026-01-02,R_1,4\n"
        "2026-01-03,R_2,7\n"
    )
    with pytest.warns(cl.DataWarning, match="1 extra header row"):
        assert cl.read_table(saved(text))["Q1"].tolist() == [4, 7]


QUANTITIES = {
    "clock": lambda k: f"{k // 60}:{k % 60:02}",
    "real": "R$ {}".format,
    "krone": "kr {}".format,
    "monthly": "${}/month".format,
    "zloty": "{} zł".format,
    "time": lambda k: datetime.time(k // 60, k % 60),
    "date": lambda k: datetime.date(2026, 1, 1) + datetime.timedelta(k),
    "duration": lambda k: datetime.timedelta(minutes=k),
}


@pytest.mark.parametrize("levels", [4, 120])
@pytest.mark.parametrize("kind", QUANTITIES)
def test_money_times_and_dates_are_never_taken_for_categories(
    table, kind, levels, tmp_path
):
    quantities = [QUANTITIES[kind](10 + row % levels) for row in range(120)]
    table = table[:120].assign(price=pd.Series(quantities, dtype=object))
    table.to_excel(tmp_path / "t.xlsx", index=False)
    for source in (table, tmp_path / "t.xlsx"):
        if kind == "duration" and source is not table:
            continue  # pandas writes those as numbers of days
        with pytest.raises(
            cl.DataError, match="'price' should hold numbers.*categorical="
        ):
            prices(source)
        data = cl.Choices.from_long(source, **ROLES, categorical=["price"])
        assert len(data.levels["price"]) == levels


@pytest.mark.parametrize(
    "levels",
    [
        ["1 year", "2 years"],
        ["under $25k", "$25k-$50k", "$50k+"],
        [f"zone {k}" for k in range(40)],
    ],
)
def test_levels_with_figures_stay_categories(table, levels):
    table = table.assign(price=np.resize(levels, len(table)))
    data = cl.Choices.from_long(table, **ROLES)
    assert set(data.levels["price"]) == set(levels)


@pytest.mark.parametrize("kind", [int, float])
def test_a_level_is_one_level_whichever_column_it_is_in(saved, kind):
    table = pd.DataFrame(
        {
            "A_w": np.array([3, 2, 1], kind),
            "B_w": ["3", "none", "1"],
            "pick": list("BAB"),
        }
    )
    for source in (table, saved(table)):
        data = cl.Choices.from_wide(
            source,
            items=["A", "B"],
            chosen="pick",
            features={"w": "{item}_w"},
            categorical="w",
        )
        assert data.levels["w"].tolist() == [1, 2, 3, "none"]
        assert data.to_frame()["w"].tolist() == [3, 3, 2, "none", 1, 1]


@pytest.mark.parametrize("role", [{"outside": "c"}, {"available": "shown"}])
def test_what_fills_an_unused_row_is_no_level(table, long, role):
    filler = table["item"] == "c"
    if "available" in role:
        filler &= table["chosen"] == 0
    level = np.digitize(table["quality"], [0, 1], right=True) + 1
    table = table.assign(level=level, shown=~filler)
    fits = []
    for value in (0, np.nan):
        filled = table.assign(level=table["level"].mask(filler, value))
        data = long(filled, features=["price", "level"], categorical=["level"], **role)
        assert data.levels["level"].tolist() == [1, 2, 3]
        fits.append(cl.choice.MNL().fit(data).coef_)
    assert_allclose(*fits)


@pytest.mark.parametrize("column", ["item", "colour", "who"])
def test_one_label_typed_two_ways(table, long, column):
    table = table.assign(
        colour=np.resize(["red", "blue"], len(table)),
        who="p" + (table["task"] // 6).astype(str),
    )
    roles = {"features": ["price", "colour"], "person": "who"}
    first_set = table["task"] == 0
    spaced = table.copy()
    spaced.loc[first_set, column] += " "
    pd.testing.assert_frame_equal(
        long(spaced, **roles).to_frame(), long(table, **roles).to_frame()
    )
    shouted = table.copy()
    shouted.loc[first_set, column] = table[column].str.upper()
    with pytest.raises(
        cl.DataError, match=f"'{column}'.*differ only in case.*category"
    ):
        long(shouted, **roles)
    kept = long(shouted.astype({column: "category"}), **roles).to_frame()
    assert kept[column.replace("who", "person")].tolist() == shouted[column].tolist()


def test_items_shown_side_by_side_may_differ_only_in_case(table, long):
    assert long(table.replace({"b": "A"})).items.tolist() == ["a", "A", "c"]


def test_a_blank_does_not_turn_yes_and_no_into_three_levels(table, long):
    member = pd.Series(np.resize(["yes", "no"], len(table)))
    member[7] = "N/A"
    with pytest.raises(cl.DataError, match="'member' is blank in row 7"):
        long(table.assign(member=member), features=["member"])
