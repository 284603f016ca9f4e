"""Each kind of table, saved as people save it, gives the result of the clean one."""

import warnings

import numpy as np
import pandas as pd
import pytest

import choicelit as cl

rng = np.random.default_rng(0)
ITEMS = ["café", "thé vert", "Müsli"]
GRADES = ["médiocre", "bon"]

LONG = pd.DataFrame(
    {
        "task": np.arange(240) // 3,
        "item": ITEMS * 80,
        "price": rng.uniform(1, 9, 240).round(2),
    }
)
CHOSEN_PLACE = rng.integers(3, size=80).repeat(3)
LONG["chosen"] = np.where(np.arange(240) % 3 == CHOSEN_PLACE, "yes", "no")

WIDE = LONG.pivot(index="task", columns="item", values="price")
WIDE = WIDE.add_prefix("price ").reset_index()
WIDE = WIDE.assign(
    pick=LONG.query("chosen == 'yes'")["item"].to_numpy(),
    member=rng.choice(["yes", "no"], 80),
)

SHOWN = [ITEMS, ITEMS[:2], ITEMS[1:]] * 20
ANSWERS = pd.DataFrame(
    {"options": map("|".join, SHOWN), "choice": [rng.choice(shown) for shown in SHOWN]}
)
ANSWERS = ANSWERS.assign(target="crêpe", participant=range(60))

COUNTS = pd.DataFrame(
    {
        "question": [1, 1, 1, 2, 2],
        "item": [*ITEMS, *ITEMS[:2]],
        "count": [9, 4, 7, 3, 12],
    }
)

CASES = pd.DataFrame(
    {"durée": rng.uniform(0, 9, 60).round(2), "insured": rng.choice(["yes", "no"], 60)}
)
IS_GOOD = (CASES["durée"] > 4) & (CASES["insured"] == "yes")
CASES["grade"] = np.where(IS_GOOD, "bon", "médiocre")


def long(path):
    data = cl.Choices.from_long(
        path, set_id="task", item="item", chosen="chosen", features=["price"]
    )
    return data.to_frame()


def wide(path):
    features = {"price": "price {item}", "member": "member"}
    data = cl.Choices.from_wide(path, items=ITEMS, chosen="pick", features=features)
    return data.to_frame()


def sorting(path):
    sorter = cl.mcda.MRSort(categories=GRADES, random_state=0).fit(path, "grade")
    assert sorter.predict(path).tolist() == CASES["grade"].tolist()
    return pd.DataFrame(np.vstack([sorter.rule_.thresholds, sorter.rule_.weights]))


KINDS = {
    "long": (LONG, long),
    "wide": (WIDE, wide),
    "answers": (ANSWERS, lambda path: cl.Survey.from_responses(path).to_frame()),
    "counts": (COUNTS, lambda path: cl.Survey.from_counts(path).to_frame()),
    "sorting": (CASES, sorting),
}


def text(table, **options):
    return table.to_csv(index=False, lineterminator="\n", **options)


def shouted(table):
    return table.replace({"yes": "YES", "no": "No"})


def with_empty_rows(table):
    separators = "," * (table.shape[1] - 1)
    return text(table).replace("\n", f"\n\n{separators}\n", 5).encode()


def with_stray_spaces(table):
    spaced = text(table).replace(",", " , ").replace("|", " | ")
    return spaced.replace("\n", " \n").encode()


def with_everything(table):
    body = text(shouted(table).rename(columns=str.title), sep=";", decimal=",")
    content = f"Étude;;\n\n{body}\n\n"
    return content.replace("\n", " \r\n").encode("cp1252")


def write_workbook(path, table, with_title):
    with pd.ExcelWriter(path) as book:
        first_row = 2 if with_title else 0
        table.to_excel(book, sheet_name="data", index=False, startrow=first_row)
        if with_title:
            book.sheets["data"]["A1"] = "Étude 2026"
            book.sheets["data"].merge_cells("A1:C1")


SAVED = {
    "semicolons": lambda t: text(t, sep=";").encode(),
    "tabs": lambda t: text(t, sep="\t").encode(),
    "decimal commas": lambda t: text(t, sep=";", decimal=",").encode(),
    "quoted decimal commas": lambda t: text(t, decimal=",").encode(),
    "byte-order mark": lambda t: text(t).encode("utf-8-sig"),
    "windows": lambda t: text(t).replace("\n", "\r\n").encode("cp1252"),
    "excel's unicode text": lambda t: (
        text(t, sep="\t").replace("\n", "\r\n").encode("utf-16")
    ),
    "decomposed accents": lambda t: text(t).replace("é", "e\u0301").encode(),
    "title rows": lambda t: ("Étude 2026\nSecond wave\n\n" + text(t)).encode(),
    "empty rows": with_empty_rows,
    "stray spaces": with_stray_spaces,
    "capital headers": lambda t: text(t.rename(columns=str.upper)).encode(),
    "capital yes and no": lambda t: text(shouted(t)).encode(),
    "all at once": with_everything,
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("way", [*SAVED, "workbook", "workbook with a merged title"])
def test_the_result_is_that_of_the_clean_table(kind, way, tmp_path, request):
    if kind == "answers" and way in ("windows", "all at once"):
        request.applymarker(
            pytest.mark.xfail(
                reason="chardet takes this for Windows-1250, and crêpe becomes crępe"
            )
        )
    table, read = KINDS[kind]
    if way in SAVED:
        path = tmp_path / "t.csv"
        path.write_bytes(SAVED[way](table))
    else:
        path = tmp_path / "t.xlsx"
        write_workbook(path, table, with_title="title" in way)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", ".*skipped . title row")
        pd.testing.assert_frame_equal(read(path), read(table))


@pytest.mark.filterwarnings("ignore:.*skipped . title row")
@pytest.mark.parametrize("way", ["windows", "all at once"])
def test_naming_the_encoding_mends_what_detection_misjudges(way, tmp_path):
    table, read = KINDS["answers"]
    (tmp_path / "t.csv").write_bytes(SAVED[way](table))
    decoded = cl.read_table(tmp_path / "t.csv", encoding="cp1252")
    pd.testing.assert_frame_equal(read(decoded), read(table))


@pytest.mark.parametrize("source", ["DataFrame", "t.csv", "t.xlsx"])
@pytest.mark.parametrize(
    ("kind", "column", "row"),
    [
        ("long", "price", 3),
        ("long", "price", 230),
        ("wide", "price café", 7),
        ("counts", "count", 1),
        ("sorting", "durée", 5),
    ],
)
def test_a_stray_word_never_makes_a_category(kind, column, row, source, tmp_path):
    table, read = KINDS[kind]
    table = table.astype({column: object})
    table.loc[row, column] = "tbc"
    given = table
    if source != "DataFrame":
        given = tmp_path / source
        write = table.to_csv if source == "t.csv" else table.to_excel
        write(given, index=False)
        row += 2  # a file counts from 1, and its first row is the header
    with pytest.raises(cl.DataError, match=f"{column}.*'tbc' in row {row}"):
        read(given)


def test_an_id_merged_over_its_rows_counts_for_each(tmp_path):
    LONG.set_index(["task", "item"]).to_excel(tmp_path / "t.xlsx", merge_cells=True)
    pd.testing.assert_frame_equal(long(tmp_path / "t.xlsx"), long(LONG))
