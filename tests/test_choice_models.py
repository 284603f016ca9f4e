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
from choicelit.choice.neural import batches
from choicelit.choice.neural.parts import CLASSICS

FEATURES = ["price", "quality", "brand"]
DEVICE_IS_CPU = not torch.cuda.is_available()
NESTS = {"ab": ["a", "b"]}
BRIEF = {"max_epochs": 3, "random_state": 0}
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
}
MODELS |= {name: SDA.classic(name, **BRIEF) for name in CLASSICS}
MODELS["mcfadden1978"].set_params(nests=NESTS)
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
    """Three prices, of which the middle one usually wins, as no item-wise score can."""
    rng = np.random.default_rng(seed)
    rows = 3 * sets
    table = pd.DataFrame({"task": np.arange(rows) // 3, "item": list("abc") * sets})
    table["brand"] = rng.choice(list("xyz"), rows)
    table["price"] = rng.normal(size=rows) + rng.uniform(0, 20, sets).repeat(3)
    table["quality"] = rng.normal(size=rows)
    is_middle = table.groupby("task")["price"].rank() == 2
    utility = pd.Series(np.where(is_middle, 3, 0) + rng.gumbel(size=rows))
    table["chosen"] = utility == utility.groupby(table["task"]).transform("max")
    return table


def build(table, **changes):
    roles = {"set_id": "task", "item": "item", "chosen": "chosen", "features": FEATURES}
    return cl.Choices.from_long(table, **(roles | changes))


def loss(model, data):
    return evaluate(model, data)["nll"]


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
    # Nor do the other sets.
    assert_allclose(model.predict_proba(build(table[3:6])), p[[3, 4, 5]], atol=1e-5)


def test_sets_of_any_size_and_extreme_values(model):
    table = middle_wins(1700, 2).assign(task=[0] + [1] * 5000 + [2] * 99)
    table.loc[5050, "price"] = 1e9
    place = table.groupby("task").cumcount()
    letter = place.map({0: "a", 1: "b", 2: "c"})
    table["item"] = place.astype(object).mask(place < 3, letter)
    p = model.predict_proba(build(table, chosen=None))
    assert_allclose(p.groupby(table["task"]).sum(), 1, atol=1e-9)


def test_an_unavailable_item_is_as_good_as_absent(model):
    table = middle_wins(20, 3)
    there = table["chosen"] | (table["item"] != "b")
    blanked = table.assign(
        there=there,
        price=table["price"].where(there),
        brand=table["brand"].where(there),
    )
    p = model.predict_proba(build(blanked, available="there"))
    assert (p[~there] == 0).all()
    assert_allclose(p[there], model.predict_proba(build(table[there])))


def test_iia_models_keep_their_odds_and_the_others_do_not(model, request):
    obeys = request.node.callspec.params["model"] in IIA
    table = middle_wins(300, 9)
    with_b = build(table, chosen=None)
    without_b = build(table[table["item"] != "b"], chosen=None)

    def log_odds_of_a_to_c(data):
        log_proba = model.row_log_proba(data).reshape(300, -1)
        return log_proba[:, 0] - log_proba[:, -1]

    shift = log_odds_of_a_to_c(with_b) - log_odds_of_a_to_c(without_b)
    assert (np.abs(shift).max() < 1e-4) == obeys
    if obeys:
        assert cl.choice.violation_capacity(model, with_b) == 0


def test_every_model_is_saved_whole(model, tmp_path):
    data = build(middle_wins(50, 10))
    model.save(tmp_path / "m.json")
    loaded = cl.load(tmp_path / "m.json")
    assert type(loaded) is type(model)
    assert vars(loaded).keys() == vars(model).keys()
    assert loaded.get_params() == model.get_params()
    assert_allclose(
        loaded.predict_proba(data),
        model.predict_proba(data),
        atol=1e-12 if DEVICE_IS_CPU else 1e-4,
    )


@pytest.mark.filterwarnings("ignore:The λ of nest")
def test_every_model_takes_an_outside_option_and_answers_what_if(model, table):
    table = table.assign(chosen=table["chosen"].where(table["price"] < 2, 0))
    data = build(table, features=["price", "quality"], outside="none")
    fitted = clone(model)
    if "interactions" in fitted.get_params():
        fitted.set_params(interactions=())
    fitted.fit(data)
    new = {"like": "b"}
    if fitted.design_.features:  # a random choice heeds no price
        new["price"] = 1
    result = cl.choice.what_if(fitted, data, remove="a", add={"d": new}).to_frame()
    assert list(result.index) == ["a", "b", "c", "none", "d"]
    assert result.loc["a", "after"] == 0
    assert_allclose(result[["before", "after"]].sum(), 1)
    buyers = fitted.predict_proba(data).sum() / 600
    assert buyers == pytest.approx(1 - result.loc["none", "before"])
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
    assert loss(MNL().fit(test), test) > 1.05
    assert loss(sda, test) < 0.6  # the truth scores 0.37


@pytest.mark.parametrize("sets", [60, 300])
def test_sda_does_no_harm_where_the_logit_is_right(table, long, sets):
    data = long(table)
    gaps = []
    for seed in range(4):
        train, test = data.split(sets / 600, 1 - sets / 600, random_state=seed)
        network = SDA(random_state=seed).fit(train)
        gaps.append(loss(network, test) - loss(MNL().fit(train), test))
    assert np.mean(gaps) < 0.01


def test_sda_does_not_memorise_repeat_buyers():
    rng = np.random.default_rng(0)
    task, item = np.divmod(np.arange(18_000), 3)
    who = task // 30
    table = pd.DataFrame({"task": task, "item": item, "who": who})
    table["price"] = rng.normal(size=18_000)
    table[["age", "income"]] = rng.normal(size=(200, 2))[who]
    loyalty = rng.normal(0, 2, (200, 3))[who, item]
    utility = loyalty - table["price"] + rng.gumbel(size=18_000)
    table["chosen"] = utility == utility.groupby(task).transform("max")
    features = ["price", "item", "age", "income"]
    data = build(table, features=features, categorical=["item"], person="who")
    train, test = data.split(0.4, 0.6, random_state=0)
    with pytest.warns(cl.DataWarning, match="Unidentified"):
        logit = MNL().fit(train)
    assert loss(SDA(random_state=0).fit(train), test) < loss(logit, test) + 0.01


def test_sda_follows_the_weights(table, long):
    """Half the sets have the opposite taste, and hardly any weight."""
    odd = table["task"] % 2 == 1
    price = table["price"].mask(odd, 6 - table["price"])
    mixed = long(table.assign(price=price, w=np.where(odd, 1e-3, 1)), weight="w")
    pure = long(table)
    network = SDA(random_state=0).fit(mixed)
    assert loss(network, pure) < loss(MNL().fit(pure), pure) + 0.02


def test_sda_is_repeatable_and_leaves_global_state_alone(sda):
    data = build(middle_wins(1500, 0))
    state = torch.get_rng_state()
    with torch.no_grad():
        again = clone(sda).fit(data)
    assert again.predict_proba(data).equals(sda.predict_proba(data))
    assert torch.equal(state, torch.get_rng_state())


def test_encoding_inputs_batch_by_batch_changes_nothing(sda, monkeypatch):
    data = build(middle_wins(1500, 0))
    monkeypatch.setattr(batches, "_CACHE_CELLS", 0)
    uncached = clone(sda).fit(data)
    assert_allclose(uncached.predict_proba(data), sda.predict_proba(data), atol=1e-4)


def test_sda_uses_what_is_constant_in_a_set_as_context(table, long):
    flips = table["task"] % 2
    price = table["price"].mask(flips == 1, 6 - table["price"])
    data = long(table.assign(z=flips, price=price), features=["price", "quality", "z"])
    train, test = data.split(0.7, 0.3, random_state=0)
    logit = MNL().fit(train.select(["price", "quality"]))
    assert loss(SDA(random_state=0).fit(train), test) < loss(logit, test) - 0.1


def test_changing_a_setting_does_not_change_a_fitted_model(sda, tmp_path):
    data = build(middle_wins(20, 11))
    expected = sda.predict_proba(data)
    changed = copy.deepcopy(sda).set_params(mu="tanh", members=2, set_dependent=False)
    changed.save(tmp_path / "m.json")
    loaded = cl.load(tmp_path / "m.json")
    assert_allclose(loaded.predict_proba(data), expected, atol=1e-4)
    unpickled = pickle.loads(pickle.dumps(changed))
    assert unpickled.predict_proba(data).equals(expected)


@pytest.mark.parametrize(
    "settings",
    [{"members": 1}, {"batch_size": 7, "max_epochs": 1}, {"dimension": 1, "hidden": 1}],
)
def test_sda_on_tiny_data_from_one_person(settings):
    data = build(middle_wins(12, 7).assign(who=1), person="who")
    assert np.isfinite(evaluate(SDA(**settings, random_state=0).fit(data), data)).all()
