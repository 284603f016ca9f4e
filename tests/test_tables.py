"""`read_table` finds the table in a file, and types its columns without guessing."""

import gzip

import numpy as np
import pandas as pd
import pytest

import choicelit as cl
from choicelit.data.read.columns import Columns

CLEAN = (
    "id,name,price,n\n001,crème brûlée,1299.5,3\n002,None,-0.25,1200\n003,NA,7.0,5\n"
)
EXPECTED = {
    "id": ["001", "002", "003"],
    "name": ["crème brûlée", "None", "NA"],
    "price": [1299.5, -0.25, 7],
    "n": [3, 1200, 5],
}
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
IMPORT_IDS = ",".join(['"{""ImportId"":""Q""}"'] * 4)
QUALTRICS_ROWS = f"Id,Dish,Price,Number\n{IMPORT_IDS}\n"


@pytest.fixture
def read(tmp_path):
    """Saves text or bytes as a file, and reads it."""

    def read(content, name="t.csv", **options):
        if isinstance(content, str):
            content = content.encode()
        (tmp_path / name).write_bytes(content)
        return cl.read_table(tmp_path / name, **options)

    return read


SAME = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1299", "1.299").replace("1200", "1.200"),
    "thousands commas": CLEAN.replace("1299.5", '"1,299.5"').replace("1200", '"1,200"'),
    "thousands spaces": GERMAN.replace("1299", "1\u202f299"),
    "currency": CLEAN.replace("1299.5", "$1299.5").replace("-0.25", "($0.25)"),
    "minus sign": CLEAN.replace("-", "−"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "spaces": CLEAN.replace(",", " , "),
    "invisible differences": CLEAN.replace("è", "e\u0300").replace("e b", "e\u00a0b"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,,\n\n"),
    "empty columns": "".join(f",{line},\n" for line in CLEAN.splitlines()),
}


@pytest.mark.parametrize("variant", SAME)
def test_saved_variants_give_the_clean_table(read, variant):
    assert read(SAME[variant]).to_dict("list") == EXPECTED


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Menu\n\n" + CLEAN, "1 title row"),
        ("Menu;;;\nExported;2026;;\n" + GERMAN, "2 title rows"),
        ("sep=;\n" + GERMAN, "1 title row"),
        (CLEAN + "\nSource: the kitchen\n", "1 footnote row"),
        (CLEAN.replace("003", "id,name,price,n\n003"), "1 extra header row"),
        (CLEAN.replace("001", QUALTRICS_ROWS + "001"), "2 extra header rows"),
    ],
)
def test_rows_that_are_not_data_are_skipped_aloud(read, text, said):
    with pytest.warns(cl.DataWarning, match=said):
        assert read(text).to_dict("list") == EXPECTED


def test_other_formats(read, tmp_path):
    frame = pd.DataFrame(EXPECTED)
    frame.to_excel(tmp_path / "t.xlsx", index=False, startrow=2, startcol=1)
    frame.to_parquet(tmp_path / "t.parquet")
    assert cl.read_table(tmp_path / "t.xlsx").to_dict("list") == EXPECTED
    assert cl.read_table(str(tmp_path / "t.parquet")).to_dict("list") == EXPECTED
    assert read(gzip.compress(CLEAN.encode()), "t.csv.gz").to_dict("list") == EXPECTED
    russian = read("имя,n\nкот,1\n".encode("cp1251"), encoding="cp1251")
    assert russian.to_dict("list") == {"имя": ["кот"], "n": [1]}


def test_excel_numbers_are_never_doubtful_and_sheets_are_never_guessed(tmp_path):
    first = pd.DataFrame({"x": [1.234, 5.678], "y": ["1,5", "2,5"]})
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        first.to_excel(book, sheet_name="first", index=False)
        pd.DataFrame({"x": [9]}).to_excel(book, sheet_name="second", index=False)
    with pytest.raises(cl.DataError, match="'first', 'second'"):
        cl.read_table(tmp_path / "t.xlsx")
    assert cl.read_table(tmp_path / "t.xlsx", sheet="first").to_dict("list") == {
        "x": [1.234, 5.678],
        "y": [1.5, 2.5],
    }


def test_doubtful_numbers_are_not_guessed(read, tmp_path):
    text = "a;b\nx;1.234\ny;12\n"
    assert read(text, decimal=",")["b"].tolist() == [1234, 12]
    assert read(text, decimal=".")["b"].tolist() == [1.234, 12]
    with pytest.raises(cl.DataError, match="two ways"):
        Columns(tmp_path / "t.csv").numbers("b")


def test_ids_keep_their_identity(read):
    text = (
        "q,long,big\n"
        "1.1,12345678901234567890123,9007199254740993\n"
        "1.10,12345678901234567890124,9007199254740992\n"
    )
    assert read(text, labels=["q"]).nunique().tolist() == [2, 2, 2]


def test_missing_markers_percentages_and_an_unnamed_index(read):
    frame = read(",x,share\n0,NULL,12%\n1,2.5,7.5%\n2,,100%\n")
    np.testing.assert_allclose(
        frame, [[0, np.nan, 0.12], [1, 2.5, 0.075], [2, np.nan, 1]]
    )


@pytest.mark.parametrize(
    ("late", "value"),
    [("0.5", 0.5), ("", np.nan), ("NA", np.nan), ('"1,000.5"', 1000.5)],
)
def test_long_files_are_read_exactly(read, late, value):
    x = np.random.default_rng(0).normal(size=500)
    lines = [f"r{k},{number!r}" for k, number in enumerate(x.tolist())]
    lines[400] = f"r400,{late}"
    x[400] = value
    frame = read("\n".join(["id,x", *lines[:300], "", *lines[300:]]), row_numbers=True)
    np.testing.assert_array_equal(frame["x"], x)
    assert frame.loc[403, "id"] == "r400"


@pytest.mark.parametrize(
    ("late", "kind"), [("7", "i"), ("", "f"), ("007", "O"), ("1" * 20, "O")]
)
def test_a_long_column_of_integers(read, late, kind):
    rows = "".join(f"r,{cell}\n" for cell in [*range(400), late])
    column = read("id,x\n" + rows)["x"]
    assert column.dtype.kind == kind
    assert int(column[399]) == 399
    column.iloc[0] = column.iloc[1]  # the caller may write to it


def test_a_late_stray_word_keeps_the_whole_column(read):
    cells = [f"0.{k}0" for k in range(400)] + ["soon"]
    rows = "".join(f"r,{cell}\n" for cell in cells)
    assert read("id,x\n" + rows)["x"].tolist() == cells


@pytest.mark.parametrize(
    ("content", "name", "said"),
    [
        ("", "t.csv", "empty"),
        ("a,b", "t.xlsx", "Cannot read t.xlsx"),
        ("a,b\n" + "1,2\n" * 300 + "1,2,3\n", "t.csv", "row 302 has 3 cells"),
    ],
    ids=["empty", "not a workbook", "a row too long"],
)
def test_unreadable_files_say_why(read, content, name, said):
    with pytest.raises(cl.DataError, match=said):
        read(content, name)


def test_a_table_that_pandas_has_saved_twice(read):
    assert read(",Unnamed: 0,price\n0,7,1.5\n1,8,2.5\n").to_dict("list") == {
        "Unnamed: 0.1": [0, 1],
        "Unnamed: 0": [7, 8],
        "price": [1.5, 2.5],
    }
