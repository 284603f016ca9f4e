"""A model asked about what it was not fitted to answers rightly, or refuses."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import choicelit as cl
from choicelit import choice
from choicelit.choice import design

NESTS = {"ab": ["a", "b"]}
QUICK = {"max_epochs": 3, "random_state": 0}
MODELS = {
    "MNL": choice.MNL,
    "ridge": lambda: choice.MNL(ridge=0.01),
    "nested": lambda: choice.NestedLogit(NESTS),
    "context": choice.ContextLogit,
    "mixed": lambda: choice.MixedMNL(2, starts=1, random_state=0),
    "SDA": lambda: choice.SDA(**QUICK),
    "Deep Sets": lambda: choice.DeepSets(**QUICK),
    "SVMRank": choice.SVMRank,
    "AdaRank": choice.AdaRank,
    "price": choice.PriceQuality,
    "random": choice.RandomChoice,
}
pytestmark = pytest.mark.filterwarnings("ignore::choicelit.errors.DataWarning")


@pytest.mark.parametrize("name", MODELS)
def test_sets_without_the_outside_option_are_refused(name, table, long):
    table["chosen"] = table["chosen"].where(table["price"] < 2, 0)
    model = MODELS[name]().fit(long(table, outside="none"))
    with pytest.raises(cl.DataError, match="outside='none'"):
        model.predict_proba(long(table, chosen=None))
    offers = long(table, chosen=None, outside="none")
    forced = choice.what_if(model, offers, remove="none").to_frame()
    assert forced["after"].drop("none").sum() == pytest.approx(1)


@pytest.mark.parametrize(
    "model",
    [
        choice.NestedLogit(NESTS),
        choice.SDA.classic("mcfadden1978", nests=NESTS, **QUICK),
    ],
    ids=["logit", "SDA"],
)
def test_a_renamed_item_does_not_leave_its_nest(model, table, long, tmp_path):
    model.fit(long(table)).save(tmp_path / "m.json")
    model = cl.load(tmp_path / "m.json")
    for n_renamed in (600, 300):
        is_renamed = (table["item"] == "b") & (table["task"] < n_renamed)
        renamed = table["item"].mask(is_renamed, "coach")
        with pytest.raises(cl.DataError, match="'coach'.*nested item 'b'"):
            model.predict_proba(long(table.assign(item=renamed)))
    clean = model.predict_proba(long(table))
    assert_allclose(model.predict_proba(long(table.replace({"b": "B"}))), clean)
    assert_allclose(model.predict_proba(long(table.replace({"c": "new"}))), clean)
    assert len(model.predict(long(table[table["item"] != "b"], chosen=None))) == 600


def questions(model, data):
    """Yield a call for each way of asking what a change of price would do."""
    yield lambda: choice.price_response(model, data, "a", [1, 2])
    yield lambda: choice.elasticities(model, data)
    yield lambda: choice.diversion(model, data, "price")
    yield lambda: choice.what_if(model, data, change={"price": {"a": 9}})
    yield lambda: choice.what_if(model, data, add={"d": {"like": "a", "price": 9}})


@pytest.mark.parametrize("name", [name for name in MODELS if name != "price"])
@pytest.mark.parametrize("fault", ["unused", "constant", "constant in each set"])
def test_what_the_model_did_not_learn_is_refused(name, fault, table, long):
    features = ["price", "quality"]
    if fault == "unused":
        features = ["quality"]
    elif fault == "constant":
        table["price"] = 3.0
    else:
        table["price"] = table["task"] % 7
    model = MODELS[name]().fit(long(table, features=features))

    data = long(table)
    refusal = "(does not use|could not identify the effect of) 'price'"
    for ask in questions(model, data):
        with pytest.raises(cl.DataError, match=refusal):
            ask()
    if name not in ("random", "AdaRank"):
        elasticities = choice.elasticities(model, data, "quality").to_numpy()
        assert np.abs(elasticities).min() > 0


@pytest.mark.parametrize(
    "model",
    [
        choice.MNL(constants=True),
        choice.MNL(constants=True, ridge=0.01),
        choice.SDA(constants=True, **QUICK),
    ],
)
def test_a_price_that_the_item_constants_stand_for_is_refused(model, table, long):
    data = long(table.assign(price=table["item"].map({"a": 1, "b": 2, "c": 4})))
    for ask in questions(model.fit(data), data):
        with pytest.raises(
            cl.DataError, match="could not identify the effect of 'price'"
        ):
            ask()


@pytest.mark.parametrize("features", [["price", "tax"], ["tax", "price"]])
def test_a_collinear_price_is_refused(features, table, long):
    data = long(table.assign(tax=0.2 * table["price"]), features=["quality", *features])
    model = choice.MNL().fit(data)
    for ask in (*questions(model, data), model.willingness_to_pay):
        with pytest.raises(cl.DataError, match="'price'.*in step"):
            ask()


def test_a_trait_with_interactions_can_be_changed(table, long):
    data = long(table.assign(income=table["task"] % 7), features=["price", "income"])
    model = choice.MNL(interactions=["income"]).fit(data)
    richer = choice.what_if(model, data, change={"income": 30}).to_frame()
    assert richer["change"].abs().max() > 0


def test_a_level_that_training_never_saw_is_refused(table, long):
    table["brand"] = np.resize(["x", "y"], 1800)
    table.loc[0, "brand"] = "z"
    data = long(table, features=["brand"])
    model = choice.MNL().fit(data.take(range(1, 600)))
    choice.what_if(model, data, change={"brand": {"a": "y"}})
    with pytest.raises(cl.DataError, match="could not identify"):
        choice.what_if(model, data, change={"brand": {"a": "z"}})


def test_a_price_that_attracts_has_no_willingness_to_pay(table, long):
    with pytest.raises(cl.DataError, match="no willingness to pay"):
        choice.MNL().fit(long(table.assign(price=-table["price"]))).willingness_to_pay()


@pytest.mark.parametrize("name", MODELS)
def test_a_weight_of_zero_equals_dropping_the_set(name, table, long):
    dropped = table["task"] % 3 == 0
    table = table.assign(
        w=np.where(dropped, 0, 1 + table["task"] % 2),
        who=np.where(dropped, 1000 + table["task"], table["task"] // 6),
        price=table["price"].mask(dropped, 50 * table["price"]),
        brand=np.where(dropped, "0 only here", np.resize(["x", "y"], 1800)),
    )
    roles = {"features": ["price", "quality", "brand"], "weight": "w", "person": "who"}
    whole = long(table, **roles)
    kept = long(table[~dropped], **roles)
    with_zeros = MODELS[name]().fit(whole)
    without = MODELS[name]().fit(kept)
    assert_allclose(
        with_zeros.predict_proba(kept), without.predict_proba(kept), rtol=1e-9
    )
    for measure in (choice.evaluate, choice.shares, choice.violation_capacity):
        assert_allclose(measure(without, whole), measure(without, kept))
    if hasattr(without, "summary"):
        pd.testing.assert_frame_equal(with_zeros.summary(), without.summary())


def test_people_without_weight_are_no_clusters(table, long):
    table["who"] = table["task"] // 6
    table["w"] = np.where(table["who"] < 2, 1.0, 0.0)
    model = choice.MNL().fit(long(table, person="who", weight="w"))
    assert model.std_error_.isna().all()


def test_a_huge_interaction_is_refused_before_it_is_built(long):
    codes = np.arange(12_000)
    table = pd.DataFrame(
        {
            "task": codes // 2,
            "item": codes % 2,
            "chosen": codes % 2,
            "a": codes // 2,
            "b": codes % 6000,
        }
    )
    data = long(table, features=["a", "b"], categorical=["a", "b"])
    tracemalloc.start()
    with pytest.raises(cl.DataError, match="35,994,000 columns"):
        choice.MNL(interactions=[("a", "b")]).fit(data)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 20e6


def test_rows_times_columns_has_a_limit(table, long, monkeypatch):
    monkeypatch.setattr(design, "MAX_ENTRIES", 1800 * 4 - 1)
    choice.MNL().fit(long(table))
    with pytest.raises(cl.DataError, match="1,800 rows × 4 columns"):
        choice.MNL(constants=True).fit(long(table))
