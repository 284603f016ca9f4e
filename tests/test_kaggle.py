"""The readers, on small files made to the published layouts."""

import os
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import choicelit as cl
from choicelit.choice import read_expedia, read_outbrain
from choicelit.data.read import streams

pytestmark = pytest.mark.filterwarnings("ignore:.*left out \\d")


@pytest.fixture
def log():
    """Search k has 2 + k % 5 hotels and k % 3 clicks.

    The first click of an even search is a booking.
    """
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"srch_id": np.arange(1, 61).repeat(2 + np.arange(1, 61) % 5)})
    k = table["srch_id"]
    place = table.groupby("srch_id").cumcount()
    booked = (place == 0) & (k % 3 > 0) & (k % 2 == 0)
    return table.assign(
        prop_id=100 + place,
        prop_review_score=np.where(place == 1, np.nan, 4.5),
        position=9 - place,
        price_usd=rng.uniform(50, 300, len(k)).round(2),
        random_bool=k % 2,
        comp1_rate=np.where(place == 0, 1, np.nan),
        click_bool=1 * (place < k % 3),
        gross_bookings_usd=np.where(booked, 250, np.nan),
        booking_bool=1 * booked,
    )


@pytest.fixture
def read(tmp_path):
    def read(table, name="train.csv", written=(), **options):
        text = (
            table
            if isinstance(table, str)
            else table.to_csv(index=False, na_rep="NULL", **dict(written))
        )
        if name.endswith(".zip"):
            with zipfile.ZipFile(tmp_path / name, "w") as archive:
                archive.writestr("train.csv", text)
        else:
            (tmp_path / name).write_text(text)
        return (
            read_expedia(tmp_path / name, **options).to_frame().reset_index(drop=True)
        )

    return read


def test_filters_and_features(log, read):
    with pytest.warns(cl.DataWarning, match="left out 40 of 60"):
        table = read(log)
    expected = log[log["srch_id"] % 3 == 1].sort_values(["srch_id", "position"])
    assert list(table)[3:] == [
        "log_price",
        "prop_review_score",
        "prop_review_score_missing",
        "rivals_dearer",
        "rivals_cheaper",
    ]
    assert_allclose(
        table[["set_id", "item", "chosen", "log_price"]].astype(float),
        expected[["srch_id", "prop_id", "click_bool"]].assign(
            p=np.log1p(expected["price_usd"])
        ),
    )
    assert (
        table["prop_review_score_missing"] == (table["item"] == 101)
    ).all() and table["rivals_dearer"].sum() == 20
    assert set(read(log, label="booking", max_items=3)["set_id"]) == {
        k for k in range(2, 61, 2) if k % 3 and k % 5 < 2
    }
    drawn = [
        set(read(log, sample=7, random_state=seed)["set_id"]) for seed in (0, 0, 1)
    ]
    assert len(drawn[0]) == 7 and drawn[0] == drawn[1] != drawn[2]


def test_no_feature_depends_on_an_outcome_or_the_display(log, read):
    other = log.assign(
        gross_bookings_usd=1.0,
        booking_bool=0,
        random_bool=1,
        position=log["position"] * 2,
    )
    assert read(other).equals(read(log))


def test_pieces_order_and_layout_do_not_matter(log, read, monkeypatch):
    clean = read(log)
    monkeypatch.setattr(streams, "_ROWS", 17)
    assert read(log.sample(frac=1, random_state=0)).equals(clean) and read(
        log, "train.csv.zip"
    ).equals(clean)
    assert read(
        log.rename(columns=str.upper), written={"sep": ";", "decimal": ","}
    ).equals(clean)
    with pytest.warns(cl.DataWarning, match="title row"):
        assert read("Expedia\n\n" + log.to_csv(index=False) + ",,,,,,,,,\n").equals(
            clean
        )


@pytest.mark.parametrize("rows", [1000, 231])
def test_a_file_cut_anywhere_in_its_last_line_loses_only_that_search(
    log, read, monkeypatch, rows
):
    monkeypatch.setattr(
        streams, "_ROWS", rows
    )  # at 231, the last line is a piece by itself
    text = log[log["srch_id"] <= 58].to_csv(index=False, na_rep="NULL")
    expected = read(log[log["srch_id"] < 58], label="booking")
    assert text.count("\n") == 233
    for end in range(text.rindex("\n", 0, -1) + 2, len(text) - 1):
        with pytest.warns(cl.DataWarning, match="cut short"):
            assert read(text[:end], label="booking").equals(expected)


def test_faults_are_named(log, read):
    for table, said in [
        (log.drop(columns="click_bool"), "no column 'click_bool'"),
        (
            log.assign(
                price_usd=log["price_usd"].astype(object).mask(log.index == 1, "ask")
            ),
            "'price_usd'.*'ask' in row 3",
        ),
        (log.assign(click_bool=log["click_bool"].mask(log.index == 4)), "Row 6"),
        (log.assign(click_bool=0), "No set"),
        (log[:0], "no rows"),
    ]:
        with pytest.raises(cl.DataError, match=said):
            read(table)


def test_the_head_of_the_real_file():
    if not (
        path := Path(os.environ.get("CHOICELIT_DATA", ""), "expedia_train_head.csv")
    ).exists():
        pytest.skip(
            "needs expedia_train_head.csv in the folder that CHOICELIT_DATA names"
        )
    with pytest.warns(cl.DataWarning, match="cut short"):
        data = read_expedia(path)
    table = pd.read_csv(path)
    clicks = (
        table[table["srch_id"] != table["srch_id"].iloc[-1]]
        .groupby("srch_id")["click_bool"]
        .agg(["sum", "size"])
    )
    assert (
        dict(zip(data.set_ids, data.sizes, strict=True))
        == clicks.query("sum == 1")["size"].to_dict()
    )


def test_outbrain(tmp_path):
    files = {
        "clicks_train": "display_id,ad_id,clicked\n"
        "1,10,0\n1,11,1\n2,10,1\n2,11,0\n2,12,0\n3,10,0\n3,12,0\n",
        "events": "display_id,uuid,document_id,timestamp,platform,geo_location\n"
        "1,0012,5,0,2,US>CA\n"
        "2,12e3,6,86400000,\\N,\n3,c,5,9,1,GB\n",
        "promoted_content": "ad_id,document_id,campaign_id,advertiser_id\n"
        "10,7,1,1\n11,8,1,1\n12,9,2,2\n",
        "documents_meta": "document_id,source_id,publisher_id,publish_time\n"
        "5,1,1,\n6,,,\n7,1,1,2016-06-11 04:00:00\n"
        "8,2,1,3015-01-01 00:00:00\n9,,,\n",
        "documents_topics": "document_id,topic_id,confidence_level\n"
        "5,1,0.3\n5,2,0.4\n7,1,0.5\n8,3,0.2\n8,2,0.2\n",
    }
    for name, text in files.items():
        (tmp_path / f"{name}.csv").write_text(text)
    table = read_outbrain(tmp_path).to_frame()
    assert (
        table["item"].tolist() == [10, 11, 10, 11, 12]
        and table["person"].tolist() == ["0012"] * 2 + ["12e3"] * 3
    )
    assert_allclose(table["topic_similarity"], [0.6, 0.8 / np.sqrt(2), 0, 0, 0])
    assert_allclose(table["log_age"], np.log1p([3, 0, 4, 0, 0]), atol=1e-6)
    assert table[
        ["same_source", "same_publisher", "log_age_missing", "mobile"]
    ].T.to_numpy().tolist() == [
        [1, 0, 0, 0, 0],
        [1, 1, 0, 0, 0],
        [0, 0, 0, 0, 1],
        [1, 1, 0, 0, 0],
    ]
    assert read_outbrain(tmp_path, max_items=2).set_ids.tolist() == [1]
    (tmp_path / "promoted_content.csv").write_text("ad_id,document_id\n10,7\n11,8\n")
    with pytest.raises(cl.DataError, match="no row for 12"):
        read_outbrain(tmp_path)
    (tmp_path / "events.csv").unlink()
    with pytest.raises(FileNotFoundError, match="events.csv"):
        read_outbrain(tmp_path)
