"""What every choice model promises, and then what is particular to SDA."""

import copy
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import choicelit as cl
from choicelit.choice import MNL, SDA, evaluate
from choicelit.choice.neural import encoding as inputs
from choicelit.choice.neural.parts import CLASSICS

FEATURES = ["price", "quality", "brand"]
DEVICE_IS_CPU = not torch.cuda.is_available()
NESTS, BRIEF = {"ab": ["a", "b"]}, {"max_epochs": 3, "random_state": 0}
MODELS = {
    "MNL": MNL(),
    "MNL with interactions": MNL(interactions=[("brand", "price")]),
    "nested": cl.choice.NestedLogit(NESTS),
    "context logit": cl.choice.ContextLogit(),
    "mixed": cl.choice.MixedMNL(2, starts=2, random_state=0),
    "SVMRank": cl.choice.SVMRank(),
    "AdaRank": cl.choice.AdaRank(),
    "price": cl.choice.PriceQuality("price", "quality"),
    "random": cl.choice.RandomChoice(),
    "RankNet": cl.choice.RankNet(**BRIEF),
    "Deep Sets": cl.choice.DeepSets(**BRIEF),
    "twin": SDA(set_dependent=False, **BRIEF),
    "paper": SDA.paper(**BRIEF),
    "paper, two members": SDA.paper(members=2, dropout=0.1, **BRIEF),
    "plus": SDA.plus(dimension=4, **BRIEF),
    **{
        name: SDA.classic(
            name, nests=NESTS if name == "mcfadden1978" else None, **BRIEF
        )
        for name in CLASSICS
    },
}
IIA = {
    "MNL",
    "MNL with interactions",
    "SVMRank",
    "AdaRank",
    "price",
    "random",
    "RankNet",
    "twin",
    "mcfadden1973",
}


def middle_wins(sets, seed):
    """Three prices, of which the middle one is usually chosen. No item-wise score can do well here."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "task": np.arange(3 * sets) // 3,
            "item": list("abc") * sets,
            "brand": rng.choice(list("xyz"), 3 * sets),
        }
    )
    table = table.assign(
        price=rng.normal(size=3 * sets) + rng.uniform(0, 20, sets).repeat(3),
        quality=rng.normal(size=3 * sets),
    )
    utility = 3 * (table.groupby("task")["price"].rank() == 2) + rng.gumbel(
        size=3 * sets
    )
    return table.assign(
        chosen=utility == utility.groupby(table["task"]).transform("max")
    )


def build(table, **changes):
    return cl.Choices.from_long(
        table,
        **{"set_id": "task", "item": "item", "chosen": "chosen", "features": FEATURES}
        | changes,
    )


@pytest.fixture(scope="module")
def sda():
    model = SDA(random_state=0).fit(build(middle_wins(1500, 0)))
    assert model.strength_ > 0.9
    return model


@pytest.fixture(scope="module", params=["SDA", *MODELS])
def model(request, sda):
    if request.param == "SDA":
        return sda
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The λ of nest")
        return clone(MODELS[request.param]).fit(build(middle_wins(500, 0)))


def test_order_of_rows_and_columns_does_not_matter(model):
    table = middle_wins(900, 1)
    shuffled = table.sample(frac=1, random_state=0)
    p = model.predict_proba(build(shuffled, features=FEATURES[::-1], chosen=None))
    assert p.index.equals(shuffled.index)
    assert_allclose(p.sort_index(), model.predict_proba(build(table)), atol=1e-5)
    assert_allclose(
        model.predict_proba(build(table[3:6])), p[[3, 4, 5]], atol=1e-5
    )  # nor do the other sets


def test_sets_of_any_size_and_extreme_values(model):
    table = middle_wins(1700, 2).assign(task=[0] + [1] * 5000 + [2] * 99)
    table.loc[5050, "price"] = 1e9
    place = table.groupby("task").cumcount()
    table["item"] = place.astype(object).mask(
        place < 3, place.map(dict(enumerate("abc")))
    )
    p = model.predict_proba(build(table, chosen=None))
    assert_allclose(p.groupby(table["task"]).sum(), 1, atol=1e-9)


def test_an_unavailable_item_is_as_good_as_absent(model):
    table = middle_wins(20, 3).assign(there=lambda t: t["chosen"] | (t["item"] != "b"))
    blanked = table.assign(
        price=table["price"].where(table["there"]),
        brand=table["brand"].where(table["there"]),
    )
    p = model.predict_proba(build(blanked, available="there"))
    assert (p[~table["there"]] == 0).all()
    assert_allclose(
        p[table["there"]], model.predict_proba(build(table[table["there"]]))
    )


def test_iia_models_keep_their_odds_and_the_others_do_not(model, request):
    table, obeys = middle_wins(300, 9), request.node.callspec.params["model"] in IIA
    data = build(table, chosen=None)
    three, two = (
        model.row_log_proba(d).reshape(300, -1)
        for d in (data, build(table[table["item"] != "b"], chosen=None))
    )
    assert (
        np.abs(three[:, 0] - three[:, 2] - two[:, 0] + two[:, 1]).max() < 1e-4
    ) == obeys
    if obeys:
        assert cl.choice.violation_capacity(model, data) == 0


def test_every_model_is_saved_whole(model, tmp_path):
    data = build(middle_wins(50, 10))
    model.save(tmp_path / "m.json")
    loaded = cl.load(tmp_path / "m.json")
    assert type(loaded) is type(model) and vars(loaded).keys() == vars(model).keys()
    assert loaded.get_params() == model.get_params()
    assert_allclose(
        loaded.predict_proba(data),
        model.predict_proba(data),
        atol=1e-12 if DEVICE_IS_CPU else 1e-4,
    )


@pytest.mark.filterwarnings("ignore:The λ of nest")
def test_every_model_takes_an_outside_option_and_answers_what_if(model, table):
    table = table.assign(chosen=table["chosen"] * (table["price"] < 2))
    data = build(table, features=["price", "quality"], outside="none")
    fitted = (
        clone(model)
        .set_params(
            **{"interactions": ()} if "interactions" in model.get_params() else {}
        )
        .fit(data)
    )
    new = (
        {"like": "b", "price": 1} if fitted.design_.features else {"like": "b"}
    )  # a random choice heeds no price
    result = cl.choice.what_if(fitted, data, remove="a", add={"d": new}).to_frame()
    assert (
        list(result.index) == ["a", "b", "c", "none", "d"]
        and result.loc["a", "after"] == 0
    )
    assert_allclose(result[["before", "after"]].sum(), 1)
    assert fitted.predict_proba(data).sum() / 600 == pytest.approx(
        1 - result.loc["none", "before"]
    )
    assert len(cl.choice.best_assortment(fitted, data, 2).items) == 2


@pytest.mark.parametrize(
    "model", ["SDA", "MNL", "nested", "mixed", "SVMRank", "Deep Sets"], indirect=True
)
def test_what_a_model_cannot_use_is_named(model):
    table = middle_wins(5, 4)
    with pytest.raises(cl.DataError, match="'brand' has 'new'"):
        model.predict_proba(build(table.assign(brand="new")))
    with pytest.raises(cl.DataError, match="needs the feature 'quality'"):
        model.predict_proba(build(table, features=["price", "brand"]))
    with pytest.raises(cl.DataError, match="do not say what was chosen"):
        clone(model).fit(build(table, chosen=None))
    with pytest.raises(NotFittedError):
        clone(model).predict(build(table))


def test_sda_learns_a_context_effect_that_the_logit_cannot(sda):
    test = build(middle_wins(3000, 5))
    assert evaluate(MNL().fit(test), test)["nll"] > 1.05
    assert evaluate(sda, test)["nll"] < 0.6  # the truth scores 0.37


@pytest.mark.parametrize("sets", [60, 300])
def test_sda_does_no_harm_where_the_logit_is_right(table, long, sets):
    data, gaps = long(table), []
    for seed in range(4):
        train, test = data.split(sets / 600, 1 - sets / 600, random_state=seed)
        gaps.append(
            evaluate(SDA(random_state=seed).fit(train), test)["nll"]
            - evaluate(MNL().fit(train), test)["nll"]
        )
    assert np.mean(gaps) < 0.01


def test_sda_does_not_memorise_repeat_buyers():
    rng = np.random.default_rng(0)
    task, item = np.divmod(np.arange(18_000), 3)
    table = pd.DataFrame(
        {
            "task": task,
            "item": item,
            "who": task // 30,
            "price": rng.normal(size=18_000),
        }
    )
    table[["age", "income"]] = rng.normal(size=(200, 2))[table["who"]]
    utility = (
        rng.normal(0, 2, (200, 3))[table["who"], item]
        - table["price"]
        + rng.gumbel(size=18_000)
    )
    table["chosen"] = utility == utility.groupby(task).transform("max")
    data = build(
        table,
        features=["price", "item", "age", "income"],
        categorical=["item"],
        person="who",
    )
    train, test = data.split(0.4, 0.6, random_state=0)
    with pytest.warns(cl.DataWarning, match="Unidentified"):
        logit = MNL().fit(train)
    assert (
        evaluate(SDA(random_state=0).fit(train), test)["nll"]
        < evaluate(logit, test)["nll"] + 0.01
    )


def test_sda_follows_the_weights(table, long):
    """Half the sets have the opposite taste, and hardly any weight."""
    odd = table["task"] % 2 == 1
    mixed = long(
        table.assign(
            price=table["price"].mask(odd, 6 - table["price"]), w=np.where(odd, 1e-3, 1)
        ),
        weight="w",
    )
    assert (
        evaluate(SDA(random_state=0).fit(mixed), long(table))["nll"]
        < evaluate(MNL().fit(long(table)), long(table))["nll"] + 0.02
    )


def test_sda_is_repeatable_and_leaves_global_state_alone(sda):
    data, state = build(middle_wins(1500, 0)), torch.get_rng_state()
    with torch.no_grad():
        again = clone(sda).fit(data)
    assert again.predict_proba(data).equals(sda.predict_proba(data))
    assert torch.equal(state, torch.get_rng_state())


def test_encoding_inputs_batch_by_batch_changes_nothing(sda, monkeypatch):
    data = build(middle_wins(1500, 0))
    monkeypatch.setattr(inputs, "_CACHE_CELLS", 0)
    assert_allclose(
        clone(sda).fit(data).predict_proba(data), sda.predict_proba(data), atol=1e-4
    )


def test_sda_uses_what_is_constant_in_a_set_as_context(table, long):
    flips = table["task"] % 2
    data = long(
        table.assign(
            z=flips, price=table["price"].mask(flips == 1, 6 - table["price"])
        ),
        features=["price", "quality", "z"],
    )
    train, test = data.split(0.7, 0.3, random_state=0)
    logit = MNL().fit(train.select(["price", "quality"]))
    assert (
        evaluate(SDA(random_state=0).fit(train), test)["nll"]
        < evaluate(logit, test)["nll"] - 0.1
    )


def test_changing_a_setting_does_not_change_a_fitted_model(sda, tmp_path):
    data, changed = (
        build(middle_wins(20, 11)),
        copy.deepcopy(sda).set_params(mu="tanh", members=2, set_dependent=False),
    )
    changed.save(tmp_path / "m.json")
    assert_allclose(
        cl.load(tmp_path / "m.json").predict_proba(data),
        sda.predict_proba(data),
        atol=1e-4,
    )
    assert (
        pickle.loads(pickle.dumps(changed))
        .predict_proba(data)
        .equals(sda.predict_proba(data))
    )


@pytest.mark.parametrize(
    "settings",
    [{"members": 1}, {"batch_size": 7, "max_epochs": 1}, {"dimension": 1, "hidden": 1}],
)
def test_sda_on_tiny_data_from_one_person(settings):
    data = build(middle_wins(12, 7).assign(who=1), person="who")
    assert np.isfinite(evaluate(SDA(**settings, random_state=0).fit(data), data)).all()
