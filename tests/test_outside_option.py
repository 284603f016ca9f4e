import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose

import choicelit as cl
from choicelit.choice import MNL, SDA, evaluate
from choicelit.choice.neural.encoding import views
from choicelit.choice.neural.set_operations import Sets

FEATURES = ["price", "quality", "brand", "income"]


@pytest.fixture
def visits(table):
    """A row for each item and one for leaving, whose features are blank."""
    rng = np.random.default_rng(1)
    leave = pd.DataFrame({"task": range(600), "item": "none"})
    table = pd.concat(
        [
            table.assign(brand=rng.choice(["x", "y"], 1800), income=table["task"] % 5),
            leave,
        ],
        ignore_index=True,
    )
    utility = (2 + table["quality"] - table["price"]).fillna(0) + rng.gumbel(size=2400)
    return table.assign(
        chosen=utility == utility.groupby(table["task"]).transform("max")
    )


def fit(data):
    return MNL(interactions=[("income", "none")]).fit(data)


def test_every_way_to_write_it_gives_the_hand_made_model(visits, long, tmp_path):
    out = visits["item"] == "none"
    made = {"y": visits["brand"] == "y", "rich": out * (visits["task"] % 5), "out": out}
    expected = MNL().fit(
        long(
            visits.fillna({"price": 0, "quality": 0}).assign(**made),
            features=["price", "quality", *made],
        )
    )
    wide = (
        visits[~out]
        .pivot(index="task", columns="item", values=FEATURES[:3])
        .infer_objects()
    )
    wide = wide.set_axis([f"{name}_{item}" for name, item in wide], axis=1)
    wide = wide.assign(
        income=wide.index % 5, pick=visits[visits["chosen"]].set_index("task")["item"]
    )
    roles = {
        "chosen": "pick",
        "features": {name: name + "_{item}" for name in FEATURES[:3]}
        | {"income": "income"},
    }
    coded, codes = (
        wide.assign(pick=wide["pick"].map({"none": 0, "a": 1, "b": 2, "c": 3})),
        {1: "a", 2: "b", 3: "c"},
    )
    wide.assign(pick=wide["pick"].replace("none", "None")).to_csv(tmp_path / "wide.csv")
    for data in (
        long(visits.sample(frac=1, random_state=0), features=FEATURES, outside="none"),
        absent := long(visits[~out], features=FEATURES, outside="none"),
        cl.Choices.from_long(
            absent.to_frame(),
            set_id="set_id",
            item="item",
            chosen="chosen",
            features=FEATURES,
            outside="none",
        ),
        cl.Choices.from_wide(wide, items=list("abc"), outside="none", **roles),
        cl.Choices.from_wide(
            tmp_path / "wide.csv", items=list("abc"), outside="none", **roles
        ),
        cl.Choices.from_wide(coded, items={0: "none"} | codes, outside="none", **roles),
    ):
        assert_allclose(fit(data).summary(), expected.summary(), rtol=1e-6)
    assert_allclose(
        fit(absent)
        .predict_proba(cl.Choices.from_wide(coded, items=codes, outside=0, **roles))
        .xs(0, level="item"),
        fit(data).predict_proba(data).xs("none", level="item"),
    )


def test_results_keep_the_tables_index_through_a_split(visits, long):
    given, inside = (
        long(visits, outside="none"),
        visits[visits["item"] != "none"].sample(frac=1, random_state=0),
    )
    model, part = (
        MNL().fit(given),
        long(inside, outside="none").split(0.5, 0.5, random_state=0)[1],
    )
    p = model.predict_proba(part)
    assert len(p) == 900
    assert_allclose(p, model.predict_proba(given)[p.index])


@pytest.mark.parametrize(
    "model",
    [
        SDA(random_state=0),
        MNL(ridge=0.01),
        cl.choice.ContextLogit(),
        cl.choice.SVMRank(),
    ],
)
def test_the_origin_of_a_feature_does_not_matter(visits, long, model):
    data, moved = (
        long(visits.assign(quality=visits["quality"] + shift), outside="none")
        for shift in (0, 2000)
    )
    assert evaluate(model.fit(moved), moved)["nll"] == pytest.approx(
        evaluate(model.fit(data), data)["nll"], abs=1e-3
    )
    assert (
        cl.choice.what_if(
            model, data, change={"price": lambda price: price + 1}
        ).table.loc["none", "change"]
        > 0.1
    )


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
    with pytest.raises(cl.DataError, match="only the outside option"):
        long(visits[3:].assign(chosen=lambda t: t["item"] == "none"), outside="none")
    with pytest.raises(cl.DataError, match="fitted without one"):
        MNL().fit(long(table)).predict(long(visits, outside="none"))
    with pytest.raises(cl.DataError, match="outside='none'"):
        MNL().fit(long(visits, outside="none")).predict(
            long(visits.fillna({"price": 0, "quality": 0}))
        )
