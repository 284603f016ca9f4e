"""Bytes and formats: each file gives its table, or is refused by name."""

import gzip
import pickle
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest

import choicelit as cl

TABLE = pd.DataFrame(
    {
        "task": [1, 1, 2, 2],
        "item": ["café", "None", "café", "None"],
        "chosen": [1, 0, 0, 1],
        "price": [1.125, 0.1 + 0.2, 1200.0, 0.0],
    }
)


def sets(source, **more):
    data = cl.Choices.from_long(
        source, set_id="task", item="item", chosen="chosen", features=["price"], **more
    )
    return data.to_frame().to_dict("list")


def write_csv(path):
    """pandas compresses the file as its name says."""
    TABLE.to_csv(path, index=False)


def write_xml(path):
    rows = []
    for record in TABLE.to_dict("records"):
        cells = "".join(f"<{name}>{cell}</{name}>" for name, cell in record.items())
        rows.append(f"<row>{cells}</row>")
    path.write_text(f"<data>{''.join(rows)}</data>", "utf-8")


def write_zstd(path):
    with pa.output_stream(path, compression="zstd") as file:
        file.write(TABLE.to_csv(index=False).encode())


def write_zipped_stata(path):
    pyreadstat.write_dta(TABLE, path.with_name("inner.dta"))
    with zipfile.ZipFile(path, "w") as archive:
        archive.write(path.with_name("inner.dta"), "export/inner.dta")
        archive.writestr("__MACOSX/export/._inner.dta", "")


WRITERS = {
    "t.csv.bz2": write_csv,
    "t.csv.xz": write_csv,
    "t.csv.zip": write_csv,
    "t.csv.tar.gz": write_csv,
    "t.csv.zst": write_zstd,
    "t.sav": lambda path: pyreadstat.write_sav(TABLE, path),
    "t.dta": lambda path: TABLE.to_stata(path, write_index=False, version=118),
    "t.xpt": lambda path: pyreadstat.write_xport(TABLE, path),
    "t.zip": write_zipped_stata,
    "t.feather": TABLE.to_feather,
    "t.orc": TABLE.to_orc,
    "t.xml": write_xml,
    "t.json": lambda path: pl.from_pandas(TABLE).write_json(path),
    "t.jsonl": lambda path: pl.from_pandas(TABLE).write_ndjson(path),
    "folder": lambda path: TABLE.to_parquet(path, partition_cols=["task"]),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_table(name, tmp_path):
    WRITERS[name](tmp_path / name)
    assert sets(tmp_path / name) == sets(TABLE)


@pytest.mark.parametrize("orient", ["columns", "records", "split", "table"])
def test_the_layouts_of_json(orient, tmp_path):
    TABLE.round(3).to_json(tmp_path / "t.json", orient=orient)
    assert sets(tmp_path / "t.json") == sets(TABLE.round(3))


def test_a_number_that_names_parquet_subfolders_stays_a_number(tmp_path):
    table = TABLE.assign(price=[1, 2, 3, 4])
    table.to_parquet(tmp_path / "t", partition_cols=["price"])
    assert sets(tmp_path / "t") == sets(table)


def test_value_labels_name_items_and_a_labelled_code_is_no_price(tmp_path):
    coded = TABLE.assign(item=[1, 2, 1, 2])
    labels = {"item": {1: "café", 2: "None"}}
    pyreadstat.write_sav(coded, tmp_path / "t.sav", variable_value_labels=labels)
    assert sets(tmp_path / "t.sav") == sets(TABLE)
    pyreadstat.write_sav(
        coded,
        tmp_path / "t.sav",
        variable_value_labels=labels | {"price": {1200: "refused"}},
    )
    with pytest.raises(
        cl.DataError, match="'price' should hold numbers, but has 'refused'"
    ):
        sets(tmp_path / "t.sav")


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("t.rds", gzip.compress(b"X\n"), "R data file"),
        ("t.pkl", pickle.dumps([1]), "pickle"),
        ("t.html", b"<table></table>", "HTML"),
        ("t.csv", gzip.compress(b"a,b\n1,2\n"), "compressed"),
        ("t.csv", b"PK\x03\x04...", "Excel workbook"),
        ("t.txt", b'<?xml version="1.0"?><a/>', "XML"),
        ("t.db", b"SQLite format 3\0", "SQLite"),
        ("t.bin", np.arange(300.0).tobytes(), "binary"),
        ("t.xml", b"<a><b><c><d>1</d></c></b></a>", "nested"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats_are_refused_by_name(name, content, said, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(cl.DataError, match=f"{name}.*{said}"):
        cl.read_table(tmp_path / name)


WORDS = [
    ("cp1251", "Москва Казань"),
    ("cp1250", "Łódź Gdańsk Kraków"),
    ("cp1253", "Αθήνα Πάτρα"),
    ("cp1254", "İstanbul Muğla Eskişehir"),
    ("gbk", "北京 上海 广州"),
    ("cp949", "서울 부산 대구"),
    ("cp932", "東京 大阪 京都"),
    ("cp1252", "crème tea"),
    ("cp1252", "España Perú"),
    ("cp1252", "Größe klein"),
    ("cp1252", "Kellogg’s Mars"),
    ("cp1252", "from£5 tea"),
    ("cp1252", "crêpe café Müsli"),
    ("utf-8", "é e"),
    ("utf-16", "tea milk"),
    ("utf-16", "北京 Kraków"),
]


MISJUDGED = {
    ("crème tea", 1),
    ("España Perú", 500),
    ("from£5 tea", 1),
    ("from£5 tea", 500),
    ("crêpe café Müsli", 500),
}


@pytest.mark.parametrize("repeats", [1, 500])
@pytest.mark.parametrize(("encoding", "words"), WORDS)
def test_encodings_are_detected(encoding, words, repeats, tmp_path, request):
    if (words, repeats) in MISJUDGED:
        request.applymarker(
            pytest.mark.xfail(
                reason="chardet takes this Windows-1252 file for another encoding"
            )
        )
    table = pd.DataFrame({"item": words.split() * repeats}).assign(chosen=0, price=2.25)
    table.to_csv(tmp_path / "t.csv", encoding=encoding, index=False)
    found = cl.read_table(tmp_path / "t.csv")["item"].tolist()
    # In CI, pytest would take minutes to show how two long lists differ.
    np.testing.assert_array_equal(found, words.split() * repeats)


@pytest.mark.parametrize("rows", [4, 400])
def test_prices_in_pounds_are_read_or_the_encoding_is_asked_for(rows, tmp_path):
    table = pd.DataFrame({"task": np.arange(rows) // 2})
    table["item"] = ["a", "b"] * (rows // 2)
    table["chosen"] = [1, 0] * (rows // 2)
    table["price"] = ["£5", "£7.50"] * (rows // 2)
    table.to_csv(tmp_path / "t.csv", encoding="cp1252", index=False)
    try:
        found = sets(tmp_path / "t.csv")
    except cl.DataError as error:
        assert "encoding='cp1252'" in str(error)
        found = sets(cl.read_table(tmp_path / "t.csv", encoding="cp1252"))
    assert found["price"] == [5, 7.5] * (rows // 2)


def test_an_accent_after_a_long_plain_start(tmp_path):
    text = "item,n\n" + "tea,1\n" * 100_000 + "thé,2\n"
    (tmp_path / "t.csv").write_text(text, "utf-8")
    assert cl.read_table(tmp_path / "t.csv")["item"].iloc[-1] == "thé"


def test_a_named_encoding_is_used_as_named(tmp_path):
    (tmp_path / "t.csv").write_text("item,n\nthé,1\n", "utf-8")
    garbled = cl.read_table(tmp_path / "t.csv", encoding="cp1252")
    assert garbled["item"].tolist() == ["thÃ©"]
    with pytest.raises(cl.DataError, match="Line 2 of t.csv is not ascii"):
        cl.read_table(tmp_path / "t.csv", encoding="ascii")
    with pytest.raises(cl.DataError, match="no encoding 'uft-8'"):
        cl.read_table(tmp_path / "t.csv", encoding="uft-8")


def workbook(path, table, hidden=None):
    book = openpyxl.Workbook()
    for row in [list(table), *table.to_numpy().tolist()]:
        book.active.append(row)
    if hidden:
        sheet = book.create_sheet("lookup", 0)
        for row in hidden:
            sheet.append(row)
        sheet.sheet_state = "hidden"
    book.save(path)
    return path


def test_a_hidden_sheet_is_read_only_by_name(tmp_path):
    path = workbook(tmp_path / "t.xlsx", TABLE.round(3), hidden=[["code"], [7]])
    assert sets(path) == sets(TABLE.round(3))
    assert cl.read_table(path, sheet="lookup")["code"].tolist() == [7]


def test_one_text_cell_does_not_change_the_numbers_around_it(tmp_path):
    mixed = TABLE.assign(price=[1.125, 2.375, "1,5", 3])
    for source in (mixed, workbook(tmp_path / "t.xlsx", mixed)):
        assert sets(source)["price"] == [1.125, 2.375, 1.5, 3]
    for doubtful in ("1,500", "12%"):
        with pytest.raises(cl.DataError, match="numbers in column 'price'"):
            sets(workbook(tmp_path / "t.xlsx", mixed.replace({"1,5": doubtful})))


@pytest.mark.parametrize("error", ["#N/A", "#REF!"])
@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("chosen", [1, None, "error", "error"]),
        ("chosen", [1, 0, 0, "error"]),
        ("item", ["a", "b", "a", "error"]),
        ("price", [1.5, 2, 3, "error"]),
    ],
)
def test_a_spreadsheet_error_is_never_data(column, cells, error, tmp_path):
    table = TABLE.copy()
    cells = [error if cell == "error" else cell for cell in cells]
    table[column] = pd.Series(cells, dtype=object)
    table.to_csv(tmp_path / "t.csv", index=False)
    for source in (table, tmp_path / "t.csv", workbook(tmp_path / "t.xlsx", table)):
        with pytest.raises(cl.DataError, match=f"Column '{column}'"):
            sets(source, outside="neither")


def test_a_dash_for_the_items_not_chosen_is_read():
    assert sets(TABLE.assign(chosen=["1", "-", "NA", "1"])) == sets(TABLE)


FRAMES = {
    "polars": pl.from_pandas,
    "lazy polars": lambda table: pl.from_pandas(table).lazy(),
    "arrow": lambda table: pa.Table.from_pandas(table, preserve_index=False),
}


@pytest.mark.parametrize("kind", FRAMES)
def test_other_frames_are_read_by_column_name(kind, firms):
    convert = FRAMES[kind]
    assert sets(convert(TABLE.iloc[:, ::-1])) == sets(TABLE)
    X, y, settings = firms
    sorter = cl.mcda.MRSort(**settings).fit(convert(X), pl.Series(y.tolist()))
    reordered = convert(X.iloc[:, ::-1].assign(grade=y))
    assert sorter.predict(reordered).tolist() == y.tolist()
    assert sorter.explain(reordered)["category"].tolist() == y.tolist()
    assert sorter.score(reordered, "grade") == 1
    plan = cl.iia.design_survey(range(20), 2, random_state=0)
    expected = cl.Survey.from_responses(cl.iia.simulate_answers(plan, random_state=0))
    answers = cl.iia.simulate_answers(convert(plan), random_state=0)
    assert cl.Survey.from_responses(answers).count.tolist() == expected.count.tolist()
