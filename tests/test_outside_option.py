"""The option of choosing nothing, however it is written and whichever model sees it."""

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose

import choicelit as cl
from choicelit.choice import MNL, SDA, ContextLogit, SVMRank, evaluate, what_if
from choicelit.choice.neural.encoding import views
from choicelit.choice.neural.set_operations import Sets

ITEM_FEATURES = ["price", "quality", "brand"]
FEATURES = [*ITEM_FEATURES, "income"]


@pytest.fixture
def visits(table):
    """A row for each item and one for leaving, whose features are blank."""
    rng = np.random.default_rng(1)
    items = table.assign(brand=rng.choice(["x", "y"], 1800), income=table["task"] % 5)
    leaving = pd.DataFrame({"task": range(600), "item": "none"})
    rows = pd.concat([items, leaving], ignore_index=True)
    utility = (2 + rows["quality"] - rows["price"]).fillna(0) + rng.gumbel(size=2400)
    best = utility.groupby(rows["task"]).transform("max")
    return rows.assign(chosen=utility == best)


def fit(data):
    """Fit a logit in which income changes the wish to leave."""
    return MNL(interactions=[("income", "none")]).fit(data)


def fit_by_hand(visits, long):
    """Fit the same logit, with leaving as an ordinary item."""
    leaves = visits["item"] == "none"
    made = {
        "y": visits["brand"] == "y",
        "rich": (visits["task"] % 5).where(leaves, 0),
        "out": leaves,
    }
    table = visits.fillna({"price": 0, "quality": 0}).assign(**made)
    return MNL().fit(long(table, features=["price", "quality", *made]))


def to_wide(visits):
    """Give a row for each visit, with the name of what was chosen in `pick`."""
    items = visits[visits["item"] != "none"]
    wide = items.pivot(index="task", columns="item", values=ITEM_FEATURES)
    wide = wide.infer_objects()
    wide.columns = [f"{feature}_{item}" for feature, item in wide.columns]
    wide["income"] = wide.index % 5
    wide["pick"] = visits[visits["chosen"]].set_index("task")["item"]
    return wide


def from_wide(source, items, outside="none"):
    """Read a table that is laid out as `to_wide` does."""
    features = {feature: feature + "_{item}" for feature in ITEM_FEATURES}
    features["income"] = "income"
    return cl.Choices.from_wide(
        source, items=items, outside=outside, chosen="pick", features=features
    )


def test_every_way_to_write_it_gives_the_hand_made_model(visits, long, tmp_path):
    roles = {"features": FEATURES, "outside": "none"}
    shuffled = long(visits.sample(frac=1, random_state=0), **roles)
    rowless = long(visits[visits["item"] != "none"], **roles)
    round_trip = long(rowless.to_frame(), set_id="set_id", **roles)

    wide = to_wide(visits)
    named = from_wide(wide, list("abc"))
    wide.assign(pick=wide["pick"].replace("none", "None")).to_csv(tmp_path / "wide.csv")
    from_file = from_wide(tmp_path / "wide.csv", list("abc"))
    coded = wide.assign(pick=wide["pick"].map({"none": 0, "a": 1, "b": 2, "c": 3}))
    codes = {1: "a", 2: "b", 3: "c"}
    decoded = from_wide(coded, {0: "none"} | codes)

    expected = fit_by_hand(visits, long).summary()
    for data in (shuffled, rowless, round_trip, named, from_file, decoded):
        assert_allclose(fit(data).summary(), expected, rtol=1e-6)

    # At prediction, the outside option may go by another name.
    renamed = fit(rowless).predict_proba(from_wide(coded, codes, outside=0))
    same_name = fit(decoded).predict_proba(decoded)
    assert_allclose(renamed.xs(0, level="item"), same_name.xs("none", level="item"))


def test_results_keep_the_tables_index_through_a_split(visits, long):
    whole = long(visits, outside="none")
    model = MNL().fit(whole)
    items = visits[visits["item"] != "none"].sample(frac=1, random_state=0)
    _, part = long(items, outside="none").split(0.5, 0.5, random_state=0)
    p = model.predict_proba(part)
    assert len(p) == 900
    assert_allclose(p, model.predict_proba(whole)[p.index])


@pytest.mark.parametrize(
    "model", [SDA(random_state=0), MNL(ridge=0.01), ContextLogit(), SVMRank()]
)
def test_the_origin_of_a_feature_does_not_matter(visits, long, model):
    moved = long(visits.assign(quality=visits["quality"] + 2000), outside="none")
    moved_loss = evaluate(model.fit(moved), moved)["nll"]
    data = long(visits, outside="none")
    loss = evaluate(model.fit(data), data)["nll"]
    assert moved_loss == pytest.approx(loss, abs=1e-3)

    dearer = what_if(model, data, change={"price": lambda price: price + 1})
    assert dearer.table.loc["none", "change"] > 0.1


def test_it_is_not_a_reference_point():
    seen = views(
        torch.tensor([[0.0], [90.0], [130.0]]),
        Sets.of(np.array([0, 3])),
        torch.tensor([[False], [True], [True]]),
    )
    assert seen.tolist() == [[0, 0, 0], [90, -20, 0], [130, 20, 40]]


def test_mismatches_are_named(visits, table, long):
    with pytest.raises(cl.DataError, match="no chosen item.*outside='none'"):
        long(visits[visits["item"] != "none"])

    first_set_empty = visits[3:].assign(chosen=lambda rows: rows["item"] == "none")
    with pytest.raises(cl.DataError, match="only the outside option"):
        long(first_set_empty, outside="none")

    with_outside = long(visits, outside="none")
    with pytest.raises(cl.DataError, match="fitted without one"):
        MNL().fit(long(table)).predict(with_outside)

    as_an_item = long(visits.fillna({"price": 0, "quality": 0}))
    with pytest.raises(cl.DataError, match="outside='none'"):
        MNL().fit(with_outside).predict(as_an_item)
